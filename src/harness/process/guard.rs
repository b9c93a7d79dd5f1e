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

const MARK: &str = "SHIFTBENCH_TRIAL";

/// The harness's end of a guard.
pub(super) struct Guard {
    process: Child,
    /// With the guard's process number, this is the mark.
    stamp: u64,
}

impl Guard {
    pub fn start(memory_mb: Option<u64>) -> Result<Self> {
        let stamp = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let mut command = this_program()?;
        command.arg("guard").args([stamp].iter().chain(&memory_mb).map(u64::to_string));
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        Ok(Self { process: command.spawn().at(|| "cannot start the trial's guard")?, stamp })
    }

    pub fn adopt<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let id = self.process.id();
        command.process_group(id as i32).env(MARK, format!("{id}-{}", self.stamp))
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

/// A process that ends, with all that it started, when this is dropped or the harness ends.
pub(crate) struct Guarded {
    pub child: Child,
    guard: Option<Guard>,
}

impl Guarded {
    pub fn start(command: &mut Command) -> Result<Self> {
        let guard = Guard::start(None)?;
        let child = guard.adopt(command).spawn();
        let child = child.at(|| format!("cannot start `{}`", command.get_program().display()))?;
        Ok(Self { child, guard: Some(guard) })
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        drop(self.guard.take());
        _ = self.child.wait();
    }
}

/// The guard's own end, which the hidden command `guard` runs.
pub(crate) fn guard(stamp: u64, memory_mb: Option<u64>) -> Result<()> {
    let mark = OsString::from(format!("{MARK}={}-{stamp}", process::id()));
    let mut system = System::new().map_err(|error| invalid!("cannot list processes: {error}"))?;
    let (open, closed) = channel::<()>();
    thread::spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), drop(open)));
    let mut pause = Duration::from_millis(10);
    while closed.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let Some(limit) = memory_mb else {
            pause = Duration::from_secs(3600);
            continue;
        };
        let began = Instant::now();
        if family(&mut system, &mark).map(Process::memory).sum::<u64>() / 1_000_000 >= limit {
            _ = writeln!(io::stdout(), "memory");
            break;
        }
        // However many processes the machine has, looking takes a tenth of one core at most.
        pause = (10 * began.elapsed()).max(Duration::from_millis(10));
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
