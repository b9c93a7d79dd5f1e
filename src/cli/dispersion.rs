//! `shiftbench dispersion`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use shiftbench_base::{Locate, Result};
use shiftbench_learn::formats::read_stream;
use shiftbench_learn::payoff::{Dispersion, Outlook};

use super::options::{Parallel, Random, picture};
use super::output::{note, print_object, print_table, warned};
use crate::harness::check_outputs;
use crate::report::{TextTable, brief, draw_dispersion};

#[derive(Args)]
pub(super) struct Arguments {
    /// A step stream (CSV round,start,end,payoff) or a piecewise-concave one (JSON Lines)
    stream: PathBuf,
    /// Draw the counts against the radius, as .svg or .png
    #[arg(long, value_name = "FILE", value_parser = picture, default_value = "dispersion.svg")]
    plot: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    check_outputs(&arguments.stream, [&arguments.plot])?;
    let stream = warned(read_stream(&arguments.stream)?);
    let seed = arguments.random.seed();
    let measured = arguments.parallel.install(|| Dispersion::of(&stream, seed));
    let measured = measured.at(|| arguments.stream.display())?;
    // The figure comes first, because a closed pipe ends the command as soon as it prints.
    let drawn = draw_dispersion(&stream, &measured, &arguments.plot);
    let (verdict, advice) = explain(measured.outlook);
    let mut object = json!({
        "rounds": stream.rounds(),
        "method": if measured.is_exact { "exact" } else { "sampled: the counts are lower bounds" },
        "beta": measured.beta,
        "beta_range": measured.beta_range,
        "verdict": verdict,
        "advice": advice,
    });
    if arguments.json {
        let row = |&(radius, rounds): &(f64, usize)| json!({ "radius": radius, "rounds": rounds });
        object["counts"] = measured.counts.iter().map(row).collect();
    } else {
        let mut table = TextTable::new(["radius", "rounds"]);
        for (radius, rounds) in measured.counts.iter().step_by(4) {
            table.push([&brief(*radius), rounds]);
        }
        print_table("The most rounds with a jump in one ball", &table)?;
    }
    print_object(&object, arguments.json)?;
    drawn.inspect(|()| note(format!("Drew {}", arguments.plot.display())))
}

fn explain(outlook: Outlook) -> (&'static str, &'static str) {
    match outlook {
        Outlook::Dispersed => ("dispersed", "It can be learned, with regret of order √(T log T)."),
        Outlook::WeaklyDispersed => (
            "weakly-dispersed",
            "It can be learned, but slowly: the bound on regret is of order T^(1−β).",
        ),
        Outlook::WidePieces => (
            "wide-pieces",
            "It can be learned: the jumps repeat, but the pieces between them stay wide.",
        ),
        Outlook::NotDispersed => (
            "not-dispersed",
            "Nothing is promised: the jumps crowd together, and regret may be linear. \
             `learn` shows what it is on this stream.",
        ),
        Outlook::TooShort => ("too-short", "It takes at least 10 rounds to tell."),
    }
}
