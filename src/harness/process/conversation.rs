//! One exchange with a child process, within limits of time, memory and output.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use shiftbench_base::{Error, Result, invalid};

use super::guard::Guard;

/// The bytes of standard error that count as a flood. No program's diagnostics come near it.
const MAX_ERROR_BYTES: u64 = 64 << 20;
/// The bytes from the end of standard error that a complaint quotes, which is a few lines.
const QUOTED_ERROR_BYTES: usize = 600;
/// How long a scheduler may take between signalling one of a job's processes and the next.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);
/// How long to wait for a pipe that some process beyond the guard's reach holds open.
const PIPE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Limits {
    pub time: Duration,
    pub memory_mb: Option<u64>,
    /// Bytes of standard output.
    pub output: u64,
}

/// What is written to a child's standard input.
pub(crate) struct Script {
    /// Each is sent only after the child has answered the one before with a line.
    pub turns: Vec<Vec<u8>>,
    /// What follows them, and needs no answer.
    pub ending: Vec<u8>,
}

impl From<Vec<u8>> for Script {
    fn from(ending: Vec<u8>) -> Self {
        Self { turns: Vec::new(), ending }
    }
}

/// What a child wrote, and how long it took.
#[derive(Default)]
pub(crate) struct Exchange {
    pub output: Vec<u8>,
    /// How long it took to answer each turn.
    pub waits: Vec<Duration>,
    pub took: Duration,
    errors: Vec<u8>,
}

/// The child has exited, or one of its pipes has been read to its end or to one byte past its limit.
enum Event {
    Exit(io::Result<ExitStatus>),
    Output { bytes: Vec<u8>, waits: Vec<Duration> },
    Errors(Vec<u8>),
}

/// Plays a script to a command until that exits or passes a limit. When this returns, all that the
/// command started has ended.
pub(crate) fn converse(mut command: Command, script: Script, limits: &Limits) -> Result<Exchange> {
    let turn_count = script.turns.len();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let began = Instant::now();
    let (guard, child) = Guard::spawn(&mut command, limits.memory_mb)?;
    let id = Pid::from_raw(child.id() as i32);
    let events = watch(child, script, limits.output);

    let deadline = Instant::now() + limits.time;
    let mut exchange = Exchange::default();
    let mut status = None;
    while status.is_none() && exchange.flood(limits).is_none() {
        let Ok(event) = events.recv_timeout(deadline - Instant::now()) else { break };
        status = exchange.note(event)?;
    }
    exchange.took = began.elapsed();
    if status.is_none() {
        // The guard would miss a child that has left its group and cleared its environment.
        _ = kill(id, Signal::SIGKILL);
    }
    let passed_memory_limit = guard.end();
    while let Ok(event) = events.recv_timeout(PIPE_TIMEOUT) {
        exchange.note(event)?;
    }

    let memory_limit = limits.memory_mb.filter(|_| passed_memory_limit);
    let excess = memory_limit.map(|limit| format!("it passed its memory limit of {limit} MB"));
    match (excess.or_else(|| exchange.flood(limits)), status) {
        (Some(excess), _) => Err(exchange.blame(excess)),
        (None, None) => Err(exchange.time_out(limits.time, turn_count)),
        (None, Some(status)) if status.success() => Ok(exchange),
        (None, Some(status)) => Err(exchange.blame(failure(status))),
    }
}

impl Exchange {
    /// Keeps what was read from a pipe, and gives the status of an exit.
    fn note(&mut self, event: Event) -> io::Result<Option<ExitStatus>> {
        match event {
            Event::Exit(status) => return status.map(Some),
            Event::Output { bytes, waits } => (self.output, self.waits) = (bytes, waits),
            Event::Errors(bytes) => self.errors = bytes,
        }
        Ok(None)
    }

    /// The complaint about a child that wrote too much.
    fn flood(&self, limits: &Limits) -> Option<String> {
        if self.output.len() as u64 > limits.output {
            return Some(format!("it flooded its output, past {} bytes", limits.output));
        }
        (self.errors.len() as u64 > MAX_ERROR_BYTES)
            .then(|| format!("it flooded its standard error, past {MAX_ERROR_BYTES} bytes"))
    }

    fn time_out(&self, limit: Duration, turn_count: usize) -> Error {
        let mut complaint = format!("it passed the time limit of {} s", limit.as_secs_f64());
        if self.waits.len() < turn_count {
            let line = self.waits.len() + 1;
            complaint += &format!(", with no answer to line {line}: it must flush each answer");
        }
        Error::TimedOut { limit, message: self.blame(complaint).to_string() }
    }

    /// The error of a child that did not do as it should, with the end of its standard error.
    pub fn blame(&self, complaint: impl Display) -> Error {
        let tail = &self.errors[self.errors.len().saturating_sub(QUOTED_ERROR_BYTES)..];
        match String::from_utf8_lossy(tail).split_whitespace().join(" ").as_str() {
            "" => invalid!("{complaint}"),
            words => invalid!("{complaint}. Its standard error ends: {words}"),
        }
    }
}

/// The complaint about a process that did not succeed.
///
/// A scheduler that ends a job signals its processes one by one. So after a signal this waits in
/// case ours is next, since the trial must then be left to be redone and not be recorded as failed.
pub(super) fn failure(status: ExitStatus) -> String {
    let complaint = format!("it ended with {status}");
    let Some(signal) = status.signal() else { return complaint };
    thread::sleep(SIGNAL_DELAY);
    match Signal::try_from(signal) {
        // The kernel kills a process that takes too much, and Rust aborts one that is refused more.
        Ok(Signal::SIGKILL | Signal::SIGABRT) => complaint + ", as when memory runs out",
        _ => complaint,
    }
}

/// Starts a thread that waits for the child, and one for each pipe that it writes to.
fn watch(mut child: Child, script: Script, max_output: u64) -> Receiver<Event> {
    let stdin = child.stdin.take().expect("it is piped");
    let stdout = child.stdout.take().expect("it is piped");
    let stderr = child.stderr.take().expect("it is piped");
    let (sender, events) = channel();
    let start = |task: Box<dyn FnOnce() -> Event + Send>| {
        let sender = sender.clone();
        thread::spawn(move || _ = sender.send(task()));
    };
    start(Box::new(move || play(script, stdin, BufReader::new(stdout.take(max_output + 1)))));
    start(Box::new(move || {
        let mut bytes = Vec::new();
        _ = stderr.take(MAX_ERROR_BYTES + 1).read_to_end(&mut bytes);
        Event::Errors(bytes)
    }));
    start(Box::new(move || Event::Exit(child.wait())));
    events
}

/// Sends each turn and reads its answer, and then all that follows. A child need not read its
/// input, so a broken pipe is no fault.
fn play(script: Script, mut stdin: ChildStdin, mut stdout: impl BufRead) -> Event {
    let mut bytes = Vec::new();
    let mut waits = Vec::new();
    for turn in script.turns {
        let asked = Instant::now();
        _ = stdin.write_all(&turn);
        if !stdout.read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
            break;
        }
        waits.push(asked.elapsed());
    }
    // On another thread, because the child may write before it has read all of this.
    thread::spawn(move || _ = stdin.write_all(&script.ending));
    _ = stdout.read_to_end(&mut bytes);
    Event::Output { bytes, waits }
}
