//! Recognition of a grid in an edge list, so that the vectorised solver can be used.

use std::iter::zip;

use cocut_core::memory;

use super::GridBuilder;
use super::capacities::Limits;
use super::values::for_each_run;
use crate::{Capacity, CutSolver, Error, Graph};

/// The longest step along an axis.
const MAX_OFFSET: usize = 2;

/// The maximum number of distinct index differences along edges: that of a 26-connected volume.
const MAX_STEP_COUNT: usize = 13;

/// With more arc slots per actual arc than this, a general graph is faster.
const MAX_SLOTS_PER_ARC: usize = 4;

/// The fastest solver for the arrays of [`Graph::from_arrays`].
///
/// If the nodes are those of a 2D or 3D grid in row-major order, and the edges join near
/// neighbours, that is a [`Grid`](super::Grid). Its edges then come in the grid's own order, with
/// repeated ones merged. Otherwise it is a [`Graph`].
///
/// ```
/// // Two rows of five nodes.
/// let (tails, heads) = ([0, 1, 2, 3, 0, 1, 2, 3, 4], [1, 2, 3, 4, 5, 6, 7, 8, 9]);
/// let (source, sink) = ([9, 9, 9, 9, 9, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 9, 9, 9, 9, 9]);
/// let mut solver = cocut_flow::solver_for(&source, &sink, &tails, &heads, &[2_i32; 9], &[2; 9])?;
/// assert_eq!(solver.solve()?.flow(), 10);
/// # Ok::<(), cocut_flow::Error>(())
/// ```
#[inline(never)]
pub fn solver_for<'a, C: Capacity>(
    source: &'a [C],
    sink: &'a [C],
    tails: &[u32],
    heads: &[u32],
    forward: &[C],
    backward: &[C],
) -> Result<Box<dyn CutSolver<C> + 'a>, Error> {
    let lengths_match = [heads.len(), forward.len(), backward.len()] == [tails.len(); 3];
    let grid =
        lengths_match.then(|| recognize_grid(source.len(), [tails, heads], [forward, backward]));
    let grid = grid.flatten();
    // Invalid arrays fall through to the graph, whose errors use the caller's node indices.
    match grid.and_then(|grid| grid.terminals(source, sink).build().ok()) {
        Some(grid) => Ok(Box::new(grid)),
        None => Ok(Box::new(Graph::from_arrays(source, sink, tails, heads, forward, backward)?)),
    }
}

/// The grid that has these edges and no terminals yet, if there is one.
///
/// Repeated edges add up. Loops, and capacities that are negative, infinite or too large for a
/// grid, give `None`.
fn recognize_grid<'a, C: Capacity>(
    node_count: usize,
    [tails, heads]: [&[u32]; 2],
    [forward, backward]: [&[C]; 2],
) -> Option<GridBuilder<'a, C>> {
    let Steps { lengths, ranks } = Steps::collect_from(node_count, tails, heads)?;
    let shapes = list_candidate_shapes(node_count, &lengths);
    if shapes.is_empty() || lengths.len() * node_count > MAX_SLOTS_PER_ARC * tails.len() {
        return None;
    }
    // For each step, the capacities of the arcs to a later node and to an earlier one.
    let signed = lengths.iter().flat_map(|&step| [step as isize, -(step as isize)]);
    let planes = signed.clone().map(|_| memory::zeroed(node_count).ok());
    let mut planes: Vec<Vec<C>> = planes.collect::<Option<_>>()?;
    let (limit, mut is_valid) = (Limits::<C>::new(planes.len()).arc, true);
    for ((&tail, &head), (&forward_capacity, &backward_capacity)) in
        zip(zip(tails, heads), zip(forward, backward))
    {
        let rank = usize::from(ranks[tail.abs_diff(head) as usize]) - 1;
        let plane = 2 * rank + usize::from(head < tail);
        for (plane, node, capacity) in
            [(plane, tail, forward_capacity), (plane ^ 1, head, backward_capacity)]
        {
            let sum = &mut planes[plane][node as usize];
            *sum = (*sum + capacity.lesser(limit).greater(C::ZERO)).lesser(limit);
            is_valid &= (capacity >= C::ZERO) & (*sum < limit);
        }
    }

    let fits = |shape: &[usize; 3]| {
        let mut each = zip(signed.clone(), &planes);
        is_valid
            && each
                .all(|(step, plane)| stays_on_grid(shape, &convert_to_offset(step, shape), plane))
    };
    let shape = shapes.into_iter().find(fits)?;
    let add_arcs = |grid: GridBuilder<'a, C>, (step, plane)| {
        grid.arcs(&convert_to_offset(step, &shape), plane)
    };
    Some(zip(signed, planes).fold(GridBuilder::new(&shape), add_arcs))
}

