//! `shiftbench live`.

use std::io::{self, Write};
use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use clap::Args;
use nix::sys::signal::{SigSet, Signal, raise};
use serde_json::{Value as Json, json};
use shiftbench_base::{Error, Locate, Result, Seed, ensure, invalid};
use shiftbench_learn::internal::Told;
use shiftbench_learn::{Feedback, Tuner, TunerOptions};

use super::options::pair;
use super::output::note;
use super::state_file::StateFile;

/// The signals by which a service manager, a terminal or a user asks a process to stop.
const STOP_SIGNALS: [Signal; 4] =
    [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGQUIT];
/// How often to look whether the state is behind its journal while no input comes.
const IDLE_CHECK: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(super) struct Arguments {
    /// The bounds of a parameter; repeat it for each. A saved state needs none of these settings
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair, allow_hyphen_values = true)]
    #[arg(required_unless_present = "state")]
    bounds: Vec<[f64; 2]>,
    /// What each round reveals: full, semi-bandit or bandit [default: full]
    #[arg(long)]
    feedback: Option<Feedback>,
    /// The least and the greatest payoff [default: 0,1]
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair, allow_hyphen_values = true)]
    payoffs: Option<[f64; 2]>,
    /// The most pieces to hold, which bounds memory and the state file [default: no cap]
    #[arg(long, value_name = "N")]
    max_pieces: Option<usize>,
    /// A fixed learning rate λ [default: it adapts to the payoffs]
    #[arg(long, allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// A fixed share α [default: 1/(t + 1) in round t]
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

/// Answers every line with the next point until the input ends, and counts the lines refused. The
/// session is never locked during a read or a write, either of which may wait for ever.
fn converse(session: &Mutex<Session>) -> Result<usize> {
    let propose = |refusal| {
        let proposal = lock(session).proposal(refusal);
        io::stdout().write_all(format!("{proposal}\n").as_bytes())
    };
    let mut input = io::stdin().lock();
    let mut refused = 0;
    propose(None)?;
    for number in 1.. {
        let place = || format!("standard input, line {number}");
        let Some(line) = Told::read_line(&mut input).at(place)? else { break };
        if line.is_empty() {
            continue;
        }
        let refusal = lock(session).hear(&line)?.map(|error| error.at(place()).to_string());
        if let Some(refusal) = &refusal {
            note(format!("error: {refusal}"));
            refused += 1;
        }
        propose(refusal)?;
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
            let is_due = |file: &StateFile| file.is_behind() && file.pause_left().is_zero();
            // After a failure the journal still has the outcomes, and the next round reports it.
            if session.file.as_ref().is_some_and(is_due) && session.save().is_err() {
                return;
            }
        }
    });
}

impl Session {
    fn save(&mut self) -> Result<()> {
        self.file.as_mut().map_or(Ok(()), |file| file.save(&self.tuner))
    }

    /// Learns from a line and keeps it, or else gives the reason for refusing it.
    fn hear(&mut self, line: &str) -> Result<Option<Error>> {
        let refusal = tell(&mut self.tuner, line).err();
        if let (None, Some(file)) = (&refusal, &mut self.file) {
            file.record(line, &self.tuner)?;
        }
        Ok(refusal)
    }

    fn proposal(&mut self, refusal: Option<String>) -> Json {
        let Self { tuner, file } = self;
        let mut line = json!({ "round": tuner.totals().rounds + 1, "point": tuner.ask() });
        if let Some(file) = file {
            line["saved"] = file.saved_rounds().into();
        }
        if tuner.merge_error() > 0.0 {
            line["merge_error"] = tuner.merge_error().into();
        }
        if let Some(refusal) = refusal {
            line["error"] = refusal.into();
        }
        line
    }
}

fn tell(tuner: &mut Tuner, line: &str) -> Result<()> {
    let told = Told::parse(line)?;
    let awaited = tuner.totals().rounds + 1;
    if let Some(round) = told.round.filter(|&round| round != awaited as f64) {
        return Err(invalid!(
            "this is the outcome of round {round}, but round {awaited} is being played"
        ));
    }
    tuner.tell(told.observation())
}

impl Arguments {
    /// Starts a tuner, or continues one from its state and its journal.
    fn open(&self) -> Result<Session> {
        let Some(path) = &self.state else {
            return Ok(Session { tuner: self.start()?, file: None });
        };
        let file = StateFile::lock(path, self.save_every)?;
        let (mut tuner, outcomes) = match file.load()? {
            Some((saved, outcomes)) => (self.check_against(saved)?, outcomes),
            None => (self.start()?, Vec::new()),
        };
        for (number, outcome) in (2..).zip(&outcomes) {
            tuner.ask();
            tell(&mut tuner, outcome).at(|| {
                let journal = file.journal_path();
                format!("{}, line {number} (cut it off there to continue)", journal.display())
            })?;
        }
        Ok(Session { tuner, file: Some(file) })
    }

    fn start(&self) -> Result<Tuner> {
        let absent = self.state.as_deref().filter(|_| self.bounds.is_empty());
        if let Some(path) = absent {
            return Err(invalid!("{}: there is no such state, so give --bounds", path.display()));
        }
        Tuner::new(&self.domain(), &self.options_over(TunerOptions::default()))
    }

    /// A flag may repeat a saved setting, so that one command both starts and resumes.
    fn check_against(&self, saved: Tuner) -> Result<Tuner> {
        let stored = saved.options();
        let asked = self.options_over(stored.clone());
        let agreements = [
            ("bounds", self.bounds.is_empty() || self.domain() == saved.bounds()),
            ("feedback", asked.feedback == stored.feedback),
            ("payoffs", asked.payoffs == stored.payoffs),
            ("max-pieces", asked.max_pieces == stored.max_pieces),
            ("lambda", asked.learning_rate == stored.learning_rate),
            ("alpha", asked.share == stored.share),
            ("seed", asked.seed == stored.seed),
        ];
        let conflict = agreements.iter().find(|(_, agrees)| !agrees).zip(self.state.as_ref());
        if let Some(((flag, _), path)) = conflict {
            return Err(invalid!(
                "{}: the state was saved with another --{flag}. Leave the flag out to continue, or \
                 name a new file to start again",
                path.display()
            ));
        }
        Ok(saved)
    }

    fn domain(&self) -> Vec<Range<f64>> {
        self.bounds.iter().map(|&[low, high]| low..high).collect()
    }

    fn options_over(&self, mut options: TunerOptions) -> TunerOptions {
        options.feedback = self.feedback.unwrap_or(options.feedback);
        options.payoffs = self.payoffs.unwrap_or(options.payoffs);
        options.max_pieces = self.max_pieces.or(options.max_pieces);
        options.learning_rate = self.lambda.or(options.learning_rate);
        options.share = self.alpha.or(options.share);
        options.seed = self.seed.map_or(options.seed, Seed);
        options
    }
}
