//! `shiftbench report`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value as Json, json};
use shiftbench_base::{Locate, Result, ensure};
use shiftbench_growth::Verdict;

use super::options::Parallel;
use super::output::{note, print, print_answer, print_tables, warn};
use crate::harness::{Folders, Run, Study};
use crate::report::{Answer, TextTable, Timeline};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folders of runs, or of shards, of one study
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// Write the merged run here [default: redo the one run in place]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Judge the claims, models and figures of this study in place of the run's own
    #[arg(long, value_name = "STUDY")]
    study: Option<PathBuf>,
    /// Print the report as Markdown, as it is also written to report.md
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(Arguments { runs, out, study, markdown, parallel }: &Arguments) -> Result<()> {
    let mut run = Run::merge(runs)?;
    ensure!(runs.len() == 1 || out.is_some(), "merging runs needs --out");
    let folders = out.as_deref().map_or_else(|| Folders::of_run(&runs[0]), Folders::under);
    let edited = study.as_deref().map(|path| take_questions(&mut run, path)).transpose()?;
    folders.create()?;
    if out.is_some() {
        run.save_as(&folders)?;
    } else if let Some(edited) = &edited {
        Run::store_questions(&folders, edited)?;
    }
    let summary = parallel.install(|| Summary::write(&run, &folders))?;
    if *markdown {
        summary.warnings.iter().for_each(warn);
        return print(fs::read_to_string(folders.results.join("report.md"))?.trim_end());
    }
    summary.print(&folders)
}

/// Reads an edited study, and has the run take its claims, models and figures.
fn take_questions(run: &mut Run, path: &Path) -> Result<Study> {
    let edited = Study::load(path)?;
    run.manifest.ask(&edited).at(|| path.display())?;
    for name in run.manifest.study.experiments_that_differ(&edited) {
        warn(format!(
            "{}: the experiment `{name}` is not as it was measured, and that edit is ignored",
            path.display()
        ));
    }
    Ok(edited)
}

/// What a terminal is shown of a report.
pub(super) struct Summary {
    answers: Vec<Answer>,
    tables: Vec<(&'static str, TextTable)>,
    pub warnings: Vec<String>,
    /// The claims that could not be judged on all their measures.
    pub unjudged: Vec<String>,
    /// Why a history has no findings, if it has none.
    pub failure: Option<String>,
    /// The history, or else the first profile that makes a prediction, with the verdicts.
    json: Option<Json>,
}

impl Summary {
    pub fn write(run: &Run, folders: &Folders) -> Result<Self> {
        let judged = run.with_times_of_one_cpu();
        let findings = crate::report::write(run, &judged, folders)?;
        let mut profile = findings.profiles.iter().find_map(|profile| profile.json());
        let worst = findings.judgements.iter().max_by_key(|judgement| judgement.verdict);
        if let Some((object, worst)) = profile.as_mut().zip(worst) {
            object["verdict"] = json!(worst.verdict);
            object["reason"] = json!(worst.reason);
        }
        Ok(Self {
            tables: findings.headlines(),
            unjudged: findings.unjudged_claims(),
            failure: findings.timeline.as_ref().and_then(Timeline::failure),
            json: findings.timeline.as_ref().map(Timeline::json).or(profile),
            answers: findings.answers,
            warnings: findings.warnings,
        })
    }

    /// The claims that do not hold and the controls that were not refuted, each as a sentence.
    pub fn breaches(&self) -> Vec<String> {
        let lines = self.answers.iter().flat_map(|answer| &answer.lines);
        let breaches = lines.filter(|line| line.standing.bearing() != Verdict::Consistent);
        breaches.map(|line| line.text.clone()).collect()
    }

    pub fn refutes_a_claim(&self) -> bool {
        self.answers.iter().any(|answer| answer.verdict() == Some(Verdict::Refuted))
    }

    pub fn print(&self, folders: &Folders) -> Result<()> {
        self.warnings.iter().for_each(warn);
        let results = folders.results.display();
        let plots = folders.plots.display();
        self.answers.iter().try_for_each(print_answer)?;
        Answer::checks_passed(&self.answers).into_iter().try_for_each(print)?;
        print_tables(&self.tables)?;
        note(format!("Tables and report.html are in {results}, and figures in {plots}"));
        Ok(())
    }

    pub fn print_as_json(&self) -> Result<()> {
        self.warnings.iter().for_each(warn);
        self.json.iter().try_for_each(print)
    }
}
