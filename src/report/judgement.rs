//! One claim on one measure: its verdict and the evidence.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_base::{Result, Value};
use shiftbench_growth::internal::{
    Affine, Criterion, DegreeTest, Forecast, Formula, Growth, GrowthClaim, Lead, Polynomial, beats,
    brief, ranged, size_text, with_interval, within,
};
use shiftbench_growth::{Estimate, Fit, Ruling, Verdict};

use super::series::{Series, per_unit};
use crate::harness::{
    Better, COMMON, Claim, Experiment, INSTRUCTIONS, Measure, MeasureKind, Record, Run, Setting,
    Status,
};

pub(crate) struct Judgement<'a> {
    pub claim: &'a Claim,
    pub measure: Measure<'a>,
    pub verdict: Verdict,
    pub reason: String,
    /// Each with its fit, or with why it has none.
    pub series: Vec<(Series, Result<Fit, String>)>,
    /// The series of the yardstick or of the other measure, for the rules that have one.
    pub references: Vec<Series>,
    /// Whether a plain power is fitted to the means, and not a law to the trials.
    pub fits_means: bool,
    /// For a stated degree, the test of each series, if it could be made.
    pub degree_tests: Vec<Option<DegreeTest>>,
    /// The formulas that the rule fitted, for the rules that fit any.
    pub formulas: Vec<String>,
}

/// The trials that a claim is about, and how a value is read from each.
struct Source<'a> {
    run: &'a Run,
    claim: &'a Claim,
    measure: Measure<'a>,
    part: Experiment,
    divisor: Option<Formula>,
}

/// Whether a measure is the time of a whole process, under whose start-up the work may be hidden.
pub(super) fn includes_start_up(run: &Run, part: &Experiment, measure: Measure) -> bool {
    let is_command = |name: &String| run.manifest.study.is_command(name);
    measure.is_timed && COMMON.contains(&measure) && part.subject.items().iter().any(is_command)
}

impl<'a> Judgement<'a> {
    pub fn new(run: &'a Run, claim: &'a Claim, measure: &'a str) -> Result<Self> {
        let study = &run.manifest.study;
        let source = Source {
            run,
            claim,
            measure: study.measure(&claim.experiment, measure),
            part: study.part(&claim.experiment, &claim.only)?,
            divisor: claim.divided_by.as_deref().map(Formula::parse).transpose()?,
        };
        let mut judgement = match &claim.rule {
            Criterion::Beats { by, better, worse, gain } => {
                source.judge_lead(by, [better, worse], gain.unwrap_or(0.0))?
            }
            Criterion::Within(range) => source.judge_range(*range),
            Criterion::StatedDegree => source.judge_degree(),
            Criterion::AffineIn(other) => source.judge_line(other),
            _ => source.judge_growth()?,
        };
        // The trials that failed may be the very ones that would have refuted the claim.
        let own = judgement.series.iter().map(|(series, _)| series.missing).sum::<usize>();
        let of_references = judgement.references.iter().map(|series| series.missing).sum();
        let has_same_trials = claim.rule.other_measure().is_some();
        let missing = if has_same_trials { own.max(of_references) } else { own + of_references };
        if missing > 0 && judgement.verdict == Verdict::Consistent {
            judgement.withhold(format!(
                "{missing} of its trials are missing or did not succeed, and they might have \
                 refuted it. Finish them, or leave their sizes out with `only`."
            ));
        }
        if matches!(claim.rule, Criterion::Beats { .. }) && source.measure.better.is_none() {
            judgement.withhold(format!(
                "`{measure}` does not declare whether lower or higher is better: declare that."
            ));
        }
        if source.measure.is_timed && run.mixes_cpus() {
            judgement
                .withhold("These times are from different CPUs. Measure them all on one.".into());
        }
        Ok(judgement)
    }

    fn withhold(&mut self, reason: String) {
        self.verdict = Verdict::Inconclusive;
        self.reason = reason;
    }

    /// The name of its figure.
    pub fn id(&self) -> String {
        format!("{}-{}", self.claim.id, self.measure.name)
    }

