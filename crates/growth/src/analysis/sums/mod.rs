//! Least squares on the logarithm of a cost, for sums of terms. Every fit comes down to this.
//!
//! The logarithm of each term is linear in some features of the sizes. With ln n and n for the
//! features, for instance, a term is b·nᶜ·exp(r·n). The solver is Levenberg and Marquardt's.

mod change;
mod ensemble;
mod form;
mod polynomial;
mod search;

use itertools::Itertools;
use shiftbench_base::progress;

pub(super) use self::change::Regimes;
pub(super) use self::ensemble::Ensemble;
pub(super) use self::form::Factor;
pub use self::polynomial::Polynomial;
use super::matrix::{Symmetric, dot};
use super::observations::{Noise, Observations};

/// One term: ±exp(`log_scale` + Σ power × feature), with each feature measured from its greatest value.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub log_scale: f64,
    pub powers: Vec<Power>,
    pub is_negative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Power {
    Fixed(f64),
    /// Fitted, starting from this value.
    Free(f64),
}

/// Fitted terms. Their parameters are, term by term, the log-scale and then each free power.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sum {
    pub terms: Vec<Term>,
    /// The sum of squares by which it misses the groups' means.
    pub misfit: f64,
}

/// Observations with their features.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Regression {
    pub observations: Observations,
    /// The features of each group, less `origin`.
    rows: Vec<Vec<f64>>,
    pub origin: Vec<f64>,
    /// The least and the greatest power of each feature.
    limits: Vec<(f64, f64)>,
}

impl Power {
    pub fn value(self) -> f64 {
        let (Self::Fixed(value) | Self::Free(value)) = self;
        value
    }

    pub fn is_free(self) -> bool {
        matches!(self, Self::Free(_))
    }
}

impl Term {
    pub fn new(powers: impl IntoIterator<Item = Power>) -> Self {
        Self { log_scale: 0.0, powers: powers.into_iter().collect(), is_negative: false }
    }

    pub fn is_constant(&self) -> bool {
        self.powers.iter().all(|&power| power == Power::Fixed(0.0))
    }

    pub fn parameters(&self) -> usize {
        1 + self.powers.iter().filter(|power| power.is_free()).count()
    }

    fn sign(&self) -> f64 {
        if self.is_negative { -1.0 } else { 1.0 }
    }

    fn log_at(&self, row: &[f64]) -> f64 {
        self.log_scale + self.powers.iter().zip(row).map(|(p, x)| p.value() * x).sum::<f64>()
    }
}

impl Sum {
    pub fn parameters(&self) -> usize {
        self.terms.iter().map(Term::parameters).sum()
    }

    /// The place among the parameters of a term's scale, or of its free power of a feature.
    pub fn place_of(&self, term: usize, feature: Option<usize>) -> usize {
        let before: usize = self.terms[..term].iter().map(Term::parameters).sum();
        let powers = &self.terms[term].powers[..feature.map_or(0, |feature| feature + 1)];
        before + powers.iter().filter(|power| power.is_free()).count()
    }
}

/// It is NaN where the sum is negative.
fn log_sum(terms: &[Term], row: &[f64]) -> f64 {
    let mut greatest = terms[0].log_at(row);
    let mut sum = terms[0].sign();
    for term in &terms[1..] {
        let log = term.log_at(row);
        if log > greatest {
            sum = sum * (greatest - log).exp() + term.sign();
            greatest = log;
        } else {
            sum += term.sign() * (log - greatest).exp();
        }
    }
    greatest + sum.ln()
}

/// The logarithm of the sum, and its derivative by each parameter.
fn log_sum_with_gradient(terms: &[Term], row: &[f64], gradient: &mut Vec<f64>) -> f64 {
    let log = log_sum(terms, row);
    gradient.clear();
    for term in terms {
        let share = term.sign() * (term.log_at(row) - log).exp();
        let free = term.powers.iter().zip(row).filter(|(power, _)| power.is_free());
        gradient.push(share);
        gradient.extend(free.map(|(_, feature)| share * feature));
    }
    log
}

impl Regression {
    /// `rows` holds the features of each group.
    pub fn new(costs: &Observations, mut rows: Vec<Vec<f64>>, limits: Vec<(f64, f64)>) -> Self {
        let greatest = |at: usize| rows.iter().map(|row| row[at]).fold(f64::MIN, f64::max);
        let origin = (0..limits.len()).map(greatest).collect_vec();
        rows.iter_mut().for_each(|row| measure_from(&origin, row));
        Self { observations: costs.clone(), rows, origin, limits }
    }

