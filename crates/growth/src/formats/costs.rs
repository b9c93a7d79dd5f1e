//! Any table of sizes and costs.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::table::{Column, Row, Table, without_summaries};
use shiftbench_base::{Loaded, Locate, Result, Value, ensure, text};

use super::imports::Results;
use super::pooling::{Factor, separate_parameters};
use super::run::{UNIT_OF_COMMANDS, UNIT_OF_FUNCTIONS};
use crate::analysis::Series;

/// What to take from a table.
#[derive(Clone, Copy, Debug)]
pub struct CostColumns<'a> {
    /// The names of the columns of sizes.
    pub sizes: &'a [String],
    /// The name of the column of costs.
    pub cost: &'a str,
    /// Only the rows that hold each of these values, in the column named beside it, are read.
    pub filters: &'a [(String, String)],
    /// The column whose values tell one series from another.
    pub by: Option<&'a str>,
    /// A value of `by` whose rows are read even if a filter on that column excludes them.
    pub yardstick: Option<&'a str>,
}

/// The costs that a file holds, in one series or several.
#[derive(Debug, Default)]
pub struct Costs {
    /// The yardstick's place among the series, unless a column has been `separated`.
    pub yardstick: Option<usize>,
    /// The columns that were not asked for, but are parameters. Each value has its own series.
    pub separated: Vec<String>,
    /// Those that may be parameters too, though the costs show no need to fit their values apart.
    pub doubtful: Vec<String>,
    /// Whether the table is a run's `trials.csv`.
    pub is_trials: bool,
    /// Whether each row measures a whole process.
    pub includes_start_up: bool,
    /// The number of trials that passed the filters, but failed or have no cost. Give it to
    /// [`Ruling::unless_missing`](crate::Ruling::unless_missing).
    pub missing: usize,
    /// Whether each row is the time of a function, as a `Bench` measures it.
    allows_for_caches: bool,
    sizes: Vec<String>,
    /// The sizes and the cost in each row that passed the filters.
    pub(super) rows: Vec<(Vec<f64>, f64)>,
    /// The label of each row's series.
    pub(super) labels: Factor,
    /// The columns that were not asked for.
    pub(super) others: Vec<Factor>,
    /// Whether the file's own layout says that those are parameters.
    pub(super) others_are_parameters: bool,
}

/// A column with more distinct values than this is no parameter, and is not kept.
const MAX_LEVELS: usize = 1000;

/// The columns of a run that hold the time of a whole trial.
const TIMES: [&str; 3] = ["time", "wall_seconds", "cpu_seconds"];

/// Reads a table or another tool's results. A folder is taken to be Criterion's.
pub fn read_costs(path: &Path, asked: &CostColumns) -> Result<Loaded<Costs>> {
    let mut warnings = Vec::new();
    let costs = match path.is_dir() {
        true => Results::read(path, asked.cost)?.value.costs(asked, &mut warnings),
        false => parse_costs(&text::read(path)?, asked, &mut warnings),
    };
    Ok(Loaded::from_file(path, costs.at(|| path.display())?, &warnings))
}

