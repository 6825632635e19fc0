//! Expressions: Rhai, with JSON's habits in place of its silent surprises.

mod bridge;
mod closures;
mod discarded;
mod habits;
mod interpreter;
mod library;
mod lower;
mod meter;
mod operators;
mod order;
mod quick;
mod scope;

use std::sync::Arc;

use serde::Deserialize;

pub use meter::Metered;
pub use order::SortKeys;
pub use scope::{Context, Limits, Scope, Uses};

use crate::catalogue::{Kind, schema_of_kind};
use crate::{Text, Value};
use quick::Quick;

#[derive(Clone, Debug, thiserror::Error)]
pub enum EvalError {
    #[error("{0}")]
    Failed(String),
    /// The answer depends on what a held write would have given.
    #[error("it needs {0}, which a dry run cannot know")]
    Unknown(Text),
    #[error("the run is stopping")]
    Stopped,
}

impl From<String> for EvalError {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub message: String,
    /// Counted from the expression's first line, which is 1.
    pub line: usize,
}

/// One compiled expression or script.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression {
    source: String,
    ast: rhai::AST,
    quick: Option<Quick>,
    uses: Uses,
    /// The keys of each `#{ }` in the source, in the order written, then those that it assigns to. Rhai's own maps sort them.
    literals: Arc<[Vec<Text>]>,
}

/// An expression that the form shows as a script of many lines.
#[derive(Debug, Deserialize)]
pub struct Code(pub Expression);

schema_of_kind!(Expression => Kind::Expression, Code => Kind::Code);

impl Expression {
    pub(crate) fn compile(source: &str) -> Result<Self, SyntaxError> {
        let lowered = lower::lower(source)?;
        let ast = interpreter::parse(&lowered.source).map_err(|error| match habits::advice(source) {
            Some(advice) if !error.message.contains("did you mean") => SyntaxError {
                message: format!("{}; {advice}", error.message.split("; ").next().unwrap_or_default()),
                ..error
            },
            _ => error,
        })?;
        discarded::check(&ast)?;
        Ok(Self {
            source: source.trim().to_owned(),
            quick: Quick::from_ast(&ast),
            ast,
            uses: lowered.uses,
            literals: lowered.literals.into(),
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn uses(&self) -> &Uses {
        &self.uses
    }

    /// The value, which is `Value::Unknown` where it depends on one.
    pub fn eval(&self, scope: &Scope) -> Result<Value, EvalError> {
        match self.quick.as_ref().and_then(|quick| quick.eval(scope)) {
            Some(value) => Ok(value.into_owned()),
            None => interpreter::run(self, scope).value,
        }
    }

    /// The value, for a decision that cannot be made without it.
    pub fn eval_known(&self, scope: &Scope) -> Result<Value, EvalError> {
        match self.eval(scope)? {
            Value::Unknown(origin) => Err(EvalError::Unknown(Text::clone(&origin))),
            value => Ok(value),
        }
    }

    pub fn is_true(&self, scope: &Scope) -> Result<bool, EvalError> {
        let value = self.eval_known(scope)?;
        operators::as_bool(&value).ok_or_else(|| {
            let source = &self.source;
            EvalError::Failed(match value {
                Value::Null => format!("{}; write `{source} == true` to count that as false", self.why_null(scope)),
                _ => format!(
                    "`{source}` is {}, not true or false; compare it with something, as in `{source} != null`",
                    value.describe()
                ),
            })
        })
    }

    /// Says that this gave null and, where a missing field is the cause, which field exists.
    pub(crate) fn why_null(&self, scope: &Scope) -> String {
        match interpreter::run(self, scope).missing_field {
            Some(missing) => format!("`{}` is null ({missing})", self.source),
            None => format!("`{}` is null", self.source),
        }
    }
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Self::compile(&source).map_err(|error| error.message)
    }
}

pub(crate) use lower::rename_node;
