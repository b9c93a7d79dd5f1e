//! A user's own files as workloads.

use shiftbench_base::{Locate, Parameter, Params, Result, ensure, invalid};
use shiftbench_polytope::formats::polytope_of;
use shiftbench_polytope::{Density, read_model};

use super::{Input, Workload, horizon_up_to};
use crate::formats::{read_losses, read_stream};
use crate::payoff::{Losses, Stream};

const FILE: Parameter = Parameter::path("file");
/// It has no default, because the whole file is used unless it is given.
const HORIZON: Parameter = horizon_up_to(50_000_000);
const CLIP: Parameter = Parameter::number("clip");
const LOG_VOLUME: Parameter = Parameter::number("log_volume");

pub(super) const STREAM_FILE: Workload = Workload {
    name: "stream-file",
    about: "a stream read from `file`, or its first `T` rounds",
    parameters: &[FILE, HORIZON],
    generate: |params, _| stream(params).map(Input::Stream),
};

pub(super) const LOSSES_FILE: Workload = Workload {
    name: "losses-file",
    about: "a loss table read from `file`, or its first `T` rounds",
    parameters: &[FILE, HORIZON],
    generate: |params, _| losses(params).map(Input::Losses),
};

pub(super) const POLYTOPE_FILE: Workload = Workload {
    name: "polytope-file",
    about: "the uniform density on a polytope or model read from `file`, whose `log_volume` may be given",
    parameters: &[FILE, CLIP, LOG_VOLUME],
    generate: |params, _| {
        let file = file(params)?;
        let mut model = read_model(&file)?.value;
        if let Some(bound) = params.optional_number(CLIP)? {
            model.clip(bound).at(|| "`clip`")?;
        }
        Ok(Input::Body {
            polytope: polytope_of(&model).at(|| &file)?,
            density: Density::uniform(),
            log_integral: params.optional_number(LOG_VOLUME)?,
        })
    },
};

/// Reads the file of one of these workloads, for its errors and its warnings.
pub fn file_warnings(workload: &Workload, file: &str) -> Result<Vec<String>> {
    Ok(match workload.name {
        name if name == STREAM_FILE.name => read_stream(file)?.warnings,
        name if name == LOSSES_FILE.name => read_losses(file)?.warnings,
        name if name == POLYTOPE_FILE.name => read_model(file)?.warnings,
        _ => Vec::new(),
    })
}

/// The first rounds keep the domain of the whole file, so that a sweep changes nothing but T.
fn stream(params: &Params) -> Result<Stream> {
    let whole = read_stream(file(params)?)?.value;
    let Some(horizon) = shorter_horizon(params, whole.rounds())? else { return Ok(whole) };
    let mut start = match whole.interval() {
        Some(domain) => Stream::steps(domain)?,
        None => Stream::piecewise(whole.domain().clone())?,
    };
    whole.payoffs().take(horizon).try_for_each(|payoff| start.push(payoff))?;
    Ok(start)
}

fn losses(params: &Params) -> Result<Losses> {
    let whole = read_losses(file(params)?)?.value;
    let Some(horizon) = shorter_horizon(params, whole.rounds().len())? else { return Ok(whole) };
    Losses::new(whole.names().to_vec(), whole.rounds().take(horizon).flatten().copied().collect())
}

/// `T`, if it asks for fewer rounds than the file has.
fn shorter_horizon(params: &Params, rounds: usize) -> Result<Option<usize>> {
    let horizon = params.optional_count(HORIZON)?.unwrap_or(rounds);
    let file = file(params)?;
    ensure!(horizon <= rounds, "{file}: T is {horizon}, but the file has only {rounds} rounds");
    Ok((horizon < rounds).then_some(horizon))
}

fn file(params: &Params) -> Result<String> {
    params.text(FILE.name).ok_or_else(|| invalid!("the workload needs a `file`"))
}
