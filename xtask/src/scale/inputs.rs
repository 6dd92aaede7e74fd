//! Inputs of any size: the sample photos, upsampled and with sensor noise, and synthetic scenes.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use cocut::formats::numpy::{write_npy, write_npz};
use cocut::image::{Cutout, Mask, Photo, Smoothness, write_atomically};
use cocut_benches::binary::SpinGlass;
use ndarray::{Array2, Array3, ArrayD, array};
use rand::prelude::*;

use crate::gallery::sample_path;
use crate::gallery::scenes::{MOVING, SLANTED, frames, ornament_pose, ornament_views};
use crate::support::map_all;

const SENSOR_NOISE: f64 = 3.0;

/// Generates the input file `name` in `directory`, unless it exists or `name` is not an input.
pub fn ensure_input(directory: &Path, name: &str, width: usize) -> Result<()> {
    let (path, height) = (&directory.join(name), 3 * width / 4);
    if path.exists() {
        return Ok(());
    }
    let resize = |name: &str| Photo::open(sample_path("images").join(name))?.resized(width, height);
    let truth = || Mask::open(sample_path("masks/launch.png"))?.sampled(width, height);
    let seed = name.bytes().map(u64::from).sum();
    let mut rng = StdRng::seed_from_u64(seed);
    let noisy_sample = |name, sigma| resize(name).map(|photo| add_noise(&photo, sigma, seed));
    match name {
        "grass.jpg" | "gravel.jpg" | "launch.jpg" => {
            noisy_sample(name, SENSOR_NOISE)?.save(path)?
        }
        "noisy.png" => noisy_sample("launch.jpg", 10.0)?.save(path)?,
        "truth.png" => truth()?.save(path)?,
        "flipped.png" => truth()?.map(|white| white ^ rng.random_bool(0.2)).save(path)?,
        "sample.png" => {
            Photo::open(sample_path("images/grass.jpg"))?.crop([0, 0, 168, 256])?.save(path)?
        }
        "strokes.png" | "objects.png" => {
            let stroke = |x: usize, y: usize| match [100 * x / width, 100 * y / height] {
                [68..88, 55] => [0, 255, 0],
                [5..95, 10] | [20, 10..95] => [255, 0, 0],
                [50, 47..85] if name == "objects.png" => [255, 0, 255],
                _ => [0; 3],
            };
            Photo::from_fn(width, height, stroke)?.save(path)?;
        }
        "first.jpg" | "right.jpg" | "moved.jpg" => {
            let textures = map_all(["grass.jpg", "launch.jpg", "gravel.jpg"], |n| Ok(resize(n)?))?;
            let motion = if name == "right.jpg" { SLANTED } else { MOVING };
            let scene = frames(width, motion, |layer, point| {
                let [x, y] = (point + 0.5).to_array().map(|c| c as usize);
                textures[layer][(x.min(width - 1), y.min(height - 1))]
            });
            add_noise(&scene.photos[usize::from(name != "first.jpg")], SENSOR_NOISE, seed)
                .save(path)?;
        }
        // Two slightly misaligned views that overlap in a third of the canvas.
        "west.png" | "east.png" => {
            let (photo, is_east) = (noisy_sample("gravel.jpg", SENSOR_NOISE)?, name == "east.png");
            let pixel = |x: usize, y: usize| {
                let [red, green, blue] = photo[(x - usize::from(is_east) * x / 300, y)];
                let covers = if is_east { 3 * x >= width } else { 3 * x < 2 * width };
                if covers { [red, green, blue, 255] } else { [0; 4] }
            };
            Cutout::from_fn(width, height, pixel)?.save(path)?;
        }
        "cameras.txt" => write_views(path, (width * height).isqrt())?,
        "ball.npy" => {
            let side = ((width * height) as f64).cbrt() as usize;
            let ball = Array3::from_shape_fn([side; 3], |(z, y, x)| {
                let square: usize = [x, y, z].iter().map(|c| c.abs_diff(9).pow(2)).sum();
                rng.random_range(0..40_u8)
                    + if square < (8 + side / 2).pow(2) / 5 { 100 } else { 20 }
            });
            write_atomically(path, |file| write_npy(file, ball.view().into_dyn()))?;
        }
        "flow.npz" => save_arrays(path, &make_flow(&noisy_sample("launch.jpg", SENSOR_NOISE)?)?)?,
        "levels.npz" => save_arrays(path, &make_mrf(&noisy_sample("launch.jpg", 10.0)?))?,
        "spins.qubo" => {
            std::fs::create_dir_all(directory)?;
            let spin_glass = SpinGlass::new((width * height).isqrt(), 60);
            std::fs::write(path, spin_glass.to_qubo().to_qbsolv())?;
        }
        _ => {}
    }
    Ok(())
}

