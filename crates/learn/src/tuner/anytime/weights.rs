//! Fixed Share with no horizon, under full, semi-bandit or bandit feedback.
//!
//! Every kind of feedback becomes an estimate of the round's payoff as a step function on a line,
//! and a tree applies the rule to that estimate. A box of several dimensions is laid along the
//! line by a Z-order curve.
//!
//! The first member has rates that fall for ever, which suits a few shifts. Under full feedback,
//! the adaptive method adds members whose rates suit a shift in every so many rounds, and weighs
//! them all by Fixed Share again. That trails the first member by O(H √(T log T)) at most.

use std::ops::Range;

use itertools::{Itertools, izip};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Result, Rng, Work, ensure};

use super::curve::{self, halves};
use super::journal::Journal;
use crate::learners::{Engine, Rule, Tree};
use crate::payoff::{Payoff, Piece, Term};
use crate::tuner::setup::Setup;
use crate::tuner::{Best, Feedback, Method, Observation, Tunable};

/// The most that λH may be, which it is in the first round.
pub(super) const FIRST_RATE: f64 = 4.0;
/// The rounds between shifts that the further members expect. Rates that suit a spacing within a
/// factor of 3 of the true one earn nearly as much as the best.
const SPACINGS: [f64; 3] = [48.0, 384.0, 3072.0];
/// With no declared range, a round's losses count up to this multiple of the widest before it.
const RANGE_GROWTH: f64 = 2.0;
/// A payoff that is not a step function is evaluated once in each box of at most this probability.
const BOX_PROBABILITY: f64 = 1.0 / 500.0;
/// The best point is the middle of the closest run of this many draws, out of the next number.
const MODE_DRAWS: [usize; 2] = [64, 1024];

/// Its fields are those of a stored format.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Weights {
    rates: Rates,
    pub journals: Vec<Journal>,
    /// Each member's density, as its journal makes it.
    #[serde(skip)]
    trees: Vec<Tree>,
    /// That of evaluating payoffs, and of the trees that compaction has replaced.
    #[serde(skip)]
    other_work: Work,
}

/// What is saved besides the densities. Its fields are those of a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    rounds: usize,
    /// 1/λ for each member, unless λ is fixed.
    temperatures: Vec<f64>,
    /// The logarithm of each member's probability.
    log_shares: Vec<f64>,
    /// 1/λ for those probabilities.
    mixing_temperature: f64,
    /// Where no range is declared, the greatest loss that has counted.
    widest: f64,
    /// Where no range is declared, the payoff that losses under partial feedback are measured from.
    greatest: Option<f64>,
}

impl Rates {
    /// A member's rule. Until payoffs have differed, λ has no scale and nothing to act on.
    fn rule(&self, setup: &Setup, member: usize) -> Result<Rule> {
        let adapted = Some(self.temperatures[member].recip()).filter(|rate| rate.is_finite());
        Rule::fixed_share(
            setup.learning_rate.or(adapted).unwrap_or(0.0),
            setup.share.unwrap_or(self.spacing(member).recip()),
        )
    }

    fn spacing(&self, member: usize) -> f64 {
        member.checked_sub(1).map_or(self.rounds as f64 + 2.0, |index| SPACINGS[index])
    }

    /// Raises a member's temperature by its mixability gap, as AdaHedge does. The gap is what
    /// drawing one point costs against the rule's own potential.
    fn adapt(&mut self, member: usize, gap: f64, dimension: usize) {
        // What two stretches cost to name, in nats: for each, its first round, and its point to
        // within 1/√t. That is the default of `Tuning`, with t in the place of T.
        let spacing = self.spacing(member);
        let complexity = (2.0 + dimension as f64) * spacing.ln();
        let temperature = &mut self.temperatures[member];
        if member > 0 {
            // Only the gaps of the last stretch count, so λ can rise again.
            *temperature *= 1.0 - spacing.recip();
        }
        *temperature += gap.max(0.0) / complexity;
    }

