use std::fs;
use std::path::PathBuf;

use cocut::formats::numpy::write_npz;
use ndarray::array;

use crate::{assert_fails, run_json};

/// An unsorted scope, a zero, a domain of one value, and a factor of three variables.
const MODEL: &str = "MARKOV 4  2 3 2 1  3  2 1 0  3 0 1 2  1 3\n\
    6 1 2 3 0 5 1\n12 1 1 1 1 1 2 9 1 1 1 1 1\n1 1\n";

#[test]
fn solves_a_uai_model_with_and_without_evidence() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("m.uai"), MODEL).unwrap();
    for (evidence, labels, product) in
        [("0", "1 0 0", 18f64), ("1 0 0", "0 2 1", 10.0), ("1\n1 0 0", "0 2 1", 10.0)]
    {
        fs::write(directory.path().join("m.uai.evid"), evidence).unwrap();
        let result = run_json(&directory, "mrf m.uai -o m.MPE");
        assert!((result["energy"].as_f64().unwrap() + product.ln()).abs() < 1e-12);
        assert_eq!(
            fs::read_to_string(directory.path().join("m.MPE")).unwrap(),
            format!("MPE\n4 {labels} 0\n")
        );
    }
    assert_fails(&directory, "mrf m.uai -o m.uai.evid", &["m.uai.evid"]);
}

#[test]
fn reads_a_model_of_logarithms() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("m.LG"), "MARKOV 2 2 2 1 2 0 1 4 -inf 1.5 -2 0.25").unwrap();
    assert_eq!(run_json(&directory, "mrf m.LG")["energy"], -1.5);
}

#[test]
fn a_huge_logarithm_does_not_hide_the_optimum() {
    let directory = tempfile::tempdir().unwrap();
    let model = "MARKOV 3 2 2 2 1 3 0 1 2 8 0.3 -1e20 0.8 0.4 0.2 0 0.5 0.1";
    fs::write(directory.path().join("m.LG"), model).unwrap();
    let result = run_json(&directory, "mrf m.LG");
    assert_eq!((&result["energy"], &result["optimal"]), (&(-0.8).into(), &true.into()));
    assert!((-0.8 - 1e-9..=-0.8).contains(&result["lower_bound"].as_f64().unwrap()), "{result}");
}

#[test]
fn an_invalid_uai_model_is_rejected_with_the_location() {
    let directory = tempfile::tempdir().unwrap();
    for (from, to, expected) in [
        ("6 1 2", "6 -1 2", ["line 2", "`-1`"]),
        ("12 1", "11 1", ["line 3", "must have 12"]),
        ("MARKOV 4", "MARKOV 1099511627776", ["line 1", "1099511627776"]),
        ("\n1 1\n", "\n1 0\n", ["forbids", "every labelling"]),
    ] {
        fs::write(directory.path().join("m.uai"), MODEL.replace(from, to)).unwrap();
        assert_fails(&directory, "mrf m.uai", &expected);
    }
}

#[test]
fn solves_arrays() {
    let directory = tempfile::tempdir().unwrap();
    let unary = array![[0, 2, 9], [9, 2, 0]].into_dyn();
    let pairwise = array![[0, 1, 4], [1, 0, 1], [4, 1, 0]].into_dyn();
    let (edges, weights) = (array![[1, 0]].into_dyn(), array![5].into_dyn());
    let arrays =
        [("unary", &unary), ("pairwise", &pairwise), ("edges", &edges), ("weights", &weights)];
    for (count, energy) in [(2, 3), (4, 4)] {
        let file = fs::File::create(directory.path().join("e.npz")).unwrap();
        write_npz(file, &arrays.map(|(name, array)| (name, array.view()))[..count]).unwrap();
        let result = run_json(&directory, "mrf e.npz -o labels.npy");
        assert_eq!((&result["energy"], &result["lower_bound"]), (&energy.into(), &energy.into()));
        assert!(run_json(&directory, "mrf e.npz --solver expansion")["lower_bound"].is_null());
    }
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn finds_the_optima_of_real_pairwise_models_and_bounds_the_others() {
    let directory = PathBuf::from(std::env::var_os("COCUT_DATA").unwrap()).join("uai");
    for line in fs::read_to_string(directory.join("expected.tsv")).unwrap().lines().skip(1) {
        let fields: Vec<&str> = line.split('\t').collect();
        let (result, optimum) = (
            run_json(&directory, &format!("mrf {}", fields[0])),
            fields[7].parse::<f64>().unwrap(),
        );
        let [energy, bound] = ["energy", "lower_bound"].map(|key| result[key].as_f64().unwrap());
        assert!(bound < optimum + 1e-3 && optimum < energy + 1e-3, "{}: {result}", fields[0]);
        assert!(fields[5] != "2" || energy < optimum + 1e-4, "{}: {result}", fields[0]);
    }
}
