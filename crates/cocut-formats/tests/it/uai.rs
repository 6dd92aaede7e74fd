//! UAI models and evidence.

use cocut_formats::Error;
use cocut_formats::mrf::{EnergyFile, uai};

const MODEL: &str = "MARKOV # two variables\n2\n2 3\n1\n2 0 1\n6\n1 2 3\n9 5 4\n";

fn solve_labels(model: &str, evidence: &str) -> Result<Vec<u32>, Error> {
    let mut graph = uai::read(model.as_bytes(), uai::Values::Plain)?;
    uai::read_evidence(evidence.as_bytes(), &mut graph)?;
    Ok(EnergyFile::Uai(graph).solve(&Default::default())?.labels.into_iter().collect())
}

#[test]
fn evidence_sample_count_is_optional() {
    for (evidence, expected) in [
        ("", [1, 0]),
        ("0", [1, 0]),
        ("1\n0", [1, 0]),
        ("1 0 0", [0, 2]),
        ("1\r\n1 0 0\r\n", [0, 2]),
        ("2 0 0 1 1", [0, 1]),
    ] {
        assert_eq!(solve_labels(MODEL, evidence).unwrap(), expected, "{evidence}");
    }
}

#[test]
fn lines_that_start_with_c_are_comments() {
    let model =
        "c 2 variables\nMARKOV\n2\n2 3\n  C 7 7\nc\n1\n2 0 1\nc--- 6\n6\n1 2 3\n9 5 4\nc end";
    for line_ending in ["\n", "\r\n", "\r"] {
        let model = model.replace('\n', line_ending);
        assert_eq!(solve_labels(&model, "").unwrap(), [1, 0]);
        assert_eq!(solve_labels(&model, "c 1 observation\n1 0 0\nc 1 1").unwrap(), [0, 2]);
    }
    let error = solve_labels(&MODEL.replace("9 5", "9 c5"), "").unwrap_err().to_string();
    assert!(error.starts_with("line 8: expected a finite non-negative value"), "{error}");
}

#[test]
fn evidence_with_multiple_samples_is_an_error() {
    for evidence in
        ["2\n1 0 1\n0\n", "2\n0\n1 1 2\n", "2\n1 0 0\n1 0 1\n", "2 1 0 0 1 0 1", "2\n0\n0"]
    {
        let error = solve_labels(MODEL, evidence).unwrap_err().to_string();
        assert!(error.starts_with("line 1: the evidence has 2 samples"), "{evidence}: {error}");
    }
    // These tokens are also two samples, but the lines hold pairs.
    assert_eq!(solve_labels(MODEL, "2\n1 2\n0 0\n").unwrap(), [0, 2]);
}

#[test]
fn errors_name_the_line() {
    for (model, evidence, message) in [
        (MODEL, "2\n0 0\n1", "line 3: the file ends after 1 of the 2 observations"),
        (MODEL, "1\n0 0\n1 1", "line 3: more than the 1 observations"),
        (MODEL, "1\n0 x", "line 2: expected an unsigned integer, got `x`"),
        (MODEL, "1\n0 2", "line 2: "),
        (&format!("{MODEL}7"), "", "line 9: expected the end of the file"),
        ("MARKOV\n2000000000\n2 2", "", "line 3: the file ends before a domain size"),
    ] {
        let error = solve_labels(model, evidence).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
