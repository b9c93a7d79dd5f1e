//! Step streams as CSV rows `round,start,end,payoff`.

use std::io::Write;

use shiftbench_base::table::{Table, line_at, without_summaries};
use shiftbench_base::{Locate, Result, ensure, invalid};

use crate::payoff::{Payoff, Piece, Stream};

const COLUMNS: [&str; 4] = ["round", "start", "end", "payoff"];
const MAX_ROUND: f64 = 5e7;
/// Rounds with no rows take memory that the size of the file does not bound.
const MAX_SILENT: usize = 1_000_000;

struct Span {
    round: usize,
    start: f64,
    end: f64,
    payoff: f64,
    offset: usize,
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Stream> {
    let mut spans = read_spans(text, warnings)?;
    spans.sort_by(|a, b| a.round.cmp(&b.round).then(a.start.total_cmp(&b.start)));
    let low = spans.iter().map(|span| span.start).fold(f64::INFINITY, f64::min);
    let high = spans.iter().map(|span| span.end).fold(f64::NEG_INFINITY, f64::max);
    let mut stream = Stream::steps(low..high)?;
    let mut pieces = Vec::new();
    let first = spans[0].round;
    let mut silent = 0;
    for round in spans.chunk_by(|a, b| a.round == b.round) {
        ensure!(
            silent + round[0].round - first - stream.rounds() <= MAX_SILENT,
            "line {}: round {} is past the limit of {MAX_SILENT} rounds with no rows",
            line_at(text, round[0].offset),
            round[0].round
        );
        while first + stream.rounds() < round[0].round {
            stream.push(Payoff::Steps(&[Piece { start: low, payoff: 0.0 }]))?;
            silent += 1;
        }
        if let Some([a, b]) = round.array_windows().find(|[a, b]| b.start < a.end) {
            return Err(invalid!(
                "line {}: in round {}, [{}, {}) overlaps [{}, {}) on line {}",
                line_at(text, b.offset),
                b.round,
                b.start,
                b.end,
                a.start,
                a.end,
                line_at(text, a.offset)
            ));
        }
        pieces.clear();
        let mut covered = low;
        for span in round {
            pieces.extend((covered < span.start).then_some(Piece { start: covered, payoff: 0.0 }));
            pieces.push(Piece { start: span.start, payoff: span.payoff });
            covered = span.end;
        }
        pieces.extend((covered < high).then_some(Piece { start: covered, payoff: 0.0 }));
        stream.push(Payoff::Steps(&pieces)).at(|| format!("round {}", round[0].round))?;
    }
    if silent > 0 {
        warnings.push(format!("{silent} of the rounds have no rows, so they pay 0 everywhere"));
    }
    Ok(stream)
}

fn read_spans(text: &str, warnings: &mut Vec<String>) -> Result<Vec<Span>> {
    let table = Table::new(text);
    let (header, rows) = table.below_header(&COLUMNS)?;
    let columns = COLUMNS.iter().map(|name| header.column(name)).collect::<Result<Vec<_>>>()?;
    let mut spans = Vec::new();
    for row in without_summaries(rows, &columns, None, warnings) {
        let row = row?;
        let number = |index: usize| row.number(&columns[index]);
        let round = number(0)?;
        // Adding zero turns −0 into 0, so that the two sort as one.
        let (start, end) = (number(1)? + 0.0, number(2)?);
        let payoff = number(3)?;
        if round.fract() != 0.0 || !(0.0..=MAX_ROUND).contains(&round) {
            let cause =
                invalid!("`round` must be a whole number from 0 to {MAX_ROUND}, not {round}");
            return Err(row.locate(cause));
        } else if start >= end {
            return Err(row.locate(invalid!("`start` {start} is not below `end` {end}")));
        }
        spans.push(Span { round: round as usize, start, end, payoff, offset: row.offset() });
    }
    ensure!(!spans.is_empty(), "the stream has no rounds");
    Ok(spans)
}

pub(super) fn write(stream: &Stream, domain_end: f64, mut out: impl Write) -> Result<()> {
    writeln!(out, "{}", COLUMNS.join(","))?;
    for (round, payoff) in (1..).zip(stream.payoffs()) {
        let Payoff::Steps(pieces) = payoff else { continue };
        let ends = pieces[1..].iter().map(|next| next.start).chain([domain_end]);
        for (Piece { start, payoff }, end) in pieces.iter().zip(ends) {
            writeln!(out, "{round},{start},{end},{payoff}")?;
        }
    }
    Ok(())
}
