//! The exhaustive-search oracle.

use cocut_flow::Capacity;

use super::{Answer, Problem};

/// Evaluates every cut; `None` if all are infinite.
///
/// # Panics
///
/// If there are more than 20 nodes.
pub fn brute_force<C: Capacity>(problem: &Problem<C>) -> Option<Answer<C>> {
    let nodes = problem.node_count();
    assert!(nodes <= 20, "the node count must be at most 20, got {nodes}");
    let decode_side = |set: u32| (0..nodes).map(|node| set >> node & 1 == 1).collect::<Vec<_>>();
    let costs: Vec<_> = (0..1 << nodes)
        .filter_map(|sink_side| Some((sink_side, problem.cut_cost(&decode_side(sink_side))?)))
        .collect();
    let flow = costs.iter().map(|&(_, cost)| cost).reduce(cocut_flow::Total::lesser)?;
    let minimal = || costs.iter().filter(|&&(_, cost)| cost == flow).map(|&(side, _)| side);
    Some(Answer {
        flow,
        source_side: decode_side(minimal().fold(!0, |always, side| always & !side)),
        sink_side: decode_side(minimal().fold(!0, |always, side| always & side)),
    })
}
