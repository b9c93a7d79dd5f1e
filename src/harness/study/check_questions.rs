//! Finds the mistakes in a study's claims, models, profiles, figures and frontiers.

use std::slice::from_ref;

use itertools::Itertools;
use shiftbench_base::sorting::distinct;
use shiftbench_base::{Locate, Params, Result, Value, ensure, invalid};
use shiftbench_growth::internal::{Forecast, Formula};
use shiftbench_growth::{Claim, CostModel};

use super::criterion::{Criterion, Limit};
use super::names::{check_distinct, check_known, check_name};
use super::questions::Degree;
use super::{Experiment, Figure, Frontier, JointModel, Profile, Study, StudyClaim};
use crate::harness::subjects::measure::in_phase;

/// More figures than this at the top of a report bury its answers.
const MAX_KEY_FIGURES: usize = 6;

impl Study {
    /// Checks the claims, models and figures against the experiments.
    pub fn check_questions(&self) -> Result<()> {
        self.check_figure_names()?;
        let Self { claims, models, profiles, figures, frontiers, .. } = self;
        let named = |kind, id: &str, checked: Result<()>| {
            check_name(id).and(checked).at(|| format!("{kind} `{id}`"))
        };
        claims.iter().try_for_each(|own| named("claim", &own.id, self.check_claim(own)))?;
        models.iter().try_for_each(|own| named("model", &own.id, self.check_model(own)))?;
        profiles.iter().try_for_each(|own| named("profile", &own.id, self.check_profile(own)))?;
        figures.iter().try_for_each(|own| named("figure", &own.id, self.check_figure(own)))?;
        frontiers.iter().try_for_each(|own| named("frontier", &own.id, self.check_frontier(own)))
    }

    /// Each question is drawn to a file of its name, so no two may have the same one.
    fn check_figure_names(&self) -> Result<()> {
        let claims = self.claims.iter().map(|claim| (&claim.id, &claim.measures));
        let models = self.models.iter().map(|model| (&model.id, &model.measures));
        let mut all = Vec::new();
        for (id, measures) in claims.chain(models) {
            all.extend(measures.iter().map(|measure| format!("{id}-{measure}")));
        }
        all.extend(self.experiments.iter().map(|own| format!("{}-speed-up", own.name)));
        all.extend(self.plain_figure_names().cloned());
        let known = all.iter().map(String::as_str).collect_vec();
        for name in &self.key_figures {
            check_known("figure", name, &known).at(|| "`key_figures`")?;
        }
        ensure!(
            self.key_figures.len() <= MAX_KEY_FIGURES,
            "`key_figures` takes at most {MAX_KEY_FIGURES} figures"
        );
        check_distinct(all)
    }

    /// The figures that are named by a question's id alone.
    pub fn plain_figure_names(&self) -> impl Iterator<Item = &String> {
        (self.figures.iter().map(|figure| &figure.id))
            .chain(self.frontiers.iter().map(|frontier| &frontier.id))
            .chain(self.profiles.iter().map(|profile| &profile.id))
    }

    fn check_profile(&self, profile: &Profile) -> Result<()> {
        let place = |key| move || self.lines.place("profiles", &profile.id, key);
        let experiment = self.part(&profile.experiment, &profile.only)?;
        experiment.axis(&profile.x, true).at(place("x"))?;
        let varied = experiment.varied(&[&profile.x]);
        ensure!(
            varied.is_empty(),
            "`{}` varies too: choose one value of it with `only`",
            varied[0]
        );
        let subject = &experiment.subject.items()[0];
        let declared = self.phases_of(subject);
        let has_phases = || {
            let name = &experiment.name;
            ensure!(self.roles_of(name).takes_profile, "this run took no profile of `{name}`");
            ensure!(
                !declared.is_empty() || self.is_command(subject),
                "the subject `{subject}` declares no phases"
            );
            check_distinct(declared.iter().map(|phase| in_phase("work", phase)))
        };
        has_phases().at(place("experiment"))?;
        if let Some(size) = profile.predict {
            let target = Params::default().with(&profile.x, size);
            CostModel::point(from_ref(&profile.x), &target).at(place("predict"))?;
        }
        match profile.phases.iter().find(|phase| !declared.contains(phase)) {
            Some(phase) => {
                let known = declared.join(", ");
                Err(invalid!("`{subject}` declares no phase `{phase}`: try {known}"))
            }
            None => check_distinct(&profile.phases),
        }
        .at(place("phases"))
    }

