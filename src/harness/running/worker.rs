//! A trial in a process of its own, which can be stopped whatever it is doing.

use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use shiftbench_base::{Result, invalid};

use super::machine::pool;
use super::trial::Job;
use crate::harness::process::{Limits, converse, this_program};
use crate::harness::results::Record;
use crate::harness::subjects::{Registry, Subject};

/// Has a new process run the job: the build that it names, or else this one.
pub(super) fn delegate(job: &Job, subject: &dyn Subject, time: Duration) -> Record {
    let command = job.build.as_ref().map_or_else(this_program, |path| Ok(Command::new(path)));
    let record = command.and_then(|command| ask(command, job, time));
    record.unwrap_or_else(|error| job.failure(subject, &error))
}

/// Gives the job to a command that starts this program.
pub(super) fn ask(mut command: Command, job: &Job, time: Duration) -> Result<Record> {
    command.arg("work");
    let input = serde_json::to_vec(job).map_err(io::Error::from)?;
    let exchange =
        converse(command, input.into(), &Limits { time, memory_mb: None, output: 64 << 20 })?;
    // Whatever the subject prints comes before the record.
    let last = exchange.output.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice(last).map_err(|_| invalid!("{}", exchange.explain("it ended early")))
}

/// The other end, which the hidden command `work` runs.
pub(crate) fn work(registry: &Registry) -> Result<()> {
    let job: Job = serde_json::from_reader(io::stdin().lock()).map_err(io::Error::from)?;
    let subject = registry.subject(&job.setting.subject)?;
    let record = pool(1, None)?.install(|| job.run(subject, registry));
    let line = serde_json::to_string(&record).map_err(io::Error::from)?;
    Ok(write!(io::stdout(), "\n{line}")?)
}
