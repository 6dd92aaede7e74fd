//! Peak memory. This is a test program of its own, because the measurement covers the process.
#![cfg(target_os = "linux")]

use cocut_mrf::{Energy, Options, Pairwise, StopReason, Structure, Unary, minimize};
use ndarray::Array2;

fn read_peak_resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    1024 * line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
}

#[test]
fn a_tiny_grid_with_many_labels_takes_memory_in_proportion_to_its_costs() {
    let unary =
        Array2::from_shape_fn((4, 400_000), |(p, label)| ((p + 3) * label % 1009 + 1) as f64);
    let (input_bytes, baseline) = (8 * unary.len(), read_peak_resident_bytes());
    let structure = Structure::grid(&[2, 2]).unwrap();
    let energy = Energy::new(structure, Unary::dense(unary), Pairwise::Potts(1.0)).unwrap();
    let solution = minimize(&energy, &Options::default()).unwrap();
    assert_eq!((solution.energy, solution.stop), (4.0, StopReason::Optimal));
    let used_bytes = read_peak_resident_bytes() - baseline;
    assert!(used_bytes <= 5 * input_bytes, "{used_bytes} bytes for an input of {input_bytes}");
}
