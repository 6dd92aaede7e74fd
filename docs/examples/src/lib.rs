//! The Rust examples of the README and the manual, run in a directory with their input files.
#![cfg(test)]

use std::sync::Once;
use std::{env, fs};

use cocut::Photo;

type TestResult = Result<(), Box<dyn std::error::Error>>;

include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// Writes the sample files once, and makes their directory the working directory.
fn enter_sample_directory() {
    static ENTERED: Once = Once::new();
    ENTERED.call_once(|| write_samples().unwrap());
}

fn write_samples() -> TestResult {
    let directory = concat!(env!("OUT_DIR"), "/samples");
    fs::create_dir_all(directory)?;
    env::set_current_dir(directory)?;
    for (sample, name) in [("grass", "a.jpg"), ("gravel", "b.jpg"), ("launch", "photo.jpg")] {
        let path = format!("{}/../../datasets/cup/images/{sample}.jpg", env!("CARGO_MANIFEST_DIR"));
        Photo::open(path)?.resized(600, 400)?.save(name)?;
    }
    let scribble = |x: usize, y| match y {
        200 if x.abs_diff(400) < 20 => [0, 255, 0],
        10 => [255, 0, 0],
        _ => [0; 3],
    };
    Ok(Photo::from_fn(600, 400, scribble)?.save("scribbles.png")?)
}
