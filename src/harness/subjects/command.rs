//! Ordinary commands as subjects. They know nothing of the protocol.

use std::collections::BTreeSet;
use std::path::{Path, absolute};
use std::sync::Mutex;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Parameter, Params, Result, Value, Work};

use super::checks::CHECKED;
use super::measure::{MeasureKind, loss};
use super::own_parameter::OwnParameter;
use super::program::{DEFAULT_TIME_LIMIT, folder_of};
use super::{Better, Measure, Meter, Outcome, Subject, Trial};
use crate::harness::process::{Limits, Timing, lock, time_command};

pub(crate) const PEAK_BYTES: Measure = Measure::cost("peak_bytes", "bytes").labelled("peak memory");

/// The settings that this process has warmed up, each as its subject, parameters and build.
static WARM: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// In each list of words, `{NAME}` stands for a parameter's value, `{seed}` for the trial's seed
/// and `{build}` for the build that is being measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimedCommand {
    pub name: String,
    /// The program and its arguments. No shell sees them.
    pub command: Vec<String>,
    /// Run before each run of the command, and not timed.
    #[serde(default)]
    pub prepare: Vec<String>,
    /// The untimed runs before a setting's first trial.
    #[serde(default)]
    pub warmup: usize,
    /// Another command, whose output this one's must equal.
    #[serde(default)]
    pub same_output_as: Vec<String>,
    #[serde(default)]
    pub parameters: Vec<OwnParameter>,
    /// What it says of the figures in its last line of output. Any others are fitted as costs,
    /// and have no better direction.
    #[serde(default)]
    pub measures: Vec<OwnMeasure>,
    pub memory_limit_mb: Option<u64>,
    /// Whether several of its trials may run at once. That spoils their times but not their counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub side_by_side: bool,
    /// A profile shows a library's function apart if its name, the path of its source or that of
    /// its library holds one of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_code: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnMeasure {
    pub name: String,
    #[serde(default)]
    pub unit: String,
    pub kind: MeasureKind,
    pub better: Option<Better>,
    #[serde(default)]
    pub timed: bool,
}

impl OwnMeasure {
    fn declaration(&self) -> Measure<'_> {
        let measure = match self.kind {
            MeasureKind::Cost => Measure::cost(&self.name, &self.unit),
            MeasureKind::Rate => Measure::rate(&self.name, &self.unit),
            MeasureKind::Signed => Measure::signed(&self.name, &self.unit),
        };
        Measure { better: self.better.or(measure.better), is_timed: self.timed, ..measure }
    }
}

impl Subject for TimedCommand {
    fn name(&self) -> &str {
        &self.name
    }

    fn about(&self) -> &str {
        "an ordinary command"
    }

    fn unit(&self) -> &str {
        "run"
    }

    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        self.parameters.iter().map(OwnParameter::declaration).collect()
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        let own = self.measures.iter().map(OwnMeasure::declaration);
        [PEAK_BYTES, Self::LEFT_RUNNING, CHECKED].into_iter().chain(own).collect()
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let values = self.placeholders(trial)?;
        let folder = folder_of(trial.base)?;
        let run = |words: &[String]| {
            let time = trial.time_limit.unwrap_or(DEFAULT_TIME_LIMIT);
            let limits = Limits { time, memory_mb: self.memory_limit_mb, output: 1 << 20 };
            time_command(&filled(words, &values), &folder, trial.build.is_some(), &limits)
        };
        let prepare_and_run = || {
            if !self.prepare.is_empty() {
                run(&self.prepare).at(|| "the preparation")?;
            }
            run(&self.command)
        };
        let setting = format!("{:?}", (&self.name, trial.params, trial.build));
        if lock(&WARM).insert(setting) {
            (0..self.warmup).try_for_each(|_| prepare_and_run().map(drop))?;
        }
        let Timing { wall, cpu, left_running, peak_bytes, output, printed } = prepare_and_run()?;
        meter.wall = wall;
        meter.cpu = cpu.max(Duration::from_micros(1));
        let mut outcome = Outcome::new(Work::default(), 1.0)
            .with(PEAK_BYTES.name, peak_bytes as f64)
            .with(Self::LEFT_RUNNING.name, left_running.then_some(1.0));
        let figures = printed.into_iter().filter_map(|(name, value)| Some((name, value.as_f64()?)));
        outcome.printed = figures.collect();
        if self.same_output_as.is_empty() {
            return Ok(outcome);
        }
        // With no new preparation, which might make another input.
        let expected = run(&self.same_output_as).at(|| "`same_output_as`")?.output;
        let fault = (output != expected).then(|| {
            let other = self.same_output_as.join(" ");
            format!("its {} bytes of output differ from the {} of `{other}`", output.0, expected.0)
        });
        Ok(outcome.judged(true, fault))
    }
}

impl TimedCommand {
    /// Recorded, as 1, only by a trial whose command left processes that had to be killed.
    pub const LEFT_RUNNING: Measure<'static> = loss("left_running");

    /// The words of the command and of its preparation, with some parameters' values filled in.
    pub fn words_for(&self, params: &Params) -> Vec<String> {
        let values = OwnParameter::complete(&self.parameters, params);
        filled(&[&self.command[..], &self.prepare].concat(), values.as_ref().unwrap_or(params))
    }

    /// The value of each placeholder.
    fn placeholders(&self, trial: &Trial<'_>) -> Result<Params> {
        let text = |path: &Path| Value::Text(path.to_string_lossy().into_owned());
        let mut values = OwnParameter::complete(&self.parameters, trial.params)?;
        // The command runs in the study's folder, and the trial's paths start from the harness's.
        for name in trial.paths {
            if let Some(path) = values.text(name) {
                values.set(name, text(&absolute(path)?));
            }
        }
        if let Some(build) = trial.build {
            values.set("build", text(build));
        }
        Ok(values.with("seed", trial.input_seed.0.rotate_left(31).rem_euclid(1 << 31) as f64))
    }

    /// Whether any of its words holds `{name}`.
    pub fn uses(&self, name: &str) -> bool {
        let mut words = self.command.iter().chain(&self.prepare).chain(&self.same_output_as);
        words.any(|word| word.contains(&format!("{{{name}}}")))
    }
}

/// Fills in the placeholders in one pass, so that a value is never itself read for placeholders.
fn filled(words: &[String], values: &Params) -> Vec<String> {
    let after_brace = |text: &str| {
        let known = text.split_once('}').and_then(|(name, rest)| Some(values.text(name)? + rest));
        known.unwrap_or_else(|| format!("{{{text}"))
    };
    let fill = |word: &String| match word.split_once('{') {
        Some((start, rest)) => start.to_owned() + &rest.split('{').map(after_brace).join(""),
        None => word.clone(),
    };
    words.iter().map(fill).collect()
}
