//! The vector instruction sets that kernels are compiled for.

use std::fmt;
use std::str::FromStr;

use cocut_core::simd::{Level, Simd, get_portable_token};

use crate::Error;

/// The vector instructions that a grid is solved with. All give the same flows and cuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// x86 processors from Ice Lake and Zen 4 on.
    Avx512,
    /// x86 processors from Haswell and Excavator on.
    Avx2,
    /// 64-bit Arm processors.
    Neon,
    /// Any processor: SSE2 on x86-64, and plain Rust elsewhere.
    Portable,
}

impl InstructionSet {
    const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Portable];

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// All that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(|set| set.to_level().is_some())
    }

    /// The dispatch level of this instruction set, if the processor supports it.
    pub(super) fn to_level(self) -> Option<Level> {
        match self {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Level::new().as_neon().map(Level::Neon),
            Self::Portable => Some(get_portable_token().level()),
            _ => None,
        }
    }
}

impl Default for InstructionSet {
    fn default() -> Self {
        Self::best()
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for InstructionSet {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|set| set.to_string() == name).ok_or_else(|| {
            let names = Self::ALL.map(|set| set.to_string()).join(", ");
            Error::Invalid(format!("instruction set must be one of {names}, got {name:?}"))
        })
    }
}
