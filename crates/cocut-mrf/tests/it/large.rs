//! Grids that are large enough for strips, windows, rounding and `f32` messages.

use std::ops::ControlFlow;

use cocut_mrf::*;

use crate::with_solver;

fn build_piecewise_unary<C: Cost>(width: usize, unit: f64) -> Unary<'static, C> {
    Unary::from_fn(6, move |p, label| {
        let noise =
            ((6 * p as u64 + u64::from(label)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) % 23;
        let truth = (p % width / 17 + p / width / 29) as Label % 6;
        C::from_f64(unit * (noise as f64 + 2.0 * f64::from(truth.abs_diff(label))))
    })
}

fn build_noisy_energy<C: Cost>(
    shape: &[usize],
    offsets: &[&[isize]],
    unit: f64,
) -> Energy<'static, C> {
    let unary = build_piecewise_unary(shape[shape.len() - 1], unit);
    let prior =
        Pairwise::TruncatedLinear { slope: C::from_f64(4.0 * unit), cap: C::from_f64(9.0 * unit) };
    Energy::new(Structure::grid_with_offsets(shape, offsets).unwrap(), unary, prior).unwrap()
}

#[test]
fn simd_moves_reach_the_same_local_minimum_on_any_thread_count() {
    let grids: [(&[usize], &[&[isize]]); 4] = [
        (&[100, 90], &[&[1, 0], &[0, 1]]),
        (&[90, 96], &[&[1, 0], &[0, 1], &[1, 1], &[1, -1], &[2, -1]]),
        (&[34, 9, 30], &[&[1, 0, 0], &[0, 1, 0], &[0, 0, 1]]),
        (&[3000], &[&[1]]),
    ];
    for (shape, offsets) in grids {
        let energy = build_noisy_energy::<i32>(shape, offsets, 1.0);
        for solver in [Solver::Expansion, Solver::Swap] {
            let [one, three] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| minimize(&energy, &with_solver(solver)).unwrap())
            });
            assert_eq!(one, three);
            let cold_start =
                Options { start: Some(one.labels), memory_limit: 0, ..with_solver(solver) };
            assert_eq!(
                minimize(&energy, &cold_start).unwrap().energy,
                one.energy,
                "{solver} on {shape:?}"
            );
        }
    }
}

#[test]
fn results_are_invariant_to_cost_scaling() {
    let (shape, offsets): (&[usize], &[&[isize]]) = (&[70, 70], &[&[1, 0], &[0, 1]]);
    for solver in [Solver::Expansion, Solver::Trws, Solver::Auto] {
        let large = minimize(&build_noisy_energy::<i32>(shape, offsets, 1e3), &with_solver(solver))
            .unwrap();
        let unit = minimize(&build_noisy_energy::<i32>(shape, offsets, 1.0), &with_solver(solver))
            .unwrap();
        let tiny = minimize(&build_noisy_energy::<f32>(shape, offsets, 1e-7), &with_solver(solver))
            .unwrap();
        let huge = minimize(&build_noisy_energy::<i64>(shape, offsets, 1e9), &with_solver(solver))
            .unwrap();
        for energy in [tiny.energy * 1e7, large.energy as f64 / 1e3, huge.energy as f64 / 1e9] {
            assert!((energy / unit.energy as f64 - 1.0).abs() < 3e-3, "{solver}: {energy}");
        }
        let bounds = [
            tiny.lower_bound.map(|bound| bound * 1e7),
            large.lower_bound.map(|bound| bound as f64 / 1e3),
            huge.lower_bound.map(|bound| bound as f64 / 1e9),
            unit.lower_bound.map(|bound| bound as f64),
        ];
        // The upper margin is for the rounding of the `f32` costs.
        let expected = 0.99 * unit.energy as f64..=unit.energy as f64 + 0.01;
        for bound in bounds {
            let is_tight = bound.map(|bound| expected.contains(&bound));
            let has_bound = solver != Solver::Expansion;
            assert_eq!(is_tight, has_bound.then_some(true), "{solver}: {bound:?}, {expected:?}");
        }
    }
}

