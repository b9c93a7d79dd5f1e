//! Gathers the series that a claim's rule needs, and has the rule judge them.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_base::{Result, Value, invalid};
use shiftbench_growth::internal::{Affine, DegreeTest, Formula, beats, within};
use shiftbench_growth::{Ruling, Series, Verdict};

use super::Evidence;
use crate::harness::{
    Better, Criterion, Experiment, INSTRUCTIONS, Measure, MeasureKind, Record, Run, Setting,
    Status, StudyClaim,
};
use crate::report::series::{gather, includes_start_up, per_unit, series_of, value_label};

/// The trials that a claim is about, and how a value is read from each.
struct Source<'a> {
    run: &'a Run,
    claim: &'a StudyClaim,
    measure: Measure<'a>,
    part: Experiment,
    divisor: Option<Formula>,
}

/// What a claim's rule says of one measure, by the trials that are present.
pub(super) fn judge(run: &Run, claim: &StudyClaim, measure: Measure) -> Result<(Ruling, Evidence)> {
    let part = run.manifest.study.part(&claim.experiment, &claim.only)?;
    let divisor = claim.divided_by.as_deref().map(Formula::parse).transpose()?;
    let source = Source { run, claim, measure, part, divisor };
    match &claim.rule {
        Criterion::Beats { by, better, worse, gain } => {
            source.judge_lead(by, [better, worse], gain.unwrap_or(0.0))
        }
        Criterion::Within(range) => {
            let series = source.series(&source.part);
            let ruling = of_each(&series, series.iter().map(|own| within(own, *range)).collect());
            Ok((ruling, Evidence { series, ..Evidence::default() }))
        }
        Criterion::StatedDegree => Ok(source.judge_degree()),
        Criterion::AffineIn(other) => Ok(source.judge_line(other)),
        _ => source.judge_growth(),
    }
}

