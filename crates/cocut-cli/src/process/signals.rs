//! Removes the staged outputs on `SIGINT`, `SIGTERM` and `SIGHUP`.

use std::{io, mem, ptr, thread};

use libc::{SIG_BLOCK, SIG_DFL, SIG_IGN, SIG_UNBLOCK, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::outputs::TRANSACTION;

/// Blocks the signals and spawns a thread that waits for them. Call it before spawning any other
/// thread, which inherits the signal mask.
pub fn spawn_signal_handler() -> io::Result<()> {
    // SAFETY: No handler is installed, and the set is initialised before it is used.
    let signals = unsafe {
        // A write past `ulimit -f` then fails as on a full disk.
        libc::signal(SIGXFSZ, SIG_IGN);
        let mut signals = mem::zeroed();
        libc::sigemptyset(&mut signals);
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // A signal that is ignored, as under `nohup`, stays ignored.
            if libc::signal(signal, SIG_IGN) != SIG_IGN {
                libc::signal(signal, SIG_DFL);
                libc::sigaddset(&mut signals, signal);
            }
        }
        libc::pthread_sigmask(SIG_BLOCK, &signals, ptr::null_mut());
        signals
    };
    // SAFETY: The pointers are to locals.
    let wait = move || unsafe {
        let mut signal = SIGTERM;
        libc::sigwait(&signals, &mut signal);
        TRANSACTION.abort();
        // Terminating by the signal makes a calling shell stop its script too.
        libc::pthread_sigmask(SIG_UNBLOCK, &signals, ptr::null_mut());
        libc::raise(signal);
    };
    thread::Builder::new().spawn(wait).map(drop)
}
