//! Every plausible form for some costs, and what each of them predicts.

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, Normal};

use super::form::{Factor, features};
use super::search::{Candidate, WINDOW, candidates};
use super::{Power, Regression, Sum, Term};
use crate::analysis::Law;
use crate::analysis::law::{Choice, DECISIVE};
use crate::analysis::observations::{Noise, Observations};

#[derive(Clone, Debug, PartialEq)]
pub(in crate::analysis) struct Ensemble {
    pub regression: Regression,
    /// The best single law, if there is only one size and it has enough values.
    pub choice: Option<Choice>,
    ranges: Vec<(f64, f64)>,
    /// The first is the one that is shown as the formula, and none has a lower score.
    candidates: Vec<Candidate>,
}

/// Normal distributions with their weights.
pub(super) type Mixture = Vec<(f64, Normal)>;

/// By bisection, over the logarithms that `f64` can undo.
pub(super) fn quantile(mixture: &Mixture, level: f64) -> f64 {
    let target = level * mixture.iter().map(|(weight, _)| weight).sum::<f64>();
    let mut low = f64::MIN_POSITIVE.ln();
    let mut high = f64::MAX.ln();
    for _ in 0..44 {
        let middle = low.midpoint(high);
        let mass: f64 = mixture.iter().map(|(weight, normal)| weight * normal.cdf(middle)).sum();
        *(if mass < target { &mut low } else { &mut high }) = middle;
    }
    low.midpoint(high)
}

impl Ensemble {
    pub(super) fn new(costs: &Observations) -> Self {
        let has_law =
            costs.size_count() == 1 && costs.groups.len() >= costs.least_values_for_a_law();
        let choice = has_law.then(|| Choice::new(costs));
        let regression = Regression::of_forms(costs);
        let law = choice.as_ref().map(|choice| regression.fit_curve(&choice.curve));
        let mut candidates = candidates(&regression, law.clone());
        if let Some((choice, law)) = choice.as_ref().zip(law) {
            put_law_first(&mut candidates, choice, Candidate::new(&regression, law));
        }
        Self { choice, ..Self::among(regression, candidates) }
    }

    /// Among these fitted forms alone, of which the best comes first.
    pub(super) fn among(regression: Regression, mut candidates: Vec<Candidate>) -> Self {
        let ceiling = candidates[0].score + WINDOW;
        candidates.retain(|candidate| candidate.score <= ceiling);
        Self { ranges: regression.observations.ranges(), regression, choice: None, candidates }
    }

    pub fn costs(&self) -> &Observations {
        &self.regression.observations
    }

    pub fn best(&self) -> &Sum {
        &self.candidates[0].sum
    }

    pub(super) fn score(&self) -> f64 {
        self.candidates[0].score
    }

    pub fn noise(&self) -> Noise {
        self.regression.noise(self.best())
    }

    /// The term that grows fastest, if the best form is in one size and is richer than any law.
    pub fn leading_term(&self) -> Option<usize> {
        let terms = &self.best().terms;
        let growing = terms.iter().positions(|term| !term.is_constant());
        let growth = |&index: &usize| terms[index].factor(0).growth();
        let leader = growing.max_by(|a, b| growth(a).partial_cmp(&growth(b)).expect("none is NaN"));
        leader.filter(|_| sole_factor(self.best()).is_none())
    }

    /// The 95% interval that a power in the best form would have if all its powers were fitted.
    pub fn power_interval(&self, term: usize, size: usize) -> [f64; 2] {
        let best = self.best();
        let mut freed = Sum { terms: best.terms.iter().map(Term::freed).collect(), ..*best };
        let [feature, ..] = best.terms[term].features_of(size);
        freed.terms[term].powers[feature] = Power::Free(best.terms[term].powers[feature].value());
        self.regression.interval(&freed, term, feature, self.noise())
    }

    pub fn rate_interval(&self, term: usize, size: usize) -> [f64; 2] {
        let [.., feature] = self.best().terms[term].features_of(size);
        self.regression.interval(self.best(), term, feature, self.noise())
    }

    /// The logarithm of the cost under the best form.
    pub fn log_at(&self, sizes: &[f64]) -> f64 {
        self.regression.log_at(self.best(), features(sizes, &self.ranges)).0
    }

    /// The distribution of the logarithm of the typical cost at each of some points.
    ///
    /// Each form gives a normal distribution, and its weight is exp(−BIC / 2), as a share of the
    /// best form's. With `is_rough`, the noise holds bumps that no form is expected to fit.
    pub(super) fn mixtures(&self, points: &[Vec<f64>], is_rough: bool) -> Vec<Mixture> {
        let noise = self.noise();
        let costs = self.costs();
        // Where the model lacks fit, a new point misses it as the measured ones do.
        let own_miss =
            f64::from(noise.lacks_fit || is_rough) * costs.groups.len() as f64 / costs.trials();
        let deviation = noise.margin(1.0).min(1e3) / 1.96;
        let mut mixtures = vec![Vec::new(); points.len()];
        for Candidate { sum, score, .. } in &self.candidates {
            let weight = (0.5 * (self.score() - score)).exp();
            let variance_of = self.regression.variance(sum, noise);
            for (sizes, mixture) in points.iter().zip(&mut mixtures) {
                let (log, gradient) = self.regression.log_at(sum, features(sizes, &self.ranges));
                let variance = variance_of(&gradient).max(0.0) + own_miss;
                let normal = Normal::new(log, deviation * variance.sqrt() + 1e-9);
                mixture.extend(normal.ok().map(|normal| (weight, normal)));
            }
        }
        mixtures
    }
}

/// The g of a sum in one size that has the shape a + b·g(n), as every law has.
fn sole_factor(sum: &Sum) -> Option<Factor> {
    let growing = sum.terms.iter().filter(|term| !term.is_constant()).map(|term| term.factor(0));
    Some(growing.at_most_one().ok()?.unwrap_or(Factor::ONE)).filter(|factor| !factor.is_compound())
}

/// Moves the best form of the chosen law to the front, with as much weight as any other form, so
/// that the formula and the law agree. A form that is richer than any law keeps the front if it is
/// decisively better, and the law is then read from it.
fn put_law_first(candidates: &mut Vec<Candidate>, choice: &Choice, law: Candidate) {
    let [low, high] = choice.interval;
    let is_of_law = |factor: Factor| {
        let is_plain_power = choice.curve.law() == Law::Power && factor.logarithms == 0.0;
        factor.law() == choice.curve.law()
            && (!is_plain_power || (low..=high).contains(&factor.power.value()))
    };
    let place = candidates.iter().position(|form| sole_factor(&form.sum).is_some_and(is_of_law));
    let mut own = place.map_or(law, |place| candidates[place].clone());
    let best = &candidates[0];
    let keeps_front = match sole_factor(&best.sum) {
        Some(_) => choice.obstacle.is_some(),
        None => !choice.suffices && best.score + DECISIVE < own.score,
    };
    if !keeps_front {
        own.score = best.score;
        place.map(|place| candidates.remove(place));
        candidates.insert(0, own);
    }
}
