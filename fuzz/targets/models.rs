//! The JSON of `cocut segment --models`, and a segmentation by it.
#![no_main]

use cocut::image::Photo;
use cocut::segment::{Features, Hints, Options, segment};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(models) = serde_json::from_slice(bytes) else { return };
    let photo = Photo::from_fn(3, 2, |x, y| [100 * x as u8, 200 * y as u8, 20]).unwrap();
    let hints = Hints { models: Some(models), ..Hints::default() };
    if let Ok(result) =
        segment(&photo, &hints, &Options { features: Features::COLOR, ..Options::default() })
    {
        assert!(result.energy.is_finite(), "the energy is {}", result.energy);
    }
});
