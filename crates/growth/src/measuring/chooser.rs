//! Chooses the sizes and the repetitions that settle a claim within a budget of time.
//!
//! A [`Chooser`] measures nothing and keeps no state. It is shown the trials so far, and answers with
//! the [`Grid`] to complete next. So a trial may be a call or a process, and a run that was stopped
//! is resumed by showing its trials again.
//!
//! ```
//! use shiftbench_growth::chooser::{Chooser, Sizes, Trial};
//! use shiftbench_growth::{Claim, Series, Verdict};
//!
//! let judge = |trials: &[Trial]| {
//!     let costs = trials.iter().filter_map(|one| Some((vec![one.size as f64], one.cost?)));
//!     let series = Series::among_others("", &["n".into()], costs.collect())?.including_start_up();
//!     Ok(Claim::AtMost("n").judge(&[series])?.verdict)
//! };
//! let chooser = Chooser::new(Sizes::from(10..=1_000_000_000), 60.0)?;
//! let mut trials = Vec::new();
//! while let Some(grid) = chooser.next(&trials, judge)? {
//!     for (size, repetition) in grid.lacking(&trials) {
//!         // A quadratic program that takes 50 ms to start.
//!         let seconds = 0.05 + 1e-9 * (size as f64).powi(2);
//!         trials.push(Trial { series: 0, size, repetition, cost: Some(seconds), seconds });
//!     }
//! }
//! assert_eq!(judge(&trials)?, Verdict::Refuted);
//! assert!(trials.iter().map(|trial| trial.seconds).sum::<f64>() < 60.0);
//! # Ok::<(), shiftbench_growth::Error>(())
//! ```
//!
//! 1. The size climbs, with one trial at each step, until the range ends or four repetitions would
//!    take half the budget. No verdict is consulted, since a steep term shows only at large sizes.
//!    A step doubles the size. It is longer while the cost is still mostly start-up, and shorter where
//!    the range is narrow or the cost is steep. A trial that fails ends the climb below its size.
//! 2. The repetitions rise to four, or to two if they agree exactly.
//! 3. While the claim is not settled, the rest of the budget buys a larger size if it can, and
//!    otherwise doubles the repetitions.
//!
//! Stopping at the first verdict would give noise a new chance at every step. So a claim counts as
//! settled only if the odd and the even repetitions each give the same verdict alone. Where a verdict
//! is wrong once in 40 times, two independent ones are wrong together once in 1,600.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use crate::analysis::{LEAST_RISE, LEAST_SIZES, Need, Ruling, Series, Verdict, check_sizes};

/// The fewest that leave each half of the repetitions a measure of its own noise.
const LEAST_REPETITIONS: usize = 4;
/// Beyond this, repetitions are no longer independent enough to narrow an interval.
const MAX_REPETITIONS: usize = 256;
/// The share of the budget that the first climb leaves for a claim that it does not settle.
const RESERVE: f64 = 0.5;
/// The fewest sizes that are aimed for. A law needs four, and two more can show that it changes.
const WANTED_SIZES: usize = 6;
/// The most by which one step may be expected to multiply the cost. A call cannot be interrupted, and
/// an exponential cost rises by more than expected.
const MAX_RISE_IN_A_STEP: f64 = 20.0;
/// The steepest power of the size that a set-up is taken to have. Noise can suggest a steeper one.
const MAX_SLOPE_OF_SET_UP: f64 = 2.0;
/// Advice asks for this many times the seconds that it is expected to take.
const SPARE_IN_ADVICE: f64 = 2.0;

/// The sizes that may be measured.
#[derive(Clone, Debug, PartialEq)]
pub enum Sizes {
    /// The chooser picks sizes from this range, and starts at its lower end.
    Range(RangeInclusive<usize>),
    /// Each of these is measured at least once, whatever the budget.
    List(Vec<usize>),
}

impl From<RangeInclusive<usize>> for Sizes {
    fn from(range: RangeInclusive<usize>) -> Self {
        Self::Range(range)
    }
}

impl From<Vec<usize>> for Sizes {
    fn from(list: Vec<usize>) -> Self {
        Self::List(list)
    }
}

impl<const N: usize> From<[usize; N]> for Sizes {
    fn from(list: [usize; N]) -> Self {
        Self::List(list.into())
    }
}

impl Sizes {
    /// The least and the greatest.
    pub(super) fn ends(&self) -> (usize, usize) {
        match self {
            Self::Range(range) => (*range.start(), *range.end()),
            Self::List(list) => list.iter().copied().minmax().into_option().unwrap_or_default(),
        }
    }
}

/// One measurement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    /// Which subject it measured, if several are measured at the same sizes. Otherwise 0.
    pub series: usize,
    /// Its size.
    pub size: usize,
    /// Its number among the trials of its series at that size, from 1.
    pub repetition: usize,
    /// The measure that is to be judged, or `None` if the trial failed.
    pub cost: Option<f64>,
    /// What it took from the budget, with its set-up and any start-up.
    pub seconds: f64,
}

/// Every one of some sizes, the same number of times.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// In increasing order. A size at which a trial failed is left out, with all that are larger.
    pub sizes: Vec<usize>,
    /// The repetitions at each.
    pub repetitions: usize,
}

