//! Looks along chords for weight that is growing where a cohort has no points.
//!
//! The density on a chord is known exactly, so a chord shows every slab that it crosses, however
//! thin and however far behind. An axis is looked along on a schedule set by λ times the payoffs
//! that vary along it, which does not depend on the particles' weights.

use std::iter::repeat_n;
use std::ops::Range;

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::lanes::{LANES, largest, smallest};
use shiftbench_base::{Result, Seed, Work};

use super::cohort::Cohort;
use super::context::{Context, Resources};
use super::region::Region;
use super::survey::{CLEARLY_MORE, Estimate, PILOT_CHORDS, Survey};
use super::target::Target;
use super::uniform_regions::{TRIES_AT_FIRST, UniformRegions};
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::{Profile, Window};

/// The most by which a log-density changes along an axis between two looks. A region with a
/// thousandth of the weight at one look has at most a twentieth at the next.
pub(super) const MAX_GROWTH: f64 = 4.0;
/// A chord is divided into stretches that each have at least this share of its forecast weight.
const STRETCH_SHARE: f64 = 1.0 / 24.0;
/// A stretch is a gap if it has under this part of the points that its share is due.
const SCARCITY: f64 = 1.0 / 8.0;
/// One replicate alone shows a gap only if it is short by this many points more. Chance often leaves
/// a small stretch empty in one, and the next move fills it.
const CHANCE_SHORTFALL: f64 = 3.0;
/// A stretch that is due fewer points than this in all the replicates is often empty by chance.
const LEAST_DUE: f64 = 32.0;
/// A gap is filled only if the pilot gives it this share of the forecast.
const LEAST_FORECAST: f64 = 0.01;
/// A gap with about this share of the weight is too light to matter before the next look.
const LIGHT_GAP: f64 = 0.01;
/// The points at which the size of a payoff is judged.
const PROBES: usize = 16;

/// The two densities of a [`Profile`]: the present one, and what that would become if the rounds
/// since the last look were played once more.
pub(super) const PRESENT: usize = 0;
pub(super) const FORECAST: usize = 1;

pub(super) struct Watch {
    /// The same points, in lanes and one by one.
    sample: WeightedPoints,
    probes: Vec<Vec<f64>>,
    /// For each axis, the most that the log-density can have changed since the last look.
    growths: Vec<f64>,
    /// For each axis, the first round since the last look.
    since: Vec<usize>,
}

/// An axis whose turn has come.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub axis: usize,
    /// The first of the rounds that the forecast repeats.
    pub since: usize,
}

impl Watch {
    pub fn new(context: &Context, seed: Seed) -> Result<Self> {
        let sample = context.uniform(PROBES, seed, &mut Work::default())?;
        Ok(Self {
            probes: (0..PROBES).map(|index| sample.point(index).collect()).collect(),
            sample,
            growths: vec![0.0; context.dimension()],
            since: vec![0; context.dimension()],
        })
    }

    /// Counts the latest round, and returns the axes to look along before it is played.
    pub fn due(&mut self, context: &Context, latest: &Window) -> Vec<Look> {
        let mut hidden = 0.0;
        if context.history.has_functions() {
            let (values, _) = latest.evaluate(&self.sample.blocks, context.simd);
            hidden = largest(values.as_flattened()) - smallest(values.as_flattened());
        }
        for (growth, swing) in self.growths.iter_mut().zip(latest.swings(&self.probes)) {
            *growth += context.rule.learning_rate() * swing.max(hidden);
        }
        if self.growths.iter().all(|&growth| growth < MAX_GROWTH) {
            return Vec::new();
        }
        // Axes that are nearly due share the cost of laying out the history.
        let axes = self.growths.iter().positions(|&growth| growth > 0.5 * MAX_GROWTH).collect_vec();
        let look = |axis: usize| {
            self.growths[axis] = 0.0;
            Look { axis, since: std::mem::replace(&mut self.since[axis], context.history.rounds) }
        };
        axes.into_iter().map(look).collect()
    }
}

impl Look {
    /// Each round's weights in the two densities, from its weight in the present one. The first of
    /// them is round `first`.
    pub fn weights(
        &self,
        rate: f64,
        first: usize,
        present: impl Iterator<Item = f64>,
    ) -> Vec<[f64; 2]> {
        let both = |(round, weight)| [weight, weight + if round < self.since { 0.0 } else { rate }];
        (first..).zip(present).map(both).collect()
    }
}

/// Follows one chord along each axis, and fills any gap that it shows.
pub(super) fn look_along(
    context: &Context,
    cohort: &mut Cohort,
    looks: &[Look],
    regions: &mut UniformRegions,
    resources: &mut Resources,
) -> Result<()> {
    if context.history.has_functions() {
        // A closure shows no cuts. Moves let the particles themselves find a wide region that
        // comes back, which restarts do for the learners that share.
        let is_alone = context.rule.share() == 0.0;
        return if is_alone { cohort.rejuvenate(context, 0.0, resources) } else { Ok(()) };
    }
    let rate = context.rule.learning_rate();
    // The cohort's oldest restart stands for all, as a gap has grown most under that one.
    let first = *cohort.restarts.start();
    let window = context.history.window(first);
    let present = repeat_n(rate, window.rounds - 1).chain([0.0]);
    for &look in looks {
        let rng = &mut resources.rng;
        let point = cohort.samples[rng.random_range(0..context.replicates)].draw(rng);
        let span = context.domain.span(&point, look.axis);
        let weights = look.weights(rate, first, present.clone());
        let profile = window.profile(&point, look.axis, span, &[], &weights);
        resources.work += profile.work;

        let region = |segments: Range<usize>| {
            let before = |index| window.before(&profile.segments[index], &point, look.axis);
            let start = (segments.start > 0).then(|| before(segments.start).opposite());
            let end = (segments.end < profile.segments.len()).then(|| before(segments.end));
            Region { sides: start.into_iter().chain(end).collect() }
        };
        for Stretch { segments, forecast, .. } in likeliest_gaps(&profile, rng.random()) {
            let is_gap = |segments| is_gap(context, cohort, &region(segments), forecast);
            if forecast * context.population() >= LEAST_DUE && is_gap(segments.clone()) {
                let gap = region(widened(segments, profile.segments.len(), is_gap));
                let target = Target::new(context, &cohort.restarts);
                let held = gap.holding(&cohort.samples);
                fill_gap(Survey { cohort, target, region: &gap, held, resources }, look, regions)?;
            }
        }
    }
    Ok(())
}

