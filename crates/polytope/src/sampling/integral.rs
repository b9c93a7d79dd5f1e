//! The integral of a log-concave density over a polytope, to a requested error.

use std::sync::Arc;

use shiftbench_base::lanes::LANES;
use shiftbench_base::{Culprit, Result, Seed, SimdLevel, Work, ensure, parallel, progress};
use statrs::statistics::Statistics;

use super::annealing::{LONG_RUN, Path, Plan, Replicates, SQUAD};
use super::neighbours::Neighbours;
use super::phases::{ANNEALING, PREPARING};
use super::starts::Tally;
use super::walks::HitAndRun;
use super::{Density, Target, Walk};
use crate::geometry::{Body, Paraboloid};

/// How to integrate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IntegrateOptions {
    /// The half-width to reach for the 95% interval of the logarithm. The default is 0.1.
    pub error: f64,
    /// The work at which to stop short of that: the rows touched, and 40 for each draw along a
    /// chord. The default of 10¹² takes a few minutes of one core.
    pub budget: f64,
    /// A hit-and-run walk. `Auto` is the coordinate one.
    pub walk: Walk,
    /// The seed.
    pub seed: Seed,
    /// The instruction set.
    pub simd: SimdLevel,
}

impl Default for IntegrateOptions {
    fn default() -> Self {
        Self { error: 0.1, budget: 1e12, walk: Walk::Auto, seed: Seed(0), simd: SimdLevel::best() }
    }
}

/// An estimate of ln ∫ exp f.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Integral {
    /// The logarithm of the integral.
    pub log_value: f64,
    /// The half-width of its 95% interval: more than was asked for only if the budget ran out.
    pub error: f64,
    /// What it cost.
    pub work: Work,
}

impl Integral {
    /// The 95% interval of the logarithm.
    pub fn log_interval(&self) -> [f64; 2] {
        [self.log_value - self.error, self.log_value + self.error]
    }
}

/// Integrates a density over a body by annealed importance sampling, on rayon's threads.
///
/// A flat body has the Euclidean measure of its hull. The cost grows as 1/error², and the result
/// does not depend on the number of threads.
pub fn integrate(body: &Body, density: &Density, options: &IntegrateOptions) -> Result<Integral> {
    progress::begin("Rounding", None);
    let (walker, work) = prepare_walk(body, density, options)?;
    progress::begin("Annealing", None);
    ANNEALING.run(|| Ok(Annealing::new(walker, &[], options, work)?.finish(Company::Alone)?[0]))
}

/// Integrates the exponential of each of several functions over one body, each to the error asked
/// for. A run of them that differ little shares its chains, and is best led by its flattest.
///
/// Each integral comes with the rounded frame of its run, and the first has all of the run's work.
pub fn integrate_each(
    body: &Body,
    exponents: &[&Paraboloid],
    options: &IntegrateOptions,
) -> Result<Vec<(Integral, Arc<Target>)>> {
    let prepare_runs = |(chunk, mut rest): (usize, &[&Paraboloid])| {
        let mut runs = Vec::new();
        while let [first, others @ ..] = rest {
            let seed = options.seed.index(chunk).index(runs.len());
            let options = IntegrateOptions { seed, ..*options };
            let (walker, work) = prepare_walk(body, &Density::of((*first).clone()), &options)?;
            let run = ANNEALING.run(|| Annealing::new(walker, others, &options, work))?;
            rest = &others[run.path.neighbours.len()..];
            runs.push(run);
        }
        Ok(runs)
    };
    let runs = parallel::try_map(exponents.chunks(LONGEST_RUN).enumerate(), prepare_runs)?;
    let finish = |run: Annealing| {
        let target = Arc::new(run.path.walker.target.clone());
        let integrals = ANNEALING.run(|| run.finish(Company::AmongOthers))?;
        Ok(Vec::from_iter(integrals.into_iter().map(|integral| (integral, target.clone()))))
    };
    Ok(parallel::try_map(runs.into_iter().flatten(), finish)?.into_iter().flatten().collect())
}

