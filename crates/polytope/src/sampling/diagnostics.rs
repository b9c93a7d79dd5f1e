//! Effective sample sizes and R-hat, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

use std::iter;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use shiftbench_base::lanes::sum;
use shiftbench_base::simd::dispatch;
use shiftbench_base::{SimdLevel, parallel};

use super::autocorrelation::covariance_sum;
use super::ranks::{Order, normal_scores};

/// The `f64`s in a cache line.
const LINE: usize = 8;
/// Coordinates are shared out in at least this many groups for each thread, so that all end together.
const GROUPS_PER_THREAD: usize = 5;

/// How well a set of chains has mixed. Each figure is that of the worst coordinate.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The number of independent draws that would locate the centre as well.
    pub bulk_ess: f64,
    /// The same for the 5% and 95% quantiles.
    pub tail_ess: f64,
    /// Rank-normalised split R-hat. It tends to 1 as the chains come to agree.
    pub r_hat: f64,
    /// The number of draws that were examined.
    pub draws: usize,
}

impl Diagnostics {
    /// The fewest draws a chain must have.
    pub const MIN_DRAWS: usize = 8;

    /// Examines chains, each a run of points with `dimension` coordinates.
    ///
    /// Longer chains are cut to the shortest. Gives `None` if that has under [`Self::MIN_DRAWS`]
    /// draws, or if no coordinate varies.
    pub fn of(chains: &[impl AsRef<[f64]> + Sync], dimension: usize) -> Option<Self> {
        Self::of_slices(&Vec::from_iter(chains.iter().map(AsRef::as_ref)), dimension)
    }

    /// Not generic, so that it is compiled once.
    fn of_slices(chains: &[&[f64]], dimension: usize) -> Option<Self> {
        let length = chains.iter().map(|chain| chain.len()).min()?.checked_div(dimension)?;
        if length < Self::MIN_DRAWS {
            return None;
        }
        let halves = 2 * chains.len();
        let scores = normal_scores(halves * (length / 2));
        // Neighbouring coordinates share cache lines, so they are gathered together.
        let threads = rayon::current_num_threads();
        let group = (dimension / (GROUPS_PER_THREAD * threads)).clamp(1, LINE);
        let examine = |room: &mut Workspace, first: usize| {
            let axes = first..dimension.min(first + group);
            room.gather(chains, length, dimension, axes.clone());
            (0..axes.len())
                .filter_map(|axis| room.examine(axis, halves, &scores))
                .reduce(Self::worse)
        };
        // One workspace for each thread, since fresh memory costs as much as examining it does.
        let next = AtomicUsize::new(0);
        let take =
            || Some(next.fetch_add(group, Ordering::Relaxed)).filter(|&first| first < dimension);
        let share = |_| {
            let mut room = Workspace::default();
            iter::from_fn(take).filter_map(|first| examine(&mut room, first)).reduce(Self::worse)
        };
        parallel::map(0..threads, share).into_iter().flatten().reduce(Self::worse)
    }

    /// The lesser of the bulk and the tail effective sample size.
    pub fn least_ess(&self) -> f64 {
        self.bulk_ess.min(self.tail_ess)
    }

    /// The largest R-hat that gives no cause for alarm in this many chains and coordinates.
    ///
    /// Vehtari et al. accept R-hat below 1.01. Chains of under a few hundred draws pass that even
    /// when all is well. So this is also at least what sound chains, with half of their draws
    /// effective, would exceed in their worst coordinate once in about a hundred runs.
    pub fn r_hat_limit(&self, chains: usize, dimension: usize) -> f64 {
        let freedom = (2 * chains) as f64 - 1.0;
        let half = self.draws as f64 / (2 * chains) as f64;
        // Each coordinate has two R-hats. The variance between the halves' means is a χ², whose
        // quantile is that of Wilson and Hilferty.
        let score = (2.0 * (200.0 * dimension as f64).ln()).sqrt();
        let variance = 2.0 / (9.0 * freedom);
        let between = 2.0 * (1.0 - variance + score * variance.sqrt()).powi(3);
        let within = (half - 2.0) / (half - 1.0);
        (1.0 + (between / within - 1.0) / half).sqrt().max(1.01)
    }

    fn worse(self, other: Self) -> Self {
        Self {
            bulk_ess: self.bulk_ess.min(other.bulk_ess),
            tail_ess: self.tail_ess.min(other.tail_ess),
            r_hat: self.r_hat.max(other.r_hat),
            draws: self.draws,
        }
    }
}

/// Buffers that serve one coordinate after another.
#[derive(Default)]
struct Workspace {
    /// For each of a few coordinates, the halves of the chains, interleaved as [`Spread`] takes
    /// them. The middle draws of chains of odd length, which are in neither half, come last.
    coordinates: Vec<Vec<f64>>,
    order: Order,
    series: Vec<f64>,
}

