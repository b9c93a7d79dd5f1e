//! Short pilot runs that choose the walk, its axes, its length and the thinning.
//!
//! The effort follows the number of draws that are wanted. Every choice rests on counted work and
//! never on the clock, so a seed always gives the same one. Costs are in the units of
//! `Chains::cost`.

use nalgebra::DMatrix;
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, Work, parallel, progress};

use super::autocorrelation::{Autocorrelations, subtract_mean};
use super::mixing::{Mixing, SHORTEST_TIME, suit};
use super::target::{Frames, SLICE_OVERHEAD, count_entries, sweep_cost};
use super::walks::{Billiard, HitAndRun, MANY_DIMENSIONS, Piece, Walker};
use super::{SamplerOptions, Target, Walk};
use crate::geometry::dense::{cholesky, gram};

/// The draws to tune for, when the caller has not said.
const USUAL_COUNT: usize = 32_768;
/// A run has one draw for this many of the job's, up to `USUAL_DRAWS`.
const JOB_RATIO: usize = 8;
const USUAL_DRAWS: usize = 2048;
/// A long job repays a finer measurement: one draw for this many of its own, up to `MOST_DRAWS`.
const LONG_JOB_RATIO: usize = 32;
const MOST_DRAWS: usize = 16_384;
/// A covariance needs this many draws for each dimension, however few are wanted.
const DRAWS_PER_DIMENSION: usize = 8;
/// The chains in a block of the widest walk. A run that is long enough to share among threads has
/// a multiple of two blocks, as it has for any body of `MANY_DIMENSIONS`.
const BLOCK: usize = 16;
/// The fewest draws of one chain, which can measure an autocorrelation time of 3.
const LEAST_CHAIN_LENGTH: usize = 24;
/// The most draws of one chain, unless a quarter of the dimension is more.
const CHAIN_LENGTH: usize = 64;

/// The runs that tuning one more walk, or one walk in new axes, is expected to take.
const RUNS_PER_WALK: f64 = 2.0;
/// A coordinate walk that looks this many times as costly as the billiard is predicted to be is put
/// aside, since a slow walk is also costly to measure.
const GIVE_WAY: f64 = 2.0;
/// The cost at which a walk's runs give up on measuring it: about a minute of one core.
const MAX_COST: f64 = 6e11;
/// A run that was too short understates the time, so the next is longer by this multiple of the
/// shortfall, within `GROWTH_RANGE`.
const OVERSHOOT: f64 = 1.5;
const GROWTH_RANGE: (f64, f64) = (2.0, 6.0);

/// The most times that a target is rounded again by the covariance of its draws.
const MAX_RESHAPES: usize = 12;
/// Rounding is not expected to bring the autocorrelation time below this many steps.
const LEAST_TIME: f64 = 0.5;
/// It is done if the draws are this many times as lopsided as chance would make them.
const LOPSIDED: f64 = 1.5;
/// In a job of under `SHORT_JOB_RUNS` runs, only a larger gain repays the run that must follow.
const LOPSIDED_IN_SHORT_JOB: f64 = 3.0;
const SHORT_JOB_RUNS: f64 = 4.0;

/// A new walk first moves the chains by this many steps, or by an eighth of a run if that is less.
const SETTLING_STEPS: usize = 8;
/// The mean time of a flight, in standard deviations of the target.
const DURATION: f64 = 2.8;

/// A walk, ready to run.
pub(super) struct Tuned {
    pub walk: Walk,
    pub walker: Box<dyn Walker>,
    pub mixing: Mixing,
    /// Where the chains of the last run ended, one in each column.
    pub ends: DMatrix<f64>,
}

/// What one short run of the chains showed.
struct Run {
    /// Each axis's values less their mean, as [`Autocorrelations`] takes them.
    centred: DMatrix<f64>,
    cost: f64,
    /// For the billiard walk, the flights made and each row's hits.
    flights: u64,
    hits: Vec<u32>,
}

impl Run {
    /// The root-mean-square standard deviation of the axes.
    fn spread(&self) -> f64 {
        (dot(self.centred.as_slice(), self.centred.as_slice()) / self.centred.len() as f64).sqrt()
    }
}

/// The chains in a run, and the draws of each.
#[derive(Clone, Copy)]
struct Size {
    chains: usize,
    draws: usize,
}

