//! Checks one setting against its declared kind.

use std::ops::Range;

use serde_json::Value as Json;
use toml::de::DeValue;

use super::{Flow, Setting};
use crate::expr::SyntaxError;
use crate::{Duration, Expression, Kind, Rate, Template, Value, did_you_mean};

impl Flow {
    /// The setting as its node's struct reads it, or `None` once each fault in it is reported.
    pub(super) fn read_setting(&mut self, node: usize, name: &str, kind: &Kind, setting: &Setting) -> Option<Json> {
        let json = to_json(setting.get_ref());
        let mut span = setting.span();
        let fault = match (kind, setting.get_ref()) {
            (Kind::List(inner) | Kind::OneOrMore(inner), DeValue::Array(elements)) => {
                return self.read_all(node, name, inner, elements).map(Json::Array);
            }
            (Kind::OneOrMore(inner), _) => {
                return self.read_setting(node, name, inner, setting).map(|one| Json::Array(vec![one]));
            }
            (Kind::Json, DeValue::Array(elements)) => {
                return self.read_all(node, name, kind, elements).map(Json::Array);
            }
            (Kind::Json | Kind::Table(_), DeValue::Table(fields)) => {
                let values = self.read_all(
                    node,
                    name,
                    if let Kind::Table(inner) = kind { inner } else { kind },
                    fields.values(),
                )?;
                return Some(Json::Object(fields.keys().map(|key| key.get_ref().to_string()).zip(values).collect()));
            }
            (_, DeValue::Integer(_) | DeValue::Float(_)) if json.is_null() => "this number is out of range".to_owned(),
            (Kind::Bool, DeValue::Boolean(_)) | (Kind::Text, DeValue::String(_)) => return Some(json),
            (Kind::Integer { min, max }, _) if json.as_i64().is_some_and(|number| (*min..=*max).contains(&number)) => {
                return Some(json);
            }
            (Kind::Choice(choices), DeValue::String(text)) => {
                match choices.iter().find(|choice| choice.eq_ignore_ascii_case(text)) {
                    Some(choice) => return Some(choice.as_str().into()),
                    None => format!(
                        "`{name}` cannot be {text:?}; {}",
                        did_you_mean(text, choices.iter().map(String::as_str))
                    ),
                }
            }
            (Kind::Duration, DeValue::String(text)) => match text.parse::<Duration>() {
                Ok(_) => return Some(json),
                Err(why) => why,
            },
            (Kind::Rate, DeValue::String(text)) => match text.parse::<Rate>() {
                Ok(_) => return Some(json),
                Err(why) => why,
            },
            (
                Kind::Template | Kind::Url | Kind::Path | Kind::Json | Kind::Expression | Kind::Code,
                DeValue::String(text),
            ) => match self.compile(node, kind, text) {
                Ok(()) => return Some(json),
                Err(error) => {
                    span = self.line_of_string(span, error.line);
                    error.message
                }
            },
            (
                Kind::Template | Kind::Json,
                DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_),
            ) => return Some(json),
            _ => format!("`{name}` is {}, where it takes {kind}", Value::from(&json).describe()),
        };
        self.report_in(node, name, span, fault);
        None
    }

    fn read_all<'a, 'text: 'a>(
        &mut self,
        node: usize,
        name: &str,
        kind: &Kind,
        settings: impl IntoIterator<Item = &'a Setting<'text>>,
    ) -> Option<Vec<Json>> {
        // Collected first, so that one fault does not hide the next.
        let all: Vec<_> = settings.into_iter().map(|setting| self.read_setting(node, name, kind, setting)).collect();
        all.into_iter().collect()
    }

    fn compile(&mut self, node: usize, kind: &Kind, text: &str) -> Result<(), SyntaxError> {
        let refuse = |message: &str| Err(SyntaxError { message: message.into(), line: 1 });
        let uses = match kind {
            Kind::Expression | Kind::Code if text.trim().is_empty() => return refuse("this is empty"),
            Kind::Expression | Kind::Code if text.trim_start().starts_with("{{") => {
                return refuse("this setting is an expression already; leave out the `{{ }}`");
            }
            Kind::Expression | Kind::Code => match Expression::compile(text)?.uses() {
                uses if uses.secrets.is_empty() => uses.clone(),
                _ => {
                    return refuse(
                        "conditions and scripts cannot read `secrets`; use the secret in the setting that sends it",
                    );
                }
            },
            _ => Template::compile(text)?.uses(),
        };
        self.nodes[node].uses.include(&uses);
        Ok(())
    }

    /// Narrows the span of a multi-line string to one of its lines.
    fn line_of_string(&self, span: Range<usize>, line: usize) -> Range<usize> {
        let written = self.source.get(span.clone()).unwrap_or_default();
        // TOML drops a line break straight after the opening quotes.
        let skipped = usize::from(written.lines().next().is_some_and(|first| matches!(first, "'''" | "\"\"\"")));
        match written.split_inclusive('\n').nth(line - 1 + skipped).and_then(|line| written.substr_range(line.trim())) {
            Some(within) if written.contains('\n') => span.start + within.start..span.start + within.end,
            _ => span,
        }
    }
}

/// A number that JSON cannot hold becomes null, which TOML cannot otherwise say.
pub(super) fn to_json(value: &DeValue) -> Json {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().into(),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(elements) => elements.iter().map(|element| to_json(element.get_ref())).collect(),
        DeValue::Table(fields) => {
            fields.iter().map(|(key, value)| (key.get_ref().to_string(), to_json(value.get_ref()))).collect()
        }
    }
}
