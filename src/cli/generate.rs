//! `shiftbench generate`.

use std::io::{self, BufWriter, Write};

use clap::Args;
use shiftbench_base::{Result, Value, ensure, invalid};
use shiftbench_learn::Input;
use shiftbench_learn::formats::{write_losses, write_stream};
use shiftbench_learn::internal::CLUSTERING;
use shiftbench_polytope::formats::write_polytope;

use super::options::{Data, NO_DATA, Random, assignment, params_from};
use super::output::{note, warn};
use crate::harness::Registry;

#[derive(Args)]
pub(super) struct Arguments {
    /// A workload that `list` shows
    workload: String,
    /// Its parameters, such as T=1000
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    random: Random,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    let workload = registry.workload(&arguments.workload)?;
    let names = Vec::from_iter(workload.parameters.iter().map(|parameter| parameter.name));
    let mut params = params_from(&arguments.params, &names)?;
    if let Some(path) = &arguments.data.data {
        ensure!(workload.reads("data"), "`{}` has no use for --data", workload.name);
        params.set("data", Value::Text(path.to_string_lossy().into_owned()));
    } else if workload.name == CLUSTERING.name && params.get("data").is_none() {
        note(NO_DATA);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    match (workload.generate)(&params, arguments.random.seed())? {
        Input::Stream(stream) => write_stream(&stream, &mut out)?,
        Input::Keyed { stream, widths } => write_stream(&widths.flatten(&stream)?, &mut out)?,
        Input::Nothing => return Err(invalid!("`{}` makes nothing to write", workload.name)),
        Input::Losses(losses) => write_losses(&losses, &mut out)?,
        Input::Body { polytope, log_integral, .. } => {
            write_polytope(&polytope, &mut out)?;
            if params.get("deviation").is_some() {
                warn("an .ine file holds no density, so the Gaussian is lost: pass --mean instead");
            } else if params.number("tilt")?.is_some_and(|tilt| tilt != 0.0) {
                warn("an .ine file holds no density, so `tilt` is lost: pass --linear instead");
            } else if let Some(log_volume) = log_integral {
                note(format!("The logarithm of its volume is {log_volume}"));
            }
        }
    }
    Ok(out.flush()?)
}
