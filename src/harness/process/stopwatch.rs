//! Timing an ordinary command.
//!
//! The command is started by a small process of our own. That one has no other child, so the
//! system's totals for its children are the command's. And a child's peak memory starts from its
//! parent's, which would hide a small command's if the parent were the harness.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use flate2::Crc;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shiftbench_base::{Result, ensure, invalid};

use super::conversation::failure;
use super::orphans::{adopt_orphans, end_orphans, wait_for};
use super::{Limits, converse, decode, encode, forget_repository, lock, this_program};

/// The longest last line that is read as JSON.
const MAX_LINE: usize = 1 << 16;
/// How long to wait for the end of the output, if a process that could not be ended holds it open.
const PIPE_TIMEOUT: Duration = Duration::from_millis(500);

/// One run of a command that succeeded.
#[derive(Serialize, Deserialize)]
pub(crate) struct Timing {
    pub wall: Duration,
    /// User and system time, its own and that of the processes that it started.
    pub cpu: Duration,
    /// Whether some of those had to be killed, so that their CPU time is counted only in part.
    pub left_running: bool,
    /// The most resident memory of any one of those processes.
    pub peak_bytes: u64,
    /// The length and the CRC-32 of its output, less a last line of JSON.
    pub output: (u64, u32),
    /// That line, if it was an object.
    pub printed: Map<String, Value>,
}

/// Runs a command in a folder. No shell sees its words.
///
/// A command that measures a build may run git in the build's checkout. It must not find the user's
/// repository there, as it would through the environment of a commit hook.
pub(crate) fn time_command(
    words: &[String],
    folder: &Path,
    measures_build: bool,
    limits: &Limits,
) -> Result<Timing> {
    let mut command = this_program()?;
    command.arg("stopwatch").current_dir(folder);
    if measures_build {
        forget_repository(&mut command);
    }
    let exchange = converse(command, encode(&words)?.into(), limits)?;
    let reply: Result<Timing, String> = decode(&exchange.output)?;
    reply.map_err(|complaint| exchange.blame(complaint))
}

/// The other end, which the hidden command `stopwatch` runs.
pub(crate) fn stopwatch() -> Result<()> {
    let words: Vec<String> = decode(io::read_to_string(io::stdin())?.as_bytes())?;
    let reply = run(&words).map_err(|error| error.to_string());
    Ok(io::stdout().write_all(&encode(&reply)?)?)
}

fn run(words: &[String]) -> Result<Timing> {
    let [program, arguments @ ..] = words else { return Err(invalid!("the command is empty")) };
    let (mut pipe, child_end) = io::pipe()?;
    let digest = Arc::new(Mutex::new(Digest::default()));
    let (is_reading, has_read) = channel::<()>();
    let shared = Arc::clone(&digest);
    thread::spawn(move || {
        let mut buffer = vec![0; MAX_LINE];
        _ = is_reading.send(());
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            lock(&shared).add(&buffer[..count]);
        }
        drop(is_reading);
    });

    // Starting that thread, and loading the code that starts a process, would each be timed as the
    // command's. So wait for the one, and load the other with an attempt that fails.
    _ = has_read.recv();
    _ = Command::new("").stdin(Stdio::null()).status();
    adopt_orphans();
    let (earlier_cpu, _) = usage_of_children()?;

    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(child_end);
    let began = Instant::now();
    let child = command.spawn().map_err(|why| invalid!("cannot start `{program}`: {why}"))?;
    let status = wait_for(child)?;
    let wall = began.elapsed();
    drop(command);
    ensure!(status.success(), "{}", failure(status));
    let left_running = end_orphans();
    let (cpu, peak_bytes) = usage_of_children()?;
    _ = has_read.recv_timeout(PIPE_TIMEOUT);
    let (output, printed) = std::mem::take(&mut *lock(&digest)).finish();
    Ok(Timing { wall, cpu: cpu - earlier_cpu, left_running, peak_bytes, output, printed })
}

/// The CPU time of all the children that have been waited for, and the peak memory of the largest.
fn usage_of_children() -> Result<(Duration, u64)> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).map_err(io::Error::from)?;
    let microseconds = (usage.user_time() + usage.system_time()).num_microseconds();
    // macOS counts bytes, and the others kibibytes.
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok((Duration::from_micros(microseconds as u64), usage.max_rss() as u64 * unit))
}

/// A checksum of output of any length, which holds back enough of the end to find the last line.
#[derive(Default)]
struct Digest {
    checksum: Crc,
    length: u64,
    tail: Vec<u8>,
}

impl Digest {
    fn add(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 4 * MAX_LINE {
            self.release(self.tail.len() - MAX_LINE);
        }
    }

    fn release(&mut self, count: usize) {
        self.checksum.update(&self.tail[..count]);
        self.length += count as u64;
        self.tail.drain(..count);
    }

    fn finish(mut self) -> ((u64, u32), Map<String, Value>) {
        let text = self.tail.trim_ascii_end();
        let start = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let printed: Option<Map<_, _>> = decode(&text[start..]).ok();
        self.release(if printed.is_some() { start } else { self.tail.len() });
        ((self.length, self.checksum.sum()), printed.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_ignores_how_the_output_was_cut_and_sets_aside_its_measures() {
        let digest = |text: &str, chunk: usize| {
            let mut digest = Digest::default();
            text.as_bytes().chunks(chunk).for_each(|bytes| digest.add(bytes));
            digest.finish()
        };
        let text = "a line\n".repeat(100_000);
        let (output, printed) = digest(&format!("{text}{{\"swaps\": 3}}\r\n\n"), 999);
        assert_eq!((output, &printed["swaps"]), (digest(&text, MAX_LINE).0, &Value::from(3)));
        assert_ne!(output, digest(&text.replacen('a', "b", 1), 999).0);
    }
}
