//! `shiftbench live`.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use clap::Args;
use nix::sys::signal::{SigSet, Signal, raise};
use serde_json::{Value as Json, json};
use shiftbench_base::{Locate, Result, Seed, ensure};
use shiftbench_learn::internal::{read_line, respond};
use shiftbench_learn::{Feedback, Method, Setting, Tunable, Tuner, TunerOptions};

use super::options::{assignment, pair};
use super::output::note;
use super::state_file::StateFile;

/// The signals by which a service manager, a terminal or a user asks a process to stop.
const STOP_SIGNALS: [Signal; 4] =
    [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGQUIT];
/// How often to look whether the state is behind its journal while no input comes.
const IDLE_CHECK: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(super) struct Arguments {
    /// A named parameter, such as rate=log:0.001,1 or codec=choice:lz4,zstd; repeat it for each. The
    /// kinds are real, log, int, log-int and choice. A saved state needs none of these settings
    #[arg(long, value_name = "NAME=KIND:VALUES", conflicts_with = "bounds")]
    parameter: Vec<Tunable>,
    /// The bounds of a real parameter without a name; repeat it for each
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair, allow_hyphen_values = true)]
    #[arg(required_unless_present_any = ["state", "parameter"])]
    bounds: Vec<[f64; 2]>,
    /// What each round reveals: full, semi-bandit or bandit [default: bandit with --parameter, and
    /// otherwise full]
    #[arg(long)]
    feedback: Option<Feedback>,
    /// The payoffs are costs, of which less is better
    #[arg(long, alias = "minimize")]
    minimise: bool,
    /// A parameter's value in the first trial; give one for each parameter, or none
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    start: Vec<(String, String)>,
    /// adaptive, or fixed-share for the published learner [default: adaptive]
    #[arg(long)]
    method: Option<Method>,
    /// The least and the greatest payoff, outside which one is refused [default: any]
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair, allow_hyphen_values = true)]
    payoffs: Option<[f64; 2]>,
    /// The most pieces that a density holds [default: 1024 for each parameter]
    #[arg(long, value_name = "N")]
    max_pieces: Option<usize>,
    /// A fixed learning rate λ [default: it adapts to the payoffs]
    #[arg(long, allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// A fixed share α [default: it adapts to the shifts]
    #[arg(long, allow_negative_numbers = true)]
    alpha: Option<f64>,
    /// The seed of the points [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// Continue from this file if it exists, and keep the state in it
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Save only after every N rounds [default: keep every round]
    #[arg(long, value_name = "N", requires = "state")]
    save_every: Option<NonZero<usize>>,
}

/// What the thread that converses shares with those that save while it waits for input.
struct Session {
    tuner: Tuner,
    file: Option<StateFile>,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    let mut session = arguments.open()?;
    session.tuner.ask();
    // Saving at once shows that the file can be written, before any round depends on it.
    session.save()?;
    let session = Arc::new(Mutex::new(session));
    if arguments.state.is_some() {
        save_before_stopping(Arc::clone(&session))?;
        save_while_idle(Arc::clone(&session));
    }
    let refused = converse(&session);
    lock(&session).save()?;
    let refused = refused?;
    ensure!(refused == 0, "{refused} of the lines on standard input were refused");
    Ok(())
}

fn lock(session: &Mutex<Session>) -> MutexGuard<'_, Session> {
    session.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Answers every line with another until the input ends, and counts the lines refused. The
/// session is never locked during a read or a write, either of which may wait for ever.
fn converse(session: &Mutex<Session>) -> Result<usize> {
    let print = |answer| {
        let line = lock(session).line_with(answer);
        io::stdout().write_all(format!("{line}\n").as_bytes())
    };
    let awaited = || json!(lock(session).tuner.awaited());
    let mut input = io::stdin().lock();
    let mut refused = 0;
    print(awaited())?;
    for number in 1.. {
        let place = || format!("standard input, line {number}");
        let Some(line) = read_line(&mut input).at(place)? else { break };
        if line.is_empty() {
            continue;
        }
        let heard = lock(session).hear(&line)?;
        print(heard.unwrap_or_else(|error| {
            let refusal = error.at(place()).to_string();
            note(format!("error: {refusal}"));
            refused += 1;
            let mut answer = awaited();
            answer["error"] = refusal.into();
            answer
        }))?;
    }
    Ok(refused)
}

/// Has each signal to stop wait for a save. No other thread may have been started yet, or the
/// signal could reach that one.
fn save_before_stopping(session: Arc<Mutex<Session>>) -> Result<()> {
    let signals = SigSet::from_iter(STOP_SIGNALS);
    signals.thread_block().map_err(io::Error::from)?;
    thread::spawn(move || {
        while let Ok(signal) = signals.wait() {
            let mut session = lock(&session);
            session.save().unwrap_or_else(|error| note(format!("error: {error}")));
            // The signal now has its usual effect, which under `nohup` may be none.
            _ = signals.thread_unblock().and(raise(signal)).and(signals.thread_block());
        }
    });
    Ok(())
}

