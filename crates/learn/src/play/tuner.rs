//! Ask for a point, and tell what it was paid.

use std::ops::Range;

use shiftbench_base::{Locate, Result, Rng, Seed, Work, ensure, invalid};

use crate::formats::TunerState;
use crate::learners::{Anytime, Engine, ErrorBars, Feedback, Observation, TunerOptions};
use crate::payoff::Payoff;

/// Tunes parameters online: it proposes a point, and is then told the outcome.
///
/// It plays Fixed Share with α = 1/(t + 1) in round t, and with a λ that adapts to the payoffs, so
/// it needs neither the horizon nor the number of shifts. Under partial feedback it learns from the
/// importance-weighted loss of the piece or the arm that it played, as Exp3-SET does. With a step
/// function of k pieces a round costs an amortised O(k log kT), and with partial feedback O(log T).
///
/// ```
/// use shiftbench_learn::{Feedback, Observation, Tuner, TunerOptions};
///
/// let mut options = TunerOptions::default();
/// options.feedback = Feedback::Bandit;
/// let mut tuner = Tuner::new(&[0.0..10.0], &options)?;
/// for _ in 0..2000 {
///     let threshold = tuner.ask()[0];
///     tuner.tell(Observation::Value(if (6.0..8.0).contains(&threshold) { 1.0 } else { 0.0 }))?;
/// }
/// assert!(tuner.totals().payoff > 1500.0);
///
/// let mut restored = Tuner::restore(&tuner.save()?)?;
/// assert_eq!(restored.ask(), tuner.ask());
/// # Ok::<(), shiftbench_learn::Error>(())
/// ```
pub struct Tuner {
    player: Player,
    point: Vec<f64>,
    /// Whether `point` awaits its outcome.
    is_asked: bool,
}

enum Player {
    Anytime(Box<Anytime>),
    Engine { engine: Box<dyn Engine>, rng: Rng, totals: Totals },
}

/// Sums over the rounds played.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// The number of rounds.
    pub rounds: usize,
    /// What the points drawn were paid.
    pub payoff: f64,
    /// Σ ∫ uₜ pₜ. Where a [`Tuner`] cannot integrate a round, as under partial feedback, the round
    /// adds the payoff of its point, which is an unbiased estimate.
    pub expected_payoff: f64,
    /// Σ ln Zₜ. It is NaN for a learner without one λ.
    pub log_weight: f64,
}

impl Totals {
    /// The public field marks an absent log-weight with NaN, and nothing else in the crate does.
    pub fn known_log_weight(&self) -> Option<f64> {
        Some(self.log_weight).filter(|log_weight| !log_weight.is_nan())
    }
}

impl Tuner {
    /// A tuner on the box with these bounds, one for each parameter. It starts uniform.
    pub fn new(bounds: &[Range<f64>], options: &TunerOptions) -> Result<Self> {
        Ok(Self::playing(Player::Anytime(Box::new(Anytime::new(bounds, options)?)), bounds.len()))
    }

    /// A tuner that plays an engine's own rule, in a domain of this dimension. It takes full
    /// feedback, and cannot be saved. The seed is that of the draws.
    pub fn with_engine(engine: Box<dyn Engine>, dimension: usize, seed: Seed) -> Self {
        let rng = seed.child("draws").rng();
        Self::playing(Player::Engine { engine, rng, totals: Totals::default() }, dimension)
    }

    fn playing(player: Player, dimension: usize) -> Self {
        Self { player, point: vec![0.0; dimension], is_asked: false }
    }

    /// The point to play. It stays the same until its outcome is told.
    #[inline(always)]
    pub fn ask(&mut self) -> &[f64] {
        if !self.is_asked {
            match &mut self.player {
                Player::Anytime(learner) => learner.propose(&mut self.point),
                Player::Engine { engine, rng, .. } => engine.draw(rng, &mut self.point),
            }
            self.is_asked = true;
        }
        &self.point
    }

    /// Learns from the outcome of the point that was asked for, which ends the round.
    ///
    /// An observation that is refused leaves the tuner as it was, still waiting for that outcome.
    pub fn tell(&mut self, observation: Observation<'_>) -> Result<()> {
        self.settle(observation).map(drop)
    }

