//! Flags that several commands share.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, value_parser};
use shiftbench_base::{Locate, Params, Result, Seed, Value, ensure, invalid};

use crate::harness::Pool;

#[derive(Args)]
pub(super) struct Random {
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Random {
    pub fn seed(&self) -> Seed {
        Seed(self.seed)
    }
}

#[derive(Args)]
pub(super) struct Parallel {
    /// The number of threads; only timings depend on it [default: all]
    #[arg(long, value_parser = value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
}

impl Parallel {
    pub fn threads(&self) -> usize {
        let all = || std::thread::available_parallelism().map_or(1, NonZero::get);
        self.threads.map_or_else(all, usize::from)
    }

    pub fn install<T: Send>(&self, task: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        Pool::new(self.threads(), None)?.run(task)
    }
}

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// A command's words, split as a shell would split them. What only a shell could do is refused.
pub(super) fn words(command: &str) -> Result<Vec<String>> {
    let words = shlex::split(command)
        .ok_or_else(|| invalid!("`{command}` has a quote that is not closed"))?;
    ensure!(!words.is_empty(), "a command is empty");
    // With spaces around it, an operator becomes a word of its own unless it was quoted or escaped.
    let is_bare = |operator: &&char| {
        let spaced = command
            .replace(&format!("\\{operator}"), "")
            .replace(**operator, &format!(" {operator} "));
        shlex::split(&spaced).is_some_and(|words| words.contains(&operator.to_string()))
    };
    if let Some(operator) = ['|', '&', ';', '<', '>'].iter().find(is_bare) {
        return Err(invalid!(
            "`{command}` holds `{operator}`, but no shell runs it. Name one, and pass values to it as \
             arguments: sh -c 'seq \"$1\" | sort' sh {{n}}"
        ));
    }
    Ok(words)
}

#[derive(Args)]
pub(super) struct Preparation {
    /// A command to run before each run, which is not measured
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
}

impl Preparation {
    /// The words of the command, and none without one.
    pub fn words(&self) -> Result<Vec<String>> {
        self.prepare.as_deref().map_or(Ok(Vec::new()), words).at(|| "--prepare")
    }
}

pub(super) fn picture(text: &str) -> Result<PathBuf, &'static str> {
    let is_known = [".svg", ".png"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    if is_known { Ok(text.into()) } else { Err("the name must end in .svg or .png") }
}

#[derive(Args)]
pub(super) struct Data {
    /// Images for clustering: CSV with the class last, or IDX [default: a Gaussian mixture]
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
}

pub(super) const NO_DATA: &str =
    "No --data was given, so the images are a built-in Gaussian mixture";

pub(super) fn params_from(assignments: &[(String, String)], known: &[&str]) -> Result<Params> {
    let mut params = Params::default();
    for (name, value) in assignments {
        ensure!(!known.is_empty(), "no parameter `{name}`: there are none");
        ensure!(known.contains(&name.as_str()), "no parameter `{name}`: try {}", known.join(", "));
        params.set(name, Value::parse(value));
    }
    Ok(params)
}

/// A number in a list, which may have a space after its comma.
pub(super) fn padded(text: &str) -> Result<f64, std::num::ParseFloatError> {
    text.trim().parse()
}

pub(super) fn pair(text: &str) -> Result<[f64; 2], &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| padded(number).ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or("expected two numbers, as in 0,1")
}
