//! Where the cost goes: each part's share at each size, and its own growth.
//!
//! The parts are the phases that a subject marks, or the functions of a command.

mod portions;
mod projection;

use itertools::{Itertools, chain};
use serde_json::{Value as Json, json};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Phase, Result, parallel};
use shiftbench_growth::internal::{brief, quantity, size_text, two_decimals};
use shiftbench_growth::{Law, Series, Verdict};

use self::portions::Portion;
pub(super) use self::portions::missing_symbols;
use self::projection::{Projection, means};
use super::judgement::Judgement;
use super::plot::{Axis, Chart, Drawing, Layer, Panel};
use super::series::{gather, growth};
use super::{Columns, TextTable, capitalised};
use crate::harness::{
    Criterion, Experiment, IN_OTHER_FUNCTIONS, INSTRUCTIONS, Measure, PROFILED, Profile, Record,
    Run, in_phase,
};

/// The parts that a summary names.
const NAMED_PARTS: usize = 3;
/// A part with less than this share, both now and as predicted, is left out of sentences.
const NOTABLE_SHARE: f64 = 0.01;
/// A function with less than this share is left out of the tables for people and of the figure.
const VISIBLE_SHARE: f64 = 0.001;
/// The functions that a figure has colours for, besides one for the rest.
const DRAWN_FUNCTIONS: usize = 8;
/// The characters of a name that fit in a legend or a sentence, and in a table for people.
const SHORT_NAME: usize = 36;
const LONG_NAME: usize = 72;

pub(crate) struct Profiled<'a> {
    pub request: &'a Profile,
    /// What the axis calls the size.
    size_label: &'a str,
    pub is_of_functions: bool,
    /// For the work and then the time, as far as the subject has them, or for the instructions.
    splits: Vec<Split<'a>>,
}

/// One measure, divided among the parts.
struct Split<'a> {
    request: &'a Profile,
    measure: Measure<'static>,
    sizes: Vec<f64>,
    parts: Vec<Part>,
}

struct Part {
    /// Its label is the part's name.
    series: Series,
    /// The file and the line of a function.
    source: Option<String>,
    /// Its mean cost and its share at each size.
    costs: Vec<f64>,
    shares: Vec<f64>,
    /// Its cost and its share at the size to predict, if there is one.
    projection: Option<Projection>,
    predicted_share: Option<f64>,
}

impl<'a> Profiled<'a> {
    pub fn new(run: &'a Run, request: &'a Profile) -> Result<Self> {
        let study = &run.manifest.study;
        let experiment = study.part(&request.experiment, &request.only)?;
        let is_of_functions = study.is_command(&experiment.subject.items()[0]);
        let measures = if is_of_functions { &[INSTRUCTIONS][..] } else { &PROFILED };
        let splits = measures.iter().filter_map(|&own| Split::new(run, &experiment, request, own));
        let size_label = study.label_of(&request.experiment, &request.x);
        Ok(Self { request, size_label, is_of_functions, splits: splits.collect() })
    }

    /// As "at d = 64, the time goes to walking (80%), annealing (12%), starting (5%)". It is about
    /// the size to predict, if there is one.
    pub fn summary(&self) -> String {
        let Some(split) = self.splits.last() else { return "no trial was profiled".into() };
        let leaders = sorted_by(&split.parts, |part| -part.final_share()).into_iter();
        let named = leaders.take(NAMED_PARTS).filter(|part| part.final_share() >= NOTABLE_SHARE);
        let shares = named
            .map(|part| format!("{} ({:.0}%)", part.name(SHORT_NAME), 100.0 * part.final_share()))
            .join(", ");
        let size = size_text(self.request.predict.unwrap_or(split.largest_size()));
        let verb = match self.request.predict {
            Some(_) => "will go",
            None if self.is_of_functions => "go",
            None => "goes",
        };
        format!("at {} = {size}, the {} {verb} to {shares}", self.request.x, split.measure.name)
    }

    /// Sentences on the total that the parts add up to at the size to predict.
    pub fn predictions(&self) -> Vec<String> {
        let sentence = |split: &Split| {
            let Measure { name, unit, .. } = split.measure;
            let [cost, low, high] = split.prediction()?.map(|cost| quantity(cost, unit));
            Some(format!(
                "The parts put the {name} there at about {cost}, between {low} and {high}."
            ))
        };
        self.splits.iter().filter_map(sentence).collect()
    }

