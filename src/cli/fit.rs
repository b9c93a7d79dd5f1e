//! `shiftbench fit`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, ValueEnum};
use itertools::Itertools;
use serde_json::{Map, Value as Json, json};
use shiftbench_base::{Locate, Result, ensure, invalid};
use shiftbench_growth::internal::labelled;
use shiftbench_growth::{
    Claim, CostColumns, CostModel, Costs, Ruling, Series, Verdict, read_costs,
};

use super::gate;
use super::options::{assignment, params_from, picture};
use super::output::{print, print_object, warn, warned};
use crate::harness::{COMMON, check_outputs};
use crate::report::{draw_model, test_result};

#[derive(Args)]
#[command(group(ArgGroup::new("claim").args(["rule", "at_most", "at_least", "keeps_pace_with"])))]
pub(super) struct Arguments {
    /// A CSV file with a row for each trial, or the results of Google Benchmark, hyperfine, Criterion,
    /// go test -bench, pytest-benchmark, JMH or Extra-P
    file: PathBuf,
    /// The column of sizes; give up to four for a joint model
    #[arg(long, value_name = "COLUMN", required = true)]
    x: Vec<String>,
    /// The column of costs
    #[arg(long, value_name = "COLUMN")]
    y: String,
    /// Use only the rows with this value; may be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = assignment)]
    filters: Vec<(String, String)>,
    /// Fit a series for each value of this column
    #[arg(
        long,
        value_name = "COLUMN",
        required_if_eq("rule", "one-exponent"),
        conflicts_with = "keeps_pace_with"
    )]
    by: Option<String>,
    /// Judge the claim that the cost grows in this way
    #[arg(long)]
    rule: Option<Rule>,
    /// With --rule polynomial: the degree that it must not exceed
    #[arg(long, requires = "rule")]
    degree: Option<f64>,
    /// Judge the claim that the cost is O(F), for a formula such as "n * ln(n)"
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    at_most: Option<String>,
    /// Judge the claim that the cost is Ω(F)
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    at_least: Option<String>,
    /// Judge the claim that the cost keeps pace with that of the rows with this value
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = assignment)]
    keeps_pace_with: Option<(String, String)>,
    /// Exit with 3 unless the claim holds
    #[arg(long, requires = "claim")]
    gate: bool,
    /// Predict the cost at these sizes
    #[arg(long, value_name = "SIZE=VALUE,…", value_delimiter = ',', value_parser = assignment)]
    predict: Vec<(String, String)>,
    /// The unit of the costs; s, ms, us and ns are converted to suit each number
    #[arg(long)]
    unit: Option<String>,
    /// Draw the model against the data, as SVG or PNG
    #[arg(long, value_name = "FILE", value_parser = picture, conflicts_with_all = ["by", "keeps_pace_with"])]
    plot: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Rule {
    Logarithmic,
    Sublinear,
    Polynomial,
    OneExponent,
}

type Object = Map<String, Json>;

pub(super) fn main(arguments: &Arguments) -> Result<ExitCode> {
    arguments.check_claim()?;
    check_outputs(&arguments.file, &arguments.plot)?;
    let costs = arguments.read()?;
    let (results, ruling) = arguments.analyse(costs).at(|| arguments.file.display())?;
    let printed = print_results(results, ruling.as_ref(), arguments.json);
    // A closed pipe must not open the gate.
    match ruling.filter(|ruling| arguments.gate && ruling.verdict != Verdict::Consistent) {
        Some(ruling) => Ok(gate::fail(&[format!("the claim is {}", ruling.verdict)])),
        None => printed.map(|()| ExitCode::SUCCESS),
    }
}

fn print_results(mut results: Vec<Object>, ruling: Option<&Ruling>, as_json: bool) -> Result<()> {
    let mut object = Object::new();
    if let [only] = &mut results[..] {
        object = std::mem::take(only);
    } else if as_json {
        object.insert("series".into(), results.into());
    } else {
        for result in results {
            print_object(&result.into(), false)?;
            print("")?;
        }
    }
    if let Some(Ruling { verdict, reason, .. }) = ruling {
        extend(&mut object, json!({ "verdict": verdict, "reason": reason }));
    }
    print_object(&object.into(), as_json)
}

fn extend(object: &mut Object, more: Json) {
    if let Json::Object(more) = more {
        object.extend(more);
    }
}

impl Arguments {
    /// The claim to judge, if there is one. `yardstick` holds the rows that --keeps-pace-with names.
    fn claim<'a>(&'a self, yardstick: Option<&'a Series>) -> Option<Claim<'a>> {
        let rule = self.rule.map(|rule| match rule {
            Rule::Logarithmic => Claim::Logarithmic,
            Rule::Sublinear => Claim::Sublinear,
            Rule::Polynomial => Claim::Polynomial(self.degree),
            Rule::OneExponent => Claim::OneExponent,
        });
        let pace = self.keeps_pace_with.as_ref().zip(yardstick);
        rule.or(self.at_most.as_deref().map(Claim::AtMost))
            .or(self.at_least.as_deref().map(Claim::AtLeast))
            .or(pace.map(|((_, name), yardstick)| Claim::KeepsPaceWith { name, yardstick }))
    }

    /// Finds the mistakes in the claim that show before the file is read.
    fn check_claim(&self) -> Result<()> {
        let is_about_one_size = self.rule.is_some() || self.keeps_pace_with.is_some();
        ensure!(
            !is_about_one_size || self.x.len() == 1,
            "that rule is about one size: give one --x, and fix the others with --where or --by"
        );
        ensure!(
            self.degree.is_none() || self.rule == Some(Rule::Polynomial),
            "only the rule `polynomial` takes a degree"
        );
        self.claim(None).map_or(Ok(()), |claim| claim.check())
    }

