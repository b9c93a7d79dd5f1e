//! Each walk and the integrator, against distributions and integrals known in closed form.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use statrs::function::gamma::ln_gamma;

use super::walks::{Coordinate, Temper, Walker, hit_and_run};
use super::*;
use crate::base::simd::dot;
use crate::base::testing::{assert_close, assert_follows, cdf_by_quadrature};
use crate::base::{Seed, SimdLevel, Work};
use crate::geometry::{Body, HalfSpace, Polytope};

const HIT_AND_RUN: [Walk; 4] =
    [Walk::Mirror, Walk::Classic, Walk::Coordinate, Walk::CoordinateScalar];

/// The unit cube under a random shear, so that z = `shear`·x has independent coordinates.
struct Skewed {
    shear: DMatrix<f64>,
    polytope: Polytope,
    body: Body,
}

impl Skewed {
    fn new(dimension: usize) -> Self {
        let mut rng = Seed(11).rng();
        let shear = DMatrix::from_fn(dimension, dimension, |_, _| rng.random_range(-1.0..1.0));
        let face = |row: usize, sign: f64, offset| {
            HalfSpace::new((shear.row(row).transpose() * sign).as_slice(), offset)
        };
        let faces = (0..dimension).flat_map(|row| [face(row, 1.0, 1.0), face(row, -1.0, 0.0)]);
        let polytope = Polytope::new(faces.collect()).unwrap();
        Self { body: Body::new(&polytope).unwrap(), polytope, shear }
    }

    /// The density Π exp(`slope`·zᵢ − ½ `bend`·zᵢ²).
    fn density(&self, slope: f64, bend: f64) -> Density {
        let linear = self.shear.row_sum_tr() * slope;
        let matrix = self.shear.tr_mul(&self.shear) * bend;
        let rows: Vec<_> = matrix.column_iter().map(|row| row.as_slice().to_vec()).collect();
        if bend == 0.0 {
            return Density::linear(linear.as_slice()).unwrap();
        }
        Density::quadratic(linear.as_slice(), &rows).unwrap()
    }

    /// The density Π exp(−5 |zᵢ − 0.3|).
    fn kinked(&self) -> Density {
        let shear = self.shear.clone();
        Density::concave(move |x| (&shear * DVector::from_column_slice(x)).map(kink).sum())
    }

    fn check_draws(
        &self,
        density: &Density,
        options: SamplerOptions,
        marginal: impl Fn(f64) -> f64,
    ) {
        let sampler = Sampler::new(&self.body, density, &options).unwrap();
        let samples = sampler.sample(16_000, 16, Seed(2)).unwrap();
        assert!(samples.points().all(|x| self.polytope.violation(x) <= 1e-12));
        assert!(samples.diagnostics().unwrap().bulk_ess > 8_000.0, "{options:?}");
        let cdf = cdf_by_quadrature(marginal, 0.0, 1.0);
        for row in self.shear.transpose().column_iter() {
            let draws: Vec<_> = samples.points().map(|x| dot(row.as_slice(), x)).collect();
            assert_follows(&draws, 0.5, &cdf);
        }
    }
}

fn kink(z: f64) -> f64 {
    -5.0 * (z - 0.3).abs()
}

fn walking(walk: Walk, simd: SimdLevel) -> SamplerOptions {
    SamplerOptions { walk, simd, ..SamplerOptions::default() }
}

#[test]
fn every_walk_at_every_level_follows_uniform_and_linear_densities() {
    let cube = Skewed::new(5);
    for simd in SimdLevel::available() {
        for walk in HIT_AND_RUN.into_iter().chain([Walk::Billiard]) {
            for slope in [0.0, 2.0, -60.0] {
                cube.check_draws(&cube.density(slope, 0.0), walking(walk, simd), |z| slope * z);
            }
        }
    }
}

