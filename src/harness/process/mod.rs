//! Child processes that keep to their limits and leave nothing behind.

mod conversation;
mod git;
mod guard;
mod orphans;
mod stopwatch;

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;
use shiftbench_base::Result;

pub(super) use conversation::{Exchange, Limits, Script, converse};
pub(super) use git::{Git, GitSettings, forget_repository};
pub(super) use guard::Guard;
pub(crate) use guard::guard;
pub(crate) use stopwatch::stopwatch;
pub(super) use stopwatch::{Timing, time_command};

/// A trial's panic is caught and recorded, so it must not spoil a lock for the later trials.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A command that starts this very build again.
pub(super) fn this_program() -> Result<Command> {
    Ok(Command::new(path_of_this_program()?))
}

/// The path by which any program, such as Valgrind, can start this very build.
pub(super) fn path_of_this_program() -> Result<PathBuf> {
    // The link outlasts a rebuild in the middle of a long study, and the path does not.
    let link = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
    Ok(if cfg!(target_os = "linux") { link } else { std::env::current_exe()? })
}

/// A message to another of our processes. It holds no line break.
pub(super) fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(message).map_err(io::Error::from)?)
}

pub(super) fn decode<T: DeserializeOwned>(message: &[u8]) -> Result<T> {
    // As text, so that it needs only the deserialiser that reads a manifest.
    let text = str::from_utf8(message).map_err(io::Error::other)?;
    Ok(serde_json::from_str(text).map_err(io::Error::from)?)
}
