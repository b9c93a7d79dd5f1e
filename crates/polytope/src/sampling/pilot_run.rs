//! One short run of the pilot's chains, and what its draws show about the walk and the target.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, Work, progress};

use super::autocorrelation::{Autocorrelations, subtract_mean};
use super::walks::{Piece, Walker};
use crate::geometry::dense::{cholesky, gram};

pub(super) struct PilotRun {
    /// Each axis's values less their mean, as [`Autocorrelations`] takes them.
    pub centred: DMatrix<f64>,
    /// Where the chains ended, one in each column.
    pub ends: DMatrix<f64>,
    pub work: Work,
    pub cost: f64,
    /// For the billiard walk, the flights made and each row's hits.
    pub flights: u64,
    pub hits: Vec<u32>,
}

impl PilotRun {
    /// Records `draws` draws, `thinning` steps apart, of a chain from each column of `starts`.
    pub fn run(
        walker: &dyn Walker,
        starts: &DMatrix<f64>,
        (draws, thinning): (usize, usize),
        seed: Seed,
    ) -> Result<Self> {
        let (dimension, chains) = starts.shape();
        let pieces = Piece::divide(chains, walker.width(), rayon::current_num_threads(), seed);
        let record = |piece: &Piece| {
            let starts = piece.share(starts.as_slice(), dimension);
            let mut block = walker.start(starts, piece.seed, piece.first);
            let mut points = vec![0.0; draws * starts.len()];
            for points in points.chunks_exact_mut(starts.len()) {
                block.advance(thinning);
                block.read(points);
                progress::advance(thinning * piece.chains.len());
            }
            block.check().map(|()| (block, points))
        };
        let (blocks, records): (Vec<_>, Vec<_>) =
            pieces.par_iter().map(record).collect::<Result<_>>()?;
        let mut centred = DMatrix::zeros(draws * chains, dimension);
        let series = centred.as_mut_slice().par_chunks_mut(draws * chains).with_min_len(8);
        series.enumerate().for_each(|(axis, series)| {
            for (piece, points) in pieces.iter().zip(&records) {
                let points = points.chunks_exact(piece.chains.len() * dimension);
                for (values, points) in series.chunks_exact_mut(chains).zip(points) {
                    let values = values[piece.chains.clone()].iter_mut();
                    values.zip(points.chunks_exact(dimension)).for_each(|(y, x)| *y = x[axis]);
                }
            }
            subtract_mean(series);
        });
        let ends = records.iter().flat_map(|all| &all[all.len() - all.len() / draws..]);
        let mut hits = vec![0u32; blocks[0].hits().len()];
        for block in &blocks {
            hits.iter_mut()
                .zip(block.hits())
                .for_each(|(all, &some)| *all = all.saturating_add(some));
        }
        Ok(Self {
            centred,
            ends: DMatrix::from_iterator(dimension, chains, ends.copied()),
            work: blocks.iter().map(|block| block.work()).sum(),
            cost: blocks.iter().map(|block| block.cost()).sum(),
            flights: blocks.iter().map(|block| block.flight_counts().flown).sum(),
            hits,
        })
    }

    /// How many draws each chain made.
    pub fn draws(&self) -> usize {
        self.centred.nrows() / self.ends.ncols()
    }

    /// The root-mean-square standard deviation of the axes.
    pub fn spread(&self) -> f64 {
        (dot(self.centred.as_slice(), self.centred.as_slice()) / self.centred.len() as f64).sqrt()
    }

    /// Axes in which the draws are rounder, if they are more lopsided than chance would make them,
    /// by this `margin`.
    pub fn better_axes(
        &self,
        correlations: &Autocorrelations,
        margin: f64,
    ) -> Option<DMatrix<f64>> {
        let (draws, dimension) = self.centred.shape();
        // Squares decide a covariance, and half of the axes mix at least this fast.
        let effective = draws as f64 / correlations.typical_folded_time()?.max(1.0);
        let noise = dimension as f64 / effective;
        if noise > 0.5 {
            return None;
        }
        let covariance = gram(&self.centred) / draws as f64;
        let variances = covariance.symmetric_eigenvalues();
        // The Marchenko–Pastur law gives the ratio that a round target would show.
        let by_chance = ((1.0 + noise.sqrt()) / (1.0 - noise.sqrt())).powi(2);
        let is_lopsided = variances.max() > margin * by_chance * variances.min()
            || variances.max() > margin * (1.0 + noise.sqrt()).powi(2) * variances.mean();
        if !is_lopsided {
            return None;
        }
        // Shrink towards a sphere by the share of the lopsidedness that is noise.
        let logs = variances.map(|variance| variance.max(1e-12 * variances.max()).ln());
        let shrinkage = (noise / logs.variance()).min(0.8);
        let mut shrunk = covariance * ((1.0 - shrinkage) / logs.mean().exp());
        shrunk.set_diagonal(&shrunk.diagonal().add_scalar(shrinkage));
        Some(cholesky(shrunk)? * (0.5 * logs.mean()).exp())
    }
}
