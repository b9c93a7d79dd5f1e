//! Waits for the processes that a command starts and does not itself wait for.
//!
//! The system adds a process's CPU time to that of whichever parent waits for it. So the stopwatch
//! makes itself the parent of the command's orphans, which only Linux allows.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Child, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::wait::{WaitPidFlag, WaitStatus, wait, waitpid};
use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// How long orphans may go on after the command has exited. One that is a server would never end,
/// and this is then added to every run.
const GRACE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// From now on, a descendant whose parent ends becomes a child of this process.
pub(super) fn adopt_orphans() {
    // An emulator may lack this, which is no reason to time nothing.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// Waits for a child, and meanwhile for any orphan that ends. Left as a zombie, that would still
/// seem to be running to a command that polls it.
pub(super) fn wait_for(child: Child) -> io::Result<ExitStatus> {
    let id = Pid::from_raw(child.id() as i32);
    loop {
        // A raw status has the exit code in its second byte, or else the signal in its first.
        match wait()? {
            WaitStatus::Exited(own, code) if own == id => {
                return Ok(ExitStatus::from_raw(code << 8));
            }
            WaitStatus::Signaled(own, signal, _) if own == id => {
                return Ok(ExitStatus::from_raw(signal as i32));
            }
            _ => {}
        }
    }
}

/// Waits for the remaining orphans, and kills any that outlast the grace period. Says whether it
/// had to.
pub(super) fn end_orphans() -> bool {
    if have_ended_within(GRACE, || ()) {
        return false;
    }
    // Killing one makes orphans of its own children, so look again until none is left.
    have_ended_within(GRACE, kill_children);
    true
}

fn have_ended_within(limit: Duration, between_polls: impl Fn()) -> bool {
    let began = Instant::now();
    while began.elapsed() < limit {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(nix::Error::ECHILD) => return true,
            Ok(WaitStatus::StillAlive) => {
                between_polls();
                thread::sleep(POLL_INTERVAL);
            }
            _ => {}
        }
    }
    false
}

fn kill_children() {
    let Ok(mut system) = System::new() else { return };
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let this = sysinfo::Pid::from_u32(process::id());
    for child in system.processes().values().filter(|other| other.parent() == Some(this)) {
        child.kill();
    }
}
