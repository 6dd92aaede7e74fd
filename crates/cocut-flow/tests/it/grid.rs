//! The grid solver against brute force, augmenting paths and its own certificate.

use std::ops::ControlFlow;

use cocut_flow::{
    Capacity, CoarseToFine, CutSolver, Error, GridBuilder, InstructionSet, Values, solver_for,
};
use cocut_testkit::flow::{
    Answer, GridProblem, Problem, check_answer, check_edits, check_solver, edits, grid_problems,
};
use cocut_testkit::for_all;
use cocut_testkit::proptest::prelude::*;
use ndarray::{Array2, ShapeBuilder};

const FOUR: &[&[isize]] = &[&[0, 1], &[1, 0]];
const EIGHT: &[&[isize]] = &[&[0, 1], &[1, 0], &[1, 1], &[1, -1]];
const SIXTEEN: &[&[isize]] =
    &[&[0, 1], &[1, 0], &[1, 1], &[1, -1], &[1, 2], &[2, 1], &[1, -2], &[2, -1]];
const SIX: &[&[isize]] = &[&[0, 0, 1], &[0, 1, 0], &[1, 0, 0]];
const DOUBLED: &[&[isize]] = &[&[0, 0, 1], &[0, 1, 0], &[1, 1, 0], &[1, -1, 0]];
const STACK: &[&[isize]] = &[&[0, 0, 1], &[0, 1, 0], &[3, 0, -2], &[2, 2, 0], &[4, -1, 1]];

fn make_builder<C: Capacity>(problem: &GridProblem<C>) -> GridBuilder<'_, C> {
    let terminals = GridBuilder::new(&problem.shape).terminals(&problem.source, &problem.sink);
    problem.arcs.iter().fold(terminals, |grid, (offset, capacities)| grid.arcs(offset, capacities))
}

fn check_against_reference<C: Capacity>(cases: u32, max_shape: &[usize], offsets: &[&[isize]]) {
    for_all(
        cases,
        (grid_problems::<C>(max_shape, offsets), edits::<C>(2)),
        |(problem, batches)| {
            for set in InstructionSet::available() {
                let mut grid = make_builder(&problem).instruction_set(set).build()?;
                check_edits(problem.to_problem(), &batches, &mut grid)?;
            }
            Ok(())
        },
    );
}

fn check_every_capacity_type(max_shape: &[usize], offsets: &[&[isize]]) {
    check_against_reference::<i32>(12, max_shape, offsets);
    check_against_reference::<i64>(4, max_shape, offsets);
    check_against_reference::<f32>(4, max_shape, offsets);
    check_against_reference::<f64>(4, max_shape, offsets);
}

/// Solves a list of edges, and returns whether it was recognised as a grid.
fn solve_as_edge_list(problem: &Problem<i32>) -> Result<bool, TestCaseError> {
    let ends = problem.edges.iter().map(|edge| (edge.0 as u32, edge.1 as u32));
    let (tails, heads): (Vec<_>, Vec<_>) = ends.unzip();
    let (forward, backward): (Vec<_>, Vec<_>) = problem.edges.iter().map(|e| (e.2, e.3)).unzip();
    let mut solver =
        solver_for(&problem.source, &problem.sink, &tails, &heads, &forward, &backward)?;
    let cut = solver.solve()?;
    let (flow, source_side, sink_side) = (cut.flow(), cut.source_side(), cut.sink_side());
    check_answer(problem, Some(&Answer { flow, source_side, sink_side }))?;
    // A grid merges the repeated edge that every problem here has.
    Ok(cut.flows().edges.len() < tails.len())
}

