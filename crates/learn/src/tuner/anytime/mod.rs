//! Fixed Share with no horizon, under full, semi-bandit or bandit feedback.
//!
//! Every kind of feedback becomes an estimate of the round's payoff as a step function on a line,
//! and the tree applies the rule to that estimate. A box of several dimensions is laid along the
//! line by a Z-order curve.

mod curve;
mod journal;
mod merge;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

use curve::{Curve, halves};
use journal::{Journal, JournalledTree};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Rng, Seed, Work, ensure, invalid};

use super::options::Setup;
use super::{Feedback, Learner, Observation, Totals, Tuner, TunerOptions};
use crate::learners::{Round, Rule};
use crate::payoff::{Payoff, Piece, Term};

/// λH in the first round. It only falls from there.
const FIRST_RATE: f64 = 4.0;

/// A payoff that is not a step function is evaluated once in each box of at most this probability.
const BOX_PROBABILITY: f64 = 1.0 / 500.0;

/// The learner that needs neither the horizon nor the number of shifts.
///
/// It plays Fixed Share with α = 1/(t + 1) in round t, and with a λ that adapts to the payoffs.
/// Under partial feedback it learns from the importance-weighted loss of the piece or the arm that
/// it played, as Exp3-SET does. With a step function of k pieces a round costs an amortised
/// O(k log kT), and with partial feedback O(log T).
pub struct Anytime {
    setup: Setup,
    progress: Progress,
    density: JournalledTree,
    curve: Curve,
    /// Where on the line the latest point was drawn.
    position: f64,
    evaluations: usize,
}

/// All that a learner needs in order to continue. Its fields are those of a stored format.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnytimeState {
    setup: Setup,
    progress: Progress,
    journal: Journal,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Progress {
    rounds: usize,
    payoff: f64,
    expected_payoff: f64,
    /// 1/λ for the next round, unless λ is fixed.
    temperature: f64,
}

impl Tuner<Anytime> {
    /// A tuner on the box with these bounds, one for each parameter. It starts uniform.
    pub fn new(bounds: &[Range<f64>], options: &TunerOptions) -> Result<Self> {
        Ok(Self::of(Anytime::new(bounds, options)?, bounds.len()))
    }

    /// The bounds that it was made with.
    pub fn bounds(&self) -> Vec<Range<f64>> {
        self.learner.setup.bounds.iter().map(|&[low, high]| low..high).collect()
    }

    /// The options that it was made with.
    pub fn options(&self) -> TunerOptions {
        self.learner.setup.options()
    }

    /// The rule of the coming round.
    pub fn rule(&self) -> Result<Rule> {
        self.learner.rule()
    }

    /// The pieces held, which [`TunerOptions::max_pieces`] caps.
    pub fn pieces(&self) -> usize {
        self.learner.density.pieces()
    }

    /// The most that one merge of pieces has changed the density, in total variation. It is 0
    /// until the cap takes effect.
    pub fn merge_error(&self) -> f64 {
        self.learner.density.journal().merge_error
    }
}

impl Anytime {
    fn new(bounds: &[Range<f64>], options: &TunerOptions) -> Result<Self> {
        let setup = Setup::new(bounds, options);
        let temperature = setup.range() / FIRST_RATE;
        let progress = Progress { rounds: 0, payoff: 0.0, expected_payoff: 0.0, temperature };
        Self::resume(AnytimeState { setup, progress, journal: Journal::default() })
    }

    pub(super) fn resume(AnytimeState { setup, progress, journal }: AnytimeState) -> Result<Self> {
        setup.check()?;
        let curve = Curve::new(&setup.bounds);
        let shares = setup.share != Some(0.0);
        let density = JournalledTree::replay(curve.line(), shares, setup.max_pieces, journal)?;
        Ok(Self { setup, progress, density, curve, position: 0.0, evaluations: 0 })
    }

    pub(super) fn state(&self) -> AnytimeState {
        let journal = self.density.journal().clone();
        AnytimeState { setup: self.setup.clone(), progress: self.progress, journal }
    }

    fn rng_for(&self, purpose: usize) -> Rng {
        Seed(self.setup.seed).index(purpose).index(self.progress.rounds).rng()
    }

    /// Applies the rule to the round's payoff, or to an unbiased estimate of it.
    fn learn(&mut self, estimate: &[Piece]) -> Result<Round> {
        let rule = self.rule()?;
        let round = self.density.update(rule, estimate)?;
        if self.setup.learning_rate.is_none() {
            // The mixability gap is what drawing one point costs against the rule's own potential.
            let gap = round.log_weight / rule.learning_rate() - round.expected_payoff;
            self.progress.temperature += gap.max(0.0) / self.complexity();
        }
        Ok(round)
    }

    fn rule(&self) -> Result<Rule> {
        Rule::fixed_share(
            self.setup.learning_rate.unwrap_or(self.progress.temperature.recip()),
            self.setup.share.unwrap_or(1.0 / (self.progress.rounds as f64 + 2.0)),
        )
    }

    /// What two stretches cost to name, in nats: for each, its first round, and its point to
    /// within 1/√t. That is the default of [`Tuning`](crate::Tuning), with t in the place of T.
    fn complexity(&self) -> f64 {
        (2.0 + self.dimension() as f64) * (self.progress.rounds as f64 + 2.0).ln()
    }

