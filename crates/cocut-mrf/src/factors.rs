//! Factor graphs, reduced to pairwise energies by the hidden-variable encoding: each higher-order
//! factor becomes an auxiliary variable whose labels are the factor's finite entries.

use std::iter::zip;
use std::ops::ControlFlow;

use cocut_core::progress::{Observer, Reporter};
use cocut_qpbo::{Polynomial, minimize_polynomial_with};
use ndarray::Array2;

use crate::bounds::count_edge_bytes;
use crate::cost::{scan_costs, select_quantile};
use crate::energy::MAX_LABELS;
use crate::error::{check_count, check_shape, ensure, product};
use crate::run::RELATIVE_GAP;
use crate::sum::{TermList, two_sum_error};
use crate::{Energy, Error, Label, Options, Pairwise, Progress, Solution, Solver, StopReason};
use crate::{Structure, Unary, minimize_with};

/// The maximum total size of the consistency tables of the auxiliary variables.
const MAX_ENTRIES: usize = 1 << 27;

/// The bytes that the solvers use for each label of an auxiliary variable, apart from its edges.
const BYTES_PER_STATE: u128 = 128;

/// A sum of tables, each over any number of variables that each have their own number of labels.
#[derive(Clone, Debug)]
pub struct FactorGraph {
    label_counts: Vec<usize>,
    factors: Vec<Factor>,
    observed: Vec<Option<Label>>,
}

#[derive(Clone, Debug)]
struct Factor {
    scope: Vec<usize>,
    costs: Vec<f64>,
}

impl FactorGraph {
    /// Variables with these numbers of labels, and no factors.
    pub fn new(label_counts: Vec<usize>) -> Result<Self, Error> {
        for (variable, &count) in label_counts.iter().enumerate() {
            ensure!(count > 0, "variable {variable}: the label count must be at least 1, got 0");
            check_count("labels", count as u128, MAX_LABELS)?;
        }
        check_count("labels in total", label_counts.iter().map(|&n| n as u128).sum(), MAX_ENTRIES)?;
        Ok(Self { observed: vec![None; label_counts.len()], label_counts, factors: Vec::new() })
    }

    /// Each variable's number of labels.
    pub fn label_counts(&self) -> &[usize] {
        &self.label_counts
    }

    /// The number of costs that a factor over these variables has.
    pub fn table_len(&self, scope: &[usize]) -> Result<usize, Error> {
        for (i, &variable) in scope.iter().enumerate() {
            self.check_label(variable, 0)?;
            ensure!(!scope[..i].contains(&variable), "`scope` contains variable {variable} twice");
        }
        let len = product(scope.iter().map(|&p| self.label_counts[p]));
        check_count("costs in a factor", len, MAX_ENTRIES)
    }

    /// Adds a row-major table of costs over `scope`. An infinite cost is a hard constraint.
    pub fn add_factor(&mut self, scope: &[usize], costs: Vec<f64>) -> Result<(), Error> {
        let name = format!("the factor of variables {scope:?}");
        check_shape(&name, &[costs.len()], &[self.table_len(scope)?])?;
        scan_costs(&costs).map_err(|i| Error::NotANumber {
            place: format!("entry {i} of {name}"),
            value: costs[i],
        })?;
        self.factors.push(Factor { scope: scope.into(), costs });
        Ok(())
    }

    /// Fixes a variable's label. Two different labels for one variable are an error.
    pub fn observe(&mut self, variable: usize, label: Label) -> Result<(), Error> {
        self.check_label(variable, label)?;
        match *self.observed[variable].get_or_insert(label) == label {
            true => Ok(()),
            false => Err(Error::Infeasible { variable: Some(variable) }),
        }
    }

    fn check_label(&self, variable: usize, label: Label) -> Result<(), Error> {
        let count = self.label_counts.len();
        ensure!(variable < count, "variable {variable} is out of range 0..{count}");
        let count = self.label_counts[variable] as Label;
        ensure!(label < count, "variable {variable}: label {label} is out of range 0..{count}");
        Ok(())
    }

