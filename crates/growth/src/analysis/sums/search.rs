//! The search among the forms of a sum.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Seed, parallel};

use super::form::{Factor, score};
use super::{Power, Regression, Sum, Term};
use crate::analysis::curve::RATES;
use crate::analysis::trend::Trend;

/// Besides the overhead.
const MAX_TERMS: usize = 4;
/// A form whose score is this far behind the best has under 1% of its weight.
pub(super) const WINDOW: f64 = 10.0;
/// The starts from which two terms are fitted, and the best of them that are then simplified.
const STARTS: usize = 24;
const DESCENTS: usize = 4;

/// The sign of each term, and twice each held power or `None` for a fitted one.
type Form = Vec<(bool, Vec<Option<i32>>)>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidate {
    pub sum: Sum,
    /// Lower is better.
    pub score: f64,
    is_expanded: bool,
}

impl Candidate {
    pub fn new(regression: &Regression, sum: Sum) -> Self {
        Self { score: score(&[(regression, &sum)], 0), sum, is_expanded: false }
    }
}

struct Search<'a> {
    regression: &'a Regression,
    sizes: usize,
    tried: BTreeMap<Form, Candidate>,
}

/// The forms that were tried, the best first. `start` is one to try besides the usual ones.
pub(super) fn candidates(regression: &Regression, start: Option<Sum>) -> Vec<Candidate> {
    let observations = &regression.observations;
    let mut search =
        Search { regression, sizes: observations.size_count(), tried: BTreeMap::new() };
    let budget = (1_000_000 / observations.groups.len()).clamp(400, 2000);
    for start in start.into_iter().chain(search.starts()) {
        search.descend(start, budget);
    }
    while let Some(form) = search.most_promising().filter(|_| search.tried.len() < 2 * budget) {
        search.expand(&form);
    }
    sorted_by(search.tried.into_values(), |candidate| candidate.score)
}

fn form_of(terms: &[Term]) -> Form {
    let code = |power: &Power| (!power.is_free()).then(|| (2.0 * power.value()) as i32);
    let form = |term: &Term| (term.is_negative, term.powers.iter().map(code).collect());
    terms.iter().map(form).sorted().collect()
}

