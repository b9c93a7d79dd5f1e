//! A tuner for a recorded stream, as `learn` and studies set it up.

use shiftbench_base::{Parameter, Params, Result, Seed, ensure};

use super::engines::{ALPHA, LAMBDA};
use crate::payoff::Stream;
use crate::tuner::{Feedback, Tuner, TunerOptions};

const MAX_PIECES: Parameter = Parameter::count("max_pieces", 16..=1_000_000_000).size();

/// The parameters that [`tuner_options_from`] reads.
pub const TUNER_PARAMETERS: [Parameter; 3] = [LAMBDA, ALPHA, MAX_PIECES];

/// The settings that a trial's parameters ask for, with the bounds of this stream's payoffs.
pub fn tuner_options_from(
    params: &Params,
    feedback: Feedback,
    stream: &Stream,
    seed: Seed,
) -> Result<TunerOptions> {
    Ok(TunerOptions {
        feedback,
        payoffs: payoff_bounds(stream)?,
        max_pieces: params.optional_count(MAX_PIECES)?,
        learning_rate: params.optional_number(LAMBDA)?,
        share: params.optional_number(ALPHA)?,
        seed,
    })
}

/// What a live user would declare. Every range serves for a stream that is constant.
pub fn payoff_bounds(stream: &Stream) -> Result<[f64; 2]> {
    let widen =
        |[least, greatest]: [f64; 2], (low, high): (f64, f64)| [least.min(low), greatest.max(high)];
    let [least, greatest] =
        stream.bounds()?.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen);
    Ok(if least < greatest { [least, greatest] } else { [least - least.abs().max(1.0), least] })
}

/// A tuner on the stream's domain, which must be a box.
pub fn tuner_on(stream: &Stream, options: &TunerOptions) -> Result<Tuner> {
    let mut sides = stream.domain().inequalities().iter();
    ensure!(
        sides.all(|side| side.normal.iter().filter(|entry| **entry != 0.0).count() <= 1),
        "the tuner needs a domain that is a box along the axes: use the `particles` engine"
    );
    let bounds: Vec<_> = stream.bounding_box().iter().map(|&(low, high)| low..high).collect();
    Tuner::new(&bounds, options)
}
