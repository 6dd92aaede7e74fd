//! A path between pixels.

use cocut_image::Mask;

use crate::{Result, bail};

/// A shortest path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contour {
    /// Its corners as `[x, y]`, each one step from the last. A closed one ends where it starts.
    pub points: Vec<[usize; 2]>,
    /// The sum of its steps' costs.
    pub energy: f64,
}

impl Contour {
    /// Whether it ends where it starts.
    pub fn is_closed(&self) -> bool {
        self.points.first() == self.points.last()
    }

    /// The pixels that a closed contour goes around an odd number of times, in a photo of this
    /// size.
    pub fn mask(&self, [width, height]: [usize; 2]) -> Result<Mask> {
        if !self.is_closed() {
            bail!("an open contour has no inside");
        }
        let mut mask = Mask::from_fn(width, height, |_, _| false)?;
        for step in self.points.windows(2).filter(|step| step[0][1] != step[1][1]) {
            let (x, y) = (step[0][0], step[0][1].min(step[1][1]));
            if x < width && y < height {
                mask[(x, y)] ^= true;
            }
        }
        for row in mask.pixels_mut().chunks_mut(width) {
            (1..width).for_each(|x| row[x] ^= row[x - 1]);
        }
        Ok(mask)
    }

    /// The pixels at its corners, in a photo of this size.
    pub fn line(&self, [width, height]: [usize; 2]) -> Result<Mask> {
        let mut line = Mask::from_fn(width, height, |_, _| false)?;
        self.points.iter().for_each(|&[x, y]| line[(x.min(width - 1), y.min(height - 1))] = true);
        Ok(line)
    }
}