#[test]
fn an_edge_list_is_recognized_as_a_grid_unless_an_edge_wraps() {
    let shapes: [(&[usize], _); 4] =
        [(&[7, 9], FOUR), (&[6, 6], EIGHT), (&[9, 11], SIXTEEN), (&[5, 6, 7], SIX)];
    for (shape, offsets) in shapes {
        let count: usize = shape.iter().product();
        let numbers = || prop::collection::vec(1..30, count);
        for_all(5, (numbers(), numbers(), numbers()), |(source, sink, capacities)| {
            let arcs = offsets.iter().map(|offset| (offset.to_vec(), capacities.clone())).collect();
            let mut problem = GridProblem { shape: shape.into(), source, sink, arcs }.to_problem();
            problem.edges.push((1, 0, 5, 7));
            prop_assert!(solve_as_edge_list(&problem)?);
            let width = shape[shape.len() - 1];
            problem.edges.push((width - 1, width, 50, 50));
            prop_assert!(!solve_as_edge_list(&problem)?);
            Ok(())
        });
    }
}

#[test]
fn tiny_grids_agree_with_brute_force() {
    check_against_reference::<i32>(300, &[2, 4], EIGHT);
    check_against_reference::<f32>(300, &[2, 2, 2], SIX);
    check_against_reference::<i64>(50, &[8], &[&[1], &[2]]);
}

#[test]
fn planes_agree_with_augmenting_paths() {
    check_every_capacity_type(&[36, 36], FOUR);
    check_every_capacity_type(&[36, 36], EIGHT);
    check_every_capacity_type(&[20, 36], SIXTEEN);
    check_every_capacity_type(&[200, 3], FOUR);
}

#[test]
fn volumes_agree_with_augmenting_paths() {
    check_every_capacity_type(&[6, 7, 20], SIX);
    check_every_capacity_type(&[18, 6, 5], SIX);
    let cube: Vec<[isize; 3]> = (14..27).map(|n| [n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1]).collect();
    check_every_capacity_type(
        &[6, 6, 18],
        &cube.iter().map(|offset| &offset[..]).collect::<Vec<_>>(),
    );
}

#[test]
fn stacks_agree_with_augmenting_paths() {
    check_every_capacity_type(&[2, 18, 20], DOUBLED);
    check_every_capacity_type(&[9, 6, 18], STACK);
    check_every_capacity_type(&[18, 18, 2], &[&[1, 0, 0], &[0, 1, 0], &[0, 1, 1], &[1, 0, -1]]);
}

#[test]
fn build_any_accepts_any_offsets_and_axes() {
    let far: &[&[isize]] = &[&[0, 5], &[7, -1], &[1, 0], &[1, 0], &[0, 0]];
    let four_axes: &[&[isize]] = &[&[0, 0, 0, 1], &[0, 1, -1, 0], &[1, 0, 0, 0]];
    for (max_shape, offsets) in [(&[12, 12][..], far), (&[3, 3, 3, 3], four_axes)] {
        for_all(40, grid_problems::<i32>(max_shape, offsets), |problem| {
            check_solver(&problem.to_problem(), &mut *make_builder(&problem).build_any()?)
        });
    }
    let error = GridBuilder::new(&[9, 9]).arcs(&[5, 5], 1).build().unwrap_err();
    assert!(error.to_string().contains("build_any"), "{error}");
}