impl Search<'_> {
    /// A term in only one size, whose power is fitted from this start.
    fn term_in(&self, size: usize, start: f64) -> Term {
        let factor = Factor { power: Power::Free(start), ..Factor::ONE };
        self.regression.overhead().with_factor(size, factor)
    }

    /// A constant, one product, a term for each size, and the best sums of two products.
    fn starts(&self) -> Vec<Sum> {
        let regression = self.regression;
        let trend = Trend::new(&regression.observations);
        let slope = |size| trend.slope(size).clamp(-3.0, 10.0);
        let product = regression.product(|size| Power::Free(slope(size)));
        let alone = |size| self.term_in(size, slope(size) + 0.5);
        let simple = [
            vec![regression.overhead()],
            vec![product.clone()],
            vec![regression.overhead(), product],
            [regression.overhead()].into_iter().chain((0..self.sizes).map(alone)).collect(),
        ];

        let mut rng = Seed(0).child("model starts").rng();
        let steepest = |size| (slope(size) + 1.5).min(10.0);
        let mut random =
            || regression.product(|size| Power::Free(rng.random_range(0.0..1.0) * steepest(size)));
        let pairs = (0..STARTS).map(|_| vec![regression.overhead(), random(), random()]);
        let pairs = parallel::map(pairs, |terms| regression.fit(terms));
        let mut pairs = sorted_by(pairs, |sum| sum.misfit);
        pairs.dedup_by(|later, kept| later.misfit < 1.001 * kept.misfit);
        pairs.truncate(DESCENTS);
        simple.into_iter().map(|terms| regression.fit(terms)).chain(pairs).collect()
    }

    /// Moves to the best neighbour for as long as that is an improvement.
    fn descend(&mut self, start: Sum, budget: usize) {
        let limit = self.tried.len() + budget / 2;
        let mut form = self.enter(start);
        while self.tried.len() < limit && !self.tried[&form].is_expanded {
            let neighbours = self.expand(&form).into_iter();
            let score = |form: &Form| self.tried[form].score;
            let best = neighbours.min_by(|a, b| score(a).total_cmp(&score(b)));
            match best.filter(|best| score(best) < score(&form) || score(&form).is_infinite()) {
                Some(better) => form = better,
                None => break,
            }
        }
    }

    fn most_promising(&self) -> Option<Form> {
        let best = self.tried.values().map(|candidate| candidate.score).fold(f64::MAX, f64::min);
        let open = self.tried.iter().filter(|(_, c)| !c.is_expanded && c.score < best + WINDOW);
        open.min_by(|a, b| a.1.score.total_cmp(&b.1.score)).map(|(form, _)| form.clone())
    }

    /// Keeps a fit, unless its form has a better one already.
    fn enter(&mut self, sum: Sum) -> Form {
        let form = form_of(&sum.terms);
        if self.tried.get(&form).is_none_or(|known| sum.misfit < 0.999 * known.sum.misfit) {
            self.tried.insert(form.clone(), Candidate::new(self.regression, sum));
        }
        form
    }

    /// Fits the forms that are one change away from this one, and returns them.
    fn expand(&mut self, form: &Form) -> Vec<Form> {
        let Some(candidate) = self.tried.get_mut(form) else { return Vec::new() };
        candidate.is_expanded = true;
        let terms = candidate.sum.terms.clone();
        let has_twins = |terms: &Vec<Term>| {
            let form = form_of(terms);
            form.array_windows().any(|[a, b]| a == b && a.1.iter().all(Option::is_some))
        };
        let neighbours = self.neighbours(&terms).into_iter().filter(|terms| !has_twins(terms));
        let fits = parallel::map(neighbours, |terms| self.regression.refine(terms));
        fits.into_iter().map(|sum| self.enter(sum)).collect()
    }

    fn neighbours(&self, terms: &[Term]) -> Vec<Vec<Term>> {
        let mut all = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            let others = [&terms[..index], &terms[index + 1..]].concat();
            for size in (0..self.sizes).filter(|_| !term.is_constant()) {
                for factor in self.changes(term.factor(size), size) {
                    all.push([others.clone(), vec![term.with_factor(size, factor)]].concat());
                }
            }
            all.extend((!others.is_empty()).then_some(others));
        }
        let has_room = terms.iter().filter(|term| !term.is_constant()).count() < MAX_TERMS;
        let growing = (0..self.sizes).filter(|_| has_room).map(|size| self.term_in(size, 1.0));
        for mut added in growing.chain([self.regression.overhead()]) {
            self.regression.touch(&mut added);
            added.log_scale -= 2.0;
            all.push([terms, &[added]].concat());
        }
        all
    }

    /// One size's factor with its power, its logarithm or its exponential changed.
    fn changes(&self, factor: Factor, size: usize) -> Vec<Factor> {
        let none = Power::Fixed(0.0);
        let value = factor.power.value();
        // Adding 0 turns −0 into 0.
        let held = |round: fn(f64) -> f64| Power::Fixed(round(2.0 * value) / 2.0 + 0.0);
        let powers = match factor.power {
            Power::Free(_) => vec![held(f64::floor), held(f64::ceil)],
            Power::Fixed(_) => vec![Power::Free(value)],
        };
        let mut changes = powers.into_iter().map(|power| Factor { power, ..factor }).collect_vec();

        // The logarithm of a size that is 1 or less would make the term vanish or change sign.
        let takes_logs = self.regression.observations.range(size).0 > 1.0;
        for logarithms in [factor.logarithms - 1.0, factor.logarithms + 1.0] {
            if takes_logs && (0.0..=2.0).contains(&logarithms) {
                let powers = [Power::Free(value), held(f64::round)];
                changes.extend(powers.map(|power| Factor { power, logarithms, ..factor }));
            }
        }

        // At the largest size, a rate has the same slope on log axes as a power of that value.
        let rate = Power::Free(value.max(RATES.0));
        if factor.is_exponential() {
            changes.push(Factor { power: Power::Free(value), rate: none, ..factor });
        } else if factor.logarithms == 0.0 && value > 0.0 {
            changes.push(Factor { power: none, rate, ..factor });
            changes.push(Factor { power: Power::Free(0.0), rate, ..factor });
        }
        changes
    }
}
