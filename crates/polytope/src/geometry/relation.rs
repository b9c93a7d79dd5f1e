//! How a column or a row is related to a bound.

/// How a value must compare with a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// ≥
    AtLeast,
    /// ≤
    AtMost,
    /// =
    Equal,
}

impl Relation {
    /// A strict inequality is read as a weak one, from which it differs by a set of no volume.
    pub(crate) fn of_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            "<=" | "=<" | "<" | "≤" | "⩽" | "≦" => Some(Self::AtMost),
            ">=" | "=>" | ">" | "≥" | "⩾" | "≧" => Some(Self::AtLeast),
            "=" | "==" => Some(Self::Equal),
            _ => None,
        }
    }

    pub(crate) fn symbol(self) -> char {
        match self {
            Self::AtMost => '≤',
            Self::AtLeast => '≥',
            Self::Equal => '=',
        }
    }

    /// The relation with its two sides exchanged.
    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::AtMost => Self::AtLeast,
            Self::AtLeast => Self::AtMost,
            Self::Equal => Self::Equal,
        }
    }

    /// The lower and the upper bound that this relation to the value sets.
    pub(crate) fn sides(self, value: f64) -> [Option<f64>; 2] {
        [(self != Self::AtMost).then_some(value), (self != Self::AtLeast).then_some(value)]
    }

    /// The same, with an infinity for no bound.
    pub(crate) fn bounds(self, value: f64) -> (f64, f64) {
        let [lower, upper] = self.sides(value);
        (lower.unwrap_or(f64::NEG_INFINITY), upper.unwrap_or(f64::INFINITY))
    }
}
