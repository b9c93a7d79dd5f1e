//! Short pilot runs that choose the walk, its axes, its length and the thinning.
//!
//! The effort follows the number of draws that are wanted. Every choice rests on counted work and
//! never on the clock, so a seed always gives the same one. Costs are in the units of
//! `Chains::cost`.

use nalgebra::DMatrix;
use shiftbench_base::{Result, Seed, SimdLevel, Work, progress};

use super::autocorrelation::Autocorrelations;
use super::mixing::{Mixing, SHORTEST_TIME, suit};
use super::pilot_run::PilotRun;
use super::target::{Frames, SLICE_OVERHEAD, sweep_cost};
use super::walks::{Billiard, MANY_DIMENSIONS, Walker, hit_and_run};
use super::{SamplerOptions, Target, Walk};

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

/// A walk that may be worth tuning.
struct Candidate<'a> {
    walk: Walk,
    target: &'a Target,
    /// The least that an effective draw is likely to cost.
    least_cost_per_draw: f64,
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

pub(super) struct Pilot {
    seed: Seed,
    simd: SimdLevel,
    /// The draws that the tuned walk will make.
    count: f64,
    /// Whether the user has asked for an even thinning, which does not suit the mirror walk.
    is_thinning_even: bool,
    /// Whether the pilot is to choose the walk.
    is_auto: bool,
    /// The size of a run, and of one that must also give a covariance.
    usual: Size,
    for_covariance: Size,
    pub work: Work,
}

impl Pilot {
    pub fn new(count: usize, dimension: usize, options: &SamplerOptions) -> Self {
        let for_long_job = (count / LONG_JOB_RATIO).min(MOST_DRAWS);
        let in_all = (count / JOB_RATIO).min(USUAL_DRAWS).max(for_long_job);
        Self {
            seed: options.seed.child("pilot"),
            simd: options.simd,
            count: count as f64,
            is_thinning_even: options.thinning.is_some_and(|steps| steps.is_multiple_of(2)),
            is_auto: options.walk == Walk::Auto,
            usual: Size::new(in_all, dimension),
            for_covariance: Size::new(in_all.max(DRAWS_PER_DIMENSION * dimension), dimension),
            work: Work::default(),
        }
    }

    pub fn tune(&mut self, frames: &Frames, walk: Walk) -> Result<Tuned> {
        let target = match walk {
            Walk::Auto => return self.choose(frames),
            Walk::Billiard | Walk::Classic => &frames.rounded,
            _ => frames.for_coordinates(),
        };
        self.try_walk(walk, target, f64::INFINITY)
    }

    /// Tunes the likelier walk, and then the other one if its saving could repay its runs.
    fn choose(&mut self, frames: &Frames) -> Result<Tuned> {
        let target = frames.for_coordinates();
        let is_plain = self.is_thinning_even || target.closure.is_some();
        let walk = if is_plain { Walk::Coordinate } else { Walk::Mirror };
        let Ok(least_cost_per_draw) = Billiard::least_cost_per_draw(&frames.rounded) else {
            return self.try_walk(walk, target, f64::INFINITY);
        };
        let flights =
            Candidate { walk: Walk::Billiard, target: &frames.rounded, least_cost_per_draw };
        let mut sweeps =
            Candidate { walk, target, least_cost_per_draw: least_cost_by_sweeps(target) };
        if sweeps.least_cost_per_draw < flights.least_cost_per_draw {
            let cost_to_beat = GIVE_WAY * flights.least_cost_per_draw;
            let tuned = self.try_walk(walk, target, cost_to_beat)?;
            sweeps.least_cost_per_draw = tuned.mixing.cost_per_effective_draw;
            if tuned.mixing.is_measured || sweeps.least_cost_per_draw <= cost_to_beat {
                return self.challenge(tuned, &flights);
            }
        }
        let tuned = self.try_walk(flights.walk, flights.target, f64::INFINITY)?;
        self.challenge(tuned, &sweeps)
    }

    /// The cheaper of two walks. The rival is tuned only if its saving could repay its runs.
    fn challenge(&mut self, holder: Tuned, rival: &Candidate) -> Result<Tuned> {
        let cost_to_beat = holder.mixing.cost_per_effective_draw;
        let greatest_saving = (cost_to_beat - rival.least_cost_per_draw) * self.count;
        if greatest_saving < RUNS_PER_WALK * self.usual.in_all() * rival.least_cost_per_draw {
            return Ok(holder);
        }
        let tuned = self.try_walk(rival.walk, rival.target, cost_to_beat)?;
        Ok(if tuned.mixing.cost_per_effective_draw < cost_to_beat { tuned } else { holder })
    }

    /// Rounds the target again for as long as its draws are lopsided, and thins more and more until
    /// the autocorrelation time can be measured or the walk has lost.
    fn try_walk(&mut self, walk: Walk, target: &Target, cost_to_beat: f64) -> Result<Tuned> {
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
            if self.is_auto && walk == Walk::Mirror && correlations.times(1).swing_in_step() {
                return self.try_walk(Walk::Coordinate, target, cost_to_beat);
            }
            let mut mixing = Mixing::new(walk, &run, &correlations, gap, self.count);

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
                    points = points.select_columns(&Vec::from_iter(
                        (0..points.ncols()).cycle().take(size.chains),
                    ));
                    continue;
                }
                if let Some(axes) = run.better_axes(&correlations, lopsided) {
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
                mixing = Mixing::new(walk, &run, &correlations, gap, self.count);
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
            let walker = hit_and_run(walk, target, self.simd)?;
            self.run(&*walker, points, 1, 3 * steps)?;
            return Ok(walker);
        }
        let mut billiard = Billiard::new(target, DURATION, self.simd)?;
        let first = self.run(&billiard, points, 1, steps - 1)?;
        billiard.duration = DURATION * first.spread();
        let second = self.run(&billiard, points, 2 * steps - 2, 1)?;
        billiard.duration = DURATION * second.spread();
        let hits: Vec<u32> = first.hits.iter().zip(&second.hits).map(|(a, b)| a + b).collect();
        billiard.open_rows(&hits, first.flights + second.flights);
        Ok(Box::new(billiard))
    }

    /// Runs the chains on from `points`, which it leaves where they end.
    fn run(
        &mut self,
        walker: &dyn Walker,
        points: &mut DMatrix<f64>,
        draws: usize,
        gap: usize,
    ) -> Result<PilotRun> {
        progress::begin("Tuning the walk by a pilot run", Some(points.ncols() * draws * gap));
        self.seed = self.seed.index(0);
        let run = PilotRun::run(walker, points, (draws, gap), self.seed)?;
        points.copy_from(&run.ends);
        self.work += run.work;
        Ok(run)
    }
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
    let sweep = sweep_cost(&target.frame.normals) + slices as f64;
    if target.is_sparse {
        return SHORTEST_TIME * sweep;
    }
    let per_sweep =
        if rows <= 2 * dimension { DIMENSIONS_PER_SWEEP_IN_BOX } else { DIMENSIONS_PER_SWEEP };
    let slowdown = if target.is_linear() && !target.is_uniform() { LINEAR_SLOWDOWN } else { 1.0 };
    SHORTEST_TIME.max(slowdown * target.confinement().sqrt() * dimension as f64 / per_sweep) * sweep
}
