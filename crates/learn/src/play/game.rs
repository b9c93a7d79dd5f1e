//! The round against a known payoff: ask, reveal, tell.

use shiftbench_base::{Result, Rng, Seed, Work};

use super::{Totals, Tuner};
use crate::learners::{Engine, ErrorBars};
use crate::payoff::Payoff;

/// A [`Tuner`] at play against payoffs that are known in full, and its score.
///
/// ```
/// use shiftbench_learn::{Game, Payoff, Piece, Rule, Seed, Tree};
///
/// let mut game = Game::new(Box::new(Tree::new(0.0..1.0, Rule::exponential(1.0)?)?), 1, Seed(0));
/// let pieces = [Piece { start: 0.0, payoff: 1.0 }, Piece { start: 0.25, payoff: 0.0 }];
/// game.play(Payoff::Steps(&pieces))?;
/// assert_eq!(game.totals().expected_payoff, 0.25);
/// # Ok::<(), shiftbench_learn::Error>(())
/// ```
pub struct Game {
    tuner: Tuner,
    /// What looking at the density has cost.
    overhead: Work,
}

impl Game {
    /// Starts a game in a domain of this dimension. The seed is that of the draws.
    pub fn new(engine: Box<dyn Engine>, dimension: usize, seed: Seed) -> Self {
        Self::of(Tuner::with_engine(engine, dimension, seed))
    }

    /// A game that this tuner plays.
    pub fn of(tuner: Tuner) -> Self {
        Self { tuner, overhead: Work::default() }
    }

    /// Plays a round, and returns the point drawn and what it was paid.
    #[inline]
    pub fn play(&mut self, payoff: Payoff<'_>) -> Result<(&[f64], f64)> {
        self.tuner.play(payoff)
    }

    /// The score so far.
    pub fn totals(&self) -> Totals {
        self.tuner.totals()
    }

    /// How far the expected payoff and the log-weight may be from the rule's, if that is known.
    pub fn error_bars(&self) -> Option<ErrorBars> {
        self.tuner.error_bars()
    }

    /// The engine's work so far.
    pub fn work(&self) -> Work {
        self.tuner.work() - self.overhead
    }

    /// The player.
    pub fn tuner(&self) -> &Tuner {
        &self.tuner
    }

    /// A draw that is not played, and whose work is not counted.
    pub(super) fn peek(&mut self, rng: &mut Rng) -> Vec<f64> {
        let before = self.tuner.work();
        let point = self.tuner.peek(rng);
        self.overhead += self.tuner.work() - before;
        point
    }
}
