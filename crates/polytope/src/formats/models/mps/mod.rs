//! Linear programs in MPS, fixed or free, as appendix B of GLPK's reference manual defines it.
//! Only the feasible set is kept: the objective plays no part in sampling.

mod cards;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use shiftbench_base::text::{excerpt, lines, some_of};
use shiftbench_base::{Error, Result, ensure, invalid, numbers};

use self::cards::{Card, Layout, Section};
use super::program::{self, FREE, Program, widened};
use crate::geometry::{Model, Relation};

/// Whether the text starts as an MPS file does.
pub(super) fn is_mps(text: &str) -> bool {
    let start = || cards(text).take(10).map(|(_, line)| line);
    start().any(|line| Section::started_by(line, true) == Some(Section::Rows))
        && cards(text).any(|(_, line)| line.trim().eq_ignore_ascii_case("COLUMNS"))
}

/// Nothing in a file says which layout it has. Most fixed files can also be read as free ones, and
/// the others cannot be mistaken for them, because a card then has too many words or too few.
pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Model> {
    let reader = Reader::read(text, Layout::Free).or_else(|free| {
        // The layout that gets further is the one that the author meant.
        Reader::read(text, Layout::Fixed)
            .map_err(|fixed| if fixed.0 > free.0 { fixed } else { free })
    });
    reader.map_err(|(line, cause)| cause.at(format!("line {line}")))?.finish(warnings)
}

/// The lines that are neither blank nor comments.
fn cards(text: &str) -> impl Iterator<Item = (usize, &str)> {
    lines(text).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('*'))
}

struct Row {
    /// `None` for a row with no bound, such as an objective.
    relation: Option<Relation>,
    right_hand_side: Option<f64>,
    range: Option<f64>,
}

impl Row {
    fn bounds(&self) -> (f64, f64) {
        let Some(relation) = self.relation else { return (f64::NEG_INFINITY, f64::INFINITY) };
        let side = self.right_hand_side.unwrap_or(0.0);
        let Some(range) = self.range else { return relation.bounds(side) };
        match relation {
            Relation::AtMost => (side - range.abs(), side),
            Relation::AtLeast => (side, side + range.abs()),
            Relation::Equal => (side + range.min(0.0), side + range.max(0.0)),
        }
    }
}

/// What has been read so far.
#[derive(Default)]
struct Reader<'a> {
    program: Program<'a>,
    rows: Vec<Row>,
    /// The sides that cards give to columns. A later card may replace one, so they are checked last.
    bounds: BTreeMap<usize, [Option<f64>; 2]>,
    /// The rows and columns of the coefficients.
    entries: HashSet<(usize, usize)>,
    /// The name on the section's latest card that had one.
    last_name: &'a str,
    /// The section's first vector. Any others are alternatives to it.
    first_vector: Option<&'a str>,
    ignored_vectors: BTreeSet<&'a str>,
    is_between_integer_markers: bool,
}

impl<'a> Reader<'a> {
    /// An error comes with the number of its line.
    fn read(text: &'a str, layout: Layout) -> Result<Self, (usize, Error)> {
        let mut reader = Self::default();
        let mut section = None;
        let mut last_line = 1;
        for (number, line) in cards(text) {
            last_line = number;
            let outcome = match (Section::started_by(line, reader.rows.is_empty()), section) {
                (Some(last @ (Section::End | Section::Scenarios)), _) => {
                    reader.program.has_scenarios = last == Section::Scenarios;
                    return Ok(reader);
                }
                (Some(next), _) => reader.start(next, line).map(|next| section = Some(next)),
                (None, Some(section)) => reader.read_line(line, section, layout),
                (None, None) => Err(invalid!("an MPS file starts with `NAME` or `ROWS`")),
            };
            outcome.map_err(|cause| (number, cause))?;
        }
        Err((last_line, invalid!("the file stops before `ENDATA`, so it may be truncated")))
    }

    fn start(&mut self, section: Section, heading: &str) -> Result<Section> {
        self.last_name = "";
        self.first_vector = None;
        let row = heading.split_whitespace().nth(1).and_then(|name| self.program.draft.row(name));
        match section {
            Section::Quadratic if row.is_some_and(|row| self.rows[row].relation.is_none()) => {
                Ok(Section::Ignored)
            }
            Section::Quadratic | Section::Nonlinear => Err(program::nonlinear(heading)),
            _ => Ok(section),
        }
    }

    fn read_line(&mut self, line: &'a str, section: Section, layout: Layout) -> Result<()> {
        let is_lone_word = line.split_whitespace().nth(1).is_none();
        if is_lone_word && !line.starts_with(char::is_whitespace) {
            let word = line.trim().to_uppercase();
            let is_direction = word.starts_with("MAX") || word.starts_with("MIN");
            ensure!(
                section == Section::Ignored && is_direction,
                "`{}` is not a section that is read",
                excerpt(line.trim())
            );
        }
        if section == Section::Ignored {
            return Ok(());
        }
        // Few files keep a marker's fields in the columns meant for them.
        if section == Section::Columns && line.contains("'MARKER'") {
            return self.read_marker(line);
        }
        let is_known = |name: &str| match section {
            Section::Bounds => self.program.draft.model.find_column(name).is_some(),
            _ => self.program.draft.row(name).is_some(),
        };
        let card = Card::read(line, section, layout, is_known)?;
        if !card.name.is_empty() {
            self.last_name = card.name;
        }
        match section {
            Section::Rows => self.read_row(&card),
            Section::Cuts => self.read_row(&Card { code: "N", ..card }),
            Section::Columns => self.read_coefficients(&card),
            _ if !self.is_in_first_vector() => Ok(()),
            Section::Bounds => self.read_bound(&card),
            _ => self.read_row_values(&card, section),
        }
    }

