//! Loss tables for the finite-expert learners.

use rand::RngExt;

use super::{Input, Phases, Workload, check_numbers, horizon};
use crate::base::{Params, Result, Seed, ensure};
use crate::payoff::Losses;

pub(super) const ALTERNATING: Workload = Workload {
    name: "alternating",
    about: "two experts that take turns to lose, so that the leader always loses next",
    parameters: &["T"],
    generate: |params, _| {
        let round = |round: usize| {
            if round == 0 { [0.5, 0.0] } else { [(1 - round % 2) as f64, (round % 2) as f64] }
        };
        Ok(Input::Losses(Losses::numbered(2, (0..horizon(params)?).flat_map(round).collect())?))
    },
};

pub(super) const COIN_FLIPS: Workload = Workload {
    name: "coin-flips",
    about: "N experts that each lose 0 or 1 by a fair coin",
    parameters: &["T", "N"],
    generate: |params, seed| coins(params, seed, 0.0, |_| 0),
};

pub(super) const GAP: Workload = Workload {
    name: "gap",
    about: "the last of N experts loses with probability (1 − gap)/2, and the others (1 + gap)/2",
    parameters: &["T", "N", "gap"],
    generate: |params, seed| coins(params, seed, gap(params)?, |_| 0),
};

pub(super) const LEADERS: Workload = Workload {
    name: "leaders",
    about: "the same, with a favourite that switches among `sparsity` experts in `shifts` phases",
    parameters: &["T", "N", "gap", "shifts", "sparsity"],
    generate: |params, seed| {
        let phases = Phases::new(params, horizon(params)?, seed)?;
        coins(params, seed, gap(params)?, |round| phases.environment(round))
    },
};

fn gap(params: &Params) -> Result<f64> {
    let gap = params.number("gap")?.unwrap_or(0.2);
    ensure!((0.0..=1.0).contains(&gap), "the gap must be from 0 to 1, not {gap}");
    Ok(gap)
}

/// The favourite is counted from the last expert, so that it does not gain from ties.
fn coins(
    params: &Params,
    seed: Seed,
    gap: f64,
    favourite: impl Fn(usize) -> usize,
) -> Result<Input> {
    let (horizon, experts) = (horizon(params)?, params.count("N", 1..=10_000_000)?.unwrap_or(2));
    check_numbers(horizon * experts)?;
    let mut rng = seed.rng();
    let loss = |at: usize| {
        let is_favoured = experts - 1 - at % experts == favourite(at / experts) % experts;
        f64::from(rng.random_bool(0.5 + if is_favoured { -0.5 * gap } else { 0.5 * gap }))
    };
    Ok(Input::Losses(Losses::numbered(experts, (0..horizon * experts).map(loss).collect())?))
}
