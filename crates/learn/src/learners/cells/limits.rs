//! Refusing a stream that has too many cells, or whose cells would not fit in memory.

use shiftbench_base::{Locate, Result, Work, limit};
use shiftbench_polytope::internal::{AffineFrame, Refinement};

use super::warm::kept_points;
use super::{Cells, CellsOptions, as_terms};
use crate::payoff::Stream;
use crate::support::memory::check_memory;

/// The most cells that the payoffs may cut the domain into.
const MAX_CELLS: usize = 10_000;
/// The most integrals in one round, over all restarts.
const MAX_PARTS: usize = 200_000;

/// What a round holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    /// The cells of the restart that has the most.
    pub cells: usize,
    /// The cells of all the restarts.
    pub parts: usize,
    pub restarts: usize,
}

impl Size {
    pub fn with_restart(self, cells: usize) -> Self {
        Self {
            cells: self.cells.max(cells),
            parts: self.parts + cells,
            restarts: self.restarts + 1,
        }
    }

    pub fn check(self, domain: &AffineFrame, options: &CellsOptions) -> Result<()> {
        self.check_counts()?;
        check_memory(self.numbers(domain, options) * size_of::<f64>() as f64, "the cells")
    }

    pub fn check_counts(self) -> Result<()> {
        for (what, count, most) in
            [("cells", self.cells, MAX_CELLS), ("cells over all restarts", self.parts, MAX_PARTS)]
        {
            limit!(
                Cells,
                count,
                most,
                "too many {what}: the limit is {most}; use the `particles` engine"
            );
        }
        Ok(())
    }

    /// About how many numbers are in memory during an update, which holds the parts from both
    /// before and after the round.
    fn numbers(self, domain: &AffineFrame, options: &CellsOptions) -> f64 {
        let dimension = domain.dimension() as f64;
        let square = dimension * dimension;
        // A cell has at most one more row than the domain for each cut that made it.
        let cuts = (self.cells as f64).min(4.0 * dimension);
        let matrix = (domain.rows() as f64 + cuts) * dimension;
        // The rows as given and as prepared, and the axes, for a cell and for the one it was cut from.
        let bodies = 2.0 * self.cells as f64 * (2.0 * matrix + square);
        let exponent = square;
        // While it is scored: the rounded rows, their reciprocals with indices, the axes and the
        // rounded exponent.
        let walker = if options.cold { 4.0 * matrix + 2.0 * square } else { 0.0 };
        let is_ever_warm = !options.cold || options.warm_rounds > 0;
        let points = if is_ever_warm { kept_points(self, options.error) } else { 0.0 };
        // Renewing a part's points holds its starts and their ends besides.
        bodies + 2.0 * self.parts as f64 * (exponent + walker) + 4.0 * points * (dimension + 1.0)
    }
}

impl Cells {
    /// Refuses, before anything is integrated, a stream that would pass a limit in some round.
    pub(crate) fn check_size(&self, stream: &Stream) -> Result<()> {
        let mut refinement = Refinement::new(stream.domain())?;
        let mut work = Work::default();
        let mut cells = vec![Refinement::DOMAIN];
        let mut size = Size::default();
        for (round, payoff) in (1..).zip(stream.payoffs()) {
            let place = || format!("round {round}");
            for term in as_terms(payoff)?.iter().filter(|term| !term.region.is_empty()) {
                for cell in std::mem::take(&mut cells) {
                    let inside = refinement.split(cell, &term.region, &mut cells, &mut work)?;
                    cells.extend(inside);
                    Size::default().with_restart(cells.len()).check_counts().at(place)?;
                }
            }
            // A restart of some age has about as many cells as the first had at that age.
            let earlier = if self.rule.share() > 0.0 { size } else { Size::default() };
            size = earlier.with_restart(cells.len());
            size.check(&self.frame, &self.options).at(place)?;
        }
        Ok(())
    }
}
