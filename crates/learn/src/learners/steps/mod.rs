//! Exact engines for step functions of one variable.
//!
//! Each piece carries its mass under p and under q, and a round moves that pair by a non-negative
//! 2×2 matrix. Both engines use plain `f64` where that is provably exact, and wide numbers elsewhere.

mod flat;
mod masses;
mod tree;

use std::ops::Range;

pub use flat::Flat;
use rand::RngExt;
use shiftbench_base::lanes::{least, most};
use shiftbench_base::{Result, Rng, invalid};
pub use tree::Tree;

use super::lazy_tree::Shares;
use super::{Blends, Rule};
use crate::payoff::{ExactWidths, Payoff, Piece};
use crate::support::wide::Magnitude;

/// While every mass stays above this, no factor exceeds its reciprocal, so whatever underflows
/// at 10⁻³⁰⁸ is below the last digit of anything that it could have been added to.
const PLAIN_FLOOR: f64 = 1e-120;

/// The same when nothing is shared. Every factor is then a ratio of two masses, and is added to
/// nothing, so it is enough that no such ratio leaves the range of `f64`.
const UNSHARED_FLOOR: f64 = 1e-280;

/// Within a round a mass can exceed 1 by the reciprocal of the round's shrink. Down to this, its
/// ratio to [`UNSHARED_FLOOR`] is still in range.
const LEAST_PLAIN_SHRINK: f64 = 1e-22;

/// What both engines track besides the masses: the rule's state, and how small a mass can be.
struct RuleState {
    rule: Rule,
    domain: Range<f64>,
    uniform_density: f64,
    blends: Blends,
    /// Lower bounds on p and q, relative to the uniform density.
    floors: [f64; 2],
    /// The least mass that plain numbers hold exactly.
    plain_floor: f64,
    /// The least size of a breakpoint other than 0, which bounds how narrow a piece can be.
    finest: f64,
    widths: Option<ExactWidths>,
}

/// A round that has been checked.
#[derive(Clone, Copy)]
struct Update<'a> {
    pieces: &'a [Piece],
    /// λ.
    rate: f64,
    most: f64,
    /// A bound from below on exp(−λ × the payoffs' range), by which a density can fall.
    shrink: f64,
}

impl RuleState {
    fn new(domain: Range<f64>, rule: Rule) -> Result<Self> {
        Piece::check_domain(&domain)?;
        Ok(Self {
            rule,
            uniform_density: (domain.end - domain.start).recip(),
            blends: rule.blends(),
            floors: [1.0; 2],
            plain_floor: if rule.share() == 0.0 { UNSHARED_FLOOR } else { PLAIN_FLOOR },
            finest: if domain.end == 0.0 { f64::INFINITY } else { domain.end.abs() },
            domain,
            widths: None,
        })
    }

    fn use_widths(&mut self, widths: &ExactWidths) -> Result<()> {
        self.widths = Some(widths.clone());
        self.finest = 0.0;
        Ok(())
    }

    #[inline]
    fn uniform_in(&self, (start, end): (f64, f64), rng: &mut Rng) -> f64 {
        if let Some(widths) = &self.widths {
            return widths.draw((start, end), rng);
        }
        let point = start + rng.random::<f64>() * (end - start);
        if point < end { point } else { end.next_down() }
    }

    /// The round that a payoff asks for, unless it must be refused.
    #[inline(always)]
    fn check<'a>(&self, payoff: Payoff<'a>) -> Result<Update<'a>> {
        let Payoff::Steps(pieces) = payoff else {
            return Err(invalid!("this engine takes only step functions: use `particles`"));
        };
        let (lowest, highest) = Piece::check(pieces, &self.domain)?;
        let swing = self.rule.swing(highest - lowest)?;
        // A cheap bound on exp(−swing), as the usual swing is small.
        let shrink = if swing < 0.25 { 1.0 - swing } else { (-swing).exp() };
        Ok(Update { pieces, rate: self.rule.learning_rate(), most: highest, shrink })
    }

    #[inline(always)]
    fn open<'a>(&mut self, payoff: Payoff<'a>) -> Result<Update<'a>> {
        let update = self.check(payoff)?;
        for piece in update.pieces.iter().filter(|piece| piece.start != 0.0) {
            self.finest = least(self.finest, piece.start.abs());
        }
        Ok(update)
    }

    /// Whether a mass might fall too low in this round for plain numbers to be exact.
    #[inline(always)]
    fn needs_wide_numbers(&self, &Update { shrink, .. }: &Update) -> bool {
        let narrowest = least(self.finest * self.uniform_density, 1.0) * (f64::EPSILON / 2.0);
        let smallest = least(self.floors[0], self.floors[1]) * narrowest * shrink * shrink;
        smallest < self.plain_floor || shrink < LEAST_PLAIN_SHRINK
    }

    /// Moves on to the next round.
    #[inline(always)]
    fn close(&mut self, update: &Update) {
        let share = self.rule.share();
        let [p, q] = self.floors;
        // Once the floor has been passed the bound is of no use, and subnormal numbers are slow.
        let p = most((1.0 - share) * update.shrink * p + share * q, self.plain_floor / 2.0);
        let [newest, kept] = self.blends.weights::<f64>();
        self.floors = [p, if share == 0.0 { 1.0 } else { newest * p + kept * q }];
        self.blends.advance();
    }
}

impl Shares for RuleState {
    #[inline(always)]
    fn shares<N: Magnitude>(&self, start: f64, cut: f64, end: f64) -> [N; 2] {
        if let Some(widths) = &self.widths {
            let whole = widths.width(start, end);
            let (left, right) = (widths.width(start, cut), widths.width(cut, end));
            return [N::of_wide(left / whole), N::of_wide(right / whole)];
        }
        let whole = N::of(end - start);
        [N::of(cut - start) / whole, N::of(end - cut) / whole]
    }
}