/// The same for a table that is in memory.
pub fn parse_costs(text: &str, asked: &CostColumns, warnings: &mut Vec<String>) -> Result<Costs> {
    if let Some(results) = Results::recognise(text, asked.cost, warnings)? {
        return results.costs(asked, warnings);
    }
    let names = asked.names();
    let table = Table::new(text);
    let (header, rows) = table.below_header(&names)?;
    let columns: Vec<Column> = names.iter().map(|name| header.column(name)).try_collect()?;
    let numeric = &columns[..=asked.sizes.len()];
    let mut run = TrialsFile::of(&header);

    let mut indices = columns.iter().map(|column| column.index).collect_vec();
    let others = run.as_ref().map_or((0..header.width()).collect(), |run| run.parameters.clone());
    let others = others.into_iter().filter(|index| !indices.contains(index)).collect_vec();
    let mut costs = Costs::with_others(others.iter().map(|&at| header.field(at)), run.is_some());
    indices.extend(others);

    let rows: Box<dyn Iterator<Item = Result<Row>>> = match run {
        Some(_) => Box::new(rows),
        None => Box::new(without_summaries(rows, numeric, None, warnings)),
    };
    for row in rows {
        let row = row?;
        let fields = indices.iter().map(|&index| row.field(index)).collect_vec();
        if asked.admits(&fields) && run.as_mut().is_none_or(|run| run.has_cost(&row, numeric)) {
            let numbers = numeric.iter().map(|column| row.number(column)).try_collect()?;
            costs.add(asked, &fields, numbers).map_err(|error| row.locate(error))?;
        }
    }
    if let Some(run) = run {
        if run.left_out > 0 {
            warnings.push(format!(
                "{} trials that did not succeed, or have no size or no `{}`, are left out",
                run.left_out, asked.cost
            ));
        }
        // Of what a run records for a command, only the times are sure to include its start-up.
        let is_time = TIMES.iter().any(|name| asked.cost.eq_ignore_ascii_case(name));
        costs.is_trials = true;
        costs.includes_start_up = run.has_commands && is_time;
        costs.allows_for_caches = run.has_functions && is_time;
        costs.missing = run.failures + run.is_measured.values().filter(|&&is_so| !is_so).count();
    }
    costs.finish(asked, warnings)
}

impl CostColumns<'_> {
    /// The sizes, the cost, the filters and `by`. A row's `fields` are these, and then the others.
    pub(super) fn names(&self) -> Vec<&str> {
        let sizes = self.sizes.iter().map(String::as_str);
        let filters = self.filters.iter().map(|(name, _)| name.as_str());
        sizes.chain([self.cost]).chain(filters).chain(self.by).collect()
    }

    /// The column `by` and its value in a row.
    fn series<'a>(&self, fields: &[&'a str]) -> Option<(&str, &'a str)> {
        self.by.map(|by| (by, fields[self.sizes.len() + 1 + self.filters.len()]))
    }

    fn is_yardstick(&self, fields: &[&str]) -> bool {
        self.series(fields).zip(self.yardstick).is_some_and(|((_, own), value)| is_same(own, value))
    }

    pub(super) fn admits(&self, fields: &[&str]) -> bool {
        let is_waived = |name: &str| {
            self.by.is_some_and(|by| by.eq_ignore_ascii_case(name)) && self.is_yardstick(fields)
        };
        let mut filters = self.filters.iter().zip(&fields[self.sizes.len() + 1..]);
        filters.all(|((name, value), field)| is_same(field, value) || is_waived(name))
    }
}

impl Costs {
    /// Fits each series, in the order in which they first appear. A label is as "method = heap".
    pub fn series(&self) -> Result<Vec<Series>> {
        ensure!(
            !self.rows.is_empty(),
            "a fit needs at least 4 distinct sizes, and there are no rows"
        );
        let mut groups = vec![Vec::new(); self.labels.values.len()];
        for (row, &series) in self.rows.iter().zip(&self.labels.levels) {
            groups[series].push(row.clone());
        }
        let series = |(label, trials): (&String, _)| {
            let series = Series::among_others(label, &self.sizes, trials)?;
            let series = if self.allows_for_caches { series.allowing_for_caches() } else { series };
            Ok(if self.includes_start_up { series.including_start_up() } else { series })
        };
        self.labels.values.iter().zip(groups).map(series).collect()
    }

