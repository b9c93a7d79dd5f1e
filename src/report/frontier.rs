//! Error against cost, and which subject is cheapest where.

use std::collections::BTreeMap;

use itertools::Itertools;
use shiftbench_base::sorting::{distinct, sorted_by};
use shiftbench_growth::Estimate;
use shiftbench_growth::internal::{brief, place, quantity, size_text};

use super::measurements::{mean_of, trouble};
use super::plot::{Axis, Chart, Drawing, Panel, Trace};
use super::series::{per_unit, sizes_of};
use super::{TextTable, in_groups, joined};
use crate::harness::{Frontier, Measure, Run, Status};

/// A summary names the places of a subject that wins at no more than this many.
const MAX_NAMED_PLACES: usize = 3;

/// The subjects of a frontier at one value of each of its sizes.
pub(crate) struct Contest<'a> {
    pub frontier: &'a Frontier,
    cost: Measure<'a>,
    sizes: Vec<f64>,
    /// The settings of each subject, cheapest first.
    subjects: BTreeMap<&'a str, Vec<Entry>>,
}

/// The means of one setting.
#[derive(Clone, Copy)]
struct Entry {
    cost: f64,
    error: Estimate,
}

impl<'a> Contest<'a> {
    /// In order of their sizes.
    pub fn all(run: &'a Run, frontier: &'a Frontier) -> Vec<Self> {
        let measure = run.manifest.study.measure(&frontier.experiments[0], &frontier.cost);
        let mut all: Vec<Self> = Vec::new();
        let groups = run.by_setting().filter(|group| trouble(group) != Some(Status::Wrong));
        for group in groups.filter(|g| frontier.experiments.contains(&g[0].setting.experiment)) {
            let setting = &group[0].setting;
            let sizes = sizes_of(setting, frontier.by.items());
            let [cost, error] = [&frontier.cost, &frontier.error].map(|name| mean_of(group, name));
            let (Some(sizes), Some(cost), Some(error)) = (sizes, cost, error) else { continue };
            let place = all.partition_point(|contest| contest.sizes < sizes);
            if all.get(place).is_none_or(|contest| contest.sizes != sizes) {
                let subjects = BTreeMap::new();
                all.insert(place, Self { frontier, cost: measure, sizes, subjects });
            }
            let name = frontier.labels.get(&setting.experiment).unwrap_or(&setting.subject);
            let entries = all[place].subjects.entry(name).or_default();
            let rank = entries.partition_point(|entry| entry.cost < cost.mean);
            entries.insert(rank, Entry { cost: cost.mean, error });
        }
        all
    }

    pub fn by_frontier(all: &[Self]) -> impl Iterator<Item = &[Self]> {
        all.chunk_by(|a, b| a.frontier.id == b.frontier.id)
    }

    /// A subject's cheapest setting that reaches the goal. It counts only if every dearer one
    /// reaches the goal too, and so not by luck.
    fn at_goal(&self, subject: &str) -> Option<Entry> {
        let dearest_first = self.subjects.get(subject)?.iter().rev();
        dearest_first.take_while(|entry| entry.error.mean <= self.frontier.goal).last().copied()
    }

