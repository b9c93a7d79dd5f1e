//! The presolve against HiGHS, whose answers `expected.py` records.

use rand::RngExt;
use serde::Deserialize;
use shiftbench::polytope::geometry::{Conflict, Constraint, Relation};
use shiftbench::{Body, Error, Model, PresolveOptions, Seed};

#[derive(Deserialize)]
struct Case {
    rows: Vec<Vec<(usize, f64)>>,
    /// Those of the columns, and then those of the rows.
    bounds: Vec<(Option<f64>, Option<f64>)>,
    /// `None` for an empty model.
    answer: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    dimension: usize,
    fixed: Vec<usize>,
    unbounded: Vec<usize>,
}

impl Case {
    /// The model with each column and row in random units, from 10^−`decades` to 10^`decades`.
    fn model(&self, decades: f64, seed: Seed) -> Model {
        let mut rng = seed.rng();
        let unit = |_| 10f64.powf(decades * rng.random_range(-1.0..1.0));
        let units: Vec<f64> = self.bounds.iter().map(unit).collect();
        let columns = self.bounds.len() - self.rows.len();
        let mut model = Model::new();
        for (index, (&(lower, upper), unit)) in self.bounds.iter().zip(&units).enumerate() {
            let lower = lower.unwrap_or(f64::NEG_INFINITY) * unit;
            let upper = upper.unwrap_or(f64::INFINITY) * unit;
            if index < columns {
                model.add_column(index.to_string(), lower, upper).unwrap();
            } else {
                let entries = self.rows[index - columns].iter();
                let entries = entries.map(|&(column, a)| (column, a * unit / units[column]));
                model.add_row(index.to_string(), lower, upper, entries).unwrap();
            }
        }
        model
    }
}

/// Each case in its own units and in two random ones, with a label for failures.
fn for_each_model(mut check: impl FnMut(&Model, &Option<Answer>, &str)) {
    for (index, line) in include_str!("expected.jsonl").lines().enumerate() {
        let case: Case = serde_json::from_str(line).unwrap();
        for decades in [0.0, 3.0, 12.0] {
            let label = format!("line {} over {decades} decades", index + 1);
            check(&case.model(decades, Seed(index as u64)), &case.answer, &label);
        }
    }
}

fn prepare(model: &Model, tolerance: f64) -> shiftbench::Result<Body> {
    let mut options = PresolveOptions::default();
    options.allow_unbounded = true;
    options.tolerance = tolerance;
    Body::from_model(model, &options)
}

/// The model under the conflict's members alone, less the one at `left_out`.
fn restricted(model: &Model, conflict: &Conflict, left_out: Option<usize>) -> Model {
    let bounds = |constraint| {
        let (mut lower, mut upper) = (f64::NEG_INFINITY, f64::INFINITY);
        for (index, member) in conflict.members.iter().enumerate() {
            if member.constraint == constraint && Some(index) != left_out {
                lower = if member.relation == Relation::AtMost { lower } else { member.bound };
                upper = if member.relation == Relation::AtLeast { upper } else { member.bound };
            }
        }
        (lower, upper)
    };
    let mut part = Model::new();
    for (index, column) in model.columns().iter().enumerate() {
        let (lower, upper) = bounds(Constraint::Column(index));
        part.add_column(&column.name, lower, upper).unwrap();
    }
    // A column that is always free keeps the body from being a single point.
    part.add_column("spare", 0.0, 1.0).unwrap();
    for (index, row) in model.rows().iter().enumerate() {
        let (lower, upper) = bounds(Constraint::Row(index));
        part.add_row(&row.name, lower, upper, row.entries.clone()).unwrap();
    }
    part
}

#[test]
fn the_presolve_agrees_with_highs_in_any_units() {
    for_each_model(|model, answer, label| match (prepare(model, 0.0), answer) {
        (Err(Error::Empty), None) => {}
        (Err(error), Some(Answer { dimension: 0, .. })) => {
            assert!(matches!(error, Error::SinglePoint), "{label}: {error}");
        }
        (Ok(body), Some(answer)) => {
            assert_eq!(body.dimension(), answer.dimension, "{label}");
            assert_eq!(body.fixed_columns(), answer.fixed, "{label}");
            assert_eq!(body.is_bounded(), answer.unbounded.is_empty(), "{label}");
            assert_eq!(model.unbounded_columns().unwrap(), answer.unbounded, "{label}");
        }
        (result, _) => panic!("{label}: {:?}", result.map(|body| body.dimension())),
    });
}

#[test]
fn each_empty_model_has_an_irreducible_conflict() {
    let mut conflicts = 0;
    for_each_model(|model, answer, label| {
        let conflict = model.conflict().unwrap_or_else(|error| panic!("{label}: {error}"));
        assert_eq!(conflict.is_some(), answer.is_none(), "{label}");
        let Some(conflict) = conflict else { return };
        let whole = restricted(model, &conflict, None);
        assert!(matches!(prepare(&whole, 0.99 * conflict.distance), Err(Error::Empty)), "{label}");
        let relaxed = prepare(&whole, 1.01 * conflict.distance);
        assert!(relaxed.is_ok(), "{label}: {relaxed:?}");
        for left_out in 0..conflict.members.len() {
            let rest = prepare(&restricted(model, &conflict, Some(left_out)), 0.0);
            assert!(rest.is_ok(), "{label} without member {left_out}: {rest:?}");
        }
        conflicts += 1;
    });
    assert!(conflicts >= 30, "only {conflicts} models are empty");
}
