//! The CSV of points played that `learn --trace` writes.

use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::Result;
use shiftbench_learn::internal::Transcript;
use shiftbench_polytope::internal::numbered_name;

use crate::harness::save_with;

pub(super) fn save_trace(
    path: &Path,
    transcript: &Transcript,
    regrets: Option<&[f64]>,
) -> Result<()> {
    save_with(path, |out| {
        let names = (0..transcript.dimension).map(numbered_name).join(",");
        let regret_name = if regrets.is_some() { ",cumulative_regret" } else { "" };
        writeln!(out, "round,{names},payoff{regret_name}")?;
        let rounds = transcript.points.chunks(transcript.dimension).zip(&transcript.payoffs);
        for (round, (point, payoff)) in rounds.enumerate() {
            let fields = point.iter().chain([payoff]).chain(regrets.map(|regrets| &regrets[round]));
            writeln!(out, "{},{}", round + 1, fields.format(","))?;
        }
        Ok(())
    })
}