#[test]
fn hit_and_run_follows_quadratic_and_closure_densities() {
    let cube = Skewed::new(3);
    for walk in HIT_AND_RUN {
        let options = walking(walk, SimdLevel::best());
        for (slope, bend) in [(3.0, 10.0), (-20.0, 1.0), (400.0, 1000.0)] {
            let marginal = |z: f64| slope * z - 0.5 * bend * z * z;
            cube.check_draws(&cube.density(slope, bend), options.clone(), marginal);
        }
        cube.check_draws(&cube.kinked(), options, kink);
    }
}

#[test]
fn walks_from_a_corner_reach_the_beta_marginals_of_a_simplex() {
    let body = Body::new(&Polytope::simplex(20).unwrap()).unwrap();
    for walk in [Walk::Coordinate, Walk::Mirror, Walk::Billiard] {
        let options =
            SamplerOptions { start: Some(vec![0.0; 20]), ..walking(walk, SimdLevel::best()) };
        let sampler = Sampler::new(&body, &Density::uniform(), &options).unwrap();
        let samples = sampler.sample(10_240, 512, Seed(3)).unwrap();
        let firsts: Vec<f64> = samples.points().map(|x| x[0]).collect();
        assert_follows(&firsts, 0.5, |x| 1.0 - (1.0 - x).powi(20));
        let sums: Vec<f64> = samples.points().map(|x| x.iter().sum()).collect();
        assert_follows(&sums, 0.5, |sum| sum.powi(20));
    }
}

#[test]
fn each_simd_level_retraces_the_scalar_code() {
    let cube = Skewed::new(7);
    for (slope, bend, pull) in [(0.0, 0.0, 0.0), (3.0, 0.0, 0.0), (3.0, 5.0, 0.0), (1.0, 0.0, 2.0)]
    {
        let target =
            Target::new(&cube.body, &cube.density(slope, bend), &mut Work::default()).unwrap();
        let trace = |walk: Walk, simd| {
            let walker = hit_and_run(walk, target.clone(), simd).unwrap();
            let mut points = vec![0.0; 7 * walker.width()];
            let mut chains = walker.start_tempered(&points, Seed(4));
            chains.set_temper(Temper { weight: 0.8, pull });
            chains.advance(3);
            chains.read(&mut points);
            points
        };
        for walk in [Walk::Classic, Walk::Coordinate, Walk::Mirror] {
            let scalar = trace(walk, SimdLevel::SCALAR);
            for simd in SimdLevel::available() {
                trace(walk, simd).iter().zip(&scalar).for_each(|(&a, &b)| assert_close(a, b, 1e-9));
            }
        }
    }
}

#[test]
fn a_long_run_does_not_drift_outside() {
    let cube = Skewed::new(2);
    let target = Target::new(&cube.body, &cube.density(1e9, 0.0), &mut Work::default()).unwrap();
    let walker = Coordinate::new(target, SimdLevel::best());
    let (mut local, mut point) = (vec![0.0; 32], [0.0; 2]);
    let mut chains = walker.start(&local, Seed(5));
    chains.advance(300_000);
    chains.read(&mut local);
    for local in local.chunks_exact(2) {
        walker.target().chart.locate(local, &mut point);
        assert!((-1e-7..=1e-15).contains(&cube.polytope.violation(&point)));
    }
}

#[test]
fn draws_do_not_depend_on_the_threads_and_fill_uneven_chains() {
    let cube = Skewed::new(4);
    let draw = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let sampler = Sampler::new(&cube.body, &Density::uniform(), &Default::default());
            sampler.unwrap().sample(20_003, 40, Seed(6)).unwrap()
        })
    };
    assert_eq!(draw(1).chains(), draw(3).chains());
    assert_eq!(draw(1).points().count(), 20_003);
}

