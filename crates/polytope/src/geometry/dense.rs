//! Dense factorisations that spend their time in matrix products, on rayon's threads.
//!
//! The products are those of the matrixmultiply crate, which nalgebra calls. A matrix is divided
//! according to its size alone, so no result depends on the number of threads.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, DVector, Dyn};
use shiftbench_base::simd::{Simd, dispatch, multiply_add};
use shiftbench_base::{SimdLevel, progress};

/// Blocks up to this order are handled a column at a time.
const SMALL: usize = 16;
/// The longest edge of a block of a product. Packing its factors then costs about a twentieth.
const BLOCK: usize = 512;
/// The longest edge of a block that a diagonal cuts, half of which is wasted.
const CUT_BLOCK: usize = 64;
/// The multiply-adds that repay waking another thread: about 50 µs.
pub(super) const TASK: usize = 1 << 20;

/// A view of a matrix or of its transpose.
pub(super) type Strided<'a> = DMatrixView<'a, f64, Dyn, Dyn>;

/// The part of a product that is lower-triangular.
#[derive(Clone, Copy)]
enum Lower {
    Nothing,
    /// Only the sum's lower triangle is wanted, and the rest of it is spoilt.
    Sum,
    Left,
    Right,
}

/// Unlike nalgebra's zeros, these take no memory until they are written.
pub(super) fn zeros(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_vec(rows, columns, vec![0.0; rows * columns])
}

pub(super) fn transposed(matrix: &DMatrix<f64>) -> Strided<'_> {
    let (rows, columns) = matrix.shape();
    Strided::from_slice_with_strides(matrix.as_slice(), columns, rows, rows, 1)
}

/// AB.
pub(crate) fn multiply(left: &DMatrix<f64>, right: &DMatrix<f64>) -> DMatrix<f64> {
    let mut product = zeros(left.nrows(), right.ncols());
    Product::new(1.0, left.as_view(), right.as_view(), Lower::Nothing).add_to(&mut product);
    product
}

/// AᵀA.
pub(crate) fn gram(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let mut product = zeros(matrix.ncols(), matrix.ncols());
    add_outer_products(&mut product, &matrix.transpose());
    product.fill_upper_triangle_with_lower_triangle();
    product
}

/// Adds AAᵀ to the lower triangle of `sum`, and spoils the rest of it.
pub(super) fn add_outer_products(sum: &mut DMatrix<f64>, columns: &DMatrix<f64>) {
    Product::new(1.0, columns.as_view(), transposed(columns), Lower::Sum).add_to(sum);
}

/// `factor`·`left`·`right`.
struct Product<'a> {
    factor: f64,
    left: DMatrixView<'a, f64>,
    right: Strided<'a>,
    lower: Lower,
}

impl<'a> Product<'a> {
    fn new(factor: f64, left: DMatrixView<'a, f64>, right: Strided<'a>, lower: Lower) -> Self {
        Self { factor, left, right, lower }
    }

    fn add_to<'b>(&self, sum: impl Into<DMatrixViewMut<'b, f64>>) {
        self.add_block(sum.into(), 0, 0);
    }

    /// Adds the block of the product whose first entry is in row `top` and column `first`.
    fn add_block(&self, mut sum: DMatrixViewMut<f64>, top: usize, first: usize) {
        let (height, width) = sum.shape();
        let depth = self.left.ncols();
        let (terms, tallest, widest) = match self.lower {
            Lower::Sum if top + height <= first => return,
            Lower::Sum if top < first + width => (0..depth, CUT_BLOCK, CUT_BLOCK),
            Lower::Sum | Lower::Nothing => (0..depth, BLOCK, BLOCK),
            Lower::Left => (0..top + height, 2 * CUT_BLOCK, BLOCK),
            Lower::Right => (first..depth, BLOCK, 2 * CUT_BLOCK),
        };
        let work = height * width * terms.len();
        // Halves of whole vectors leave the kernel no ragged edge but the last.
        let half = |length: usize| (length / 2).next_multiple_of(8);
        if height > tallest && (height >= width || width <= widest) {
            let middle = half(height);
            let (upper, lower) = sum.rows_range_pair_mut(..middle, middle..);
            let add_upper = || self.add_block(upper, top, first);
            both(work, add_upper, || self.add_block(lower, top + middle, first));
        } else if width > widest {
            let middle = half(width);
            let (left, right) = sum.columns_range_pair_mut(..middle, middle..);
            let add_left = || self.add_block(left, top, first);
            both(work, add_left, || self.add_block(right, top, first + middle));
        } else if work > 0 {
            progress::stop_if_asked();
            let left = self.left.view_range(top..top + height, terms.clone());
            sum.gemm(self.factor, &left, &self.right.view_range(terms, first..first + width), 1.0);
        }
    }
}

/// Runs two tasks, in parallel if their multiply-adds repay that.
fn both(work: usize, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    if work < 2 * TASK {
        first();
        second();
    } else {
        rayon::join(first, second);
    }
}

