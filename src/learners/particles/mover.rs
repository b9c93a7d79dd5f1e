//! Resamples a cohort and moves its points until they have forgotten where they were.
//!
//! A move is hit-and-run along an axis. It brackets part of the chord, takes one candidate from
//! each quarter of the bracket, the present point among them, and picks one by its density. That
//! leaves any density unchanged, and has no loop of rejections to split the lanes.

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};
use rand::RngExt;
use rayon::prelude::*;

use super::axes::{between_cuts, centred, principal};
use super::path::{Chances, Paths};
use super::replicate::{Cohort, Setting};
use crate::base::lanes::{LANES, LaneRng, Lanes, add_scaled, exp_minus, least, most};
use crate::base::simd::Aligned;
use crate::base::{Result, Rng, Seed, Work};
use crate::learners::cloud::Cloud;
use crate::payoff::history::{CANDIDATES, Chord, Window};

/// Moves go on until the points' mean correlation with their starts is below this.
const MEMORY: f64 = 0.2;
/// The length of a bracket, in standard deviations of the cohort.
const BRACKET: f64 = 6.0;
/// The share of moves whose bracket is the whole chord, so that distant peaks can be found.
const LEAPS: f64 = 0.2;
/// The sweeps that axes between the cuts get, before principal ones take over.
const PATIENCE: usize = 8;
/// Blocks that share a thread's scratch space and a seed.
const SQUAD: usize = 4;

pub(super) struct Mover<'a> {
    pub setting: &'a Setting,
    pub log_weights: &'a [f64],
    pub rng: &'a mut Rng,
    pub work: &'a mut Work,
}

/// What every block of one sweep shares.
struct Sweep<'a> {
    window: &'a Window<'a>,
    paths: &'a Paths,
    /// The weight of each round for a particle that was awake, and of the latest round.
    rates: [f64; 2],
    brackets: Vec<f64>,
}

impl Mover<'_> {
    /// `taken` is the share of the latest payoff that the cohort has been multiplied by.
    pub fn rejuvenate(&mut self, cohort: &mut Cohort, taken: f64) -> Result<()> {
        let Setting { rule, ref history, particles, .. } = *self.setting;
        let paths = Paths::new(rule, cohort.restarts.clone(), self.log_weights);
        let mut window = history.window(paths.rounds.start);
        let cloud = &mut cohort.cloud;
        *cloud = cloud.resampled(particles, self.rng);
        if let Some(axes) = between_cuts(&window) {
            if self.walk(cloud, window, &paths, taken, &axes, PATIENCE)? {
                return Ok(());
            }
            window = history.window(paths.rounds.start);
        }
        let axes = principal(&centred(cloud.matrix()));
        self.walk(cloud, window, &paths, taken, &axes, PATIENCE + 2 * axes.ncols()).map(drop)
    }

    /// Says whether the points forgot their starts within the sweeps allowed.
    fn walk(
        &mut self,
        cloud: &mut Cloud,
        mut window: Window,
        paths: &Paths,
        taken: f64,
        axes: &DMatrix<f64>,
        sweeps: usize,
    ) -> Result<bool> {
        let (Some(inverse), simd) = (axes.clone().try_inverse(), self.setting.simd) else {
            return Ok(false);
        };
        window.transform(axes);
        cloud.transform(&inverse, simd);
        let (window, rate) = (&window, self.setting.rule.learning_rate());
        let walls = Work::rows(3 * LANES * window.chart.normals.len());
        let cost = walls + Chord::sweep_work(window) + window.replay_work(paths.rounds.len());
        let starts = centred(cloud.matrix());
        let (mut points, mut has_forgotten) = (starts.clone(), false);
        for _ in 0..sweeps {
            let scale = BRACKET / (cloud.len() as f64).sqrt();
            let brackets = points.column_iter().map(|axis| scale * axis.norm()).collect();
            let sweep = Sweep { window, paths, rates: [rate, taken * rate], brackets };
            let seed = Seed(self.rng.random());
            let squads = cloud.blocks.par_chunks_mut(SQUAD * axes.ncols()).enumerate();
            squads.for_each_init(
                || Walker::new(&sweep),
                |walker, (squad, blocks)| simd.run(Advance(walker, blocks, seed.index(squad))),
            );
            window.check()?;
            *self.work += cost.times(cloud.len() / LANES);
            points = centred(cloud.matrix());
            let pairs = starts.column_iter().zip(points.column_iter());
            let memory: f64 = pairs.map(|(a, b)| a.dot(&b) / (a.norm() * b.norm())).sum();
            has_forgotten = memory < MEMORY * axes.ncols() as f64;
            if has_forgotten {
                break;
            }
        }
        cloud.transform(axes, simd);
        Ok(has_forgotten)
    }
}

/// One thread's scratch space.
struct Walker<'a> {
    sweep: &'a Sweep<'a>,
    chord: Chord<'a>,
    payoffs: Aligned<Lanes>,
    chances: Chances,
    slacks: Aligned<Lanes>,
}

