//! The baseline: the rule on a fixed, finite set of points.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use shiftbench_base::lanes::{exp_minus, largest, ln, log_add, most, sum};
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::simd::{Simd, dispatch};
use shiftbench_base::{Result, Rng, Seed, SimdLevel, Work, ensure, limit};
use shiftbench_polytope::internal::AffineFrame;
use shiftbench_polytope::{Body, Polytope};

use super::tilting::tilt_logs;
use super::weighted_points::{WeightedPoints, systematic};
use super::{Blends, Engine, Round, Rule};
use crate::payoff::Payoff;
use crate::payoff::history::History;

/// The points that one thread takes at a time.
const CHUNK: usize = 2048;

const OVERFLOW: &str = "lambda times the payoffs is past the range of f64";

/// Which points a [`Grid`] has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GridOptions {
    /// How many to lay in the domain's box. The default is 65,536.
    pub points: usize,
    /// A regular grid of as many points a side as fit, in place of a scrambled Halton sequence.
    pub regular: bool,
    /// The seed of the scrambling.
    pub seed: Seed,
}

impl Default for GridOptions {
    fn default() -> Self {
        Self { points: 1 << 16, regular: false, seed: Seed(0) }
    }
}

/// All three learners on any payoffs, exactly, but on a finite set of points.
///
/// A domain that is a box, in any axes, is filled. Any other keeps the points of its bounding box
/// that fall inside. A round costs one evaluation for each point.
pub struct Grid {
    rule: Rule,
    /// The box, as the unit cube.
    frame: AffineFrame,
    chunks: Vec<Chunk>,
    blends: Blends,
    round: usize,
    work: Work,
}

struct Chunk {
    /// Its weights are p, but for those that have underflowed, and are not normalised.
    sample: WeightedPoints,
    log_p: Vec<f64>,
    log_q: Vec<f64>,
}

impl Grid {
    /// The most that points × (dimension + 4) may come to: 1 GiB.
    pub(crate) const MAX_NUMBERS: usize = 1 << 27;

    /// The uniform distribution on the points, in a bounded polytope that is not flat.
    pub fn new(domain: &Polytope, rule: Rule, options: &GridOptions) -> Result<Self> {
        let dimension = domain.dimension();
        let mut count = options.points;
        let side = ((count as f64 + 0.5).powf(1.0 / dimension as f64) as usize).max(2);
        if options.regular {
            count = side.saturating_pow(dimension as u32);
        }
        let size = if options.regular { format!("{side}^{dimension}") } else { count.to_string() };
        limit!(
            Memory,
            count.saturating_mul((dimension + 4) * size_of::<f64>()),
            Self::MAX_NUMBERS * size_of::<f64>(),
            "a grid of {size} points in {dimension} dimensions is past the limit of 1 GiB: use the \
             `particles` engine"
        );
        let frame = unit_cube_around(domain)?;
        let digits = scrambled_digits(dimension, options.seed);
        let coordinate = |index: usize, axis: usize| match options.regular {
            true => ((index / side.pow(axis as u32) % side) as f64 + 0.5) / side as f64,
            false => halton(index, &digits[axis]),
        };
        let lay = |first: usize| {
            let mut sample = WeightedPoints::empty(dimension);
            for index in first..count.min(first + CHUNK) {
                let point = DVector::from_fn(dimension, |axis, _| coordinate(index, axis));
                if &frame.normals * &point <= frame.offsets {
                    sample.push(point.iter().copied(), 0.0);
                }
            }
            sample
        };
        let mut samples: Vec<_> = (0..count).into_par_iter().step_by(CHUNK).map(lay).collect();
        samples.retain(|sample| sample.len() > 0);
        let inside: usize = samples.iter().map(WeightedPoints::len).sum();
        ensure!(
            inside >= count.clamp(1, 16),
            "only {inside} of the grid's {count} points lie in the domain: use the `particles` engine"
        );
        let start = |mut sample: WeightedPoints| {
            sample.weights.fill(1.0 / inside as f64);
            let logs = vec![-(inside as f64).ln(); sample.len()];
            Chunk { sample, log_p: logs.clone(), log_q: logs }
        };
        let chunks = samples.into_iter().map(start).collect();
        Ok(Self { rule, frame, chunks, blends: rule.blends(), round: 0, work: Work::default() })
    }
}