    fn check_figure(&self, figure: &Figure) -> Result<()> {
        let experiment = self.part(&figure.experiment, &figure.only)?;
        experiment.axis(&figure.x, figure.fit)?;
        if let Some(y) = &figure.y {
            experiment.axis(y, true)?;
            ensure!(
                *y != figure.x && experiment.varied(&[&figure.x, y]).is_empty(),
                "a heat map needs two parameters, and no other that varies"
            );
        }
        self.check_measures(&experiment, from_ref(&figure.measure))
            .at(|| self.lines.place("figures", &figure.id, "measure"))
    }

    fn check_frontier(&self, frontier: &Frontier) -> Result<()> {
        ensure!(!frontier.experiments.is_empty(), "`experiments` is empty");
        ensure!(!frontier.by.items().is_empty(), "`by` is empty");
        for name in frontier.labels.keys() {
            ensure!(
                frontier.experiments.contains(name),
                "`labels`: `{name}` is not in `experiments`"
            );
        }
        for name in &frontier.experiments {
            let experiment = self.experiment(name)?;
            for size in frontier.by.items() {
                experiment.axis(size, true)?;
            }
            self.check_measures(experiment, &[frontier.cost.clone(), frontier.error.clone()])?;
        }
        Ok(())
    }

    fn check_model(&self, model: &JointModel) -> Result<()> {
        let experiment = self.part(&model.experiment, &model.only)?;
        let most = CostModel::MAX_SIZES;
        ensure!((1..=most).contains(&model.sizes.len()), "a model takes from 1 to {most} sizes");
        check_distinct(&model.sizes)?;
        for size in &model.sizes {
            let count = experiment.axis(size, true)?;
            ensure!(count >= 4, "a model needs at least 4 sizes of `{size}`, not {count}");
        }
        for target in model.targets() {
            CostModel::point(&model.sizes, &target).at(|| "`predict`")?;
        }
        ensure!(!model.measures.is_empty(), "`measures` is empty");
        let place = |key| move || self.lines.place("models", &model.id, key);
        self.check_measures(&experiment, &model.measures).at(place("measures"))?;
        self.check_measures(&experiment, model.parts.as_slice()).at(place("parts"))?;
        for name in &model.forecast {
            self.check_beyond(model, &experiment, name).at(place("forecast"))?;
        }
        Ok(())
    }

    /// Each setting that a model forecasts must be larger than the fitted ones in some size, and
    /// belong to one of their series.
    fn check_beyond(&self, model: &JointModel, fitted: &Experiment, name: &str) -> Result<()> {
        let beyond = self.experiment(name)?;
        for size in &model.sizes {
            beyond.axis(size, true)?;
        }
        let settings = fitted.settings();
        let series = settings.iter().map(|own| self.family_of(own, model)).collect_vec();
        let mut own = beyond.settings();
        own.retain(|own| series.contains(&self.family_of(own, model)));
        ensure!(!own.is_empty(), "`{name}` differs from `{}` in more than its sizes", fitted.name);
        for setting in own {
            let is_beyond =
                |size: &String| settings.iter().all(|own| own.get(size) < setting.get(size));
            ensure!(
                model.sizes.iter().any(is_beyond),
                "the setting {setting} is not beyond the fitted ones in any size"
            );
        }
        Ok(())
    }

    /// The forecast size must be measured, and be far enough beyond the others to test a model.
    fn check_forecast(claim: &StudyClaim, experiment: &Experiment) -> Result<()> {
        let x = &claim.x;
        let needs_forecast = claim.rule == Criterion::StatedDegree;
        let Some(forecast) = claim.forecast else {
            ensure!(!needs_forecast, "`stated-degree` needs a size to forecast");
            return Ok(());
        };
        ensure!(needs_forecast, "only the rule `stated-degree` forecasts");
        let points = experiment.points()?;
        let sizes = points.iter().filter_map(|point| point.get(x)?.number());
        let fitted = distinct(sizes.clone().filter(|&size| size != forecast));
        let largest = fitted.last().copied().unwrap_or_default();
        ensure!(
            forecast >= Forecast::REACH * largest,
            "{x} = {forecast} is not far enough beyond the fitted sizes, which reach {largest}: it \
             must be at least {} times that",
            Forecast::REACH
        );
        ensure!(
            sizes.clone().contains(&forecast),
            "experiment `{}` does not measure {x} = {forecast}",
            experiment.name
        );
        let count = fitted.len();
        ensure!(count >= 4, "a forecast needs at least 4 smaller sizes, not {count}");
        Ok(())
    }

