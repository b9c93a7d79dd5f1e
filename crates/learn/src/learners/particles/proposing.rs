//! Replaces a cohort's points in a region by better ones.
//!
//! Given the past Zₜ, a cohort's density can be computed at any point. So its measure within a
//! region can be estimated afresh, without bias, and the estimate takes the place of whatever points
//! it had there. From then on the new points are particles like any other.

use itertools::{Itertools, izip};
use shiftbench_base::logs::log_sum_exp;

use super::cohort::Cohort;
use super::estimates::{CLEARLY_MORE, Estimate, Method, Survey};
use super::recent_restarts::Past;
use super::rejuvenation::Rejuvenation;
use super::uniform_regions::UniformRegions;

pub(super) struct Proposer<'a> {
    pub rejuvenation: Rejuvenation<'a>,
    pub regions: &'a mut UniformRegions,
    /// The weights under q, if the cohort is that of the recent restarts.
    pub past: Option<&'a mut [Past]>,
}

impl Proposer<'_> {
    /// Puts an estimate in the place of the points that it stands for. If its weight `is_counted`
    /// already, the cohort's mass stays as it was.
    pub fn replace(
        &mut self,
        cohort: &mut Cohort,
        survey: &Survey,
        estimate: Estimate,
        is_counted: bool,
    ) {
        // Chance can put a heavy point there in one replicate. If all have more, they hold a peak
        // that the estimate has missed.
        let log_held = cohort.log_mass() + survey.region.holding(cohort).share.ln();
        if log_held > estimate.log_mass() + CLEARLY_MORE {
            return;
        }
        let context = self.rejuvenation.context;
        let Survey { region, window, paths } = survey;
        for (replicate, sample, (points, logs)) in izip!(0.., &mut cohort.samples, estimate.draws) {
            let is_out_of_reach = |index| {
                let Method::Chords { axis } = estimate.method else { return false };
                let point = sample.point(index).collect_vec();
                let [own, whole] = [region, &context.domain].map(|r| r.span(&point, axis));
                own[0] <= whole[0] && whole[1] <= own[1]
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
