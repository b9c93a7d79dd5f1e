//! The integrator, and densities on bodies that are unbounded or flat.

use super::*;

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

#[test]
fn a_long_integral_covers_and_does_not_depend_on_the_threads() {
    let simplex = Body::new(&Polytope::simplex(40).unwrap()).unwrap();
    check_coverage(&simplex, &Density::uniform(), Walk::Auto, -ln_gamma(41.0));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| integrate(&simplex, &Density::uniform(), &Default::default()).unwrap())
    };
    assert_eq!(on(1), on(64));
}

fn orthant(dimension: usize, corner: f64) -> Body {
    let floors = (0..dimension).map(|axis| HalfSpace::along(axis, dimension, -1.0, -corner));
    Body::possibly_unbounded(&Polytope::new(floors.collect()).unwrap()).unwrap()
}

#[test]
fn every_walk_follows_gaussian_and_exponential_tails_on_an_unbounded_body() {
    for walk in HIT_AND_RUN.into_iter().chain([Walk::Billiard, Walk::Auto]) {
        let last_coordinates = |body: &Body, density: Result<Density>| {
            let sampler = Sampler::new(body, &density.unwrap(), &walking(walk, SimdLevel::best()));
            let samples = sampler.unwrap().sample(8000, 16, Seed(8)).unwrap();
            samples.points().map(|x| x[2]).collect::<Vec<_>>()
        };
        // The last has a mean whose square would swamp the rest of the log-density.
        for (mean, corner) in [(0.0, 0.0), (0.0, 80.0), (1e9, 1e9 - 1.0)] {
            let density = Density::independent_gaussian(&[mean; 3], &[1.0, 3.0, 2.0]);
            let tail = |x: f64| log_tail((x - mean) / 2.0);
            let draws = last_coordinates(&orthant(3, corner), density);
            assert_follows(&draws, 0.5, |x| -(tail(x) - tail(corner)).exp_m1());
        }
        let draws = last_coordinates(&orthant(3, 0.0), Density::linear(&[-1.0, -1e3, -2.0]));
        assert_follows(&draws, 0.5, |x| -(-2.0 * x).exp_m1());
    }
}

#[test]
fn gaussian_probabilities_are_covered_far_into_the_tail() {
    let correlated = Density::gaussian(&[0.0; 2], &[vec![4.0, 1.8], vec![1.8, 1.0]]).unwrap();
    let sheppard = 0.25 + 0.9f64.asin() / std::f64::consts::TAU;
    let standard = Density::independent_gaussian(&[0.0; 4], &[1.0; 4]).unwrap();
    for walk in [Walk::Classic, Walk::Coordinate] {
        check_coverage(&orthant(2, 0.0), &correlated, walk, sheppard.ln());
        check_coverage(&orthant(4, 40.0), &standard, walk, 4.0 * -804.608_442_013_753_8);
        check_coverage(
            &orthant(2, 0.0),
            &Density::linear(&[-2.0, -3.0]).unwrap(),
            walk,
            -6f64.ln(),
        );
    }
}

#[test]
fn a_gaussian_is_conditioned_on_a_plane_that_has_no_other_rows() {
    let plane = Polytope::with_equalities(vec![], vec![HalfSpace::new([1.0, 1.0], 2.0)]).unwrap();
    let body = Body::possibly_unbounded(&plane).unwrap();
    let density = Density::independent_gaussian(&[0.0; 2], &[1.0; 2]).unwrap();
    for walk in [Walk::Auto, Walk::Billiard, Walk::Classic] {
        let sampler = Sampler::new(&body, &density, &walking(walk, SimdLevel::best())).unwrap();
        let draws: Vec<_> =
            sampler.sample(8000, 16, Seed(9)).unwrap().points().map(|x| x[0]).collect();
        assert_follows(&draws, 0.5, |x| log_tail((1.0 - x) * 2f64.sqrt()).exp());
    }
    check_coverage(&body, &density, Walk::Auto, -1.0 - 0.5 * std::f64::consts::TAU.ln());
}

#[test]
fn a_density_that_escapes_is_refused_with_its_direction() {
    let refusal = |rows: &[([f64; 2], f64)], density: Result<Density>| {
        let rows = rows.iter().map(|&(normal, offset)| HalfSpace::new(normal, offset));
        let body = Body::possibly_unbounded(&Polytope::new(rows.collect()).unwrap()).unwrap();
        integrate(&body, &density.unwrap(), &Default::default()).unwrap_err().to_string()
    };
    let quadrant = [([-1.0, 0.0], 0.0), ([0.0, -1.0], 0.0)];
    let half_strip = [([2.0, -1.0], 1.0), ([-2.0, 1.0], 1.0), ([-1.0, 0.0], 0.0)];
    let trough = Density::quadratic(&[0.0; 2], &[vec![0.0, 0.0], vec![0.0, 1.0]]);
    for (message, direction) in [
        (refusal(&quadrant, Density::linear(&[-2.0, 0.0])), "(0, 1)"),
        (refusal(&quadrant, Density::linear(&[1e-3, -5.0])), "(1, 0)"),
        (refusal(&quadrant, trough), "(1, 0)"),
        (refusal(&half_strip, Density::linear(&[2.0, -1.0])), "(0.5, 1)"),
        (refusal(&half_strip[..2], Density::linear(&[-1.0, 0.0])), "(-0.5, -1)"),
        (refusal(&quadrant, Ok(Density::concave(|x| -x[0] - x[1]))), "closure"),
    ] {
        assert!(message.contains("unbounded") && message.contains(direction), "{message}");
    }
}

/// Missing the tails shows as a bias long before a hundred seeds could show it as poor coverage.
#[test]
fn a_density_with_long_tails_is_not_underestimated() {
    let cube = Skewed::new(8);
    let density = cube.density(-50.0, 0.0);
    let truth = -8.0 * 50f64.ln() - cube.shear.determinant().abs().ln();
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
