//! The autocorrelation times that the draws of a pilot run show.

use nalgebra::DMatrix;
use shiftbench_base::lanes::{smallest, sum};
use shiftbench_base::simd::{dispatch, dot};
use shiftbench_base::sorting::{sorted, sorted_by};
use shiftbench_base::{SimdLevel, parallel};

/// The user's coordinates that are formed and examined together.
const BAND: usize = 64;
/// Two more lags count only if their correlations add up to this many standard errors. Among
/// hundreds of series, a lower bar lets noise lengthen the longest time.
const LEAST_SCORE: f64 = 1.5;
/// Noise adds about √(2 ln n) standard errors to the longest of n times. Half of that is taken off.
const NOISE_SHARE: f64 = 0.7;
/// The product of two axes takes about ten times as long as either in a box, and under 1.5 times as
/// long in a random body or a simplex.
const IN_STEP: f64 = 2.0;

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
    /// Of the product of the two axes that swing most. If both change sides at nearly every step, as
    /// in a box, their product keeps its sign, and a covariance converges slowly.
    pub product: f64,
}

impl Times {
    pub fn longest(self) -> f64 {
        self.bulk.max(self.folded).max(self.radial).max(self.product)
    }

    /// Whether swinging, and not the shape of the target, is what makes the chains slow.
    pub fn swing_in_step(self) -> bool {
        self.product > IN_STEP * self.bulk.max(self.folded).max(1.0)
    }
}

/// A series' correlations at the lags from 1 on, as far as they stand out from the noise.
struct Correlogram(Vec<f64>);

impl Correlogram {
    /// Geyer's initial positive sequence. All the chains share one mean, so chains that differ
    /// show as a long time.
    fn new(series: &[f64], chains: usize) -> Self {
        let covariance = |lag: usize| {
            covariance_sum(series, lag * chains) / (series.len() - lag * chains) as f64
        };
        let variance = covariance(0).max(f64::MIN_POSITIVE);
        let mut correlations = vec![covariance(1) / variance];
        for lag in (2..series.len() / (2 * chains)).step_by(2) {
            let pair = [lag, lag + 1].map(|lag| covariance(lag) / variance);
            if pair[0] + pair[1] <= LEAST_SCORE * (2.0 / series.len() as f64).sqrt() {
                break;
            }
            correlations.extend(pair);
        }
        Self(correlations)
    }

    /// The time of every `stride`-th draw, in units of such draws.
    fn time(&self, stride: usize) -> f64 {
        let correlations = self.0.iter().skip(stride - 1).step_by(stride);
        let time = 1.0 + 2.0 * correlations.sum::<f64>();
        match self.0.get(stride - 1) {
            // A sum that ends at a negative first lag overshoots.
            Some(&first) if first < 0.0 => time.max(first_order_time(first)),
            _ => time,
        }
    }
}

/// The time of a first-order autoregressive chain whose neighbours have this correlation.
pub(super) fn first_order_time(correlation: f64) -> f64 {
    (1.0 + correlation) / (1.0 - correlation)
}

/// The correlograms of some chains.
pub(super) struct Autocorrelations {
    /// For each coordinate that varies, its own and that of its distance from its mean.
    coordinates: Vec<[Correlogram; 2]>,
    radial: Correlogram,
    product: Correlogram,
    pub chains: usize,
    pub draws: usize,
}

impl Autocorrelations {
    /// `centred` has each axis's values less their mean, in a column: every chain's first draw,
    /// then every chain's second, and so on. A lag is then an offset, and its covariance one dot
    /// product.
    pub fn new(centred: &DMatrix<f64>, chains: usize) -> Self {
        let draws = centred.nrows();
        let mut radii = vec![0.0; draws];
        for series in centred.as_slice().chunks_exact(draws) {
            radii.iter_mut().zip(series).for_each(|(sum, y)| *sum += y * y);
        }
        subtract_mean(&mut radii);
        let coordinates = correlograms(centred, chains);
        let radial = Correlogram::new(&radii, chains);
        let product = Correlogram::new(&product_of_swings(centred, chains), chains);
        Self { coordinates, radial, product, chains, draws }
    }

