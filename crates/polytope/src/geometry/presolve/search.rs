//! The interior-point search for the relative interior of a system, and then for its centre.
//!
//! The equations are eliminated again whenever the slacks have changed much, with the slacks as
//! the weights. That keeps the Hessian well conditioned however small some slacks become, and
//! puts the sides that are closing among the anchors, where a certificate needs them.
//!
//! A *side* is one finite bound of one variable, and an *anchor* is the side from which a nonbasic
//! variable is measured.

use shiftbench_base::{Culprit, Result, Work};

use super::barrier::{Barrier, Step};
use super::elimination::solve;
use super::hessian::Hessian;
use super::memory;
use super::system::{Bounds, Side, System};
use super::tableau::Tableau;

/// A step can shrink a slack tenfold, so this is room for the whole range of `f64`.
const MAX_STEPS: usize = 600;
/// The factor by which a slack may change before the basis is chosen again.
const DRIFT: f64 = 300.0;
/// A step shorter than this share of the Newton step makes no headway.
const STALL: f64 = 1e-2;
/// The search restarts after this many such steps. An empty body also stalls, and may need many
/// steps to show it, so each wait is longer than the last.
const RESTART_AFTER: [usize; 3] = [12, 48, 192];
/// A Cholesky pivot below this calls for a better basis.
const POOR_PIVOT: f64 = 1e-4;
/// A variable's weight is at most this many times the distance that it can move.
const HEADROOM: f64 = 100.0;
/// The point is inside once each true slack is this share of the slack that the barrier assumes.
const INSIDE: f64 = 0.1;
/// Before any step, no slack has shrunk towards rounding error, so a smaller share will do.
const INSIDE_AT_START: f64 = 1e-6;
/// Most bodies show within this many steps that they have a centre, and so that they are bounded.
const STEPS_BEFORE_BOUNDEDNESS_TEST: usize = 10;

/// A point that satisfies a system's equations, on its way to the inside.
pub(super) struct Search<'a> {
    /// Each side found to be tight has fixed its variable.
    pub system: System,
    pub tableau: Tableau,
    /// The sides of the variables that can move.
    pub barriers: Vec<Barrier>,
    pub values: Vec<f64>,
    /// The sides that the certificates so far have rested on.
    pub cited: Vec<Side>,
    magnitudes: Vec<f64>,
    /// Each variable's least slack when the basis was chosen.
    slacks_at_basis: Vec<f64>,
    pub work: &'a mut Work,
}

impl<'a> Search<'a> {
    /// Starts at the origin, as far as the columns' bounds and the equalities allow.
    pub fn new(system: System, work: &'a mut Work) -> Result<Self> {
        let magnitudes = system.magnitudes();
        let starts = system.bounds.iter().zip(&magnitudes);
        let mut values: Vec<f64> = starts.map(|(&bounds, &size)| start(bounds, size)).collect();
        // The user's own axes are kept for as long as they serve, since they need no elimination.
        let mut weights = magnitudes.clone();
        weights[system.columns..].fill(f64::INFINITY);
        let tableau = solve(&system, &weights, &[], work)?;
        // On the public models, about one side of each variable that can move is kept in the end.
        let is_kept = |&(variable, &bounds): &(usize, &Bounds)| {
            bounds != Bounds::FREE && !tableau.row(variable).is_empty()
        };
        let rows = system.bounds.iter().enumerate().filter(is_kept).count();
        memory::check(rows, system.columns, tableau.dimension(), system.memory)?;
        tableau.complete(&mut values);
        let barrier = |side: Side| {
            let slack = (values[side.variable] - side.bound).abs().max(magnitudes[side.variable]);
            Barrier::new(side, system.bounds[side.variable], slack)
        };
        let barriers = system.sides().map(barrier).collect();
        let mut search = Self {
            system,
            tableau,
            barriers,
            values,
            cited: Vec::new(),
            magnitudes,
            slacks_at_basis: Vec::new(),
            work,
        };
        search.slacks_at_basis = search.least_slacks();
        Ok(search)
    }

