//! Annealed importance sampling (Neal, 2001), from a Gaussian that the body truncates.
//!
//! Each chain starts from an exact draw and follows exp(t·f − ½ (1 − t)·pull·|y|²) from t = 0 to 1.
//! Its weight is an unbiased estimate of the ratio of the two integrals however badly the walk
//! mixes: slow mixing shows as spread between independent chains, and so in the error bar.

use shiftbench_base::lanes::LANES;
use shiftbench_base::{Result, Seed, Work, ensure, parallel, progress};
use statrs::statistics::Statistics;

use super::neighbours::Neighbours;
use super::phases::{ANNEALING, STARTING, WALKING};
use super::starts::{StartingGaussian, Tally};
use super::walks::{HitAndRun, Piece, Temper, Tempered, Walker, check_finite};

/// Chains in a squad, the unit of parallel work.
pub(super) const SQUAD: usize = 16;
/// The cost, of a millisecond or two, from which a run is worth spreading over many threads.
pub(super) const LONG_RUN: f64 = 1e7;
/// The standard deviation of the change in log-density from one knot of the path to the next.
const STRIDE: f64 = 0.3;
/// A knot takes at most the first of these shares of the rest of the path, until that rest is the
/// second share of a stride. Where the target has long tails, as on a simplex or under a steep
/// density, the short ending would cover in only 91 to 94% of runs.
const SHORT_ENDING: (f64, f64) = (0.4, 0.4);
const LONG_ENDING: (f64, f64) = (0.3, 0.1);
/// The target has long tails if a chain's slack has been this many times that at the centre. In a
/// body that is symmetric about the centre, it cannot be more than twice.
const LONG_TAIL_SLACK: f64 = 2.75;

/// The way from the Gaussian to the target.
pub(super) struct Path {
    pub walker: HitAndRun,
    pub gaussian: StartingGaussian,
    pub neighbours: Neighbours,
    /// Values of t that are equally hard to pass between.
    knots: Vec<f64>,
}

/// What each squad of a run does.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    /// The least number of draws from the Gaussian. The first that fall inside start the chains.
    pub draws: usize,
    /// The steps along the path.
    pub steps: usize,
    /// The blocks of points that each chain then gives to the neighbours.
    pub blocks: usize,
    /// The steps before each of those points.
    pub spacing: usize,
}

/// What some chains, and the search for their starts, found.
#[derive(Default)]
pub(super) struct Replicates {
    pub log_weights: Vec<f64>,
    /// For each chain in turn, the mean of each neighbour's density over the target's.
    pub ratios: Vec<f64>,
    /// Where the chains ended.
    pub ends: Vec<f64>,
    pub tally: Tally,
    pub work: Work,
}

impl Replicates {
    pub fn merge(mut self, other: Self) -> Self {
        self.log_weights.extend(other.log_weights);
        self.ratios.extend(other.ratios);
        self.ends.extend(other.ends);
        self.tally.absorb(other.tally);
        self.work += other.work;
        self
    }
}

impl Path {
    /// Chooses the Gaussian, then walks the path once to see where it is steep.
    pub fn survey(walker: HitAndRun, seed: Seed, work: &mut Work) -> Result<Self> {
        let gaussian = STARTING
            .run_counting(work, |work| StartingGaussian::new(&walker, seed.child("width"), work));
        let path = Self { walker, gaussian, neighbours: Neighbours::default(), knots: Vec::new() };
        Ok(Self { knots: path.find_knots(seed, work)?, ..path })
    }

    fn find_knots(&self, seed: Seed, work: &mut Work) -> Result<Vec<f64>> {
        let (starts, _) = self.starts(0, seed, work);
        let pieces = Piece::divide(&self.walker, &starts, 1, seed);
        let mut blocks: Vec<_> = pieces.iter().map(|piece| self.start(piece)).collect();
        let mut knots = vec![0.0];
        let mut time = 0.0;
        let mut spread = 0.0f64;
        let mut has_long_tails = false;
        let mut points = vec![0.0; starts.len() / blocks.len()];
        while time < 1.0 {
            let mut rates = [0.0; SQUAD];
            for (block, rates) in blocks.iter_mut().zip(rates.chunks_mut(self.walker.width())) {
                block.set_temper(self.temper(time));
                WALKING.run(|| block.advance(1));
                block.check()?;
                block.accumulate(self.change(1.0), rates);
            }
            // A few chains often miss the tails, and then show too little spread.
            spread = rates.std_dev().max(0.9 * spread);
            let step = STRIDE / spread;
            ensure!(
                step > 0.0 && knots.len() < 1_000_000,
                "the log-density is NaN, infinite or far too steep inside the body"
            );
            // The Gaussian hides the target's tails until the very end, where no chain has seen
            // them yet. Letting go of it geometrically is what makes the intervals cover.
            let left = 1.0 - time;
            if !has_long_tails && SHORT_ENDING.0 * left < step {
                for block in &blocks {
                    block.read(&mut points);
                    let slack = ANNEALING
                        .run_counting(work, |work| self.gaussian.most_slack(&points, work));
                    has_long_tails |= slack > LONG_TAIL_SLACK;
                }
            }
            let (share, last) = if has_long_tails { LONG_ENDING } else { SHORT_ENDING };
            time = if left < last * step { 1.0 } else { time + step.min(share * left) };
            knots.push(time);
        }
        let walking = blocks.iter().map(|block| block.work()).sum();
        *work += charge(walking, Work::terms(SQUAD * (knots.len() - 1)));
        Ok(knots)
    }

