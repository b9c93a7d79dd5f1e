use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::testing::assert_close;
use shiftbench_base::{Resource, Seed};

use super::*;
use crate::geometry::{Body, Constraint, HalfSpace, Polytope, Relation};

const INFINITY: f64 = f64::INFINITY;

/// A row's bounds and its dense coefficients.
type DenseRow<'a> = (f64, f64, &'a [f64]);

fn model(columns: &[(f64, f64)], rows: &[DenseRow]) -> Model {
    let mut model = Model::new();
    for (index, &(lower, upper)) in columns.iter().enumerate() {
        model.add_column(index.to_string(), lower, upper).unwrap();
    }
    for &(lower, upper, entries) in rows {
        model.add_row("row", lower, upper, entries.iter().copied().enumerate()).unwrap();
    }
    model
}

fn prepare(model: &Model, tolerance: f64) -> Result<Body> {
    Body::from_model(model, &PresolveOptions { tolerance, ..PresolveOptions::default() })
}

/// The log-volume of a body that is a simplex, from its vertices in the frame.
fn simplex_log_volume(body: &Body) -> f64 {
    let dimension = body.dimension();
    assert_eq!(body.rows(), dimension + 1);
    let vertex = |opposite: usize| {
        let normals = body.frame.normals.to_dense().remove_row(opposite);
        normals.lu().solve(&body.frame.offsets.clone().remove_row(opposite)).unwrap()
    };
    let edges: Vec<DVector<f64>> = (1..=dimension).map(|index| vertex(index) - vertex(0)).collect();
    let log_factorial: f64 = (1..=dimension).map(|k| (k as f64).ln()).sum();
    DMatrix::from_columns(&edges).determinant().abs().ln() - log_factorial + body.frame.log_scale
}

#[test]
fn rescaling_columns_changes_the_log_volume_by_the_logarithms_of_the_factors() {
    for seed in 0..200 {
        let mut rng = Seed(seed).rng();
        let dimension = rng.random_range(1..8);
        // The simplex whose barycentric coordinates are `map`·(x − corner), and 1 less their sum.
        let map = DMatrix::from_fn(dimension, dimension, |_, _| rng.random_range(-1.0..1.0));
        let corner = DVector::from_fn(dimension, |_, _| rng.random_range(-100.0..100.0));
        let factors = DVector::from_fn(dimension, |_, _| 10f64.powf(rng.random_range(-30.0..30.0)));
        let side = |normal: DVector<f64>, offset: f64| {
            HalfSpace::new(normal.component_div(&factors).as_slice(), offset + normal.dot(&corner))
        };
        let floors = map.row_iter().map(|row| side(-row.transpose(), 0.0));
        let rows = floors.chain([side(map.row_sum().transpose(), 1.0)]).collect();
        let body = Body::new(&Polytope::new(rows).unwrap()).unwrap();
        let log_factorial: f64 = (1..=dimension).map(|k| (k as f64).ln()).sum();
        let unscaled = -map.determinant().abs().ln() - log_factorial;
        let change = simplex_log_volume(&body) - unscaled;
        assert!((change - factors.map(f64::ln).sum()).abs() < 1e-8, "seed {seed}");
    }
}

#[test]
fn a_flat_body_has_its_euclidean_volume_in_any_units() {
    for seed in 0..100 {
        let mut rng = Seed(seed).rng();
        // The triangle with a vertex at each of these lengths along the three axes.
        let [a, b, c] = [(); 3].map(|()| 10f64.powf(rng.random_range(-20.0..20.0)));
        let plane = [1.0 / a, 1.0 / b, 1.0 / c];
        let doubled = plane.map(|entry| 2.0 * entry);
        let triangle = model(&[(0.0, INFINITY); 3], &[(1.0, 1.0, &plane), (2.0, 2.0, &doubled)]);
        let area = 0.5 * (a * b).hypot(b * c).hypot(c * a);
        let log_area = simplex_log_volume(&prepare(&triangle, 0.0).unwrap());
        assert!((log_area - area.ln()).abs() < 1e-9, "seed {seed}");
    }
}