    /// A constant term.
    pub fn overhead(&self) -> Term {
        Term::new(vec![Power::Fixed(0.0); self.limits.len()])
    }

    /// Fits terms whose scales are not known. Each starts where it touches the costs from below.
    pub fn fit(&self, mut terms: Vec<Term>) -> Sum {
        let share = (terms.len() as f64).ln();
        for term in &mut terms {
            self.touch(term);
            term.log_scale -= share;
        }
        self.refine(terms)
    }

    /// The best fit from several starts, of which there is at least one.
    pub fn best(&self, starts: impl IntoIterator<Item = Vec<Term>>) -> Sum {
        let fits = starts.into_iter().map(|terms| self.fit(terms));
        fits.min_by(|a, b| a.misfit.total_cmp(&b.misfit)).expect("there is a start")
    }

    /// Scales a term to be as large as it can be without passing any cost.
    pub fn touch(&self, term: &mut Term) {
        let groups = self.observations.groups.iter().zip(&self.rows);
        let room = groups.map(|(group, row)| group.mean_log - term.log_at(row));
        term.log_scale += room.fold(f64::MAX, f64::min);
    }

    /// Fits terms, starting from their present scales and powers.
    pub fn refine(&self, terms: Vec<Term>) -> Sum {
        let trials = self.observations.trials();
        let mut sum = Sum { misfit: self.misfit(&terms), terms };
        let mut damping = 1e-3;
        for _ in 0..100 {
            progress::stop_if_asked();
            let (mut normal, mut descent) = self.normal_equations(&sum);
            self.hold_at_limits(&sum, &mut normal, &mut descent);
            let better = loop {
                let damped = normal.with_diagonal(|d| d + damping * (d + 1e-4 * trials));
                let step = damped.cholesky().map(|factor| factor.solve(&descent));
                match step.map(|step| self.moved(&sum, &step)) {
                    Some(moved) if moved.misfit < sum.misfit => break moved,
                    Some(moved) if moved.misfit == sum.misfit => return sum,
                    _ if damping > 1e5 => return sum,
                    _ => damping *= 10.0,
                }
            };
            // A gain of a thousandth of one trial's variance changes no interval.
            let variance = self.observations.pure_variance() + better.misfit / trials;
            let has_converged = sum.misfit - better.misfit < 1e-3 * variance && damping <= 1e-3;
            sum = better;
            damping = (damping / 10.0).max(1e-9);
            if has_converged {
                break;
            }
        }
        sum
    }

    fn misfit(&self, terms: &[Term]) -> f64 {
        let groups = self.observations.groups.iter().zip(&self.rows);
        let squares = groups
            .map(|(group, row)| group.trials * (group.mean_log - log_sum(terms, row)).powi(2));
        // A sum that is negative at some group has no logarithm there, and fits worse than any.
        Some(squares.sum::<f64>()).filter(|misfit| !misfit.is_nan()).unwrap_or(f64::INFINITY)
    }

    fn normal_equations(&self, sum: &Sum) -> (Symmetric, Vec<f64>) {
        let count = sum.parameters();
        let mut normal = Symmetric::zeros(count);
        let mut descent = vec![0.0; count];
        let mut gradient = Vec::with_capacity(count);
        for (group, row) in self.observations.groups.iter().zip(&self.rows) {
            let residual = group.mean_log - log_sum_with_gradient(&sum.terms, row, &mut gradient);
            normal.add_outer_product(group.trials, &gradient);
            for (entry, slope) in descent.iter_mut().zip(&gradient) {
                *entry += group.trials * slope * residual;
            }
        }
        (normal, descent)
    }

    /// Takes out of the equations each power that is at a limit and would move past it.
    fn hold_at_limits(&self, sum: &Sum, normal: &mut Symmetric, descent: &mut [f64]) {
        for (index, term) in sum.terms.iter().enumerate() {
            for (feature, &(least, most)) in self.limits.iter().enumerate() {
                let Power::Free(value) = term.powers[feature] else { continue };
                let place = sum.place_of(index, Some(feature));
                let push = descent[place];
                if (value <= least && push < 0.0) || (value >= most && push > 0.0) {
                    normal.clear_row_and_column(place);
                    descent[place] = 0.0;
                }
            }
        }
    }

    fn moved(&self, sum: &Sum, step: &[f64]) -> Sum {
        let mut step = step.iter();
        let mut terms = sum.terms.clone();
        for term in &mut terms {
            term.log_scale += step.next().unwrap_or(&0.0);
            for (power, &(least, most)) in term.powers.iter_mut().zip(&self.limits) {
                if let Power::Free(value) = power {
                    *value = (*value + step.next().unwrap_or(&0.0)).clamp(least, most);
                }
            }
        }
        Sum { misfit: self.misfit(&terms), terms }
    }

