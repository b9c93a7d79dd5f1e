//! The one error type of the shiftbench crates.

use std::fmt::Display;
use std::io;
use std::time::Duration;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused or a computation stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No point satisfies every constraint.
    #[error("the body is empty: no point satisfies every row")]
    Empty,
    /// The body holds a ray, so it has no uniform distribution and no volume.
    #[error("the body is unbounded: add rows that close it in every direction")]
    Unbounded,
    /// Exactly one point satisfies the constraints, so there is nothing to sample.
    #[error("the body is a single point")]
    SinglePoint,
    /// The body holds a ray along which the density does not fall.
    #[error(
        "the body is unbounded in the direction {}, along which the density does not fall, so its \
         integral is infinite",
        describe(direction)
    )]
    InfiniteIntegral {
        /// The ray, in the user's coordinates. Its largest entry is ±1.
        direction: Vec<f64>,
    },
    /// The answer depends on more digits than `f64` holds.
    #[error("too ill-conditioned for f64 precision: {reason}")]
    IllConditioned {
        /// The input to change.
        culprit: Culprit,
        /// What went wrong, for people to read.
        reason: &'static str,
    },
    /// The input, or what it would take, is past a limit.
    #[error("{}", .0.message)]
    Limit(Box<Limit>),
    /// A trial passed its time limit.
    #[error("{message}")]
    TimedOut {
        /// The time that was allowed.
        limit: Duration,
        /// How far the trial had come, for people to read.
        message: String,
    },
    /// The input is malformed or contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(io::Error),
    /// Another error, and the file, line or round in which it arose. [`Error::root_cause`] looks
    /// through it.
    #[error("{place}: {cause}")]
    At {
        /// Where it arose.
        place: String,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

/// The input that makes a problem ill-conditioned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Culprit {
    /// The constraints, which may do better rescaled or nearer the origin.
    Body,
    /// The density, which is too steep for the body or too large for the error that was asked for.
    Density,
}

impl Culprit {
    /// The error that blames this input.
    pub fn ill_conditioned(self, reason: &'static str) -> Error {
        Error::IllConditioned { culprit: self, reason }
    }
}

/// A limit, and how much was asked for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limit {
    /// What is limited.
    pub resource: Resource,
    /// An estimate of the amount needed, or the amount reached if the work stopped at the limit.
    pub needed: f64,
    /// The most that is allowed.
    pub allowed: f64,
    message: String,
}

/// What a [`Limit`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// The bytes in a file, a line or a name.
    InputBytes,
    /// The fields in a line or a record, or the levels to which elements nest.
    Fields,
    /// The columns of a model, or the dimensions of a body.
    Dimensions,
    /// The rows of a model or a body.
    Rows,
    /// The entries of a matrix.
    Entries,
    /// The cells into which payoffs cut a domain.
    Cells,
    /// Bytes of memory.
    Memory,
    /// Steps, trials or other work, in the units that the message names.
    Work,
}

impl Resource {
    /// The error for needing more of this than is allowed.
    pub fn exceeded(self, needed: f64, allowed: f64, message: String) -> Error {
        Error::Limit(Box::new(Limit { resource: self, needed, allowed, message }))
    }
}

/// Unwraps an error of ours that had to pass through [`io::Read`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

/// A direction in full, or by its first few entries that are not 0.
fn describe(direction: &[f64]) -> String {
    const SHOWN: usize = 12;
    let entries = direction.iter().map(|&entry| entry as f32);
    if direction.len() <= SHOWN {
        return format!("({})", Vec::from_iter(entries.map(|entry| entry.to_string())).join(", "));
    }
    let mut moving = (1..).zip(entries).filter(|&(_, entry)| entry != 0.0);
    let named = moving.by_ref().take(SHOWN).map(|(axis, entry)| format!("x{axis} = {entry}, "));
    let named: String = named.collect();
    format!("({named}{})", if moving.next().is_some() { "…" } else { "the rest 0" })
}

impl Error {
    /// Names the place in which this error arose.
    pub fn at(self, place: impl Display) -> Self {
        Self::At { place: place.to_string(), cause: Box::new(self) }
    }

    /// The error without the places around it, so that a `match` sees its kind. It is never
    /// [`Error::At`].
    ///
    /// ```
    /// use shiftbench_base::Error;
    ///
    /// let error = Error::Empty.at("line 3").at("body.ine");
    /// assert!(matches!(error.root_cause(), Error::Empty));
    /// ```
    pub fn root_cause(&self) -> &Self {
        match self {
            Self::At { cause, .. } => cause.root_cause(),
            _ => self,
        }
    }
}

/// Adds a place to a result's error, formatting it only on failure.
pub trait Locate<T> {
    /// Names the place, if this is an error.
    fn at<P: Display>(self, place: impl FnOnce() -> P) -> Result<T>;
}

impl<T, E: Into<Error>> Locate<T> for Result<T, E> {
    fn at<P: Display>(self, place: impl FnOnce() -> P) -> Result<T> {
        self.map_err(|error| error.into().at(place()))
    }
}

/// Formats an [`Error::Invalid`].
#[macro_export]
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds. A comparison with NaN fails it.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::invalid!($($message)+));
        }
    }};
}

/// Returns an [`Error::Limit`] unless the amount of a [`Resource`] is at most the amount allowed.
#[macro_export]
macro_rules! limit {
    ($resource:ident, $needed:expr, $allowed:expr, $($message:tt)+) => {{
        let (needed, allowed) = ($needed as f64, $allowed as f64);
        let holds = needed <= allowed;
        if !holds {
            let message = format!($($message)+);
            return Err($crate::Resource::$resource.exceeded(needed, allowed, message));
        }
    }};
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_keeps_its_amounts_through_io_and_places() {
        let check = |rows: usize| {
            limit!(Rows, rows, 10, "{rows} rows are too many");
            Ok::<(), Error>(())
        };
        assert!(check(10).is_ok());
        let error = check(11).map_err(io::Error::other).at(|| "body.ine").unwrap_err();
        assert_eq!(error.to_string(), "body.ine: 11 rows are too many");
        let Error::Limit(limit) = error.root_cause() else { panic!("{error:?}") };
        assert_eq!((limit.resource, limit.needed, limit.allowed), (Resource::Rows, 11.0, 10.0));
    }

    #[test]
    fn a_long_direction_is_shown_by_the_entries_that_move() {
        assert_eq!(describe(&[1.0, 0.0, -0.5]), "(1, 0, -0.5)");
        let mut direction = [0.0; 13];
        direction[2] = -1.0;
        assert_eq!(describe(&direction), "(x3 = -1, the rest 0)");
        assert!(describe(&[1.0; 13]).ends_with("x12 = 1, …)"));
    }
}
