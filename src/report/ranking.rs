//! Subjects on the same inputs, fastest first, with the regret of those that are learners.

use itertools::Itertools;
use shiftbench_growth::internal::{Ratio, brief, duration};
use shiftbench_learn::EngineKind;

use super::measurements::{log_ratios, mean_of, trouble, values_of};
use super::{Columns, TextTable};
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
    score: Option<Score>,
}

/// What the points that a learner played were paid. Every learner has that, whatever its rule.
#[derive(Clone, Copy)]
struct Score {
    payoff: f64,
    /// Known if any of the competing subjects has the optimum.
    regret: Option<f64>,
    /// The inputs are the same, so the order by regret is that by payoff.
    rank: usize,
}

impl Score {
    fn of(trials: &[Record], competitors: &[&[Record]]) -> Option<Self> {
        let mean = |trials: &[Record], measure| {
            Some(mean_of(trials, measure).filter(|_| trouble(trials).is_none())?.mean)
        };
        let payoff = mean(trials, "payoff")?;
        let optimum = competitors.iter().find_map(|competitor| mean(competitor, "optimum"));
        let better = competitors
            .iter()
            .filter(|competitor| mean(competitor, "payoff").is_some_and(|other| other > payoff));
        Some(Self {
            payoff,
            regret: optimum.map(|optimum| optimum - payoff),
            rank: 1 + better.count(),
        })
    }
}

impl<'a> RankedSubject<'a> {
    pub fn all(run: &'a Run) -> Vec<Self> {
        let group = |trials: &[Record]| {
            let Record { setting, unit, .. } = &trials[0];
            (Setting { subject: unit.clone(), ..setting.clone() }).to_string()
        };
        let groups = run.by_setting().enumerate().into_group_map_by(|(_, trials)| group(trials));
        let groups = groups.into_values().filter(|competitors| competitors.len() > 1);
        let in_order = groups.sorted_by_key(|competitors| competitors[0].0);
        in_order.flat_map(|group| Self::rank(group.into_iter().map(|(_, trials)| trials))).collect()
    }

    fn rank(competitors: impl Iterator<Item = &'a [Record]>) -> Vec<Self> {
        // The geometric mean, as the ratios are, so that the order agrees with them.
        let typical = |trials: &[Record]| {
            let logs = values_of(trials, "time").into_iter().map(f64::ln);
            if trouble(trials).is_some() {
                f64::INFINITY
            } else {
                logs.sum::<f64>() / trials.len() as f64
            }
        };
        let competitors =
            competitors.sorted_by(|a, b| typical(a).total_cmp(&typical(b))).collect_vec();
        let place = |(rank, trials): (usize, &&'a [Record])| {
            let setting = &trials[0].setting;
            let is_sound = trouble(trials).is_none();
            let is_checked = trials.iter().all(|record| record.sound("checked") == Some(1.0));
            let ratio = Ratio::of(&[log_ratios(competitors[0], trials, "time")]);
            Self {
                setting,
                rank: is_sound.then_some(rank),
                time: mean_of(trials, "time").filter(|_| is_sound).map(|time| time.mean),
                ratio: ratio.filter(|_| is_sound && rank > 1),
                answers: match trouble(trials) {
                    Some(status) => status.to_string(),
                    None if is_checked => "right".into(),
                    None if setting.subject == EngineKind::REFERENCE => "the reference".into(),
                    None => "not checked".into(),
                },
                score: Score::of(trials, &competitors),
            }
        };
        (1..).zip(&competitors).map(place).collect()
    }

    fn with_settings(mut table: Columns<&Self>) -> Columns<&Self> {
        table
            .text("experiment", |one| &one.setting.experiment)
            .text("workload", |one| &one.setting.workload)
            .text("parameters", |one| &one.setting.params)
            .text("subject", |one| &one.setting.subject);
        table
    }

    pub fn table(all: &[Self]) -> TextTable {
        let regret = |one: &Self| one.score?.regret;
        let mut table = Self::with_settings(Columns::of_first(all.iter()));
        table
            .text("rank", |one| one.rank.map_or("not ranked".into(), |rank| rank.to_string()))
            .optional("time", |one| one.time.map(duration))
            .optional("over the fastest", |one| one.ratio)
            .text("answers", |one| &one.answers);
        if all.iter().any(|one| regret(one).is_some()) {
            table.optional("regret", |one| regret(one).map(brief));
            table.optional("rank by regret", |one| Some(one.score?.rank));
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
            .number("payoff", |one| Some(one.score?.payoff))
            .number("regret", |one| one.score?.regret)
            .optional("regret_rank", |one| Some(one.score?.rank))
            .finish()
    }
}
