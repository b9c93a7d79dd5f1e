//! Exact engines for step functions of one variable.
//!
//! Each piece carries its mass under p and under q, and a round moves that pair by a non-negative
//! 2×2 matrix. Both engines use plain `f64` while that is provably exact, and wide numbers after.

mod flat;
mod tree;

use std::ops::Range;

pub use flat::Flat;
use rand::RngExt;
pub use tree::Tree;

use super::{Round, Rule};
use crate::base::wide::Magnitude;
use crate::base::{Result, Rng, ensure, invalid};
use crate::payoff::{Payoff, Piece, Ruler};

/// While every mass stays above this, no factor exceeds its reciprocal, so whatever underflows
/// at 10⁻³⁰⁸ is below the last digit of anything that it could have been added to.
const PLAIN_FLOOR: f64 = 1e-120;

/// What both engines track besides the masses: the rule's state, and how small a mass can be.
struct Ledger {
    rule: Rule,
    domain: Range<f64>,
    /// S, the total weight of the past densities in q.
    history: f64,
    /// Lower bounds on p and q, relative to the uniform density.
    floors: [f64; 2],
    /// The least size of a breakpoint other than 0, which bounds how narrow a piece can be.
    finest: f64,
    ruler: Option<Ruler>,
}

/// A round that has been checked.
struct Update<'a> {
    pieces: &'a [Piece],
    rule: Rule,
    least: f64,
    most: f64,
    /// S before this round.
    history: f64,
    /// exp(−γ), for Generalized Share. It may have underflowed.
    decay: Option<f64>,
    needs_width: bool,
    ruler: Option<Ruler>,
}

impl Ledger {
    fn new(domain: Range<f64>, rule: Rule) -> Result<Self> {
        Piece::check_domain(&domain)?;
        let finest = if domain.end == 0.0 { f64::INFINITY } else { domain.end.abs() };
        Ok(Self { rule, domain, history: 1.0, floors: [1.0; 2], finest, ruler: None })
    }

    fn measure_by(&mut self, ruler: &Ruler) -> Result<()> {
        (self.ruler, self.finest) = (Some(ruler.clone()), 0.0);
        Ok(())
    }

    #[inline]
    fn uniform_in(&self, (start, end): (f64, f64), rng: &mut Rng) -> f64 {
        match &self.ruler {
            Some(ruler) => ruler.draw((start, end), rng),
            None => (start + rng.random::<f64>() * (end - start)).min(end.next_down()),
        }
    }

    #[inline]
    fn open<'a>(&mut self, payoff: Payoff<'a>) -> Result<Update<'a>> {
        let Payoff::Steps(pieces) = payoff else {
            return Err(invalid!("this engine takes only step functions: use `particles`"));
        };
        let (least, most) = Piece::check(pieces, &self.domain)?;
        let swing = self.rule.learning_rate() * (most - least);
        ensure!(
            swing <= Rule::MAX_SWING,
            "lambda times the payoffs' range is past the limit of 1e9"
        );
        let sizes = pieces.iter().map(|piece| piece.start.abs()).filter(|&size| size > 0.0);
        self.finest = sizes.fold(self.finest, f64::min);
        let narrowest = self.finest * (f64::EPSILON / 2.0) / (self.domain.end - self.domain.start);
        // A cheap bound on exp(−swing), as the usual swing is tiny.
        let shrink = if swing < 0.5 { 1.0 - swing } else { (-swing).exp() };
        let smallest = self.floors[0].min(self.floors[1]) * narrowest * shrink * shrink;
        let decay = self.rule.discount().map(|discount| (-discount).exp());
        let (rule, history, needs_width) = (self.rule, self.history, smallest < PLAIN_FLOOR);
        Ok(Update {
            pieces,
            rule,
            least,
            most,
            history,
            decay,
            needs_width,
            ruler: self.ruler.clone(),
        })
    }

    #[inline]
    fn close(&mut self, update: &Update, round: Round) -> Round {
        let (share, [p, q]) = (self.rule.share(), self.floors);
        let fall = round.log_weight - self.rule.learning_rate() * update.least;
        let shrink = if fall < 0.01 { 1.0 - fall } else { (-fall).exp() };
        // Once the floor has been passed the bound is of no use, and subnormal numbers are slow.
        let p = ((1.0 - share) * shrink * p + share * q).max(PLAIN_FLOOR / 2.0);
        let [newest, kept] = update.blend::<f64>();
        self.floors = [p, newest * p + kept * q];
        self.history = update.decay.map_or(1.0, |decay| decay * self.history + 1.0);
        round
    }
}

impl Update<'_> {
    /// The weights of the new p and of the old q in the new q.
    #[inline]
    fn blend<N: Magnitude>(&self) -> [N; 2] {
        let (Some(decay), Some(discount)) = (self.decay, self.rule.discount()) else {
            return [N::ZERO, N::ONE];
        };
        let newest = (decay * self.history + 1.0).recip();
        // Not 1 − newest, which a large γ rounds to nothing.
        let decay = if decay > 1e-300 { N::of(decay) } else { N::exp(-discount) };
        [N::of(newest), decay * N::of(self.history * newest)]
    }

    /// The shares of `start..end` on the two sides of `cut`.
    #[inline]
    fn shares<N: Magnitude>(&self, start: f64, cut: f64, end: f64) -> [N; 2] {
        let width = |start: f64, end: f64| match &self.ruler {
            Some(ruler) => N::of_wide(ruler.width(start, end)),
            None => N::of(end - start),
        };
        let whole = width(start, end);
        [width(start, cut) / whole, width(cut, end) / whole]
    }
}
