//! Max-flow problems: segmentations of a synthetic scene, and known hard cases.

use cocut_flow::{Capacity, CutSolver, Error, Graph, GridBuilder, InstructionSet};
use rand::prelude::*;

/// A max-flow problem as plain arrays.
#[derive(Clone, Debug)]
pub struct Instance<C = i32> {
    /// Each node's capacity from the source.
    pub source: Vec<C>,
    /// Each node's capacity to the sink.
    pub sink: Vec<C>,
    /// The arcs between the nodes.
    pub arcs: Arcs<C>,
}

/// The arcs of an [`Instance`].
#[derive(Clone, Debug)]
pub enum Arcs<C> {
    /// For each offset, the capacity from every node `p` to `p + offset`.
    Grid {
        /// The length of each axis.
        shape: Vec<usize>,
        /// Offsets with their capacities.
        layers: Vec<(Vec<isize>, Vec<C>)>,
    },
    /// A list of edges.
    General {
        /// Their tails and heads.
        ends: [Vec<u32>; 2],
        /// Their capacities from tail to head, and back.
        capacities: [Vec<C>; 2],
    },
}

impl<C: Capacity> Instance<C> {
    /// Builds a grid solver for `Arcs::Grid`, or a general one for `Arcs::General`.
    pub fn build(&self, set: InstructionSet) -> Result<Box<dyn CutSolver<C> + '_>, Error> {
        match &self.arcs {
            Arcs::Grid { shape, layers } => {
                let grid = GridBuilder::new(shape).terminals(&self.source, &self.sink);
                let grid = layers.iter().fold(grid, |grid, (offset, arcs)| grid.arcs(offset, arcs));
                grid.instruction_set(set).build_any()
            }
            Arcs::General { ends: [tails, heads], capacities: [forward, backward] } => {
                let graph =
                    Graph::from_arrays(&self.source, &self.sink, tails, heads, forward, backward)?;
                Ok(Box::new(graph))
            }
        }
    }

    /// The same problem with `convert` applied to every capacity.
    pub fn map<T>(&self, convert: impl Fn(C) -> T) -> Instance<T> {
        let all = |values: &Vec<C>| values.iter().map(|&value| convert(value)).collect();
        let arcs = match &self.arcs {
            Arcs::Grid { shape, layers } => {
                let layers = layers.iter().map(|(offset, arcs)| (offset.clone(), all(arcs)));
                Arcs::Grid { shape: shape.clone(), layers: layers.collect() }
            }
            Arcs::General { ends, capacities } => {
                Arcs::General { ends: ends.clone(), capacities: capacities.each_ref().map(all) }
            }
        };
        Instance { source: all(&self.source), sink: all(&self.sink), arcs }
    }
}

