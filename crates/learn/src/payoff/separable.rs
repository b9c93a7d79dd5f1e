//! Streams that are sums of functions of one coordinate each, in some axes. These have exact
//! answers in any dimension.

use itertools::Itertools;
use shiftbench_base::sorting::sorted;
use shiftbench_polytope::internal::AffineFrame;

use super::Stream;
use super::aligned::{Aligner, DUST, Parabola};

/// A stream on a box, in the coordinates of the unit cube.
#[expect(missing_debug_implementations, reason = "it is no part of the documented API")]
pub struct Separable {
    pub(crate) frame: AffineFrame,
    pub(crate) rounds: usize,
    pub(crate) components: Vec<Component>,
}

/// The part of every round's payoff that depends on one coordinate.
#[derive(Clone, Default)]
pub(crate) struct Component {
    /// In order of round.
    arcs: Vec<Arc>,
}

/// A parabola on part of [0, 1].
#[derive(Clone, Copy)]
pub(crate) struct Arc {
    pub round: usize,
    pub from: f64,
    pub to: f64,
    pub shape: Parabola,
}

impl Stream {
    /// The stream as a sum of functions of one coordinate each. `None` unless the domain is a box
    /// and every term keeps to its axes.
    #[doc(hidden)]
    pub fn as_separable(&self) -> Option<Separable> {
        let aligner = Aligner::new(self.domain(), DUST)?;
        let mut components = vec![Component::default(); self.domain().dimension()];
        for (round, payoff) in self.payoffs().enumerate() {
            for term in payoff.terms()?.iter() {
                for patch in aligner.patches(term)? {
                    let axis = patch.axes().dedup().at_most_one().ok()?.unwrap_or(0);
                    let [from, to] = patch.limits_on(axis);
                    components[axis].arcs.push(Arc { round, from, to, shape: patch.shape });
                }
            }
        }
        Some(Separable { frame: aligner.frame, rounds: self.rounds(), components })
    }
}

impl Separable {
    /// The widest range of one round's payoffs.
    pub(crate) fn range(&self) -> f64 {
        let range =
            |round| self.components.iter().map(|component| component.range(round)).sum::<f64>();
        (0..self.rounds).map(range).fold(0.0, f64::max)
    }
}

impl Component {
    pub fn arcs(&self, rounds: std::ops::Range<usize>) -> &[Arc] {
        let [start, end] = [rounds.start, rounds.end]
            .map(|round| self.arcs.partition_point(|arc| arc.round < round));
        &self.arcs[start..end]
    }

    pub fn range(&self, round: usize) -> f64 {
        let sum = Sum::of(self.arcs(round..round + 1));
        let lowest = |(from, to, shape): (f64, f64, Parabola)| shape.at(from).min(shape.at(to));
        sum.peak().1 - sum.pieces().map(lowest).fold(f64::INFINITY, f64::min)
    }
}

/// A sum of arcs whose ends are known in advance.
#[derive(Clone)]
pub(crate) struct Sum {
    edges: Vec<f64>,
    /// How the sum's coefficients change at each edge.
    changes: Vec<[f64; 3]>,
}

impl Sum {
    /// Zero, with room for these arcs.
    pub fn over(arcs: &[Arc]) -> Self {
        let mut edges = sorted(arcs.iter().flat_map(|arc| [arc.from, arc.to]).chain([0.0, 1.0]));
        // A sliver between two spellings of one cut would pay both sides, or neither.
        edges.dedup_by(|next, kept| *next - *kept < 1e-13);
        Self { changes: vec![[0.0; 3]; edges.len()], edges }
    }

    pub fn of(arcs: &[Arc]) -> Self {
        let mut sum = Self::over(arcs);
        sum.add(arcs);
        sum
    }

    pub fn len(&self) -> usize {
        self.edges.len() - 1
    }

    pub fn add(&mut self, arcs: &[Arc]) {
        for arc in arcs {
            for (end, sign) in [(arc.from, 1.0), (arc.to, -1.0)] {
                let change = &mut self.changes[self.edges.partition_point(|&edge| edge <= end) - 1];
                (0..3).for_each(|power| change[power] += sign * arc.shape.0[power]);
            }
        }
    }

    fn pieces(&self) -> impl Iterator<Item = (f64, f64, Parabola)> {
        let mut shape = Parabola::default();
        self.edges.array_windows().zip(&self.changes).map(move |(&[from, to], change)| {
            (0..3).for_each(|power| shape.0[power] += change[power]);
            (from, to, shape)
        })
    }

    /// Where the sum is highest, and its supremum. A place at the edge of a piece is moved just
    /// inside it, as the edge itself may belong to the neighbour.
    pub fn peak(&self) -> (f64, f64) {
        let mut best = (0.0, f64::NEG_INFINITY);
        for (from, to, shape) in self.pieces() {
            let [_, slope, bend] = shape.0;
            let top = match (slope <= bend * from, slope >= bend * to) {
                (true, _) => from,
                (_, true) => to,
                _ => slope / bend,
            };
            if shape.at(top) > best.1 {
                let margin = f64::min(1e-11, (to - from) / 4.0);
                best = (top.max(from + margin).min(to - margin), shape.at(top));
            }
        }
        best
    }
}
