//! Every variable as an affine function of the nonbasic ones, each measured from a bound.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::Work;
use shiftbench_base::lanes::most;

use super::elimination::Solved;
use super::system::Side;
use super::tracked::Tracked;
use crate::geometry::dense::add_outer_products;

/// A variable's value is its constant plus Σ entry × (nonbasic variable − its anchor).
pub(super) struct Tableau {
    pub nonbasic: Vec<usize>,
    /// The bound from which each nonbasic variable is measured. One with none is measured from 0.
    pub anchors: Vec<Option<Side>>,
    /// Each variable's value when every nonbasic one is at its anchor.
    constants: Vec<Tracked>,
    /// The rows of all variables, one after another, indexed by place in `nonbasic`.
    entries: Vec<(usize, f64)>,
    starts: Vec<usize>,
    /// As in [`Solved`].
    pub dependent: Vec<usize>,
    /// As in [`Solved`].
    pub log_determinant: f64,
}

impl Tableau {
    pub fn new(solved: Solved, anchor_of: impl Fn(usize) -> Option<Side>) -> Self {
        let Solved { nonbasic, expressions, dependent, log_determinant } = solved;
        let anchors: Vec<_> = nonbasic.iter().map(|&variable| anchor_of(variable)).collect();
        let mut places = vec![0; expressions.len()];
        nonbasic.iter().enumerate().for_each(|(place, &variable)| places[variable] = place);
        let mut constants = Vec::with_capacity(expressions.len());
        let mut entries = Vec::with_capacity(expressions.iter().map(Vec::len).sum());
        let mut starts = vec![0];
        for terms in expressions {
            let mut constant = Tracked::default();
            for (variable, entry) in terms {
                let Some(&place) = places.get(variable) else {
                    constant = constant + entry;
                    continue;
                };
                if let Some(anchor) = anchors[place] {
                    constant = constant + entry * Tracked::new(anchor.bound);
                }
                entries.push((place, entry.value));
            }
            constants.push(constant);
            starts.push(entries.len());
        }
        Self { nonbasic, anchors, constants, entries, starts, dependent, log_determinant }
    }

    pub fn dimension(&self) -> usize {
        self.nonbasic.len()
    }

    /// The cost of one product with the tableau.
    pub fn product_work(&self) -> Work {
        Work::rows(self.entries.len())
    }

    /// Empty for a variable that cannot move.
    #[inline]
    pub fn row(&self, variable: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[variable]..self.starts[variable + 1]]
    }

    /// The change in a variable for a change in the nonbasic ones.
    #[inline]
    pub fn change(&self, variable: usize, step: &[f64]) -> f64 {
        self.row(variable).iter().map(|&(place, entry)| entry * step[place]).sum()
    }

    /// The furthest that one nonbasic variable moves a variable, if each can move by its width.
    pub fn reach(&self, variable: usize, widths: &[f64]) -> f64 {
        self.row(variable).iter().map(|&(place, a)| a.abs() * widths[place]).fold(0.0, most)
    }

    /// A side's slack when every nonbasic variable is at its anchor: exactly 0 if it is tight.
    pub fn slack_at_anchors(&self, side: Side) -> f64 {
        side.sign * (self.constants[side.variable] + Tracked::new(-side.bound)).cleaned()
    }

    /// Recomputes every variable from the nonbasic ones.
    pub fn complete(&self, values: &mut [f64]) {
        let anchor = |place: usize| self.anchors[place].map_or(0.0, |anchor| anchor.bound);
        let offsets = self.nonbasic.iter().enumerate().map(|(place, &v)| values[v] - anchor(place));
        let offsets: Vec<f64> = offsets.collect();
        for (variable, value) in values.iter_mut().enumerate() {
            *value = self.constants[variable].cleaned() + self.change(variable, &offsets);
        }
    }

    /// The lower triangle of Σ (`factors[v]` × row v × `units`)², summed over the variables.
    pub fn normal_matrix(
        &self,
        factors: &[f64],
        units: &DVector<f64>,
        work: &mut Work,
    ) -> DMatrix<f64> {
        // Rows are gathered in batches of this many for a dense product.
        const BATCH: usize = 256;
        let dimension = self.dimension();
        let mut sum = DMatrix::zeros(dimension, dimension);
        let mut long_rows = Vec::new();
        let mut scaled = Vec::new();
        for (variable, &factor) in factors.iter().enumerate().filter(|(_, factor)| **factor > 0.0) {
            let row = self.row(variable);
            if row.len() > 6 + dimension / 5 {
                long_rows.push(variable);
                continue;
            }
            scaled.clear();
            scaled.extend(row.iter().map(|&(place, entry)| (place, entry * factor * units[place])));
            for (index, &(place, entry)) in scaled.iter().enumerate() {
                let column = &mut sum.as_mut_slice()[place * dimension..][..dimension];
                scaled[index..].iter().for_each(|&(below, other)| column[below] += entry * other);
            }
            *work += Work::rows(row.len() * (row.len() + 1) / 2);
        }
        for batch in long_rows.chunks(BATCH) {
            let mut dense = DMatrix::zeros(dimension, batch.len());
            for (column, &variable) in dense.as_mut_slice().chunks_exact_mut(dimension).zip(batch) {
                for &(place, entry) in self.row(variable) {
                    column[place] = entry * factors[variable] * units[place];
                }
            }
            add_outer_products(sum.as_view_mut(), 1.0, dense.as_view());
        }
        *work += Work::rows(long_rows.len() * dimension * (dimension + 1) / 2);
        sum
    }
}
