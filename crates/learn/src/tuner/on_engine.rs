//! An engine as a tuner's learner.

use shiftbench_base::{Result, Rng, Seed, Work};
use shiftbench_polytope::Polytope;

use super::{Feedback, Learner, Observation, Totals, Tuner};
use crate::learners::{Engine, ErrorBars, Particles, ParticlesOptions, Tuning};

/// The learner that plays an [`Engine`]'s own rule, under full feedback.
///
/// ```
/// use shiftbench_learn::{Function, Payoff, Polytope, Seed, Tuning};
///
/// let mut tuning = Tuning::default();
/// tuning.range = Some(1.0);
/// let mut tuner = tuning.tuner(&Polytope::cube(2, 0.0, 1.0)?, 100, Seed(0))?;
/// tuner.play(Payoff::Function(&Function::new(|point| point[0] * point[1])))?;
/// assert!((tuner.totals().expected_payoff - 0.25).abs() < 0.05);
/// # Ok::<(), shiftbench_learn::Error>(())
/// ```
#[derive(Debug)]
pub struct OnEngine {
    engine: Box<dyn Engine>,
    rng: Rng,
    totals: Totals,
}

impl Tuner<OnEngine> {
    /// A tuner that plays an engine, in a domain of this dimension. The seed is that of the draws.
    pub fn with_engine(engine: Box<dyn Engine>, dimension: usize, seed: Seed) -> Self {
        let log_weight = engine.follows_one_rule().then_some(0.0);
        let totals = Totals { log_weight, ..Totals::default() };
        Self::of(OnEngine { engine, rng: seed.child("draws").rng(), totals }, dimension)
    }
}

impl Tuning {
    /// A tuner that plays [the rule](Self::rule_for) on [`Particles`], which take any payoffs.
    pub fn tuner(&self, domain: &Polytope, rounds: usize, seed: Seed) -> Result<Tuner<OnEngine>> {
        let options = ParticlesOptions { seed, ..ParticlesOptions::default() };
        let engine = Particles::new(domain, self.rule_for(domain, rounds)?, &options)?;
        Ok(Tuner::with_engine(Box::new(engine), domain.dimension(), seed))
    }
}

impl Learner for OnEngine {
    #[inline(always)]
    fn feedback(&self) -> Feedback {
        Feedback::Full
    }

    #[inline(always)]
    fn propose(&mut self, point: &mut [f64]) {
        self.engine.draw(&mut self.rng, point);
    }

    fn peek(&mut self, rng: &mut Rng, point: &mut [f64]) {
        self.engine.draw(rng, point);
    }

    #[inline(always)]
    fn observe(&mut self, point: &[f64], observation: Observation<'_>) -> Result<f64> {
        let Observation::Function(payoff) = observation else {
            return Err(Feedback::Full.mismatch());
        };
        let round = self.engine.update(payoff)?;
        let paid = payoff.at(point);
        self.totals.add_round(paid, round.expected_payoff);
        self.totals.log_weight = self.totals.log_weight.map(|sum| sum + round.log_weight);
        Ok(paid)
    }

    #[inline]
    fn totals(&self) -> Totals {
        self.totals
    }

    fn work(&self) -> Work {
        self.engine.work()
    }

    fn error_bars(&self) -> Option<ErrorBars> {
        self.engine.error_bars()
    }
}