/// Adds approximately Gaussian noise (a sum of four uniform samples), equal in all channels.
fn add_noise(photo: &Photo, sigma: f64, seed: u64) -> Photo {
    let mut rng = StdRng::seed_from_u64(seed);
    photo.map(|color| {
        let sum: f64 = rng.random::<[u8; 4]>().map(f64::from).iter().sum();
        color.map(|level| (f64::from(level) + sigma * (sum - 510.0) / 148.0 + 0.5) as u8)
    })
}

/// Writes the camera file `path` and 16 square views of the synthetic object.
fn write_views(path: &Path, side: usize) -> Result<()> {
    let mut text = String::new();
    for (index, view) in ornament_views(16, side.min(480)).iter().enumerate() {
        let name = format!("view{index}.jpg");
        view.photo.resized(side, side)?.save(path.with_file_name(&name))?;
        let (k, r, t) = ornament_pose(index, 16, side);
        let numbers = k.iter().chain(&r).chain([&t]).flatten().map(f64::to_string);
        writeln!(text, "{name} {}", numbers.collect::<Vec<_>>().join(" "))?;
    }
    Ok(std::fs::write(path, text)?)
}

type Arrays = Vec<(&'static str, ArrayD<i32>)>;

/// A 4-connected grid with contrast-sensitive arcs; the red and blue channels are the terminals.
fn make_flow(photo: &Photo) -> Result<Arrays> {
    let [width, height] = photo.size();
    let channel = |c: usize| Array2::from_shape_fn((height, width), |(y, x)| photo[(x, y)][c]);
    let [right, down, ..] = Smoothness::default().weights(photo);
    let back = |w: &[f32], step| [&vec![0.0; step], &w[..w.len() - step]].concat();
    let caps = [back(&right, 1), right, back(&down, width), down].concat();
    let caps = ArrayD::from_shape_vec(vec![4, height, width], caps)?.mapv(|c| (4.0 * c) as i32);
    let [source, sink] = [0, 2].map(|c| channel(c).mapv(i32::from).into_dyn());
    let offsets = array![[0, -1], [0, 1], [-1, 0], [1, 0]].into_dyn();
    Ok(vec![("source", source), ("sink", sink), ("offsets", offsets), ("caps", caps)])
}

/// Sixteen grey levels under a truncated linear prior.
fn make_mrf(photo: &Photo) -> Arrays {
    let unary = Array3::from_shape_fn((photo.height(), photo.width(), 16), |(y, x, level)| {
        (i32::from(photo[(x, y)][0]) - 17 * level as i32).abs()
    });
    let pairwise = Array2::from_shape_fn((16, 16), |(a, b)| 8 * a.abs_diff(b).min(3) as i32);
    vec![("unary", unary.into_dyn()), ("pairwise", pairwise.into_dyn())]
}

fn save_arrays(path: &Path, arrays: &Arrays) -> Result<()> {
    let views: Vec<_> = arrays.iter().map(|(name, array)| (*name, array.view())).collect();
    Ok(write_atomically(path, |file| write_npz(file, &views))?)
}
