//! One move on any energy, as a binary energy for `cocut-qpbo`.
//!
//! A *mover* is a variable with a valid proposal. Infinite pair costs become a finite penalty, and
//! each label cost becomes an auxiliary variable (Delong, Osokin, Isack and Boykov, IJCV 2012).

use std::iter::zip;

use cocut_core::progress::Observer;
use cocut_flow::Total;
use cocut_qpbo::{Energy, GridEnergy, Options, Progress, minimize_from_with};

use crate::cost::Score;
use crate::energy::{Model, Topology};
use crate::{Error, Label, Result, StopReason, Wide};

const FIXED: u32 = u32::MAX;

/// A pair term of two variables that may move: `costs[first moves][second moves]`.
struct Term<W> {
    edge: u32,
    ends: [u32; 2],
    costs: [[W; 2]; 2],
}

/// Builds and solves the binary energy of a move.
pub struct BinaryMoveSolver<'m, W: Wide> {
    pub model: &'m Model<'m, W>,
    ordered: bool,
    truncate: bool,
    /// The variables whose proposal is allowed and differs from their label.
    movers: Vec<usize>,
    /// Each variable's index in `movers`, or [`FIXED`].
    indices: Vec<u32>,
    /// Each mover's costs of keeping and changing its label, including edges to fixed variables.
    unaries: Vec<[Score<W>; 2]>,
    terms: Vec<Term<W>>,
}

/// A set with a label cost that the move may start or stop using.
struct SetTerm<W> {
    cost: W,
    /// The movers that use it if they stay, and those that use it if they move.
    users: [Vec<usize>; 2],
}

/// The outcome of one move.
pub struct MoveResult {
    /// Whether the labels changed, which lowered the energy.
    pub is_improved: bool,
    /// Whether the binary solver proved its choice optimal.
    pub is_optimal: bool,
    /// The duality gap of the binary energy, excluding the rounding error of its construction.
    pub gap: f64,
}

impl<'m, W: Wide> BinaryMoveSolver<'m, W> {
    pub fn new(model: &'m Model<'m, W>, ordered: bool, truncate: bool) -> Self {
        let indices = vec![FIXED; model.variable_count()];
        Self { model, ordered, truncate, movers: vec![], indices, unaries: vec![], terms: vec![] }
    }

    /// Applies the best move unless `observer` cancels. Returns whether the energy decreased.
    pub fn improve(
        &mut self,
        labels: &mut [Label],
        proposals: &[Label],
        observer: Observer<usize>,
    ) -> Result<bool> {
        let work = 20 * labels.len();
        let solution = self.solve(labels, proposals, &Options::default(), &mut |_| observer(&work));
        _ = observer(&(50 * (self.movers.len() + self.terms.len())));
        match solution {
            Err(Error::Qpbo(cocut_qpbo::Error::Stopped)) => Ok(false),
            solution => Ok(solution?.is_improved),
        }
    }

