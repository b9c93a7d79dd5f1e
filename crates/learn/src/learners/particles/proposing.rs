//! Replaces a cohort's points in a region by better ones.
//!
//! Given the past Zₜ, a cohort's density can be computed at any point. So its measure within a
//! region can be estimated afresh, without bias, and the estimate takes the place of whatever points
//! it had there. From then on the new points are particles like any other.

use itertools::{Itertools, izip};
use shiftbench_base::Result;
use shiftbench_base::lanes::LANES;
use shiftbench_base::logs::log_sum_exp;

use super::cohort::Cohort;
use super::estimates::{Estimate, Survey};
use super::recent_restarts::Past;
use super::region::Region;
use super::rejuvenation::Rejuvenation;
use super::suspects::{Reason, Suspect};
use super::uniform_regions::{Uniform, UniformRegions};
use super::watch::{Look, MAX_GROWTH, SCARCITY};

/// Ordinary particles represent a region once it has this share of their weight.
pub(super) const ENOUGH_SHARE: f64 = 1.0 / 16.0;
/// Points that were proposed in a region still represent it while they are worth this many in each
/// replicate.
const ENOUGH_POINTS: f64 = 4.0;
/// Weight below this, even after the growth until the next look, cannot matter yet.
const NEGLIGIBLE: f64 = 1e-3;
/// A pilot estimate is repeated with more points if the region has this share of the cohort's weight.
const WORTH_MORE_POINTS: f64 = 1.0 / 256.0;
/// The chords in each replicate of a pilot estimate.
const PILOT_CHORDS: usize = 2;
/// A gap is filled only if the pilot gives it this share of the forecast.
const LEAST_FORECAST: f64 = 0.01;
/// An estimate is trusted if its effective size is this share of its tries. Most chords miss an
/// oblique slab, so less is asked of them.
const EVEN_POINTS: f64 = 0.25;
const EVEN_CHORDS: f64 = 0.1;
/// An uneven estimate is usually too low, so one with this much more log-mass is preferred to it.
const CLEARLY_MORE: f64 = 0.5;

pub(super) struct Proposer<'a> {
    pub rejuvenation: Rejuvenation<'a>,
    pub regions: &'a mut UniformRegions,
    /// The weights under q, if the cohort is that of the recent restarts.
    pub past: Option<&'a mut [Past]>,
}

