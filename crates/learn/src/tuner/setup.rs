//! A tuner's parameters and options, checked, and in the form in which they are saved.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Result, Seed, ensure};

use super::space::{LARGEST, is_interval};
use super::{Feedback, Method, Setting, Tunable, TunerOptions};
use crate::learners::Rule;

/// The default cap on pieces, for each parameter. The study `feedback` measures what it costs.
const PIECES_PER_AXIS: usize = 1024;

/// Its fields are those of a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    pub parameters: Vec<Tunable>,
    pub feedback: Feedback,
    pub method: Method,
    pub minimise: bool,
    pub start: Option<Vec<f64>>,
    pub payoffs: Option<[f64; 2]>,
    pub max_pieces: Option<usize>,
    pub learning_rate: Option<f64>,
    pub share: Option<f64>,
    pub seed: u64,
}

impl Setup {
    pub fn new(parameters: &[Tunable], options: &TunerOptions) -> Result<Self> {
        let &TunerOptions { feedback, minimise, max_pieces, learning_rate, share, .. } = options;
        let has_fixed_rate = learning_rate.or(share).is_some();
        let mut setup = Self {
            parameters: parameters.into(),
            feedback,
            method: if has_fixed_rate { Method::FixedShare } else { options.method },
            minimise,
            start: None,
            payoffs: Some(options.payoffs).filter(|&range| range != TunerOptions::ANY_PAYOFFS),
            max_pieces,
            learning_rate,
            share,
            seed: options.seed.0,
        };
        setup.check()?;
        let start = options.start.as_ref().map(|start| start.point(parameters));
        setup.start = start.transpose().at(|| "the start")?;
        Ok(setup)
    }

    pub fn options(&self) -> TunerOptions {
        let &Self { feedback, method, minimise, max_pieces, learning_rate, share, .. } = self;
        TunerOptions {
            feedback,
            method,
            minimise,
            start: self.start.as_ref().map(|point| Setting::at(&self.parameters, point)),
            payoffs: self.payoffs.unwrap_or(TunerOptions::ANY_PAYOFFS),
            max_pieces,
            learning_rate,
            share,
            seed: Seed(self.seed),
        }
    }

    /// Whether a Gaussian process chooses the points, rather than Fixed Share.
    pub fn searches(&self) -> bool {
        self.feedback == Feedback::Bandit && self.method == Method::Adaptive
    }

    /// What makes a payoff one to maximise.
    pub fn sign(&self) -> f64 {
        if self.minimise { -1.0 } else { 1.0 }
    }

    /// The best end of the declared range, as a payoff to maximise.
    pub fn greatest_payoff(&self) -> Option<f64> {
        self.payoffs.map(|[least, greatest]| if self.minimise { -least } else { greatest })
    }

    pub fn cap(&self) -> usize {
        self.max_pieces.unwrap_or(PIECES_PER_AXIS * self.parameters.len())
    }

    pub fn seed_for(&self, purpose: usize, count: usize) -> Seed {
        Seed(self.seed).index(purpose).index(count)
    }

    /// The curve has 52 bits to share among the axes, a bandit's arms multiply with each axis, and
    /// the search remembers a few dozen settings.
    fn most_dimensions(&self) -> usize {
        match self.feedback {
            Feedback::Full => 12,
            Feedback::SemiBandit => 1,
            Feedback::Bandit if self.searches() => 10,
            Feedback::Bandit => 3,
        }
    }

    pub fn check(&self) -> Result<()> {
        let Self { feedback, method, .. } = self;
        let dimension = self.parameters.len();
        let most = self.most_dimensions();
        ensure!(dimension > 0, "the domain needs the bounds of at least one parameter");
        ensure!(
            dimension <= most,
            "there are {dimension} parameters, and under {feedback} feedback the {method} method \
             takes at most {most}"
        );
        let repeated = self.parameters.iter().map(Tunable::name).duplicates().join("`, `");
        for parameter in &self.parameters {
            parameter.check()?;
            ensure!(
                parameter.is_plain() || self.searches(),
                "`{}` is not a plain real number, so it needs bandit feedback and the adaptive method",
                parameter.name()
            );
        }
        ensure!(repeated.is_empty(), "more than one parameter is named `{repeated}`");
        let [least, greatest] = self.payoffs.unwrap_or_default();
        ensure!(
            self.payoffs.is_none_or(is_interval),
            "the range of the payoffs must be finite and increasing, not from {least} to {greatest}"
        );
        ensure!(self.cap() >= 16, "the cap on pieces must be at least 16");
        let rule = Rule::fixed_share(self.learning_rate.unwrap_or(0.0), self.share.unwrap_or(0.0))?;
        ensure!(
            rule.learning_rate() * (greatest - least) <= 0.5 * Rule::MAX_SWING,
            "lambda times the payoffs' range is past the limit of 5e8"
        );
        Ok(())
    }

    pub fn check_payoff(&self, payoff: f64) -> Result<()> {
        ensure!(!payoff.is_nan(), "the payoff is NaN");
        let Some([least, greatest]) = self.payoffs else {
            ensure!(payoff.abs() <= LARGEST, "the payoff {payoff:e} is past the limit of ±1e100");
            return Ok(());
        };
        // A sum of terms that reaches a bound exactly may be rounded to just beyond it.
        let slack = 1e-9 * (greatest - least);
        ensure!(
            least - slack <= payoff && payoff <= greatest + slack,
            "the payoff {payoff} is outside the declared range, from {least} to {greatest}"
        );
        Ok(())
    }
}
