//! QUBO and max-cut files.

use std::path::PathBuf;

use cocut_formats::Amount;
use cocut_formats::Error;
use cocut_formats::qubo::{Format, QuboFile, Solution};
use cocut_qpbo::Options;

fn make_search_options() -> Options {
    Options { probe: true, improve: 200, ..Options::default() }
}

fn solve(text: &str, format: Format) -> Solution {
    QuboFile::read(text.as_bytes(), Some(format)).unwrap()[0].solve(&make_search_options()).unwrap()
}

#[test]
fn format_determines_the_objective() {
    let lines = "3 4\n1 1 2\n2 2 3\n1 2 -4\n2 3 1\n";
    let value = |text: &str, format| solve(text, format).value;
    assert_eq!(value(lines, Format::BiqMac), Amount::Integer(-3));
    assert_eq!(value(&format!("1\n{lines}"), Format::OrLibrary), Amount::Integer(5));
    assert_eq!(value(lines, Format::MaxCut), Amount::Integer(1));
    assert!(matches!(QuboFile::read(lines.as_bytes(), None), Err(Error::UnknownFormat)));
}

#[test]
fn qbsolv_ids_may_be_sparse_and_unordered() {
    let text = "\u{feff}c A comment\r\nP QUBO unconstrained 6 2 1\r\n\r\n5 0 -4.5\r\nc more\r\n  0 0 +1\r\n5\t5 2e0";
    let actual =
        QuboFile::read(text.as_bytes(), None).unwrap()[0].solve(&make_search_options()).unwrap();
    assert_eq!(actual.labels, [true, false, false, false, false, true]);
    assert_eq!((actual.value, actual.bound), (Amount::Float(-1.5), Amount::Float(-1.5)));
}

#[test]
fn an_or_library_file_holds_several_problems() {
    let problems =
        QuboFile::read(&b" 2\n 1 1\n 1 1 7\n 2 1\n 1 2 4\n"[..], Some(Format::OrLibrary));
    let values: Vec<_> = problems
        .unwrap()
        .iter()
        .map(|problem| problem.solve(&make_search_options()).unwrap().value)
        .collect();
    assert_eq!(values, [Amount::Integer(7), Amount::Integer(8)]);
}

#[test]
fn maximization_bound_is_the_negated_roof_dual() {
    let triangle = "1\n3 6\n1 1 1\n2 2 1\n3 3 1\n1 2 -1\n2 3 -1\n1 3 -1\n";
    let problems = QuboFile::read(triangle.as_bytes(), Some(Format::OrLibrary)).unwrap();
    let actual = problems[0].solve(&Options::default()).unwrap();
    assert_eq!((actual.value, actual.bound), (Amount::Integer(1), Amount::Float(1.5)));
}

#[test]
fn large_weights_are_exact() {
    let actual = solve("2 2\n1 2 -9007199254740993\n1 1 1\n", Format::BiqMac);
    assert_eq!(actual.value, Amount::Integer(-18014398509481985));
}

#[test]
fn errors_name_the_line() {
    for (format, text, message) in [
        (Format::BiqMac, "", "no `VARIABLES ENTRIES` line"),
        (Format::BiqMac, "2 2\n1 2 3\n", "line 2: the file ends after 1 of the 2 entries"),
        (Format::BiqMac, "2 1\n1 2 3\n1 1 1\n", "line 3: more entries than the 1"),
        (Format::BiqMac, "2 1\n0 1 3\n", "line 2: id must be 1 to 2, got `0`"),
        (Format::BiqMac, "2 1\n1 2 nan\n", "line 2: weight must be a number"),
        (Format::BiqMac, "2 1\n1 2 1,5\n", "line 2: weight must be a number"),
        (Format::BiqMac, "2 1\n1 2 9223372036854775807\n", "integer limit of 2^62 - 1"),
        (Format::BiqMac, "2 1\n1 2 -99999999999999999999\n", "integer limit of 2^62 - 1"),
        (Format::BiqMac, "2 1\n1 2 1e308\n", "below 2^1023, got `1e308`"),
        (Format::MaxCut, "1099511627776 0\n", "line 1: 1099511627776 variables exceed the limit"),
        (Format::MaxCut, "2 1\n1 2\n", "line 2: expected `I J WEIGHT`"),
        (Format::OrLibrary, "2 1\n1 2 3\n", "line 1: expected `NUMBER_OF_PROBLEMS`"),
        (Format::OrLibrary, "2\n2 1\n1 2 3\n", "line 3: the file ends after 1 of the 2 problems"),
        (Format::Qbsolv, "0 0 1\n", "line 1: expected `p qubo"),
        (
            Format::Qbsolv,
            "p qubo 0 2 0 1\n0 100000000 1\n",
            "line 2: id must be 0 to 1, got `100000000`",
        ),
    ] {
        let actual = QuboFile::read(text.as_bytes(), Some(format)).unwrap_err().to_string();
        assert!(actual.contains(message), "{text:?}: {actual}");
    }
}

#[test]
#[ignore = "needs COCUT_DATA"]
fn biq_mac_problems_reach_their_best_known_values() {
    let directory = PathBuf::from(std::env::var_os("COCUT_DATA").unwrap()).join("qubo");
    let expected = std::fs::read_to_string(directory.join("expected.tsv")).unwrap();
    assert!(expected.lines().count() > 1);
    for row in expected.lines().skip(1) {
        let fields: Vec<&str> = row.split('\t').collect();
        let format = (fields[1] == "maxcut").then_some(Format::MaxCut);
        let actual = QuboFile::open(directory.join(fields[0]), format).unwrap()[0]
            .solve(&make_search_options());
        assert_eq!(actual.unwrap().value.to_string(), fields[4], "{}", fields[0]);
    }
}

#[test]
fn pairs_and_weights_of_different_lengths_are_rejected() {
    let mut problems = QuboFile::read(&b"2 1\n1 2 3\n"[..], Some(Format::MaxCut)).unwrap();
    problems[0].pairs.push([1, 0]);
    let error = problems[0].solve(&Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "expected costs for 2 pairs, got 1");
}
