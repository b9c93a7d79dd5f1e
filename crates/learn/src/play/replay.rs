//! A game on a recorded stream: the one loop of rounds, for `learn` and for studies.

use std::ops::Range;

use shiftbench_base::{Result, Rng, Seed, Work, ensure};

use crate::hindsight::{Comparator, Optimum};
use crate::learners::{Engine, ErrorBars};
use crate::payoff::Stream;
use crate::tuner::{Anytime, Learner, OnEngine, Totals, Tuner, TunerOptions};

/// Each candidate for the optimum costs a pass over the stream. They take about this many
/// evaluations in all, which is under a second.
const CANDIDATE_EVALUATIONS: usize = 10_000_000;

/// A tuner on a stream, with what is needed to find its regret afterwards.
#[derive(Debug)]
pub struct Replay<'a, L> {
    /// The player.
    pub tuner: Tuner<L>,
    /// What it plays.
    pub stream: &'a Stream,
    /// Whether each round is noted below. Only a step stream's optimum can do without the points.
    pub keeps_rounds: bool,
    /// One point after another.
    pub(super) points: Vec<f64>,
    /// What each point earned, and the expected payoff up to and including its round.
    pub(super) earnings: Vec<(f64, f64)>,
    /// The work that is left out of the count.
    uncounted: Work,
    /// Studies time this loop. As a pointer it is compiled with this crate, and not with its caller.
    play: fn(&mut Self, Range<usize>) -> Result<()>,
}

/// How a game went, whoever played it.
#[derive(Debug)]
pub struct Score<'a> {
    /// What it was played on.
    pub stream: &'a Stream,
    /// The sums over its rounds.
    pub totals: Totals,
    /// How far those may be from the rule's, if that is known.
    pub error_bars: Option<ErrorBars>,
    /// The work that counts.
    pub work: Work,
    /// Every point played, one after another, or none if they were not kept.
    pub points: &'a [f64],
}

impl<'a> Replay<'a, OnEngine> {
    /// Sets an engine to play this stream. The seed is that of the draws.
    pub fn on_engine(stream: &'a Stream, engine: Box<dyn Engine>, seed: Seed) -> Self {
        Self::new(stream, Tuner::with_engine(engine, stream.domain().dimension(), seed))
    }
}

impl<'a> Replay<'a, Anytime> {
    /// Sets the tuner that needs no horizon to play this stream, whose domain must be a box.
    pub fn on_tuner(stream: &'a Stream, options: &TunerOptions) -> Result<Self> {
        let mut sides = stream.domain().inequalities().iter();
        ensure!(
            sides.all(|side| side.normal.iter().filter(|entry| **entry != 0.0).count() <= 1),
            "the tuner needs a domain that is a box along the axes: use the `particles` engine"
        );
        let bounds: Vec<_> = stream.bounding_box().iter().map(|&(low, high)| low..high).collect();
        Ok(Self::new(stream, Tuner::new(&bounds, options)?))
    }
}

impl<'a, L: Learner> Replay<'a, L> {
    fn new(stream: &'a Stream, tuner: Tuner<L>) -> Self {
        Self {
            tuner,
            stream,
            keeps_rounds: stream.interval().is_none(),
            points: Vec::new(),
            earnings: Vec::new(),
            uncounted: Work::default(),
            play: |replay, rounds| {
                for round in rounds {
                    let (point, paid) = replay.tuner.play(replay.stream.payoff(round))?;
                    if replay.keeps_rounds {
                        replay.points.extend_from_slice(point);
                        replay.earnings.push((paid, replay.tuner.totals().expected_payoff));
                    }
                }
                Ok(())
            },
        }
    }

    /// Plays the next rounds, which are counted from 0.
    pub fn play(&mut self, rounds: Range<usize>) -> Result<()> {
        (self.play)(self, rounds)
    }

    /// Leaves all the work that has been done so far out of the score.
    pub fn restart_the_count(&mut self) {
        self.uncounted = self.tuner.work();
    }

    /// The game so far.
    pub fn score(&self) -> Score<'_> {
        Score {
            stream: self.stream,
            totals: self.tuner.totals(),
            error_bars: self.tuner.error_bars(),
            work: self.tuner.work() - self.uncounted,
            points: &self.points,
        }
    }

    /// A draw that is not played, and whose work is not counted.
    pub(super) fn peek(&mut self, rng: &mut Rng) -> Vec<f64> {
        let before = self.tuner.work();
        let point = self.tuner.peek(rng);
        self.uncounted += self.tuner.work() - before;
        point
    }
}

impl Score<'_> {
    /// The comparator's best path. Where that cannot be found exactly, it is sought among the points
    /// of evenly spaced rounds.
    pub fn optimum(&self, comparator: Comparator) -> Result<Optimum> {
        let rounds = self.stream.rounds().max(1);
        let stride = rounds.div_ceil((CANDIDATE_EVALUATIONS / rounds).clamp(4, 256));
        let points = self.points.chunks(self.stream.domain().dimension());
        let candidates = Vec::from_iter(points.skip(stride - 1).step_by(stride).map(Vec::from));
        comparator.optimum(self.stream, &candidates)
    }
}

/// What a live user would declare. Every range serves for a stream that is constant.
pub fn payoff_bounds(stream: &Stream) -> Result<[f64; 2]> {
    let bounds = stream.bounds()?;
    let least = bounds.iter().map(|&(low, _)| low).fold(f64::INFINITY, f64::min);
    let greatest = bounds.iter().map(|&(_, high)| high).fold(f64::NEG_INFINITY, f64::max);
    Ok(if least < greatest { [least, greatest] } else { [least - least.abs().max(1.0), least] })
}
