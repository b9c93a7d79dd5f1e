//! The words of an LP file. Line breaks matter only to keywords and to the end of a constraint.

use std::collections::VecDeque;

use shiftbench_base::numbers::{self, MINUS_SIGNS};
use shiftbench_base::text::{excerpt, lines};
use shiftbench_base::{Result, ensure, invalid};

use crate::geometry::Relation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Section {
    Objective,
    Constraints,
    /// Rows that help a solver of integer programs, and are not constraints of the model.
    Cuts,
    Bounds,
    Integers,
    SemiContinuous,
    /// Constraints that do not describe a polytope.
    Nonlinear,
    /// The points of a piecewise-linear objective.
    ObjectivePoints,
    /// Gurobi's variants of the model, which come last.
    Scenarios,
    End,
}

/// A keyword comes before any other that is its first word.
const KEYWORDS: [(Section, &[&str]); 10] = [
    (
        Section::Objective,
        &["minimize", "minimise", "minimum", "min", "maximize", "maximise", "maximum", "max"],
    ),
    (Section::Constraints, &["subject to", "such that", "s.t.", "st.", "st", "lazy constraints"]),
    (Section::Cuts, &["user cuts"]),
    (Section::Bounds, &["bounds", "bound"]),
    (
        Section::Nonlinear,
        &["general constraints", "general constraint", "gencons", "g.c.", "sos", "pwl"],
    ),
    (
        Section::Integers,
        &["generals", "general", "gen", "integers", "integer", "int", "binaries", "binary", "bin"],
    ),
    (Section::SemiContinuous, &["semi-continuous", "semis", "semi"]),
    (Section::ObjectivePoints, &["pwlobj"]),
    (Section::Scenarios, &["scenario"]),
    (Section::End, &["end"]),
];

impl Section {
    /// The section whose keyword starts a line, and the rest of the line.
    pub fn named_by(line: &str) -> Option<(Self, &str)> {
        let named = |&(section, keywords): &(Self, &[&str])| {
            keywords.iter().find_map(|keyword| Some((section, after_words(line, keyword)?)))
        };
        KEYWORDS.iter().find_map(named)
    }

    /// The same, unless the word is the name of a row or of a column here.
    fn started_by(line: &str, current: Option<Self>) -> Option<(Self, &str)> {
        let (section, rest) = Self::named_by(line)?;
        if current.is_none() {
            let rest = rest.trim_start_matches(':');
            return Some((section, after_words(rest, "multi-objectives").unwrap_or(rest)));
        }
        let starts_rows = matches!(section, Self::Constraints | Self::Cuts | Self::Bounds);
        // Gurobi writes a level after `Lazy Constraints`.
        if starts_rows && (rest == ":" || rest.parse::<u8>().is_ok()) {
            return Some((section, ""));
        }
        if (current, section) == (Some(Self::Objective), Self::Constraints) {
            return Some((section, rest.trim_start_matches(':')));
        }
        let is_name = rest.starts_with(is_operator)
            || rest.eq_ignore_ascii_case("free")
            || section == Self::End && !rest.is_empty();
        (section != Self::Objective && !is_name).then_some((section, rest))
    }
}

/// What follows some words that start a text, in any letter case and with any blanks between them.
fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    words.split(' ').try_fold(text.trim_start(), |text, word| {
        let (start, rest) = text.split_at_checked(word.len())?;
        let is_whole = rest.chars().next().is_none_or(|c| c.is_whitespace() || c == ':');
        (is_whole && start.eq_ignore_ascii_case(word)).then_some(rest.trim())
    })
}

/// The lines that are not blank, less their comments.
pub(super) fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let stripped = lines(text).map(|(number, line)| {
        (number, line.split_once('\\').map_or(line, |(code, _)| code).trim())
    });
    stripped.filter(|(_, line)| !line.is_empty())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Heading(Section),
    Name,
    /// A name with a colon after it.
    Label,
    Number(f64),
    Sign(f64),
    Relation(Relation),
    /// `*`, which people type between a coefficient and its column.
    Times,
    /// `[`, `]`, `^` or `/`, which belong to quadratic terms, or the arrow of an indicator.
    Nonlinear,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

