//! Seeded inputs for studies: streams for the learners, and bodies for the samplers.
//!
//! ```
//! use shiftbench_learn::{Input, Params, Seed, Workload};
//!
//! let knapsack = Workload::BUILT_IN.iter().find(|workload| workload.name == "knapsack").unwrap();
//! let input = (knapsack.generate)(&Params::default().with("T", 50.0), Seed(1))?;
//! assert!(matches!(input, Input::Stream(stream) if stream.rounds() == 50));
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

mod adversaries;
mod bodies;
pub(crate) mod clustering;
pub(crate) mod files;
mod knapsack;
mod losses;
mod partitions;
mod peaks;
mod prices;
#[cfg(test)]
mod tests;
mod traps;

use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::{Parameter, Params, Result, Rng, Seed, ensure};
use shiftbench_polytope::{Density, Polytope};

use crate::payoff::{ExactWidths, Losses, Stream};

/// What a trial works on.
#[derive(Clone, Debug)]
pub enum Input {
    /// Payoffs to learn from.
    Stream(Stream),
    /// Step functions on [0, 1) whose pieces may be too narrow for `f64`.
    Keyed {
        /// The payoffs, with keys for breakpoints.
        stream: Stream,
        /// The widths between the keys.
        widths: ExactWidths,
    },
    /// Losses of finitely many experts.
    Losses(Losses),
    /// A density to sample or integrate.
    Body {
        /// Its support.
        polytope: Polytope,
        /// The density.
        density: Density,
        /// The logarithm of its integral, if that is known.
        log_integral: Option<f64>,
    },
    /// No input, for a subject that makes its own.
    Nothing,
}

/// A named family of inputs.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The name that a study uses.
    pub name: &'static str,
    /// One line on what it makes.
    pub about: &'static str,
    /// The parameters that it reads.
    pub parameters: &'static [Parameter<'static>],
    /// Makes one input. The same parameters and seed must give the same one.
    pub generate: fn(&Params, Seed) -> Result<Input>,
}

impl Workload {
    /// The workloads that come with the crate.
    pub const BUILT_IN: &[Self] = &[
        peaks::RANDOM_STEPS,
        peaks::PEAKS,
        peaks::SLOPES,
        knapsack::KNAPSACK,
        clustering::CLUSTERING,
        adversaries::HALVING,
        adversaries::LOWER_BOUND,
        partitions::FIXED_PARTITION,
        partitions::DISPERSED_PARTITION,
        partitions::FRESH_CUTS,
        prices::PRICING,
        prices::TARIFFS,
        traps::TRAPS,
        losses::ALTERNATING,
        losses::COIN_FLIPS,
        losses::GAP,
        losses::LEADERS,
        bodies::CUBE,
        bodies::SIMPLEX,
        bodies::RANDOM_BODY,
        files::STREAM_FILE,
        files::LOSSES_FILE,
        files::POLYTOPE_FILE,
        Self::NOTHING,
    ];

    /// The workload of a subject that makes its own input.
    pub const NOTHING: Self = Self {
        name: "none",
        about: "no input, for a command; an experiment that names no workload has this one",
        parameters: &[],
        generate: |_, _| Ok(Input::Nothing),
    };

    /// Whether it declares a parameter of this name.
    pub fn reads(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.name == name)
    }
}

/// The rounds of a step stream or a loss table.
const HORIZON: Parameter = horizon_up_to(50_000_000).with_default(1024.0);
const PHASES: Parameter = Parameter::count("phases", 1..=50_000_000);
const ENVIRONMENTS: Parameter = Parameter::count("peaks", 1..=50_000_000);

// The learners read these three as well.

/// The most stretches that the comparator plays.
#[doc(hidden)]
pub const SHIFTS: Parameter =
    Parameter::count("shifts", 1..=1 << 40).with_default(2.0).labelled("stretches, s");
/// The most distinct points that the comparator plays.
#[doc(hidden)]
pub const SPARSITY: Parameter =
    Parameter::count("sparsity", 1..=1 << 40).labelled("distinct points, m");
pub(crate) const BETA: Parameter =
    Parameter::number_in("beta", 0.0..=1.0).with_default(0.5).labelled("dispersion exponent, β");

const fn horizon_up_to(most: usize) -> Parameter<'static> {
    Parameter::count("T", 1..=most).size().labelled("rounds, T")
}

const fn dimension_up_to(most: usize) -> Parameter<'static> {
    Parameter::count("d", 1..=most).size_with_power(2.0).labelled("dimension, d")
}

/// Equal stretches of rounds, which take turns among some environments.
struct Phases {
    horizon: usize,
    phases: usize,
    peaks: usize,
    seed: Seed,
}

impl Phases {
    /// Unless they are given, there are as many phases and peaks as the comparator has.
    fn new(params: &Params, horizon: usize, seed: Seed) -> Result<Self> {
        let phases = params.optional_count(PHASES)?.unwrap_or(params.count_of(SHIFTS)?);
        let phases = phases.min(horizon);
        let peaks = params.optional_count(ENVIRONMENTS)?.or(params.optional_count(SPARSITY)?);
        let peaks = peaks.unwrap_or(phases).min(phases);
        Ok(Self { horizon, phases, peaks, seed })
    }

    fn environment(&self, round: usize) -> usize {
        round * self.phases / self.horizon % self.peaks
    }

    /// The same numbers in every round of one environment.
    fn rng(&self, round: usize) -> Rng {
        self.seed.index(self.environment(round)).rng()
    }
}

/// Refuses a workload of more numbers than this, which would take gigabytes.
fn check_numbers(count: usize) -> Result<()> {
    ensure!(count <= 200_000_000, "the workload would hold {count} numbers; the limit is 2e8");
    Ok(())
}

fn random_direction(dimension: usize, rng: &mut Rng) -> Vec<f64> {
    let normal = DMatrix::from_fn(dimension, 1, |_, _| rng.sample::<f64, _>(StandardNormal));
    normal.normalize().as_slice().to_vec()
}

/// An orthogonal matrix, uniform among all of them.
fn random_rotation(dimension: usize, rng: &mut Rng) -> DMatrix<f64> {
    // nalgebra makes the diagonal of R non-negative, which is what makes Q uniform.
    DMatrix::from_fn(dimension, dimension, |_, _| rng.sample(StandardNormal)).qr().q()
}