/// The distinct differences between the node indices of an edge's ends.
struct Steps {
    lengths: Vec<usize>,
    /// For each difference, one plus its index in `lengths`, or 0 if no edge has it.
    ranks: Vec<u8>,
}

impl Steps {
    /// `None` if there are too many, or an edge is a self-loop or out of range.
    fn collect_from(node_count: usize, tails: &[u32], heads: &[u32]) -> Option<Self> {
        let (mut lengths, mut ranks) =
            (Vec::new(), memory::zeroed_in_small_pages(node_count).ok()?);
        for (&tail, &head) in zip(tails, heads) {
            let step =
                ((tail.max(head) as usize) < node_count).then(|| tail.abs_diff(head) as usize)?;
            if ranks[step] == 0 {
                (step > 0 && lengths.len() < MAX_STEP_COUNT).then(|| lengths.push(step))?;
                ranks[step] = lengths.len() as u8;
            }
        }
        Some(Self { lengths, ranks })
    }
}

/// The shapes in which every step is a short offset.
fn list_candidate_shapes(node_count: usize, steps: &[usize]) -> Vec<[usize; 3]> {
    // The next axis's stride is at most `within` from the shortest step longer than `within`.
    let strides = |within: usize| {
        let step = steps.iter().copied().filter(|&step| step > within).min();
        let near = step.map(|step| step - within..=step + within);
        near.unwrap_or(node_count..=node_count)
            .filter(move |&stride| stride > 0 && node_count.is_multiple_of(stride))
    };
    let mut shapes = Vec::new();
    for width in strides(MAX_OFFSET).filter(|&width| width > 2 * MAX_OFFSET) {
        for slice in
            strides(MAX_OFFSET * width + MAX_OFFSET).filter(|slice| slice.is_multiple_of(width))
        {
            shapes.push([node_count / slice, slice / width, width]);
        }
    }
    let is_short = |offset: [isize; 3]| offset.iter().all(|step| step.unsigned_abs() <= MAX_OFFSET);
    shapes.retain(|shape| {
        shape[1] > 1 && steps.iter().all(|&step| is_short(convert_to_offset(step as isize, shape)))
    });
    shapes
}

/// The shortest offset that changes a node's index by `step`.
fn convert_to_offset(step: isize, &[depth, height, width]: &[usize; 3]) -> [isize; 3] {
    let nearest =
        |value: isize, stride: usize| (value + stride as isize / 2).div_euclid(stride as isize);
    let rows = nearest(step, width);
    let slices = if depth > 1 { nearest(rows, height) } else { 0 };
    [slices, rows - slices * height as isize, step - rows * width as isize]
}

/// Whether no arc wraps around a side of the grid.
fn stays_on_grid<C: Capacity>(shape: &[usize], offset: &[isize], plane: &[C]) -> bool {
    let count = |capacities: &[C]| capacities.iter().filter(|&&c| c != C::ZERO).count();
    let mut inside = 0;
    let counted = for_each_run(shape, offset, &plane.into(), |_, run| {
        inside += count(run);
        Ok(())
    });
    counted.is_ok() && inside == count(plane)
}
