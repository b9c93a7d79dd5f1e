//! A game on a recorded stream, as `learn` and studies play it.

use shiftbench_base::{Result, Work};

use super::{Candidates, Game};
use crate::hindsight::{Comparator, Optimum};
use crate::payoff::Stream;

/// A game, with what is needed to find its regret afterwards.
pub struct Replay<'a> {
    /// The game so far.
    pub game: Game,
    stream: &'a Stream,
    candidates: Candidates,
    /// The work that is left out of the count.
    set_up: Work,
}

impl<'a> Replay<'a> {
    /// Sets a game to play this stream.
    pub fn new(stream: &'a Stream, game: Game) -> Self {
        Self { set_up: game.work(), game, stream, candidates: Candidates::new(stream) }
    }

    /// Plays a round, counted from 0, and returns the point drawn and what it was paid.
    #[inline]
    pub fn play(&mut self, round: usize) -> Result<(&[f64], f64)> {
        let (point, paid) = self.game.play(self.stream.payoff(round))?;
        self.candidates.offer(round + 1, point);
        Ok((point, paid))
    }

    /// Leaves all that has been done so far out of [`work`](Self::work).
    pub fn restart_the_count(&mut self) {
        self.set_up = self.game.work();
    }

    /// The work of the rounds alone.
    pub fn work(&self) -> Work {
        self.game.work() - self.set_up
    }

    /// The comparator's best path, with the points played among its candidates.
    pub fn optimum(&self, comparator: Comparator) -> Result<Optimum> {
        comparator.optimum(self.stream, &self.candidates.points)
    }
}