impl Size {
    fn new(in_all: usize, dimension: usize) -> Self {
        let is_shared = in_all >= 2 * BLOCK * LEAST_CHAIN_LENGTH || dimension >= MANY_DIMENSIONS;
        let multiple = if is_shared { 2 * BLOCK } else { BLOCK };
        let draws =
            in_all.div_ceil(multiple).clamp(LEAST_CHAIN_LENGTH, CHAIN_LENGTH.max(dimension / 4));
        Self { chains: (in_all / draws).max(1).next_multiple_of(multiple), draws }
    }

    fn in_all(self) -> f64 {
        (self.chains * self.draws) as f64
    }
}

pub(super) struct Pilot<'a> {
    frames: &'a Frames,
    options: &'a SamplerOptions,
    seed: Seed,
    /// The draws that the tuned walk will make.
    count: f64,
    /// The size of a run, and of one that must also give a covariance.
    usual: Size,
    for_covariance: Size,
    work: &'a mut Work,
}

impl<'a> Pilot<'a> {
    pub fn new(frames: &'a Frames, options: &'a SamplerOptions, work: &'a mut Work) -> Self {
        let dimension = frames.rounded.dimension();
        let count = options.expected_count.unwrap_or(USUAL_COUNT);
        let for_long_job = (count / LONG_JOB_RATIO).min(MOST_DRAWS);
        let in_all = (count / JOB_RATIO).min(USUAL_DRAWS).max(for_long_job);
        Self {
            frames,
            options,
            seed: options.seed.child("pilot"),
            count: count as f64,
            usual: Size::new(in_all, dimension),
            for_covariance: Size::new(in_all.max(DRAWS_PER_DIMENSION * dimension), dimension),
            work,
        }
    }

    /// Tunes the walk that the options name. If they name none, it tunes the likelier walk, and
    /// then the other one if its saving could repay its runs.
    pub fn choose(&mut self) -> Result<Tuned> {
        if self.options.walk != Walk::Auto {
            return self.try_walk(self.options.walk, f64::INFINITY);
        }
        let target = self.frames.for_walk(Walk::Coordinate);
        // An even thinning does not suit the mirror walk.
        let is_even = self.options.thinning.is_some_and(|steps| steps.is_multiple_of(2));
        let sweeps =
            if is_even || target.closure.is_some() { Walk::Coordinate } else { Walk::Mirror };
        let Ok(cost_by_flights) = Billiard::least_cost_per_draw(&self.frames.rounded) else {
            return self.try_walk(sweeps, f64::INFINITY);
        };
        let mut cost_by_sweeps = least_cost_by_sweeps(target);
        if cost_by_sweeps < cost_by_flights {
            let cost_to_beat = GIVE_WAY * cost_by_flights;
            let tuned = self.try_walk(sweeps, cost_to_beat)?;
            cost_by_sweeps = tuned.mixing.cost_per_effective_draw;
            if tuned.mixing.is_measured || cost_by_sweeps <= cost_to_beat {
                return self.challenge(tuned, Walk::Billiard, cost_by_flights);
            }
        }
        let tuned = self.try_walk(Walk::Billiard, f64::INFINITY)?;
        self.challenge(tuned, sweeps, cost_by_sweeps)
    }

    /// The cheaper of two walks. The rival is tuned only if its saving could repay its runs, given
    /// the least that an effective draw by it is likely to cost.
    fn challenge(&mut self, holder: Tuned, rival: Walk, least_cost_per_draw: f64) -> Result<Tuned> {
        let cost_to_beat = holder.mixing.cost_per_effective_draw;
        let greatest_saving = (cost_to_beat - least_cost_per_draw) * self.count;
        if greatest_saving < RUNS_PER_WALK * self.usual.in_all() * least_cost_per_draw {
            return Ok(holder);
        }
        let tuned = self.try_walk(rival, cost_to_beat)?;
        Ok(if tuned.mixing.cost_per_effective_draw < cost_to_beat { tuned } else { holder })
    }