#[test]
fn a_trace_flux_moves_while_a_blocked_one_is_exactly_zero() {
    // Growth needs 10⁻⁷ of a cofactor, which needs 10⁻⁷ of a metal from either of two sources.
    // The last two columns must each be at least the other's double, which blocks both.
    let mut columns = vec![(0.0, 1000.0); 6];
    columns[0].1 = 1.0;
    let rows: [DenseRow; 4] = [
        (0.0, 0.0, &[-1e-7, 1.0, 0.0, 0.0, 0.0, 0.0]),
        (0.0, 0.0, &[0.0, -1e-7, 1.0, 1.0, 1.0, 0.0]),
        (0.0, INFINITY, &[0.0, 0.0, 0.0, 0.0, 1.0, -2.0]),
        (0.0, INFINITY, &[0.0, 0.0, 0.0, 0.0, -2.0, 1.0]),
    ];
    let body = prepare(&model(&columns, &rows), 0.0).unwrap();
    assert_eq!((body.dimension(), body.fixed_columns()), (2, vec![4, 5]));
    assert_eq!(body.centre()[4..], [0.0, 0.0]);
    assert_close(body.reach(&[0.0, 0.0, 1e14, 0.0, 0.0, 0.0]).unwrap(), 1.0, 1e-9);
}

#[test]
fn a_conflict_names_only_its_members_and_their_shortfalls() {
    let columns = [(0.0, 6.0), (0.0, 1.0), (4.0, 1000.0), (0.0, 1.0)];
    let rows: [DenseRow; 2] =
        [(0.0, 1.0, &[0.0, 1.0, 0.0, 1.0]), (0.0, 0.0, &[1.0, 0.0, -2.0, 0.0])];
    let conflict = model(&columns, &rows).conflict().unwrap().unwrap();
    let expected = [
        (Constraint::Column(0), Relation::AtMost, 6.0, 2.0),
        (Constraint::Column(2), Relation::AtLeast, 4.0, 1.0),
        (Constraint::Row(1), Relation::Equal, 0.0, 2.0),
    ];
    let members = conflict.members.iter().map(|m| (m.constraint, m.relation, m.bound, m.shortfall));
    assert_eq!(members.collect::<Vec<_>>(), expected);
    assert_close(conflict.distance, 2.0 / 3.0, 1e-12);
}

#[test]
fn a_tolerance_moves_only_the_bounds_that_conflict() {
    let columns = [(0.333_334, 1.0), (0.333_334, 1.0), (0.333_334, 1.0), (0.0, 1.0)];
    let thirds = model(&columns, &[(1.0, 1.0, &[1.0, 1.0, 1.0, 0.0])]);
    assert!(matches!(prepare(&thirds, 0.0), Err(Error::Empty)));
    assert!(matches!(prepare(&thirds, 4e-7), Err(Error::Empty)));
    let body = prepare(&thirds, 1e-3).unwrap();
    assert_eq!(body.fixed_columns(), [0, 1, 2]);
    assert_close(body.relaxation() * 1e6, 0.5, 1e-6);
    assert_close(body.centre()[0], 0.333_333_5, 1e-12);
    assert_close(body.reach(&[0.0, 0.0, 0.0, 1.0]).unwrap(), 1.0, 1e-12);
    assert_eq!(prepare(&model(&columns, &[]), 1e-3).unwrap().relaxation(), 0.0);
}

