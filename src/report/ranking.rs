//! Subjects on the same inputs, fastest first, with the regret of those that are learners.

use shiftbench_base::sorting::sorted_by;
use shiftbench_growth::internal::{Ratio, brief, duration};
use shiftbench_learn::EngineKind;

use super::measurements::{log_ratios, mean_of, trouble, values_of};
use super::{Columns, TextTable, in_groups};
use crate::harness::{Record, Run, Setting};

/// One subject among those that compete with it.
pub(crate) struct RankedSubject<'a> {
    setting: &'a Setting,
    /// `None` unless every one of its trials succeeded.
    rank: Option<usize>,
    time: Option<f64>,
    /// Its time over the fastest's.
    ratio: Option<Ratio>,
    /// Whether its answers were checked, or why it is not ranked.
    answers: String,
    /// What the points that a learner played were paid. Every learner has that, whatever its rule.
    payoff: Option<f64>,
    /// Known if any of the competing subjects has the optimum.
    regret: Option<f64>,
    /// The inputs are the same, so the order by regret is that by payoff.
    regret_rank: Option<usize>,
}

/// A measure's mean over some trials, if they all succeeded.
fn sound_mean(trials: &[Record], measure: &str) -> Option<f64> {
    Some(mean_of(trials, measure).filter(|_| trouble(trials).is_none())?.mean)
}

/// The logarithm of the geometric mean, as the ratios are, so that the order agrees with them.
fn log_time(trials: &[Record]) -> f64 {
    let total: f64 = values_of(trials, "time").into_iter().map(f64::ln).sum();
    if trouble(trials).is_some() { f64::INFINITY } else { total / trials.len() as f64 }
}

impl<'a> RankedSubject<'a> {
    pub fn all(run: &'a Run) -> Vec<Self> {
        let inputs = |trials: &&[Record]| {
            let Record { setting, unit, .. } = &trials[0];
            (Setting { subject: unit.clone(), ..setting.clone() }).to_string()
        };
        let groups = in_groups(run.by_setting(), inputs).into_iter();
        groups.filter(|competitors| competitors.len() > 1).flat_map(Self::rank).collect()
    }

    fn rank(competitors: Vec<&'a [Record]>) -> Vec<Self> {
        let competitors = sorted_by(competitors, |trials| log_time(trials));
        let all =
            |measure| competitors.iter().filter_map(move |trials| sound_mean(trials, measure));
        let place = |(rank, trials): (usize, &&'a [Record])| {
            let setting = &trials[0].setting;
            let is_sound = trouble(trials).is_none();
            let is_checked = trials.iter().all(|record| record.sound("checked") == Some(1.0));
            let ratio = Ratio::of(&[log_ratios(competitors[0], trials, "time")]);
            let payoff = sound_mean(trials, "payoff");
            Self {
                setting,
                rank: is_sound.then_some(rank),
                time: sound_mean(trials, "time"),
                ratio: ratio.filter(|_| is_sound && rank > 1),
                answers: match trouble(trials) {
                    Some(status) => status.to_string(),
                    None if is_checked => "right".into(),
                    None if setting.subject == EngineKind::REFERENCE => "the reference".into(),
                    None => "not checked".into(),
                },
                payoff,
                regret: all("optimum").next().zip(payoff).map(|(optimum, own)| optimum - own),
                regret_rank: payoff
                    .map(|own| 1 + all("payoff").filter(|&other| other > own).count()),
            }
        };
        (1..).zip(&competitors).map(place).collect()
    }

    fn with_settings(table: Columns<&Self>) -> Columns<&Self> {
        table
            .text("experiment", |one| &one.setting.experiment)
            .text("workload", |one| &one.setting.workload)
            .text("parameters", |one| &one.setting.params)
            .text("subject", |one| &one.setting.subject)
    }

    pub fn table(all: &[Self]) -> TextTable {
        let mut table = Self::with_settings(Columns::of_first(all.iter()))
            .text("rank", |one| one.rank.map_or("not ranked".into(), |rank| rank.to_string()))
            .optional("time", |one| one.time.map(duration))
            .optional("over the fastest", |one| one.ratio)
            .text("answers", |one| &one.answers);
        if all.iter().any(|one| one.regret.is_some()) {
            table = table.optional("regret", |one| one.regret.map(brief));
            table = table.optional("rank by regret", |one| one.regret_rank);
        }
        table.finish()
    }

    /// `ranking.csv`.
    pub(super) fn csv(all: &[Self]) -> TextTable {
        Self::with_settings(Columns::of(all))
            .optional("rank", |one| one.rank)
            .number("time", |one| one.time)
            .number("ratio", |one| Some(one.ratio?.estimate()))
            .interval("ratio", |one| one.ratio?.interval())
            .text("answers", |one| &one.answers)
            .number("payoff", |one| one.payoff)
            .number("regret", |one| one.regret)
            .optional("regret_rank", |one| one.regret_rank)
            .finish()
    }
}