    /// The least and the greatest value of the claim's parameter that were measured.
    pub fn range(&self) -> Option<(f64, f64)> {
        let sizes = self.series.iter().flat_map(|(series, _)| &series.points).map(|point| point.0);
        sizes.minmax().into_option()
    }

    /// Each series that was tested against a stated degree, with its test.
    fn tested(&self) -> impl Iterator<Item = (&Series, &DegreeTest)> {
        let pairs = self.series.iter().zip(&self.degree_tests);
        pairs.filter_map(|((series, _), test)| Some((series, test.as_ref()?)))
    }

    /// Each series that was forecast, with the model and its forecast.
    pub fn frozen(&self) -> impl Iterator<Item = (&Series, &Polynomial, &Forecast)> {
        self.tested().filter_map(|(series, test)| {
            test.frozen.as_ref().map(|(model, forecast)| (series, model, forecast))
        })
    }

    /// For a stated degree, what the rule `polynomial` says with no degree at all.
    pub fn without_degree(&self) -> Option<Ruling> {
        let cases =
            self.tested().map(|(own, test)| (own.label.clone(), test.without_degree.clone()));
        Some(cases.collect_vec()).filter(|cases| !cases.is_empty()).map(Ruling::of_each)
    }

    /// A line for each series.
    pub fn evidence(&self) -> Vec<String> {
        let line = |(place, (series, fit)): (usize, &(Series, Result<Fit, String>))| {
            let mut parts = Vec::new();
            match fit {
                _ if let Some(Some(test)) = self.degree_tests.get(place) => {
                    let Estimate { mean, interval } = test.measured_degree;
                    parts.push(format!("measured degree {}", with_interval(mean, interval)));
                    parts.push(test.describe_exponential(&self.claim.x));
                }
                _ if !self.claim.rule.is_on_growth() => {
                    parts.extend(
                        series.by_size().filter_map(|(size, values)| self.describe(size, &values)),
                    );
                }
                Ok(fit) => {
                    let exponent = with_interval(fit.exponent, Some(fit.exponent_interval));
                    let from = fit.changes_at.map(|size| format!(" from {}", size_text(size)));
                    parts.push(format!(
                        "{}{}, exponent {exponent}",
                        fit.law,
                        from.unwrap_or_default()
                    ));
                    parts
                        .extend((fit.outliers > 0).then(|| format!("{} outlier(s)", fit.outliers)));
                }
                Err(why) => parts.push(why.clone()),
            }
            parts.extend((series.missing > 0).then(|| format!("{} missing", series.missing)));
            format!("{}: {}", series.label, parts.join(", "))
        };
        self.series.iter().enumerate().map(line).collect()
    }

    fn describe(&self, size: f64, values: &[f64]) -> Option<String> {
        let Estimate { mean, interval } = Estimate::of(values)?;
        let lead = if matches!(self.claim.rule, Criterion::Beats { .. }) { "lead " } else { "" };
        Some(format!("{lead}{} at {} = {size}", ranged(mean, interval, brief), self.claim.x))
    }
}

impl<'a> Source<'a> {
    /// The measure, over `divided_by` if the claim has that.
    fn value(&self, record: &Record) -> Option<f64> {
        let divisor =
            self.divisor.as_ref().map(|formula| formula.positive_at(&record.setting.params));
        Some(record.measures.get(self.measure.name)? / divisor.unwrap_or(Ok(1.0)).ok()?)
    }

    fn gather(&self, part: &Experiment, value: impl Fn(&Record) -> Option<f64>) -> Vec<Series> {
        Series::gather(self.run, part, &self.claim.x, self.measure.name, value)
    }

