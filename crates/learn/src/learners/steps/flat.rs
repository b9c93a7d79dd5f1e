//! The obvious engine, written to be as fast as an array allows: the baseline for the tree.

use std::ops::Range;

use rand::RngExt;
use shiftbench_base::simd::dispatch;
use shiftbench_base::{Result, Rng, SimdLevel, Work};

use super::{RuleState, Update};
use crate::learners::lazy_tree::Shares;
use crate::learners::{Engine, Round, Rule};
use crate::payoff::{ExactWidths, Payoff};
use crate::support::wide::{Magnitude, Wide};

/// All three learners on step functions, exactly, in sorted arrays with vectorised loops.
///
/// Round t costs O(kt) for k pieces.
pub struct Flat {
    state: RuleState,
    masses: Masses,
    simd: SimdLevel,
}

enum Masses {
    Plain(Arrays<f64>),
    /// These branch on their exponents, so no instruction set would make them faster.
    Wide(Arrays<Wide>),
}

struct Arrays<N> {
    /// The start of each piece, and then the end of the last.
    edges: Vec<f64>,
    p: Vec<N>,
    /// Empty if nothing is shared.
    q: Vec<N>,
    visits: usize,
}

impl Flat {
    /// The uniform density on an interval.
    pub fn new(domain: Range<f64>, rule: Rule) -> Result<Self> {
        let q = if rule.share() > 0.0 { vec![1.0] } else { Vec::new() };
        let arrays = Arrays { edges: vec![domain.start, domain.end], p: vec![1.0], q, visits: 0 };
        let state = RuleState::new(domain, rule)?;
        Ok(Self { state, masses: Masses::Plain(arrays), simd: SimdLevel::best() })
    }
}

impl Engine for Flat {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let uniform = rng.random();
        let piece = match &mut self.masses {
            Masses::Plain(arrays) => dispatch!(self.simd, |_simd| choose(arrays, uniform)),
            Masses::Wide(arrays) => choose(arrays, uniform),
        };
        point.fill(self.state.uniform_in(piece, rng));
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let update = self.state.open(payoff)?;
        if let Masses::Plain(Arrays { edges, p, q, visits }) = &self.masses
            && self.state.needs_wide_numbers(&update)
        {
            let [p, q] = [p, q].map(|masses| masses.iter().copied().map(Wide::of).collect());
            self.masses = Masses::Wide(Arrays { edges: edges.clone(), p, q, visits: *visits });
        }
        let round = match &mut self.masses {
            Masses::Plain(arrays) => {
                dispatch!(self.simd, |_simd| play(arrays, &self.state, &update))
            }
            Masses::Wide(arrays) => play(arrays, &self.state, &update),
        };
        self.state.close(&update);
        Ok(round)
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        self.state.check(payoff).map(drop)
    }

    fn use_widths(&mut self, widths: &ExactWidths) -> Result<()> {
        self.state.use_widths(widths)
    }

    fn work(&self) -> Work {
        match &self.masses {
            Masses::Plain(arrays) => Work::nodes(arrays.visits),
            Masses::Wide(arrays) => Work::nodes(arrays.visits),
        }
    }
}

/// A sum in enough independent parts to fill the vector units.
#[inline(always)]
fn sum<N: Magnitude>(masses: &[N]) -> N {
    let (blocks, rest) = masses.as_chunks::<32>();
    let mut parts = [N::ZERO; 32];
    for block in blocks {
        for lane in 0..32 {
            parts[lane] = parts[lane] + block[lane];
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            parts[lane] = parts[lane] + parts[lane + half];
        }
    }
    rest.iter().fold(parts[0], |sum, &mass| sum + mass)
}

#[inline(always)]
fn choose<N: Magnitude>(arrays: &mut Arrays<N>, mut target: f64) -> (f64, f64) {
    let mut span = 0..arrays.p.len();
    // Coarse to fine, so that most of the scan is vector sums.
    for stride in [1024, 32, 1] {
        let mut chosen = span.start;
        for (index, run) in arrays.p[span.clone()].chunks(stride).enumerate() {
            let weight = if let [mass] = run { mass.get() } else { sum(run).get() };
            arrays.visits += run.len();
            if weight > 0.0 {
                chosen = span.start + index * stride;
            }
            if target < weight {
                break;
            }
            target -= weight;
        }
        span = chosen..span.end.min(chosen + stride);
    }
    (arrays.edges[span.start], arrays.edges[span.end])
}

#[inline(always)]
fn play<N: Magnitude>(arrays: &mut Arrays<N>, state: &RuleState, update: &Update) -> Round {
    let rate = update.rate;
    let share = state.rule.share();
    let mut starts: Vec<_> =
        update.pieces.iter().map(|piece| arrays.cut(piece.start, state)).collect();
    starts.push(arrays.p.len());
    let gain = |payoff: f64| N::exp(rate * (payoff - update.most));

    let mut total = N::ZERO;
    let mut expected_payoff = 0.0;
    for (piece, span) in update.pieces.iter().zip(starts.windows(2)) {
        let mass = sum(&arrays.p[span[0]..span[1]]);
        total = total + mass * gain(piece.payoff);
        expected_payoff += mass.get() * piece.payoff;
    }
    let stay = N::of(1.0 - share) / total;
    let shared = N::of(share);
    let [newest, kept] = state.blends.weights::<N>();
    for (piece, span) in update.pieces.iter().zip(starts.windows(2)) {
        let factor = stay * gain(piece.payoff);
        let p = &mut arrays.p[span[0]..span[1]];
        if share == 0.0 {
            for p in p {
                *p = factor * *p;
            }
        } else if state.rule.discount().is_none() {
            for (p, &q) in p.iter_mut().zip(&arrays.q[span[0]..]) {
                *p = factor * *p + shared * q;
            }
        } else {
            for (p, q) in p.iter_mut().zip(&mut arrays.q[span[0]..]) {
                *p = factor * *p + shared * *q;
                *q = newest * *p + kept * *q;
            }
        }
    }
    arrays.visits += 2 * arrays.p.len();
    Round { expected_payoff, log_weight: total.ln() + rate * update.most }
}

impl<N: Magnitude> Arrays<N> {
    /// Makes a piece start at `cut`, and returns its index.
    fn cut(&mut self, cut: f64, state: &RuleState) -> usize {
        let index = self.edges.partition_point(|&edge| edge < cut);
        if self.edges[index] > cut {
            let [left, right] = state.shares::<N>(self.edges[index - 1], cut, self.edges[index]);
            self.edges.insert(index, cut);
            for masses in [&mut self.p, &mut self.q].into_iter().filter(|masses| !masses.is_empty())
            {
                masses.insert(index, masses[index - 1] * right);
                masses[index - 1] = masses[index - 1] * left;
            }
            self.visits += self.p.len() - index;
        }
        index
    }
}
