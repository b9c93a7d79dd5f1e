//! Short pilot runs that choose the walk, its axes, its length and the thinning.
//!
//! The effort follows the number of draws that are wanted. Every choice rests on counted work and
//! never on the clock, so a seed always gives the same one. Costs are in the units of
//! `Chains::cost`.

use std::collections::VecDeque;

use nalgebra::DMatrix;
use shiftbench_base::{Result, Seed, SimdLevel, Work, progress};

use super::mixing::Mixing;
use super::pilot_run::PilotRun;
use super::target::{Frames, sweep_cost};
use super::walks::{Billiard, Walker, hit_and_run};
use super::{Target, Walk};

/// A run has half as many draws as the job, within these bounds.
const USUAL_DRAWS: (usize, usize) = (1024, 2048);
/// A long job repays a finer measurement: one draw for this many of its own, up to `MOST_DRAWS`.
const LONG_JOB_RATIO: usize = 32;
const MOST_DRAWS: usize = 16_384;
/// A covariance needs this many draws for each dimension, however few are wanted.
const DRAWS_PER_DIMENSION: usize = 8;
/// The chains are a multiple of this, which fills two blocks of the widest walk.
const CHAIN_MULTIPLE: usize = 32;
/// The most draws of one chain, unless a quarter of the dimension is more.
const CHAIN_LENGTH: usize = 64;

/// The runs that tuning one more walk is expected to take.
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
/// That is done if the draws are this many times as lopsided as chance would make them.
const LOPSIDED: f64 = 1.5;
/// In a job of under `SHORT_JOB_RUNS` runs, only a larger gain repays the run that must follow.
const LOPSIDED_IN_SHORT_JOB: f64 = 3.0;
const SHORT_JOB_RUNS: usize = 4;

/// A new walk first moves the chains by this many steps, or by an eighth of a run if that is less.
const SETTLING_STEPS: usize = 8;
/// The mean time of a flight, in standard deviations of the target.
const DURATION: f64 = 2.8;

/// A walk, ready to run.
pub(super) struct Tuned {
    pub walk: Walk,
    pub walker: Box<dyn Walker>,
    pub mixing: Mixing,
}

/// A walk that may be worth tuning.
struct Candidate<'a> {
    walk: Walk,
    target: &'a Target,
    /// The least that an effective draw is likely to cost.
    least_cost_per_draw: f64,
}

pub(super) struct Pilot {
    seed: Seed,
    simd: SimdLevel,
    /// The draws that the tuned walk will make.
    count: f64,
    /// The chains in each run, and the draws of each chain.
    chains: usize,
    draws: usize,
    pub work: Work,
}

impl Pilot {
    pub fn new(count: usize, dimension: usize, seed: Seed, simd: SimdLevel) -> Self {
        let usual = (count / 2).clamp(USUAL_DRAWS.0, USUAL_DRAWS.1);
        let for_long_job = (count / LONG_JOB_RATIO).min(MOST_DRAWS);
        let in_all = usual.max(for_long_job).max(DRAWS_PER_DIMENSION * dimension);
        let draws = (in_all / CHAIN_MULTIPLE).min(CHAIN_LENGTH.max(dimension / 4));
        let chains = (in_all / draws).next_multiple_of(CHAIN_MULTIPLE);
        Self { seed, simd, count: count as f64, chains, draws, work: Work::default() }
    }

    pub fn tune(&mut self, frames: &Frames, walk: Walk) -> Result<Tuned> {
        progress::begin("Tuning the walk", None);
        let target = match walk {
            Walk::Auto => return self.choose(frames),
            Walk::Billiard | Walk::Classic => &frames.rounded,
            _ => frames.for_coordinates(),
        };
        self.try_walk(walk, target, f64::INFINITY)
    }

    /// Tunes the likeliest walk, and then each other one whose saving could repay its runs.
    fn choose(&mut self, frames: &Frames) -> Result<Tuned> {
        let mut candidates = candidates(frames);
        let mut best = self.tune_likeliest(&mut candidates)?;
        for Candidate { walk, target, least_cost_per_draw } in candidates {
            let cost_to_beat = best.mixing.cost_per_effective_draw;
            let greatest_saving = (cost_to_beat - least_cost_per_draw) * self.count;
            let tuning_draws = RUNS_PER_WALK * (self.chains * self.draws) as f64;
            if greatest_saving < tuning_draws * least_cost_per_draw {
                continue;
            }
            let tuned = self.try_walk(walk, target, cost_to_beat)?;
            if tuned.mixing.cost_per_effective_draw < cost_to_beat {
                best = tuned;
            }
        }
        Ok(best)
    }

