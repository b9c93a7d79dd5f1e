//! Two runs, or two subjects or builds of one run, paired trial by trial.

mod output;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use shiftbench_base::{Params, Result, Value, ensure, parallel};
use shiftbench_growth::Fit;
use shiftbench_growth::internal::{Pairs, Ratio, rise};

use super::measurements::{log_ratios, trouble, values_of};
use crate::harness::{BUILD, Measure, MeasureKind, PROBE, Record, Run, Setting, Status, Study};

/// A change of exponent that is less than this is not called one, however sure it is.
const LEAST_CHANGE: f64 = 0.1;
/// A change in the machine's pace is pointed out from this size on, in its logarithm.
const NOTABLE_PACE: f64 = 0.03;

/// The measures that are compared when none is named.
const CPU_TIME: &str = "time";
const WALL_TIME: &str = "wall_seconds";
/// What messages call the two sides.
const SIDES: [&str; 2] = ["base", "new"];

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
    /// The factor by which the machine's own change of pace would have moved the measure.
    pace: f64,
    growths: Vec<Growth>,
    /// Settings that have no ratio or only part of one, and why.
    troubles: Vec<(String, String)>,
    /// Each setting that fails any gate, with why it does.
    pub(super) faults: Vec<String>,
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
}

impl<'a> Comparison<'a> {
    /// Compares the sides by a measure, or else by both CPU time and wall time. A change that waits
    /// shows only in the one, and a change that uses more threads only in the other.
    pub fn new(base: Side<'a>, new: Side<'a>, measure: Option<&'a str>) -> Result<Self> {
        let mut comparison = Self::by(base, new, measure.unwrap_or(CPU_TIME))?;
        if measure.is_none()
            && let Ok(mut wall) = Self::by(base, new, WALL_TIME)
        {
            // `time` is per unit, and one side may make more units than the other in a trial.
            wall.matches.iter_mut().for_each(Match::divide_by_units);
            comparison.wall = Some(Box::new(wall));
        }
        Ok(comparison)
    }

    /// This comparison, and the one by wall time if there is one.
    pub(super) fn each_measure(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.wall.as_deref())
    }

    /// The matches of each experiment, subject and workload.
    pub(super) fn groups(&self) -> impl Iterator<Item = &[Match<'a>]> {
        self.matches.chunk_by(|a, b| a.group() == b.group())
    }

    /// `None` if no pair of their trials has positive values.
    pub(super) fn ratio(&self, matches: &[Match]) -> Option<Ratio> {
        let pairs = matches.iter().map(|one| &one.pairs).collect_vec();
        Some(Ratio::of(&pairs)?.allowing_for(self.pace))
    }

    fn by(base: Side<'a>, new: Side<'a>, measure: &'a str) -> Result<Self> {
        let study = &new.run.manifest.study;
        let measured =
            |run: &'a Run| run.records.iter().find(|r| r.measures.get(measure).is_some());
        let experiment = measured(new.run).map_or("", |record| &record.setting.experiment);
        let mut found = Self {
            measure: study.measure(experiment, measure),
            matches: Vec::new(),
            pace: 1.0,
            growths: Vec::new(),
            troubles: Vec::new(),
            faults: Vec::new(),
            warnings: differences(base.run, new.run),
            wall: None,
        };
        found.match_settings(base, new);
        let is_sound = |record: &Record| record.status == Status::Ok;
        let is_known = measured(base.run).or(measured(new.run)).is_some();
        let has_findings = found.matches.len() + found.troubles.len() + found.faults.len() > 0;
        ensure!(
            has_findings && (is_known || !new.run.records.iter().any(is_sound)),
            "the two sides share no setting with a `{measure}`"
        );
        if found.faults.is_empty() && !new.settings().flat_map(|(_, all)| all).any(is_sound) {
            found.faults.push("the new side: none of its trials succeeded".into());
        }
        // Within a run, competing subjects are interleaved. Two runs met different loads, which no
        // pairing undoes.
        if base.run.records != new.run.records && found.measure.is_timed {
            found.allow_for_pace();
        }
        if found.ratio(&found.matches).is_some_and(|ratio| ratio.interval().is_none()) {
            found.warnings.push("one repetition gives no interval".into());
        }
        for one in found.matches.iter().filter(|one| one.pairs.is_empty()) {
            found.troubles.push((one.setting().to_string(), "no positive pair of values".into()));
        }
        found.growths = found.groups().map(|group| growths(group, study, measure)).concat();
        Ok(found)
    }

    fn match_settings(&mut self, base: Side<'a>, new: Side<'a>) {
        let measure = self.measure.name;
        let mut unmatched: HashMap<_, _> = base.settings().collect();
        let mut lone = 0;
        for (name, new) in new.settings() {
            let setting = &new[0].setting;
            let Some(base) = unmatched.remove(&name) else {
                lone += 1;
                if trouble(new) == Some(Status::Wrong) {
                    self.faults.push(format!("{setting}: it is new, and gives wrong answers"));
                }
                continue;
            };
            let troubles = [base, new].map(trouble);
            for (side, status) in SIDES.into_iter().zip(troubles) {
                let status = status.map(|status| format!("{side}: {status}"));
                self.troubles.extend(status.map(|status| (setting.to_string(), status)));
            }
            self.faults.extend(fault(base, new, measure).map(|why| format!("{setting}: {why}")));
            // One wrong answer casts doubt on the speed of the rest.
            let has_values =
                [base, new].iter().all(|trials| !values_of(trials, measure).is_empty());
            if has_values && !troubles.contains(&Some(Status::Wrong)) {
                self.matches.push(Match { base, new, pairs: log_ratios(base, new, measure) });
            }
        }
        lone += unmatched.len();
        self.warnings.extend((lone > 0).then(|| format!("{lone} settings are on one side only")));
        // A missing trial might have shown anything, so a gate cannot pass without it.
        for (name, side) in SIDES.into_iter().zip([base, new]) {
            for due in side.run.backlog().iter().filter(|due| side.name(&due.setting).is_some()) {
                let lack = format!("the {name} side lacks {} of its trials", due.trials.len());
                self.faults.push(format!("{}: {lack}", due.setting));
            }
        }
    }

    fn allow_for_pace(&mut self) {
        let probes = self.matches.iter().map(|one| log_ratios(one.base, one.new, PROBE.name));
        let pace = Ratio::of(&probes.collect_vec()).map_or(1.0, |ratio| ratio.estimate());
        self.warnings.extend((pace.ln().abs() > NOTABLE_PACE).then(|| {
            format!("a fixed task took {pace:.2} times as long in the new run: the intervals allow for that")
        }));
        self.pace = if self.measure.kind == MeasureKind::Rate { pace.recip() } else { pace };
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

    fn group(&self) -> Setting {
        Setting { params: Params::default(), ..self.setting().clone() }
    }
}

