//! What a node type declares. The checks, the form and the reference page all read this.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Common, ERROR_PORT};

/// Every node type that a flow may use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catalogue {
    pub types: Vec<NodeType>,
    /// The settings that every node takes.
    pub common: Vec<Setting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeType {
    pub name: String,
    pub family: Family,
    pub role: Role,
    /// One sentence, then any further paragraphs.
    pub help: String,
    pub settings: Vec<Setting>,
    pub ports: Vec<String>,
    /// Settings that work, as TOML.
    pub example: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Triggers,
    Web,
    Logic,
    Data,
    Files,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Starts a run and takes no input.
    Trigger,
    /// Needs an input.
    Step,
    /// Takes an input, or starts the run when it has none.
    Source,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub help: String,
    pub kind: Kind,
    pub required: bool,
    pub default: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Bool,
    Integer {
        min: i64,
        max: i64,
    },
    Choice(Vec<String>),
    /// Text taken as it is.
    Text,
    Duration,
    Rate,
    /// Text with `{{ }}`.
    Template,
    Url,
    Path,
    /// Any value, whose texts are templates.
    Json,
    /// Bare Rhai on one line.
    Expression,
    /// Bare Rhai on many lines.
    Code,
    List(Box<Kind>),
    /// One value, or a list of them.
    OneOrMore(Box<Kind>),
    /// Names chosen by the user, each with a value.
    Table(Box<Kind>),
}

/// Gives a setting's type the JSON Schema of its kind.
macro_rules! schema_of_kind {
    ($($type:ty => $kind:expr),*) => {$(
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $kind.schema()
            }
        }
    )*};
}
pub(crate) use schema_of_kind;

/// A setting that takes one value or a list of them. `check` has made it a list by the time that it is read.
#[derive(Debug, Deserialize)]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T: JsonSchema> JsonSchema for OneOrMore<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("OneOrMore{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Kind::OneOrMore(Box::new(Kind::of(T::json_schema(generator).as_value()))).schema()
    }
}

const KIND_KEYWORD: &str = "x-kind";

impl Catalogue {
    pub fn new(types: Vec<NodeType>) -> Self {
        Self { types, common: Setting::declared_by::<Common>().1 }
    }

    pub fn get(&self, name: &str) -> Option<&NodeType> {
        self.types.iter().find(|node_type| node_type.name == name)
    }
}

impl NodeType {
    /// The first sentence of the help.
    pub fn summary(&self) -> &str {
        self.help.lines().next().unwrap_or_default()
    }

    /// The ports of a node of this type; `error` comes last where the node routes its failures.
    pub fn ports_of_node(&self, routes_errors: bool) -> Vec<String> {
        self.ports.iter().cloned().chain(routes_errors.then(|| ERROR_PORT.into())).collect()
    }
}

impl Setting {
    /// The doc comment and the fields of a settings struct.
    pub fn declared_by<T: JsonSchema>() -> (String, Vec<Self>) {
        let generator = schemars::generate::SchemaSettings::default()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator();
        let schema = generator.into_root_schema_for::<T>().to_value();
        let settings = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| Self {
            name: name.clone(),
            help: help_of(field),
            kind: Kind::of(field),
            required: schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name)),
            default: field.get("default").filter(|default| !default.is_null()).cloned(),
        });
        (help_of(&schema), settings.collect())
    }
}

/// A doc comment with each paragraph on one line.
fn help_of(schema: &Json) -> String {
    let paragraphs = schema["description"].as_str().unwrap_or_default().split("\n\n");
    paragraphs.map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n")
}

impl Kind {
    pub fn schema(&self) -> schemars::Schema {
        match self {
            Self::Json | Self::OneOrMore(_) | Self::Table(_) => schemars::json_schema!({ KIND_KEYWORD: self }),
            _ => schemars::json_schema!({ "type": "string", KIND_KEYWORD: self }),
        }
    }

    pub fn of(schema: &Json) -> Self {
        if let Ok(kind) = Self::deserialize(&schema[KIND_KEYWORD]) {
            return kind;
        }
        // An optional field is its type or null.
        if let Some(present) = schema["anyOf"].get(0) {
            return Self::of(present);
        }
        if let Some(choices) = schema["enum"].as_array() {
            return Self::Choice(choices.iter().filter_map(Json::as_str).map(String::from).collect());
        }
        match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
            Some("boolean") => Self::Bool,
            Some("integer") => Self::Integer {
                min: schema["minimum"].as_i64().unwrap_or(i64::MIN),
                max: schema["maximum"].as_i64().unwrap_or(i64::MAX),
            },
            Some("array") => Self::List(Box::new(Self::of(&schema["items"]))),
            Some("object") => Self::Table(Box::new(Self::of(&schema["additionalProperties"]))),
            _ => Self::Text,
        }
    }
}

/// What to write, in words.
impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool => write!(out, "true or false"),
            Self::Integer { min: i64::MIN, max: i64::MAX } => write!(out, "a whole number"),
            Self::Integer { min, max: i64::MAX } => write!(out, "a whole number from {min}"),
            Self::Integer { min, max } => write!(out, "a whole number from {min} to {max}"),
            Self::Choice(choices) => write!(out, "one of {}", choices.join(", ")),
            Self::Text => write!(out, "text"),
            Self::Duration => write!(out, "a duration such as \"30s\" or \"3 days\""),
            Self::Rate => write!(out, "a rate such as \"30/min\""),
            Self::Template => write!(out, "text with {{{{ }}}}"),
            Self::Url => write!(out, "a URL with {{{{ }}}}"),
            Self::Path => write!(out, "a path with {{{{ }}}}"),
            Self::Json => write!(out, "any value with {{{{ }}}}"),
            Self::Expression => write!(out, "an expression"),
            Self::Code => write!(out, "a script"),
            Self::List(element) => write!(out, "a list, each {element}"),
            Self::OneOrMore(element) => write!(out, "{element}, or a list of them"),
            Self::Table(value) => write!(out, "a table of names, each with {value}"),
        }
    }
}
