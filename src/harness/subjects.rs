//! The subjects that work on a body.

use super::{Meter, Outcome, Subject, Trial};
use crate::base::{Result, invalid};
use crate::geometry::{Body, Polytope};
use crate::sampling::{Density, IntegrateOptions, Sampler, SamplerOptions, Walk, integrate};
use crate::workloads::Input;

fn body_of<'a>(trial: &Trial<'a>) -> Result<(&'a Polytope, &'a Density, Option<f64>)> {
    match trial.input {
        Input::Body { polytope, density, log_integral } => Ok((polytope, density, *log_integral)),
        _ => Err(invalid!("this subject needs a workload that makes a body")),
    }
}

fn walk_of(trial: &Trial<'_>) -> Result<Walk> {
    trial.params.text("walk").map_or(Ok(Walk::Auto), |walk| walk.parse())
}

pub(super) struct Preparation;

impl Subject for Preparation {
    fn name(&self) -> &str {
        "prepare"
    }

    fn about(&self) -> &str {
        "finds a polytope's hull, its centre and its redundant rows"
    }

    fn unit(&self) -> &str {
        "body"
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let (polytope, ..) = body_of(trial)?;
        Ok(Outcome::new(meter.time(|| Body::new(polytope))?.work(), 1.0))
    }
}

pub(super) struct Sampling;

impl Subject for Sampling {
    fn name(&self) -> &str {
        "sampler"
    }

    fn about(&self) -> &str {
        "draws from a body, timed after tuning and warm-up, per least bulk effective sample"
    }

    fn unit(&self) -> &str {
        "effective sample"
    }

    fn parameters(&self) -> Vec<&str> {
        vec!["walk", "draws", "thinning"]
    }

    fn measures(&self) -> &[&str] {
        &["ess_per_second", "tail_ess", "r_hat"]
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let (polytope, density, _) = body_of(trial)?;
        let draws = trial.params.count("draws", 256..=10_000_000)?.unwrap_or(8192);
        let thinning = trial.params.count("thinning", 1..=1 << 30)?;
        let options = SamplerOptions {
            walk: walk_of(trial)?,
            thinning,
            seed: trial.seed,
            ..Default::default()
        };
        let sampler = Sampler::new(&Body::new(polytope)?, density, &options)?;
        let mut chains = sampler.warm_up(16, trial.seed)?;
        let samples = meter.time(|| chains.sample(draws))?;
        let mixing = samples.diagnostics().ok_or_else(|| invalid!("the chains did not move"))?;
        let mut outcome = Outcome::new(samples.work(), mixing.bulk_ess)
            .with("ess_per_second", mixing.bulk_ess / meter.cpu().as_secs_f64())
            .with("tail_ess", mixing.tail_ess)
            .with("r_hat", mixing.r_hat);
        // Chains too short to mix still show one effective sample each, which would flatter them.
        if mixing.r_hat > 1.2 {
            outcome.fault = Some(format!("R-hat is {:.2}: raise `draws`", mixing.r_hat));
        } else if samples
            .points()
            .take(256)
            .any(|point| polytope.violation(point) > 1e-9 * size(point))
        {
            outcome.fault = Some("a draw lies outside the body".into());
        }
        Ok(outcome)
    }
}

fn size(point: &[f64]) -> f64 {
    point.iter().fold(1.0, |size, x| x.abs().max(size))
}

pub(super) struct Integration;

impl Subject for Integration {
    fn name(&self) -> &str {
        "integrator"
    }

    fn about(&self) -> &str {
        "integrates over a prepared body to a given error, checked against the closed form"
    }

    fn unit(&self) -> &str {
        "integral"
    }

    fn parameters(&self) -> Vec<&str> {
        vec!["walk", "error"]
    }

    fn measures(&self) -> &[&str] {
        &["log_integral", "half_width", "log_error", "covered"]
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let (polytope, density, exact) = body_of(trial)?;
        let mut options =
            IntegrateOptions { walk: walk_of(trial)?, seed: trial.seed, ..Default::default() };
        options.error = trial.params.number("error")?.unwrap_or(options.error);
        let body = Body::new(polytope)?;
        let integral = meter.time(|| integrate(&body, density, &options))?;
        let mut outcome = Outcome::new(integral.work, 1.0)
            .with("log_integral", integral.log_value)
            .with("half_width", integral.error);
        if let Some(miss) = exact.map(|exact| integral.log_value - exact) {
            outcome = outcome
                .with("log_error", miss)
                .with("covered", (miss.abs() <= integral.error).into());
            // Six standard errors: chance does not do that.
            if miss.abs() > 3.0 * options.error {
                outcome.fault = Some(format!("{miss:.3} away from the known integral"));
            }
        }
        if integral.error > options.error {
            outcome.fault =
                Some(format!("the budget ran out at an error of {:.3}", integral.error));
        }
        Ok(outcome)
    }
}