impl Growth {
    fn has_changed(&self) -> bool {
        self.change.abs() >= LEAST_CHANGE && (self.interval[0] > 0.0 || self.interval[1] < 0.0)
    }
}

/// Both sides' fits along each size of one group, wherever there are enough sizes.
fn growths(group: &[Match], study: &Study, measure: &str) -> Vec<Growth> {
    let mut all = BTreeMap::<_, [Vec<(f64, f64)>; 2]>::new();
    let sizes = &study.roles_of(&group[0].setting().experiment).sizes;
    for (x, one) in sizes.keys().cartesian_product(group) {
        let size = |record: &Record| record.setting.params.get(x).and_then(Value::number);
        let point = |record: &Record| size(record).zip(record.sound(measure));
        let series = study.series_of(one.setting(), [x]).to_string();
        let [base, new] = all.entry((x, series)).or_default();
        base.extend(one.base.iter().filter_map(point));
        new.extend(one.new.iter().filter_map(point));
    }
    let growths = parallel::map(all, |((x, series), [base, new])| {
        let fits = [Fit::new(&base).ok()?, Fit::new(&new).ok()?];
        let (change, interval) = rise(&fits[0], &fits[1]);
        Some(Growth { series, x: x.clone(), fits, change, interval })
    });
    growths.into_iter().flatten().collect()
}

/// What sets two runs apart, besides the code that they measured.
fn differences(base: &Run, new: &Run) -> Vec<String> {
    let manifests @ [ours, theirs] = [&base.manifest, &new.manifest];
    let aspects = [
        ("hardware", manifests.map(|own| own.hardware().join(" and "))),
        ("seed", manifests.map(|own| own.seed.to_string())),
        ("use of threads", manifests.map(|own| own.conditions())),
    ];
    let mut found = Vec::new();
    for (what, [base, new]) in aspects {
        found.extend((base != new).then(|| format!("the {what} differs: {base} against {new}")));
    }
    if !ours.study.measures_the_same_as(&theirs.study) {
        found.push("the studies differ: only the settings that they share are compared".into());
    }
    let inputs = ours.changed_inputs(theirs);
    found.extend(inputs.iter().map(|name| format!("the input `{name}` differs")));
    for run in [base, new] {
        found.extend(run.gaps());
        found.extend_from_slice(&run.manifest.warnings);
    }
    found.into_iter().unique().collect()
}

/// Why a setting fails whatever the threshold is, if it does.
fn fault(base: &[Record], new: &[Record], measure: &str) -> Option<String> {
    let rise = |is_bad: fn(Status) -> bool, what: &str| {
        let [before, now] = [base, new].map(|all| all.iter().filter(|r| is_bad(r.status)).count());
        let has_risen = now * base.len() > before * new.len();
        has_risen.then(|| format!("{now} of {} trials {what}", new.len()))
    };
    let is_lost = values_of(new, measure).is_empty() && !values_of(base, measure).is_empty();
    rise(|status| status == Status::Wrong, "now give wrong answers")
        .or_else(|| rise(|status| status != Status::Ok, "no longer succeed"))
        .or_else(|| is_lost.then(|| format!("it no longer has a `{measure}`")))
}
