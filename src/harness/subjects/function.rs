//! The functions of a command, and the columns of `trials.csv` that hold their instructions.

use super::Measure;

/// Besides digits and small letters, the characters that a column's name holds as they are. The
/// reader of tables ignores case, and looks for its delimiter among the other punctuation.
const PLAIN: &[u8] = b"_.:/-<>[]";

/// The instructions of the functions that were too cheap to get a column.
pub(crate) const IN_OTHER_FUNCTIONS: Measure = Measure::cost("instructions_in_other", "");
/// The instructions in code that is no library's, and that has no symbol to name it.
pub(crate) const UNNAMED: Measure = Measure::cost("unnamed_instructions", "");

/// What a column counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    /// A whole function, which starts at the line.
    Function,
    /// Only that line, which may have been inlined into the function from any file.
    Line,
}

/// A function, or one line of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Code {
    pub extent: Extent,
    pub function: String,
    /// This is empty, and the line is 0, without debugging information.
    pub file: String,
    pub line: u64,
}

impl Extent {
    fn prefix(self) -> &'static str {
        match self {
            Self::Function => "instructions_in_",
            Self::Line => "instructions_on_line_",
        }
    }
}

impl Code {
    /// As `instructions_in_count_pairs@pairs.c:4`.
    pub fn column(&self) -> String {
        let [function, file] = [&self.function, &self.file].map(|text| percent_encoded(text));
        format!("{}{function}@{file}:{}", self.extent.prefix(), self.line)
    }

    /// The code whose instructions a column holds, if it holds any.
    pub fn of_column(column: &str) -> Option<Self> {
        let stripped = |extent: Extent| Some((extent, column.strip_prefix(extent.prefix())?));
        let (extent, rest) = stripped(Extent::Function).or(stripped(Extent::Line))?;
        let (function, source) = rest.split_once('@')?;
        let (file, line) = source.rsplit_once(':')?;
        Some(Self {
            extent,
            function: percent_decoded(function)?,
            file: percent_decoded(file)?,
            line: line.parse().ok()?,
        })
    }

    /// As `pairs.c:4`, if that is known.
    pub fn source(&self) -> Option<String> {
        (!self.file.is_empty()).then(|| format!("{}:{}", self.file, self.line))
    }
}

fn percent_encoded(text: &str) -> String {
    let encoded = |byte: u8| {
        let is_plain = byte.is_ascii_lowercase() || byte.is_ascii_digit() || PLAIN.contains(&byte);
        if is_plain { char::from(byte).to_string() } else { format!("%{byte:02x}") }
    };
    text.bytes().map(encoded).collect()
}

fn percent_decoded(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_survives_a_reader_that_ignores_case() {
        let function = "Größe::operator%(int, \"a\";b)@V2".into();
        let code =
            Code { extent: Extent::Line, function, file: "C:/my src/A@b.cc".into(), line: 7 };
        assert_eq!(Code::of_column(&code.column().to_lowercase()), Some(code));
        assert_eq!(Code::of_column(IN_OTHER_FUNCTIONS.name), None);
    }
}