    /// A sum keeps within a bound only if each of its parts does. So one function can refute a claim
    /// on the instructions while it is still too small to show in their total.
    pub fn overrule(&self, judgement: &mut Judgement) {
        let claim = judgement.claim;
        let is_upper_bound = matches!(
            claim.rule,
            Criterion::AtMost(_) | Criterion::Logarithmic | Criterion::Sublinear
        );
        let is_about_total = (&claim.experiment, &claim.x, &claim.only, judgement.measure.name)
            == (&self.request.experiment, &self.request.x, &self.request.only, INSTRUCTIONS.name);
        let applies =
            self.is_of_functions && is_upper_bound && is_about_total && claim.divided_by.is_none();
        let Some(rule) = claim.rule.claim(None, None).filter(|_| applies) else { return };
        let parts = self.splits.iter().flat_map(|split| &split.parts);
        for part in parts.filter(|part| part.greatest_share() >= NOTABLE_SHARE) {
            let Ok(ruling) = rule.judge(std::slice::from_ref(&part.series)) else { continue };
            if ruling.verdict == Verdict::Refuted {
                judgement.verdict = Verdict::Refuted;
                judgement.reason =
                    format!("The function {} refutes it. {}", part.series.label, ruling.reason);
                return;
            }
        }
    }

    /// What `shiftbench profile --json` prints.
    pub fn json(&self) -> Option<Json> {
        let split = self.splits.last()?;
        let [prediction, low, high] = split.prediction()?;
        let part = |part: &Part| {
            let projection = part.projection.as_ref()?;
            Some(json!({
                "name": part.series.label,
                "source": part.source,
                "exponent": projection.exponent,
                "formula": projection.formula,
                "share": part.last_share(),
                "predicted_share": part.predicted_share,
            }))
        };
        Some(json!({
            "formula": split.formula(),
            "predicted_at": self.request.predict,
            "prediction": prediction,
            "prediction_interval": [low, high],
            "parts": split.parts.iter().filter_map(part).collect_vec(),
        }))
    }

    /// `profile.csv`: a row for each part at each size.
    pub fn table(all: &[Self]) -> TextTable {
        let mut rows = Vec::new();
        for split in all.iter().flat_map(|one| &one.splits) {
            for at in 0..split.sizes.len() {
                rows.extend(split.parts.iter().map(|part| (split, at, part)));
            }
        }
        Columns::of(rows)
            .text("profile", |(split, ..)| &split.request.id)
            .text("experiment", |(split, ..)| &split.request.experiment)
            .text("measure", |(split, ..)| split.measure.name)
            .text("sizes", |(split, at, _)| format!("{}={}", split.request.x, split.sizes[at]))
            .text("phase", |(.., part)| &part.series.label)
            .number("share", |(_, at, part)| part.shares[at])
            .number("cost", |(_, at, part)| part.costs[at])
            .optional("growth", |(.., part)| part.growth())
            .optional("slope", |(.., part)| {
                Some(format!("{:.4}", part.series.fit()?.upper_slope()))
            })
            .optional("source", |(.., part)| part.source.as_ref())
            .number("predicted_cost", |(.., part)| Some(part.projection.as_ref()?.cost))
            .number("predicted_share", |(.., part)| part.predicted_share)
            .finish()
    }

