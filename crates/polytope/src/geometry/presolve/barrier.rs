//! Primal-dual Newton steps towards the analytic centre, from a point that need not be inside.
//!
//! Each side has a positive slack s, which may exceed its true slack, and a multiplier z. The
//! steps aim to remove the excess, to balance the multipliers, and to make every s·z equal to 1.
//! If some sides are tight all over the body, their slacks fall to 0 and their multipliers grow.

use nalgebra::DVector;
use shiftbench_base::{Result, progress};

use super::hessian::Hessian;
use super::search::Search;
use super::system::{Bounds, Side};
use crate::geometry::rounding::CENTRED;

/// A step goes at most this share of the way to the nearest zero of a slack or a multiplier.
const TO_BOUNDARY: f64 = 0.9;
/// A step is short if it changes no slack or multiplier by more than this share. The multipliers
/// then balance, which proves that the centre exists, and the Hessian is still nearly right.
const SHORT: f64 = 0.3;

/// A side, and its part of the iterate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Barrier {
    pub side: Side,
    pub slack: f64,
    pub multiplier: f64,
    /// The slope of a penalty on the slack, which keeps the centre of an unbounded body finite.
    pub penalty: f64,
}

impl Barrier {
    /// A barrier that starts from the given slack. Only a variable that can run away is penalised.
    pub fn new(side: Side, bounds: Bounds, slack: f64) -> Self {
        let penalty = if bounds.is_finite() { 0.0 } else { 0.1 / slack };
        Self { side, slack, multiplier: slack.recip(), penalty }
    }

    pub fn true_slack(&self, values: &[f64]) -> f64 {
        self.side.sign * (values[self.side.variable] - self.side.bound)
    }
}

/// What a step found.
pub(super) struct Step {
    /// The step was so short that the point is now the centre, which therefore exists.
    pub is_centred: bool,
    pub hessian: Hessian,
    /// The share of the Newton step that the slacks took.
    pub length: f64,
    /// The change in each slack that the whole Newton step would have made.
    pub wanted: Vec<f64>,
}

/// The changes that a Newton step makes to a barrier, each as a share of what it changes.
struct Rates {
    slack: f64,
    multiplier: f64,
}

impl Search<'_> {
    /// The square root of each variable's weight in the Hessian.
    pub(super) fn factors(&self) -> Vec<f64> {
        let mut factors = vec![0.0f64; self.values.len()];
        for barrier in &self.barriers {
            let root = (barrier.multiplier * barrier.slack).sqrt() / barrier.slack;
            let factor = &mut factors[barrier.side.variable];
            *factor = if *factor == 0.0 { root } else { factor.hypot(root) };
        }
        factors
    }

    /// Takes one step, and updates the variables' values and the barriers.
    pub(super) fn step(&mut self) -> Result<Step> {
        progress::advance(1);
        let hessian = Hessian::new(&self.tableau, &self.factors(), self.work)?;
        let (changes, rates) = self.newton_step(&hessian);
        *self.work += self.tableau.product_work().times(4);
        let primal = length(rates.iter().map(|rates| rates.slack));
        let dual = length(rates.iter().map(|rates| rates.multiplier));
        for (&variable, change) in self.tableau.nonbasic.iter().zip(&changes) {
            self.values[variable] += primal * change;
        }
        self.tableau.complete(&mut self.values);
        let wanted =
            self.barriers.iter().zip(&rates).map(|(b, rates)| b.slack * rates.slack).collect();
        for (barrier, rates) in self.barriers.iter_mut().zip(&rates) {
            barrier.slack *= 1.0 + primal * rates.slack;
            barrier.multiplier *= 1.0 + dual * rates.multiplier;
        }
        Ok(Step { is_centred: ends_at_centre(&rates), hessian, length: primal, wanted })
    }

    /// The changes to the nonbasic variables and to the barriers that would bring each product s·z
    /// to 1, but for terms of second order.
    fn newton_step(&self, hessian: &Hessian) -> (DVector<f64>, Vec<Rates>) {
        let excess = |barrier: &Barrier| 1.0 - barrier.true_slack(&self.values) / barrier.slack;
        let mut pushes = vec![0.0; self.values.len()];
        for barrier in &self.barriers {
            let push = 1.0 / barrier.slack + barrier.multiplier * excess(barrier) - barrier.penalty;
            pushes[barrier.side.variable] += barrier.side.sign * push;
        }
        let changes = hessian.solve(self.tableau.rows.transposed_times(&pushes));
        let rates = |barrier: &Barrier| {
            let change = self.tableau.rows.dot(barrier.side.variable, changes.as_slice());
            let slack = barrier.side.sign * change / barrier.slack - excess(barrier);
            Rates { slack, multiplier: 1.0 / (barrier.slack * barrier.multiplier) - 1.0 - slack }
        };
        let rates = self.barriers.iter().map(rates).collect();
        (changes, rates)
    }
}

/// The share of a step that keeps positive whatever it changes at these rates.
fn length(rates: impl Iterator<Item = f64>) -> f64 {
    TO_BOUNDARY / rates.fold(TO_BOUNDARY, |most, rate| most.max(-rate))
}

/// Whether the whole step is short, and leaves the products s·z all but 1.
fn ends_at_centre(rates: &[Rates]) -> bool {
    let misses = rates.iter().map(|rates| (rates.slack * rates.multiplier).powi(2));
    misses.sum::<f64>() < CENTRED.powi(2)
        && rates.iter().all(|rates| rates.slack.abs().max(rates.multiplier.abs()) < SHORT)
}
