//! `shiftbench simulate`.

use std::path::PathBuf;

use clap::{Args, value_parser};
use shiftbench_base::{Locate, Result};

use super::output::print_table;
use crate::harness::{Run, ScheduleSimulation, Shard};
use crate::report::{TextTable, duration};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder of a run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The cores of one machine
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u16).range(1..=4096))]
    cores: u16,
    /// The number of shards, each on one core
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..=Shard::MAX_COUNT as i64))]
    shards: u32,
    /// Multiply the study's repetitions by this
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    scale: u32,
    /// Deal the shards by the costs that this run predicts, as `run --costs` does
    #[arg(long, value_name = "DIR")]
    costs: Option<PathBuf>,
}

pub(super) fn main(Arguments { run, cores, shards, scale, costs }: &Arguments) -> Result<()> {
    let pilot = costs.as_deref().map(Run::load).transpose()?;
    let simulation = ScheduleSimulation::new(&Run::load(run)?, *scale as usize, pilot.as_ref())
        .at(|| run.display())?;
    let costs = Vec::from_iter(simulation.trials(1).into_iter().map(|(_, seconds)| seconds));
    let total = costs.iter().sum::<f64>();
    let longest = costs.iter().copied().fold(0.0, f64::max);
    let mut table = TextTable::new(["on", "simulated time", "efficiency", "no schedule can pass"]);
    let cores = usize::from(*cores);
    let shards = *shards as usize;
    for (count, what, seconds) in [
        (cores, "cores", simulation.on_cores(cores)),
        (shards, "shards", simulation.on_shards(shards)),
    ] {
        let even = total / count as f64;
        let [reached, most] =
            [seconds, even.max(longest)].map(|time| format!("{:.0}%", 100.0 * even / time));
        table.push([&format!("{count} {what}"), &duration(seconds), &reached, &most]);
    }
    let count = costs.len();
    let [total, longest] = [total, longest].map(duration);
    let heading = format!("Simulated: {count} trials, {total} in all, the longest {longest}");
    print_table(&heading, &table)
}
