//! Counting machine instructions: evidence of a cost that does not rest on a subject's own
//! counters.
//!
//! A trial is run a second time, in a process of its own, so that counting disturbs no timing.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use shiftbench_base::{Result, ensure, invalid};

use super::Runner;
use super::callgrind::{self, Counts};
use super::trial::{Job, one_line};
use super::worker::run_alone;
use crate::harness::process::{path_of_this_program, this_program};
use crate::harness::results::{Manifest, Record, Status};
use crate::harness::study::{Experiment, Study};
use crate::harness::subjects::counter::{Counting, HardwareCounter, REGION, RESTART};
use crate::harness::subjects::measure::{COUNTING, INSTRUCTIONS};
use crate::harness::subjects::{DEFAULT_TIME_LIMIT, TimedCommand, folder_of};

/// Valgrind runs a program up to this many times slower.
const SLOWDOWN: u32 = 200;

fn has_valgrind() -> bool {
    Command::new("valgrind").arg("--version").output().is_ok_and(|ended| ended.status.success())
}

fn counted_experiments(study: &Study) -> impl Iterator<Item = &Experiment> {
    study.experiments.iter().filter(|own| study.roles_of(&own.name).counts_instructions)
}

fn counts_a_command(study: &Study) -> bool {
    counted_experiments(study).any(|own| study.commands_of(own).next().is_some())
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

/// Notes how a study's instructions can be counted on this machine, or warns that they cannot.
pub(super) fn choose_method(manifest: &mut Manifest) {
    if counted_experiments(&manifest.study).next().is_none() {
        return;
    }
    manifest.instructions_from = match HardwareCounter::open() {
        _ if counts_a_command(&manifest.study) => Some(Counting::Valgrind),
        Ok(_) => Some(Counting::Hardware),
        Err(_) if has_valgrind() => Some(Counting::Valgrind),
        Err(refusal) => {
            manifest.warn(format!(
                "instructions are not counted, so no counted work is checked against them: the \
                 kernel gives no hardware counter ({refusal}), and Valgrind is not installed"
            ));
            None
        }
    };
}

impl Runner<'_> {
    /// Runs a trial again if its instructions are to be counted. A count hardly varies, and Valgrind
    /// is slow, so by default only the first repetition is counted.
    pub(super) fn add_instructions(&self, job: &Job, record: &mut Record) {
        let Manifest { study, instructions_from, .. } = &self.manifest;
        let is_counted = |own: &Experiment| {
            own.name == job.setting.experiment && (job.repetition == 1 || own.instructions)
        };
        let Some(method) = *instructions_from else { return };
        if record.status != Status::Ok || !counted_experiments(study).any(is_counted) {
            return;
        }
        let began = Instant::now();
        let counts = match study.command(&job.setting.subject) {
            Some(command) => self.count_command(job, command),
            None => count(job, method).map(|count| vec![(INSTRUCTIONS.name.into(), count)]),
        };
        if let Err(why) = &counts {
            record.message = one_line(&format!("instructions were not counted: {why}"));
            // Our own subjects still have their counted work, but a command has nothing.
            record.status = if job.is_command { Status::Failed } else { Status::Ok };
        }
        for (name, count) in counts.unwrap_or_default() {
            record.measures.push(name.into(), count);
        }
        record.measures.push(COUNTING.name.into(), began.elapsed().as_secs_f64());
    }

    /// The instructions of a command and of the processes that it starts, as measures. For a
    /// profile, there is one more for each function.
    fn count_command(&self, job: &Job, command: &TimedCommand) -> Result<Vec<(String, f64)>> {
        let by_function = self.manifest.study.roles_of(&job.setting.experiment).takes_profile;
        let folder = tempfile::tempdir()?;
        let counted = TimedCommand {
            command: callgrind::launcher(folder.path(), by_function, &command.command),
            warmup: 0,
            same_output_as: Vec::new(),
            memory_limit_mb: None,
            ..command.clone()
        };
        let job = Job { time_limit: Some(time_limit(job)), ..job.clone() };
        let Record { status, message, .. } = job.run(&counted, self.registry);
        ensure!(
            status == Status::Ok,
            "it fails only when it is run again under Valgrind, which knows no AVX-512 and may not \
             know a newer compiler's debugging information (try -gdwarf-4): {message}"
        );
        let counts = Counts::read(folder.path(), &command.own_code)?;
        let mut measures = vec![(INSTRUCTIONS.name.into(), counts.total as f64)];
        if by_function {
            measures.extend(counts.by_function(&folder_of(&job.base)?.canonicalize()?));
        }
        Ok(measures)
    }
}

fn time_limit(job: &Job) -> Duration {
    job.time_limit.unwrap_or(DEFAULT_TIME_LIMIT) * SLOWDOWN
}

/// The instructions of a trial's timed part, per unit of its subject.
fn count(job: &Job, method: Counting) -> Result<f64> {
    let job = Job { counting: Some(method), takes_profile: false, ..job.clone() };
    let measure = |command: Command, name| {
        let record = run_alone(command, &job, time_limit(&job))?;
        ensure!(record.status == Status::Ok, "the trial was {}: {}", record.status, record.message);
        record.measures.get(name).ok_or_else(|| invalid!("the trial recorded no `{name}`"))
    };
    if method == Counting::Hardware {
        return measure(this_program()?, INSTRUCTIONS.name);
    }
    let folder = tempfile::tempdir()?;
    let profile = folder.path().join("profile");
    let mut command = Command::new("valgrind");
    command.args(["--tool=callgrind", "--quiet", "--collect-atstart=no"]);
    command.arg(format!("--toggle-collect=*{REGION}*")).arg(format!("--zero-before=*{RESTART}*"));
    command.arg(callgrind::output_option(&profile)).arg(path_of_this_program()?);
    let units = measure(command, "units")?;
    let profile = fs::read_to_string(profile)?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals:")?.trim().parse().ok());
    let total: f64 = total.unwrap_or(0.0);
    ensure!(total > 0.0, "Valgrind counted none: the program must keep its symbols");
    Ok(total / units)
}
