//! Settings with `{{ }}` in them. Each kind escapes a value for the place where it lands.

mod escape;
mod json;
mod path;
mod url;

use serde::Deserialize;

pub use escape::{Escape, inert_cell};
pub use json::{Fields, JsonConstant, JsonTemplate};
pub use path::{FilePath, FilledPath};
pub use url::{FilledUrl, Url};

use crate::catalogue::{Kind, schema_of_kind};
use crate::expr::{self, SyntaxError};
use crate::{EvalError, Expression, Scope, Text, Uses, Value};

/// Text with `{{ }}` holes. What a hole gives is never read as a template again.
#[derive(Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Template {
    parts: Vec<Part>,
}

#[derive(Debug)]
enum Part {
    Literal(String),
    Hole(Box<Expression>),
}

/// A part once its hole is evaluated.
enum Piece<'a> {
    Literal(&'a str),
    Value(Value, &'a Expression),
}

schema_of_kind!(Template => Kind::Template);

impl Template {
    pub(crate) fn compile(source: &str) -> Result<Self, SyntaxError> {
        let mut parts = Vec::new();
        for (literal, hole) in split(source)? {
            parts.extend((!literal.is_empty()).then(|| Part::Literal(literal.to_owned())));
            parts.extend(hole.map(|(_, expression)| Part::Hole(Box::new(expression))));
        }
        Ok(Self { parts })
    }

    pub fn uses(&self) -> Uses {
        let mut uses = Uses::default();
        for part in &self.parts {
            if let Part::Hole(expression) = part {
                uses.include(expression.uses());
            }
        }
        uses
    }

    /// The text, if it has no holes.
    pub fn literal(&self) -> Option<&str> {
        match &self.parts[..] {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// The name, if the setting is exactly `{{ secrets.NAME }}`.
    pub fn only_secret(&self) -> Option<Text> {
        let hole = self.only_hole()?;
        hole.uses().secrets.first().filter(|name| hole.source() == format!("secrets.{name}")).cloned()
    }

    fn only_hole(&self) -> Option<&Expression> {
        if let [Part::Hole(expression)] = &self.parts[..] { Some(expression) } else { None }
    }

    /// The value itself where the setting is exactly one `{{ }}`, else text.
    pub fn value(&self, scope: &Scope) -> Result<Value, EvalError> {
        let Some(expression) = self.only_hole() else {
            let pieces = self.pieces(scope)?;
            let unknown = pieces.iter().find_map(Piece::unknown).cloned();
            let text = join(&pieces, Escape::None);
            return Ok(unknown.map_or_else(|| text.into(), Value::unknown));
        };
        let value = expression.eval(scope)?;
        value.first_unknown().inspect(|origin| scope.note_unknown(origin));
        Ok(value)
    }

    /// As `value`, for a decision that needs a value that is neither unknown nor null.
    pub fn needed_value(&self, scope: &Scope) -> Result<Value, EvalError> {
        match (self.value(scope)?, self.only_hole()) {
            (Value::Unknown(origin), _) => Err(EvalError::Unknown(Text::clone(&origin))),
            (Value::Null, Some(expression)) => {
                Err(format!("{}; give it a default with `??`", expression.why_null(scope)).into())
            }
            (value, _) => Ok(value),
        }
    }

    pub fn text(&self, scope: &Scope) -> Result<String, EvalError> {
        self.escaped_text(scope, Escape::None)
    }

    /// The values of one name in a query or form: an element each where the setting is exactly a list.
    pub fn parameter_values(&self, scope: &Scope) -> Result<Vec<Value>, EvalError> {
        let pieces = self.pieces(scope)?;
        Ok(match &pieces[..] {
            [Piece::Value(Value::List(list), _)] => list.to_vec(),
            [Piece::Value(value, _)] => vec![value.clone()],
            _ => vec![join(&pieces, Escape::None).into()],
        })
    }

    /// A setting that is exactly one `{{ }}` is the whole document, so nothing in it is escaped.
    pub fn escaped_text(&self, scope: &Scope, escape: Escape) -> Result<String, EvalError> {
        let pieces = self.pieces(scope)?;
        if escape == Escape::Csv {
            refuse_split_cell(&pieces)?;
        }
        Ok(join(&pieces, if self.only_hole().is_some() { Escape::None } else { escape }))
    }

    fn pieces<'a>(&'a self, scope: &Scope) -> Result<Vec<Piece<'a>>, EvalError> {
        let fill = |part: &'a Part| match part {
            Part::Literal(text) => Ok(Piece::Literal(text)),
            Part::Hole(expression) => match expression.eval(scope)? {
                Value::Null => Err(format!(
                    "{}, and null cannot be written into text; add `?? \"\"` if it may be missing",
                    expression.why_null(scope)
                )
                .into()),
                value => {
                    value.first_unknown().inspect(|origin| scope.note_unknown(origin));
                    Ok(Piece::Value(value, expression))
                }
            },
        };
        self.parts.iter().map(fill).collect()
    }
}

