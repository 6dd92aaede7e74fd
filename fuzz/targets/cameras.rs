//! Camera files, and a reconstruction from the parsed cameras.
#![no_main]

use cocut::image::Cutout;
use cocut::vision::reconstruct::{Options, View, read_cameras, reconstruct};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(cameras) = read_cameras(cocut_fuzz::write_temp_file(bytes)) else { return };
    let ball = |x: usize, y: usize| [255 * u8::from(x.abs_diff(4) + y.abs_diff(4) < 3); 4];
    let photo = Cutout::from_fn(9, 9, ball).unwrap();
    let view = |&(_, camera): &(_, _)| View::new(&photo, camera, View::THRESHOLD);
    let views: Vec<_> = cameras.iter().take(3).map(view).collect();
    let bounds = (bytes.len() % 2 == 0).then_some([[-1.0; 3], [1.0; 3]]);
    if let Ok(result) =
        reconstruct(&views, &Options { resolution: 8, bounds, ..Options::default() })
    {
        _ = result.mesh.render(&views[0].camera, [9, 9]);
    }
});
