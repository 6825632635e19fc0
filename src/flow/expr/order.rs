//! Sorting that agrees with `<`.

use std::cmp::Ordering;

use super::operators::{self, Number};
use crate::{Text, Value};

/// `<` is not a total order where some texts spell numbers and others do not, so those numbers go first.
#[derive(Debug)]
enum Key {
    Number(Number),
    Text(Text),
    /// Several keys, the first deciding.
    Several(Vec<Key>),
}

/// The keys of a list, gathered one by one so that an error names the value that does not fit.
#[derive(Debug, Default)]
pub struct SortKeys {
    keys: Vec<Key>,
    first_number: Option<Value>,
    first_word: Option<Value>,
}

impl SortKeys {
    pub fn push(&mut self, value: &Value) -> Result<(), String> {
        let key = Key::of(value)?;
        match (&key, value) {
            (Key::Text(_), _) => Self::admit(value, &mut self.first_word, &self.first_number)?,
            (Key::Number(_), Value::Int(_) | Value::BigInt(_) | Value::Float(_)) => {
                Self::admit(value, &mut self.first_number, &self.first_word)?
            }
            _ => {}
        }
        self.keys.push(key);
        Ok(())
    }

    fn admit(value: &Value, own_kind: &mut Option<Value>, other_kind: &Option<Value>) -> Result<(), String> {
        if let Some(other) = other_kind {
            operators::compare(value, other)?;
        }
        own_kind.get_or_insert_with(|| value.clone());
        Ok(())
    }

    /// The positions of the keys in sorted order. Equal keys keep their order.
    pub fn order(&self, descending: bool) -> Vec<usize> {
        // Small whole numbers, the usual keys, sort with their positions as one integer each.
        let packed = |(key, position): (&Key, u32)| match key {
            Key::Number(Number::Whole(number)) => Some(
                i64::from(i32::try_from(*number).ok().map(|key| if descending { !key } else { key })?) << 32
                    | i64::from(position),
            ),
            _ => None,
        };
        if let Some(mut packed) = self.keys.iter().zip(0..).map(packed).collect::<Option<Vec<i64>>>() {
            packed.sort_unstable();
            return packed.into_iter().map(|both| both as u32 as usize).collect();
        }
        let mut order: Vec<usize> = (0..self.keys.len()).collect();
        order.sort_by(|&a, &b| {
            if descending { self.keys[b].compare(&self.keys[a]) } else { self.keys[a].compare(&self.keys[b]) }
        });
        order
    }
}

impl Key {
    fn of(value: &Value) -> Result<Self, String> {
        match (Number::of(value), value) {
            (Some(number), _) => Ok(Self::Number(number)),
            (_, Value::Bool(flag)) => Ok(Self::Number(Number::Whole((*flag).into()))),
            (_, Value::Text(text)) => operators::in_letter_order(value, text).map(Self::Text),
            (_, Value::List(list)) => list.iter().map(Self::of).collect::<Result<_, _>>().map(Self::Several),
            (_, Value::Null) => Err("cannot sort by null; give it a default, as in `item.amount ?? 0`".into()),
            (_, other) => Err(format!("cannot sort by {}; name one of its fields", other.describe())),
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let rank = |key: &Self| match key {
            Self::Number(_) => 0,
            Self::Text(_) => 1,
            Self::Several(_) => 2,
        };
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.compare(*b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Several(a), Self::Several(b)) => {
                a.iter().zip(b).map(|(a, b)| a.compare(b)).find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
            }
            _ => rank(self).cmp(&rank(other)),
        }
    }
}