impl Piece<'_> {
    fn unknown(&self) -> Option<&Text> {
        if let Self::Value(value, _) = self { value.first_unknown() } else { None }
    }
}

fn join(pieces: &[Piece], escape: Escape) -> String {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Literal(literal) => text += literal,
            Piece::Value(value, expression) if is_raw(expression) => Escape::None.append(value, &mut text),
            Piece::Value(value, _) => escape.append(value, &mut text),
        }
    }
    text
}

/// Quotes protect a value only if they are around its whole cell.
fn refuse_split_cell(pieces: &[Piece]) -> Result<(), String> {
    let mut is_in_quotes = false;
    for (index, piece) in pieces.iter().enumerate() {
        let is_edge = |neighbour: Option<&Piece>, touches: fn(&str) -> bool| {
            neighbour.is_none_or(|piece| matches!(piece, Piece::Literal(text) if touches(text)))
        };
        let is_whole_cell =
            is_edge(index.checked_sub(1).map(|before| &pieces[before]), |text| text.ends_with(escape::ENDS_CELL))
                && is_edge(pieces.get(index + 1), |text| text.starts_with(escape::ENDS_CELL));
        match piece {
            Piece::Literal(text) => is_in_quotes ^= escape::is_in_quotes(text),
            Piece::Value(value, expression)
                if !is_in_quotes
                    && !is_whole_cell
                    && !is_raw(expression)
                    && escape::needs_quotes(&value.to_string()) =>
            {
                return Err(format!(
                    "`{}` is {}, which would split its CSV cell; put double quotes around the whole cell",
                    expression.source(),
                    value.describe()
                ));
            }
            Piece::Value(..) => {}
        }
    }
    Ok(())
}

fn is_raw(expression: &Expression) -> bool {
    expression.source().starts_with("raw(") && expression.source().ends_with(')')
}

/// A hole's source and what it compiles to.
type Hole<'a> = (&'a str, Expression);

/// Each stretch of literal text with the hole that follows it.
fn split(source: &str) -> Result<Vec<(&str, Option<Hole<'_>>)>, SyntaxError> {
    // `}}` can also be inside a string or end two nested maps, so the hole ends at the first that compiles.
    const ENDINGS_TRIED: usize = 16;
    let mut stretches = Vec::new();
    let mut rest = source;
    while let Some((literal, opened)) = rest.split_once("{{") {
        // In `{{{ x }}}` the first brace is text.
        let extra = opened.len() - opened.trim_start_matches('{').len();
        let (literal, opened) = (&rest[..literal.len() + extra], &opened[extra..]);
        let mut first_error = None;
        let mut endings = opened
            .match_indices('}')
            .map(|(at, _)| at)
            .filter(|at| opened[*at..].starts_with("}}"))
            .take(ENDINGS_TRIED);
        let found = endings.find_map(|end| {
            Expression::compile(&opened[..end])
                .map(|hole| (end, hole))
                .map_err(|error| _ = first_error.get_or_insert(error))
                .ok()
        });
        let lines_before = || source[..source.len() - opened.len()].matches('\n').count();
        let Some((end, expression)) = found.filter(|(_, expression)| !expression.source().is_empty()) else {
            let message = if opened.contains("}}") {
                "`{{ }}` is empty"
            } else {
                "`{{` is never closed; to write those two characters, use `{{ \"{{\" }}`"
            };
            let error = first_error.unwrap_or(SyntaxError { message: message.into(), line: 1 });
            return Err(SyntaxError { line: error.line + lines_before(), ..error });
        };
        stretches.push((literal, Some((&opened[..end], expression))));
        rest = &opened[end + 2..];
    }
    stretches.push((rest, None));
    Ok(stretches)
}

/// The template with `nodes.old` changed to `nodes.new` inside its holes.
pub(crate) fn rename_node(source: &str, old: &str, new: &str) -> String {
    let Ok(stretches) = split(source) else { return source.to_owned() };
    let renamed = |(literal, hole): (&str, Option<Hole>)| match hole {
        Some((hole, _)) => format!("{literal}{{{{{}}}}}", expr::rename_node(hole, old, new)),
        None => literal.to_owned(),
    };
    stretches.into_iter().map(renamed).collect()
}

/// A number or boolean in the file stands for its own text.
impl TryFrom<serde_json::Value> for Template {
    type Error = String;

    fn try_from(setting: serde_json::Value) -> Result<Self, String> {
        Self::compile(&Value::from(&setting).to_string()).map_err(|error| error.message)
    }
}
