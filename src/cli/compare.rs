//! `shiftbench compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use shiftbench_base::{Result, ensure};

use super::gate;
use super::output::{print, print_tables, warn};
use crate::harness::{BUILDS, Better, INSTRUCTIONS, Run, Study};
use crate::report::{Comparison, Side};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder of the run to compare with, or another tool's results
    base: PathBuf,
    /// The new run or results [default: BASE, with --subjects or for a run of two builds]
    new: Option<PathBuf>,
    /// Compare subject A of BASE with subject B of NEW
    #[arg(long, value_name = "A,B", value_parser = two_names)]
    subjects: Option<[String; 2]>,
    #[command(flatten)]
    gate: Gate,
}

/// What to compare, when to fail, and how to print.
#[derive(Args)]
pub(super) struct Gate {
    /// The column of trials.csv to compare [default: instructions if the study counts those of its
    /// commands, and otherwise both time and wall_seconds]
    #[arg(long)]
    measure: Option<String>,
    /// For the gate: the direction in which the measure improves [default: as the study declares]
    #[arg(long, value_name = "lower|higher", value_parser = direction, requires = "measure")]
    better: Option<Better>,
    /// Exit with 3 if the measure is clearly worse and by more than this, or if trials are missing,
    /// newly wrong or newly failing
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// Print the comparison as one JSON object
    #[arg(long)]
    json: bool,
    /// Print the comparison as Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn two_names(text: &str) -> Result<[String; 2], &'static str> {
    let (first, second) = text.split_once(',').ok_or("expected two names and a comma")?;
    Ok([first, second].map(|name| name.trim().into()))
}

fn direction(text: &str) -> Result<Better, &'static str> {
    match text {
        "lower" => Ok(Better::Lower),
        "higher" => Ok(Better::Higher),
        _ => Err("expected lower or higher"),
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..1e9).contains(number)).ok_or("expected a percentage from 0")
}

pub(super) fn main(Arguments { base, new, subjects, gate }: &Arguments) -> Result<ExitCode> {
    let paths = Vec::from_iter([base].into_iter().chain(new).map(PathBuf::as_path));
    let runs = Run::load_to_compare(&paths, gate.measure.as_deref())?;
    let apart;
    let runs = match &runs[..] {
        [base, new] => {
            apart = [base, new].map(Run::with_times_of_one_cpu);
            [&*apart[0], &*apart[1]]
        }
        _ if subjects.is_none() => return gate.judge_builds(&runs[0]),
        // Within one run, competing subjects take turns on the same CPU, so every pair can be used.
        _ => [&runs[0]; 2],
    };
    for (run, name) in runs.iter().zip(subjects.iter().flatten()) {
        let is_known = run.records.iter().any(|record| record.setting.subject == *name);
        ensure!(is_known, "the run has no subject `{name}`");
    }
    let subject = |at: usize| subjects.as_ref().map(|both| both[at].as_str());
    gate.judge([0, 1].map(|at| Side { run: runs[at], subject: subject(at), build: None }))
}

impl Gate {
    /// Refuses flags that could not be obeyed once the run has been measured.
    pub fn check_before_run(&self, study: &Study, compares_builds: bool) -> Result<()> {
        let is_asked_for =
            self.measure.is_some() || self.fail_above.is_some() || self.json || self.markdown;
        ensure!(
            compares_builds || !is_asked_for,
            "--measure, --fail-above, --json and --markdown compare two builds: they need --builds, and no --shard"
        );
        self.limit(study).map(drop)
    }

    /// The loss in percent that the gate allows and the better direction, if there is a gate.
    fn limit(&self, study: &Study) -> Result<Option<(f64, Better)>> {
        let Some(percent) = self.fail_above else { return Ok(None) };
        let better = match (self.better, &self.measure) {
            (Some(better), _) => better,
            (None, Some(measure)) => Comparison::declared_direction(study, measure)?,
            (None, None) => Better::Lower,
        };
        Ok(Some((percent, better)))
    }

    pub fn judge_builds(&self, run: &Run) -> Result<ExitCode> {
        ensure!(
            !run.manifest.builds.is_empty(),
            "the run has only one build: name a second run, or two subjects with --subjects"
        );
        self.judge(BUILDS.map(|build| Side { run, subject: None, build: Some(build) }))
    }

    fn judge(&self, [base, new]: [Side; 2]) -> Result<ExitCode> {
        let is_counted =
            [&base, &new].iter().all(|side| side.run.manifest.study.counts_every_command());
        let measure = self.measure.as_deref().or(is_counted.then_some(INSTRUCTIONS.name));
        let comparison = Comparison::new(base, new, measure)?;
        let limit = self.limit(&new.run.manifest.study)?;
        let breaches = limit.map(|(percent, better)| comparison.breaches(percent, better));
        let printed = if self.json {
            let mut object = comparison.json();
            object["failures"] = breaches.clone().into();
            print(object)
        } else if self.markdown {
            comparison.markdown(breaches.as_deref()).and_then(print)
        } else {
            print_tables(&comparison.tables())
                .and_then(|()| print(comparison.conclusions().join("\n")))
        };
        comparison.warnings.iter().for_each(warn);
        // A closed pipe must not open the gate.
        if let Some(breaches) = breaches.filter(|breaches| !breaches.is_empty()) {
            return Ok(gate::fail(&breaches));
        }
        printed.map(|()| ExitCode::SUCCESS)
    }
}
