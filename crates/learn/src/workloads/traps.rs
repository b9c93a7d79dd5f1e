//! Streams that are built to mislead a sampler, and that have exact answers.

use nalgebra::DMatrix;
use rand::RngExt;
use shiftbench_base::{Parameter, Params, Result, Rng, Seed};
use shiftbench_polytope::HalfSpace;

use super::partitions::{DIMENSION, HORIZON, rotated_cube, sizes};
use super::{Input, Workload, check_numbers};
use crate::payoff::{Payoff, Term};

const TRAP: Parameter = Parameter::word(
    "trap",
    &["comeback", "peaks", "overlap", "corners", "crossing", "reward", "penalty"],
);
const COPIES: Parameter = Parameter::count("copies", 1..=1000).with_default(1.0);

pub(super) const TRAPS: Workload = Workload {
    name: "traps",
    about: "a rotated cube whose weight goes where no sample is: a comeback, far peaks, or a thin region",
    parameters: &[HORIZON, DIMENSION, TRAP, COPIES],
    generate: traps,
};

/// A payoff on a box, which limits some consecutive axes.
type Block = (Vec<[f64; 2]>, f64);

/// The blocks of each round, given the share of the game that has passed and the round's number.
type Trap = Box<dyn Fn(f64, usize, &mut Rng) -> Vec<Block>>;

/// Each of `copies` traps has axes and random measurements of its own, for as many as fit.
fn traps(params: &Params, seed: Seed) -> Result<Input> {
    let (horizon, dimension) = sizes(params)?;
    let mut rng = seed.rng();
    let (span, make): (usize, fn(usize, &mut Rng) -> Trap) = match &*params.text_of(TRAP)? {
        "comeback" => (1, comeback),
        "peaks" => (dimension.min(3), peaks),
        "overlap" => (1, overlap),
        "corners" => (dimension.min(3), corners),
        "crossing" => (dimension.min(3), crossing),
        "reward" => (1, reward),
        _ => (1, penalty),
    };
    let copies = params.count_of(COPIES)?.min(dimension / span);
    check_numbers(6 * horizon * copies * (dimension + 8))?;
    let (mut stream, axes) = rotated_cube(dimension, &mut rng)?;
    let traps: Vec<Trap> = (0..copies).map(|_| make(span, &mut rng)).collect();
    for round in 0..horizon {
        let mut terms = Vec::new();
        for (copy, trap) in traps.iter().enumerate() {
            let blocks = trap(round as f64 / horizon as f64, round, &mut rng);
            terms.extend(blocks.into_iter().map(|block| term(block, &axes, copy * span)));
        }
        stream.push(Payoff::Terms(&terms))?;
    }
    Ok(Input::Stream(stream))
}

fn term((limits, constant): Block, axes: &DMatrix<f64>, first: usize) -> Term {
    let mut region = Vec::new();
    for (axis, [from, to]) in (first..).zip(limits) {
        let below = |offset| HalfSpace::new(axes.column(axis).as_slice(), offset);
        region.extend((from > 0.0).then(|| below(from).opposite()));
        region.extend((to < 1.0).then(|| below(to)));
    }
    Term { region, constant, ..Term::default() }
}

/// A number whose logarithm is uniform between those of two others.
fn log_uniform(least: f64, most: f64, rng: &mut Rng) -> f64 {
    rng.random_range(least.ln()..most.ln()).exp()
}

/// A strip whose ends each stray by up to a fifth of its width, anew in every round.
fn strip(from: f64, width: f64, rng: &mut Rng) -> [f64; 2] {
    [from, from + width].map(|end| end + width * rng.random_range(-0.2..0.2))
}

/// How far a side of a small box strays in one round. It has only three places to take, which keeps
/// the exact answer cheap in three axes.
fn stray(width: f64, rng: &mut Rng) -> f64 {
    0.05 * width * f64::from(rng.random_range(0..3))
}

