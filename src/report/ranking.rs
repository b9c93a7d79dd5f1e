//! Subjects on the same inputs, fastest first, with the regret of those that are learners.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_growth::internal::{Pairs, Ratio, brief, duration, ranged};
use shiftbench_learn::EngineKind;

use super::TextTable;
use super::measurements::{mean_of, values_of};
use crate::harness::{Record, Run, Setting, Status};

/// One subject among those that compete with it.
pub(crate) struct RankedSubject<'a> {
    pub setting: &'a Setting,
    /// `None` unless every one of its trials succeeded.
    pub rank: Option<usize>,
    pub time: Option<f64>,
    /// Its time over the fastest's.
    pub ratio: Option<Ratio>,
    /// Whether its answers were checked, or why it is not ranked.
    pub answers: String,
    pub score: Option<Score>,
}

/// What the points that a learner played were paid. Every learner has that, whatever its rule.
#[derive(Clone, Copy)]
pub(crate) struct Score {
    pub payoff: f64,
    /// Known if any of the competing subjects has the optimum.
    pub regret: Option<f64>,
    /// The inputs are the same, so the order by regret is that by payoff.
    pub rank: usize,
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

/// The logarithm of `new` over `base` in each repetition that both have.
pub(super) fn pair(base: &[Record], new: &[Record], measure: &str) -> Pairs {
    let value =
        |record: &Record| Some((record.repetition, record.sound(measure).filter(|&v| v > 0.0)?));
    let before: HashMap<_, _> = base.iter().filter_map(value).collect();
    let log = |(block, after): (usize, f64)| Some((block, (after / before.get(&block)?).ln()));
    new.iter().filter_map(value).filter_map(log).collect()
}

/// What went wrong with some trials. A wrong answer is named before anything else.
pub(super) fn trouble(trials: &[Record]) -> Option<Status> {
    let statuses = trials.iter().map(|record| record.status).filter(|&status| status != Status::Ok);
    statuses.min_by_key(|&status| status != Status::Wrong)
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
        in_order
            .flat_map(|competitors| {
                Self::rank(competitors.into_iter().map(|competitor| competitor.1))
            })
            .collect()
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
            if let Some(status) = trouble(trials) {
                return Self {
                    setting,
                    rank: None,
                    time: None,
                    ratio: None,
                    answers: status.to_string(),
                    score: None,
                };
            }
            let is_checked = trials.iter().all(|record| record.sound("checked") == Some(1.0));
            let is_reference = setting.subject == EngineKind::REFERENCE;
            let unchecked = if is_reference { "the reference" } else { "not checked" };
            Self {
                setting,
                rank: Some(rank),
                time: mean_of(trials, "time").map(|time| time.mean),
                ratio: Ratio::of(&[pair(competitors[0], trials, "time")]).filter(|_| rank > 1),
                answers: if is_checked { "right" } else { unchecked }.into(),
                score: Score::of(trials, &competitors),
            }
        };
        (1..).zip(&competitors).map(place).collect()
    }

    pub fn table(ranking: &[Self]) -> TextTable {
        let names = ["experiment", "workload", "parameters", "subject", "rank", "time"];
        let has_regret =
            ranking.iter().any(|place| place.score.is_some_and(|score| score.regret.is_some()));
        let scores = ["regret", "rank by regret"].into_iter().filter(|_| has_regret);
        let mut table =
            TextTable::new(names.into_iter().chain(["over the fastest", "answers"]).chain(scores));
        table.fill(ranking.iter(), |Self { setting, rank, time, ratio, answers, score }| {
            let rank = rank.map_or("not ranked".into(), |rank| rank.to_string());
            let ratio = ratio.map(|ratio| ranged(ratio.estimate(), ratio.interval(), brief));
            let time = time.map(duration).unwrap_or_default();
            let ratio = ratio.unwrap_or_default();
            let Setting { experiment, workload, params, subject } = (*setting).clone();
            let scores = [
                score.and_then(|score| score.regret).map(brief),
                score.map(|score| score.rank.to_string()),
            ];
            let mut row = vec![
                experiment,
                workload,
                params.to_string(),
                subject,
                rank,
                time,
                ratio,
                answers.clone(),
            ];
            row.extend(scores.into_iter().filter(|_| has_regret).map(Option::unwrap_or_default));
            row
        });
        table
    }
}
