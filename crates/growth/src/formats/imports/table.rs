//! Benchmarks with their parameters and measures, and the costs that a fit takes from them.

use itertools::Itertools;
use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Locate, Result, ensure, invalid, limit, numbers};

use super::Results;
use crate::formats::costs::{CostColumns, Costs, is_same};

/// Each benchmark may bring parameters of its own, so a file could otherwise have any number.
pub(super) const MAX_PARAMETERS: usize = 1_000;

/// One piece of code at one value of each parameter.
#[derive(Debug, Default)]
pub struct Benchmark {
    /// What the tool called it, for a message.
    pub title: String,
    /// Its parameters, each with one value, and its measures. A measure has a value for each run
    /// that succeeded, or one that summarises them.
    columns: Vec<(Kind, String, Vec<String>)>,
    /// The unit that the user chose for some of its measures. It is never that of `time`.
    pub unit: String,
    /// The number of its runs that failed.
    pub failures: usize,
    /// Whether the runs that are kept may have failed too.
    pub(super) is_suspect: bool,
    /// Whether it is left over from an earlier use of the tool.
    pub is_stale: bool,
}

/// The name, if any, and the value in a part of a benchmark's name such as `1024` or `n:1024`.
pub(super) fn argument(part: &str) -> Option<(Option<&str>, &str)> {
    let (name, value) = part.rsplit_once(':').unzip();
    let value = value.unwrap_or(part);
    value.parse().is_ok_and(f64::is_finite).then_some((name, value))
}

/// A user may give a parameter the name of a measure, so they are kept apart.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Parameter,
    Measure,
}

/// A parameter or a measure, as the benchmarks spell it.
type Key<'a> = (Kind, &'a str);

impl Benchmark {
    pub(super) fn new(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    /// If the name is taken, this parameter gets a `_` after it. So set the user's own first.
    pub(super) fn set_parameter(&mut self, name: &str, value: impl ToString) {
        let name = if self.parameter(name).is_some() { format!("{name}_") } else { name.into() };
        self.columns.push((Kind::Parameter, name, vec![value.to_string()]));
    }

    /// If a measure is set twice, the first holds.
    pub(super) fn set_measure(&mut self, name: &str, values: impl IntoIterator<Item: ToString>) {
        let values = values.into_iter().map(|value| value.to_string());
        self.columns.push((Kind::Measure, name.into(), values.collect()));
    }

    /// Sets the parameters from the parts of a name such as `sort/random/1024`. The numbers at its
    /// end become `arg1`, `arg2`, …, and the rest is the `benchmark`.
    pub(super) fn set_name(&mut self, parts: &[&str]) {
        let arguments = parts.iter().skip(1).rev().map_while(|part| argument(part));
        let mut arguments = arguments.take(MAX_PARAMETERS).collect_vec();
        arguments.reverse();
        for (name, value) in &arguments {
            name.inspect(|name| self.set_parameter(name, value));
        }
        self.set_parameter("benchmark", parts[..parts.len() - arguments.len()].join("/"));
        for (number, (_, value)) in (1..).zip(arguments) {
            self.set_parameter(&format!("arg{number}"), value);
        }
    }

    /// The value of a parameter, if it has one of that name.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.field((Kind::Parameter, name), 0)
    }

    /// The values of a measure, as the tool wrote them.
    pub fn measure(&self, name: &str) -> &[String] {
        self.values((Kind::Measure, name))
    }

    fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        self.columns.iter().map(|(kind, name, _)| (*kind, name.as_str()))
    }

    fn values(&self, key: Key) -> &[String] {
        self.keys().position(|own| own == key).map_or(&[], |place| &self.columns[place].2)
    }

    /// The value in one run, or the one that all its runs share.
    fn field(&self, key: Key, run: usize) -> Option<&str> {
        let values = self.values(key);
        values.get(run).or(values.first()).map(String::as_str)
    }
}

/// The names of all the parameters that any of the benchmarks has.
pub fn parameters_of<'a>(all: impl IntoIterator<Item = &'a Benchmark>) -> Result<Vec<&'a str>> {
    let keys = all.into_iter().flat_map(Benchmark::keys).filter(|key| key.0 == Kind::Parameter);
    let names = keys.map(|(_, name)| name).unique().collect_vec();
    limit!(
        Fields,
        names.len(),
        MAX_PARAMETERS,
        "the results are past the limit of {MAX_PARAMETERS} parameters"
    );
    Ok(names)
}

