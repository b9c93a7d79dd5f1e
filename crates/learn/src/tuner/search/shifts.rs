//! Estimates the noise from repeated trials of one setting, and notices when they stop agreeing.
//!
//! Each test is a CUSUM of θz − ln E exp(θz), where z is an outcome's standardised surprise. The
//! expectation is taken over past surprises rather than over a normal distribution. So skewed
//! noise, such as rare clicks or slow requests, raises no more false alarms than any other.

use serde::{Deserialize, Serialize};

/// θ in the tests for a large shift.
const FAST_TILT: f64 = 1.5;
/// θ in the tests for a small shift.
const SLOW_TILT: f64 = 0.68;
/// θ in the test for a fall that is far below the noise, as in a rate of rare clicks.
const FAINT_TILT: f64 = 0.25;
/// The evidence, in nats, at which a test for a large fall raises an alarm.
const FAST_LIMIT: f64 = 3.5;
/// The same for a small fall.
const SLOW_LIMIT: f64 = 2.3;
/// The same for a faint one.
const FAINT_LIMIT: f64 = 0.5;
/// A rise needs this much more, since it is less of a reason to move.
const RISE_LIMIT: f64 = 0.98;
/// The limits grow by this multiple of the logarithm of the horizon, as shifts prove rare.
const LIMIT_GROWTH: f64 = 0.73;
/// A surprise counts for at most this many standard deviations.
const MAX_SURPRISE: f64 = 3.6;
/// The normal distribution counts for this many surprises in each expectation.
const NORMAL_WEIGHT: f64 = 9.1;
/// The expectations are over about this many surprises.
const SURPRISE_MEMORY: f64 = 260.0;
/// The noise is averaged over about this many repeats.
const NOISE_MEMORY: f64 = 530.0;
/// The noise before a shift counts for at most this many repeats after it.
const NOISE_CARRIED: f64 = 6.7;

const TESTS: usize = 5;

/// θ and the limit of each test. The first two are those for a large shift.
const CUSUMS: [(f64, f64); TESTS] = [
    (-FAST_TILT, FAST_LIMIT),
    (FAST_TILT, FAST_LIMIT + RISE_LIMIT),
    (-SLOW_TILT, SLOW_LIMIT),
    (SLOW_TILT, SLOW_LIMIT + RISE_LIMIT),
    (-FAINT_TILT, FAINT_LIMIT),
];

/// What repeated trials look like while nothing shifts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Calibration {
    /// The variance of an outcome about its setting's mean.
    pub noise: f64,
    /// The number of repeats that it rests on.
    pub repeats: f64,
    /// For each test, E exp(θz) less its value for a normal z.
    excesses: [f64; TESTS],
    surprises: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Detector {
    /// As of the last time that no large shift was suspected, so that a shift cannot pass for noise.
    pub trusted: Calibration,
    running: Calibration,
    evidence: [f64; TESTS],
    /// For each test, the round in which its evidence began to gather.
    onsets: [usize; TESTS],
}

impl Detector {
    /// Takes a repeat's estimate of the noise and its surprise. On an alarm, it returns the round in
    /// which the shift seems to have come.
    pub fn watch(
        &mut self,
        round: usize,
        square: f64,
        surprise: f64,
        horizon: f64,
    ) -> Option<usize> {
        let running = &mut self.running;
        running.repeats = (running.repeats + 1.0).min(NOISE_MEMORY);
        running.noise += (square - running.noise) / running.repeats;
        running.surprises = (running.surprises + 1.0).min(SURPRISE_MEMORY);
        let margin = LIMIT_GROWTH * horizon.ln();
        let mut onset = None;
        for (test, (tilt, limit)) in CUSUMS.into_iter().enumerate() {
            let tilted = tilt * surprise.clamp(-MAX_SURPRISE, MAX_SURPRISE);
            let normal = (0.5 * tilt * tilt).exp();
            let excess = &mut running.excesses[test];
            *excess += (tilted.exp() - normal - *excess) / (running.surprises + NORMAL_WEIGHT);
            if self.evidence[test] == 0.0 {
                self.onsets[test] = round;
            }
            let expected = normal + self.trusted.excesses[test].max(0.0);
            self.evidence[test] = (self.evidence[test] + tilted - expected.ln()).max(0.0);
            if self.evidence[test] > limit + margin {
                onset = onset.or(Some(self.onsets[test]));
            }
        }
        if onset.is_some() {
            self.trusted.repeats = self.trusted.repeats.min(NOISE_CARRIED);
            *self = Self { trusted: self.trusted, running: self.trusted, ..Self::default() };
        } else if self.evidence[..2] == [0.0; 2] {
            self.trusted = self.running;
        }
        onset
    }

    /// Forgets noise that the outcomes' range rules out, which an outlier or an old regime must have caused.
    pub fn limit_noise(&mut self, most: f64) {
        self.running.noise = self.running.noise.min(most);
        self.trusted.noise = self.trusted.noise.min(most);
    }
}