impl Proposer<'_> {
    /// The tries in each replicate of an estimate that counts.
    fn many(&self) -> usize {
        (self.rejuvenation.context.particles / 8).max(LANES)
    }

    /// Fills a gap that one chord has shown, if other chords confirm it.
    pub fn fill_gap(&mut self, cohort: &mut Cohort, gap: &Region, look: Look) -> Result<()> {
        let context = self.rejuvenation.context;
        let many = self.many();
        let survey = self.rejuvenation.survey(cohort, gap);
        let pilot = self.rejuvenation.by_chords(&survey, cohort, look, PILOT_CHORDS);
        let is_confirmed = |forecast: f64| {
            let enough = SCARCITY * forecast * context.particles as f64;
            forecast >= LEAST_FORECAST && gap.lacks(cohort, enough.ceil() as usize)
        };
        if !pilot.is_some_and(|(_, forecast)| is_confirmed(forecast)) {
            return Ok(());
        }
        let Some((mut best, _)) = self.rejuvenation.by_chords(&survey, cohort, look, many) else {
            return Ok(());
        };
        // Chords reach only the edge of a wide oblique region, and follow only the paths that are
        // likely outside it.
        if let Some(uniform) = self.regions.along_chords(context, gap, false)? {
            let other = self.rejuvenation.by_uniform_points(&survey, &uniform, many)?;
            let recent = context.history.window(look.since.max(*cohort.restarts.start()));
            let forecast = |estimate: &Estimate| estimate.log_mass_after(context, &recent);
            if forecast(&other) > forecast(&best) + CLEARLY_MORE {
                best = other;
            }
        }
        self.replace(cohort, &survey, best, false);
        Ok(())
    }

    /// Measures a region of the latest round, unless the cohort's points already represent it.
    /// `number` is the same whenever the region recurs.
    pub fn measure(
        &mut self,
        cohort: &mut Cohort,
        Suspect { region, reason, .. }: &Suspect,
        number: usize,
        uniform: &Uniform,
    ) -> Result<()> {
        let is_outsized = *reason == Reason::Outsized;
        let held = region.holding(cohort);
        let has_points = held.effective >= ENOUGH_POINTS;
        // Points from an earlier region that overlaps this one would miss part of its payoff.
        let is_covered =
            !is_outsized || held.share >= ENOUGH_SHARE || cohort.explored.contains(&number);
        if has_points && is_covered {
            return Ok(());
        }
        let survey = self.rejuvenation.survey(cohort, region);
        let mut best = self.rejuvenation.by_uniform_points(&survey, uniform, LANES)?;
        let log_ceiling = self.rejuvenation.log_ceiling(&survey, uniform, &best)?;
        let may_matter = log_ceiling + MAX_GROWTH > NEGLIGIBLE.ln();
        if !may_matter && !is_outsized {
            return Ok(());
        }
        let log_cohort = log_sum_exp(cohort.samples.iter().map(|sample| sample.log_mass))
            - (cohort.samples.len() as f64).ln();
        let is_heavy =
            |estimate: &Estimate| estimate.log_mass() - log_cohort > WORTH_MORE_POINTS.ln();
        let many = self.many();
        if best.evenness() >= EVEN_POINTS && log_ceiling < best.log_mass() + MAX_GROWTH {
            if is_heavy(&best) {
                best = self.rejuvenation.by_uniform_points(&survey, uniform, many)?;
            }
        } else {
            let since = self.rejuvenation.context.history.rounds() - 1;
            let look = Look { axis: region.steepest_axis(), since };
            let mut chords = |tries| {
                self.rejuvenation.by_chords(&survey, cohort, look, tries).map(|found| found.0)
            };
            let found = chords(PILOT_CHORDS).filter(|pilot| {
                pilot.evenness() >= EVEN_CHORDS && pilot.log_mass() + CLEARLY_MORE > best.log_mass()
            });
            match found {
                Some(pilot) if is_heavy(&pilot) => best = chords(many).unwrap_or(pilot),
                Some(pilot) => best = pilot,
                None if has_points => return Ok(()),
                None if may_matter => {
                    best = self.rejuvenation.by_annealing(&cohort.restarts, region, uniform)?;
                }
                None => {}
            }
        }
        // The ordinary particles' weight already counts a light region that is measured in every
        // round, so the new points take theirs from it. Any other region's weight has been missed.
        let is_counted = is_outsized && best.log_mass() - log_cohort < ENOUGH_SHARE.ln();
        self.replace(cohort, &survey, best, is_counted);
        cohort.explored.push(number);
        Ok(())
    }

    /// Puts an estimate in the place of the points that it stands for. If its weight `is_counted`
    /// already, the cohort's mass stays as it was.
    fn replace(
        &mut self,
        cohort: &mut Cohort,
        survey: &Survey,
        estimate: Estimate,
        is_counted: bool,
    ) {
        let context = self.rejuvenation.context;
        let Survey { region, window, paths } = survey;
        for (replicate, sample, (points, logs)) in izip!(0.., &mut cohort.samples, estimate.draws) {
            let is_out_of_reach = |index| {
                estimate.axis.is_some_and(|axis| {
                    let point = sample.point(index).collect_vec();
                    let [own, whole] = [region, &context.domain].map(|r| r.span(&point, axis));
                    own[0] <= whole[0] && whole[1] <= own[1]
                })
            };
            let flags = region.flags(sample).enumerate();
            let kept = flags.filter(|&(index, inside)| !inside || is_out_of_reach(index));
            let kept = kept.map(|(index, _)| index).collect_vec();

            let added = (log_sum_exp(logs.iter().copied()) - sample.log_mass).exp();
            let left: f64 = kept.iter().map(|&index| sample.weights[index]).sum();
            let is_rescaled = is_counted && added.max(1.0 - left) < 0.5;
            let log_scale = if is_rescaled { ((1.0 - added) / left).ln() } else { 0.0 };
            let (log_mass, weights) =
                joined(sample.log_mass + log_scale, &sample.weights, &kept, &logs);
            *sample = sample.select(&kept);
            (0..points.len()).for_each(|index| sample.push(points.point(index), 0.0));
            sample.log_mass = log_mass;
            sample.weights = weights;

            if let Some(past) = &mut self.past {
                let [own, q] = paths[replicate].log_densities(window, &points.blocks, context.simd);
                let added = izip!(logs, own.as_flattened(), q.as_flattened());
                let added = added.map(|(log, own, q)| log - own + q).collect_vec();
                past[replicate].replace(&kept, &added);
            }
        }
    }
}

/// The log-mass and the weights of some of a measure's points, followed by new ones.
pub(super) fn joined(
    log_mass: f64,
    weights: &[f64],
    kept: &[usize],
    added: &[f64],
) -> (f64, Vec<f64>) {
    let log_kept = log_mass + kept.iter().map(|&index| weights[index]).sum::<f64>().ln();
    let log_total = log_sum_exp(added.iter().copied().chain([log_kept]));
    // The cap is for points of no weight, which an infinite scale would turn into NaN.
    let scale = (log_mass - log_total).exp().min(f64::MAX);
    let old = kept.iter().map(|&index| scale * weights[index]);
    (log_total, old.chain(added.iter().map(|log| (log - log_total).exp())).collect())
}
