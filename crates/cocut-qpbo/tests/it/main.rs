//! Tests of the public interface.

mod bad_input;
mod higher_order;
mod minimize;
mod mixed_scale;
mod normal_form;
mod roof_duality;
mod trust_region;
mod warm_graph;
mod warm_grid;

use cocut_qpbo::Options;

/// Every labelling of some variables. Bit `v` of the index is variable `v`'s label.
fn enumerate_labellings(variables: usize) -> impl Iterator<Item = Vec<bool>> {
    (0..1usize << variables)
        .map(move |bits| (0..variables).map(|variable| bits >> variable & 1 == 1).collect())
}

/// The labels at which `marked` is true.
fn mask_labels(
    labels: impl IntoIterator<Item = Option<bool>>,
    marked: &[bool],
) -> Vec<Option<bool>> {
    labels.into_iter().zip(marked).map(|(label, &marked)| label.filter(|_| marked)).collect()
}

fn make_options(probe: bool, improve: usize) -> Options {
    Options { probe, improve, ..Options::default() }
}
