//! The lines that `live` reads, one JSON object for each outcome or question, and their answers.

use std::io::{BufRead, Read};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use shiftbench_base::text::MAX_LINE;
use shiftbench_base::{Result, ensure, invalid, limit};

use super::piecewise::{TermEntry, terms_of};
use crate::payoff::{Payoff, Piece};
use crate::support::json_lines::decode;
use crate::tuner::{Observation, Tuner};

const OUTCOMES: &str = "an outcome has `payoff` alone, or `start`, `end` and `payoff`, or `starts` \
                        and `payoffs`, or `terms`";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    ask: Option<bool>,
    best: Option<bool>,
    /// The trial that it answers, unless that is the latest.
    id: Option<u64>,
    /// The round that it answers, counted from 1, if it says.
    round: Option<f64>,
    payoff: Option<f64>,
    start: Option<f64>,
    end: Option<f64>,
    starts: Option<Vec<f64>>,
    payoffs: Option<Vec<f64>>,
    terms: Option<Vec<TermEntry>>,
}

/// The next line, or `None` at the end. A line past the limit ends the reading.
pub fn read_line(input: &mut impl BufRead) -> Result<Option<String>> {
    let mut line = Vec::new();
    input.take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line)?;
    limit!(InputBytes, line.len(), MAX_LINE, "the line is past the limit of 32 MB");
    let text = String::from_utf8_lossy(&line);
    Ok((!line.is_empty()).then(|| text.trim_start_matches('\u{feff}').trim_end().into()))
}

/// Acts on one line, and returns the keys of its answer. A line that is refused changes nothing.
pub fn respond(tuner: &mut Tuner, line: &str) -> Result<Json> {
    ensure!(line.trim_start().starts_with('{'), "the line is not a JSON object");
    let Line { ask, best, id, round, payoff, start, end, starts, payoffs, terms } = decode(line)?;
    let outcome = (payoff, start, end, starts, payoffs, terms);
    let is_bare = id.is_none() && matches!(outcome, (None, None, None, None, None, None));
    match (ask, best) {
        (None, None) => {}
        (Some(true), None) if is_bare => return Ok(json!(tuner.suggest())),
        (None, Some(true)) if is_bare => return Ok(json!({ "best": tuner.best() })),
        _ => return Err(invalid!("`ask` and `best` must be true, and alone on their line")),
    }

    let observation = match outcome {
        (Some(payoff), None, None, None, None, None) => Observation::Value(payoff),
        (Some(payoff), Some(start), Some(end), None, None, None) => {
            Observation::Interval { start, end, payoff }
        }
        (None, None, None, Some(starts), Some(payoffs), None) => {
            Observation::Function(Payoff::Steps(&pieces_of(&starts, &payoffs)?))
        }
        (None, None, None, None, None, Some(terms)) => {
            Observation::Function(Payoff::Terms(&terms_of(terms)?))
        }
        _ => return Err(invalid!("{OUTCOMES}")),
    };
    let awaited = tuner.totals().rounds + 1;
    if let Some(round) = round {
        ensure!(
            round == awaited as f64,
            "this is the outcome of round {round}, but round {awaited} is being played"
        );
    }
    if let Some(id) = id {
        tuner.report(id, observation)?;
        return Ok(json!({ "told": id }));
    }
    tuner.tell(observation)?;
    Ok(json!(tuner.suggest()))
}

fn pieces_of(starts: &[f64], payoffs: &[f64]) -> Result<Vec<Piece>> {
    let (pieces, values) = (starts.len(), payoffs.len());
    ensure!(pieces == values, "there are {pieces} `starts` but {values} `payoffs`");
    Ok(starts.iter().zip(payoffs).map(|(&start, &payoff)| Piece { start, payoff }).collect())
}