    fn read_marker(&mut self, line: &str) -> Result<()> {
        self.is_between_integer_markers = match line.split_whitespace().last() {
            Some("'INTORG'") => true,
            Some("'INTEND'") => false,
            _ => return Err(invalid!("only the markers 'INTORG' and 'INTEND' are read")),
        };
        Ok(())
    }

    fn is_in_first_vector(&mut self) -> bool {
        let first = self.first_vector.get_or_insert(self.last_name);
        if first.is_empty() {
            *first = self.last_name;
        }
        if *first != self.last_name {
            self.ignored_vectors.insert(self.last_name);
        }
        *first == self.last_name
    }

    fn read_row(&mut self, card: &Card) -> Result<()> {
        let relation = match card.code.to_uppercase().as_str() {
            "N" => None,
            "L" => Some(Relation::AtMost),
            "G" => Some(Relation::AtLeast),
            "E" => Some(Relation::Equal),
            _ => {
                return Err(invalid!("a row's type is N, L, G or E, not `{}`", excerpt(card.code)));
            }
        };
        self.program.draft.declare_row(card.name)?;
        self.rows.push(Row { relation, right_hand_side: None, range: None });
        Ok(())
    }

    fn read_coefficients(&mut self, card: &Card) -> Result<()> {
        let name = self.last_name;
        let column = self.program.column(name)?;
        if self.is_between_integer_markers {
            self.program.integers.push(name);
        }
        for &(row_name, value) in &card.pairs {
            let row = self.row(row_name)?;
            ensure!(
                self.entries.insert((row, column)),
                "column `{}` has two coefficients in row `{}`",
                excerpt(name),
                excerpt(row_name)
            );
            self.program.draft.rows[row].entries.push((column, numbers::parse(&decimal(value)?)?));
        }
        Ok(())
    }

    fn read_row_values(&mut self, card: &Card, section: Section) -> Result<()> {
        for &(name, value) in &card.pairs {
            let index = self.row(name)?;
            let row = &mut self.rows[index];
            let (slot, what) = match section {
                Section::Ranges => (&mut row.range, "ranges"),
                _ => (&mut row.right_hand_side, "right-hand sides"),
            };
            let earlier = slot.replace(limit(value)?);
            ensure!(earlier.is_none(), "row `{}` has two {what}", excerpt(name));
        }
        Ok(())
    }

    fn read_bound(&mut self, card: &Card<'a>) -> Result<()> {
        let (name, value) = card.pairs[0];
        let sides = match card.code.to_uppercase().as_str() {
            "LO" => Relation::AtLeast.sides(limit(value)?),
            "UP" => Relation::AtMost.sides(limit(value)?),
            "FX" => Relation::Equal.sides(limit(value)?),
            "FR" => FREE,
            "MI" => Relation::AtLeast.sides(f64::NEG_INFINITY),
            "PL" => Relation::AtMost.sides(f64::INFINITY),
            "BV" | "LI" | "UI" | "SI" => {
                self.program.integers.push(name);
                return Ok(());
            }
            "SC" => return Err(program::semi_continuous(name)),
            _ => return Err(invalid!("`{}` is no type of bound", excerpt(card.code))),
        };
        let known = self.bounds.entry(self.program.column_to_bound(name)?).or_default();
        *known = [sides[0].or(known[0]), sides[1].or(known[1])];
        Ok(())
    }

    fn row(&self, name: &str) -> Result<usize> {
        self.program.draft.row(name).ok_or_else(|| invalid!("ROWS has no row `{}`", excerpt(name)))
    }

    fn finish(mut self, warnings: &mut Vec<String>) -> Result<Model> {
        for (row, stated) in self.program.draft.rows.iter_mut().zip(&self.rows) {
            (row.lower, row.upper) = stated.bounds();
        }
        let mut freed = Vec::new();
        let model = &mut self.program.draft.model;
        for (column, [mut lower, upper]) in self.bounds {
            // The default lower bound of 0 would leave no feasible value.
            if lower.is_none() && upper.is_some_and(|upper| upper < 0.0) {
                lower = Some(f64::NEG_INFINITY);
                freed.push(model.columns()[column].name.clone());
            }
            model.set_bounds(column, lower.unwrap_or(0.0), upper.unwrap_or(f64::INFINITY))?;
        }
        if !freed.is_empty() {
            warnings.push(format!(
                "the lower bound is taken as -inf and not 0 where only a negative upper bound is \
                 given: {}",
                some_of(&freed)
            ));
        }
        if !self.ignored_vectors.is_empty() {
            let names: Vec<&str> = self.ignored_vectors.into_iter().collect();
            warnings.push(format!(
                "only the first vector of RHS, RANGES and BOUNDS is used, and not {}",
                some_of(&names)
            ));
        }
        self.program.finish(warnings)
    }
}

/// A number's text, with the `D` that Fortran writes for an exponent replaced.
fn decimal(text: &str) -> Result<String> {
    ensure!(!text.is_empty(), "a number is missing");
    let replaced = text.replace(['D', 'd'], "e").replace(' ', "");
    Ok(if replaced.parse::<f64>().is_ok() { replaced } else { text.to_owned() })
}

/// A bound, a right-hand side or a range, any of which may be infinite.
fn limit(text: &str) -> Result<f64> {
    numbers::parse_bound(&decimal(text)?).map(widened)
}
