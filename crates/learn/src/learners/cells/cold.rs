//! The published form: every cell is integrated afresh in every round, to the same error.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use shiftbench_base::{Result, Seed, Work};
use shiftbench_polytope::internal::CellId;

use super::part::{Part, WarmSample, integrate};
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
        let children = |part: &Part| {
            Vec::from_iter(
                pieces[&part.patch.cell].iter().map(|piece| Part::unknown(piece.plus(&part.patch))),
            )
        };
        let next = |old: &Restart| old.with(old.parts.iter().flat_map(children).collect());
        let mut restarts: Vec<_> = self.restarts.par_iter().map(next).collect();
        let mut by_cell: BTreeMap<CellId, Vec<&mut Part>> = BTreeMap::new();
        for part in restarts.iter_mut().rev().flat_map(|restart| &mut restart.parts) {
            by_cell.entry(part.patch.cell).or_default().push(part);
        }
        self.prepare_all(by_cell.keys().copied(), work)?;
        let integrate = |(index, (cell, mut parts)): (usize, (CellId, Vec<&mut Part>))| {
            let options = CellsOptions { seed: seed.index(index), ..self.options };
            integrate(&mut parts, self.prepare(cell, &mut Work::default())?, &options)
        };
        let by_cell = Vec::from_iter(by_cell).into_par_iter().with_max_len(1).enumerate();
        let (works, scored) = rayon::join(
            || by_cell.map(integrate).collect::<Result<Vec<_>>>(),
            || self.scores(payoff, seed.child("payoff")),
        );
        let (scores, scoring) = scored?;
        *work += scoring + works?.into_iter().sum();
        Ok((scores, restarts))
    }

    /// Trades the points that warm rounds have kept for the frames that a cold round leaves.
    pub(super) fn give_frames(&self, restarts: &mut [Restart], work: &mut Work) -> Result<()> {
        let parts = restarts.iter_mut().flat_map(|restart| &mut restart.parts);
        for part in parts.filter(|part| part.rounded.is_none()) {
            part.rounded = Some(Arc::new(self.walker(part, work)?.target().clone()));
            part.kept = WarmSample::none(self.dimension, part.kept.variance());
        }
        Ok(())
    }
}
