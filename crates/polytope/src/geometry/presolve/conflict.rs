//! Finds a small set of constraints that conflict, and moves them just enough to agree.

use itertools::Itertools;
use shiftbench_base::{Culprit, Error, Resource, Result, Work, progress};

use super::elimination::solve;
use super::search::Search;
use super::system::{Bounds, Side, Sparse, System};
use super::tableau::Tableau;
use super::tracked::{FLAT, Tracked};
use crate::geometry::Relation;
use crate::geometry::linear_program::Dictionary;

/// The most conflicts that a tolerance may resolve in one model.
const MAX_CONFLICTS: usize = 1_000;
/// This many suspects are searched without an attempt to narrow them down.
const FEW: usize = 8;
/// The share by which bounds are tightened to bring out a conflict that is barely past rounding.
const EXAGGERATION: f64 = 1e-9;

/// Constraints that no point satisfies. Without any one of them, the rest can be met.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conflict {
    /// The bounds other than 0 come first, and the equalities with the bound 0 come last.
    pub members: Vec<ConflictMember>,
    /// How far each bound other than 0 must move for the members to agree. It is the least
    /// tolerance that resolves this conflict. Another conflict in the same model may need more.
    pub distance: f64,
}

/// One bound in a [`Conflict`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConflictMember {
    /// What is bounded.
    pub constraint: Constraint,
    /// From which side.
    pub relation: Relation,
    /// The bound.
    pub bound: f64,
    /// How far this bound would have to move if no other did.
    pub shortfall: f64,
}

/// A column or a row of a model, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// The bounds of a column.
    Column(usize),
    /// The bounds of a row.
    Row(usize),
}

/// A term of Farkas's proof of emptiness: over all terms, Σ multiplier × variable is 0 at every
/// point, while Σ multiplier × bound is 1. A lower bound has a positive multiplier.
struct Term {
    variable: usize,
    relation: Relation,
    bound: f64,
    multiplier: f64,
}

pub(super) fn find(system: &System, work: &mut Work) -> Result<Option<Conflict>> {
    progress::begin("Finding constraints that conflict", None);
    let Some(terms) = prove_empty(system, work)? else { return Ok(None) };
    let member = |term: &Term| ConflictMember {
        constraint: match term.variable.checked_sub(system.columns) {
            Some(row) => Constraint::Row(row),
            None => Constraint::Column(term.variable),
        },
        relation: term.relation,
        bound: term.bound,
        shortfall: term.multiplier.abs().recip(),
    };
    let mut members: Vec<_> = terms.iter().map(member).collect();
    members.sort_by_key(|member| (member.bound == 0.0, member.relation == Relation::Equal));
    Ok(Some(Conflict { members, distance: movable(terms).1 }))
}

/// Resolves one conflict after another, and returns the furthest that a bound has moved.
pub(super) fn relax(system: &mut System, tolerance: f64, work: &mut Work) -> Result<f64> {
    progress::begin("Moving bounds within the tolerance", None);
    // How far the lower and the upper bound of each variable have moved.
    let mut moved = vec![0.0; 2 * system.bounds.len()];
    for _ in 0..=MAX_CONFLICTS {
        let Some(terms) = prove_empty(system, work)? else {
            return Ok(moved.into_iter().fold(0.0, f64::max));
        };
        let (terms, distance) = movable(terms);
        for Term { variable, relation, bound, multiplier } in terms {
            let bound = Tracked::new(bound) + Tracked::new(-distance.copysign(multiplier));
            match relation {
                Relation::Equal => system.bounds[variable] = Bounds::at(bound.cleaned()),
                _ => *system.bounds[variable].side_mut(multiplier) = bound.cleaned(),
            }
            let moved = &mut moved[2 * variable + usize::from(relation == Relation::AtMost)];
            *moved += distance;
            if *moved > tolerance {
                return Err(Error::Empty);
            }
        }
    }
    let most = MAX_CONFLICTS as f64;
    let message = format!("the tolerance is past its limit of {most} conflicts");
    Err(Resource::Work.exceeded(most + 1.0, most, message))
}

