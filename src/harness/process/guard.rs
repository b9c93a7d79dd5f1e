//! A process that watches a trial's processes, and ends them when its standard input closes.
//!
//! The system closes that pipe however the harness ends, so even `kill -9` leaves no orphan. A
//! trial's processes are those in the guard's group, and those that left it but still carry its
//! mark in their environment.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use nix::unistd::{Pid, getpgid};
use shiftbench_base::{Locate, Result, invalid};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::this_program;

/// The variable that holds the mark, which is the guard's process number and the time it started.
const MARK: &str = "SHIFTBENCH_TRIAL";
/// The least time between two looks at the memory in use.
const MIN_PAUSE: Duration = Duration::from_millis(10);

/// The harness's end of a guard.
///
/// When it is dropped, the child ends, and so does all that the child started.
pub(crate) struct Guard {
    process: Child,
}

impl Guard {
    /// Starts a guard, and then a command under it.
    pub fn spawn(command: &mut Command, memory_mb: Option<u64>) -> Result<(Self, Child)> {
        let stamp = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let mut own = this_program()?;
        own.arg("guard").args([stamp].iter().chain(&memory_mb).map(u64::to_string));
        own.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let guard = Self { process: own.spawn().at(|| "cannot start the trial's guard")? };
        let id = guard.process.id();
        let child = command.process_group(id as i32).env(MARK, format!("{id}-{stamp}")).spawn();
        Ok((guard, child.at(|| format!("cannot start `{}`", command.get_program().display()))?))
    }

    /// Ends every process that is left, and says whether they passed the memory limit.
    pub fn end(mut self) -> bool {
        drop(self.process.stdin.take());
        self.process.stdout.take().is_some_and(|mut said| said.read_exact(&mut [0]).is_ok())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        _ = self.process.wait();
    }
}

/// The guard's own end, which the hidden command `guard` runs.
pub(crate) fn guard(stamp: u64, memory_mb: Option<u64>) -> Result<()> {
    let mark = OsString::from(format!("{MARK}={}-{stamp}", process::id()));
    let mut system = System::new().map_err(|error| invalid!("cannot list processes: {error}"))?;
    let (open, closed) = channel::<()>();
    thread::spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), drop(open)));
    // With no limit there is nothing to watch, and the first wait lasts until the pipe closes.
    let mut pause = if memory_mb.is_some() { MIN_PAUSE } else { Duration::MAX };
    while closed.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
        && let Some(limit) = memory_mb
    {
        let began = Instant::now();
        if family(&mut system, &mark).map(Process::memory).sum::<u64>() / 1_000_000 >= limit {
            _ = writeln!(io::stdout(), "memory");
            break;
        }
        // However many processes the machine has, looking takes a tenth of one core at most.
        pause = (10 * began.elapsed()).max(MIN_PAUSE);
    }
    // One may start another as it dies, so look again until none is left.
    for _ in 0..1000 {
        if family(&mut system, &mark).filter(|member| member.kill()).count() == 0 {
            break;
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn family<'a>(system: &'a mut System, mark: &OsString) -> impl Iterator<Item = &'a Process> {
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let details = details.with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system.processes().values().filter(move |member| {
        let id = Pid::from_raw(member.pid().as_u32() as i32);
        let is_in_group = id != Pid::this() && getpgid(Some(id)) == Ok(Pid::this());
        member.status() != ProcessStatus::Zombie && (is_in_group || member.environ().contains(mark))
    })
}
