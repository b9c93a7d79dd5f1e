//! Results of one tool from several files, with the benchmarks named alike in all of them.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::text::excerpt;
use shiftbench_base::{
    Loaded, Locate, Params, Result, Value, ensure, invalid, limit, load, numbers,
};

use super::table::{Kind, MAX_PARAMETERS, find};
use super::{Benchmark, Tool, criterion, field, recognise};

/// The parameter that names a benchmark, less its other parameters.
const NAME: &str = "benchmark";

/// One benchmark at one value of each parameter.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    /// Its name, less the parameters.
    pub name: String,
    /// The parameters that are needed to tell it from the others.
    pub params: Params,
    /// For each run that succeeded, the value of each measure that was asked for.
    pub runs: Vec<Vec<Option<f64>>>,
    /// The number of its runs that failed.
    pub failures: usize,
}

/// The tool's name, and each file's benchmarks. Every file must have the first of `measures`.
pub fn read_to_compare(
    paths: &[&Path],
    measures: &[&str],
    warnings: &mut Vec<String>,
) -> Result<(&'static str, Vec<Vec<Imported>>)> {
    let files: Vec<_> = paths.iter().map(|path| read(path, measures[0])).try_collect()?;
    let tool = files.iter().map(|file| file.value.0).all_equal_value().map_err(|tools| {
        let names = tools.into_iter().flat_map(<[Tool; 2]>::from).map(Tool::name).join(" and ");
        invalid!("the results are from {names}, which measure in different ways")
    })?;
    let all = files.iter().flat_map(|file| &file.value.1).filter(|one| !one.is_stale).collect_vec();
    let names = telling_parameters(&all)?;
    let identity = |one: &Benchmark| {
        let mut params = Params::default();
        for (name, value) in one.parameters.iter().filter(|(name, _)| names.contains(&name)) {
            params.set(name, Value::parse(value));
        }
        (field(&one.parameters, NAME).unwrap_or_default().to_owned(), params)
    };

    let mut units = HashMap::new();
    let mut sides: Vec<Vec<Imported>> = Vec::new();
    for (path, file) in paths.iter().zip(&files) {
        let benchmarks = &file.value.1;
        let (_, first) = find(benchmarks, measures[0], Kind::Measure).at(|| path.display())?;
        let keys = [&[first], &measures[1..]].concat();
        let mut found = Side::default();
        for one in benchmarks.iter().filter(|one| !one.is_stale) {
            let (name, params) = identity(one);
            let place = || format!("{}: `{}`", path.display(), excerpt(&one.title));
            if first != "time" && !one.unit.is_empty() {
                let usual = units.entry(format!("{name} {params}")).or_insert(&one.unit);
                ensure!(
                    **usual == one.unit,
                    "{}: its unit was {usual} and is now {}: compare `time`",
                    place(),
                    one.unit
                );
            }
            found.entry(name, params).add(one, &keys).at(place)?;
        }
        // JMH and pytest leave out a benchmark that fails, and Go all those after a panic.
        let omits_failures =
            matches!(tool, Tool::Jmh | Tool::Pytest) || benchmarks.iter().any(|one| one.is_suspect);
        if let Some(base) = sides.first().filter(|_| omits_failures) {
            for Imported { name, params, .. } in base.iter().filter(|one| !one.runs.is_empty()) {
                let own = found.entry(name.clone(), params.clone());
                own.failures += usize::from(own.runs.is_empty() && own.failures == 0);
            }
        }
        sides.push(found.benchmarks);
        warnings.extend_from_slice(&file.warnings);
    }
    Ok((tool.name(), sides))
}

fn read(path: &Path, measure: &str) -> Result<Loaded<(Tool, Vec<Benchmark>)>> {
    if path.is_dir() {
        return Ok(Loaded::from_file(path, (Tool::Criterion, criterion::read_folder(path)?), &[]));
    }
    load(path, |text, warnings| {
        let found = recognise(text, measure, warnings)?;
        let found = found.ok_or_else(|| {
            invalid!("this is neither a run's folder nor the results of a known tool")
        })?;
        ensure!(!found.1.is_empty(), "the file has no finished run");
        Ok(found)
    })
}

/// Each parameter that tells apart two benchmarks which the earlier ones do not. The others are
/// constant, or are further names of one of these, as `arg1` may be.
fn telling_parameters<'a>(all: &[&'a Benchmark]) -> Result<Vec<&'a String>> {
    let names =
        all.iter().flat_map(|one| &one.parameters).map(|(name, _)| name).unique().collect_vec();
    limit!(
        Fields,
        names.len(),
        MAX_PARAMETERS,
        "the results are past the limit of {MAX_PARAMETERS} parameters"
    );
    let mut keys = all.iter().map(|one| vec![field(&one.parameters, NAME)]).collect_vec();
    let mut count = keys.iter().unique().count();
    let tells = |name: &&String| {
        let values = all.iter().map(|one| field(&one.parameters, name));
        let before =
            std::mem::replace(&mut count, keys.iter().zip(values.clone()).unique().count());
        if count > before {
            keys.iter_mut().zip(values).for_each(|(key, value)| key.push(value));
        }
        count > before
    };
    Ok(names.into_iter().filter(tells).collect())
}

/// One file's benchmarks. A tool may list each repetition of one apart.
#[derive(Default)]
struct Side {
    benchmarks: Vec<Imported>,
    places: HashMap<String, usize>,
}

impl Side {
    fn entry(&mut self, name: String, params: Params) -> &mut Imported {
        let place = *self.places.entry(format!("{name} {params}")).or_insert_with(|| {
            self.benchmarks.push(Imported { name, params, ..Imported::default() });
            self.benchmarks.len() - 1
        });
        &mut self.benchmarks[place]
    }
}

impl Imported {
    fn add(&mut self, benchmark: &Benchmark, measures: &[&str]) -> Result<()> {
        let values = |name| benchmark.values((Kind::Measure, name));
        for run in 0..values(measures[0]).len() {
            let number = |&name| values(name).get(run).map(|text| numbers::parse(text)).transpose();
            self.runs.push(measures.iter().map(number).try_collect()?);
        }
        self.failures += benchmark.failures;
        Ok(())
    }
}
