//! The bundle: cutting planes with their convex weights and Gram matrix.

use std::iter::zip;

use super::simplex;
use crate::run::Run;
use crate::vector::{axpy, dot};
use crate::{Error, Multipliers};

/// `offset + slopes · multipliers` is an upper bound on the sum of one model's subproblems.
struct Plane {
    offset: f64,
    slopes: Vec<f64>,
    /// The last iteration in which it had any weight.
    last_used: usize,
}

pub struct PlaneSet {
    model_count: usize,
    per_model: usize,
    planes: Vec<Plane>,
    /// Each plane's model.
    models: Vec<usize>,
    /// Within each model, these add up to one.
    weights: Vec<f64>,
    gram: Vec<Vec<f64>>,
}

impl PlaneSet {
    pub fn new(model_count: usize, per_model: usize) -> Self {
        let (planes, models, weights, gram) = Default::default();
        Self { model_count, per_model, planes, models, weights, gram }
    }

    /// Adds to each model the cutting plane at the last evaluated point.
    pub fn add(&mut self, run: &Run, point: &[f64]) -> Result<(), Error> {
        let last_used = run.iteration();
        for (plane, _) in zip(&mut self.planes, &self.weights).filter(|(_, w)| **w > 0.0) {
            plane.last_used = last_used;
        }
        for model in 0..self.model_count {
            let [first, end] =
                [0, 1].map(|i| (model + i) * run.subproblem_count() / self.model_count);
            let mut slopes = vec![0.0; point.len()];
            let offset = run.sum_slopes(first..end, &mut slopes)? - dot(&slopes, point);
            let members: Vec<usize> =
                (0..self.planes.len()).filter(|&member| self.models[member] == model).collect();
            if let Some(&duplicate) =
                members.iter().find(|&&member| self.planes[member].slopes == slopes)
            {
                let duplicate = &mut self.planes[duplicate];
                (duplicate.offset, duplicate.last_used) = (duplicate.offset.min(offset), last_used);
                continue;
            }
            let weight = if members.is_empty() { 1.0 } else { 0.0 };
            if members.len() == self.per_model {
                self.compress(members, run.multipliers);
            }
            self.push(Plane { offset, slopes, last_used }, model, weight, run.multipliers);
        }
        Ok(())
    }

    /// Removes the least recently used inactive plane. If all are active, aggregates the two of
    /// smallest weight, which preserves the last trial point and therefore convergence.
    fn compress(&mut self, mut members: Vec<usize>, multipliers: &Multipliers) {
        members.sort_by(|&a, &b| {
            let by_age = self.planes[a].last_used.cmp(&self.planes[b].last_used);
            self.weights[a].total_cmp(&self.weights[b]).then(by_age)
        });
        let (smallest, next) = (members[0], members[1]);
        if self.weights[smallest] == 0.0 {
            self.remove(smallest);
            return;
        }
        let model = self.models[smallest];
        let (mut mean, weight) = self.remove(smallest.max(next));
        let (other, other_weight) = self.remove(smallest.min(next));
        let fraction = other_weight / (weight + other_weight);
        mean.offset += fraction * (other.offset - mean.offset);
        zip(&mut mean.slopes, other.slopes).for_each(|(a, b)| *a += fraction * (b - *a));
        self.push(mean, model, weight + other_weight, multipliers);
    }

    fn push(&mut self, plane: Plane, model: usize, weight: f64, multipliers: &Multipliers) {
        let product = |other: &Plane| multipliers.inner_product(&plane.slopes, &other.slopes);
        let row: Vec<f64> = self.planes.iter().chain([&plane]).map(product).collect();
        zip(&mut self.gram, &row).for_each(|(other_row, &product)| other_row.push(product));
        self.gram.push(row);
        self.planes.push(plane);
        self.models.push(model);
        self.weights.push(weight);
    }

    fn remove(&mut self, index: usize) -> (Plane, f64) {
        self.gram.swap_remove(index);
        for row in &mut self.gram {
            row.swap_remove(index);
        }
        self.models.swap_remove(index);
        (self.planes.swap_remove(index), self.weights.swap_remove(index))
    }

    pub fn aggregate_slopes(&self, count: usize) -> Vec<f64> {
        let mut sum = vec![0.0; count];
        for (plane, &weight) in zip(&self.planes, &self.weights).filter(|(_, w)| **w > 0.0) {
            axpy(&mut sum, weight, &plane.slopes);
        }
        sum
    }

    pub fn evaluate(&self, point: &[f64]) -> Vec<f64> {
        self.planes.iter().map(|plane| plane.offset + dot(&plane.slopes, point)).collect()
    }

    /// The weighted sum of the plane `values`, and the sum of each model's minimum.
    pub fn evaluate_model(&self, values: &[f64]) -> (f64, f64) {
        let mut minima = vec![f64::INFINITY; self.model_count];
        zip(&self.models, values).for_each(|(&model, &h)| minima[model] = minima[model].min(h));
        (dot(&self.weights, values), minima.into_iter().sum())
    }

    /// Solves the dual of the master problem for the weights, given the plane `values`.
    pub fn update_weights(&mut self, values: Vec<f64>, step: f64, tolerance: f64) {
        let gradient = values.into_iter().map(|value| value / step).collect();
        let program = simplex::QuadraticProgram { hessian: &self.gram, groups: &self.models };
        program.minimize(&mut self.weights, gradient, tolerance / step);
    }
}
