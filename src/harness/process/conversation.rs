//! One exchange with a child process, within limits of time, memory and output.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use shiftbench_base::{Error, Result};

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

/// What a child that succeeded wrote.
pub(crate) struct Exchange {
    pub output: Vec<u8>,
    /// How long it took to answer each turn.
    pub waits: Vec<Duration>,
    pub took: Duration,
    /// The end of its standard error, on one line.
    last_words: String,
}

impl Exchange {
    /// Adds the end of the child's standard error to a complaint.
    fn explain(&self, complaint: impl std::fmt::Display) -> String {
        match self.last_words.as_str() {
            "" => complaint.to_string(),
            words => format!("{complaint}. Its standard error ends: {words}"),
        }
    }

    /// The error of a child that did not do as it should.
    pub fn blame(&self, complaint: impl std::fmt::Display) -> Error {
        Error::Invalid(self.explain(complaint))
    }
}

/// What ends the wait for a child.
enum Event {
    Exit(io::Result<ExitStatus>),
    Flood,
}

/// What was read from one of a child's pipes.
#[derive(Default)]
struct Received {
    bytes: Vec<u8>,
    /// How long the answer to each turn took.
    waits: Vec<Duration>,
}

/// How a child ended, and all that it wrote.
struct Ended {
    /// `None` if it had to be killed.
    status: Option<ExitStatus>,
    took: Duration,
    passed_memory_limit: bool,
    output: Received,
    errors: Vec<u8>,
}

/// Runs a command on some input. When this returns, all that the command started has ended.
pub(crate) fn converse(command: Command, script: Script, limits: &Limits) -> Result<Exchange> {
    let turn_count = script.turns.len();
    follow(command, script, limits)?.judge(limits, turn_count)
}

/// Plays the script until the child exits or passes a limit, and then ends all that is left of it.
fn follow(mut command: Command, script: Script, limits: &Limits) -> Result<Ended> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let began = Instant::now();
    let (guard, mut child) = Guard::spawn(&mut command, limits.memory_mb)?;
    let id = Pid::from_raw(child.id() as i32);
    let (sender, events) = channel();
    let dialogue = child.stdin.take().map(|stdin| (stdin, script));
    let output = drain(child.stdout.take().expect("it is piped"), dialogue, limits.output, &sender);
    let errors = drain(child.stderr.take().expect("it is piped"), None, MAX_ERROR_BYTES, &sender);
    thread::spawn(move || sender.send(Event::Exit(child.wait())));

    let event = events.recv_timeout(limits.time);
    let took = began.elapsed();
    let status = if let Ok(Event::Exit(status)) = event { Some(status?) } else { None };
    if status.is_none() {
        // The guard would miss a child that has left its group and cleared its environment.
        _ = kill(id, Signal::SIGKILL);
    }
    let passed_memory_limit = guard.end();
    let output = output.recv_timeout(PIPE_TIMEOUT).unwrap_or_default();
    let errors = errors.recv_timeout(PIPE_TIMEOUT).unwrap_or_default().bytes;
    Ok(Ended { status, took, passed_memory_limit, output, errors })
}

impl Ended {
    /// The exchange if the child succeeded, and otherwise the cause of its failure.
    fn judge(self, limits: &Limits, turn_count: usize) -> Result<Exchange> {
        let excess = self.excess(limits);
        let Self { status, took, output: Received { bytes, waits }, errors, .. } = self;
        let exchange = Exchange { output: bytes, waits, took, last_words: last_words(&errors) };
        match (excess, status) {
            (Some(excess), _) => Err(exchange.blame(excess)),
            (None, None) => {
                let complaint = time_out(limits.time, exchange.waits.len(), turn_count);
                Err(Error::TimedOut { limit: limits.time, message: exchange.explain(complaint) })
            }
            (None, Some(status)) if status.success() => Ok(exchange),
            (None, Some(status)) => Err(exchange.blame(failure(status))),
        }
    }

    /// The limit of memory or output that the child passed, if it passed one.
    fn excess(&self, limits: &Limits) -> Option<String> {
        if let Some(limit) = limits.memory_mb.filter(|_| self.passed_memory_limit) {
            Some(format!("it passed its memory limit of {limit} MB"))
        } else if self.output.bytes.len() as u64 > limits.output {
            Some(format!("it flooded its output, past {} bytes", limits.output))
        } else if self.errors.len() as u64 > MAX_ERROR_BYTES {
            Some(format!("it flooded its standard error, past {MAX_ERROR_BYTES} bytes"))
        } else {
            None
        }
    }
}

fn last_words(errors: &[u8]) -> String {
    let tail = &errors[errors.len().saturating_sub(QUOTED_ERROR_BYTES)..];
    String::from_utf8_lossy(tail).split_whitespace().join(" ")
}

fn time_out(limit: Duration, answered: usize, turn_count: usize) -> String {
    let mut complaint = format!("it passed the time limit of {} s", limit.as_secs_f64());
    if answered < turn_count {
        let line = answered + 1;
        complaint += &format!(", with no answer to line {line}: it must flush each answer");
    }
    complaint
}

/// The complaint about a process that did not succeed.
///
/// A scheduler that ends a job signals its processes one by one. So after a signal this waits in
/// case ours is next, since the trial must then be left to be redone and not be recorded as failed.
pub(super) fn failure(status: ExitStatus) -> String {
    let Some(signal) = status.signal() else { return format!("it ended with {status}") };
    thread::sleep(SIGNAL_DELAY);
    match Signal::try_from(signal) {
        // The kernel kills a process that takes too much, and Rust aborts one that is refused more.
        Ok(Signal::SIGKILL | Signal::SIGABRT) => {
            format!("it ended with {status}, as when memory runs out")
        }
        _ => format!("it ended with {status}"),
    }
}

/// Reads a pipe on a thread of its own, to its end or to one byte past a limit, while following any
/// script.
fn drain(
    pipe: impl Read + Send + 'static,
    dialogue: Option<(ChildStdin, Script)>,
    limit: u64,
    events: &Sender<Event>,
) -> Receiver<Received> {
    let (sender, receiver) = channel();
    let events = events.clone();
    thread::spawn(move || {
        let mut pipe = BufReader::new(pipe.take(limit + 1));
        let mut received = dialogue
            .map(|(stdin, script)| take_turns(script, stdin, &mut pipe))
            .unwrap_or_default();
        _ = pipe.read_to_end(&mut received.bytes);
        if received.bytes.len() as u64 > limit {
            _ = events.send(Event::Flood);
        }
        sender.send(received)
    });
    receiver
}

/// Sends each turn and reads its answer. A child need not read its input, so a broken pipe is no
/// fault.
fn take_turns(script: Script, mut stdin: ChildStdin, answers: &mut impl BufRead) -> Received {
    let Script { turns, ending } = script;
    let mut received = Received::default();
    for turn in turns {
        let asked = Instant::now();
        _ = stdin.write_all(&turn);
        if !answers.read_until(b'\n', &mut received.bytes).is_ok_and(|count| count > 0) {
            break;
        }
        received.waits.push(asked.elapsed());
    }
    // On another thread, because the child may write before it has read all of this.
    thread::spawn(move || _ = stdin.write_all(&ending));
    received
}
