//! One claim on one measure: its verdict and the evidence.

mod sizes;
mod source;

use itertools::Itertools;
use shiftbench_base::Result;
use shiftbench_growth::internal::{DegreeTest, Forecast, Polynomial, brief, ranged, with_interval};
use shiftbench_growth::{Estimate, Ruling, Series, Verdict};

pub(super) use self::sizes::advice;
pub(crate) use self::sizes::next_grid;
use crate::harness::{Criterion, Measure, Run, StudyClaim};

pub(crate) struct Judgement<'a> {
    pub claim: &'a StudyClaim,
    pub measure: Measure<'a>,
    pub verdict: Verdict,
    pub reason: String,
    pub evidence: Evidence,
}

impl<'a> Judgement<'a> {
    pub fn new(run: &'a Run, claim: &'a StudyClaim, measure: &'a str) -> Result<Self> {
        let measure = run.manifest.study.measure(&claim.experiment, measure);
        let (Ruling { verdict, reason, .. }, evidence) = source::judge(run, claim, measure)?;
        let judgement = Self { claim, measure, verdict, reason, evidence };
        Ok(match judgement.objection(run) {
            Some(reason) => Self { verdict: Verdict::Inconclusive, reason, ..judgement },
            None => judgement,
        })
    }

    /// Why the rule's verdict cannot stand, if it cannot.
    fn objection(&self, run: &Run) -> Option<String> {
        let Self { claim, measure, evidence, .. } = self;
        let missing_in = |all: &[Series]| all.iter().map(|series| series.missing).sum::<usize>();
        let own = missing_in(&evidence.series);
        let of_references = missing_in(&evidence.references);
        let has_same_trials = claim.rule.other_measure().is_some();
        let missing = if has_same_trials { own.max(of_references) } else { own + of_references };
        if measure.is_timed && run.mixes_cpus() {
            Some("These times are from different CPUs. Measure them all on one.".into())
        } else if matches!(claim.rule, Criterion::Beats { .. }) && measure.better.is_none() {
            let name = measure.name;
            Some(format!(
                "`{name}` does not declare whether lower or higher is better: declare that."
            ))
        } else if missing > 0 && self.verdict == Verdict::Consistent {
            Some(format!(
                "{missing} of its trials are missing or did not succeed, and they might have \
                 refuted it. Finish them, or leave their sizes out with `only`."
            ))
        } else {
            None
        }
    }

    /// The name of its figure.
    pub fn id(&self) -> String {
        format!("{}-{}", self.claim.id, self.measure.name)
    }
}

/// What a verdict rests on, for the tables and the figures to show.
#[derive(Default)]
pub(crate) struct Evidence {
    pub series: Vec<Series>,
    /// The series of the yardstick or of the other measure, for the rules that have one.
    pub references: Vec<Series>,
    /// Whether each trial was taken as a cost. If not, only the means were judged.
    pub is_of_costs: bool,
    /// For a stated degree, the test of each series, if it could be made.
    pub degree_tests: Vec<Option<DegreeTest>>,
    /// The formulas that the rule fitted, for the rules that fit any.
    pub formulas: Vec<String>,
}

impl Evidence {
    /// The least and the greatest value of the claim's parameter that were measured.
    pub fn range(&self) -> Option<(f64, f64)> {
        let trials = self.series.iter().flat_map(Series::trials);
        trials.map(|(sizes, _)| sizes[0]).minmax().into_option()
    }

    /// Each series, with its test against a stated degree if it had one.
    pub fn with_tests(&self) -> impl Iterator<Item = (&Series, Option<&DegreeTest>)> {
        let test = |place: usize| self.degree_tests.get(place)?.as_ref();
        self.series.iter().enumerate().map(move |(place, series)| (series, test(place)))
    }

    /// Each series that was forecast, with the model and its forecast.
    pub fn frozen(&self) -> impl Iterator<Item = (&Series, &Polynomial, &Forecast)> {
        self.with_tests().filter_map(|(series, test)| {
            test?.frozen.as_ref().map(|(model, forecast)| (series, model, forecast))
        })
    }

    /// For a stated degree, what the rule `polynomial` says with no degree at all.
    pub fn without_degree(&self) -> Option<Ruling> {
        let tests = self.with_tests();
        let cases =
            tests.filter_map(|(own, test)| Some((&*own.label, test?.without_degree.clone())));
        Some(cases.collect_vec()).filter(|cases| !cases.is_empty()).map(Ruling::of_each)
    }

    /// A line for each series.
    pub fn lines(&self, claim: &StudyClaim) -> Vec<String> {
        let line = |(series, test): (&Series, Option<&DegreeTest>)| {
            let mut parts = match test {
                Some(test) => describe_degree(test, &claim.x),
                None if claim.rule.is_on_growth() => describe_fit(series),
                None => describe_means(series, claim),
            };
            parts.extend((series.missing > 0).then(|| format!("{} missing", series.missing)));
            format!("{}: {}", series.label, parts.join(", "))
        };
        self.with_tests().map(line).collect()
    }
}

fn describe_degree(test: &DegreeTest, x: &str) -> Vec<String> {
    let Estimate { mean, interval } = test.measured_degree;
    vec![format!("measured degree {}", with_interval(mean, interval)), test.describe_exponential(x)]
}

fn describe_fit(series: &Series) -> Vec<String> {
    let Some(fit) = series.fit() else {
        return Vec::from_iter(series.why_unfitted().map(Into::into));
    };
    let outliers = (fit.outliers > 0).then(|| format!("{} outlier(s)", fit.outliers));
    [fit.to_string()].into_iter().chain(outliers).collect()
}

fn describe_means(series: &Series, claim: &StudyClaim) -> Vec<String> {
    let lead = if matches!(claim.rule, Criterion::Beats { .. }) { "lead " } else { "" };
    let describe = |(size, values): (f64, Vec<f64>)| {
        let Estimate { mean, interval } = Estimate::of(&values)?;
        Some(format!("{lead}{} at {} = {size}", ranged(mean, interval, brief), claim.x))
    };
    series.by_size().filter_map(describe).collect()
}
