//! The cells into which a growing set of regions cuts a domain.

use std::collections::HashMap;
use std::sync::OnceLock;

use shiftbench_base::lanes::{LANES, Lanes, combine};
use shiftbench_base::simd::{Scalar, dot};
use shiftbench_base::{Result, Work};

use super::presolve::inner_point;
use super::{Body, HalfSpace, Polytope};

/// A cell of a [`Refinement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellId(usize);

#[derive(Debug)]
struct Cell {
    /// Its rows have length 1.
    polytope: Polytope,
    /// A point strictly inside.
    inner: Vec<f64>,
    /// Prepared on first use: most cells are cut again before anything is integrated on them.
    body: OnceLock<Body>,
}

/// A cell's parts on the two sides of a boundary. A part without volume is `None`.
type Sides = (Option<CellId>, Option<CellId>);

/// Every cell met so far, and how each was cut.
///
/// The partitions of different stretches of rounds share their cells through it, so a cut that
/// recurs costs its linear programs once.
#[derive(Debug)]
pub struct Refinement {
    cells: Vec<Cell>,
    boundaries: HashMap<Vec<u64>, usize>,
    /// Each cell by its rows, in whatever order the cuts made them.
    known: HashMap<Vec<Vec<u64>>, CellId>,
    cuts: HashMap<(CellId, usize), Sides>,
}

impl Refinement {
    /// The whole domain.
    pub const DOMAIN: CellId = CellId(0);

    /// Fails unless the domain is bounded and has a volume.
    pub fn new(domain: &Polytope) -> Result<Self> {
        let body = Body::solid(domain)?;
        let polytope = Polytope::new(
            domain.inequalities().iter().filter_map(HalfSpace::normalised).collect(),
        )?;
        let cells = vec![Cell { polytope, inner: body.centre().to_vec(), body: body.into() }];
        Ok(Self { cells, boundaries: HashMap::new(), known: HashMap::new(), cuts: HashMap::new() })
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
        let Cell { polytope, body, .. } = &self.cells[cell.0];
        if let Some(body) = body.get() {
            return Ok(body);
        }
        let prepared = Body::in_haste(polytope)?;
        *work += prepared.work();
        Ok(body.get_or_init(|| prepared))
    }

    /// Which points of a block lie in a cell.
    #[inline]
    pub fn holds(&self, cell: CellId, block: &[Lanes], work: &mut Work) -> [bool; LANES] {
        let rows = self.cells[cell.0].polytope.inequalities();
        *work += Work::rows(LANES * rows.len() * block.len());
        rows.iter().fold([true; LANES], |inside, row| {
            let along = combine::<Scalar>(&row.normal, block);
            std::array::from_fn(|lane| inside[lane] & (along[lane] <= row.offset))
        })
    }

    fn cut(&mut self, cell: CellId, side: &HalfSpace, work: &mut Work) -> Result<Sides> {
        let next = self.boundaries.len();
        let boundary = *self.boundaries.entry(bits(side)).or_insert(next);
        *work += Work::nodes(1);
        if let Some(&sides) = self.cuts.get(&(cell, boundary)) {
            return Ok(sides);
        }
        let whole = &self.cells[cell.0];
        let sides = match side.normalised() {
            None if side.offset >= 0.0 => (Some(cell), None),
            None => (None, Some(cell)),
            Some(side) => match (whole.part(side.opposite(), work)?, whole.part(side, work)?) {
                (Some(beyond), Some(within)) => (Some(self.add(within)), Some(self.add(beyond))),
                (Some(_), None) => (None, Some(cell)),
                (None, _) => (Some(cell), None),
            },
        };
        self.cuts.insert((cell, boundary), sides);
        Ok(sides)
    }

    fn add(&mut self, cell: Cell) -> CellId {
        let mut rows: Vec<_> = cell.polytope.inequalities().iter().map(bits).collect();
        rows.sort();
        *self.known.entry(rows).or_insert_with(|| {
            self.cells.push(cell);
            CellId(self.cells.len() - 1)
        })
    }
}

fn bits(side: &HalfSpace) -> Vec<u64> {
    side.normal.iter().chain([&side.offset]).map(|x| x.to_bits()).collect()
}

impl Cell {
    /// The part within a half-space of unit normal, if it has any volume.
    /// Two quick tests settle most cases without a linear program.
    fn part(&self, side: HalfSpace, work: &mut Work) -> Result<Option<Self>> {
        let rows = self.polytope.inequalities();
        let outside = side.opposite();
        *work += Work::rows(3 * rows.len() * self.inner.len());
        if rows.iter().any(|row| row.normal == outside.normal && row.offset <= outside.offset) {
            return Ok(None);
        }
        let mut rows: Vec<_> = rows
            .iter()
            .filter(|row| row.normal != side.normal || row.offset < side.offset)
            .cloned()
            .collect();
        rows.push(side);
        let guess = midpoint(&rows, &self.inner, &outside.normal);
        let polytope = Polytope::new(rows)?;
        let inner = match is_clear(&polytope, &guess, 1e-9) {
            true => Some(guess),
            false => {
                inner_point((&polytope).into(), work)?.filter(|x| is_clear(&polytope, x, 1e-12))
            }
        };
        Ok(inner.map(|inner| Self { polytope, inner, body: OnceLock::new() }))
    }
}

/// Whether each row's slack at the point is more than this share of the row's terms there.
fn is_clear(polytope: &Polytope, point: &[f64], share: f64) -> bool {
    polytope.inequalities().iter().all(|row| {
        let size: f64 = row.normal.iter().zip(point).map(|(a, x)| (a * x).abs()).sum();
        row.offset - dot(&row.normal, point) > share * size
    })
}

/// The middle of the chord that the rows leave of a line. If they leave none, a point outside.
fn midpoint(rows: &[HalfSpace], point: &[f64], direction: &[f64]) -> Vec<f64> {
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for row in rows {
        let slack = row.offset - dot(&row.normal, point);
        let rate = dot(&row.normal, direction);
        if rate > 0.0 {
            high = high.min(slack / rate);
        } else if rate < 0.0 {
            low = low.max(slack / rate);
        }
    }
    point.iter().zip(direction).map(|(x, step)| x + 0.5 * (low + high) * step).collect()
}