    /// Adds the user's coordinates, which `basis` gives. They do not replace the axes: a long axis
    /// dominates all of them, and would hide a slow short one.
    pub fn add_coordinates(&mut self, centred: &DMatrix<f64>, basis: &DMatrix<f64>) {
        let of_band = |first: usize| {
            let axes = basis.rows(first, BAND.min(basis.nrows() - first)).transpose();
            correlograms(&(centred * axes), self.chains)
        };
        let bands = parallel::map((0..basis.nrows()).step_by(BAND), of_band);
        self.coordinates.extend(bands.into_iter().flatten());
    }

    /// The times of every `stride`-th draw, in units of such draws.
    pub fn times(&self, stride: usize) -> Times {
        let slowest = |kind: usize| self.slowest(&self.each_time(kind, stride));
        let [radial, product] = [&self.radial, &self.product].map(|series| {
            let time = series.time(stride);
            time / (1.0 + self.error(time))
        });
        Times { bulk: slowest(0), folded: slowest(1), radial, product }
    }

    /// The time of the fastest coordinate.
    pub fn shortest_time(&self) -> f64 {
        smallest(&self.each_time(0, 1))
    }

    /// The median time of the coordinates' distances from their means.
    pub fn typical_folded_time(&self) -> Option<f64> {
        let times = sorted(self.each_time(1, 1));
        times.get(times.len() / 2).copied()
    }

    fn each_time(&self, kind: usize, stride: usize) -> Vec<f64> {
        self.coordinates.iter().map(|both| both[kind].time(stride)).collect()
    }

    /// The longest of many estimates, less about half of what noise would add to it if they were
    /// all of one time. It may instead be the one slow direction, which must not be explained away.
    fn slowest(&self, times: &[f64]) -> f64 {
        let count = times.len().max(1) as f64;
        let longest = times.iter().copied().fold(0.0, f64::max);
        (sum(times) / count)
            .max(longest / (1.0 + NOISE_SHARE * count.ln().sqrt() * self.error(longest)))
    }

    /// Sokal's relative standard error of a time, for a sum of about twice as many lags.
    fn error(&self, time: f64) -> f64 {
        ((8.0 * time.max(0.0) + 2.0) / self.draws as f64).sqrt()
    }
}

/// The centred product of the two columns whose successive draws are most opposed, or zeros if there
/// is only one column.
fn product_of_swings(columns: &DMatrix<f64>, chains: usize) -> Vec<f64> {
    let all = sorted_by(columns.as_slice().chunks(columns.nrows()), |series| {
        covariance_sum(series, chains) / covariance_sum(series, 0).max(f64::MIN_POSITIVE)
    });
    let [first, second, ..] = all[..] else { return vec![0.0; columns.nrows()] };
    let mut product = Vec::from_iter(first.iter().zip(second).map(|(a, b)| a * b));
    subtract_mean(&mut product);
    product
}

fn correlograms(columns: &DMatrix<f64>, chains: usize) -> Vec<[Correlogram; 2]> {
    let both = |series: &[f64]| {
        let mut folded: Vec<f64> = series.iter().map(|y| y.abs()).collect();
        subtract_mean(&mut folded);
        [Correlogram::new(series, chains), Correlogram::new(&folded, chains)]
    };
    let series = columns.as_slice().chunks_exact(columns.nrows());
    parallel::map_in_runs(16, series.filter(|series| series.iter().any(|&y| y != 0.0)), both)
}

/// The sum of the products of the values that are `offset` apart. Every level of SIMD adds them in
/// one order, so the level changes only the speed.
pub(super) fn covariance_sum(series: &[f64], offset: usize) -> f64 {
    let later = &series[offset..];
    dispatch!(SimdLevel::best(), |_simd| long_dot(&series[..later.len()], later))
}

/// [`dot`] with enough partial sums to hide the latency of wide vectors' additions.
#[inline(always)]
fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    const SUMS: usize = 32;
    let (a_blocks, a_rest) = a.as_chunks::<SUMS>();
    let (b_blocks, b_rest) = b.as_chunks::<SUMS>();
    let mut sums = [0.0; SUMS];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..SUMS {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sum(&sums) + dot(a_rest, b_rest)
}

pub(super) fn subtract_mean(values: &mut [f64]) {
    let mean = sum(values) / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}
