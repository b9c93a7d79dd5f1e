//! The constraints in the one form that the presolve works on.

use shiftbench_base::lanes::most;
use shiftbench_base::{Culprit, Error, Result};

use super::memory::DEFAULT_MEMORY;
use super::tracked::FLAT;
use crate::geometry::{Model, Polytope};

/// A sparse vector: indices in increasing order, each with its non-zero value.
pub(super) type Sparse = Vec<(usize, f64)>;

/// The values that a variable may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds {
    pub lower: f64,
    pub upper: f64,
}

impl Bounds {
    pub const FREE: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };

    pub fn at(value: f64) -> Self {
        Self { lower: value, upper: value }
    }

    pub fn is_fixed(self) -> bool {
        self.lower == self.upper
    }

    pub fn is_finite(self) -> bool {
        self.lower.is_finite() && self.upper.is_finite()
    }

    /// The lower bound for a positive sign, and the upper one for a negative sign.
    pub fn side_mut(&mut self, sign: f64) -> &mut f64 {
        if sign > 0.0 { &mut self.lower } else { &mut self.upper }
    }

    /// The lower and the upper bound, which may be infinite, as those of a variable.
    pub fn sides(self, variable: usize) -> [Side; 2] {
        [(1.0, self.lower), (-1.0, self.upper)].map(|(sign, bound)| Side { variable, sign, bound })
    }

    /// The size of the larger finite bound, or 0.
    fn magnitude(self) -> f64 {
        [self.lower, self.upper].iter().filter(|b| b.is_finite()).fold(0.0, |m, b| b.abs().max(m))
    }
}

/// One bound of one variable. Its slack is `sign`·(value − `bound`).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Side {
    pub variable: usize,
    /// 1 for a lower bound and −1 for an upper one. In a proof of emptiness, 0 marks an equality.
    pub sign: f64,
    pub bound: f64,
}

impl Side {
    /// Its place in a list of each variable's lower and upper bound.
    pub fn index(self) -> usize {
        2 * self.variable + usize::from(self.sign < 0.0)
    }
}

/// Bounded variables tied by equations. The variables are the columns, and then the rows' values.
#[derive(Clone, Debug)]
pub(crate) struct System {
    pub(super) columns: usize,
    pub(super) rows: Vec<Sparse>,
    pub(super) bounds: Vec<Bounds>,
    /// The source had digits that `f64` dropped, so a flat body may really be a thin one.
    pub(super) lost_digits: bool,
    /// The bytes that its body may need.
    pub(super) memory: u64,
}

impl From<&Model> for System {
    fn from(model: &Model) -> Self {
        let columns = model.columns().iter().map(|c| Bounds { lower: c.lower, upper: c.upper });
        let rows = model.rows().iter().map(|row| Bounds { lower: row.lower, upper: row.upper });
        Self {
            columns: model.columns().len(),
            rows: model.rows().iter().map(|row| row.entries.clone()).collect(),
            bounds: columns.chain(rows).collect(),
            lost_digits: model.lost_digits,
            memory: DEFAULT_MEMORY,
        }
    }
}

impl From<&Polytope> for System {
    fn from(polytope: &Polytope) -> Self {
        let mut system = Self::free(polytope.dimension());
        system.lost_digits = polytope.lost_digits;
        let inequalities = polytope.inequalities().iter().map(|row| (f64::NEG_INFINITY, row));
        let equalities = polytope.equalities().iter().map(|row| (row.offset, row));
        for (lower, row) in inequalities.chain(equalities) {
            let mut entries: Sparse = row.normal.iter().copied().enumerate().collect();
            entries.retain(|&(_, coefficient)| coefficient != 0.0);
            entries.shrink_to_fit();
            system.push_row(entries, Bounds { lower, upper: row.offset });
        }
        system
    }
}

impl System {
    /// Columns without bounds, and no rows.
    pub(super) fn free(columns: usize) -> Self {
        let bounds = vec![Bounds::FREE; columns];
        Self { columns, rows: Vec::new(), bounds, lost_digits: false, memory: DEFAULT_MEMORY }
    }

    /// Raises the limit on memory. A lower one is not applied: it is compared with what sampling
    /// needs, and explaining a refusal needs far less.
    pub(super) fn allowing(self, memory: Option<u64>) -> Self {
        Self { memory: self.memory.max(memory.unwrap_or(0)), ..self }
    }

    pub(super) fn push_row(&mut self, entries: Sparse, bounds: Bounds) {
        self.rows.push(entries);
        self.bounds.push(bounds);
    }

    /// The terms of a row's equation a·x − value = 0, by variable.
    pub(super) fn equation(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.rows[row].iter().copied().chain([(self.columns + row, -1.0)])
    }

    /// A variable as a linear function of the columns.
    pub(super) fn definition(&self, variable: usize) -> Sparse {
        match variable.checked_sub(self.columns) {
            Some(row) => self.rows[row].clone(),
            None => vec![(variable, 1.0)],
        }
    }

    /// The finite bounds of the variables that are not fixed.
    pub(super) fn sides(&self) -> impl Iterator<Item = Side> {
        let movable = self.bounds.iter().enumerate().filter(|(_, bounds)| !bounds.is_fixed());
        let sides = movable.flat_map(|(variable, bounds)| bounds.sides(variable));
        sides.filter(|side| side.bound.is_finite())
    }

    /// The same columns under only the equalities.
    pub(super) fn equalities(&self) -> Self {
        let mut system = self.clone();
        system.bounds.iter_mut().filter(|b| !b.is_fixed()).for_each(|b| *b = Bounds::FREE);
        system.clear_free_rows();
        system
    }