impl<'a> Walker<'a> {
    fn new(sweep: &'a Sweep<'a>) -> Self {
        let (mut chord, [rate, latest]) = (Chord::new(sweep.window), sweep.rates);
        chord.weights.fill([rate; LANES]);
        chord.weights[sweep.window.rounds - 1] = [latest; LANES];
        let (payoffs, slacks) =
            (Aligned::zeros(sweep.paths.rounds.len()), Aligned::zeros(sweep.window.chart.rows()));
        Self { sweep, chord, payoffs, chances: sweep.paths.chances(), slacks }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, block: &mut [Lanes], rng: &mut Rng, lanes: &mut LaneRng<LANES>) {
        let Sweep { window, paths, brackets, .. } = self.sweep;
        self.chord.place::<S>(block, &mut self.payoffs);
        paths.draw::<S>(&self.payoffs, &mut self.chances, rng, &mut self.chord.weights);
        self.chord.gather::<S>(block);
        let (slacks, chart) = (&mut *self.slacks, &window.chart);
        let walls = chart.normals.as_slice().chunks_exact(chart.rows());
        slacks.iter_mut().zip(&chart.offsets).for_each(|(slack, &offset)| *slack = [offset; LANES]);
        for (rates, position) in walls.clone().zip(&*block) {
            approach::<S>(slacks, rates, position);
        }
        for (axis, (rates, &bracket)) in walls.zip(brackets).enumerate() {
            let mut uniforms = [[0.0; LANES]; CANDIDATES + 3];
            lanes.fill(&mut uniforms);
            let [leap, shift, luck, spots @ ..] = uniforms;
            let (mut behind, mut ahead) = room(slacks, rates);
            let mut distances = spots;
            for lane in 0..LANES {
                let bracket = if leap[lane] < LEAPS { f64::MAX } else { bracket };
                behind[lane] = least(behind[lane], shift[lane] * bracket);
                ahead[lane] = least(ahead[lane], (1.0 - shift[lane]) * bracket);
            }
            for candidate in 0..CANDIDATES {
                for lane in 0..LANES {
                    let stride = (behind[lane] + ahead[lane]) / CANDIDATES as f64;
                    let from = candidate as f64 * stride - behind[lane];
                    let is_here = (from <= 0.0) & (0.0 <= from + stride);
                    let spot = from + spots[candidate][lane] * stride;
                    distances[candidate][lane] = if is_here { 0.0 } else { spot };
                }
            }
            let moved =
                pick::<S>(&distances, self.chord.heights::<S>(block, axis, &distances), &luck);
            self.chord.step::<S>(block, axis, &moved);
            approach::<S>(slacks, rates, &moved);
        }
    }
}

#[inline(always)]
fn approach<S: Simd>(slacks: &mut [Lanes], rates: &[f64], moved: &Lanes) {
    for (slack, &rate) in slacks.iter_mut().zip(rates) {
        add_scaled::<S, LANES>(slack, -rate, moved);
    }
}

/// How far each point is from the domain's walls, behind and ahead.
#[inline(always)]
fn room(slacks: &[Lanes], rates: &[f64]) -> (Lanes, Lanes) {
    let (mut behind, mut ahead) = ([f64::INFINITY; LANES], [f64::INFINITY; LANES]);
    for (slack, &rate) in slacks.iter().zip(rates) {
        let (back, on) = (most(-rate, 0.0).recip(), most(rate, 0.0).recip());
        for lane in 0..LANES {
            let slack = most(slack[lane], f64::MIN_POSITIVE);
            behind[lane] = least(behind[lane], slack * back);
            ahead[lane] = least(ahead[lane], slack * on);
        }
    }
    (behind, ahead)
}

/// One of the distances in each lane, with probability proportional to exp(height).
#[inline(always)]
fn pick<S: Simd>(
    distances: &[Lanes; CANDIDATES],
    mut heights: [Lanes; CANDIDATES],
    luck: &Lanes,
) -> Lanes {
    let (mut top, mut total, mut chosen) = (heights[0], [0.0; LANES], distances[0]);
    for height in &heights {
        (0..LANES).for_each(|lane| top[lane] = most(top[lane], height[lane]));
    }
    for height in &mut heights {
        for lane in 0..LANES {
            total[lane] += exp_minus::<S>(top[lane] - height[lane]);
        }
        *height = total;
    }
    for (passed, distance) in heights.iter().zip(&distances[1..]) {
        for lane in 0..LANES {
            let is_past = passed[lane] < luck[lane] * total[lane];
            chosen[lane] = if is_past { distance[lane] } else { chosen[lane] };
        }
    }
    chosen
}

struct Advance<'a, 'b>(&'a mut Walker<'b>, &'a mut [Lanes], Seed);

impl WithSimd for Advance<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(walker, blocks, seed) = self;
        let (mut rng, mut lanes) = (seed.rng(), LaneRng::new(seed.index(0)));
        for block in blocks.chunks_exact_mut(walker.sweep.brackets.len()) {
            walker.sweep::<S>(block, &mut rng, &mut lanes);
        }
    }
}