    pub fn noise(&self, sum: &Sum) -> Noise {
        self.observations.noise(sum.misfit, sum.parameters())
    }

    /// The variance of any weighted sum of the parameters, in units of one trial's variance.
    pub fn variance(&self, sum: &Sum, noise: Noise) -> impl Fn(&[f64]) -> f64 + use<> {
        let (normal, _) = self.normal_equations(sum);
        // A parameter that the data leave open gets a standard deviation of 100, and not infinity.
        let ridge = (1e-4 * noise.variance).max(1e-13 * normal.trace());
        let factor = normal.with_diagonal(|d| d + ridge).cholesky();
        move |weights| match &factor {
            Some(factor) => dot(weights, &factor.solve(weights)),
            None => dot(weights, weights) / ridge,
        }
    }

    /// The 95% interval of a free power.
    pub fn interval(&self, sum: &Sum, term: usize, feature: usize, noise: Noise) -> [f64; 2] {
        let mut weights = vec![0.0; sum.parameters()];
        weights[sum.place_of(term, Some(feature))] = 1.0;
        noise.around(sum.terms[term].powers[feature].value(), self.variance(sum, noise)(&weights))
    }

    /// The logarithm of the fitted cost at any features, and its derivative by each parameter.
    pub fn log_at(&self, sum: &Sum, mut features: Vec<f64>) -> (f64, Vec<f64>) {
        measure_from(&self.origin, &mut features);
        let mut gradient = Vec::new();
        (log_sum_with_gradient(&sum.terms, &features, &mut gradient), gradient)
    }

    /// One term's share in the fitted cost of each group.
    fn shares(&self, sum: &Sum, term: &Term) -> Vec<f64> {
        self.rows.iter().map(|row| (term.log_at(row) - log_sum(&sum.terms, row)).exp()).collect()
    }

    /// The logarithm of the fitted cost of the last group.
    pub fn log_at_end(&self, sum: &Sum) -> f64 {
        log_sum(&sum.terms, &self.rows[self.rows.len() - 1])
    }
}

fn measure_from(origin: &[f64], row: &mut [f64]) {
    row.iter_mut().zip(origin).for_each(|(value, origin)| *value -= origin);
}

/// The value of one parameter, between two limits, at which a misfit is least.
///
/// It scans a grid, and then narrows in on the best point by golden sections.
pub(super) fn minimise(misfit: &dyn Fn(f64) -> f64, (least, most): (f64, f64)) -> f64 {
    const GRID_STEPS: u32 = 32;
    const SECTIONS: u32 = 32;
    const GOLDEN_SHARE: f64 = 0.382;
    let step = (most - least) / f64::from(GRID_STEPS);
    let probe = |value: f64| (value, misfit(value));
    let grid = (1..=GRID_STEPS).map(|index| probe(least + step * f64::from(index)));
    let mut best = grid.fold(probe(least), |best, next| if next.1 < best.1 { next } else { best });
    let mut low = (best.0 - step).max(least);
    let mut high = (best.0 + step).min(most);
    for _ in 0..SECTIONS {
        let far = if high - best.0 > best.0 - low { high } else { low };
        let trial = probe(best.0 + GOLDEN_SHARE * (far - best.0));
        let (winner, loser) = if trial.1 < best.1 { (trial, best) } else { (best, trial) };
        *(if loser.0 < winner.0 { &mut low } else { &mut high }) = loser.0;
        best = winner;
    }
    best.0
}

/// The 95% profile-likelihood interval of one parameter, between two limits.
///
/// `misfit` gives the least misfit with the parameter held at a value. The values that an F test
/// does not reject need not be connected, so the interval spans them all.
pub(super) fn profile(
    misfit: &dyn Fn(f64) -> f64,
    best: f64,
    (least, most): (f64, f64),
    noise: Noise,
) -> [f64; 2] {
    const STEPS: u32 = 24;
    let ceiling = misfit(best) + noise.margin(1.0).powi(2);
    let is_plausible = |value: f64| misfit(value) <= ceiling;
    [least, most].map(|limit| {
        let at = |step: u32| limit + (best - limit) * f64::from(step) / f64::from(STEPS);
        let first = (0..STEPS).find(|&step| is_plausible(at(step))).unwrap_or(STEPS);
        let mut inside = at(first);
        let mut outside = at(first.saturating_sub(1));
        for _ in 0..16 {
            let middle = inside.midpoint(outside);
            *(if is_plausible(middle) { &mut inside } else { &mut outside }) = middle;
        }
        outside
    })
}