    /// Rounds the target again for as long as its draws are lopsided, and thins more and more until
    /// the autocorrelation time can be measured or the walk has lost.
    fn try_walk(&mut self, walk: Walk, cost_to_beat: f64) -> Result<Tuned> {
        let target = self.frames.for_walk(walk);
        // New axes would fill in sparse rows, and a Gaussian dictates the axes of its flights.
        let keeps_axes = match walk {
            Walk::Billiard => target.shape.curvature.is_some(),
            _ => target.is_sparse,
        };
        let mut reshapes_left = if keeps_axes { 0 } else { MAX_RESHAPES };
        let is_short_job = self.count < SHORT_JOB_RUNS * self.for_covariance.in_all();
        let lopsided = if is_short_job { LOPSIDED_IN_SHORT_JOB } else { LOPSIDED };
        let mut size = self.usual;
        let mut points = DMatrix::zeros(target.dimension(), size.chains);
        let mut walker = self.prepare(walk, target.clone(), &mut points, size)?;
        let mut gap = 1;
        let mut spent = 0.0;
        loop {
            let run = self.run(&*walker, &mut points, size.draws, gap)?;
            spent += run.cost;
            let can_afford = |runs: f64| spent + runs * run.cost < MAX_COST;
            let mut correlations = Autocorrelations::new(&run.centred, size.chains);
            let is_auto = self.options.walk == Walk::Auto;
            if is_auto && walk == Walk::Mirror && correlations.times(1).swing_in_step() {
                return self.try_walk(Walk::Coordinate, cost_to_beat);
            }
            let mut mixing = Mixing::new(walk, &correlations, gap, run.cost, self.count);

            let runs = RUNS_PER_WALK * self.for_covariance.in_all() / size.in_all();
            let saving =
                self.count * (mixing.cost_per_effective_draw - LEAST_TIME * mixing.step_cost);
            // An unmeasured saving may be larger, but in many dimensions so are the runs: they have
            // more draws than a usual job, of the same slow walk.
            let is_worth_a_try = !mixing.is_measured && target.dimension() < MANY_DIMENSIONS;
            let could_repay = is_worth_a_try || saving > runs * run.cost;
            if reshapes_left > 0 && could_repay && can_afford(runs) {
                if size.in_all() < self.for_covariance.in_all() {
                    size = self.for_covariance;
                    points = repeat_columns(&points, size.chains);
                    continue;
                }
                if let Some(axes) = better_axes(&run.centred, &correlations, lopsided) {
                    axes.solve_lower_triangular_mut(&mut points);
                    walker =
                        self.prepare(walk, walker.target().reshaped(&axes), &mut points, size)?;
                    reshapes_left -= 1;
                    // A rounder target mixes faster.
                    gap = suit(walk, gap.div_ceil(2));
                    continue;
                }
            }

            let is_last = !can_afford(GROWTH_RANGE.0);
            // The user's coordinates take a large product to form, so they wait for the last run.
            if mixing.is_measured || is_last {
                correlations.add_coordinates(&run.centred, &walker.target().frame.basis);
                mixing = Mixing::new(walk, &correlations, gap, run.cost, self.count);
            }
            if mixing.is_measured || is_last || mixing.cost_per_effective_draw > cost_to_beat {
                return Ok(Tuned { walk, walker, mixing, ends: points });
            }
            let growth =
                (OVERSHOOT * mixing.shortfall(size.draws * gap)).min((MAX_COST - spent) / run.cost);
            gap = suit(walk, gap * growth.clamp(GROWTH_RANGE.0, GROWTH_RANGE.1) as usize);
        }
    }

    /// Builds a walk and moves the chains at `points` a little way with it. For the billiard, those
    /// moves also set the duration of a flight, and show which rows are seldom hit.
    fn prepare(
        &mut self,
        walk: Walk,
        target: Target,
        points: &mut DMatrix<f64>,
        size: Size,
    ) -> Result<Box<dyn Walker>> {
        let steps = (size.draws / 8).min(SETTLING_STEPS);
        if walk != Walk::Billiard {
            let walker = HitAndRun::new(walk, target, self.options.simd)?;
            self.run(&walker, points, 1, 3 * steps)?;
            return Ok(Box::new(walker));
        }
        let mut billiard = Billiard::new(target, DURATION, self.options.simd)?;
        let first = self.run(&billiard, points, 1, steps - 1)?;
        billiard.duration = DURATION * first.spread();
        let second = self.run(&billiard, points, 2 * steps - 2, 1)?;
        billiard.duration = DURATION * second.spread();
        let hits: Vec<u32> = first.hits.iter().zip(&second.hits).map(|(a, b)| a + b).collect();
        billiard.open_rows(&hits, first.flights + second.flights);
        Ok(Box::new(billiard))
    }

