//! Step functions with fresh breakpoints in every round.

use rand::RngExt;
use shiftbench_base::{Parameter, Params, Result, Seed};

use super::{
    ENVIRONMENTS, HORIZON, Input, PHASES, Phases, SHIFTS, SPARSITY, Workload, check_numbers,
};
use crate::payoff::{Payoff, Piece, Stream};

const PIECES: Parameter = Parameter::count("pieces", 1..=1_000_000).with_default(2.0).size();

pub(super) const RANDOM_STEPS: Workload = Workload {
    name: "random-steps",
    about: "uniform breakpoints on [0, 1); the piece that holds the phase's peak pays 0.5 more",
    parameters: &[HORIZON, PIECES, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate,
};

fn generate(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let count = params.count_of(PIECES)?;
    let phases = Phases::new(params, horizon, seed)?;
    check_numbers(2 * horizon * count)?;
    let mut rng = seed.rng();
    let mut stream = Stream::steps(0.0..1.0)?;
    let mut pieces = Vec::new();
    for round in 0..horizon {
        pieces.clear();
        pieces.resize_with(count, || Piece {
            start: rng.random(),
            payoff: 0.5 * rng.random::<f64>(),
        });
        pieces[0].start = 0.0;
        pieces.sort_by(|a, b| a.start.total_cmp(&b.start));
        pieces.dedup_by_key(|piece| piece.start);
        let peak: f64 = phases.rng(round).random();
        let best = pieces.partition_point(|piece| piece.start <= peak) - 1;
        pieces[best].payoff += 0.5;
        stream.push(Payoff::Steps(&pieces))?;
    }
    Ok(Input::Stream(stream))
}
