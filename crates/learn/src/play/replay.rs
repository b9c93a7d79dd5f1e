//! A game on a recorded stream, as `learn` and studies play it.

use shiftbench_base::{Result, Rng, Work, ensure};

use crate::hindsight::{Comparator, Optimum};
use crate::payoff::Stream;
use crate::tuner::{Learner, Tuner, TunerOptions};

/// Each candidate for the optimum costs a pass over the stream. They take about this many
/// evaluations in all, which is under a second.
const CANDIDATE_EVALUATIONS: usize = 10_000_000;

/// A tuner on a stream, with what is needed to find its regret afterwards.
#[derive(Debug)]
pub struct Replay<'a, L> {
    /// The player.
    pub tuner: Tuner<L>,
    stream: &'a Stream,
    /// The point of every `stride`-th round. They have their room from the start, since allocating
    /// it would add a tenth to the instructions of a short game's rounds.
    candidates: Vec<f64>,
    stride: usize,
    /// The round of the next one, counted from 1.
    next_candidate: usize,
    /// The work that is left out of the count.
    uncounted: Work,
}

/// Where the optimum cannot be found exactly, it is sought among the points that were played in the
/// multiples of this round.
pub fn candidate_stride(stream: &Stream) -> usize {
    let rounds = stream.rounds().max(1);
    rounds.div_ceil((CANDIDATE_EVALUATIONS / rounds).clamp(4, 256))
}

impl<'a, L: Learner> Replay<'a, L> {
    /// Sets a tuner to play this stream.
    pub fn new(stream: &'a Stream, tuner: Tuner<L>) -> Self {
        let stride = candidate_stride(stream);
        let candidates = Vec::with_capacity(stream.rounds() / stride * stream.domain().dimension());
        Self {
            tuner,
            stream,
            candidates,
            stride,
            next_candidate: stride,
            uncounted: Work::default(),
        }
    }

    /// Plays a round, counted from 0, and returns the point drawn and what it was paid.
    #[inline]
    pub fn play(&mut self, round: usize) -> Result<(&[f64], f64)> {
        let (point, paid) = self.tuner.play(self.stream.payoff(round))?;
        if round + 1 == self.next_candidate {
            self.next_candidate += self.stride;
            self.candidates.extend_from_slice(point);
        }
        Ok((point, paid))
    }

    /// Leaves all that has been done so far out of [`work`](Self::work).
    pub fn restart_the_count(&mut self) {
        self.uncounted = self.tuner.work();
    }

    /// The work that counts.
    pub fn work(&self) -> Work {
        self.tuner.work() - self.uncounted
    }

    /// The comparator's best path, with the points played among its candidates.
    pub fn optimum(&self, comparator: Comparator) -> Result<Optimum> {
        let points = self.candidates.chunks(self.stream.domain().dimension());
        comparator.optimum(self.stream, &Vec::from_iter(points.map(<[f64]>::to_vec)))
    }

    /// A draw that is not played, and whose work is not counted.
    pub(super) fn peek(&mut self, rng: &mut Rng) -> Vec<f64> {
        let before = self.tuner.work();
        let point = self.tuner.peek(rng);
        self.uncounted += self.tuner.work() - before;
        point
    }
}

/// What a live user would declare. Every range serves for a stream that is constant.
pub fn payoff_bounds(stream: &Stream) -> Result<[f64; 2]> {
    let widen =
        |[least, greatest]: [f64; 2], (low, high): (f64, f64)| [least.min(low), greatest.max(high)];
    let [least, greatest] =
        stream.bounds()?.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen);
    Ok(if least < greatest { [least, greatest] } else { [least - least.abs().max(1.0), least] })
}

/// A tuner on the stream's domain, which must be a box.
pub fn tuner_on(stream: &Stream, options: &TunerOptions) -> Result<Tuner> {
    let mut sides = stream.domain().inequalities().iter();
    ensure!(
        sides.all(|side| side.normal.iter().filter(|entry| **entry != 0.0).count() <= 1),
        "the tuner needs a domain that is a box along the axes: use the `particles` engine"
    );
    let bounds: Vec<_> = stream.bounding_box().iter().map(|&(low, high)| low..high).collect();
    Tuner::new(&bounds, options)
}
