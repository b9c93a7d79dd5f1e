//! Says which constraints make a model empty, or which columns make it unbounded.

use shiftbench_base::numbers::brief;
use shiftbench_base::text::some_of;
use shiftbench_base::{Error, Resource, invalid};
use shiftbench_polytope::geometry::Conflict;
use shiftbench_polytope::{Model, PresolveOptions};

/// A conflict this small, beside bounds of size 1 or more, may come from rounding in the file.
const ROUNDING: f64 = 1e-4;

/// Adds the cause to an error about the model's body. If the cause cannot be found, or the error is
/// of another kind, it stays as it is. `changed` names the columns whose bounds a flag has set.
pub(super) fn explained(
    error: Error,
    model: &Model,
    changed: &[&str],
    options: &PresolveOptions,
) -> Error {
    let PresolveOptions { tolerance, memory, .. } = *options;
    match error {
        Error::Empty => match model.conflict_within(memory) {
            Ok(Some(conflict)) => {
                invalid!("{} {}", conflict.describe(model, changed), advice(&conflict, tolerance))
            }
            _ => error,
        },
        Error::Unbounded => match model.unbounded_columns_within(memory) {
            Ok(columns) if !columns.is_empty() => unbounded(model, &columns),
            _ => error,
        },
        Error::Limit(limit) if limit.resource == Resource::Memory => {
            invalid!("{}. Give --memory GB to allow more", Error::Limit(limit))
        }
        _ => error,
    }
}

fn unbounded(model: &Model, columns: &[usize]) -> Error {
    let names: Vec<&str> = columns.iter().map(|&column| &*model.columns()[column].name).collect();
    invalid!(
        "the body is unbounded: nothing limits {}. Give --clip B to replace infinite bounds by ±B, \
         or --bound NAME=LOW:HIGH for one column",
        some_of(&names)
    )
}

/// What the user can do about a conflict.
fn advice(conflict: &Conflict, tolerance: f64) -> String {
    let distance = conflict.distance;
    let size = conflict.members.iter().fold(1.0, |size, member| member.bound.abs().max(size));
    if distance <= tolerance {
        "--tolerance covers that, but the model has other conflicts too.".into()
    } else if distance <= ROUNDING * size || tolerance > 0.0 {
        let enough = 10f64.powf(distance.log10().floor() + 1.0);
        format!("If that is only rounding, give --tolerance {}.", brief(enough, 1))
    } else {
        "Change one with --bound or in the file, or let them move by --tolerance.".into()
    }
}
