//! The published form: every cell is integrated afresh in every round, to the same error.

use std::collections::BTreeMap;
use std::sync::Arc;

use shiftbench_base::{Result, Seed, Work, parallel};
use shiftbench_polytope::internal::{CellId, Walker};

use super::part::{Part, integrate};
use super::scoring::Scores;
use super::{Cells, CellsOptions, Pieces, Restart};
use crate::payoff::history::Window;

impl Cells {
    /// The round's scores, and each restart's parts after the round.
    pub(super) fn advance_cold(
        &self,
        payoff: &Window,
        pieces: &Pieces,
        seed: Seed,
        work: &mut Work,
    ) -> Result<(Scores, Vec<Restart>)> {
        let mut restarts = parallel::map(&self.restarts, |old| {
            let parents = old.parts.iter().map(|part| &part.patch);
            let patches =
                parents.flat_map(|own| pieces[&own.cell].iter().map(|piece| piece.plus(own)));
            old.with(patches.map(Part::unknown).collect())
        });
        let mut by_cell: BTreeMap<CellId, Vec<&mut Part>> = BTreeMap::new();
        for part in restarts.iter_mut().rev().flat_map(|restart| &mut restart.parts) {
            by_cell.entry(part.patch.cell).or_default().push(part);
        }
        self.prepare_all(by_cell.keys().copied(), work)?;
        let integrate = |(index, (cell, mut parts)): (usize, (CellId, Vec<&mut Part>))| {
            let options = CellsOptions { seed: seed.index(index), ..self.options };
            integrate(&mut parts, self.prepare(cell, &mut Work::default())?, &options)
        };
        let (works, scores) = rayon::join(
            || parallel::try_map(by_cell.into_iter().enumerate(), integrate),
            || self.scores(payoff, seed.child("payoff"), work),
        );
        let scores = scores?;
        *work += works?.into_iter().sum();
        Ok((scores, restarts))
    }

    /// Trades the points that warm rounds have kept for the frames that a cold round leaves.
    pub(super) fn give_frames(&self, restarts: &mut [Restart], work: &mut Work) -> Result<()> {
        let parts = restarts.iter_mut().flat_map(|restart| &mut restart.parts);
        for part in parts.filter(|part| part.rounded.is_none()) {
            part.settle(Arc::new(self.walker(part, work)?.target().clone()), part.variance());
        }
        Ok(())
    }
}