/// The hit-and-run walk that `options` name, rounded for a density, and what that cost.
fn prepare_walk(
    body: &Body,
    density: &Density,
    options: &IntegrateOptions,
) -> Result<(HitAndRun, Work)> {
    let mut work = Work::default();
    let walker = PREPARING.run_counting(&mut work, |work| {
        HitAndRun::new(options.walk, Target::new(body, density, work)?, options.simd)
    });
    Ok((walker?, work))
}

/// The most integrals that share their chains. Longer lists are divided among the threads.
const LONGEST_RUN: usize = 256;
/// Bounds the memory, whatever the error and the budget.
const MAX_SQUADS: f64 = 1e4;
/// The fewest steps along the path.
const LEAST_STEPS: f64 = 4.0;
/// Chains whose log-weights vary by more than this lag far behind the path, and understate what it
/// takes to keep up.
const LAGGING: f64 = 2.0;
/// The standard errors that the error is planned to be. Aiming a little under it makes a second
/// batch rare, and with it the bias of stopping when the spread happens to look small.
const AIM: f64 = 2.2;
/// The walk is taken to need at least this share of the ideal steps, in case the calibration has
/// missed the tails.
const LEAST_OF_IDEAL: f64 = 0.4;
/// Chains that take this many steps in all between two knots meet the tails themselves, and their
/// spread calls for another batch if one is needed. Twice the calibrated steps are then caution
/// enough, where the share of the ideal steps can be ten times as many.
const STEPS_THAT_MEET_TAILS: f64 = 500.0;
/// Weights with this relative variance are close to normal, so the interval holds for few chains.
const EVEN: f64 = 0.06;
/// More chains on a faster path can share more threads, and their number makes up for their skew.
/// At 0.5, a rare large weight can cost ten times the planned work on a random body.
const SKEWED: f64 = 0.2;
/// The most squads of each of those kinds. Each can be divided among four threads.
const EVEN_SQUADS: f64 = 64.0;
const SKEWED_SQUADS: f64 = 16.0;
/// The squads that are enough to estimate a variance, where no threads are waiting for more.
const ENOUGH_SQUADS: f64 = 6.0;
/// Starting a squad costs about as much as this many steps in a few dimensions.
const STEPS_WORTH_A_SQUAD: f64 = 16.0;
/// A batch adds at most this share of the squads so far. The variance that one large weight shows
/// falls with the square of their number, so it overstates what is missing.
const GROWTH: f64 = 0.5;

/// Whether an integral has the threads to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Company {
    /// A long one is then split into enough chains to occupy them, which adds a little work.
    Alone,
    /// It is one of many, which occupy the threads already.
    AmongOthers,
}

/// An integral whose preliminary runs have been made.
struct Annealing {
    path: Path,
    /// The steps at which log-weights have a variance of 1. The variance falls as 1/steps.
    unit_steps: f64,
    /// What the calibration's draws from the Gaussian showed.
    tally: Tally,
    /// Its budget is what is left.
    options: IntegrateOptions,
    work: Work,
}

