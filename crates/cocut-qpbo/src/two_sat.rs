//! 2-satisfiability by strongly connected components (Aspvall, Plass and Tarjan, 1979).
//!
//! On the unsaturated arcs of a residual network the solution is the weakly persistent labelling.
//! On the hard constraints it is a feasible labelling.
//!
//! Invariant: no implication leads to a component of lower rank.

use crate::csr::CsrLists;
use crate::pair::Literal;
use crate::{Error, Result};

/// Labels every variable whose two literals are in different components, such that the true
/// literals are closed under implication. Each implication also stands for its contrapositive.
pub fn solve_2sat(variables: usize, implications: &[[Literal; 2]]) -> Vec<Option<bool>> {
    let arcs = implications.iter().flat_map(|&[from, to]| [(from, to), (to ^ 1, from ^ 1)]);
    let ranks = rank_components(2 * variables, &CsrLists::new(2 * variables, arcs));
    debug_assert!(
        implications.iter().all(|&[from, to]| ranks[from as usize] <= ranks[to as usize])
    );
    ranks.as_chunks().0.iter().map(|[off, on]| (off != on).then_some(on > off)).collect()
}

/// A complete labelling that satisfies `implications`, or [`Error::Infeasible`].
pub fn find_assignment(variables: usize, implications: &[[Literal; 2]]) -> Result<Vec<bool>> {
    solve_2sat(variables, implications).into_iter().collect::<Option<_>>().ok_or(Error::Infeasible)
}

/// Numbers the strongly connected components so that no arc leads to a lower number.
/// This is Pearce's form of Tarjan's algorithm, without recursion.
fn rank_components(nodes: usize, arcs: &CsrLists<Literal>) -> Vec<u32> {
    // Visit indices count up from 1 and component ranks down from `u32::MAX`, so they never
    // collide.
    let mut ranks = vec![0u32; nodes];
    let (mut visit_count, mut component) = (0, u32::MAX);
    let (mut path, mut stack) = (Vec::new(), Vec::new());
    for root in 0..nodes {
        if ranks[root] != 0 {
            continue;
        }
        visit_count += 1;
        ranks[root] = visit_count;
        path.push((root, visit_count, arcs[root].iter()));
        'path: while let Some((node, visit, heads)) = path.last_mut() {
            let (node, visit) = (*node, *visit);
            for head in heads.map(|&head| head as usize) {
                if ranks[head] == 0 {
                    visit_count += 1;
                    ranks[head] = visit_count;
                    path.push((head, visit_count, arcs[head].iter()));
                    continue 'path;
                }
                ranks[node] = ranks[node].min(ranks[head]);
            }
            path.pop();
            if ranks[node] == visit {
                while let Some(member) = stack.pop_if(|member| ranks[*member] >= visit) {
                    ranks[member] = component;
                }
                ranks[node] = component;
                component -= 1;
            } else if let Some(&(parent, ..)) = path.last() {
                ranks[parent] = ranks[parent].min(ranks[node]);
                stack.push(node);
            }
        }
    }
    ranks
}
