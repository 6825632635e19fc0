//! The formats of a file of items.

use schemars::JsonSchema;
use serde::Deserialize;
use tadka_flow::FilledPath;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Text,
    Json,
    Jsonl,
    Csv,
}

impl Format {
    pub fn of(path: &FilledPath) -> Self {
        match path.extension().as_str() {
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "csv" | "tsv" => Self::Csv,
            _ => Self::Text,
        }
    }
}

/// The byte that a `separator` setting stands for.
pub fn separator(written: Option<&str>) -> Result<Option<u8>, String> {
    match written.map(str::as_bytes) {
        None => Ok(None),
        Some(b"\\t" | b"tab") => Ok(Some(b'\t')),
        Some(&[byte]) if !matches!(byte, b'"' | b'\n' | b'\r') => Ok(Some(byte)),
        Some(_) => Err("a separator is one character, such as `;`, or `tab`".into()),
    }
}
