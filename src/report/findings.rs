//! What a run's trials say of its claims.

use super::brief;
use super::frontier::Panel;
use super::judgement::Judgement;
use super::series::Series;
use super::tables::Sheet;
use crate::analysis::{Amdahl, Estimate};
use crate::base::Result;
use crate::harness::{Experiment, Run, Status};

pub(crate) struct Findings<'a> {
    pub run: &'a Run,
    pub judgements: Vec<Judgement<'a>>,
    pub scalings: Vec<Scaling<'a>>,
    pub panels: Vec<Panel<'a>>,
}

/// How one series speeds up with threads.
pub(crate) struct Scaling<'a> {
    pub experiment: &'a Experiment,
    pub label: String,
    /// Each thread count with its speed-up over one thread.
    pub speed_ups: Vec<(f64, Estimate)>,
    pub amdahl: Option<Amdahl>,
}

impl<'a> Findings<'a> {
    pub fn new(run: &'a Run) -> Result<Self> {
        let (study, mut judgements, mut scalings) = (&run.manifest.study, Vec::new(), Vec::new());
        for claim in &study.claims {
            for measure in &claim.measures {
                judgements.push(Judgement::new(run, claim, measure)?);
            }
        }
        for experiment in study.experiments.iter().filter(|experiment| experiment.threads.is_some())
        {
            let all = Series::all(run, experiment, &"threads".into(), "time");
            scalings.extend(all.into_iter().filter_map(|series| Scaling::new(experiment, series)));
        }
        let panels =
            study.frontiers.iter().flat_map(|frontier| Panel::all(run, frontier)).collect();
        Ok(Self { run, judgements, scalings, panels })
    }

    /// The tables that a person reads first, with their headings.
    pub fn headlines(&self) -> Vec<(&'static str, Sheet)> {
        let mut verdicts = Sheet::new(["claim", "measure", "verdict", "evidence"]);
        for judgement in &self.judgements {
            let Judgement { claim, measure, verdict, .. } = judgement;
            verdicts.push([&claim.id, measure, verdict, &judgement.evidence().join("\n")]);
        }
        let mut scaling = Sheet::new([
            "experiment",
            "series",
            "threads",
            "speed-up",
            "efficiency",
            "serial share",
        ]);
        for Scaling { experiment, label, speed_ups, amdahl } in &self.scalings {
            let serial =
                amdahl.map_or(String::new(), |law| with_interval(law.serial, law.interval));
            for (threads, Estimate { mean, interval }) in speed_ups {
                let efficiency = format!("{:.0}%", 100.0 * mean / threads);
                scaling.push([
                    &experiment.name,
                    label,
                    threads,
                    &with_interval(*mean, *interval),
                    &efficiency,
                    &serial,
                ]);
            }
        }
        let mut tables =
            vec![("Verdicts", verdicts), ("Scaling", scaling), ("Measurements", self.unjudged())];
        tables.push(("Which to use", Panel::sheet(&self.panels)));
        tables.push(("Trials that did not succeed", self.troubles()));
        tables.retain(|(_, sheet)| !sheet.rows.is_empty());
        tables
    }

    /// For a study without claims, the means themselves are the findings.
    fn unjudged(&self) -> Sheet {
        let study = &self.run.manifest.study;
        let mut measures = vec!["work", "time"];
        for figure in &study.figures {
            if !measures.contains(&figure.measure.as_str()) {
                measures.push(&figure.measure);
            }
        }
        let mut sheet = Sheet::new(["setting", "per"].into_iter().chain(measures.iter().copied()));
        if !self.judgements.is_empty() || !self.scalings.is_empty() || !self.panels.is_empty() {
            return sheet;
        }
        for group in self.run.records.chunk_by(|a, b| a.setting == b.setting) {
            let sound = || group.iter().filter(|record| record.status == Status::Ok);
            let mean = |name: &&str| {
                let values: Vec<f64> =
                    sound().filter_map(|r| r.measures.get(*name).copied()).collect();
                let suffix = if *name == "time" { " s" } else { "" };
                Estimate::of(&values)
                    .map_or(String::new(), |estimate| brief(estimate.mean) + suffix)
            };
            let names = [group[0].setting.to_string(), group[0].unit.clone()];
            sheet.rows.push(names.into_iter().chain(measures.iter().map(mean)).collect());
        }
        sheet
    }

    fn troubles(&self) -> Sheet {
        let mut sheet = Sheet::new(["setting", "status", "trials", "first message"]);
        let troubled: Vec<_> = self.run.records.iter().filter(|r| r.status != Status::Ok).collect();
        for group in troubled.chunk_by(|a, b| (&a.setting, a.status) == (&b.setting, b.status)) {
            sheet.push([&group[0].setting, &group[0].status, &group.len(), &group[0].message]);
        }
        sheet
    }
}

pub(super) fn with_interval(value: f64, interval: Option<[f64; 2]>) -> String {
    let ends = interval.map_or(String::new(), |[low, high]| format!(" [{low:.2}, {high:.2}]"));
    format!("{value:.2}{ends}")
}

impl<'a> Scaling<'a> {
    /// `None` without a time on one thread to compare with.
    fn new(experiment: &'a Experiment, series: Series) -> Option<Self> {
        let (_, single) = series.by_size().find(|&(threads, _)| threads == 1.0)?;
        let base = Estimate::of_cost(&single)?;
        let spread =
            |estimate: &Estimate| estimate.interval.map(|[_, high]| (high / estimate.mean).ln());
        let speed_up = |(threads, times): (f64, Vec<f64>)| {
            let time = Estimate::of_cost(&times)?;
            let mean = base.mean / time.mean;
            let factor = spread(&base).zip(spread(&time)).map(|(a, b)| a.hypot(b).exp());
            let interval =
                factor.filter(|_| threads > 1.0).map(|factor| [mean / factor, mean * factor]);
            Some((threads, Estimate { mean, interval }))
        };
        let (speed_ups, amdahl) =
            (series.by_size().filter_map(speed_up).collect(), Amdahl::fit(&series.points));
        Some(Self { experiment, label: series.label, speed_ups, amdahl })
    }
}
