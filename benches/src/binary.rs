//! Spin glasses on a square grid: energies that are far from submodular.

use std::fmt::Write;

use cocut_qpbo::{Energy, Error, GridEnergy};

/// Each problem's name, side and largest coupling. Fields are at most 100.
pub const GENERATORS: [(&str, usize, u64); 5] = [
    ("spin70_16", 16, 70),
    ("spin50", 256, 50),
    ("spin70", 256, 70),
    ("spin100", 256, 100),
    ("spin60_1m", 1024, 60),
];

/// A sum of `weight * x[i] * x[j]` to minimise.
#[derive(Clone, Debug, Default)]
pub struct Qubo {
    /// The linear coefficient of each variable.
    pub linear: Vec<i32>,
    /// The pairs of distinct variables that have a weight.
    pub pairs: Vec<[usize; 2]>,
    /// The weight of each pair.
    pub weights: Vec<i32>,
}

/// The same sum on a square grid, as fields and as Potts weights to the right and down.
#[derive(Clone, Debug)]
pub struct SpinGlass {
    side: usize,
    fields: Vec<i32>,
    couplings: [Vec<i32>; 2],
}

impl SpinGlass {
    /// Uniform random fields and couplings, the same on every machine.
    pub fn new(side: usize, coupling: u64) -> Self {
        let mut state = 1u64;
        let mut sample = |size: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            ((state >> 33) % (2 * size + 1)) as i32 - size as i32
        };
        let fields: Vec<i32> = (0..side * side).map(|_| sample(100)).collect();
        let mut couplings = [vec![0; fields.len()], vec![0; fields.len()]];
        for (variable, axis, _) in list_edges(side) {
            couplings[axis][variable] = sample(coupling);
        }
        Self { side, fields, couplings }
    }

    /// `None` unless the pairs are those of a square grid, with even weights.
    pub fn from_qubo(qubo: &Qubo) -> Option<Self> {
        let (count, mut fields) = (qubo.linear.len(), qubo.linear.clone());
        let (side, mut couplings) = (count.isqrt(), [vec![0; count], vec![0; count]]);
        for (&[first, second], weight) in qubo.pairs.iter().zip(&qubo.weights) {
            let axis = neighbors(side, first).iter().position(|&other| other == Some(second));
            couplings[axis.filter(|_| weight % 2 == 0)?][first] -= weight / 2;
            fields[first] += weight / 2;
            fields[second] += weight / 2;
        }
        (side * side == count).then_some(Self { side, fields, couplings })
    }

    /// The same energy as a QUBO.
    pub fn to_qubo(&self) -> Qubo {
        let mut qubo = Qubo { linear: self.fields.clone(), ..Qubo::default() };
        for (first, axis, second) in list_edges(self.side) {
            let coupling = self.couplings[axis][first];
            if coupling != 0 {
                qubo.linear[first] += coupling;
                qubo.linear[second] += coupling;
                qubo.pairs.push([first, second]);
                qubo.weights.push(-2 * coupling);
            }
        }
        qubo
    }

    /// The energy on its grid.
    pub fn energy(&self) -> Result<GridEnergy<i32>, Error> {
        let mut energy =
            GridEnergy::new(&[self.side; 2], vec![0; self.fields.len()], self.fields.clone())?;
        energy.add_potts(&[0, 1], self.couplings[0].clone())?;
        energy.add_potts(&[1, 0], self.couplings[1].clone())?;
        Ok(energy)
    }
}

fn neighbors(side: usize, variable: usize) -> [Option<usize>; 2] {
    let (right, down) = (variable + 1, variable + side);
    [(right % side != 0).then_some(right), (down < side * side).then_some(down)]
}

/// Each variable with an axis and its neighbour along it.
fn list_edges(side: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..2 * side * side).filter_map(move |i| Some((i / 2, i % 2, neighbors(side, i / 2)[i % 2]?)))
}

impl Qubo {
    /// The energy on a general graph.
    pub fn energy(&self) -> Result<Energy<i32>, Error> {
        let mut energy = Energy::new(self.linear.len())?;
        energy.add_unaries(&vec![0; self.linear.len()], &self.linear)?;
        energy.add_products(&self.pairs, &self.weights)?;
        Ok(energy)
    }

    /// The text of a file in qbsolv's format.
    pub fn to_qbsolv(&self) -> String {
        let count = self.linear.len();
        let mut text = format!("p qubo 0 {count} {count} {}\n", self.pairs.len());
        let pairs = (0..count).map(|variable| [variable; 2]).chain(self.pairs.iter().copied());
        for ([first, second], weight) in pairs.zip(self.linear.iter().chain(&self.weights)) {
            writeln!(text, "{first} {second} {weight}").expect("writing to a String cannot fail");
        }
        text
    }
}
