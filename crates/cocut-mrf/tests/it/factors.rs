use cocut_mrf::*;
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::proptest::sample::subsequence;

#[test]
fn factor_graphs_are_bounded_and_feasible() {
    let cost = prop_oneof![6 => -3.0..3.0, 1 => Just(f64::INFINITY)];
    let factor = (subsequence(vec![0, 1, 2, 3], 0..=4).prop_shuffle(), vec(cost, 81));
    for_all(
        200,
        (vec(1..4usize, 4), vec(factor, 0..5), 0..8usize),
        |(counts, factors, observed)| {
            let mut graph = FactorGraph::new(counts.clone())?;
            for (scope, costs) in factors {
                graph.add_factor(&scope, costs[..graph.table_len(&scope)?].to_vec())?;
            }
            if let Some(&count) = counts.get(observed) {
                graph.observe(observed, count as Label - 1)?;
            }
            let all = (0..81).map(|index: Label| [1, 3, 9, 27].map(|stride| index / stride % 3));
            let optimum = all.filter_map(|labels| graph.evaluate(&labels).ok()?).reduce(f64::min);
            let solution = minimize_factors(&graph, &Options::default()).ok();
            prop_assert_eq!(solution.is_some(), optimum.is_some());
            if let Some((solution, optimum)) = solution.zip(optimum) {
                prop_assert_eq!(graph.evaluate(&solution.labels)?, Some(solution.energy));
                prop_assert!(solution.lower_bound.is_some_and(|bound| bound <= optimum));
            }
            Ok(())
        },
    );
}