/// Fills a gap that one chord has shown, if other chords confirm it.
fn fill_gap(mut survey: Survey, look: Look, regions: &mut UniformRegions) -> Result<()> {
    let context = survey.target.context;
    let Some((pilot, forecast)) = survey.by_chords(look, PILOT_CHORDS) else { return Ok(()) };
    if forecast < LEAST_FORECAST || !is_gap(context, survey.cohort, survey.region, forecast) {
        return Ok(());
    }
    // Chords are dear, so a gap that lacks only points, and no weight as yet, gets few.
    let log_enough = survey.held.log_mass.max(survey.cohort.log_mass() + LIGHT_GAP.ln());
    let lacks_weight = pilot.log_mass() > log_enough + CLEARLY_MORE;
    let tries = if lacks_weight { context.full_tries() } else { LANES };
    let Some((mut best, _)) = survey.by_chords(look, tries) else { return Ok(()) };
    // Chords reach only the edge of a wide oblique region, and follow only the paths that are
    // likely outside it.
    if let Some(uniform) = regions.along_chords(context, survey.region, TRIES_AT_FIRST)? {
        let other = survey.by_uniform_points(&uniform, tries)?;
        let recent = context.history.window(look.since.max(*survey.cohort.restarts.start()));
        let forecast = |estimate: &Estimate| estimate.log_mass_after(context, &recent);
        if forecast(&other) > forecast(&best) + CLEARLY_MORE {
            best = other;
        }
    }
    survey.replace(best, false);
    Ok(())
}

/// Whether a cohort has far fewer points in a region than this share of the forecast is due.
fn is_gap(context: &Context, cohort: &Cohort, region: &Region, forecast: f64) -> bool {
    let each = SCARCITY * forecast * context.particles as f64;
    region.lacks(&cohort.samples, each * context.replicates as f64)
        || cohort.samples.chunks(1).any(|one| region.lacks(one, each - CHANCE_SHORTFALL))
}

/// Some consecutive segments of a chord, with their shares of its weight, and their width.
#[derive(Clone)]
struct Stretch {
    segments: Range<usize>,
    present: f64,
    forecast: f64,
    width: f64,
}

/// Counting points costs more than the chord, so only three stretches are tried: the one that grows
/// fastest, the densest, and the one at a random quantile of the forecast.
fn likeliest_gaps(profile: &Profile, quantile: f64) -> Vec<Stretch> {
    let stretches = stretches(profile);
    let best =
        |score: fn(&Stretch) -> f64| stretches.iter().max_by(|a, b| score(a).total_cmp(&score(b)));
    let mut passed = 0.0;
    let random = stretches.iter().find(|stretch| {
        passed += stretch.forecast;
        passed >= quantile
    });
    let chosen = [best(|s| s.forecast / s.present), best(|s| s.forecast / s.width), random];
    chosen.into_iter().flatten().unique_by(|stretch| stretch.segments.start).cloned().collect()
}

fn stretches(profile: &Profile) -> Vec<Stretch> {
    let [present, forecast] = [PRESENT, FORECAST].map(|density| {
        let (_, masses) = profile.masses(density, 0..profile.segments.len());
        let total: f64 = masses.iter().sum();
        masses.into_iter().map(|mass| mass / total).collect_vec()
    });
    let empty = |at| Stretch { segments: at..at, present: 0.0, forecast: 0.0, width: 0.0 };
    let mut stretches = Vec::new();
    let mut open = empty(0);
    for (index, segment) in profile.segments.iter().enumerate() {
        // A heavy segment stands alone, or its points would hide a gap beside it.
        if forecast[index] >= STRETCH_SHARE {
            stretches.push(std::mem::replace(&mut open, empty(index)));
        }
        open.segments.end += 1;
        open.present += present[index];
        open.forecast += forecast[index];
        open.width += segment.width();
        if open.forecast >= STRETCH_SHARE {
            stretches.push(std::mem::replace(&mut open, empty(index + 1)));
        }
    }
    stretches.push(open);
    stretches.retain(|stretch| stretch.forecast >= 0.5 * STRETCH_SHARE);
    stretches
}

/// Widens a gap at each end, by bisection, for as long as it is still one.
fn widened(
    mut gap: Range<usize>,
    limit: usize,
    is_gap: impl Fn(Range<usize>) -> bool,
) -> Range<usize> {
    let steps = || (0..=limit.ilog2()).rev().map(|power| 1 << power);
    for step in steps() {
        if gap.start >= step && is_gap(gap.start - step..gap.end) {
            gap.start -= step;
        }
    }
    for step in steps() {
        if gap.end + step <= limit && is_gap(gap.start..gap.end + step) {
            gap.end += step;
        }
    }
    gap
}
