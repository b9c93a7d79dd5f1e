//! The one error type of the shiftbench crates.

use std::fmt::Display;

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
    /// The answer depends on more digits than `f64` holds.
    #[error("too ill-conditioned for f64 precision: {0}")]
    IllConditioned(String),
    /// The input is past a stated limit of size.
    #[error("{0}")]
    Limit(String),
    /// A trial passed its time limit.
    #[error("{0}")]
    TimedOut(String),
    /// The input is malformed or contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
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
    /// Names the place, if this is an error.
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