    /// Like [`improve`](Self::improve), with explicit QPBO `options`.
    pub fn solve(
        &mut self,
        labels: &mut [Label],
        proposals: &[Label],
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<MoveResult> {
        self.collect_terms(labels, proposals);
        let sets = self.collect_sets(labels, proposals);
        let (moves, is_optimal, gap) =
            self.run_qpbo(labels, proposals, &sets, options, observer)?;
        let [mut before, mut after] = [Score::default(); 2];
        for (costs, _) in zip(&self.unaries, &moves).filter(|(_, moves)| **moves) {
            (before, after) = (before + costs[0], after + costs[1]);
        }
        for Term { ends, costs, .. } in &self.terms {
            let [first, second] = ends.map(|end| usize::from(moves[end as usize]));
            if first + second > 0 {
                before += costs[0][0];
                after += costs[first][second];
            }
        }
        for SetTerm { cost, users: [staying, moving] } in &sets {
            let used = staying.iter().any(|&i| !moves[i]) || moving.iter().any(|&i| moves[i]);
            match (!staying.is_empty(), used) {
                (true, false) => before += *cost,
                (false, true) => after += *cost,
                _ => {}
            }
        }
        let better = after.improves_on(before);
        for (&variable, _) in zip(&self.movers, moves).filter(|(_, moves)| better && *moves) {
            labels[variable] = proposals[variable];
        }
        Ok(MoveResult { is_improved: better, is_optimal, gap })
    }

    /// How much rounding may have changed the energy of the last move's best choice.
    pub fn estimate_rounding_error(&self) -> f64 {
        let label_costs: f64 = self.model.label_costs.costs.iter().map(|c| c.to_f64()).sum();
        let penalty = self.compute_penalty(&[]).to_f64() + 2.0 * label_costs;
        let to_float = |score: Score<W>| score.value.to_f64() + penalty * score.violations as f64;
        // A large cost of moving fixes its variable before the cut, so it adds no error.
        let unary_magnitudes = (self.unaries.iter())
            .map(|&[stay, change]| to_float(stay).abs() + (-to_float(change)).max(0.0));
        let pair_costs = self.terms.iter().flat_map(|term| term.costs.as_flattened());
        let pair_magnitudes = pair_costs.map(|&cost| to_float(Score::new(cost)).abs());
        8.0 * W::EPSILON * (unary_magnitudes.chain(pair_magnitudes).sum::<f64>() + label_costs)
    }

    fn collect_terms(&mut self, labels: &[Label], proposals: &[Label]) {
        let model = self.model;
        self.movers.drain(..).for_each(|p| self.indices[p] = FIXED);
        self.unaries.clear();
        self.terms.clear();
        for (p, (&current, &proposal)) in zip(labels, proposals).enumerate() {
            if proposal != current && (proposal as usize) < model.unary.count(p) {
                let costs = [current, proposal].map(|label| Score::new(model.unary.cost(p, label)));
                if costs[1].violations == 0 {
                    self.indices[p] = self.movers.len() as u32;
                    self.movers.push(p);
                    self.unaries.push(costs);
                }
            }
        }
        let adjacency = model.adjacency();
        for (index, &p) in self.movers.iter().enumerate() {
            for &link in adjacency.links(p) {
                let q = link.other();
                let cost = |a, b| model.link_cost(p, link, a, b);
                if self.indices[q] == FIXED {
                    self.unaries[index][0] += cost(labels[p], labels[q]);
                    self.unaries[index][1] += cost(proposals[p], labels[q]);
                } else if !link.at_head() {
                    let costs = [
                        [cost(labels[p], labels[q]), cost(labels[p], proposals[q])],
                        [cost(proposals[p], labels[q]), cost(proposals[p], proposals[q])],
                    ];
                    let (edge, ends) = (link.edge() as u32, [index as u32, self.indices[q]]);
                    self.terms.push(Term { edge, ends, costs });
                }
            }
        }
    }

    fn collect_sets(&self, labels: &[Label], proposals: &[Label]) -> Vec<SetTerm<W>> {
        let all = &self.model.label_costs;
        let empty = |&cost| SetTerm { cost, users: [vec![], vec![]] };
        let mut sets: Vec<SetTerm<W>> = all.costs.iter().map(empty).collect();
        for (index, &variable) in self.movers.iter().enumerate().filter(|_| !all.is_empty()) {
            let both = [labels[variable], proposals[variable]].map(|label| all.sets_of(label));
            for side in 0..2 {
                let exclusive = both[side].iter().filter(|set| !both[1 - side].contains(set));
                exclusive.for_each(|&set| sets[set].users[side].push(index));
            }
        }
        // A set with any other user stays in use whatever the move does.
        let varies = |(set, users): &(SetTerm<W>, usize)| {
            set.users[0].len() == *users && set.users.iter().any(|users| !users.is_empty())
        };
        zip(sets, all.count_users(labels)).filter(varies).map(|(set, _)| set).collect()
    }

    /// A finite penalty that exceeds the sum of all finite costs.
    fn compute_penalty(&self, sets: &[SetTerm<W>]) -> W {
        let magnitude = |cost: &W| Score::new(*cost).value.to_f64().abs();
        let unary: f64 = self.unaries.iter().flatten().map(|score| magnitude(&score.value)).sum();
        let pairs: f64 =
            self.terms.iter().flat_map(|t| t.costs.as_flattened()).map(magnitude).sum();
        let all = unary + pairs + sets.iter().map(|set| magnitude(&set.cost)).sum::<f64>();
        let max_penalty = W::LIMIT / (self.model.adjacency().edge_count() + 1) as f64;
        W::from_f64(if all > 0.0 { (2.0 * all).min(max_penalty) } else { 1.0 })
    }

    /// Returns which movers change label, whether that is optimal, and the duality gap.
    fn run_qpbo(
        &self,
        labels: &[Label],
        proposals: &[Label],
        sets: &[SetTerm<W>],
        options: &Options,
        observer: Observer<Progress>,
    ) -> Result<(Vec<bool>, bool, f64)> {
        let hard = self.unaries.iter().flatten().any(|score| score.violations > 0)
            || self.terms.iter().any(|term| term.costs.as_flattened().contains(&W::INFINITE));
        let penalty = if hard { self.compute_penalty(sets) } else { W::ZERO };
        let penalize = |score: Score<W>| score.value + penalty * W::from(score.violations as u32);
        let table =
            |term: &Term<W>| term.costs.map(|row| row.map(|cost| penalize(Score::new(cost))));
        let mut deltas: Vec<W> =
            self.unaries.iter().map(|&[a, b]| penalize(b) - penalize(a)).collect();

        // Dead-end elimination: fix a variable if changing its label never lowers the energy.
        let mut bounds = deltas.clone();
        for term in &self.terms {
            let [[a, b], [c, d]] = table(term);
            bounds[term.ends[0] as usize] += (c - a).lesser(d - b);
            bounds[term.ends[1] as usize] += (b - a).lesser(d - c);
        }
        sets.iter().for_each(|set| set.users[0].iter().for_each(|&i| bounds[i] -= set.cost));
        let free: Vec<usize> = (0..bounds.len()).filter(|&i| bounds[i] < W::ZERO).collect();
        let mut moves = vec![false; self.movers.len()];
        if free.is_empty() {
            return Ok((moves, true, 0.0));
        }

        let variables = self.model.variable_count();
        let grid = match &self.model.structure.topology {
            Topology::Grid { shape, offsets } if shape.len() <= 3 && sets.is_empty() => {
                Some((shape, offsets)).filter(|_| variables > 256 && 4 * free.len() > variables)
            }
            _ => None,
        };
        let mut ids = vec![FIXED; self.movers.len()];
        let mut start = vec![false; if grid.is_some() { variables } else { free.len() }];
        for (rank, &index) in free.iter().enumerate() {
            let variable = self.movers[index];
            ids[index] = if grid.is_some() { variable } else { rank } as u32;
            start[ids[index] as usize] = self.ordered && proposals[variable] < labels[variable];
        }
        let (mut edges, mut pairs, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for term in &self.terms {
            let (costs, [p, q]) = (table(term), term.ends.map(|end| end as usize));
            match [ids[p], ids[q]] {
                [FIXED, FIXED] => {}
                [_, FIXED] => deltas[p] += costs[1][0] - costs[0][0],
                [FIXED, _] => deltas[q] += costs[0][1] - costs[0][0],
                ends => {
                    let ends = ends.map(|id| id as usize);
                    edges.push(term.edge as usize);
                    pairs.push(ends);
                    tables.push(self.orient_table(costs, ends.map(|id| start[id])));
                }
            }
        }
        let mut unaries = [vec![W::ZERO; start.len()], vec![W::ZERO; start.len()]];
        for &index in &free {
            let id = ids[index] as usize;
            unaries[usize::from(!start[id])][id] = deltas[index];
        }

        let [if_false, if_true] = unaries;
        let solution = match grid {
            Some((shape, offsets)) => {
                let mut energy = GridEnergy::new(shape, if_false, if_true)?;
                let mut planes = vec![vec![[[W::ZERO; 2]; 2]; variables]; offsets.len()];
                zip(edges, tables).for_each(|(e, t)| planes[e / variables][e % variables] = t);
                zip(offsets, planes).try_for_each(|(o, plane)| energy.add_tables(o, plane))?;
                minimize_from_with(&energy, &start, options, observer)?
            }
            None => {
                let mut energy = Energy::new(start.len())?;
                energy.add_unaries(&if_false, &if_true)?;
                energy.add_tables(&pairs, &tables)?;
                sets.iter().try_for_each(|set| add_set(&mut energy, &mut start, set, &ids))?;
                minimize_from_with(&energy, &start, options, observer)?
            }
        };
        for index in free {
            moves[index] = solution.labels[ids[index] as usize] != start[ids[index] as usize];
        }
        let gap =
            solution.lower_bound.map_or(f64::INFINITY, |bound| (solution.energy - bound).to_f64());
        Ok((moves, solution.stop == StopReason::Optimal, gap))
    }

    /// Reindexes `costs` by the binary labels, where `current` means no change, and truncates it if
    /// required.
    fn orient_table(&self, costs: [[W; 2]; 2], current: [bool; 2]) -> [[W; 2]; 2] {
        let [p, q] = current.map(usize::from);
        let mut table = [0, 1].map(|a| [0, 1].map(|b| costs[a ^ p][b ^ q]));
        let excess = table[0][0] + table[1][1] - table[0][1] - table[1][0];
        if self.truncate && excess > W::ZERO {
            let raised = usize::from(current == [false, true]);
            table[raised][1 - raised] += excess;
        }
        table
    }
}

/// Adds the auxiliary variable of a label cost, with an edge to each user of the set.
fn add_set<W: Wide>(
    energy: &mut Energy<W>,
    start: &mut Vec<bool>,
    set: &SetTerm<W>,
    ids: &[u32],
) -> Result<()> {
    if set.users[0].iter().any(|&index| ids[index] == FIXED) {
        return Ok(());
    }
    let mut users = Vec::new();
    for (side, indices) in set.users.iter().enumerate() {
        let free = indices.iter().filter(|&&index| ids[index] != FIXED).map(|&i| ids[i] as usize);
        users.extend(free.map(|id| (id, side ^ usize::from(start[id]))));
    }
    let Some(&(_, used)) = users.first() else { return Ok(()) };
    let auxiliary = energy.add_variables(1)?.start;
    start.push(set.users[0].is_empty() != (used == 1));
    let mut costs = [W::ZERO; 2];
    costs[used] = set.cost;
    energy.add_unary(auxiliary, costs[0], costs[1])?;
    for (id, using) in users {
        let mut table = [[W::ZERO; 2]; 2];
        table[using][1 - used] = set.cost;
        energy.add_table(id, auxiliary, table)?;
    }
    Ok(())
}
