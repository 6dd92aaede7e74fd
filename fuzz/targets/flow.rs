//! DIMACS, and the zip layer of `.npz`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cocut_fuzz::check_flow(bytes));
