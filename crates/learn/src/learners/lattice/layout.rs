//! The cells into which a stream's cuts divide a box, and the nodes that stand for them.

use itertools::Itertools;
use shiftbench_base::sorting::{sorted, sorted_by};

use crate::learners::Rule;
use crate::payoff::history::SLIVER;
use crate::payoff::{Aligner, Patch, Stream};

/// The most that the log-density may change across a bin. Two Gauss nodes then integrate it to
/// 10⁻⁶.
const MAX_RISE: f64 = 0.25;
/// Costs, in updates of one node. They were measured with AVX-512.
const COST_OF_A_BLOCK: f64 = 16.0;
const COST_OF_A_PATCH: f64 = 0.25;
const COST_OF_SHARING: f64 = 2.0;

/// What a stream asks of the lattice, whatever the rule.
pub(super) struct Layout {
    pub aligner: Aligner,
    pub axes: Vec<Axis>,
    rounds: usize,
}

pub(super) struct Axis {
    /// Its cuts and its ends, in order.
    pub edges: Vec<f64>,
    /// A bound on the slope of the sum of all the payoffs.
    steepness: f64,
    /// The patches that vary along it.
    patches: usize,
    /// The least axis that some chain of patches ties it to.
    root: usize,
}

/// A point of one axis, and the interval that it stands for.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub at: f64,
    pub from: f64,
    pub width: f64,
}

/// Groups of axes, such that each restart's density is a product over the groups.
pub(super) struct Plan {
    pub blocks: Vec<Vec<usize>>,
    /// Whether each restart has a density of its own. Otherwise one density holds them all, which
    /// takes a single block unless nothing is shared.
    pub keeps_restarts: bool,
    /// The nodes that are held at the end of the game.
    pub size: f64,
    /// Of an average round, in updates of one node.
    pub cost: f64,
}

impl Layout {
    /// `None` unless the domain is a box and every term keeps to its axes.
    pub fn of(stream: &Stream) -> Option<Self> {
        let aligner = Aligner::new(stream.domain(), SLIVER)?;
        let axis = |root| Axis { edges: vec![0.0, 1.0], steepness: 0.0, patches: 0, root };
        let mut axes = (0..aligner.frame.dimension()).map(axis).collect_vec();
        for payoff in stream.payoffs() {
            for term in payoff.terms()?.iter() {
                aligner.patches(term)?.iter().for_each(|patch| admit(&mut axes, patch));
            }
        }
        for axis in &mut axes {
            axis.edges = sorted(axis.edges.drain(..));
            axis.edges.dedup_by(|next, kept| *next - *kept <= SLIVER);
        }
        Some(Self { aligner, axes, rounds: stream.rounds() })
    }

    /// The cheapest way to follow a rule.
    pub fn plan(&self, rule: Rule) -> Plan {
        let used = (0..self.axes.len()).filter(|&axis| self.axes[axis].patches > 0);
        let by_root = sorted_by(used.clone(), |&axis| self.axes[axis].root as f64);
        let groups = by_root.chunk_by(|&a, &b| self.axes[a].root == self.axes[b].root);
        let groups = groups.map(<[usize]>::to_vec).collect_vec();
        let whole = self.plan_with(rule, vec![used.collect()], false);
        if groups.len() < 2 || rule.discount().is_some() && rule.share() > 0.0 {
            return whole;
        }
        let product = self.plan_with(rule, groups, rule.share() > 0.0);
        if product.cost < whole.cost { product } else { whole }
    }

    fn plan_with(&self, rule: Rule, blocks: Vec<Vec<usize>>, keeps_restarts: bool) -> Plan {
        let rounds = self.rounds.max(1) as f64;
        let restarts = if keeps_restarts { rounds } else { 1.0 };
        let sharing = if keeps_restarts || rule.share() == 0.0 { 0.0 } else { COST_OF_SHARING };
        let mut size = 0.0;
        let mut cost = 0.0;
        for block in &blocks {
            let axes = || block.iter().map(|&axis| &self.axes[axis]);
            let nodes: f64 = axes().map(|axis| axis.node_count(rule.learning_rate())).product();
            let patches = axes().map(|axis| axis.patches as f64).sum::<f64>() / rounds;
            size += restarts * (nodes + COST_OF_A_BLOCK);
            cost += 0.5 * (restarts + 1.0) * (nodes + COST_OF_A_BLOCK);
            cost += nodes * (sharing + COST_OF_A_PATCH * patches);
        }
        Plan { blocks, keeps_restarts, size, cost }
    }
}

fn admit(axes: &mut [Axis], patch: &Patch) {
    patch.limits.iter().for_each(|&(axis, ends)| axes[axis].edges.extend(ends));
    if let Some(axis) = patch.axis {
        let [_, slope, bend] = patch.shape.0;
        axes[axis].steepness += slope.abs().max((slope - bend).abs());
    }
    let Some(first) = patch.axes().next() else { return };
    for axis in patch.axes().dedup() {
        axes[axis].patches += 1;
        let roots = [axes[first].root, axes[axis].root];
        if roots[0] != roots[1] {
            let tied = axes.iter_mut().filter(|other| roots.contains(&other.root));
            tied.for_each(|other| other.root = roots[0].min(roots[1]));
        }
    }
}

impl Axis {
    pub fn is_level(&self) -> bool {
        self.steepness == 0.0
    }

    fn bins(&self, width: f64, rate: f64) -> f64 {
        (rate * self.steepness * width / MAX_RISE).ceil().max(1.0)
    }

    fn node_count(&self, rate: f64) -> f64 {
        let bins: f64 = self.edges.array_windows().map(|[a, b]| self.bins(b - a, rate)).sum();
        if self.is_level() { bins } else { 2.0 * bins }
    }

    /// One node for each cell if the payoffs are level there, and otherwise two for each bin.
    pub fn nodes(&self, rate: f64) -> Vec<Node> {
        let mut nodes = Vec::new();
        for &[start, end] in self.edges.array_windows() {
            if self.is_level() {
                nodes.push(Node { at: start.midpoint(end), from: start, width: end - start });
                continue;
            }
            let bins = self.bins(end - start, rate);
            let width = 0.5 * (end - start) / bins;
            for bin in 0..bins as usize {
                let middle = start + (2 * bin + 1) as f64 * width;
                let arm = width / 3f64.sqrt();
                nodes.push(Node { at: middle - arm, from: middle - width, width });
                nodes.push(Node { at: middle + arm, from: middle, width });
            }
        }
        nodes
    }

    pub fn has_edge(&self, place: f64) -> bool {
        let next = self.edges.partition_point(|&edge| edge < place - SLIVER);
        self.edges.get(next).is_some_and(|&edge| edge <= place + SLIVER)
    }
}