/// The terms whose bounds should move, and how far. A bound of 0 is exact, so it stays.
fn movable(mut terms: Vec<Term>) -> (Vec<Term>, f64) {
    terms.retain(|term| term.bound != 0.0);
    let distance = terms.iter().map(|term| term.multiplier.abs()).sum::<f64>().recip();
    (terms, distance)
}

/// A proof with no needless term, if the system is empty.
fn prove_empty(system: &System, work: &mut Work) -> Result<Option<Vec<Term>>> {
    let is_crossed = |b: &Bounds| b.lower - b.upper > FLAT * b.lower.abs().max(b.upper.abs());
    if let Some(variable) = system.bounds.iter().position(is_crossed) {
        let Bounds { lower, upper } = system.bounds[variable];
        let term = |relation, bound, sign: f64| Term {
            variable,
            relation,
            bound,
            multiplier: sign / (lower - upper),
        };
        return Ok(Some(vec![
            term(Relation::AtLeast, lower, 1.0),
            term(Relation::AtMost, upper, -1.0),
        ]));
    }
    let Some(guesses) = suspects(system, work)? else { return Ok(None) };
    for (suspects, exaggeration) in guesses.iter().cartesian_product([0.0, EXAGGERATION]) {
        let sides = irreducible_subset(system, suspects, exaggeration, work);
        if let Ok(terms) = sides.and_then(|sides| multipliers(system, &sides, work)) {
            return Ok(Some(terms));
        }
    }
    Err(Culprit::Body.ill_conditioned("the conflict is lost in rounding error"))
}

/// If the system is empty, ever larger sets of sides. The last is sure to hold a conflict, and
/// the others are likely to and much cheaper to search.
fn suspects(system: &System, work: &mut Work) -> Result<Option<Vec<Vec<Side>>>> {
    let mut search = match Search::new(system.clone(), work) {
        Err(Error::Empty) => return Ok(Some(vec![Vec::new()])),
        search => search?,
    };
    match search.find_interior() {
        Err(Error::Empty) => {}
        result => return result.map(|()| None),
    }
    let cited = search.cited.clone();
    let is_tight = |side: &Side| search.system.bounds[side.variable].is_fixed();
    let (tight, last): (Vec<Side>, Vec<Side>) = cited.iter().copied().partition(is_tight);
    let pressed = if last.len() <= FEW { last } else { search.pressed_sides() };
    let with_tight = [pressed.as_slice(), &tight].concat();
    Ok(Some(vec![pressed, with_tight, cited]))
}

/// The terms of the sides and then of the equalities, and the system whose columns are their
/// multipliers and whose rows make the variables cancel.
fn farkas_system(system: &System, sides: &[Side]) -> (Vec<Term>, System) {
    let term = |variable, relation, bound| Term { variable, relation, bound, multiplier: 0.0 };
    let inequality = |side: &Side| {
        let relation = if side.sign > 0.0 { Relation::AtLeast } else { Relation::AtMost };
        term(side.variable, relation, side.bound)
    };
    let fixed = system.bounds.iter().enumerate().filter(|(_, bounds)| bounds.is_fixed());
    let equalities = fixed.map(|(variable, bounds)| term(variable, Relation::Equal, bounds.lower));
    let terms: Vec<Term> = sides.iter().map(inequality).chain(equalities).collect();

    let mut balances = vec![Vec::new(); system.columns];
    for (index, term) in terms.iter().enumerate() {
        for (column, coefficient) in system.definition(term.variable) {
            balances[column].push((index, coefficient));
        }
    }
    let mut farkas = System::free(terms.len());
    balances.into_iter().for_each(|balance| farkas.push_row(balance, Bounds::at(0.0)));
    (terms, farkas)
}

/// Σ multiplier × bound, as a row of Farkas's system.
fn gap(terms: &[Term]) -> Sparse {
    terms.iter().map(|term| term.bound).enumerate().filter(|&(_, bound)| bound != 0.0).collect()
}

