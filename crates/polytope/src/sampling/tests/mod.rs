//! Each walk and the integrator, against distributions and integrals known in closed form.

mod integrals;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::testing::{assert_close, assert_follows};
use shiftbench_base::{Result, Seed, SimdLevel, Work};
use statrs::function::gamma::ln_gamma;

use super::gaussian::log_tail;
use super::walks::{Billiard, HitAndRun, Temper, Walker};
use super::*;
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
            let walker = HitAndRun::new(walk, target.clone(), simd).unwrap();
            let mut points = vec![0.0; 7 * walker.width()];
            let mut chains = walker.start_tempered(&points, Seed(4), 0);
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

/// Bodies whose rows fill part of one vector, and several.
fn small_and_large() -> [Skewed; 2] {
    [Skewed::new(4), Skewed::new(41)]
}

/// The ends of a block's first steps, with the block divided into pieces of `size` chains.
fn trace(walker: &dyn Walker, steps: usize, size: usize) -> Vec<f64> {
    let piece = |first: usize| {
        let mut points = vec![0.0; size * walker.target().dimension()];
        let mut chains = walker.start(&points, Seed(4), first);
        chains.advance(steps);
        chains.read(&mut points);
        points
    };
    (0..walker.width()).step_by(size).flat_map(piece).collect()
}

#[test]
fn each_simd_level_retraces_the_scalar_flights() {
    for cube in small_and_large() {
        for density in [cube.density(0.0, 0.0), cube.density(3.0, 0.0), cube.density(3.0, 5.0)] {
            let target = Target::new(&cube.body, &density, &mut Work::default()).unwrap();
            let flights = |simd| trace(&Billiard::new(target.clone(), 2.0, simd).unwrap(), 2, 16);
            let scalar = flights(SimdLevel::SCALAR);
            assert!(scalar.iter().any(|y| y.abs() > 1.0));
            for simd in SimdLevel::available() {
                flights(simd).iter().zip(&scalar).for_each(|(&a, &b)| assert_close(a, b, 1e-3));
            }
        }
    }
}

fn sweeping(walk: Walk, target: Target) -> HitAndRun {
    HitAndRun::new(walk, target, SimdLevel::best()).unwrap()
}

/// A billiard walk in which the rows are open, but for the first `walls` and any that fill a
/// vector.
fn mostly_open(target: Target, walls: usize) -> Billiard {
    let hits: Vec<u32> = (0..target.frame.rows()).map(|row| u32::from(row < walls) << 20).collect();
    let mut billiard = Billiard::new(target, 1.5, SimdLevel::best()).unwrap();
    billiard.open_rows(&hits, 1000);
    billiard
}

#[test]
fn a_chain_moves_alike_however_its_block_is_divided() {
    for cube in small_and_large() {
        let target = |density| Target::new(&cube.body, &density, &mut Work::default()).unwrap();
        let walls = 2 * cube.body.dimension() - 4;
        let walkers: [Box<dyn Walker>; 4] = [
            Box::new(sweeping(Walk::Mirror, target(cube.density(3.0, 5.0)))),
            Box::new(sweeping(Walk::Coordinate, target(cube.kinked()))),
            Box::new(mostly_open(target(cube.density(3.0, 5.0)), walls)),
            Box::new(mostly_open(target(Density::uniform()), walls.saturating_sub(14))),
        ];
        for walker in walkers {
            assert_eq!(trace(&*walker, 20, 4), trace(&*walker, 20, 16));
        }
    }
}

#[test]
fn flights_through_open_rows_keep_the_density_and_count_their_rejections() {
    let cube = Skewed::new(10);
    let target = Target::new(&cube.body, &cube.density(2.0, 0.0), &mut Work::default()).unwrap();
    let billiard = mostly_open(target, 16);
    let mut local = vec![0.0; 16 * 10];
    let mut point = DVector::zeros(10);
    let mut chains = billiard.start(&local, Seed(7), 0);
    let mut draws = Vec::new();
    for _ in 0..500 {
        chains.advance(40);
        chains.read(&mut local);
        for local in local.chunks_exact(10) {
            billiard.target().frame.locate(local, point.as_mut_slice());
            assert!(cube.polytope.violation(point.as_slice()) <= 1e-12);
            draws.push(&cube.shear * &point);
        }
    }
    for axis in 0..10 {
        let marginal: Vec<f64> = draws.iter().map(|z| z[axis]).collect();
        assert_follows(&marginal, 0.5, cdf_by_quadrature(|z| 2.0 * z, 0.0, 1.0));
    }
    let FlightCounts { flown, rejected } = chains.flight_counts();
    assert!(
        flown > 16 * 500 * 40 && (1000..flown / 4).contains(&rejected),
        "{rejected} of {flown}"
    );
}

/// Slacks are carried between flights, so this runs far past their refreshes, where a steep density
/// presses the chains against the walls.
#[test]
fn flights_stay_inside_and_are_seldom_rejected() {
    let cube = Skewed::new(41);
    for simd in SimdLevel::available() {
        for density in [Density::uniform(), cube.density(-60.0, 0.0), cube.density(3.0, 5.0)] {
            let options =
                SamplerOptions { expected_count: Some(1000), ..walking(Walk::Billiard, simd) };
            let sampler = Sampler::new(&cube.body, &density, &options).unwrap();
            let mut chains = sampler.warm_up(16, Seed(1)).unwrap();
            assert!(
                chains.sample(2000).unwrap().points().all(|x| cube.polytope.violation(x) <= 1e-12)
            );
            let FlightCounts { flown, rejected } = chains.flight_counts();
            assert!(200 * rejected < flown, "{rejected} of {flown}");
        }
    }
}

