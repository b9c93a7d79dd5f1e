//! The simplex method on a small dense body whose origin is inside.

use nalgebra::DVector;
use shiftbench_base::lanes::{add_scaled, most};
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{SimdLevel, Work};

use super::SparseFrame;
use super::sparse::SparseRows;

/// Rates and gains below this are rounding error. The rows have length 1.
const NEGLIGIBLE: f64 = 1e-11;

/// Slacks that differ by less than this tie in the ratio test.
const TIE: f64 = 1e-12;
/// Columns are padded with zeros to a multiple of this.
const RUN: usize = 8;

/// The most that a linear program for every row may be expected to cost, in multiply-adds.
const MAX_COST: usize = 1 << 25;
/// Multiply-adds that are too few to matter.
const PETTY_COST: usize = 1 << 15;
/// A row that cuts off less than this share of its distance from the centre is redundant.
const GRAZING: f64 = 1e-10;

/// Drops the rows of a small, centred frame that others imply, by a linear program for each.
///
/// A row kept in doubt costs time and never correctness. So the search goes on only while it pays:
/// each row that it drops adds to its budget.
pub(super) fn drop_redundant_rows(frame: &mut SparseFrame, work: &mut Work) {
    let (rows, dimension) = (frame.rows(), frame.dimension());
    // A linear program takes about as many pivots as there are dimensions.
    let program_cost = rows * dimension * dimension;
    if rows * program_cost > MAX_COST {
        return;
    }
    let mut budget = PETTY_COST + 3 * program_cost;
    let mut dictionary = Dictionary::new(&frame.normals, &frame.offsets);
    for row in sorted_by(0..rows, |&row| -frame.offsets[row]) {
        if dictionary.work.rows > budget as u64 {
            break;
        }
        if dictionary.remove_if_redundant(row, GRAZING * frame.offsets[row]) {
            budget += 3 * program_cost;
        }
    }
    *work += dictionary.work;
    let needed: Vec<usize> = (0..rows).filter(|&row| !dictionary.is_free[row]).collect();
    let normals = needed.iter().map(|&row| frame.normals.row(row).iter().copied());
    frame.normals = SparseRows::new(dimension, normals).into();
    frame.offsets = frame.offsets.select_rows(&needed);
}

/// A point of the body, and every variable as a linear function of the nonbasic ones.
///
/// The variables are the rows' slacks, numbered as the rows, and then the coordinates. The point
/// stays where one linear program left it, so the next one starts near a vertex.
pub(super) struct Dictionary {
    /// For each nonbasic variable, a column of how fast the basic ones fall with it. The last
    /// column has their values. Each is `stride` entries from the next.
    table: Aligned<f64>,
    stride: usize,
    /// The function that is being maximised, laid out as a row of the table.
    objective: Vec<f64>,
    /// The column of the entering variable, and the rates of the basic ones that could stop it.
    rates: Vec<[f64; RUN]>,
    falls: Vec<[f64; RUN]>,
    basic: Vec<usize>,
    nonbasic: Vec<usize>,
    /// Whether a variable may be negative, as a coordinate and the slack of a removed row may.
    is_free: Vec<bool>,
    /// Whether a row has been the only one to end an edge, which shows that it is a facet.
    is_facet: Vec<bool>,
    work: Work,
}

impl Dictionary {
    pub fn new(normals: &SparseRows, offsets: &DVector<f64>) -> Self {
        let (rows, dimension) = (normals.rows(), normals.columns());
        let stride = rows.max(1).next_multiple_of(RUN);
        let mut table = Aligned::zeros(stride * (dimension + 1));
        let entries = &mut *table;
        for (row, normal) in normals.iter().enumerate() {
            normal.iter().for_each(|&(column, entry)| entries[column * stride + row] = entry);
            entries[dimension * stride + row] = offsets[row];
        }
        Self {
            table,
            stride,
            objective: vec![0.0; dimension + 1],
            rates: vec![[0.0; RUN]; stride / RUN],
            falls: vec![[0.0; RUN]; stride / RUN],
            basic: (0..rows).collect(),
            nonbasic: (rows..rows + dimension).collect(),
            is_free: (0..rows + dimension).map(|variable| variable >= rows).collect(),
            is_facet: vec![false; rows],
            work: Work::default(),
        }
    }

