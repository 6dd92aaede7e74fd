//! Max-flow, from arrays in memory to the cut.

use std::hint::black_box;
use std::time::Duration;

use cocut_benches::flow::{GENERATORS, Instance};
use cocut_flow::{Capacity, InstructionSet};
use criterion::Criterion;

fn solve_cut<C: Capacity>(instance: &Instance<C>) -> Vec<bool> {
    instance.build(InstructionSet::best()).unwrap().solve().unwrap().sink_side()
}

fn main() {
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = quick.measurement_time(Duration::from_secs(2)).configure_from_args();
    for (name, generate) in GENERATORS {
        let integers = generate();
        let floats = integers.map(|capacity| capacity as f32 / 100.0);
        let mut group = criterion.benchmark_group(name);
        group.bench_function("i32", |bencher| bencher.iter(|| solve_cut(black_box(&integers))));
        group.bench_function("f32", |bencher| bencher.iter(|| solve_cut(black_box(&floats))));
    }
    criterion.final_summary();
}
