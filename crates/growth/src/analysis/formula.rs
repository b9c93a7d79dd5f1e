//! Arithmetic in named parameters: a bound, a derived parameter, or a filter on a grid.
//!
//! From the loosest binding to the tightest: `||`, `&&`, comparisons, `+ -`, `* / %`, a sign, `^`.
//! Powers group to the right, so `-n^2` is −(n²) and `2^3^2` is 512. A comparison is 1 or 0.

use std::f64::consts::{E, PI, TAU};

use shiftbench_base::{Error, Params, Result, ensure, invalid};

/// Far more than any bound needs, and too little to nest deeply.
const MAX_LENGTH: usize = 400;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// Each with how tightly it binds. A symbol comes before any that it starts with.
const OPERATORS: [(&str, u8, Binary); 14] = [
    ("||", 1, |a, b| f64::from(a != 0.0 || b != 0.0)),
    ("&&", 2, |a, b| f64::from(a != 0.0 && b != 0.0)),
    ("<=", 3, |a, b| f64::from(a <= b)),
    (">=", 3, |a, b| f64::from(a >= b)),
    ("==", 3, |a, b| f64::from(a == b)),
    ("!=", 3, |a, b| f64::from(a != b)),
    ("<", 3, |a, b| f64::from(a < b)),
    (">", 3, |a, b| f64::from(a > b)),
    ("+", SUM, |a, b| a + b),
    // Binding tighter than `+` changes no sum, but shards must agree on how every sum is rounded.
    ("-", 5, |a, b| a - b),
    ("*", 6, |a, b| a * b),
    ("/", 6, |a, b| a / b),
    ("%", 6, |a, b| a % b),
    // Every shard must derive the same parameters, so this avoids the platform's own `pow`.
    ("^", POWER, libm::pow),
];
const COMPARISON: u8 = 3;
const SUM: u8 = 4;
const POWER: u8 = 7;

const FUNCTIONS: [(&str, Unary); 26] = [
    ("ln", libm::log),
    ("log", libm::log),
    ("log2", libm::log2),
    ("log10", libm::log10),
    ("exp", libm::exp),
    ("sqrt", f64::sqrt),
    ("cbrt", libm::cbrt),
    ("abs", f64::abs),
    ("signum", f64::signum),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("round", f64::round),
    ("trunc", f64::trunc),
    ("fract", f64::fract),
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("tan", libm::tan),
    ("asin", libm::asin),
    ("acos", libm::acos),
    ("atan", libm::atan),
    ("sinh", libm::sinh),
    ("cosh", libm::cosh),
    ("tanh", libm::tanh),
    ("asinh", libm::asinh),
    ("acosh", libm::acosh),
    ("atanh", libm::atanh),
];
const FUNCTIONS_OF_TWO: [(&str, Binary); 3] =
    [("min", f64::min), ("max", f64::max), ("atan2", libm::atan2)];
/// A parameter of the same name hides one of these.
const CONSTANTS: [(&str, f64); 7] =
    [("e", E), ("E", E), ("pi", PI), ("PI", PI), ("π", PI), ("TAU", TAU), ("τ", TAU)];

/// An arithmetic expression in named parameters, such as `n * log(n)`.
#[derive(Clone, Debug)]
pub struct Formula {
    pub(crate) text: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Number(f64),
    Name(String),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
}

impl Formula {
    /// Reads a formula, or says where it goes wrong.
    pub fn parse(text: &str) -> Result<Self> {
        let root = Parser { text, rest: text, respelled: None }.whole()?;
        Ok(Self { text: text.trim().into(), root })
    }

    /// Turns each `a min b`, which a stored study may hold, into `min(a, b)`. So too `max` and `atan2`.
    pub fn respell(text: &mut String) {
        let mut parser = Parser { text, rest: text, respelled: None };
        if let (Err(_), Some(respelled)) = (parser.whole(), parser.respelled) {
            *text = respelled;
            Self::respell(text);
        }
    }

