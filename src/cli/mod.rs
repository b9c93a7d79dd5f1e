//! The command line. It only parses, calls and prints.
//!
//! A crate that adds to the [`Registry`] and calls [`main`] gets the whole command, with its own
//! engines, subjects and workloads in it: see `examples/own_engine.rs`.

mod bench;
mod builds;
mod compare;
mod dispersion;
mod experts;
mod fit;
mod gate;
mod generate;
mod history;
mod integrate;
mod learn;
mod list;
mod live;
mod model;
mod options;
mod output;
mod presolve;
mod problem;
mod profile;
mod progress;
mod refusal;
mod report;
mod run;
mod sample;
mod simulate;
mod slurm;
mod source;
mod state_file;

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use shiftbench_base::{Error, Result};

use crate::harness::{self, Registry};

const BAD_USAGE: u8 = 2;
/// The status with which any Rust program ends after a panic.
const PANICKED: u8 = 101;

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
    #[command(after_help = "Example:\n  shiftbench run mine.toml --pin")]
    Run(run::Arguments),
    /// Time ordinary commands over some parameters, and find how their costs grow
    #[command(
        after_help = "Examples:\n  shiftbench bench 'seq {size}' --sweep size=1e4,1e5,1e6,1e7\n  shiftbench bench 'seq {n}' --sweep n=100..1e9 --seconds 20 --at-most n\n  shiftbench bench '{build}/tool input' --builds main,HEAD --build-command make --fail-above 5"
    )]
    Bench(bench::Arguments),
    /// Find how the instructions of each function of a command grow, and which will dominate
    #[command(
        after_help = "Example:\n  shiftbench profile './tool {n}' --sweep n=1e3,2e3,4e3,8e3,16e3 --predict n=1e6"
    )]
    Profile(profile::Arguments),
    /// Find the commits of a git range at which a command's cost changed
    #[command(
        after_help = "Example:\n  shiftbench history v1.0..main '{build}/tool input' --build-command make"
    )]
    History(history::Arguments),
    /// List the studies, engines, subjects and workloads
    #[command(after_help = "Example:\n  shiftbench list")]
    List,
    /// Print the TOML of a built-in study or of a run's study, to edit
    #[command(after_help = "Example:\n  shiftbench init claims > mine.toml")]
    Init {
        /// The study's name, or the run's folder
        study: String,
    },
    /// Redo a run's verdicts and figures without measuring, or merge shards
    #[command(after_help = "Example:\n  shiftbench report results/claims/shard-* --out merged")]
    Report(report::Arguments),
    /// Compare two runs, or two subjects or builds of one run, as ratios with intervals
    #[command(
        after_help = "Examples:\n  shiftbench compare before after --fail-above 5\n  shiftbench compare run --subjects tree,mine"
    )]
    Compare(compare::Arguments),
    /// Print a script that submits a study's shards to Slurm, and then their merge
    #[command(after_help = "Example:\n  shiftbench slurm claims-full --shards 64 > submit.sh")]
    Slurm(slurm::Arguments),
    /// Simulate a run's schedule on more cores or shards, from its trials' costs
    #[command(
        after_help = "Example:\n  shiftbench simulate results/claims --cores 64 --shards 1000"
    )]
    Simulate(simulate::Arguments),
    /// Find the growth law of a table of costs, judge a claim about it, or fit a joint model
    #[command(
        after_help = "Examples:\n  shiftbench fit costs.csv --x n --y seconds --at-most \"n * ln(n)\"\n  shiftbench fit costs.csv --x d --x T --y seconds --unit s --predict d=30,T=1e5"
    )]
    Fit(fit::Arguments),
    /// Play a learner against a stream of payoffs
    #[command(after_help = "Example:\n  shiftbench learn stream.csv --shifts 4 --plot game.svg")]
    Learn(learn::Arguments),
    /// Tune parameters live: print a point as a line of JSON, read its outcome, and repeat
    #[command(
        after_help = "Example:\n  shiftbench live --bounds 0,1 --feedback bandit --state tuner.json\nAnswer each line with one such as {\"payoff\": 0.8}."
    )]
    Live(live::Arguments),
    /// Measure how a stream's jumps crowd together, and say whether it can be learned
    #[command(after_help = "Example:\n  shiftbench dispersion stream.csv")]
    Dispersion(dispersion::Arguments),
    /// Play a finite-expert learner against a table of losses
    #[command(
        after_help = "Example:\n  shiftbench experts losses.csv --learner ftpl --noise gaussian"
    )]
    Experts(experts::Arguments),
    /// Write a workload as a stream, a loss table or a polytope
    #[command(after_help = "Example:\n  shiftbench generate peaks T=1000 > stream.csv")]
    Generate(generate::Arguments),
    /// Draw points from exp(c·x) or a Gaussian on a polytope, as CSV or a NumPy array
    #[command(after_help = "Example:\n  shiftbench sample body.ine --count 1000 > draws.csv")]
    Sample(sample::Arguments),
    /// Estimate ln ∫ exp(c·x) over a polytope (by default its log-volume), or a Gaussian's log-probability
    #[command(after_help = "Example:\n  shiftbench integrate body.ine --error 0.05")]
    Integrate(integrate::Arguments),
    /// Find a model's fixed columns and dimension, and write its reduced polytope
    #[command(
        after_help = "Example:\n  shiftbench presolve model.xml --reduced body.ine --map map.csv"
    )]
    Presolve(presolve::Arguments),
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  shiftbench completions bash > ~/.local/share/bash-completion/completions/shiftbench"
    )]
    Completions { shell: Shell },
    /// The harness runs these in processes of their own.
    #[command(hide = true)]
    Work {
        #[arg(long)]
        shared: bool,
    },
    #[command(hide = true)]
    Stopwatch,
    #[command(hide = true)]
    Guard { stamp: u64, memory_mb: Option<u64> },
}

