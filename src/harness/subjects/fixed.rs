//! One point played in every round, to show what there is to learn.

use shiftbench_base::{Parameter, Result, Work, ensure, invalid};
use shiftbench_learn::{Input, Payoff, Piece};

use super::{Better, BuiltIn, Measure, Meter, Outcome, Trial};

const POINT: Parameter = Parameter::number("point");

pub(super) const FIXED: BuiltIn = BuiltIn {
    name: "fixed",
    about: "plays `point` throughout a step stream, and counts the rounds in which it is among the best",
    unit: "round",
    parameters: || vec![POINT],
    measures: || {
        vec![
            Measure::signed("average_payoff", "").better(Better::Higher).labelled("average payoff"),
            Measure::signed("top_decile", "")
                .better(Better::Higher)
                .labelled("share of rounds in the top decile"),
        ]
    },
    phases: &[],
    run: play_point,
};

fn play_point(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let not_steps = || invalid!("`fixed` needs a workload that makes a step stream");
    let Input::Stream(stream) = trial.input else { return Err(not_steps()) };
    let domain = stream.interval().ok_or_else(not_steps)?;
    let point =
        trial.params.optional_number(POINT)?.ok_or_else(|| invalid!("`fixed` needs a `point`"))?;
    ensure!(
        (domain.start..=domain.end).contains(&point),
        "the point {point} is outside {domain:?}"
    );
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