    /// The names that it reads.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let mut pending = vec![&self.root];
        while let Some(node) = pending.pop() {
            match node {
                Node::Number(_) => {}
                Node::Name(name) => names.push(name.as_str()),
                Node::Unary(_, operand) => pending.push(operand),
                Node::Binary(_, operands) => pending.extend(operands.iter()),
            }
        }
        names
    }

    /// The value, which must be finite.
    pub fn at(&self, params: &Params) -> Result<f64> {
        let value = self.evaluate(&self.root, params)?;
        ensure!(value.is_finite(), "the formula `{}` is {value} at {params}", self.text);
        Ok(value)
    }

    /// The value of a bound, which must be positive.
    pub fn positive_at(&self, params: &Params) -> Result<f64> {
        let value = self.at(params)?;
        ensure!(value > 0.0, "the formula `{}` is {value} at {params}, not positive", self.text);
        Ok(value)
    }

    fn evaluate(&self, node: &Node, params: &Params) -> Result<f64> {
        Ok(match node {
            Node::Number(number) => *number,
            Node::Name(name) => {
                params.number(name)?.or(look_up(&CONSTANTS, name)).ok_or_else(|| {
                    let known = Vec::from_iter(params.iter().map(|(known, _)| known)).join(", ");
                    invalid!(
                        "the formula `{}` uses `{name}`, which is not set: try {known}",
                        self.text
                    )
                })?
            }
            Node::Unary(function, operand) => function(self.evaluate(operand, params)?),
            Node::Binary(function, operands) => {
                function(self.evaluate(&operands[0], params)?, self.evaluate(&operands[1], params)?)
            }
        })
    }
}

fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, entry)| entry)
}

/// A precedence-climbing parser.
struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    /// If it failed at a function that stands between its operands, the text with a call instead.
    respelled: Option<String>,
}

