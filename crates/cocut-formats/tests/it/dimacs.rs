use std::collections::HashMap;
use std::fmt::Write;
use std::io::Cursor;

use cocut_formats::Amount;
use cocut_formats::Error;
use cocut_formats::flow::{FlowFile, Options, Solution};
use cocut_testkit::flow::{Problem, brute_force};
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::proptest::sample::select;

fn solve(text: impl AsRef<[u8]>) -> Result<Solution, Error> {
    let options = Options { source_side: true, arc_flows: true, verify: true };
    let file = FlowFile::read(Cursor::new(text))?;
    let actual = file.solve(&options)?;
    // Without arc flows, a network may go to another solver.
    let cuts = file.solve(&Options { arc_flows: false, ..options })?;
    assert_eq!(cuts.flow, actual.flow);
    assert_eq!((&cuts.sink_side, &cuts.source_side), (&actual.sink_side, &actual.source_side));
    Ok(actual)
}

fn assert_flows_are_valid(
    arcs: &[(usize, usize, i64, i64)],
    [source, sink]: [usize; 2],
    flows: &[Amount],
    value: i128,
) {
    let mut inflow = HashMap::from([(source, value), (sink, -value)]);
    assert_eq!(arcs.len(), flows.len());
    for (&(tail, head, capacity, _), flow) in arcs.iter().zip(flows) {
        let &Amount::Integer(flow) = flow else { panic!("{flow} is not exact") };
        assert!((0..=capacity.into()).contains(&flow));
        *inflow.entry(head).or_default() += flow;
        *inflow.entry(tail).or_default() -= flow;
    }
    assert!(inflow.values().all(|&sum| sum == 0));
}

#[test]
fn grid_and_general_solvers_agree_on_a_grid_network() {
    let capacity = prop_oneof![200 => 0..9i64, 1 => Just(2_000_000_000)];
    let (sides, extra_arcs) =
        ([4..9usize, 2..7usize, 1..4usize], vec((0..999usize, 0..999usize), 0..2));
    for_all(
        300,
        (sides, any::<[bool; 2]>(), extra_arcs, vec(capacity, 999)),
        |(sides, flags, extra_arcs, capacities)| {
            let ([width, height, depth], [terminals_first, diagonal]) = (sides, flags);
            let nodes = width * height * depth;
            let (first, source, sink) =
                if terminals_first { (2, 1, 0) } else { (0, nodes, nodes + 1) };
            let mut ends: Vec<_> =
                extra_arcs.iter().map(|(a, b)| (a % (nodes + 2), b % (nodes + 2))).collect();
            for (index, node) in (0..nodes).zip(first..) {
                let (right, down) =
                    (index % width + 1 < width, index / width % height + 1 < height);
                let slice = width * height;
                let steps = [
                    (1, right),
                    (width, down),
                    (width + 1, diagonal && right && down),
                    (slice, index + slice < nodes),
                ];
                for (step, _) in steps.into_iter().filter(|step| step.1) {
                    ends.extend([(node, node + step), (node + step, node)]);
                }
                ends.extend([(source, node), (node, sink)]);
            }
            ends.extend([ends[1], (first, source), (sink, first), (first, first)]);
            let arcs: Vec<_> = ends
                .iter()
                .zip(capacities.iter().cycle())
                .map(|(&(a, b), &c)| (a, b, c, 0))
                .collect();
            let mut text = format!(
                "p max {} {}\nn {} s\nn {} t\n",
                nodes + 2,
                arcs.len(),
                source + 1,
                sink + 1
            );
            text.extend(arcs.iter().map(|(a, b, c, _)| format!("a {} {} {c}\n", a + 1, b + 1)));
            let actual = solve(text)?;
            let Amount::Integer(value) = actual.flow else {
                panic!("{} is not exact", actual.flow)
            };
            assert_flows_are_valid(&arcs, [source, sink], &actual.arc_flows.unwrap(), value);
            Ok(())
        },
    );
}

#[test]
fn random_network_matches_brute_force() {
    let capacity = select(vec![0i64, 1, 2, 3, 7, 2_000_000_000, 2_147_483_647]);
    let arcs = vec((0..6usize, 0..6usize, capacity, any::<bool>()), 0..16);
    for_all(500, (arcs, 0..6usize, 1..6usize), |(arcs, source, step)| {
        let sink = (source + step) % 6;
        let edges: Vec<_> = (arcs.into_iter())
            .flat_map(|(a, b, c, both)| [Some((a, b, c, 0)), both.then_some((b, a, c / 2, 0))])
            .flatten()
            .collect();
        let mut text = format!("p max 6 {}\nn {} s\nn {} t\n", edges.len(), source + 1, sink + 1);
        for (tail, head, capacity, _) in &edges {
            writeln!(text, "a {} {} {capacity}", tail + 1, head + 1).unwrap();
        }
        let make_terminals =
            |index| (0..6).map(|node| if node == index { i64::MAX } else { 0 }).collect();
        let problem = Problem { source: make_terminals(source), sink: make_terminals(sink), edges };
        let (actual, expected) = (solve(&text)?, brute_force(&problem).unwrap());
        prop_assert_eq!(actual.flow, Amount::Integer(expected.flow));
        prop_assert!(actual.sink_side.iter().eq(&expected.sink_side));
        prop_assert!(actual.source_side.unwrap().iter().eq(&expected.source_side));

        assert_flows_are_valid(
            &problem.edges,
            [source, sink],
            &actual.arc_flows.unwrap(),
            expected.flow,
        );

        let (problem, mut written) = (FlowFile::read(Cursor::new(&text))?, Vec::new());
        problem.write_dimacs(&mut written)?;
        prop_assert_eq!(String::from_utf8(written)?, text);
        Ok(())
    });
}

