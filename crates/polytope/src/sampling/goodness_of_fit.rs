//! Tests anyone's draws against a uniform, linear or quadratic log-density on a body, with no
//! reference sample.
//!
//! Given the line through a true draw in any fixed direction, its place on that chord is a
//! truncated exponential or Gaussian. So the distribution function there is exactly uniform, on
//! every body.

use itertools::izip;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::Seed;
use statrs::statistics::Statistics;

use super::Density;
use super::diagnostics::Spread;
use super::gaussian::log_tail;
use crate::geometry::{AffineFrame, Body, Paraboloid};

/// Draws are examined this many at a time, so that their slacks stay in the cache.
const BATCH: usize = 128;

/// What some chains show.
#[derive(Debug)]
pub struct GoodnessOfFit {
    /// The number of draws that lie outside the body by more than rounding.
    pub outside: usize,
    /// How far the places on the chords are from uniform, in standard errors: the worst of ten
    /// tests.
    pub score: f64,
}

impl GoodnessOfFit {
    /// The chains are of one length and worth `ess` independent draws.
    pub fn new(body: &Body, density: &Density, chains: &[Vec<f64>], ess: f64) -> Self {
        let frame = &body.frame.to_dense();
        let size = body.centre().len();
        let shape = density.in_frame(&body.frame);
        let inverse = body.left_inverse();
        let width = frame.basis.amax() * frame.offsets.max();
        let lines: Vec<_> = directions(frame, &inverse, &shape.slope, &chains[0])
            .map(|direction| Line::new(frame, &shape, &direction))
            .collect();
        let mut places = vec![Vec::new(); lines.len()];
        let mut outside = 0;
        for batch in chains.iter().flat_map(|chain| chain.chunks(BATCH * size)) {
            let mut shifted = DMatrix::from_column_slice(size, batch.len() / size, batch);
            let rounding = 1e-12 * shifted.amax();
            shifted.column_iter_mut().for_each(|mut point| point -= &frame.origin);
            let local = &inverse * &shifted;
            let heights = &frame.normals * &local;
            let astray = shifted - &frame.basis * &local;
            for (height, astray, local) in
                izip!(heights.column_iter(), astray.column_iter(), local.column_iter())
            {
                let slacks = &frame.offsets - height;
                // Wide enough for a sampler that works in single precision.
                let is_inside = astray.amax() <= rounding + 1e-6 * width
                    && slacks.iter().zip(&frame.offsets).all(|(s, b)| *s >= -rounding - 1e-6 * b);
                outside += usize::from(!is_inside);
                for (line, places) in lines.iter().zip(&mut places) {
                    places.push(line.place(&slacks, line.tilt - line.turning.dot(&local)));
                }
            }
        }
        let score = |uniforms: &[f64]| {
            let count = uniforms.len() as f64;
            let mut interleaved =
                DMatrix::from_row_slice(chains.len(), uniforms.len() / chains.len(), uniforms);
            let own =
                count / Spread::of(interleaved.as_mut_slice(), chains.len()).autocorrelation_time();
            (uniforms.mean() - 0.5).abs() * (12.0 * own.min(ess).min(count)).sqrt()
        };
        // The distance from the middle is uniform too, and shows draws that shun the boundary.
        let folded =
            |places: &[f64]| places.iter().map(|u| (2.0 * u - 1.0).abs()).collect::<Vec<_>>();
        let scores = places.iter().flat_map(|places| [score(places), score(&folded(places))]);
        Self { outside, score: scores.fold(0.0, f64::max) }
    }
}

/// Along the slope, two at random, and two between far-apart draws, which follow a long body.
fn directions(
    frame: &AffineFrame,
    inverse: &DMatrix<f64>,
    slope: &DVector<f64>,
    chain: &[f64],
) -> impl Iterator<Item = DVector<f64>> {
    let size = frame.origin.len();
    let mut rng = Seed(0).child("audit").rng();
    let mut random = || DVector::from_fn(frame.dimension(), |_, _| rng.sample(StandardNormal));
    let draw = |third: usize| {
        DVector::from_column_slice(&chain[(chain.len() / size - 1) * third / 3 * size..][..size])
    };
    let between = |from, to| inverse * (draw(to) - draw(from));
    let all = [slope.clone(), random(), random(), between(0, 2), between(1, 3)];
    all.into_iter().filter_map(|direction| direction.try_normalize(0.0))
}

