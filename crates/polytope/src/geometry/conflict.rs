//! Why a model is empty, as data and in words.

use shiftbench_base::numbers::brief;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::text::some_of;

use super::{Model, Relation};

/// The most constraints that get a line each.
const LISTED: usize = 20;
/// With more bounds than this, those that only fix a sign share one line.
const FEW: usize = 6;

/// Constraints that no point satisfies. Without any one of them, the rest can be met.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conflict {
    /// The bounds other than 0 come first, and the equalities with the bound 0 come last.
    pub members: Vec<ConflictMember>,
    /// How far each bound other than 0 must move for the members to agree. It is the least
    /// tolerance that resolves this conflict. Another conflict in the same model may need more.
    pub distance: f64,
}

/// One bound in a [`Conflict`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConflictMember {
    /// What is bounded.
    pub constraint: Constraint,
    /// From which side.
    pub relation: Relation,
    /// The bound.
    pub bound: f64,
    /// How far this bound would have to move if no other did.
    pub shortfall: f64,
}

/// A column or a row of a model, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// The bounds of a column.
    Column(usize),
    /// The bounds of a row.
    Row(usize),
}

impl Conflict {
    /// A few lines that name the constraints, and say how far they are from feasible. The columns
    /// in `suspects`, such as those whose bounds were just changed, come first.
    ///
    /// A metabolic network's conflict may run through hundreds of balances and irreversible
    /// reactions. Those are rarely at fault, so they come last and in brief.
    pub fn describe(&self, model: &Model, suspects: &[&str]) -> String {
        let is_suspect =
            |member: &ConflictMember| member.is_column() && suspects.contains(&member.name(model));
        let is_balance = |member: &&ConflictMember| {
            !member.is_column() && member.relation == Relation::Equal && member.bound == 0.0
        };
        let members = sorted_by(&self.members, |member| f64::from(!is_suspect(member)));
        let (balances, bounds): (Vec<_>, Vec<_>) = members.into_iter().partition(is_balance);
        let are_many = bounds.len() > FEW;
        let (signs, bounds): (Vec<_>, Vec<_>) = bounds.into_iter().partition(|member| {
            are_many && member.is_column() && member.bound == 0.0 && !is_suspect(member)
        });
        let signs = sorted_by(signs, |member| member.shortfall);

        let mut lines =
            vec!["the body is empty, because these constraints cannot all hold:".to_owned()];
        lines.extend(bounds.iter().take(LISTED).map(|member| member.describe(model)));
        if bounds.len() > LISTED {
            lines.push(format!("  {} more bounds", bounds.len() - LISTED));
        }
        for (what, members) in
            [("the bounds at 0 of", signs), ("the rows that must come to 0:", balances)]
        {
            let names: Vec<&str> = members.iter().map(|member| member.name(model)).collect();
            if !names.is_empty() {
                lines.push(format!("  {what} {}", some_of(&names)));
            }
        }
        let gap = brief(self.distance, 3);
        lines.push(format!("They are {gap} from feasible if every bound other than 0 may move."));
        lines.join("\n")
    }
}

impl ConflictMember {
    fn is_column(&self) -> bool {
        matches!(self.constraint, Constraint::Column(_))
    }

    fn name<'a>(&self, model: &'a Model) -> &'a str {
        match self.constraint {
            Constraint::Column(column) => &model.columns()[column].name,
            Constraint::Row(row) => &model.rows()[row].name,
        }
    }

    fn describe(&self, model: &Model) -> String {
        let name = self.name(model);
        let relation = self.relation.symbol();
        // Adding zero turns −0 into 0.
        let bound = brief(self.bound + 0.0, 15);
        let shortfall = brief(self.shortfall, 3);
        format!("  `{name}` {relation} {bound}, which alone would have to move by {shortfall}")
    }
}
