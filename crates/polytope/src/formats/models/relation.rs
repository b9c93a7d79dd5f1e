//! How a row is related to its right-hand side.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Relation {
    AtMost,
    AtLeast,
    Equal,
}

impl Relation {
    /// A strict inequality is read as a weak one, from which it differs by a set of no volume.
    pub fn of_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            "<=" | "=<" | "<" | "≤" | "⩽" | "≦" => Some(Self::AtMost),
            ">=" | "=>" | ">" | "≥" | "⩾" | "≧" => Some(Self::AtLeast),
            "=" | "==" => Some(Self::Equal),
            _ => None,
        }
    }

    /// The relation with its two sides exchanged.
    pub fn reversed(self) -> Self {
        match self {
            Self::AtMost => Self::AtLeast,
            Self::AtLeast => Self::AtMost,
            Self::Equal => Self::Equal,
        }
    }

    /// The lower and the upper bound of whatever has this relation to the value.
    pub fn bounds(self, value: f64) -> (f64, f64) {
        match self {
            Self::AtMost => (f64::NEG_INFINITY, value),
            Self::AtLeast => (value, f64::INFINITY),
            Self::Equal => (value, value),
        }
    }
}
