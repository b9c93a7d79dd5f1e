//! Terms that keep to the axes of a box, in the coordinates of the unit cube.

use std::cell::RefCell;
use std::collections::HashMap;

use shiftbench_polytope::internal::{AffineFrame, Paraboloid};
use shiftbench_polytope::{HalfSpace, Polytope};

use super::Term;

/// A coefficient below this share of a term's largest is taken for the rounding in a file.
pub(super) const DUST: f64 = 1e-7;

/// A parabola in one coordinate, on a box within the cube.
#[derive(Clone)]
pub(crate) struct Patch {
    /// Each axis that the box limits, once, with its least and greatest value there.
    pub limits: Vec<(usize, [f64; 2])>,
    /// The parabola's coordinate, unless it is constant.
    pub axis: Option<usize>,
    pub shape: Parabola,
}

/// c₀ + c₁ y − ½ c₂ y².
#[derive(Clone, Copy, Default)]
pub(crate) struct Parabola(pub [f64; 3]);

/// Turns terms into patches.
pub(crate) struct Aligner {
    pub frame: AffineFrame,
    /// The most that a cut's unit normal may have along the other axes.
    tilt: f64,
    /// A change of coordinates costs d², so it is made once for each normal.
    known: RefCell<HashMap<Vec<u64>, Direction>>,
}

/// A normal's product with the point is `level` + `rate` × the coordinate on `axis`.
#[derive(Clone, Copy)]
struct Direction {
    axis: usize,
    level: f64,
    rate: f64,
}

impl Aligner {
    /// `None` unless the domain is a box.
    pub fn new(domain: &Polytope, tilt: f64) -> Option<Self> {
        Some(Self { frame: domain.as_unit_cube()?, tilt, known: RefCell::default() })
    }

    /// Patches whose sum is the term. `None` if a cut is oblique, or the curvature is.
    pub fn patches(&self, term: &Term) -> Option<Vec<Patch>> {
        let mut limits: Vec<(usize, [f64; 2])> = Vec::new();
        for side in &term.region {
            let Direction { axis, level, rate } = self.direction(side)?;
            let place = limits.iter().position(|limit| limit.0 == axis).unwrap_or_else(|| {
                limits.push((axis, [0.0, 1.0]));
                limits.len() - 1
            });
            let [from, to] = &mut limits[place].1;
            let edge = (side.offset - level) / rate;
            (*from, *to) = if rate > 0.0 { (*from, to.min(edge)) } else { (from.max(edge), *to) };
        }
        if limits.iter().any(|(_, [from, to])| from >= to) {
            return Some(Vec::new());
        }
        let mut shapes = self.shapes(term)?;
        shapes.retain(|(_, shape)| shape.0 != [0.0; 3]);
        let patch = |(axis, shape): (usize, Parabola)| {
            let is_constant = shape.0[1..] == [0.0; 2];
            Patch { limits: limits.clone(), axis: (!is_constant).then_some(axis), shape }
        };
        Some(shapes.into_iter().map(patch).collect())
    }

    /// A parabola for some of the axes, whose sum is the term's value within its region.
    fn shapes(&self, term: &Term) -> Option<Vec<(usize, Parabola)>> {
        if term.linear.is_empty() && term.quadratic.is_empty() {
            return Some(vec![(0, Parabola([term.constant, 0.0, 0.0]))]);
        }
        if let Some((side, slope)) = term.as_ridge() {
            let Direction { axis, level, rate } = self.direction(side)?;
            let line = Parabola([term.constant + slope * level, slope * rate, 0.0]);
            return Some(vec![(axis, line)]);
        }
        let (constant, Paraboloid { slope, curvature }) = term.in_frame(&self.frame);
        let dust = DUST * curvature.as_ref().map_or(0.0, |bend| bend.amax()).max(slope.amax());
        let mut shapes = Vec::new();
        for axis in 0..slope.len() {
            let bends = curvature.iter().flat_map(|bend| bend.column(axis).into_iter());
            if bends.enumerate().any(|(other, entry)| other != axis && entry.abs() > dust) {
                return None;
            }
            let bend = curvature.as_ref().map_or(0.0, |bend| bend[(axis, axis)].max(0.0));
            if slope[axis].abs().max(bend) > dust {
                shapes.push((axis, Parabola([0.0, slope[axis], bend])));
            }
        }
        if shapes.is_empty() {
            shapes.push((0, Parabola::default()));
        }
        shapes[0].1.0[0] = constant;
        Some(shapes)
    }

    fn direction(&self, side: &HalfSpace) -> Option<Direction> {
        let digits: &[u64] = bytemuck::cast_slice(&side.normal);
        if let Some(&known) = self.known.borrow().get(digits) {
            return Some(known);
        }
        let carried = self.frame.carry(&HalfSpace::new(side.normal.clone(), 0.0));
        let unit = carried.normalised()?.normal;
        let mut axes = (0..unit.len()).filter(|&axis| unit[axis].abs() > self.tilt);
        let (Some(axis), None) = (axes.next(), axes.next()) else { return None };
        let direction = Direction { axis, level: -carried.offset, rate: carried.normal[axis] };
        self.known.borrow_mut().insert(digits.to_vec(), direction);
        Some(direction)
    }
}

impl Patch {
    /// The axes along which it varies. One may come twice.
    pub fn axes(&self) -> impl Iterator<Item = usize> {
        self.limits.iter().map(|limit| limit.0).chain(self.axis)
    }

    /// Its least and greatest value on an axis.
    pub fn limits_on(&self, axis: usize) -> [f64; 2] {
        self.limits.iter().find(|limit| limit.0 == axis).map_or([0.0, 1.0], |limit| limit.1)
    }
}

impl Parabola {
    #[inline]
    pub fn at(&self, y: f64) -> f64 {
        self.0[0] + y * (self.0[1] - 0.5 * self.0[2] * y)
    }
}