    /// The number of stretches between knots.
    pub fn stretches(&self) -> f64 {
        (self.knots.len() - 1) as f64
    }

    /// The steps that would give log-weights a variance of 1, if each step forgot the last.
    pub fn ideal_steps(&self) -> f64 {
        (STRIDE * self.stretches()).powi(2)
    }

    /// Runs squads of chains along the path.
    pub fn run(&self, squads: usize, plan: Plan, seed: Seed) -> Result<Replicates> {
        // A short run may be one of many that already occupy the threads, as in `cells`.
        let is_long = (squads * plan.steps) as f64 * self.squad_cost() > LONG_RUN;
        let threads_per_squad = if is_long { rayon::current_num_threads() / squads } else { 1 };
        let run_squad = |squad: usize| {
            let seed = seed.index(squad);
            let mut work = Work::default();
            let (starts, tally) = self.starts(plan.draws, seed, &mut work);
            let pieces = Piece::divide(&self.walker, &starts, threads_per_squad, seed);
            let parts = parallel::try_map(pieces, |piece| self.follow(&piece, plan))?;
            progress::advance(1);
            let search = Replicates { tally, work, ..Default::default() };
            Ok(parts.into_iter().fold(search, Replicates::merge))
        };
        let parts = parallel::try_map(0..squads, run_squad)?;
        Ok(parts.into_iter().fold(Replicates::default(), Replicates::merge))
    }

    /// What one step of a whole squad costs.
    pub fn squad_cost(&self) -> f64 {
        SQUAD as f64 * self.walker.step_cost()
    }

    /// Takes a piece of a squad along the path, and then walks it at the target for the neighbours.
    fn follow(&self, piece: &Piece, plan: Plan) -> Result<Replicates> {
        let chains = piece.chains.len();
        let mut block = self.start(piece);
        let mut log_weights = vec![0.0; chains];
        let mut time = 0.0;
        for step in 1..=plan.steps {
            let next = self.time_at(step as f64 / plan.steps as f64);
            block.accumulate(self.change(next - time), &mut log_weights);
            time = next;
            block.set_temper(self.temper(time));
            WALKING.run(|| block.advance(usize::from(step < plan.steps)));
        }
        let mut ends = vec![0.0; piece.starts.len()];
        block.read(&mut ends);
        block.set_temper(Temper::NONE);
        let ratios = self.mean_ratios(&mut *block, &mut ends, plan);
        block.check()?;
        check_finite(log_weights.iter().all(|weight| weight.is_finite()))?;
        let weighing = Work::terms(plan.steps) + self.neighbours.work().times(plan.blocks * LANES);
        let work = charge(block.work(), weighing.times(chains));
        Ok(Replicates { log_weights, ratios, ends, work, tally: Tally::default() })
    }

    /// For each chain in turn, the mean of each neighbour's density over the target's.
    fn mean_ratios(&self, block: &mut dyn Tempered, points: &mut [f64], plan: Plan) -> Vec<f64> {
        let neighbours = &self.neighbours;
        let dimension = self.walker.target.dimension();
        let mut ratios = vec![0.0; points.len() / dimension * neighbours.len()];
        for _ in 0..plan.blocks {
            // A lane for each visit, so that no chain's sums depend on the others in its piece.
            let mut visited = vec![[0.0; LANES]; points.len()];
            for lane in 0..LANES {
                WALKING.run(|| block.advance(plan.spacing));
                block.read(points);
                visited.iter_mut().zip(&*points).for_each(|(lanes, &y)| lanes[lane] = y);
            }
            let by_chain = visited.chunks(dimension).zip(ratios.chunks_mut(neighbours.len()));
            by_chain.for_each(|(visited, totals)| neighbours.add_ratios(visited, totals));
        }
        ratios.iter().map(|total| total / (plan.blocks * LANES) as f64).collect()
    }

    fn temper(&self, time: f64) -> Temper {
        Temper { weight: time, pull: (1.0 - time) * self.gaussian.pull }
    }

    /// The change in the log-density over an interval of t.
    fn change(&self, interval: f64) -> Temper {
        Temper { weight: interval, pull: -interval * self.gaussian.pull }
    }

    fn time_at(&self, progress: f64) -> f64 {
        let place = progress * self.stretches();
        let knot = (place as usize).min(self.knots.len() - 2);
        self.knots[knot] + (place - knot as f64) * (self.knots[knot + 1] - self.knots[knot])
    }

    fn start(&self, piece: &Piece) -> Box<dyn Tempered + '_> {
        self.walker.start_tempered(piece.starts, piece.seed, piece.first)
    }

    /// A squad's exact starts, and the tally of at least so many draws.
    fn starts(&self, draws: usize, seed: Seed, work: &mut Work) -> (Vec<f64>, Tally) {
        let seed = seed.child("starts");
        STARTING.run_counting(work, |work| self.gaussian.starts(SQUAD, draws, seed, work))
    }
}

/// Charges the work of walking chains and that of weighing them to their phases, and adds them up.
fn charge(walking: Work, weighing: Work) -> Work {
    WALKING.count(walking);
    ANNEALING.count(weighing);
    walking + weighing
}
