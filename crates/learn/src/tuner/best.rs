//! What a tuner has found.

use super::Setting;

/// The setting that a tuner would choose if it had to stop exploring.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Best {
    /// The parameters by name.
    pub setting: Setting,
    /// The same as numbers, in which a choice is the index of its label.
    pub point: Vec<f64>,
    /// How sure the tuner is, from 0 to 1. Under the default for bandit feedback, it is the model's
    /// probability that the setting is about as good as its strongest rival, tried or not.
    /// Otherwise it is the probability of playing within a tenth of each range from the setting.
    pub confidence: f64,
    /// The setting's recent mean payoff. Only the default for bandit feedback has this field and
    /// the next two.
    pub payoff: Option<f64>,
    /// A 95% interval for that mean, once the setting has had two outcomes.
    pub payoff_interval: Option<[f64; 2]>,
    /// The round in which the last shift seems to have come, if there has been one.
    pub last_shift: Option<usize>,
}

impl Best {
    pub(super) fn new(parameters: &[super::Tunable], point: Vec<f64>, confidence: f64) -> Self {
        let setting = Setting::at(parameters, &point);
        Self { setting, point, confidence, payoff: None, payoff_interval: None, last_shift: None }
    }
}
