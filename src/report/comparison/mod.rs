//! Two runs, or two subjects or builds of one run, paired trial by trial.

mod output;

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;
use shiftbench_base::{Result, Value, ensure};
use shiftbench_growth::Fit;
use shiftbench_growth::internal::{Pairs, Ratio, rise};

use super::measurements::{log_ratios, trouble};
use crate::harness::{BUILD, Measure, MeasureKind, PROBE, Record, Run, Setting, Status};

/// A change of exponent that is less than this is not called one, however sure it is.
const LEAST_CHANGE: f64 = 0.1;
/// A change in the machine's pace is pointed out from this size on, in its logarithm.
const NOTABLE_PACE: f64 = 0.03;

/// The measures that are compared when none is named.
const CPU_TIME: &str = "time";
const WALL_TIME: &str = "wall_seconds";

/// A run, or the trials of one subject or one build in it.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub run: &'a Run,
    pub subject: Option<&'a str>,
    pub build: Option<&'a str>,
}

/// A setting that both sides measured, with no wrong answer on either.
pub(super) struct Match<'a> {
    pub base: &'a [Record],
    pub new: &'a [Record],
    pairs: Pairs,
    /// `None` if no pair of its trials has positive values.
    pub ratio: Option<Ratio>,
}

/// How one series' exponent differs.
struct Growth {
    series: String,
    x: String,
    fits: [Fit; 2],
    /// The new exponent less the base's, and the 95% interval of that.
    change: f64,
    interval: [f64; 2],
}

pub(crate) struct Comparison<'a> {
    pub(super) measure: Measure<'a>,
    pub(super) matches: Vec<Match<'a>>,
    /// One for each experiment, subject and workload.
    pub(super) groups: Vec<(String, Ratio)>,
    pub(super) overall: Option<Ratio>,
    growths: Vec<Growth>,
    /// Settings that have no ratio or only part of one, and why.
    troubles: Vec<(String, String)>,
    /// Settings that fail any gate, and why.
    pub(super) faults: Vec<(String, String)>,
    pub warnings: Vec<String>,
    /// The same comparison by wall time, if this is the default one by CPU time.
    wall: Option<Box<Self>>,
}

impl<'a> Side<'a> {
    /// The name that a setting shares with its counterpart, if it is on this side.
    fn name(self, setting: &Setting) -> Option<String> {
        let mut shared = setting.clone();
        if let Some(subject) = self.subject {
            (std::mem::take(&mut shared.subject) == subject).then_some(())?;
        }
        if let Some(build) = self.build {
            (setting.params.text(BUILD)? == build).then_some(())?;
            shared.params = setting.params.without(&[BUILD]);
        }
        Some(shared.to_string())
    }

    /// The trials of each setting.
    fn settings(self) -> impl Iterator<Item = (String, &'a [Record])> {
        self.run.by_setting().filter_map(move |trials| {
            Some((format!("{} per {}", self.name(&trials[0].setting)?, trials[0].unit), trials))
        })
    }

    /// Each setting that lacks some of the trials that its study asks for, and how many.
    fn lacking(self) -> impl Iterator<Item = (Setting, usize)> {
        let backlog = self.run.backlog().into_iter();
        let own = backlog.filter(move |due| self.name(&due.setting).is_some());
        own.map(|due| (due.setting, due.trials.len()))
    }
}