    /// A row for each part, with its growth and its share at both ends. A column that would be
    /// empty is left out.
    pub fn growths(all: Vec<&Self>) -> TextTable {
        let mut rows = Vec::new();
        for split in all.into_iter().flat_map(|one| &one.splits) {
            rows.extend(split.visible_parts().filter(|own| own.is_used()).map(|own| (split, own)));
        }
        let at = |split: &Split, share: f64, size| {
            format!("{:.1}% at {} = {}", 100.0 * share, split.request.x, size_text(size))
        };
        let mut table = Columns::of(rows.iter().copied());
        if !rows.iter().map(|(split, _)| (&split.request.id, split.measure.name)).all_equal() {
            table = table.text("profile", |(split, _)| &split.request.id);
            table = table.text("measure", |(split, _)| split.measure.name);
        }
        table = table.text("part", |(_, part)| part.name(LONG_NAME));
        if rows.iter().any(|(_, part)| part.source.is_some()) {
            table = table.optional("source", |(_, part)| part.source.as_ref());
        }
        table = table
            .text("growth", |(_, part)| part.growth().unwrap_or("unknown".into()))
            .text("share at the least size", |(split, part)| {
                at(split, part.shares[0], split.sizes[0])
            })
            .text("share at the greatest", |(split, part)| {
                at(split, part.last_share(), split.largest_size())
            });
        if rows.iter().any(|(_, part)| part.projection.is_some()) {
            table = table.optional("predicted share", |(split, part)| {
                Some(at(split, part.predicted_share?, split.request.predict?))
            });
        }
        table.finish()
    }

    pub(super) fn chart(&self) -> Chart {
        let panel = |split: &Split| Panel {
            heading: format!("The {}, and how each phase grows", split.measure.name),
            x_axis: self.size_label.into(),
            y_axis: Axis::new(format!("share of the {}", split.measure.name), "%"),
            drawing: split.drawing(),
        };
        Chart {
            id: self.request.id.clone(),
            title: capitalised(&self.summary()),
            subtitle: self.request.about.clone(),
            panels: self.splits.iter().map(panel).collect(),
        }
    }
}

impl<'a> Split<'a> {
    /// `None` if no trial has a profile of the measure. Functions come in order of their final share,
    /// without those that cost nothing.
    fn new(
        run: &Run,
        experiment: &Experiment,
        request: &'a Profile,
        measure: Measure<'static>,
    ) -> Option<Self> {
        let is_of_functions = measure == INSTRUCTIONS;
        // Every trial that was profiled has this column, so all the parts have the same sizes.
        let rest = match is_of_functions {
            true => IN_OTHER_FUNCTIONS.name.into(),
            false => in_phase(measure.name, Phase::OTHER.name),
        };
        let costs_of = |portion: &Portion| {
            let cost = |record: &Record| record.measures.get(&rest).map(|_| portion.cost(record));
            gather(run, experiment, &request.x, measure.name, &cost).swap_remove(0)
        };
        let phases = run.manifest.study.phases_of(&experiment.subject.items()[0]);
        let portions = match is_of_functions {
            true => portions::functions(run, request.predict, &costs_of),
            false => portions::phases(phases, request, measure.name),
        };
        let mut parts =
            parallel::map(portions, |own| Part::new(costs_of(&own), own, request.predict));

        let sizes = means(&parts[0].series).map(|(size, _)| size).collect_vec();
        if sizes.is_empty() {
            return None;
        }
        let total = |place: usize| parts.iter().map(|part| part.costs[place]).sum::<f64>();
        let totals = (0..sizes.len()).map(total).collect_vec();
        let predicted: f64 =
            parts.iter().flat_map(|part| &part.projection).map(|own| own.cost).sum();
        let share = |cost: f64, total: f64| cost / total.max(f64::MIN_POSITIVE);
        for part in &mut parts {
            part.shares =
                part.costs.iter().zip(&totals).map(|(&cost, &total)| share(cost, total)).collect();
            part.predicted_share = part.projection.as_ref().map(|own| share(own.cost, predicted));
        }
        if is_of_functions {
            parts = sorted_by(parts.into_iter().filter(Part::is_used), |part| -part.final_share());
        }
        Some(Self { request, measure, sizes, parts })
    }

    fn largest_size(&self) -> f64 {
        self.sizes[self.sizes.len() - 1]
    }

    fn visible_parts(&self) -> impl Iterator<Item = &Part> {
        let is_of_phases = self.measure != INSTRUCTIONS;
        self.parts.iter().filter(move |part| is_of_phases || part.greatest_share() >= VISIBLE_SHARE)
    }