impl Annealing {
    /// Finds the path, the steps that it takes, and the `candidates` that are its neighbours.
    fn new(
        walker: HitAndRun,
        candidates: &[&Paraboloid],
        options: &IntegrateOptions,
        mut work: Work,
    ) -> Result<Self> {
        let IntegrateOptions { error, mut budget, seed, .. } = *options;
        ensure!(
            error > 0.0 && error.is_finite(),
            "the error must be a positive number, not {error}"
        );
        ensure!(budget > 0.0, "the budget must be a positive number, not {budget}");
        if 100.0 * f64::EPSILON * walker.target.log_peak.abs() > error.max(1e-3) {
            return Err(
                Culprit::Density.ill_conditioned("the log-density is too large for that error")
            );
        }
        let mut path = Path::survey(walker, seed.child("survey"), &mut work)?;
        let mut steps = 2.0 * path.ideal_steps();
        let trial = loop {
            steps = steps.min(budget / path.squad_cost() / 16.0).max(LEAST_STEPS).ceil();
            let plan = Plan { steps: steps as usize, ..Plan::default() };
            let seed = seed.child("calibration").index(plan.steps);
            let trial = path.run(2, plan, seed)?;
            work += trial.work;
            budget -= 2.0 * steps * path.squad_cost();
            let variance = trial.log_weights.iter().variance();
            if variance < LAGGING || 32.0 * steps * path.squad_cost() > budget {
                break trial;
            }
            steps *= variance.min(16.0);
        };
        path.neighbours = ANNEALING.run_counting(&mut work, |work| {
            Neighbours::among(candidates, &path.walker, &trial.ends, work)
        });
        let tally = trial.tally;
        let unit_steps = steps * trial.log_weights.variance();
        let options = IntegrateOptions { budget, ..*options };
        Ok(Self { path, unit_steps, tally, options, work })
    }

    /// Runs chains until the target's integral, and then each neighbour's, is within its error.
    fn finish(self, company: Company) -> Result<Vec<Integral>> {
        let IntegrateOptions { error, mut budget, seed, .. } = self.options;
        let (mut squads, plan) = self.plan(company);
        // An even number of squads keeps two threads busy to the end.
        let multiple = if squads > ENOUGH_SQUADS { 2.0 } else { 1.0 };
        let mut replicates = Replicates::default();
        let mut integrals = Vec::new();
        for batch in 0.. {
            let seed = seed.child("batch").index(batch);
            replicates = replicates.merge(self.path.run(squads as usize, plan, seed)?);
            budget -= squads * self.cost(plan);
            integrals = self.estimates(&replicates);
            let widest = integrals.iter().map(|integral| integral.error).fold(0.0, f64::max);
            let widest = widest.max(integrals[0].error / self.shared_part().sqrt());
            let done = (replicates.log_weights.len() / SQUAD) as f64;
            let missing = done * ((widest / error).powi(2) - 1.0).min(GROWTH);
            let affordable = (budget / self.cost(plan)).floor();
            squads = (multiple * (missing / multiple).ceil()).min(affordable);
            if squads < 1.0 || done > MAX_SQUADS {
                break;
            }
        }
        integrals[0].work += self.work + replicates.work;
        Ok(integrals)
    }

    /// The part of the allowed variance that the target's own integral may have. Its neighbours
    /// share that error, where the errors of separate integrals would partly cancel in a sum.
    fn shared_part(&self) -> f64 {
        (1.0 + self.path.neighbours.len() as f64).sqrt().recip()
    }