impl<'a> Comparison<'a> {
    /// Compares the sides by a measure, or else by both CPU time and wall time. A change that waits
    /// shows only in the one, and a change that uses more threads only in the other.
    pub fn new(base: Side<'a>, new: Side<'a>, measure: Option<&'a str>) -> Result<Self> {
        let declared = |name: &'a str| {
            let measured = new.run.records.iter().find(|r| r.measures.get(name).is_some());
            let experiment = measured.map_or("", |record| &record.setting.experiment);
            new.run.manifest.study.measure(experiment, name)
        };
        let mut comparison = Self::by(base, new, declared(measure.unwrap_or(CPU_TIME)), false)?;
        if measure.is_none() {
            // `time` is per unit, and one side may make more units than the other in a trial.
            comparison.wall = Self::by(base, new, declared(WALL_TIME), true).ok().map(Box::new);
        }
        Ok(comparison)
    }

    /// This comparison, and the one by wall time if there is one.
    pub(super) fn each_measure(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.wall.as_deref())
    }

    fn by(
        base: Side<'a>,
        new: Side<'a>,
        measure: Measure<'a>,
        divides_by_units: bool,
    ) -> Result<Self> {
        let mut comparison = Self {
            measure,
            matches: Vec::new(),
            groups: Vec::new(),
            overall: None,
            growths: Vec::new(),
            troubles: Vec::new(),
            faults: Vec::new(),
            warnings: differences(base.run, new.run),
            wall: None,
        };
        comparison.match_settings(base, new);
        if divides_by_units {
            comparison.matches.iter_mut().for_each(Match::divide_by_units);
        }
        // A missing trial might have shown anything, so a gate cannot pass without it.
        for (name, side) in [("base", base), ("new", new)] {
            let fault = |(setting, count): (Setting, usize)| {
                (setting.to_string(), format!("the {name} side lacks {count} of its trials"))
            };
            comparison.faults.extend(side.lacking().map(fault));
        }
        let measure = measure.name;
        let mut records = base.run.records.iter().chain(&new.run.records);
        let is_known = records.any(|record| record.measures.get(measure).is_some());
        let has_sound_trials = new.run.records.iter().any(|record| record.status == Status::Ok);
        let has_findings =
            comparison.matches.len() + comparison.troubles.len() + comparison.faults.len() > 0;
        ensure!(
            has_findings && (is_known || !has_sound_trials),
            "the two sides share no setting with a `{measure}`"
        );
        let mut new_trials = new.settings().flat_map(|(_, trials)| trials);
        if comparison.faults.is_empty() && new_trials.all(|record| record.status != Status::Ok) {
            comparison.faults.push(("the new side".into(), "none of its trials succeeded".into()));
        }
        // Within a run, competing subjects are interleaved. Two runs met different loads, which no
        // pairing undoes.
        let is_apart = base.run.records != new.run.records && comparison.measure.is_timed;
        let pace = if is_apart { comparison.change_of_pace() } else { 1.0 };
        comparison.find_ratios(pace, new.run);
        Ok(comparison)
    }

    fn match_settings(&mut self, base: Side<'a>, new: Side<'a>) {
        let measure = self.measure.name;
        let mut unmatched: HashMap<_, _> = base.settings().collect();
        let mut lone = 0;
        for (name, new) in new.settings() {
            let setting = new[0].setting.to_string();
            let Some(base) = unmatched.remove(&name) else {
                lone += 1;
                if trouble(new) == Some(Status::Wrong) {
                    self.faults.push((setting, "it is new, and gives wrong answers".into()));
                }
                continue;
            };
            let troubles = [base, new].map(trouble);
            for (side, status) in ["base", "new"].into_iter().zip(troubles) {
                self.troubles
                    .extend(status.map(|status| (setting.clone(), format!("{side}: {status}"))));
            }
            self.faults.extend(fault(base, new, measure).map(|why| (setting, why)));
            // One wrong answer casts doubt on the speed of the rest.
            let has_values =
                |trials: &[Record]| trials.iter().any(|record| record.sound(measure).is_some());
            if !troubles.contains(&Some(Status::Wrong)) && has_values(base) && has_values(new) {
                let pairs = log_ratios(base, new, measure);
                self.matches.push(Match { base, new, pairs, ratio: None });
            }
        }
        lone += unmatched.len();
        self.warnings.extend((lone > 0).then(|| format!("{lone} settings are on one side only")));
    }

    /// The factor by which the machine's own change of pace would have moved the measure.
    fn change_of_pace(&mut self) -> f64 {
        let probes = self.matches.iter().map(|one| log_ratios(one.base, one.new, PROBE.name));
        let pace = Ratio::of(&probes.collect_vec()).map_or(1.0, |ratio| ratio.estimate());
        self.warnings.extend((pace.ln().abs() > NOTABLE_PACE).then(|| {
            format!("a fixed task took {pace:.2} times as long in the new run: the intervals allow for that")
        }));
        if self.measure.kind == MeasureKind::Rate { pace.recip() } else { pace }
    }

    fn find_ratios(&mut self, pace: f64, run: &Run) {
        let ratio = |matches: &[Match]| {
            Some(Ratio::of(&matches.iter().map(|one| &one.pairs).collect_vec())?.allowing_for(pace))
        };
        for one in &mut self.matches {
            one.ratio = ratio(std::slice::from_ref(one));
        }
        for group in self.matches.chunk_by(|a, b| a.group() == b.group()) {
            self.groups.extend(ratio(group).map(|ratio| (group[0].group(), ratio)));
            self.growths.extend(growths(group, run, self.measure.name));
        }
        self.overall = ratio(&self.matches);
        if self.overall.is_some_and(|ratio| ratio.interval().is_none()) {
            self.warnings.push("one repetition gives no interval".into());
        }
        let unpaired = self.matches.iter().filter(|one| one.ratio.is_none());
        self.troubles.extend(
            unpaired.map(|one| (one.setting().to_string(), "no positive pair of values".into())),
        );
    }
}