impl Source<'_> {
    /// The measure, over `divided_by` if the claim has that.
    fn value(&self, record: &Record) -> Option<f64> {
        let divisor = self.divisor.as_ref().map(|own| own.positive_at(&record.setting.params));
        Some(record.measures.get(self.measure.name)? / divisor.unwrap_or(Ok(1.0)).ok()?)
    }

    fn gather(&self, part: &Experiment, value: impl Fn(&Record) -> Option<f64>) -> Vec<Series> {
        gather(self.run, part, &self.claim.x, self.measure.name, &value)
    }

    fn series(&self, part: &Experiment) -> Vec<Series> {
        let mut all = self.gather(part, |record| self.value(record));
        all.iter_mut().for_each(|series| series.divisor = self.divisor.clone());
        all
    }

    fn judge_growth(&self) -> Result<(Ruling, Evidence)> {
        let rule = &self.claim.rule;
        let (series, references) = self.series_and_references()?;
        let is_of_costs =
            rule.needs_costs() || !self.claim.means.unwrap_or(self.is_signed(&series));
        let includes_start_up = includes_start_up(self.run, &self.part, self.measure);
        let fit = |series: Series| {
            let series = if is_of_costs { series.fitted() } else { series.fitted_to_means() };
            if includes_start_up { series.including_start_up() } else { series }
        };
        let series = series.into_iter().map(fit).collect_vec();
        let references = references.into_iter().map(Series::fitted).collect_vec();

        let judge = |series: &[Series], reference| {
            let claim = rule.claim(self.claim.degree_of(self.measure.name), reference);
            let claim =
                claim.ok_or_else(|| invalid!("the rule `{rule}` has nothing to compare with"))?;
            claim.judge_trials_present(series)
        };
        let mut ruling = if references.is_empty() {
            judge(&series, None)?
        } else {
            // The yardstick has one series for each of a subject's, and they come in the same order.
            let pairs = series.chunks(1).zip(references.iter().cycle());
            let rulings = pairs.map(|(own, reference)| judge(own, Some(reference)));
            of_each(&series, rulings.try_collect()?)
        };
        let is_counted_once = self.measure.name == INSTRUCTIONS.name && !self.part.instructions;
        if is_counted_once && ruling.verdict == Verdict::Inconclusive {
            ruling.reason +=
                " Repetitions add counts only if the experiment has `instructions = true`.";
        }
        Ok((ruling, Evidence { series, references, is_of_costs, ..Evidence::default() }))
    }

    /// Whether the measure can take values that no cost has. A clock that is too coarse reads 0,
    /// and a fit of costs leaves that out.
    fn is_signed(&self, series: &[Series]) -> bool {
        let mut values = series.iter().flat_map(Series::trials).map(|(_, value)| *value);
        self.measure.kind == MeasureKind::Signed
            || values.any(|value| value < 0.0 || (value == 0.0 && !self.measure.is_timed))
    }

    fn series_and_references(&self) -> Result<(Vec<Series>, Vec<Series>)> {
        Ok(match &self.claim.rule {
            Criterion::KeepsPaceWith(name) => {
                let [others, yardstick] = self.run.manifest.study.split_off(self.claim, name)?;
                let mut references = self.series(&yardstick);
                for series in references.iter_mut().filter(|series| series.label != *name) {
                    series.label = format!("{name}, {}", series.label);
                }
                (self.series(&others), references)
            }
            rule if let Some(other) = rule.other_measure() => {
                let references = series_of(self.run, &self.part, &self.claim.x, other);
                (self.series(&self.part), of_measure(references, other))
            }
            _ => (self.series(&self.part), Vec::new()),
        })
    }

    fn judge_degree(&self) -> (Ruling, Evidence) {
        let StudyClaim { x, forecast, experiment, measures, .. } = self.claim;
        let degree = self.claim.degree_of(self.measure.name).unwrap_or_default();
        let forecast = forecast.filter(|_| measures[0] == self.measure.name);
        let mut evidence = of_costs(self.series(&self.part));
        let series = &evidence.series;
        let tests = series.iter().map(|own| DegreeTest::new(own, degree, forecast)).collect_vec();
        let ruling = of_tests(series, &tests, |test| &test.ruling);
        evidence.degree_tests = tests.into_iter().map(Result::ok).collect();

        let name = per_unit(self.run, experiment, self.measure, self.measure.name);
        let formulas = evidence.frozen().map(|(own, model, _)| {
            let formula = format!("{name} ≈ {}", model.expression(x, self.measure.unit));
            if series.len() > 1 { format!("{formula} ({})", own.label) } else { formula }
        });
        (ruling, Evidence { formulas: formulas.collect(), ..evidence })
    }

    fn judge_line(&self, other: &str) -> (Ruling, Evidence) {
        let both = |record: &Record| record.measures.get(other).zip(self.value(record));
        let others = self.gather(&self.part, |record| Some(both(record)?.0));
        let series = self.gather(&self.part, |record| Some(both(record)?.1));
        let line = |(own, others)| Affine::new(own, self.measure.name, others, other);
        let lines = series.iter().zip(&others).map(line).collect_vec();
        let ruling = of_tests(&series, &lines, |line| &line.ruling);

        let fitted =
            lines.into_iter().zip(&series).filter_map(|(line, own)| Some((line.ok()?, own)));
        let worst = fitted.max_by(|a, b| a.0.miss.total_cmp(&b.0.miss));
        let formulas = Vec::from_iter(worst.map(|(line, own)| match series.len() {
            1 => line.formula,
            _ => format!("{} (at worst: {})", line.formula, own.label),
        }));
        (ruling, Evidence { formulas, references: of_measure(others, other), ..of_costs(series) })
    }

    /// Pairs each trial where `by` has the first value with the same one where it has the second.
    fn judge_lead(&self, by: &str, sides: [&Value; 2], gain: f64) -> Result<(Ruling, Evidence)> {
        let [ours, theirs] =
            sides.map(|side| self.part.clone().keeping(by, std::slice::from_ref(side)));
        let ours = ours?;
        let names =
            |settings: Vec<Setting>| settings.into_iter().map(|setting| setting.to_string());
        let competitor: HashMap<_, _> =
            names(ours.settings()).zip(names(theirs?.settings())).collect();
        let sound = self.run.records.iter().filter(|record| record.status == Status::Ok);
        let trials: HashMap<_, _> =
            sound.map(|r| ((r.setting.to_string(), r.repetition), r)).collect();
        let both = |record: &Record| {
            let key = (competitor.get(&record.setting.to_string())?.clone(), record.repetition);
            self.value(record).zip(self.value(trials.get(&key)?))
        };
        let sign = if self.measure.better == Some(Better::Higher) { -1.0 } else { 1.0 };
        let leads =
            self.gather(&ours, |record| both(record).map(|(own, other)| sign * (other - own)));
        let baselines = self.gather(&ours, |record| both(record).map(|(_, other)| other.abs()));

        let sides = sides.map(|side| value_label(by, side));
        let rulings =
            leads.iter().zip(&baselines).map(|(own, base)| beats(own, base, gain, &sides));
        Ok((of_each(&leads, rulings.collect()), Evidence { series: leads, ..Evidence::default() }))
    }
}

/// On a claim that must hold for each series, given the ruling on each.
fn of_each(series: &[Series], rulings: Vec<Ruling>) -> Ruling {
    Ruling::of_each(series.iter().map(|own| own.label.as_str()).zip(rulings))
}

/// The same, given the test of each series or why it could not be made.
fn of_tests<T>(series: &[Series], tests: &[Result<T>], ruling: fn(&T) -> &Ruling) -> Ruling {
    let rulings = tests.iter().map(|test| match test {
        Ok(test) => ruling(test).clone(),
        Err(why) => Ruling::inconclusive(format!("It cannot be tested: {why}.")),
    });
    of_each(series, rulings.collect())
}

/// Costs that are to be shown with their laws.
fn of_costs(series: Vec<Series>) -> Evidence {
    let series = series.into_iter().map(Series::fitted).collect();
    Evidence { series, is_of_costs: true, ..Evidence::default() }
}

/// Adds the name of their measure to the labels of some series.
fn of_measure(mut all: Vec<Series>, measure: &str) -> Vec<Series> {
    all.iter_mut().for_each(|series| series.label += &format!(", {measure}"));
    all
}
