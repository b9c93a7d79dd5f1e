//! Extra-P's text format.
//!
//! `PARAMETER` and `POINTS` lines list the settings. After each `REGION` or `METRIC` line, there is a
//! `DATA` line for each point in turn, which holds its repetitions.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use shiftbench_base::text::{excerpt, lines};
use shiftbench_base::{Locate, Result, ensure, invalid, numbers};

use super::{Benchmark, Results};

/// Extra-P's own limit.
const MAX_PARAMETERS: usize = 4;
/// What a metric is called if no `METRIC` line names it.
const UNNAMED_METRIC: &str = "value";

pub(super) fn is_its_text(text: &str) -> bool {
    let has =
        |keyword| lines(text).any(|(_, line)| line.split_whitespace().next() == Some(keyword));
    text.contains("POINTS") && has("PARAMETER") && has("POINTS")
}

#[derive(Default)]
struct Reader<'a> {
    parameters: Vec<&'a str>,
    points: Vec<Vec<f64>>,
    region: &'a str,
    metric: Option<&'a str>,
    /// The `DATA` lines since the region or the metric last changed.
    filled: usize,
    /// A benchmark for each region and point, and its place.
    benchmarks: Vec<Benchmark>,
    places: HashMap<(&'a str, usize), usize>,
    blocks: HashSet<(&'a str, &'a str)>,
}

pub(super) fn read(text: &str) -> Result<Results> {
    let mut reader = Reader::default();
    for (number, line) in lines(text) {
        let line = line.trim();
        if !line.is_empty() && !line.starts_with('#') {
            reader.read(line).at(|| format!("line {number}"))?;
        }
    }
    reader.end_block().at(|| "at the end, so the file may be truncated")?;
    Ok(Results::new("Extra-P", reader.benchmarks))
}

impl<'a> Reader<'a> {
    fn read(&mut self, line: &'a str) -> Result<()> {
        let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim();
        match keyword {
            "PARAMETER" => {
                ensure!(self.points.is_empty(), "a PARAMETER must come before the POINTS");
                self.parameters.extend(rest.split_whitespace());
                ensure!(
                    self.parameters.len() <= MAX_PARAMETERS,
                    "there are more than {MAX_PARAMETERS} parameters"
                );
            }
            "POINTS" => self.read_points(rest)?,
            "REGION" => self.end_block().map(|()| self.region = rest)?,
            "METRIC" => self.end_block().map(|()| self.metric = Some(rest))?,
            "DATA" => self.read_data(rest)?,
            _ => {
                let known = "PARAMETER, POINTS, REGION, METRIC or DATA";
                return Err(invalid!("`{}` is not {known}", excerpt(keyword)));
            }
        }
        Ok(())
    }

    /// Each point is in brackets, which one parameter does not need.
    fn read_points(&mut self, text: &str) -> Result<()> {
        let points = match text.contains('(') {
            true => text.split(['(', ')']).filter(|point| !point.trim().is_empty()).collect_vec(),
            false => text.split_whitespace().collect(),
        };
        for point in points {
            let values = all_numbers(point)?;
            let (count, wanted) = (values.len(), self.parameters.len());
            ensure!(
                count == wanted,
                "a point has {count} values, and there are {wanted} parameters"
            );
            self.points.push(values);
        }
        Ok(())
    }

    fn read_data(&mut self, text: &str) -> Result<()> {
        let (region, metric) = (self.region, self.metric.unwrap_or(UNNAMED_METRIC));
        let point = self.points.get(self.filled);
        let point = point.ok_or_else(|| {
            invalid!("there are more DATA lines than the {} points", self.points.len())
        })?;
        ensure!(
            self.filled > 0 || self.blocks.insert((region, metric)),
            "the region `{}` has the metric `{}` twice",
            excerpt(region),
            excerpt(metric)
        );
        let place = *self.places.entry((region, self.filled)).or_insert_with(|| {
            let mut benchmark = Benchmark::new(&format!("{region} ({})", point.iter().join(" ")));
            for (name, value) in self.parameters.iter().zip(point) {
                benchmark.set_parameter(name, value);
            }
            benchmark.set_parameter("region", region);
            benchmark.set_parameter("benchmark", region);
            self.benchmarks.push(benchmark);
            self.benchmarks.len() - 1
        });
        let values = all_numbers(text)?;
        ensure!(!values.is_empty(), "the DATA line has no value");
        self.benchmarks[place].set_measure(metric, values);
        self.filled += 1;
        Ok(())
    }

    /// A lost line would give every later value to the wrong point.
    fn end_block(&mut self) -> Result<()> {
        let (filled, points) = (std::mem::take(&mut self.filled), self.points.len());
        ensure!(
            filled == 0 || filled == points,
            "the region `{}` has {filled} DATA lines for {points} points",
            excerpt(self.region)
        );
        Ok(())
    }
}

fn all_numbers(text: &str) -> Result<Vec<f64>> {
    text.split_whitespace().map(numbers::parse).collect()
}
