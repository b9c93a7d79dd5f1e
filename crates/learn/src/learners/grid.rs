//! The baseline: the rule on a fixed, finite set of points.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::SliceRandom;
use shiftbench_base::lanes::{Lanes, largest, ln, most, sum};
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::{Result, Rng, Seed, SimdLevel, Work, ensure, limit, parallel};
use shiftbench_polytope::internal::AffineFrame;
use shiftbench_polytope::{Body, Polytope};

use super::tilting::{share_logs, tilt_logs};
use super::weighted_points::WeightedPoints;
use super::{Blends, Engine, Round, Rule};
use crate::payoff::Payoff;
use crate::payoff::history::History;

/// The points that one thread takes at a time.
const CHUNK: usize = 2048;
/// How far below the greatest a weight is cut off: no sooner than the exponential itself does.
const DEPTH: f64 = f64::INFINITY;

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
    const MAX_NUMBERS: usize = 1 << 27;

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
        let mut samples = parallel::map((0..count).step_by(CHUNK), lay);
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

    /// The payoff at the points of each chunk and the work that this took, unless it must be refused.
    fn evaluate(&self, payoff: Payoff<'_>) -> Result<(Vec<Aligned<Lanes>>, Work)> {
        let history = History::of(&self.frame, self.round, payoff)?;
        let window = history.window(0);
        let simd = SimdLevel::best();
        let evaluate = |chunk: &Chunk| {
            let (values, work) = window.evaluate(&chunk.sample.blocks, simd);
            (dispatch!(simd, |_simd| largest(values.as_flattened())), values, work)
        };
        let (tops, values, works): (Vec<_>, _, Vec<_>) =
            parallel::map(&self.chunks, evaluate).into_iter().collect();
        window.check()?;
        let is_finite = (self.rule.learning_rate() * largest(&tops)).is_finite();
        ensure!(is_finite, "lambda times the payoffs is past the range of f64");
        Ok((values, works.into_iter().sum()))
    }
}

impl Engine for Grid {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let logs: Vec<f64> =
            self.chunks.iter().map(|chunk| sum(&chunk.sample.weights).ln()).collect();
        let sample = &self.chunks[draw_index(logs.iter().copied(), rng)].sample;
        self.frame.locate(&sample.draw(rng), point);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let (values, work) = self.evaluate(payoff)?;
        let simd = SimdLevel::best();
        let rate = self.rule.learning_rate();
        let tilt = |(Chunk { sample, log_p, .. }, values): (&mut Chunk, Aligned<Lanes>)| {
            let mean = sample.mean(&values);
            let (top, total) = dispatch!(simd, |simd| {
                tilt_logs(simd, log_p, rate, values.as_flattened(), &mut sample.weights, DEPTH)
            });
            (mean, top, top + total.ln())
        };
        let (means, tops, log_totals): (Vec<f64>, Vec<f64>, Vec<f64>) =
            parallel::map(self.chunks.iter_mut().zip(values), tilt).into_iter().collect();
        let log_weight = log_sum_exp(log_totals.into_iter());
        let log_factors = [(-self.rule.share()).ln_1p() - log_weight, self.rule.share().ln()];
        let blend = self.blends.next();
        parallel::map(self.chunks.iter_mut().zip(tops), |(chunk, top)| {
            dispatch!(simd, |simd| share(simd, chunk, top, log_factors, blend));
        });
        self.round += 1;
        self.work += work;
        Ok(Round { expected_payoff: means.iter().sum(), log_weight })
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        self.evaluate(payoff).map(drop)
    }

    fn work(&self) -> Work {
        self.work
    }
}

/// Normalises and shares a chunk that has been tilted, and whose weights are relative to exp(`top`).
#[inline(always)]
fn share<S: Simd>(
    _: S,
    chunk: &mut Chunk,
    top: f64,
    log_factors: [f64; 2],
    blend: Option<[f64; 2]>,
) {
    let Chunk { sample, log_p, log_q } = chunk;
    if blend.is_some() {
        return share_logs::<S>(log_p, log_q, &mut sample.weights, log_factors, blend, DEPTH);
    }
    // With q uniform, plain numbers serve wherever they have not underflowed.
    let [log_stay, log_share] = log_factors;
    let stay = (top + log_stay).exp();
    let log_shared = log_share + log_q[0];
    let shared = log_shared.exp();
    for (p, log_p) in sample.weights.iter_mut().zip(log_p) {
        *p = stay * *p + shared;
        *log_p = if *p > 1e-280 { ln::<S>(*p) } else { most(*log_p + log_stay, log_shared) };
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
