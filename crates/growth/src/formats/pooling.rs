//! Finds the columns of a table that are parameters, so that rows which differ in them are not
//! fitted as one series.
//!
//! A table does not say which columns are parameters, which count repetitions, and which are
//! further measures. That is told from their values, and never from their names.

use std::collections::HashMap;

use itertools::{Itertools, izip};
use shiftbench_base::numbers;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::costs::Costs;

/// Noise sets the levels of a parameter apart with a smaller chance than this,
const SIGNIFICANCE: f64 = 0.001;
/// and they are fitted apart if they differ by this factor, in the root mean square. A smaller
/// effect may be a drift from one repetition to the next.
const LEAST_EFFECT: f64 = 1.25;
/// An undeclared column with more levels than this is more likely a list of inputs or seeds.
const MAX_UNDECLARED_LEVELS: usize = 10;

/// A column of few distinct values, which are its levels.
#[derive(Debug, Default)]
pub(super) struct Factor {
    name: String,
    /// In the order in which they first appear.
    pub values: Vec<String>,
    /// For each row, the place of its value among those.
    pub levels: Vec<usize>,
    places: HashMap<String, usize>,
}

impl Factor {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a row's value, and returns its level.
    pub fn push(&mut self, value: &str) -> usize {
        let level = self.places.get(value).copied().unwrap_or_else(|| {
            self.places.insert(value.into(), self.values.len());
            self.values.push(value.into());
            self.values.len() - 1
        });
        self.levels.push(level);
        level
    }
}

/// The signs that a column is a parameter which is being pooled, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    /// It takes several values at one size, and each of them several times. Once a parameter is
    /// pooled, a count of repetitions does that too.
    Recurs,
    Sure,
    MustBeSeparated,
}

/// Splits the series by each parameter that was not asked for.
pub(super) fn separate_parameters(costs: &mut Costs) {
    loop {
        let mut settings = HashMap::new();
        let setting_of = |((sizes, _), series): (&(Vec<f64>, f64), &usize)| {
            let sizes = sizes.iter().map(|size| size.to_bits()).collect_vec();
            let next = settings.len();
            *settings.entry((*series, sizes)).or_insert(next)
        };
        let settings = costs.rows.iter().zip(&costs.labels.levels).map(setting_of).collect_vec();
        let columns = costs.others.iter().enumerate().unique_by(|(_, column)| &column.levels);
        let signs = columns.filter_map(|(at, column)| Some((at, sign(column, costs, &settings)?)));
        let strongest = signs.max_set_by_key(|&(_, sign)| sign);
        // A column with more values may be a name that holds the size too.
        let simplest = strongest.iter().min_by_key(|(at, _)| costs.others[*at].values.len());
        let Some(&(at, Sign::MustBeSeparated)) = simplest else {
            let names = strongest.iter().map(|(at, _)| costs.others[*at].name.clone());
            costs.doubtful = names.collect();
            return;
        };
        let column = costs.others.remove(at);
        let pooled = std::mem::take(&mut costs.labels);
        for (&series, &level) in pooled.levels.iter().zip(&column.levels) {
            let own = format!("{} = {}", column.name, column.values[level]);
            let parts = [&pooled.values[series], &own];
            costs.labels.push(&parts.into_iter().filter(|part| !part.is_empty()).join(", "));
        }
        costs.yardstick = None;
        costs.separated.push(column.name);
    }
}

/// `settings` has a number for each row, which rows share if their series and sizes are equal.
fn sign(column: &Factor, costs: &Costs, settings: &[usize]) -> Option<Sign> {
    let Factor { values, levels, .. } = column;
    let series = || costs.labels.levels.iter();
    let levels_in = series().zip(levels).unique().counts_by(|(series, _)| series);
    let settings_in = series().zip(settings).unique().counts_by(|(series, _)| series);
    let pairs = settings.iter().zip(levels).unique().count();
    let varies_at_a_size = pairs > settings.iter().unique().count();
    // A column with a value of its own for each size is only another way to write the size.
    let is_constant_or_size = |(series, &count)| count == 1 || count == settings_in[series];
    if !varies_at_a_size && levels_in.iter().all(is_constant_or_size) {
        return None;
    }
    let is_number = |value: &String| numbers::parse(&value.replace(',', ".")).is_ok();
    let is_text = values.iter().any(|value| !value.is_empty() && !is_number(value));
    if costs.others_are_parameters {
        // A number that has one value at each size may be computed from the size.
        return Some(if is_text || varies_at_a_size { Sign::MustBeSeparated } else { Sign::Sure });
    }
    let has_few_levels = 2 * values.len() <= levels.len();
    let is_crossed = varies_at_a_size && pairs >= 2 * values.len();
    let effect = is_crossed.then(|| effect(levels, &costs.rows, settings)).flatten();
    if values.len() <= MAX_UNDECLARED_LEVELS && effect > Some(LEAST_EFFECT) {
        Some(Sign::MustBeSeparated)
    } else if effect.is_some() || (is_text && has_few_levels) {
        Some(Sign::Sure)
    } else {
        (is_crossed && 2 * pairs <= levels.len()).then_some(Sign::Recurs)
    }
}

/// The typical factor between two levels' costs at equal sizes, unless noise could explain it.
fn effect(levels: &[usize], rows: &[(Vec<f64>, f64)], settings: &[usize]) -> Option<f64> {
    let measured = izip!(levels, rows, settings).filter(|(_, (_, cost), _)| *cost > 0.0);
    let (levels, logs, settings): (Vec<usize>, Vec<f64>, Vec<usize>) =
        measured.map(|(level, (_, cost), setting)| (*level, cost.ln(), *setting)).multiunzip();
    let less_means = |keys: &[usize], values: Vec<f64>| {
        let totals = keys.iter().zip(&values).into_grouping_map();
        let totals = totals.fold((0.0, 0.0), |(sum, count), _, value| (sum + value, count + 1.0));
        let residual = |(key, value)| value - totals[key].0 / totals[key].1;
        (keys.iter().zip(&values).map(residual).collect_vec(), totals.len() as f64)
    };
    let squares = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
    let (within_sizes, setting_count) = less_means(&settings, logs);
    let before = squares(&within_sizes);
    let (within_levels, level_count) = less_means(&levels, within_sizes);
    let after = squares(&within_levels) + 1e-12;
    let freedom = levels.len() as f64 - setting_count - level_count + 1.0;
    let ratio = (before - after).max(0.0) / (level_count - 1.0) / (after / freedom);
    let chance = FisherSnedecor::new(level_count - 1.0, freedom).ok()?.sf(ratio);
    (chance < SIGNIFICANCE).then(|| (2.0 * (before - after) / levels.len() as f64).sqrt().exp())
}
