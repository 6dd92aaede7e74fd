//! Run-time dispatch to vector instructions, on top of `fearless_simd`.

pub use fearless_simd::{Level, Simd};

/// The token of the instructions that every processor of the target has.
#[cfg(target_arch = "x86_64")]
pub fn get_portable_token() -> fearless_simd::Sse2 {
    Level::baseline().as_sse2().expect("SSE2 is part of x86-64")
}

/// The token of the instructions that every processor of the target has.
#[cfg(not(target_arch = "x86_64"))]
pub fn get_portable_token() -> fearless_simd::Fallback {
    fearless_simd::Fallback::new()
}

/// `vectorize!(token, expression)` compiles the expression as a function of its own, with the
/// instructions of `token` enabled.
///
/// LLVM optimises that function once and then inlines the result. So wrapping a small operation
/// that an unrolled kernel uses hundreds of times keeps the kernel's compile time low.
#[macro_export]
macro_rules! vectorize {
    ($token:expr, $body:expr) => {
        $crate::simd::Simd::vectorize(
            $token,
            #[inline(always)]
            || $body,
        )
    };
}

/// `dispatch!(level, token => expression)` evaluates the expression with the best instructions of
/// a [`Level`].
///
/// On x86-64 it compiles the expression three times (AVX-512, AVX2 and SSE2), where
/// `fearless_simd::dispatch!` compiles it five times.
#[macro_export]
macro_rules! dispatch {
    ($level:expr, $token:pat => $body:expr) => {
        match $level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::simd::Level::Avx512(token) => $crate::dispatch!(@with token, $token => $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::simd::Level::Avx2(token) => $crate::dispatch!(@with token, $token => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::Neon(token) => $crate::dispatch!(@with token, $token => $body),
            _ => {
                let token = $crate::simd::get_portable_token();
                $crate::dispatch!(@with token, $token => $body)
            }
        }
    };
    (@with $value:ident, $token:pat => $body:expr) => {{
        let $token = $value;
        $crate::vectorize!($value, $body)
    }};
}
