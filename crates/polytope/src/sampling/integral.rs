//! The integral of a log-concave density over a polytope, to a requested error.

use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Culprit, Result, Seed, SimdLevel, Work, ensure, progress, t_quantile};
use statrs::statistics::Statistics;

use super::annealing::{LONG_RUN, Path, Replicates, SQUAD};
use super::phases::{ANNEALING, PREPARING};
use super::walks::{Annealer, hit_and_run};
use super::{Density, Target, Walk};
use crate::geometry::Body;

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
    let mut work = Work::default();
    progress::begin("Rounding", None);
    let walker = PREPARING.run_counting(&mut work, |work| {
        hit_and_run(options.walk, Target::new(body, density, work)?, options.simd)
    })?;
    progress::begin("Annealing", None);
    let integral = integrate_target(&*walker, options, Company::Alone)?;
    Ok(Integral { work: work + integral.work, ..integral })
}

/// The share of the variance that goes to the Gaussian's mass inside the body.
const START_SHARE: f64 = 0.2;
/// The squads in a long integral. Each can be divided in four, so they can occupy 64 threads.
const SHARED_SQUADS: f64 = 16.0;
/// Bounds the memory, whatever the error and the budget.
const MAX_SQUADS: f64 = 1e5;

/// Whether an integral has the threads to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Company {
    /// A long one is then split into enough chains to occupy them, which can double its work.
    Alone,
    /// It is one of many, which occupy the threads already.
    AmongOthers,
}

/// As [`integrate`], for a walk whose target has been prepared.
pub fn integrate_target(
    walker: &dyn Annealer,
    options: &IntegrateOptions,
    company: Company,
) -> Result<Integral> {
    ANNEALING.run(|| anneal(walker, options, company))
}

fn anneal(walker: &dyn Annealer, options: &IntegrateOptions, company: Company) -> Result<Integral> {
    let IntegrateOptions { error, budget, seed, .. } = *options;
    ensure!(error > 0.0 && error.is_finite(), "the error must be a positive number, not {error}");
    ensure!(budget > 0.0, "the budget must be a positive number, not {budget}");
    let target = walker.target();
    if 100.0 * f64::EPSILON * target.log_peak.abs() > error.max(1e-3) {
        return Err(Culprit::Density.ill_conditioned("the log-density is too large for that error"));
    }
    let mut work = Work::default();
    let path = Path::survey(walker, options.simd, seed.child("survey"), &mut work)?;
    // The budget in steps of a whole squad.
    let mut allowance = budget / path.squad_cost();

    // Aiming a little under the error makes a second batch rare, and with it the bias of
    // stopping when the spread happens to look small.
    let variance = (error.min(1.0) / 2.1).powi(2);
    let unit_steps = calibrate(&path, &mut allowance, seed.child("calibration"), &mut work)?;
    let (squads, steps) = plan(&path, error, variance, unit_steps, company);
    // Each try at a start costs about what a step does.
    let tries = 1.0 / (START_SHARE * variance);
    let shortfall = (allowance / (squads * steps + tries / SQUAD as f64)).clamp(0.0, 1.0);
    let mut squads = (squads * shortfall.sqrt()).max(2.0).ceil();
    let steps = (steps * shortfall.sqrt()).min(allowance / squads).max(4.0).ceil();
    let tries = (tries * shortfall / squads).ceil().max(1.0);

    let mut replicates = Replicates::default();
    for batch in 0.. {
        let seed = seed.child("batch").index(batch);
        replicates.absorb(path.run(squads as usize, steps as usize, tries as usize, seed)?);
        let squad_cost = steps + tries / SQUAD as f64;
        allowance -= squads * squad_cost;
        let done = (replicates.log_weights.len() / SQUAD) as f64;
        let missing = done * ((half_width(&replicates) / error).powi(2) - 1.0);
        squads = (1.1 * missing).min(3.0 * done).ceil().min((allowance / squad_cost).floor());
        if squads < 1.0 || done > MAX_SQUADS {
            break;
        }
    }
    let chains = replicates.log_weights.len() as f64;
    let log_ratio = log_sum_exp(replicates.log_weights.iter().copied()) - chains.ln();
    let log_start =
        path.gaussian.log_integral() + (replicates.inside as f64 / replicates.tried as f64).ln();
    Ok(Integral {
        log_value: target.log_peak + target.frame.log_scale + log_start + log_ratio,
        error: half_width(&replicates),
        work: work + replicates.work + Work::integrals(1),
    })
}

/// How many squads to run, and in how many steps, for an estimate with this `variance`. In
/// `unit_steps`, a squad's log-weights have a variance of 1.
fn plan(path: &Path, error: f64, variance: f64, unit_steps: f64, company: Company) -> (f64, f64) {
    let per_squad = (1.0 - START_SHARE) * variance * SQUAD as f64;
    // The floor is for when the calibration, too, has missed the tails.
    let steps_for = |spread: f64| (unit_steps / spread).max(2.0 * path.ideal_steps());
    // Weights this even are close to normal, so the interval holds; and a finer error gets a
    // slower path as well as more chains.
    let even = 1.2 * error.min(0.1);
    let slow = ((even / per_squad).clamp(2.0, MAX_SQUADS), steps_for(even));
    // More chains on a faster path can share more threads. Their weights are more skewed, which
    // their number makes up for.
    let skewed = (SHARED_SQUADS * per_squad).ln_1p().min(0.4);
    let fast = ((skewed.exp_m1() / per_squad).round().max(2.0), steps_for(skewed));

    let is_long = unit_steps * path.squad_cost() / per_squad > LONG_RUN;
    let pays = company == Company::Alone || fast.0 * fast.1 < slow.0.ceil() * slow.1;
    if is_long && skewed > even && pays { fast } else { slow }
}

/// The steps at which log-weights have a variance of 1. The variance falls as 1/steps.
fn calibrate(path: &Path, allowance: &mut f64, seed: Seed, work: &mut Work) -> Result<f64> {
    let mut steps = path.ideal_steps();
    loop {
        steps = steps.min(*allowance / 16.0).max(4.0).ceil();
        let trial = path.run(2, steps as usize, 0, seed.index(steps as usize))?;
        *work += trial.work;
        *allowance -= 2.0 * steps;
        let variance = trial.log_weights.variance();
        // Chains that lag far behind the path understate what it takes to keep up.
        if variance < 3.0 || 32.0 * steps > *allowance {
            return Ok(steps * variance);
        }
        steps *= (variance / 1.5).min(16.0);
    }
}

/// The half-width of the 95% interval of the logarithm.
fn half_width(replicates: &Replicates) -> f64 {
    let logs = &replicates.log_weights;
    let chains = logs.len() as f64;
    let total = log_sum_exp(logs.iter().copied());
    let seen = logs.iter().map(|log| chains * (log - total).exp()).variance();
    // A sample that has missed its rare large weights looks too even. Their logarithms do not.
    let lognormal = logs.variance().min(100.0).exp_m1();
    // Never quite certain of the mass inside, even if no draw fell outside.
    let outside = (replicates.tried - replicates.inside) as f64 + 1.0;
    let start = outside / (replicates.inside as f64 * replicates.tried as f64);
    t_quantile(chains - 1.0) * (seen.max(lognormal) / chains + start).sqrt()
}
