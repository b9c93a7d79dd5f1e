//! Short trial runs that choose the walk, its axes, its length and the thinning.
//!
//! The effort follows the number of draws that are wanted. Every choice rests on counted work and
//! never on the clock, so a seed always gives the same one.

use std::collections::VecDeque;

use nalgebra::DMatrix;
use shiftbench_base::{Result, Seed, SimdLevel, Work, progress};

use super::pilot_run::{PilotRun, Times};
use super::target::{Frames, sweep_cost};
use super::walks::{Billiard, Walker, hit_and_run};
use super::{Target, Walk};

/// A chain can measure an autocorrelation time of up to this share of its draws.
const MEASURABLE: f64 = 1.0 / 8.0;
/// The cost at which a walk's trials give up on measuring it: about a minute of one core.
const PATIENCE: f64 = 6e11;
/// The most times that a target is rounded again by the covariance of its draws.
const MAX_RESHAPES: usize = 12;
/// The mean time of a flight, in standard deviations of the target.
const DURATION: f64 = 2.8;

/// A walk, ready to run.
pub(super) struct Tuned {
    pub walk: Walk,
    pub walker: Box<dyn Walker>,
    pub mixing: Mixing,
}

/// How fast a walk mixes.
#[derive(Clone, Copy)]
pub(super) struct Mixing {
    /// The steps that are worth one independent draw of whatever mixes slowest.
    pub memory: f64,
    /// The steps between draws that keep at least half of them effective.
    thinning: usize,
    /// The correlation that is left between such draws.
    correlation: f64,
    step_cost: f64,
    /// The cost of an effective draw, once thinned.
    price: f64,
    /// Whether the trial was long enough to tell. If not, these are lower bounds.
    is_measured: bool,
}

impl Mixing {
    /// From a trial whose draws were `gap` steps apart, for a job of `count` draws.
    fn new(trial: &PilotRun, target: &Target, gap: usize, count: f64) -> Self {
        let mut times = trial.times(&target.frame.basis, 1);
        let memory = times.longest().max(1.0) * gap as f64;
        let is_measured = times.longest() <= MEASURABLE * trial.draws() as f64;
        let mut thinning = thinning_for(times, gap, count);
        // Thinning can gain less than the times promise: a chain may have a slow part, or swing
        // from side to side so that its even lags are the correlated ones. So look at those very
        // lags.
        let mut stride = 1;
        while is_measured && thinning > stride * gap && 4 * thinning <= gap * trial.draws() {
            stride = thinning.div_ceil(gap);
            times = trial.times(&target.frame.basis, stride);
            if thinning_for(times, 1, count) > 1 {
                thinning = thinning_for(times, stride * gap, count).max(stride * gap + 1);
            }
        }
        let correlation = ((times.bulk - 1.0) / (times.bulk + 1.0)).max(0.0);
        let correlation = correlation.powf(thinning as f64 / (stride * gap) as f64);
        let step_cost = trial.cost / (trial.ends.ncols() * trial.draws() * gap) as f64;
        let price = step_cost * thinning as f64 * (1.0 + correlation) / (1.0 - correlation);
        Self { memory, thinning, correlation, step_cost, price, is_measured }
    }

    /// The thinning for draws that each cost `handling` once they are made. Where steps are cheap
    /// beside that, more of them make more of the draws effective for little.
    pub fn thinning(&self, handling: f64) -> usize {
        let affordable = ((0.5 * handling / self.step_cost) as usize).min(2 * self.thinning + 1);
        // An odd number, since the even lags of a chain that swings are the correlated ones.
        let longer = affordable.saturating_sub(1) | 1;
        if self.correlation > 0.05 { longer.max(self.thinning) } else { self.thinning }
    }
}

/// The steps between draws, from the times of draws that were `gap` steps apart.
///
/// A first-order chain needs 0.55 of its time, or a single step if that is under 2. The rest is a
/// margin for the noise in the pilot, and in the diagnostics of a small `count`. The tails need
/// only a quarter of the draws to be effective.
fn thinning_for(times: Times, gap: usize, count: f64) -> usize {
    let share = (0.68 + 6.0 / count.sqrt()).clamp(0.76, 0.87);
    let steps = (share * times.bulk).max(0.55 * times.folded) * gap as f64;
    (steps - 0.25).ceil().max(1.0) as usize
}

/// A walk that may be worth a trial.
struct Candidate<'a> {
    walk: Walk,
    target: &'a Target,
    /// The least that an effective draw is likely to cost.
    hope: f64,
}

pub(super) struct Pilot {
    seed: Seed,
    simd: SimdLevel,
    /// The draws that the tuned walk will make.
    count: f64,
    /// The size of each trial.
    chains: usize,
    draws: usize,
    pub work: Work,
}

impl Pilot {
    pub fn new(count: usize, dimension: usize, seed: Seed, simd: SimdLevel) -> Self {
        // A covariance needs several draws for each dimension, however few are wanted.
        let size = (count / 2).clamp(1024, 2048).max((count / 32).min(16_384)).max(8 * dimension);
        let draws = (size / 32).min(64.max(dimension / 4));
        let chains = (size / draws).next_multiple_of(32);
        Self { seed, simd, count: count as f64, chains, draws, work: Work::default() }
    }

    pub fn tune(&mut self, frames: &Frames, walk: Walk) -> Result<Tuned> {
        progress::begin("Tuning the walk", None);
        let target = match walk {
            Walk::Auto => return self.choose(frames),
            Walk::Billiard | Walk::Classic => &frames.rounded,
            _ => frames.sparse.as_ref().unwrap_or(&frames.rounded),
        };
        self.try_walk(walk, target, f64::INFINITY)
    }

