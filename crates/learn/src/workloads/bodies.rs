//! Test bodies, which can be stretched, rotated and tilted, with their integrals where known.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Parameter, Params, Result, Seed, ensure};
use shiftbench_polytope::internal::log_tail;
use shiftbench_polytope::{Density, HalfSpace, Polytope};
use statrs::function::gamma::ln_gamma;

use super::{Input, Workload, dimension_up_to, random_direction, random_rotation};

const DIMENSION: Parameter = dimension_up_to(Polytope::MAX_DIMENSION).with_default(10.0);
const ROWS: Parameter = Parameter::count("rows", 0..=1_000_000).size();
const TILT: Parameter = Parameter::number_in("tilt", 0.0..=1e4).with_default(0.0);
/// Multiplies exp(c·x) by a Gaussian about the origin with this deviation, and normalises it.
const DEVIATION: Parameter = Parameter::number_in("deviation", 1e-6..=1e6);
const ELONGATION: Parameter = Parameter::number("elongation").with_default(1.0);
const AXES: Parameter = Parameter::word("axes", &["aligned", "rotated"]);

pub(super) const CUBE: Workload = Workload {
    name: "cube",
    about: "[-1, 1]^d under exp(c·x), with c along the diagonal and of length `tilt`; \
            with `deviation` σ, under the Gaussian of mean σ²c",
    parameters: &[DIMENSION, TILT, DEVIATION, ELONGATION, AXES],
    generate: cube,
};

pub(super) const SIMPLEX: Workload = Workload {
    name: "simplex",
    about: "the standard simplex under exp(tilt·x1)",
    parameters: &[DIMENSION, TILT, DEVIATION, ELONGATION, AXES],
    generate: simplex,
};

pub(super) const RANDOM_BODY: Workload = Workload {
    name: "random-body",
    about: "`rows` random unit normals (4d by default) with b = 1, inside [-3, 3]^d; tilted as `cube`",
    parameters: &[DIMENSION, ROWS, TILT, DEVIATION, ELONGATION, AXES],
    generate: random_body,
};

fn cube(params: &Params, seed: Seed) -> Result<Input> {
    let dimension = params.count_of(DIMENSION)?;
    let tilt = params.number_of(TILT)?;
    let slope = tilt / (dimension as f64).sqrt();
    let log_edge = match params.optional_number(DEVIATION)? {
        Some(deviation) => {
            let [near, far] = [-1.0, 1.0].map(|end| log_tail(slope * deviation + end / deviation));
            near + (-(far - near).exp_m1()).ln()
        }
        None if slope == 0.0 => 2f64.ln(),
        None => slope + (-(-2.0 * slope).exp_m1() / slope).ln(),
    };
    let polytope = Polytope::cube(dimension, -1.0, 1.0)?;
    let linear = vec![slope; dimension];
    disguise(&polytope, &linear, Some(dimension as f64 * log_edge), params, seed)
}

fn simplex(params: &Params, seed: Seed) -> Result<Input> {
    let dimension = params.count_of(DIMENSION)?;
    let tilt = params.number_of(TILT)?;
    // The integral is Σₖ tiltᵏ / (k + d)!, whose terms fall fast once k is past the tilt.
    let term = |k: usize| tilt.ln().max(-1e3) * k as f64 - ln_gamma((k + dimension + 1) as f64);
    let log_integral = log_sum_exp((0..100 + 3 * tilt as usize).map(term));
    let linear = HalfSpace::along(0, dimension, tilt, 0.0).normal;
    let log_integral = params.optional_number(DEVIATION)?.is_none().then_some(log_integral);
    disguise(&Polytope::simplex(dimension)?, &linear, log_integral, params, seed)
}

fn random_body(params: &Params, seed: Seed) -> Result<Input> {
    let dimension = params.count_of(DIMENSION)?;
    let tilt = params.number_of(TILT)?;
    let mut rng = seed.rng();
    let count = params.optional_count(ROWS)?.unwrap_or(4 * dimension);
    Polytope::check_size(count + 2 * dimension, dimension)?;
    let mut rows: Vec<_> =
        (0..count).map(|_| HalfSpace::new(random_direction(dimension, &mut rng), 1.0)).collect();
    rows.extend_from_slice(Polytope::cube(dimension, -3.0, 3.0)?.inequalities());
    let linear = vec![tilt / (dimension as f64).sqrt(); dimension];
    disguise(&Polytope::new(rows)?, &linear, None, params, seed)
}

/// Stretches the first axis and then rotates, carrying the density along.
fn disguise(
    polytope: &Polytope,
    linear: &[f64],
    log_integral: Option<f64>,
    params: &Params,
    seed: Seed,
) -> Result<Input> {
    let elongation = params.number_of(ELONGATION)?;
    ensure!(elongation > 0.0, "`elongation` must be positive, not {elongation}");
    let mut map = match params.text_of(AXES)?.as_str() {
        "aligned" => DMatrix::identity(linear.len(), linear.len()),
        _ => random_rotation(linear.len(), &mut seed.child("axes").rng()),
    };
    map.column_mut(0).unscale_mut(elongation);
    let carry =
        |covector: &[f64]| (&map * DVector::from_column_slice(covector)).as_slice().to_vec();
    let rows =
        polytope.inequalities().iter().map(|row| HalfSpace::new(carry(&row.normal), row.offset));
    let polytope = Polytope::new(rows.collect())?;
    let Some(deviation) = params.optional_number(DEVIATION)? else {
        let density = Density::linear(&carry(linear))?;
        let log_integral = log_integral.map(|log| log + elongation.ln());
        return Ok(Input::Body { polytope, density, log_integral });
    };
    // Points move by the inverse transpose of the map that rows do, and a probability is unchanged.
    map.column_mut(0).scale_mut(elongation * elongation);
    let mean = &map * DVector::from_column_slice(linear) * deviation.powi(2);
    let covariance = &map * map.transpose() * deviation.powi(2);
    let covariance: Vec<_> = covariance.column_iter().map(|row| row.as_slice().to_vec()).collect();
    let density = Density::gaussian(mean.as_slice(), &covariance)?;
    Ok(Input::Body { polytope, density, log_integral })
}