    /// Takes and tunes the first candidate. One that gives way to the billiard goes to the back.
    fn tune_likeliest(&mut self, candidates: &mut VecDeque<Candidate>) -> Result<Tuned> {
        loop {
            let first = candidates.pop_front().expect("a walk that gives way is put back");
            let billiard = candidates.iter().find(|other| other.walk == Walk::Billiard);
            let cost_to_beat =
                billiard.map_or(f64::INFINITY, |billiard| GIVE_WAY * billiard.least_cost_per_draw);
            let tuned = self.try_walk(first.walk, first.target, cost_to_beat)?;
            let cost = tuned.mixing.cost_per_effective_draw;
            let gives_way = !tuned.mixing.is_measured && cost > cost_to_beat;
            if !gives_way {
                return Ok(tuned);
            }
            candidates.push_back(Candidate { least_cost_per_draw: cost, ..first });
        }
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
        let is_short_job = self.count < (SHORT_JOB_RUNS * self.chains * self.draws) as f64;
        let lopsided = if is_short_job { LOPSIDED_IN_SHORT_JOB } else { LOPSIDED };
        let mut points = DMatrix::zeros(target.dimension(), self.chains);
        let mut walker = self.prepare(walk, target.clone(), &mut points)?;
        let mut gap = 1;
        let mut spent = 0.0;
        loop {
            let run = self.run(&*walker, &mut points, self.draws, gap)?;
            spent += run.cost;
            let can_afford = |runs: f64| spent + runs * run.cost < MAX_COST;
            if reshapes_left > 0
                && can_afford(RUNS_PER_WALK)
                && let Some(axes) = run.better_axes(lopsided)
            {
                axes.solve_lower_triangular_mut(&mut points);
                walker = self.prepare(walk, walker.target().reshaped(&axes), &mut points)?;
                reshapes_left -= 1;
                // A rounder target mixes faster.
                gap = gap.div_ceil(2);
                continue;
            }
            let mixing = Mixing::new(&run, walker.target(), gap, self.count);
            let shortfall = mixing.shortfall(self.draws * gap);
            let growth = (OVERSHOOT * shortfall).clamp(GROWTH_RANGE.0, GROWTH_RANGE.1).floor();
            let has_lost = mixing.cost_per_effective_draw > cost_to_beat;
            if mixing.is_measured || has_lost || !can_afford(growth) {
                return Ok(Tuned { walk, walker, mixing });
            }
            gap *= growth as usize;
        }
    }

    /// Builds a walk and moves the chains at `points` a little way with it. For the billiard, those
    /// moves also set the duration of a flight, and show which rows are seldom hit.
    fn prepare(
        &mut self,
        walk: Walk,
        target: Target,
        points: &mut DMatrix<f64>,
    ) -> Result<Box<dyn Walker>> {
        let steps = (self.draws / 8).min(SETTLING_STEPS);
        if walk != Walk::Billiard {
            let walker = hit_and_run(walk, target, self.simd)?;
            self.run(&*walker, points, 1, 2 * steps)?;
            return Ok(walker);
        }
        let mut billiard = Billiard::new(target, DURATION, self.simd)?;
        let first = self.run(&billiard, points, 1, steps)?;
        billiard.duration = DURATION * first.spread();
        let second = self.run(&billiard, points, 2, steps)?;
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
        self.seed = self.seed.index(0);
        let run = PilotRun::run(walker, points, (draws, gap), self.seed)?;
        points.copy_from(&run.ends);
        self.work += run.work;
        Ok(run)
    }
}

/// The walks that `Auto` considers, likeliest first.
fn candidates(frames: &Frames) -> VecDeque<Candidate<'_>> {
    let target = frames.for_coordinates();
    let (plain, mirrored) = least_coordinate_costs(target);
    let mut all = vec![
        Candidate { walk: Walk::Coordinate, target, least_cost_per_draw: plain },
        Candidate { walk: Walk::Mirror, target, least_cost_per_draw: mirrored },
    ];
    let target = &frames.rounded;
    if let Ok(least_cost_per_draw) = Billiard::least_cost_per_draw(target) {
        all.push(Candidate { walk: Walk::Billiard, target, least_cost_per_draw });
    }
    all.sort_by(|a, b| a.least_cost_per_draw.total_cmp(&b.least_cost_per_draw));
    all.into()
}

/// The least likely cost of an effective draw by the coordinate walk, without mirror moves and with
/// them. The factors were measured on random bodies.
fn least_coordinate_costs(target: &Target) -> (f64, f64) {
    /// On dense rows the mirror walk needs a sweep for this many dimensions, under the uniform
    /// density. It is slower under the other two.
    const DIMENSIONS_PER_SWEEP: f64 = 6.5;
    const LINEAR_SLOWDOWN: f64 = 1.7;
    const GAUSSIAN_SLOWDOWN: f64 = 2.5;
    /// The plain walk's cost over the mirror walk's, in a body like a box or a simplex and in others.
    const RATIO_IN_BOX: f64 = 0.5;
    const RATIO_ELSEWHERE: f64 = 1.3;

    let sweep = sweep_cost(&target.frame.normals);
    // Sparse rows may mix in a single sweep, where mirror moves would only slow the spread.
    if target.is_sparse || target.dimension() == 1 {
        return (sweep, sweep / RATIO_IN_BOX);
    }
    let slowdown = match &target.shape.curvature {
        _ if target.is_uniform() => 1.0,
        None => LINEAR_SLOWDOWN,
        Some(_) => GAUSSIAN_SLOWDOWN,
    };
    let mirrored = slowdown * (target.dimension() as f64 / DIMENSIONS_PER_SWEEP).max(1.0) * sweep;
    let is_like_box = target.frame.rows() <= 2 * target.dimension();
    let ratio = if is_like_box { RATIO_IN_BOX } else { RATIO_ELSEWHERE };
    (ratio * mirrored, mirrored)
}
