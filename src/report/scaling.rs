//! Speed-up with threads.

use shiftbench_growth::Estimate;
use shiftbench_growth::internal::{Amdahl, with_interval};

use super::TextTable;
use super::series::Series;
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
        let experiments = run.manifest.study.experiments.iter().filter(|e| e.threads.is_some());
        let of = |experiment: &'a Experiment| {
            // With `threads`, `time` is wall time for every subject but a command.
            let has_command =
                experiment.subject.items().iter().any(|name| run.manifest.study.is_command(name));
            let all = Series::all(
                run,
                experiment,
                &"threads".into(),
                if has_command { "wall_seconds" } else { "time" },
            );
            all.into_iter().filter_map(move |series| Self::new(experiment, series))
        };
        experiments.flat_map(of).collect()
    }

    pub fn table(all: &[Self]) -> TextTable {
        let mut table = TextTable::new([
            "experiment",
            "series",
            "threads",
            "speed-up",
            "efficiency",
            "serial share",
        ]);
        for scaling @ Self { experiment, label, speed_ups, amdahl } in all {
            let serial =
                amdahl.map_or("none fits".into(), |law| with_interval(law.serial, law.interval));
            for (threads, Estimate { mean, interval }) in speed_ups {
                let efficiency = format!("{:.0}%", 100.0 * scaling.efficiency(*threads, *mean));
                let speed_up = with_interval(*mean, *interval);
                table.push([&experiment.name, label, threads, &speed_up, &efficiency, &serial]);
            }
        }
        table
    }

    /// A speed-up as a share of the ideal one.
    pub fn efficiency(&self, threads: f64, speed_up: f64) -> f64 {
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
        let amdahl = Amdahl::fit(&series.points);
        Some(Self { experiment, label: series.label, speed_ups, amdahl })
    }
}
