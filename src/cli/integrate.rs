//! `shiftbench integrate`.

use clap::Args;
use serde_json::json;
use shiftbench_base::{Locate, Result};
use shiftbench_polytope::{IntegrateOptions, Walk, integrate};

use super::options::{Parallel, Random};
use super::output::{print_object, warn};
use super::problem::{Prepared, Problem};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Arguments {
    #[command(flatten)]
    problem: Problem,
    /// The half-width to reach for the 95% interval of the logarithm
    #[arg(long, default_value_t = IntegrateOptions::default().error)]
    error: f64,
    /// Stop after about this many row operations, and report the error reached
    #[arg(long, default_value_t = IntegrateOptions::default().budget)]
    budget: f64,
    /// auto, coordinate or classic
    #[arg(long, default_value_t)]
    walk: Walk,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    let Arguments { problem, error, budget, walk, .. } = arguments;
    let Prepared { body, density, .. } = arguments.parallel.install(|| problem.prepare())?;
    let mut options = IntegrateOptions::default();
    options.error = *error;
    options.budget = *budget;
    options.walk = *walk;
    options.seed = arguments.random.seed();
    let integral = arguments
        .parallel
        .install(|| integrate(&body, &density, &options).at(|| problem.path().display()))?;
    if density.is_gaussian() && body.dimension() < body.centre().len() {
        warn("a flat body has probability 0, so this is the integral of the density over its hull");
    }
    if integral.error > *error {
        warn(format!(
            "the budget ran out at an error of {:.3e}: raise --budget or --error",
            integral.error
        ));
    }
    let object = json!({
        "log_integral": integral.log_value,
        "log_interval": integral.log_interval(),
        "integral": Some(integral.log_value.exp()).filter(|value| value.is_normal()),
        "error": integral.error,
        "dimension": body.dimension(),
        "work": integral.work.total(),
    });
    print_object(&object, arguments.json)
}