    fn judgement(
        &self,
        Ruling { verdict, reason, .. }: Ruling,
        series: Vec<Series>,
    ) -> Judgement<'a> {
        Judgement {
            claim: self.claim,
            measure: self.measure,
            verdict,
            reason,
            series: series.into_iter().map(|series| (series, Err(String::new()))).collect(),
            references: Vec::new(),
            fits_means: true,
            degree_tests: Vec::new(),
            formulas: Vec::new(),
        }
    }

    fn place(&self, size: f64) -> String {
        format!("{} = {}", self.claim.x, size_text(size))
    }

    fn judge_growth(&self) -> Result<Judgement<'a>> {
        let Claim { rule, x, .. } = self.claim;
        let (series, references) = self.series_and_references()?;
        // A clock that is too coarse reads 0, and a fit of costs leaves that out.
        let is_beyond_a_cost =
            |&(_, value): &(f64, f64)| value < 0.0 || (value == 0.0 && !self.measure.is_timed);
        let is_signed = self.measure.kind == MeasureKind::Signed
            || series.iter().flat_map(|series| &series.points).any(is_beyond_a_cost);
        let fits_means = self.claim.means.unwrap_or(is_signed) && !rule.needs_costs();
        let includes_start_up = includes_start_up(self.run, &self.part, self.measure);
        let fit = |series: &Series| {
            let fit = series.fit(fits_means)?;
            Ok(if includes_start_up { fit.including_start_up() } else { fit })
        };
        let fits = series.iter().map(fit).collect_vec();
        // The yardstick has one series for each of a subject's, and they come in the same order.
        let mut matching = references.iter().cycle();
        let growths = series.iter().zip(&fits).map(|(series, fit)| Growth {
            label: &series.label,
            fit,
            reference: matching.next().map(|reference| reference.fit(false)),
            settings: &series.settings,
        });
        let claim = GrowthClaim {
            rule,
            x,
            degree: self.claim.degree_of(self.measure.name),
            divisor: self.divisor.as_ref(),
        };
        let mut ruling = claim.judge(&growths.collect_vec())?;
        let is_counted_once = self.measure.name == INSTRUCTIONS.name && !self.part.instructions;
        if is_counted_once && ruling.verdict == Verdict::Inconclusive {
            ruling.reason +=
                " Repetitions add counts only if the experiment has `instructions = true`.";
        }
        let series = series.into_iter().zip(fits).collect();
        Ok(Judgement { series, references, fits_means, ..self.judgement(ruling, Vec::new()) })
    }

    /// The same as [`Self::judgement`], for series of costs that are to be shown with their laws.
    fn judgement_of_costs(&self, rulings: Vec<Ruling>, all: Vec<Series>) -> Judgement<'a> {
        let cases = all.iter().map(|series| series.label.clone()).zip(rulings);
        let ruling = Ruling::of_each(cases.collect());
        let fits = all.iter().map(|series| series.fit(false)).collect_vec();
        let series = all.into_iter().zip(fits).collect();
        Judgement { series, fits_means: false, ..self.judgement(ruling, Vec::new()) }
    }

    fn judge_degree(&self) -> Judgement<'a> {
        let Claim { x, forecast, experiment, .. } = self.claim;
        let degree = self.claim.degree_of(self.measure.name).unwrap_or_default();
        let all = self.gather(&self.part, |record| self.value(record));
        let forecast = forecast.filter(|_| self.claim.measures[0] == self.measure.name);
        let test = |own: &Series| DegreeTest::new(&own.points, x, degree, forecast);
        let tests = all.iter().map(test).collect_vec();
        let rulings = tests.iter().map(|test| match test {
            Ok(test) => test.ruling.clone(),
            Err(why) => Ruling::inconclusive(format!("It cannot be tested: {why}.")),
        });
        let mut judgement = self.judgement_of_costs(rulings.collect(), all);
        judgement.degree_tests = tests.into_iter().map(Result::ok).collect();

        let name = per_unit(self.run, experiment, self.measure, self.measure.name);
        let formula = |(series, model, _): (&Series, &Polynomial, _)| {
            let formula = format!("{name} ≈ {}", model.expression(x, self.measure.unit));
            if judgement.series.len() > 1 {
                format!("{formula} ({})", series.label)
            } else {
                formula
            }
        };
        judgement.formulas = judgement.frozen().map(formula).collect();
        judgement
    }

    fn judge_line(&self, other: &str) -> Judgement<'a> {
        // Both come from the same trials, and the sort by size is stable, so they stay paired.
        let both = |record: &Record| record.measures.get(other).zip(self.value(record));
        let others = self.gather(&self.part, |record| Some(both(record)?.0));
        let all = self.gather(&self.part, |record| Some(both(record)?.1));
        let line = |(others, own): (&Series, &Series)| {
            let pairs = others.points.iter().zip(&own.points);
            Affine::new(&pairs.map(|(other, own)| [own.0, other.1, own.1]).collect_vec(), other)
        };
        let lines = others.iter().zip(&all).map(line).collect_vec();
        let name = self.measure.name;
        let rulings = lines.iter().map(|line| match line {
            Ok(line) => line.judge(name, other, &self.claim.x),
            Err(why) => Ruling::inconclusive(format!("It cannot be tested: {why}.")),
        });
        let labelled =
            lines.iter().zip(&all).filter_map(|(line, own)| Some((line.as_ref().ok()?, own)));
        let worst = labelled.max_by(|a, b| a.0.miss().total_cmp(&b.0.miss()));
        let formulas = Vec::from_iter(worst.map(|(line, series)| match all.len() {
            1 => line.formula(name, other),
            _ => format!("{} (at worst: {})", line.formula(name, other), series.label),
        }));
        let mut references = others;
        references.iter_mut().for_each(|series| series.label += &format!(", {other}"));
        Judgement { formulas, references, ..self.judgement_of_costs(rulings.collect(), all) }
    }

    fn series_and_references(&self) -> Result<(Vec<Series>, Vec<Series>)> {
        let gather = |part: &Experiment| self.gather(part, |record| self.value(record));
        Ok(match &self.claim.rule {
            Criterion::KeepsPaceWith(name) => {
                let [others, yardstick] = self.run.manifest.study.split_off(self.claim, name)?;
                let mut references = gather(&yardstick);
                for series in references.iter_mut().filter(|series| series.label != *name) {
                    series.label = format!("{name}, {}", series.label);
                }
                (gather(&others), references)
            }
            rule if let Some(other) = rule.other_measure() => {
                let mut references = Series::all(self.run, &self.part, &self.claim.x, other);
                references.iter_mut().for_each(|series| series.label += &format!(", {other}"));
                (gather(&self.part), references)
            }
            _ => (gather(&self.part), Vec::new()),
        })
    }

    fn judge_range(&self, range: [f64; 2]) -> Judgement<'a> {
        let all = self.gather(&self.part, |record| self.value(record));
        let judge = |series: &Series| {
            let sizes =
                series.by_size().map(|(size, values)| within(&values, range, &self.place(size)));
            (series.label.clone(), Ruling::of_all(sizes))
        };
        self.judgement(Ruling::of_each(all.iter().map(judge).collect()), all)
    }

    /// Pairs each trial where `by` has the first value with the same one where it has the second.
    fn judge_lead(&self, by: &str, sides: [&Value; 2], gain: f64) -> Result<Judgement<'a>> {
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
        let sign = if self.measure.better == Some(Better::Higher) { -1.0 } else { 1.0 };
        let lead = |record: &Record| {
            let key = (competitor.get(&record.setting.to_string())?.clone(), record.repetition);
            let other = self.value(trials.get(&key)?)?;
            Some(Lead { difference: sign * (other - self.value(record)?), baseline: other.abs() })
        };
        let differences = self.gather(&ours, |record| Some(lead(record)?.difference));
        let baselines = self.gather(&ours, |record| Some(lead(record)?.baseline));

        let [better, worse] = sides.map(|side| match side {
            Value::Text(name) => name.clone(),
            Value::Number(number) => format!("{by} = {number}"),
        });
        let judge = |(differences, baselines): (&Series, &Series)| {
            let at_size =
                |((size, differences), (_, baselines)): ((f64, Vec<f64>), (f64, Vec<f64>))| {
                    let pairs = differences.into_iter().zip(baselines);
                    let leads = pairs.map(|(difference, baseline)| Lead { difference, baseline });
                    beats(&leads.collect_vec(), gain, [&better, &worse], &self.place(size))
                };
            let sizes = differences.by_size().zip(baselines.by_size()).map(at_size);
            (differences.label.clone(), Ruling::of_all(sizes))
        };
        let ruling = Ruling::of_each(differences.iter().zip(&baselines).map(judge).collect());
        Ok(self.judgement(ruling, differences))
    }
}
