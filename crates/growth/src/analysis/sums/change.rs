//! A change of law at some size, as when a program changes its method or outgrows a cache.
//!
//! The trials are split at a value of one size, and each side gets its own forms. The split is
//! scored as one form, against the best form for all the trials.

use itertools::{Itertools, izip};

use super::ensemble::{Ensemble, Mixture, quantile};
use super::form::{Factor, score};
use super::search::WINDOW;
use super::{Power, Regression, Sum, Term};
use crate::analysis::law::DECISIVE;
use crate::analysis::observations::Observations;
use crate::analysis::summary::hull;

/// No change is sought if one formula misses by less than this share, in the root mean square.
const LEAST_MISS: f64 = 0.02;
/// The fewest values of a size that may lie before a change.
const LEAST_VALUES_BEFORE: usize = 2;
/// The most places of a change that are compared at once. The search then narrows to the best.
const PLACES: usize = 16;
/// The most by which a full search of both sides is expected to improve the score of a first fit.
const GAIN_FROM_SEARCH: f64 = 20.0;

/// The forms for all of some costs, and those for each side of their likeliest change.
#[derive(Debug)]
pub(in crate::analysis) struct Regimes {
    whole: Ensemble,
    split: Option<Change>,
}

#[derive(Debug)]
pub(in crate::analysis) struct Change {
    /// Which of the sizes it is in.
    pub size: usize,
    pub before: Ensemble,
    pub after: Ensemble,
    /// How much lower its score is than that of the best form without a change.
    lead: f64,
}

impl Regimes {
    pub fn new(costs: &Observations) -> Self {
        let whole = Ensemble::new(costs);
        let is_close = whole.best().misfit < LEAST_MISS.powi(2) * costs.trials();
        let has_law = whole.choice.as_ref().is_some_and(|choice| choice.suffices);
        let split = if is_close || has_law { None } else { Change::find(&whole) };
        Self { whole, split }
    }

    pub fn observations(&self) -> &Observations {
        self.whole.costs()
    }

    /// The change of law, if it is decisively better than none.
    pub fn change(&self) -> Option<&Change> {
        self.split.as_ref().filter(|change| change.lead > DECISIVE)
    }

    /// The forms that hold at the largest sizes.
    pub fn last(&self) -> &Ensemble {
        self.change().map_or(&self.whole, |change| &change.after)
    }

    pub fn misfit(&self) -> f64 {
        self.last().best().misfit + self.change().map_or(0.0, |change| change.before.best().misfit)
    }

    /// The logarithm of the formula's value.
    pub fn log_at(&self, sizes: &[f64]) -> f64 {
        match self.change() {
            Some(change) if sizes[change.size] < change.start() => change.before.log_at(sizes),
            _ => self.last().log_at(sizes),
        }
    }

    /// The 95% interval of the logarithm of the typical cost at each of some points. It includes
    /// the doubt about the form and about the change, and it holds the formula's value.
    pub fn log_intervals(&self, points: &[Vec<f64>]) -> Vec<[f64; 2]> {
        let mut mixtures = self.whole.mixtures(points, false);
        if let Some(change) = &self.split {
            let odds = (0.5 * change.lead.min(10.0 * WINDOW)).exp();
            let end_of_before = change.before.costs().range(change.size).1;
            let earlier = change.before.mixtures(points, false);
            let later = change.after.mixtures(points, false);
            for (point, mixture, before, after) in izip!(points, &mut mixtures, earlier, later) {
                // Between the sizes that were measured, the change may be on either side.
                let size = point[change.size];
                let before = before.into_iter().filter(|_| size < change.start());
                let after = after.into_iter().filter(|_| size > end_of_before);
                mixture.extend(before.chain(after).map(|(weight, normal)| (odds * weight, normal)));
            }
        }
        let interval = |(point, mixture): (&Vec<f64>, &Mixture)| {
            hull([0.025, 0.975].map(|level| quantile(mixture, level)), [self.log_at(point); 2])
        };
        points.iter().zip(&mixtures).map(interval).collect()
    }
}

impl Change {
    /// The least value of the size that was measured after the change.
    pub fn start(&self) -> f64 {
        self.after.costs().range(self.size).0
    }

    fn find(whole: &Ensemble) -> Option<Self> {
        let costs = whole.costs();
        let places = (0..costs.size_count()).filter_map(|size| best_place_along(whole, size));
        let Place { size, start, score } = places.min_by(|a, b| a.score.total_cmp(&b.score))?;
        if score > whole.score() + GAIN_FROM_SEARCH {
            return None;
        }
        let sides = costs.partition(&|group| group.sizes[size] < start);
        let [before, after] = sides.each_ref().map(Ensemble::new);
        let score = score_of_split([&before, &after].map(|side| (&side.regression, side.best())));
        let lead = whole.score() - score;
        let fits = !costs.is_gross(before.best().misfit + after.best().misfit);
        (fits && lead > -WINDOW).then_some(Self { size, before, after, lead })
    }
}

/// A place for a change, with the score of a first fit of each side.
struct Place {
    size: usize,
    start: f64,
    score: f64,
}

fn best_place_along(whole: &Ensemble, size: usize) -> Option<Place> {
    let values = whole.costs().values(size);
    let last = values.len().checked_sub(whole.costs().least_values_for_a_law())?;
    let mut starts = values.get(LEAST_VALUES_BEFORE..=last)?;
    loop {
        let step = starts.len().div_ceil(PLACES).max(1);
        let tried = (0..starts.len()).step_by(step);
        let scores = tried.map(|index| (index, first_score(whole, size, starts[index])));
        let (index, score) = scores.min_by(|a, b| a.1.total_cmp(&b.1))?;
        if step == 1 {
            return Some(Place { size, start: starts[index], score });
        }
        starts = &starts[index.saturating_sub(step)..(index + step).min(starts.len())];
    }
}

fn first_score(whole: &Ensemble, size: usize, start: f64) -> f64 {
    let sides = whole.costs().partition(&|group| group.sizes[size] < start);
    let [before, after] = sides.each_ref().map(Regression::of_forms);
    let [early, late] = [&before, &after].map(|side| first_fits(side, whole.best(), size));
    let pairs = early.iter().cartesian_product(&late);
    let scores = pairs.map(|(early, late)| score_of_split([(&before, early), (&after, late)]));
    scores.fold(f64::INFINITY, f64::min)
}

/// The place of the change is one more fitted number.
fn score_of_split(sides: [(&Regression, &Sum); 2]) -> f64 {
    score(&sides, 1)
}

/// A few forms that are quick to fit to one side of a change in `size`.
fn first_fits(side: &Regression, whole: &Sum, size: usize) -> [Sum; 5] {
    let product = side.product(|_| Power::Free(1.0));
    let exponential = product.with_factor(size, Factor { rate: Power::Free(2.0), ..Factor::ONE });
    [
        vec![side.overhead()],
        vec![product.clone()],
        vec![side.overhead(), product],
        vec![side.overhead(), exponential],
        whole.terms.iter().map(Term::freed).collect(),
    ]
    .map(|terms| side.fit(terms))
}