pub(super) struct Tokens<'a> {
    lines: Box<dyn Iterator<Item = (usize, &'a str)> + 'a>,
    /// What is left of the current line.
    queue: VecDeque<Token<'a>>,
    section: Option<Section>,
    /// Whether the last line ended in the middle of a sum, so that no keyword can follow.
    is_continued: bool,
    /// The line that was read last.
    pub line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines = Box::new(statements(text));
        Self { lines, queue: VecDeque::new(), section: None, is_continued: false, line: 1 }
    }

    /// The next token. A file must end with `End`, so there is always one to come.
    pub fn peek(&mut self) -> Result<Token<'a>> {
        loop {
            if let Some(&token) = self.queue.front() {
                return Ok(token);
            }
            let stopped = || invalid!("the file stops before `End`, so it may be truncated");
            let (number, line) = self.lines.next().ok_or_else(stopped)?;
            self.line = number;
            self.split(line)?;
        }
    }

    /// The next token, if it is on the line of the last.
    pub fn peek_on_line(&self) -> Option<Token<'a>> {
        self.queue.front().copied()
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        let token = self.peek()?;
        self.queue.pop_front();
        Ok(token)
    }

    fn split(&mut self, line: &'a str) -> Result<()> {
        ensure!(
            !line.ends_with(';') && !line.starts_with("/*") && !line.starts_with("//"),
            "this looks like lp_solve's LP format, and only CPLEX's is read: its lines end without \
             `;` and its comments start with `\\`. `lp_solve -parse FILE -wfmps model.mps` converts it"
        );
        let mut rest = line;
        let heading = Section::started_by(line, self.section).filter(|_| !self.is_continued);
        if let Some((section, after)) = heading {
            let text = line[..line.len() - after.len()].trim();
            self.queue.push_back(Token { kind: Kind::Heading(section), text });
            self.section = Some(section);
            rest = after.trim_start();
        }
        if matches!(self.section, Some(Section::ObjectivePoints | Section::Scenarios)) {
            return Ok(());
        }
        if self.section == Some(Section::Nonlinear) && !rest.is_empty() {
            // These have grammars of their own, and any one of them is enough to refuse the file.
            self.queue.push_back(Token { kind: Kind::Nonlinear, text: rest });
            return Ok(());
        }
        while !rest.is_empty() {
            let (kind, text, after) = first_token(rest)?;
            self.queue.push_back(Token { kind, text });
            rest = after.trim_start();
        }
        let last = self.queue.back().map(|token| token.kind);
        self.is_continued = matches!(last, Some(Kind::Sign(_) | Kind::Times));
        Ok(())
    }
}

fn is_relation(c: char) -> bool {
    "<>=≤≥".contains(c)
}

fn is_operator(c: char) -> bool {
    "+*^:".contains(c) || is_relation(c) || MINUS_SIGNS.contains(&c)
}

/// The first token of a text that starts with no blank, and what follows it.
fn first_token(text: &str) -> Result<(Kind, &str, &str)> {
    let first = text.chars().next().unwrap_or_default();
    let (kind, length) = match first {
        '-' if text.starts_with("->") => (Kind::Nonlinear, 2),
        '<' if text.starts_with("<->") => (Kind::Nonlinear, 3),
        '[' | ']' | '^' | '/' => (Kind::Nonlinear, 1),
        '*' => (Kind::Times, 1),
        '+' => (Kind::Sign(1.0), 1),
        _ if MINUS_SIGNS.contains(&first) => (Kind::Sign(-1.0), first.len_utf8()),
        _ if is_relation(first) => {
            let symbol = &text[..text.find(|c| !is_relation(c)).unwrap_or(text.len())];
            let unknown = || invalid!("`{}` is not a relation", excerpt(symbol));
            (Kind::Relation(Relation::of_symbol(symbol).ok_or_else(unknown)?), symbol.len())
        }
        '0'..='9' | '.' => {
            // A row's name may start with a digit, since the colon shows what it is.
            let (word, after) = text.split_at(name_length(text));
            if let Some(after) = after.strip_prefix(':') {
                return Ok((Kind::Label, word, after));
            }
            let number = &text[..number_length(text)];
            (Kind::Number(numbers::parse(number)?), number.len())
        }
        ',' => return Err(invalid!("a comma is out of place: decimals are written with a point")),
        ':' => return Err(invalid!("a colon has no name before it")),
        '(' | ')' => return Err(invalid!("the format has no parentheses: multiply them out")),
        _ => {
            let (name, after) = text.split_at(name_length(text));
            return Ok(match (after.trim_start().strip_prefix(':'), numbers::infinity(name)) {
                (Some(after), _) => (Kind::Label, name, after.trim_start_matches(':')),
                (None, Some(infinity)) => (Kind::Number(infinity), name, after),
                (None, None) => (Kind::Name, name, after),
            });
        }
    };
    let (token, after) = text.split_at(length);
    Ok((kind, token, after))
}

/// A name ends at a blank or an operator, but Gurobi's subscripts, as in `x[a-b]`, may hold operators.
fn name_length(text: &str) -> usize {
    let mut depth = 0;
    let is_past_end = |c: char| {
        match c {
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
        c.is_whitespace() || depth < 0 || depth == 0 && is_operator(c)
    };
    text.find(is_past_end).unwrap_or(text.len())
}

/// A name may follow a number at once, as in `3x`, so an `e` is an exponent only before digits.
fn number_length(text: &str) -> usize {
    let mantissa = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let exponent = mantissa
        .strip_prefix(['e', 'E'])
        .map(|rest| rest.strip_prefix(|c| c == '+' || MINUS_SIGNS.contains(&c)).unwrap_or(rest));
    let after = match exponent.filter(|digits| digits.starts_with(|c: char| c.is_ascii_digit())) {
        Some(digits) => digits.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => mantissa,
    };
    text.len() - after.len()
}
