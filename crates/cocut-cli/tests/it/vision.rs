use std::fs;

use cocut::image::{Cutout, Mask, Photo};
use tempfile::{TempDir, tempdir};

use crate::{assert_fails, run_cocut, run_json};

fn get_noise_pixel(x: usize, y: usize) -> [u8; 3] {
    [(1 + (x * x * 31 + y * y * 17 + x * y * 7) % 251) as u8; 3]
}

/// A pair whose upper half has disparity 2, and whose lower half has 5.
fn write_stereo_pair() -> TempDir {
    let directory = tempdir().unwrap();
    Photo::from_fn(48, 32, get_noise_pixel).unwrap().save(directory.path().join("l.png")).unwrap();
    let right = Photo::from_fn(48, 32, |x, y| get_noise_pixel(x + if y < 16 { 2 } else { 5 }, y));
    right.unwrap().save(directory.path().join("r.png")).unwrap();
    directory
}

/// The last `count` little-endian floats of a file, and what is before them.
fn read_floats(directory: &TempDir, name: &str, count: usize) -> (Vec<u8>, Vec<f32>) {
    let bytes = fs::read(directory.path().join(name)).unwrap();
    let (header, values) = bytes.split_at(bytes.len() - 4 * count);
    (header.into(), values.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect())
}

#[test]
fn stereo_writes_each_format() {
    let directory = write_stereo_pair();
    let run = |flags: &str| {
        run_json(&directory, &format!("stereo l.png r.png --disparities 8 --whole {flags}"))
    };
    assert!(run("-o d.pfm --occlusions o.png")["lower_bound"].is_null());
    let (header, bottom_up) = read_floats(&directory, "d.pfm", 48 * 32);
    assert_eq!((&header[..], bottom_up[24]), (&b"Pf\n48 32\n-1.0\n"[..], 5.0));
    assert!(Mask::open(directory.path().join("o.png")).unwrap()[(0, 30)]);
    let exact = run("-o d.npy --method roy-cox");
    assert_eq!(exact["lower_bound"], exact["energy"]);
    assert_eq!(read_floats(&directory, "d.npy", 48 * 32).1[24], 2.0);
    assert!(
        run("-o d.PNG --method slanted --labels p.png")["planes"].as_array().unwrap().len() >= 2
    );
    assert_eq!(Photo::open(directory.path().join("d.PNG")).unwrap().size(), [48, 32]);
}

#[test]
fn motion_writes_a_flo_file() {
    let directory = write_stereo_pair();
    assert_eq!(
        run_json(&directory, "motion l.png r.png -o f.flo")["layers"].as_array().unwrap().len(),
        2
    );
    let (header, flow) = read_floats(&directory, "f.flo", 2 * 48 * 32);
    assert_eq!(header, b"PIEH\x30\0\0\0\x20\0\0\0");
    assert_eq!([flow[48].round(), flow[49].round()], [-2.0, 0.0]);
}

#[test]
fn restore_takes_a_black_and_white_picture_as_binary() {
    let directory = tempdir().unwrap();
    let save = |name: &str, pixel: fn(usize, usize) -> bool| {
        Mask::from_fn(40, 40, pixel).unwrap().save(directory.path().join(name)).unwrap();
    };
    save("noisy.png", |x, y| (x < 20) ^ (x % 7 == 3 && y % 5 == 2) ^ (x < 9 && y < 9));
    save("holes.png", |x, y| x < 9 && y < 9);
    assert!(
        run_json(&directory, "restore noisy.png --holes holes.png -o out.png")["noise"].as_f64()
            < Some(0.1)
    );
    assert_eq!(
        Mask::open(directory.path().join("out.png")).unwrap(),
        Mask::from_fn(40, 40, |x, _| x < 20).unwrap()
    );
}

#[test]
fn texture_and_stitch_write_pictures() {
    let directory = write_stereo_pair();
    run_json(&directory, "texture l.png --size 70x50 -o t.jpg --labels patches.png");
    assert_eq!(Photo::open(directory.path().join("t.jpg")).unwrap().size(), [70, 50]);
    Mask::from_fn(48, 32, |x, _| x == 0).unwrap().save(directory.path().join("k.png")).unwrap();
    assert_eq!(
        run_json(&directory, "stitch l.png r.png --keep 2=k.png -o s.png")["pixels"][1],
        48 * 32
    );
    let [stitched, second] =
        ["s.png", "r.png"].map(|name| Cutout::open(directory.path().join(name)).unwrap());
    assert_eq!(stitched, second);
}

#[test]
fn reconstruct_writes_a_ply_file() {
    let directory = tempdir().unwrap();
    let ball = Mask::from_fn(41, 41, |x, y| x.abs_diff(20).pow(2) + y.abs_diff(20).pow(2) < 225);
    ball.unwrap().save(directory.path().join("ball.png")).unwrap();
    let rotations = ["1 0 0 0 1 0 0 0 1", "0 1 0 0 0 1 1 0 0", "0 0 1 1 0 0 0 1 0"];
    let lines =
        rotations.map(|rotation| format!("ball.png 80 0 20 0 80 20 0 0 1 {rotation} 0 0 5\n"));
    fs::write(directory.path().join("cameras.txt"), lines.concat()).unwrap();
    let result = run_json(
        &directory,
        "reconstruct cameras.txt --resolution 40 --bounds -1,-1,-1,1,1,1 -o m.ply --preview p.png",
    );
    let triangles = result["triangles"].as_u64().unwrap() as usize;
    let file = fs::read(directory.path().join("m.ply")).unwrap();
    let header = file.windows(11).position(|bytes| bytes == b"end_header\n").unwrap() + 11;
    // Euler's formula for a ball gives the number of vertices.
    assert_eq!(file.len() - header, 24 * (triangles / 2 + 2) + 13 * triangles);
    assert!(Photo::open(directory.path().join("p.png")).unwrap()[(20, 20)][0] > 0);
}

#[test]
fn outputs_are_checked_before_any_work() {
    let directory = write_stereo_pair();
    assert_fails(&directory, "stereo l.png r.png --disparities 8 -o r.png", &["would replace"]);
    assert_fails(
        &directory,
        "stereo l.png r.png --disparities 8 -o d.png --occlusions ./d.png",
        &["two outputs"],
    );
    assert_fails(&directory, "motion l.png r.png -o f.pfm", &["f.pfm", ".flo or .npy or .png"]);
    assert_fails(&directory, "stitch . -o l.png", &["would replace"]);
    assert_fails(&directory, "restore l.png --known r.png -o r.png", &["would replace"]);
    assert_fails(&directory, "reconstruct l.png -o m.ply", &["cannot read l.png"]);
    assert_eq!(run_cocut(&directory, "texture l.png -o t.png --size 8").status.code(), Some(2));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
}
