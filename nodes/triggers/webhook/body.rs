//! A request's body as a value.

use axum::body::Bytes;
use indexmap::IndexMap;
use tadka_flow::{Object, Value};

use crate::files::bytes::file_value;

const MOST_PARTS: usize = 10_000;

pub async fn parse(content_type: &str, bytes: Bytes) -> Result<Value, String> {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let json = || {
        tadka_engine::compute(bytes.len() as u64, || {
            serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
        })
    };
    match media_type.as_str() {
        _ if bytes.is_empty() => Ok(Value::Null),
        named if named == "application/json" || named.ends_with("+json") => {
            json().map_err(|error| format!("the body is not valid JSON: {error}"))
        }
        // What `curl -d '{…}'` sends.
        "application/x-www-form-urlencoded" | ""
            if bytes.trim_ascii_start().starts_with(b"{") || bytes.trim_ascii_start().starts_with(b"[") =>
        {
            json().map_err(|error| format!("the body starts like JSON, and is not valid JSON: {error}"))
        }
        "application/x-www-form-urlencoded" => Ok(form(&bytes)),
        "multipart/form-data" => multipart(content_type, bytes)
            .await
            .map_err(|error| format!("the body is not a valid multipart form: {error}")),
        named
            if named.is_empty()
                || named.starts_with("text/")
                || named.ends_with("xml")
                || named.ends_with("ndjson") =>
        {
            let (text, _, has_errors) =
                tadka_gate::charset_of(content_type).unwrap_or(encoding_rs::UTF_8).decode(&bytes);
            Ok(if has_errors { file_value(None, &media_type, &bytes) } else { (*text).into() })
        }
        _ => Ok(file_value(None, &media_type, &bytes)),
    }
}

pub fn form(bytes: &[u8]) -> Value {
    fields(url::form_urlencoded::parse(bytes).map(|(name, value)| (name.into_owned(), (*value).into())))
}

async fn multipart(content_type: &str, bytes: Bytes) -> Result<Value, Box<dyn std::error::Error>> {
    let whole = futures::stream::once(async { Ok::<_, std::convert::Infallible>(bytes) });
    let mut parts = multer::Multipart::new(whole, multer::parse_boundary(content_type)?);
    let mut pairs = Vec::new();
    while let Some(part) = parts.next_field().await? {
        if pairs.len() >= MOST_PARTS {
            return Err(format!("it has more than the limit of {MOST_PARTS} parts").into());
        }
        let name = part.name().unwrap_or_default().to_owned();
        let media_type = part.content_type().map_or("application/octet-stream".into(), ToString::to_string);
        let value = match part.file_name().map(String::from) {
            Some(file_name) => file_value(Some(&file_name), &media_type, &part.bytes().await?),
            None => part.text().await?.into(),
        };
        pairs.push((name, value));
    }
    Ok(fields(pairs))
}

/// A name that comes several times gets a list.
fn fields(pairs: impl IntoIterator<Item = (String, Value)>) -> Value {
    let mut by_name: IndexMap<String, Vec<Value>> = IndexMap::new();
    pairs.into_iter().for_each(|(name, value)| by_name.entry(name).or_default().push(value));
    Object::from_iter(
        by_name
            .into_iter()
            .map(|(name, mut values)| (name, if values.len() == 1 { values.remove(0) } else { values.into() })),
    )
    .into()
}
