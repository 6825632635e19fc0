//! What each operator means. The interpreter and the quick path both call these.

use std::cmp::Ordering;

use crate::{Text, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    pub const ALL: [(&str, Self); 11] = [
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("/", Self::Divide),
        ("%", Self::Remainder),
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
        ("<", Self::Less),
        ("<=", Self::LessOrEqual),
        (">", Self::Greater),
        (">=", Self::GreaterOrEqual),
    ];

    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Remainder)
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value, String> {
        if let (Value::Int(left), Value::Int(right)) = (left, right) {
            match self {
                Self::Add if let Some(sum) = left.checked_add(*right) => return Ok(Value::Int(sum)),
                Self::Multiply if let Some(product) = left.checked_mul(*right) => return Ok(Value::Int(product)),
                _ => {}
            }
        }
        Ok(Value::Bool(match self {
            Self::Equal => equal(left, right),
            Self::NotEqual => !equal(left, right),
            Self::Less => compare(left, right)?.is_lt(),
            Self::LessOrEqual => compare(left, right)?.is_le(),
            Self::Greater => compare(left, right)?.is_gt(),
            Self::GreaterOrEqual => compare(left, right)?.is_ge(),
            Self::Add => return add(left, right),
            _ => return self.calculate(needs_number(left)?, needs_number(right)?),
        }))
    }

    fn calculate(self, left: Number, right: Number) -> Result<Value, String> {
        if matches!(self, Self::Divide | Self::Remainder) && right.float() == 0.0 {
            return Err("division by zero".into());
        }
        if let (Number::Whole(left), Number::Whole(right)) = (left, right)
            && (self != Self::Divide || left % right == 0)
        {
            return Number::Whole(match self {
                Self::Add => left + right,
                Self::Subtract => left - right,
                Self::Multiply => left.saturating_mul(right),
                Self::Divide => left / right,
                _ => left % right,
            })
            .into_value();
        }
        let (left, right) = (left.float(), right.float());
        Number::Fraction(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            _ => left % right,
        })
        .into_value()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    /// Holds any `i64` or `u64`.
    Whole(i128),
    Fraction(f64),
}

impl Number {
    /// A number, or text that spells one: CSV cells and query values are text.
    #[inline]
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Int(number) => Some(Self::Whole((*number).into())),
            Value::BigInt(number) => Some(Self::Whole((*number).into())),
            Value::Float(number) => Some(Self::Fraction(*number)),
            Value::Text(text) => {
                let text = text.trim();
                let whole = text.parse::<i64>().map(i128::from).or_else(|_| text.parse::<u64>().map(i128::from));
                whole
                    .map(Self::Whole)
                    .ok()
                    .or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()).map(Self::Fraction))
            }
            _ => None,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            // Converting 128 bits is a slow library call.
            Self::Whole(number) => i64::try_from(number).map_or_else(|_| wide_to_float(number), |narrow| narrow as f64),
            Self::Fraction(number) => number,
        }
    }

    pub fn compare(self, other: Self) -> Ordering {
        if let (Self::Whole(left), Self::Whole(right)) = (self, other) {
            return left.cmp(&right);
        }
        let whole_part = |number| match number {
            Self::Whole(whole) => whole,
            Self::Fraction(fraction) => fraction as i128,
        };
        // Large integers that round to one float are told apart by the second comparison.
        (self.float() + 0.0).total_cmp(&(other.float() + 0.0)).then_with(|| whole_part(self).cmp(&whole_part(other)))
    }

    pub fn into_value(self) -> Result<Value, String> {
        match self {
            Self::Whole(number) => {
                i64::try_from(number).map(Value::Int).or_else(|_| u64::try_from(number).map(Value::BigInt)).ok()
            }
            Self::Fraction(number) => number.is_finite().then(|| Value::number(number)),
        }
        .ok_or_else(|| "the result is too large for a number".into())
    }
}

#[inline]
pub(super) fn needs_number(value: &Value) -> Result<Number, String> {
    Number::of(value).ok_or_else(|| why_no_number(value))
}

