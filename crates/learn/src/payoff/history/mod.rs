//! Past payoffs, laid out for evaluation at many points at once.
//!
//! A term that depends on one projection of the point is a *ridge*: c + a·s where s = n·y ≤ b.
//! Ridges with one normal n share the projection. Any other term is a *plane* c + l·y on a *group*,
//! which is a region and a curvature, and planes on one group add up before a chord meets them.

mod chord;
mod profile;
#[cfg(test)]
mod tests;
mod window;

use std::collections::HashMap;

pub(crate) use chord::{CANDIDATES, Chord};
use nalgebra::{DMatrix, DVector};
pub(crate) use profile::{Profile, SLIVER};
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, ensure};
use shiftbench_polytope::HalfSpace;
use shiftbench_polytope::internal::{AffineFrame, Paraboloid};
pub(crate) use window::{Rates, Window};

use super::{Function, Payoff, Term};

/// Every round's payoff, in the coordinates of some frame.
pub(crate) struct History {
    pub frame: AffineFrame,
    is_grouping: bool,
    /// A slope this nearly along a normal is taken to be along it.
    parallel: f64,
    /// The rounds before its first, which messages count.
    earlier: usize,
    pub rounds: usize,
    /// Unit vectors, and the index of each by its digits.
    normals: Vec<DVector<f64>>,
    known_normals: HashMap<Vec<i64>, usize>,
    /// What became of each normal that a ridge was given with, by its exact digits.
    given_normals: HashMap<Vec<u64>, GivenNormal>,
    groups: Vec<Group>,
    known_groups: HashMap<Vec<u64>, usize>,
    /// These three are in order of round.
    ridges: Vec<Ridge>,
    planes: Vec<Plane>,
    functions: Vec<(usize, Function)>,
}

/// For a normal n of the user's, n·x = `at_origin` + `length` × (`normals[index]`·y).
#[derive(Clone, Copy)]
struct GivenNormal {
    index: usize,
    length: f64,
    at_origin: f64,
}

#[derive(Clone, Copy, Default)]
struct Ridge {
    round: u32,
    normal: u32,
    offset: f64,
    constant: f64,
    slope: f64,
}

#[derive(Clone)]
struct Group {
    /// The index of each side's normal, and its offset.
    sides: Vec<(usize, f64)>,
    curvature: Option<DMatrix<f64>>,
    /// Only a window lists them, in order of round.
    planes: Vec<Plane>,
}

#[derive(Clone)]
struct Plane {
    round: usize,
    group: usize,
    constant: f64,
    slope: DVector<f64>,
}

impl Group {
    /// Whether any of its sides crosses an axis.
    fn is_cut_along(&self, normals: &DMatrix<f64>, axis: usize) -> bool {
        self.sides.iter().any(|&(normal, _)| normals[(axis, normal)] != 0.0)
    }

    /// What its curvature takes from each of its planes at a point.
    fn sag_at(&self, point: &[f64]) -> f64 {
        let columns = self.curvature.iter().flat_map(|bend| bend.column_iter());
        0.5 * columns.zip(point).map(|(column, y)| y * dot(column.as_slice(), point)).sum::<f64>()
    }
}

impl Plane {
    fn at(&self, point: &[f64]) -> f64 {
        self.constant + dot(self.slope.as_slice(), point)
    }
}

impl History {
    /// The domain must be round in the frame. Without grouping, no two terms share a normal or a
    /// group, however alike they are.
    pub fn new(frame: AffineFrame, is_grouping: bool) -> Self {
        Self {
            frame,
            is_grouping,
            // Files rarely hold more digits.
            parallel: 1e-7,
            earlier: 0,
            rounds: 0,
            normals: Vec::new(),
            known_normals: HashMap::new(),
            given_normals: HashMap::new(),
            groups: Vec::new(),
            known_groups: HashMap::new(),
            ridges: Vec::new(),
            planes: Vec::new(),
            functions: Vec::new(),
        }
    }

    /// The history of one round, counted from 0, in any frame.
    pub fn of(frame: &AffineFrame, round: usize, payoff: Payoff<'_>) -> Result<Self> {
        let mut history =
            Self { parallel: 1e-14, earlier: round, ..Self::new(frame.clone(), true) };
        history.push(payoff).map(|()| history)
    }

    pub fn has_functions(&self) -> bool {
        !self.functions.is_empty()
    }