    /// Moves strictly inside every side that is not tight all over the body.
    pub fn find_interior(&mut self) -> Result<()> {
        while !self.advance()? {}
        Ok(())
    }

    /// Takes steps until the point is inside, or a certificate has fixed more variables. Says
    /// whether it is inside.
    pub fn advance(&mut self) -> Result<bool> {
        self.drop_constant_sides()?;
        let is_at_start = self.tableau.anchors.iter().all(Option::is_none);
        let mut stalls = 0;
        for count in 0..MAX_STEPS {
            if self.is_inside(if is_at_start && count == 0 { INSIDE_AT_START } else { INSIDE }) {
                self.reset_barriers();
                return Ok(true);
            }
            if self.fix_tight_sides()? {
                return Ok(false);
            }
            let step = self.step()?;
            if step.length < STALL {
                stalls += 1;
                if RESTART_AFTER.contains(&stalls) {
                    self.restart(&step.wanted);
                }
            }
            if step.hessian.least_pivot() < POOR_PIVOT || self.has_drifted() {
                self.choose_basis()?;
            }
        }
        Err(Culprit::Body
            .ill_conditioned("the search for a point inside the body does not converge"))
    }

    fn is_inside(&self, share: f64) -> bool {
        self.barriers.iter().all(|barrier| barrier.true_slack(&self.values) > share * barrier.slack)
    }

    /// Moves from inside to the analytic centre, and returns the Hessian there.
    ///
    /// Returns `None` and stays where it was if the body is unbounded.
    pub fn find_centre(&mut self) -> Result<Option<Hessian>> {
        let start = self.values.clone();
        self.reset_barriers();
        self.barriers.iter_mut().for_each(|barrier| barrier.penalty = 0.0);
        let columns = &self.system.bounds[..self.system.columns];
        let mut is_known_bounded = columns.iter().all(|bounds| bounds.is_finite());
        let mut has_new_basis = false;
        for count in 0..MAX_STEPS {
            let Step { is_centred, hessian, .. } = self.step()?;
            // If a new basis still has a poor pivot, another would too.
            let needs_basis = hessian.least_pivot() < POOR_PIVOT && !has_new_basis;
            if is_centred && !needs_basis && !hessian.is_singular() {
                self.reset_barriers();
                return Ok(Some(hessian));
            }
            if !is_known_bounded && (needs_basis || count == STEPS_BEFORE_BOUNDEDNESS_TEST) {
                if !unbounded_columns(&self.system, self.work)?.is_empty() {
                    self.values = start;
                    self.reset_barriers();
                    return Ok(None);
                }
                is_known_bounded = true;
            }
            if needs_basis {
                self.choose_basis()?;
            }
            has_new_basis = needs_basis;
        }
        Err(Culprit::Body.ill_conditioned("the search for the body's centre does not converge"))
    }

    /// Fixes the variable of each side at that side's bound.
    pub fn fix(&mut self, sides: &[Side]) -> Result<()> {
        let weights = self.weights();
        sides.iter().for_each(|side| self.system.bounds[side.variable] = Bounds::at(side.bound));
        self.barriers.retain(|barrier| !self.system.bounds[barrier.side.variable].is_fixed());
        self.slacks_at_basis = self.least_slacks();
        // Each variable's anchor is its nearest side, or the first of two that are as near.
        let mut anchors = vec![None; self.values.len()];
        for &Barrier { side, slack, .. } in &self.barriers {
            if slack == self.slacks_at_basis[side.variable] {
                anchors[side.variable].get_or_insert(side);
            }
        }
        self.tableau = solve(&self.system, &weights, &anchors, self.work)?;
        self.tableau.complete(&mut self.values);
        self.drop_constant_sides()
    }

    /// Eliminates the equations afresh, so that the variables nearest their bounds are nonbasic.
    pub fn choose_basis(&mut self) -> Result<()> {
        self.fix(&[])
    }

