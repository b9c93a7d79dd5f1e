//! The study file.

mod check_questions;
mod choices;
mod criterion;
mod declarations;
mod experiment;
mod names;
mod plan;
mod questions;
mod shard;
mod source;
mod validate;

use std::io;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use shiftbench_base::{Locate, Result, ensure, invalid, text};

pub(crate) use self::choices::{History, SizeRange};
pub(crate) use self::criterion::Criterion;
use self::declarations::Declarations;
use self::experiment::Threads;
pub(crate) use self::experiment::{BUILD, BUILDS, Experiment, List};
pub(crate) use self::names::file_stem;
pub(super) use self::names::{CPU, IDENTITY, MESSAGE, is_word};
pub(super) use self::plan::with_base;
pub(crate) use self::plan::{Due, Setting};
pub(crate) use self::questions::{Figure, Frontier, JointModel, Profile, Selection, StudyClaim};
pub(crate) use self::shard::Shard;
use self::source::Lines;
use super::subjects::{Program, Registry, Subject, TimedCommand};

/// The version of the study format that this build writes and the newest that it reads.
const FORMAT: u32 = 1;

/// Experiments to run, claims to judge on them, and figures to draw from them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Study {
    #[serde(default = "one")]
    pub format: u32,
    pub name: String,
    #[serde(default)]
    pub about: String,
    #[serde(default = "five")]
    pub repetitions: usize,
    /// Seconds for each trial.
    pub time_limit: Option<f64>,
    #[serde(default)]
    pub programs: Vec<Program>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<TimedCommand>,
    #[serde(default)]
    pub experiments: Vec<Experiment>,
    #[serde(default)]
    pub claims: Vec<StudyClaim>,
    #[serde(default)]
    pub models: Vec<JointModel>,
    #[serde(default)]
    pub figures: Vec<Figure>,
    #[serde(default)]
    pub frontiers: Vec<Frontier>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<Profile>,
    /// The names of the figures with which the report opens.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key_figures: Vec<String>,
    #[serde(skip)]
    lines: Lines,
    /// Filled in by [`Study::declare`], and stored with the results.
    #[serde(default, skip_serializing_if = "Declarations::is_empty")]
    declared: Declarations,
}

fn one() -> u32 {
    1
}

fn five() -> usize {
    5
}

impl Study {
    /// The names and texts of the built-in studies.
    pub const BUILT_IN: [(&str, &str); 10] = [
        ("claims", include_str!("../../../studies/claims.toml")),
        ("claims-full", include_str!("../../../studies/claims-full.toml")),
        ("engines", include_str!("../../../studies/engines.toml")),
        ("regret", include_str!("../../../studies/regret.toml")),
        ("feedback", include_str!("../../../studies/feedback.toml")),
        ("clustering", include_str!("../../../studies/clustering.toml")),
        ("perturbations", include_str!("../../../studies/perturbations.toml")),
        ("threads", include_str!("../../../studies/threads.toml")),
        ("samplers", include_str!("../../../studies/samplers.toml")),
        ("calibration", include_str!("../../../studies/calibration.toml")),
    ];

