//! The commits at which a cost changed, and its timeline.

use itertools::Itertools;
use serde_json::{Value as Json, json};
use shiftbench_base::Result;
use shiftbench_base::sorting::sorted_by;
use shiftbench_growth::Estimate;
use shiftbench_growth::internal::{Gap, GapState, Search, brief, ranged};

use super::plot::{Axis, Chart, Drawing, Panel, Trace};
use super::{Columns, TextTable};
use crate::harness::{BUILD, History, Measure, Run};

/// The changes that the figure's legend has room and colours for.
const MAX_CHANGES_DRAWN: usize = 8;

/// What the search of a history found. A commit is known by its place among the run's builds.
pub(crate) struct Timeline<'a> {
    run: &'a Run,
    history: &'a History,
    search: Search,
    changes: Vec<Step>,
    unsettled: Vec<Step>,
    /// From the oldest commit that runs to the newest. Many small changes show only here.
    overall: Option<Step>,
    /// Each commit that was skipped, and why.
    skipped: Vec<(usize, String)>,
}

/// The cost of one commit over that of an older one.
#[derive(Clone, Copy)]
struct Step {
    ends: [usize; 2],
    measure: usize,
    ratio: Estimate,
}

/// The steps from the largest change to the smallest.
fn largest_first(steps: &[Step]) -> Vec<&Step> {
    sorted_by(steps, |step| -step.ratio.mean.ln().abs())
}

impl<'a> Timeline<'a> {
    /// `None` unless the run is of a history.
    pub fn new(run: &'a Run) -> Result<Option<Self>> {
        let Some((history, search)) = run.manifest.history.as_ref().zip(run.search()?) else {
            return Ok(None);
        };
        let step =
            |ends, measure| Some(Step { ends, measure, ratio: search.ratio(ends, measure)? });
        let gaps = search.gaps();
        let steps = |states: &[GapState]| {
            let chosen = gaps.iter().filter(|gap| states.contains(&gap.state));
            chosen.filter_map(|&Gap { ends, measure, .. }| step(ends, measure)).collect_vec()
        };
        let changes = steps(&[GapState::Changed]);
        let unsettled = steps(&[GapState::Suspect, GapState::Unknown]);
        let ends = gaps.first().zip(gaps.last()).map(|(old, new)| [old.ends[0], new.ends[1]]);
        let overall = ends.and_then(|ends| {
            step(ends, changes.first().map_or_else(|| search.main_measure(ends), |own| own.measure))
        });
        let why_skipped = |commit: usize| {
            let name = Some(run.manifest.builds[commit].name.clone());
            let mut own = run.records.iter().filter(|own| own.setting.params.text(BUILD) == name);
            let message = own.find(|own| !own.message.is_empty()).map(|own| own.message.clone());
            message.unwrap_or_else(|| format!("it has no positive `{}`", history.measures[0]))
        };
        let unusable = search.tried().into_iter().filter(|&commit| !search.is_usable(commit));
        let skipped = unusable.map(|commit| (commit, why_skipped(commit))).collect();
        Ok(Some(Self { run, history, search, changes, unsettled, overall, skipped }))
    }

    /// Why there are no findings, if fewer than two commits could be measured.
    pub fn failure(&self) -> Option<String> {
        let (commit, why) = self.skipped.last().filter(|_| self.overall.is_none())?;
        Some(format!(
            "fewer than two commits could be measured, so check the command and --build-command. At {}: {why}",
            self.describe(*commit)
        ))
    }

    pub fn is_unfinished(&self) -> bool {
        self.search.next_batch().is_some()
    }

    fn hash(&self, commit: usize) -> &str {
        &self.run.manifest.builds[commit].name
    }

    fn short_hash(&self, commit: usize) -> &str {
        self.run.manifest.builds[commit].short_name()
    }

    fn describe(&self, commit: usize) -> String {
        format!("{} “{}”", self.short_hash(commit), self.run.manifest.builds[commit].source)
    }