/// The same weighted energy on a 2D grid and on an edge list.
fn build_grid_and_graph(
    side: usize,
    prior: fn() -> Pairwise<'static, i32>,
) -> [Energy<'static, i32>; 2] {
    let count = side * side;
    let ends = |edge: usize| match (edge / count, edge % count) {
        (0, p) if p + side < count => [p, p + side],
        (1, p) if (p + 1) % side > 0 => [p, p + 1],
        _ => [0, 0],
    };
    let weights: Vec<i32> =
        (0..2 * count as i32).map(|edge| (edge % 7).pow(2) % 7 % 3 + 1).collect();
    let graph = Structure::graph(count, Vec::from_iter((0..2 * count).map(ends)));
    [Structure::grid(&[side, side]), graph].map(|structure| {
        let energy =
            Energy::new(structure.unwrap(), build_piecewise_unary(side, 1.0), prior()).unwrap();
        energy.with_weights(&weights).unwrap()
    })
}

#[test]
fn wavefront_trws_matches_sequential_trws() {
    let priors: [fn() -> Pairwise<'static, i32>; 4] = [
        || Pairwise::Potts(3),
        || Pairwise::TruncatedLinear { slope: 1, cap: 4 },
        || Pairwise::TruncatedQuadratic { slope: 1, cap: 7 },
        || {
            Pairwise::Table(ndarray::Array2::from_shape_fn((6, 6), |(a, b)| {
                (a + 6 - b) as i32 % 6 - 1
            }))
        },
    ];
    for (prior, side) in priors.into_iter().flat_map(|prior| [(prior, 21), (prior, 70)]) {
        let options = Options { iterations: Some(40), ..with_solver(Solver::Trws) };
        let [grid, graph] =
            build_grid_and_graph(side, prior).map(|energy| minimize(&energy, &options).unwrap());
        let bounds = [&grid, &graph].map(|solution| solution.lower_bound.unwrap());
        assert!(bounds[0] <= graph.energy && bounds[1] <= grid.energy);
        assert!((bounds[0] - bounds[1]).abs() <= 2 + bounds[1] / 2000, "{bounds:?}");
        assert!(grid.energy - graph.energy <= graph.energy / 100, "{grid:?}");
    }
}

#[test]
fn incremental_moves_reach_a_local_minimum_of_cold_start_moves() {
    for (solver, cost) in
        [Solver::Expansion, Solver::Swap].into_iter().flat_map(|s| [(s, 0), (s, 400)])
    {
        let [_, graph] =
            build_grid_and_graph(50, || Pairwise::TruncatedLinear { slope: 2, cap: 5 });
        let energy = graph.with_label_costs(&[cost; 6]).unwrap();
        let solution = minimize(&energy, &with_solver(solver)).unwrap();
        let cold_start =
            Options { start: Some(solution.labels), memory_limit: 0, ..with_solver(solver) };
        assert_eq!(
            minimize(&energy, &cold_start).unwrap().energy,
            solution.energy,
            "{solver}, {cost}"
        );
    }
}

#[test]
fn the_observer_can_stop_a_solver_inside_its_first_iteration() {
    let energies = build_grid_and_graph(700, || Pairwise::Potts(9));
    let solvers = [Solver::Expansion, Solver::Swap, Solver::Trws, Solver::Icm];
    for (energy, solver) in energies.iter().flat_map(|energy| solvers.map(|s| (energy, s))) {
        let mut iterations = Vec::new();
        let solution = minimize_with(energy, &with_solver(solver), |progress| {
            iterations.push(progress.iteration);
            ControlFlow::Break(())
        });
        let solution = solution.unwrap();
        assert_eq!((iterations, solution.stop), (vec![0], StopReason::Observer), "{solver}");
        assert_eq!(energy.evaluate(&solution.labels).unwrap(), Some(solution.energy));
    }
}
