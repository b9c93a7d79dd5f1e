//! Finds a small set of constraints that conflict, and moves them just enough to agree.

use itertools::Itertools;
use shiftbench_base::lanes::most;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Culprit, Error, Resource, Result, Work, progress};

use super::elimination::solve;
use super::search::Search;
use super::system::{Bounds, Side, Sparse, System};
use super::tracked::{FLAT, Tracked};
use crate::geometry::linear_program::Dictionary;
use crate::geometry::{Conflict, ConflictMember, Constraint, Relation};

/// The most conflicts that a tolerance may resolve in one model.
const MAX_CONFLICTS: usize = 1_000;
/// This many suspects are searched without an attempt to narrow them down.
const FEW: usize = 8;
/// The share by which bounds are tightened to bring out a conflict that is barely past rounding.
const EXAGGERATION: f64 = 1e-9;

/// Farkas's proof of emptiness, as sides and equalities with their multipliers: Σ multiplier ×
/// variable is 0 at every point, while Σ multiplier × bound is 1. A side's multiplier has its sign.
type Proof = Vec<(Side, f64)>;

pub(super) fn find(system: &System, work: &mut Work) -> Result<Option<Conflict>> {
    progress::begin("Finding constraints that conflict", None);
    let Some(proof) = prove_empty(system, work)? else { return Ok(None) };
    let member = |&(side, multiplier): &(Side, f64)| ConflictMember {
        constraint: match side.variable.checked_sub(system.columns) {
            Some(row) => Constraint::Row(row),
            None => Constraint::Column(side.variable),
        },
        relation: match side.sign {
            0.0 => Relation::Equal,
            1.0 => Relation::AtLeast,
            _ => Relation::AtMost,
        },
        bound: side.bound,
        shortfall: multiplier.abs().recip(),
    };
    let rank = |member: &ConflictMember| {
        2.0 * f64::from(member.bound == 0.0) + f64::from(member.relation == Relation::Equal)
    };
    let members = sorted_by(proof.iter().map(member), rank);
    Ok(Some(Conflict { members, distance: distance(&proof) }))
}

/// Resolves one conflict after another, and returns the furthest that a bound has moved.
pub(super) fn relax(system: &mut System, tolerance: f64, work: &mut Work) -> Result<f64> {
    progress::begin("Moving bounds within the tolerance", None);
    let mut moved = vec![0.0; 2 * system.bounds.len()];
    for _ in 0..=MAX_CONFLICTS {
        let Some(proof) = prove_empty(system, work)? else {
            return Ok(moved.into_iter().fold(0.0, f64::max));
        };
        let distance = distance(&proof);
        for (side, multiplier) in movable(&proof) {
            let bound = Tracked::new(side.bound) + Tracked::new(-distance.copysign(multiplier));
            match side.sign {
                0.0 => system.bounds[side.variable] = Bounds::at(bound.cleaned()),
                sign => *system.bounds[side.variable].side_mut(sign) = bound.cleaned(),
            }
            moved[side.index()] += distance;
            if moved[side.index()] > tolerance {
                return Err(Error::Empty);
            }
        }
    }
    let most = MAX_CONFLICTS as f64;
    let message = format!("the tolerance is past its limit of {most} conflicts");
    Err(Resource::Work.exceeded(most + 1.0, most, message))
}

/// The terms whose bounds should move. A bound of 0 is exact, so it stays.
fn movable(proof: &Proof) -> impl Iterator<Item = (Side, f64)> {
    proof.iter().copied().filter(|(side, _)| side.bound != 0.0)
}

/// How far each of those bounds must move.
fn distance(proof: &Proof) -> f64 {
    movable(proof).map(|(_, multiplier)| multiplier.abs()).sum::<f64>().recip()
}

