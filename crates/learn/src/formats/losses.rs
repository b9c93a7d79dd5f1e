//! Loss tables: a row for each round and a column for each expert.

use std::io::Write;

use itertools::Itertools;
use shiftbench_base::table::{Column, Expected, NumericTable, Table, without_summaries, write_row};
use shiftbench_base::text::excerpt;
use shiftbench_base::{Locate, Result, ensure, numbers};

use crate::payoff::Losses;

/// The headings of columns that label the rounds.
#[rustfmt::skip]
const LABELS: [&str; 24] = [
    "round", "t", "time", "timestamp", "date", "datetime", "hour", "day", "week", "month",
    "quarter", "year", "period", "step", "timestep", "iteration", "iter", "epoch", "episode",
    "trial", "index", "idx", "id", "row",
];
/// A column that moves this often, and never turns back, is unlikely to do so by chance.
const LEAST_STEADY_MOVES: usize = 3;
/// Years, dates written as 20240131, spreadsheets' day numbers and Unix times all lie here.
const DATES: std::ops::Range<f64> = 1900.0..1e19;

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Losses> {
    let table = Table::new(text);
    let expected = Expected { names: &LABELS, may_count_from_zero: true };
    let mut table = table.numeric(&expected, warnings)?;
    table.check_one_header()?;
    let values = values_of_possible_labels(&table);
    let is_headed_as_label = |column: &&Column| LABELS.contains(&&*column.name.to_lowercase());
    // A comment such as `# loss per round` can have as many words as there are experts.
    let is_steady = |column: &Column| moves(&values[column.index]) > Some(0);
    if table.header_may_be_prose()
        && !table.columns.iter().filter(is_headed_as_label).all(is_steady)
    {
        table.forget_header();
    }
    let mut experts = Vec::new();
    let mut labels = Vec::new();
    for column in &table.columns {
        let number = column.index + 1;
        if is_label(&table, column, &values[column.index])? {
            let name = excerpt(&column.name);
            warnings
                .push(format!("column {number} (`{name}`) is taken as a label, and is not played"));
            labels.push(column);
        } else if table.has_names() {
            experts.push(column.clone());
        } else {
            let name = format!("expert{}", experts.len() + 1);
            experts.push(Column { name, ..*column });
        }
    }

    let mut played = Vec::new();
    let label = labels.iter().copied().find(is_headed_as_label).or(labels.first().copied());
    for (round, row) in (1..).zip(without_summaries(table.rows(), &experts, label, warnings)) {
        let place = || format!("round {round}");
        let row = row.at(place)?;
        for column in &experts {
            played.push(row.number(column).at(place)?);
        }
    }
    let losses = Losses::new(experts.into_iter().map(|column| column.name).collect(), played)?;
    check_no_counter(&losses, table.has_names())?;
    Ok(losses)
}

/// Whether the column says something about the rounds, and is not an expert's.
fn is_label(table: &NumericTable, column: &Column, values: &[f64]) -> Result<bool> {
    let name = column.name.to_lowercase();
    if table.holds_words(column) || table.is_index(column) || name == "total" {
        return Ok(true);
    }
    if name.is_empty() || LABELS.contains(&&*name) {
        // An index fund, or last week's value as a forecast, may be an expert of the same name.
        let are_whole = values.iter().all(|value| value.fract() == 0.0);
        ensure!(
            moves(values).is_some() || are_whole && values.iter().any(|&value| value > 1.0),
            "column {} is headed `{}` like a label of the rounds, but holds numbers like losses: \
             delete it, or head it `expert…` to play it",
            column.index + 1,
            column.name
        );
        return Ok(true);
    }
    Ok(has_label_word(&name) && moves(values) >= Some(LEAST_STEADY_MOVES))
}

/// Whether a heading is like `time (s)` or `trade_date`, and unlike `trial 3` or `expert t`.
fn has_label_word(name: &str) -> bool {
    name.split(|c: char| !c.is_alphabetic()).any(|word| LABELS.contains(&word))
        && !name.contains(char::is_numeric)
        && !name.starts_with("expert")
}

/// For each column whose heading could be a label's, its decimals up to the first row without one.
fn values_of_possible_labels(table: &NumericTable) -> Vec<Vec<f64>> {
    let mut values = vec![Vec::new(); table.columns.len()];
    let mut open = table.columns.iter().collect_vec();
    open.retain(|column| column.name.is_empty() || has_label_word(&column.name.to_lowercase()));
    let mut rows = table.rows();
    while !open.is_empty()
        && let Some(Ok(row)) = rows.next()
    {
        open.retain(|column| {
            let value = numbers::decimal(&row.field(column.index).replace(',', "."));
            values[column.index].extend(value);
            value.is_some()
        });
    }
    values
}

/// How often the values change, if they keep to one direction.
fn moves(values: &[f64]) -> Option<usize> {
    let rises = values.array_windows().filter(|[a, b]| b > a).count();
    let falls = values.array_windows().filter(|[a, b]| b < a).count();
    (rises == 0 || falls == 0).then_some(rises + falls)
}

/// Refuses a column that may be a round number, a time or a date, though its heading does not say so.
fn check_no_counter(losses: &Losses, has_names: bool) -> Result<()> {
    let column = |expert: usize| losses.rounds().map(|round| round[expert]).collect_vec();
    let size = |values: &[f64]| values.iter().fold(0.0, |size, value| value.abs().max(size));
    let unsteady = (0..losses.experts()).map(column).filter(|values| moves(values).is_none());
    let size_of_losses = unsteady.map(|values| size(&values)).reduce(f64::max);
    for (expert, name) in losses.names().iter().enumerate() {
        let values = column(expert);
        let dwarfs_losses = moves(&values) >= Some(LEAST_STEADY_MOVES)
            && size_of_losses.is_some_and(|losses| size(&values) > 2.0 * losses);
        ensure!(
            has_names && name.to_lowercase().starts_with("expert")
                || !(dwarfs_losses || counts(&values)),
            "column `{}` counts up like a round number or a date: head it `round` to leave it out, \
             or `expert…` to play it",
            excerpt(name)
        );
    }
    Ok(())
}

/// Whole numbers that keep to one direction over three rounds or more, by ones or at a date's size.
fn counts(values: &[f64]) -> bool {
    moves(values) >= Some(2)
        && values.iter().all(|value| value.fract() == 0.0)
        && (values.array_windows().all(|[a, b]| (b - a).abs() == 1.0)
            || values.iter().all(|value| DATES.contains(value)))
}

/// Writes losses as CSV, with a row for each round under the experts' names.
pub fn write_losses(losses: &Losses, out: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    write_row(&mut writer, losses.names())?;
    losses
        .rounds()
        .try_for_each(|round| write_row(&mut writer, round.iter().map(f64::to_string)))?;
    Ok(writer.flush()?)
}
