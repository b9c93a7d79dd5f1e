//! The directions in which a cohort moves.

use nalgebra::{DMatrix, DVector};

use crate::payoff::history::Window;

/// Axes that each cross only one of the commonest normals, if those account for most of the cuts.
/// A move along one then visits a d-th of the terms.
pub(super) fn between_cuts(window: &Window) -> Option<DMatrix<f64>> {
    let (dimension, mut normals) = (window.chart.dimension(), window.normals());
    normals.sort_by_key(|(_, uses)| std::cmp::Reverse(*uses));
    let uses = |normals: &[(DVector<f64>, usize)]| normals.iter().map(|n| n.1).sum::<usize>();
    let common = &normals[..normals.partition_point(|(_, uses)| *uses > 1).min(2 * dimension)];
    if 2 * uses(common) <= uses(&normals) {
        return None;
    }
    // What a vector adds to those already chosen. Nearly parallel normals would make bad axes.
    let (mut chosen, mut unspanned) = (Vec::new(), DMatrix::identity(dimension, dimension));
    let mut choose = |vector: DVector<f64>, unspanned: &mut DMatrix<f64>| {
        let novelty = &*unspanned * &vector;
        if novelty.norm() > 0.3 {
            unspanned.ger(-1.0 / novelty.norm_squared(), &novelty, &novelty, 1.0);
            chosen.push(vector);
        }
    };
    common.iter().for_each(|(normal, _)| choose(normal.clone(), &mut unspanned));
    while unspanned.trace() > 0.5 {
        choose(unspanned.column(unspanned.diagonal().imax()).normalize(), &mut unspanned);
    }
    DMatrix::from_columns(&chosen).transpose().try_inverse()
}

/// The principal axes of some centred points, one in each row.
///
/// They are orthogonal where the domain is round, so with too few points to know the covariance
/// they are merely a random rotation, which does no harm.
pub(super) fn principal(centred: &DMatrix<f64>) -> DMatrix<f64> {
    let scaled = centred / centred.amax().max(f64::MIN_POSITIVE);
    (scaled.transpose() * &scaled).symmetric_eigen().eigenvectors
}

pub(super) fn centred(mut points: DMatrix<f64>) -> DMatrix<f64> {
    points.column_iter_mut().for_each(|mut axis| axis.add_scalar_mut(-axis.mean()));
    points
}