    /// How many squads to run at first, and what each is to do.
    fn plan(&self, company: Company) -> (f64, Plan) {
        let Self { path, tally, .. } = self;
        let allowed = (self.options.error.min(1.0) / AIM).powi(2);
        let variance = self.shared_part() * allowed;
        let enough =
            (STEPS_THAT_MEET_TAILS * path.stretches() * variance).max(2.0 * self.unit_steps);
        let unit_steps = self.unit_steps.max(enough.min(LEAST_OF_IDEAL * path.ideal_steps()));
        let unit_draws = tally.variance() * tally.draws;
        // Two costs that each fall as 1/variance are least if they share it as their square roots.
        let starting = (path.gaussian.draw_cost * unit_draws).sqrt();
        let walking = (path.walker.step_cost() * unit_steps).sqrt();
        let start_part = (starting / (starting + walking)).clamp(0.02, 0.9);
        // The relative variance that the weights may have, for each squad that is run.
        let per_squad = (1.0 - start_part) * variance * SQUAD as f64;

        let is_long = unit_steps * path.squad_cost() / per_squad > LONG_RUN;
        let squads = if is_long && company == Company::Alone {
            let even = (EVEN / per_squad).min(EVEN_SQUADS);
            2.0 * (0.5 * (SKEWED / per_squad).min(SKEWED_SQUADS).max(even)).round()
        } else {
            (EVEN.min(unit_steps / STEPS_WORTH_A_SQUAD) / per_squad).min(ENOUGH_SQUADS).round()
        };
        // Each chain gives whole blocks of points. Fewer squads make up for rounding those up.
        let points = self.path.neighbours.points_for(allowed - variance);
        let squad_blocks = points / (SQUAD * LANES) as f64;
        let fitting = (squad_blocks / (squad_blocks / squads.max(2.0)).ceil()).ceil();
        let squads = if points > 0.0 { fitting } else { squads }.max(2.0);
        let steps = unit_steps / (squads * per_squad).ln_1p();
        let draws = unit_draws / (start_part * variance * squads);
        let points = points / (squads * SQUAD as f64);
        // The steps that the walk takes to forget a point.
        let memory = (unit_steps / path.ideal_steps()).max(1.0);

        let cost = (steps + memory * points) * path.squad_cost() + draws * path.gaussian.draw_cost;
        let scale = (self.options.budget / (squads * cost)).clamp(1e-100, 1.0);
        let blocks = (scale * points / LANES as f64).ceil();
        let plan = Plan {
            draws: (scale * draws).ceil() as usize,
            steps: (scale * steps).max(LEAST_STEPS).ceil() as usize,
            blocks: blocks as usize,
            spacing: (memory * scale * points / (blocks.max(1.0) * LANES as f64)).ceil() as usize,
        };
        (squads, plan)
    }

    /// What a squad costs, in the units of the budget.
    fn cost(&self, plan: Plan) -> f64 {
        let steps = plan.steps + plan.blocks * LANES * plan.spacing;
        let draws = (plan.draws as f64).max(SQUAD as f64 / self.tally.share());
        steps as f64 * self.path.squad_cost() + draws * self.path.gaussian.draw_cost
    }

    /// The target's integral and then each neighbour's, with no work charged yet.
    fn estimates(&self, replicates: &Replicates) -> Vec<Integral> {
        let Replicates { log_weights, ratios, tally, .. } = replicates;
        let Path { walker: HitAndRun { target, .. }, gaussian, neighbours, .. } = &self.path;
        let chains = log_weights.len() as f64;
        // Student's, to 0.001 from two squads on. The exact one costs more than a small integral.
        let quantile = 1.96 + 2.46 / (chains - 1.0);
        let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights: Vec<f64> = log_weights.iter().map(|log| (log - top).exp()).collect();
        let log_start = target.frame.log_scale + gaussian.log_integral() + tally.share().ln();
        // A sample that has missed its rare large weights looks too even. Their logarithms do not.
        let lognormal = log_weights.variance().min(100.0).exp_m1();
        let unseen = (lognormal - mean_and_spread(&weights).1).max(0.0);
        let estimate = |log_peak: f64, weights: &[f64]| {
            let (mean, seen) = mean_and_spread(weights);
            Integral {
                log_value: log_peak + log_start + top + mean.ln(),
                error: quantile * ((seen + unseen) / chains + tally.variance()).sqrt(),
                work: Work::integrals(1),
            }
        };
        let of_neighbour = |(index, &log_peak): (usize, &f64)| {
            let ratios = ratios[index..].iter().step_by(neighbours.len());
            let weights = ratios.zip(&weights).map(|(ratio, weight)| ratio * weight);
            estimate(log_peak, &Vec::from_iter(weights))
        };
        let neighbours = neighbours.log_peaks.iter().enumerate().map(of_neighbour);
        [estimate(target.log_peak, &weights)].into_iter().chain(neighbours).collect()
    }
}

/// The mean of some weights, and their variance as a share of its square.
fn mean_and_spread(weights: &[f64]) -> (f64, f64) {
    let count = weights.len() as f64;
    let mean = weights.iter().sum::<f64>() / count;
    let squares: f64 = weights.iter().map(|weight| (weight - mean).powi(2)).sum();
    (mean, squares / (count - 1.0) / mean.powi(2))
}
