//! What a run's trials say, and the tables of their verdicts, fits and forecasts.

use itertools::Itertools;
use shiftbench_base::{Result, parallel};

use super::answer::Answer;
use super::frontier::Contest;
use super::history::Timeline;
use super::judgement::Judgement;
use super::models::Modelled;
use super::profile::{Profiled, missing_symbols};
use super::ranking::RankedSubject;
use super::scaling::Scaling;
use super::{Columns, TextTable, measurements};
use crate::harness::{INSTRUCTIONS, Run, Status, StudyClaim};

pub(crate) struct Findings<'a> {
    pub run: &'a Run,
    pub judgements: Vec<Judgement<'a>>,
    pub models: Vec<Modelled<'a>>,
    pub scalings: Vec<Scaling<'a>>,
    pub profiles: Vec<Profiled<'a>>,
    pub contests: Vec<Contest<'a>>,
    pub ranking: Vec<RankedSubject<'a>>,
    pub timeline: Option<Timeline<'a>>,
    pub answers: Vec<Answer>,
    /// Reasons to doubt the rest.
    pub warnings: Vec<String>,
}

impl<'a> Findings<'a> {
    pub fn new(run: &'a Run) -> Result<Self> {
        let study = &run.manifest.study;
        let mut possible = Vec::new();
        for claim in &study.claims {
            let measures = claim.measures.iter().filter(|measure| can_judge(run, claim, measure));
            possible.extend(measures.map(|measure| (claim, measure)));
        }
        let models = parallel::try_map(study.joint_models(), |own| Modelled::all(run, &own))?;
        let profiles = parallel::try_map(&study.profiles, |request| Profiled::new(run, request))?;
        let judgements = parallel::try_map(possible, |(claim, measure)| {
            let mut judgement = Judgement::new(run, claim, measure)?;
            profiles.iter().for_each(|profile| profile.overrule(&mut judgement));
            Ok(judgement)
        })?;
        let timeline = Timeline::new(run)?;
        let mut warnings = warnings(run);
        if timeline.as_ref().is_some_and(Timeline::is_unfinished) {
            warnings.push("the search is unfinished: repeat its command to resume it".into());
        }
        let findings = Self {
            run,
            judgements,
            models: models.into_iter().flatten().collect(),
            scalings: Scaling::all(run),
            profiles,
            contests: study.frontiers.iter().flat_map(|own| Contest::all(run, own)).collect(),
            ranking: RankedSubject::all(run),
            timeline,
            answers: Vec::new(),
            warnings,
        };
        Ok(Self { answers: Answer::all(&findings)?, ..findings })
    }

    /// The names of the claims that are not judged on every measure that they name.
    pub fn unjudged_claims(&self) -> Vec<String> {
        unjudged(self.run).map(|claim| claim.id.clone()).collect()
    }

    /// The tables that a terminal shows besides the answers, with their headings.
    pub fn headlines(&self) -> Vec<(&'static str, TextTable)> {
        if self.timeline.is_some() {
            return Vec::new();
        }
        let of_functions = self.profiles.iter().filter(|profile| profile.is_of_functions);
        let mut tables = vec![
            ("Scaling", Scaling::table(&self.scalings)),
            ("Functions", Profiled::growths(of_functions.collect())),
        ];
        if !self.run.manifest.study.asks_questions() {
            tables.push(("Which to use", Contest::table(&self.contests)));
        }
        // For a study that asks no question, the means themselves are the findings.
        let is_bare =
            self.judgements.is_empty() && tables.iter().all(|(_, table)| table.rows.is_empty());
        tables.extend(is_bare.then(|| ("Measurements", measurements::means(self.run))));
        if is_bare || !self.run.manifest.study.programs.is_empty() {
            tables.push(("Ranking", RankedSubject::table(&self.ranking)));
        }
        tables.push(("Trials that did not succeed", measurements::troubles(self.run)));
        tables.retain(|(_, table)| !table.rows.is_empty());
        tables
    }

    pub(super) fn verdicts(&self) -> TextTable {
        Columns::of(&self.judgements)
            .text("claim", |one| &one.claim.id)
            .text("measure", |one| one.measure.name)
            .text("verdict", |one| one.verdict)
            .text("rule", |one| &one.claim.rule)
            .text("x", |one| &one.claim.x)
            .text("evidence", |one| one.evidence.lines(one.claim).join("; "))
            .text("reason", |one| &one.reason)
            .text("control", |one| one.claim.control)
            .optional("verdict_without_degree", |one| Some(one.evidence.without_degree()?.verdict))
            .finish()
    }

