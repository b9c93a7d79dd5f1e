//! Whether a comparison shows that the new side is worse, or leaves that unknown.

use std::slice;

use itertools::Itertools;
use shiftbench_base::{Result, invalid, t_bound};
use shiftbench_growth::internal::{Ratio, brief};
use statrs::statistics::Statistics;

use super::comparison::{Comparison, Match};
use super::measurements::paired;
use crate::harness::{Better, Study};

/// The chance that noise alone makes any one of a family of differences look clear. It matches the
/// 95% intervals of the ratios.
const FALSE_ALARM_RATE: f64 = 0.05;
/// The tests of single settings share a fifth of the chance of a false alarm that the others have.
const SETTINGS_PENALTY: usize = 5;

impl Comparison<'_> {
    /// The direction in which a study's subjects agree that a measure improves. A gate never guesses
    /// it.
    pub fn declared_direction(study: &Study, measure: &str) -> Result<Better> {
        let declared = study.subject_names().flat_map(|subject| study.measures_of_subject(subject));
        let mut directions = declared.filter(|own| own.name == measure).map(|own| own.better);
        directions.all_equal_value().ok().flatten().ok_or_else(|| {
            invalid!(
                "the study does not say which direction of `{measure}` is better: pass \
                 `--better lower` or `--better higher`"
            )
        })
    }

    /// A line for each way in which a setting fails a gate on a loss of this many percent. No line
    /// is a pass.
    pub fn breaches(&self, percent: f64, better: Better) -> Vec<String> {
        let measure_count = self.each_measure().count();
        let gate = |comparison| Gate { comparison, better, percent, measure_count };
        let losses = self.each_measure().flat_map(|one| gate(one).breaches());
        self.faults.iter().cloned().chain(losses).collect()
    }
}

/// The tests of one measure.
struct Gate<'a> {
    comparison: &'a Comparison<'a>,
    better: Better,
    /// The loss that is allowed.
    percent: f64,
    /// The measures that are tested, which share the chance of a false alarm.
    measure_count: usize,
}

impl Gate<'_> {
    /// Every group fails if the overall ratio does. Each is also tested alone, so that a gain in one
    /// experiment cannot hide a loss in another.
    fn breaches(&self) -> Vec<String> {
        let Self { comparison, percent, .. } = self;
        let group_count = comparison.groups().filter_map(|group| comparison.ratio(group)).count();
        // The ratio of a lone group is the overall ratio.
        let test_count = if group_count > 1 { group_count + 1 } else { 1 };
        let fails = |ratio: Ratio| {
            self.is_past_limit(&ratio) && self.is_clear_loss(&ratio, test_count).unwrap_or(true)
        };
        let fails_overall = comparison.ratio(&comparison.matches).is_some_and(fails);
        let mut breaches = Vec::new();
        for group in comparison.groups() {
            let has_failed = fails_overall || comparison.ratio(group).is_some_and(fails);
            breaches.extend(group.iter().filter_map(|one| {
                let change =
                    self.worse_ratio(one, has_failed).or_else(|| self.worse_difference(one))?;
                let loss = format!("{} {change}", comparison.measure.name);
                Some(format!("{}: {loss}, which is worse by more than {percent}%", one.setting()))
            }));
        }
        breaches
    }

    /// Describes a setting's ratio, if that is past the limit and the loss is clear in the setting
    /// or in its group. A single pair of trials is too noisy to fail a gate that its group passes.
    fn worse_ratio(&self, one: &Match, is_in_failed_group: bool) -> Option<String> {
        let ratio = self
            .comparison
            .ratio(slice::from_ref(one))
            .filter(|ratio| self.is_past_limit(ratio))?;
        let test_count = SETTINGS_PENALTY * self.comparison.matches.len();
        let fails = is_in_failed_group || self.is_clear_loss(&ratio, test_count).unwrap_or(false);
        fails.then(|| format!("is {} times the base's", brief(ratio.estimate())))
    }

    fn is_past_limit(&self, ratio: &Ratio) -> bool {
        self.loss(ratio.estimate()) > 1.0 + self.percent / 100.0
    }

    /// Whether a ratio's interval lies on the worse side of 1, once it is widened for the number of
    /// tests. `None` if it has no interval.
    fn is_clear_loss(&self, ratio: &Ratio, test_count: usize) -> Option<bool> {
        let ends = ratio.interval_among(test_count * self.measure_count)?;
        Some(ends.iter().all(|&end| self.loss(end) > 1.0))
    }

    /// A ratio of new over base, turned so that above 1 is worse.
    fn loss(&self, ratio: f64) -> f64 {
        if self.better == Better::Higher { ratio.recip() } else { ratio }
    }

    /// Where a value is zero or negative there is no ratio, so the paired differences are tested.
    /// Describes them if they fail.
    fn worse_difference(&self, one: &Match) -> Option<String> {
        let pairs = paired(one.base, one.new, self.comparison.measure.name).into_iter();
        let pairs = pairs.map(|(_, values)| values).collect_vec();
        if pairs.iter().flatten().all(|&value| value > 0.0) {
            return None;
        }
        let sign = if self.better == Better::Higher { -1.0 } else { 1.0 };
        let losses = pairs.iter().map(|[base, new]| sign * (new - base)).collect_vec();
        let [base, new] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).mean());
        let is_past_limit = losses.iter().mean() > base.abs() * self.percent / 100.0;
        // What was always zero and no longer is has changed, however much the new values vary.
        let has_left_zero = pairs.iter().all(|&[base, new]| base == 0.0 && new >= 0.0);
        (is_past_limit && (has_left_zero || self.is_clearly_positive(&losses)))
            .then(|| format!("went from {} to {}", brief(base), brief(new)))
    }

    /// Student's test of the mean. A single value has no error, and is taken as it is.
    fn is_clearly_positive(&self, values: &[f64]) -> bool {
        let count = values.len() as f64;
        let test_count = self.comparison.matches.len() * self.measure_count;
        let bound = || t_bound(count - 1.0, FALSE_ALARM_RATE / test_count as f64);
        values.len() < 2 || values.mean() > bound() * values.std_dev() / count.sqrt()
    }
}
