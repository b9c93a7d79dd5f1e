//! One short run of the pilot's chains, and what its draws show about the walk and the target.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, Work, progress};

use super::walks::{Piece, Walker};
use crate::geometry::dense::{cholesky, gram};

pub(super) struct PilotRun {
    /// Each axis's values less their mean, in a column: every chain's first draw, then every
    /// chain's second, and so on. A lag is then an offset, and its covariance one dot product.
    centred: DMatrix<f64>,
    chains: usize,
    /// Where the chains ended, one in each column.
    pub ends: DMatrix<f64>,
    pub work: Work,
    pub cost: f64,
    /// For the billiard walk, the flights made and each row's hits.
    pub flights: u64,
    pub hits: Vec<u32>,
}

/// Autocorrelation times, in draws.
#[derive(Clone, Copy, Debug)]
pub(super) struct Times {
    /// Of the slowest coordinate.
    pub bulk: f64,
    /// Of the slowest distance of a coordinate from its mean. A long flight or a mirror move can
    /// swing a coordinate from side to side, which flatters `bulk` and leaves the spread
    /// unexplored.
    pub folded: f64,
    /// Of the distance of the whole point from the mean, which is what a warm-up must grow.
    pub radial: f64,
}

impl Times {
    pub fn longest(self) -> f64 {
        self.bulk.max(self.folded).max(self.radial)
    }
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
            chains,
            ends: DMatrix::from_iterator(dimension, chains, ends.copied()),
            work: blocks.iter().map(|block| block.work()).sum(),
            cost: blocks.iter().map(|block| block.cost()).sum(),
            flights: blocks.iter().map(|block| block.flight_counts().flown).sum(),
            hits,
        })
    }

    /// How many draws each chain made.
    pub fn draws(&self) -> usize {
        self.centred.nrows() / self.chains
    }

    /// The root-mean-square standard deviation of the axes.
    pub fn spread(&self) -> f64 {
        (dot(self.centred.as_slice(), self.centred.as_slice()) / self.centred.len() as f64).sqrt()
    }

    /// The times of the target's own coordinates, and of the user's, which `basis` gives. A long
    /// axis dominates all of the user's coordinates, and would hide a slow short one. They are
    /// the times of every `stride`-th draw, in units of such draws.
    pub fn times(&self, basis: &DMatrix<f64>, stride: usize) -> Times {
        const BAND: usize = 64;
        let of_band = |first: usize| {
            let axes = basis.rows(first, BAND.min(basis.nrows() - first)).transpose();
            self.times_of(&(&self.centred * axes), stride)
        };
        let bands = (0..basis.nrows()).into_par_iter().step_by(BAND).flat_map_iter(of_band);
        let (mut all, own) =
            rayon::join(|| bands.collect::<Vec<_>>(), || self.times_of(&self.centred, stride));
        all.extend(own);
        let mut radii = DVector::zeros(self.centred.nrows());
        for axis in self.centred.column_iter() {
            radii.zip_apply(&axis, |sum, y| *sum += y * y);
        }
        subtract_mean(radii.as_mut_slice());
        Times {
            bulk: self.slowest(all.iter().map(|times| times[0])),
            folded: self.slowest(all.iter().map(|times| times[1])),
            radial: self.time_of(radii.as_slice(), stride),
        }
    }

    /// The time of each column that varies, and that of its absolute value.
    fn times_of(&self, columns: &DMatrix<f64>, stride: usize) -> Vec<[f64; 2]> {
        let mut folded = vec![0.0; columns.nrows()];
        let series = columns.as_slice().chunks_exact(columns.nrows());
        let both = |series: &[f64]| {
            folded.iter_mut().zip(series).for_each(|(folded, y)| *folded = y.abs());
            subtract_mean(&mut folded);
            [self.time_of(series, stride), self.time_of(&folded, stride)]
        };
        series.filter(|series| series.iter().any(|&y| y != 0.0)).map(both).collect()
    }

    /// Geyer's initial positive sequence. All the chains share one mean, so chains that differ
    /// show as a long time.
    fn time_of(&self, series: &[f64], stride: usize) -> f64 {
        let covariance = |lag: usize| {
            let later = &series[lag * stride * self.chains..];
            dot(&series[..later.len()], later) / later.len() as f64
        };
        let variance = covariance(0);
        let mut sum = variance + covariance(1);
        for lag in (2..series.len() / (2 * stride * self.chains)).step_by(2) {
            let pair = covariance(lag) + covariance(lag + 1);
            // A pair within its own noise would only add that noise.
            if pair <= variance * (2.0 / series.len() as f64).sqrt() {
                break;
            }
            sum += pair;
        }
        if variance > 0.0 { 2.0 * sum / variance - 1.0 } else { 1.0 }
    }

    /// The longest of many estimates, less about half of what noise would add to it if they were
    /// all of one time. It may instead be the one slow direction, which must not be explained away.
    fn slowest(&self, times: impl Iterator<Item = f64> + Clone) -> f64 {
        let count = times.clone().count().max(1) as f64;
        let mean = times.clone().sum::<f64>() / count;
        let longest = times.fold(0.0, f64::max);
        // Sokal's variance, for a sum of about twice as many lags as the time.
        let error = ((8.0 * longest + 2.0) / self.centred.nrows() as f64).sqrt();
        mean.max(longest / (1.0 + 0.6 * count.ln().sqrt() * error))
    }

    /// Axes in which the draws are rounder, if they are more lopsided than chance would make them,
    /// by this `margin`.
    pub fn better_axes(&self, margin: f64) -> Option<DMatrix<f64>> {
        let (draws, dimension) = self.centred.shape();
        // Squares decide a covariance, and half of the axes mix at least this fast.
        let mut times: Vec<f64> =
            self.times_of(&self.centred, 1).iter().map(|both| both[1]).collect();
        times.sort_by(f64::total_cmp);
        let effective = draws as f64 / times.get(times.len() / 2)?.max(1.0);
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

fn subtract_mean(values: &mut [f64]) {
    let mean = shiftbench_base::lanes::sum(values) / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}
