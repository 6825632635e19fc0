//! How a value is written so that it stays a value in the document around it.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Value;

/// Everything but the characters that mean nothing anywhere in a URL.
pub(super) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Escape {
    None,
    Html,
    Json,
    Csv,
    Form,
}

impl Escape {
    /// For a media type such as `text/html; charset=utf-8`, or a file extension such as `html`.
    pub fn for_format(format: &str) -> Self {
        let format = format.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match format.rsplit(['/', '+']).next().unwrap_or_default() {
            "html" | "htm" | "xhtml" | "xml" | "svg" | "rss" | "atom" => Self::Html,
            "json" | "jsonl" | "ndjson" | "x-ndjson" => Self::Json,
            "csv" | "tsv" | "tab-separated-values" => Self::Csv,
            "x-www-form-urlencoded" => Self::Form,
            _ => Self::None,
        }
    }

    pub fn html(text: &str) -> String {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;")
            .replace('\'', "&#39;")
    }

    pub fn append(self, value: &Value, document: &mut String) {
        let text = value.to_string();
        let line = || document.rsplit('\n').next().unwrap_or_default();
        let escaped = match self {
            _ if matches!(value, Value::Unknown(_)) => text,
            Self::None => text,
            Self::Html => Self::html(&text),
            Self::Form => utf8_percent_encode(&text, RESERVED).to_string(),
            Self::Json if is_in_quotes(&line().replace("\\\\", "").replace("\\\"", "")) => {
                let quoted = Value::from(text).to_json();
                quoted[1..quoted.len() - 1].to_owned()
            }
            Self::Json => value.to_json(),
            Self::Csv if is_in_quotes(document) => inert_cell(&text).replace('"', "\"\""),
            Self::Csv if needs_quotes(&text) => {
                format!("\"{}\"", inert_cell(&text).replace('"', "\"\""))
            }
            Self::Csv => inert_cell(&text).into_owned(),
        };
        *document += &escaped;
    }
}

pub(super) const ENDS_CELL: [char; 5] = [',', ';', '\t', '\n', '\r'];

pub(super) fn needs_quotes(cell: &str) -> bool {
    cell.contains(ENDS_CELL) || cell.contains('"')
}

pub(super) fn is_in_quotes(before: &str) -> bool {
    before.matches('"').count() % 2 == 1
}

/// Puts a quote before text that a spreadsheet would run as a formula. Numbers and phone numbers are unchanged.
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    let runs = match text.trim_start_matches(' ').split_at_checked(1) {
        Some(("=" | "@" | "\t" | "\r", _)) => true,
        Some(("+" | "-", rest)) => {
            !(rest.parse::<f64>().is_ok()
                || rest.chars().all(|letter| letter.is_ascii_digit() || " .,-()%".contains(letter)))
        }
        _ => false,
    };
    if runs { format!("'{text}").into() } else { text.into() }
}
