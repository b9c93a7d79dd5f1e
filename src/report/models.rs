//! A study's joint cost models: their formulas, their tests and their table.

use itertools::Itertools;
use shiftbench_base::{Params, Result, Value, invalid};
use shiftbench_growth::internal::{Forecast, PartsModel, span};
use shiftbench_growth::{CostModel, Fit};

use super::TextTable;
use super::judgement::includes_start_up;
use super::series::{Grouping, per_unit};
use crate::harness::{JointModel, Measure, Record, Run, format_number};

pub(super) type Trials = Vec<(Vec<f64>, f64)>;

/// One model of one measure, for one series.
pub(crate) struct Modelled<'a> {
    pub request: JointModel,
    pub measure: Measure<'a>,
    /// What sets the series apart, if there are several.
    pub series: Option<String>,
    /// The name of its figure.
    pub id: String,
    /// The measure, with what it is counted per.
    pub(super) name: String,
    pub(super) trials: Trials,
    /// The model, or why there is none.
    pub model: Result<Model, String>,
    /// One for each setting that the study has it forecast, of those that were measured.
    pub forecasts: Vec<Forecast>,
    /// How many more such settings there are.
    untested: usize,
}

pub(crate) enum Model {
    Whole(Box<CostModel>),
    Parts(PartsModel),
}

/// Calls a method that both kinds of model have.
macro_rules! of_either {
    ($model:expr, $own:ident => $call:expr) => {
        match $model {
            Model::Whole($own) => $call,
            Model::Parts($own) => $call,
        }
    };
}

impl Model {
    pub(super) fn cost_at(&self, sizes: &[f64]) -> f64 {
        of_either!(self, model => model.cost_at(sizes))
    }

    pub(super) fn typical_miss(&self) -> f64 {
        of_either!(self, model => model.typical_miss())
    }

    pub(super) fn whole(&self) -> Option<&CostModel> {
        if let Self::Whole(model) = self { Some(model) } else { None }
    }
}

impl<'a> Modelled<'a> {
    /// A measure that no trial has, such as the work of an outside program, gets no model.
    pub fn all(run: &'a Run, request: &JointModel) -> Result<Vec<Self>> {
        let study = &run.manifest.study;
        let part = study.part(&request.experiment, &request.only)?;
        let grouping = Grouping::new(&part, &request.sizes.iter().collect_vec());
        let is_one_series = grouping.labels().count() == 1;
        let mut all = Vec::new();
        for name in &request.measures {
            let mut known =
                study.measures_of_subject(part.subject.items().first().map_or("", |s| s));
            // A command's printed figures need no declaration.
            let printed = || {
                run.measures
                    .iter()
                    .find(|own| *own == name)
                    .map(|own| study.measure(&request.experiment, own))
            };
            let Some(measure) = known.find(|measure| measure.name == name).or_else(printed) else {
                continue;
            };
            let series = grouping.labels().zip(grouping.sound_trials(run));
            for (place, (label, mut records)) in series.enumerate() {
                records.retain(|record| trial_of(record, request, name).is_some());
                if records.is_empty() {
                    continue;
                }
                let mut modelled = Self::new(run, request, measure, &records)?;
                if !is_one_series {
                    modelled.series = Some(label.into());
                    modelled.id += &format!("-{}", place + 1);
                }
                all.push(modelled);
            }
        }
        Ok(all)
    }

