//! The subjects that work on a body.

use shiftbench_base::{Parameter, Result, Work, ensure, invalid};
use shiftbench_learn::Input;
use shiftbench_learn::internal::{ERROR, WALK};
use shiftbench_polytope::internal::{
    ANNEALING, PREPARING, STARTING, Target, WALKING, sample_by_rejection,
};
use shiftbench_polytope::sampling::FlightCounts;
use shiftbench_polytope::{
    Body, Density, IntegrateOptions, Polytope, Sampler, SamplerOptions, integrate,
};

use super::checks::{INTEGRAL_MEASURES, Quadrature, SAMPLE_MEASURES, score_chains};
use super::{BuiltIn, INTEGRALS, Measure, Meter, Outcome, Trial, WALK_STEPS};

pub(super) const DRAWS: Parameter =
    Parameter::count("draws", 256..=10_000_000).with_default(8192.0).size();
const THINNING: Parameter = Parameter::count("thinning", 1..=1 << 30);
const PREPARATION: Parameter = Parameter::word("preparation", &["untimed", "timed"]);
/// The share of each side of the proposals' box that the body's bounding box takes up. A cube along
/// the axes then accepts fillᵈ of the proposals.
const FILL: Parameter = Parameter::number_in("fill", 0.01..=1.0).with_default(1.0);
/// Independent draws are dealt into chains, so that they get the same checks as a walk's.
const REJECTION_CHAINS: usize = 4;

/// From the rows in memory to the draws in memory: preparing, tuning and warming up count too.
const WHOLE_JOB: Measure = Measure::rate("job_ess_per_second", "per CPU second")
    .timed()
    .labelled("effective samples of the whole job");
const REJECTED: Measure = Measure::cost("rejected_share", "").labelled("share of flights rejected");

pub(super) fn subjects() -> Vec<BuiltIn> {
    vec![
        BuiltIn {
            name: "prepare",
            about: "finds a polytope's hull, its centre and its redundant rows",
            unit: "body",
            parameters: Vec::new(),
            measures: Vec::new(),
            phases: &[],
            run: Box::new(prepare),
        },
        BuiltIn {
            name: "sampler",
            about: "draws from a body, timed after tuning and warm-up, per least bulk effective sample",
            unit: "effective sample",
            parameters: vec![WALK, DRAWS, THINNING, PREPARATION],
            measures: [&SAMPLE_MEASURES[..], &[WHOLE_JOB, REJECTED, WALK_STEPS]].concat(),
            phases: &[],
            run: Box::new(sample),
        },
        BuiltIn {
            name: "rejection",
            about: "draws uniformly from a body by rejection from a box around it: a near miss for poly(d)",
            unit: "effective sample",
            parameters: vec![DRAWS, FILL],
            measures: [&SAMPLE_MEASURES[..], &[WALK_STEPS]].concat(),
            phases: &[],
            run: Box::new(reject),
        },
        BuiltIn {
            name: "integrator",
            about: "integrates over a body to a given error, checked against the closed form",
            unit: "integral",
            parameters: vec![WALK, ERROR, PREPARATION],
            measures: [&INTEGRAL_MEASURES[..], &[WALK_STEPS, INTEGRALS]].concat(),
            phases: &[PREPARING, STARTING, ANNEALING, WALKING],
            run: Box::new(integrate_body),
        },
    ]
}

pub(super) fn body_of<'a>(trial: &Trial<'a>) -> Result<(&'a Polytope, &'a Density, Option<f64>)> {
    match trial.input {
        Input::Body { polytope, density, log_integral } => Ok((polytope, density, *log_integral)),
        _ => Err(invalid!("this subject needs a workload that makes a body")),
    }
}

fn prepare(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let (polytope, ..) = body_of(trial)?;
    Ok(Outcome::new(meter.time(|| Body::new(polytope))?.work(), 1.0))
}

fn sample(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let (polytope, density, _) = body_of(trial)?;
    let draws = trial.params.count_of(DRAWS)?.next_multiple_of(16);
    let mut options = SamplerOptions::default();
    options.walk = trial.params.text_of(WALK)?.parse()?;
    options.thinning = trial.params.optional_count(THINNING)?;
    options.expected_count = Some(draws);
    options.seed = trial.seed;
    let is_whole_job = trial.params.text_of(PREPARATION)? == "timed";
    let mut untimed = Meter::default();
    let setting_up = if is_whole_job { &mut *meter } else { &mut untimed };
    let body = setting_up.time(|| Body::new(polytope))?;
    let sampler = setting_up.time(|| Sampler::new(&body, density, &options))?;
    let mut chains = setting_up.time(|| sampler.warm_up(16, trial.seed))?;
    let samples = meter.time(|| chains.sample(draws))?;
    let all_work = body.work() + sampler.pilot_work() + chains.work();
    let cost = (if is_whole_job { all_work } else { samples.work() }, meter.cpu().as_secs_f64());
    let outcome = score_chains(samples.chains(), &body, density, cost)?;
    let whole_job = outcome.units / (untimed.cpu() + meter.cpu()).as_secs_f64();
    let FlightCounts { flown, rejected, .. } = chains.flight_counts();
    Ok(outcome
        .with_steps_and_integrals()
        .with("job_ess_per_second", whole_job)
        .with("rejected_share", rejected as f64 / flown.max(1) as f64))
}

fn reject(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let (polytope, density, _) = body_of(trial)?;
    let body = Body::solid(polytope)?;
    let is_flat = Target::new(&body, density, &mut Work::default())?.is_uniform();
    ensure!(is_flat, "rejection takes only the uniform density");
    let fill = trial.params.number_of(FILL)?;
    let widened = |(low, high): (f64, f64)| (low, low + (high - low) / fill);
    let sides = Vec::from_iter(body.bounding_box()?.into_iter().map(widened));
    let count = trial.params.count_of(DRAWS)?.next_multiple_of(REJECTION_CHAINS);
    let (draws, work) = meter.time(|| sample_by_rejection(polytope, &sides, count, trial.seed))?;
    let chains = Vec::from_iter(draws.chunks(draws.len() / REJECTION_CHAINS).map(Vec::from));
    let cost = (work, meter.cpu().as_secs_f64());
    let outcome = score_chains(&chains, &body, &Density::uniform(), cost)?;
    // The draws are independent, so their number needs no estimate.
    Ok(Outcome { units: count as f64, ..outcome }.with_steps_and_integrals())
}

fn integrate_body(trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
    let (polytope, density, exact) = body_of(trial)?;
    let mut options = IntegrateOptions::default();
    options.walk = trial.params.text_of(WALK)?.parse()?;
    options.error = trial.params.number_of(ERROR)?;
    options.seed = trial.seed;
    let (preparing, body) = match trial.params.text_of(PREPARATION)?.as_str() {
        "timed" => meter.time(|| Body::new(polytope)).map(|body| (body.work(), body))?,
        _ => (Work::default(), Body::new(polytope)?),
    };
    let integral = meter.time(|| integrate(&body, density, &options))?;
    let log_integral = integral.log_value;
    let half_width = Some(integral.error);
    let quadrature = Quadrature { log_integral, half_width, work: preparing + integral.work };
    Ok(quadrature.score(exact, options.error, None).with_steps_and_integrals())
}