/// A direction, and how the slacks and the log-density change along it.
struct Line {
    rates: DVector<f64>,
    /// The slope of the log-density at y is `tilt` − `turning`·y, and its curvature is `bend`.
    tilt: f64,
    turning: DVector<f64>,
    bend: f64,
}

impl Line {
    fn new(frame: &AffineFrame, shape: &Paraboloid, direction: &DVector<f64>) -> Self {
        let turning = shape.curvature.as_ref().map_or(direction * 0.0, |bend| bend * direction);
        let bend = turning.dot(direction);
        Self { rates: &frame.normals * direction, tilt: shape.slope.dot(direction), turning, bend }
    }

    /// The share of the chord's mass that lies between a point and the chord's heavier end.
    fn place(&self, slacks: &DVector<f64>, tilt: f64) -> f64 {
        let mut ahead = f64::INFINITY;
        let mut behind = f64::INFINITY;
        for (slack, &rate) in slacks.iter().zip(&self.rates).filter(|(_, rate)| **rate != 0.0) {
            let end = if rate > 0.0 { &mut ahead } else { &mut behind };
            *end = end.min(slack.max(0.0) / rate.abs());
        }
        // The slope at the middle of the chord is the same for all of its points.
        let is_curved = self.bend * (ahead + behind).powi(2) > 1e-8;
        let middle = if is_curved { tilt - 0.5 * self.bend * (ahead - behind) } else { tilt };
        let (to_top, fall) = if middle > 0.0 { (ahead, tilt) } else { (behind, -tilt) };
        let mass = |length: f64| {
            if is_curved {
                let sharpness = self.bend.sqrt();
                let score = |depth: f64| fall / sharpness + (depth - to_top) * sharpness;
                (log_tail(score(length)) - log_tail(score(0.0))).exp_m1()
            } else if tilt == 0.0 {
                length
            } else {
                (-fall * length).exp_m1()
            }
        };
        let share = mass(to_top) / mass(ahead + behind);
        // A point in a corner has no chord at all.
        if share.is_nan() { 0.0 } else { share }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Polytope;

    /// Independent draws on [0, 1]⁵, each coordinate a function of a uniform number.
    fn goodness_of_fit(slope: f64, coordinate: impl Fn(f64) -> f64) -> GoodnessOfFit {
        let mut rng = Seed(0).rng();
        let mut chain = || (0..5 * 1000).map(|_| coordinate(rng.random())).collect();
        let body = Body::new(&Polytope::cube(5, 0.0, 1.0).unwrap()).unwrap();
        GoodnessOfFit::new(
            &body,
            &Density::linear(&[slope; 5]).unwrap(),
            &[(); 4].map(|()| chain()),
            4000.0,
        )
    }

    #[test]
    fn true_draws_pass_and_false_ones_do_not() {
        let tilted = |u: f64| (u * 2f64.exp_m1()).ln_1p() / 2.0;
        for fair in [
            goodness_of_fit(0.0, |u| u),
            goodness_of_fit(2.0, tilted),
            goodness_of_fit(-2.0, |u| 1.0 - tilted(u)),
        ] {
            // Ten tests at four standard errors fail by chance once in 1,500.
            assert!(fair.outside == 0 && fair.score < 4.0, "{fair:?}");
        }
        for biased in [
            goodness_of_fit(0.0, tilted),
            goodness_of_fit(1.5, tilted),
            goodness_of_fit(0.0, |u| 0.05 + 0.9 * u),
        ] {
            assert!(biased.outside == 0 && biased.score > 6.0, "{biased:?}");
        }
        assert!(goodness_of_fit(0.0, |u| 1.001 * u).outside > 0);
    }

    #[test]
    fn gaussian_draws_pass_only_with_the_right_mean_and_deviation() {
        let mut rng = Seed(1).rng();
        let mut chain = || {
            let normals = std::iter::repeat_with(|| 0.3 * rng.sample::<f64, _>(StandardNormal));
            normals.filter(|x| (0.0..1.0).contains(x)).take(3 * 2000).collect()
        };
        let chains = [(); 4].map(|()| chain());
        let body = Body::new(&Polytope::cube(3, 0.0, 1.0).unwrap()).unwrap();
        let score = |mean: f64, deviation: f64| {
            let density = Density::independent_gaussian(&[mean; 3], &[deviation; 3]).unwrap();
            GoodnessOfFit::new(&body, &density, &chains, 8000.0).score
        };
        assert!(score(0.0, 0.3) < 4.0);
        assert!(score(0.1, 0.3) > 6.0 && score(0.0, 0.36) > 6.0);
    }
}