#[test]
fn encoding_and_whitespace_do_not_affect_the_result() {
    let text = "c caf\u{e9}\np max 3 2\n\nn 1 s\nc\nn 3 t\na 1 2 5\na 2 3 4";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|letter| letter as u8).collect();
    let variants = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace(' ', " \t ").replace('\n', " \n "),
        format!("\u{feff}{text}\n\n"),
        text.replace(" 4", " 4.0e0").replace(" 5", " +5"),
    ];
    for bytes in variants.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(solve(bytes).unwrap(), solve(text).unwrap());
    }
}

#[test]
fn capacities_get_the_narrowest_exact_type() {
    let solve_path = |first: &str, second: &str| {
        let actual = solve(format!("p max 3 2\nn 1 s\nn 3 t\na 1 2 {first}\na 2 3 {second}"));
        actual.map(|actual| format!("{} {}", actual.flow, actual.capacity_type))
    };
    assert_eq!(solve_path("2147483646", "inf").unwrap(), "2147483646 i32");
    assert_eq!(solve_path("2147483647", "2147483647").unwrap(), "2147483647 i64");
    assert_eq!(solve_path("inf", "9007199254740993").unwrap(), "9007199254740993 i64");
    assert_eq!(solve_path("0.1", "1e20").unwrap(), "0.1 f64");
    assert!(solve_path("0.1", "9007199254740993").unwrap_err().to_string().contains("rounded"));
    assert!(solve_path("inf", "inf").unwrap_err().to_string().ends_with("through node 3"));

    let wide = "p max 3 3\nn 1 s\nn 3 t\na 1 2 inf\na 2 3 2000000000\na 2 3 2000000000";
    let actual = solve(wide).unwrap();
    assert_eq!((actual.flow, actual.capacity_type), (Amount::Integer(4_000_000_000), "i64"));
}

#[test]
fn unused_node_numbers_cost_no_solver_memory() {
    let text = "p max 200000000 2\nn 7 s\nn 200000000 t\na 7 999 5\na 999 200000000 8";
    let actual = solve(text).unwrap();
    assert_eq!(actual.flow, Amount::Integer(5));
    assert_eq!([6, 7, 998, 199_999_999].map(|v| actual.sink_side[v]), [false, false, true, true]);
}

#[test]
fn errors_name_the_line() {
    let header = "p max 2 1\nn 1 s\nn 2 t\n";
    for (text, message) in [
        (format!("{header}a 1 100000000 1"), "line 4: node id must be 1 to 2, got `100000000`"),
        (format!("{header}a 0 1 1"), "line 4: node id must be 1 to 2, got `0`"),
        (format!("{header}a 1 2 -3"), "line 4: capacity must be a non-negative number, got `-3`"),
        (format!("{header}a 1 2 nan"), "a non-negative number, got `nan`"),
        (format!("{header}a 1 2 1,5"), "a non-negative number, got `1,5`"),
        (format!("{header}a 1 2 1 000"), "line 4: expected `a FROM TO CAPACITY`"),
        (format!("{header}a 1 2 9223372036854775807"), "at most 2^63 - 2"),
        (format!("{header}a 1 2 1e999"), "at most 1.8e308"),
        (format!("{header}a 1 2 1\na 1 2 1"), "line 5: more arcs than the 1"),
        (format!("{header}n 2 s"), "line 4: node 2 is a second source"),
        (format!("{header}{header}"), "line 4: duplicate `p` line"),
        (header.into(), "line 3: the file ends after 0 of the 1 arcs"),
        ("p max 2 0\nn 2 s\nn 2 t".into(), "line 3: node 2 is both the source and the sink"),
        ("p max 2 0\nn 2 s".into(), "no `n ID t` line"),
        ("p min 2 0".into(), "line 1: expected `p max NODES ARCS`"),
        ("a 1 2 3".into(), "line 1: the `p max NODES ARCS` line must come first"),
        ("p max 1099511627776 1".into(), "NODES must be 0 to the limit of 1073741824"),
        ("\u{1b}[2J".into(), "got `\\u{1b}[2J`"),
        (String::new(), "no `p max NODES ARCS` line"),
    ] {
        let error = solve(text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
