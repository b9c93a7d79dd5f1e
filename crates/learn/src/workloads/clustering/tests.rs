use itertools::Itertools;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use shiftbench_base::Seed;

use super::lloyd::{Instance, MOST_ITERATIONS};
use crate::payoff::Payoff;

/// α-Lloyd at one α, on the points themselves.
fn literal(points: &DMatrix<f64>, uniforms: &[f64], alpha: f64) -> f64 {
    let points = points.column_iter().map(DVector::from).collect_vec();
    let size = points.len();
    let count = uniforms.len();
    let nearest = |point: &DVector<f64>, centres: &[DVector<f64>]| {
        let distances = centres.iter().map(|centre| (point - centre).norm()).enumerate();
        distances.filter(|(_, far)| !far.is_nan()).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
    };
    let mut centres = vec![points[(uniforms[0] * size as f64) as usize].clone()];
    for uniform in &uniforms[1..] {
        let line = points.iter().map(|point| (point, nearest(point, &centres).1));
        let line = line.filter(|p| p.1 > 0.0).sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
        let mut left = uniform * line.iter().map(|p| p.1.powf(alpha)).sum::<f64>();
        let chosen = line.iter().find(|p| {
            left -= p.1.powf(alpha);
            left < 0.0
        });
        centres.push(chosen.unwrap().0.clone());
    }
    let mut clusters = Vec::new();
    for _ in 0..=MOST_ITERATIONS {
        let next = points.iter().map(|point| nearest(point, &centres).0).collect_vec();
        if std::mem::replace(&mut clusters, next) == clusters {
            break;
        }
        for (cluster, centre) in centres.iter_mut().enumerate() {
            let members = (0..size).filter(|&point| clusters[point] == cluster).collect_vec();
            let sum =
                members.iter().fold(DVector::zeros(centre.len()), |sum, &at| sum + &points[at]);
            *centre = sum / members.len() as f64;
        }
    }
    let right = |names: Vec<usize>| {
        (0..size).filter(|&at| names[clusters[at]] == at * count / size).count()
    };
    (0..count).permutations(count).map(right).max().unwrap() as f64 / size as f64
}

#[test]
fn the_step_function_is_what_alpha_lloyd_pays_at_each_alpha() {
    let mut rng = Seed(1).rng();
    let mut jumps = 0;
    for count in [2, 3, 4].repeat(5) {
        let points = DMatrix::from_fn(5, 12 * count, |axis, point| {
            rng.random::<f64>() + 0.3 * f64::from(axis == point / 12)
        });
        let uniforms = (0..count).map(|_| rng.random()).collect_vec();
        let pieces = Instance::new(&points, uniforms.clone()).pieces().unwrap();
        let beside = pieces[1..].iter().flat_map(|piece| [piece.start - 1e-8, piece.start + 1e-8]);
        for alpha in beside.chain((0..100).map(|_| rng.random_range(0.0..10.0))) {
            assert_eq!(Payoff::Steps(&pieces).at(&[alpha]), literal(&points, &uniforms, alpha));
        }
        jumps += pieces.len() - 1;
    }
    assert!(jumps > 100, "only {jumps} jumps were tested");
}
