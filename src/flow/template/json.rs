//! A value of any shape whose texts are templates.

use serde::Deserialize;

use super::Template;
use crate::catalogue::{Kind, schema_of_kind};
use crate::{EvalError, Keys, List, Object, Scope, Text, Value};

#[derive(Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct JsonTemplate(Shape);

#[derive(Debug)]
enum Shape {
    Constant(Value),
    Text(Template),
    List(Vec<Shape>),
    Object(Keys, Vec<Shape>),
}

/// Named values to give an item.
#[derive(Debug, Deserialize)]
pub struct Fields(JsonTemplate);

/// A value of any shape, taken as it is.
#[derive(Debug, Deserialize)]
pub struct JsonConstant(pub Value);

schema_of_kind!(JsonConstant => Kind::Json, JsonTemplate => Kind::Json, Fields => Kind::Table(Box::new(Kind::Json)));

impl Fields {
    pub fn fill(&self, scope: &Scope) -> Result<Value, EvalError> {
        let fields = self.0.value(scope)?;
        fields.check_limits()?;
        Ok(fields)
    }

    /// The item with these fields laid over its own.
    pub fn over(&self, item: &Value, scope: &Scope) -> Result<Value, EvalError> {
        let Shape::Object(keys, fields) = &self.0.0 else { return Err("`fields` is not a table".to_owned().into()) };
        let Value::Object(own) = item else { return self.over(&item.with_fields(&Object::default()), scope) };
        let mut values = smallvec::SmallVec::<Value, 4>::new();
        for field in fields {
            values.push(field.fill(&|template| template.value(scope))?);
        }
        let item = Value::from(own.overlaid(keys, values));
        item.check_limits()?;
        Ok(item)
    }
}

impl JsonTemplate {
    /// The value for an item to carry: a text with an unknown part is unknown as a whole.
    pub fn value(&self, scope: &Scope) -> Result<Value, EvalError> {
        self.0.fill(&|template| template.value(scope))
    }

    /// The value for a request to send: a text keeps its known parts around the marked unknown ones.
    pub fn shown_value(&self, scope: &Scope) -> Result<Value, EvalError> {
        self.0.fill(&|template| {
            if template.only_hole().is_some() { template.value(scope) } else { template.text(scope).map(Value::from) }
        })
    }

    /// As `value`, where no part of the setting may be unknown or null.
    pub fn needed_value(&self, scope: &Scope) -> Result<Value, EvalError> {
        self.0.fill(&|template| template.needed_value(scope))
    }

    /// The text, if the setting is text with no holes.
    pub fn literal(&self) -> Option<&str> {
        if let Shape::Constant(value) = &self.0 { value.as_str() } else { None }
    }

    /// Whether the setting is text that spells out a JSON object or list around its holes.
    pub fn spells_json(&self) -> bool {
        let start = match &self.0 {
            Shape::Text(template) if let Some(super::Part::Literal(start)) = template.parts.first() => start.as_str(),
            _ => self.literal().unwrap_or_default(),
        };
        start.trim_start().starts_with(['{', '['])
    }
}

impl Shape {
    fn compile(setting: &serde_json::Value) -> Result<Self, String> {
        Ok(match setting {
            serde_json::Value::String(text) if text.contains("{{") => {
                Self::Text(Template::compile(text).map_err(|error| error.message)?)
            }
            serde_json::Value::Array(elements) => {
                Self::List(elements.iter().map(Self::compile).collect::<Result<_, _>>()?)
            }
            serde_json::Value::Object(fields) => {
                let names: Vec<Text> = fields.keys().map(Text::from).collect();
                Self::Object(Keys::new(&names), fields.values().map(Self::compile).collect::<Result<_, _>>()?)
            }
            constant => Self::Constant(constant.into()),
        })
    }

    fn fill(&self, text: &impl Fn(&Template) -> Result<Value, EvalError>) -> Result<Value, EvalError> {
        let all = |shapes: &[Self]| {
            let mut values = Vec::with_capacity(shapes.len());
            for shape in shapes {
                values.push(shape.fill(text)?);
            }
            Ok::<_, EvalError>(values)
        };
        Ok(match self {
            Self::Constant(value) => value.clone(),
            Self::Text(template) => text(template)?,
            Self::List(elements) => List::from(all(elements)?).into(),
            Self::Object(keys, fields) => Object::new(keys.clone(), all(fields)?).into(),
        })
    }
}

impl TryFrom<serde_json::Value> for JsonTemplate {
    type Error = String;

    fn try_from(setting: serde_json::Value) -> Result<Self, String> {
        Shape::compile(&setting).map(Self)
    }
}
