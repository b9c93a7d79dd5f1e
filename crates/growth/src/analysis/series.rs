//! The trials of one subject, and their law.

use itertools::Itertools;
use shiftbench_base::{Params, Result, ensure, invalid};

use super::law::Obstacle;
use super::observations::{Observations, in_order};
use super::{CostModel, Fit, Formula};

/// The costs of one subject, measured at several values of one or more sizes.
#[derive(Clone, Debug)]
pub struct Series {
    /// What errors and reasons call it. It may be empty.
    pub label: String,
    /// The number of its trials that failed or have no cost. They might have refuted a claim, so
    /// none is consistent while there are any.
    pub missing: usize,
    /// All the parameters at each of its sizes, for formulas to read.
    #[doc(hidden)]
    pub settings: Vec<Params>,
    /// What its costs have been divided by.
    #[doc(hidden)]
    pub divisor: Option<Formula>,
    pub(super) allows_for_caches: bool,
    pub(super) sizes: Vec<String>,
    pub(super) trials: Vec<(Vec<f64>, f64)>,
    /// The law, or why there is none.
    pub(super) fit: Result<Fit, String>,
}

impl Series {
    /// Takes each trial's sizes, in the order of their names, and its cost. Sizes must be positive,
    /// and costs must not be negative. If there is only one size, this fits its law, and can fail as
    /// [`Fit::new`] does.
    pub fn new(label: &str, sizes: &[String], trials: Vec<(Vec<f64>, f64)>) -> Result<Self> {
        let series = Self::among_others(label, sizes, trials)?;
        series.why_unfitted().map_or(Ok(()), |why| labelled(label, Err(invalid!("{why}"))))?;
        Ok(series)
    }

    /// The same, except that too few sizes are no error, so that other series can still be judged.
    /// Such a series has no law, and a claim about it is inconclusive.
    pub fn among_others(
        label: &str,
        sizes: &[String],
        trials: Vec<(Vec<f64>, f64)>,
    ) -> Result<Self> {
        let missing = zeros_at_largest_sizes(&trials);
        let series = Self::unfitted(label, sizes, trials);
        Ok(Self { missing, fit: labelled(label, series.fit_law())?, ..series })
    }

    /// The outer error is a fault in the trials, and the inner one says why they have no law.
    fn fit_law(&self) -> Result<Result<Fit, String>> {
        self.check_shape()?;
        if self.sizes.len() > 1 {
            return Ok(Err("a law is about one size".into()));
        }
        let fit = Fit::of_observations(self.observations()?, self.trials.len());
        Ok(fit.map_err(|error| error.to_string()))
    }

    pub(super) fn check_shape(&self) -> Result<()> {
        let Self { sizes, trials, .. } = self;
        ensure!(!sizes.is_empty(), "a series needs a size");
        let is_whole = trials.iter().all(|(values, _)| values.len() == sizes.len());
        ensure!(is_whole, "each trial needs one value for each size: {}", sizes.join(", "));
        Ok(())
    }

    pub(super) fn observations(&self) -> Result<Observations> {
        let costs = Observations::new(&self.trials)?;
        Ok(Observations { allows_for_caches: self.allows_for_caches, ..costs })
    }

    /// Notes that each cost is the time of a whole process. If that time barely changes and shows
    /// no clear power, the work may be hidden under the start-up, and the law is inconclusive.
    pub fn including_start_up(self) -> Self {
        Self { fit: self.fit.map(Fit::including_start_up), ..self }
    }

    /// Notes that each cost is a time in seconds, which rises as the data outgrow each cache. The law
    /// then ignores small bends. An upper bound in one size is refuted only by growth that caches cannot
    /// explain, and is confirmed only to within a wider margin.
    ///
    /// Call it before [`including_start_up`](Self::including_start_up), if both apply.
    pub fn allowing_for_caches(self) -> Self {
        let series = Self { allows_for_caches: true, ..self };
        if series.fit.is_ok() { series.fitted() } else { series }
    }

    /// The law of growth, if there is only one size.
    pub fn fit(&self) -> Option<&Fit> {
        self.fit.as_ref().ok()
    }

    /// Why a series in one size has no law, if it has none.
    pub fn why_unfitted(&self) -> Option<&str> {
        self.fit.as_ref().err().filter(|_| self.sizes.len() == 1).map(String::as_str)
    }

    /// Fits one formula in all the sizes. There may be up to four. Each needs at least four
    /// distinct values, and must vary independently of the others.
    pub fn model(&self) -> Result<CostModel> {
        labelled(&self.label, CostModel::of(self))
    }

    /// The names of its sizes.
    pub fn sizes(&self) -> &[String] {
        &self.sizes
    }

    /// The sizes and the cost of each trial.
    pub fn trials(&self) -> &[(Vec<f64>, f64)] {
        &self.trials
    }
}

/// For a study, whose measures need not be costs, and whose report must outlive any one fit.
#[doc(hidden)]
impl Series {
    pub fn unfitted(label: &str, sizes: &[String], trials: Vec<(Vec<f64>, f64)>) -> Self {
        Self {
            label: label.into(),
            missing: 0,
            settings: Vec::new(),
            divisor: None,
            allows_for_caches: false,
            sizes: sizes.to_vec(),
            trials,
            fit: Err("it has not been fitted".into()),
        }
    }

    /// With a law, or with why the trials have none.
    pub fn fitted(self) -> Self {
        Self { fit: self.fit_law().unwrap_or_else(|fault| Err(fault.to_string())), ..self }
    }

    /// With a plain power through its means, for a measure that one trial can make negative.
    pub fn fitted_to_means(self) -> Self {
        let fit = Fit::of_means(&self.by_size().collect_vec());
        Self { fit: fit.map_err(|error| error.to_string()), ..self }
    }

    /// Why it shows no growth, if that may be hidden under the start-up of a process.
    pub fn why_hidden_by_start_up(&self) -> Option<String> {
        let fit = self.fit().filter(|fit| fit.obstacle == Some(Obstacle::StartUp))?;
        fit.why_inconclusive(&self.sizes[0])
    }

    /// Each distinct value of the sizes, in order, with the values that were measured there.
    pub fn by_sizes(&self) -> Vec<(&[f64], Vec<f64>)> {
        let trials = in_order(&self.trials).collect_vec();
        let groups = trials.chunk_by(|a, b| a.0 == b.0);
        groups.map(|same| (&same[0].0[..], same.iter().map(|trial| trial.1).collect())).collect()
    }

    /// The same for a series in one size.
    pub fn by_size(&self) -> impl Iterator<Item = (f64, Vec<f64>)> {
        self.by_sizes().into_iter().map(|(sizes, values)| (sizes[0], values))
    }
}

/// A clock that is too coarse reads 0 at the smallest sizes. At the largest, a 0 is a lost trial.
fn zeros_at_largest_sizes(trials: &[(Vec<f64>, f64)]) -> usize {
    let larger = |most: Vec<f64>, sizes: Vec<f64>| {
        most.iter().zip(sizes).map(|(most, size)| most.max(size)).collect()
    };
    let largest = trials.iter().map(|(sizes, _)| sizes.clone()).reduce(larger);
    trials.iter().filter(|(sizes, cost)| *cost == 0.0 && Some(sizes) == largest.as_ref()).count()
}

/// Names a series in an error, unless its label is empty.
pub fn labelled<T>(label: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| if label.is_empty() { error } else { error.at(label) })
}
