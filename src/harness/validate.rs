//! Finds a study's mistakes before anything is measured.

use std::path::Path;

use super::experts::Experts;
use super::record::MEASURES;
use super::{Claim, Experiment, Formula, Registry, Study, Subject};
use crate::analysis::Criterion;
use crate::base::{Error, Locate, Params, Result, Seed, Value, ensure, invalid};
use crate::payoff::Losses;
use crate::play::{strategy_from, tuning_from};
use crate::sampling::Walk;
use crate::workloads::clustering::{CLUSTERING, dataset};

const MAX_TRIALS: f64 = 1e6;

impl Study {
    /// Checks every name against the registry. Files are read from `base`.
    pub fn validate(&self, registry: &Registry, base: &Path) -> Result<()> {
        check_file_name(&self.name).at(|| "`name`")?;
        ensure!(self.name != "reference", "the name `reference` is kept for committed results");
        ensure!(!self.experiments.is_empty(), "the study has no experiments");
        check_distinct(self.experiments.iter().map(|experiment| experiment.name.clone()))?;
        let ids = self
            .claims
            .iter()
            .flat_map(|claim| claim.measures.iter().map(|m| format!("{}-{m}", claim.id)));
        let scaling =
            self.experiments.iter().map(|experiment| format!("{}-speed-up", experiment.name));
        let figures = self.figures.iter().map(|figure| figure.id.clone());
        let frontiers = self.frontiers.iter().map(|frontier| frontier.id.clone());
        check_distinct(ids.chain(scaling).chain(figures).chain(frontiers))?;

        let mut trials = 0.0;
        for experiment in &self.experiments {
            let repetitions = experiment.repetitions.unwrap_or(self.repetitions);
            let sizes = experiment.grid().into_values().map(|values| values.len());
            let others =
                [experiment.subject.items().len(), experiment.workload.items().len(), repetitions];
            trials += sizes.chain(others).map(|size| size as f64).product::<f64>();
            if trials > MAX_TRIALS {
                return Err(Error::Limit(format!(
                    "the study is past the limit of {MAX_TRIALS} trials"
                )));
            }
            ensure!(repetitions > 0, "`repetitions` must be at least 1");
            experiment
                .validate(registry, base)
                .at(|| format!("experiment `{}`", experiment.name))?;
        }
        for claim in &self.claims {
            self.check_claim(claim, registry).at(|| format!("claim `{}`", claim.id))?;
        }
        for figure in &self.figures {
            let check = || {
                check_file_name(&figure.id)?;
                let experiment = self.part(&figure.experiment, &figure.only)?;
                experiment.axis(&figure.x, figure.fit)?;
                if let Some(y) = &figure.y {
                    experiment.axis(y, true)?;
                    ensure!(
                        *y != figure.x && experiment.varied(&[&figure.x, y]).is_empty(),
                        "a heat map needs two parameters, and no other that varies"
                    );
                }
                experiment.check_measure(&figure.measure, registry)
            };
            check().at(|| format!("figure `{}`", figure.id))?;
        }
        for frontier in &self.frontiers {
            let check = || {
                check_file_name(&frontier.id)?;
                ensure!(!frontier.experiments.is_empty(), "`experiments` is empty");
                frontier.experiments.iter().try_for_each(|name| {
                    let experiment = self.experiment(name)?;
                    experiment.axis(&frontier.by, true)?;
                    experiment.check_measure(&frontier.cost, registry)?;
                    experiment.check_measure(&frontier.error, registry)
                })
            };
            check().at(|| format!("frontier `{}`", frontier.id))?;
        }
        Ok(())
    }

    fn check_claim(&self, claim: &Claim, registry: &Registry) -> Result<()> {
        check_file_name(&claim.id)?;
        let experiment = self.part(&claim.experiment, &claim.only)?;
        let (is_fitted, x) = (claim.rule.is_on_growth(), &claim.x);
        let sizes = experiment.axis(x, is_fitted)?;
        ensure!(sizes >= 4 || !is_fitted, "a fit needs at least 4 sizes of `{x}`, not {sizes}");
        match &claim.rule {
            Criterion::OneExponent => ensure!(
                experiment.varied(&[x]).len() == 1,
                "`one-exponent` needs exactly one other parameter that varies"
            ),
            Criterion::Beats { by, better, worse } => {
                ensure!(
                    by != x && better != worse,
                    "`beats` needs two rivals, and `by` other than `x`"
                );
                experiment.clone().keeping(by, &[better.clone(), worse.clone()])?;
            }
            Criterion::Within([low, high]) => ensure!(
                low < high && (high - low).is_finite(),
                "`within` needs two finite ends, the lower first"
            ),
            _ => {}
        }
        if let Some(text) = &claim.divided_by {
            let formula = Formula::parse(text).at(|| "`divided_by`")?;
            for setting in experiment.settings() {
                formula.at(&setting.params).at(|| "`divided_by`")?;
            }
        }
        ensure!(!claim.measures.is_empty(), "`measures` is empty");
        claim.measures.iter().try_for_each(|name| experiment.check_measure(name, registry))
    }
}

