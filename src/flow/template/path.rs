//! A file path that data cannot lead out of the folder that the setting names.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Piece, Template};
use crate::catalogue::{Kind, schema_of_kind};
use crate::{EvalError, Scope};

#[derive(Debug, Deserialize)]
pub struct FilePath(Template);

/// A path as written: relative ones start at the flow's folder.
#[derive(Clone, Debug)]
pub struct FilledPath {
    pub path: PathBuf,
    /// Where data has a part in the path: the folder written before it, which the file must be inside.
    pub inside: Option<PathBuf>,
}

schema_of_kind!(FilePath => Kind::Path);

impl FilePath {
    pub fn template(&self) -> &Template {
        &self.0
    }

    pub fn fill(&self, scope: &Scope) -> Result<FilledPath, EvalError> {
        self.0.path(scope)
    }
}

impl Template {
    /// Fills this as a file path.
    pub fn path(&self, scope: &Scope) -> Result<FilledPath, EvalError> {
        let mut text = String::new();
        let mut inside = None;
        for piece in self.pieces(scope)? {
            match piece {
                Piece::Literal(literal) => text += literal,
                Piece::Value(value, expression) => {
                    if expression.uses().data() && inside.is_none() {
                        inside =
                            Some(PathBuf::from(&text[..text.rfind(std::path::is_separator).map_or(0, |at| at + 1)]));
                    }
                    text += &value.to_string();
                }
            }
        }
        Ok(FilledPath { path: text.into(), inside })
    }
}

impl FilledPath {
    /// In lower case, or empty.
    pub fn extension(&self) -> String {
        Path::extension(&self.path).unwrap_or_default().to_string_lossy().to_lowercase()
    }
}
