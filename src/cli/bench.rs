//! `shiftbench bench`.

use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use itertools::Itertools;
use serde_json::{Map, Value as Json, json};
use shiftbench_base::{Locate, Result, Value, ensure, invalid};
use shiftbench_growth::CostModel;
use shiftbench_growth::chooser::Grid;

use super::gate::Bounds;
use super::options::{Preparation, assignment, padded, words};
use super::run::Running;
use crate::harness::{INSTRUCTIONS, Manifest, Registry, SizeRange};

/// The name of the study that the flags describe, and of its one experiment.
const NAME: &str = "bench";
/// The swept parameter that the harness knows as the number of threads.
const THREADS: &str = "threads";
/// A law of growth cannot be fitted to fewer values of a size than this.
pub(super) const MIN_VALUES_TO_FIT: usize = 4;
/// The runs of each setting, by default. A count hardly varies, and a few show by how much.
const TIMED_REPETITIONS: usize = 10;
const COUNTED_REPETITIONS: usize = 3;
/// The budget for a range of sizes, by default.
const DEFAULT_SECONDS: f64 = 30.0;
/// A parameter is an `f64`, which holds every whole number up to this.
const MAX_SIZE: f64 = 1e15;
/// The bytes of a command's text that its name may take, so that the tables stay readable.
const MAX_NAME_BYTES: usize = 80;
/// The lengths up to which text such as `1.25e10` is read as a number. Longer text with an `e` in it
/// is more likely to be a hash.
const MAX_MANTISSA_LENGTH: usize = 4;
const MAX_EXPONENT_LENGTH: usize = 2;

#[derive(Args)]
pub(super) struct Arguments {
    /// Commands to time, with {NAME} for a swept value. Each is split into words as a shell would
    /// split it, but no shell runs it
    #[arg(value_name = "COMMAND", required = true)]
    commands: Vec<String>,
    /// A parameter and its values; may be repeated. For one of them, a range such as n=100..1e9 has the
    /// sizes and the repetitions chosen
    #[arg(long, value_name = "NAME=V1,V2,…", value_parser = assignment)]
    sweep: Vec<(String, String)>,
    /// The time to spend on a range, unless the claim is settled sooner [default: 30]
    #[arg(long, value_name = "SECONDS")]
    seconds: Option<f64>,
    /// A name for each command, in order
    #[arg(long)]
    name: Vec<String>,
    #[command(flatten)]
    preparation: Preparation,
    /// The untimed runs before the first of each setting
    #[arg(long, value_name = "N", default_value_t = 0)]
    warmup: u16,
    /// The timed runs of each setting [default: 10, or 3 with --instructions]
    #[arg(long, value_name = "N")]
    repetitions: Option<usize>,
    /// Count each run's instructions with Valgrind, and judge and compare those in place of time
    #[arg(long)]
    instructions: bool,
    /// Stop a run that takes longer than this [default: 600]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
    /// Mark a command as wrong if its output differs from the first command's
    #[arg(long)]
    same_output: bool,
    /// Keep the commands on one core
    #[arg(long)]
    pin: bool,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    running: Running,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<ExitCode> {
    let running = &arguments.running;
    let range = arguments.range()?;
    let study = arguments.study(range.as_ref(), registry)?;
    let mut manifest = running.measuring.manifest_of(&study, registry)?;
    if let Some(SizeRange { name, ends: [least, _], .. }) = &range {
        manifest.study.set_grid(name, &Grid { sizes: vec![*least], repetitions: 1 });
    }
    let manifest = Manifest { pinned: arguments.pin, one_at_a_time: true, range, ..manifest };
    running.execute(manifest, Path::new(""), registry)
}

impl Arguments {
    /// The sweep that is written as two numbers with `..` between them, if there is one.
    fn range(&self) -> Result<Option<SizeRange>> {
        let ranges = self.sweep.iter().filter_map(|(name, list)| {
            let (least, most) = list.split_once("..")?;
            Some((name, [padded(least).ok()?, padded(most).ok()?]))
        });
        let range =
            ranges.at_most_one().map_err(|_| invalid!("only one --sweep can be a range"))?;
        let Some((name, ends)) = range else {
            ensure!(self.seconds.is_none(), "--seconds needs a range, as in --sweep n=100..1e9");
            return Ok(None);
        };
        ensure!(self.repetitions.is_none(), "a range has its repetitions chosen: give --seconds");
        ensure!(name != THREADS, "`{THREADS}` needs a list of values");
        let is_whole = |end: &f64| end.fract() == 0.0 && (1.0..=MAX_SIZE).contains(end);
        ensure!(
            ends.iter().all(is_whole),
            "the ends of `{name}` must be whole numbers from 1 to {MAX_SIZE:e}"
        );
        let seconds = self.seconds.unwrap_or(DEFAULT_SECONDS);
        let range = SizeRange { name: name.clone(), ends: ends.map(|end| end as usize), seconds };
        range.chooser().at(|| format!("the range of `{name}`"))?;
        Ok(Some(range))
    }

