//! Chooses how to measure a suspect region in one cohort.
//!
//! Each method of a [`survey`](super::survey) is first tried with a few points, as a *pilot*.
//! When a method fails it is nearly always by falling short, so a pilot is believed only if its
//! weights are even and no other has found clearly more.

use shiftbench_base::Result;
use shiftbench_base::lanes::LANES;

use super::cohort::Cohort;
use super::context::{Context, Resources};
use super::survey::{CLEARLY_MORE, Estimate, Method, PILOT_CHORDS, Survey};
use super::suspects::{Reason, Suspect};
use super::target::Target;
use super::uniform_regions::Uniform;
use super::watch::{Look, MAX_GROWTH};

/// Ordinary particles represent a wide region once it has this share of their weight.
const ENOUGH_SHARE: f64 = 1.0 / 16.0;
/// A thin region is measured until it has this share. Moves never enter one, so if the particles
/// are divided among several, none will reach the place where those cross.
const NEARLY_ALL: f64 = 0.95;
/// Points that were proposed in a region still represent it while they are worth this many in each
/// replicate.
const ENOUGH_POINTS: f64 = 4.0;
/// Weight below this, even after the growth until the next look, cannot matter yet.
const NEGLIGIBLE: f64 = 1e-3;
/// A pilot is repeated with more points if the region has this share of the cohort's weight.
const WORTH_MORE_POINTS: f64 = 1.0 / 256.0;
/// A region with more of the weight than this has more particles than new grafts would give it.
const WELL_STOCKED: f64 = 0.5;

impl Suspect {
    /// The share of the weight at which the region can be left to the ordinary particles.
    pub fn enough_share(&self) -> f64 {
        if self.needs_refreshing() { NEARLY_ALL } else { ENOUGH_SHARE }
    }

    fn needs_refreshing(&self) -> bool {
        self.is_thin && self.reason != Reason::Outsized
    }

    /// Measures the region in a cohort, unless the cohort's points already represent it.
    /// `number` is the same whenever the region recurs.
    pub fn measure(
        &self,
        context: &Context,
        cohort: &mut Cohort,
        number: usize,
        uniform: &Uniform,
        resources: &mut Resources,
    ) -> Result<()> {
        let is_outsized = self.reason == Reason::Outsized;
        let held = self.region.holding(&cohort.samples);
        // Points from an earlier region that overlaps an outsized one would miss part of its payoff.
        let is_represented = held.effective >= ENOUGH_POINTS
            && (!is_outsized || held.share >= ENOUGH_SHARE || cohort.explored.contains(&number));
        if is_represented && (!self.needs_refreshing() || held.share >= NEARLY_ALL) {
            return Ok(());
        }
        let target = Target::new(context, &cohort.restarts);
        let mut survey = Survey { cohort, target, region: &self.region, held, resources };
        let pilot = if is_represented {
            survey.refresh(uniform)?
        } else {
            survey.choose(uniform, is_outsized)?
        };
        let Some(pilot) = pilot else { return Ok(()) };
        let estimate = survey.refine(pilot, uniform)?;
        // The ordinary particles' weight already counts a light region that is measured in every
        // round, so the new points take theirs from it. Any other region's weight has been missed.
        let is_light = estimate.log_mass() - survey.cohort.log_mass() < ENOUGH_SHARE.ln();
        survey.replace(estimate, is_outsized && is_light);
        cohort.explored.push(number);
        Ok(())
    }
}

impl Survey<'_> {
    /// Grafts for a region that has points already, which may lack what the others have learned.
    fn refresh(&mut self, uniform: &Uniform) -> Result<Option<Estimate>> {
        Ok(self.by_grafts(uniform, LANES)?.filter(|pilot| {
            let is_as_good = pilot.rivals(self.held.log_mass) && self.held.share < WELL_STOCKED;
            let is_better = pilot.log_mass() > self.held.log_mass + CLEARLY_MORE;
            may_matter(pilot.log_mass()) && (is_as_good || is_better)
        }))
    }

    /// The cheapest estimate that can be believed, unless the region is better left alone. The
    /// payoff of one that `is_outsized` counts however little weight it has.
    fn choose(&mut self, uniform: &Uniform, is_outsized: bool) -> Result<Option<Estimate>> {
        let points = self.by_uniform_points(uniform, LANES)?;
        let grafts = self.by_grafts(uniform, LANES)?;
        let log_best = grafts.iter().map(Estimate::log_mass).fold(points.log_mass(), f64::max);
        let log_core = self.log_core(uniform, grafts.is_some().then_some(log_best))?;
        let matters = may_matter(log_best.max(log_core).max(points.log_mass_at_best()));
        if !matters && !is_outsized {
            return Ok(None);
        }
        let has_hidden_core = log_core > log_best + MAX_GROWTH;
        let is_sound = |pilot: &Estimate| pilot.rivals(log_best);
        if !has_hidden_core && is_sound(&points) {
            return Ok(Some(points));
        }
        if !has_hidden_core && grafts.as_ref().is_some_and(is_sound) {
            return Ok(grafts);
        }
        if let Some(chords) = self.chords(PILOT_CHORDS).filter(is_sound) {
            return Ok(Some(chords));
        }
        let last_resort = if self.held.effective >= ENOUGH_POINTS {
            None
        } else if matters {
            Some(self.by_annealing(uniform)?)
        } else {
            Some(points)
        };
        // Annealing misses a narrow peak along the other axes, which even uneven grafts keep.
        let log_mass = last_resort.as_ref().map_or(self.held.log_mass, Estimate::log_mass);
        Ok(grafts.filter(|grafts| grafts.log_mass() > log_mass + CLEARLY_MORE).or(last_resort))
    }

    /// Repeats a pilot with more points, if the region is heavy enough to repay that.
    fn refine(&mut self, pilot: Estimate, uniform: &Uniform) -> Result<Estimate> {
        if pilot.log_mass() - self.cohort.log_mass() <= WORTH_MORE_POINTS.ln() {
            return Ok(pilot);
        }
        let tries = self.target.context.full_tries();
        let repeated = match pilot.method {
            Method::Points => Some(self.by_uniform_points(uniform, tries)?),
            // Only half of the grafts follow the weights.
            Method::Grafts => self.by_grafts(uniform, 2 * tries)?,
            Method::Chords { .. } => self.chords(tries),
            Method::Annealing => None,
        };
        Ok(repeated.unwrap_or(pilot))
    }

    /// Chords along the axis that crosses the region fastest.
    fn chords(&mut self, tries: usize) -> Option<Estimate> {
        let since = self.target.context.history.rounds - 1;
        let look = Look { axis: self.region.steepest_axis(), since };
        self.by_chords(look, tries).map(|(estimate, _)| estimate)
    }
}

fn may_matter(log_mass: f64) -> bool {
    log_mass + MAX_GROWTH > NEGLIGIBLE.ln()
}
