//! Values to and from serde, built directly so that objects share their keys.

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{List, Object, Text, Value};

impl Value {
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// The elements of one list, or else the values that stand one after another, as in JSON Lines.
    pub fn items_from_json(text: &str) -> Result<Vec<Self>, String> {
        let values: Result<Vec<Self>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
        let values = values.map_err(|error| format!("this is not valid JSON: {error}"))?;
        match &values[..] {
            [] => Err("it is empty, which is not valid JSON".into()),
            [Self::List(list)] => Ok(list.to_vec()),
            _ => Ok(values),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every value has a JSON form")
    }

    pub fn to_pretty_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every value has a JSON form")
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        Self::deserialize(json).expect("all of JSON is a value")
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(*flag),
            Self::Int(number) => out.serialize_i64(*number),
            Self::BigInt(number) => out.serialize_u64(*number),
            Self::Float(number) => out.serialize_f64(*number),
            Self::Text(text) => out.serialize_str(text),
            Self::List(list) => list.serialize(out),
            Self::Object(object) => out.collect_map(object.iter()),
            Self::Unknown(_) => out.collect_str(self),
        }
    }
}

impl Serialize for List {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Vec::deserialize(source).map(Self::from)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        ValueVisitor(None).deserialize(source)
    }
}

/// Holds the value that stood at the same place in the element before, whose keys this one is likely to have too.
#[derive(Clone, Copy)]
struct ValueVisitor<'a>(Option<&'a Value>);

/// Reads a key, and gives it only if it is not the one expected.
struct UnexpectedKey<'a>(Option<&'a Text>);

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> DeserializeSeed<'de> for UnexpectedKey<'_> {
    type Value = Option<Text>;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Option<Text>, D::Error> {
        source.deserialize_str(self)
    }
}

impl Visitor<'_> for UnexpectedKey<'_> {
    type Value = Option<Text>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Option<Text>, E> {
        Ok(self.0.is_none_or(|expected| expected != key).then(|| key.into()))
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let like_first = if let Some(Value::List(like)) = self.0 { like.first() } else { None };
        let mut values = Vec::new();
        while let Some(value) = source.next_element_seed(ValueVisitor(values.last().or(like_first)))? {
            values.push(value);
        }
        Ok(values.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let Some(Value::Object(like)) = self.0 else { return rest_of_object(std::iter::empty(), source) };
        let mut values = Vec::with_capacity(like.len());
        let mut expected = like.iter();
        loop {
            let (key, like_value) = expected.next().unzip();
            match source.next_key_seed(UnexpectedKey(key))? {
                Some(None) => values.push(source.next_value_seed(ValueVisitor(like_value))?),
                None if key.is_none() => return Ok(Object::new(like.keys().clone(), values).into()),
                None => return Ok(Object::from_iter(like.keys().iter().cloned().zip(values)).into()),
                Some(Some(other)) => {
                    let so_far = like
                        .keys()
                        .iter()
                        .take(values.len())
                        .cloned()
                        .zip(values)
                        .chain([(other, source.next_value()?)]);
                    return rest_of_object(so_far, source);
                }
            }
        }
    }
}

fn rest_of_object<'de, A: MapAccess<'de>>(
    so_far: impl Iterator<Item = (Text, Value)>,
    mut source: A,
) -> Result<Value, A::Error> {
    so_far
        .map(Ok)
        .chain(std::iter::from_fn(|| source.next_entry().transpose()))
        .collect::<Result<Object, _>>()
        .map(Value::Object)
}
