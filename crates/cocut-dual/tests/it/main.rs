//! Tests against problems whose dual maximum is known.

mod assignment;
mod bad_input;
mod consensus;

use cocut_dual::{Ascent, Bundle, Method, Options, Step};

/// Every method, with the relative tolerance on its bound.
fn list_methods() -> Vec<(Options, f64)> {
    let ascent = |step, momentum| Method::Subgradient(Ascent { step, momentum });
    let bundle = |planes, models| Method::Bundle(Bundle { planes, models, ..Bundle::default() });
    let methods = [
        (Method::Bundle(Bundle::default()), 1e-5),
        (bundle(50, 1), 1e-5),
        (bundle(3, 2), 1e-2),
        (Method::Subgradient(Ascent::default()), 1e-2),
        (ascent(Step::Adaptive, 0.0), 2e-2),
        (ascent(Step::Polyak { factor: 1.0 }, 0.3), 2e-2),
        (ascent(Step::Diminishing { first: 10.0 }, 0.5), 2e-2),
    ];
    methods.map(|(method, tolerance)| (Options { method, ..Options::default() }, tolerance)).into()
}
