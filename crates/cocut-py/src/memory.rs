//! Checks before a call that its memory can be allocated.
//!
//! A failed allocation in Rust aborts the process, which here is the user's interpreter. So each
//! call first reserves its estimated peak memory, and frees it without touching the pages.

use crate::failure::{Failure, Result};

/// Smaller estimates are not checked, to save the system calls.
const MIN_CHECKED_BYTES: usize = 1 << 20;

/// Linux may refuse one large allocation but grant it in chunks, as a solver would request it.
const CHUNK_COUNT: usize = 4;

/// Raises `MemoryError` unless all `(count, bytes per item)` pairs can be allocated together.
pub fn check_memory(allocations: &[(usize, usize)]) -> Result<()> {
    let sizes = allocations.iter().map(|&(count, bytes)| count.saturating_mul(bytes));
    let bytes = sizes.fold(0, usize::saturating_add);
    if bytes < MIN_CHECKED_BYTES {
        return Ok(());
    }
    let reserve = |_| {
        let mut chunk = Vec::<u8>::new();
        chunk.try_reserve_exact(bytes / CHUNK_COUNT).map(|()| std::hint::black_box(chunk))
    };
    let chunks: Result<Vec<_>, _> = (0..CHUNK_COUNT).map(reserve).collect();
    chunks.map(drop).map_err(|_| {
        let megabytes = bytes.div_ceil(1_000_000);
        Failure::memory(format!("cannot allocate the estimated {megabytes} MB"))
    })
}