/// The name and the generator function of an instance.
pub type Generator = (&'static str, fn() -> Instance);

/// The generated problems.
pub const GENERATORS: [Generator; 11] = [
    ("scene8_strong", || Scene::new(&[512, 512]).regional_grid(&OFFSETS_8, 1500.0)),
    ("scene8_weak", || Scene::new(&[400, 400]).regional_grid(&OFFSETS_8, 150.0)),
    ("scene8_tiny", || Scene::new(&[32, 32]).regional_grid(&OFFSETS_8, 5000.0)),
    ("scene4_seeds", || Scene::new(&[512, 512]).seeded_grid(&OFFSETS_8[..2])),
    ("scene16", || Scene::new(&[384, 384]).regional_grid(&[OFFSETS_8, KNIGHT].concat(), 1500.0)),
    ("volume6", || Scene::new(&[96, 96, 96]).regional_grid(&list_half_offsets(1), 3000.0)),
    ("volume26", || Scene::new(&[64, 64, 64]).regional_grid(&list_half_offsets(3), 10000.0)),
    ("random4", || generate_random_grid(512)),
    ("corridor4", || generate_serpentine_grid(512)),
    ("scattered", || Scene::new(&[400, 400]).build_random_graph()),
    ("hubs", || Scene::new(&[256, 256]).build_hub_graph()),
];

const OFFSETS_8: [[isize; 3]; 4] = [[0, 0, 1], [0, 1, 0], [0, 1, 1], [0, 1, -1]];
const KNIGHT: [[isize; 3]; 4] = [[0, 1, 2], [0, 2, 1], [0, 1, -2], [0, 2, -1]];
const SEED_CAPACITY: i32 = 50_000;

/// One of each opposite pair of offsets to a voxel's neighbours along at most `axes` axes.
fn list_half_offsets(axes: isize) -> Vec<[isize; 3]> {
    let offsets = (14..27).map(|n| [n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1]);
    offsets.filter(|offset| offset.iter().map(|d| d * d).sum::<isize>() <= axes).collect()
}

/// A greyscale image or volume: a bright perturbed ball, plus sinusoidal clutter and uniform noise.
struct Scene {
    shape: Vec<usize>,
    extent: [usize; 3],
    intensity: Vec<f32>,
}

impl Scene {
    fn new(shape: &[usize]) -> Self {
        let mut extent = [1; 3];
        extent[3 - shape.len()..].copy_from_slice(shape);
        let mut scene = Self { shape: shape.to_vec(), extent, intensity: Vec::new() };
        let mut rng = StdRng::seed_from_u64(1);
        let intensity = (0..extent.iter().product()).map(|node| {
            let [z, y, x] = scene.position(node);
            let lumps = (19.0 * x + 7.0 * z).sin() * (23.0 * y).cos();
            let clutter = (61.0 * x + 9.0 * (13.0 * y + 5.0 * z).sin()).sin() * (37.0 * y).sin();
            let inside = z.hypot(y).hypot(x) < 0.3 + 0.06 * lumps;
            f32::from(inside) - 0.5 + 0.6 * clutter + rng.random_range(-0.2..0.2)
        });
        scene.intensity = intensity.collect();
        scene
    }

    fn point(&self, node: usize) -> [usize; 3] {
        let [_, rows, columns] = self.extent;
        [node / (rows * columns), node / columns % rows, node % columns]
    }

    /// Each coordinate from -0.5 to 0.5.
    fn position(&self, node: usize) -> [f32; 3] {
        let point = self.point(node);
        [0, 1, 2].map(|axis| (point[axis] as f32 + 0.5) / self.extent[axis] as f32 - 0.5)
    }

    fn find_neighbor(&self, node: usize, offset: [isize; 3]) -> Option<usize> {
        let point = self.point(node);
        (0..3).try_fold(0, |flat, axis| {
            let coordinate = point[axis].checked_add_signed(offset[axis])?;
            (coordinate < self.extent[axis]).then_some(flat * self.extent[axis] + coordinate)
        })
    }

    fn edge_weight(&self, node: usize, other: usize, offset: [isize; 3]) -> i32 {
        let length = (offset.iter().map(|d| d * d).sum::<isize>() as f32).sqrt();
        let step = self.intensity[node] - self.intensity[other];
        ((100.0 + 5000.0 * (-step * step / 0.08).exp()) / length) as i32
    }

    fn find_edge(&self, node: usize, offset: [isize; 3]) -> Option<(usize, usize, i32)> {
        let other = self.find_neighbor(node, offset)?;
        Some((node, other, self.edge_weight(node, other, offset)))
    }

    fn build_grid(
        &self,
        unary: impl Fn(usize) -> i32,
        offsets: &[[isize; 3]],
        mut weight: impl FnMut(usize, usize, [isize; 3]) -> i32,
    ) -> Instance {
        let mut layers = Vec::new();
        for &offset in offsets {
            let [mut forward, mut backward] = [(); 2].map(|()| vec![0; self.intensity.len()]);
            for (node, forward) in forward.iter_mut().enumerate() {
                if let Some(other) = self.find_neighbor(node, offset) {
                    *forward = weight(node, other, offset);
                    backward[other] = *forward;
                }
            }
            let offset = &offset[3 - self.shape.len()..];
            layers.push((offset.to_vec(), forward));
            layers.push((offset.iter().map(|d| -d).collect(), backward));
        }
        let arcs = Arcs::Grid { shape: self.shape.clone(), layers };
        make_instance((0..self.intensity.len()).map(unary), arcs)
    }

    /// The net terminal capacity: the intensity minus its mean, times `strength`.
    fn regional_term(&self, strength: f32) -> impl Fn(usize) -> i32 {
        let mean = self.intensity.iter().map(|&intensity| f64::from(intensity)).sum::<f64>()
            / self.intensity.len() as f64;
        move |node| (strength * (self.intensity[node] - mean as f32)) as i32
    }

    fn regional_grid(&self, offsets: &[[isize; 3]], strength: f32) -> Instance {
        let weight = |node, other, offset| self.edge_weight(node, other, offset);
        self.build_grid(self.regional_term(strength), offsets, weight)
    }

    fn seed_term(&self, node: usize) -> i32 {
        let [_, y, x] = self.position(node).map(f32::abs);
        SEED_CAPACITY * (i32::from(x.min(y) < 0.01 && x.max(y) < 0.2) - i32::from(x.max(y) > 0.49))
    }

    fn seeded_grid(&self, offsets: &[[isize; 3]]) -> Instance {
        let weight = |node, other, offset| self.edge_weight(node, other, offset);
        self.build_grid(|node| self.seed_term(node), offsets, weight)
    }

    /// A graph with up to five edges from each pixel to random nearby pixels.
    fn build_random_graph(&self) -> Instance {
        let mut rng = StdRng::seed_from_u64(2);
        let edges = (0..5 * self.intensity.len()).filter_map(|index| {
            let offset = [0, rng.random_range(1..5), rng.random_range(-4..5)];
            let (node, offset) = (index / 5, offset.map(|d: i32| d as isize));
            self.find_edge(node, offset)
        });
        make_graph((0..self.intensity.len()).map(self.regional_term(1500.0)), edges)
    }

    /// A seeded grid with a hub for each bin of a histogram (Tang et al., ICCV 2013).
    fn build_hub_graph(&self) -> Instance {
        let (pixels, bins) = (self.intensity.len(), 256);
        let edges = (0..pixels).flat_map(|node| {
            let hub = pixels + ((self.intensity[node] + 1.5) / 3.0 * bins as f32) as usize;
            let near =
                OFFSETS_8[..2].iter().filter_map(move |&offset| self.find_edge(node, offset));
            near.chain([(node, hub, 100)])
        });
        make_graph((0..pixels).map(|node| self.seed_term(node)).chain(vec![0; bins]), edges)
    }
}

fn make_instance(unaries: impl Iterator<Item = i32>, arcs: Arcs<i32>) -> Instance {
    let (source, sink) = unaries.map(|unary| (unary.max(0), (-unary).max(0))).unzip();
    Instance { source, sink, arcs }
}

fn make_graph(
    unaries: impl Iterator<Item = i32>,
    edges: impl Iterator<Item = (usize, usize, i32)>,
) -> Instance {
    let (tails, heads, weights): (_, _, Vec<i32>) =
        edges.map(|(tail, head, weight)| (tail as u32, head as u32, weight)).collect();
    let capacities = [weights.clone(), weights];
    make_instance(unaries, Arcs::General { ends: [tails, heads], capacities })
}

/// A 4-connected grid with independent uniform capacities.
fn generate_random_grid(side: usize) -> Instance {
    let mut rng = StdRng::seed_from_u64(3);
    let unaries: Vec<i32> = (0..side * side).map(|_| rng.random_range(-100..=100)).collect();
    let weight = |_, _, _| rng.random_range(0..=100);
    Scene::new(&[side, side]).build_grid(|node| unaries[node], &OFFSETS_8[..2], weight)
}

/// A grid whose only augmenting path is a serpentine through every node.
fn generate_serpentine_grid(side: usize) -> Instance {
    let mut rng = StdRng::seed_from_u64(4);
    let unary = |node| 1000 * (i32::from(node == 0) - i32::from(node == side * (side - 1)));
    Scene::new(&[side, side]).build_grid(unary, &OFFSETS_8[..2], |node, _, offset| {
        let is_open = offset[1] == 0 || node % side == [side - 1, 0][node / side % 2];
        i32::from(is_open) * rng.random_range(50..100)
    })
}