/// Runs the command that the process's arguments name.
///
/// The status is 0 when done, 1 for bad input or a failure, 2 for bad usage, and 3 when a gate that
/// was asked for fails. During a `git bisect`, a command with a gate turns 1 and 2 into statuses that
/// blame no commit. Trials run in further processes of the same program, so call this with the same
/// registry whatever the arguments are.
pub fn main(registry: &Registry) -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(Arguments { command }) => command,
        Err(usage) if usage.use_stderr() => {
            _ = usage.print();
            return gate::broken(ExitCode::from(BAD_USAGE));
        }
        Err(help) => help.exit(),
    };
    let command = command.unwrap_or_else(|| Command::Run(run::Arguments::parse_from(["run"])));
    match catch_unwind(AssertUnwindSafe(|| dispatch(command, registry))) {
        Ok(Ok(status)) => status,
        // Whoever was reading, such as `head`, has had enough.
        Ok(Err(Error::Io(error))) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            output::note(format!("error: {error}"));
            gate::broken(ExitCode::FAILURE)
        }
        Err(_) => gate::broken(ExitCode::from(PANICKED)),
    }
}

fn dispatch(command: Command, registry: &Registry) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::main(&arguments, registry),
        Command::Bench(arguments) => bench::main(&arguments, registry),
        Command::Profile(arguments) => profile::main(&arguments, registry),
        Command::History(arguments) => ungated(|| history::main(&arguments, registry)),
        Command::List => ungated(|| list::main(registry)),
        Command::Init { study } => ungated(|| list::init(&study)),
        Command::Report(arguments) => ungated(|| report::main(&arguments)),
        Command::Compare(arguments) => compare::main(&arguments),
        Command::Slurm(arguments) => ungated(|| slurm::main(&arguments, registry)),
        Command::Simulate(arguments) => ungated(|| simulate::main(&arguments)),
        Command::Fit(arguments) => fit::main(&arguments),
        Command::Learn(arguments) => ungated(|| learn::main(&arguments, registry)),
        Command::Live(arguments) => ungated(|| live::main(&arguments)),
        Command::Dispersion(arguments) => ungated(|| dispersion::main(&arguments)),
        Command::Experts(arguments) => ungated(|| experts::main(&arguments)),
        Command::Generate(arguments) => ungated(|| generate::main(&arguments, registry)),
        Command::Sample(arguments) => ungated(|| progress::shown(|| sample::main(&arguments))),
        Command::Integrate(arguments) => {
            ungated(|| progress::shown(|| integrate::main(&arguments)))
        }
        Command::Presolve(arguments) => ungated(|| progress::shown(|| presolve::main(&arguments))),
        Command::Completions { shell } => ungated(|| completions(shell)),
        Command::Work { shared } => ungated(|| harness::work(registry, shared)),
        Command::Stopwatch => ungated(harness::stopwatch),
        Command::Guard { stamp, memory_mb } => ungated(|| harness::guard(stamp, memory_mb)),
    }
}

/// Runs a command that has no gate to fail. Inlined, all of them would make one function that is
/// very slow to optimise.
#[inline(never)]
fn ungated(command: impl FnOnce() -> Result<()>) -> Result<ExitCode> {
    command().map(|()| ExitCode::SUCCESS)
}

fn completions(shell: Shell) -> Result<()> {
    let all = Arguments::command();
    // The generator would offer the hidden commands too, and would panic on a closed pipe.
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    let mut command =
        clap::Command::new("shiftbench").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "shiftbench", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())
}