    fn new(
        run: &Run,
        request: &JointModel,
        measure: Measure<'a>,
        records: &[&Record],
    ) -> Result<Self> {
        let trials = records.iter().filter_map(|record| trial_of(record, request, measure.name));
        let trials = trials.collect_vec();
        let experiment = run.manifest.study.part(&request.experiment, &request.only)?;
        let is_of_process = includes_start_up(run, &experiment, measure);
        let model =
            match is_of_process.then(|| hidden_by_start_up(&request.sizes, &trials)).flatten() {
                Some(why) => Err(why),
                None => fit(request, records, &trials).map_err(|error| error.to_string()),
            };
        let beyond = costs_beyond(run, request, records[0], measure.name)?;
        let forecast = |(sizes, costs): &(Vec<f64>, Vec<f64>)| {
            let model = model.as_ref().ok().filter(|_| !costs.is_empty())?;
            of_either!(model, model => model.forecast(sizes, costs).ok())
        };
        let forecasts = beyond.iter().filter_map(forecast).collect_vec();
        Ok(Self {
            request: request.clone(),
            measure,
            series: None,
            id: format!("{}-{}", request.id, measure.name),
            name: per_unit(run, &request.experiment, measure, measure.name),
            trials,
            model,
            untested: beyond.len() - forecasts.len(),
            forecasts,
        })
    }

    /// Whether it passes its test: its forecasts if the study names any, and otherwise its largest
    /// sizes, held out. It is `None` if the test could not be made in full.
    pub fn passes(&self) -> Option<bool> {
        let model = self.model.as_ref().ok()?;
        if self.request.forecast.is_empty() {
            return model.whole()?.passes_hold_out();
        }
        let came_true = self.forecasts.iter().all(Forecast::came_true);
        (!came_true || self.untested == 0).then_some(came_true)
    }

    pub fn formula(&self, has_intervals: bool) -> String {
        let (name, unit) = (&self.name, self.measure.unit);
        match &self.model {
            Ok(Model::Whole(model)) if has_intervals => model.formula_with_intervals(name, unit),
            Ok(model) => of_either!(model, model => model.formula(name, unit)),
            Err(_) => String::new(),
        }
    }

    /// The formula, after the series that it is for. A formula that failed its test is not shown.
    pub fn headline(&self) -> String {
        let formula = match &self.model {
            Ok(_) if self.passes() == Some(false) => {
                format!("{} has no model that passes its test", self.name)
            }
            Ok(_) => self.formula(false),
            Err(why) => format!("{} has no model: {why}", self.name),
        };
        self.series.as_ref().map_or(formula.clone(), |series| format!("{series}: {formula}"))
    }

    /// The sizes that were fitted.
    pub fn ranges(&self) -> String {
        let range = |(place, name): (usize, &String)| {
            let values = self.trials.iter().map(|(sizes, _)| sizes[place]);
            span(name, values.minmax().into_option().unwrap_or_default())
        };
        self.request.sizes.iter().enumerate().map(range).join(", ")
    }

    pub fn predictions(&self) -> Vec<String> {
        let Ok(model) = &self.model else { return Vec::new() };
        let describe = |target| of_either!(model, model => model.describe_prediction(&target, self.measure.unit).ok());
        self.request.targets().filter_map(describe).collect()
    }

    pub(super) fn worst_forecast(&self) -> Option<&Forecast> {
        self.forecasts.iter().max_by(|a, b| a.miss().total_cmp(&b.miss()))
    }

    /// Sentences on its test.
    pub fn describe_test(&self) -> String {
        let Ok(model) = &self.model else { return String::new() };
        if self.request.forecast.is_empty() {
            return model
                .whole()
                .map_or("It has no `forecast` to test it.".into(), CostModel::describe_hold_out);
        }
        let outcome = self.worst_forecast().map(|worst| {
            let count =
                |test: fn(&Forecast) -> bool| self.forecasts.iter().filter(|f| test(f)).count();
            format!(
                "Of its {} forecasts, {} come true within a factor of {}, and {} lie in their \
                 intervals. At worst, at {}, the cost is {:.2} times the forecast.",
                self.forecasts.len(),
                count(Forecast::came_true),
                Forecast::TOLERANCE,
                count(Forecast::is_covered),
                worst.place(),
                worst.ratio()
            )
        });
        let gap = format!("{} of the settings that it forecasts have no cost.", self.untested);
        outcome.into_iter().chain((self.untested > 0).then_some(gap)).join(" ")
    }

