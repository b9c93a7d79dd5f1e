//! Speed-up with threads.

use shiftbench_growth::internal::{Amdahl, with_interval};
use shiftbench_growth::{Estimate, Series};

use super::series::series_of;
use super::{Columns, TextTable};
use crate::harness::{Experiment, Run};

/// How one series speeds up with threads.
pub(crate) struct Scaling<'a> {
    pub experiment: &'a Experiment,
    pub label: String,
    /// Each thread count with its speed-up over the fewest threads.
    pub speed_ups: Vec<(f64, Estimate)>,
    pub amdahl: Option<Amdahl>,
}

impl<'a> Scaling<'a> {
    pub fn all(run: &'a Run) -> Vec<Self> {
        let study = &run.manifest.study;
        let mut all = Vec::new();
        for experiment in study.experiments.iter().filter(|own| own.threads.is_some()) {
            // With `threads`, `time` is wall time for every subject but a command.
            let has_command = study.commands_of(experiment).next().is_some();
            let measure = if has_command { "wall_seconds" } else { "time" };
            let series = series_of(run, experiment, &"threads".into(), measure);
            all.extend(series.into_iter().filter_map(|own| Self::new(experiment, own)));
        }
        all
    }

    /// The start of a table with a row for each thread count and its speed-up.
    fn columns(all: &[Self]) -> Columns<(&Self, f64, Estimate)> {
        let rows = all.iter().flat_map(|one| {
            one.speed_ups.iter().map(move |&(threads, speed_up)| (one, threads, speed_up))
        });
        Columns::of(rows)
            .text("experiment", |(one, ..)| &one.experiment.name)
            .text("series", |(one, ..)| &one.label)
            .text("threads", |(_, threads, _)| threads)
    }

    pub fn table(all: &[Self]) -> TextTable {
        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let serial = |law: Amdahl| with_interval(law.serial, law.interval);
        Self::columns(all)
            .text("speed-up", |(.., gain)| with_interval(gain.mean, gain.interval))
            .text("efficiency", |(one, threads, gain)| percent(one.efficiency(threads, gain.mean)))
            .text("serial share", |(one, ..)| one.amdahl.map_or("none fits".into(), serial))
            .finish()
    }

    /// `scaling.csv`.
    pub(super) fn csv(all: &[Self]) -> TextTable {
        Self::columns(all)
            .text("speed_up", |(.., gain)| gain.mean)
            .interval("speed_up", |(.., gain)| gain.interval)
            .text("efficiency", |(one, threads, gain)| one.efficiency(threads, gain.mean))
            .number("serial_share", |(one, ..)| Some(one.amdahl?.serial))
            .interval("serial_share", |(one, ..)| one.amdahl?.interval)
            .finish()
    }

    /// A speed-up as a share of the ideal one.
    fn efficiency(&self, threads: f64, speed_up: f64) -> f64 {
        speed_up * self.speed_ups.first().map_or(1.0, |(fewest, _)| *fewest) / threads
    }

    /// `None` if no trial succeeded.
    fn new(experiment: &'a Experiment, series: Series) -> Option<Self> {
        let (fewest, times) = series.by_size().next()?;
        let base = Estimate::of_cost(&times)?;
        let spread =
            |estimate: &Estimate| estimate.interval.map(|[_, high]| (high / estimate.mean).ln());
        let speed_up = |(threads, times): (f64, Vec<f64>)| {
            let time = Estimate::of_cost(&times)?;
            let mean = base.mean / time.mean;
            let factor = spread(&base).zip(spread(&time)).map(|(a, b)| a.hypot(b).exp());
            let interval =
                factor.filter(|_| threads > fewest).map(|factor| [mean / factor, mean * factor]);
            Some((threads, Estimate { mean, interval }))
        };
        let speed_ups = series.by_size().filter_map(speed_up).collect();
        let timings = series.trials().iter().map(|(threads, time)| (threads[0], *time));
        let amdahl = Amdahl::fit(&Vec::from_iter(timings));
        Some(Self { experiment, label: series.label, speed_ups, amdahl })
    }
}
