//! Annealed importance sampling (Neal, 2001), from a Gaussian that the body truncates.
//!
//! Each chain starts from an exact draw and follows exp(t·f − ½ (1 − t)·pull·|y|²) from t = 0 to 1.
//! Its weight is an unbiased estimate of the ratio of the two integrals however badly the walk
//! mixes: slow mixing shows as spread between independent chains, and so in the error bar.

use rayon::prelude::*;
use shiftbench_base::{Result, Seed, SimdLevel, Work, ensure, progress};
use statrs::statistics::Statistics;

use super::phases::{ANNEALING, STARTING, WALKING};
use super::starts::{BATCH, StartingGaussian};
use super::walks::{Annealer, Piece, Temper, Tempered};

/// Chains in a squad, the unit of parallel work.
pub(super) const SQUAD: usize = 16;
/// The cost, of a millisecond or two, from which a run is worth spreading over many threads.
pub(super) const LONG_RUN: f64 = 1e7;
/// The standard deviation of the change in log-density from one knot of the path to the next.
const STRIDE: f64 = 0.3;

/// The way from the Gaussian to the target.
pub(super) struct Path<'a> {
    walker: &'a dyn Annealer,
    pub gaussian: StartingGaussian,
    /// Values of t that are equally hard to pass between.
    knots: Vec<f64>,
}

/// What some chains, and the search for their starts, found.
#[derive(Default)]
pub(super) struct Replicates {
    pub log_weights: Vec<f64>,
    /// Of this many draws from the Gaussian, `inside` fell in the body.
    pub tried: usize,
    pub inside: usize,
    pub work: Work,
}

impl Replicates {
    pub fn absorb(&mut self, other: Self) {
        self.log_weights.extend(other.log_weights);
        self.tried += other.tried;
        self.inside += other.inside;
        self.work += other.work;
    }
}

impl<'a> Path<'a> {
    /// Chooses the Gaussian, then walks the path once to see where it is steep.
    pub fn survey(
        walker: &'a dyn Annealer,
        simd: SimdLevel,
        seed: Seed,
        work: &mut Work,
    ) -> Result<Self> {
        let gaussian = STARTING.run_counting(work, |work| {
            StartingGaussian::new(&walker.target().frame, simd, seed.child("width"), work)
        });
        let mut path = Self { walker, gaussian, knots: vec![0.0] };
        let (starts, found) = path.starts(0, seed);
        let pieces = Piece::divide(SQUAD, walker.width(), 1, seed);
        let mut blocks: Vec<_> = pieces.iter().map(|piece| path.start(piece, &starts)).collect();
        let mut time = 0.0;
        let mut spread = 0.0f64;
        while time < 1.0 {
            let mut rates = [0.0; SQUAD];
            for (block, rates) in blocks.iter_mut().zip(rates.chunks_mut(walker.width())) {
                block.set_temper(path.temper(time));
                WALKING.run(|| block.advance(1));
                block.check()?;
                block.accumulate(path.change(1.0), rates);
            }
            // A few chains often miss the tails, and then show too little spread.
            spread = rates.std_dev().max(0.9 * spread);
            let step = STRIDE / spread;
            ensure!(
                step > 0.0 && path.knots.len() < 1_000_000,
                "the log-density is NaN, infinite or far too steep inside the body"
            );
            // The Gaussian hides the target's tails until the very end, where no chain has seen
            // them yet. Letting go of it geometrically is what makes the intervals cover.
            let left = 1.0 - time;
            time = if left * spread < 0.1 * STRIDE { 1.0 } else { time + step.min(0.25 * left) };
            path.knots.push(time);
        }
        let walking = blocks.iter().map(|block| block.work()).sum();
        *work += found.work + charge(walking, SQUAD * (path.knots.len() - 1));
        Ok(path)
    }

    /// The steps that would give log-weights a variance of 1, if each step forgot the last.
    pub fn ideal_steps(&self) -> f64 {
        (STRIDE * (self.knots.len() - 1) as f64).powi(2)
    }

