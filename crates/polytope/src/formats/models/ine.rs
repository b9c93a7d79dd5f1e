//! The H-representation of cdd and lrs, in which the row `b a₁ … a_d` means b + a·x ≥ 0.

use itertools::Itertools;
use shiftbench_base::text::{excerpt, lines};
use shiftbench_base::{Locate, Result, ensure, invalid, numbers};

use super::dense::{numbered_name, numbered_row};
use super::digits::loses_digits;
use crate::geometry::{Model, Polytope};

const COMMENT: [char; 3] = ['*', '%', '#'];

/// cdd and lrs read a file word by word, so a keyword counts wherever it stands in its line.
#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    line: usize,
    starts_line: bool,
    is_in_comment: bool,
}

impl Word<'_> {
    fn keyword(&self) -> Option<Keyword> {
        if !self.text.starts_with(char::is_alphabetic) {
            return None;
        }
        Some(match self.text.trim_end_matches([':', ',', '.', ';']).to_lowercase().as_str() {
            "h-representation" => Keyword::Inequalities,
            "v-representation" => Keyword::Vertices,
            "linearity" | "equality" | "partial_enum" => Keyword::Linearity,
            "nonnegative" => Keyword::Nonnegative,
            "project" | "eliminate" => Keyword::Projection,
            "begin" => Keyword::Begin,
            _ => return None,
        })
    }

    fn is_prose(&self) -> bool {
        self.text.starts_with(char::is_alphabetic) && self.keyword().is_none()
    }

    fn is_numeric(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit()) || self.text == UNKNOWN_COUNT
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    Inequalities,
    Vertices,
    Linearity,
    Nonnegative,
    Projection,
    Begin,
}

/// What lrs writes for a row count that it does not know yet. Other stars start a comment.
const UNKNOWN_COUNT: &str = "*****";

fn words(text: &str) -> impl Iterator<Item = Word<'_>> + Clone {
    lines(text).flat_map(|(line, content)| {
        let is_size = |word: &str| word.parse::<usize>().is_ok();
        let has_unknown_count = content.contains(UNKNOWN_COUNT)
            && content.split_whitespace().tuple_windows().any(|(rows, columns, kind)| {
                rows == UNKNOWN_COUNT && is_size(columns) && is_type(kind)
            });
        let mut is_in_comment = false;
        content.split_whitespace().enumerate().map(move |(index, text)| {
            is_in_comment |=
                text.starts_with(COMMENT) && !(has_unknown_count && text == UNKNOWN_COUNT);
            Word { text, line, starts_line: index == 0, is_in_comment }
        })
    })
}

fn is_type(word: &str) -> bool {
    ["integer", "rational", "real"].iter().any(|kind| word.eq_ignore_ascii_case(kind))
}

/// Takes the words before the `begin` of a matrix, and that word too if there is one.
fn take_options<'a>(
    words: &mut (impl Iterator<Item = Word<'a>> + Clone),
    mut keep: impl FnMut(Word<'a>),
) -> Option<Word<'a>> {
    while let Some(word) = words.next() {
        if !word.is_in_comment && word.text.eq_ignore_ascii_case("begin") {
            // A title may hold the word too, but it does not go on with the matrix's size.
            let mut rest = words.clone().filter(|next| !next.is_in_comment);
            let next = rest.next();
            let is_alone = word.starts_line && next.is_none_or(|next| next.line > word.line);
            if is_alone || next.is_some_and(|next| next.is_numeric()) {
                return Some(word);
            }
        }
        keep(word);
    }
    None
}