/// The lower-triangular L with LLᵀ = A, if A is positive definite. Reads only A's lower triangle.
pub(crate) fn cholesky(matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let mut lower = factor_in_place(matrix)?;
    lower.fill_upper_triangle(0.0, 1);
    Some(lower)
}

/// The same factor with rubbish above the diagonal, which saves touching that memory.
pub(super) fn factor_in_place(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let order = matrix.nrows();
    factor_columns(matrix.as_mut_slice(), order.max(1), 0)?;
    Some(matrix)
}

/// Finishes some whole columns of the factor, from number `first` on. The share of the earlier
/// columns has been subtracted from them.
fn factor_columns(columns: &mut [f64], order: usize, first: usize) -> Option<()> {
    let width = columns.len() / order;
    if width <= SMALL {
        return dispatch!(SimdLevel::best(), |simd| factor_few(simd, columns, order, first));
    }
    let half = (width / 2).next_multiple_of(8);
    let (left, right) = columns.split_at_mut(half * order);
    factor_columns(left, order, first)?;
    let top = first + half;
    let done = DMatrixView::from_slice(left, order, half);
    let across = Strided::from_slice_with_strides(&left[top..], half, width - half, order, 1);
    let mut rest = DMatrixViewMut::from_slice(right, order, width - half);
    Product::new(-1.0, done.rows_range(top..), across, Lower::Sum)
        .add_to(rest.rows_range_mut(top..));
    factor_columns(right, order, top)
}

#[inline(always)]
fn factor_few<S: Simd>(_: S, columns: &mut [f64], order: usize, first: usize) -> Option<()> {
    for column in 0..columns.len() / order {
        let (done, rest) = columns.split_at_mut(column * order);
        let current = &mut rest[first + column..order];
        for earlier in 0..column {
            let earlier = &done[earlier * order + first + column..][..current.len()];
            for (entry, &other) in current.iter_mut().zip(earlier) {
                *entry = multiply_add::<S>(-earlier[0], other, *entry);
            }
        }
        let pivot = Some(current[0]).filter(|pivot| *pivot > 0.0 && pivot.is_finite())?;
        let factor = pivot.sqrt().recip();
        for entry in current {
            *entry *= factor;
        }
    }
    Some(())
}

/// Replaces b by (LLᵀ)⁻¹b, and returns |L⁻¹b|. Reads only L's lower triangle.
pub(super) fn solve(lower: &DMatrix<f64>, vector: &mut DVector<f64>) -> f64 {
    lower.solve_lower_triangular_unchecked_mut(vector);
    let length = vector.norm();
    lower.tr_solve_lower_triangular_unchecked_mut(vector);
    length
}

/// The inverse of a matrix's lower triangle, which must have no zero on its diagonal.
pub(crate) fn invert_lower(lower: &DMatrix<f64>) -> DMatrix<f64> {
    let mut inverse = zeros(lower.nrows(), lower.nrows());
    invert_block(lower.as_view(), inverse.as_view_mut());
    inverse
}

fn invert_block(lower: DMatrixView<f64>, mut inverse: DMatrixViewMut<f64>) {
    let order = lower.nrows();
    if order <= SMALL {
        inverse.fill_diagonal(1.0);
        lower.solve_lower_triangular_unchecked_mut(&mut inverse);
        return;
    }
    let half = (order / 2).next_multiple_of(8);
    let (mut left, mut right) = inverse.columns_range_pair_mut(..half, half..);
    let (mut first, below) = left.rows_range_pair_mut(..half, half..);
    let mut second = right.rows_range_mut(half..);
    both(
        half.pow(3) / 3,
        || invert_block(lower.view_range(..half, ..half), first.as_view_mut()),
        || invert_block(lower.view_range(half.., half..), second.as_view_mut()),
    );
    let mut coupling = zeros(order - half, half);
    Product::new(1.0, lower.view_range(half.., ..half), first.as_view(), Lower::Right)
        .add_to(&mut coupling);
    Product::new(-1.0, second.as_view(), coupling.as_view(), Lower::Left).add_to(below);
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use shiftbench_base::Seed;

    #[test]
    fn blocked_routines_agree_with_the_plain_ones() {
        let mut rng = Seed(1).rng();
        for order in [1, 2, 7, 16, 17, 70, 150, 555] {
            let rows = DMatrix::from_fn(2 * order, order, |_, _| rng.random_range(-1.0..1.0));
            let product = gram(&rows);
            assert!((&product - rows.transpose() * &rows).amax() < 1e-11);
            assert!((multiply(&rows, &product) - &rows * &product).amax() < 1e-9);
            let lower = cholesky(product.clone()).unwrap();
            assert!((&lower - product.clone().cholesky().unwrap().unpack()).amax() < 1e-11);
            assert!((invert_lower(&lower) * lower).is_identity(1e-11));
            assert!(cholesky(-product).is_none());
        }
    }
}
