use std::fs::{self, File};
use std::path::Path;

use cocut::formats::Numbers;
use cocut::formats::numpy::{Npz, write_npz};
use ndarray::{ArrayD, arr1, array};
use tempfile::{TempDir, tempdir};

use crate::{assert_fails, run_json};

fn write_arrays(arrays: &[(&str, ArrayD<f64>)]) -> TempDir {
    let directory = tempdir().unwrap();
    let arrays: Vec<_> = arrays.iter().map(|(name, array)| (*name, array.view())).collect();
    write_npz(File::create(directory.path().join("p.npz")).unwrap(), &arrays).unwrap();
    directory
}

/// Two nodes with these terminal capacities, and an edge from the first to `head`.
fn write_two_nodes(source: [f64; 2], sink: [f64; 2], head: f64, edge: f64) -> TempDir {
    let names = ["source", "sink", "tail", "head", "cap", "rev_cap"];
    let values: [&[f64]; 6] = [&source, &sink, &[0.0], &[head], &[edge], &[edge]];
    write_arrays(&names.into_iter().zip(values.map(|v| arr1(v).into_dyn())).collect::<Vec<_>>())
}

fn write_dimacs(text: &str) -> TempDir {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("p.max"), text).unwrap();
    directory
}

#[test]
fn a_grid_gives_its_flow_and_cuts() {
    let directory = write_arrays(&[
        ("source", array![[5.0, 0.0, 0.0], [0.0, 0.0, 0.0]].into_dyn()),
        ("sink", array![[0.0, 0.0, 5.0], [0.0, 0.0, -1.0]].into_dyn()),
        ("offsets", array![[0.0, 1.0]].into_dyn()),
        ("caps", array![[[2.0, 2.0, 0.0], [0.0, 0.0, 0.0]]].into_dyn()),
    ]);
    let report = run_json(&directory, "maxflow p.npz -o cut.npz --verify --write-dimacs p.max");
    assert_eq!(report["flow"], 1);
    assert!(report["seconds"].is_f64());
    let mut cuts = Npz::new(File::open(directory.path().join("cut.npz")).unwrap()).unwrap();
    let mut side = |name| cuts.read_array(name).unwrap();
    assert_eq!(side("sink_side"), Numbers::I32(array![[0, 0, 1], [0, 0, 0]].into_dyn()));
    assert_eq!(side("source_side"), Numbers::I32(array![[1, 0, 0], [0, 0, 1]].into_dyn()));

    assert!(fs::read_to_string(directory.path().join("p.max")).unwrap().starts_with("c Add -1 "));
    assert_eq!(run_json(&directory, "maxflow p.max")["flow"], 2);
    run_json(&directory, "maxflow p.npz -o cut.npy");
    assert!(fs::read(directory.path().join("cut.npy")).unwrap().ends_with(&[0, 0, 1, 0, 0, 0]));
    assert_fails(&directory, "maxflow p.npz -o cut.png", &[".npy", "cut.png"]);
}

#[test]
fn hard_and_large_capacities_give_exact_flows() {
    let flow = |directory: TempDir| run_json(&directory, "maxflow p.npz --verify")["flow"].clone();
    assert_eq!(flow(write_two_nodes([f64::INFINITY, 0.0], [0.0, f64::INFINITY], 1.0, 3.0)), 3);
    assert_eq!(flow(write_two_nodes([2e9; 2], [2e9; 2], 1.0, 0.0)), 4_000_000_000u64);
    assert_eq!(flow(write_two_nodes([2e9, 0.0], [0.0, 2e9], 1.0, 2e9)), 2_000_000_000);
    assert_eq!(flow(write_two_nodes([1e20, 0.0], [0.0, 1.0], 1.0, 0.1)), 0.1);
    for capacity in [(1u64 << 32) + 5, (1 << 53) + 1] {
        let text = format!("p max 3 2\nn 1 s\nn 3 t\na 1 2 {capacity}\na 2 3 {capacity}\n");
        assert_eq!(run_json(write_dimacs(&text).path(), "maxflow p.max")["flow"], capacity);
    }
}

#[test]
fn invalid_problems_are_rejected_with_the_location() {
    let inf = f64::INFINITY;
    let fails = |directory: TempDir, expected| {
        assert_fails(&directory, "maxflow p.npz -o cut.npy", expected)
    };
    fails(
        write_two_nodes([5.0, 0.0], [0.0, 5.0], 1.0, f64::NAN),
        &["p.npz", "node 0 to node 1", "NaN"],
    );
    fails(write_two_nodes([5.0, 0.0], [0.0, f64::NAN], 1.0, 1.0), &["node 1 to the sink", "NaN"]);
    fails(write_two_nodes([inf, 0.0], [0.0, inf], 1.0, inf), &["no finite cut"]);
    fails(write_two_nodes([5.0, 0.0], [0.0, 5.0], 1.0, -1.0), &["node 0 to node 1 is -1"]);
    fails(write_two_nodes([5.0, 0.0], [0.0, 5.0], 1e8, 1.0), &["`head`", "100000000"]);
    let fails = |text, expected| assert_fails(write_dimacs(text).path(), "maxflow p.max", expected);
    fails("p max 2 0\nn 1 s\nn 1 t\n", &["line 3", "both the source and the sink"]);
    fails("p max 2 2\nn 1 s\nn 2 t\na 1 2 3\n", &["line 4", "1 of the 2 arcs"]);
    fails("p max 1099511627776 1\n", &["line 1", "limit of 1073741824"]);
    assert_fails(write_dimacs("").path(), "maxflow absent.max", &["cannot read absent.max"]);
}

#[test]
fn a_dimacs_problem_gets_a_dimacs_solution() {
    let text = "p max 3 4\nn 3 s\nn 1 t\na 3 2 1\na 3 2 1\na 2 2 7\na 2 1 5\n";
    let directory = write_dimacs(text);
    run_json(&directory, "maxflow p.max -o p.sol");
    assert_eq!(
        fs::read_to_string(directory.path().join("p.sol")).unwrap(),
        "s 2\nf 3 2 1\nf 3 2 1\nf 2 2 0\nf 2 1 2\nc sink-side 1\nc sink-side 2\n"
    );
    assert_fails(&directory, "maxflow p.max -o ./p.max", &["would replace the input"]);
    assert_fails(&directory, "maxflow p.max -o out --write-dimacs ./out", &["two outputs"]);
    assert_eq!(fs::read_to_string(directory.path().join("p.max")).unwrap(), text);
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn the_dimacs_collection_gives_its_known_flows() {
    let directory = Path::new(&std::env::var_os("COCUT_DATA").unwrap()).join("dimacs");
    let table = fs::read_to_string(directory.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let report = run_json(&directory, &format!("maxflow {} --verify", row[0]));
        assert_eq!(report["flow"].to_string(), row[3], "{}", row[0]);
    }
}