    pub(super) fn with_others<'a>(names: impl Iterator<Item = &'a str>, declared: bool) -> Self {
        let others = names.map(Factor::new).collect();
        Self { others, others_are_parameters: declared, ..Self::default() }
    }

    /// Adds a row, whose `numbers` are its sizes and then its cost. A coarse clock can read 0.
    pub(super) fn add(
        &mut self,
        asked: &CostColumns,
        fields: &[&str],
        mut numbers: Vec<f64>,
    ) -> Result<()> {
        let cost = numbers.pop().unwrap_or_default();
        ensure!(cost >= 0.0, "column `{}` must be positive or 0, not {cost}", asked.cost);
        for (name, size) in asked.sizes.iter().zip(&numbers) {
            ensure!(*size > 0.0, "column `{name}` must be positive, not {size}");
        }
        self.rows.push((numbers, cost));
        let label = asked.series(fields).map(|(by, value)| format!("{by} = {value}"));
        let series = self.labels.push(&label.unwrap_or_default());
        self.yardstick = asked.is_yardstick(fields).then_some(series).or(self.yardstick);
        for (column, field) in self.others.iter_mut().zip(&fields[asked.names().len()..]) {
            if column.values.len() <= MAX_LEVELS {
                column.push(field);
            }
        }
        Ok(())
    }

    /// The last step in reading any file, once it has all its rows.
    pub(super) fn finish(
        mut self,
        asked: &CostColumns,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let conditions = asked.filters.iter().map(|(name, value)| format!("{name}={value}"));
        ensure!(
            !self.rows.is_empty() || self.missing > 0 || asked.filters.is_empty(),
            "no row has {}",
            conditions.format(" and ")
        );
        self.sizes = asked.sizes.to_vec();
        self.others.retain(|column| column.values.len() <= MAX_LEVELS);
        separate_parameters(&mut self);
        if let zeros @ 1.. = self.rows.iter().filter(|(_, cost)| *cost == 0.0).count() {
            warnings.push(format!("{zeros} costs of 0 are left out, as too small to measure"));
        }
        Ok(self)
    }
}

/// Whether two fields are the same text or the same number.
pub(super) fn is_same(field: &str, value: &str) -> bool {
    Value::parse(field) == Value::parse(value.trim())
}

/// Where a run's `trials.csv` keeps what, and what its rows have shown so far.
#[derive(Default)]
struct TrialsFile {
    status: usize,
    unit: usize,
    /// The experiment, the subject, the workload, and all that lie between `unit` and `work`.
    parameters: Vec<usize>,
    has_commands: bool,
    has_functions: bool,
    left_out: usize,
    failures: usize,
    /// Whether each setting has a cost. Instructions may be counted in only one of its trials.
    is_measured: HashMap<Vec<String>, bool>,
}

impl TrialsFile {
    fn of(header: &Row) -> Option<Self> {
        let index = |name| header.column(name).ok().map(|column| column.index);
        let mut parameters = vec![index("experiment")?, index("subject")?, index("workload")?];
        parameters.extend(index("unit")? + 1..index("work")?);
        Some(Self { status: index("status")?, unit: index("unit")?, parameters, ..Self::default() })
    }

    /// Notes a trial, and says whether it can be fitted. `numeric` has the sizes and then the cost.
    fn has_cost(&mut self, row: &Row, numeric: &[Column]) -> bool {
        let is_filled = |column: &Column| !row.field(column.index).is_empty();
        let has_succeeded = row.field(self.status).eq_ignore_ascii_case("ok");
        let has_cost = has_succeeded && numeric.iter().all(is_filled);
        self.left_out += usize::from(!has_cost);
        self.has_commands |= has_cost && row.field(self.unit) == UNIT_OF_COMMANDS;
        self.has_functions |= has_cost && row.field(self.unit) == UNIT_OF_FUNCTIONS;

        // A trial that lacks one of these parameters belongs to another experiment.
        let mut sizes = numeric.iter().filter(|column| self.parameters.contains(&column.index));
        if sizes.all(is_filled) {
            if has_succeeded {
                let setting = self.parameters.iter().map(|&index| row.field(index).to_owned());
                *self.is_measured.entry(setting.collect()).or_default() |= has_cost;
            }
            self.failures += usize::from(!has_succeeded);
        }
        has_cost
    }
}