    /// The study that the flags describe, as its file would hold it. The first few sizes of a range
    /// stand for it, so that the claims can be checked.
    fn study(&self, range: Option<&SizeRange>, registry: &Registry) -> Result<Json> {
        ensure!(self.name.len() <= self.commands.len(), "there are more names than commands");
        ensure!(self.sweep.iter().map(|(name, _)| name).all_unique(), "a parameter is swept twice");
        let names = self.names(registry);
        let sweeps = self.sweep.iter().filter(|(name, _)| name != THREADS);
        let sweeps = sweeps.map(|(name, list)| match range.filter(|range| range.name == *name) {
            Some(range) => Sweep::new(name, &(range.ends[0]..).take(MIN_VALUES_TO_FIT).join(",")),
            None => Sweep::new(name, list),
        });
        let sweeps = sweeps.collect_vec();
        let fitted = sweeps.iter().filter(|sweep| sweep.can_be_fitted());
        let fitted_sizes = fitted.map(|sweep| sweep.name).collect_vec();
        ensure!(
            self.bounds.is_empty() || !fitted_sizes.is_empty(),
            "a claim needs a --sweep of at least {MIN_VALUES_TO_FIT} sizes"
        );
        // A claim on time is also judged on wall time, so that it holds of a command that waits.
        let (costs, repetitions): (&[&str], _) = match self.instructions {
            true => (&[INSTRUCTIONS.name], COUNTED_REPETITIONS),
            false => (&["time", "wall_seconds"], TIMED_REPETITIONS),
        };
        let claims = fitted_sizes.iter().flat_map(|size| self.bounds.claims(NAME, size, costs));
        let params = sweeps.iter().map(|sweep| (sweep.name.to_owned(), json!(sweep.values)));
        let threads = self.sweep.iter().find(|(name, _)| name == THREADS);
        Ok(json!({
            "name": NAME,
            "repetitions": self.repetitions.unwrap_or(repetitions),
            "claims": claims.collect_vec(),
            "time_limit": self.time_limit,
            "commands": self.command_declarations(&names, &sweeps)?,
            "experiments": [{
                "name": NAME,
                "subject": names,
                "params": Map::from_iter(params),
                "threads": threads.map(|(_, list)| thread_counts(list)).transpose()?,
                "instructions": self.instructions,
            }],
            "models": Vec::from_iter(cost_model(&fitted_sizes, costs[0])),
            "figures": fitted_sizes.first().map_or_else(Vec::new, |size| figures(size, costs[0])),
        }))
    }

    fn command_declarations(&self, names: &[String], sweeps: &[Sweep]) -> Result<Vec<Json>> {
        let prepare = self.preparation.words()?;
        let first = words(&self.commands[0])?;
        let parameters = sweeps.iter().map(Sweep::declaration).collect_vec();
        let declaration = |(place, (name, text)): (usize, (&String, &String))| {
            let is_checked = self.same_output && place > 0;
            Ok(json!({
                "name": name,
                "command": words(text)?,
                "prepare": prepare,
                "warmup": self.warmup,
                "same_output_as": if is_checked { &first[..] } else { &[] },
                "parameters": parameters,
            }))
        };
        names.iter().zip(&self.commands).enumerate().map(declaration).collect()
    }

    /// A command with no name is known by its text, with its number if that text is taken or too long.
    fn names(&self, registry: &Registry) -> Vec<String> {
        let mut names = self.name.clone();
        for text in &self.commands[names.len()..] {
            let text = text.replace(char::is_control, " ").split_whitespace().join(" ");
            let start = text[..text.floor_char_boundary(MAX_NAME_BYTES)].trim_end();
            let is_free =
                start == text && !names.contains(&text) && registry.subject(&text).is_err();
            names.push(if is_free { text } else { format!("{start} ({})", names.len() + 1) });
        }
        names
    }
}

fn cost_model(sizes: &[&str], cost: &str) -> Option<Json> {
    (1..=CostModel::MAX_SIZES)
        .contains(&sizes.len())
        .then(|| json!({ "id": "growth", "experiment": NAME, "sizes": sizes, "measures": [cost] }))
}

/// A cost and the memory against one size.
fn figures(size: &str, cost: &str) -> Vec<Json> {
    let figure = |measure| {
        let id = format!("{measure}-{size}");
        json!({ "id": id, "experiment": NAME, "x": size, "measure": measure })
    };
    [cost, "peak_bytes"].map(figure).into()
}

/// A parameter and the values that it takes, of which there is at least one.
pub(super) struct Sweep<'a> {
    name: &'a str,
    pub values: Vec<Value>,
}

impl<'a> Sweep<'a> {
    /// The values are numbers only if every one of them is written as a number.
    pub fn new(name: &'a str, list: &str) -> Self {
        let texts = list.split(',').map(str::trim);
        let values = if texts.clone().all(is_written_as_number) {
            texts.map(Value::parse).collect()
        } else {
            texts.map(|text| Value::Text(text.into())).collect()
        };
        Self { name, values }
    }

    fn is_size(&self) -> bool {
        self.values.iter().all(|value| value.number().is_some_and(|number| number > 0.0))
    }

    pub fn can_be_fitted(&self) -> bool {
        self.is_size() && self.values.len() >= MIN_VALUES_TO_FIT
    }

    pub fn declaration(&self) -> Json {
        let kind = if self.values[0].number().is_some() { "number" } else { "text" };
        json!({ "name": self.name, "type": kind, "size": self.is_size() })
    }
}

fn thread_counts(list: &str) -> Result<Vec<usize>> {
    let counts = Sweep::new(THREADS, list).values.into_iter().map(|own| own.to_string().parse());
    counts.try_collect().map_err(|_| invalid!("the values of `{THREADS}` must be whole numbers"))
}

/// Whether text is a number written plainly, or as 1e6 is. So 007 is not, and stays as it is.
fn is_written_as_number(text: &str) -> bool {
    let is_scientific = text.split_once('e').is_some_and(|(mantissa, exponent)| {
        mantissa.len() <= MAX_MANTISSA_LENGTH && exponent.len() <= MAX_EXPONENT_LENGTH
    });
    let value = Value::parse(text);
    value.number().is_some() && (value.to_string() == text || is_scientific)
}
