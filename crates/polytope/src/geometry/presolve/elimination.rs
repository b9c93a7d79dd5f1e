//! Sparse Gaussian elimination, which solves the equations for as many variables as it can.
//!
//! Each variable has a weight: how far it may be expected to move. A pivot must be among the
//! largest weighted entries of its row, so the variables of least weight stay nonbasic, and no
//! basic variable is a small difference of large ones. Within that rule, short rows and then
//! short columns go first, to limit the fill.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use shiftbench_base::lanes::most;
use shiftbench_base::{Error, Result, Work, limit, progress};

use super::system::{Side, System};
use super::tableau::{Tableau, Terms};
use super::tracked::Tracked;
use crate::geometry::Polytope;

/// A pivot is at least one of these shares of the largest weighted entry in its row. Each gives
/// another order of pivots, and the later ones are tried only if the earlier ones lose accuracy.
const THRESHOLDS: [f64; 6] = [0.5, 0.1, 1.0, 0.25, 0.75, 0.02];

/// The most that an accurate solution leaves of an equality, as a share of its largest term.
const RESIDUAL: f64 = 1e-9;

/// Solves the equations. `anchors` has the side from which each variable is measured if it stays
/// nonbasic, and may be empty.
///
/// Fails with [`Error::Empty`] if the equations contradict each other.
///
/// Some orders of pivots pass through numbers so large that true entries are then taken for
/// rounding error. So the solution is put back into the equalities, and the best of several is
/// kept.
pub(super) fn solve(
    system: &System,
    weights: &[f64],
    anchors: &[Option<Side>],
    work: &mut Work,
) -> Result<Tableau> {
    let mut attempt = |threshold| Elimination::new(system, weights).run(threshold, anchors, work);
    let mut best = attempt(THRESHOLDS[0])?;
    let mut least = residual(system, &best);
    for &threshold in &THRESHOLDS[1..] {
        if least <= RESIDUAL {
            break;
        }
        let Ok(other) = attempt(threshold) else { continue };
        let error = residual(system, &other);
        if error < least {
            best = other;
            least = error;
        }
    }
    Ok(best)
}

/// The most that is left of any equality for any nonbasic variable, as a share of the largest
/// term in that equality.
fn residual(system: &System, tableau: &Tableau) -> f64 {
    let mut sums = vec![0.0f64; tableau.dimension()];
    let mut worst = 0.0;
    for row in (0..system.rows.len()).filter(|row| system.bounds[system.columns + row].is_fixed()) {
        let mut largest = 0.0;
        for &(column, coefficient) in &system.rows[row] {
            let mut own_largest = 0.0;
            for &(place, entry) in tableau.row(column) {
                sums[place] += coefficient * entry;
                own_largest = most(own_largest, entry.abs());
            }
            largest = most(largest, coefficient.abs() * own_largest);
        }
        let touched = system.rows[row].iter().flat_map(|&(column, _)| tableau.row(column));
        let left =
            touched.map(|&(place, _)| std::mem::take(&mut sums[place]).abs()).fold(0.0, most);
        worst = f64::max(worst, left / largest);
    }
    worst
}

/// A row's equation, with the fixed variables gathered into its constant.
fn equation(system: &System, row: usize) -> Terms {
    let mut terms = Vec::with_capacity(system.rows[row].len() + 1);
    let mut sum = Tracked::default();
    system.equation(row).for_each(|(variable, coefficient)| {
        let bounds = system.bounds[variable];
        match bounds.is_fixed() {
            true => sum = sum + Tracked::new(coefficient * bounds.lower),
            false => terms.push((variable, Tracked::new(coefficient))),
        }
    });
    terms.extend((!sum.is_zero()).then_some((system.bounds.len(), sum)));
    terms
}

/// Moves each added term to just before the given place among the old ones.
fn insert_all(terms: &mut Terms, added: &mut Vec<(usize, (usize, Tracked))>) {
    let mut end = terms.len();
    terms.resize(end + added.len(), Default::default());
    while let Some((place, term)) = added.pop() {
        if place < end {
            terms.copy_within(place..end, place + added.len() + 1);
        }
        terms[place + added.len()] = term;
        end = place;
    }
}

