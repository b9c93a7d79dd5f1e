//! The subjects that go through a step stream without learning: the yardsticks, and a fixed point.

use std::collections::BTreeMap;

use shiftbench_base::{Parameter, Result, Work, ensure, invalid};
use shiftbench_learn::internal::{Blocks, LAST_ROUNDS, fill_map};
use shiftbench_learn::{Input, Payoff, Piece, Stream};

use super::measure::gain;
use super::{BuiltIn, Measure, Meter, Outcome, Trial};

const POINT: Parameter = Parameter::number("point");

const SEARCH_STEPS: Measure =
    Measure::cost("search_steps", "").per_unit().labelled("steps of binary search");
const AVERAGE_PAYOFF: Measure = gain("average_payoff").labelled("average payoff");
const TOP_DECILE: Measure = gain("top_decile").labelled("share of rounds in the top decile");

pub(super) fn subjects() -> Vec<BuiltIn> {
    vec![
        BuiltIn {
            name: "btree-insert",
            about: "puts each breakpoint of a step stream into the standard BTreeMap: the yardstick for time",
            unit: "round",
            parameters: vec![LAST_ROUNDS],
            measures: Vec::new(),
            phases: &[],
            run: Box::new(time_map),
        },
        BuiltIn {
            name: "square-root-blocks",
            about: "sums the mass below each breakpoint of a step stream, in √T sorted blocks: a near miss for O(log T)",
            unit: "round",
            parameters: vec![LAST_ROUNDS],
            measures: vec![SEARCH_STEPS],
            phases: &[],
            run: Box::new(time_blocks),
        },
        BuiltIn {
            name: "fixed",
            about: "plays `point` throughout a step stream, and counts the rounds in which it is among the best",
            unit: "round",
            parameters: vec![POINT],
            measures: vec![AVERAGE_PAYOFF, TOP_DECILE],
            phases: &[],
            run: Box::new(play_point),
        },
    ]
}

fn step_stream<'a>(trial: &Trial<'a>) -> Result<&'a Stream> {
    match trial.input {
        Input::Stream(stream) | Input::Keyed { stream, .. } if stream.interval().is_some() => {
            Ok(stream)
        }
        _ => Err(invalid!("this subject needs a workload that makes a step stream")),
    }
}

fn time_map(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let stream = step_stream(trial)?;
    let measured = trial.measured_rounds(stream.rounds())?;
    let mut map = BTreeMap::new();
    fill_map(&mut map, stream, 0..measured.start);
    meter.time(|| fill_map(&mut map, stream, measured.clone()));
    std::hint::black_box(&map);
    Ok(Outcome::new(Work::default(), measured.len() as f64))
}

fn time_blocks(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let stream = step_stream(trial)?;
    let measured = trial.measured_rounds(stream.rounds())?;
    let mut blocks = Blocks::default();
    blocks.fill(stream, 0..measured.start);
    meter.time(|| blocks.fill(stream, measured.clone()));
    let rounds = measured.len() as f64;
    let work = Work::nodes(blocks.entries_touched + blocks.search_steps);
    Ok(Outcome::new(work, rounds).with(SEARCH_STEPS.name, blocks.search_steps as f64 / rounds))
}

/// One point in every round shows what there is to learn.
fn play_point(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let not_steps = || invalid!("`fixed` needs a workload that makes a step stream");
    let Input::Stream(stream) = trial.input else { return Err(not_steps()) };
    let domain = stream.interval().ok_or_else(not_steps)?;
    let point =
        trial.params.optional_number(POINT)?.ok_or_else(|| invalid!("`fixed` needs a `point`"))?;
    let is_inside = (domain.start..=domain.end).contains(&point);
    ensure!(is_inside, "the point {point} is outside {domain:?}");
    let score = |(paid, tops): (f64, f64), pieces: &[Piece]| {
        let own = Payoff::Steps(pieces).at(&[point]);
        let ends = pieces[1..].iter().map(|piece| piece.start).chain([domain.end]);
        let better = pieces.iter().zip(ends).filter(|(piece, _)| piece.payoff > own);
        let beaten: f64 = better.map(|(piece, end)| end - piece.start).sum();
        (paid + own, tops + f64::from(beaten < 0.1 * (domain.end - domain.start)))
    };
    let rounds = || (0..stream.rounds()).map(|round| stream.pieces(round));
    let (paid, tops) = meter.time(|| rounds().fold((0.0, 0.0), score));
    let count = stream.rounds() as f64;
    let work = Work::terms(rounds().map(<[_]>::len).sum());
    Ok(Outcome::new(work, count)
        .with("average_payoff", paid / count)
        .with("top_decile", tops / count))
}
