//! The same bytes as each of the QUBO formats.
#![no_main]

use cocut::formats::qubo::Format::{BiqMac, MaxCut, OrLibrary, Qbsolv};
use cocut::formats::qubo::QuboFile;
use cocut::qpbo::Options;
use cocut_fuzz::{MAX_SOLVED_SIZE, assert_in_order};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = Options { probe: bytes.len() % 2 == 0, improve: 1, ..Options::default() };
    for format in [Qbsolv, BiqMac, OrLibrary, MaxCut] {
        let problems = QuboFile::read(bytes, Some(format)).unwrap_or_default();
        let small = problems.iter().filter(|problem| problem.variables <= MAX_SOLVED_SIZE);
        for result in small.flat_map(|problem| problem.solve(&options)) {
            match format.maximizes() {
                true => assert_in_order(result.value, result.bound),
                false => assert_in_order(result.bound, result.value),
            }
        }
    }
});
