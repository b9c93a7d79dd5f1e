//! Piecewise-concave streams as JSON Lines: the domain, then a line of terms for each round.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use shiftbench_base::text::lines;
use shiftbench_base::{Locate, Result, ensure, invalid};
use shiftbench_polytope::{HalfSpace, Polytope};

use crate::payoff::{Payoff, Stream, Term};
use crate::support::json_lines::{decode, write_line};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Opening {
    domain: Region,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RoundLine {
    terms: Vec<TermEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TermEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
    constant: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    linear: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quadratic: Option<Vec<Vec<f64>>>,
}

/// The points with a·x ≤ b.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    a: Vec<Vec<f64>>,
    b: Vec<f64>,
}

impl Region {
    /// The intersection of these half-spaces.
    pub fn of(sides: &[HalfSpace]) -> Self {
        let (a, b) = sides.iter().map(|side| (side.normal.clone(), side.offset)).unzip();
        Self { a, b }
    }

    fn into_sides(self) -> Result<Vec<HalfSpace>> {
        let rows = self.a.len();
        let bounds = self.b.len();
        ensure!(rows == bounds, "`a` has {rows} rows but `b` has {bounds} bounds");
        Ok(self.a.into_iter().zip(self.b).map(|(a, b)| HalfSpace::new(a, b)).collect())
    }
}

impl TermEntry {
    fn of(term: &Term) -> Self {
        Self {
            region: (!term.region.is_empty()).then(|| Region::of(&term.region)),
            constant: Some(term.constant),
            linear: (!term.linear.is_empty()).then(|| term.linear.clone()),
            quadratic: (!term.quadratic.is_empty()).then(|| term.quadratic.clone()),
        }
    }

    fn into_term(self) -> Result<Term> {
        Ok(Term {
            region: self.region.map(Region::into_sides).transpose()?.unwrap_or_default(),
            constant: self.constant.unwrap_or_default(),
            linear: self.linear.unwrap_or_default(),
            quadratic: self.quadratic.unwrap_or_default(),
        })
    }
}

pub(super) fn terms_of(entries: Vec<TermEntry>) -> Result<Vec<Term>> {
    entries.into_iter().map(TermEntry::into_term).collect()
}

pub(super) fn parse(text: &str) -> Result<Stream> {
    let mut lines = lines(text).filter(|(_, line)| !line.trim().is_empty());
    let (number, first) = lines.next().ok_or_else(|| invalid!("the file is empty"))?;
    let open = || Stream::piecewise(Polytope::new(decode::<Opening>(first)?.domain.into_sides()?)?);
    let mut stream = open().at(|| format!("line {number}, the domain"))?;
    for (number, line) in lines {
        let mut push = || stream.push(Payoff::Terms(&terms_of(decode::<RoundLine>(line)?.terms)?));
        push().at(|| format!("line {number}"))?;
    }
    ensure!(stream.rounds() > 0, "the stream has no rounds");
    Ok(stream)
}

pub(super) fn write(stream: &Stream, mut out: impl Write) -> Result<()> {
    write_line(&Opening { domain: Region::of(stream.domain().inequalities()) }, &mut out)?;
    Ok(stream.payoffs().try_for_each(|payoff| write_round(payoff, &mut out))?)
}

/// Writes a round as a line. One of steps, which only outside programs are sent, has two lists.
pub fn write_round(payoff: Payoff<'_>, out: &mut impl Write) -> io::Result<()> {
    if let Payoff::Steps(pieces) = payoff {
        let (starts, payoffs): (Vec<_>, Vec<_>) =
            pieces.iter().map(|p| (p.start, p.payoff)).unzip();
        return write_line(&serde_json::json!({ "starts": starts, "payoffs": payoffs }), out);
    }
    let terms = payoff.terms().unwrap_or_default();
    write_line(&RoundLine { terms: terms.iter().map(TermEntry::of).collect() }, out)
}
