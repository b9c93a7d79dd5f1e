//! Counting machine instructions: evidence of a cost that does not rest on a subject's own
//! counters.
//!
//! A trial is run a second time, in a process of its own, so that counting disturbs no timing.

use std::fs;
use std::process::{Command, Stdio};

use shiftbench_base::{Result, ensure, invalid};

use super::trial::Job;
use super::worker::run_alone;
use crate::harness::process::{path_of_this_program, this_program};
use crate::harness::results::{Record, Status};
use crate::harness::subjects::DEFAULT_TIME_LIMIT;
use crate::harness::subjects::counter::{Counting, HardwareCounter, REGION, RESTART};
use crate::harness::subjects::measure::INSTRUCTIONS;

/// Valgrind runs a program up to this many times slower.
const SLOWDOWN: u32 = 200;

/// How instructions can be counted on this machine, or else a line on why they cannot.
pub(super) fn find_method() -> Result<Counting, String> {
    let Err(refusal) = HardwareCounter::open() else { return Ok(Counting::Hardware) };
    let mut valgrind = Command::new("valgrind");
    match valgrind.arg("--version").stdout(Stdio::null()).stderr(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(Counting::Valgrind),
        _ => Err(format!(
            "instructions are not counted, so no counted work is checked against them: the kernel \
             gives no hardware counter ({refusal}), and Valgrind is not installed"
        )),
    }
}

/// The instructions of a trial's timed part, per unit of its subject.
pub(super) fn count(job: &Job, method: Counting) -> Result<f64> {
    let job = Job { counting: Some(method), takes_profile: false, ..job.clone() };
    let time = job.time_limit.unwrap_or(DEFAULT_TIME_LIMIT) * SLOWDOWN;
    let measure = |record: Record, name| {
        ensure!(record.status == Status::Ok, "the trial was {}: {}", record.status, record.message);
        record.measures.get(name).ok_or_else(|| invalid!("the trial recorded no `{name}`"))
    };
    if method == Counting::Hardware {
        return measure(run_alone(this_program()?, &job, time)?, INSTRUCTIONS.name);
    }
    let folder = tempfile::tempdir()?;
    let profile = folder.path().join("profile");
    let mut command = Command::new("valgrind");
    command.args(["--tool=callgrind", "--quiet", "--collect-atstart=no"]);
    command.arg(format!("--toggle-collect=*{REGION}*")).arg(format!("--zero-before=*{RESTART}*"));
    // Valgrind expands `%` in this name.
    command.arg(format!("--callgrind-out-file={}", profile.to_string_lossy().replace('%', "%%")));
    command.arg(path_of_this_program()?);
    let units = measure(run_alone(command, &job, time)?, "units")?;
    let profile = fs::read_to_string(profile)?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals:")?.trim().parse().ok());
    let total = total.filter(|&total: &f64| total > 0.0);
    Ok(total.ok_or_else(|| invalid!("Valgrind counted none: the program must keep its symbols"))?
        / units)
}
