//! The trials of one function. It does not hold the function, so Python can supply its own.

use shiftbench_base::{Locate, Params, Result};

use super::chooser::{Chooser, Sizes, Trial};
use super::timing::{Stopwatch, probe};
use crate::analysis::{Claim, Formula, Series, Verdict};
use crate::formats::run::check_name;

/// What formulas and runs call the size.
pub(super) const SIZE: &str = "n";
/// From a few elements to more than the nearer caches hold.
const DEFAULT_SIZES: Sizes = Sizes::Range(16..=1 << 20);
const DEFAULT_SECONDS: f64 = 5.0;
/// With no claim, measuring stops once the exponent's interval is this narrow.
const SETTLED_WIDTH: f64 = 0.2;

/// What a trial measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    /// The seconds of one call.
    Time,
    /// A number that the function returns.
    Count,
}

/// What to measure of a function, and the trials so far.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// The function's name.
    pub name: String,
    /// What each trial measures.
    pub cost: Cost,
    /// The f of O(f).
    pub claim: Option<String>,
    /// The sizes that may be measured.
    pub sizes: Sizes,
    /// The budget.
    pub seconds: f64,
    pub(super) trials: Vec<Trial>,
    /// The machine's pace around each trial.
    pub(super) probes: Vec<f64>,
}

impl Sweep {
    /// With no claim, and the default sizes and budget.
    pub fn new(name: &str, cost: Cost) -> Self {
        Self {
            name: name.into(),
            cost,
            claim: None,
            sizes: DEFAULT_SIZES,
            seconds: DEFAULT_SECONDS,
            trials: Vec::new(),
            probes: Vec::new(),
        }
    }

    /// Also finds the mistakes in the name and in the claim, so that they cost no time.
    pub(super) fn chooser(&self) -> Result<Chooser> {
        check_name(&self.name)?;
        let chooser = Chooser::new(self.sizes.clone(), self.seconds)?;
        if let Some(claim) = &self.claim {
            let least = Params::default().with(SIZE, self.sizes.ends().0 as f64);
            Formula::parse(claim).and_then(|bound| bound.positive_at(&least)).at(|| "the claim")?;
        }
        Ok(chooser)
    }

    /// The size and the repetition of each trial to make next. There are none once it is finished.
    pub fn due(&self) -> Result<Vec<(usize, usize)>> {
        let judge = |trials: &[Trial]| {
            let series = [self.series(trials)?];
            let Some(claim) = &self.claim else {
                let interval = series[0].fit().map(|fit| fit.exponent_interval);
                let is_narrow = interval.is_some_and(|[low, high]| high - low < SETTLED_WIDTH);
                return Ok(if is_narrow { Verdict::Consistent } else { Verdict::Inconclusive });
            };
            Ok(Claim::AtMost(claim).judge(&series)?.verdict)
        };
        let grid = self.chooser()?.next(&self.trials, judge)?;
        Ok(grid.map(|grid| grid.lacking(&self.trials)).unwrap_or_default())
    }

    /// Makes a trial that is due. `measure` gives the cost at a size, or `None` if it is too quick.
    pub fn make_trial<E>(
        &mut self,
        (size, repetition): (usize, usize),
        measure: impl FnOnce(usize) -> Result<Option<f64>, E>,
    ) -> Result<(), E> {
        let pace = probe();
        let stopwatch = Stopwatch::start();
        let cost = measure(size)?;
        self.trials.push(Trial { series: 0, size, repetition, cost, seconds: stopwatch.seconds() });
        self.probes.push(pace.midpoint(probe()));
        Ok(())
    }

    pub(super) fn series(&self, trials: &[Trial]) -> Result<Series> {
        let costs = trials.iter().filter_map(|trial| Some((vec![trial.size as f64], trial.cost?)));
        let sizes = [SIZE.into()];
        match self.cost {
            Cost::Time => {
                Ok(Series::unfitted("", &sizes, costs.collect()).allowing_for_caches().fitted())
            }
            Cost::Count => Series::among_others("", &sizes, costs.collect()),
        }
    }
}
