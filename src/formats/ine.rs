//! The H-representation of cdd and lrs, in which the row `b a₁ … a_d` means b + a·x ≥ 0.

use std::collections::BTreeSet;
use std::io::Write;

use super::numbers::{self, loses_digits};
use super::text::{excerpt, lines};
use crate::base::{Locate, Result, ensure, invalid};
use crate::geometry::{HalfSpace, Polytope};

const COMMENT: [char; 3] = ['*', '%', '#'];

pub(super) fn has_begin(text: &str) -> bool {
    lines(text).any(|(_, line)| is_begin(line))
}

/// A title may start with the word too, but it does not go on with a number.
fn is_begin(line: &str) -> bool {
    let mut words = line.split_whitespace();
    words.next().is_some_and(|word| word.eq_ignore_ascii_case("begin"))
        && words.next().is_none_or(|word| !word.starts_with(char::is_alphabetic))
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Polytope> {
    let all: Vec<(usize, &str)> = lines(text).collect();
    let begin = all.iter().position(|(_, line)| is_begin(line));
    let begin = begin.ok_or_else(|| invalid!("no `begin` line, so this is not an .ine file"))?;
    let mut options = Options::default();
    options.read(&all[..begin], warnings)?;
    let was_nonnegative = options.is_nonnegative;
    let matrix = Matrix::read(&all[begin..], warnings)?;
    let after = &all[matrix.end_line..];
    if let Some((line, _)) = after.iter().find(|(_, line)| is_begin(line)) {
        return Err(invalid!("line {line}: a second `begin`; a file holds one polytope"));
    }
    options.read(after, warnings)?;
    if options.is_nonnegative && !was_nonnegative {
        warnings.push("`nonnegative` comes after `end`; it is applied all the same".into());
    }

    let (rows, dimension) = (matrix.rows.len(), matrix.dimension);
    if let Some((row, line)) = options.equalities.iter().find(|(row, _)| !(1..=rows).contains(row))
    {
        return Err(invalid!("line {line}: `linearity` names row {row}, but there are {rows}"));
    }
    let declared: BTreeSet<usize> = options.equalities.iter().map(|&(row, _)| row).collect();
    let (mut inequalities, mut equalities) = (Vec::new(), Vec::new());
    for (number, row) in (1..).zip(matrix.rows) {
        if declared.contains(&number) { &mut equalities } else { &mut inequalities }.push(row);
    }
    if options.is_nonnegative {
        inequalities
            .extend((0..dimension).map(|axis| HalfSpace::along(axis, dimension, -1.0, 0.0)));
    }
    let mut polytope = Polytope::with_equalities(inequalities, equalities)?;
    polytope.lost_digits = matrix.lost_digits;
    Ok(polytope)
}

/// The options that change the body. Any other line outside the matrix is a title or an option
/// for another program.
#[derive(Default)]
struct Options {
    /// Row numbers, each with the line that named it.
    equalities: Vec<(usize, usize)>,
    is_nonnegative: bool,
}

impl Options {
    fn read(&mut self, lines: &[(usize, &str)], warnings: &mut Vec<String>) -> Result<()> {
        for (index, &(line, text)) in lines.iter().enumerate() {
            let mut words = text.split_whitespace();
            let keyword = words.next().unwrap_or_default().to_lowercase();
            let is_prose = words.next().is_some_and(|word| word.starts_with(char::is_alphabetic));
            match keyword.as_str() {
                "v-representation" => {
                    return Err(invalid!(
                        "line {line}: this is a V-representation; convert it to inequalities \
                         with cdd or lrs"
                    ));
                }
                _ if is_prose => {}
                "nonnegative" => self.is_nonnegative = true,
                "project" | "eliminate" => warnings
                    .push(format!("line {line}: `{keyword}` is ignored; the whole body is used")),
                "linearity" | "equality" | "partial_enum" => {
                    let rows = linearity(&lines[index..]).at(|| format!("line {line}"))?;
                    self.equalities.extend(rows.into_iter().map(|row| (row, line)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A count and then that many row numbers, which may run over several lines.
fn linearity(lines: &[(usize, &str)]) -> Result<Vec<usize>> {
    let mut numbers: Vec<usize> = Vec::new();
    for (index, (_, text)) in lines.iter().enumerate() {
        let words = text.split_whitespace().skip(usize::from(index == 0));
        numbers.extend(words.map_while(|word| word.parse::<usize>().ok()));
        if numbers.first().is_some_and(|&count| numbers.len() > count) {
            break;
        }
    }
    let (&count, rows) =
        numbers.split_first().ok_or_else(|| invalid!("`linearity` has no count"))?;
    ensure!(rows.len() == count, "`linearity` promises {count} rows and lists {}", rows.len());
    Ok(rows.to_vec())
}

/// What lies between `begin` and `end`.
struct Matrix {
    rows: Vec<HalfSpace>,
    dimension: usize,
    lost_digits: bool,
    end_line: usize,
}

impl Matrix {
    fn read(lines: &[(usize, &str)], warnings: &mut Vec<String>) -> Result<Self> {
        // Rows need not be one to a line. Stars start a comment, except that lrs writes five of
        // them for a row count that it does not know yet.
        let mut tokens = lines.iter().flat_map(|&(line, text)| {
            let is_count =
                move |word: &str| word == "*****" && text.split_whitespace().count() == 3;
            let words = text.split_whitespace();
            words
                .take_while(move |word| is_count(word) || !word.starts_with(COMMENT))
                .map(move |word| (line, word))
        });
        let mut next = || tokens.next().ok_or_else(|| invalid!("the file stops before `end`"));
        let (_, (header, promised), (_, columns), (_, kind)) = (next()?, next()?, next()?, next()?);
        let (promised, columns) = sizes(promised, columns, kind).at(|| format!("line {header}"))?;

        let (mut rows, mut row, mut lost_digits) = (Vec::new(), Vec::new(), false);
        let end_line = loop {
            let (line, token) = next()?;
            if token.eq_ignore_ascii_case("end") {
                break line;
            }
            row.push(numbers::parse(token).at(|| format!("line {line}"))?);
            lost_digits |= loses_digits(token);
            if row.len() == columns {
                Polytope::check_size(rows.len() + 1, columns - 1)?;
                rows.push(HalfSpace {
                    normal: row[1..].iter().map(|a| -a).collect(),
                    offset: row[0],
                });
                row.clear();
            }
        };
        let (found, extra) = (rows.len(), row.len());
        ensure!(
            extra == 0,
            "line {end_line}: {found} rows of {columns} numbers leave {extra} over"
        );
        let promised = promised.unwrap_or(found);
        let mismatch =
            format!("line {header}: the header promises {promised} rows, but there are {found}");
        ensure!(found >= promised, "{mismatch}");
        if found > promised {
            warnings.push(format!("{mismatch}; all of them are used"));
        }
        Ok(Self { rows, dimension: columns - 1, lost_digits, end_line })
    }
}

fn sizes(rows: &str, columns: &str, kind: &str) -> Result<(Option<usize>, usize)> {
    let malformed = || {
        let found = excerpt(&format!("{rows} {columns} {kind}"));
        invalid!("`begin` must be followed by `ROWS COLUMNS integer|rational|real`, not `{found}`")
    };
    let rows = if rows == "*****" { None } else { Some(rows.parse().map_err(|_| malformed())?) };
    let columns: usize = columns.parse().map_err(|_| malformed())?;
    if columns < 2 || !kind.starts_with(char::is_alphabetic) {
        return Err(malformed());
    }
    Polytope::check_size(rows.unwrap_or(0), columns - 1)?;
    Ok((rows, columns))
}

/// Writes a polytope as an `.ine` file.
pub fn write_polytope(polytope: &Polytope, mut out: impl Write) -> Result<()> {
    let (equalities, inequalities) = (polytope.equalities(), polytope.inequalities());
    writeln!(out, "H-representation")?;
    if !equalities.is_empty() {
        let rows: Vec<String> = (1..=equalities.len()).map(|row| row.to_string()).collect();
        writeln!(out, "linearity {} {}", rows.len(), rows.join(" "))?;
    }
    let (rows, columns) = (equalities.len() + inequalities.len(), polytope.dimension() + 1);
    writeln!(out, "begin\n{rows} {columns} real")?;
    for row in equalities.iter().chain(inequalities) {
        write!(out, "{}", row.offset)?;
        row.normal.iter().try_for_each(|a| write!(out, " {}", 0.0 - a))?;
        writeln!(out)?;
    }
    Ok(writeln!(out, "end")?)
}
