//! Step functions of one variable.

use std::ops::Range;

use shiftbench_base::lanes::{least, most};
use shiftbench_base::{Result, ensure};

/// A constant payoff from `start` up to, but not including, the next piece's start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// Where the piece begins.
    pub start: f64,
    /// What it pays.
    pub payoff: f64,
}

impl Piece {
    /// Checks that the pieces tile the domain, and returns their least and greatest payoffs.
    #[inline]
    pub(crate) fn check(pieces: &[Self], domain: &Range<f64>) -> Result<(f64, f64)> {
        ensure!(
            pieces.first().is_some_and(|first| first.start == domain.start),
            "the first piece must start where the domain does, at {}",
            domain.start
        );
        let mut lowest = f64::INFINITY;
        let mut highest = f64::NEG_INFINITY;
        let mut end = domain.end;
        for &Self { start, payoff } in pieces.iter().rev() {
            ensure!(start < end, "the piece at {start} is out of order or outside the domain");
            ensure!(payoff.abs() < 1e150, "the payoff {payoff} is NaN, infinite or past 1e150");
            lowest = least(lowest, payoff);
            highest = most(highest, payoff);
            end = start;
        }
        Ok((lowest, highest))
    }

    /// Where the payoff changes, and by how much, from left to right.
    #[inline]
    pub(crate) fn jumps(pieces: &[Self]) -> impl Iterator<Item = (f64, f64)> {
        let pairs = pieces.array_windows().filter(|[a, b]| a.payoff != b.payoff);
        pairs.map(|[left, right]| (right.start, right.payoff - left.payoff))
    }

    pub(crate) fn check_domain(domain: &Range<f64>) -> Result<()> {
        let length = domain.end - domain.start;
        ensure!(length > 0.0 && length.is_finite(), "the domain {domain:?} has no finite length");
        Ok(())
    }
}