fn hash(index: &[usize], salt: u64) -> u64 {
    let mix = |state: u64, x: &usize| {
        (state ^ state >> 29 ^ *x as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    index.iter().chain([&0]).fold(salt, mix) >> 40
}

/// Smooth blobs under noise, with weak terminals, so that flow travels far.
fn make_blob_grid<C: Capacity>(shape: &[usize], offsets: &[&[isize]]) -> GridBuilder<'static, C> {
    let unit = if C::EPSILON > 0.0 { 0.1 } else { 1.0 };
    let noise = move |salt, range| {
        Values::from_fn(move |point| C::from_f64((hash(point, salt) % range) as f64 * unit))
    };
    let waves = Values::from_fn(move |point| {
        C::from_f64(
            (10.0 + 3.0 * point.iter().map(|&x| (x as f64 / 17.0).sin()).sum::<f64>()) * unit,
        )
    });
    let terminals = GridBuilder::new(shape).terminals(waves, noise(1, 21));
    (2..).zip(offsets).fold(terminals, |grid, (salt, offset)| grid.edges(offset, noise(salt, 90)))
}

fn run_with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn results_are_identical_across_threads_and_instruction_sets() {
    let cases = [
        (&[400, 200][..], EIGHT),
        (&[300, 240], SIXTEEN),
        (&[52, 40, 48], SIX),
        (&[2, 200, 200], DOUBLED),
    ];
    for (shape, offsets) in cases {
        let solve = |set| {
            let mut grid =
                make_blob_grid::<f32>(shape, offsets).instruction_set(set).build().unwrap();
            let answer = Answer::from(&grid.solve().unwrap());
            (answer, grid.residuals(offsets[1]).unwrap())
        };
        let sequential = run_with_threads(1, || solve(InstructionSet::best()));
        for (threads, set) in [2, 3, 5].into_iter().zip(InstructionSet::available().cycle()) {
            assert!(
                sequential == run_with_threads(threads, || solve(set)),
                "{shape:?} on {threads} with {set}"
            );
        }
        make_blob_grid::<f32>(shape, offsets).build().unwrap().solve().unwrap().verify().unwrap();
    }
}

#[test]
fn local_edits_on_a_large_grid_stay_optimal() {
    let mut grid = make_blob_grid::<i32>(&[300, 260], FOUR).build().unwrap();
    grid.solve().unwrap();
    for scribble in 0..12 {
        let (top, left) =
            (hash(&[scribble], 7) as usize % 296, hash(&[scribble], 8) as usize % 230);
        let (source, sink) = [(i32::INFINITE, 0), (0, i32::INFINITE), (0, 40)][scribble % 3];
        for node in (top..top + 4).flat_map(|y| (left..left + 30).map(move |x| y * 260 + x)) {
            grid.set_terminals(node, source, sink).unwrap();
        }
        run_with_threads(1 + scribble % 2, || grid.solve().unwrap().verify().unwrap());
    }
}

/// A serpentine path through every node, whose length exceeds the range of a 16-bit height.
#[test]
fn a_path_longer_than_the_height_range_is_solved() {
    let side = 300;
    let turns = Values::from_fn(|point| 80 * i32::from(point[1] == [side - 1, 0][point[0] % 2]));
    let along = Values::from_fn(|point| if point == [123, 45] { 37 } else { 60 });
    let source = Values::from_fn(|point| {
        1000 * i32::from(point == [0, 0]) + i32::from(point[1] == 150 && point[0] > 290)
    });
    let sink = Values::from_fn(|point| 1000 * i32::from(point == [side - 1, 0]));
    let grid = GridBuilder::new(&[side, side]).terminals(source, sink);
    let mut grid = grid.edges(&[0, 1], along).edges(&[1, 0], turns).build().unwrap();
    let cut = grid.solve().unwrap();
    assert_eq!(cut.flow(), 37 + 9);
    cut.verify().unwrap();
}

#[test]
fn a_cancelled_solve_resumes() {
    let mut grid = make_blob_grid::<i32>(&[90, 90], EIGHT).build().unwrap();
    assert_eq!(grid.solve_with(&mut |_| ControlFlow::Break(())).unwrap_err(), Error::Stopped);
    grid.solve().unwrap().verify().unwrap();
}

#[test]
fn all_value_sources_give_the_same_cut() {
    let value = |y: usize, x: usize| hash(&[y, x], 3) as i32 % 50;
    for (rows, columns) in [(40, 37), (70, 3)] {
        let array = Array2::from_shape_fn((rows, columns), |(y, x)| value(y, x));
        let forms: [Values<'_, i32>; 5] = [
            array.view().into(),
            Array2::from_shape_fn((rows, columns).f(), |(y, x)| value(y, x)).into(),
            array.as_slice().unwrap().into(),
            Values::from_fn(|point| value(point[0], point[1])),
            Values::from_rows(|point, run| {
                (point[1]..).zip(run).for_each(|(x, c)| *c = value(point[0], x))
            }),
        ];
        let answers = forms.map(|values| {
            let grid = GridBuilder::new(&[rows, columns]).terminals(values.clone(), 24);
            let mut grid =
                grid.edges(&[0, 1], values.clone()).edges(&[1, -1], values).build().unwrap();
            let cut = grid.solve().unwrap();
            cut.verify().unwrap();
            Answer::from(&cut)
        });
        assert!(answers.iter().all(|answer| *answer == answers[0]));
    }
}

fn solve_chain<C: Capacity>(terminals: &[(C, C)], edge: C) -> Result<Answer<C>, Error> {
    let (source, sink): (Vec<C>, Vec<C>) = terminals.iter().copied().unzip();
    let grid = GridBuilder::new(&[1, terminals.len()]).terminals(source, sink);
    Ok(Answer::from(&grid.edges(&[0, 1], edge).build()?.solve()?))
}

#[test]
fn invalid_capacity_errors_name_the_coordinates() {
    let message = |result: Result<Answer<f64>, Error>| result.unwrap_err().to_string();
    let (plain, inf) = ([(5.0, 0.0), (0.0, 5.0)], f64::INFINITY);
    assert!(
        message(solve_chain(&plain, f64::NAN)).contains("from node [0, 0] to node [0, 1] is NaN")
    );
    assert!(message(solve_chain(&plain, -1.0)).contains("from node [0, 0] to node [0, 1] is -1"));
    assert!(
        message(solve_chain(&[(5.0, 0.0), (0.0, f64::NAN)], 1.0))
            .contains("[0, 1] to the sink is NaN")
    );
    assert!(message(solve_chain(&[(inf, 0.0), (0.0, inf)], inf)).contains("no finite cut"));
    assert!(message(solve_chain(&[(inf, inf)], 1.0)).contains("no finite cut"));
    let short = GridBuilder::new(&[3, 4]).terminals(vec![0; 11], 0).build();
    assert!(matches!(short, Err(Error::Shape { .. })));
    let huge = GridBuilder::<i32>::new(&[1 << 20, 1 << 20]).build();
    assert!(matches!(huge, Err(Error::TooLarge { .. })));
}

#[test]
fn large_and_small_numbers_are_exact() {
    let (big, inf) = (2_000_000_000i32, f32::INFINITY);
    assert_eq!(solve_chain(&[(inf, 0.0), (0.0, inf)], 3.0).unwrap().flow, 3.0);
    assert_eq!(solve_chain(&[(big, big), (big, big)], 0).unwrap().flow, 4_000_000_000);
    assert_eq!(solve_chain(&[(big, -big), (-big, big)], 7).unwrap().flow, 7 - 4_000_000_000);
    assert!(solve_chain(&[(big, 0), (0, big)], big).unwrap_err().to_string().contains("use i64"));
    let odd = (1i64 << 53) + 1;
    assert_eq!(solve_chain(&[(odd + 5, 0), (0, odd + 5)], odd).unwrap().flow, odd.into());
    for unit in [0.1f32, 1e-7] {
        let cut =
            solve_chain(&[(1e20, 0.0), (0.0, unit), (0.0, 3.0 * unit), (0.0, 1e20)], 2.0 * unit)
                .unwrap();
        assert_eq!(
            (cut.flow, cut.sink_side),
            (f64::from(2.0 * unit), vec![false, true, true, true])
        );
    }
}

#[test]
fn replacing_a_huge_float_leaves_no_rounding_error() {
    let mut grid = GridBuilder::new(&[3]).terminals(vec![1e20f32, 0.0, 0.0], vec![0.0, 1.0, 5.0]);
    grid = grid.edges(&[1], vec![1e20, 3.0, 0.0]);
    let mut grid = grid.build().unwrap();
    assert_eq!(grid.solve().unwrap().flow(), 4.0);
    grid.set_terminals(0, 0.5, 0.0).unwrap();
    let cut = grid.solve().unwrap();
    assert_eq!((cut.flow(), cut.sink_side()), (0.5, vec![true; 3]));
}

#[test]
fn a_failed_edit_has_no_side_effects() {
    let mut grid = make_blob_grid::<f64>(&[20, 20], FOUR).build().unwrap();
    let before = Answer::from(&grid.solve().unwrap());
    let mut source = vec![9.0; 400];
    source[399] = f64::NAN;
    assert!(grid.set_all_terminals(&source, &[0.0; 400]).is_err());
    assert!(grid.set_edge(0, 1, 5.0, -1.0).is_err());
    assert!(matches!(grid.set_edge(19, 20, 1.0, 1.0), Err(Error::NoSuchEdge { .. })));
    assert!(matches!(grid.set_terminals(400, 1.0, 1.0), Err(Error::NoSuchNode { .. })));
    assert_eq!(Answer::from(&grid.solve().unwrap()), before);
}

#[test]
fn an_empty_grid_has_no_flow() {
    for shape in [&[0][..], &[0, 5], &[5, 0], &[3, 0, 2], &[0, 9, 9]] {
        let grid = GridBuilder::<i32>::new(shape).terminals(1, 2).edges(&vec![1; shape.len()], 1);
        let answer = Answer::from(&grid.clone().build().unwrap().solve().unwrap());
        assert_eq!((answer.flow, answer.sink_side.len()), (0, 0));
        assert!(grid.approximate_sink_side(&CoarseToFine::default()).unwrap().is_empty());
    }
}

#[test]
fn coarse_to_fine_finds_a_ball_exactly() {
    for (shape, offsets) in [(&[101, 90][..], EIGHT), (&[37, 40, 43], SIX)] {
        let inside =
            |point: &[usize]| point.iter().map(|&x| (x as i32 - 19).pow(2)).sum::<i32>() < 200;
        let gain = Values::from_fn(
            |point| if inside(point) { 30 } else { -30 } + hash(point, 1) as i32 % 9 - 4,
        );
        let grid = GridBuilder::new(shape).terminals(gain, 0);
        let grid = offsets.iter().fold(grid, |grid, offset| grid.edges(offset, 10));
        let exact = grid.clone().build().unwrap().solve().unwrap().sink_side();
        assert!(exact.contains(&false));
        assert!(grid.approximate_sink_side(&CoarseToFine::default()).unwrap() == exact);
    }
}

#[test]
fn coarse_to_fine_keeps_hard_constraints() {
    let offsets: &[&[isize]] = &[&[0, 1], &[1, 0], &[1, -2], &[0, 7]];
    for_all(200, (grid_problems::<i32>(&[14, 24], offsets), 0..4usize), |(problem, levels)| {
        let grid = make_builder(&problem);
        let approximate = grid.approximate_sink_side(&CoarseToFine { levels, band: 1 });
        match grid.build_any()?.solve() {
            Ok(cut) => {
                prop_assert!(problem.to_problem().cut_cost(&approximate?) >= Some(cut.flow()))
            }
            Err(_) => prop_assert!(approximate.is_err()),
        }
        Ok(())
    });
}

#[test]
fn terminals_near_the_largest_float_have_a_certificate() {
    let (big, arc) = (2f32.powi(124), 2f32.powi(122));
    let (mut source, sink) = (vec![0.0; 9], vec![big; 9]);
    source[4] = 5.0 * big;
    let grid = GridBuilder::new(&[3, 3]).terminals(source, sink);
    let mut grid = grid.edges(&[0, 1], arc).edges(&[1, 0], arc).build().unwrap();
    let cut = grid.solve().unwrap();
    assert_eq!(cut.flow(), f64::from(2.0 * big));
    cut.verify().unwrap();
}
