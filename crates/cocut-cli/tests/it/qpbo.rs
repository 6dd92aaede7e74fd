use std::fs;

use serde_json::json;

use crate::{assert_fails, run_json};

const TRIANGLE: &str = "3 3\n1 2 5\n2 3 4\n1 3 2\n";

#[test]
fn a_qubo_is_minimised_and_its_labels_written() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.qubo"), "p qubo 0 3 2 1\n0 0 -2\n2 2 -3\n0 2 4\n").unwrap();
    let result = run_json(&directory, "qpbo a.qubo -o out/labels.txt");
    assert_eq!([&result["energy"], &result["lower_bound"], &result["unlabelled"]], [-3, -3, 0]);
    assert_eq!(result["labels"], json!([0, 0, 1]));
    assert_eq!(fs::read_to_string(directory.path().join("out/labels.txt")).unwrap(), "0\n0\n1\n");
    run_json(&directory, "qpbo a.qubo -o labels.npy");
    assert!(fs::read(directory.path().join("labels.npy")).unwrap().ends_with(&[0, 0, 1]));
    assert_fails(&directory, "qpbo a.qubo -o ./a.qubo", &["would replace"]);
}

#[test]
fn a_cut_is_reported_as_a_maximum() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("graph"), TRIANGLE).unwrap();
    assert_fails(&directory, "qpbo graph", &["--format"]);
    let plain = run_json(&directory, "qpbo graph --format maxcut");
    assert_eq!([&plain["upper_bound"], &plain["unlabelled"]], [11, 3]);
    assert!(plain["lower_bound"].is_null());
    let probed = run_json(&directory, "qpbo graph --format maxcut --probe --improve 5 --seed 1");
    assert_eq!([&probed["energy"], &probed["upper_bound"], &probed["unlabelled"]], [9, 9, 0]);
}

#[test]
fn one_of_several_problems_must_be_chosen() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("bqp.txt"), format!("2\n1 1\n1 1 7\n{TRIANGLE}")).unwrap();
    assert_fails(&directory, "qpbo bqp.txt --format orlib", &["2 problems", "--problem"]);
    assert_eq!(run_json(&directory, "qpbo bqp.txt --format orlib --problem 2")["energy"], 22);
}

#[test]
fn a_bound_past_2_to_the_53_is_exact_in_json() {
    let directory = tempfile::tempdir().unwrap();
    let qubo = "p qubo 0 1 1 0\n0 0 -9007199254740993\n";
    fs::write(directory.path().join("a.qubo"), qubo).unwrap();
    assert_eq!(run_json(&directory, "qpbo a.qubo")["lower_bound"], -9_007_199_254_740_993i64);
}