    /// The greatest value of `direction`·y over a bounded body, for a direction of length 1.
    pub fn support(mut self, direction: &[f64]) -> Option<f64> {
        self.objective = direction.iter().map(|gain| -gain).chain([0.0]).collect();
        self.maximise(f64::INFINITY, None)
    }

    /// Each row's slack at a vertex, which is the farthest from `away_from` if a row is given.
    ///
    /// The body may hold lines, but must be bounded across them.
    pub fn slacks_at_vertex(mut self, away_from: Option<usize>) -> Option<Vec<f64>> {
        // Unequal weights on the slacks leave no edge level, so the optimum is a vertex.
        let weight = |(index, value): (usize, &f64)| -(2.0 + (index as f64).sin()) / value;
        let weights: Vec<f64> = self.values().iter().enumerate().map(weight).collect();
        let total = |column: &[f64]| weights.iter().zip(column).map(|(w, entry)| w * entry).sum();
        self.objective = self.table.chunks_exact(self.stride).map(total).collect();
        self.maximise(f64::INFINITY, None)?;
        if let Some(row) = away_from {
            self.aim_at(row, 1.0);
            self.maximise(f64::INFINITY, None)?;
        }
        let mut slacks = vec![0.0; self.is_facet.len()];
        self.basic.iter().zip(self.values()).for_each(|(&row, &value)| slacks[row] = value);
        Some(slacks)
    }

    /// The values of the basic variables.
    fn values(&self) -> &[f64] {
        &self.table[self.nonbasic.len() * self.stride..][..self.basic.len()]
    }

    fn place_of(&self, row: usize) -> Option<usize> {
        self.basic.iter().position(|&variable| variable == row)
    }

    /// Makes the objective a row's slack times `sign`.
    fn aim_at(&mut self, row: usize, sign: f64) {
        let place = self.place_of(row);
        for (column, entry) in self.objective.iter_mut().enumerate() {
            *entry = match place {
                Some(place) => sign * self.table[column * self.stride + place],
                None => -sign * f64::from(self.nonbasic.get(column) == Some(&row)),
            };
        }
    }

    /// Removes a row if the others keep its slack above −`tolerance`, and says whether it did.
    fn remove_if_redundant(&mut self, row: usize, tolerance: f64) -> bool {
        if self.is_facet[row] {
            return false;
        }
        self.aim_at(row, -1.0);
        self.is_free[row] = true;
        self.is_free[row] = self.maximise(tolerance, Some(row)).is_some();
        if self.is_free[row]
            && let Some(place) = self.place_of(row)
        {
            self.forget(place);
        }
        self.is_free[row]
    }

    /// Drops a basic variable that is free for good, since it can never stop a step.
    fn forget(&mut self, place: usize) {
        self.basic.swap_remove(place);
        for column in self.table.chunks_exact_mut(self.stride) {
            column.swap(place, self.basic.len());
            column[self.basic.len()] = 0.0;
        }
    }

    /// The objective's greatest value, unless that is above `ceiling` or the search stalls. No step
    /// takes the objective past the ceiling. The row `lifted` stops no step.
    fn maximise(&mut self, ceiling: f64, lifted: Option<usize>) -> Option<f64> {
        let dimension = self.nonbasic.len();
        let mut steps_in_place = 0;
        for _ in 0..=100 * (self.basic.len() + dimension) {
            // Bland's rule is slow but cannot cycle.
            let is_stuck = steps_in_place > 2 * dimension;
            let Some(column) = self.entering(is_stuck) else {
                return Some(self.objective[dimension]);
            };
            let lifted = lifted.and_then(|row| self.place_of(row));
            let (place, step, is_alone) = self.first_in_the_way(column, lifted, is_stuck)?;
            if self.objective[dimension] + self.objective[column].abs() * step > ceiling {
                return None;
            }
            self.is_facet[self.basic[place]] |= is_alone;
            steps_in_place = if step > NEGLIGIBLE { 0 } else { steps_in_place + 1 };
            dispatch!(SimdLevel::best(), |simd| self.pivot(simd, place, column));
            let is_coordinate = self.basic[place] >= self.is_facet.len();
            if is_coordinate {
                self.forget(place);
            }
        }
        None
    }

