//! A UAI model, optionally followed by `|` and evidence.
#![no_main]

use cocut::formats::mrf::uai::Values;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|&byte| byte == b'|');
    let [model, evidence] = [(); 2].map(|()| parts.next().unwrap_or_default());
    for values in [Values::Plain, Values::Logarithms] {
        _ = cocut_fuzz::check_energy(model, values, evidence);
    }
});
