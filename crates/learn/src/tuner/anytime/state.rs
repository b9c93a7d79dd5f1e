//! A tuner's saved state: a line that names the format and checks the rest, then a line of state.

use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Result, Seed, ensure, invalid};

use super::journal::Journal;
use super::weights::Weights;
use super::{Anytime, Policy, curve};
use crate::learners::Engine;
use crate::support::json_lines::decode;
use crate::tuner::setup::Setup;
use crate::tuner::trials::Trials;
use crate::tuner::{Feedback, Method, Totals, Tunable, Tuner, TunerOptions};

const FORMAT: &str = "shiftbench tuner";
const VERSION: u64 = 2;

/// A later version may add keys here, and must still be recognised as later.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
    crc32: Option<u32>,
}

impl Tuner<Anytime> {
    /// The whole state as text, with a version and a checksum. Every later release restores it.
    pub fn save(&self) -> Result<String> {
        let body = serde_json::to_string(&self.learner).map_err(std::io::Error::from)?;
        let header = Header { format: FORMAT.into(), version: VERSION, crc32: Some(crc32(&body)) };
        let header = serde_json::to_string(&header).map_err(std::io::Error::from)?;
        Ok(format!("{header}\n{body}\n"))
    }

    /// Continues from a saved state, with its trials still out. At the same SIMD level, it proposes
    /// exactly the points that the saved tuner would have. A state that is damaged, or from a later
    /// version, is refused.
    pub fn restore(saved: &str) -> Result<Self> {
        let (version, body) = checked_body(saved)?;
        let learner = match version {
            1 => decode(body).and_then(FirstState::migrate),
            _ => decode(body).and_then(Anytime::resume),
        };
        let learner = learner.at(|| "line 2")?;
        let awaited = learner.trials.pending.get(&learner.trials.latest).cloned();
        let is_asked = awaited.is_some();
        let point = awaited.unwrap_or_else(|| vec![0.0; learner.setup.parameters.len()]);
        Ok(Self { learner, point, is_asked })
    }
}

impl Anytime {
    /// Checks a learner that has just been read, and rebuilds what is not saved.
    fn resume(mut self) -> Result<Self> {
        self.setup.check()?;
        if let Policy::Weights(weights) = &mut self.policy {
            weights.replay(&self.setup)?;
        }
        Ok(self)
    }
}

/// A state of version 1, which had one density, one trial at a time and a declared range.
#[derive(Deserialize)]
struct FirstState {
    is_asked: bool,
    learner: FirstLearner,
}

#[derive(Deserialize)]
struct FirstLearner {
    setup: FirstSetup,
    progress: FirstProgress,
    journal: Journal,
}

#[derive(Deserialize)]
struct FirstSetup {
    bounds: Vec<[f64; 2]>,
    feedback: Feedback,
    payoffs: [f64; 2],
    max_pieces: Option<usize>,
    learning_rate: Option<f64>,
    share: Option<f64>,
    seed: u64,
}

#[derive(Deserialize)]
struct FirstProgress {
    rounds: usize,
    payoff: f64,
    expected_payoff: f64,
    temperature: f64,
}

impl FirstState {
    fn migrate(self) -> Result<Anytime> {
        let FirstLearner { setup: old, progress, mut journal } = self.learner;
        let FirstSetup { feedback, max_pieces, learning_rate, share, .. } = old;
        // All that a bandit has learnt is a density, of which the search could keep nothing.
        let is_bandit = feedback == Feedback::Bandit;
        let options = TunerOptions {
            feedback,
            method: if is_bandit { Method::FixedShare } else { Method::Adaptive },
            payoffs: old.payoffs,
            max_pieces,
            learning_rate,
            share,
            seed: Seed(old.seed),
            ..TunerOptions::default()
        };
        let setup = Setup::new(&Tunable::axes(&old.bounds), &options)?;
        let FirstProgress { rounds, payoff, expected_payoff, temperature } = progress;

        // The point that is out came from the one density, which may be far past the cap.
        let mut tree = journal.replay(&setup)?;
        let mut trials = Trials { latest: rounds as u64, ..Trials::default() };
        if self.is_asked {
            let mut point = vec![0.0; old.bounds.len()];
            let mut rng = setup.seed_for(0, rounds).rng();
            tree.draw(&mut rng, &mut point);
            curve::locate(&setup.parameters, point[0], &mut rng, &mut point);
            trials.open(&point);
        }
        journal.compact_if_due(&mut tree, &setup)?;
        let policy = Policy::Weights(Weights::new(&setup, rounds, temperature, journal)?);
        let score = Totals { rounds, payoff, expected_payoff, log_weight: None };
        Ok(Anytime { setup, score, trials, policy })
    }
}

/// The version and the body of a state whose first line vouches for it.
fn checked_body(text: &str) -> Result<(u64, &str)> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let (header, body) = text.split_once('\n').unwrap_or((text, ""));
    let header = decode::<Header>(header).ok().filter(|header| header.format == FORMAT);
    let Header { version, crc32: expected, .. } = header.ok_or_else(|| {
        invalid!("line 1: this is not a tuner's saved state, or its first line is damaged")
    })?;
    ensure!(
        (1..=VERSION).contains(&version),
        "line 1: the state has version {version}, and this shiftbench reads versions 1 to \
         {VERSION}. A newer state needs a newer shiftbench"
    );
    let body = body.trim();
    ensure!(
        expected == Some(crc32(body)),
        "line 2: the state is damaged or cut short, as its checksum does not match"
    );
    Ok((version, body))
}

fn crc32(text: &str) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_bytes());
    crc.sum()
}
