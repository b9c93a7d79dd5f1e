//! The best that could have been done, had every payoff been known.

mod separable;

pub(crate) use separable::separable_optimum;

/// The best path found, and how far the true optimum can be above it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Optimum {
    /// What the path earns.
    pub value: f64,
    /// No path earns more. It equals `value` when the answer is exact.
    pub upper_bound: f64,
    /// The stretches, in order.
    pub path: Vec<Stretch>,
}

/// Rounds in which one point is played.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// Counted from 0.
    pub rounds: std::ops::Range<usize>,
    /// Where the supremum is only approached at the edge of a piece, this is that edge.
    pub point: Vec<f64>,
}