    fn check_degrees(claim: &StudyClaim) -> Result<()> {
        if let Some(Degree::OfEach(degrees)) = &claim.degree {
            let is_named = |measure| degrees.contains_key::<String>(measure);
            ensure!(
                degrees.len() == claim.measures.len() && claim.measures.iter().all(is_named),
                "it must name each of the claim's measures: {}",
                claim.measures.join(", ")
            );
        }
        let needs_degree = claim.rule == Criterion::StatedDegree;
        ensure!(claim.degree.is_some() || !needs_degree, "the rule `stated-degree` needs a degree");
        ensure!(
            claim.degree.is_none() || needs_degree || claim.rule == Criterion::Polynomial,
            "only the rules `polynomial` and `stated-degree` take a degree"
        );
        claim.measures.iter().try_for_each(|name| Claim::Polynomial(claim.degree_of(name)).check())
    }

    fn check_claim(&self, claim: &StudyClaim) -> Result<()> {
        let experiment = self.part(&claim.experiment, &claim.only)?;
        let is_fitted = claim.rule.is_on_growth();
        let x = &claim.x;
        let sizes = experiment.axis(x, is_fitted)?;
        ensure!(sizes >= 4 || !is_fitted, "a fit needs at least 4 sizes of `{x}`, not {sizes}");
        match &claim.rule {
            Criterion::OneExponent => ensure!(
                experiment.varied(&[x]).len() == 1,
                "`one-exponent` needs exactly one other parameter that varies"
            ),
            Criterion::Beats { by, better, worse, gain } => {
                ensure!(
                    gain.is_none_or(|gain| (0.0..1e6).contains(&gain)),
                    "`gain` must be a share, from 0"
                );
                ensure!(
                    by != x && better != worse,
                    "`beats` needs two competing series, and `by` other than `x`"
                );
                experiment.clone().keeping(by, &[better.clone(), worse.clone()])?;
            }
            Criterion::Within([low, high]) => ensure!(
                low < high && (high - low).is_finite(),
                "`within` needs two finite ends, the lower first"
            ),
            Criterion::AtMost(limit) | Criterion::AtLeast(limit) => match limit {
                Limit::Exponent(power) => Claim::ExponentAtMost(*power).check()?,
                Limit::Formula(text) => experiment.check_bound(text).at(|| "`rule`")?,
            },
            Criterion::KeepsPaceWith(yardstick) => {
                let [others, _] = self.split_off(claim, yardstick)?;
                ensure!(!others.subject.items().is_empty(), "`{yardstick}` is the only subject");
            }
            Criterion::StatedDegree => {
                ensure!(claim.divided_by.is_none(), "`stated-degree` takes no `divided_by`")
            }
            rule => self.check_measures(&experiment, rule.other_measure().cloned().as_slice())?,
        }
        if let Some(text) = &claim.divided_by {
            experiment.check_bound(text).at(|| "`divided_by`")?;
        }
        ensure!(!claim.measures.is_empty(), "`measures` is empty");
        let place = |key| move || self.lines.place("claims", &claim.id, key);
        Self::check_degrees(claim).at(place("degree"))?;
        Self::check_forecast(claim, &experiment).at(place("forecast"))?;
        self.check_measures(&experiment, &claim.measures).at(place("measures"))
    }

    fn check_measures(&self, part: &Experiment, names: &[String]) -> Result<()> {
        // What a command prints is not known until it has run.
        for subject in part.subject.items().iter().filter(|subject| !self.is_command(subject)) {
            let known = self.measures_of_subject(subject).map(|measure| measure.name).collect_vec();
            names.iter().try_for_each(|name| check_known("measure", name, &known))?;
        }
        Ok(())
    }
}

impl Experiment {
    fn check_bound(&self, text: &str) -> Result<()> {
        let formula = Formula::parse(text)?;
        self.points()?.iter().try_for_each(|point| formula.positive_at(point).map(drop))
    }

    /// The number of values of a parameter that can serve as an axis.
    pub(super) fn axis(&self, name: &str, is_log: bool) -> Result<usize> {
        ensure!(self.sets(name), "experiment `{}` does not set `{name}`", self.name);
        let grid = self.grid();
        let varies = |source: &&String| grid.get(*source).is_some_and(|values| values.len() > 1);
        ensure!(
            self.sources_of(name).iter().filter(varies).count() <= 1,
            "`{name}` is computed from several parameters that vary, so it cannot be an axis"
        );
        let points = self.points()?;
        let values = points.iter().filter_map(|point| point.get(name)).map(Value::number);
        let is_size = |value: Option<f64>| value.is_some_and(|size| size > 0.0 || !is_log);
        let kind = if is_log { "positive numbers" } else { "numbers" };
        ensure!(values.clone().all(is_size), "the values of `{name}` must be {kind}");
        Ok(distinct(values.flatten()).len())
    }
}