    fn winner(&self) -> &'a str {
        let costs = self.subjects.keys().filter_map(|name| Some((*name, self.at_goal(name)?.cost)));
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or("none", |(name, _)| name)
    }

    /// As "d = 8, T = 64", from the size at this place onwards.
    fn place(&self, first: usize) -> String {
        place(&self.frontier.by.items()[first..], &self.sizes[first..])
    }

    /// A row for each: the cheapest subject that reaches the goal, and what each did.
    pub fn table(all: &[Self]) -> TextTable {
        let mut table = TextTable::new(["frontier", "goal", "where", "use", "evidence"]);
        for contest @ Self { frontier, cost, subjects, .. } in all {
            let line = |(name, entries): (&&str, &Vec<Entry>)| {
                let entry = contest.at_goal(name).unwrap_or(entries[entries.len() - 1]);
                let price = quantity(entry.cost, cost.unit);
                format!("{name}: {} at {} {price}", brief(entry.error.mean), cost.name)
            };
            let evidence = subjects.iter().map(line).join("; ");
            let goal = format!("{} ≤ {}", frontier.error, frontier.goal);
            table.push([&frontier.id, &goal, &contest.place(0), &contest.winner(), &evidence]);
        }
        table
    }

    /// Who wins where, on one frontier.
    pub fn summary(all: &[Self]) -> String {
        let wins = |name| (name, all.iter().filter(|own| own.winner() == name).collect_vec());
        let by_name = all.iter().map(Self::winner).sorted().dedup().map(wins);
        let by_wins = sorted_by(by_name, |(_, won)| -(won.len() as f64));
        let mut parts = by_wins.iter().map(|(name, won)| match won.len() {
            wins if wins == all.len() && wins > 1 => format!("{name} at every size"),
            _ if let Some(slice) = Self::shared_slice(won, all) => format!("{name} at {slice}"),
            ..=MAX_NAMED_PLACES => {
                format!("{name} at {}", won.iter().map(|own| own.place(0)).join(", and at "))
            }
            wins => format!("{name} at {wins} of {} sizes", all.len()),
        });
        format!("The cheapest is {}", parts.join("; "))
    }

    /// As "T = 16, 64", if some contests are all those with certain values of one size.
    fn shared_slice(some: &[&Self], all: &[Self]) -> Option<String> {
        all[0].frontier.by.items().iter().enumerate().find_map(|(place, name)| {
            let values = distinct(some.iter().map(|own| own.sizes[place]));
            let in_slice = all.iter().filter(|own| values.contains(&own.sizes[place])).count();
            let listed = values.into_iter().map(size_text).join(", ");
            (in_slice == some.len()).then(|| format!("{name} = {listed}"))
        })
    }

    /// One frontier's cost of the goal against its sizes. With only one size, there is also a chart
    /// of the error against the cost at each value of it.
    pub(super) fn charts(run: &Run, all: &[Self]) -> Vec<Chart> {
        let Frontier { id, about, experiments, by, error, goal, .. } = all[0].frontier;
        let study = &run.manifest.study;
        let axis =
            |own: Measure| Axis::new(per_unit(run, &experiments[0], own, own.label), own.unit);
        let cost_axis = axis(all[0].cost);
        let error = study.measure(&experiments[0], error);
        // Every panel lists every subject, so that each keeps its colour.
        let names = all.iter().flat_map(|own| own.subjects.keys().copied());
        let names = names.sorted().dedup().collect_vec();
        let lines = |points_of: &dyn Fn(&str) -> Vec<(f64, Estimate)>| {
            let trace = |&name: &&str| Trace::new(name, points_of(name));
            Drawing::Lines(names.iter().map(trace).collect())
        };

        let panel = |row: &Vec<&Self>| {
            let point = |own: &Self, name: &str| {
                Some((own.sizes[0], Estimate::of(&[own.at_goal(name)?.cost])?))
            };
            Panel {
                heading: row[0].place(1),
                x_axis: study.label_of(&experiments[0], &by.items()[0]).into(),
                y_axis: cost_axis.clone(),
                drawing: lines(&|name| row.iter().filter_map(|own| point(own, name)).collect()),
            }
        };
        let goal = format!("The goal is {} ≤ {goal}", error.name);
        let overview = Chart {
            id: id.clone(),
            title: Self::summary(all),
            subtitle: joined(&[about.trim_end_matches('.'), &goal], ". "),
            panels: in_groups(all, |contest| contest.place(1)).iter().map(panel).collect(),
        };
        let trade_off = |contest: &Self| {
            let entries = |name: &str| contest.subjects.get(name).into_iter().flatten();
            let drawing = lines(&|name| entries(name).map(|own| (own.cost, own.error)).collect());
            Chart {
                id: format!("{id}-{}", contest.sizes[0]),
                title: Self::summary(std::slice::from_ref(contest)),
                subtitle: about.clone(),
                panels: Panel::only(cost_axis.clone(), axis(error), drawing),
            }
        };
        let trade_offs = all.iter().filter(|_| by.items().len() == 1).map(trade_off);
        [overview].into_iter().chain(trade_offs).collect()
    }
}