#[test]
fn bad_densities_and_starts_are_errors() {
    let body = Body::new(&Polytope::cube(2, 0.0, 1.0).unwrap()).unwrap();
    let holed = Density::concave(|x| if x[0] > 0.9 { f64::NAN } else { 0.0 });
    let message =
        |density, options| Sampler::new(&body, density, &options).err().unwrap().to_string();
    assert!(message(&holed, Default::default()).contains("NaN"));
    assert!(integrate(&body, &holed, &Default::default()).is_err());
    let long = Density::linear(&[1.0; 3]).unwrap();
    assert!(message(&long, Default::default()).contains("dimension is 2"));
    let steep = Density::linear(&[1e17, 0.0]).unwrap();
    assert!(message(&steep, Default::default()).contains("too steep"));
    let outside = SamplerOptions { start: Some(vec![0.5, 1.001]), ..Default::default() };
    assert!(message(&Density::uniform(), outside).contains("outside"));
    assert!(Density::quadratic(&[0.0; 2], &[vec![1.0, 2.0], vec![2.0, 1.0]]).is_err());
}

/// Fails if the intervals of 100 seeds cover the truth so rarely that 95% is rejected at 10⁻⁴.
fn check_coverage(body: &Body, density: &Density, walk: Walk, truth: f64) {
    let covers = |&seed: &u64| {
        let options = IntegrateOptions { walk, seed: Seed(seed), ..IntegrateOptions::default() };
        let integral = integrate(body, density, &options).unwrap();
        assert!(integral.error <= options.error);
        (integral.log_value - truth).abs() <= integral.error
    };
    let covered = (0..100).filter(covers).count();
    assert!(covered >= 85, "{walk} covered {covered} of 100 for {density:?}");
}

#[test]
fn intervals_cover_closed_forms() {
    let cube = Skewed::new(4);
    let product = |f: &dyn Fn(f64) -> f64| {
        let line = (0..100_000).map(|i| f((f64::from(i) + 0.5) / 1e5).exp() / 1e5).sum::<f64>();
        4.0 * line.ln() - cube.shear.determinant().abs().ln()
    };
    for walk in [Walk::Classic, Walk::Coordinate] {
        for (slope, bend) in [(0.0, 0.0), (-200.0, 0.0), (3.0, 10.0), (400.0, 1000.0)] {
            let truth = product(&|z| slope * z - 0.5 * bend * z * z);
            check_coverage(&cube.body, &cube.density(slope, bend), walk, truth);
        }
    }
    check_coverage(&cube.body, &cube.kinked(), Walk::Coordinate, product(&kink));
    let simplex = Body::new(&Polytope::simplex(12).unwrap()).unwrap();
    check_coverage(&simplex, &Density::uniform(), Walk::Auto, -ln_gamma(13.0));
}

/// Missing the tails shows as a bias long before a hundred seeds could show it as poor coverage.
#[test]
fn a_density_with_long_tails_is_not_underestimated() {
    let cube = Skewed::new(8);
    let (density, truth) =
        (cube.density(-50.0, 0.0), -8.0 * 50f64.ln() - cube.shear.determinant().abs().ln());
    let miss = |seed| {
        let options = IntegrateOptions { seed: Seed(seed), ..IntegrateOptions::default() };
        (integrate(&cube.body, &density, &options).unwrap().log_value - truth) / 200.0
    };
    // Five standard errors of the mean of 200.
    assert!((0..200).map(miss).sum::<f64>().abs() < 5.0 * 0.05 / 200f64.sqrt());
}

#[test]
fn an_exhausted_budget_reports_the_error_that_it_reached() {
    let body = Body::new(&Polytope::simplex(8).unwrap()).unwrap();
    let options = IntegrateOptions { error: 1e-9, budget: 1e8, ..IntegrateOptions::default() };
    let integral = integrate(&body, &Density::uniform(), &options).unwrap();
    assert!((1e-3..0.1).contains(&integral.error), "{integral:?}");
    assert!((integral.log_value + ln_gamma(9.0)).abs() < 2.0 * integral.error);
    assert!(integral.work.total() < 100_000_000);
    let starved =
        integrate(&body, &Density::uniform(), &IntegrateOptions { budget: 1.0, ..options });
    assert!(starved.is_ok_and(|starved| (starved.log_value + starved.error).is_finite()));
}