    /// A bar for each size, with a layer for each part.
    fn drawing(&self) -> Drawing {
        let predicted = self.request.predict.map(|size| format!("{} (predicted)", size_text(size)));
        let sizes = self.sizes.iter().map(|&size| size_text(size)).chain(predicted).collect_vec();
        let layer = |part: &Part| {
            let growth = if part.is_used() { part.growth() } else { Some("none".into()) };
            let shares = part.shares.iter().copied().chain(part.predicted_share).collect();
            Layer { label: chain([part.name(SHORT_NAME)], growth).join(": "), shares }
        };
        let most = if self.measure == INSTRUCTIONS { DRAWN_FUNCTIONS } else { usize::MAX };
        let mut layers = self.visible_parts().take(most).map(layer).collect_vec();
        if layers.len() < self.parts.len() {
            let drawn = |bar: usize| layers.iter().map(|layer| layer.shares[bar]).sum::<f64>();
            let shares = (0..sizes.len()).map(|bar| (1.0 - drawn(bar)).max(0.0)).collect();
            layers.push(Layer { label: "the rest".into(), shares });
        }
        Drawing::Shares { sizes, layers }
    }

    /// The sum of the parts' predictions, and the ends of its interval. Those are sums too, since
    /// the parts see the same inputs and so tend to err together.
    fn prediction(&self) -> Option<[f64; 3]> {
        self.parts.iter().try_fold([0.0; 3], |[cost, low, high], part| {
            let Projection { cost: own, interval, .. } = part.projection.as_ref()?;
            Some([cost + own, low + interval[0], high + interval[1]])
        })
    }

    /// As "instructions ≈ (0.00120 · n^2) in count_pairs + (90.0 · n) in main + 0.3% in smaller parts".
    fn formula(&self) -> String {
        let (notable, small): (Vec<_>, Vec<_>) =
            self.parts.iter().partition(|part| part.greatest_share() >= NOTABLE_SHARE);
        let term = |part: &Part| {
            Some(format!("({}) in {}", part.projection.as_ref()?.formula, part.series.label))
        };
        let share: f64 = small.iter().map(|part| part.final_share()).sum();
        let rest =
            (!small.is_empty()).then(|| format!("{}% in smaller parts", brief(100.0 * share)));
        let terms = notable.into_iter().filter_map(term).chain(rest).join(" + ");
        format!("{} ≈ {terms}", self.measure.name)
    }
}

impl Part {
    /// Its shares are left for the split to fill in.
    fn new(mut series: Series, Portion { name, source, .. }: Portion, target: Option<f64>) -> Self {
        series.label = name;
        let series = series.fitted();
        let costs = means(&series).map(|(_, cost)| cost).collect();
        let projection = target.map(|target| Projection::new(&series, target));
        Self { series, source, costs, shares: Vec::new(), projection, predicted_share: None }
    }

    fn is_used(&self) -> bool {
        self.costs.iter().any(|&cost| cost > 0.0)
    }

    fn last_share(&self) -> f64 {
        self.shares[self.shares.len() - 1]
    }

    /// At the size to predict, or else at the largest.
    fn final_share(&self) -> f64 {
        self.predicted_share.unwrap_or(self.last_share())
    }

    /// At the size to predict or at the largest, whichever is greater.
    fn greatest_share(&self) -> f64 {
        self.final_share().max(self.last_share())
    }

    /// A name that is too long loses the parameters of C++, and then its middle.
    fn name(&self, length: usize) -> String {
        let mut name = self.series.label.chars().collect_vec();
        let open = name.iter().skip(1).position(|&c| c == '(').map(|at| at + 2);
        let parameters = open.zip(name.iter().rposition(|&c| c == ')'));
        if let Some((start, end)) =
            parameters.filter(|(start, end)| name.len() > length && start < end)
        {
            name.splice(start..end, ['…']);
        }
        if name.len() > length {
            name.splice(length / 3..name.len() - 2 * length / 3, ['…']);
        }
        name.into_iter().collect()
    }

    /// A power is given by its slope over the larger sizes, which agrees with how the share moves.
    /// The fastest term of a sum need not, since it may be too small to see. But that term
    /// is what a prediction follows.
    fn growth(&self) -> Option<String> {
        if let Some(projection) = &self.projection {
            return Some(projection.growth.clone());
        }
        let fit = self.series.fit()?;
        let x = &self.series.sizes()[0];
        match fit.law {
            Law::Constant | Law::Log if fit.changes_at.is_none() => growth(fit, x),
            _ => Some(format!("{x}^{}", two_decimals(fit.upper_slope()))),
        }
    }
}
