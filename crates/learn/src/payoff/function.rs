//! Payoffs that are known only by their values.

use std::fmt;
use std::sync::Arc;

/// A payoff as a closure. It may jump and need not be concave.
///
/// A learner keeps it and calls it again in later rounds, so it must always give the same value at
/// the same point.
#[derive(Clone)]
pub struct Function(Arc<Closure>);

type Closure = dyn Fn(&[f64]) -> f64 + Send + Sync;

impl Function {
    /// Wraps a closure that is finite everywhere in the domain.
    pub fn new(payoff: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(payoff))
    }

    pub(crate) fn at(&self, point: &[f64]) -> f64 {
        (self.0)(point)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Function")
    }
}
