//! The maximum smoothed by noise, and the regulariser that smooths it alike.

use std::num::NonZero;
use std::sync::LazyLock;

use gauss_quad::GaussLegendre;
use shiftbench_base::simd::dot;
use shiftbench_base::sorting::distinct;
use shiftbench_base::{Result, ensure};

use super::{Noise, lags_of};

static RULE: LazyLock<GaussLegendre> =
    LazyLock::new(|| GaussLegendre::new(const { NonZero::new(12).unwrap() }));

/// The tails that are left out hold about exp(−`DEPTH`).
const DEPTH: i32 = 44;

/// Φ(G) = E max(G + Z), for independent noise Z.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Smoothed {
    /// Φ(G).
    pub value: f64,
    /// Its gradient, which is the chance that each entry is the greatest.
    pub gradient: Vec<f64>,
}

impl Noise {
    /// The smoothed maximum, to about ten digits. It costs O(N), or O(N²) for uniform and Laplace
    /// noise, whose densities have a kink for each entry.
    ///
    /// ```
    /// let smoothed = shiftbench_learn::Noise::Gumbel.smooth_max(&[0.0, 3f64.ln()])?;
    /// assert!((smoothed.gradient[1] - 0.75).abs() < 1e-10);
    /// # Ok::<(), shiftbench_learn::Error>(())
    /// ```
    pub fn smooth_max(self, gains: &[f64]) -> Result<Smoothed> {
        let (lags, best) = lags_of(gains)?;
        let Smoothed { value, gradient } = self.checked()?.smooth(&lags);
        Ok(Smoothed { value: best + value, gradient })
    }

    /// The implicit regulariser: the Fenchel conjugate sup p·G − Φ(G), at a distribution p.
    pub fn regulariser(self, distribution: &[f64]) -> Result<f64> {
        let is_total = (distribution.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        ensure!(
            is_total && distribution.iter().all(|&p| p >= 0.0),
            "the probabilities must be non-negative and sum to 1"
        );
        // An entry of no probability has a gain of −∞, and drops out.
        let wanted: Vec<f64> = distribution.iter().copied().filter(|&p| p > 0.0).collect();
        let score = |gains: Vec<f64>| {
            let Smoothed { value, gradient } = self.smooth_max(&gains)?;
            Result::<_>::Ok((dot(&wanted, &gains) - value, gradient, gains))
        };
        // Ascent along ln(p / ∇Φ), which for Gumbel noise arrives in one step.
        let (mut value, mut reached, mut gains) = score(vec![0.0; wanted.len()])?;
        let mut step = 1.0;
        let miss =
            |reached: &[f64]| wanted.iter().zip(reached).map(|(p, q)| (p - q).abs()).sum::<f64>();
        for _ in 0..5000 {
            if miss(&reached) < 1e-8 || step < 1e-12 {
                break;
            }
            let pulls = wanted.iter().zip(&reached).map(|(p, q)| (p / q).ln().min(30.0));
            let next =
                score(gains.iter().zip(pulls).map(|(gain, pull)| gain + step * pull).collect())?;
            step *= if next.0 > value { 1.25 } else { 0.5 };
            if next.0 > value {
                (value, reached, gains) = next;
            }
        }
        ensure!(miss(&reached) < 1e-4, "the search for the conjugate did not converge");
        Ok(value)
    }

    /// For the gains −`lags`, of which the best is 0. The maximum has the distribution function
    /// M(z) = Π F(z + lag), and entry i's share of its density is M times f/F at z + lagᵢ.
    pub(super) fn smooth(self, lags: &[f64]) -> Smoothed {
        let top = DEPTH + (lags.len() as f64).ln() as i32;
        // The check on each panel sees only probability, and a heavy tail's mean needs more care.
        let stride = if matches!(self, Self::Frechet(_)) { 1 } else { 4 };
        let mut edges: Vec<f64> =
            (-DEPTH..=top).step_by(stride).map(|t| self.tail_point(t.into())).collect();
        let bottom = edges[0];
        let top = edges[edges.len() - 1];
        let kinks = self.kink().into_iter().flat_map(|kink| lags.iter().map(move |lag| kink - lag));
        edges.extend(kinks.filter(|&kink| kink > bottom));

        let mut sum = Smoothed { value: 0.0, gradient: vec![0.0; lags.len()] };
        for &ends in distinct(edges).array_windows() {
            self.add_panel(lags, ends, 0, &mut sum);
        }
        if let Self::Frechet(shape) = self {
            // So heavy a tail holds no probability to speak of, but some of the mean.
            sum.value += lags.len() as f64 * top.powf(1.0 - shape) * shape / (shape - 1.0);
        }
        sum
    }

    /// A panel's total probability is known from M, so it is halved until the rule agrees.
    fn add_panel(self, lags: &[f64], [low, high]: [f64; 2], depth: u32, sum: &mut Smoothed) {
        let [before, after]: [f64; 2] =
            [low, high].map(|z| lags.iter().map(|lag| self.law(z + lag).0).product());
        if after < 1e-30 {
            return;
        }
        let middle = low.midpoint(high);
        let half = 0.5 * (high - low);
        let mut value = 0.0;
        let mut parts = vec![0.0; lags.len()];
        let mut hazards = vec![0.0; lags.len()];
        for &(node, weight) in RULE.as_node_weight_pairs() {
            let z = middle + half * node;
            let mut mass = half * weight;
            for (hazard, lag) in hazards.iter_mut().zip(lags) {
                let law = self.law(z + lag);
                mass *= law.0;
                *hazard = law.1;
            }
            parts.iter_mut().zip(&hazards).for_each(|(part, hazard)| *part += mass * hazard);
            value += z * mass * hazards.iter().sum::<f64>();
        }
        let allowed = 1e-11 * (after - before) + 1e-15 * lags.len() as f64 * after + 1e-20;
        if (parts.iter().sum::<f64>() - (after - before)).abs() > allowed && depth < 30 {
            self.add_panel(lags, [low, middle], depth + 1, sum);
            return self.add_panel(lags, [middle, high], depth + 1, sum);
        }
        sum.value += value;
        sum.gradient.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
    }
}