    pub fn built_in(name: &str) -> Result<&'static str> {
        let known = || Self::BUILT_IN.map(|(name, _)| name).join(", ");
        let found = Self::BUILT_IN.iter().find(|(known, _)| *known == name);
        found.map(|(_, text)| *text).ok_or_else(|| invalid!("no study `{name}`: try {}", known()))
    }

    /// The built-in study of this name, or else the file at this path.
    pub fn load(source: &Path) -> Result<Self> {
        match Self::built_in(&source.to_string_lossy()) {
            Ok(text) => Self::parse(text),
            Err(error) if source.extension().is_none() && !source.exists() && source != "-" => {
                Err(error)
            }
            Err(_) => Self::parse(&text::read(source)?).at(|| source.display()),
        }
    }

    /// The study as a file that can be edited and run.
    pub fn to_toml(&self) -> Result<String> {
        let mut bare = Self { declared: Declarations::default(), ..self.clone() };
        bare.experiments.iter_mut().for_each(|experiment| experiment.has_builds = false);
        // By way of JSON, so that a study needs only the serialiser that writes a manifest.
        let json = serde_json::to_string_pretty(&bare).map_err(io::Error::from)?;
        let mut keys = serde_json::from_str(&json).map_err(io::Error::from)?;
        remove_nulls(&mut keys);
        toml::to_string(&keys).map_err(|why| invalid!("cannot write the study: {why}"))
    }

    /// Replaces "all" by counts from 1 to `most`: each up to 4, and then the powers of two.
    pub fn resolve_threads(&mut self, most: usize) {
        for experiment in &mut self.experiments {
            if let Some(threads @ Threads::All) = &mut experiment.threads {
                let counts = (1..=most).filter(|&n| n <= 4 || n.is_power_of_two() || n == most);
                *threads = Threads::Counts(List::Many(counts.collect()));
            }
        }
    }

    /// One of the study's programs or commands, or else a registered subject.
    pub fn subject<'a>(&'a self, name: &str, registry: &'a Registry) -> Result<&'a dyn Subject> {
        let own = self.outside_subjects().find(|subject| subject.name() == name);
        own.map_or_else(|| registry.subject(name), Ok)
    }

    fn outside_subjects(&self) -> impl Iterator<Item = &dyn Subject> {
        let programs = self.programs.iter().map(|program| program as &dyn Subject);
        programs.chain(self.commands.iter().map(|command| command as &dyn Subject))
    }

    /// Whether a subject is one of the study's programs or commands.
    pub fn is_outside(&self, name: &str) -> bool {
        self.outside_subjects().any(|subject| subject.name() == name)
    }

    pub fn command(&self, name: &str) -> Option<&TimedCommand> {
        self.commands.iter().find(|command| command.name == name)
    }

    pub fn is_command(&self, name: &str) -> bool {
        self.command(name).is_some()
    }

    /// The name of each experiment's every subject.
    pub fn subject_names(&self) -> impl Iterator<Item = &String> {
        self.experiments.iter().flat_map(|experiment| experiment.subject.items())
    }

    /// Every experiment's settings, in order.
    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        self.experiments.iter().flat_map(Experiment::settings)
    }

    /// Whether an experiment's trials each need the machine to themselves. A command may use every
    /// core, and its preparation may write the same files as another's.
    pub fn runs_alone(&self, experiment: &Experiment) -> bool {
        experiment.threads.is_some() || self.commands_of(experiment).any(|own| !own.side_by_side)
    }

    /// Those of an experiment's subjects that are commands.
    pub fn commands_of(&self, experiment: &Experiment) -> impl Iterator<Item = &TimedCommand> {
        experiment.subject.items().iter().filter_map(|name| self.command(name))
    }

    /// Whether an experiment's trials each have one thread, whose CPU time is their whole cost.
    pub fn runs_on_one_thread(&self, experiment: &str) -> bool {
        self.experiment(experiment)
            .is_ok_and(|own| own.threads.is_none() && self.commands_of(own).next().is_none())
    }

    /// Whether all its subjects are commands whose instructions are counted in every trial. Those
    /// are then its measure of cost, in place of time.
    pub fn counts_every_command(&self) -> bool {
        self.experiments.iter().all(|experiment| experiment.instructions)
            && self.subject_names().all(|name| self.is_command(name))
    }

    /// Has every experiment measure both builds. The run is then a comparison, so it drops the
    /// study's claims, models, profiles and figures. It counts instructions only if they are what
    /// it compares.
    pub fn add_builds(&mut self) -> Result<()> {
        let sets_build = self.experiments.iter().any(|experiment| experiment.sets(BUILD));
        ensure!(!sets_build, "with two builds, no parameter can be called `{BUILD}`");
        for name in self.subject_names().filter(|name| self.is_outside(name)) {
            ensure!(
                self.command(name).is_some_and(|command| command.uses(BUILD)),
                "`{name}` would be the same in both builds: it must be a command that holds {{build}}"
            );
        }
        self.experiments.iter_mut().for_each(|experiment| experiment.has_builds = true);
        self.declared.run_each_trial_once(self.counts_every_command());
        (self.claims, self.models, self.figures, self.frontiers) = Default::default();
        (self.profiles, self.key_figures) = Default::default();
        self.check_size()
    }

    pub fn repetitions_of(&self, experiment: &Experiment) -> usize {
        experiment.repetitions.unwrap_or(self.repetitions)
    }

    pub fn time_limit_of(&self, experiment: &Experiment) -> Option<Duration> {
        Duration::try_from_secs_f64(experiment.time_limit.or(self.time_limit)?).ok()
    }

    pub fn experiment(&self, name: &str) -> Result<&Experiment> {
        let found = self.experiments.iter().find(|experiment| experiment.name == name);
        found.ok_or_else(|| invalid!("no experiment `{name}`"))
    }

    /// The part of an experiment that a claim or a figure is about.
    pub fn part(&self, name: &str, only: &Selection) -> Result<Experiment> {
        let whole = self.experiment(name)?.clone();
        only.iter().try_fold(whole, |part, (name, values)| part.keeping(name, values.items()))
    }

    /// Whether both ask for the same trials, whatever they go on to ask of the results.
    pub fn measures_the_same_as(&self, other: &Self) -> bool {
        self.name == other.name
            && self.repetitions == other.repetitions
            && self.time_limit == other.time_limit
            && self.programs == other.programs
            && self.commands == other.commands
            && self.experiments == other.experiments
    }
}

/// TOML has no null, and leaves such a key out.
fn remove_nulls(json: &mut Json) {
    if let Some(keys) = json.as_object_mut() {
        keys.retain(|_, value| !value.is_null());
        keys.values_mut().for_each(remove_nulls);
    }
    json.as_array_mut().into_iter().flatten().for_each(remove_nulls);
}
