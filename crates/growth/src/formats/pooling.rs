//! Finds the columns of a table that are parameters, so that rows which differ in them are not
//! fitted as one series.
//!
//! A table does not say which columns are parameters, which count repetitions, and which are
//! further measures. That is told from their values, and never from their names.

use std::collections::HashMap;

use itertools::{Itertools, izip};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::costs::{CostRow, Costs, OtherColumn};

/// Noise sets the levels of a parameter apart with a smaller chance than this,
const SIGNIFICANCE: f64 = 0.001;
/// and they are fitted apart if they differ by this factor, in the root mean square. A smaller
/// effect may be a drift from one repetition to the next.
const LEAST_EFFECT: f64 = 1.25;
/// An undeclared column with more levels than this is more likely a list of inputs or seeds.
const MAX_UNDECLARED_LEVELS: usize = 10;

/// Splits the series by each parameter that was not asked for.
pub(super) fn separate_parameters(costs: &mut Costs) {
    loop {
        let signs = signs_of_each(costs);
        let distinct = signs.iter().filter(|(_, signs)| signs.must_be_separated);
        // A column with more values may be a name that holds the size too.
        let Some(&(index, _)) = distinct.min_by_key(|(index, _)| costs.others[*index].values.len())
        else {
            // Once a parameter is pooled, a count of repetitions recurs within a size as one does.
            let is_any_sure = signs.iter().any(|(_, signs)| signs.is_sure);
            let doubtful =
                signs.iter().filter(|(_, signs)| signs.is_sure || (signs.recurs && !is_any_sure));
            costs.doubtful = doubtful.map(|(index, _)| costs.others[*index].name.clone()).collect();
            return;
        };
        let column = costs.others.remove(index);
        separate(costs, &column);
        costs.separated.push(column.name);
    }
}

/// The place of each other column with its signs, unless it repeats an earlier column.
fn signs_of_each(costs: &Costs) -> Vec<(usize, Signs)> {
    let mut settings = HashMap::new();
    let setting_of = |row: &CostRow| {
        let sizes = row.sizes.iter().map(|size| size.to_bits()).collect_vec();
        let next = settings.len();
        *settings.entry((row.series, sizes)).or_insert(next)
    };
    let settings = costs.rows.iter().map(setting_of).collect_vec();
    let columns = costs.others.iter().enumerate().unique_by(|(_, column)| &column.levels);
    columns.map(|(index, column)| (index, Signs::of(column, &costs.rows, &settings))).collect()
}

fn separate(costs: &mut Costs, column: &OtherColumn) {
    let labels = std::mem::take(&mut costs.labels);
    let mut numbers = HashMap::new();
    costs.yardstick = None;
    for (row, &level) in costs.rows.iter_mut().zip(&column.levels) {
        row.series = *numbers.entry((row.series, level)).or_insert_with(|| {
            let own = format!("{} = {}", column.name, column.values[level]);
            let parts = [&labels[row.series], &own];
            costs.labels.push(parts.into_iter().filter(|part| !part.is_empty()).join(", "));
            costs.labels.len() - 1
        });
    }
}

/// The signs that a column is a parameter which is being pooled.
#[derive(Default)]
struct Signs {
    is_sure: bool,
    must_be_separated: bool,
    /// It takes several values at one size, and each of them several times.
    recurs: bool,
}

impl Signs {
    fn of(column: &OtherColumn, rows: &[CostRow], settings: &[usize]) -> Self {
        let levels = &column.levels;
        let series = || rows.iter().map(|row| row.series);
        let levels_in = series().zip(levels).unique().counts_by(|(series, _)| series);
        let settings_in = series().zip(settings).unique().counts_by(|(series, _)| series);
        let is_varied = levels_in.values().any(|&count| count > 1);
        let pairs = settings.iter().zip(levels).unique().count();
        let level_count = levels.iter().unique().count();
        let setting_count = settings.iter().unique().count();
        let varies_at_a_size = pairs > setting_count;
        // A column with a value of its own for each size is only another way to write the size.
        let names_the_size = !varies_at_a_size
            && levels_in.iter().all(|(series, &count)| count == 1 || count == settings_in[series]);
        if !is_varied || names_the_size {
            return Self::default();
        }
        let has_few_levels = 2 * level_count <= rows.len();
        let is_crossed = varies_at_a_size && pairs >= 2 * level_count;
        let effect = is_crossed.then(|| effect(levels, rows, settings)).flatten();
        Self {
            is_sure: column.is_parameter || (column.is_text && has_few_levels) || effect.is_some(),
            must_be_separated: match column.is_parameter {
                // A number that has one value at each size may be computed from the size.
                true => column.is_text || varies_at_a_size,
                false => level_count <= MAX_UNDECLARED_LEVELS && effect > Some(LEAST_EFFECT),
            },
            recurs: is_crossed && 2 * pairs <= rows.len(),
        }
    }
}

/// The typical factor between two levels' costs at equal sizes, unless noise could explain it.
fn effect(levels: &[usize], rows: &[CostRow], settings: &[usize]) -> Option<f64> {
    let measured = izip!(levels, rows, settings).filter(|(_, row, _)| row.cost > 0.0);
    let (levels, logs, settings): (Vec<usize>, Vec<f64>, Vec<usize>) =
        measured.map(|(level, row, setting)| (*level, row.cost.ln(), *setting)).multiunzip();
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
