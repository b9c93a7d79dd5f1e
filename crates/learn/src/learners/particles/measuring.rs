//! Chooses how to measure a suspect region in one cohort.
//!
//! Each method of [`estimates`](super::estimates) is first tried with a few points, as a *pilot*.
//! When a method fails it is nearly always by falling short, so a pilot is believed only if its
//! weights are even and no other has found clearly more.

use shiftbench_base::Result;
use shiftbench_base::lanes::LANES;

use super::cohort::Cohort;
use super::estimates::{CLEARLY_MORE, Estimate, Method, PILOT_CHORDS, Survey};
use super::proposing::Proposer;
use super::region::Holding;
use super::rejuvenation::Rejuvenation;
use super::suspects::{Reason, Suspect};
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
}

impl Proposer<'_> {
    /// Measures a region of the latest round, unless the cohort's points already represent it.
    /// `number` is the same whenever the region recurs.
    pub fn measure(
        &mut self,
        cohort: &mut Cohort,
        suspect: &Suspect,
        number: usize,
        uniform: &Uniform,
    ) -> Result<()> {
        let is_outsized = suspect.reason == Reason::Outsized;
        let held = suspect.region.holding(cohort);
        // Points from an earlier region that overlaps an outsized one would miss part of its payoff.
        let is_represented = held.effective >= ENOUGH_POINTS
            && (!is_outsized || held.share >= ENOUGH_SHARE || cohort.explored.contains(&number));
        if is_represented && (!suspect.needs_refreshing() || held.share >= NEARLY_ALL) {
            return Ok(());
        }
        let survey = &self.rejuvenation.survey(cohort, &suspect.region);
        let rejuvenation = &mut self.rejuvenation;
        let mut task = Task { rejuvenation, cohort, survey, uniform, held, is_outsized };
        let pilot = if is_represented { task.refresh()? } else { task.choose()? };
        let Some(pilot) = pilot else { return Ok(()) };
        let estimate = task.refine(pilot)?;
        // The ordinary particles' weight already counts a light region that is measured in every
        // round, so the new points take theirs from it. Any other region's weight has been missed.
        let is_counted = is_outsized && estimate.log_mass() - cohort.log_mass() < ENOUGH_SHARE.ln();
        self.replace(cohort, survey, estimate, is_counted);
        cohort.explored.push(number);
        Ok(())
    }
}

/// One region to measure in one cohort.
struct Task<'a, 'b> {
    rejuvenation: &'a mut Rejuvenation<'b>,
    cohort: &'a Cohort,
    survey: &'a Survey<'a>,
    uniform: &'a Uniform,
    held: Holding,
    /// Whether its payoff counts however little weight it has.
    is_outsized: bool,
}

impl Task<'_, '_> {
    /// Grafts for a region that has points already, which may lack what the others have learned.
    fn refresh(&mut self) -> Result<Option<Estimate>> {
        Ok(self.grafts(LANES)?.filter(|pilot| {
            let is_as_good = pilot.rivals(self.held.log_mass) && self.held.share < WELL_STOCKED;
            let is_better = pilot.log_mass() > self.held.log_mass + CLEARLY_MORE;
            may_matter(pilot.log_mass()) && (is_as_good || is_better)
        }))
    }

    /// The cheapest estimate that can be believed, unless the region is better left alone.
    fn choose(&mut self) -> Result<Option<Estimate>> {
        let points = self.points(LANES)?;
        let grafts = self.grafts(LANES)?;
        let log_best = grafts.iter().map(Estimate::log_mass).fold(points.log_mass(), f64::max);
        let centre = self.rejuvenation.centre(self.survey, self.uniform)?;
        // Along the other axes, grafts know better than the centre does.
        let log_core =
            if grafts.is_some() { log_best + centre.log_height } else { centre.log_mass };
        let matters = may_matter(log_best.max(log_core).max(points.log_mass_at_best()));
        if !matters && !self.is_outsized {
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
            let restarts = &self.cohort.restarts;
            Some(self.rejuvenation.by_annealing(restarts, self.survey.region, self.uniform)?)
        } else {
            Some(points)
        };
        // Annealing misses a narrow peak along the other axes, which even uneven grafts keep.
        let log_mass = last_resort.as_ref().map_or(self.held.log_mass, Estimate::log_mass);
        Ok(grafts.filter(|grafts| grafts.log_mass() > log_mass + CLEARLY_MORE).or(last_resort))
    }

    /// Repeats a pilot with more points, if the region is heavy enough to repay that.
    fn refine(&mut self, pilot: Estimate) -> Result<Estimate> {
        if pilot.log_mass() - self.cohort.log_mass() <= WORTH_MORE_POINTS.ln() {
            return Ok(pilot);
        }
        let tries = self.rejuvenation.context.full_tries();
        let repeated = match pilot.method {
            Method::Points => Some(self.points(tries)?),
            // Only half of the grafts follow the weights.
            Method::Grafts => self.grafts(2 * tries)?,
            Method::Chords { .. } => self.chords(tries),
            Method::Annealing => None,
        };
        Ok(repeated.unwrap_or(pilot))
    }

    fn points(&mut self, tries: usize) -> Result<Estimate> {
        self.rejuvenation.by_uniform_points(self.survey, self.uniform, tries)
    }

    fn grafts(&mut self, tries: usize) -> Result<Option<Estimate>> {
        self.rejuvenation.by_grafts(self.survey, self.cohort, self.uniform, tries)
    }

    fn chords(&mut self, tries: usize) -> Option<Estimate> {
        let since = self.rejuvenation.context.history.rounds() - 1;
        let look = Look { axis: self.survey.region.steepest_axis(), since };
        let found = self.rejuvenation.by_chords(self.survey, self.cohort, look, tries);
        found.map(|(estimate, _)| estimate)
    }
}

fn may_matter(log_mass: f64) -> bool {
    log_mass + MAX_GROWTH > NEGLIGIBLE.ln()
}