    /// Plays a round of Fixed Share among the members, given what each could expect.
    fn mix(&mut self, payoffs: &[f64]) {
        let (least, top) = payoffs.iter().copied().minmax().into_option().unwrap_or_default();
        if top - least < f64::MIN_POSITIVE {
            return;
        }
        let temperature = self.mixing_temperature.max((top - least) / FIRST_RATE);
        let mut mean = 0.0;
        for (log, payoff) in self.log_shares.iter_mut().zip(payoffs) {
            mean += log.exp() * (payoff - top);
            *log += (payoff - top) / temperature;
        }
        let log_total = log_sum_exp(self.log_shares.iter().copied());
        let share = self.spacing(0).recip();
        let uniform = share / payoffs.len() as f64;
        for log in &mut self.log_shares {
            *log = ((1.0 - share) * (*log - log_total).exp() + uniform).ln();
        }
        let gap = (temperature * log_total - mean).max(0.0);
        self.mixing_temperature = temperature + gap / self.spacing(0).ln();
    }

    /// How much of a loss counts. With no declared range, one freak must not set the scale for ever.
    fn admit(&mut self, setup: &Setup, loss: f64) -> f64 {
        if setup.payoffs.is_some() || setup.learning_rate.is_some() || loss == 0.0 {
            return loss;
        }
        let admitted = if self.widest > 0.0 { loss.min(RANGE_GROWTH * self.widest) } else { loss };
        self.widest = admitted.max(self.widest * (1.0 - SPACINGS[1].recip()));
        admitted
    }

    /// Keeps λ times a round's greatest loss within its limit.
    fn allow_for(&mut self, loss: f64) {
        self.temperatures.iter_mut().for_each(|heat| *heat = heat.max(loss / FIRST_RATE));
    }
}

impl Weights {
    /// Members that have played alike for these rounds, as the journal tells. The first is at this
    /// temperature.
    pub fn new(setup: &Setup, rounds: usize, temperature: f64, journal: Journal) -> Result<Self> {
        let mixes = setup.feedback == Feedback::Full && setup.method == Method::Adaptive;
        let members = if mixes { 1 + SPACINGS.len() } else { 1 };
        let mut temperatures = vec![0.0; members];
        temperatures[0] = temperature;
        let log_shares = vec![-(members as f64).ln(); members];
        let rates = Rates { rounds, temperatures, log_shares, ..Rates::default() };
        let journals = vec![journal; members];
        let mut weights = Self { rates, journals, trees: Vec::new(), other_work: Work::default() };
        weights.replay(setup)?;
        Ok(weights)
    }

    /// Makes the trees, which are not saved.
    pub fn replay(&mut self, setup: &Setup) -> Result<()> {
        let members = self.rates.temperatures.len().max(1);
        ensure!(self.journals.len() == members, "the state has no density for some member");
        self.trees = self.journals.iter_mut().map(|journal| journal.replay(setup)).try_collect()?;
        Ok(())
    }

    /// The rule of the most probable member.
    pub fn rule(&self, setup: &Setup) -> Result<Rule> {
        let leader = self.rates.log_shares.iter().position_max_by(|a, b| a.total_cmp(b));
        self.rates.rule(setup, leader.unwrap_or(0))
    }

    pub fn work(&self) -> Work {
        self.trees.iter().map(Tree::work).sum::<Work>() + self.other_work
    }

    pub fn draw(&mut self, setup: &Setup, rng: &mut Rng, point: &mut [f64]) {
        let shares = &self.rates.log_shares;
        let member = if shares.len() > 1 { draw_index(shares.iter().copied(), rng) } else { 0 };
        self.trees[member].draw(rng, point);
        curve::locate(&setup.parameters, point[0], rng, point);
    }

    /// The mode of the density, as draws show it.
    pub fn best(&mut self, setup: &Setup) -> Best {
        let [run, count] = MODE_DRAWS;
        let mut rng = setup.seed_for(2, 0).rng();
        let mut draws = vec![(0.0, vec![0.0; setup.parameters.len()]); count];
        for (position, point) in &mut draws {
            self.draw(setup, &mut rng, point);
            *position = curve::position(&setup.parameters, point);
        }
        let draws = sorted_by(draws, |(position, _)| *position);
        let lengths = draws.windows(run).map(|window| window[run - 1].0 - window[0].0);
        let mode = &draws[lengths.position_min_by(f64::total_cmp).unwrap_or(0) + run / 2].1;
        let is_near = |point: &[f64]| {
            izip!(&setup.parameters, point, mode)
                .all(|(axis, &x, &y)| (axis.fraction_of(x) - axis.fraction_of(y)).abs() <= 0.1)
        };
        let near = draws.iter().filter(|(_, point)| is_near(point)).count();
        Best::new(&setup.parameters, mode.clone(), near as f64 / count as f64)
    }