#[cold]
fn why_no_number(value: &Value) -> String {
    match value {
        Value::Null => "null is not a number; give it a default, as in `(item.amount ?? 0)`".into(),
        Value::Text(text) if text.contains(',') && text.contains(|letter: char| letter.is_ascii_digit()) => format!(
            "{} is not a number, because its comma could mean decimals or thousands; write `.replace(\",\", \".\")` for the first or `.replace(\",\", \"\")` for the second",
            value.describe()
        ),
        Value::Text(_) => format!(
            "{} is not a number; test it first with `.is_number()`, or compare it with text in quotes",
            value.describe()
        ),
        other => format!("{} is not a number", other.describe()),
    }
}

/// A boolean, or text that spells one, as spreadsheets save them.
pub(super) fn as_bool(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Text(text) if text.eq_ignore_ascii_case("true") => Some(true),
        Value::Text(text) if text.eq_ignore_ascii_case("false") => Some(false),
        _ => None,
    }
}

fn add(left: &Value, right: &Value) -> Result<Value, String> {
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => Ok([left.as_str(), right].concat().into()),
        (Value::List(left), Value::List(right)) => Ok([&**left, &**right].concat().into()),
        (Value::Object(left), Value::Object(right)) => Ok(left.merged(right).into()),
        (Value::Text(_), Value::Null) | (Value::Null, Value::Text(_)) => {
            Err("null cannot be joined to text; give it a default, as in `(item.name ?? \"\")`".into())
        }
        (Value::Text(_), _) | (_, Value::Text(_)) => Err(format!(
            "`+` between {} and {} could mean adding or joining; write `.to_number()` after the text to add, or `.to_string()` after the other to join",
            left.describe(),
            right.describe()
        )),
        _ => Operator::Add.calculate(needs_number(left)?, needs_number(right)?),
    }
}

pub(super) fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        // Two texts are never read as numbers here: "007" and "7" are different codes.
        (Value::Text(left), Value::Text(right)) => left == right,
        (Value::Null, Value::Null) => true,
        (Value::Bool(flag), other) | (other, Value::Bool(flag)) => as_bool(other) == Some(*flag),
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| equal(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len() && left.iter().all(|(key, a)| right.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => Number::of(left).zip(Number::of(right)).is_some_and(|(a, b)| a.compare(b).is_eq()),
    }
}

pub(super) fn compare(left: &Value, right: &Value) -> Result<Ordering, String> {
    match (left, right) {
        (Value::Text(a), Value::Text(b)) => match Number::of(left).zip(Number::of(right)) {
            Some((a, b)) => Ok(a.compare(b)),
            None => Ok(in_letter_order(left, a)?.cmp(&in_letter_order(right, b)?)),
        },
        (Value::Bool(a), Value::Bool(b)) => Ok(a.cmp(b)),
        _ => needs_number(left)
            .and_then(|number| Ok(number.compare(needs_number(right)?)))
            .map_err(|why| format!("cannot compare {} with {}: {why}", left.describe(), right.describe())),
    }
}

/// The text to order by: a time with a zone is put in UTC. Refuses text that is a number or a date to its writer,
/// and that letter order would silently put in the wrong place.
pub(super) fn in_letter_order(value: &Value, text: &Text) -> Result<Text, String> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit()) {
        return Ok(text.clone());
    }
    if let Ok(time) = chrono::DateTime::parse_from_rfc3339(text) {
        return Ok(time.to_utc().to_rfc3339_opts(chrono::SecondsFormat::Nanos, true).into());
    }
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if unsigned.contains([',', '\u{a0}', '\u{202f}']) && unsigned.split([',', '.', '\u{a0}', '\u{202f}']).all(is_digits)
    {
        needs_number(value)?;
    }
    let mut parts = text.splitn(4, ['/', '.', '-', ' ']);
    match [parts.next(), parts.next(), parts.next()] {
        [Some(day), Some(month), Some(year)]
            if day.len() <= 2 && is_digits(day) && month.len() <= 3 && year.len() == 4 && is_digits(year) =>
        {
            let advice = "rewrite it with the year first, as in 2027-01-31";
            Err(format!("{} is a date that does not sort as text; {advice}", value.describe()))
        }
        _ => Ok(text.clone()),
    }
}

#[cold]
fn wide_to_float(number: i128) -> f64 {
    number as f64
}
