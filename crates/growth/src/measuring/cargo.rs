//! The `main` of a target of `cargo bench`.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use shiftbench_base::{Locate, Result, invalid, numbers};

use super::bench::Bench;
use super::chooser::{Advice, Sizes};
use crate::analysis::Verdict;

const HELP: &str = "\
Usage: cargo bench --bench TARGET -- [OPTIONS] [FILTER]...

Measures each benchmark whose name holds a FILTER, and exits with 3 if a claim is refuted.

      --seconds S   The budget of each benchmark
      --max-size N  Choose sizes up to this one
      --gate        Also exit with 3 if a claim is not settled
      --out DIR     Write the runs here [default: target/shiftbench]
      --exact       A FILTER must be the whole name
      --skip WORD   Leave out the benchmarks whose names hold this
      --list        Print the names, and measure nothing
      --test        Call each function once at its least size, as `cargo test` does";

/// The flags of Rust's own harness that change nothing here, and those of them that take a value.
const IGNORED: [&str; 6] =
    ["--nocapture", "--no-capture", "--show-output", "--include-ignored", "--quiet", "-q"];
const IGNORED_WITH_VALUE: [&str; 5] = ["--color", "--format", "--test-threads", "--logfile", "-Z"];

/// The exit statuses of the `shiftbench` command.
const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;
const CLAIM_FAILED: u8 = 3;

/// Measures the benchmarks that the command line selects, prints each one's law and verdict, and
/// writes its run under `target/shiftbench`. Return the status from `main`: it is 3 if a claim is
/// refuted. `--help` lists the flags, and [`Bench`] has an example.
#[must_use = "return it from `main`, or a refuted claim will not fail"]
pub fn run_benches<'a>(benches: impl IntoIterator<Item = Bench<'a>>) -> ExitCode {
    let arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    run(arguments.collect(), benches.into_iter().collect(), &mut io::stdout()).into()
}

pub(super) fn run(arguments: Vec<String>, benches: Vec<Bench>, out: &mut dyn Write) -> u8 {
    // A closed pipe must not change the status.
    let mut print = |text: &str| _ = writeln!(out, "{text}");
    let options = match Options::parse(arguments) {
        Ok(options) => options,
        Err(error) => {
            eprintln!("error: {error}\n\n{HELP}");
            return BAD_USAGE;
        }
    };
    if options.wants_help {
        print(HELP);
        return 0;
    }
    let report = |error| {
        eprintln!("error: {error}");
        FAILURE
    };
    let selected = benches.into_iter().filter(|bench| options.selects(&bench.sweep.name));
    selected.map(|bench| options.run(bench, &mut print).unwrap_or_else(report)).max().unwrap_or(0)
}

#[derive(Default)]
struct Options {
    filters: Vec<String>,
    skipped: Vec<String>,
    is_exact: bool,
    wants_ignored_only: bool,
    wants_help: bool,
    wants_list: bool,
    /// `cargo bench` passes `--bench`, and `cargo test` does not.
    is_bench: bool,
    is_test: bool,
    is_gate: bool,
    seconds: Option<f64>,
    max_size: Option<usize>,
    out: Option<PathBuf>,
}

impl Options {
    fn parse(arguments: Vec<String>) -> Result<Self> {
        let mut options = Self::default();
        let mut words = arguments.into_iter();
        while let Some(word) = words.next() {
            let (flag, attached) =
                word.split_once('=').map_or((&*word, None), |(a, b)| (a, Some(b)));
            let mut value = || {
                let value = attached.map(String::from).or_else(|| words.next());
                value
                    .filter(|value| !value.starts_with("--"))
                    .ok_or_else(|| invalid!("{flag} needs a value"))
            };
            match flag {
                "--bench" => options.is_bench = true,
                "--test" => options.is_test = true,
                "--list" => options.wants_list = true,
                "--exact" => options.is_exact = true,
                "--ignored" => options.wants_ignored_only = true,
                "--help" | "-h" => options.wants_help = true,
                "--gate" => options.is_gate = true,
                "--skip" => options.skipped.push(value()?),
                "--out" => options.out = Some(value()?.into()),
                "--seconds" => options.seconds = Some(numbers::parse(&value()?).at(|| flag)?),
                "--max-size" => {
                    options.max_size = Some(numbers::parse(&value()?).at(|| flag)? as usize)
                }
                _ if IGNORED.contains(&flag) => {}
                _ if IGNORED_WITH_VALUE.contains(&flag) => _ = value()?,
                _ if flag.starts_with('-') => return Err(invalid!("there is no flag {flag}")),
                _ => options.filters.push(word),
            }
        }
        Ok(options)
    }

    fn selects(&self, name: &str) -> bool {
        let matches =
            |word: &String| if self.is_exact { name == word } else { name.contains(word) };
        (self.filters.is_empty() || self.filters.iter().any(matches))
            && !self.skipped.iter().any(matches)
            && !self.wants_ignored_only
    }

    /// The exit status that the benchmark calls for.
    fn run(&self, mut bench: Bench, print: &mut dyn FnMut(&str)) -> Result<u8> {
        let name = bench.sweep.name.clone();
        let least = bench.sweep.sizes.ends().0;
        if self.wants_list {
            print(&format!("{name}: benchmark"));
            return Ok(0);
        }
        if self.is_test || !self.is_bench {
            bench.sweep.chooser().at(|| format!("`{name}`"))?;
            let Ok(_) = (bench.trial)(least);
            print(&format!("test {name} ... ok"));
            return Ok(0);
        }
        bench.sweep.seconds = self.seconds.unwrap_or(bench.sweep.seconds);
        bench.sweep.sizes =
            self.max_size.map_or(bench.sweep.sizes, |most| Sizes::Range(least..=most));
        let outcome = bench.measure()?;
        print(&outcome.to_string());
        if let Some(Advice { max_size, seconds }) = outcome.advice {
            let target = target_name().map(|name| format!(" --bench {name}")).unwrap_or_default();
            let name = name.replace('\'', r"'\''");
            let flags = format!("--exact '{name}' --max-size {max_size} --seconds {seconds}");
            print(&format!("  advice   cargo bench{target} -- {flags}"));
        }
        let folder = self.out.clone().unwrap_or_else(|| target_folder().join("shiftbench"));
        print(&format!("  run      {}\n", outcome.save(&folder)?.display()));
        let worst_allowed = if self.is_gate { Verdict::Consistent } else { Verdict::Inconclusive };
        let passes = outcome.ruling.is_none_or(|ruling| ruling.verdict <= worst_allowed);
        Ok(if passes { 0 } else { CLAIM_FAILED })
    }
}

/// Cargo's target folder, which holds this program and which cargo marks with a tag.
fn target_folder() -> PathBuf {
    let program = env::current_exe().unwrap_or_default();
    let tagged = program.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists());
    tagged.unwrap_or(Path::new("target")).into()
}

/// The name that `cargo bench --bench` takes for this program. Cargo names the file `NAME-HASH`, but
/// with `_` for each `-`, so such a name becomes a pattern that matches both spellings.
fn target_name() -> Option<String> {
    let program = env::current_exe().ok()?;
    let (name, _) = program.file_stem()?.to_str()?.rsplit_once('-')?;
    Some(if name.contains('_') { format!("'{}'", name.replace('_', "?")) } else { name.into() })
}
