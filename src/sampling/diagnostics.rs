//! Effective sample sizes and R-hat, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

use std::f64::consts::SQRT_2;

use rayon::prelude::*;
use statrs::function::erf::erfc_inv;

use crate::base::simd::dot;

/// How well a set of chains has mixed. Each figure is that of the worst coordinate.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The number of independent draws that would locate the centre as well.
    pub bulk_ess: f64,
    /// The same for the 5% and 95% quantiles.
    pub tail_ess: f64,
    /// Rank-normalised split R-hat. It tends to 1 as the chains come to agree.
    pub r_hat: f64,
    /// The number of draws that were examined.
    pub draws: usize,
}

impl Diagnostics {
    /// The fewest draws a chain must have.
    pub const MIN_DRAWS: usize = 8;

    /// Examines chains, each a run of points with `dimension` coordinates.
    ///
    /// Longer chains are cut to the shortest. Gives `None` if that has under [`Self::MIN_DRAWS`]
    /// draws, or if no coordinate varies.
    pub fn of(chains: &[impl AsRef<[f64]> + Sync], dimension: usize) -> Option<Self> {
        let length =
            chains.iter().map(|chain| chain.as_ref().len()).min()?.checked_div(dimension)?;
        if length < Self::MIN_DRAWS {
            return None;
        }
        let scores = normal_scores(chains.len() * (length / 2) * 2);
        let examine = |axis: usize| {
            let draws = chains
                .iter()
                .flat_map(|chain| chain.as_ref()[axis..].iter().step_by(dimension).take(length));
            Self::of_coordinate(&draws.copied().collect::<Vec<_>>(), length, &scores)
        };
        (0..dimension).into_par_iter().filter_map(examine).reduce_with(|a, b| Self {
            bulk_ess: a.bulk_ess.min(b.bulk_ess),
            tail_ess: a.tail_ess.min(b.tail_ess),
            r_hat: a.r_hat.max(b.r_hat),
            draws: a.draws,
        })
    }

    fn of_coordinate(draws: &[f64], length: usize, scores: &[f64]) -> Option<Self> {
        let half = length / 2;
        let halves =
            draws.chunks_exact(length).flat_map(|chain| [&chain[..half], &chain[length - half..]]);
        let split: Vec<f64> = halves.flatten().copied().collect();
        let (low, high) = (quantile(draws, 0.05), quantile(draws, 0.95));
        // An equality can fix a coordinate, which then varies only by rounding.
        if high - low <= 1e-13 * high.abs() {
            return None;
        }
        let ess = |values: &[f64]| values.len() as f64 / autocorrelation_time(values, half);
        let below = |edge: f64| split.iter().map(|&x| f64::from(x <= edge)).collect::<Vec<_>>();
        let median = quantile(&split, 0.5);
        let folded: Vec<f64> = split.iter().map(|x| (x - median).abs()).collect();
        let ranked = rank_normalised(&split, scores);
        Some(Self {
            bulk_ess: ess(&ranked),
            tail_ess: ess(&below(low)).min(ess(&below(high))),
            r_hat: r_hat(&ranked, half).max(r_hat(&rank_normalised(&folded, scores), half)),
            draws: draws.len(),
        })
    }
}

/// The quantile by linear interpolation between order statistics.
fn quantile(values: &[f64], level: f64) -> f64 {
    let (mut values, place) = (values.to_vec(), level * (values.len() - 1) as f64);
    let (_, &mut below, rest) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    below + place.fract() * (rest.iter().copied().reduce(f64::min).unwrap_or(below) - below)
}

/// The normal quantile of a rank from 0, with Blom's offset.
fn normal_score(rank: f64, count: usize) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * (rank + 0.625) / (count as f64 + 0.25))
}

fn normal_scores(count: usize) -> Vec<f64> {
    (0..count).map(|rank| normal_score(rank as f64, count)).collect()
}

fn rank_normalised(values: &[f64], scores: &[f64]) -> Vec<f64> {
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranked, mut rank) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let middle = rank as f64 + 0.5 * (tied.len() - 1) as f64;
        let score = if tied.len() == 1 { scores[rank] } else { normal_score(middle, values.len()) };
        tied.iter().for_each(|&(_, index)| ranked[index] = score);
        rank += tied.len();
    }
    ranked
}

/// Chains less their own means, with the variance within them and the estimate of the whole.
struct Spread {
    centred: Vec<f64>,
    within: f64,
    total: f64,
}

impl Spread {
    fn of(values: &[f64], length: usize) -> Self {
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let means: Vec<f64> = values.chunks_exact(length).map(mean).collect();
        let mut centred = values.to_vec();
        for (chain, mean) in centred.chunks_exact_mut(length).zip(&means) {
            chain.iter_mut().for_each(|value| *value -= mean);
        }
        let (overall, squares) = (mean(&means), dot(&centred, &centred));
        let between = means.iter().map(|mean| (mean - overall).powi(2)).sum::<f64>();
        Self {
            within: squares / (values.len() - means.len()) as f64,
            total: squares / values.len() as f64 + between / (means.len() - 1) as f64,
            centred,
        }
    }
}

fn r_hat(values: &[f64], length: usize) -> f64 {
    let spread = Spread::of(values, length);
    (spread.total / spread.within).sqrt()
}

/// The draws that are worth one independent draw, by Geyer's initial monotone sequence.
/// `values` holds two or more chains of `length` draws.
pub(super) fn autocorrelation_time(values: &[f64], length: usize) -> f64 {
    let Spread { centred, within, total } = Spread::of(values, length);
    if total == 0.0 {
        return 1.0;
    }
    // Lag by lag beats a Fourier transform, as thinned chains need only a handful.
    let correlation = |lag: usize| {
        let products = centred.chunks_exact(length).map(|c| dot(&c[..length - lag], &c[lag..]));
        1.0 - (within - products.sum::<f64>() / values.len() as f64) / total
    };
    let (mut lag, mut even, mut pair) = (0, 1.0, 1.0 + correlation(1));
    let (mut sum, mut ceiling) = (0.0, f64::INFINITY);
    while lag + 4 < length && pair > 0.0 {
        ceiling = ceiling.min(pair);
        sum += ceiling;
        lag += 2;
        even = correlation(lag);
        pair = even + correlation(lag + 1);
    }
    let last = if pair >= 0.0 { even } else { even.max(0.0) };
    (2.0 * sum - 1.0 + last).max(1.0 / (values.len() as f64).log10())
}