impl Grid {
    /// Each size and repetition that has no trial yet. The sizes take turns, so that a change in the
    /// machine's pace is not mistaken for growth.
    pub fn lacking(&self, trials: &[Trial]) -> Vec<(usize, usize)> {
        let done: HashSet<_> = trials.iter().map(|trial| (trial.size, trial.repetition)).collect();
        let all = (1..=self.repetitions).cartesian_product(&self.sizes);
        let wanted = all.map(|(repetition, &size)| (size, repetition));
        wanted.filter(|one| !done.contains(one)).collect()
    }
}

/// The range and the budget with which to measure again, if a claim was not settled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Advice {
    /// The upper end of the range.
    pub max_size: usize,
    /// The budget. Measuring stops sooner if the claim is settled.
    pub seconds: f64,
}

/// The sizes that may be measured, and the time that it may take.
#[derive(Clone, Debug)]
pub struct Chooser {
    sizes: Sizes,
    seconds: f64,
}

/// What the trials at one size show.
struct Level {
    size: usize,
    repetitions: usize,
    /// The mean of the costs.
    cost: f64,
    /// What one repetition takes.
    seconds: f64,
    /// Whether all the repetitions of each series have the same cost.
    is_exact: bool,
}

impl Chooser {
    /// Fails unless there are at least four sizes, all positive, and the seconds are positive.
    pub fn new(sizes: Sizes, seconds: f64) -> Result<Self> {
        let count = match &sizes {
            Sizes::Range(range) => range.clone().take(LEAST_SIZES).count(),
            Sizes::List(list) => list.iter().unique().count(),
        };
        check_sizes(count)?;
        ensure!(sizes.ends().0 > 0, "the sizes must be positive, and one is 0");
        ensure!(
            seconds > 0.0 && seconds.is_finite(),
            "the seconds must be positive, not {seconds}"
        );
        Ok(Self { sizes, seconds })
    }

    /// The grid to complete next, or `None` once the claim is settled or nothing more can be afforded.
    /// Each grid holds the last, less any sizes that failed.
    ///
    /// `judge` gives the verdict on some of the trials, all of which succeeded. The final verdict is
    /// the caller's, on all the trials.
    pub fn next(
        &self,
        trials: &[Trial],
        mut judge: impl FnMut(&[Trial]) -> Result<Verdict>,
    ) -> Result<Option<Grid>> {
        let usable = below_any_failure(trials);
        let levels = levels(&usable);
        let grid = |added: Option<usize>, repetitions| {
            let sizes = levels.iter().map(|level| level.size).chain(added).sorted().collect();
            Ok(Some(Grid { sizes, repetitions }))
        };
        let Some(repetitions) = levels.iter().map(|level| level.repetitions).max() else {
            return if trials.is_empty() { grid(Some(self.sizes.ends().0), 1) } else { Ok(None) };
        };
        if levels.iter().any(|level| level.repetitions < repetitions) {
            return grid(None, repetitions);
        }

        let left = self.seconds - trials.iter().map(|trial| trial.seconds).sum::<f64>();
        let pass: f64 = levels.iter().map(|level| level.seconds).sum();
        let is_exact = repetitions > 1 && levels.iter().all(|level| level.is_exact);
        let planned = if is_exact { repetitions } else { repetitions.max(LEAST_REPETITIONS) };
        let owed = (planned - repetitions) as f64 * pass;
        let within = |seconds: f64, candidate: Option<(usize, f64)>| {
            let (size, each) = candidate?;
            (owed + planned as f64 * each <= seconds).then_some(size)
        };
        let larger = self.larger(&levels).filter(|_| usable.len() == trials.len());
        let added = match self.sizes {
            Sizes::List(_) => larger.map(|(size, _)| size),
            Sizes::Range(_) => within(left - RESERVE * self.seconds, larger)
                .or_else(|| within(left, between(&levels))),
        };
        if added.is_some() {
            return grid(added, repetitions);
        }
        if repetitions == planned {
            if is_settled(&usable, &mut judge)? {
                return Ok(None);
            }
            if let size @ Some(_) = within(left, larger) {
                return grid(size, repetitions);
            }
        }
        let most =
            (2 * repetitions).min(if repetitions < planned { planned } else { MAX_REPETITIONS });
        let more = most.saturating_sub(repetitions).min((left / pass) as usize);
        if is_exact || more == 0 { Ok(None) } else { grid(None, repetitions + more) }
    }

    /// The next size up, and the seconds that one repetition of it is expected to take.
    fn larger(&self, levels: &[Level]) -> Option<(usize, f64)> {
        let top = levels.last()?;
        let (first, last) = self.sizes.ends();
        let size = match &self.sizes {
            Sizes::List(list) => list.iter().copied().filter(|&size| size > top.size).min()?,
            Sizes::Range(_) => {
                let is_start_up = levels.len() > 1 && top.cost < LEAST_RISE * levels[0].cost;
                let widest = (last as f64 / first as f64).powf(1.0 / (WANTED_SIZES - 1) as f64);
                let slope = last_slope(levels, |level| level.cost);
                // Square roots keep the sizes on one lattice, so that two runs share most of them.
                let mut step: f64 = if is_start_up { 4.0 } else { 2.0 };
                while step > widest || step.powf(slope) > MAX_RISE_IN_A_STEP {
                    step = step.sqrt();
                }
                ((top.size as f64 * step).round() as usize).max(top.size.checked_add(1)?).min(last)
            }
        };
        (size > top.size).then(|| (size, expected_seconds(levels, size as f64)))
    }

