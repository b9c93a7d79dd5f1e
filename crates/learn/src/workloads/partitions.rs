//! Piecewise-concave streams in the two regimes of the poly(d,T) claim.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::{Parameter, Params, Result, Rng, Seed};
use shiftbench_polytope::{HalfSpace, Polytope};

use super::{
    ENVIRONMENTS, Input, PHASES, Phases, SHIFTS, SPARSITY, Workload, check_numbers,
    dimension_up_to, horizon_up_to, random_direction, random_rotation,
};
use crate::payoff::{Payoff, Stream, Term};

pub(super) const HORIZON: Parameter = horizon_up_to(10_000_000).with_default(16.0);
pub(super) const DIMENSION: Parameter = dimension_up_to(1000).with_default(2.0);
const CELLS: Parameter =
    Parameter::count("K", 2..=10_000).with_default(4.0).size().labelled("cells, K");
const CUTS: Parameter = Parameter::count("cuts", 0..=1000).with_default(2.0).size();

pub(super) const FIXED_PARTITION: Workload = Workload {
    name: "fixed-partition",
    about: "a rotated cube with the same cuts in every round: a moving bowl, and a jump at each cut",
    parameters: &[HORIZON, DIMENSION, CUTS, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: fixed_partition,
};

pub(super) const DISPERSED_PARTITION: Workload = Workload {
    name: "dispersed-partition",
    about: "a rotated cube in K slabs: a moving bowl, and a jump at each of their borders in turn",
    parameters: &[HORIZON, DIMENSION, CELLS, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: dispersed_partition,
};

pub(super) const FRESH_CUTS: Workload = Workload {
    name: "fresh-cuts",
    about: "the unit cube with a new cut through a random inner point in every round",
    parameters: &[HORIZON, DIMENSION],
    generate: fresh_cuts,
};

pub(super) fn sizes(params: &Params) -> Result<(usize, usize)> {
    Ok((params.count_of(HORIZON)?, params.count_of(DIMENSION)?))
}

/// An empty stream on a rotated unit cube, and the cube's axes.
pub(super) fn rotated_cube(dimension: usize, rng: &mut Rng) -> Result<(Stream, DMatrix<f64>)> {
    let axes = random_rotation(dimension, rng);
    let side = |axis: usize, sign: f64, offset| {
        HalfSpace::new((axes.column(axis) * sign).as_slice(), offset)
    };
    let faces = (0..dimension).flat_map(|axis| [side(axis, 1.0, 1.0), side(axis, -1.0, 0.0)]);
    Ok((Stream::piecewise(Polytope::new(faces.collect())?)?, axes))
}

fn fixed_partition(params: &Params, seed: Seed) -> Result<Input> {
    let (horizon, dimension) = sizes(params)?;
    let mut rng = seed.rng();
    let cuts = params.count_of(CUTS)?;
    check_numbers(horizon * dimension * (dimension + cuts + 1))?;
    let phases = Phases::new(params, horizon, seed)?;
    let (mut stream, axes) = rotated_cube(dimension, &mut rng)?;
    let cut =
        |cut| HalfSpace::new(axes.column(cut % dimension).as_slice(), rng.random_range(0.3..0.7));
    let cuts: Vec<_> = (0..cuts).map(cut).collect();

    for round in 0..horizon {
        let mut terms = vec![bowl(&axes, &mut phases.rng(round), &mut rng)];
        let mut height = || rng.random_range(-0.5..0.5) / cuts.len() as f64;
        terms.extend(cuts.iter().map(|cut| jump(cut.clone(), height())));
        stream.push(Payoff::Terms(&terms))?;
    }
    Ok(Input::Stream(stream))
}

/// K − 1 parallel cuts are evenly spaced, and the rounds take them in turn. So a ball of radius
/// ε ≥ 1/K meets the jumps of O(εT) rounds: the stream is β-dispersed for β = ln K / ln T.
fn dispersed_partition(params: &Params, seed: Seed) -> Result<Input> {
    let (horizon, dimension) = sizes(params)?;
    let cells = params.count_of(CELLS)?;
    check_numbers(horizon * dimension * (dimension + 2))?;
    let phases = Phases::new(params, horizon, seed)?;
    let mut rng = seed.rng();
    let (mut stream, axes) = rotated_cube(dimension, &mut rng)?;
    for round in 0..horizon {
        let offset = (1 + round % (cells - 1)) as f64 / cells as f64;
        let cut = HalfSpace::new(axes.column(0).as_slice(), offset);
        let jump = jump(cut, rng.random_range(-0.5..0.5));
        stream.push(Payoff::Terms(&[bowl(&axes, &mut phases.rng(round), &mut rng), jump]))?;
    }
    Ok(Input::Stream(stream))
}

/// A constant on one side of a cut.
fn jump(cut: HalfSpace, constant: f64) -> Term {
    Term { region: vec![cut], constant, ..Term::default() }
}

/// ½ − |x − peak|² / 2d on a rotated unit cube, with the peak near that of the phase. It spans at
/// most ½ whatever the dimension, as a round's jumps do.
fn bowl(axes: &DMatrix<f64>, phase: &mut Rng, rng: &mut Rng) -> Term {
    let dimension = axes.nrows();
    let bend = DMatrix::from_diagonal_element(dimension, dimension, 1.0 / dimension as f64);
    let near = |_, _| 0.8 * phase.random::<f64>() + 0.2 * rng.random::<f64>();
    let peak = axes * DVector::from_fn(dimension, near);
    let linear = &bend * &peak;
    Term {
        region: Vec::new(),
        constant: 0.5 - 0.5 * linear.dot(&peak),
        linear: linear.as_slice().to_vec(),
        quadratic: bend.column_iter().map(|row| row.as_slice().to_vec()).collect(),
    }
}

fn fresh_cuts(params: &Params, seed: Seed) -> Result<Input> {
    let (horizon, dimension) = sizes(params)?;
    let mut rng = seed.rng();
    check_numbers(horizon * (dimension + 16))?;
    let mut stream = Stream::piecewise(Polytope::cube(dimension, 0.0, 1.0)?)?;
    for _ in 0..horizon {
        let normal = random_direction(dimension, &mut rng);
        let through: Vec<f64> = (0..dimension).map(|_| rng.random()).collect();
        let cut = HalfSpace { offset: dot(&normal, &through), normal };
        stream.push(Payoff::Terms(&[jump(cut, rng.random())]))?;
    }
    Ok(Input::Stream(stream))
}
