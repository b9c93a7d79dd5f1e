//! The lines that `live` reads: one JSON object for each outcome or question.

use std::io::{BufRead, Read};

use serde::Deserialize;
use shiftbench_base::text::MAX_LINE;
use shiftbench_base::{Result, ensure, invalid, limit};

use super::piecewise::TermEntry;
use crate::payoff::{Payoff, Piece, Term};
use crate::support::json_lines::decode;
use crate::tuner::Observation;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    ask: Option<bool>,
    best: Option<bool>,
    id: Option<u64>,
    round: Option<f64>,
    payoff: Option<f64>,
    start: Option<f64>,
    end: Option<f64>,
    starts: Option<Vec<f64>>,
    payoffs: Option<Vec<f64>>,
    terms: Option<Vec<TermEntry>>,
}

/// What one line says.
#[derive(Debug)]
pub enum Request {
    /// Another trial is wanted.
    Ask,
    /// The best setting so far is wanted.
    Best,
    /// A trial has ended.
    Tell(Told),
}

/// The outcome of a trial.
#[derive(Debug)]
pub struct Told {
    /// The trial that it answers, unless that is the latest.
    pub id: Option<u64>,
    /// The round that it answers, counted from 1, if it says.
    pub round: Option<f64>,
    outcome: Outcome,
}

#[derive(Debug)]
enum Outcome {
    Steps(Vec<Piece>),
    Terms(Vec<Term>),
    Partial(Observation<'static>),
}

impl Request {
    /// The next line, or `None` at the end. A line past the limit ends the reading.
    pub fn read_line(input: &mut impl BufRead) -> Result<Option<String>> {
        let mut line = Vec::new();
        input.take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line)?;
        limit!(InputBytes, line.len(), MAX_LINE, "the line is past the limit of 32 MB");
        let text = String::from_utf8_lossy(&line);
        Ok((!line.is_empty()).then(|| text.trim_start_matches('\u{feff}').trim_end().into()))
    }

    /// Reads one line of JSON.
    pub fn parse(line: &str) -> Result<Self> {
        ensure!(line.trim_start().starts_with('{'), "the line is not a JSON object");
        let Line { ask, best, id, round, payoff, start, end, starts, payoffs, terms } =
            decode(line)?;
        let fields = (payoff, start, end, starts, payoffs, terms);
        let is_bare = id.is_none() && matches!(fields, (None, None, None, None, None, None));
        let outcome = match fields {
            _ if ask.or(best).is_some() => {
                return match (ask, best) {
                    (Some(true), None) if is_bare => Ok(Self::Ask),
                    (None, Some(true)) if is_bare => Ok(Self::Best),
                    _ => Err(invalid!("`ask` and `best` must be true, and alone on their line")),
                };
            }
            (Some(payoff), None, None, None, None, None) => {
                Outcome::Partial(Observation::Value(payoff))
            }
            (Some(payoff), Some(start), Some(end), None, None, None) => {
                Outcome::Partial(Observation::Interval { start, end, payoff })
            }
            (None, None, None, Some(starts), Some(payoffs), None) => {
                let (pieces, values) = (starts.len(), payoffs.len());
                ensure!(pieces == values, "there are {pieces} `starts` but {values} `payoffs`");
                let piece = |(start, payoff)| Piece { start, payoff };
                Outcome::Steps(starts.into_iter().zip(payoffs).map(piece).collect())
            }
            (None, None, None, None, None, Some(terms)) => {
                Outcome::Terms(terms.into_iter().map(TermEntry::into_term).collect::<Result<_>>()?)
            }
            _ => {
                return Err(invalid!(
                    "an outcome has `payoff` alone, or `start`, `end` and `payoff`, or `starts` and \
                     `payoffs`, or `terms`"
                ));
            }
        };
        Ok(Self::Tell(Told { id, round, outcome }))
    }
}

impl Told {
    /// The outcome, in the form that a tuner takes.
    pub fn observation(&self) -> Observation<'_> {
        match &self.outcome {
            Outcome::Steps(pieces) => Observation::Function(Payoff::Steps(pieces)),
            Outcome::Terms(terms) => Observation::Function(Payoff::Terms(terms)),
            Outcome::Partial(observation) => *observation,
        }
    }
}
