//! The learners' rule, and the engines that represent its density.

mod cells;
mod lazy_tree;
mod rule;
mod steps;
#[cfg(test)]
mod tests;

pub use cells::{Cells, CellsOptions};
pub use rule::{Learner, Rule, Tuning};
pub use steps::{Flat, Tree};

use crate::base::{Result, Rng, Work};
use crate::payoff::Payoff;

/// A representation of the density pₜ that a [`Rule`] prescribes.
///
/// A round is a [`draw`](Self::draw) followed by an [`update`](Self::update).
pub trait Engine: Send {
    /// Writes a point drawn from the current density.
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]);

    /// Sees the round's payoff function and moves on to the next density.
    /// A payoff that is refused leaves the density as it was.
    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round>;

    /// The work done so far.
    fn work(&self) -> Work;
}

/// What a round was worth. Neither figure depends on the point drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Round {
    /// ∫ uₜ pₜ.
    pub expected_payoff: f64,
    /// ln Zₜ, where Zₜ = ∫ exp(λ uₜ) pₜ.
    pub log_weight: f64,
}