impl Results {
    /// The name of a measure, as the benchmarks spell it.
    pub fn measure_named(&self, name: &str) -> Result<&str> {
        self.find(name, Kind::Measure).map(|(_, name)| name)
    }

    /// Finds a name, and prefers one kind if both have it. Letter case matters only to settle a doubt.
    fn find(&self, name: &str, preferred: Kind) -> Result<Key<'_>> {
        let keys = || self.benchmarks.iter().flat_map(Benchmark::keys);
        let alike = keys().filter(|key| key.1.eq_ignore_ascii_case(name));
        alike.min_by_key(|key| (key.0 != preferred, key.1 != name)).ok_or_else(|| {
            let present = keys().map(|key| key.1).unique().take(40).map(excerpt).join(", ");
            invalid!("no column `{name}` in these results: they have {present}")
        })
    }

    /// The costs of the benchmarks that pass the filters, with a row for each value of the cost.
    pub(crate) fn costs(&self, asked: &CostColumns, warnings: &mut Vec<String>) -> Result<Costs> {
        let benchmarks = &self.benchmarks;
        let names = asked.names();
        let cost = asked.sizes.len();
        let kind = |place| if place == cost { Kind::Measure } else { Kind::Parameter };
        let keys = names.iter().enumerate().map(|(place, name)| self.find(name, kind(place)));
        let mut keys: Vec<Key> = keys.try_collect()?;
        for ((name, value), &key) in asked.filters.iter().zip(&keys[cost + 1..]) {
            let all = benchmarks.iter().filter_map(|one| one.field(key, 0)).unique().collect_vec();
            let is_found = all.iter().any(|field| is_same(field, value));
            ensure!(is_found, "no run has {name}={value}: the values are {}", some_of(&all));
        }
        let mut others = parameters_of(benchmarks)?;
        others.retain(|name| !keys.contains(&(Kind::Parameter, name)));
        let mut costs = Costs::with_others(others.iter().copied(), true);
        costs.includes_start_up = self.includes_start_up;
        keys.extend(others.iter().map(|&name| (Kind::Parameter, name)));

        let mut left_out = Vec::new();
        for one in benchmarks {
            let fields =
                |run| keys.iter().map(|&key| one.field(key, run).unwrap_or("")).collect_vec();
            let first = fields(0);
            if !asked.admits(&first) {
                continue;
            }
            let mut leave_out = |cause: String| left_out.push((cause, one.title.as_str()));
            if one.is_stale {
                leave_out("results that are left from an earlier run".into());
                continue;
            }
            // No law of growth reaches 0, and a tool's results cannot be edited as a table can.
            if let Some(place) = (0..cost).find(|&place| is_same(first[place], "0")) {
                leave_out(format!("runs with `{}` = 0", names[place]));
                continue;
            }
            let is_lacking = |&place: &usize| place != cost && first[place].is_empty();
            let lacking = (0..names.len()).find(is_lacking);
            let runs = if lacking.is_some() { 0 } else { one.values(keys[cost]).len() };
            // A run that failed has no measures, so only a parameter shows that it is another benchmark.
            if lacking.is_none_or(|place| keys[place].0 == Kind::Measure && one.failures > 0) {
                costs.missing += one.failures.max(usize::from(runs == 0));
                costs.missing += if one.is_suspect { runs } else { 0 };
            }
            if one.failures > 0 {
                leave_out("runs that failed or were skipped".into());
            } else if runs == 0 {
                leave_out(format!("runs with no `{}`", names[lacking.unwrap_or(cost)]));
            }
            for fields in (0..runs).map(fields) {
                let column = |place: usize| format!("column `{}`", excerpt(names[place]));
                let numbers = (0..=cost).map(|at| numbers::parse(fields[at]).at(|| column(at)));
                let added = numbers.try_collect().and_then(|row| costs.add(asked, &fields, row));
                added.at(|| format!("`{}`", excerpt(&one.title)))?;
            }
        }
        for cause in left_out.iter().map(|(cause, _)| cause).unique() {
            let titles = left_out.iter().filter(|(own, _)| own == cause).map(|(_, title)| title);
            let titles = some_of(&titles.unique().collect_vec());
            warnings.push(format!("{cause} are left out: {titles}"));
        }
        costs.finish(asked, warnings)
    }
}
