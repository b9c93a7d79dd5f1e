//! The learners' rule, and the engines that represent its density.

mod anytime;
mod cells;

pub(crate) mod experts;
mod grid;
mod lattice;
mod lazy_tree;
mod leader;
mod mixture;
mod particles;
mod product;
mod rule;
mod sampled;
mod steps;
#[cfg(test)]
mod tests;
mod weighted_points;

use shiftbench_base::{Result, Rng, Work, invalid};

pub(crate) use anytime::{Anytime, AnytimeState};
pub use anytime::{Feedback, Observation, TunerOptions};
pub use cells::{Cells, CellsOptions};
pub use grid::{Grid, GridOptions};
pub use lattice::Lattice;
pub(crate) use leader::Leader;
pub use mixture::Mixture;
pub use particles::{Particles, ParticlesOptions};
pub use product::exact_totals;
pub(crate) use rule::Blends;
pub use rule::{Learner, Rule, Tuning};
pub use sampled::SampledLeader;
pub use steps::{Flat, Tree};

use crate::payoff::{Payoff, Ruler};

/// A representation of the density pₜ that a [`Rule`] prescribes.
///
/// A round is a [`draw`](Self::draw) followed by an [`update`](Self::update).
pub trait Engine: Send {
    /// Writes a point drawn from the current density.
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]);

    /// Sees the round's payoff function and moves on to the next density.
    /// A payoff that is refused leaves the density as it was.
    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round>;

    /// Fails if [`update`](Self::update) would refuse this payoff, as far as can be told without
    /// playing it. A [`Mixture`] asks all its members before it updates any.
    fn check(&self, _payoff: Payoff<'_>) -> Result<()> {
        Ok(())
    }

    /// The work done so far.
    fn work(&self) -> Work;

    /// How far the sums of its [`Round`]s so far may be from the rule's, if the engine can tell.
    fn error_bars(&self) -> Option<ErrorBars> {
        None
    }

    /// Called before the first round of a stream whose breakpoints are only keys: widths then
    /// come from the ruler. An engine that cannot do that refuses.
    fn measure_by(&mut self, _ruler: &Ruler) -> Result<()> {
        Err(invalid!("this engine cannot play pieces too narrow for f64: use `tree` or `flat`"))
    }
}

/// The half-widths of 95% intervals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ErrorBars {
    /// For Σ ∫ uₜ pₜ.
    pub expected_payoff: f64,
    /// For Σ ln Zₜ.
    pub log_weight: f64,
    /// Why they should not be trusted, if there is a reason, and the remedy.
    pub warning: Option<String>,
}

/// What a round was worth. Neither figure depends on the point drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Round {
    /// ∫ uₜ pₜ.
    pub expected_payoff: f64,
    /// ln Zₜ, where Zₜ = ∫ exp(λ uₜ) pₜ. It is NaN for a learner without one λ, such as a
    /// [`Mixture`].
    pub log_weight: f64,
}

impl std::ops::AddAssign for Round {
    fn add_assign(&mut self, other: Self) {
        self.expected_payoff += other.expected_payoff;
        self.log_weight += other.log_weight;
    }
}