impl Workspace {
    fn gather(&mut self, chains: &[&[f64]], length: usize, dimension: usize, axes: Range<usize>) {
        self.coordinates.resize(axes.len(), Vec::new());
        self.coordinates.iter_mut().for_each(|values| values.resize(length * chains.len(), 0.0));
        let half = length / 2;
        // A few chains at a time, so that each is read in order and whole cache lines are written.
        for (group, some) in chains.chunks(LINE).enumerate() {
            for draw in 0..length {
                let row = match draw.checked_sub(length - half) {
                    Some(later) => 2 * later + 1,
                    None => 2 * draw,
                };
                for (values, axis) in self.coordinates.iter_mut().zip(axes.clone()) {
                    let values = values[row * chains.len() + group * LINE..].iter_mut();
                    values
                        .zip(some)
                        .for_each(|(value, chain)| *value = chain[draw * dimension + axis]);
                }
            }
        }
    }

    fn examine(&mut self, index: usize, halves: usize, scores: &[f64]) -> Option<Diagnostics> {
        let Self { coordinates, order, series } = self;
        let values = &coordinates[index];
        let count = scores.len();
        if values.iter().all(|&value| value == values[0]) {
            return None;
        }
        order.sort(values);
        let (low, high) = (order.quantile(values, 0.05), order.quantile(values, 0.95));
        // An equality can fix a coordinate, which then varies only by rounding.
        if high - low <= 1e-13 * high.abs() {
            return None;
        }
        order.keep_first(values, count);
        series.resize(count, 0.0);
        let tail_times = [low, high].map(|edge| {
            dispatch!(SimdLevel::best(), |_simd| indicate(values, edge, series));
            Spread::of(series, halves).autocorrelation_time()
        });
        order.write_scores(scores, series);
        let bulk = Spread::of(series, halves);
        let bulk_ess = count as f64 / bulk.autocorrelation_time();
        let bulk_r_hat = bulk.r_hat();
        order.fold(values);
        order.write_scores(scores, series);
        Some(Diagnostics {
            bulk_ess,
            tail_ess: count as f64 / tail_times[0].max(tail_times[1]),
            r_hat: bulk_r_hat.max(Spread::of(series, halves).r_hat()),
            draws: values.len(),
        })
    }
}

#[inline(always)]
fn indicate(values: &[f64], edge: f64, is_below: &mut [f64]) {
    for (is_below, &value) in is_below.iter_mut().zip(values) {
        *is_below = if value <= edge { 1.0 } else { 0.0 };
    }
}

/// Takes each of the interleaved chains' means from it, and leaves them in `means`, which were 0.
#[inline(always)]
fn centre(values: &mut [f64], means: &mut [f64]) {
    let length = values.len() / means.len();
    for draws in values.chunks_exact(means.len()) {
        means.iter_mut().zip(draws).for_each(|(sum, draw)| *sum += draw);
    }
    means.iter_mut().for_each(|sum| *sum /= length as f64);
    for draws in values.chunks_exact_mut(means.len()) {
        draws.iter_mut().zip(&*means).for_each(|(draw, mean)| *draw -= mean);
    }
}

/// Chains less their own means, with the variance within them and the estimate of the whole.
pub(super) struct Spread<'a> {
    centred: &'a [f64],
    chains: usize,
    within: f64,
    total: f64,
}

impl<'a> Spread<'a> {
    /// `values` holds the first draw of each of two or more `chains`, then the second, and so on.
    /// A lag is then an offset, and its covariance one dot product.
    pub fn of(values: &'a mut [f64], chains: usize) -> Self {
        let mut means = vec![0.0; chains];
        dispatch!(SimdLevel::best(), |_simd| centre(values, &mut means));
        let overall = sum(&means) / chains as f64;
        let between = means.iter().map(|mean| (mean - overall).powi(2)).sum::<f64>();
        let squares = covariance_sum(values, 0);
        Self {
            within: squares / (values.len() - chains) as f64,
            total: squares / values.len() as f64 + between / (chains - 1) as f64,
            centred: values,
            chains,
        }
    }

    fn r_hat(&self) -> f64 {
        (self.total / self.within).sqrt()
    }

    /// The draws that are worth one independent draw, by Geyer's initial monotone sequence.
    pub fn autocorrelation_time(&self) -> f64 {
        let Self { centred, chains, within, total } = *self;
        if total == 0.0 {
            return 1.0;
        }
        let count = centred.len() as f64;
        // Lag by lag beats a Fourier transform, as thinned chains need only a handful.
        let correlation =
            |lag: usize| 1.0 - (within - covariance_sum(centred, lag * chains) / count) / total;
        let mut lag = 0;
        let mut even = 1.0;
        let mut pair = 1.0 + correlation(1);
        let mut sum = 0.0;
        let mut ceiling = f64::INFINITY;
        while lag + 4 < centred.len() / chains && pair > 0.0 {
            ceiling = ceiling.min(pair);
            sum += ceiling;
            lag += 2;
            even = correlation(lag);
            pair = even + correlation(lag + 1);
        }
        let last = if pair >= 0.0 { even } else { even.max(0.0) };
        (2.0 * sum - 1.0 + last).max(1.0 / count.log10())
    }
}
