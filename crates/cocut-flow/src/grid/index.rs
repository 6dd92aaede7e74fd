//! Conversions between coordinates and row-major indices.

#[inline]
pub fn flat_index(coordinates: &[usize], shape: &[usize]) -> usize {
    coordinates.iter().zip(shape).fold(0, |flat, (coordinate, len)| flat * len + coordinate)
}

pub fn flat_offset(offset: &[isize], shape: &[usize]) -> isize {
    offset.iter().zip(shape).fold(0, |flat, (d, &len)| flat * len as isize + d)
}

pub fn write_coordinates(mut node: usize, shape: &[usize], coordinates: &mut [usize]) {
    for (coordinate, len) in coordinates.iter_mut().zip(shape).rev() {
        (*coordinate, node) = (node % len, node / len);
    }
}
