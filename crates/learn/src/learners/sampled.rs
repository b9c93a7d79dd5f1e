//! Follow the sampled leader, on step functions.

use std::ops::Range;

use rand::RngExt;
use shiftbench_base::{Result, Rng, Seed, Work, invalid};

use super::{Engine, Leader, Round};
use crate::payoff::{ExactWidths, Payoff, Piece};

/// Plays the best point for a random half of the past rounds. It has nothing to tune.
///
/// Each round's coin is flipped once, and the (max, +) tree is the oracle, so round t costs
/// O(k log kt). Its expected payoff is that given its coins: average it over seeds.
pub struct SampledLeader {
    domain: Range<f64>,
    sample: Leader,
    coins: Rng,
}

impl SampledLeader {
    /// Before the first round. The seed is that of the coins.
    pub fn new(domain: Range<f64>, seed: Seed) -> Result<Self> {
        Piece::check_domain(&domain)?;
        Ok(Self { sample: Leader::new(domain.clone()), domain, coins: seed.child("coins").rng() })
    }

    fn pieces<'a>(&self, payoff: Payoff<'a>) -> Result<&'a [Piece]> {
        let Payoff::Steps(pieces) = payoff else {
            return Err(invalid!("the sampled leader takes only step functions"));
        };
        Piece::check(pieces, &self.domain).map(|_| pieces)
    }
}

impl Engine for SampledLeader {
    fn draw(&mut self, _: &mut Rng, point: &mut [f64]) {
        point.fill(self.sample.peak().1);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let pieces = self.pieces(payoff)?;
        let expected_payoff = payoff.at(&[self.sample.peak().1]);
        if self.coins.random() {
            self.sample.add(pieces);
        }
        Ok(Round { expected_payoff, ..Round::default() })
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        self.pieces(payoff).map(drop)
    }

    fn follows_one_rule(&self) -> bool {
        false
    }

    fn work(&self) -> Work {
        self.sample.work()
    }

    /// A maximum does not depend on widths.
    fn use_widths(&mut self, _: &ExactWidths) -> Result<()> {
        Ok(())
    }
}