/// A proof with no needless term, if the system is empty.
fn prove_empty(system: &System, work: &mut Work) -> Result<Option<Proof>> {
    let is_crossed = |b: &Bounds| b.lower - b.upper > FLAT * b.lower.abs().max(b.upper.abs());
    if let Some((variable, bounds)) = system.bounds.iter().find_position(|b| is_crossed(b)) {
        let term = |side: Side| (side, side.sign / (bounds.lower - bounds.upper));
        return Ok(Some(bounds.sides(variable).map(term).into()));
    }
    let Some(guesses) = suspects(system, work)? else { return Ok(None) };
    for (suspects, exaggeration) in guesses.iter().cartesian_product([0.0, EXAGGERATION]) {
        let sides = irreducible_subset(system, suspects, exaggeration, work);
        if let Ok(proof) = sides.and_then(|sides| proof_from(system, &sides, work)) {
            return Ok(Some(proof));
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
    let pressed = if last.len() <= FEW { last } else { pressed_sides(&mut search) };
    let with_tight = [pressed.as_slice(), &tight].concat();
    Ok(Some(vec![pressed, with_tight, cited]))
}

/// Goes on with the search in an empty body, and returns the sides whose multipliers then grow.
///
/// The first certificate rests on most of the sides. Further steps press only on the few
/// that stop the search from getting any closer. This is only a guess, which the caller checks,
/// so a step that fails just ends it.
fn pressed_sides(search: &mut Search) -> Vec<Side> {
    /// A pressed multiplier can grow manyfold in a step, so it stands out long before these.
    const STEPS: usize = 60;
    const ENOUGH_GROWTH: f64 = 1e60;
    /// A side is pressed if its multiplier has grown by this power of the greatest growth.
    const PRESSED_POWER: f64 = 0.15;

    let mut growth = vec![1.0; 2 * search.values.len()];
    let greatest = |growth: &[f64]| growth.iter().copied().fold(1.0, most);
    for _ in 0..STEPS {
        let before = search.barriers.clone();
        if search.step().is_err() {
            break;
        }
        for (old, new) in before.iter().zip(&search.barriers) {
            growth[old.side.index()] *= new.multiplier / old.multiplier;
        }
        if greatest(&growth) > ENOUGH_GROWTH {
            break;
        }
        if search.has_drifted() && search.choose_basis().is_err() {
            break;
        }
    }
    let cutoff = greatest(&growth).powf(PRESSED_POWER);
    let sides = search.barriers.iter().map(|barrier| barrier.side);
    sides.filter(|&side| growth[side.index()] > cutoff).collect()
}

/// The sides followed by the equalities, and the system whose columns are their multipliers and
/// whose rows make the variables cancel.
fn farkas_system(system: &System, sides: &[Side]) -> (Vec<Side>, System) {
    let fixed = system.bounds.iter().enumerate().filter(|(_, bounds)| bounds.is_fixed());
    let equalities =
        fixed.map(|(variable, bounds)| Side { variable, sign: 0.0, bound: bounds.lower });
    let terms: Vec<Side> = sides.iter().copied().chain(equalities).collect();

    let mut balances = vec![Vec::new(); system.columns];
    for (index, term) in terms.iter().enumerate() {
        for (column, coefficient) in system.definition(term.variable) {
            balances[column].push((index, coefficient));
        }
    }
    let mut farkas = System::free(terms.len()).allowing(Some(system.memory));
    balances.into_iter().for_each(|balance| farkas.push_row(balance, Bounds::at(0.0)));
    (terms, farkas)
}

/// Σ multiplier × bound, as a row of Farkas's system.
fn gap(terms: &[Side]) -> Sparse {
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
    let kept = (0..sides.len()).filter(|&index| values[index] != 0.0);
    Ok(sorted_by(kept, |&index| -weight(index)).into_iter().map(|index| sides[index]).collect())
}

/// Solves for the multipliers of an irreducible set of sides and of the equalities. Fails with
/// [`Error::Empty`] if they make no proof.
///
/// The basic solution is taken, so the equalities that get a multiplier are irreducible too.
fn proof_from(system: &System, sides: &[Side], work: &mut Work) -> Result<Proof> {
    let (terms, mut farkas) = farkas_system(system, sides);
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
    solve(&farkas, &weights, &[], work)?.complete(&mut values);

    let gap: f64 = terms.iter().zip(&values).map(|(term, value)| term.bound * value).sum();
    let terms = terms.into_iter().zip(values).map(|(term, value)| (term, value / gap));
    let proof = sorted_by(terms.filter(|term| term.1 != 0.0), |(term, _)| term.variable as f64);
    let has_right_sign = |&(term, multiplier): &(Side, f64)| term.sign != -multiplier.signum();
    if gap.is_normal() && proof.iter().all(has_right_sign) { Ok(proof) } else { Err(Error::Empty) }
}