/// An irreducible subset of sides that conflict under the equalities, with the weightiest first.
///
/// The proofs of a given total weight form a polytope, and those at its vertices are irreducible.
/// The one with the greatest gap is taken, since it tends to have few terms.
fn irreducible_subset(
    system: &System,
    sides: &[Side],
    exaggeration: f64,
    work: &mut Work,
) -> Result<Vec<Side>> {
    if sides.len() <= 1 {
        return Ok(sides.to_vec());
    }
    let (mut terms, mut farkas) = farkas_system(system, sides);
    for (index, side) in sides.iter().enumerate() {
        *farkas.bounds[index].side_mut(side.sign) = 0.0;
        terms[index].bound += side.sign * exaggeration * side.bound.abs();
    }
    let magnitudes = system.magnitudes();
    let total_weight = sides.iter().map(|side| side.sign * magnitudes[side.variable]);
    farkas.push_row(total_weight.enumerate().collect(), Bounds::at(1.0));
    farkas.push_row(gap(&terms), Bounds { lower: 0.0, upper: f64::INFINITY });
    let gap_variable = farkas.bounds.len() - 1;

    let mut search = Search::new(farkas, work)?;
    search.find_interior()?;
    let mut values: Vec<f64> = (0..sides.len()).map(|side| search.column_value(side)).collect();
    let (normals, offsets) = search.facets(&search.widths());
    let variable_of = |row: usize| search.barriers[row].side.variable;
    let gap_row = (0..normals.rows()).find(|&row| variable_of(row) == gap_variable);
    let slacks =
        Dictionary::new(&normals, &offsets).slacks_at_vertex(gap_row).ok_or(Error::Empty)?;
    for (row, slack) in slacks.into_iter().enumerate().filter(|&(row, _)| Some(row) != gap_row) {
        values[variable_of(row)] *= slack / offsets[row];
    }

    let weight = |index: usize| values[index].abs() * magnitudes[sides[index].variable];
    let mut kept: Vec<usize> = (0..sides.len()).filter(|&index| values[index] != 0.0).collect();
    kept.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
    Ok(kept.into_iter().map(|index| sides[index]).collect())
}

/// Solves for the multipliers of an irreducible set of sides and of the equalities. Fails with
/// [`Error::Empty`] if they make no proof.
///
/// The basic solution is taken, so the equalities that get a multiplier are irreducible too.
fn multipliers(system: &System, sides: &[Side], work: &mut Work) -> Result<Vec<Term>> {
    let (mut terms, mut farkas) = farkas_system(system, sides);
    // One more equation sets the scale. The gap may be nearly all rounding, so it is a last resort.
    match sides.first() {
        Some(side) => farkas.bounds[0] = Bounds::at(side.sign),
        None => farkas.push_row(gap(&terms), Bounds::at(1.0)),
    }
    // A multiplier is inversely proportional to the units of its variable.
    let magnitudes = system.magnitudes();
    let mut weights: Vec<f64> =
        terms.iter().map(|term| magnitudes[term.variable].recip()).collect();
    weights.resize(farkas.bounds.len(), 1.0);
    let mut values = vec![0.0; farkas.bounds.len()];
    Tableau::new(solve(&farkas, &weights, &[], work)?, |_| None).complete(&mut values);

    let gap: f64 = terms.iter().zip(&values).map(|(term, value)| term.bound * value).sum();
    terms.iter_mut().zip(values).for_each(|(term, value)| term.multiplier = value / gap);
    terms.retain(|term| term.multiplier != 0.0);
    terms.sort_by_key(|term| term.variable);
    let has_right_sign = |term: &Term| match term.relation {
        Relation::AtLeast => term.multiplier > 0.0,
        Relation::AtMost => term.multiplier < 0.0,
        Relation::Equal => true,
    };
    if gap.is_normal() && terms.iter().all(has_right_sign) { Ok(terms) } else { Err(Error::Empty) }
}
