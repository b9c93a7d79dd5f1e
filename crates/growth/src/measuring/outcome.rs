//! What measuring a function found: as text, and as a run.

use std::fmt::{self, Display};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Value as Json, json};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Locate, Result};

use super::chooser::{Advice, Trial, below_any_failure};
use super::sweep::{Cost, SIZE, Sweep};
use crate::analysis::{Claim, Ruling, Series};
use crate::formats::run::{
    IDENTITY, MANIFEST, MESSAGE, Status, TRIALS, UNIT_OF_FUNCTIONS, csv_of, file_stem,
    format_number,
};
use crate::readable::{quantity, size_text};

/// The name of the run's one experiment.
const EXPERIMENT: &str = "bench";
/// The workload of a subject that makes its own input.
const WORKLOAD: &str = "none";
/// The results format whose keys the manifest has. Every later version of the command opens it.
const FORMAT: u32 = 2;
const UNKNOWN: &str = "unknown";

/// What measuring a function found. It displays as a few lines for a terminal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The trials, with their law. A time is in seconds.
    pub series: Series,
    /// On the claim, if there is one.
    pub ruling: Option<Ruling>,
    /// How to settle the claim, if it is not settled.
    pub advice: Option<Advice>,
    /// The size from which a call was too quick to time beside its set-up, if there was one.
    pub too_quick_from: Option<usize>,
    sweep: Sweep,
}

impl Sweep {
    /// Fits the trials, and judges the claim.
    pub fn finish(self) -> Result<Outcome> {
        let series = [self.series(&below_any_failure(&self.trials))?];
        let ruling = self.claim.as_ref().map(|f| Claim::AtMost(f).judge(&series)).transpose()?;
        let [series] = series;
        let chooser = self.chooser()?;
        let advice =
            ruling.as_ref().and_then(|ruling| chooser.advice(&self.trials, &series, ruling));
        let failed = self.trials.iter().filter(|trial| trial.cost.is_none());
        let too_quick_from = failed.map(|trial| trial.size).min();
        Ok(Outcome { series, ruling, advice, too_quick_from, sweep: self })
    }
}

impl Cost {
    /// Its column in `trials.csv`, and its unit.
    fn measure(self) -> (&'static str, &'static str) {
        match self {
            Self::Time => ("time", "s"),
            Self::Count => ("work", ""),
        }
    }
}