#[test]
fn auto_does_not_swing_between_draws_at_an_even_thinning() {
    let body = Body::new(&Polytope::cube(4, 0.0, 1.0).unwrap()).unwrap();
    for thinning in [None, Some(2), Some(3)] {
        let options = SamplerOptions { thinning, ..Default::default() };
        let sampler = Sampler::new(&body, &Density::uniform(), &options).unwrap();
        let mixing = sampler.sample(8000, 16, Seed(0)).unwrap().diagnostics().unwrap();
        assert!(mixing.least_ess() > 6000.0, "{thinning:?}: {mixing:?}");
    }
}

#[test]
fn the_product_of_two_coordinates_of_a_box_mixes() {
    let body = Body::new(&Polytope::cube(4, -1.0, 1.0).unwrap()).unwrap();
    for walk in [Walk::Auto, Walk::Mirror] {
        let options = SamplerOptions { walk, ..Default::default() };
        let sampler = Sampler::new(&body, &Density::uniform(), &options).unwrap();
        let samples = sampler.sample(8000, 16, Seed(0)).unwrap();
        let products = Vec::from_iter(samples.points().map(|x| x[0] * x[1]));
        let mixing = Diagnostics::of(&Vec::from_iter(products.chunks(500)), 1).unwrap();
        // As in the tails, a quarter of the draws must be effective.
        assert!(mixing.bulk_ess > 2000.0, "{walk}: {mixing:?}");
    }
}

#[test]
fn flights_follow_linear_and_gaussian_densities() {
    for cube in [Skewed::new(3), Skewed::new(24)] {
        for (slope, bend) in [(0.0, 0.0), (4.0, 0.0), (3.0, 10.0), (-20.0, 1.0), (400.0, 1000.0)] {
            let options = walking(Walk::Billiard, SimdLevel::best());
            cube.check_draws(&cube.density(slope, bend), options, |z| {
                slope * z - 0.5 * bend * z * z
            });
        }
    }
}

/// A warm-up that is too short shows in the very first draws, which a small count is made of.
#[test]
fn the_first_draw_of_a_short_job_is_unbiased() {
    // Rows that are all but repeated mislead the rounding, and a simplex has long tails.
    let mut rows = Polytope::simplex(12).unwrap().inequalities().to_vec();
    rows.extend((1..300).map(|k| {
        let tilt = |axis| if axis == 0 { -1.0 } else { -1e-6 * f64::from((k * axis) % 7) };
        HalfSpace::new((0..12).map(tilt).collect::<Vec<_>>(), 1e-5 * f64::from(k))
    }));
    let body = Body::new(&Polytope::new(rows).unwrap()).unwrap();
    let mut firsts = Vec::new();
    let mut sums = Vec::new();
    for seed in (0..100).map(Seed) {
        let options = SamplerOptions { expected_count: Some(32), seed, ..Default::default() };
        let sampler = Sampler::new(&body, &Density::uniform(), &options).unwrap();
        for point in sampler.sample(32, 32, seed).unwrap().points() {
            firsts.push(point[0]);
            sums.push(point.iter().sum());
        }
    }
    assert_follows(&firsts, 1.0, |x| 1.0 - (1.0 - x).powi(12));
    assert_follows(&sums, 1.0, |sum| sum.powi(12));
}

#[test]
fn the_pilot_spends_in_proportion_to_the_count() {
    let cube = Skewed::new(10);
    for count in [1024, 1 << 17] {
        let options = SamplerOptions { expected_count: Some(count), ..Default::default() };
        let sampler = Sampler::new(&cube.body, &Density::uniform(), &options).unwrap();
        let draws = sampler.sample(count, 32, Seed(0)).unwrap().work().total();
        let allowed = if count == 1024 { 2 * draws } else { draws / 4 };
        assert!(sampler.pilot_work().total() < allowed, "{:?}, {draws}", sampler.pilot_work());
    }
}

#[test]
fn a_long_run_does_not_drift_outside() {
    let cube = Skewed::new(2);
    let target = Target::new(&cube.body, &cube.density(1e9, 0.0), &mut Work::default()).unwrap();
    let walker = sweeping(Walk::Coordinate, target);
    let mut local = vec![0.0; 32];
    let mut point = [0.0; 2];
    let mut chains = walker.start(&local, Seed(5), 0);
    chains.advance(300_000);
    chains.read(&mut local);
    for local in local.chunks_exact(2) {
        walker.target().frame.locate(local, &mut point);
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
    assert_eq!(draw(1).chains(), draw(16).chains());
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

/// The distribution function of exp(`log_density`) on [`low`, `high`], by the midpoint rule.
pub(super) fn cdf_by_quadrature(
    log_density: impl Fn(f64) -> f64,
    low: f64,
    high: f64,
) -> impl Fn(f64) -> f64 {
    const STRIPS: usize = 100_000;
    let width = (high - low) / STRIPS as f64;
    let mut sums = vec![0.0];
    for strip in 0..STRIPS {
        sums.push(sums[strip] + log_density(low + (strip as f64 + 0.5) * width).exp());
    }
    move |x| sums[((x - low) / width).round() as usize] / sums[STRIPS]
}
