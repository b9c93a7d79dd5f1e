//! What a study measures.

mod bodies;
mod built_in;
mod checks;
mod command;
pub(crate) mod counter;
mod experts;
pub(crate) mod function;
mod learning;
pub(crate) mod measure;
mod meter;
mod own_parameter;
mod program;
mod protocol;
mod reference;
mod registry;
mod scoring;
mod steps;

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use shiftbench_base::{Parameter, Params, Phase, Result, Seed, Work};
use shiftbench_learn::Input;
use shiftbench_learn::internal::{LAST_ROUNDS, measured_rounds};

use built_in::BuiltIn;
pub(crate) use command::PEAK_BYTES;
pub(super) use command::TimedCommand;
pub use measure::{Better, Measure};
use measure::{INTEGRALS, WALK_STEPS};
pub use meter::Meter;
pub(super) use meter::cpu_time;
pub(super) use own_parameter::OwnParameter;
pub(super) use program::{DEFAULT_TIME_LIMIT, Program, folder_of};
pub use registry::Registry;

/// Something whose cost a study can measure: a learner, a sampler, an integrator.
///
/// Every registered [`EngineKind`](crate::EngineKind) is one already.
pub trait Subject: Send + Sync {
    /// The name that a study uses.
    fn name(&self) -> &str;

    /// One line on what it does.
    fn about(&self) -> &str;

    /// What its costs are counted per, such as "round".
    fn unit(&self) -> &str;

    /// The type and the default of each parameter that it reads, and which of them are sizes.
    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        Vec::new()
    }

    /// The unit, the kind and the better direction of each figure in [`Outcome::measures`].
    fn declared_measures(&self) -> Vec<Measure<'_>> {
        Vec::new()
    }

    /// The phases that it marks inside the timed part, in the order in which a profile lists them.
    fn phases(&self) -> &[Phase] {
        &[]
    }

    /// Runs one trial, passing whatever should be timed through the meter.
    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome>;
}

/// What a subject is given.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Trial<'a> {
    /// The workload's input.
    pub input: &'a Input,
    /// The parameters of the subject and of the workload.
    pub params: &'a Params,
    /// The source of all of the subject's random numbers.
    pub seed: Seed,
    /// With the names of its files, this tells one input from another.
    pub(super) input_seed: Seed,
    /// The parameters that name files.
    pub(super) paths: &'a [String],
    /// The study's folder.
    pub(super) base: &'a Path,
    /// In a run of two builds, the one that a command is to use.
    pub(super) build: Option<&'a Path>,
    pub(super) time_limit: Option<Duration>,
}

impl Trial<'_> {
    /// The parameter `last_rounds`, which a subject declares if it uses
    /// [`measured_rounds`](Self::measured_rounds).
    pub const LAST_ROUNDS: Parameter<'static> = LAST_ROUNDS;

    /// Which of a game's rounds to time, counted from 0: the `last_rounds` if the study sets that,
    /// and otherwise all. The earlier ones only build the state, so that the cost is that of a round
    /// at T and not the mean of T rounds.
    pub fn measured_rounds(&self, rounds: usize) -> Result<Range<usize>> {
        measured_rounds(self.params, rounds)
    }
}

/// What a subject reports.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The work done in the timed part. None at all means that it was not counted.
    pub work: Work,
    /// How many of its unit that work bought.
    pub units: f64,
    /// Any further figures, by name.
    pub measures: Vec<(&'static str, f64)>,
    /// Why the answer is wrong, if it is. The trial is then kept out of every fit.
    pub fault: Option<String>,
    /// The figures that a command printed, whose names are not known beforehand.
    pub(super) printed: Vec<(String, f64)>,
}

impl Outcome {
    /// A sound outcome with no further figures.
    pub fn new(work: Work, units: f64) -> Self {
        Self { work, units, measures: Vec::new(), fault: None, printed: Vec::new() }
    }

    /// The outcome with one more figure, unless that is `None`.
    pub fn with(mut self, name: &'static str, value: impl Into<Option<f64>>) -> Self {
        self.measures.extend(value.into().map(|value| (name, value)));
        self
    }

    /// Adds the steps and the integrals in its work, if there are any, for each unit.
    fn with_steps_and_integrals(self) -> Self {
        let Self { work, units, .. } = self;
        let per_unit = |count: u64| (count > 0).then_some(count as f64 / units);
        self.with(WALK_STEPS.name, per_unit(work.walk_steps))
            .with(INTEGRALS.name, per_unit(work.integrals))
    }
}
