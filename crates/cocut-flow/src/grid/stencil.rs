//! Neighbourhoods, as tables of offsets.

/// An offset along the layer, row and lane axes of the tiles.
pub type Step = [isize; 3];

/// The longest step along each axis that the kernels can take.
pub const MAX_REACH: [usize; 3] = [4, 2, 2];

/// The directions of a grid's arcs, and the shape of its tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stencil<'s> {
    /// Directions `2k` and `2k + 1` are opposite, and the even one never leads to an earlier row.
    pub steps: &'s [Step],
    /// How many layers share a tile: 1, 2 or 4. Row `y` of layer `z` is row `y * layers + z`.
    pub layers: usize,
    /// The longest step along each axis.
    pub reach: [usize; 3],
    /// Whether any step moves along two axes.
    pub diagonal: bool,
}

impl<'s> Stencil<'s> {
    pub const fn new(steps: &'s [Step], layers: usize) -> Self {
        let mut stencil = Self { steps, layers, reach: [0; 3], diagonal: false };
        let mut index = 0;
        while index < 3 * steps.len() {
            let (step, axis) = (steps[index / 3], index % 3);
            if step[axis].unsigned_abs() > stencil.reach[axis] {
                stencil.reach[axis] = step[axis].unsigned_abs();
            }
            stencil.diagonal |= step[axis] != 0 && step[(axis + 1) % 3] != 0;
            index += 1;
        }
        stencil
    }

    /// How many rows of one layer a tile holds.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        16 >> self.layers.trailing_zeros()
    }

    /// The layer and the row in that layer of a tile's row.
    #[inline]
    pub fn split(&self, row: usize) -> (isize, isize) {
        ((row & (self.layers - 1)) as isize, (row >> self.layers.trailing_zeros()) as isize)
    }

    /// Where layer `z`, row `y` lies: the step in tiles along those axes, and the row there.
    #[inline]
    pub fn locate(&self, z: isize, y: isize) -> ([isize; 2], usize) {
        let layer_bits = self.layers.trailing_zeros();
        let row = ((y as usize) << layer_bits | (z as usize & (self.layers - 1))) % 16;
        ([z >> layer_bits, y >> (4 - layer_bits)], row)
    }
}

/// A stencil that is known at compile time, so that loops over its directions unroll, or
/// [`RuntimeStencil`].
pub trait StaticStencil: Send + Sync + 'static {
    const STENCIL: Option<Stencil<'static>>;

    #[inline(always)]
    fn stencil<'s>(actual: Stencil<'s>) -> Stencil<'s> {
        match Self::STENCIL {
            Some(stencil) => stencil,
            None => actual,
        }
    }

    #[inline(always)]
    fn for_each(stencil: &Stencil<'_>, mut visit: impl FnMut(usize, Step)) {
        macro_rules! unrolled {
            ($($direction:literal)*) => {$(
                if const { matches!(Self::STENCIL, Some(fixed) if $direction < fixed.steps.len()) } {
                    visit($direction, stencil.steps[$direction]);
                }
            )*};
        }
        if const { Self::STENCIL.is_some() } {
            unrolled!(0 1 2 3 4 5 6 7);
        } else {
            for (direction, &step) in stencil.steps.iter().enumerate() {
                visit(direction, step);
            }
        }
    }
}

const PLANAR: [Step; 8] =
    [[0, 0, 1], [0, 0, -1], [0, 1, 0], [0, -1, 0], [0, 1, 1], [0, -1, -1], [0, 1, -1], [0, -1, 1]];
const SPATIAL: [Step; 6] = [[0, 0, 1], [0, 0, -1], [0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0]];

const ROOF_DUAL: [Step; 8] =
    [[0, 0, 1], [0, 0, -1], [0, 1, 0], [0, -1, 0], [1, 1, 0], [-1, -1, 0], [-1, 1, 0], [1, -1, 0]];

pub struct Planar4;
pub struct Planar8;
pub struct Spatial6;
/// Two 4-connected layers with crossing arcs, as roof duality makes them.
pub struct RoofDual;
pub struct RuntimeStencil;

impl StaticStencil for Planar4 {
    const STENCIL: Option<Stencil<'static>> = Some(Stencil::new(PLANAR.split_at(4).0, 1));
}

impl StaticStencil for Planar8 {
    const STENCIL: Option<Stencil<'static>> = Some(Stencil::new(&PLANAR, 1));
}

impl StaticStencil for Spatial6 {
    const STENCIL: Option<Stencil<'static>> = Some(Stencil::new(&SPATIAL, 4));
}

impl StaticStencil for RoofDual {
    const STENCIL: Option<Stencil<'static>> = Some(Stencil::new(&ROOF_DUAL, 2));
}

impl StaticStencil for RuntimeStencil {
    const STENCIL: Option<Stencil<'static>> = None;
}

/// Lists the `requested` steps and their opposites in pairs, or a static stencil that covers them.
pub fn list_directions(requested: &[Step], layers: usize) -> Vec<Step> {
    let covers = |fixed: &Stencil<'_>| {
        fixed.layers == layers && requested.iter().all(|step| fixed.steps.contains(step))
    };
    let mut unrolled = [Planar4::STENCIL, Planar8::STENCIL, Spatial6::STENCIL, RoofDual::STENCIL]
        .into_iter()
        .flatten();
    if let Some(fixed) = unrolled.find(covers) {
        return fixed.steps.to_vec();
    }
    if requested.is_empty() {
        return PLANAR[..2].to_vec();
    }
    let storage_order = |step: &Step| [step[1], step[0], step[2]];
    let down = |&step: &Step| std::cmp::max_by_key(step, opposite(step), storage_order);
    let mut forward: Vec<Step> = requested.iter().map(down).collect();
    forward.sort_by_key(|step| (step.iter().map(|d| d * d).sum::<isize>(), *step));
    forward.dedup();
    forward.into_iter().flat_map(|step| [step, opposite(step)]).collect()
}

pub fn opposite(step: Step) -> Step {
    step.map(|d| -d)
}
