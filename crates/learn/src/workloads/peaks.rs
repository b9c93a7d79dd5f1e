//! One parameter whose best value shifts and recurs.

use rand::RngExt;
use shiftbench_base::sorting::sorted;
use shiftbench_base::{Parameter, Params, Result, Seed};
use shiftbench_polytope::{HalfSpace, Polytope};

use super::{
    BETA, ENVIRONMENTS, HORIZON, Input, PHASES, Phases, SHIFTS, SPARSITY, Workload, check_numbers,
};
use crate::payoff::{Payoff, Piece, Stream, Term};

const STEPS: Parameter = Parameter::count("pieces", 1..=1_000_000).with_default(2.0).size();
const PIECES: Parameter = Parameter::count("pieces", 1..=10_000).with_default(3.0).size();

pub(super) const RANDOM_STEPS: Workload = Workload {
    name: "random-steps",
    about: "uniform breakpoints on [0, 1); the piece that holds the phase's peak pays 0.5 more",
    parameters: &[HORIZON, STEPS, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: random_steps,
};

pub(super) const PEAKS: Workload = Workload {
    name: "peaks",
    about: "a window about the phase's peak and a decoy, with every jump on a grid of T^beta cells",
    parameters: &[HORIZON, BETA, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: peaks,
};

pub(super) const SLOPES: Workload = Workload {
    name: "slopes",
    about: "V-shaped pieces between random jumps, Lipschitz and not concave; the peak's pays 0.5 more",
    parameters: &[HORIZON, PIECES, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: slopes,
};

/// The most that a window reaches to either side of its centre, before it is widened to the grid.
const REACH: f64 = 1.0 / 128.0;

/// Steps of the golden ratio keep any number of peaks well apart.
fn peak(phases: &Phases, round: usize) -> f64 {
    let first: f64 = phases.seed.child("peaks").rng().random();
    (first + phases.environment(round) as f64 * std::f64::consts::GOLDEN_RATIO).fract()
}

fn sort_by_start(pieces: &mut [Piece]) {
    pieces.sort_by(|a, b| a.start.total_cmp(&b.start));
}

fn random_steps(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let count = params.count_of(STEPS)?;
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
        sort_by_start(&mut pieces);
        pieces.dedup_by_key(|piece| piece.start);
        let peak: f64 = phases.rng(round).random();
        let best = pieces.partition_point(|piece| piece.start <= peak) - 1;
        pieces[best].payoff += 0.5;
        stream.push(Payoff::Steps(&pieces))?;
    }
    Ok(Input::Stream(stream))
}

fn peaks(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let mut rng = seed.rng();
    let mut stream = Stream::steps(0.0..1.0)?;
    let phases = Phases::new(params, horizon, seed)?;
    let cells = (horizon as f64).powf(params.number_of(BETA)?).round().max(2.0);
    check_numbers(10 * horizon)?;
    for round in 0..horizon {
        let windows = [(peak(&phases, round), 0.5), (rng.random(), 0.0)].map(|(centre, least)| {
            let [left, right, height] = rng.random::<[f64; 3]>();
            let start = ((centre - REACH * left) * cells).floor().max(0.0) / cells;
            let end = (((centre + REACH * right) * cells).floor() + 1.0) / cells;
            (start..end, least + (1.0 - least) * height)
        });
        let edges = windows.iter().flat_map(|(window, _)| [window.start, window.end]);
        let piece = |start| {
            let holder = windows.iter().find(|(window, _)| window.contains(&start));
            Piece { start, payoff: holder.map_or(0.0, |&(_, payoff)| payoff) }
        };
        let mut pieces: Vec<_> = edges.chain([0.0]).filter(|&edge| edge < 1.0).map(piece).collect();
        sort_by_start(&mut pieces);
        pieces.dedup_by_key(|piece| piece.payoff);
        stream.push(Payoff::Steps(&pieces))?;
    }
    Ok(Input::Stream(stream))
}

fn slopes(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let count = params.count_of(PIECES)?;
    let phases = Phases::new(params, horizon, seed)?;
    let mut rng = seed.rng();
    check_numbers(40 * horizon * count)?;
    let mut stream = Stream::piecewise(Polytope::cube(1, 0.0, 1.0)?)?;
    for round in 0..horizon {
        let edges = sorted((1..count).map(|_| rng.random()).chain([0.0, 1.0]));
        // Each term turns the line in force into the next one, from its knot on. Terms on closed
        // intervals would count their shared ends twice.
        let mut terms = Vec::new();
        let mut line = (0.0, 0.0);
        for &[start, end] in edges.array_windows() {
            let bonus = if (start..end).contains(&peak(&phases, round)) { 0.5 } else { 0.0 };
            let [place, floor, steepness] = rng.random::<[f64; 3]>();
            let trough = start + place * (end - start);
            let floor = bonus + 0.25 * floor;
            for (knot, slope) in [(start, -0.25 * steepness), (trough, 0.25 * steepness)] {
                let before = std::mem::replace(&mut line, (floor - slope * trough, slope));
                terms.push(Term {
                    region: vec![HalfSpace::new([-1.0], -knot)],
                    constant: line.0 - before.0,
                    linear: vec![line.1 - before.1],
                    ..Term::default()
                });
            }
        }
        stream.push(Payoff::Terms(&terms))?;
    }
    Ok(Input::Stream(stream))
}