    fn series_column(&self) -> Option<&str> {
        self.by.as_deref().or(self.keeps_pace_with.as_ref().map(|(column, _)| column.as_str()))
    }

    fn read(&self) -> Result<Costs> {
        let columns = CostColumns {
            sizes: &self.x,
            cost: &self.y,
            filters: &self.filters,
            by: self.series_column(),
            yardstick: self.keeps_pace_with.as_ref().map(|(_, value)| value.as_str()),
        };
        let file = self.file.display();
        let costs = warned(read_costs(&self.file, &columns)?);
        for column in &costs.separated {
            let advice = format!("try --where {column}=… or --x {column}");
            ensure!(
                self.keeps_pace_with.is_none() && self.plot.is_none(),
                "{file}: rows that differ in `{column}` cannot be one series: {advice}"
            );
            warn(format!("{file}: rows that differ in `{column}` are fitted apart: {advice}"));
        }
        for column in &costs.doubtful {
            warn(format!(
                "{file}: rows that differ in `{column}` are pooled: try --where {column}=…, --by {column} or --x {column}"
            ));
        }
        Ok(costs)
    }

    /// What there is to say of each series, and the verdict on the claim.
    fn analyse(&self, costs: Costs) -> Result<(Vec<Object>, Option<Ruling>)> {
        // The cost is declared if the table is a run's and the cost is a common measure.
        let measure =
            COMMON.iter().find(|own| costs.is_trials && own.name.eq_ignore_ascii_case(&self.y));
        let mut series = costs.series()?;
        let yardstick = costs.yardstick.map(|place| series.remove(place));
        if let Some((column, value)) = &self.keeps_pace_with {
            ensure!(yardstick.is_some(), "no row has {column}={value}");
            ensure!(!series.is_empty(), "no rows are left to compare with {column}={value}");
        }
        ensure!(
            self.rule != Some(Rule::OneExponent) || series.len() > 1,
            "`one-exponent` needs two series, and the column of --by has only one value"
        );
        let unit = self.unit.as_deref().or(measure.map(|own| own.unit)).unwrap_or_default();
        let results = self.describe_each(&series, unit)?;
        let ruling =
            self.claim(yardstick.as_ref()).map(|claim| claim.judge(&series)).transpose()?;
        Ok((results, ruling.map(|ruling| ruling.unless_missing(costs.missing))))
    }

    /// A series that cannot be fitted says why in its place, unless none can be.
    fn describe_each(&self, series: &[Series], unit: &str) -> Result<Vec<Object>> {
        let results = series.iter().map(|one| self.describe(one, unit)).collect_vec();
        let is_hopeless = results.iter().all(Result::is_err);
        let object = |(one, result): (&Series, Result<Object>)| {
            let label = Some(one.label.as_str()).filter(|label| !label.is_empty());
            let mut object = Object::from_iter(label.map(|label| ("name".into(), label.into())));
            match result {
                Err(error) if !is_hopeless => {
                    warn(format!("{}: {}: {error}", self.file.display(), one.label));
                    extend(&mut object, json!({ "not_fitted": error.to_string() }));
                }
                result => object.extend(labelled(&one.label, result)?),
            }
            Ok(object)
        };
        series.iter().zip(results).map(object).collect()
    }

    fn describe(&self, series: &Series, unit: &str) -> Result<Object> {
        if let Some(why) = series.why_unfitted() {
            return Err(invalid!("{why}"));
        }
        let mut object = Object::new();
        if let Some(fit) = series.fit() {
            let rivals = Some(fit.rivals.iter().join(", ")).filter(|rivals| !rivals.is_empty());
            let law = json!({
                "law": fit.law.to_string(),
                "not_ruled_out": rivals,
                "why_inconclusive": fit.why_inconclusive(&self.x[0]),
                "changes_at": fit.changes_at,
                "exponent": fit.exponent,
                "exponent_interval": fit.exponent_interval,
                "sizes": fit.sizes,
                "trials": series.trials().len(),
                "outliers": fit.outliers,
            });
            extend(&mut object, law);
        }
        if self.x.len() > 1 || !self.predict.is_empty() || self.plot.is_some() {
            extend(&mut object, self.model(series, unit)?);
        }
        Ok(object)
    }

    fn model(&self, series: &Series, unit: &str) -> Result<Json> {
        let names = self.x.iter().map(String::as_str).collect_vec();
        let trimmed =
            self.predict.iter().map(|(name, value)| (name.trim().into(), value.trim().into()));
        let target = params_from(&trimmed.collect_vec(), &names).at(|| "--predict")?;
        if let Some(why) = series.why_hidden_by_start_up() {
            ensure!(self.predict.is_empty(), "there is no growth to predict from. {why}");
        }
        let model = CostModel::of(series)?;
        if model.passes_hold_out() == Some(false) {
            warn(format!("the model is in doubt. {}", model.describe_hold_out()));
        }
        if let Some(path) = &self.plot {
            draw_model(&model, series, &self.y, unit, path)?;
        }
        let mut object = json!({
            "formula": model.formula(&self.y, unit),
            "formula_with_intervals": model.formula_with_intervals(&self.y, unit),
            "typical_miss": model.typical_miss(),
            "held_out": test_result(model.passes_hold_out()),
            "held_out_in_words": model.describe_hold_out(),
            "trials": series.trials().len(),
            "outliers": model.outliers,
        });
        if !self.predict.is_empty() {
            let prediction = model.predict(&target).at(|| "--predict")?;
            object["prediction"] = json!(prediction.mean);
            object["prediction_interval"] = json!(prediction.interval);
            object["prediction_in_words"] = model.describe_prediction(&target, unit)?.into();
        }
        Ok(object)
    }
}