    /// Sentences on how far the formula can be trusted.
    pub fn checks(&self) -> String {
        let Ok(model) = &self.model else { return String::new() };
        let miss = 100.0 * model.typical_miss();
        format!(
            "For {}, it typically misses by {miss:.0}%. {}",
            self.ranges(),
            self.describe_test()
        )
    }

    /// `models.csv`.
    pub fn table(all: &[Self]) -> TextTable {
        let mut table = TextTable::new([
            "model",
            "experiment",
            "series",
            "measure",
            "formula",
            "formula_with_intervals",
            "sizes",
            "typical_miss",
            "held_out",
            "held_out_ratio",
            "predictions",
        ]);
        for one in all {
            let Ok(model) = &one.model else { continue };
            let held_out = model.whole().and_then(|own| Some(own.hold_out.as_ref()?.worst_ratio));
            let forecast = one.worst_forecast().map(Forecast::ratio);
            let ratio = if one.request.forecast.is_empty() { held_out } else { forecast };
            table.push([
                &one.request.id,
                &one.request.experiment,
                &one.series.as_deref().unwrap_or_default(),
                &one.measure.name,
                &one.formula(false),
                &one.formula(true),
                &one.ranges(),
                &format_number(model.typical_miss()),
                &one.passes().map_or("untested", |passes| if passes { "passed" } else { "failed" }),
                &ratio.map(format_number).unwrap_or_default(),
                &one.predictions().join("; "),
            ]);
        }
        table
    }
}

fn sizes_of(params: &Params, request: &JointModel) -> Option<Vec<f64>> {
    request.sizes.iter().map(|size| params.get(size).and_then(Value::number)).collect()
}

fn trial_of(record: &Record, request: &JointModel, measure: &str) -> Option<(Vec<f64>, f64)> {
    sizes_of(&record.setting.params, request).zip(record.measures.get(measure))
}

/// Why a process's time in one size gets no model, if its work may be hidden under its start-up.
fn hidden_by_start_up(sizes: &[String], trials: &Trials) -> Option<String> {
    let [size] = sizes else { return None };
    let pairs = trials.iter().map(|(sizes, cost)| (sizes[0], *cost)).collect_vec();
    let law = Fit::new(&pairs).ok()?.including_start_up();
    law.why_inconclusive(size).filter(|_| law.is_hidden_by_start_up())
}

fn fit(request: &JointModel, records: &[&Record], trials: &Trials) -> Result<Model> {
    let Some(parts) = &request.parts else {
        return Ok(Model::Whole(Box::new(CostModel::new(&request.sizes, trials)?)));
    };
    let count = |record: &&Record| {
        let count = record.measures.get(parts).filter(|&count| count > 0.0);
        count.ok_or_else(|| invalid!("{} counts no `{parts}`", record.setting))
    };
    let counts: Vec<f64> = records.iter().map(count).collect::<Result<_>>()?;
    PartsModel::new(&request.sizes, trials, parts, &counts).map(Model::Parts)
}

/// The sizes and the costs of each setting that is to be forecast for a fitted trial's series.
fn costs_beyond(
    run: &Run,
    request: &JointModel,
    fitted: &Record,
    measure: &str,
) -> Result<Vec<(Vec<f64>, Vec<f64>)>> {
    let study = &run.manifest.study;
    let family = study.family_of(&fitted.setting, request);
    let mut all = Vec::new();
    for name in &request.forecast {
        let settings = study.experiment(name)?.settings().into_iter();
        for setting in settings.filter(|setting| study.family_of(setting, request) == family) {
            let trials = run.by_setting().filter(|trials| trials[0].setting == setting).flatten();
            let costs = trials.filter_map(|record| record.sound(measure)).collect();
            all.extend(sizes_of(&setting.params, request).map(|sizes| (sizes, costs)));
        }
    }
    Ok(all)
}
