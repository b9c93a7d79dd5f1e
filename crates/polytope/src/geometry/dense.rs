//! Dense factorisations that spend their time in matrix products.
//!
//! nalgebra's own work a column at a time, which is several times slower past a hundred columns.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Dyn};

/// Blocks up to this order are handled a column at a time.
const SMALL: usize = 32;

/// AᵀA.
pub(crate) fn gram(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let mut product = DMatrix::zeros(matrix.ncols(), matrix.ncols());
    add_outer_products(product.as_view_mut(), 1.0, matrix.transpose().as_view());
    product.fill_upper_triangle_with_lower_triangle();
    product
}

/// Adds `factor`·AAᵀ to the lower triangle of `sum`, and spoils the rest of it.
pub(super) fn add_outer_products(
    mut sum: DMatrixViewMut<f64>,
    factor: f64,
    columns: DMatrixView<f64>,
) {
    const BAND: usize = 128;
    let order = sum.nrows();
    for start in (0..order).step_by(BAND) {
        let width = BAND.min(order - start);
        let mut band = sum.view_mut((start, start), (order - start, width));
        let across = columns.rows(start, width).transpose();
        band.gemm(factor, &columns.rows(start, order - start), &across, 1.0);
    }
}

/// The lower-triangular L with LLᵀ = A, if A is positive definite. Reads only A's lower triangle.
pub(crate) fn cholesky(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    factor_panel(matrix.as_view_mut())?;
    matrix.fill_upper_triangle(0.0, 1);
    Some(matrix)
}

/// Factors the square at the top of a panel, and divides the rows below it by Lᵀ.
fn factor_panel(mut panel: DMatrixViewMut<f64>) -> Option<()> {
    let (height, width) = panel.shape();
    if width <= SMALL {
        for column in 0..width {
            let (done, mut rest) = panel.columns_range_pair_mut(..column, column..);
            let mut current = rest.view_range_mut(column.., 0);
            for earlier in 0..column {
                current.axpy(-done[(column, earlier)], &done.view_range(column.., earlier), 1.0);
            }
            let pivot = Some(current[0]).filter(|pivot| *pivot > 0.0 && pivot.is_finite())?;
            current *= pivot.sqrt().recip();
        }
        return Some(());
    }
    let half = width / 2;
    let (mut left, mut right) = panel.columns_range_pair_mut(..half, half..);
    factor_panel(left.as_view_mut())?;
    let beside = left.rows(half, width - half);
    add_outer_products(right.rows_mut(half, width - half), -1.0, beside);
    if height > width {
        let below = left.rows(width, height - width);
        right.rows_mut(width, height - width).gemm(-1.0, &below, &beside.transpose(), 1.0);
    }
    factor_panel(right.rows_mut(half, height - half))
}

/// The inverse of a lower-triangular matrix that has no zero on its diagonal.
pub(crate) fn invert_lower(lower: &DMatrix<f64>) -> DMatrix<f64> {
    invert_block(lower.as_view())
}

fn invert_block(lower: DMatrixView<f64>) -> DMatrix<f64> {
    let order = lower.nrows();
    let mut inverse = DMatrix::identity(order, order);
    if order <= SMALL {
        lower.solve_lower_triangular_unchecked_mut::<Dyn, Dyn, _>(&mut inverse);
        return inverse;
    }
    let half = order / 2;
    let first = invert_block(lower.view_range(..half, ..half));
    let second = invert_block(lower.view_range(half.., half..));
    let coupling = lower.view_range(half.., ..half) * &first;
    inverse.view_range_mut(half.., ..half).gemm(-1.0, &second, &coupling, 0.0);
    inverse.view_range_mut(..half, ..half).copy_from(&first);
    inverse.view_range_mut(half.., half..).copy_from(&second);
    inverse
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use shiftbench_base::Seed;

    #[test]
    fn blocked_routines_agree_with_the_plain_ones() {
        let mut rng = Seed(1).rng();
        for order in [1, 2, 7, 32, 33, 70, 150, 300] {
            let rows = DMatrix::from_fn(2 * order, order, |_, _| rng.random_range(-1.0..1.0));
            let product = gram(&rows);
            assert!((&product - rows.tr_mul(&rows)).amax() < 1e-11);
            let lower = cholesky(product.clone()).unwrap();
            assert!((&lower - product.clone().cholesky().unwrap().unpack()).amax() < 1e-11);
            assert!((invert_lower(&lower) * lower).is_identity(1e-11));
            assert!(cholesky(-product).is_none());
        }
    }
}
