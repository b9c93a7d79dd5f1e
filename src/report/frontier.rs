//! Error against cost, and which subject is cheapest where.

use std::collections::BTreeMap;

use super::measurements::mean_of;
use super::plot::{Axis, Chart, Drawing, Trace};
use super::ranking::trouble;
use super::{TextTable, brief};
use crate::analysis::Estimate;
use crate::base::Value;
use crate::harness::{Frontier, Run, Status};

/// One value of the frontier's parameter.
pub(crate) struct Panel<'a> {
    frontier: &'a Frontier,
    size: f64,
    /// For each subject, the mean cost and the error of each of its settings, cheapest first.
    subjects: BTreeMap<&'a str, Vec<(f64, Estimate)>>,
}

impl<'a> Panel<'a> {
    pub fn all(run: &'a Run, frontier: &'a Frontier) -> Vec<Self> {
        let mut panels: Vec<Self> = Vec::new();
        let groups = run.by_setting().filter(|group| trouble(group) != Some(Status::Wrong));
        for group in groups.filter(|g| frontier.experiments.contains(&g[0].setting.experiment)) {
            let mean = |name: &str| mean_of(group, name);
            let size = group[0].setting.params.get(&frontier.by.items()[0]).and_then(Value::number);
            let (Some(size), Some(cost), Some(error)) =
                (size, mean(&frontier.cost), mean(&frontier.error))
            else {
                continue;
            };
            let place = panels.partition_point(|panel| panel.size < size);
            if panels.get(place).is_none_or(|panel| panel.size != size) {
                panels.insert(place, Self { frontier, size, subjects: BTreeMap::new() });
            }
            let points = panels[place].subjects.entry(&group[0].setting.subject).or_default();
            points.insert(points.partition_point(|point| point.0 < cost.mean), (cost.mean, error));
        }
        panels
    }

    /// A row for each panel: the cheapest subject that reaches the goal, and what each did.
    pub fn table(panels: &[Self]) -> TextTable {
        let mut table = TextTable::new(["frontier", "goal", "where", "use", "evidence"]);
        for Self { frontier, size, subjects } in panels {
            // A setting counts only if every more expensive one reaches the goal too, and not by
            // luck.
            let reached = |points: &[(f64, Estimate)]| {
                points
                    .iter()
                    .rev()
                    .take_while(|point| point.1.mean <= frontier.goal)
                    .last()
                    .copied()
            };
            let costs =
                subjects.iter().filter_map(|(name, points)| Some((*name, reached(points)?.0)));
            let cheapest =
                costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or("none", |(name, _)| name);
            let line = |(name, points): (&&str, &Vec<(f64, Estimate)>)| {
                let (cost, error) = reached(points).unwrap_or(points[points.len() - 1]);
                format!("{name}: {} at {} {}", brief(error.mean), frontier.cost, brief(cost))
            };
            let evidence = subjects.iter().map(line).collect::<Vec<_>>().join("; ");
            let goal = format!("{} ≤ {}", frontier.error, frontier.goal);
            let place = format!("{} = {size}", frontier.by.items()[0]);
            table.push([&frontier.id, &goal, &place, &cheapest, &evidence]);
        }
        table
    }

    pub(super) fn chart(&self, label: impl Fn(&str, &str) -> Axis) -> Chart<'static> {
        let Frontier { id, about, experiments, by, cost, error, .. } = self.frontier;
        let trace = |(name, points): (&&str, &Vec<_>)| Trace {
            label: name.to_string(),
            points: points.clone(),
            curve: Vec::new(),
        };
        Chart {
            id: format!("{id}-{}", self.size),
            title: format!("{id}, {by:?} = {}", self.size),
            subtitle: about.clone(),
            x_axis: label(&experiments[0], cost),
            y_axis: label(&experiments[0], error),
            // In reverse, so that a subject keeps its colour where `cells` drops out.
            drawing: Drawing::Lines {
                traces: self.subjects.iter().rev().map(trace).collect(),
                is_log: true,
            },
        }
    }
}
