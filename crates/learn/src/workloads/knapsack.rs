//! Greedy knapsack, which packs in order of value / size^ρ.

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::sorting::distinct;
use shiftbench_base::{Parameter, Params, Result, Rng, Seed};

use super::{
    ENVIRONMENTS, HORIZON, Input, PHASES, Phases, SHIFTS, SPARSITY, Workload, check_numbers,
};
use crate::payoff::{Payoff, Piece, Stream};

const ITEMS: Parameter = Parameter::count("items", 2..=300).with_default(20.0).size();

pub(super) const KNAPSACK: Workload = Workload {
    name: "knapsack",
    about: "greedy knapsack by value / size^ρ for ρ in [0, 3); pays its share of the relaxed optimum",
    parameters: &[HORIZON, ITEMS, PHASES, ENVIRONMENTS, SHIFTS, SPARSITY],
    generate,
};

pub(super) const MOST_RHO: f64 = 3.0;

pub(super) struct Knapsack {
    /// Values and sizes.
    items: Vec<(f64, f64)>,
    capacity: f64,
    /// The relaxed optimum, of which a payoff is a share.
    ceiling: f64,
}

fn generate(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let count = params.count_of(ITEMS)?;
    let phases = Phases::new(params, horizon, seed)?;
    let mut rng = seed.rng();
    check_numbers(horizon * count * count / 2)?;
    let mut stream = Stream::steps(0.0..MOST_RHO)?;
    for round in 0..horizon {
        // How fast value grows with size, and how much fits, decide which ρ is best.
        let [growth, room] = phases.rng(round).random::<[f64; 2]>();
        let knapsack = Knapsack::random(count, 2.0 * growth, 0.15 * room, &mut rng);
        stream.push(Payoff::Steps(&knapsack.pieces()))?;
    }
    Ok(Input::Stream(stream))
}

impl Knapsack {
    pub fn random(count: usize, growth: f64, room: f64, rng: &mut Rng) -> Self {
        let item = |_| {
            let size: f64 = rng.random_range(0.05..1.0);
            (size.powf(growth) * rng.random_range(0.5..1.5), size)
        };
        let items = (0..count).map(item).collect_vec();
        let capacity = 1.0 + room * count as f64;
        Self { ceiling: relaxed_optimum(&items, capacity), items, capacity }
    }

    /// The order changes only where two items' scores cross.
    pub fn pieces(&self) -> Vec<Piece> {
        let pairs = self.items.iter().tuple_combinations();
        let crossings = pairs.map(|(a, b)| (a.0 / b.0).ln() / (a.1 / b.1).ln());
        let inner = crossings.filter(|&rho| rho > 0.0 && rho < MOST_RHO);
        let edges = distinct(inner.chain([0.0, MOST_RHO])).into_iter();
        let piece =
            |(start, end): (f64, f64)| Piece { start, payoff: self.payoff(start.midpoint(end)) };
        edges.tuple_windows().map(piece).dedup_by(|a, b| a.payoff == b.payoff).collect()
    }

    pub fn payoff(&self, rho: f64) -> f64 {
        let mut room = self.capacity;
        let fits = |&item: &usize| {
            let fits = self.items[item].1 <= room;
            room -= if fits { self.items[item].1 } else { 0.0 };
            fits
        };
        // Summed in one order, so that one packing always has one value.
        let packed = order(&self.items, rho).filter(fits).sorted();
        packed.map(|item| self.items[item].0).sum::<f64>() / self.ceiling
    }
}

fn order(items: &[(f64, f64)], rho: f64) -> impl Iterator<Item = usize> {
    let scores = items.iter().map(|(value, size)| value / size.powf(rho)).enumerate();
    scores.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(item, _)| item)
}

/// The most that fits if items may be cut.
fn relaxed_optimum(items: &[(f64, f64)], mut room: f64) -> f64 {
    let take = |(value, size): (f64, f64)| {
        let taken = size.min(room);
        room -= taken;
        value * taken / size
    };
    order(items, 1.0).map(|item| items[item]).map(take).sum()
}
