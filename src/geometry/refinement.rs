//! The cells into which a growing set of regions cuts a domain.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::hull::{Hull, Interior};
use super::{Body, HalfSpace, Polytope};
use crate::base::{Error, Result, Work};

/// A cell of a [`Refinement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CellId(usize);

struct Cell {
    polytope: Polytope,
    /// Prepared on first use: most cells are cut again before anything is integrated on them.
    body: OnceLock<Body>,
}

/// A cell's parts on the two sides of a boundary. A part without volume is `None`.
type Sides = (Option<CellId>, Option<CellId>);

/// Every cell met so far, and how each was cut.
///
/// The partitions of different stretches of rounds share their cells through it, so a cut that
/// recurs costs its linear programs once.
pub(crate) struct Refinement {
    cells: Vec<Cell>,
    boundaries: HashMap<Vec<u64>, usize>,
    cuts: HashMap<(CellId, usize), Sides>,
}

impl Refinement {
    /// The whole domain.
    pub const DOMAIN: CellId = CellId(0);

    pub fn new(domain: Polytope) -> Self {
        let cells = vec![Cell { polytope: domain, body: OnceLock::new() }];
        Self { cells, boundaries: HashMap::new(), cuts: HashMap::new() }
    }

    /// Cuts a cell by a convex region. Returns the part inside, and adds the rest to `outside`.
    pub fn split(
        &mut self,
        cell: CellId,
        region: &[HalfSpace],
        outside: &mut Vec<CellId>,
        work: &mut Work,
    ) -> Result<Option<CellId>> {
        let before = outside.len();
        let mut inside = cell;
        for side in region {
            let (within, beyond) = self.cut(inside, side, work)?;
            let Some(within) = within else {
                // The region misses the cell, so the cuts made on the way were needless.
                outside.truncate(before);
                outside.push(cell);
                return Ok(None);
            };
            outside.extend(beyond);
            inside = within;
        }
        Ok(Some(inside))
    }

    /// Prepares a cell if that has not been done.
    pub fn prepare(&self, cell: CellId, work: &mut Work) -> Result<&Body> {
        let Cell { polytope, body } = &self.cells[cell.0];
        if let Some(body) = body.get() {
            return Ok(body);
        }
        let prepared = Body::new(polytope)?;
        *work += prepared.work();
        Ok(body.get_or_init(|| prepared))
    }

    fn cut(&mut self, cell: CellId, side: &HalfSpace, work: &mut Work) -> Result<Sides> {
        let bits = side.normal.iter().chain([&side.offset]).map(|x| x.to_bits()).collect();
        let next = self.boundaries.len();
        let boundary = *self.boundaries.entry(bits).or_insert(next);
        *work += Work::nodes(1);
        if let Some(&sides) = self.cuts.get(&(cell, boundary)) {
            return Ok(sides);
        }
        let sides = if side.normal.iter().all(|&a| a == 0.0) {
            if side.offset >= 0.0 { (Some(cell), None) } else { (None, Some(cell)) }
        } else if let Some(within) = self.solid_part(cell, side.clone(), work)? {
            match self.solid_part(cell, side.opposite(), work)? {
                Some(beyond) => (Some(self.add(within)), Some(self.add(beyond))),
                None => (Some(cell), None),
            }
        } else {
            (None, Some(cell))
        };
        self.cuts.insert((cell, boundary), sides);
        Ok(sides)
    }

    /// The part of a cell within a half-space, if it has any volume.
    fn solid_part(
        &self,
        cell: CellId,
        side: HalfSpace,
        work: &mut Work,
    ) -> Result<Option<Polytope>> {
        let mut rows = self.cells[cell.0].polytope.inequalities().to_vec();
        rows.push(side);
        let part = Polytope::new(rows)?;
        match Hull::new(&part)?.find_interior(work) {
            Ok(Interior::Found) => Ok(Some(part)),
            Ok(Interior::Pinned(_)) | Err(Error::Empty) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn add(&mut self, polytope: Polytope) -> CellId {
        self.cells.push(Cell { polytope, body: OnceLock::new() });
        CellId(self.cells.len() - 1)
    }
}
