//! Small synthetic pairs, for running the experiments without data.

use anyhow::Result;
use cocut::image::Photo;
use rand::prelude::*;

use crate::composites::Pair;

const PAIRS: u64 = 6;
const SIZE: [usize; 2] = [80, 60];

/// Each has a lobed object over two backgrounds. In the second photo it is brighter by `shift`.
pub fn generate_pairs(shift: u8) -> Result<Vec<Pair>> {
    (0..PAIRS).map(|seed| generate_pair(seed, shift)).collect()
}

fn generate_pair(seed: u64, shift: u8) -> Result<Pair> {
    let (mut rng, [width, height]) = (StdRng::seed_from_u64(seed), SIZE);
    let (lobes, phase) = (f64::from(rng.random_range(2..6)), rng.random_range(0.0..6.0));
    let matte = Photo::from_fn(width, height, |x, y| {
        let (x, y) = (x as f64 / width as f64 - 0.5, y as f64 / height as f64 - 0.55);
        let inside = x.hypot(y) < 0.37 + 0.06 * (lobes * y.atan2(x) + phase).sin();
        [u8::from(inside) * u8::MAX; 3]
    })?;
    let object = generate_texture(&mut rng)?;
    let mut paste = |shift: u8| -> Result<Photo> {
        let background = generate_texture(&mut rng)?;
        Ok(Photo::from_fn(width, height, |x, y| match matte[(x, y)] {
            [0, ..] => background[(x, y)],
            _ => object[(x, y)].map(|channel| channel.saturating_add(shift)),
        })?)
    };
    let photos = [paste(0)?, paste(shift)?];
    Ok(Pair { name: format!("synthetic-{seed}"), photos, mattes: [matte.clone(), matte] })
}

/// Low-frequency noise around one random colour.
fn generate_texture(rng: &mut StdRng) -> Result<Photo> {
    let base = [0; 3].map(|_| rng.random_range(0..185u8));
    let coarse =
        Photo::from_fn(20, 15, |_, _| base.map(|channel| channel + rng.random_range(0..70)))?;
    Ok(coarse.resized(SIZE[0], SIZE[1])?)
}
