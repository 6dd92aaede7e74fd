//! A global allocator that, on allocation failure, removes the staged outputs, prints an error and
//! exits with status 1.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::console::print_failure;
use crate::outputs::TRANSACTION;

/// Whether the failure is also to be printed as JSON.
pub static IS_JSON: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: SystemOrExit = SystemOrExit;

struct SystemOrExit;

// SAFETY: Every call goes to the system's allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for SystemOrExit {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's contract is the system's.
        exit_if_null(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's contract is the system's.
        exit_if_null(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: The caller's contract is the system's, which also made the block.
        exit_if_null(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: The caller's contract is the system's, which also made the block.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn exit_if_null(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() { exit(bytes) } else { block }
}

#[cold]
fn exit(bytes: usize) -> ! {
    static EXIT_LOCK: Mutex<()> = Mutex::new(());
    thread_local!(static IS_EXITING: Cell<bool> = const { Cell::new(false) });
    // The cleanup may itself fail to allocate, and re-enter this function.
    if !IS_EXITING.replace(true) {
        std::mem::forget(EXIT_LOCK.lock().unwrap_or_else(PoisonError::into_inner));
        TRANSACTION.abort();
        let megabytes = bytes.div_ceil(1_000_000);
        let message = format_args!(
            "out of memory: the system refused {megabytes} MB more; try a smaller input or fewer --threads"
        );
        print_failure(message, IS_JSON.load(Relaxed));
    }
    std::process::exit(1)
}
