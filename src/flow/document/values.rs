//! Settings between TOML and JSON, keeping the comments and spelling of what is unchanged.

use serde_json::Value as Json;
use toml_edit::{Item, Key, TableLike, Value};

pub(super) fn to_json(item: &Item) -> Json {
    match item {
        Item::Value(value) => value_to_json(value),
        Item::Table(table) => table.iter().map(|(key, item)| (key.to_owned(), to_json(item))).collect(),
        Item::ArrayOfTables(tables) => value_to_json(&tables.clone().into_array().into()),
        Item::None => Json::Null,
    }
}

fn value_to_json(value: &Value) -> Json {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(elements) => elements.iter().map(value_to_json).collect(),
        Value::InlineTable(fields) => {
            fields.iter().map(|(key, value)| (key.to_owned(), value_to_json(value))).collect()
        }
    }
}

/// The parts that `old` has already keep their type and spelling, such as a date or `0xff`.
fn to_toml(json: &Json, old: Option<&Value>) -> Value {
    if let Some(mut kept) = old.filter(|old| value_to_json(old) == *json).cloned() {
        kept.decor_mut().clear();
        return kept;
    }
    match json {
        // TOML has no null.
        Json::Null => "{{ null }}".into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(elements) => {
            let old = |index| old?.as_array()?.get(index);
            Value::Array(elements.iter().enumerate().map(|(index, element)| to_toml(element, old(index))).collect())
        }
        Json::Object(fields) => {
            let old = |key| old?.as_inline_table()?.get(key);
            Value::InlineTable(fields.iter().map(|(key, value)| (key, to_toml(value, old(key)))).collect())
        }
    }
}

pub(super) fn set(table: &mut dyn TableLike, key: &str, json: Option<&Json>) {
    let Some(json) = json else {
        table.remove(key);
        return;
    };
    match (table.get_mut(key), json) {
        (Some(item), _) if to_json(item) == *json => {}
        (Some(Item::Table(inner)), Json::Object(fields)) if !fields.is_empty() => {
            inner.retain(|name, _| fields.contains_key(name));
            fields.iter().for_each(|(name, value)| set(inner, name, Some(value)));
        }
        (Some(Item::Value(old)), _) => {
            let decor = old.decor().clone();
            *old = to_toml(json, Some(old));
            *old.decor_mut() = decor;
        }
        _ => {
            table.remove(key);
            table.insert(key, to_toml(json, None).into());
        }
    }
}

/// Renames a key in its place.
pub(super) fn rename_key(table: &mut dyn TableLike, old: &str, new: &str) {
    let names: Vec<String> = table.iter().map(|(name, _)| name.to_owned()).skip_while(|name| name != old).collect();
    for name in names {
        let (Some(mut key), Some(item)) = (table.key(&name).cloned(), table.remove(&name)) else { continue };
        if name == old {
            key = Key::new(new).with_leaf_decor(key.leaf_decor().clone());
        }
        table.entry_format(&key).or_insert(item);
    }
}

pub(super) fn change_texts(json: &mut Json, change: &impl Fn(&str) -> String) {
    match json {
        Json::String(text) => *text = change(text),
        Json::Array(elements) => elements.iter_mut().for_each(|element| change_texts(element, change)),
        Json::Object(fields) => fields.values_mut().for_each(|value| change_texts(value, change)),
        _ => {}
    }
}
