//! The published form: every cell is integrated afresh in every round, to the same error.

use rayon::prelude::*;
use shiftbench_base::{Result, Seed, Work};

use super::part::{Part, Walking, WarmSample};
use super::{Cells, CellsOptions, Child, Restart, SCORING};
use crate::payoff::{Payoff, Term};

impl Cells {
    /// ∫ u pₜ, and each restart's parts after the round.
    pub(super) fn advance_cold(
        &self,
        terms: &[Term],
        children: Vec<Vec<Child>>,
        seed: Seed,
        work: &mut Work,
    ) -> Result<(f64, Vec<Restart>)> {
        let expected_payoff = SCORING
            .run_counting(work, |work| self.expected_payoff(terms, seed.child("payoff"), work));
        let counts: Vec<usize> = children.iter().map(Vec::len).collect();
        let prepare = |child: Child| Ok((self.prepare(child.patch.cell, work)?, child));
        let prepared: Vec<_> =
            children.into_iter().flatten().map(prepare).collect::<Result<_>>()?;
        let integrated: Vec<_> = (prepared.into_par_iter().enumerate())
            .map(|(index, (body, child))| {
                child
                    .patch
                    .integrate(body, &CellsOptions { seed: seed.index(index), ..self.options })
            })
            .collect::<Result<_>>()?;
        *work += integrated.iter().map(|(_, work)| *work).sum();
        let mut parts = integrated.into_iter().map(|(part, _)| part);
        let next = |(old, count): (&Restart, usize)| old.with(parts.by_ref().take(count).collect());
        Ok((expected_payoff, self.restarts.iter().zip(counts).map(next).collect()))
    }

    /// Trades the points that warm rounds have kept for the walkers that a cold round needs.
    pub(super) fn give_walkers(&self, restarts: &mut [Restart], work: &mut Work) -> Result<()> {
        let parts = restarts.iter_mut().flat_map(|restart| &mut restart.parts);
        for part in parts.filter(|part| part.walker.is_none()) {
            let body = self.prepare(part.patch.cell, work)?;
            part.walker = Some(part.patch.walker(body, self.options.walk, work)?);
            part.kept = WarmSample::none(self.dimension, part.kept.variance());
        }
        Ok(())
    }

    /// Each cell's share of the draws is in proportion to its mass.
    fn expected_payoff(&self, terms: &[Term], seed: Seed, work: &mut Work) -> f64 {
        let draws = 64.0 / self.options.error.powi(2);
        let weighted: Vec<_> = self.restarts.iter().flat_map(Restart::masses).collect();
        let estimate = |(index, &(mass, part)): (usize, &(f64, &Part))| {
            let walker = part.walker.as_deref()?;
            let mut walking = Walking::from_centre(walker, seed.index(index));
            walking.chains.advance(self.burn_in());
            let reads = 1 + (mass * draws) as usize / walker.width();
            let mut sum = 0.0;
            for _ in 0..reads {
                let points = walking.after(1 + self.dimension / 4);
                sum += points.map(|point| Payoff::Terms(terms).at(point)).sum::<f64>();
            }
            let count = reads * walker.width();
            Some((
                mass * sum / count as f64,
                walking.chains.work() + Work::terms(count * terms.len()),
            ))
        };
        let (means, works): (Vec<f64>, Vec<Work>) =
            weighted.par_iter().enumerate().filter_map(estimate).unzip();
        *work += works.into_iter().sum();
        means.iter().sum()
    }
}
