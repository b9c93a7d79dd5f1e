//! Counting machine instructions: evidence of a cost that does not rest on a subject's own
//! counters.
//!
//! A trial is run a second time, in a process of its own, so that counting disturbs no timing.

use std::fs;
use std::process::{Command, Stdio};

use shiftbench_base::{Result, ensure, invalid};

use super::callgrind::{Counts, launcher};
use super::trial::Job;
use super::worker::run_alone;
use crate::harness::process::{path_of_this_program, this_program};
use crate::harness::results::{Record, Status};
use crate::harness::study::{Experiment, Study};
use crate::harness::subjects::counter::{Counting, HardwareCounter, REGION, RESTART};
use crate::harness::subjects::measure::INSTRUCTIONS;
use crate::harness::subjects::{DEFAULT_TIME_LIMIT, Registry, TimedCommand, folder_of};

/// Valgrind runs a program up to this many times slower.
const SLOWDOWN: u32 = 200;

fn has_valgrind() -> bool {
    let mut valgrind = Command::new("valgrind");
    valgrind.arg("--version").stdout(Stdio::null()).stderr(Stdio::null());
    valgrind.status().is_ok_and(|status| status.success())
}

fn counts_a_command(study: &Study) -> bool {
    let is_counted = |own: &&Experiment| study.roles_of(&own.name).counts_instructions;
    study.experiments.iter().filter(is_counted).any(|own| study.commands_of(own).next().is_some())
}

/// Refuses to count a command's instructions without Valgrind, since that is all it is run for.
pub(crate) fn check_counting(study: &Study) -> Result<()> {
    ensure!(
        !counts_a_command(study) || has_valgrind(),
        "counting a command's instructions needs Valgrind, and `valgrind` cannot be run: install it, \
         as with `apt install valgrind` or `dnf install valgrind`, and put it on the PATH"
    );
    Ok(())
}

/// How a study's instructions can be counted on this machine, or else a line on why they cannot.
pub(super) fn find_method(study: &Study) -> Result<Counting, String> {
    if counts_a_command(study) {
        return Ok(Counting::Valgrind);
    }
    let Err(refusal) = HardwareCounter::open() else { return Ok(Counting::Hardware) };
    has_valgrind().then_some(Counting::Valgrind).ok_or_else(|| {
        format!(
            "instructions are not counted, so no counted work is checked against them: the kernel \
             gives no hardware counter ({refusal}), and Valgrind is not installed"
        )
    })
}

/// The instructions of a command and of the processes that it starts, as measures. For a profile,
/// there is one more for each function.
pub(super) fn count_command(
    job: &Job,
    command: &TimedCommand,
    by_function: bool,
    registry: &Registry,
) -> Result<Vec<(String, f64)>> {
    let folder = tempfile::tempdir()?;
    let counted = TimedCommand {
        command: [launcher(folder.path(), by_function), command.command.clone()].concat(),
        warmup: 0,
        same_output_as: Vec::new(),
        memory_limit_mb: None,
        ..command.clone()
    };
    let time_limit = Some(job.time_limit.unwrap_or(DEFAULT_TIME_LIMIT) * SLOWDOWN);
    let record = Job { time_limit, ..job.clone() }.run(&counted, registry);
    ensure!(
        record.status == Status::Ok,
        "it fails only when it is run again under Valgrind, which knows no AVX-512 and may not know \
         a newer compiler's debugging information (try -gdwarf-4): {}",
        record.message
    );
    let counts = Counts::read(folder.path(), &command.own_code)?;
    let mut measures = vec![(INSTRUCTIONS.name.into(), counts.total as f64)];
    if by_function {
        measures.extend(counts.by_function(&folder_of(&job.base)?.canonicalize()?));
    }
    Ok(measures)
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
