//! Says which constraints make a model empty, or which columns make it unbounded.

use shiftbench_base::numbers::brief;
use shiftbench_base::text::some_of;
use shiftbench_base::{Error, invalid};
use shiftbench_polytope::{Conflict, ConflictMember, Constraint, Model, Relation};

/// The most constraints that get a line each.
const LISTED: usize = 20;
/// With more bounds than this, those that only fix a sign share one line.
const FEW: usize = 6;
/// A conflict this small, beside bounds of size 1 or more, may come from rounding in the file.
const ROUNDING: f64 = 1e-4;

/// Adds the cause to an error about the model's body. If the cause cannot be found, or the error is
/// of another kind, it stays as it is. `changed` names the columns whose bounds a flag has set.
pub(super) fn explained(error: Error, model: &Model, changed: &[&str], tolerance: f64) -> Error {
    match error {
        Error::Empty => match model.conflict() {
            Ok(Some(conflict)) => empty(model, &conflict, changed, tolerance),
            _ => error,
        },
        Error::Unbounded => match model.unbounded_columns() {
            Ok(columns) if !columns.is_empty() => unbounded(model, &columns),
            _ => error,
        },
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

/// A metabolic network's conflict may run through hundreds of balances and irreversible reactions.
/// Those are rarely at fault, so they come last and in brief.
fn empty(model: &Model, conflict: &Conflict, changed: &[&str], tolerance: f64) -> Error {
    let is_changed =
        |member: &ConflictMember| is_column(member) && changed.contains(&name(model, member));
    let is_balance = |member: &&ConflictMember| {
        !is_column(member) && member.relation == Relation::Equal && member.bound == 0.0
    };
    let (balances, mut bounds): (Vec<_>, Vec<_>) = conflict.members.iter().partition(is_balance);
    bounds.sort_by_key(|member| !is_changed(member));
    let are_many = bounds.len() > FEW;
    let (mut signs, bounds): (Vec<_>, Vec<_>) = bounds.into_iter().partition(|member| {
        are_many && is_column(member) && member.bound == 0.0 && !is_changed(member)
    });
    signs.sort_by(|a, b| a.shortfall.total_cmp(&b.shortfall));

    let mut lines =
        vec!["the body is empty, because these constraints cannot all hold:".to_owned()];
    lines.extend(bounds.iter().take(LISTED).map(|member| describe(model, member)));
    if bounds.len() > LISTED {
        lines.push(format!("  {} more bounds", bounds.len() - LISTED));
    }
    for (what, members) in
        [("the bounds at 0 of", signs), ("the rows that must come to 0:", balances)]
    {
        let names: Vec<&str> = members.iter().map(|member| name(model, member)).collect();
        if !names.is_empty() {
            lines.push(format!("  {what} {}", some_of(&names)));
        }
    }
    lines.push(advice(conflict, tolerance));
    Error::Invalid(lines.join("\n"))
}

fn is_column(member: &ConflictMember) -> bool {
    matches!(member.constraint, Constraint::Column(_))
}

fn name<'a>(model: &'a Model, member: &ConflictMember) -> &'a str {
    match member.constraint {
        Constraint::Column(column) => &model.columns()[column].name,
        Constraint::Row(row) => &model.rows()[row].name,
    }
}

fn describe(model: &Model, member: &ConflictMember) -> String {
    let relation = match member.relation {
        Relation::AtLeast => "≥",
        Relation::AtMost => "≤",
        Relation::Equal => "=",
    };
    format!(
        "  `{}` {relation} {}, which alone would have to move by {}",
        name(model, member),
        brief(member.bound + 0.0, 15),
        brief(member.shortfall, 3)
    )
}

fn advice(conflict: &Conflict, tolerance: f64) -> String {
    let distance = conflict.distance;
    let gap = format!(
        "They are {} from feasible if every bound other than 0 may move",
        brief(distance, 3)
    );
    let size = conflict.members.iter().fold(1.0, |size, member| member.bound.abs().max(size));
    if distance <= tolerance {
        format!("{gap}. --tolerance covers that, but the model has other conflicts too.")
    } else if distance <= ROUNDING * size || tolerance > 0.0 {
        let enough = 10f64.powf(distance.log10().floor() + 1.0);
        format!("{gap}. If that is only rounding, give --tolerance {}.", brief(enough, 1))
    } else {
        format!("{gap}. Change one with --bound or in the file, or let them move by --tolerance.")
    }
}