    /// The energy of a labelling, or `None` if it is forbidden or contradicts an observation.
    pub fn evaluate(&self, labels: &[Label]) -> Result<Option<f64>, Error> {
        check_shape("`labels`", &[labels.len()], &[self.label_counts.len()])?;
        labels.iter().enumerate().try_for_each(|(p, &label)| self.check_label(p, label))?;
        let costs = self.list_paid_costs(labels);
        let is_finite = costs.iter().all(|cost| cost.is_finite());
        let energy = if is_finite { TermList(costs).sum_accurately() } else { f64::INFINITY };
        let matches = zip(labels, &self.observed).all(|(&label, x)| x.is_none_or(|x| x == label));
        Ok((matches && energy.is_finite()).then_some(energy))
    }

    fn list_paid_costs(&self, labels: &[Label]) -> Vec<f64> {
        let get_cost = |Factor { scope, costs }: &Factor| {
            costs[scope.iter().fold(0, |i, &p| i * self.label_counts[p] + labels[p] as usize)]
        };
        self.factors.iter().map(get_cost).collect()
    }

    /// The conditioned graph: each observed variable has one label and appears in no scope.
    fn apply_evidence(&self) -> Self {
        let counts = zip(&self.label_counts, &self.observed);
        let label_counts: Vec<usize> =
            counts.map(|(&n, x)| if x.is_some() { 1 } else { n }).collect();
        let condition = |Factor { scope, costs }: &Factor| {
            let matches = |(p, label): (usize, _)| self.observed[p].is_none_or(|x| x == label);
            let entries = (0..costs.len()).filter(|&entry| self.unravel(scope, entry).all(matches));
            let scope = scope.iter().copied().filter(|&p| label_counts[p] > 1).collect();
            Factor { scope, costs: entries.map(|entry| costs[entry]).collect() }
        };
        let factors = self.factors.iter().map(condition).collect();
        Self { observed: vec![None; label_counts.len()], label_counts, factors }
    }

    /// Unravels the flat table index `entry` into `(variable, label)` pairs, in reverse scope
    /// order.
    fn unravel(&self, scope: &[usize], mut entry: usize) -> impl Iterator<Item = (usize, Label)> {
        scope.iter().rev().map(move |&variable| {
            let label = entry % self.label_counts[variable];
            entry /= self.label_counts[variable];
            (variable, label as Label)
        })
    }

    /// Checks that the auxiliary variables fit in `options.memory_limit`. Returns the size of their
    /// tables in bytes, which the caller subtracts from that limit.
    fn check_memory(&self, options: &Options) -> Result<usize, Error> {
        let passes_messages = matches!(options.solver, Solver::Auto | Solver::Trws | Solver::Dual);
        let (mut entry_count, mut state_bytes, mut message_bytes) = (0, 0, 0);
        for Factor { scope, costs } in self.factors.iter().filter(|f| f.scope.len() > 2) {
            let state_count = costs.iter().filter(|cost| cost.is_finite()).count();
            state_bytes += BYTES_PER_STATE * state_count as u128;
            for shape in scope.iter().map(|&p| [self.label_counts[p], state_count]) {
                entry_count += product(shape);
                message_bytes += if passes_messages { count_edge_bytes(shape) } else { 0 };
            }
        }
        let what = "table entries for factors of three or more variables";
        let table_bytes = 8 * check_count(what, entry_count, MAX_ENTRIES)?;
        let bytes = table_bytes as u128 + state_bytes + message_bytes;
        check_count("bytes of factor tables (see `memory_limit`)", bytes, options.memory_limit)?;
        Ok(table_bytes)
    }

