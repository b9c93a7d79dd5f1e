//! Primal-dual Newton steps towards the analytic centre, from a point that need not be inside.
//!
//! Each side has a positive slack s, which may exceed its true slack, and a multiplier z. The
//! steps aim to remove the excess, to balance the multipliers, and to make every s·z equal to 1.
//! If some sides are tight all over the body, their slacks fall to 0 and their multipliers grow.

use nalgebra::DVector;
use shiftbench_base::{Result, Work};

use super::hessian::Hessian;
use super::system::{Bounds, Side};
use super::tableau::Tableau;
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

/// The square root of each variable's weight in the Hessian.
pub(super) fn factors(barriers: &[Barrier], variables: usize) -> Vec<f64> {
    let mut factors = vec![0.0f64; variables];
    for barrier in barriers {
        let root = (barrier.multiplier * barrier.slack).sqrt() / barrier.slack;
        let factor = &mut factors[barrier.side.variable];
        *factor = if *factor == 0.0 { root } else { factor.hypot(root) };
    }
    factors
}

/// Takes one step, and updates the variables' values and the barriers.
pub(super) fn step(
    tableau: &Tableau,
    barriers: &mut [Barrier],
    values: &mut [f64],
    work: &mut Work,
) -> Result<Step> {
    let hessian = Hessian::new(tableau, &factors(barriers, values.len()), work)?;
    let newton = Newton { tableau, hessian: &hessian, barriers, values };
    let direction = newton.direction();
    *work += tableau.product_work().times(4);
    let (primal, dual) = direction.lengths();
    let is_centred = direction.ends_at_centre();
    for (&variable, change) in tableau.nonbasic.iter().zip(&direction.nonbasic) {
        values[variable] += primal * change;
    }
    tableau.complete(values);
    let wanted = barriers.iter().zip(&direction.slacks).map(|(b, rate)| b.slack * rate).collect();
    for (index, barrier) in barriers.iter_mut().enumerate() {
        barrier.slack *= 1.0 + primal * direction.slacks[index];
        barrier.multiplier *= 1.0 + dual * direction.multipliers[index];
    }
    Ok(Step { is_centred, hessian, length: primal, wanted })
}

/// The linearised equations at one iterate.
struct Newton<'a> {
    tableau: &'a Tableau,
    hessian: &'a Hessian,
    barriers: &'a [Barrier],
    values: &'a [f64],
}

struct Direction {
    nonbasic: DVector<f64>,
    /// Each slack's change as a share of itself.
    slacks: Vec<f64>,
    /// Each multiplier's change as a share of itself.
    multipliers: Vec<f64>,
}

impl Newton<'_> {
    /// The step that would bring each product s·z to 1, but for terms of second order.
    fn direction(&self) -> Direction {
        let excess = |barrier: &Barrier| 1.0 - barrier.true_slack(self.values) / barrier.slack;
        let mut pushes = vec![0.0; self.values.len()];
        for barrier in self.barriers {
            let push = 1.0 / barrier.slack + barrier.multiplier * excess(barrier) - barrier.penalty;
            pushes[barrier.side.variable] += barrier.side.sign * push;
        }
        let nonbasic = self.hessian.solve(self.tableau.rows.transposed_times(&pushes));
        let slack_rate = |barrier: &Barrier| {
            let change = self.tableau.rows.dot(barrier.side.variable, nonbasic.as_slice());
            barrier.side.sign * change / barrier.slack - excess(barrier)
        };
        let slacks: Vec<f64> = self.barriers.iter().map(slack_rate).collect();
        let multipliers = (self.barriers.iter().zip(&slacks))
            .map(|(barrier, rate)| 1.0 / (barrier.slack * barrier.multiplier) - 1.0 - rate)
            .collect();
        Direction { nonbasic, slacks, multipliers }
    }
}

impl Direction {
    /// Whether the whole step is short, and leaves the products s·z all but 1.
    fn ends_at_centre(&self) -> bool {
        let rates = self.slacks.iter().zip(&self.multipliers);
        let misses = rates.clone().map(|(slack, multiplier)| (slack * multiplier).powi(2));
        misses.sum::<f64>() < CENTRED.powi(2)
            && rates.clone().all(|(slack, multiplier)| slack.abs().max(multiplier.abs()) < SHORT)
    }

    /// The lengths of the primal and the dual step.
    fn lengths(&self) -> (f64, f64) {
        let length = |rates: &[f64]| {
            TO_BOUNDARY / rates.iter().fold(TO_BOUNDARY, |most, rate| most.max(-rate))
        };
        (length(&self.slacks), length(&self.multipliers))
    }
}
