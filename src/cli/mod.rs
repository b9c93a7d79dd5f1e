//! The command line. It only parses, calls and prints.
//!
//! A crate that adds to the [`Registry`] and calls [`main`] gets the whole command, with its own
//! engines, subjects and workloads in it: see `examples/own_engine.rs`.

mod dispersion;
mod experts;
mod fit;
mod generate;
mod integrate;
mod learn;
mod list;
mod options;
mod output;
mod report;
mod run;
mod sample;
mod trace;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::base::Error;
use crate::harness::Registry;

/// Learners for payoffs that jump, a polytope sampler, and studies of the claims made for them.
///
/// With no command, runs the `claims` study. Any input may be gzipped, or `-` for standard input.
#[derive(Parser)]
#[command(name = "shiftbench", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a study, judge its claims and draw its figures
    Run(run::Arguments),
    /// List the studies, engines, subjects and workloads
    List,
    /// Print a built-in study's TOML, to edit
    Init {
        /// The study's name
        study: String,
    },
    /// Redo a run's verdicts and figures without measuring, or merge several runs
    Report(report::Arguments),
    /// Find the growth law of a CSV of costs
    Fit(fit::Arguments),
    /// Play a learner against a stream of payoffs
    Learn(learn::Arguments),
    /// Measure how a stream's jumps crowd together, and say whether it can be learned
    Dispersion(dispersion::Arguments),
    /// Play a finite-expert learner against a table of losses
    Experts(experts::Arguments),
    /// Write a workload as a stream, a loss table or a polytope
    Generate(generate::Arguments),
    /// Draw points from exp(c·x) on a polytope, as CSV
    Sample(sample::Arguments),
    /// Estimate ln ∫ exp(c·x) over a polytope: by default, its log-volume
    Integrate(integrate::Arguments),
}

/// Runs the command that the process's arguments name.
///
/// The status is 0 when done, 1 for bad input or a failure, and 2 for bad usage.
pub fn main(registry: &Registry) -> ExitCode {
    let default = || Command::Run(run::Arguments::parse_from(["run"]));
    let result = match Arguments::parse().command.unwrap_or_else(default) {
        Command::Run(arguments) => run::main(&arguments, registry),
        Command::List => list::main(registry),
        Command::Init { study } => list::init(&study),
        Command::Report(arguments) => report::main(&arguments),
        Command::Fit(arguments) => fit::main(&arguments),
        Command::Learn(arguments) => learn::main(&arguments, registry),
        Command::Dispersion(arguments) => dispersion::main(&arguments),
        Command::Experts(arguments) => experts::main(&arguments),
        Command::Generate(arguments) => generate::main(&arguments, registry),
        Command::Sample(arguments) => sample::main(&arguments),
        Command::Integrate(arguments) => integrate::main(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading, such as `head`, has had enough.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
