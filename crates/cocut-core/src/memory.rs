//! Fallible allocation of large zeroed buffers, and prefetching.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// The size of a huge page.
const HUGE_PAGE_SIZE: usize = 2 << 20;

/// The system refused an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    /// The size of the request.
    pub bytes: usize,
}

/// Allocates `len` zeros, on huge pages where the system has them.
pub fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>, OutOfMemory> {
    let mut buffer = zeroed_in_small_pages(len)?;
    advise_huge_pages(bytemuck::cast_slice_mut(&mut buffer));
    Ok(buffer)
}

/// Like [`zeroed`], for a buffer that is accessed sparsely.
pub fn zeroed_in_small_pages<T: Pod>(len: usize) -> Result<Vec<T>, OutOfMemory> {
    let bytes = len.saturating_mul(size_of::<T>());
    bytemuck::try_zeroed_vec(len).map_err(|()| OutOfMemory { bytes })
}

/// Prefetches `values[index]` into the cache. The index may be out of range.
#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
pub fn prefetch<T>(_values: &[T], _index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault on any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_values.as_ptr().wrapping_add(_index).cast());
    }
}

/// A zero-initialised slice, aligned to a cache line, or to a huge page if it fills half of one.
///
/// It pads the allocation, because the allocator writes every page of an over-aligned zeroed block.
pub struct Buffer<T> {
    /// The items before `start` are alignment padding.
    items: Vec<T>,
    start: usize,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` zeros.
    pub fn zeroed(len: usize) -> Result<Self, OutOfMemory> {
        let size = size_of::<T>();
        let huge_page_bytes = len.saturating_mul(size).saturating_add(HUGE_PAGE_SIZE / 2)
            / HUGE_PAGE_SIZE
            * HUGE_PAGE_SIZE;
        let align = if huge_page_bytes > 0 { HUGE_PAGE_SIZE } else { 64 };
        let allocated_len =
            len.max(huge_page_bytes.div_ceil(size)).saturating_add(align.div_ceil(size));
        let mut items: Vec<T> = zeroed_in_small_pages(allocated_len)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut items);
        let padding = bytes.as_ptr().align_offset(align);
        advise_huge_pages(&mut bytes[padding..][..huge_page_bytes]);
        let start = padding.div_ceil(size);
        items.truncate(start + len);
        Ok(Self { items, start })
    }
}

impl<T> Buffer<T> {
    /// A buffer of length zero.
    pub const fn empty() -> Self {
        Self { items: Vec::new(), start: 0 }
    }
}

/// The copy has only the alignment of `T`.
impl<T: Clone> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self { items: self.to_vec(), start: 0 }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.start..]
    }
}

/// On easy problems, faulting in 4 KiB pages takes longer than solving.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn advise_huge_pages(bytes: &mut [u8]) {
    let start = bytes.as_ptr().align_offset(HUGE_PAGE_SIZE).min(bytes.len());
    let aligned = &mut bytes[start..];
    let len = aligned.len() / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
    if len > 0 {
        // SAFETY: the range lies inside `bytes`, and this advice never changes its contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: &mut [u8]) {}
