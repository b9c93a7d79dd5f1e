//! A tuner's saved state: a line that names the format and checks the rest, then a line of state.

use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Result, ensure, invalid};

use super::Tuner;
use super::anytime::{Anytime, AnytimeState};
use crate::support::json_lines::decode;

const FORMAT: &str = "shiftbench tuner";
const VERSION: u64 = 1;

/// A later version may add keys here, and must still be recognised as later.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
    crc32: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TunerState {
    /// Whether the round's point has been asked for, so that its outcome may be told.
    is_asked: bool,
    learner: AnytimeState,
}

impl Tuner<Anytime> {
    /// The whole state as text, with a version and a checksum. Every later release restores it.
    pub fn save(&self) -> Result<String> {
        let state = TunerState { is_asked: self.is_asked, learner: self.learner.state() };
        let body = serde_json::to_string(&state).map_err(std::io::Error::from)?;
        let header = Header { format: FORMAT.into(), version: VERSION, crc32: Some(crc32(&body)) };
        let header = serde_json::to_string(&header).map_err(std::io::Error::from)?;
        Ok(format!("{header}\n{body}\n"))
    }

    /// Continues from a saved state. At the same SIMD level, it proposes exactly the points that
    /// the saved tuner would have. A state that is damaged, or from a later version, is refused.
    pub fn restore(saved: &str) -> Result<Self> {
        let TunerState { is_asked, learner } = TunerState::parse(saved)?;
        let learner = Anytime::resume(learner)?;
        let dimension = learner.dimension();
        let mut tuner = Self::of(learner, dimension);
        if is_asked {
            tuner.ask();
        }
        Ok(tuner)
    }
}

impl TunerState {
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let header = decode::<Header>(header).ok().filter(|header| header.format == FORMAT);
        let Header { version, crc32: expected, .. } = header.ok_or_else(|| {
            invalid!("line 1: this is not a tuner's saved state, or its first line is damaged")
        })?;
        ensure!(
            version == VERSION,
            "line 1: the state has version {version}, and this shiftbench reads version {VERSION}. \
             A newer state needs a newer shiftbench"
        );
        let body = body.trim();
        ensure!(
            expected == Some(crc32(body)),
            "line 2: the state is damaged or cut short, as its checksum does not match"
        );
        decode(body).at(|| "line 2")
    }
}

fn crc32(text: &str) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_bytes());
    crc.sum()
}