impl Parser<'_> {
    fn whole(&mut self) -> Result<Node> {
        ensure!(self.text.len() <= MAX_LENGTH, "a formula may have up to {MAX_LENGTH} characters");
        let root = self.expression(0)?;
        if self.rest.trim().is_empty() {
            Ok(root)
        } else {
            Err(self.expected("an operator such as `*`"))
        }
    }

    /// Reads operands for as long as the operators between them bind at least this tightly.
    fn expression(&mut self, loosest: u8) -> Result<Node> {
        let start = self.rest.trim_start();
        let mut left = self.operand()?;
        let mut is_comparison = false;
        loop {
            self.rest = self.rest.trim_start();
            if loosest <= SUM {
                self.refuse_infix_function(start)?;
            }
            let next = OPERATORS.iter().find(|(symbol, ..)| self.rest.starts_with(symbol));
            let Some(&(symbol, binding, function)) = next.filter(|next| next.1 >= loosest) else {
                return Ok(left);
            };
            if is_comparison && binding == COMPARISON {
                return Err(self.expected("`&&` between two comparisons"));
            }
            is_comparison = binding == COMPARISON;
            self.take(symbol);
            let right = self.expression(if binding == POWER { POWER } else { binding + 1 })?;
            left = Node::Binary(function, Box::new([left, right]));
        }
    }

    /// In stored studies such a function binds as `+` does. `start` is the text from its left operand on.
    fn refuse_infix_function(&mut self, start: &str) -> Result<()> {
        let before = &self.text[..self.text.len() - start.len()];
        let left = start[..start.len() - self.rest.len()].trim();
        let Some((name, _)) = FUNCTIONS_OF_TWO.iter().find(|(name, _)| self.take(name)) else {
            return Ok(());
        };
        let after = self.rest;
        self.expression(SUM + 1)?;
        let right = after[..after.len() - self.rest.len()].trim_end();
        let call = format!("{name}({left}, {})", right.trim_start());
        self.respelled = Some([before, &call, &after[right.len()..]].concat());
        Err(invalid!("cannot read the formula `{}`: write `{call}`", self.text))
    }

    fn operand(&mut self) -> Result<Node> {
        if self.take("-") {
            Ok(Node::Unary(|value| -value, Box::new(self.expression(POWER)?)))
        } else if self.take("+") {
            self.expression(POWER)
        } else if self.take("(") {
            self.expression_until(")")
        } else if self.take("{") {
            let (name, rest) = self.rest.split_once('}').ok_or_else(|| self.expected("`}`"))?;
            self.rest = rest;
            Ok(Node::Name(name.into()))
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            self.number()
        } else if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            self.name_or_call()
        } else {
            Err(self.expected("a number, a name or `(`"))
        }
    }

    fn expression_until(&mut self, end: &str) -> Result<Node> {
        let inner = self.expression(0)?;
        if self.take(end) { Ok(inner) } else { Err(self.expected(&format!("`{end}`"))) }
    }

    /// Reads the longest start of the text that is a number.
    fn number(&mut self) -> Result<Node> {
        let read = |end: usize| Some((self.rest.get(..end)?.parse().ok()?, end));
        let longest = (1..=self.rest.len()).rev().find_map(read);
        let (number, end) = longest.ok_or_else(|| self.expected("a number"))?;
        self.rest = &self.rest[end..];
        Ok(Node::Number(number))
    }

    fn name_or_call(&mut self) -> Result<Node> {
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let name;
        (name, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if let Some(function) = look_up(&FUNCTIONS, name) {
            return Ok(Node::Unary(function, Box::new(self.operand()?)));
        }
        if !self.take("(") {
            return Ok(Node::Name(name.into()));
        }
        let function = look_up(&FUNCTIONS_OF_TWO, name).ok_or_else(|| {
            invalid!(
                "cannot read the formula `{}`: there is no function `{name}`; try ln, log2, sqrt, \
                 exp, round, min or max, or write `{name} * (…)`",
                self.text
            )
        })?;
        let operands = [self.expression_until(",")?, self.expression_until(")")?];
        Ok(Node::Binary(function, Box::new(operands)))
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        let place = match self.rest.trim() {
            "" => "at its end".into(),
            rest => format!("before `{rest}`"),
        };
        invalid!("cannot read the formula `{}`: expected {what} {place}", self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<f64> {
        Formula::parse(text)?.at(&Params::default().with("n", 3.0).with("a-b", 5.0))
    }

    #[test]
    fn precedence_is_the_usual_one() {
        for (text, expected) in [
            ("-n^2", -9.0),
            ("2^3^2", 512.0),
            ("1e3", 1000.0),
            ("2.5e-1*n", 0.75),
            ("2^-n", 0.125),
            ("2^-1*n", 1.5),
            ("12/n/2", 2.0),
            ("12/n*2", 8.0),
            ("1-n-2", -4.0),
            ("1-n+2", 0.0),
            ("1 + n * 2^2", 13.0),
            ("log2(n+1)^3", 8.0),
            ("sqrt 4 * n", 6.0),
            ("max(n, {a-b}) - min(1, e)", 4.0),
            ("n + 1 > 3 && n % 2 == 1 || 0", 1.0),
        ] {
            assert_eq!(value(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_stored_function_between_its_operands_becomes_a_call() {
        for (stored, expected) in [
            ("n min 9 - 7", "min(n, 9 - 7)"),
            ("1 + n max 2 * n + 4", "max(1 + n, 2 * n) + 4"),
            ("n min 4 max 2", "max(min(n, 4), 2)"),
            ("2 < n min (1 max n)", "2 < min(n, (max(1, n)))"),
            ("1atan2 n", "atan2(1, n)"),
            ("sqrt min(n, minimum)", "sqrt min(n, minimum)"),
            ("n min", "n min"),
        ] {
            let mut text = stored.to_owned();
            Formula::respell(&mut text);
            assert_eq!(text, expected);
        }
    }

    #[test]
    fn a_bad_formula_names_its_fault() {
        for (text, fault) in [
            ("n +", "at its end"),
            ("(n", "expected `)`"),
            ("2 n", "before `n`"),
            ("lg(n)", "no function `lg`"),
            ("1 + n min 2", "write `min(1 + n, 2)`"),
            ("m", "uses `m`"),
            ("1 < n < 2", "`&&`"),
            ("1 / (n - 3)", "is inf at"),
        ] {
            let message = value(text).unwrap_err().to_string();
            assert!(message.contains(fault), "{text}: {message}");
        }
    }
}
