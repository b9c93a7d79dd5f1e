//! The learners' rule, and the engines that represent its density.
//!
//! | Payoffs | Engine |
//! |---|---|
//! | step functions of one variable | [`Tree`], exactly; [`Flat`] is its baseline |
//! | cuts parallel to the faces of a box | [`Lattice`], exactly |
//! | a few cells, each with a concave function | [`Cells`], as published |
//! | any, in any dimension | [`Particles`], with error bars; [`Grid`] is its baseline |
//!
//! ```
//! use shiftbench_learn::learners::{Engine, Rule, Tree};
//! use shiftbench_learn::{Payoff, Piece, Seed};
//!
//! let mut learner = Tree::new(0.0..1.0, Rule::fixed_share(0.5, 0.001)?)?;
//! let (mut rng, mut point) = (Seed(1).rng(), [0.0]);
//! let pieces = [Piece { start: 0.0, payoff: 0.0 }, Piece { start: 0.9, payoff: 1.0 }];
//! for _ in 0..100 {
//!     learner.draw(&mut rng, &mut point);
//!     learner.update(Payoff::Steps(&pieces))?;
//! }
//! assert!(learner.update(Payoff::Steps(&pieces))?.expected_payoff > 0.99);
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

mod blends;
mod cells;
mod grid;
mod lattice;
mod lazy_tree;
mod leader;
mod mixture;
mod particles;
pub(crate) mod product;
mod rule;
mod sampled;
mod steps;
#[cfg(test)]
mod tests;
mod tilting;
mod weighted_points;

use std::fmt;

use shiftbench_base::{Result, Rng, Work, invalid};

pub(crate) use blends::Blends;
pub use cells::{Cells, CellsOptions};
pub use grid::{Grid, GridOptions};
pub use lattice::Lattice;
pub(crate) use leader::Leader;
pub use mixture::Mixture;
pub use particles::{Particles, ParticlesOptions};
pub use rule::{LearnerKind, Rule, Tuning};
pub use sampled::SampledLeader;
pub use steps::{Flat, Tree};

use crate::payoff::{ExactWidths, Payoff};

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

    /// Whether it follows one [`Rule`]. If not, as for a [`Mixture`], there is no Zₜ, and the
    /// `log_weight` of its [`Round`]s and [`ErrorBars`] is never read.
    fn follows_one_rule(&self) -> bool {
        true
    }

    /// The work done so far.
    fn work(&self) -> Work;

    /// How far the sums of its [`Round`]s so far may be from the rule's, if the engine can tell.
    fn error_bars(&self) -> Option<ErrorBars> {
        None
    }

    /// Called before the first round of a stream whose breakpoints are only keys, with the widths
    /// between them. An engine that cannot use those refuses.
    fn use_widths(&mut self, _widths: &ExactWidths) -> Result<()> {
        Err(invalid!("this engine cannot play pieces too narrow for f64: use `tree` or `flat`"))
    }
}

/// An engine holds megabytes of masses, so it shows only its name and its work.
macro_rules! debug_by_work {
    ($($engine:ty),*) => {$(
        impl fmt::Debug for $engine {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut fields = formatter.debug_struct(stringify!($engine));
                fields.field("work", &self.work()).finish_non_exhaustive()
            }
        }
    )*};
}

debug_by_work!(dyn Engine, Cells, Flat, Grid, Lattice, Mixture, Particles, SampledLeader, Tree);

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
    /// ln Zₜ, where Zₜ = ∫ exp(λ uₜ) pₜ.
    pub log_weight: f64,
}

impl std::ops::AddAssign for Round {
    fn add_assign(&mut self, other: Self) {
        self.expected_payoff += other.expected_payoff;
        self.log_weight += other.log_weight;
    }
}
