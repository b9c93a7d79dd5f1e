//! Reduces sparse constraints to a full-dimensional polytope around its analytic centre.
//!
//! [`presolve`] is the entry point. It eliminates the equalities, finds the implied ones and an
//! inner point by one interior-point search, drops redundant sides, and centres what is left.
//! The other functions run parts of the same search to say why a body was refused.

mod barrier;
mod certificate;
mod conflict;
mod elimination;
mod hessian;
mod memory;
mod reduction;
mod redundancy;
mod search;
mod system;
mod tableau;
#[cfg(test)]
mod tests;
mod tracked;

use shiftbench_base::{Culprit, Error, Result, Work, ensure, progress};

use search::Search;
use system::{Side, System};
use tracked::FLAT;

use super::{Body, Conflict, Model};

/// Choices for [`Body::from_model`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PresolveOptions {
    /// If the model is empty, the bounds that conflict may each be moved by up to this much, in
    /// their own units. They move only until they meet. A bound of 0 never moves, since it is not
    /// a rounded number, and a model that has a point is not changed.
    pub tolerance: f64,
    /// Accept an unbounded body, for a density that has a finite integral on it.
    pub allow_unbounded: bool,
    /// A model is refused if sampling it would take more than this many bytes. By default, 8 GB.
    pub memory: Option<u64>,
}

/// Fails with [`Error::Empty`], [`Error::Unbounded`], [`Error::SinglePoint`],
/// [`Error::IllConditioned`] or [`Error::Limit`].
pub(super) fn presolve(mut system: System, options: &PresolveOptions) -> Result<Body> {
    let work = &mut Work::default();
    let tolerance = options.tolerance;
    ensure!(
        (0.0..f64::INFINITY).contains(&tolerance),
        "the tolerance must be finite and at least 0, not {tolerance}"
    );
    ensure!(system.columns > 0, "the model has no columns");
    system.memory = options.memory.unwrap_or(system.memory);
    let relaxation =
        if tolerance > 0.0 { conflict::relax(&mut system, tolerance, work)? } else { 0.0 };
    progress::begin("Eliminating the equalities", None);
    let declared_dimension = declared_dimension(&system, work)?;
    let lost_digits = system.lost_digits;
    let mut search = Search::new(system.tidied()?, work)?;
    let is_bounded = loop {
        progress::begin("Finding a point inside", None);
        search.find_interior()?;
        if lost_digits && search.tableau.dimension() < declared_dimension {
            let why = "the body is flat once its numbers are cut to 17 digits, and may not be \
                       before; declare the equality, or move the body to the origin";
            return Err(Culprit::Body.ill_conditioned(why));
        }
        if search.tableau.dimension() == 0 {
            return Err(Error::SinglePoint);
        }
        progress::begin("Finding the centre", None);
        // Repeated sides would push the centre away from themselves.
        let all_sides = search.barriers.clone();
        search.drop_implied_sides();
        search.drop_parallel_sides();
        let Some(hessian) = search.find_centre()? else { break false };
        let unresolved = unresolved_sides(&search, hessian.units.as_slice());
        if unresolved.is_empty() {
            search.drop_distant_sides(&hessian);
            break true;
        }
        search.barriers = all_sides;
        search.fix(&unresolved)?;
    };
    if !is_bounded && !options.allow_unbounded {
        return Err(Error::Unbounded);
    }
    let dimension = search.tableau.dimension();
    memory::check(search.barriers.len(), search.system.columns, dimension, search.system.memory)?;
    progress::begin("Building the reduced polytope", None);
    let (frame, coordinates) = search.into_frame()?;
    let hidden_equalities = declared_dimension.saturating_sub(frame.dimension());
    Ok(Body { frame, coordinates, hidden_equalities, is_bounded, relaxation, work: *work })
}

/// A point strictly inside a system without equalities, unless it is flat or empty.
pub(super) fn inner_point(system: System, work: &mut Work) -> Result<Option<Vec<f64>>> {
    let columns = system.columns;
    let find = || {
        let mut search = Search::new(system.tidied()?, work)?;
        let is_solid = search.advance()? && search.tableau.dimension() == columns;
        Ok(is_solid.then(|| search.values[..columns].to_vec()))
    };
    match find() {
        Err(Error::Empty) => Ok(None),
        result => result,
    }
}

impl Model {
    /// A set of constraints that no point satisfies, or `None` if the model is not empty.
    ///
    /// ```
    /// use shiftbench_polytope::Model;
    ///
    /// let mut model = Model::new();
    /// let uptake = model.add_column("uptake", 0.0, 6.0)?;
    /// let growth = model.add_column("growth", 7.0, 1000.0)?;
    /// model.add_row("glucose", 0.0, 0.0, [(uptake, 1.0), (growth, -1.0)])?;
    /// let conflict = model.conflict()?.unwrap();
    /// assert_eq!((conflict.members.len(), conflict.distance), (3, 0.5));
    /// assert!(conflict.describe(&model, &[]).contains("`growth` ≥ 7"));
    /// # Ok::<(), shiftbench_polytope::Error>(())
    /// ```
    pub fn conflict(&self) -> Result<Option<Conflict>> {
        self.conflict_within(None)
    }

    /// The same, for a model that [`PresolveOptions::memory`] allows more than the default.
    #[doc(hidden)]
    pub fn conflict_within(&self, memory: Option<u64>) -> Result<Option<Conflict>> {
        conflict::find(&System::from(self).allowing(memory), &mut Work::default())
    }

    /// The numbers of the columns that can grow without limit, in a model that is not empty.
    pub fn unbounded_columns(&self) -> Result<Vec<usize>> {
        self.unbounded_columns_within(None)
    }

    /// The same, for a model that [`PresolveOptions::memory`] allows more than the default.
    #[doc(hidden)]
    pub fn unbounded_columns_within(&self, memory: Option<u64>) -> Result<Vec<usize>> {
        progress::begin("Finding the unbounded columns", None);
        let system = System::from(self).allowing(memory).tidied()?;
        search::unbounded_columns(&system, &mut Work::default())
    }
}

/// The dimension that the declared equalities leave.
fn declared_dimension(system: &System, work: &mut Work) -> Result<usize> {
    if !system.bounds.iter().any(|bounds| bounds.is_fixed()) {
        return Ok(system.columns);
    }
    let weights = system.magnitudes();
    Ok(elimination::solve(&system.equalities(), &weights, &[], work)?.dimension())
}

/// The sides whose slack at the centre is lost in the rounding of the columns that they are made
/// of, moved to the centre. Only there is the size of the columns known.
fn unresolved_sides(search: &Search, widths: &[f64]) -> Vec<Side> {
    let Search { system, tableau, values, .. } = search;
    let extent = |column: usize| values[column].abs() + tableau.reach(column, widths);
    let extents: Vec<f64> = (0..system.columns).map(extent).collect();
    let size = |variable: usize| match variable.checked_sub(system.columns) {
        Some(row) => system.rows[row]
            .iter()
            .map(|&(column, a)| a.abs() * extents[column])
            .fold(0.0, f64::max),
        None => values[variable].abs(),
    };
    let thin = search.barriers.iter().filter(|b| b.slack <= 0.1 * FLAT * size(b.side.variable));
    thin.map(|barrier| Side { bound: values[barrier.side.variable], ..barrier.side }).collect()
}
