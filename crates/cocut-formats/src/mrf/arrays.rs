//! A multi-label energy as NumPy arrays.

use cocut_mrf::{Cost, Energy, Pairwise, Structure, Unary};
use ndarray::{Array2, ArrayD};

use super::EnergyFile;
use crate::numbers::make_variant;
use crate::numpy::Npz;
use crate::{Error, NumberType, Numbers};

/// The arrays of a grid or a general labelling problem.
#[derive(Clone, Debug)]
pub struct EnergyArrays<C> {
    /// The unary costs, with the labels on the last axis.
    pub unary: ArrayD<C>,
    /// The cost of each pair of labels.
    pub pairwise: Array2<C>,
    /// A general graph's edges, or `None` for a grid.
    pub edges: Option<Vec<[usize; 2]>>,
    /// A weight for each edge, or for each axis and variable of a grid.
    pub weights: Option<Vec<C>>,
    /// The cost of using each label.
    pub label_costs: Option<Vec<C>>,
}

impl<C: Cost> EnergyArrays<C> {
    /// The shape of the labels.
    pub fn shape(&self) -> &[usize] {
        self.unary.shape().split_last().map_or(&[], |(_, shape)| shape)
    }

    /// The energy, which borrows the unary costs.
    #[inline(never)]
    pub fn energy(&self) -> Result<Energy<'_, C>, cocut_mrf::Error> {
        let structure = match &self.edges {
            Some(edges) => Structure::graph(self.shape().iter().product(), &edges[..])?,
            None => Structure::grid(self.shape())?,
        };
        let pairwise = Pairwise::Table(self.pairwise.clone());
        let mut energy = Energy::new(structure, Unary::dense(self.unary.view()), pairwise)?;
        if let Some(weights) = &self.weights {
            energy = energy.with_weights(weights)?;
        }
        match &self.label_costs {
            Some(costs) => energy.with_label_costs(costs),
            None => Ok(energy),
        }
    }
}

pub fn read(npz: &mut Npz) -> Result<EnergyFile, Error> {
    // Unknown arrays are ignored, but ignoring a misspelt optional one would change the energy.
    for (typo, name) in [("weight", "weights"), ("edge", "edges"), ("label_cost", "label_costs")] {
        if npz.contains(typo) && !npz.contains(name) {
            return Err(Error::array(typo, format!("rename it to `{name}`")));
        }
    }
    let unary_shape = npz.read_shape("unary")?;
    let Some((&label_count, shape @ [_, ..])) = unary_shape.split_last() else {
        return Err(Error::array("unary", format!("needs 2 or more axes, got {unary_shape:?}")));
    };
    npz.check_shape("pairwise", &[label_count; 2], "labels x labels")?;
    let (mut edges, mut weights_shape) = (None, [&[shape.len()], shape].concat());
    if npz.contains("edges") {
        npz.check_shape("unary", &[shape.iter().product(), label_count], "variables x labels")?;
        let edge_count = npz.read_shape("edges")?.first().copied().unwrap_or(1);
        if edge_count > 0 {
            npz.check_shape("edges", &[edge_count, 2], "edges x endpoints")?;
        }
        edges = Some(npz.read_integers::<usize>("edges")?.as_chunks().0.to_vec());
        weights_shape = vec![edge_count];
    }
    let mut read_optional = |name, shape: &[usize], axes| match npz.contains(name) {
        true => npz.check_shape(name, shape, axes).and_then(|()| npz.read_array(name)).map(Some),
        false => Ok(None),
    };
    let weights_axes = if edges.is_some() { "one per edge" } else { "axes x grid shape" };
    let weights = read_optional("weights", &weights_shape, weights_axes)?;
    let label_costs = read_optional("label_costs", &[label_count], "one per label")?;
    let (unary, pairwise) = (npz.read_array("unary")?, npz.read_array("pairwise")?);
    let mut arrays = vec![("unary", &unary), ("pairwise", &pairwise)];
    arrays.extend(weights.iter().map(|array| ("weights", array)));
    arrays.extend(label_costs.iter().map(|array| ("label_costs", array)));
    Ok(make_variant!(EnergyFile, NumberType::find_narrowest(&arrays)?, {
        let pairwise = pairwise.into_array().into_dimensionality().expect("the shape was checked");
        let [weights, label_costs] = [weights, label_costs].map(|a| a.map(Numbers::into_vec));
        EnergyArrays { unary: unary.into_array(), pairwise, edges, weights, label_costs }
    }))
}
