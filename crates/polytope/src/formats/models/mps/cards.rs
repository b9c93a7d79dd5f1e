//! The lines of an MPS file, each of which starts a section or is a card of up to six fields.

use std::ops::Range;

use itertools::Itertools;
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, ensure, invalid};

/// How the fields of a card are told apart.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// By the blanks between them. Names may be of any length.
    Free,
    /// By their columns. Names may hold blanks, or be left out to repeat the one before.
    Fixed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Rows,
    /// Rows that help a solver of integer programs, and are not constraints of the model.
    Cuts,
    Columns,
    RightHandSides,
    Ranges,
    Bounds,
    /// The problem's name, or something that concerns only the objective.
    Ignored,
    /// A quadratic part of the row that the heading names.
    Quadratic,
    /// Constraints that do not describe a polytope.
    Nonlinear,
    /// Gurobi's variants of the model, which come last.
    Scenarios,
    End,
}

impl Section {
    /// The section that a line starts. A card may begin with the same word, but has more of them.
    pub fn started_by(line: &str, is_first: bool) -> Option<Self> {
        let mut words = line.split_whitespace();
        let section = match words.next()?.to_uppercase().as_str() {
            "NAME" => return is_first.then_some(Self::Ignored),
            "ROWS" | "LAZYCONS" | "DELAYEDROWS" => Self::Rows,
            "USERCUTS" | "MODELCUTS" => Self::Cuts,
            "COLUMNS" => Self::Columns,
            "RHS" => Self::RightHandSides,
            "RANGES" => Self::Ranges,
            "BOUNDS" => Self::Bounds,
            "OBJSENSE" | "OBJNAME" | "QUADOBJ" | "QMATRIX" | "PWLOBJ" => Self::Ignored,
            "QSECTION" | "QCMATRIX" => Self::Quadratic,
            "CSECTION" if !line.starts_with(char::is_whitespace) => return Some(Self::Nonlinear),
            "SOS" | "SETS" | "INDICATORS" | "GENCONS" | "PWLNAM" | "PWLCON" => Self::Nonlinear,
            "SCENARIOS" => Self::Scenarios,
            "ENDATA" => Self::End,
            _ => return None,
        };
        let most_arguments = usize::from(is_first || !line.starts_with(char::is_whitespace));
        (words.count() <= most_arguments).then_some(section)
    }
}

/// The fields of a card. Those that are left out are empty.
pub(super) struct Card<'a> {
    /// The type of a row or of a bound.
    pub code: &'a str,
    /// The row, the column or the vector that the card is about.
    pub name: &'a str,
    /// Up to two names of rows, or one of a column, each with its number.
    pub pairs: Vec<(&'a str, &'a str)>,
}

/// Where the six fields of the fixed layout lie, counted from 0.
const FIELDS: [Range<usize>; 6] = [1..3, 4..12, 14..22, 24..36, 39..47, 49..61];

impl<'a> Card<'a> {
    /// Fails unless the card has the form that its section calls for. `is_known` says whether a
    /// word names a row or a column.
    pub fn read(
        line: &'a str,
        section: Section,
        layout: Layout,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let card = match layout {
            Layout::Free => Self::free(line, section, is_known),
            Layout::Fixed => Some(Self::fixed(line)?),
        };
        let (form, has_code, pairs) = match section {
            Section::Rows | Section::Cuts => ("TYPE ROW", true, 0..=0),
            Section::Columns => ("COLUMN ROW VALUE [ROW VALUE]", false, 1..=2),
            Section::Bounds => ("TYPE VECTOR COLUMN [VALUE]", true, 1..=1),
            _ => ("VECTOR ROW VALUE [ROW VALUE]", false, 1..=2),
        };
        let fits =
            |card: &Self| (has_code || card.code.is_empty()) && pairs.contains(&card.pairs.len());
        card.filter(fits)
            .ok_or_else(|| invalid!("expected `{form}`, not `{}`", excerpt(line.trim())))
    }

    fn fixed(line: &'a str) -> Result<Self> {
        let part = |range: Range<usize>| {
            let part = line.get(range.start.min(line.len())..range.end.min(line.len()));
            part.map(str::trim).ok_or_else(|| invalid!("fixed MPS must be ASCII"))
        };
        let mut fields = [""; 6];
        let mut gap_start = 0;
        for (index, range) in FIELDS.into_iter().enumerate() {
            let field = part(range.clone())?;
            if matches!(index, 2 | 4) && field.starts_with('$') {
                break;
            }
            ensure!(
                part(gap_start..range.start)?.is_empty()
                    && part(range.end..range.end + 1)?.is_empty(),
                "the fields do not keep to the columns of fixed MPS"
            );
            fields[index] = field;
            gap_start = range.end;
        }
        let [code, name, first, first_value, second, second_value] = fields;
        let mut pairs = vec![(first, first_value), (second, second_value)];
        pairs.retain(|&pair| pair != ("", ""));
        Ok(Self { code, name, pairs })
    }

    fn free(line: &'a str, section: Section, is_known: impl Fn(&str) -> bool) -> Option<Self> {
        let is_data =
            |&(index, word): &(usize, &str)| index < 2 || !word.starts_with('$') || is_known(word);
        let words = line.split_whitespace().enumerate().take_while(is_data);
        let words: Vec<&str> = words.map(|(_, word)| word).take(7).collect();
        let is_number = |word: &&str| super::limit(word).is_ok();
        let (code, name, pairs): (_, _, &[&str]) = match (section, &words[..]) {
            (Section::Rows | Section::Cuts, &[code, name]) => (code, name, &[]),
            // Each of several objectives has a priority, a weight and two tolerances.
            (Section::Rows, &[code @ ("N" | "n"), name, ref numbers @ ..])
                if numbers.len() == 4 && numbers.iter().all(is_number) =>
            {
                (code, name, &[])
            }
            (Section::Bounds, &[code, name, column, value]) => (code, name, &[column, value]),
            (Section::Bounds, &[code, column]) => (code, "", &[column, ""]),
            (Section::Bounds, &[code, first, second]) => {
                let needs_value = !["FR", "MI", "PL", "BV"].contains(&&*code.to_uppercase());
                if is_number(&second) && (needs_value || is_known(first) && !is_known(second)) {
                    (code, "", &[first, second])
                } else {
                    (code, first, &[second, ""])
                }
            }
            (Section::Rows | Section::Cuts | Section::Bounds, _) => return None,
            (_, &[name, ref pairs @ ..]) if pairs.len() % 2 == 0 => ("", name, pairs),
            // Many programs leave out the name of the only vector.
            (Section::RightHandSides | Section::Ranges, pairs) => ("", "", pairs),
            _ => return None,
        };
        Some(Self { code, name, pairs: pairs.iter().copied().tuples().collect() })
    }
}