pub(super) fn has_begin(text: &str) -> bool {
    take_options(&mut words(text), drop).is_some()
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Model> {
    let mut words = words(text);
    let mut before = Vec::new();
    take_options(&mut words, |word| before.push(word))
        .ok_or_else(|| invalid!("no `begin` line, so this is not an .ine file"))?;
    let before = Options::read(&before, warnings)?;
    let mut model = read_matrix(words.by_ref().filter(|word| !word.is_in_comment), warnings)?;
    let mut after = Vec::new();
    if let Some(Word { line, .. }) = take_options(&mut words, |word| after.push(word)) {
        return Err(invalid!("line {line}: a second `begin`; a file holds one polytope"));
    }
    let after = Options::read(&after, warnings)?;

    if after.is_nonnegative && !before.is_nonnegative {
        warnings.push("`nonnegative` comes after `end`; it is applied all the same".into());
    }
    if before.is_nonnegative || after.is_nonnegative {
        model.columns.iter_mut().for_each(|column| column.lower = 0.0);
    }
    let rows = model.rows.len();
    for (row, line) in before.equalities.into_iter().chain(after.equalities) {
        ensure!(
            (1..=rows).contains(&row),
            "line {line}: `linearity` names row {row}, but there are {rows}"
        );
        model.rows[row - 1].lower = model.rows[row - 1].upper;
    }
    Ok(model)
}

/// The options that change the body. Any other word outside the matrix belongs to a title or to
/// an option for another program.
#[derive(Default)]
struct Options {
    /// Row numbers, each with the line that named it.
    equalities: Vec<(usize, usize)>,
    is_nonnegative: bool,
}

impl Options {
    fn read(words: &[Word], warnings: &mut Vec<String>) -> Result<Self> {
        let (comments, words): (Vec<Word>, Vec<Word>) =
            words.iter().partition(|word| word.is_in_comment);
        warnings.extend(check_representation(&words, &comments)?);
        warnings.extend(commented_linearity(&comments));
        let mut options = Self::default();
        for (index, word) in words.iter().enumerate() {
            let Word { line, text, .. } = *word;
            let rest = &words[index + 1..];
            let is_in_sentence =
                rest.first().is_some_and(|next| next.line == line && next.is_prose());
            let has_numbers = rest.first().is_some_and(Word::is_numeric);
            match word.keyword() {
                Some(Keyword::Nonnegative) if is_in_sentence => warnings.push(format!(
                    "line {line}: `nonnegative` is taken as part of a title; give it a line of \
                     its own to add x ≥ 0"
                )),
                Some(Keyword::Nonnegative) => options.is_nonnegative = true,
                Some(Keyword::Projection) if has_numbers => warnings
                    .push(format!("line {line}: `{text}` is ignored; the whole body is used")),
                Some(Keyword::Linearity) if has_numbers || word.starts_line && !is_in_sentence => {
                    let rows = linearity(rest).at(|| format!("line {line}"))?;
                    options.equalities.extend(rows.into_iter().map(|row| (row, line)));
                }
                _ => {}
            }
        }
        Ok(options)
    }
}

/// Refuses a list of vertices, and returns a warning if only a comment says that this is one. As in
/// cddlib, the last word that names a representation holds.
fn check_representation(words: &[Word], comments: &[Word]) -> Result<Option<String>> {
    let last = |words: &[Word]| {
        words.iter().rev().find_map(|word| match word.keyword()? {
            kind @ (Keyword::Inequalities | Keyword::Vertices) => Some((kind, word.line)),
            _ => None,
        })
    };
    match (last(words), last(comments)) {
        (Some((Keyword::Vertices, line)), _) => Err(invalid!(
            "line {line}: this is a V-representation; convert it to inequalities with cdd or lrs"
        )),
        (None, Some((Keyword::Vertices, line))) => Ok(Some(format!(
            "line {line}: a comment says `V-representation`, but the rows are read as inequalities"
        ))),
        _ => Ok(None),
    }
}

/// cddlib has no comments, so it obeys `* linearity 1 2` where lrs does not.
fn commented_linearity(comments: &[Word]) -> Option<String> {
    let [word, _] = comments.array_windows().find(|[word, next]| {
        word.keyword() == Some(Keyword::Linearity) && next.line == word.line && next.is_numeric()
    })?;
    let Word { line, text, .. } = word;
    Some(format!("line {line}: `{text}` is in a comment and is ignored, though cdd would apply it"))
}

/// A count and then that many row numbers, which may have commas and run over several lines.
fn linearity(words: &[Word]) -> Result<Vec<usize>> {
    let mut numbers: Vec<usize> = Vec::new();
    for word in words.iter().take_while(|word| word.is_numeric() || word.text.starts_with(',')) {
        if word.starts_line && numbers.first().is_some_and(|&count| numbers.len() > count) {
            break;
        }
        for part in word.text.split(',').filter(|part| !part.is_empty()) {
            let malformed = |_| invalid!("`{}` is not a row's number", excerpt(part));
            numbers.push(part.parse().map_err(malformed)?);
        }
    }
    let (&count, rows) =
        numbers.split_first().ok_or_else(|| invalid!("`linearity` has no count"))?;
    ensure!(rows.len() == count, "`linearity` promises {count} rows and lists {}", rows.len());
    Ok(rows.to_vec())
}

/// Reads the words after `begin`, up to and including `end`. Rows need not be one to a line.
fn read_matrix<'a>(
    mut words: impl Iterator<Item = Word<'a>>,
    warnings: &mut Vec<String>,
) -> Result<Model> {
    let mut next = || words.next().ok_or_else(|| invalid!("the file stops before `end`"));
    let [rows, columns, kind] = [next()?, next()?, next()?];
    let header = rows.line;
    let (promised, columns) =
        sizes(rows.text, columns.text, kind.text).at(|| format!("line {header}"))?;

    let mut model = Model::new();
    for column in 0..columns - 1 {
        model.add_column(numbered_name(column), f64::NEG_INFINITY, f64::INFINITY)?;
    }
    let mut row = Vec::new();
    let end = loop {
        let Word { line, text, .. } = next()?;
        if text.eq_ignore_ascii_case("end") {
            break line;
        }
        row.push(numbers::parse(text).at(|| format!("line {line}"))?);
        model.lost_digits = model.lost_digits || loses_digits(text);
        if row.len() == columns {
            Polytope::check_size(model.rows.len() + 1, columns - 1)?;
            let entries = row[1..].iter().map(|a| -a).enumerate();
            model.add_row(numbered_row(model.rows.len()), f64::NEG_INFINITY, row[0], entries)?;
            row.clear();
        }
    };
    let found = model.rows.len();
    let extra = row.len();
    ensure!(extra == 0, "line {end}: {found} rows of {columns} numbers leave {extra} over");
    if let Some(promised) = promised.filter(|&promised| promised != found) {
        let mismatch =
            format!("line {header}: the header promises {promised} rows, but there are {found}");
        ensure!(found > promised, "{mismatch}");
        warnings.push(format!("{mismatch}; all of them are used"));
    }
    Ok(model)
}

fn sizes(rows: &str, columns: &str, kind: &str) -> Result<(Option<usize>, usize)> {
    let malformed = || {
        let found = excerpt(&format!("{rows} {columns} {kind}"));
        invalid!("`begin` must be followed by `ROWS COLUMNS integer|rational|real`, not `{found}`")
    };
    let rows =
        if rows == UNKNOWN_COUNT { None } else { Some(rows.parse().map_err(|_| malformed())?) };
    let columns: usize = columns.parse().map_err(|_| malformed())?;
    if columns < 2 || !kind.starts_with(char::is_alphabetic) {
        return Err(malformed());
    }
    Polytope::check_size(rows.unwrap_or(0), columns - 1)?;
    Ok((rows, columns))
}
