//! The linear algebra of least squares, for the few parameters that a model of costs has.

/// A symmetric matrix, such as that of the normal equations.
#[derive(Clone, Debug)]
pub(crate) struct Symmetric {
    order: usize,
    entries: Vec<f64>,
}

impl Symmetric {
    pub fn zeros(order: usize) -> Self {
        Self { order, entries: vec![0.0; order * order] }
    }

    pub fn from_fn(order: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let entries = (0..order * order).map(|at| entry(at % order, at / order)).collect();
        Self { order, entries }
    }

    /// Adds `weight` · v vᵀ.
    pub fn add_outer_product(&mut self, weight: f64, vector: &[f64]) {
        for (column, along) in self.entries.chunks_mut(self.order).zip(vector) {
            let factor = weight * along;
            column.iter_mut().zip(vector).for_each(|(entry, across)| *entry += factor * across);
        }
    }

    pub fn clear_row_and_column(&mut self, index: usize) {
        for other in 0..self.order {
            self.entries[index * self.order + other] = 0.0;
            self.entries[other * self.order + index] = 0.0;
        }
    }

    /// A copy in which each entry of the diagonal has been changed.
    pub fn with_diagonal(&self, change: impl Fn(f64) -> f64) -> Self {
        let mut changed = self.clone();
        changed.entries.iter_mut().step_by(self.order + 1).for_each(|own| *own = change(*own));
        changed
    }

    pub fn trace(&self) -> f64 {
        self.entries.iter().step_by(self.order + 1).sum()
    }

    /// `None` unless the matrix is positive definite.
    pub fn cholesky(self) -> Option<Cholesky> {
        let Self { order, entries: mut lower } = self;
        for at in 0..order {
            let (done, rest) = lower.split_at_mut(at * order);
            let column = &mut rest[at..order];
            done.chunks(order).for_each(|earlier| subtract(column, earlier[at], &earlier[at..]));
            let pivot = (column[0] > 0.0).then(|| column[0].sqrt())?;
            column[0] = pivot;
            column[1..].iter_mut().for_each(|entry| *entry /= pivot);
        }
        Some(Cholesky { order, lower })
    }
}

/// A matrix A as L Lᵀ, with L lower triangular.
pub(crate) struct Cholesky {
    order: usize,
    /// L, a column at a time. What lies above its diagonal is never read.
    lower: Vec<f64>,
}

impl Cholesky {
    /// The x with A x = `right_side`.
    pub fn solve(&self, right_side: &[f64]) -> Vec<f64> {
        let mut x = right_side.to_vec();
        let columns = self.lower.chunks(self.order).enumerate();
        for (at, column) in columns.clone() {
            let solved = x[at] / column[at];
            x[at] = solved;
            subtract(&mut x[at + 1..], solved, &column[at + 1..]);
        }
        for (at, column) in columns.rev() {
            x[at] = (x[at] - dot(&column[at + 1..], &x[at + 1..])) / column[at];
        }
        x
    }

    /// The determinant of A.
    pub fn determinant(&self) -> f64 {
        self.lower.iter().step_by(self.order + 1).map(|pivot| pivot * pivot).product()
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn subtract(from: &mut [f64], factor: f64, vector: &[f64]) {
    from.iter_mut().zip(vector).for_each(|(entry, other)| *entry -= factor * other);
}

#[cfg(test)]
mod tests {
    use shiftbench_base::testing::assert_close;

    use super::*;

    #[test]
    fn the_hilbert_matrix_has_its_known_inverse_and_determinant() {
        let hilbert = Symmetric::from_fn(3, |row, column| 1.0 / (row + column + 1) as f64);
        let factor = hilbert.cholesky().unwrap();
        let units = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        let inverse = units.iter().flat_map(|unit| factor.solve(unit));
        let expected = [9.0, -36.0, 30.0, -36.0, 192.0, -180.0, 30.0, -180.0, 180.0];
        for (actual, expected) in inverse.zip(expected) {
            assert_close(actual, expected, 1e-12);
        }
        assert_close(1.0 / factor.determinant(), 2160.0, 1e-12);
        assert_close(dot(&[1.0, 0.0, 2.0], &factor.solve(&[1.0, 0.0, 2.0])), 849.0, 1e-12);
    }

    #[test]
    fn only_a_positive_definite_matrix_has_a_factor() {
        let mut matrix = Symmetric::zeros(2);
        matrix.add_outer_product(4.0, &[1.0, 3.0]);
        assert!(matrix.with_diagonal(|entry| entry + 1e-9).cholesky().is_some());
        assert!(matrix.with_diagonal(|_| f64::NAN).cholesky().is_none());
        assert!(matrix.cholesky().is_none());
    }
}