    /// Adds a round, unless its terms are unsound.
    pub fn push(&mut self, payoff: Payoff<'_>) -> Result<()> {
        ensure!(self.rounds < u32::MAX as usize, "past the limit of 2^32 rounds");
        if let Payoff::Function(function) = payoff {
            self.functions.push((self.rounds, function.clone()));
        }
        let terms = payoff.terms().unwrap_or_default();
        Term::check(&terms, self.frame.dimension())?;
        terms.iter().for_each(|term| self.add(term));
        self.rounds += 1;
        Ok(())
    }

    /// Takes back the last round.
    pub fn pop(&mut self) {
        self.rounds -= 1;
        self.ridges.retain(|ridge| (ridge.round as usize) < self.rounds);
        self.planes.retain(|plane| plane.round < self.rounds);
        self.functions.retain(|(round, _)| *round < self.rounds);
    }

    /// The user's half-spaces in the frame, with unit normals. `None` if one of them holds nowhere.
    pub fn carry(&self, given: &[HalfSpace]) -> Option<Vec<HalfSpace>> {
        let mut sides = Vec::new();
        for side in given.iter().map(|side| self.frame.carry(side)) {
            match side.normalised() {
                Some(side) => sides.push(side),
                None if side.offset < 0.0 => return None,
                None => {}
            }
        }
        sides.iter_mut().for_each(|side| clear_rounding_errors(&mut side.normal));
        Some(sides)
    }

    fn add(&mut self, term: &Term) {
        if let Some((side, slope)) = term.as_ridge()
            && let Some(GivenNormal { index, length, at_origin }) = self.given(side)
        {
            return self.ridges.push(Ridge {
                round: self.rounds as u32,
                normal: index as u32,
                offset: (side.offset - at_origin) / length,
                constant: term.constant + slope * at_origin,
                slope: slope * length,
            });
        }
        let Some(sides) = self.carry(&term.region) else { return };
        let sides = Vec::from_iter(sides.into_iter().map(|s| (self.index_of(s.normal), s.offset)));
        let (constant, Paraboloid { slope, curvature }) = term.in_frame(&self.frame);

        if let (&[(normal, offset)], None) = (&sides[..], &curvature) {
            let along = self.normals[normal].dot(&slope);
            if (&slope - &self.normals[normal] * along).norm() <= self.parallel * along.abs() {
                let round = self.rounds as u32;
                let normal = normal as u32;
                return self.ridges.push(Ridge { round, normal, offset, constant, slope: along });
            }
        }
        let mut group = self.groups.len();
        if self.is_grouping {
            let region =
                sides.iter().flat_map(|(normal, offset)| [*normal as u64, offset.to_bits()]);
            let bends = curvature.iter().flatten().map(|entry| entry.to_bits());
            let key = [sides.len() as u64].into_iter().chain(region).chain(bends).collect();
            group = *self.known_groups.entry(key).or_insert(group);
        }
        if group == self.groups.len() {
            self.groups.push(Group { sides, curvature, planes: Vec::new() });
        }
        self.planes.push(Plane { round: self.rounds, group, constant, slope });
    }

    /// A change of coordinates costs d², so it is made once for a normal that recurs.
    fn given(&mut self, side: &HalfSpace) -> Option<GivenNormal> {
        let digits: &[u64] = bytemuck::cast_slice(&side.normal);
        if let Some(&known) = self.given_normals.get(digits) {
            return Some(known);
        }
        let carried = self.frame.carry(&HalfSpace::new(side.normal.clone(), 0.0));
        let mut unit = carried.normalised()?.normal;
        let length = dot(&carried.normal, &unit);
        clear_rounding_errors(&mut unit);
        let given = GivenNormal { index: self.index_of(unit), length, at_origin: -carried.offset };
        if self.is_grouping {
            self.given_normals.insert(digits.to_vec(), given);
        }
        Some(given)
    }

    /// The index of a unit normal, which is added if it is new.
    fn index_of(&mut self, normal: Vec<f64>) -> usize {
        let mut index = self.normals.len();
        if self.is_grouping {
            // Coarse enough that a multiple of a normal usually rounds to the same digits.
            let key = normal.iter().map(|entry| (entry * 1e13).round() as i64).collect();
            index = *self.known_normals.entry(key).or_insert(index);
        }
        if index == self.normals.len() {
            self.normals.push(DVector::from_vec(normal));
        }
        index
    }
}

/// Work is skipped wherever a normal has a zero, which a change of coordinates would hide.
fn clear_rounding_errors(normal: &mut [f64]) {
    let noise = 1e-12 * normal.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
    normal.iter_mut().filter(|entry| entry.abs() < noise).for_each(|entry| *entry = 0.0);
}