    /// Builds the pairwise energy, and extends `start` with labels for the auxiliary variables.
    fn to_pairwise(&self, start: &mut Option<Vec<Label>>) -> Result<Energy<'static, f64>, Error> {
        let mut rows: Vec<Vec<f64>> =
            self.label_counts.iter().map(|&count| vec![0.0; count]).collect();
        let (mut edges, mut tables) = (Vec::new(), Vec::new());
        for Factor { scope, costs } in &self.factors {
            match scope[..] {
                [] if costs[0].is_infinite() => return Err(Error::Infeasible { variable: None }),
                [] | [_] => {
                    let p = scope.first().copied().unwrap_or(0);
                    let row = rows.get_mut(p).map_or(&mut [][..], Vec::as_mut_slice);
                    if merge_unary_costs(row, costs) {
                        continue;
                    }
                    // It stays a term of its own, on a new variable with one label.
                    if !scope.is_empty() {
                        edges.push([p, rows.len()]);
                        tables.push(Array2::from_shape_fn((costs.len(), 1), |(a, _)| costs[a]));
                    }
                    rows.push(vec![if scope.is_empty() { costs[0] } else { 0.0 }]);
                    start.iter_mut().for_each(|start| start.push(0));
                }
                [p, q] => {
                    let shape = (self.label_counts[p], self.label_counts[q]);
                    edges.push([p, q]);
                    tables.push(Array2::from_shape_fn(shape, |(a, b)| costs[a * shape.1 + b]));
                }
                _ => {
                    let allowed: Vec<usize> =
                        (0..costs.len()).filter(|&i| costs[i].is_finite()).collect();
                    if allowed.is_empty() {
                        return Err(Error::Infeasible { variable: None });
                    }
                    let mut stride = 1;
                    for &p in scope.iter().rev() {
                        let count = self.label_counts[p];
                        let mut table = Array2::from_elem((count, allowed.len()), f64::INFINITY);
                        for (state, &entry) in allowed.iter().enumerate() {
                            table[[entry / stride % count, state]] = 0.0;
                        }
                        edges.push([p, rows.len()]);
                        tables.push(table);
                        stride *= count;
                    }
                    if let Some(start) = start {
                        let matches = |&entry: &usize| {
                            self.unravel(scope, entry).all(|(p, label)| start[p] == label)
                        };
                        start.push(allowed.iter().position(matches).unwrap_or(0) as Label);
                    }
                    rows.push(allowed.iter().map(|&entry| costs[entry]).collect());
                }
            }
        }
        let structure = Structure::graph(rows.len(), edges)?;
        Energy::new(structure, Unary::ragged(rows), Pairwise::PerEdge(tables))
    }

    /// How much rounding in the order reduction and its cut can change an energy.
    fn estimate_reduction_error(&self) -> f64 {
        let magnitude_of =
            |factor: &Factor| scan_costs(&factor.costs).map_or(0.0, |(size, _)| size);
        let range: f64 = self.factors.iter().map(magnitude_of).sum();
        let mut magnitude = 0.0;
        for factor in &self.factors {
            // The Möbius transform adds 3^arity signed entries. A forbidden one costs a penalty.
            magnitude += 3f64.powi(factor.scope.len() as i32) * magnitude_of(factor);
            if factor.scope.len() > 2 && factor.costs.contains(&f64::INFINITY) {
                magnitude += 4.0 * range;
            }
        }
        8.0 * f64::EPSILON * magnitude
    }

    /// Whether `gap` is negligible relative to both the costs at `labels` and a low quantile of the
    /// differences between those costs and the other entries of their factors.
    fn is_negligible(&self, gap: f64, labels: &[Label]) -> bool {
        let paid_costs = self.list_paid_costs(labels);
        let find_min_difference = |(factor, paid): (&Factor, &f64)| {
            let differences = factor.costs.iter().map(|cost| (cost - paid).abs());
            differences.filter(|&d| d > 1e-12 * paid.abs() && d.is_finite()).reduce(f64::min)
        };
        let differences = zip(&self.factors, &paid_costs).filter_map(find_min_difference);
        let differences = Vec::from_iter(differences);
        let count = differences.len();
        let Some(typical_difference) = select_quantile(differences, 32) else { return true };
        let magnitude: f64 = paid_costs.iter().map(|cost| cost.abs()).sum();
        gap <= 100.0 * RELATIVE_GAP * magnitude.max(typical_difference)
            && gap <= 1e-6 * typical_difference * count as f64
    }

    /// Solves a binary higher-order model by order reduction and QPBO, if the solver is `Auto`.
    fn solve_binary(
        &self,
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<Option<cocut_qpbo::Solution<f64>>, Error> {
        let arity = self.factors.iter().map(|factor| factor.scope.len()).max().unwrap_or(0);
        let is_binary = self.label_counts.iter().all(|&count| count <= 2);
        if options.solver != Solver::Auto || !(3..=8).contains(&arity) || !is_binary {
            return Ok(None);
        }
        let mut polynomial = Polynomial::new(self.label_counts.len())?;
        for Factor { scope, costs } in self.factors.iter().filter(|f| !f.scope.is_empty()) {
            polynomial.add_table(scope, costs)?;
        }
        let rounds = if self.label_counts.len() <= 10_000 { 10 } else { 2 };
        let (improve, seed) = (options.iterations.unwrap_or(rounds), options.seed);
        let options = cocut_qpbo::Options { probe: true, improve, seed, ..Default::default() };
        let report_progress = |&cocut_qpbo::Progress { iteration, .. }: &_| {
            observer(&Progress { stage: "qpbo", iteration, energy: None, lower_bound: None })
        };
        match minimize_polynomial_with(&polynomial, &options, report_progress) {
            Err(cocut_qpbo::Error::Infeasible) => Err(Error::Infeasible { variable: None }),
            Err(cocut_qpbo::Error::NoneFound | cocut_qpbo::Error::Stopped) => Ok(None),
            solution => Ok(Some(solution?)),
        }
    }
}

