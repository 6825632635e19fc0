//! Values in and out of Rhai. An item's lists and objects go in as they are, uncopied.

use std::cell::RefCell;
use std::sync::Arc;

use rhai::{Dynamic, EvalAltResult};

use crate::{List, Object, Text, Value, did_you_mean};

pub(super) type Outcome<T> = Result<T, Box<EvalAltResult>>;

/// What the evaluation on this thread has come across. Rhai's callbacks have no other way to tell.
#[derive(Default)]
pub(super) struct Trail {
    pub literals: Option<Arc<[Vec<Text>]>>,
    /// Set even if the script catches the error, since whatever it then gives would be a guess.
    pub unknown: Option<Text>,
    pub missing: Option<(Object, Text)>,
}

thread_local! {
    pub(super) static TRAIL: RefCell<Trail> = RefCell::default();
}

impl Trail {
    pub fn missing_field(&self) -> Option<String> {
        let (object, key) = self.missing.as_ref()?;
        Some(format!("there is no field `{key}`; {}", did_you_mean(key, object.keys().iter().map(Text::as_str))))
    }
}

fn meet_unknown<T>(origin: &Text) -> Outcome<T> {
    TRAIL.with_borrow_mut(|trail| trail.unknown = Some(origin.clone()));
    Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, rhai::Position::NONE).into())
}

pub(super) fn field(object: &Object, key: &str) -> Outcome<Dynamic> {
    object.get(key).map(to_dynamic).unwrap_or_else(|| {
        TRAIL.with_borrow_mut(|trail| trail.missing = Some((object.clone(), key.into())));
        Ok(Dynamic::UNIT)
    })
}

pub(super) fn to_dynamic(value: &Value) -> Outcome<Dynamic> {
    Ok(match value {
        Value::Null => Dynamic::UNIT,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::BigInt(number) => Dynamic::from(*number),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::List(list) => Dynamic::from(list.clone()),
        Value::Object(object) => Dynamic::from(object.clone()),
        Value::Unknown(origin) => return meet_unknown(origin),
    })
}

pub(super) fn to_array(values: &[Value]) -> Outcome<rhai::Array> {
    values.iter().map(to_dynamic).collect()
}

/// For work that reads every part of the value.
pub(super) fn to_known_value(dynamic: &Dynamic) -> Outcome<Value> {
    let value = to_value(dynamic)?;
    value.first_unknown().map_or(Ok(()), meet_unknown)?;
    Ok(value)
}

pub(super) fn to_value(dynamic: &Dynamic) -> Outcome<Value> {
    let value = convert(dynamic, 0)?;
    value.check_limits()?;
    Ok(value)
}

fn convert(dynamic: &Dynamic, depth: u16) -> Outcome<Value> {
    if depth > Value::MAX_DEPTH {
        return Err(Value::too_deep().into());
    }
    Ok(if dynamic.is_unit() {
        Value::Null
    } else if let Ok(number) = dynamic.as_int() {
        number.into()
    } else if let Ok(text) = dynamic.as_immutable_string_ref() {
        text.as_str().into()
    } else if let Ok(flag) = dynamic.as_bool() {
        flag.into()
    } else if let Ok(number) = dynamic.as_float() {
        if number.is_finite() {
            Value::number(number)
        } else {
            return Err(format!("the result is {number}, which JSON cannot hold").into());
        }
    } else if let Some(object) = dynamic.read_lock::<Object>() {
        object.clone().into()
    } else if let Some(list) = dynamic.read_lock::<List>() {
        list.clone().into()
    } else if let Ok(array) = dynamic.as_array_ref() {
        array.iter().map(|element| convert(element, depth + 1)).collect::<Outcome<List>>()?.into()
    } else if let Ok(map) = dynamic.as_map_ref() {
        in_written_order(&map)
            .into_iter()
            .map(|(key, value)| Ok((key, convert(value, depth + 1)?)))
            .collect::<Outcome<Object>>()?
            .into()
    } else if let Ok(character) = dynamic.as_char() {
        character.to_string().into()
    } else if let Some(number) = dynamic.read_lock::<u64>() {
        (*number).into()
    } else {
        return Err(format!("a value of type {} cannot be part of an item", dynamic.type_name()).into());
    })
}

/// Orders a map's keys as the `#{ }` most like it wrote them. Keys assigned by name follow, then computed ones, sorted.
fn in_written_order(map: &rhai::Map) -> Vec<(&str, &Dynamic)> {
    let mut fields: Vec<_> = map.iter().map(|(key, value)| (key.as_str(), value)).collect();
    TRAIL.with_borrow(|trail| {
        let likeness = |keys: &&Vec<Text>| {
            (keys.iter().filter(|key| map.contains_key(key.as_str())).count(), std::cmp::Reverse(keys.len()))
        };
        if let Some([literals @ .., assigned]) = trail.literals.as_deref() {
            let written = || literals.iter().max_by_key(likeness).into_iter().flatten().chain(assigned);
            fields.sort_by_cached_key(|(key, _)| written().position(|name| name == key).unwrap_or(usize::MAX));
        }
    });
    fields
}