struct Elimination<'a> {
    system: &'a System,
    weights: &'a [f64],
    /// The variables that have been solved for, each in terms of those that had not been.
    pivots: Vec<(usize, Terms)>,
    /// The equations that have not been used yet.
    rows: Vec<Option<Terms>>,
    /// For each variable, the rows that hold it, and some that no longer do.
    rows_of: Vec<Vec<usize>>,
    /// For each variable, how many unused rows hold it.
    counts: Vec<usize>,
    /// Each row's length, the bits of its looseness and its number. Outdated entries are skipped.
    queue: BinaryHeap<Reverse<(usize, u64, usize)>>,
    /// A row's weight over its length. Taking tight rows first saves pivots in a dense system.
    looseness: Vec<u64>,
    entry_count: usize,
    operations: usize,
}

impl<'a> Elimination<'a> {
    fn new(system: &'a System, weights: &'a [f64]) -> Self {
        let mut pivots = Vec::with_capacity(system.rows.len());
        let mut rows = vec![None; system.rows.len()];
        let mut rows_of = vec![Vec::new(); system.bounds.len() + 1];
        let mut looseness = vec![0; rows.len()];
        let mut queue = Vec::with_capacity(rows.len());
        let mut entry_count = 0;
        for (row, entries) in system.rows.iter().enumerate() {
            let value = system.columns + row;
            let weight = if system.bounds[value].is_fixed() { 0.0 } else { weights[value] };
            let mut terms = equation(system, row);
            // A row's value of infinite weight is its pivot, and no other row holds it.
            if weight == f64::INFINITY {
                terms.remove(terms.partition_point(|term| term.0 < value));
                entry_count += terms.len();
                pivots.push((value, terms));
                continue;
            }
            entry_count += terms.len();
            terms.iter().for_each(|&(variable, _)| rows_of[variable].push(row));
            looseness[row] = (weight / entries.iter().map(|(_, a)| a.abs()).sum::<f64>()).to_bits();
            queue.push(Reverse((terms.len(), looseness[row], row)));
            rows[row] = Some(terms);
        }
        Self {
            system,
            weights,
            pivots,
            rows,
            counts: rows_of.iter().map(Vec::len).collect(),
            rows_of,
            queue: queue.into(),
            looseness,
            entry_count,
            operations: entry_count,
        }
    }

    /// Each pivot is at least `threshold` of the largest weighted entry in its row.
    fn run(mut self, threshold: f64, anchors: &[Option<Side>], work: &mut Work) -> Result<Tableau> {
        let mut dependent = Vec::new();
        let mut log_determinant = 0.0;
        while let Some((row, mut terms)) = self.take_next_row() {
            progress::stop_if_asked();
            match self.choose_pivot(&terms, threshold) {
                Some(place) => {
                    let (variable, pivot) = terms.remove(place);
                    log_determinant += pivot.value.abs().ln();
                    terms.iter_mut().for_each(|(_, entry)| *entry = -*entry / pivot);
                    self.substitute(variable, &terms)?;
                    self.pivots.push((variable, terms));
                }
                None if terms.is_empty() => dependent.push(row),
                None => return Err(Error::Empty),
            }
        }
        let (nonbasic, expressions) = self.back_substitute()?;
        *work += Work::rows(self.operations);
        Ok(Tableau::new(nonbasic, expressions, anchors, dependent, log_determinant))
    }

    fn take_next_row(&mut self) -> Option<(usize, Terms)> {
        loop {
            let Reverse((length, _, row)) = self.queue.pop()?;
            if let Some(terms) = self.rows[row].take_if(|terms| terms.len() == length) {
                terms.iter().for_each(|&(variable, _)| self.counts[variable] -= 1);
                return Some((row, terms));
            }
        }
    }