/// One side pays at first, for up to 40% of the game, and then the other for the rest.
fn comeback(_: usize, rng: &mut Rng) -> Trap {
    let border = rng.random_range(0.2..0.8);
    let turn = log_uniform(0.04, 0.4, rng);
    Box::new(move |time, _, rng| {
        let cut = border + rng.random_range(-0.02..0.02);
        vec![(vec![if time < turn { [0.0, cut] } else { [cut, 1.0] }], 1.0)]
    })
}

/// Two small boxes that differ in every coordinate. The first pays, then the second, and then the
/// first again, each for long enough to take the lead.
fn peaks(span: usize, rng: &mut Rng) -> Trap {
    let width = log_uniform(0.003, 0.2, rng);
    let corners: [Vec<f64>; 2] = [0.05..0.25, 0.55..0.75]
        .map(|range| (0..span).map(|_| rng.random_range(range.clone())).collect());
    let turn = rng.random_range(0.1..0.18);
    Box::new(move |time, _, rng| {
        let corner = &corners[usize::from((turn..3.5 * turn).contains(&time))];
        let limits = |from: &f64| [from + stray(width, rng), from + width - stray(width, rng)];
        vec![(corner.iter().map(limits).collect(), 1.0)]
    })
}

/// Two sides take turns to pay, and overlap in a strip that pays in every round.
fn overlap(_: usize, rng: &mut Rng) -> Trap {
    let border = rng.random_range(0.3..0.7);
    let width = log_uniform(1e-7, 1e-3, rng);
    Box::new(move |_, round, rng| {
        let [from, to] = strip(border, width, rng);
        vec![(vec![if round % 2 == 0 { [from, 1.0] } else { [0.0, to] }], 1.0)]
    })
}

/// Two wide boxes take turns to pay, and overlap only at their corners.
fn corners(span: usize, rng: &mut Rng) -> Trap {
    let borders: Vec<f64> = (0..span).map(|_| rng.random_range(0.3..0.7)).collect();
    let width = log_uniform(1e-4, 1e-2, rng);
    Box::new(move |_, round, rng| {
        let limits = |border: &f64| {
            let reach = width - stray(width, rng);
            if round % 2 == 0 { [border - reach, 1.0] } else { [0.0, border + reach] }
        };
        vec![(borders.iter().map(limits).collect(), 1.0)]
    })
}

/// Thin strips across different axes pay in a random order, so the place where all cross always pays.
fn crossing(span: usize, rng: &mut Rng) -> Trap {
    let places: Vec<f64> = (0..span).map(|_| rng.random_range(0.3..0.7)).collect();
    let width = log_uniform(1e-5, 1e-2, rng);
    Box::new(move |_, _, rng| {
        let axis = rng.random_range(0..span);
        let mut limits = vec![[0.0, 1.0]; span];
        limits[axis] = [places[axis] + stray(width, rng), places[axis] + width - stray(width, rng)];
        vec![(limits, 1.0)]
    })
}

/// A thin strip pays more than a wide decoy, and moves once.
fn reward(_: usize, rng: &mut Rng) -> Trap {
    let places = [rng.random_range(0.5..0.7), rng.random_range(0.75..0.95)];
    let width = log_uniform(1e-7, 1e-3, rng);
    let turn = rng.random_range(0.2..0.4);
    Box::new(move |time, _, rng| {
        let place = places[usize::from(time >= turn)];
        vec![(vec![strip(place, width, rng)], 1.0), (vec![[0.0, 0.4]], 0.3)]
    })
}

/// A wide region pays 1, and a thin strip within it costs 1,000.
fn penalty(_: usize, rng: &mut Rng) -> Trap {
    let place = rng.random_range(0.1..0.5);
    let width = log_uniform(1e-5, 3e-4, rng);
    Box::new(move |_, _, rng| {
        vec![(vec![strip(place, width, rng)], -1000.0), (vec![[0.0, 0.7]], 1.0)]
    })
}
