//! The round: draw, get paid, update.

use crate::base::{Locate, Result, Rng, Seed, Work};
use crate::learners::{Engine, ErrorBars};
use crate::payoff::Payoff;

/// An engine at play, and its score.
///
/// ```
/// use shiftbench::{Game, Payoff, Piece, Rule, Seed, Tree};
///
/// let mut game = Game::new(Box::new(Tree::new(0.0..1.0, Rule::exponential(1.0)?)?), 1, Seed(0));
/// let pieces = [Piece { start: 0.0, payoff: 1.0 }, Piece { start: 0.25, payoff: 0.0 }];
/// game.play(Payoff::Steps(&pieces))?;
/// assert_eq!(game.totals().expected_payoff, 0.25);
/// # Ok::<(), shiftbench::Error>(())
/// ```
pub struct Game {
    engine: Box<dyn Engine>,
    rng: Rng,
    point: Vec<f64>,
    totals: Totals,
    /// What looking at the density has cost.
    overhead: Work,
}

/// Sums over the rounds played.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// The number of rounds.
    pub rounds: usize,
    /// What the points drawn were paid.
    pub payoff: f64,
    /// Σ ∫ uₜ pₜ.
    pub expected_payoff: f64,
    /// Σ ln Zₜ.
    pub log_weight: f64,
}

impl Game {
    /// Starts a game in a domain of this dimension. The seed is that of the draws.
    pub fn new(engine: Box<dyn Engine>, dimension: usize, seed: Seed) -> Self {
        let rng = seed.child("draws").rng();
        Self {
            engine,
            rng,
            point: vec![0.0; dimension],
            totals: Totals::default(),
            overhead: Work::default(),
        }
    }

    /// Plays a round, and returns the point drawn and what it was paid.
    #[inline]
    pub fn play(&mut self, payoff: Payoff<'_>) -> Result<(&[f64], f64)> {
        self.engine.draw(&mut self.rng, &mut self.point);
        let round =
            self.engine.update(payoff).at(|| format!("round {}", self.totals.rounds + 1))?;
        let paid = payoff.at(&self.point);
        self.totals.rounds += 1;
        self.totals.payoff += paid;
        self.totals.expected_payoff += round.expected_payoff;
        self.totals.log_weight += round.log_weight;
        Ok((&self.point, paid))
    }

    /// The score so far.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// How far the expected payoff and the log-weight may be from the rule's, if that is known.
    pub fn error_bars(&self) -> Option<ErrorBars> {
        self.engine.error_bars()
    }

    /// The engine's work so far.
    pub fn work(&self) -> Work {
        self.engine.work() - self.overhead
    }

    /// A draw that is not played, and whose work is not counted.
    pub(super) fn peek(&mut self, rng: &mut Rng) -> &[f64] {
        let before = self.engine.work();
        self.engine.draw(rng, &mut self.point);
        self.overhead += self.engine.work() - before;
        &self.point
    }
}
