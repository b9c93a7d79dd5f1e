//! Rejection sampling: a control whose cost is exponential in d, at whatever rate a study sets.

use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::{Parameter, Resource, Result, Rng, Work, ensure};
use shiftbench_polytope::internal::Target;
use shiftbench_polytope::{Body, Density, Polytope};

use super::bodies::{DRAWS, body_of};
use super::checks::{SAMPLE_MEASURES, score_chains};
use super::{BuiltIn, Meter, Outcome, Trial, WALK_STEPS};

/// The share of each side of the proposals' box that the body's bounding box takes up. A cube along
/// the axes then accepts fillᵈ of the proposals.
const FILL: Parameter = Parameter::number_in("fill", 0.01..=1.0).with_default(1.0);
/// The draws are dealt into chains, so that they get the same checks as a walk's.
const CHAINS: usize = 4;
/// About a second's proposals. A body that accepts none of them would keep a trial running for hours.
const MAX_TRIES: usize = 10_000_000;

pub(super) const REJECTION: BuiltIn = BuiltIn {
    name: "rejection",
    about: "draws uniformly from a body by rejection from a box around it: a near miss for poly(d)",
    unit: "effective sample",
    parameters: || vec![DRAWS, FILL],
    measures: || [&SAMPLE_MEASURES[..], &[WALK_STEPS]].concat(),
    phases: &[],
    run: sample,
};

fn sample(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let (polytope, density, _) = body_of(trial)?;
    let body = Body::solid(polytope)?;
    let is_flat = Target::new(&body, density, &mut Work::default())?.is_uniform();
    ensure!(is_flat, "rejection takes only the uniform density");
    let fill = trial.params.number_of(FILL)?;
    let widened = |(low, high): (f64, f64)| (low, low + (high - low) / fill);
    let sides = body.bounding_box()?.into_iter().map(widened).collect();
    let mut proposals = Proposals { polytope, sides, rng: trial.seed.rng(), work: Work::default() };
    let length = trial.params.count_of(DRAWS)?.div_ceil(CHAINS);
    let chains: Vec<_> =
        meter.time(|| (0..CHAINS).map(|_| proposals.accept(length)).collect::<Result<_>>())?;
    let cost = (proposals.work, meter.cpu().as_secs_f64());
    let outcome = score_chains(&chains, &body, &Density::uniform(), cost)?;
    // The draws are independent, so their number needs no estimate.
    Ok(Outcome { units: (CHAINS * length) as f64, ..outcome }.with_steps_and_integrals())
}

struct Proposals<'a> {
    polytope: &'a Polytope,
    sides: Vec<(f64, f64)>,
    rng: Rng,
    /// A proposal counts as one step.
    work: Work,
}

impl Proposals<'_> {
    /// The next `count` proposals that lie in the body, one after another.
    fn accept(&mut self, count: usize) -> Result<Vec<f64>> {
        let mut accepted = Vec::new();
        let mut point = vec![0.0; self.sides.len()];
        for _ in 0..count {
            if !(0..MAX_TRIES).any(|_| self.propose(&mut point)) {
                let tries = MAX_TRIES as f64;
                let message = format!("none of {MAX_TRIES} proposals lay in the body");
                return Err(Resource::Work.exceeded(tries, tries, message));
            }
            accepted.extend(&point);
        }
        Ok(accepted)
    }

    /// Draws a point of the box, and says whether it lies in the body.
    fn propose(&mut self, point: &mut [f64]) -> bool {
        for (x, &(low, high)) in point.iter_mut().zip(&self.sides) {
            *x = low + (high - low) * self.rng.random::<f64>();
        }
        self.work += Work::walk_steps(1);
        self.polytope.inequalities().iter().all(|row| {
            self.work += Work::rows(point.len());
            dot(&row.normal, point) <= row.offset
        })
    }
}