impl Engine for Grid {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let logs: Vec<f64> =
            self.chunks.iter().map(|chunk| sum(&chunk.sample.weights).ln()).collect();
        let sample = &self.chunks[draw_index(logs.iter().copied(), rng)].sample;
        let local: Vec<f64> = sample.point(systematic(&sample.weights, 1, rng)[0]).collect();
        self.frame.locate(&local, point);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let history = History::of(&self.frame, self.round, payoff)?;
        let simd = SimdLevel::best();
        let window = history.window(0);
        let rate = self.rule.learning_rate();
        let look = |chunk: &Chunk| {
            let (values, work) = window.evaluate(&chunk.sample.blocks, simd);
            let tilted =
                dispatch!(simd, |simd| tilt(simd, &chunk.log_p, rate, values.as_flattened()));
            (tilted, (chunk.sample.mean(&values), work))
        };
        let (tilted, scores): (Vec<_>, Vec<_>) = self.chunks.par_iter().map(look).unzip();
        window.check()?;
        let log_weight = log_sum_exp(tilted.iter().map(|tilted| tilted.top + tilted.total.ln()));
        ensure!(log_weight.is_finite(), "{OVERFLOW}");
        let blend = self.blends.next();
        let log_stay = (-self.rule.share()).ln_1p() - log_weight;
        let log_share = self.rule.share().ln();
        self.chunks.par_iter_mut().zip(tilted).for_each(|(chunk, tilted)| {
            dispatch!(simd, |simd| mix(simd, chunk, tilted, log_stay, log_share, blend));
        });
        self.round += 1;
        self.work += scores.iter().map(|score| score.1).sum();
        Ok(Round { expected_payoff: scores.iter().map(|score| score.0).sum(), log_weight })
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        let history = History::of(&self.frame, self.round, payoff)?;
        let window = history.window(0);
        let is_finite = self.chunks.par_iter().all(|chunk| {
            let (values, _) = window.evaluate(&chunk.sample.blocks, SimdLevel::best());
            (self.rule.learning_rate() * largest(values.as_flattened())).is_finite()
        });
        window.check()?;
        ensure!(is_finite, "{OVERFLOW}");
        Ok(())
    }

    fn work(&self) -> Work {
        self.work
    }
}

/// p times exp(λu), as logarithms and relative to the largest.
struct Tilted {
    logs: Vec<f64>,
    relative: Vec<f64>,
    top: f64,
    total: f64,
}

#[inline(always)]
fn tilt<S: Simd>(simd: S, log_p: &[f64], rate: f64, values: &[f64]) -> Tilted {
    let mut logs = log_p.to_vec();
    let mut relative = vec![0.0; logs.len()];
    let (top, total) = tilt_logs(simd, &mut logs, rate, values, &mut relative, f64::INFINITY);
    Tilted { logs, relative, top, total }
}

#[inline(always)]
fn mix<S: Simd>(
    _: S,
    chunk: &mut Chunk,
    tilted: Tilted,
    log_stay: f64,
    log_share: f64,
    blend: Option<[f64; 2]>,
) {
    let Chunk { sample, log_p, log_q } = chunk;
    let stay = (tilted.top + log_stay).exp();
    let shared = (log_share + log_q[0]).exp();
    let points = sample.weights.iter_mut().zip(log_p.iter_mut());
    let points = points.zip(tilted.logs.iter().zip(&tilted.relative));
    if let Some([newest, kept]) = blend {
        for (((p, log_p), (log, _)), log_q) in points.zip(log_q) {
            *log_p = log_add::<S>(log + log_stay, *log_q + log_share);
            *log_q = log_add::<S>(*log_q + kept, *log_p + newest);
            *p = exp_minus::<S>(most(-*log_p, 0.0));
        }
        return;
    }
    // With q uniform, plain numbers serve wherever they have not underflowed.
    for ((p, log_p), (log, relative)) in points {
        *p = stay * relative + shared;
        let floor = most(log + log_stay, log_share + log_q[0]);
        *log_p = if *p > 1e-280 { ln::<S>(*p) } else { floor };
    }
}

fn unit_cube_around(domain: &Polytope) -> Result<AffineFrame> {
    let body = Body::solid(domain)?;
    if let Some(frame) = domain.as_unit_cube() {
        return Ok(frame);
    }
    let (lows, widths): (Vec<f64>, Vec<f64>) =
        body.bounding_box()?.into_iter().map(|(low, high)| (low, high - low)).unzip();
    let mut frame = AffineFrame::of(domain);
    frame.translate(&DVector::from_vec(lows));
    let log_volume = widths.iter().map(|width| width.ln()).sum();
    frame.transform(&DMatrix::from_diagonal(&DVector::from_vec(widths)), log_volume);
    Ok(frame)
}

/// For each axis and each digit in its prime base, a random permutation and that digit's worth.
fn scrambled_digits(dimension: usize, seed: Seed) -> Vec<Vec<Vec<f64>>> {
    let mut rng = seed.rng();
    let is_prime = |n: &usize| (2..=n.isqrt()).all(|k| !n.is_multiple_of(k));
    let axis = |base: usize| {
        let places = Grid::MAX_NUMBERS.ilog(base) as i32 + 1;
        let digit = |place: i32| {
            let jitter = if place == places { rng.random() } else { 0.0 };
            let worth = |digit| (digit as f64 + jitter) * (base as f64).powi(-place);
            let mut worths: Vec<f64> = (0..base).map(worth).collect();
            worths.shuffle(&mut rng);
            worths
        };
        (1..=places).map(digit).collect()
    };
    (2..).filter(is_prime).take(dimension).map(axis).collect()
}

fn halton(mut index: usize, digits: &[Vec<f64>]) -> f64 {
    let worth = |worths: &Vec<f64>| {
        let digit = index % worths.len();
        index /= worths.len();
        worths[digit]
    };
    digits.iter().map(worth).sum()
}
