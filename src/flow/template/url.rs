//! A URL whose holes cannot change its structure.

use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde::Deserialize;

use super::escape::RESERVED;
use super::{Part, Piece, Template};
use crate::catalogue::{Kind, schema_of_kind};
use crate::{EvalError, Scope, Value};

/// Bot tokens have a colon, and go into a path as they are.
const RESERVED_IN_OWN_VALUE: &AsciiSet = &RESERVED.remove(b':');

#[derive(Debug, Deserialize)]
pub struct Url(Template);

#[derive(Clone, Debug)]
pub struct FilledUrl {
    pub text: String,
    /// Data chose the host, so the gate keeps the request away from private addresses and secrets.
    pub host_is_from_data: bool,
}

schema_of_kind!(Url => Kind::Url);

#[derive(PartialEq)]
enum Place {
    Start,
    Host,
    Path,
    Query,
}

impl Url {
    pub fn template(&self) -> &Template {
        &self.0
    }

    /// Whether the setting starts as a web address does, or with a hole that may give one.
    pub fn may_be_web_address(&self) -> bool {
        match self.0.parts.first() {
            Some(Part::Literal(start)) => FilledUrl::starts_web_address(start),
            first => first.is_some(),
        }
    }

    pub fn fill(&self, scope: &Scope) -> Result<FilledUrl, EvalError> {
        let mut url = FilledUrl { text: String::new(), host_is_from_data: false };
        let mut in_path = Vec::new();
        for piece in self.0.pieces(scope)? {
            let (value, expression) = match piece {
                Piece::Literal(text) => {
                    url.text += text;
                    continue;
                }
                Piece::Value(value, expression) => (value, expression),
            };
            let (text, is_data, place) = (value.to_string(), expression.uses().data(), place_after(&url.text));
            url.host_is_from_data |= is_data && matches!(place, Place::Start | Place::Host);
            let is_known = !matches!(value, Value::Unknown(_));
            match place {
                Place::Host
                    if is_known
                        && is_data
                        && !text.chars().all(|letter| letter.is_alphanumeric() || ".-_:[]".contains(letter)) =>
                {
                    let source = expression.source();
                    return Err(format!("`{source}` is {}, which cannot be part of a host name; if it belongs to the path, put a `/` before it", value.describe()).into());
                }
                Place::Path | Place::Query if is_known => {
                    in_path.extend((place == Place::Path).then_some((url.text.len(), expression)));
                    url.text.extend(utf8_percent_encode(&text, if is_data { RESERVED } else { RESERVED_IN_OWN_VALUE }));
                }
                _ => url.text += text.trim(),
            }
        }
        // No encoding protects these: every client and server reads them as another path.
        for (at, expression) in in_path {
            let start = url.text[..at].rfind('/').map_or(0, |slash| slash + 1);
            let segment = url.text[start..].split(['/', '?', '#']).next().unwrap_or_default();
            if matches!(segment, "" | "." | "..") {
                return Err(format!(
                    "`{}` makes a part of the URL's path {segment:?}, which would name another address",
                    expression.source()
                )
                .into());
            }
        }
        Ok(url)
    }
}

impl FilledUrl {
    pub fn starts_web_address(text: &str) -> bool {
        text.split_once("://")
            .is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https"))
    }

    /// `pairs` is encoded already.
    pub fn add_query(&mut self, pairs: &str) {
        if !pairs.is_empty() {
            let end = self.text.find('#').unwrap_or(self.text.len());
            self.text.insert_str(end, &format!("{}{pairs}", if self.text[..end].contains('?') { '&' } else { '?' }));
        }
    }
}

fn place_after(written: &str) -> Place {
    match written.split_once("://") {
        None if written.is_empty() => Place::Start,
        Some((_, rest)) if rest.contains(['?', '#']) => Place::Query,
        // Browsers and URL parsers skip extra slashes before the host.
        Some((_, rest)) if rest.trim_start_matches(['/', '\\']).contains(['/', '\\']) => Place::Path,
        None if written.starts_with("<unknown") => Place::Path,
        _ => Place::Host,
    }
}