    /// The place of the pivot among the terms, unless they hold no variable.
    fn choose_pivot(&self, terms: &Terms, threshold: f64) -> Option<usize> {
        let sizes = terms.iter().enumerate().filter_map(|(place, &(variable, entry))| {
            Some((place, self.counts[variable], entry.value.abs() * self.weights.get(variable)?))
        });
        let largest = sizes.clone().map(|(.., size)| size).reduce(f64::max)?;
        let eligible = sizes.filter(|&(.., size)| size >= threshold * largest);
        eligible.min_by(|a, b| a.1.cmp(&b.1).then(b.2.total_cmp(&a.2))).map(|(place, ..)| place)
    }

    /// Replaces a variable by an expression in every unused row.
    fn substitute(&mut self, variable: usize, expression: &Terms) -> Result<()> {
        let mut added = Vec::new();
        for row in std::mem::take(&mut self.rows_of[variable]) {
            let Some(terms) = &mut self.rows[row] else { continue };
            let Ok(place) = terms.binary_search_by_key(&variable, |term| term.0) else { continue };
            self.entry_count -= terms.len();
            // A row is often far longer than the expression, so it is changed in place.
            let (_, factor) = terms.remove(place);
            let mut next = 0;
            let mut has_zeros = false;
            for &(other, entry) in expression {
                next += terms[next..].iter().take_while(|term| term.0 < other).count();
                let term = factor * entry;
                if let Some((_, sum)) = terms.get_mut(next).filter(|term| term.0 == other) {
                    *sum = term + *sum;
                    has_zeros |= sum.is_zero();
                    self.counts[other] -= usize::from(sum.is_zero());
                } else if !term.is_zero() {
                    self.counts[other] += 1;
                    self.rows_of[other].push(row);
                    added.push((next, (other, term)));
                }
            }
            insert_all(terms, &mut added);
            if has_zeros {
                terms.retain(|(_, entry)| !entry.is_zero());
            }
            self.queue.push(Reverse((terms.len(), self.looseness[row], row)));
            self.entry_count += terms.len();
            self.operations += terms.len();
        }
        self.check_fill()
    }

    /// The variables that were never pivots, and every variable in terms of them. The last pivot is
    /// expressed first.
    fn back_substitute(&mut self) -> Result<(Vec<usize>, Vec<Terms>)> {
        let pivots = std::mem::take(&mut self.pivots);
        let constant = self.system.bounds.len();
        let mut is_basic = vec![false; constant + 1];
        pivots.iter().for_each(|&(variable, _)| is_basic[variable] = true);
        let mut nonbasic = Vec::new();
        let mut expressions = vec![Vec::new(); constant + 1];
        expressions[constant].push((constant, Tracked::new(1.0)));
        for (variable, bounds) in self.system.bounds.iter().enumerate() {
            if bounds.is_fixed() {
                expressions[variable].push((constant, Tracked::new(bounds.lower)));
            } else if !is_basic[variable] {
                expressions[variable].push((variable, Tracked::new(1.0)));
                nonbasic.push(variable);
            }
        }
        let mut sums: Vec<Option<Tracked>> = vec![None; constant + 1];
        let mut touched = Vec::new();
        for (variable, mut terms) in pivots.into_iter().rev() {
            if terms.iter().any(|&(other, _)| is_basic[other]) {
                self.entry_count -= terms.len();
                for (other, factor) in terms.drain(..) {
                    for &(target, entry) in &expressions[other] {
                        let sum = sums[target].get_or_insert_with(|| {
                            touched.push(target);
                            Tracked::default()
                        });
                        *sum = *sum + factor * entry;
                    }
                    self.operations += expressions[other].len();
                }
                touched.sort_unstable();
                let totals =
                    touched.drain(..).filter_map(|target| Some((target, sums[target].take()?)));
                terms.extend(totals.filter(|(_, sum)| !sum.is_zero()));
                self.entry_count += terms.len();
                self.check_fill()?;
            }
            expressions[variable] = terms;
        }
        expressions.pop();
        Ok((nonbasic, expressions))
    }

    fn check_fill(&self) -> Result<()> {
        let limit = Polytope::MAX_ENTRIES;
        // Each row's constant is not an entry.
        let entries = self.entry_count.saturating_sub(self.rows.len());
        limit!(
            Entries,
            entries,
            limit,
            "eliminating the equalities passes the limit of {limit} entries"
        );
        Ok(())
    }
}
