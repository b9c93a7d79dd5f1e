//! Linear programs in CPLEX's LP format, with the additions that Gurobi writes.
//! Only the feasible set is kept: the objective plays no part in sampling.

mod tokens;

use shiftbench_base::text::excerpt;
use shiftbench_base::{Error, Locate, Result, ensure, invalid};

use self::tokens::{Kind, Section, Token, Tokens, statements};
use super::dense::numbered_row;
use super::program::{self, FREE, Program, widened};
use crate::geometry::{Model, Relation, Row};

/// What follows the name of each of several objectives, as in `Priority=2`.
const OBJECTIVE_ATTRIBUTES: [&str; 4] = ["priority", "weight", "abstol", "reltol"];

/// Whether the text starts as an LP file does, and has a second keyword.
pub(super) fn is_lp(text: &str) -> bool {
    let mut sections =
        statements(text).map(|(_, line)| Section::named_by(line).map(|named| named.0));
    matches!(sections.next(), Some(Some(Section::Objective | Section::Constraints)))
        && sections.any(|section| matches!(section, Some(Section::Constraints | Section::End)))
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Model> {
    let mut reader = Reader { tokens: Tokens::new(text), program: Program::default() };
    reader.read().at(|| format!("line {}", reader.tokens.line))?;
    let model = reader.program.finish(warnings)?;
    for column in model.columns() {
        // The format allows `/` in a name, so a solver would take `x/2` as a column of its own.
        let quotient =
            column.name.split_once('/').filter(|(_, divisor)| divisor.parse::<f64>().is_ok());
        ensure!(
            quotient.is_none_or(|(name, _)| model.find_column(name).is_none()),
            "`{}` could be a quotient or a column of its own: write a coefficient, as in `0.5 x`",
            excerpt(&column.name)
        );
    }
    Ok(model)
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    program: Program<'a>,
}

/// One side of a relation.
#[derive(Default)]
struct Sum {
    /// Columns with their coefficients.
    terms: Vec<(usize, f64)>,
    constant: f64,
}

impl<'a> Reader<'a> {
    fn read(&mut self) -> Result<()> {
        let mut heading = self.tokens.next()?;
        let Kind::Heading(mut section @ (Section::Objective | Section::Constraints)) = heading.kind
        else {
            let start = excerpt(heading.text);
            return Err(invalid!(
                "an LP file starts with `Minimize`, `Maximize` or `Subject To`, not `{start}`"
            ));
        };
        while !matches!(section, Section::End | Section::Scenarios) {
            let token = self.tokens.peek()?;
            if let Kind::Heading(next) = token.kind {
                heading = self.tokens.next()?;
                section = next;
                continue;
            }
            match section {
                Section::Objective => self.read_part_of_objective()?,
                Section::Constraints => self.read_constraint()?,
                Section::Cuts => _ = self.read_row()?,
                Section::Bounds => self.read_bound()?,
                Section::Integers => self.program.integers.push(self.tokens.next()?.text),
                Section::SemiContinuous => return Err(program::semi_continuous(token.text)),
                _ => return Err(program::nonlinear(heading.text)),
            }
        }
        self.program.has_scenarios = section == Section::Scenarios;
        Ok(())
    }

    /// The objective matters only for the columns that it names.
    fn read_part_of_objective(&mut self) -> Result<()> {
        let token = self.tokens.next()?;
        let next = self.tokens.peek_on_line().map(|next| next.kind);
        let is_attribute = || {
            next == Some(Kind::Relation(Relation::Equal))
                && OBJECTIVE_ATTRIBUTES.iter().any(|name| token.text.eq_ignore_ascii_case(name))
        };
        match token.kind {
            Kind::Name if is_attribute() => _ = self.tokens.next()?,
            // Gurobi's mark for the piecewise-linear cost of a column.
            Kind::Name if token.text.starts_with("__pwl(") => {}
            Kind::Name => {
                ensure!(
                    next != Some(Kind::Name),
                    "`{}` is no keyword, and has no sign after it",
                    excerpt(token.text)
                );
                self.program.column(token.text)?;
            }
            Kind::Relation(_) => {
                return Err(invalid!(
                    "the objective has `{}` in it: its name ends with a colon, and the constraints \
                     follow a line `Subject To`",
                    token.text
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn read_constraint(&mut self) -> Result<()> {
        let row = self.read_row()?;
        ensure!(
            row.lower < f64::INFINITY && row.upper > f64::NEG_INFINITY,
            "no point satisfies `{}`, because of its infinite side",
            excerpt(&row.name)
        );
        self.program.draft.add_row(row)
    }

    /// Any label, and then `SUM RELATION SUM` or `NUMBER RELATION SUM RELATION NUMBER`.
    fn read_row(&mut self) -> Result<Row> {
        let name = match self.tokens.peek()?.kind {
            Kind::Label => self.tokens.next()?.text.to_owned(),
            _ => numbered_row(self.program.draft.rows.len()),
        };
        let mut left = match self.tokens.peek()?.kind {
            // Solvers write a row with no terms as `name: <= 1`.
            Kind::Relation(_) => Sum::default(),
            _ => self.read_sum(false)?,
        };
        let relation = self.read_relation()?;
        let right = self.read_sum(true)?;
        let (entries, (lower, upper)) = if let Some(Kind::Relation(_)) = self.next_kind(true)? {
            let second = self.read_relation()?;
            let last = self.read_sum(true)?;
            ensure!(
                left.terms.is_empty() && last.terms.is_empty(),
                "a range must have a number at each end"
            );
            let ends = [left.constant, last.constant].map(|end| end - right.constant);
            (right.terms, range([relation, second], ends)?)
        } else if left.terms.is_empty() && !right.terms.is_empty() {
            (right.terms, relation.reversed().bounds(left.constant - right.constant))
        } else {
            left.terms.extend(right.terms.iter().map(|&(column, value)| (column, -value)));
            (left.terms, relation.bounds(right.constant - left.constant))
        };
        match self.tokens.peek_on_line() {
            Some(token) if token.kind != Kind::Label => Err(unexpected(token, "a new line")),
            _ => Ok(Row { name, lower: widened(lower), upper: widened(upper), entries }),
        }
    }

    /// Nothing marks the end of a constraint, so the sum after a relation ends with its line.
    fn read_sum(&mut self, ends_with_line: bool) -> Result<Sum> {
        let mut sum = Sum::default();
        loop {
            self.read_term(&mut sum, ends_with_line)?;
            if !matches!(self.next_kind(ends_with_line)?, Some(Kind::Sign(_))) {
                return Ok(sum);
            }
        }
    }

    fn next_kind(&mut self, must_be_on_line: bool) -> Result<Option<Kind>> {
        let token =
            if must_be_on_line { self.tokens.peek_on_line() } else { Some(self.tokens.peek()?) };
        Ok(token.map(|token| token.kind))
    }

    fn read_term(&mut self, sum: &mut Sum, ends_with_line: bool) -> Result<()> {
        let mut coefficient = self.read_sign()?;
        if let Kind::Number(value) = self.tokens.peek()?.kind {
            self.tokens.next()?;
            coefficient *= value;
            match self.next_kind(ends_with_line)? {
                Some(Kind::Name) => {}
                Some(Kind::Times) => _ = self.tokens.next()?,
                _ => {
                    sum.constant += coefficient;
                    return Ok(());
                }
            }
        }
        let name = self.read_name()?;
        sum.terms.push((self.program.column(name)?, coefficient));
        Ok(())
    }

    /// `NAME free`, `NAME RELATION NUMBER` or `NUMBER RELATION NAME [RELATION NUMBER]`.
    /// A later bound replaces an earlier one on the same side.
    fn read_bound(&mut self) -> Result<()> {
        if self.tokens.peek()?.kind == Kind::Name {
            let name = self.read_name()?;
            let sides = match self.tokens.peek()?.text.eq_ignore_ascii_case("free") {
                true => self.tokens.next().map(|_| FREE)?,
                false => self.read_relation()?.sides(self.read_number()?),
            };
            return self.bound(name, sides);
        }
        let first = self.read_number()?;
        let relation = self.read_relation()?;
        let name = self.read_name()?;
        self.bound(name, relation.reversed().sides(first))?;
        if let Kind::Relation(second) = self.tokens.peek()?.kind {
            self.tokens.next()?;
            let (lower, upper) = range([relation, second], [first, self.read_number()?])?;
            self.bound(name, [Some(lower), Some(upper)])?;
        }
        Ok(())
    }

    /// Replaces the sides that are given.
    fn bound(&mut self, name: &'a str, [lower, upper]: [Option<f64>; 2]) -> Result<()> {
        let column = self.program.column_to_bound(name)?;
        let model = &mut self.program.draft.model;
        let old = &model.columns()[column];
        model.set_bounds(column, lower.unwrap_or(old.lower), upper.unwrap_or(old.upper))
    }

    /// The product of any signs that come next.
    fn read_sign(&mut self) -> Result<f64> {
        let mut product = 1.0;
        while let Kind::Sign(sign) = self.tokens.peek()?.kind {
            self.tokens.next()?;
            product *= sign;
        }
        Ok(product)
    }

    fn read_number(&mut self) -> Result<f64> {
        let sign = self.read_sign()?;
        match self.tokens.next()? {
            Token { kind: Kind::Number(value), .. } => Ok(widened(sign * value)),
            token => Err(unexpected(token, "a number")),
        }
    }

    fn read_name(&mut self) -> Result<&'a str> {
        match self.tokens.next()? {
            Token { kind: Kind::Name, text, .. } => Ok(text),
            token => Err(unexpected(token, "a column's name")),
        }
    }

    fn read_relation(&mut self) -> Result<Relation> {
        match self.tokens.next()? {
            Token { kind: Kind::Relation(relation), .. } => Ok(relation),
            token => Err(unexpected(token, "`<=`, `>=` or `=`")),
        }
    }
}

/// The bounds of whatever stands between two relations and the numbers at their ends.
fn range(relations: [Relation; 2], [first, last]: [f64; 2]) -> Result<(f64, f64)> {
    match relations {
        [Relation::AtMost, Relation::AtMost] => Ok((first, last)),
        [Relation::AtLeast, Relation::AtLeast] => Ok((last, first)),
        _ => Err(invalid!("the relations of a range must both be `<=` or both be `>=`")),
    }
}

fn unexpected(token: Token, expected: &str) -> Error {
    match token.kind {
        Kind::Nonlinear | Kind::Times => invalid!(
            "`{}` has no place in a linear constraint, whose terms are written as `0.5 x`; \
             quadratic and indicator constraints do not describe a polytope",
            token.text
        ),
        _ => invalid!("expected {expected}, not `{}`", excerpt(token.text)),
    }
}