    /// The column of the nonbasic variable that gains most, or of the first that gains at all.
    fn entering(&self, is_stuck: bool) -> Option<usize> {
        let gain = |column: usize| {
            let loss = self.objective[column];
            most(-loss, if self.is_free[self.nonbasic[column]] { loss } else { 0.0 })
        };
        let columns = 0..self.nonbasic.len();
        if is_stuck {
            let improving = columns.filter(|&column| gain(column) > NEGLIGIBLE);
            return improving.min_by_key(|&column| self.nonbasic[column]);
        }
        // Positive numbers order as their bits do, and an integer maximum needs no branch.
        let best = columns.max_by_key(|&column| gain(column).abs().to_bits());
        best.filter(|&column| gain(column) > NEGLIGIBLE)
    }

    /// The ratio test: the place of the basic variable that first falls to 0 as a nonbasic one
    /// moves, the length of that step, and whether no other falls to 0 with it.
    fn first_in_the_way(
        &mut self,
        column: usize,
        lifted: Option<usize>,
        is_stuck: bool,
    ) -> Option<(usize, f64, bool)> {
        let sign = -self.objective[column].signum();
        let runs = self.basic.len().div_ceil(RUN);
        let run_of =
            |column: usize| &self.table[column * self.stride..].as_chunks::<RUN>().0[..runs];
        let (entries, values) = (run_of(column), run_of(self.nonbasic.len()));
        self.rates[..runs].copy_from_slice(entries);
        let rates = &mut self.falls[..runs];
        for (rates, entries) in rates.iter_mut().zip(entries) {
            *rates =
                entries.map(|entry| if sign * entry > NEGLIGIBLE { sign * entry } else { 0.0 });
        }
        lifted.iter().for_each(|&place| rates.as_flattened_mut()[place] = 0.0);
        let mut nearest = [0.0; RUN];
        for (rates, values) in rates.iter().zip(values) {
            for lane in 0..RUN {
                nearest[lane] = most(nearest[lane], rates[lane] / (most(values[lane], 0.0) + TIE));
            }
        }
        // Harris's rule: of the rows that tie to within rounding, take the largest pivot.
        let nearest = nearest.into_iter().fold(0.0, most) * (1.0 - 4.0 * f64::EPSILON);
        let mut best: Option<(usize, f64, f64)> = None;
        let mut ties = 0;
        for (place, (&rate, &value)) in
            rates.as_flattened().iter().zip(values.as_flattened()).enumerate()
        {
            if rate > most(value, 0.0) * nearest {
                ties += 1;
                let is_better = |(other, other_rate, _): (usize, f64, f64)| match is_stuck {
                    true => self.basic[place] < self.basic[other],
                    false => rate >= other_rate,
                };
                if best.is_none_or(is_better) {
                    best = Some((place, rate, most(value, 0.0)));
                }
            }
        }
        best.map(|(place, rate, slack)| (place, slack / rate, ties == 1))
    }

    #[inline(always)]
    fn pivot<S: Simd>(&mut self, _: S, place: usize, column: usize) {
        let rates = &self.rates[..self.basic.len().div_ceil(RUN)];
        let table = &mut *self.table;
        let inverse = rates.as_flattened()[place].recip();
        let gain = std::mem::take(&mut self.objective[column]);
        table[column * self.stride..][..self.stride].fill(0.0);
        table[column * self.stride + place] = 1.0;
        let value = &mut table[self.nonbasic.len() * self.stride + place];
        *value = most(*value, 0.0);
        for (index, objective) in self.objective.iter_mut().enumerate() {
            let entries = &mut table[index * self.stride..][..self.stride];
            let solved = entries[place] * inverse;
            if solved != 0.0 {
                for (run, rates) in entries.as_chunks_mut().0.iter_mut().zip(rates) {
                    add_scaled::<S, RUN>(run, -solved, rates);
                }
                entries[place] = solved;
                *objective -= gain * solved;
            }
        }
        std::mem::swap(&mut self.basic[place], &mut self.nonbasic[column]);
        self.work += Work::rows(self.basic.len() * self.objective.len());
    }
}
