//! Counted work: the cost of a computation, free of the machine that ran it.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// Operations counted while computing. The same seed gives the same counts on every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Entries of a tree or an array that were compared, updated, summed or moved.
    pub nodes: u64,
    /// Entries of the constraint matrix touched: one for each row that a coordinate step reads,
    /// and `d` for each dense row in `d` dimensions.
    pub rows: u64,
    /// Terms of a payoff or a log-density evaluated.
    pub terms: u64,
    /// Moves of a hit-and-run chain along a chord, which is what the theorems on mixing count.
    /// Their operations are among the rows and the terms.
    pub walk_steps: u64,
    /// Integrals estimated by annealing. Their operations are among the rows and the terms too.
    pub integrals: u64,
}

impl Work {
    /// This many nodes visited.
    #[inline]
    pub fn nodes(count: usize) -> Self {
        Self { nodes: count as u64, ..Self::default() }
    }

    /// This many constraint rows touched.
    #[inline]
    pub fn rows(count: usize) -> Self {
        Self { rows: count as u64, ..Self::default() }
    }

    /// This many terms evaluated.
    #[inline]
    pub fn terms(count: usize) -> Self {
        Self { terms: count as u64, ..Self::default() }
    }

    /// This many moves along a chord.
    #[inline]
    pub fn walk_steps(count: usize) -> Self {
        Self { walk_steps: count as u64, ..Self::default() }
    }

    /// This many integrals estimated.
    #[inline]
    pub fn integrals(count: usize) -> Self {
        Self { integrals: count as u64, ..Self::default() }
    }

    /// The work of doing the same `count` times.
    #[inline]
    pub fn times(self, count: usize) -> Self {
        self.combine(self, |own, _| own * count as u64)
    }

    #[inline]
    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            nodes: operation(self.nodes, other.nodes),
            rows: operation(self.rows, other.rows),
            terms: operation(self.terms, other.terms),
            walk_steps: operation(self.walk_steps, other.walk_steps),
            integrals: operation(self.integrals, other.integrals),
        }
    }

    /// The operations: the nodes, the rows and the terms added up.
    #[inline]
    pub fn total(self) -> u64 {
        self.nodes + self.rows + self.terms
    }
}

impl Add for Work {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.combine(other, u64::add)
    }
}

impl Sub for Work {
    type Output = Self;

    #[inline]
    fn sub(self, earlier: Self) -> Self {
        self.combine(earlier, u64::sub)
    }
}

impl AddAssign for Work {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Work {
    #[inline]
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