    /// Records `draws` draws, `gap` steps apart, of a chain from each column of `points`. It leaves
    /// the points where the chains end.
    fn run(
        &mut self,
        walker: &dyn Walker,
        points: &mut DMatrix<f64>,
        draws: usize,
        gap: usize,
    ) -> Result<Run> {
        let (dimension, chains) = points.shape();
        progress::begin("Tuning the walk by a pilot run", Some(chains * draws * gap));
        self.seed = self.seed.index(0);
        let threads = rayon::current_num_threads();
        let pieces = Piece::divide(walker, points.as_slice(), threads, self.seed);
        let record = |piece: Piece| {
            let mut block = walker.start(piece.starts, piece.seed, piece.first);
            let mut visited = vec![0.0; draws * piece.starts.len()];
            for points in visited.chunks_exact_mut(piece.starts.len()) {
                block.advance(gap);
                block.read(points);
                progress::advance(gap * piece.chains.len());
            }
            block.check().map(|()| (block, (piece.chains, visited)))
        };
        let (blocks, records): (Vec<_>, Vec<_>) =
            parallel::try_map(pieces, record)?.into_iter().unzip();
        let centred = DMatrix::zeros(draws * chains, dimension);
        let hits = vec![0; blocks[0].hits().len()];
        let mut run = Run { centred, cost: 0.0, flights: 0, hits };
        let axes = run.centred.as_mut_slice().chunks_mut(draws * chains).enumerate();
        parallel::map_in_runs(8, axes, |(axis, series)| {
            for (own, visited) in &records {
                let by_draw = visited.chunks_exact(own.len() * dimension);
                for (values, points) in series.chunks_exact_mut(chains).zip(by_draw) {
                    let values = values[own.clone()].iter_mut();
                    values.zip(points.chunks_exact(dimension)).for_each(|(y, x)| *y = x[axis]);
                }
            }
            subtract_mean(series);
        });
        for (block, (own, _)) in blocks.iter().zip(records) {
            block.read(&mut points.as_mut_slice()[own.start * dimension..own.end * dimension]);
            *self.work += block.work();
            run.cost += block.cost();
            run.flights += block.flight_counts().flown;
            let hits = run.hits.iter_mut().zip(block.hits());
            hits.for_each(|(all, &some)| *all = all.saturating_add(some));
        }
        Ok(run)
    }
}

/// This many columns, which repeat those of `points` in turn.
pub(super) fn repeat_columns(points: &DMatrix<f64>, count: usize) -> DMatrix<f64> {
    DMatrix::from_fn(points.nrows(), count, |axis, column| points[(axis, column % points.ncols())])
}

/// Axes in which the draws are rounder, if they are more lopsided than chance would make them, by
/// this `margin`.
fn better_axes(
    centred: &DMatrix<f64>,
    correlations: &Autocorrelations,
    margin: f64,
) -> Option<DMatrix<f64>> {
    let (draws, dimension) = centred.shape();
    // Squares decide a covariance, and half of the axes mix at least this fast.
    let effective = draws as f64 / correlations.typical_folded_time()?.max(1.0);
    let noise = dimension as f64 / effective;
    if noise > 0.5 {
        return None;
    }
    let covariance = gram(centred) / draws as f64;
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

/// The least likely cost of an effective draw by the mirror walk. The factors were measured on
/// random bodies, cubes and simplices.
fn least_cost_by_sweeps(target: &Target) -> f64 {
    /// Dense rows add a sweep for this many dimensions, in a body like a box or a simplex and in
    /// others. An exponential density slows that.
    const DIMENSIONS_PER_SWEEP_IN_BOX: f64 = 16.0;
    const DIMENSIONS_PER_SWEEP: f64 = 10.0;
    const LINEAR_SLOWDOWN: f64 = 1.7;

    let (rows, dimension) = target.frame.normals.shape();
    let per_move = usize::from(!target.is_uniform()) + usize::from(!target.is_linear());
    let slices = per_move * SLICE_OVERHEAD * dimension;
    let sweep = sweep_cost(count_entries(&target.frame.normals), dimension) + slices as f64;
    if target.is_sparse {
        return SHORTEST_TIME * sweep;
    }
    let per_sweep =
        if rows <= 2 * dimension { DIMENSIONS_PER_SWEEP_IN_BOX } else { DIMENSIONS_PER_SWEEP };
    let slowdown = if target.is_linear() && !target.is_uniform() { LINEAR_SLOWDOWN } else { 1.0 };
    SHORTEST_TIME.max(slowdown * target.confinement().sqrt() * dimension as f64 / per_sweep) * sweep
}