    /// The directions in which a point of the body can move for ever.
    pub(super) fn recession_cone(&self) -> Self {
        let mut cone = self.clone();
        for bounds in &mut cone.bounds {
            for bound in [&mut bounds.lower, &mut bounds.upper] {
                *bound = if bound.is_finite() { 0.0 } else { *bound };
            }
        }
        cone
    }

    /// Turns each row of one entry into a bound on its column, fixes the variables whose bounds
    /// agree to within rounding, and scales the rows.
    pub(super) fn tidied(mut self) -> Result<Self> {
        for (row, entries) in self.rows.iter().enumerate() {
            let variable = self.columns + row;
            let Bounds { lower, upper } = self.bounds[variable];
            let largest = entries.iter().fold(0.0, |largest, (_, a)| a.abs().max(largest));
            if largest > 0.0 && self.bounds[variable].magnitude() / largest > 1e150 {
                return Err(Culprit::Body.ill_conditioned("a row lies over 1e150 from the origin"));
            }
            if let &[(column, coefficient)] = entries.as_slice() {
                let (lower, upper) =
                    if coefficient > 0.0 { (lower, upper) } else { (upper, lower) };
                let bounds = &mut self.bounds[column];
                bounds.lower = bounds.lower.max(lower / coefficient);
                bounds.upper = bounds.upper.min(upper / coefficient);
                self.bounds[variable] = Bounds::FREE;
            }
        }
        self.clear_free_rows();
        if self.bounds[..self.columns].iter().any(|bounds| bounds.magnitude() > 1e150) {
            return Err(Culprit::Body.ill_conditioned("a bound lies over 1e150 from the origin"));
        }
        for bounds in self.bounds.iter_mut().filter(|bounds| bounds.is_finite()) {
            let width = bounds.upper - bounds.lower;
            if width.abs() <= FLAT * bounds.magnitude() {
                // Adding zero turns −0 into 0.
                *bounds = Bounds::at(bounds.lower.midpoint(bounds.upper) + 0.0);
            } else if width < 0.0 {
                return Err(Error::Empty);
            }
        }
        self.scale_rows();
        Ok(self)
    }

    fn clear_free_rows(&mut self) {
        let rows = self.rows.iter_mut().zip(&self.bounds[self.columns..]);
        rows.filter(|(_, bounds)| **bounds == Bounds::FREE).for_each(|(row, _)| row.clear());
    }

    /// Divides each row by a power of two near its largest entry, which rounds nothing, so that
    /// no row's own units can overflow a product.
    fn scale_rows(&mut self) {
        for (entries, bounds) in self.rows.iter_mut().zip(&mut self.bounds[self.columns..]) {
            let Some(largest) = entries.iter().map(|(_, a)| a.abs()).reduce(f64::max) else {
                continue;
            };
            let unit = libm::scalbn(1.0, libm::ilogb(largest));
            entries.iter_mut().for_each(|(_, coefficient)| *coefficient /= unit);
            *bounds = Bounds { lower: bounds.lower / unit, upper: bounds.upper / unit };
        }
    }

    /// A guess at the size of each variable, which changes with the variable's units.
    ///
    /// A non-zero bound gives the size of its variable. Sizes then spread along the equations, in
    /// rounds. An equation proposes that each term of unknown size is as large as its largest
    /// known one, and a variable takes the median proposal, which ignores a stray tiny entry.
    pub(super) fn magnitudes(&self) -> Vec<f64> {
        let mut magnitudes: Vec<f64> = self.bounds.iter().map(|b| b.magnitude()).collect();
        let mut rows_of = vec![Vec::new(); self.columns];
        for (row, entries) in self.rows.iter().enumerate() {
            let unknown = entries.iter().filter(|&&(column, _)| magnitudes[column] == 0.0);
            unknown.for_each(|&(column, _)| rows_of[column].push(row));
        }
        let mut is_done = vec![false; self.rows.len()];
        let mut proposals = vec![Vec::new(); magnitudes.len()];
        let mut due: Vec<usize> = (0..self.rows.len()).collect();
        let mut seeds = 0..self.columns;
        loop {
            let mut reached = Vec::new();
            for row in due.drain(..) {
                if is_done[row] {
                    continue;
                }
                let terms = self.equation(row).map(|(variable, a)| a.abs() * magnitudes[variable]);
                let largest = terms.fold(0.0, most);
                is_done[row] = largest > 0.0;
                let is_unknown =
                    |&(variable, _): &(usize, f64)| largest > 0.0 && magnitudes[variable] == 0.0;
                for (variable, coefficient) in self.equation(row).filter(is_unknown) {
                    reached.extend(proposals[variable].is_empty().then_some(variable));
                    proposals[variable].push(largest / coefficient.abs());
                }
            }
            if reached.is_empty() {
                // What is left forms cones, in which any one size is as good as another.
                let Some(seed) = seeds.find(|&column| magnitudes[column] == 0.0) else { break };
                proposals[seed].push(1.0);
                reached.push(seed);
            }
            for variable in reached {
                let middle = (proposals[variable].len() - 1) / 2;
                let (_, median, _) =
                    proposals[variable].select_nth_unstable_by(middle, f64::total_cmp);
                magnitudes[variable] = median.clamp(1e-150, 1e150);
                due.extend(rows_of.get(variable).into_iter().flatten());
            }
        }
        magnitudes.iter().map(|&size| if size > 0.0 { size } else { 1.0 }).collect()
    }
}
