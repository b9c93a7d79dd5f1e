//! What Fixed Share earns on a separable stream, in any dimension: the reference for the engines.
//!
//! Each restart's density is then a product over the coordinates, and so is its integral. Those of
//! one coordinate come from two-point Gauss quadrature. The cost is O(T² d) for each node.

use shiftbench_base::lanes::{LANES, Lanes, largest};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::{Aligned, Simd, dispatch, multiply_add};
use shiftbench_base::sorting::{distinct, sorted, sorted_by};
use shiftbench_base::{SimdLevel, parallel};

use super::{Round, Rule};
use crate::payoff::{Component, Separable};

/// The most pairs of a restart and a later round. Their table takes 1 GiB.
const MAX_PAIRS: usize = 1 << 26;
/// The most that one coordinate's log-density may vary, for plain `f64` to hold it.
const MAX_SWING: f64 = 600.0;
/// Restarts that share one pass over the table of payoffs.
const BATCH: usize = 16;

/// The sums of the rule's rounds, to about five digits. `None` for Generalized Share, whose density
/// is no sum of few products, and past the limits.
pub fn exact_totals(stream: &Separable, rule: Rule) -> Option<Round> {
    let rounds = stream.rounds;
    let rate = rule.learning_rate();
    let restarts = if rule.share() > 0.0 { rounds } else { 1 };
    if rule.discount().is_some() || restarts * (rounds + 1) / 2 > MAX_PAIRS {
        return None;
    }
    // For restart i and round t: ln ∫ exp(λ uₜ) π and ∫ uₜ π, where π is the restart's density.
    let mut table: Vec<Vec<[f64; 2]>> = (0..restarts).map(|i| vec![[0.0; 2]; rounds - i]).collect();
    let affordable = (1 << 28) / ((restarts + 64) * rounds * stream.components.len());
    for component in &stream.components {
        let swing = rate * (0..rounds).map(|round| component.range(round)).sum::<f64>();
        if swing > MAX_SWING {
            return None;
        }
        let nodes =
            Nodes::new(component, rounds, rate, affordable.clamp(128 + swing as usize, 2048));
        parallel::map(table.chunks_mut(BATCH), |rows| {
            dispatch!(SimdLevel::best(), |simd| follow(simd, &nodes, rows));
        });
    }
    let mut log_shares = vec![0.0f64];
    let mut totals = Round::default();
    for round in 0..rounds {
        for (restart, log_share) in log_shares.iter_mut().enumerate() {
            let [log_gain, payoff] = table[restart][round - restart];
            totals.expected_payoff += log_share.exp() * payoff;
            *log_share += log_gain;
        }
        let log_weight = log_sum_exp(log_shares.iter().copied());
        totals.log_weight += log_weight;
        log_shares.iter_mut().for_each(|log| *log += (-rule.share()).ln_1p() - log_weight);
        log_shares.extend((restarts > 1).then(|| rule.share().ln()));
    }
    Some(totals)
}

/// One coordinate's quadrature.
struct Nodes {
    weights: Aligned<Lanes>,
    /// For each round, the payoff at each node and then exp(λ payoff − `log_scales`).
    rounds: Aligned<Lanes>,
    log_scales: Vec<f64>,
}

impl Nodes {
    fn new(component: &Component, rounds: usize, rate: f64, bins: usize) -> Self {
        // Cuts that recur add up to a large jump, so they get edges of their own. So do all, if
        // few.
        let cuts = sorted(component.arcs(0..rounds).iter().flat_map(|arc| [arc.from, arc.to]));
        let mut runs: Vec<&[f64]> = cuts.chunk_by(|a, b| a == b).collect();
        if runs.len() > bins {
            runs = sorted_by(runs, |run| -(run.len() as f64));
            runs.truncate(runs.partition_point(|run| run.len() > 1).min(bins));
        }
        let even = (0..=bins).map(|edge| edge as f64 / bins as f64);
        let edges = distinct(even.chain(runs.iter().map(|run| run[0])));
        // Each node stands for half of its bin, and a cut through that half shares it out.
        let halves = |&[from, to]: &[f64; 2]| {
            let middle = 0.5 * (from + to);
            let arm = (to - from) / 12f64.sqrt();
            [(from, middle - arm, middle), (middle, middle + arm, to)]
        };
        let mut nodes: Vec<_> = edges.array_windows().flat_map(halves).collect();
        nodes.retain(|(from, _, to)| from < to);

        let width = nodes.len().div_ceil(LANES);
        let mut weights = Aligned::<Lanes>::zeros(width);
        let mut table = Aligned::zeros(2 * width * rounds);
        for (weight, (from, _, to)) in weights.as_flattened_mut().iter_mut().zip(&nodes) {
            *weight = to - from;
        }
        let fill = |(round, row): (usize, &mut [Lanes])| {
            let (payoffs, factors) = row.as_flattened_mut().split_at_mut(width * LANES);
            for arc in component.arcs(round..round + 1) {
                for (payoff, &(from, at, to)) in payoffs.iter_mut().zip(&nodes) {
                    let cover = (to.min(arc.to) - from.max(arc.from)).max(0.0) / (to - from);
                    *payoff += cover * arc.shape.at(at);
                }
            }
            let payoffs = &payoffs[..nodes.len()];
            let top = largest(payoffs);
            factors.iter_mut().zip(payoffs).for_each(|(f, u)| *f = (rate * (u - top)).exp());
            rate * top
        };
        let log_scales = parallel::map(table.chunks_mut(2 * width).enumerate(), fill);
        Self { weights, rounds: table, log_scales }
    }
}

/// Adds one coordinate's part to the rows of some consecutive restarts.
#[inline(always)]
fn follow<S: Simd>(_: S, nodes: &Nodes, rows: &mut [Vec<[f64; 2]>]) {
    let width = nodes.weights.len();
    let first = nodes.log_scales.len() - rows[0].len();
    let mut densities = vec![(nodes.weights.clone(), 1.0); rows.len()];
    let rounds = nodes.rounds.chunks_exact(2 * width).zip(&nodes.log_scales).skip(first);
    for (age, (round, log_scale)) in rounds.enumerate() {
        let (payoffs, factors) = round.split_at(width);
        let restarts = densities.iter_mut().zip(rows.iter_mut()).take(age + 1);
        for (later, ((density, total), row)) in restarts.enumerate() {
            let mut paid = [0.0; LANES];
            let mut left = [0.0; LANES];
            for ((masses, payoffs), factors) in density.iter_mut().zip(payoffs).zip(factors) {
                let mut next = *masses;
                for lane in 0..LANES {
                    paid[lane] = multiply_add::<S>(next[lane], payoffs[lane], paid[lane]);
                    next[lane] *= factors[lane];
                    left[lane] += next[lane];
                }
                *masses = next;
            }
            let entry = &mut row[age - later];
            let left = left.iter().sum::<f64>();
            entry[0] += log_scale + (left / *total).ln();
            entry[1] += paid.iter().sum::<f64>() / *total;
            *total = left;
        }
    }
}