    fn measure(&self, measure: usize) -> Measure<'a> {
        let study = &self.run.manifest.study;
        study.measure(&study.name, &self.history.measures[measure])
    }

    fn effect(&self, &Step { measure, ratio, .. }: &Step) -> String {
        let ratio = ranged(ratio.mean, ratio.interval, brief);
        format!("multiplied the {} by {ratio}", self.measure(measure).label)
    }

    fn span(&self, step: &Step) -> String {
        let [old, new] = step.ends.map(|commit| self.short_hash(commit));
        format!("{old}..{new} {}", self.effect(step))
    }

    /// Each finding, after a word for its kind.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let change = |step: &Step| {
            let [old, new] = step.ends;
            let doubt = match new - old - 1 {
                0 => String::new(),
                1 => ", or the unmeasured commit just before it,".into(),
                count => format!(", or one of the {count} unmeasured commits just before it,"),
            };
            ("change", format!("{}{doubt} {}.", self.describe(new), self.effect(step)))
        };
        let mut lines = self.changes.iter().map(change).collect_vec();
        lines.extend(largest_first(&self.unsettled).first().map(|step| {
            let text = format!(
                "{} comparison(s) are too noisy to show or rule out a change. In the largest, {}. Stop \
                 other programs, raise --repetitions, or count --instructions.",
                self.unsettled.len(),
                self.span(step)
            );
            ("not settled", text)
        }));
        let skip = |(commit, why): &(usize, String)| format!("{}: {why}", self.describe(*commit));
        lines.extend(self.skipped.iter().map(|own| ("skipped", skip(own))));
        let overall =
            |step| format!("{}. In all, {}. {}", self.title(), self.span(step), self.coverage());
        lines.extend(self.overall.iter().map(|step| ("history", overall(step))));
        lines
    }

    fn title(&self) -> String {
        let threshold = self.history.search.threshold;
        match self.changes.len() {
            0 => format!("No commit was found to change the cost by {threshold}% or more"),
            1 => format!("One commit changed the cost by {threshold}% or more"),
            count => format!("{count} commits changed the cost by {threshold}% or more"),
        }
    }

    fn coverage(&self) -> String {
        let usable = self.search.usable();
        let all = self.run.manifest.builds.len();
        let unseen = match usable.array_windows().map(|[old, new]| new - old - 1).max() {
            Some(count @ 1..) => {
                format!(", so a change that lasted for {count} or fewer may be missed")
            }
            _ => String::new(),
        };
        format!("Of {all} commits, {} were measured{unseen}.", usable.len())
    }

    /// `changes.csv`.
    pub(super) fn table(&self) -> TextTable {
        Columns::of(&self.changes)
            .text("commit", |step| self.hash(step.ends[1]))
            .text("subject", |step| &self.run.manifest.builds[step.ends[1]].source)
            .text("compared_with", |step| self.hash(step.ends[0]))
            .text("measure", |step| self.measure(step.measure).name)
            .number("ratio", |step| step.ratio.mean)
            .interval("ratio", |step| step.ratio.interval)
            .finish()
    }

    pub fn json(&self) -> Json {
        let step = |&Step { ends: [old, new], measure, ratio }: &Step| {
            json!({
                "commit": self.hash(new),
                "subject": self.run.manifest.builds[new].source,
                "compared_with": self.hash(old),
                "commits_between": new - old - 1,
                "measure": self.measure(measure).name,
                "ratio": ratio.mean,
                "ratio_interval": ratio.interval,
            })
        };
        let skip = |(commit, why): &(usize, String)| json!({ "commit": self.hash(*commit), "reason": why });
        json!({
            "changes": self.changes.iter().map(step).collect_vec(),
            "unsettled": self.unsettled.iter().map(step).collect_vec(),
            "overall": self.overall.as_ref().map(step),
            "skipped": self.skipped.iter().map(skip).collect_vec(),
            "commits": self.run.manifest.builds.len(),
            "builds": self.search.tried().len(),
        })
    }

    /// Each commit's cost over the oldest's, with a panel for each measure that changed.
    pub(super) fn chart(&self) -> Option<Chart> {
        let overall = self.overall?;
        let oldest = overall.ends[0];
        let largest = largest_first(&self.changes).into_iter().take(MAX_CHANGES_DRAWN);
        let largest = sorted_by(largest, |step| step.ends[0] as f64);
        let panel = |measure: usize| {
            let point = |&commit: &usize| {
                Some((commit as f64, self.search.ratio([oldest, commit], measure)?))
            };
            let trace = |label, commits: &[usize]| {
                Trace::new(label, commits.iter().filter_map(point).collect())
            };
            let change = |step: &&Step| {
                let label =
                    format!("{}: × {}", self.short_hash(step.ends[1]), brief(step.ratio.mean));
                trace(label, &step.ends)
            };
            let mut traces = vec![trace("with 95% interval".to_owned(), &self.search.usable())];
            traces.extend(largest.iter().map(change));
            let label = self.measure(measure).label;
            let linear = |name| Axis::new(name, "").linear_if(true);
            Panel {
                heading: label.into(),
                x_axis: linear(format!("commits after {}", self.short_hash(0))),
                y_axis: linear(format!("{label}, over that of {}", self.short_hash(oldest))),
                drawing: Drawing::Lines(traces),
            }
        };
        let measures = self.changes.iter().chain([&overall]).map(|step| step.measure);
        Some(Chart {
            id: self.run.manifest.study.name.clone(),
            title: self.title(),
            subtitle: self.coverage(),
            panels: measures.unique().map(panel).collect(),
        })
    }
}
