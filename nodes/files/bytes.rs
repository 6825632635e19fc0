//! A file that is not text, inside an item.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tadka_flow::{Object, Value};

pub fn file_value(name: Option<&str>, media_type: &str, bytes: &[u8]) -> Value {
    Object::from_iter([
        ("name", name.into()),
        ("type", media_type.into()),
        ("bytes", (bytes.len() as u64).into()),
        ("base64", STANDARD.encode(bytes).into()),
    ])
    .into()
}

pub fn bytes_of(file: &Value) -> Result<Vec<u8>, String> {
    let bytes = file.get("base64").and_then(Value::as_str).and_then(|encoded| STANDARD.decode(encoded).ok());
    bytes.ok_or_else(|| format!("`file` is {}, not a file that a webhook received", file.describe()))
}
