//! Every variable as an affine function of the nonbasic ones, each measured from a bound.

use nalgebra::DVector;
use shiftbench_base::Work;
use shiftbench_base::lanes::most;

use super::system::Side;
use super::tracked::Tracked;
use crate::geometry::sparse::SparseRows;

/// Terms in increasing order of their variables. The number after the last variable stands for
/// the constant 1.
pub(super) type Terms = Vec<(usize, Tracked)>;

/// A variable's value is its constant plus Σ entry × (nonbasic variable − its anchor).
pub(super) struct Tableau {
    /// The variables that are left to move independently.
    pub nonbasic: Vec<usize>,
    /// The bound from which each nonbasic variable is measured. One with none is measured from 0.
    pub anchors: Vec<Option<Side>>,
    /// Each variable's value when every nonbasic one is at its anchor.
    constants: Vec<Tracked>,
    /// A row for each variable, and a column for each place in `nonbasic`.
    pub rows: SparseRows,
    /// The rows whose equations follow from the others.
    pub dependent: Vec<usize>,
    /// The logarithm of the absolute determinant of the basic columns in the other rows.
    pub log_determinant: f64,
}

impl Tableau {
    /// `expressions` gives every variable in terms of the nonbasic ones and the constant.
    pub fn new(
        nonbasic: Vec<usize>,
        expressions: Vec<Terms>,
        anchors: &[Option<Side>],
        dependent: Vec<usize>,
        log_determinant: f64,
    ) -> Self {
        let anchors: Vec<_> = nonbasic.iter().map(|&variable| *anchors.get(variable)?).collect();
        let mut places = vec![0; expressions.len()];
        nonbasic.iter().enumerate().for_each(|(place, &variable)| places[variable] = place);
        let mut constants = Vec::with_capacity(expressions.len());
        let entries = expressions.iter().map(Vec::len).sum();
        let mut rows = SparseRows::with_capacity(expressions.len(), nonbasic.len(), entries);
        // Most anchors are at 0, and add nothing to a constant.
        let shifts: Vec<f64> =
            anchors.iter().map(|side| side.map_or(0.0, |side| side.bound)).collect();
        for mut terms in expressions {
            let own = terms.pop_if(|(variable, _)| *variable == places.len());
            let mut constant = Tracked::default();
            rows.push(terms.iter().map(|&(variable, entry)| {
                let place = places[variable];
                if shifts[place] != 0.0 {
                    constant = constant + entry * Tracked::new(shifts[place]);
                }
                (place, entry.value)
            }));
            constants.push(own.map_or(constant, |(_, own)| constant + own));
        }
        Self { nonbasic, anchors, constants, rows, dependent, log_determinant }
    }

    pub fn dimension(&self) -> usize {
        self.nonbasic.len()
    }

    /// The cost of one product with the tableau.
    pub fn product_work(&self) -> Work {
        Work::rows(self.rows.entries().len())
    }

    /// Empty for a variable that cannot move.
    #[inline]
    pub fn row(&self, variable: usize) -> &[(usize, f64)] {
        self.rows.row(variable)
    }

    /// The inverse of the largest entry in each column, or 1 if it has none, once each variable's
    /// row is multiplied by its factor.
    pub fn units(&self, factors: &[f64]) -> DVector<f64> {
        let mut largest = vec![0.0; self.dimension()];
        for (variable, factor) in factors.iter().enumerate() {
            for &(place, entry) in self.row(variable) {
                largest[place] = most(largest[place], entry.abs() * factor);
            }
        }
        DVector::from_vec(largest).map(|entry| if entry > 0.0 { entry.recip() } else { 1.0 })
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
            *value = self.constants[variable].cleaned() + self.rows.dot(variable, &offsets);
        }
    }
}
