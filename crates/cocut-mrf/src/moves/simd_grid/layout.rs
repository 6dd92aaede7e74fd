//! The padded memory layout of a grid, and rectangular windows in it.

use std::ops::Range;

/// The number of variables in one vector.
pub const LANES: usize = 16;

/// The maximum magnitude of an offset component.
const MAX_OFFSET: usize = 2;

/// An axis-aligned box. A window that is built or cut has vector-aligned columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub low: [usize; 3],
    pub high: [usize; 3],
}

impl Window {
    /// The bounding box of the set `lanes` of the vector at `[z, y, x]`.
    pub fn from_lanes([z, y, x]: [usize; 3], lanes: u16) -> Self {
        let (first, end) =
            (lanes.trailing_zeros() as usize, LANES - lanes.leading_zeros() as usize);
        Self { low: [z, y, x + first], high: [z + 1, y + 1, x + end] }
    }

    pub fn shape(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.high[axis].saturating_sub(self.low[axis]))
    }

    pub fn volume(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn along(&self, axis: usize) -> Range<usize> {
        self.low[axis]..self.high[axis]
    }

    #[inline(always)]
    pub fn rows(self) -> impl Iterator<Item = [usize; 2]> {
        self.along(0).flat_map(move |z| self.along(1).map(move |y| [z, y]))
    }

    /// The first variable of each vector, in row-major order.
    pub fn vectors(self) -> impl Iterator<Item = [usize; 3]> {
        self.rows().flat_map(move |[z, y]| self.along(2).step_by(LANES).map(move |x| [z, y, x]))
    }

    /// The vectors that have any lane marked, with those lanes.
    pub fn iter_marked(self, marks: &[u16]) -> impl Iterator<Item = ([usize; 3], u16)> {
        let ([_, height, width], low) = (self.shape(), self.low);
        marks.iter().enumerate().filter(|(_, lanes)| **lanes != 0).map(move |(index, &lanes)| {
            let (row, x) = (index * LANES / width, index * LANES % width);
            ([low[0] + row / height, low[1] + row % height, low[2] + x], lanes)
        })
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            low: [0, 1, 2].map(|axis| self.low[axis].min(other.low[axis])),
            high: [0, 1, 2].map(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    pub fn dilate(self, by: [usize; 3], within: Self) -> Self {
        Self {
            low: [0, 1, 2].map(|a| self.low[a].saturating_sub(by[a]).max(within.low[a])),
            high: [0, 1, 2].map(|a| (self.high[a] + by[a]).min(within.high[a])),
        }
    }

    pub fn align_columns(mut self) -> Self {
        self.low[2] -= self.low[2] % LANES;
        self.high[2] = self.high[2].next_multiple_of(LANES);
        self
    }
}

/// A grid as three axes. A plane is row-major, with rows padded to whole vectors and a margin at
/// both ends, so every neighbour load is in bounds. Edges that leave the grid have zero weight.
pub struct Layout {
    pub shape: [usize; 3],
    /// Every variable, and the padding of the rows.
    pub whole: Window,
    pub margin: usize,
    pub plane_len: usize,
    pub offsets: Vec<Offset>,
    /// The maximum offset magnitude along each axis.
    pub reach: [usize; 3],
    /// The shape of the tiles that changes are tracked by.
    pub tile: [usize; 3],
    pub tiles: [usize; 3],
}

pub struct Offset {
    /// The index of this offset in the structure.
    pub index: usize,
    pub offset: [isize; 3],
    /// The flat index offset of the neighbour in a plane.
    pub shift: usize,
}

impl Offset {
    /// The row distance from an edge's tail to its head, in a window with `rows` rows per slice.
    #[inline(always)]
    pub fn count_rows_to_head(&self, rows: usize) -> isize {
        self.offset[0] * rows as isize + self.offset[1]
    }
}

impl Layout {
    /// Returns `None` unless the offsets are distinct, positive in row-major order and within
    /// [`MAX_OFFSET`].
    pub fn new(axes: &[usize], displacements: &[Vec<isize>]) -> Option<Self> {
        let first = 3usize.checked_sub(axes.len())?;
        let mut shape = [1; 3];
        shape[first..].copy_from_slice(axes);
        let pitch = shape[2].next_multiple_of(LANES);
        let (mut offsets, mut reach) = (Vec::<Offset>::new(), [0; 3]);
        for (index, given) in displacements.iter().enumerate() {
            let mut offset = [0; 3];
            offset[first..].copy_from_slice(given);
            if (0..3).all(|axis| offset[axis].unsigned_abs() < shape[axis]) {
                reach = [0, 1, 2].map(|axis| reach[axis].max(offset[axis].unsigned_abs()));
                let shift =
                    (offset[0] * shape[1] as isize + offset[1]) * pitch as isize + offset[2];
                offsets.iter().all(|step| step.offset != offset).then_some(())?;
                offsets.push(Offset { index, offset, shift: shift.try_into().ok()? });
            }
        }
        reach.iter().all(|&reach| reach <= MAX_OFFSET).then_some(())?;
        let margin = offsets.iter().map(|step| step.shift).max()?.next_multiple_of(LANES);
        let tile = if shape[0] > 1 { [4, 4, LANES] } else { [1, 8, LANES] };
        Some(Self {
            shape,
            whole: Window { low: [0; 3], high: [shape[0], shape[1], pitch] },
            margin,
            plane_len: shape[0] * shape[1] * pitch + 2 * margin,
            offsets,
            reach,
            tile,
            tiles: [0, 1, 2].map(|axis| shape[axis].div_ceil(tile[axis])),
        })
    }

    #[inline(always)]
    pub fn index(&self, [z, y, x]: [usize; 3]) -> usize {
        self.margin + (z * self.shape[1] + y) * self.whole.high[2] + x
    }

    #[inline(always)]
    pub fn variable(&self, [z, y, x]: [usize; 3]) -> usize {
        (z * self.shape[1] + y) * self.shape[2] + x
    }

    /// The axis across which the grid is cut into strips.
    pub fn split_axis(&self) -> usize {
        usize::from(self.shape[0] == 1)
    }

    /// The first variable at a position along the split axis.
    pub fn slab(&self, position: usize) -> [usize; 3] {
        let mut point = [0; 3];
        point[self.split_axis()] = position;
        point
    }

    /// The tiles that a window touches, as a window of tile coordinates.
    pub fn tiles_of(&self, window: Window) -> Window {
        Window {
            low: [0, 1, 2].map(|axis| window.low[axis] / self.tile[axis]),
            high: [0, 1, 2].map(|axis| window.high[axis].div_ceil(self.tile[axis])),
        }
    }

    /// The variables of a run of tiles.
    pub fn tile_run(&self, [z, y]: [usize; 2], columns: Range<usize>) -> Window {
        let scaled = |position: [usize; 3]| [0, 1, 2].map(|axis| position[axis] * self.tile[axis]);
        let window = Window {
            low: scaled([z, y, columns.start]),
            high: scaled([z + 1, y + 1, columns.end]),
        };
        window.dilate([0; 3], self.whole)
    }

    pub fn tile_row(&self, [z, y]: [usize; 2]) -> usize {
        (z * self.tiles[1] + y) * self.tiles[2]
    }
}