#[test]
fn the_reduced_polytope_maps_back_onto_the_body() {
    let columns = [(0.0, INFINITY), (0.0, INFINITY), (0.0, INFINITY), (5.0, 5.0)];
    let body = prepare(&model(&columns, &[(6.0, 6.0, &[1.0; 4])]), 0.0).unwrap();
    let reduced = body.reduced().unwrap();
    let triangle = Body::new(&reduced.polytope).unwrap();
    assert_close(simplex_log_volume(&triangle) + reduced.log_scale, 0.75f64.sqrt().ln(), 1e-9);
    for (column, (low, high)) in [(0.0, 1.0), (0.0, 1.0), (0.0, 1.0), (5.0, 5.0)].iter().enumerate()
    {
        let row = &reduced.basis[column];
        let opposite: Vec<f64> = row.iter().map(|entry| -entry).collect();
        assert!((reduced.origin[column] + triangle.reach(row).unwrap() - high).abs() < 1e-9);
        assert!((reduced.origin[column] - triangle.reach(&opposite).unwrap() - low).abs() < 1e-9);
    }
}

#[test]
fn the_most_columns_reduce_and_too_many_dimensions_are_refused() {
    let mut chains = model(&vec![(0.0, 1000.0); Model::MAX_COLUMNS], &[]);
    assert!(matches!(prepare(&chains, 0.0), Err(Error::Limit(_))));
    assert!(matches!(chains.add_column("another", 0.0, 1.0), Err(Error::Limit(_))));
    for column in (1..Model::MAX_COLUMNS).filter(|column| column % 5_000 != 0) {
        chains.add_row("link", 0.0, 0.0, [(column - 1, 1.0), (column, -1.0)]).unwrap();
    }
    let body = prepare(&chains, 0.0).unwrap();
    assert_eq!((body.dimension(), body.rows()), (10, 20));
}

#[test]
fn a_body_that_would_not_fit_is_refused_with_the_memory_that_it_needs() {
    let cube = model(&[(0.0, 1.0); 100], &[]);
    let within = |bytes: f64| {
        let options = PresolveOptions { memory: Some(bytes as u64), ..PresolveOptions::default() };
        match Body::from_model(&cube, &options) {
            Err(Error::Limit(limit)) => Err((limit.resource, limit.needed)),
            body => Ok(body.unwrap().rows()),
        }
    };
    // The first estimate counts one side of each column, and the cube keeps both.
    let (resource, first) = within(1000.0).unwrap_err();
    let (_, exact) = within(first).unwrap_err();
    assert_eq!((resource, within(exact)), (Resource::Memory, Ok(200)));
}

#[test]
fn stray_tiny_coefficients_do_not_change_a_body() {
    for seed in 0..300 {
        let mut rng = Seed(seed).rng();
        let dimension = rng.random_range(2..6);
        let centre: Vec<f64> = (0..dimension).map(|_| rng.random_range(-30.0..30.0)).collect();
        let mut rows = Polytope::cube(dimension, -1.0, 1.0).unwrap().inequalities().to_vec();
        // A thin side far from the origin makes the search change its basis.
        rows[0].offset = -0.999_999;
        let mut diagonal = vec![1.0; dimension];
        diagonal[0] = 0.0;
        rows.push(HalfSpace::new(diagonal, 0.5));
        let mut bounding_box = |dust: f64| {
            let mut rows = rows.clone();
            for row in &mut rows {
                row.normal
                    .iter_mut()
                    .for_each(|a| *a += dust * f64::from(rng.random_range(-1..=1)));
                row.offset += dot(&row.normal, &centre);
            }
            Body::new(&Polytope::new(rows).unwrap()).unwrap().bounding_box().unwrap()
        };
        for (clean, dusty) in bounding_box(0.0).into_iter().zip(bounding_box(6e-17)) {
            assert!((clean.0 - dusty.0).abs() + (clean.1 - dusty.1).abs() < 1e-9, "seed {seed}");
        }
    }
}

#[test]
fn numbers_past_the_range_of_f64_are_refused() {
    let wedge = model(&[(0.0, INFINITY); 2], &[(-INFINITY, 1.0, &[5e-324, 1.0])]);
    assert!(matches!(prepare(&wedge, 0.0), Err(Error::IllConditioned { .. })));
}
