//! The best that could have been done, had every payoff been known.
//!
//! ```
//! use shiftbench_learn::hindsight::Comparator;
//! use shiftbench_learn::{Payoff, Piece, Stream};
//!
//! let mut stream = Stream::steps(0.0..1.0)?;
//! for left in [1.0, 1.0, 0.0] {
//!     let halves = [Piece { start: 0.0, payoff: left }, Piece { start: 0.5, payoff: 1.0 - left }];
//!     stream.push(Payoff::Steps(&halves))?;
//! }
//! assert_eq!(Comparator::shifted(1).optimum(&stream, &[])?.exact(), Some(2.0));
//! assert_eq!(Comparator::shifted(2).optimum(&stream, &[])?.exact(), Some(3.0));
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

mod paths;
pub(crate) mod separable;
mod sparse;
mod steps;
#[cfg(test)]
mod tests;

use shiftbench_base::{Result, ensure, limit};

use separable::separable_optimum;

use crate::payoff::Stream;

/// The paths that a learner is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparator {
    shifts: usize,
    sparsity: usize,
}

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
    /// For step functions, the left end of a best interval. Where the supremum is only approached
    /// at the edge of a piece, this is a point just inside that edge.
    pub point: Vec<f64>,
}

impl Comparator {
    /// Paths of at most `shifts` stretches. One stretch gives the static optimum.
    pub fn shifted(shifts: usize) -> Self {
        Self::sparse(shifts, shifts)
    }

    /// Paths of at most `shifts` stretches, among at most `sparsity` distinct points.
    pub fn sparse(shifts: usize, sparsity: usize) -> Self {
        Self { shifts, sparsity }
    }

    /// The best such path.
    ///
    /// Shifted optima are exact for step functions, and for terms that keep to the axes of a box
    /// unless there are very many. For other terms the path keeps to the domain's centre and to
    /// those `candidates`, such as points that a learner played, which lie in the domain. A sparse
    /// optimum is exact where the sets of points are few enough to try. [`Optimum::exact`] tells
    /// which is the case.
    ///
    /// A search that would take minutes is refused with [`Error::Limit`](crate::Error::Limit).
    pub fn optimum(self, stream: &Stream, candidates: &[Vec<f64>]) -> Result<Optimum> {
        ensure!(stream.rounds() > 0, "the stream has no rounds");
        ensure!(self.shifts > 0 && self.sparsity > 0, "shifts and sparsity must be at least 1");
        let domain = stream.domain();
        let shifts = if self.sparsity == 1 { 1 } else { self.shifts.min(stream.rounds()) };
        let shifted = if stream.interval().is_some() {
            steps::shifted(stream, shifts)?
        } else if let Some(separable) = stream.as_separable() {
            separable_optimum(&separable, shifts)
        } else {
            let fits = |point: &Vec<f64>| point.len() == domain.dimension();
            ensure!(candidates.iter().all(fits), "a candidate has the wrong dimension");
            let inside = candidates.iter().filter(|point| domain.violation(point) <= 0.0);
            let points: Vec<_> = inside.cloned().chain(stream.centre()).collect();
            afford(shifts * stream.rounds(), 50_000_000, "shifts times rounds")?;
            let found = paths::best_among(stream, &points, shifts);
            let ceiling: f64 = stream.bounds()?.iter().map(|(_, most)| most).sum();
            Optimum { upper_bound: ceiling.max(found.value), ..found }
        };
        sparse::thin(stream, shifted, shifts, self.sparsity)
    }
}

impl Optimum {
    /// The optimum itself, unless only bounds on it are known.
    pub fn exact(&self) -> Option<f64> {
        (self.value >= self.upper_bound).then_some(self.value)
    }

    /// A path that nothing beats. Its value is summed afresh, free of the search's rounding.
    fn along(stream: &Stream, path: Vec<Stretch>) -> Self {
        let value = payoffs_along(stream, &path).sum();
        Self { value, upper_bound: value, path }
    }

    /// What the path earns in each round.
    pub(crate) fn payoffs(&self, stream: &Stream) -> impl Iterator<Item = f64> {
        payoffs_along(stream, &self.path)
    }
}

fn payoffs_along(stream: &Stream, path: &[Stretch]) -> impl Iterator<Item = f64> {
    path.iter().flat_map(|stretch| {
        stretch.rounds.clone().map(|round| stream.payoff(round).at(&stretch.point))
    })
}

fn afford(size: usize, limit: usize, what: &str) -> Result<()> {
    limit!(
        Work,
        size,
        limit,
        "the optimum is too costly: {what} is {size}, and the limit is {limit}"
    );
    Ok(())
}