    /// Every forecast but the controls', which are meant to miss.
    pub(super) fn forecasts(&self, show: fn(f64) -> String) -> TextTable {
        let of_claims = self.judgements.iter().filter(|one| !one.claim.control).flat_map(|one| {
            let maker = (&one.claim.id, &one.claim.experiment, one.measure.name);
            one.evidence.frozen().map(move |(series, _, forecast)| (maker, series, forecast))
        });
        let of_models = self.models.iter().flat_map(|one| {
            let maker = (&one.request.id, &one.request.experiment, one.measure.name);
            one.forecasts.iter().map(move |forecast| (maker, &one.series, forecast))
        });
        Columns::of(of_claims.chain(of_models))
            .text("experiment", |((_, experiment, _), ..)| experiment)
            .text("measure", |((.., measure), ..)| measure)
            .text("sizes", |(.., own)| {
                own.names
                    .iter()
                    .zip(&own.sizes)
                    .map(|(name, size)| format!("{name}={size}"))
                    .join(",")
            })
            .text("predicted", |(.., forecast)| show(forecast.predicted))
            .text("low", |(.., forecast)| show(forecast.interval[0]))
            .text("high", |(.., forecast)| show(forecast.interval[1]))
            .text("measured", |(.., forecast)| show(forecast.measured.mean))
            .text("ratio", |(.., forecast)| show(forecast.ratio()))
            .text("made_by", |((id, ..), ..)| id)
            .text("series", |(_, series, _)| &series.label)
            .finish()
    }

    pub(super) fn fits(&self) -> TextTable {
        let fits = self.judgements.iter().flat_map(|one| {
            one.evidence.series.iter().filter_map(move |series| Some((one, series, series.fit()?)))
        });
        Columns::of(fits)
            .text("claim", |(judgement, ..)| &judgement.claim.id)
            .text("measure", |(judgement, ..)| judgement.measure.name)
            .text("series", |(_, series, _)| &series.label)
            .text("law", |(.., fit)| fit.law)
            .text("exponent", |(.., fit)| format!("{:.4}", fit.exponent))
            .text("exponent_low", |(.., fit)| format!("{:.4}", fit.exponent_interval[0]))
            .text("exponent_high", |(.., fit)| format!("{:.4}", fit.exponent_interval[1]))
            .text("polynomial_lead", |(.., fit)| format!("{:.4}", fit.polynomial_lead))
            .text("sizes", |(.., fit)| fit.sizes)
            .text("trials", |(_, series, _)| series.trials().len())
            .text("outliers", |(.., fit)| fit.outliers)
            .finish()
    }
}

/// A run that had no way to count instructions has said so once, and gives no verdict on them.
fn can_judge(run: &Run, claim: &StudyClaim, measure: &str) -> bool {
    let is_needed = measure == INSTRUCTIONS.name
        || claim.rule.other_measure().is_some_and(|other| other == INSTRUCTIONS.name);
    let is_counted = run.manifest.study.roles_of(&claim.experiment).counts_instructions;
    !is_needed || (is_counted && run.manifest.instructions_from.is_some())
}

fn unjudged(run: &Run) -> impl Iterator<Item = &StudyClaim> {
    let claims = run.manifest.study.claims.iter();
    claims.filter(|claim| !claim.measures.iter().all(|measure| can_judge(run, claim, measure)))
}

/// Reasons to doubt what a run shows.
fn warnings(run: &Run) -> Vec<String> {
    let study = &run.manifest.study;
    let hardware = run.manifest.hardware();
    let mut warnings = Vec::from_iter(run.gaps());
    if hardware.len() > 1 {
        let consequence = match run.main_cpu() {
            Some(main) => {
                format!("only the times from {main} are used, and summary.csv has those of each")
            }
            None => "mean times mix them and no verdict on time is given".into(),
        };
        warnings.push(format!(
            "the trials ran on different CPUs ({}), so {consequence}",
            hardware.join("; ")
        ));
    }
    let unsound = run.records.iter().filter(|record| record.status != Status::Ok).count();
    let all = run.records.len();
    warnings.extend((unsound > 0).then(|| format!("{unsound} of {all} trials did not succeed")));
    warnings.extend(missing_symbols(run));
    warnings.extend(run.manifest.warnings.clone());
    if run.manifest.study_as_run.is_some() {
        warnings.push(
            "the claims, models or figures were edited after the trials were measured".into(),
        );
    }
    for StudyClaim { id, experiment, .. } in unjudged(run) {
        let warning = format!("`{id}` is not judged on instructions, since this run counted none");
        warnings.extend((!study.roles_of(experiment).counts_instructions).then_some(warning));
    }
    let uncounted = run.records.iter().find(|r| r.status == Status::Ok && !r.message.is_empty());
    warnings.extend(uncounted.map(|record| format!("{}: {}", record.setting, record.message)));
    warnings
}
