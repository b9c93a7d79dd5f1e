//! Where the work and the time go: each phase's share at each size, and its own growth.

use itertools::Itertools;
use shiftbench_base::{Phase, Result};
use shiftbench_growth::internal::{size_text, two_decimals};
use shiftbench_growth::{Law, Series};

use super::figures::capitalised;
use super::plot::{Axis, Chart, Drawing, Layer, Panel};
use super::series::{gather, growth};
use super::{Columns, TextTable};
use crate::harness::{PROFILED, Profile, Record, Run, in_phase};

/// The phases that a summary names.
const NAMED_PHASES: usize = 3;

pub(crate) struct Profiled<'a> {
    pub request: &'a Profile,
    /// What the axis calls the size.
    size_label: &'a str,
    /// For the work and then the time, as far as the subject has them.
    splits: Vec<Split>,
}

/// One measure, divided among the phases.
struct Split {
    measure: &'static str,
    sizes: Vec<f64>,
    phases: Vec<Part>,
}

struct Part {
    /// Its label is the phase's name.
    series: Series,
    /// Its mean cost and its share at each size.
    costs: Vec<f64>,
    shares: Vec<f64>,
}

impl<'a> Profiled<'a> {
    pub fn new(run: &'a Run, request: &'a Profile) -> Result<Self> {
        let study = &run.manifest.study;
        let experiment = study.part(&request.experiment, &request.only)?;
        let declared = study.phases_of(&experiment.subject.items()[0]);
        let is_shown = |phase: &String| request.phases.is_empty() || request.phases.contains(phase);
        let shown_as = |phase: &'a String| if is_shown(phase) { phase } else { Phase::OTHER.name };
        let names = declared.iter().filter(|phase| is_shown(phase)).map(String::as_str);
        let names = names.chain([Phase::OTHER.name]).unique().collect_vec();

        let split = |measure: &'static str| {
            let series_of = |&name: &&str| {
                let own = declared.iter().filter(|phase| shown_as(phase) == name);
                let columns = own.map(|phase| in_phase(measure, phase)).collect_vec();
                let cost = |record: &Record| columns.iter().map(|c| record.measures.get(c)).sum();
                let mut series = gather(run, &experiment, &request.x, measure, cost).pop()?;
                series.label = name.into();
                Some(series)
            };
            Split::new(measure, names.iter().map(series_of).collect::<Option<_>>()?)
        };
        Ok(Self {
            request,
            size_label: study.label_of(&request.experiment, &request.x),
            splits: PROFILED.iter().filter_map(|measure| split(measure.name)).collect(),
        })
    }

    /// As "at d = 64, the time goes to walking (80%), annealing (12%) and starting (5%)".
    pub fn summary(&self) -> String {
        let Some(split) = self.splits.last() else { return "no trial was profiled".into() };
        let last = split.sizes.len() - 1;
        let leaders =
            split.phases.iter().sorted_by(|a, b| b.shares[last].total_cmp(&a.shares[last]));
        let shares = leaders.take(NAMED_PHASES).filter(|part| part.shares[last] > 0.0);
        let mut shares =
            shares.map(|part| format!("{} ({:.0}%)", part.series.label, 100.0 * part.shares[last]));
        let size = size_text(split.sizes[last]);
        let x = &self.request.x;
        format!("at {x} = {size}, the {} goes to {}", split.measure, shares.join(", "))
    }

    /// `profile.csv`: a row for each phase at each size.
    pub fn table(all: &[Self]) -> TextTable {
        let rows = all.iter().flat_map(Self::with_splits).flat_map(|(one, split)| {
            let places = (0..split.sizes.len()).cartesian_product(&split.phases);
            places.map(move |(place, part)| (one.request, split, part, place))
        });
        Columns::of(rows)
            .text("profile", |(request, ..)| &request.id)
            .text("experiment", |(request, ..)| &request.experiment)
            .text("measure", |(_, split, ..)| split.measure)
            .text("sizes", |(request, split, _, place)| {
                format!("{}={}", request.x, split.sizes[place])
            })
            .text("phase", |(.., part, _)| &part.series.label)
            .number("share", |(.., part, place)| part.shares[place])
            .number("cost", |(.., part, place)| part.costs[place])
            .optional("growth", |(.., part, _)| part.growth())
            .optional("slope", |(.., part, _)| {
                Some(format!("{:.4}", part.series.fit()?.upper_slope()))
            })
            .finish()
    }

    /// A row for each phase, with its growth and its share at both ends.
    pub fn growths(all: &[Self]) -> TextTable {
        let shares = ["share at the least size", "share at the greatest"];
        let mut table =
            TextTable::new(["profile", "measure", "phase", "growth"].into_iter().chain(shares));
        for (Self { request, .. }, split) in all.iter().flat_map(Self::with_splits) {
            for part in split.phases.iter().filter(|part| part.is_used()) {
                let [first, last] = [0, split.sizes.len() - 1].map(|place| {
                    let size = size_text(split.sizes[place]);
                    format!("{:.1}% at {} = {size}", 100.0 * part.shares[place], request.x)
                });
                let growth = part.growth().unwrap_or("unknown".into());
                table.push([
                    &request.id,
                    &split.measure,
                    &part.series.label,
                    &growth,
                    &first,
                    &last,
                ]);
            }
        }
        table
    }

    fn with_splits(&self) -> impl Iterator<Item = (&Self, &Split)> {
        self.splits.iter().map(move |split| (self, split))
    }

    pub(super) fn chart(&self) -> Chart<'static> {
        let layer = |part: &Part| {
            let growth = if part.is_used() { part.growth() } else { Some("none".into()) };
            let label = [part.series.label.clone()].into_iter().chain(growth).join(": ");
            Layer { label, shares: part.shares.clone() }
        };
        let panel = |Split { measure, sizes, phases }: &Split| Panel {
            heading: format!("The {measure}, and how each phase grows"),
            x_axis: self.size_label.into(),
            y_axis: Axis::new(format!("share of the {measure}"), "%"),
            drawing: Drawing::Shares {
                sizes: sizes.clone(),
                layers: phases.iter().map(layer).collect(),
            },
        };
        Chart {
            id: self.request.id.clone(),
            title: capitalised(&self.summary()),
            subtitle: self.request.about.clone(),
            panels: self.splits.iter().map(panel).collect(),
        }
    }
}