    /// Tries the likeliest walk, and then each other one whose saving could repay its trial.
    fn choose(&mut self, frames: &Frames) -> Result<Tuned> {
        let mut candidates = candidates(frames);
        let mut best: Option<Tuned> = None;
        while let Some(candidate) = candidates.pop_front() {
            let price_to_beat = match &best {
                Some(best) => best.mixing.price,
                // A slow coordinate walk is costly to measure, so it first gives way to the
                // billiard.
                None if candidate.walk != Walk::Billiard => {
                    let billiard = candidates.iter().find(|other| other.walk == Walk::Billiard);
                    billiard.map_or(f64::INFINITY, |billiard| 2.0 * billiard.hope)
                }
                None => f64::INFINITY,
            };
            let trial_cost = 2.0 * (self.chains * self.draws) as f64 * candidate.hope;
            if best.is_some() && (price_to_beat - candidate.hope) * self.count < trial_cost {
                continue;
            }
            let tuned = self.try_walk(candidate.walk, candidate.target, price_to_beat)?;
            let Mixing { price, is_measured, .. } = tuned.mixing;
            match &best {
                None if !is_measured && price > price_to_beat => {
                    candidates.push_back(Candidate { hope: price, ..candidate });
                }
                Some(best) if best.mixing.price <= price => {}
                _ => best = Some(tuned),
            }
        }
        Ok(best.expect("the billiard walk, or else the first candidate, has no price to beat"))
    }

    /// Rounds the target again for as long as its draws are lopsided, and thins more and more until
    /// the autocorrelation time can be measured or the walk has lost.
    fn try_walk(&mut self, walk: Walk, target: &Target, price_to_beat: f64) -> Result<Tuned> {
        // New axes would fill in sparse rows, and a Gaussian dictates the axes of its flights.
        let keeps_axes = match walk {
            Walk::Billiard => target.shape.curvature.is_some(),
            _ => target.is_sparse,
        };
        let mut reshapes = if keeps_axes { 0 } else { MAX_RESHAPES };
        let mut points = DMatrix::zeros(target.dimension(), self.chains);
        let mut walker = self.prepare(walk, target.clone(), &mut points)?;
        // Another trial costs as much as a short job does, so only a large gain can repay it.
        let margin = if self.count < (4 * self.chains * self.draws) as f64 { 3.0 } else { 1.5 };
        let mut gap = 1;
        let mut spent = 0.0;
        loop {
            let trial = self.run(&*walker, &mut points, self.draws, gap)?;
            spent += trial.cost;
            let has_patience = |growth: f64| spent + growth * trial.cost < PATIENCE;
            let may_reshape = reshapes > 0 && has_patience(2.0);
            if let Some(axes) = may_reshape.then(|| trial.better_axes(margin)).flatten() {
                axes.solve_lower_triangular_mut(&mut points);
                walker = self.prepare(walk, walker.target().reshaped(&axes), &mut points)?;
                reshapes -= 1;
                gap = gap.div_ceil(2);
                continue;
            }
            let mixing = Mixing::new(&trial, walker.target(), gap, self.count);
            let excess = mixing.memory / (MEASURABLE * (self.draws * gap) as f64);
            let growth = (1.5 * excess).clamp(2.0, 6.0).floor();
            if mixing.is_measured || mixing.price > price_to_beat || !has_patience(growth) {
                return Ok(Tuned { walk, walker, mixing });
            }
            gap *= growth as usize;
        }
    }

    /// Builds a walk and moves the chains at `points` a little way with it.
    fn prepare(
        &mut self,
        walk: Walk,
        target: Target,
        points: &mut DMatrix<f64>,
    ) -> Result<Box<dyn Walker>> {
        let steps = (self.draws / 8).min(8);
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
        let trial = PilotRun::run(walker, points, (draws, gap), self.seed)?;
        points.copy_from(&trial.ends);
        self.work += trial.work;
        Ok(trial)
    }
}

/// The walks that `Auto` considers, likeliest first.
fn candidates(frames: &Frames) -> VecDeque<Candidate<'_>> {
    let target = frames.sparse.as_ref().unwrap_or(&frames.rounded);
    let sweep = sweep_cost(&target.frame.normals);
    // Dense rows take of the order of d sweeps to mix. Sparse ones may take a single sweep, where
    // mirror moves would only slow the spread. The factors were measured on random bodies.
    let (plain, mirrored) = if target.is_sparse || target.dimension() == 1 {
        (sweep, 2.0 * sweep)
    } else {
        let shape = match &target.shape.curvature {
            _ if target.is_uniform() => 1.0,
            None => 1.7,
            Some(_) => 2.5,
        };
        let mirrored = shape * (target.dimension() as f64 / 6.5).max(1.0) * sweep;
        // A body with few rows is like a simplex or a box, in which mirror moves lose too.
        let has_few_rows = target.frame.rows() <= 2 * target.dimension();
        (if has_few_rows { 0.5 * mirrored } else { 1.3 * mirrored }, mirrored)
    };
    let mut all = vec![
        Candidate { walk: Walk::Coordinate, target, hope: plain },
        Candidate { walk: Walk::Mirror, target, hope: mirrored },
    ];
    if let Ok(hope) = Billiard::expected_price(&frames.rounded) {
        all.push(Candidate { walk: Walk::Billiard, target: &frames.rounded, hope });
    }
    all.sort_by(|a, b| a.hope.total_cmp(&b.hope));
    all.into()
}
