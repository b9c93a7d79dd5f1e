//! Tells a table's data from the rows that summarise it, such as a spreadsheet's total.

use std::collections::{HashSet, VecDeque};

use super::{Column, Row};
use crate::Result;
use crate::text::excerpt;

/// A label with one of these words marks a total.
const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "sum"];
/// These could also describe a row of data, so they mark a summary only below the last one.
const STATISTICS: [&str; 14] = [
    "mean", "average", "avg", "median", "min", "minimum", "max", "maximum", "std", "stdev",
    "stddev", "count", "all", "overall",
];
/// A row can be the sum of fewer rows than this by chance.
const LEAST_SUMMED: usize = 3;
/// Above the rounding error of a sum, and far below the chance that measured numbers agree.
const SUM_TOLERANCE: f64 = 1e-9;
/// Summaries get a warning each, up to this many.
const MAX_WARNINGS: usize = 5;

/// The rows that are data, with a warning for each that is not. Data has a number in each of the
/// columns `numbers`.
///
/// `label` is a column that labels each row on its own, as a date does. Without it, a row's label
/// is its first word, which may also name a series, such as the timings of a function `sum`.
pub fn without_summaries<'a, 'c>(
    rows: impl Iterator<Item = Result<Row<'a>>>,
    numbers: &'c [Column],
    label: Option<&'c Column>,
    warnings: &mut Vec<String>,
) -> impl Iterator<Item = Result<Row<'a>>> {
    let mut rows = rows.fuse();
    let mut sorter = Sorter { numbers, label, are_numbered: label.is_some(), ..Sorter::default() };
    std::iter::from_fn(move || {
        while sorter.data.is_empty() {
            match rows.next() {
                Some(Ok(row)) => sorter.add(row),
                Some(Err(error)) => return Some(Err(error)),
                None => {
                    sorter.finish(warnings);
                    break;
                }
            }
        }
        sorter.data.pop_front().map(Ok)
    })
}

#[derive(Default)]
struct Sorter<'a, 'c> {
    numbers: &'c [Column],
    label: Option<&'c Column>,
    /// Rows that are known to be data, and have not been passed on.
    data: VecDeque<Row<'a>>,
    /// Rows that are summaries unless data follows them.
    doubtful: Vec<Row<'a>>,
    summaries: Vec<Row<'a>>,
    /// Of all the data, and of the data since the last summary.
    sums: [Sums; 2],
    /// Whether every label so far has a digit.
    are_numbered: bool,
    /// The labels that could mark a summary, and have turned out to label data.
    labels_of_data: HashSet<String>,
}

impl<'a> Sorter<'a, '_> {
    fn add(&mut self, row: Row<'a>) {
        let label = self.label_of(&row).to_lowercase();
        let values = self.values(&row);
        if self.is_total(&label, &values) {
            self.summaries.push(row);
            self.sums[1] = Sums::default();
        } else if self.stands_out(&label) || self.is_unmarked_total(&label, &values) {
            self.doubtful.push(row);
        } else {
            for earlier in std::mem::take(&mut self.doubtful) {
                let values = self.values(&earlier);
                self.keep(self.label_of(&earlier).to_lowercase(), values, earlier);
            }
            self.keep(label, values, row);
        }
    }

    fn keep(&mut self, label: String, values: Vec<f64>, row: Row<'a>) {
        self.sums.iter_mut().for_each(|sums| sums.add(&values));
        self.are_numbered &= has_digit(&label);
        if has_total_word(&label) || is_statistic(&label) {
            self.labels_of_data.insert(label);
        }
        self.data.push_back(row);
    }

    fn finish(&mut self, warnings: &mut Vec<String>) {
        self.summaries.append(&mut self.doubtful);
        for row in self.summaries.iter().take(MAX_WARNINGS) {
            let line = row.line();
            warnings.push(match self.label_of(row) {
                "" => format!(
                    "line {line} is the sum of the rows above it, so it is taken as their total and \
                     is left out; if it is data, give each row a label such as `row 1`"
                ),
                label => {
                    format!("line {line} (`{}`) is taken as a summary, and is left out", excerpt(label))
                }
            });
        }
        if let more @ 1.. = self.summaries.len().saturating_sub(MAX_WARNINGS) {
            warnings.push(format!("{more} more rows are taken as summaries"));
        }
        self.summaries.clear();
    }

    fn label_of<'r>(&self, row: &'r Row) -> &'r str {
        let is_word = |&index: &usize| {
            row.field(index).starts_with(char::is_alphabetic) && !row.looks_numeric(index)
        };
        let index =
            self.label.map(|column| column.index).or_else(|| (0..row.width()).find(is_word));
        index.map_or("", |index| row.field(index))
    }

    /// The row's numbers, with NaN for any that it lacks.
    fn values(&self, row: &Row) -> Vec<f64> {
        self.numbers.iter().map(|column| row.parse(column.index).unwrap_or(f64::NAN)).collect()
    }

    /// Whether the row is a total wherever it lies. A label that may name a series is not enough.
    fn is_total(&self, label: &str, values: &[f64]) -> bool {
        let is_new = || !has_digit(label) && !self.labels_of_data.contains(label);
        let is_no_data = || {
            values.iter().any(|value| value.is_nan())
                || self.sums.iter().any(|sums| sums.equal(values))
        };
        has_total_word(label) && (self.label.is_some() || is_new() && is_no_data())
    }

    /// Whether the label is a word below numbers or dates, in any language, or a new statistic.
    fn stands_out(&self, label: &str) -> bool {
        let is_same = |row: &Row| self.label_of(row).to_lowercase() == label;
        let is_repeated =
            || self.labels_of_data.contains(label) || self.doubtful.last().is_some_and(is_same);
        self.sums[0].count > 0
            && !label.is_empty()
            && !has_digit(label)
            && self.doubtful.len() < STATISTICS.len()
            && (self.are_numbered
                || (has_total_word(label) || is_statistic(label)) && !is_repeated())
    }

    /// Whether the numbers alone show that the row is a total.
    fn is_unmarked_total(&self, label: &str, values: &[f64]) -> bool {
        let sums = &self.sums[0];
        let may_be_total = match self.label {
            Some(_) => label.is_empty(),
            // Sizes such as 10, 20, 30 and 60 add up, and so does a cost in proportion to them.
            None => !has_digit(label) && !sums.is_multiple_of_last(values),
        };
        may_be_total
            && sums.count >= LEAST_SUMMED
            && sums.equal(values)
            && size(values) > sums.largest
    }
}