    /// Learns from a round, and returns what its point was paid and what a draw could expect.
    pub fn observe(
        &mut self,
        setup: &Setup,
        point: &[f64],
        observation: Observation<'_>,
    ) -> Result<[f64; 2]> {
        let payoffs = match (setup.feedback, observation) {
            (Feedback::Full, Observation::Function(payoff @ Payoff::Steps(pieces))) => {
                ensure!(point.len() == 1, "a step function is a payoff in one dimension only");
                pieces.iter().try_for_each(|piece| setup.check_payoff(piece.payoff))?;
                let expected = self.learn_from_steps(setup, pieces)?;
                [payoff.at(point), expected]
            }
            (Feedback::Full, Observation::Function(payoff)) => {
                if let Payoff::Terms(terms) = payoff {
                    Term::check(terms, point.len())?;
                }
                let paid = payoff.at(point);
                setup.check_payoff(paid)?;
                let estimate = self.evaluate_in_boxes(setup, payoff)?;
                self.learn_from_steps(setup, &estimate)?;
                self.other_work += Work::terms(estimate.len());
                [paid; 2]
            }
            (Feedback::SemiBandit, Observation::Interval { start, end, payoff }) => {
                let x = point[0];
                ensure!(
                    start <= x && x < end,
                    "the interval from {start} to {end} does not hold the point played, {x}"
                );
                self.learn_from_piece(setup, start..end, payoff)?;
                [payoff; 2]
            }
            (Feedback::Bandit, Observation::Value(payoff)) => {
                self.learn_from_piece(setup, self.arm(&setup.parameters, point), payoff)?;
                [payoff; 2]
            }
            (feedback, _) => return Err(feedback.mismatch()),
        };
        self.rates.rounds += 1;
        Ok(payoffs)
    }

    /// Applies each member's rule to a round's losses, as negative payoffs, or to an unbiased
    /// estimate of them. It returns their mean under the density that was played.
    fn learn(&mut self, setup: &Setup, mut rates: Rates, estimate: &[Piece]) -> Result<f64> {
        let mut payoffs = Vec::with_capacity(self.trees.len());
        // What one member refuses the first does, before anything has changed.
        for (member, journal, tree) in izip!(0.., &mut self.journals, &mut self.trees) {
            let rule = rates.rule(setup, member)?;
            let round = journal.play(tree, rule, estimate)?;
            self.other_work += journal.compact_if_due(tree, setup)?;
            if setup.learning_rate.is_none() && rule.learning_rate() > 0.0 {
                let gap = round.log_weight / rule.learning_rate() - round.expected_payoff;
                rates.adapt(member, gap, setup.parameters.len());
            }
            payoffs.push(round.expected_payoff);
        }
        let mean = payoffs.iter().zip(&rates.log_shares).map(|(x, log)| x * log.exp()).sum();
        rates.mix(&payoffs);
        self.rates = rates;
        Ok(mean)
    }

    /// Returns the expected payoff, in which every loss counts in full.
    fn learn_from_steps(&mut self, setup: &Setup, pieces: &[Piece]) -> Result<f64> {
        let sign = setup.sign();
        let payoffs = pieces.iter().map(|piece| sign * piece.payoff);
        let (least, top) = payoffs.minmax().into_option().unwrap_or_default();
        let mut rates = self.rates.clone();
        let widest = rates.admit(setup, top - least);
        rates.allow_for(widest);
        let loss = |piece: &Piece| Piece { payoff: sign * piece.payoff - top, ..*piece };
        let mut losses = pieces.iter().map(loss).collect_vec();
        let mut exact = None;
        if widest < top - least {
            Piece::check(&losses, &curve::line(&setup.parameters))?;
            exact = Some(self.mean_of(&losses));
            losses.iter_mut().for_each(|piece| piece.payoff = piece.payoff.max(-widest));
        }
        let mean = self.learn(setup, rates, &losses)?;
        Ok(sign * (top + exact.unwrap_or(mean)))
    }

