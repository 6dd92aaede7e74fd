//! Re-solving a submodular energy on a general graph as its bias changes.

use cocut_qpbo::{Error, Minimizer, Options};
use cocut_testkit::for_all;
use cocut_testkit::proptest::collection::vec;
use cocut_testkit::proptest::prelude::*;
use cocut_testkit::qpbo::{Pairs, Term, brute_force, problems};

#[test]
fn set_bias_replaces_the_previous_bias() {
    // With this unit, some biases overflow `i32` and the graph is rebuilt in `i64`.
    const UNIT: i32 = 1 << 25;
    for_all(
        200,
        (problems(7, Pairs::Submodular), vec(vec(-60..60, 0..=7), 3)),
        |(problem, biases)| {
            let mut minimizer =
                Minimizer::new(problem.to_energy::<i32>(UNIT.into())?, &Options::default());
            for mut bias in biases {
                bias.truncate(problem.variables);
                let mut biased = problem.clone();
                for (variable, &cost) in bias.iter().enumerate() {
                    biased.terms.push(Term {
                        variables: vec![variable],
                        costs: vec![Some(0), Some(i64::from(cost))],
                    });
                }
                let solution =
                    minimizer.as_mut().map_err(|error| error.clone()).and_then(|minimizer| {
                        minimizer
                            .set_bias(&bias.iter().map(|cost| cost * UNIT).collect::<Vec<i32>>())?;
                        Ok(minimizer.solve()?.energy / i64::from(UNIT))
                    });
                prop_assert_eq!(solution, brute_force(&biased).minimum.ok_or(Error::Infeasible));
            }
            Ok(())
        },
    );
}
