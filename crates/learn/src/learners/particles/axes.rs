//! The directions in which a cohort moves.

use nalgebra::{DMatrix, DVector};

use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::Window;

/// Axes for a cohort to move along.
pub(super) enum Axes {
    /// Those of the coordinates that the points are in.
    Own,
    /// The columns of a matrix.
    Oblique(DMatrix<f64>),
}

/// Axes that each cross only one of the commonest normals, if those account for most of the cuts.
/// A move along one then visits a d-th of the terms.
pub(super) fn between_cuts(window: &Window) -> Option<Axes> {
    let dimension = window.frame.dimension();
    let uses = window.uses();
    let mut common: Vec<usize> = (0..uses.len()).filter(|&normal| uses[normal] > 1).collect();
    common.sort_by_key(|&normal| std::cmp::Reverse(uses[normal]));
    common.truncate(2 * dimension);
    if 2 * common.iter().map(|&normal| uses[normal]).sum::<usize>() <= uses.iter().sum() {
        return None;
    }
    let common = common.into_iter().map(|normal| window.normal(normal));
    if common.clone().all(|normal| normal.iter().filter(|&&entry| entry != 0.0).count() == 1) {
        return Some(Axes::Own);
    }
    let mut chosen = Vec::new();
    // What a vector adds to those already chosen. Nearly parallel normals would make bad axes.
    let mut unspanned = DMatrix::identity(dimension, dimension);
    let mut choose = |vector: DVector<f64>, unspanned: &mut DMatrix<f64>| {
        let novelty = &*unspanned * &vector;
        if novelty.norm() > 0.3 {
            unspanned.ger(-1.0 / novelty.norm_squared(), &novelty, &novelty, 1.0);
            chosen.push(vector);
        }
    };
    common.for_each(|normal| choose(DVector::from_column_slice(normal), &mut unspanned));
    while unspanned.trace() > 0.5 {
        choose(unspanned.column(unspanned.diagonal().imax()).normalize(), &mut unspanned);
    }
    DMatrix::from_columns(&chosen).transpose().try_inverse().map(Axes::Oblique)
}

/// The principal axes of the scatter within some samples.
///
/// They are orthogonal where the domain is round, so with too few points to know the covariance
/// they are merely a random rotation, which does no harm.
pub(super) fn principal(samples: &[WeightedPoints]) -> DMatrix<f64> {
    let mut scatter = DMatrix::<f64>::zeros(samples[0].dimension, samples[0].dimension);
    for mut points in samples.iter().map(WeightedPoints::matrix) {
        points.column_iter_mut().for_each(|mut axis| axis.add_scalar_mut(-axis.mean()));
        scatter += points.transpose() * &points;
    }
    (&scatter / scatter.amax().max(f64::MIN_POSITIVE)).symmetric_eigen().eigenvectors
}