    /// Asks, tells what the feedback reveals of a payoff, and returns the point and what it was paid.
    ///
    /// A round of the tree is so short that copying its payoff between calls would add a tenth.
    #[inline(always)]
    pub(super) fn play(&mut self, payoff: Payoff<'_>) -> Result<(&[f64], f64)> {
        let observation = self.feedback().reveal(payoff, self.ask())?;
        let paid = self.settle(observation).at(|| format!("round {}", self.totals().rounds + 1))?;
        Ok((&self.point, paid))
    }

    /// Ends the round, and returns what its point was paid.
    #[inline(always)]
    fn settle(&mut self, observation: Observation<'_>) -> Result<f64> {
        ensure!(self.is_asked, "no point awaits an outcome: ask before telling");
        let paid = match (&mut self.player, observation) {
            (Player::Anytime(learner), _) => learner.observe(&self.point, observation)?,
            (Player::Engine { engine, totals, .. }, Observation::Function(payoff)) => {
                let round = engine.update(payoff)?;
                let paid = payoff.at(&self.point);
                totals.rounds += 1;
                totals.payoff += paid;
                totals.expected_payoff += round.expected_payoff;
                totals.log_weight += round.log_weight;
                paid
            }
            _ => return Err(invalid!("an engine must be told {}", Feedback::Full.observation())),
        };
        self.is_asked = false;
        Ok(paid)
    }

    /// The whole state as text, with a version and a checksum. Every later release restores it.
    pub fn save(&self) -> Result<String> {
        let learner = self.anytime().ok_or_else(|| invalid!("an engine cannot be saved"))?;
        TunerState { is_asked: self.is_asked, learner: learner.state() }.to_text()
    }

    /// Continues from a saved state. At the same SIMD level, it proposes exactly the points that
    /// the saved tuner would have. A state that is damaged, or from a later version, is refused.
    pub fn restore(saved: &str) -> Result<Self> {
        let TunerState { is_asked, learner } = TunerState::parse(saved)?;
        let learner = Box::new(Anytime::resume(learner)?);
        let dimension = learner.dimension();
        let mut tuner = Self::playing(Player::Anytime(learner), dimension);
        if is_asked {
            tuner.ask();
        }
        Ok(tuner)
    }

    /// The score so far.
    #[inline]
    pub fn totals(&self) -> Totals {
        match &self.player {
            Player::Anytime(learner) => {
                let (rounds, payoff, expected_payoff) = learner.score();
                Totals { rounds, payoff, expected_payoff, log_weight: f64::NAN }
            }
            Player::Engine { totals, .. } => *totals,
        }
    }

    /// What each round must reveal.
    #[inline]
    pub fn feedback(&self) -> Feedback {
        self.anytime().map_or(Feedback::Full, Anytime::feedback)
    }

    /// The pieces held, which [`TunerOptions::max_pieces`] caps. It is 0 for an engine.
    pub fn pieces(&self) -> usize {
        self.anytime().map_or(0, Anytime::pieces)
    }

    /// The most that one merge of pieces has changed the density, in total variation. It is 0
    /// until the cap takes effect.
    pub fn merge_error(&self) -> f64 {
        self.anytime().map_or(0.0, Anytime::merge_error)
    }

    /// The learner behind it, unless it plays an engine.
    #[inline]
    pub fn anytime(&self) -> Option<&Anytime> {
        if let Player::Anytime(learner) = &self.player { Some(learner) } else { None }
    }

    pub(super) fn error_bars(&self) -> Option<ErrorBars> {
        if let Player::Engine { engine, .. } = &self.player { engine.error_bars() } else { None }
    }

    pub(super) fn work(&self) -> Work {
        match &self.player {
            Player::Anytime(learner) => learner.work(),
            Player::Engine { engine, .. } => engine.work(),
        }
    }

    /// A draw that is not played.
    pub(super) fn peek(&mut self, rng: &mut Rng) -> Vec<f64> {
        let mut point = self.point.clone();
        match &mut self.player {
            Player::Anytime(learner) => learner.peek(rng, &mut point),
            Player::Engine { engine, .. } => engine.draw(rng, &mut point),
        }
        point
    }
}