    /// The value of a column, which is exactly its bound if it cannot leave it.
    pub fn column_value(&self, column: usize) -> f64 {
        let Bounds { lower, upper } = self.system.bounds[column];
        let is_stuck_at = |&bound: &f64| {
            bound.is_finite()
                && self.tableau.row(column).is_empty()
                && self.tableau.slack_at_anchors(Side { variable: column, sign: 1.0, bound }) == 0.0
        };
        // Adding zero turns −0 into 0.
        [lower, upper].into_iter().find(is_stuck_at).unwrap_or(self.values[column]) + 0.0
    }

    /// Starts again with slacks as large as the changes that they need, since a search that
    /// starts from slacks that are too small cannot leave them.
    fn restart(&mut self, wanted: &[f64]) {
        for (barrier, change) in self.barriers.iter_mut().zip(wanted) {
            let variable = barrier.side.variable;
            let true_slack = barrier.true_slack(&self.values);
            let sizes = [barrier.slack, self.magnitudes[variable], true_slack, *change];
            let slack = sizes.iter().fold(0.0, |largest, size| size.abs().max(largest));
            *barrier = Barrier::new(barrier.side, self.system.bounds[variable], slack);
        }
    }

    /// Gives each barrier its true slack, and the multiplier that it would have at the centre.
    fn reset_barriers(&mut self) {
        for barrier in &mut self.barriers {
            let slack = barrier.true_slack(&self.values);
            barrier.slack = if slack > 0.0 { slack } else { barrier.slack };
            barrier.multiplier = barrier.slack.recip();
        }
    }

    /// Each variable's least slack, which is infinite if it has no side.
    fn least_slacks(&self) -> Vec<f64> {
        let mut slacks = vec![f64::INFINITY; self.values.len()];
        for barrier in &self.barriers {
            let slack = &mut slacks[barrier.side.variable];
            *slack = slack.min(barrier.slack);
        }
        slacks
    }

    /// Each variable's least slack, unless the other variables stop it long before its own bounds
    /// do. Too great a weight would let a tiny coefficient be a pivot, which wipes out digits.
    fn weights(&self) -> Vec<f64> {
        let mut weights = self.least_slacks();
        let factors: Vec<f64> = weights.iter().map(|slack| slack.recip()).collect();
        let widths = self.tableau.units(&factors);
        for (variable, weight) in weights.iter_mut().enumerate() {
            let reach = self.tableau.reach(variable, widths.as_slice());
            let reach = if reach > 0.0 { reach } else { self.magnitudes[variable] };
            *weight = weight.min(HEADROOM * reach);
        }
        weights
    }

    pub fn has_drifted(&self) -> bool {
        let mut slacks = self.least_slacks().into_iter().zip(&self.slacks_at_basis);
        slacks.any(|(new, &old)| new * DRIFT < old || old * DRIFT < new)
    }

    /// Drops the sides of the variables that the equations hold constant.
    fn drop_constant_sides(&mut self) -> Result<()> {
        let is_constant = |side: Side| self.tableau.row(side.variable).is_empty();
        let is_broken =
            |&side: &Side| is_constant(side) && self.tableau.slack_at_anchors(side) < 0.0;
        if let Some(broken) = self.barriers.iter().map(|barrier| barrier.side).find(is_broken) {
            return Err(self.refuted_by(&[broken]));
        }
        self.barriers.retain(|barrier| !is_constant(barrier.side));
        Ok(())
    }
}

/// The columns that move in the system's recession cone.
pub(super) fn unbounded_columns(system: &System, work: &mut Work) -> Result<Vec<usize>> {
    let mut search = Search::new(system.recession_cone(), work)?;
    search.find_interior()?;
    Ok((0..system.columns).filter(|&column| !search.tableau.row(column).is_empty()).collect())
}

/// A value strictly within the bounds, which is 0 if that is well within them.
fn start(bounds: Bounds, magnitude: f64) -> f64 {
    /// The share of the variable's magnitude by which 0 must clear each bound.
    const CLEARANCE: f64 = 1e-3;

    let Bounds { lower, upper } = bounds;
    match (lower.is_finite(), upper.is_finite()) {
        _ if lower < -CLEARANCE * magnitude && upper > CLEARANCE * magnitude => 0.0,
        (true, true) => lower.midpoint(upper),
        (true, false) => lower + magnitude,
        (false, _) => upper - magnitude,
    }
}