    /// Runs squads of chains along the path in `steps` steps. Each squad also tests at least
    /// `tries` draws from the Gaussian.
    pub fn run(&self, squads: usize, steps: usize, tries: usize, seed: Seed) -> Result<Replicates> {
        // A short run may be one of many that already occupy the threads, as in `cells`.
        let is_long = (squads * steps) as f64 * self.squad_cost() > LONG_RUN;
        let threads_per_squad = if is_long { rayon::current_num_threads() / squads } else { 1 };
        let run_squad = |squad: usize| {
            let seed = seed.index(squad);
            let (starts, mut replicates) = self.starts(tries, seed);
            let follow =
                |piece: Piece| self.follow(self.start(&piece, &starts), piece.chains.len(), steps);
            let pieces = Piece::divide(SQUAD, self.walker.width(), threads_per_squad, seed);
            let parts: Vec<_> = pieces.into_par_iter().map(follow).collect::<Result<_>>()?;
            parts.into_iter().for_each(|part| replicates.absorb(part));
            progress::advance(1);
            Ok(replicates)
        };
        let parts: Vec<_> = (0..squads).into_par_iter().map(run_squad).collect::<Result<_>>()?;
        let mut all = Replicates::default();
        parts.into_iter().for_each(|part| all.absorb(part));
        Ok(all)
    }

    /// What one step of a whole squad costs.
    pub fn squad_cost(&self) -> f64 {
        SQUAD as f64 * self.walker.step_cost()
    }

    /// Takes a block of `chains` along the path in `steps` steps.
    fn follow(
        &self,
        mut block: Box<dyn Tempered + 'a>,
        chains: usize,
        steps: usize,
    ) -> Result<Replicates> {
        let mut log_weights = vec![0.0; chains];
        let mut time = 0.0;
        for step in 1..=steps {
            let next = self.time_at(step as f64 / steps as f64);
            block.accumulate(self.change(next - time), &mut log_weights);
            time = next;
            block.set_temper(self.temper(time));
            WALKING.run(|| block.advance(usize::from(step < steps)));
        }
        block.check()?;
        ensure!(
            log_weights.iter().all(|weight| weight.is_finite()),
            "the log-density is NaN or infinite at a point inside the body"
        );
        Ok(Replicates {
            log_weights,
            work: charge(block.work(), chains * steps),
            ..Default::default()
        })
    }

    fn temper(&self, time: f64) -> Temper {
        Temper { weight: time, pull: (1.0 - time) * self.gaussian.pull }
    }

    /// The change in the log-density over an interval of t.
    fn change(&self, interval: f64) -> Temper {
        Temper { weight: interval, pull: -interval * self.gaussian.pull }
    }

    fn time_at(&self, progress: f64) -> f64 {
        let place = progress * (self.knots.len() - 1) as f64;
        let knot = (place as usize).min(self.knots.len() - 2);
        self.knots[knot] + (place - knot as f64) * (self.knots[knot + 1] - self.knots[knot])
    }

    fn start(&self, piece: &Piece, starts: &[f64]) -> Box<dyn Tempered + 'a> {
        let points = piece.share(starts, self.walker.target().dimension());
        self.walker.start_tempered(points, piece.seed, piece.first)
    }

    fn starts(&self, tries: usize, seed: Seed) -> (Vec<f64>, Replicates) {
        let (starts, found) = STARTING.run(|| self.starts_by_rejection(tries, seed));
        STARTING.count(found.work);
        (starts, found)
    }

    /// A squad's exact starts, from at least `tries` draws.
    fn starts_by_rejection(&self, tries: usize, seed: Seed) -> (Vec<f64>, Replicates) {
        let mut rng = seed.child("starts").rng();
        let mut found = Replicates::default();
        let mut starts = Vec::new();
        let wanted = SQUAD * self.walker.target().dimension();
        while found.tried < tries || starts.len() < wanted {
            let (axes, gauges) = self.gaussian.draw(&mut rng, &mut found.work);
            // Draws made only to fill the squad are not counted: stopping on success is biased.
            let is_counted = usize::from(found.tried < tries);
            found.tried += is_counted * BATCH;
            for lane in (0..BATCH).filter(|&lane| gauges[lane] < 1.0) {
                found.inside += is_counted;
                if starts.len() < wanted {
                    starts.extend(axes.iter().map(|axis| axis[lane]));
                }
            }
        }
        (starts, found)
    }
}

/// The work of chains that have walked, and have evaluated the log-density so often for their
/// weights. Each part is charged to its phase.
fn charge(walking: Work, evaluations: usize) -> Work {
    WALKING.count(walking);
    ANNEALING.count(Work::terms(evaluations));
    walking + Work::terms(evaluations)
}