    fn mean_of(&mut self, pieces: &[Piece]) -> f64 {
        let above = Piece::jumps(pieces).map(|(cut, jump)| jump * (1.0 - self.below(cut)));
        pieces[0].payoff + above.sum::<f64>()
    }

    /// The probability of a draw below this position.
    pub fn below(&mut self, position: f64) -> f64 {
        let members = self.trees.iter_mut().zip(&self.rates.log_shares);
        members.map(|(tree, log)| log.exp() * tree.probability_below(position)).sum()
    }

    /// Exp3-SET's estimate: the piece's loss over the probability of seeing it, and 0 elsewhere.
    fn learn_from_piece(&mut self, setup: &Setup, piece: Range<f64>, payoff: f64) -> Result<()> {
        setup.check_payoff(payoff)?;
        let payoff = setup.sign() * payoff;
        let mut rates = self.rates.clone();
        let greatest = setup.greatest_payoff().unwrap_or_else(|| {
            let before = rates.greatest.unwrap_or(payoff);
            let rise = rates.admit(setup, (payoff - before).max(0.0));
            *rates.greatest.insert(before + rise)
        });
        let loss = rates.admit(setup, (greatest - payoff).max(0.0));
        rates.allow_for(loss);

        let line = curve::line(&setup.parameters);
        let start = piece.start.max(line.start);
        let end = piece.end.min(line.end);
        let probability = self.below(end) - self.below(start);
        // The tree refuses a greater swing, and one of this size already leaves the piece nothing.
        let most = 0.5 * Rule::MAX_SWING / rates.rule(setup, 0)?.learning_rate();
        let loss = (loss / probability.max(f64::EPSILON)).min(most);
        let before = (line.start < start).then_some(Piece { start: line.start, payoff: 0.0 });
        let seen = (start < end).then_some(Piece { start, payoff: -loss });
        let after = (end < line.end).then_some(Piece { start: end, payoff: 0.0 });
        self.learn(setup, rates, &[before, seen, after].into_iter().flatten().collect_vec())
            .map(drop)
    }

    /// The bandit's arm that holds a point. In round t there are between 1 and 2 times
    /// t^(d/(d+2)) equal arms, which balances the cost of exploring them against their width.
    /// Arms are only ever halved, so the density is constant on each, and the point is uniform in
    /// it.
    fn arm(&self, axes: &[Tunable], point: &[f64]) -> Range<f64> {
        let position = curve::position(axes, point);
        let dimension = point.len() as f64;
        let bits = (self.rates.rounds as f64 + 1.0).log2() * dimension / (dimension + 2.0);
        (0..bits.ceil() as usize).fold(curve::line(axes), |arm, _| match halves(&arm) {
            Some([lower, _]) if lower.contains(&position) => lower,
            Some([_, upper]) => upper,
            None => arm,
        })
    }

    /// Halves the domain until every box is improbable, and evaluates the payoff at a uniform
    /// point of each. So the boxes are smallest where the learner plays most.
    fn evaluate_in_boxes(&mut self, setup: &Setup, payoff: Payoff<'_>) -> Result<Vec<Piece>> {
        let mut rng = setup.seed_for(1, self.rates.rounds).rng();
        let mut point = vec![0.0; setup.parameters.len()];
        let mut estimate = Vec::new();
        let mut pending = vec![(curve::line(&setup.parameters), 0.0..1.0)];
        while let Some((span, quantiles)) = pending.pop() {
            let is_probable = quantiles.end - quantiles.start > BOX_PROBABILITY;
            if let Some([lower, upper]) = halves(&span).filter(|_| is_probable) {
                let middle = self.below(upper.start);
                pending.extend([(upper, middle..quantiles.end), (lower, quantiles.start..middle)]);
                continue;
            }
            curve::locate(&setup.parameters, rng.random_range(span.clone()), &mut rng, &mut point);
            let value = payoff.at(&point);
            setup.check_payoff(value).map_err(|error| error.at(format!("at {point:?}")))?;
            estimate.push(Piece { start: span.start, payoff: value });
        }
        Ok(estimate)
    }
}
