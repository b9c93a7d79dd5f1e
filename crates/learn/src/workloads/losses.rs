//! Loss tables for the finite-expert learners.

use rand::RngExt;
use shiftbench_base::{Parameter, Params, Result, Seed};

use super::{HORIZON, Input, Phases, SHIFTS, SPARSITY, Workload, check_numbers};
use crate::payoff::Losses;

const EXPERTS: Parameter =
    Parameter::count("N", 1..=10_000_000).with_default(2.0).size().labelled("experts, N");
const GAP_WIDTH: Parameter = Parameter::number_in("gap", 0.0..=1.0).with_default(0.2);

pub(super) const ALTERNATING: Workload = Workload {
    name: "alternating",
    about: "two experts that take turns to lose, so that the leader always loses next",
    parameters: &[HORIZON],
    generate: |params, _| {
        let round = |round: usize| {
            if round == 0 { [0.5, 0.0] } else { [(1 - round % 2) as f64, (round % 2) as f64] }
        };
        let losses = (0..params.count_of(HORIZON)?).flat_map(round);
        Losses::numbered(2, losses.collect()).map(Input::Losses)
    },
};

pub(super) const COIN_FLIPS: Workload = Workload {
    name: "coin-flips",
    about: "N experts that each lose 0 or 1 by a fair coin",
    parameters: &[HORIZON, EXPERTS],
    generate: |params, seed| coins(params, seed, 0.0, None),
};

pub(super) const GAP: Workload = Workload {
    name: "gap",
    about: "the last of N experts loses with probability (1 − gap)/2, and the others (1 + gap)/2",
    parameters: &[HORIZON, EXPERTS, GAP_WIDTH],
    generate: |params, seed| coins(params, seed, params.number_of(GAP_WIDTH)?, None),
};

pub(super) const LEADERS: Workload = Workload {
    name: "leaders",
    about: "the same, with a favourite that switches among `sparsity` experts in `shifts` phases",
    parameters: &[HORIZON, EXPERTS, GAP_WIDTH, SHIFTS, SPARSITY],
    generate: |params, seed| {
        let phases = Phases::new(params, params.count_of(HORIZON)?, seed)?;
        coins(params, seed, params.number_of(GAP_WIDTH)?, Some(&phases))
    },
};

/// The favourite is counted from the last expert, so that it does not gain from ties.
fn coins(params: &Params, seed: Seed, gap: f64, phases: Option<&Phases>) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let experts = params.count_of(EXPERTS)?;
    check_numbers(horizon * experts)?;
    let mut rng = seed.rng();
    let favourite = |round| phases.map_or(0, |phases| phases.environment(round));
    let loss = |at: usize| {
        let is_favoured = experts - 1 - at % experts == favourite(at / experts) % experts;
        f64::from(rng.random_bool(0.5 + if is_favoured { -0.5 * gap } else { 0.5 * gap }))
    };
    Ok(Input::Losses(Losses::numbered(experts, (0..horizon * experts).map(loss).collect())?))
}
