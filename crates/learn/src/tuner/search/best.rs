//! Names the best setting so far.

use std::f64::consts::FRAC_1_SQRT_2;

use shiftbench_base::Seed;

use super::choosing::uniform_point;
use super::process::Belief;
use super::{Search, place_of};
use crate::tuner::{Best, Tunable};

/// A setting is about as good as another if it trails by at most this many deviations of the signal.
const TOLERANCE: f64 = 0.25;
/// The number of uniform points that stand for the settings that have not been tried.
const UNTRIED_RIVALS: usize = 64;
const NORMAL_QUANTILE: f64 = 1.96;

impl Search {
    /// The leading site, unless none has an outcome. Payoffs are multiplied by `sign`.
    pub fn best(&self, parameters: &[Tunable], sign: f64) -> Option<Best> {
        // A fit moves the scale, and asking must not change what is played.
        let mut search = self.clone();
        let process = search.fit(parameters);
        let leader = search.leader(&process)?;
        let site = &search.sites[leader];
        let ours = process.at_reading(leader);

        let mut rng = Seed(0).rng();
        let untried = (0..UNTRIED_RIVALS).map(|_| uniform_point(parameters, &mut rng));
        let rivals = untried.chain(search.sites.iter().map(|other| other.point.clone()));
        let beliefs = rivals
            .filter(|point| *point != site.point)
            .filter_map(|point| process.at(&place_of(parameters, &point), self.regime, &|_| true));
        let lead = |rival: Belief| {
            (ours.mean - rival.mean + TOLERANCE) / (ours.variance + rival.variance).sqrt()
        };
        let least_lead = beliefs.map(lead).fold(f64::INFINITY, f64::min);
        let confidence = 0.5 * libm::erfc(-least_lead * FRAC_1_SQRT_2);

        let payoff = sign * site.mean;
        let error = NORMAL_QUANTILE * (search.noise_at(site) / site.weight).sqrt();
        Some(Best {
            payoff: Some(payoff),
            payoff_interval: (site.outcomes > 1).then_some([payoff - error, payoff + error]),
            last_shift: (self.regime > 0).then_some(self.regime_start + 1),
            ..Best::new(parameters, site.point.clone(), confidence)
        })
    }
}
