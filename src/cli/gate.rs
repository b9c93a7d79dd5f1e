//! Claims on the command line, and the exit statuses of the commands that gate on them.

use std::env;
use std::fmt::Display;
use std::process::{Command, ExitCode};

use clap::Args;
use serde_json::{Value as Json, json};
use shiftbench_base::{Result, ensure, invalid};

use super::output::note;
use super::report::Summary;
use crate::harness::{Record, Run, Status, Study};

const GATE_FAILED: u8 = 3;
/// `git bisect run` takes every status from 1 to 127 for a bad commit, except this one, at which it
/// skips the commit. From 128 it stops (git-bisect(1)).
const BISECT_SKIP: u8 = 125;
const BISECT_STOP: u8 = 128;

/// What `bench` and `profile` can claim of a command's cost.
#[derive(Args)]
pub(super) struct Bounds {
    /// Judge the claim that the cost is O(F), for a formula such as "n * ln(n)"
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    at_most: Option<String>,
    /// Judge the claim that the cost is Ω(F)
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    at_least: Option<String>,
}

impl Bounds {
    pub fn is_empty(&self) -> bool {
        self.at_most.is_none() && self.at_least.is_none()
    }

    /// The claims about one size, as a study's file would hold them.
    pub fn claims(&self, experiment: &str, size: &str, measures: &[&str]) -> Vec<Json> {
        let claim = |(rule, bound): (&str, &Option<String>)| {
            Some(json!({
                "id": format!("{rule}-{size}"),
                "experiment": experiment,
                "x": size,
                "rule": { rule: bound.as_ref()? },
                "measures": measures,
            }))
        };
        let bounds = [("at-most", &self.at_most), ("at-least", &self.at_least)];
        bounds.into_iter().filter_map(claim).collect()
    }
}

#[derive(Args)]
pub(super) struct ClaimGate {
    /// Exit with 3 unless every claim holds
    #[arg(long)]
    pub gate: bool,
}

impl ClaimGate {
    /// Refuses a gate that would have nothing to judge.
    pub fn check(&self, study: &Study) -> Result<()> {
        ensure!(
            !self.gate || !study.claims.is_empty(),
            "--gate needs a claim: give --at-most or --at-least, or [[claims]] in a study"
        );
        Ok(())
    }

    /// The exit status. The gate comes before any error in printing, so that a closed pipe does not
    /// open it.
    pub fn conclude(&self, run: &Run, summary: &Summary, printed: Result<()>) -> Result<ExitCode> {
        let breaches = summary.breaches();
        if self.gate && !breaches.is_empty() {
            let status = fail(&breaches);
            // A trial that times out is a sign of slowness, and one that crashes is not.
            let is_crash = |own: &Record| matches!(own.status, Status::Failed | Status::Panicked);
            let is_untested = run.records.iter().any(is_crash) && !summary.refutes_a_claim();
            return Ok(if is_untested { untestable(status) } else { status });
        }
        if let Some(claim) = summary.unjudged.first().filter(|_| self.gate) {
            return Err(invalid!(
                "the gate cannot judge `{claim}` without counting instructions: install Valgrind"
            ));
        }
        printed.map(|()| ExitCode::SUCCESS)
    }
}

/// Says why a gate failed, and gives the status for that.
pub(super) fn fail(breaches: &[String]) -> ExitCode {
    breaches.iter().for_each(|breach| note(format!("failed: {breach}")));
    ExitCode::from(GATE_FAILED)
}

/// Reports that the code which was to be measured does not build or run.
pub(super) fn cannot_test(error: impl Display) -> ExitCode {
    note(format!("error: {error}"));
    untestable(ExitCode::FAILURE)
}

/// The status after a failure of the code that was to be measured, which is normally `usual`.
fn untestable(usual: ExitCode) -> ExitCode {
    unless_bisecting(usual, BISECT_SKIP, "skips this commit")
}

/// The status after a failure that another commit would not mend, which is normally `usual`.
pub(super) fn broken(usual: ExitCode) -> ExitCode {
    unless_bisecting(usual, BISECT_STOP, "stops")
}

fn unless_bisecting(usual: ExitCode, status: u8, effect: &str) -> ExitCode {
    // The arguments are searched as text, since the failure may be that they do not parse.
    let is_gate = |word: &str| word == "--gate" || word.starts_with("--fail-above");
    let has_gate = env::args_os().any(|word| word.to_str().is_some_and(is_gate));
    let log = || Command::new("git").args(["bisect", "log"]).output();
    if !has_gate || !log().is_ok_and(|log| log.status.success()) {
        return usual;
    }
    note(format!(
        "This is no verdict, so the status is {status}, at which `git bisect run` {effect}"
    ));
    ExitCode::from(status)
}
