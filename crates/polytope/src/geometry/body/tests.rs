use nalgebra::DMatrix;
use rand::RngExt;
use shiftbench_base::Seed;
use shiftbench_base::testing::assert_close;

use super::*;

/// The box with these sides, randomly rotated, its corner at `corner` and its rows rescaled.
/// A side of infinite length loses its far face.
fn awkward_box(sides: &[f64], corner: f64, seed: u64) -> Vec<HalfSpace> {
    let mut rng = Seed(seed).rng();
    let dimension = sides.len();
    let axes = DMatrix::from_fn(dimension, dimension, |_, _| rng.random_range(-1.0..1.0)).qr().q();
    let mut rows = Vec::new();
    for (axis, side) in axes.column_iter().zip(sides) {
        let near = corner * axis.sum();
        for (sign, offset) in [(-1.0, -near), (1.0, near + side)] {
            let scale = 10f64.powf(rng.random_range(-8.5..8.5));
            rows.push(HalfSpace::new((axis * sign * scale).as_slice(), offset * scale));
        }
    }
    rows.retain(|row| row.offset.is_finite());
    rows
}

fn prepare(rows: Vec<HalfSpace>) -> Result<Body> {
    Body::new(&Polytope::new(rows)?)
}

#[test]
fn thin_and_distant_boxes_keep_their_dimension_and_centre() {
    for seed in 0..40 {
        for (thin, corner) in [(1.0, 0.0), (1e-9, 0.0), (1e-9, 1.0), (1.0, 1e8), (1e-3, -1e6)] {
            let polytope =
                Polytope::new(awkward_box(&[1.0, thin, 2.0, 1.0], corner, seed)).unwrap();
            let body = Body::new(&polytope).unwrap();
            assert_eq!((body.dimension(), body.rows()), (4, 8), "{thin} {corner} {seed}");
            assert_close(-polytope.violation(body.centre()) / thin, 0.5, 0.05);
        }
    }
}

#[test]
fn hidden_equalities_lower_the_dimension() {
    for seed in 0..40 {
        for corner in [0.0, 1.0, 1e5] {
            let body = prepare(awkward_box(&[1.0, 0.0, 2.0, 0.0, 3.0], corner, seed)).unwrap();
            assert_eq!((body.dimension(), body.hidden_equalities(), body.rows()), (3, 2, 6));
        }
    }
}

#[test]
fn empty_and_unbounded_are_told_apart() {
    let open = f64::INFINITY;
    for seed in 0..40 {
        for sides in [[1.0, -1e-9, 1.0], [1.0, -1.0, open]] {
            let result = prepare(awkward_box(&sides, 1.0, seed));
            assert!(matches!(result, Err(Error::Empty)), "{sides:?} {seed}: {result:?}");
        }
        for sides in [[1.0, 1.0, open], [open, 1e-9, open], [0.0, 1.0, open]] {
            let result = prepare(awkward_box(&sides, 1.0, seed));
            assert!(matches!(result, Err(Error::Unbounded)), "{sides:?} {seed}: {result:?}");
        }
        let tube = awkward_box(&[1.0; 4], 1.0, seed)[..6].to_vec();
        assert!(matches!(prepare(tube), Err(Error::Unbounded)), "{seed}");
    }
}

#[test]
fn nearly_parallel_rows_still_close_a_body() {
    let rows = [([0.0, -1.0], 0.0), ([-1.0, 0.0], 0.0), ([1e-9, 1.0], 1.0)];
    let body = prepare(rows.map(|(a, b)| HalfSpace::new(a, b)).to_vec()).unwrap();
    assert_eq!(body.dimension(), 2);
    assert_close(body.centre()[0], 1e9 / 3.0, 0.1);
}

#[test]
fn redundant_rows_go_and_cutting_rows_stay() {
    let mut rows = Polytope::cube(3, -1.0, 1.0).unwrap().inequalities().to_vec();
    rows.extend([
        HalfSpace::new([2.0, 0.0, 0.0], 2.0),
        HalfSpace::new([0.0, 1.0, 0.0], 7.0),
        HalfSpace::new([1.0, 1.0, 1.0], 3.0),
        HalfSpace::new([1.0, 0.1, 0.0], 1.2),
        HalfSpace::new([0.0, 0.0, 0.0], 1.0),
        HalfSpace::new([-1.0, -0.1, 0.0], 1.099),
    ]);
    let body = prepare(rows).unwrap();
    assert_eq!(body.rows(), 7);
    for (low, high) in body.bounding_box().unwrap() {
        assert_close(high - low, 2.0, 1e-9);
    }
}

#[test]
fn contradictory_equalities_are_empty_and_repeated_ones_are_not() {
    let cube = Polytope::cube(3, 0.0, 1.0).unwrap().inequalities().to_vec();
    let with = |offset| {
        let planes = vec![HalfSpace::new([1.0; 3], 1.0), HalfSpace::new([3.0; 3], offset)];
        Body::new(&Polytope::with_equalities(cube.clone(), planes).unwrap())
    };
    assert_eq!(with(3.0).map(|body| (body.dimension(), body.rows())).unwrap(), (2, 3));
    assert!(matches!(with(3.001), Err(Error::Empty)));
}