impl Outcome {
    /// Writes the trials as a run, which `shiftbench report`, `compare` and `fit` open. It goes in
    /// `folder/NAME/1`, or under the next number that is free, and that path is returned.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        let runs = folder.join(file_stem(&self.sweep.name));
        fs::create_dir_all(&runs).at(|| runs.display())?;
        let entries = fs::read_dir(&runs).at(|| runs.display())?.flatten();
        let last =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).max();
        let mut number = u64::from(last.unwrap_or(0));
        // Creating a folder claims it, even against another process.
        let run = loop {
            number += 1;
            let run = runs.join(number.to_string());
            match fs::create_dir(&run) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                created => break created.at(|| run.display()).map(|()| run)?,
            }
        };
        // The manifest goes last, so that a folder which is cut short is not taken for a run.
        fs::write(run.join(TRIALS), self.trials()?).at(|| run.display())?;
        fs::write(run.join(MANIFEST), format!("{:#}\n", self.manifest())).at(|| run.display())?;
        Ok(run)
    }

    fn trials(&self) -> Result<Vec<u8>> {
        let Sweep { name, cost, trials, probes, .. } = &self.sweep;
        let own_columns = [SIZE, "work", "time", "elapsed_seconds", "probe_ns", MESSAGE];
        let header = IDENTITY.into_iter().chain(own_columns).map(String::from).collect();
        let row = |(trial, &probe): (&Trial, &f64)| {
            // The function draws its own random numbers, so the seed only tells the trials apart.
            let number = &trial.repetition.to_string();
            let status = &Status::Ok.to_string();
            let identity = [EXPERIMENT, name, WORKLOAD, number, number, status, UNIT_OF_FUNCTIONS];
            let [work, time] =
                [Cost::Count, Cost::Time].map(|of| trial.cost.filter(|_| of == *cost));
            let own = [Some(trial.size as f64), work, time, Some(trial.seconds), Some(probe), None];
            let own = own.map(|value| value.map(format_number).unwrap_or_default());
            identity.map(String::from).into_iter().chain(own).collect()
        };
        let is_timed = |trial: &Trial| self.too_quick_from.is_none_or(|size| trial.size < size);
        let kept = trials.iter().zip(probes).filter(|(trial, _)| is_timed(trial));
        let rows = sorted_by(kept, |(trial, _)| trial.size as f64).into_iter().map(row);
        csv_of([header].into_iter().chain(rows))
    }

    /// With the study that would ask for these trials.
    fn manifest(&self) -> Json {
        let Sweep { name, cost, claim, .. } = &self.sweep;
        let (sizes, costs): (Vec<_>, Vec<_>) = self.series.by_size().unzip();
        let measures = [cost.measure().0];
        let claim = claim.iter().map(|f| {
            json!({ "id": "claim", "experiment": EXPERIMENT, "x": SIZE, "rule": { "at-most": f }, "measures": measures })
        });
        // A claim has a figure of its own.
        let figure = self.sweep.claim.is_none().then(|| {
            json!({ "id": "growth", "experiment": EXPERIMENT, "x": SIZE, "measure": measures[0] })
        });
        json!({
            "format_version": FORMAT,
            "seed": 0,
            "finished": true,
            "version": env!("CARGO_PKG_VERSION"),
            "commit": UNKNOWN,
            "compiler": UNKNOWN,
            "build": if cfg!(debug_assertions) { "debug" } else { "release" },
            "cpu": cpu().as_deref().unwrap_or(UNKNOWN),
            "simd": std::env::consts::ARCH,
            "threads": 1,
            "study": {
                "name": name,
                "repetitions": costs.first().map_or(1, Vec::len),
                "experiments": [{ "name": EXPERIMENT, "subject": name, "params": { SIZE: sizes } }],
                "claims": claim.collect_vec(),
                "figures": Vec::from_iter(figure),
                "declared": {
                    "experiments": { EXPERIMENT: { "sizes": { SIZE: 1 } } },
                    "subject_defaults": {},
                    "workload_defaults": {},
                    "measures": {},
                },
            },
        })
    }
}

/// The processor's name, where Linux gives one.
fn cpu() -> Option<String> {
    let text = fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, name) = text.lines().find(|line| line.starts_with("model name"))?.split_once(':')?;
    Some(name.trim().into())
}

impl Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (measure, unit) = self.sweep.cost.measure();
        write!(formatter, "{}", self.sweep.name)?;
        let mut line = |label: &str, text: &dyn Display| write!(formatter, "\n  {label:<9}{text}");
        if let levels @ [first, .., last] = &self.series.by_size().collect_vec()[..] {
            let [from, to] = [first, last].map(|(size, costs)| {
                let mean = costs.iter().sum::<f64>() / costs.len() as f64;
                format!("{} at {SIZE} = {}", quantity(mean, unit), size_text(*size))
            });
            let counts = format!("{} sizes, {} repetitions", levels.len(), last.1.len());
            line(measure, &format!("{from} to {to} ({counts})"))?;
        }
        let unfitted = || format!("none: {}", self.series.why_unfitted().unwrap_or_default());
        line("law", &self.series.fit().map_or_else(unfitted, ToString::to_string))?;
        if let Some((f, ruling)) = self.sweep.claim.as_ref().zip(self.ruling.as_ref()) {
            line("verdict", &format!("O({f}) is {}", ruling.verdict))?;
            line("reason", &ruling.reason)?;
        }
        let Some(size) = self.too_quick_from else { return Ok(()) };
        let trouble = "a call is too quick to time beside its set-up: use `Bench::time_shared`";
        line("warning", &format!("from {SIZE} = {}, {trouble}", size_text(size as f64)))
    }
}