/// Adds `costs`, or one constant, to `row`, rounding down so that bounds stay valid. Returns false
/// and adds nothing if `row` is empty, or if a sum would lose the digits of the smaller addend.
fn merge_unary_costs(row: &mut [f64], costs: &[f64]) -> bool {
    let loses_digits = |(a, b): (&f64, &f64)| {
        let (smaller, larger) = (a.abs().min(b.abs()), a.abs().max(b.abs()));
        smaller > 0.0 && larger.is_finite() && smaller < RELATIVE_GAP * larger
    };
    if row.is_empty() || zip(&*row, costs.iter().cycle()).any(loses_digits) {
        return false;
    }
    for (sum, &cost) in zip(row, costs.iter().cycle()) {
        let is_rounded_up = two_sum_error(*sum, cost) < 0.0;
        *sum = if is_rounded_up { (*sum + cost).next_down() } else { *sum + cost };
    }
    true
}

/// Minimises a factor graph. Each factor of three or more variables becomes an auxiliary variable
/// with hard consistency constraints, which only [`Solver::Auto`], [`Solver::Trws`] and
/// [`Solver::Dual`] handle well.
pub fn minimize_factors(graph: &FactorGraph, options: &Options) -> Result<Solution<f64>, Error> {
    minimize_factors_with(graph, options, |_| ControlFlow::Continue(()))
}

/// Like [`minimize_factors`], with an observer that may stop the solve.
pub fn minimize_factors_with(
    graph: &FactorGraph,
    options: &Options,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Solution<f64>, Error> {
    solve(graph, options, &mut observer)
}

fn solve(
    graph: &FactorGraph,
    options: &Options,
    observer: Observer<Progress>,
) -> Result<Solution<f64>, Error> {
    options.check()?;
    // One cancellation stops both solvers.
    let mut reporter = Reporter::new(observer);
    let mut observer = |progress: &Progress| reporter.report(progress);
    let (free, mut options) = (graph.apply_evidence(), options.clone());
    options.start.as_deref().map(|start| graph.evaluate(start)).transpose()?;
    let binary = free.solve_binary(&options, &mut observer)?;
    let limit_labels = |labels: Vec<Label>| -> Vec<Label> {
        zip(labels, &free.label_counts).map(|(label, &n)| label.min(n as Label - 1)).collect()
    };
    options.start = options.start.take().map(limit_labels);
    let mut proof = None;
    if let Some(solution) = binary {
        let labels = limit_labels(solution.labels.into_iter().map(Label::from).collect());
        let gap = solution.lower_bound.map_or(f64::INFINITY, |bound| solution.energy - bound)
            + free.estimate_reduction_error();
        if solution.stop == StopReason::Optimal && free.is_negligible(gap, &labels) {
            proof = Some((labels, gap));
        } else {
            options.start.get_or_insert(labels);
        }
    }
    let mut solution = match proof {
        Some((labels, gap)) => {
            let energy = TermList(free.list_paid_costs(&labels)).sum_accurately();
            Solution { labels, energy, lower_bound: Some(energy - gap), stop: StopReason::Optimal }
        }
        None => {
            options.memory_limit -= free.check_memory(&options)?;
            minimize_with(&free.to_pairwise(&mut options.start)?, &options, observer)?
        }
    };
    solution.labels.truncate(graph.label_counts.len());
    zip(&mut solution.labels, &graph.observed).for_each(|(label, x)| *label = x.unwrap_or(*label));
    solution.energy =
        graph.evaluate(&solution.labels)?.ok_or(Error::Infeasible { variable: None })?;
    if solution.labels.is_empty() {
        solution.lower_bound = Some(solution.energy - 2.0 * f64::EPSILON * solution.energy.abs());
    }
    Ok(solution)
}
