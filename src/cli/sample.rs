//! `shiftbench sample`.

use std::io::{self, BufWriter, Write};
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::thread;

use clap::{Args, value_parser};
use shiftbench_base::{Locate, Result};
use shiftbench_polytope::internal::{DrawFormat, StoredDraws};
use shiftbench_polytope::sampling::{Diagnostics, FlightCounts};
use shiftbench_polytope::{Sampler, SamplerOptions, Walk};

use super::options::{Parallel, Random, padded};
use super::output::{note, warn};
use super::problem::Problem;
use crate::harness::{check_outputs, save_with};

/// Without `--count`, `--ess` gives up at this many draws for each effective one.
const DRAWS_PER_EFFECTIVE: u64 = 1000;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    problem: Problem,
    /// The number of points, over all chains. With --ess, the most to draw
    #[arg(long, required_unless_present = "ess", value_parser = value_parser!(u64).range(1..=1_000_000_000_000))]
    count: Option<u64>,
    /// Draw until every coordinate's bulk and tail effective sample size is at least N
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    ess: Option<u64>,
    /// auto, coordinate, mirror, classic, billiard or hmc
    #[arg(long, default_value_t)]
    walk: Walk,
    /// The number of chains, which are written one after another [default: 32, and more from
    /// 16,384 draws on]
    #[arg(long, value_parser = value_parser!(u64).range(1..=Sampler::MAX_CHAINS as u64))]
    chains: Option<u64>,
    /// The steps between draws [default: from a pilot run]
    #[arg(long, value_name = "STEPS")]
    thinning: Option<usize>,
    /// Where the chains begin their warm-up [default: where the pilot run's ended]
    #[arg(long, value_name = "X1,X2,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = padded)]
    start: Option<Vec<f64>>,
    /// Write to FILE, and not to standard output. A name that ends in .npy gets a NumPy array of
    /// chains × draws × columns, and any other gets CSV
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Head the draws with the names in a CSV file's header, and not x1,x2,…
    #[arg(long)]
    names: bool,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

impl Arguments {
    /// The most draws to make. One of the two flags is required.
    fn most_draws(&self) -> usize {
        let patience = |ess: u64| DRAWS_PER_EFFECTIVE * ess.max(1000);
        self.count.or(self.ess.map(patience)).unwrap_or(1) as usize
    }

    fn is_array(&self) -> bool {
        let ending = self.output.as_ref().and_then(|path| path.extension());
        ending.is_some_and(|ending| ending.eq_ignore_ascii_case("npy"))
    }

    fn expected_draws(&self) -> usize {
        self.most_draws().min(self.ess.map_or(usize::MAX, |ess| 3 * ess as usize / 2))
    }

    fn chains(&self) -> usize {
        let usual = || Sampler::chains_for(self.expected_draws());
        self.chains.map_or_else(usual, |chains| chains as usize).min(self.most_draws())
    }

    fn options(&self) -> SamplerOptions {
        let mut options = SamplerOptions::default();
        options.walk = self.walk;
        options.thinning = self.thinning;
        options.expected_count = Some(self.expected_draws());
        options.start = self.start.clone();
        options.seed = self.random.seed();
        options.is_printed = true;
        options
    }
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    arguments.problem.inputs().try_for_each(|input| check_outputs(input, &arguments.output))?;
    arguments.parallel.install(|| sample(arguments))
}

fn sample(arguments: &Arguments) -> Result<()> {
    let prepared = arguments.problem.prepare()?;
    let (format, most_draws) = if arguments.is_array() {
        (DrawFormat::Npy, arguments.most_draws().next_multiple_of(arguments.chains()))
    } else {
        (DrawFormat::Csv(prepared.header(arguments.names)), arguments.most_draws())
    };
    let sampler = Sampler::new(&prepared.body, &prepared.density, &arguments.options())
        .at(|| arguments.problem.path().display())?;
    let mut stored =
        StoredDraws::new(sampler.warm_up(arguments.chains(), arguments.random.seed())?);
    if let Some(path) = &arguments.output {
        let mut is_written = false;
        save_with(path, |out| {
            stored.draw_and_write(most_draws, arguments.ess, &format, out)?;
            out.flush()?;
            is_written = true;
            let file = *out.get_ref();
            let is_on_disk = file.metadata()?.is_file();
            // Saving must wait for the disk, which can do its work during the diagnostics.
            thread::scope(|scope| {
                let syncing = scope.spawn(|| if is_on_disk { file.sync_data() } else { Ok(()) });
                stored.diagnostics();
                Ok(syncing.join().unwrap_or_else(|panic| resume_unwind(panic))?)
            })
        })?;
        // There is nothing to sum up if the reader of a pipe has closed it.
        if !is_written {
            return Ok(());
        }
    } else {
        let mut out = BufWriter::with_capacity(1 << 15, io::stdout());
        stored.draw_and_write(most_draws, arguments.ess, &format, &mut out)?;
        out.flush()?;
    }
    describe_walk(arguments, &sampler, &stored);
    describe_mixing(arguments, &sampler, &stored, prepared.body.centre().len());
    Ok(())
}

fn describe_walk(arguments: &Arguments, sampler: &Sampler, stored: &StoredDraws) {
    note(format!(
        "{} draws in {} chains by the {} walk, thinned by {}, with seed {}",
        stored.count,
        arguments.chains(),
        sampler.walk(),
        sampler.thinning(),
        arguments.random.seed().0
    ));
    let FlightCounts { flown, rejected, .. } = stored.source.flight_counts();
    if flown > 0 {
        note(format!("{rejected} of {flown} flights were rejected"));
    }
    if 20 * rejected > flown {
        warn("a rejected flight leaves its chain where it was: try --walk mirror");
    }
}

fn describe_mixing(arguments: &Arguments, sampler: &Sampler, stored: &StoredDraws, columns: usize) {
    let Some(mixing) = stored.diagnostics() else {
        note("The chains are too short for diagnostics");
        if arguments.ess.is_some() {
            warn("the effective sample size is not known: raise --count or lower --chains");
        }
        return;
    };
    let Diagnostics { bulk_ess, tail_ess, r_hat, draws, .. } = mixing;
    let scale = stored.count as f64 / draws as f64;
    let basis = if scale > 1.01 { format!(", from {draws} of the draws") } else { String::new() };
    note(format!(
        "Worst coordinate: bulk ESS {:.0}, tail ESS {:.0}, R-hat {r_hat:.3}{basis}",
        bulk_ess * scale,
        tail_ess * scale
    ));
    let limit = mixing.r_hat_limit(arguments.chains(), columns);
    let factor = (0.8 * draws as f64 / bulk_ess).max(2.0);
    let remedy = format!("try --thinning {}", (sampler.thinning() as f64 * factor).ceil());
    match arguments.ess {
        Some(wanted) if mixing.least_ess() * scale < wanted as f64 => warn(format!(
            "the effective sample size is still short of {wanted}: raise --count, or {remedy}"
        )),
        _ if r_hat > limit => warn(format!(
            "the chains mix poorly for this count, as R-hat is above {limit:.3}: {remedy}"
        )),
        None if bulk_ess.min(2.0 * tail_ess) < 0.5 * draws as f64 => {
            warn(format!("the chains mix poorly for this count: {remedy}"));
        }
        _ if r_hat > 1.01 => note(format!(
            "Sound chains this short can show an R-hat of {limit:.3}. To test against 1.01, \
                 draw more or use fewer --chains"
        )),
        _ => {}
    }
}
