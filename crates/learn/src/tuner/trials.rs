//! The trials that are out, each of which awaits one outcome.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use shiftbench_base::Error;

use super::Setting;

/// The most trials that may be out. It bounds the state when outcomes get lost.
const MAX_PENDING: usize = 10_000;

/// A trial: a setting to run, and the id under which to report its outcome.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Suggestion {
    /// Trials are counted from 1.
    pub id: u64,
    /// The parameters by name.
    pub setting: Setting,
    /// The same as numbers, in which a choice is the index of its label.
    pub point: Vec<f64>,
}

/// Why an outcome was refused. The tuner is as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReportError {
    /// No trial has had this id.
    Unknown {
        /// The id that was given.
        id: u64,
    },
    /// The trial's outcome has been told already.
    Repeated {
        /// The id that was given.
        id: u64,
    },
    /// The trial is closed, and is no later than one that was given up because too many were out.
    Expired {
        /// The id that was given.
        id: u64,
    },
    /// The outcome itself is at fault, as a NaN is. The trial still awaits one.
    Outcome(Error),
}

impl fmt::Display for ReportError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown { id } => {
                write!(formatter, "trial {id} is unknown: no trial has had that id")
            }
            Self::Repeated { id } => write!(formatter, "trial {id} has already been told"),
            Self::Expired { id } => write!(
                formatter,
                "trial {id} has already been told, or was given up when {MAX_PENDING} later ones \
                 were out"
            ),
            Self::Outcome(error) => error.fmt(formatter),
        }
    }
}

impl std::error::Error for ReportError {}

impl From<ReportError> for Error {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Outcome(error) => error,
            other => Self::Invalid(other.to_string()),
        }
    }
}

/// Its fields are those of a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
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