impl Match<'_> {
    fn divide_by_units(&mut self) {
        let units: HashMap<_, _> = log_ratios(self.base, self.new, "units").into_iter().collect();
        for (repetition, log_ratio) in &mut self.pairs {
            *log_ratio -= units.get(repetition).unwrap_or(&0.0);
        }
    }

    pub fn setting(&self) -> &Setting {
        &self.new[0].setting
    }

    pub fn group(&self) -> String {
        let Setting { experiment, subject, workload, .. } = self.setting().clone();
        Setting { experiment, subject, workload, params: Default::default() }.to_string()
    }
}

impl Growth {
    fn has_changed(&self) -> bool {
        self.change.abs() >= LEAST_CHANGE && (self.interval[0] > 0.0 || self.interval[1] < 0.0)
    }
}

/// Both sides' fits along each size of one group, wherever there are enough sizes.
fn growths(group: &[Match], run: &Run, measure: &str) -> Vec<Growth> {
    let study = &run.manifest.study;
    let mut found = Vec::new();
    for x in study.roles_of(&group[0].setting().experiment).sizes.keys() {
        let along = |one: &&Match| study.series_of(one.setting(), [x]).to_string();
        let all = group.iter().into_group_map_by(along).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
        let point = |record: &Record| {
            record.setting.params.get(x).and_then(Value::number).zip(record.sound(measure))
        };
        let fit = |(series, matches): (String, Vec<&Match>)| {
            let base = matches.iter().flat_map(|one| one.base).filter_map(point).collect_vec();
            let new = matches.iter().flat_map(|one| one.new).filter_map(point).collect_vec();
            let fits = [Fit::new(&base).ok()?, Fit::new(&new).ok()?];
            let (change, interval) = rise(&fits[0], &fits[1]);
            Some(Growth { series, x: x.clone(), fits, change, interval })
        };
        found.par_extend(all.collect_vec().into_par_iter().filter_map(fit));
    }
    found
}

/// What sets two runs apart, besides the code that they measured.
fn differences(base: &Run, new: &Run) -> Vec<String> {
    let [ours, theirs] = [base, new].map(|run| {
        let manifest = &run.manifest;
        let hardware = manifest.hardware().join(" and ");
        [
            ("hardware", hardware),
            ("seed", manifest.seed.to_string()),
            ("use of threads", manifest.conditions()),
        ]
    });
    let changed = ours.into_iter().zip(theirs).filter(|(a, b)| a != b);
    let mut found =
        changed.map(|(a, b)| format!("the {} differs: {} against {}", a.0, a.1, b.1)).collect_vec();
    if !base.manifest.study.measures_the_same_as(&new.manifest.study) {
        found.push("the studies differ: only the settings that they share are compared".into());
    }
    let inputs = base.manifest.input_files.changed(&new.manifest.input_files);
    found.extend(inputs.iter().map(|name| format!("the input `{name}` differs")));
    let own = [base, new]
        .into_iter()
        .flat_map(|run| run.gaps().into_iter().chain(run.manifest.warnings.clone()));
    found.extend(own.unique());
    found
}

/// Why a setting fails whatever the threshold is, if it does.
fn fault(base: &[Record], new: &[Record], measure: &str) -> Option<String> {
    let count = |trials: &[Record], is_so: &dyn Fn(&Record) -> bool| {
        trials.iter().filter(|r| is_so(r)).count()
    };
    let has_risen = |is_so: &dyn Fn(&Record) -> bool| {
        count(new, is_so) * base.len() > count(base, is_so) * new.len()
    };
    let is_wrong = |record: &Record| record.status == Status::Wrong;
    let is_unsound = |record: &Record| record.status != Status::Ok;
    let lacks_measure = |record: &Record| record.sound(measure).is_none();
    if has_risen(&is_wrong) {
        Some(format!("{} of {} trials now give wrong answers", count(new, &is_wrong), new.len()))
    } else if has_risen(&is_unsound) {
        Some(format!("{} of {} trials no longer succeed", count(new, &is_unsound), new.len()))
    } else if count(new, &lacks_measure) == new.len() && count(base, &lacks_measure) < base.len() {
        Some(format!("it no longer has a `{measure}`"))
    } else {
        None
    }
}
