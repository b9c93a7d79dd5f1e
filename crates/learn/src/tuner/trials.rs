//! The trials that are out, each of which awaits one outcome, and what the trials have found.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shiftbench_base::Error;

use super::{Setting, Tunable};

/// The most trials that may be out. It bounds the state when outcomes get lost.
const MAX_PENDING: usize = 10_000;

/// A trial: a setting to run, and the id under which to report its outcome.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The parameters as numbers, in which a choice is the index of its label.
    pub point: Vec<f64>,
    /// Trials are counted from 1.
    pub id: u64,
    /// The parameters by name.
    pub setting: Setting,
}

/// The setting that a tuner would choose if it had to stop exploring.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Best {
    /// The parameters as numbers, in which a choice is the index of its label.
    pub point: Vec<f64>,
    /// The same by name.
    pub setting: Setting,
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
    pub(super) fn new(parameters: &[Tunable], point: Vec<f64>, confidence: f64) -> Self {
        let setting = Setting::at(parameters, &point);
        Self { setting, point, confidence, payoff: None, payoff_interval: None, last_shift: None }
    }
}

/// Why an outcome was refused. The tuner is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReportError {
    /// No trial has had this id.
    #[error("trial {id} is unknown: no trial has had that id")]
    Unknown {
        /// The id that was given.
        id: u64,
    },
    /// The trial's outcome has been told already.
    #[error("trial {id} has already been told")]
    Repeated {
        /// The id that was given.
        id: u64,
    },
    /// The trial is closed, and is no later than one that was given up because too many were out.
    #[error(
        "trial {id} has already been told, or was given up when {MAX_PENDING} later ones were out"
    )]
    Expired {
        /// The id that was given.
        id: u64,
    },
    /// The outcome itself is at fault, as a NaN is. The trial still awaits one.
    #[error(transparent)]
    Outcome(#[from] Error),
}

impl From<ReportError> for Error {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Outcome(error) => error,
            other => Self::Invalid(other.to_string()),
        }
    }
}

/// Its fields are those of a stored format.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trials {
    /// The id of the latest trial.
    pub latest: u64,
    /// The point of each trial that is out.
    pub pending: BTreeMap<u64, Vec<f64>>,
    /// The id of the latest trial that was given up.
    pub expired: u64,
}

impl Trials {
    pub fn open(&mut self, point: &[f64]) {
        self.latest += 1;
        self.pending.insert(self.latest, point.into());
        if self.pending.len() > MAX_PENDING {
            self.expired = self.pending.pop_first().map_or(0, |(id, _)| id);
        }
    }

    pub fn point(&self, id: u64) -> Result<&[f64], ReportError> {
        match self.pending.get(&id) {
            Some(point) => Ok(point),
            None if id == 0 || id > self.latest => Err(ReportError::Unknown { id }),
            None if id <= self.expired => Err(ReportError::Expired { id }),
            None => Err(ReportError::Repeated { id }),
        }
    }
}
