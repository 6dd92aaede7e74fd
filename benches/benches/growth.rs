//! How the run time of the library-only solvers scales with the size of a noisy image.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use cocut_flow::GridBuilder;
use cocut_flow::parametric::all_cuts;
use cocut_qpbo::{Energy, Options, Polynomial, minimize, minimize_polynomial};
use rand::prelude::*;

type TaskResult = Result<(), Box<dyn Error>>;
type Task = fn(usize, &[i32]) -> TaskResult;

/// Each has ten times the pixels of the last.
const SIDES: [usize; 3] = [100, 316, 1000];

/// The unary cost of the foreground: a noisy checkerboard with squares of 40 pixels.
fn generate_costs(side: usize) -> Vec<i32> {
    let mut rng = StdRng::seed_from_u64(1);
    let clean = |index: usize| [-20, 20][(index / side / 40 + index % side / 40) % 2];
    (0..side * side).map(|index| clean(index) + rng.random_range(-50..=50)).collect()
}

/// The square patches of a size that start at every `stride` pixels.
fn list_patches(side: usize, size: usize, stride: usize) -> impl Iterator<Item = Vec<usize>> {
    let starts = move || (0..=side - size).step_by(stride);
    let corners = starts().flat_map(move |y| starts().map(move |x| y * side + x));
    corners.map(move |first| (0..size * size).map(|i| first + i / size * side + i % size).collect())
}

fn solve_parametric(side: usize, costs: &[i32]) -> TaskResult {
    let grid = GridBuilder::new(&[side, side]).terminals(costs, 0);
    let grid = grid.edges(&[0, 1], 10).edges(&[1, 0], 10).build()?;
    black_box(all_cuts(&grid, &vec![1; costs.len()])?);
    Ok(())
}

fn solve_polynomial(side: usize, costs: &[i32]) -> TaskResult {
    let mut polynomial = Polynomial::new(costs.len())?;
    for (pixel, &cost) in costs.iter().enumerate() {
        polynomial.add_monomial(&[pixel], cost)?;
    }
    let pn_potts: [i32; 16] = std::array::from_fn(|index| if index % 15 == 0 { 0 } else { 20 });
    for patch in list_patches(side, 2, 1) {
        polynomial.add_table(&patch, &pn_potts)?;
    }
    black_box(minimize_polynomial(&polynomial, &Options::default())?);
    Ok(())
}

fn solve_concave(side: usize, costs: &[i32]) -> TaskResult {
    let mut energy = Energy::new(costs.len())?;
    energy.add_unaries(&vec![0; costs.len()], costs)?;
    for patch in list_patches(side, 8, 4) {
        energy.add_concave(&patch, &[(0, 0), (16, 160), (48, 160), (64, 0)])?;
    }
    black_box(minimize(&energy, &Options::default())?);
    Ok(())
}

fn main() -> TaskResult {
    let tasks: [(&str, Task); 3] = [
        ("every parametric cut", solve_parametric),
        ("a table on each 2 x 2 patch", solve_polynomial),
        ("a concave term on overlapping 8 x 8 patches", solve_concave),
    ];
    println!("| seconds | {} |", SIDES.map(|side| format!("{side} x {side}")).join(" | "));
    println!("| --- | --- | --- | --- |");
    for (name, task) in tasks {
        print!("| {name} |");
        for side in SIDES {
            let (costs, start) = (generate_costs(side), Instant::now());
            task(side, &costs)?;
            print!(" {:.3} |", start.elapsed().as_secs_f64());
        }
        println!();
    }
    Ok(())
}
