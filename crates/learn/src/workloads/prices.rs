//! A seller who posts prices, and a new buyer in every round.

use rand::RngExt;
use shiftbench_base::{Params, Result, Seed};
use shiftbench_polytope::{HalfSpace, Polytope};

use super::partitions::{DIMENSION, HORIZON, rotated_cube, sizes};
use super::{ENVIRONMENTS, Input, PHASES, Phases, SHIFTS, SPARSITY, Workload, check_numbers};
use crate::payoff::{Payoff, Ramp, Stream, Term};

pub(super) const PRICING: Workload = Workload {
    name: "pricing",
    about: "posted prices for d items, in rotated axes: a fresh cut for each item in every round",
    parameters: &[HORIZON, DIMENSION, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: pricing,
};

pub(super) const TARIFFS: Workload = Workload {
    name: "tariffs",
    about: "a fee and d − 1 unit prices, taken or left as a whole: every cut has its own normal",
    parameters: &[HORIZON, DIMENSION, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate: tariffs,
};

/// The buyer takes each item that is priced at most at its value. The payoff is the mean revenue.
fn pricing(params: &Params, seed: Seed) -> Result<Input> {
    let (horizon, dimension) = sizes(params)?;
    check_numbers(3 * horizon * dimension)?;
    let is_compact = check_numbers(2 * horizon * dimension * (dimension + 8)).is_err();
    posted_prices(params, seed, is_compact).map(Input::Stream)
}

/// Terms hold each normal again in every round. The compact form holds it once, but an outside
/// engine has to expand it, so it is kept for streams that are too large as terms.
fn posted_prices(params: &Params, seed: Seed, is_compact: bool) -> Result<Stream> {
    let (horizon, dimension) = sizes(params)?;
    let mut rng = seed.rng();
    let phases = Phases::new(params, horizon, seed)?;
    let (mut stream, axes) = rotated_cube(dimension, &mut rng)?;
    let mut ramps = Vec::with_capacity(horizon * dimension);
    for round in 0..horizon {
        let mut phase = phases.rng(round);
        ramps.extend((0..dimension).map(|item| Ramp {
            normal: item,
            offset: phase.random_range(0.2..0.8) + rng.random_range(-0.15..0.15),
            slope: (dimension as f64).recip(),
        }));
    }
    if is_compact {
        let normals = axes.column_iter().map(|axis| axis.as_slice().to_vec()).collect();
        return Ok(stream.with_ramps(normals, ramps));
    }
    let term = |ramp: &Ramp| Term {
        region: vec![HalfSpace::new(axes.column(ramp.normal).as_slice(), ramp.offset)],
        linear: (axes.column(ramp.normal) / dimension as f64).as_slice().to_vec(),
        ..Term::default()
    };
    for round in ramps.chunks(dimension) {
        stream.push(Payoff::Terms(&round.iter().map(term).collect::<Vec<_>>()))?;
    }
    Ok(stream)
}

/// The buyer wants a bundle, and pays the fee and its price if together they are within a budget.
fn tariffs(params: &Params, seed: Seed) -> Result<Input> {
    let (horizon, dimension) = sizes(params)?;
    let mut rng = seed.rng();
    check_numbers(2 * horizon * (dimension + 8))?;
    let phases = Phases::new(params, horizon, seed)?;
    let mut stream = Stream::piecewise(Polytope::cube(dimension, 0.0, 1.0)?)?;
    for round in 0..horizon {
        let mut phase = phases.rng(round);
        let budget = phase.random_range(0.3..0.7) + rng.random_range(-0.1..0.1);
        let wanted =
            |good| if good == 0 { 1.0 } else { 4.0 * phase.random::<f64>() * rng.random::<f64>() };
        let mut bundle: Vec<f64> = (0..dimension).map(wanted).collect();
        let size: f64 = bundle.iter().sum();
        bundle.iter_mut().for_each(|amount| *amount /= size);
        let region = vec![HalfSpace::new(bundle.clone(), budget)];
        stream.push(Payoff::Terms(&[Term { region, linear: bundle, ..Term::default() }]))?;
    }
    Ok(Input::Stream(stream))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learners::{Engine, Particles, Rule};
    use shiftbench_base::testing::assert_close;

    #[test]
    fn the_compact_form_is_the_same_game() {
        let params = Params::default().with("d", 3.0).with("T", 20.0);
        let streams =
            [false, true].map(|compact| posted_prices(&params, Seed(1), compact).unwrap());
        assert_close(streams[0].range().unwrap(), streams[1].range().unwrap(), 1e-14);
        let rule = Rule::fixed_share(2.0, 0.1).unwrap();
        let start = |stream: &Stream| Particles::new(stream.domain(), rule, &Default::default());
        let mut engines = streams.each_ref().map(|stream| start(stream).unwrap());
        let mut rng = Seed(2).rng();
        let mut point = [0.0; 3];
        for (terms, ramps) in streams[0].payoffs().zip(streams[1].payoffs()) {
            assert!(matches!((terms, ramps), (Payoff::Terms(_), Payoff::Ramps(_))));
            engines[0].draw(&mut rng, &mut point);
            assert_close(terms.at(&point), ramps.at(&point), 1e-14);
            let rounds = [engines[0].update(terms).unwrap(), engines[1].update(ramps).unwrap()];
            assert_close(rounds[0].expected_payoff, rounds[1].expected_payoff, 1e-9);
        }
    }
}