impl Split {
    /// A trial has a cost for every phase or for none, so all the series have the same sizes.
    fn new(measure: &'static str, all: Vec<Series>) -> Option<Self> {
        let mean = |(_, costs): (f64, Vec<f64>)| costs.iter().sum::<f64>() / costs.len() as f64;
        let costs = all.iter().map(|series| series.by_size().map(mean).collect_vec()).collect_vec();
        let sizes = all[0].by_size().map(|(size, _)| size).collect_vec();
        if sizes.is_empty() || costs.iter().any(|own| own.len() != sizes.len()) {
            return None;
        }
        let total = |place: usize| costs.iter().map(|own| own[place]).sum::<f64>();
        let share = |(place, cost): (usize, &f64)| cost / total(place).max(f64::MIN_POSITIVE);
        let part = |(series, own): (Series, &Vec<f64>)| Part {
            series: series.fitted(),
            costs: own.clone(),
            shares: own.iter().enumerate().map(share).collect(),
        };
        Some(Self { measure, phases: all.into_iter().zip(&costs).map(part).collect(), sizes })
    }
}

impl Part {
    fn is_used(&self) -> bool {
        self.costs.iter().any(|&cost| cost > 0.0)
    }

    /// A power is given by its slope over the larger sizes, which agrees with how the share moves.
    /// The fastest term of a sum need not, since it may be too small to see.
    fn growth(&self) -> Option<String> {
        let fit = self.series.fit()?;
        let x = &self.series.sizes()[0];
        match fit.law {
            Law::Constant | Law::Log if fit.changes_at.is_none() => growth(fit, x),
            _ => Some(format!("{x}^{}", two_decimals(fit.upper_slope()))),
        }
    }
}