    /// Exp3-SET's estimate: the piece's loss over the probability of seeing it, and 0 elsewhere.
    fn learn_from_piece(&mut self, piece: Range<f64>, payoff: f64) -> Result<()> {
        self.setup.check_payoff(payoff)?;
        let line = self.curve.line();
        let start = piece.start.max(line.start);
        let end = piece.end.min(line.end);
        let probability = self.density.below(end) - self.density.below(start);
        let loss = (self.setup.payoffs[1] - payoff) / probability.max(f64::EPSILON);
        // The tree refuses a greater swing, and one of this size already leaves the piece nothing.
        let loss = loss.clamp(0.0, 0.5 * Rule::MAX_SWING / self.rule()?.learning_rate());
        let before = (line.start < start).then_some(Piece { start: line.start, payoff: 0.0 });
        let after = (end < line.end).then_some(Piece { start: end, payoff: 0.0 });
        let pieces = before.into_iter().chain([Piece { start, payoff: -loss }]).chain(after);
        self.learn(&pieces.collect::<Vec<_>>()).map(drop)
    }

    /// The bandit's arm that holds the latest point. In round t there are between 1 and 2 times
    /// t^(d/(d+2)) equal arms, which balances the cost of exploring them against their width.
    /// Arms are only ever halved, so the density is constant on each, and the point is uniform in
    /// it.
    fn arm(&self) -> Range<f64> {
        let dimension = self.dimension() as f64;
        let bits = (self.progress.rounds as f64 + 1.0).log2() * dimension / (dimension + 2.0);
        (0..bits.ceil() as usize).fold(self.curve.line(), |arm, _| match halves(&arm) {
            Some([lower, _]) if lower.contains(&self.position) => lower,
            Some([_, upper]) => upper,
            None => arm,
        })
    }

    /// Halves the domain until every box is improbable, and evaluates the payoff at a uniform
    /// point of each. So the boxes are smallest where the learner plays most.
    fn evaluate_in_boxes(&mut self, payoff: Payoff<'_>) -> Result<Vec<Piece>> {
        let mut rng = self.rng_for(1);
        let mut point = vec![0.0; self.dimension()];
        let mut estimate = Vec::new();
        let mut pending = vec![(self.curve.line(), 0.0..1.0)];
        while let Some((span, quantiles)) = pending.pop() {
            let is_probable = quantiles.end - quantiles.start > BOX_PROBABILITY;
            if let Some([lower, upper]) = halves(&span).filter(|_| is_probable) {
                let middle = self.density.below(upper.start);
                pending.extend([(upper, middle..quantiles.end), (lower, quantiles.start..middle)]);
                continue;
            }
            self.curve.locate(rng.random_range(span.clone()), &mut rng, &mut point);
            let value = payoff.at(&point);
            self.setup.check_payoff(value).map_err(|error| error.at(format!("at {point:?}")))?;
            estimate.push(Piece { start: span.start, payoff: value });
        }
        Ok(estimate)
    }

    pub(super) fn dimension(&self) -> usize {
        self.setup.bounds.len()
    }
}

impl Learner for Anytime {
    fn feedback(&self) -> Feedback {
        self.setup.feedback
    }

    /// The point follows from the seed and the round's number, so no generator has to be saved.
    fn propose(&mut self, point: &mut [f64]) {
        let mut rng = self.rng_for(0);
        self.position = self.density.draw(&mut rng);
        self.curve.locate(self.position, &mut rng, point);
    }

    fn peek(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let position = self.density.draw(rng);
        self.curve.locate(position, rng, point);
    }

    fn observe(&mut self, point: &[f64], observation: Observation<'_>) -> Result<f64> {
        let (paid, expected) = match (self.setup.feedback, observation) {
            (Feedback::Full, Observation::Function(payoff @ Payoff::Steps(pieces))) => {
                ensure!(point.len() == 1, "a step function is a payoff in one dimension only");
                pieces.iter().try_for_each(|piece| self.setup.check_payoff(piece.payoff))?;
                (payoff.at(point), Some(self.learn(pieces)?.expected_payoff))
            }
            (Feedback::Full, Observation::Function(payoff)) => {
                if let Payoff::Terms(terms) = payoff {
                    Term::check(terms, point.len())?;
                }
                let paid = payoff.at(point);
                self.setup.check_payoff(paid)?;
                let estimate = self.evaluate_in_boxes(payoff)?;
                self.learn(&estimate)?;
                self.evaluations += estimate.len();
                (paid, None)
            }
            (Feedback::SemiBandit, Observation::Interval { start, end, payoff }) => {
                let x = point[0];
                ensure!(
                    start <= x && x < end,
                    "the interval from {start} to {end} does not hold the point played, {x}"
                );
                self.learn_from_piece(start..end, payoff)?;
                (payoff, None)
            }
            (Feedback::Bandit, Observation::Value(payoff)) => {
                self.learn_from_piece(self.arm(), payoff)?;
                (payoff, None)
            }
            (feedback, _) => {
                let wanted = feedback.observation();
                return Err(invalid!("a tuner with {feedback} feedback must be told {wanted}"));
            }
        };
        self.progress.rounds += 1;
        self.progress.payoff += paid;
        self.progress.expected_payoff += expected.unwrap_or(paid);
        Ok(paid)
    }

    fn totals(&self) -> Totals {
        let Progress { rounds, payoff, expected_payoff, .. } = self.progress;
        Totals { rounds, payoff, expected_payoff, log_weight: None }
    }

    fn work(&self) -> Work {
        self.density.work() + Work::terms(self.evaluations)
    }
}

impl fmt::Debug for Anytime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Anytime").field("setup", &self.setup).finish_non_exhaustive()
    }
}
