//! Warm-started grid solves, compared with an independent exhaustive search.

use cocut_flow::Total;
use cocut_qpbo::{Cost, Error, GridEnergy, GridMinimizer, Options};
use rand::prelude::*;

const FORBIDDEN: f64 = f64::INFINITY;
type Table = [[f64; 2]; 2];

fn cost(rng: &mut StdRng) -> f64 {
    if rng.random_ratio(1, 25) { FORBIDDEN } else { f64::from(rng.random_range(-9..=9)) }
}

fn draw_submodular_table(rng: &mut StdRng) -> Table {
    let (unary, arcs) = ([(); 4].map(|()| cost(rng)), [(); 2].map(|()| cost(rng).abs()));
    [0, 1].map(|a| [0, 1].map(|b| unary[a] + unary[2 + b] + if a == b { 0.0 } else { arcs[a] }))
}

fn find_neighbor(shape: &[usize], variable: usize, offset: &[isize]) -> Option<usize> {
    (0..shape.len()).try_fold(0, |flat, axis| {
        let position = variable / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        Some(
            flat * shape[axis]
                + position
                    .checked_add_signed(offset[axis])
                    .filter(|&position| position < shape[axis])?,
        )
    })
}

/// Costs are integer multiples of `unit`, so every sum is exact.
fn check_warm_solves<C: Cost>(unit: f64, options: &Options) {
    let convert = |cost: f64| C::from_f64(cost * unit);
    let all = |costs: &[f64]| costs.iter().copied().map(convert).collect::<Vec<C>>();
    let mut solved = 0;
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let shape: &[usize] =
            [&[7][..], &[2, 4], &[3, 3], &[2, 2, 2], &[1, 1]].choose(rng).unwrap();
        let len = shape.iter().product();
        let mut energy = GridEnergy::new(shape, vec![C::ZERO; len], vec![C::ZERO; len]).unwrap();
        let mut pairs = Vec::new();
        for _ in 0..rng.random_range(0..5) {
            let offset: Vec<isize> = shape
                .iter()
                .map(|_| *[-3, -1, -1, 0, 0, 0, 1, 1, 2].choose(rng).unwrap())
                .collect();
            if offset.iter().all(|&step| step == 0) {
                continue;
            }
            let tables: Vec<Table> = if rng.random() {
                let weights: Vec<f64> = (0..len).map(|_| cost(rng).abs()).collect();
                energy.add_potts(&offset, all(&weights)).unwrap();
                weights.iter().map(|&weight| [[0.0, weight], [weight, 0.0]]).collect()
            } else {
                let tables: Vec<Table> = (0..len).map(|_| draw_submodular_table(rng)).collect();
                let converted = tables.iter().map(|table| table.map(|row| row.map(convert)));
                energy.add_tables(&offset, converted.collect()).unwrap();
                tables
            };
            pairs.extend(
                (0..len).filter_map(|p| Some((p, find_neighbor(shape, p, &offset)?, tables[p]))),
            );
        }

        let mut minimizer = GridMinimizer::new(energy, options);
        for _ in 0..3 {
            let unaries = [(); 2].map(|()| (0..len).map(|_| cost(rng)).collect::<Vec<_>>());
            let evaluate = |bits: usize| {
                let unary: f64 = (0..len).map(|p| unaries[bits >> p & 1][p]).sum();
                unary + pairs.iter().map(|(p, q, t)| t[bits >> p & 1][bits >> q & 1]).sum::<f64>()
            };
            // The minima form a lattice, so the first has the fewest `true`.
            let best = (0..1 << len).min_by(|&a, &b| evaluate(a).total_cmp(&evaluate(b))).unwrap();
            let solution =
                minimizer.as_mut().map_err(|error| error.clone()).and_then(|minimizer| {
                    minimizer.set_unaries(all(&unaries[0]), all(&unaries[1]))?;
                    minimizer.solve()
                });
            if evaluate(best) == FORBIDDEN {
                assert_eq!(solution, Err(Error::Infeasible), "seed {seed}");
                continue;
            }
            let solution = solution.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(solution.energy.to_f64(), evaluate(best) * unit, "seed {seed}");
            assert!(solution.labels.iter().enumerate().all(|(p, &on)| on == (best >> p & 1 == 1)));
            assert!(solution.lower_bound.unwrap() <= solution.energy);
            solved += 1;
        }
    }
    assert!(solved > 400, "{solved}");
}

#[test]
fn integers_of_any_size_are_exact() {
    check_warm_solves::<i32>(1.0, &Options::default());
    check_warm_solves::<i32>(5e7, &Options::default());
    check_warm_solves::<i64>(2f64.powi(48), &Options::default());
}

#[test]
fn floats_of_any_size_are_exact() {
    check_warm_solves::<f32>(2f64.powi(-30), &Options::default());
    check_warm_solves::<f64>(2f64.powi(200), &Options::default());
}

#[test]
fn quantized_floats_are_widened_on_overflow() {
    for exponent in [0, 22, 40, 70] {
        check_warm_solves::<f64>(
            2f64.powi(exponent),
            &Options { resolution: Some(1.0 / 16.0), ..Options::default() },
        );
    }
}