/// What is kept of some rows to recognise their total.
#[derive(Default)]
struct Sums {
    count: usize,
    totals: Vec<f64>,
    last: Vec<f64>,
    largest: f64,
}

impl Sums {
    fn add(&mut self, values: &[f64]) {
        self.count += 1;
        self.totals.resize(values.len(), 0.0);
        self.totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
        self.largest = self.largest.max(size(values));
        values.clone_into(&mut self.last);
    }

    fn equal(&self, values: &[f64]) -> bool {
        self.count > 1 && self.totals.iter().zip(values).all(|(&total, &value)| agree(total, value))
    }

    /// Whether the values are in the proportions of the last row, and not just the total of its copies.
    fn is_multiple_of_last(&self, values: &[f64]) -> bool {
        let ([first, rest @ ..], [last_first, last_rest @ ..]) = (values, &self.last[..]) else {
            return false;
        };
        let mut pairs = rest.iter().zip(last_rest);
        !rest.is_empty()
            && !agree(*first, self.count as f64 * last_first)
            && pairs.all(|(value, last)| agree(value * last_first, last * first))
    }
}

fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= SUM_TOLERANCE * b.abs()
}

fn size(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |size, value| value.abs().max(size))
}

fn has_digit(label: &str) -> bool {
    label.contains(char::is_numeric)
}

fn has_total_word(label: &str) -> bool {
    label.split(|c: char| !c.is_alphanumeric()).any(|word| TOTALS.contains(&word))
}

fn is_statistic(label: &str) -> bool {
    STATISTICS.contains(&label.trim_end_matches([':', '.']))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Table;

    #[test]
    fn a_total_is_told_from_a_series_of_the_same_name() {
        let sizes = |rows: &str| {
            let text = format!("method,n,cost\n{rows}");
            let table = Table::new(&text);
            let (header, rows) = table.below_header(&["n", "cost"]).unwrap();
            let columns = ["n", "cost"].map(|name| header.column(name).unwrap());
            let size = |row: Result<Row>| row.unwrap().number(&columns[0]).unwrap();
            Vec::from_iter(without_summaries(rows, &columns, None, &mut Vec::new()).map(size))
        };
        let heap = "heap,1,2\nheap,2,5\nheap,4,9\n";
        for summary in
            ["Total,7,16", "Total time,7,16.1", ",Total,16", ",7,16", "Summe,7,16", "Mean,2,5"]
        {
            assert_eq!(sizes(&format!("{heap}{summary}\n")), [1.0, 2.0, 4.0], "{summary}");
        }
        assert_eq!(
            sizes(&format!("{heap}Subtotal,7,16\n{heap}Subtotal,7,16\nTotal,14,32\n")).len(),
            6
        );
        for series in ["sum,1,3\nsum,2,4\n", "sum 1,1,3\nsum 2,2,4\n", "total,4,9\ntotal,1,2\n"] {
            assert_eq!(sizes(&format!("{heap}{series}")).len(), 5, "{series}");
        }
        assert_eq!(sizes("a,10,30\na,20,60\na,30,90\na,60,180\n").len(), 4);
    }
}