impl Experiment {
    fn validate(&self, registry: &Registry, base: &Path) -> Result<()> {
        check_file_name(&self.name)?;
        let mut known = Vec::new();
        for (key, names) in [("subject", &self.subject), ("workload", &self.workload)] {
            ensure!(!names.items().is_empty(), "`{key}` is empty");
            check_distinct(names.items().iter().cloned())?;
        }
        for name in self.subject.items() {
            known.extend(registry.subject(name)?.parameters());
        }
        for name in self.workload.items() {
            known.extend(registry.workload(name)?.parameters);
        }
        for name in self.params.keys() {
            ensure!(
                known.contains(&name.as_str()),
                "no parameter `{name}`: try {}",
                known.join(", ")
            );
        }
        ensure!(self.copies.is_none() || self.threads.is_some(), "`copies` needs `threads`");
        ensure!(
            (1..=100_000).contains(&self.copies.unwrap_or(1)),
            "`copies` must be from 1 to 100000"
        );
        for (name, values) in self.grid() {
            ensure!(!values.is_empty(), "`{name}` has no values");
            check_distinct(values.iter().map(Value::to_string)).at(|| format!("`{name}`"))?;
            values
                .into_iter()
                .try_for_each(|value| self.check_value(&name, value, registry, base))?;
        }
        Ok(())
    }

    /// Catches the slips that would otherwise fail every trial, one at a time.
    fn check_value(
        &self,
        name: &str,
        value: Value,
        registry: &Registry,
        base: &Path,
    ) -> Result<()> {
        ensure!(!value.to_string().is_empty(), "`{name}` has an empty value");
        let mut params = Params::default();
        params.set(name, value);
        for subject in self.subject.items() {
            if registry.engine(subject).is_ok() {
                tuning_from(&params)?;
            } else if subject == Experts.name() {
                strategy_from(&params, &Losses::numbered(1, vec![0.0])?)?;
            }
        }
        params.count("threads", 1..=4096)?;
        params.count("T", 1..=1 << 40)?;
        params.count("d", 1..=1 << 40)?;
        params.text("walk").map(|walk| walk.parse::<Walk>()).transpose()?;
        for workload in self.workload.items() {
            let workload = registry.workload(workload)?;
            if name == "file" && workload.parameters.contains(&"file") {
                (workload.generate)(&super::plan::with_base(&params, base), Seed(0))?;
            } else if name == "data" && workload.name == CLUSTERING.name {
                dataset(&super::plan::with_base(&params, base))?;
            }
        }
        Ok(())
    }

    /// The number of values of a parameter that can serve as an axis.
    fn axis(&self, name: &str, is_log: bool) -> Result<usize> {
        let values = self.grid().remove(name);
        let values =
            values.ok_or_else(|| invalid!("experiment `{}` does not set `{name}`", self.name))?;
        let is_size = |value: &Value| value.number().is_some_and(|size| size > 0.0 || !is_log);
        let kind = if is_log { "positive numbers" } else { "numbers" };
        ensure!(values.iter().all(is_size), "the values of `{name}` must be {kind}");
        Ok(values.len())
    }

    fn check_measure(&self, name: &str, registry: &Registry) -> Result<()> {
        for subject in self.subject.items() {
            let known = [&MEASURES[..], registry.subject(subject)?.measures()].concat();
            ensure!(known.contains(&name), "no measure `{name}`: try {}", known.join(", "));
        }
        Ok(())
    }
}

/// Names that become file names cannot be allowed to lead out of a folder.
pub(super) fn check_file_name(name: &str) -> Result<()> {
    ensure!(
        name.starts_with(char::is_alphanumeric)
            && name.len() <= 100
            && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c)),
        "`{name}` must start with a letter or digit and hold up to 100 of those, spaces and -_."
    );
    Ok(())
}

fn check_distinct(names: impl Iterator<Item = String>) -> Result<()> {
    let mut names: Vec<_> = names.collect();
    names.sort();
    match names.array_windows().find(|[a, b]| a == b) {
        Some([name, _]) => Err(invalid!("`{name}` appears twice")),
        None => Ok(()),
    }
}