/// Brings the state up to date with its journal when the input pauses.
fn save_while_idle(session: Arc<Mutex<Session>>) {
    thread::spawn(move || {
        loop {
            thread::sleep(IDLE_CHECK);
            let mut session = lock(&session);
            // After a failure the journal still has the outcomes, and the next round reports it.
            if session.file.as_ref().is_some_and(StateFile::is_behind) && session.save().is_err() {
                return;
            }
        }
    });
}

impl Session {
    fn save(&mut self) -> Result<()> {
        self.file.as_mut().map_or(Ok(()), |file| file.save(&self.tuner))
    }

    /// Acts on a line and keeps it. The inner error is a reason for refusing the line, and the outer
    /// one a failure to keep it.
    fn hear(&mut self, line: &str) -> Result<Result<Json>> {
        let answer = respond(&mut self.tuner, line);
        if let (Ok(_), Some(file)) = (&answer, &mut self.file) {
            file.record(line, &self.tuner)?;
        }
        Ok(answer)
    }

    /// An answer, among the keys that every line has.
    fn line_with(&self, answer: Json) -> Json {
        let mut line = json!({ "round": self.tuner.totals().rounds + 1 });
        if let (Json::Object(line), Json::Object(answer)) = (&mut line, answer) {
            line.extend(answer);
        }
        if let Some(file) = &self.file {
            line["saved"] = file.saved_rounds.into();
        }
        if self.tuner.merge_error() > 0.0 {
            line["merge_error"] = self.tuner.merge_error().into();
        }
        line
    }
}

impl Arguments {
    /// Starts a tuner, or continues one from its state and its journal.
    fn open(&self) -> Result<Session> {
        let Some(path) = &self.state else {
            return Ok(Session { tuner: self.start()?, file: None });
        };
        let file = StateFile::lock(path, self.save_every)?;
        let Some((mut tuner, outcomes)) = file.load()? else {
            let is_described = !self.parameters().is_empty();
            let path = path.display();
            ensure!(
                is_described,
                "{path}: there is no such state, so give --parameter or --bounds"
            );
            return Ok(Session { tuner: self.start()?, file: Some(file) });
        };
        self.check_against(&tuner).at(|| path.display())?;
        for (number, outcome) in (2..).zip(&outcomes) {
            respond(&mut tuner, outcome).at(|| {
                let journal = file.journal_path();
                format!("{}, line {number} (cut it off there to continue)", journal.display())
            })?;
        }
        Ok(Session { tuner, file: Some(file) })
    }

    fn start(&self) -> Result<Tuner> {
        let defaults =
            if self.bounds.is_empty() { TunerOptions::bandit() } else { TunerOptions::default() };
        Tuner::with_parameters(&self.parameters(), &self.options_over(defaults))
    }

    /// A flag may repeat a saved setting, so that one command both starts and resumes.
    fn check_against(&self, saved: &Tuner) -> Result<()> {
        let stored = saved.options();
        let asked = self.options_over(stored.clone());
        let parameters = self.parameters();
        let start = |options: &TunerOptions| {
            options.start.as_ref().map(|start| start.point(saved.parameters()).ok())
        };
        let agreements = [
            ("bounds", self.bounds.is_empty() || parameters == saved.parameters()),
            ("parameter", self.parameter.is_empty() || parameters == saved.parameters()),
            ("minimise", asked.minimise == stored.minimise),
            ("start", start(&asked) == start(&stored)),
            ("method", asked.method == stored.method),
            ("feedback", asked.feedback == stored.feedback),
            ("payoffs", asked.payoffs == stored.payoffs),
            ("max-pieces", asked.max_pieces == stored.max_pieces),
            ("lambda", asked.learning_rate == stored.learning_rate),
            ("alpha", asked.share == stored.share),
            ("seed", asked.seed == stored.seed),
        ];
        for (flag, agrees) in agreements {
            ensure!(
                agrees,
                "the state was saved with another --{flag}. Leave the flag out to continue, or \
                 name a new file to start again"
            );
        }
        Ok(())
    }

    fn parameters(&self) -> Vec<Tunable> {
        [Tunable::axes(&self.bounds), self.parameter.clone()].concat()
    }

    fn options_over(&self, mut options: TunerOptions) -> TunerOptions {
        options.feedback = self.feedback.unwrap_or(options.feedback);
        options.method = self.method.unwrap_or(options.method);
        options.minimise |= self.minimise;
        if !self.start.is_empty() {
            let with =
                |start: Setting, (name, value): &(String, String)| start.with(name, value.as_str());
            options.start = Some(self.start.iter().fold(Setting::default(), with));
        }
        options.payoffs = self.payoffs.unwrap_or(options.payoffs);
        options.max_pieces = self.max_pieces.or(options.max_pieces);
        options.learning_rate = self.lambda.or(options.learning_rate);
        options.share = self.alpha.or(options.share);
        options.seed = self.seed.map_or(options.seed, Seed);
        options
    }
}
