//! Row-major grid indexing, independent of the solvers' own.

/// The index of the node at `offset` from `node`, or `None` if that is outside `shape`.
pub(crate) fn find_neighbor(shape: &[usize], node: usize, offset: &[isize]) -> Option<usize> {
    let (mut neighbor, mut stride) = (0, 1);
    for (&len, &step) in shape.iter().zip(offset).rev() {
        neighbor += stride * (node / stride % len).checked_add_signed(step).filter(|&c| c < len)?;
        stride *= len;
    }
    Some(neighbor)
}
