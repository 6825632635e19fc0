//! Items: JSON values that are cheap to clone and keep key order and 64-bit integers exact.

mod json;
mod keys;
mod list;
mod object;

use std::sync::Arc;

pub use keys::Keys;
pub use list::List;
pub use object::Object;

pub type Text = smol_str::SmolStr;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`.
    BigInt(u64),
    Float(f64),
    Text(Text),
    List(List),
    Object(Object),
    /// What a write held by a dry run would have given. It names where it would have come from.
    Unknown(Arc<Text>),
}

/// Containers share their parts, so a small value in memory can be vast when written out.
/// Each keeps its extent, which lets limits be checked without walking it.
#[derive(Clone, Copy, Debug, Default)]
struct Extent {
    bytes: u64,
    depth: u16,
    has_unknown: bool,
}

impl Extent {
    #[inline]
    fn around(values: &[Value]) -> Self {
        let mut extent = Self { bytes: 2, depth: 1, has_unknown: false };
        values.iter().for_each(|value| extent.include(value));
        extent
    }

    #[inline]
    fn include(&mut self, value: &Value) {
        let inner = value.extent();
        self.bytes = self.bytes.saturating_add(inner.bytes);
        self.depth = self.depth.max(inner.depth.saturating_add(1));
        self.has_unknown |= inner.has_unknown;
    }
}

impl Value {
    pub const MAX_DEPTH: u16 = 200;
    pub const MAX_BYTES: u64 = 2_000_000_000;

    pub fn unknown(origin: impl Into<Text>) -> Self {
        Self::Unknown(Arc::new(origin.into()))
    }

    /// A whole number where the float is one, so that `1.5 * 2` reads `3`.
    pub(crate) fn number(float: f64) -> Self {
        const EXACT_UP_TO: f64 = (1u64 << 53) as f64;
        if float.fract() == 0.0 && float.abs() < EXACT_UP_TO { Self::Int(float as i64) } else { Self::Float(float) }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The field, if this is an object that has it.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        if let Self::Object(object) = self { object.get(key) } else { None }
    }

    /// This item plus `fields`. An item that is not an object moves under `value`, so it is not lost.
    pub fn with_fields(&self, fields: &Object) -> Self {
        Self::Object(match self {
            Self::Object(object) => object.merged(fields),
            other => Object::from_iter([("value", other.clone())]).merged(fields),
        })
    }

    pub fn with_field(&self, key: &str, value: Value) -> Self {
        self.with_fields(&Object::from_iter([(key, value)]))
    }

    /// Where the first unknown part would have come from.
    #[inline]
    pub fn first_unknown(&self) -> Option<&Text> {
        match self {
            Self::Unknown(origin) => Some(origin),
            _ if !self.extent().has_unknown => None,
            Self::List(list) => list.iter().find_map(Self::first_unknown),
            Self::Object(object) => object.values().iter().find_map(Self::first_unknown),
            _ => None,
        }
    }

    #[inline]
    pub fn require_known(&self) -> Result<(), crate::EvalError> {
        self.first_unknown().map_or(Ok(()), |origin| Err(crate::EvalError::Unknown(origin.clone())))
    }

    /// A copy with every text and key passed through `change`, which gives `None` to keep one.
    pub fn map_text(&self, change: &impl Fn(&str) -> Option<String>) -> Self {
        let changed = |text: &Text| change(text).map_or_else(|| text.clone(), Text::from);
        match self {
            Self::Text(text) => Self::Text(changed(text)),
            Self::Int(_) | Self::BigInt(_) => change(&self.to_string()).map_or_else(|| self.clone(), Self::from),
            Self::List(list) => Self::List(list.iter().map(|value| value.map_text(change)).collect()),
            Self::Object(object) => {
                Self::Object(object.iter().map(|(key, value)| (changed(key), value.map_text(change))).collect())
            }
            other => other.clone(),
        }
    }

    /// Roughly the length of its values when written as JSON.
    pub fn weight(&self) -> u64 {
        self.extent().bytes
    }

    #[inline]
    pub fn check_limits(&self) -> Result<(), String> {
        let extent = self.extent();
        if extent.depth > Self::MAX_DEPTH {
            return Err(Self::too_deep());
        }
        if extent.bytes > Self::MAX_BYTES {
            return Err(format!("the value is larger than the limit of {}", crate::size(Self::MAX_BYTES)));
        }
        Ok(())
    }

    pub(crate) fn too_deep() -> String {
        format!("the value is nested more than {} levels deep", Self::MAX_DEPTH)
    }

    /// The value as a message names it: `the text "abc"`, `a list`.
    pub fn describe(&self) -> String {
        match self {
            Self::Null | Self::Bool(_) | Self::Unknown(_) => self.to_string(),
            Self::Int(_) | Self::BigInt(_) | Self::Float(_) => format!("the number {self}"),
            Self::Text(text) => format!("the text \"{}\"", crate::shorten(text, 60)),
            Self::List(_) => "a list".into(),
            Self::Object(_) => "an object".into(),
        }
    }

    #[inline]
    fn extent(&self) -> Extent {
        match self {
            Self::List(list) => list.extent(),
            Self::Object(object) => object.extent(),
            Self::Text(text) => Extent { bytes: text.len() as u64 + 3, ..Extent::default() },
            other => Extent { bytes: 8, depth: 0, has_unknown: matches!(other, Self::Unknown(_)) },
        }
    }
}

/// Text as it is, anything else as JSON.
impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => out.write_str(text),
            Self::Int(number) => number.fmt(out),
            Self::Unknown(origin) => write!(out, "<unknown: {origin}>"),
            other => out.write_str(&other.to_json()),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Int, i32 => Int, u16 => Int, &str => Text, String => Text, Text => Text, List => List, Vec<Value> => List, Object => Object);

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::BigInt(number), Self::Int)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}
