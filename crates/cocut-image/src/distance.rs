//! The signed chamfer distance transform of a mask (Borgefors, 1986).

use std::f32::consts::SQRT_2;

use crate::{Mask, Raster};

impl Mask {
    /// Each pixel's distance from the boundary along 8-connected steps, negative on the object.
    ///
    /// The boundary runs halfway between neighbours with different labels, and the image's edge is not part of it.
    /// If there is none, the distance is the width plus the height.
    pub fn signed_distances(&self) -> Raster<f32> {
        let [width, height] = self.size();
        let mut distances = self.map(|_| (width + height) as f32);
        let (labels, values) = (self.pixels(), distances.pixels_mut());
        for backward in [false, true] {
            let index = |x: usize, y: usize| match backward {
                false => y * width + x,
                true => labels.len() - 1 - (y * width + x),
            };
            for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
                let (current, left, up) = (index(x, y), x.wrapping_sub(1), y.wrapping_sub(1));
                for (x, y, step) in
                    [(left, y, 1.0), (x, up, 1.0), (left, up, SQRT_2), (x + 1, up, SQRT_2)]
                {
                    if x < width && y < height {
                        let neighbor = index(x, y);
                        let is_same_label = labels[current] == labels[neighbor];
                        values[current] = values[current].min(if is_same_label {
                            values[neighbor] + step
                        } else {
                            step / 2.0
                        });
                    }
                }
            }
        }
        values.iter_mut().zip(labels).filter(|(_, inside)| **inside).for_each(|(v, _)| *v = -*v);
        distances
    }
}

#[test]
fn signed_distances_of_a_corner_rectangle() {
    let distances = Mask::from_fn(6, 5, |x, y| x < 2 && y < 3).unwrap().signed_distances();
    assert_eq!(distances.row(0), [-1.5, -0.5, 0.5, 1.5, 2.5, 3.5]);
    assert!((distances[(3, 4)] - 1.5 * SQRT_2).abs() < 1e-6);
    assert_eq!(Mask::new(1, 1, vec![true]).unwrap().signed_distances().pixels(), [-2.0]);
}