    /// What to measure in order to follow the reason of an inconclusive ruling on `series`. There is
    /// no advice if that asks for another measure, or for larger sizes after a trial has failed.
    pub fn advice(&self, trials: &[Trial], series: &Series, ruling: &Ruling) -> Option<Advice> {
        let usable = below_any_failure(trials);
        let levels = levels(&usable);
        let top = levels.last().filter(|_| ruling.verdict == Verdict::Inconclusive)?;
        let pass: f64 = levels.iter().map(|level| level.seconds).sum();
        let (max_size, needed) = match ruling.need {
            Need::Repetitions(count) if count <= MAX_REPETITIONS as f64 => (top.size, count * pass),
            Need::Counts => return None,
            _ if usable.len() < trials.len() => return None,
            need => {
                let fewest = (top.size as f64 * 2f64.powi(LEAST_SIZES as i32))
                    .min(self.sizes.ends().1 as f64);
                let size = match need {
                    Need::SizesUpTo(size) => size,
                    _ => series.fit().map_or(fewest, |fit| fit.size_to_settle()),
                };
                // The sizes on the way take at most as long together as the largest does.
                let pass = pass + 2.0 * expected_seconds(&levels, size);
                (size as usize, LEAST_REPETITIONS as f64 * pass)
            }
        };
        Some(Advice { max_size, seconds: (SPARE_IN_ADVICE * needed).max(self.seconds).ceil() })
    }
}

/// The trials at the sizes below the least at which one failed.
pub(super) fn below_any_failure(trials: &[Trial]) -> Vec<Trial> {
    let failed = trials.iter().filter(|trial| trial.cost.is_none()).map(|trial| trial.size).min();
    trials.iter().copied().filter(|trial| failed.is_none_or(|size| trial.size < size)).collect()
}

/// In order of size.
fn levels(trials: &[Trial]) -> Vec<Level> {
    let sorted = trials.iter().sorted_by_key(|trial| (trial.size, trial.series)).collect_vec();
    let level = |same: &[&Trial]| {
        let repetitions = same.iter().map(|trial| trial.repetition).unique().count();
        Level {
            size: same[0].size,
            repetitions,
            cost: same.iter().filter_map(|trial| trial.cost).sum::<f64>() / same.len() as f64,
            seconds: same.iter().map(|trial| trial.seconds).sum::<f64>() / repetitions as f64,
            is_exact: same.array_windows().all(|[a, b]| a.series != b.series || a.cost == b.cost),
        }
    };
    sorted.chunk_by(|a, b| a.size == b.size).map(level).collect()
}

/// The slope on log axes between the two largest sizes, or 0 if there is none.
fn last_slope(levels: &[Level], value: fn(&Level) -> f64) -> f64 {
    let [.., before, top] = levels else { return 0.0 };
    let slope = (value(top) / value(before)).ln() / (top.size as f64 / before.size as f64).ln();
    if slope.is_finite() { slope } else { 0.0 }
}

/// What one repetition will take at a larger size. The time may be mostly the measured part's, or
/// mostly the set-up's, and one that is still flat may be about to rise.
fn expected_seconds(levels: &[Level], size: f64) -> f64 {
    let top = &levels[levels.len() - 1];
    let of_set_up = last_slope(levels, |level| level.seconds).clamp(1.0, MAX_SLOPE_OF_SET_UP);
    let slope = last_slope(levels, |level| level.cost).max(of_set_up);
    top.seconds * (size / top.size as f64).powf(slope)
}

/// If there are too few sizes, the one that splits the widest gap, and the most that it can take.
fn between(levels: &[Level]) -> Option<(usize, f64)> {
    let gaps = levels.array_windows().filter(|[a, b]| b.size - a.size > 1);
    let factor = |[a, b]: &[Level; 2]| b.size as f64 / a.size as f64;
    let [below, above] = gaps.max_by(|a, b| factor(a).total_cmp(&factor(b)))?;
    let middle = (below.size as f64 * above.size as f64).sqrt().round() as usize;
    (levels.len() < WANTED_SIZES)
        .then(|| (middle.clamp(below.size + 1, above.size - 1), above.seconds))
}

/// Whether there is a verdict, which the odd and the even repetitions also give alone.
fn is_settled(
    trials: &[Trial],
    judge: &mut impl FnMut(&[Trial]) -> Result<Verdict>,
) -> Result<bool> {
    let verdict = judge(trials)?;
    let (odd, even): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.repetition % 2 == 1);
    Ok(verdict != Verdict::Inconclusive && judge(&odd)? == verdict && judge(&even)? == verdict)
}
