//! One claim on one measure: its verdict and the evidence.

use std::collections::HashMap;

use itertools::Itertools;

use super::series::Series;
use crate::analysis::{
    Criterion, Estimate, Fit, Formula, Growth, GrowthClaim, Lead, Ruling, Verdict, beats, within,
};
use crate::base::readable::{brief, ranged, size_text, with_interval};
use crate::base::{Result, Value};
use crate::harness::{
    Better, Claim, Experiment, INSTRUCTIONS, Measure, MeasureKind, Record, Run, Setting, Status,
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
}

/// The trials that a claim is about, and how a value is read from each.
struct Source<'a> {
    run: &'a Run,
    claim: &'a Claim,
    measure: Measure<'a>,
    part: Experiment,
    divisor: Option<Formula>,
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
            _ => source.judge_growth()?,
        };
        // The trials that failed may be the very ones that would have refuted the claim.
        let all = judgement.series.iter().map(|(series, _)| series).chain(&judgement.references);
        let missing: usize = all.map(|series| series.missing).sum();
        if missing > 0 && judgement.verdict == Verdict::Consistent {
            judgement.withhold(format!(
                "{missing} of its trials are missing or did not succeed, and they might have \
                 refuted it. Finish them, or leave their sizes out with `only`."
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

    /// A line for each series.
    pub fn evidence(&self) -> Vec<String> {
        let line = |(series, fit): &(Series, Result<Fit, String>)| {
            let mut parts = Vec::new();
            match fit {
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
        self.series.iter().map(line).collect()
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

    fn judgement(&self, Ruling { verdict, reason }: Ruling, series: Vec<Series>) -> Judgement<'a> {
        Judgement {
            claim: self.claim,
            measure: self.measure,
            verdict,
            reason,
            series: series.into_iter().map(|series| (series, Err(String::new()))).collect(),
            references: Vec::new(),
            fits_means: true,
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
        let fits = series.iter().map(|series| series.fit(fits_means)).collect_vec();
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
            Criterion::GrowsLike(other) => {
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
