//! The text of a flow and of its sub-flows. A run keeps them, so that it resumes as the flow was when it began.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Just past what `check` accepts, so that it gives the refusal.
const MOST_READ: u64 = 16_000_100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sources {
    pub(crate) root: PathBuf,
    /// By the path that was asked for: where the file really is, and its text.
    files: BTreeMap<PathBuf, (PathBuf, String)>,
    /// The root as the user named it, for messages.
    #[serde(skip)]
    pub(super) label: Option<PathBuf>,
}

impl Sources {
    /// `text` stands in for the file's own, and the file need not exist then.
    pub fn open(path: &Path, text: Option<String>) -> Result<Self, String> {
        let root = Self::real_path(path);
        let text = text.map_or_else(|| Self::read(path), Ok)?;
        Ok(Self { files: BTreeMap::from([(root.clone(), (root.clone(), text))]), root, label: Some(path.to_owned()) })
    }

    pub fn read(path: &Path) -> Result<String, String> {
        let mut bytes = Vec::new();
        std::fs::File::open(path).and_then(|file| file.take(MOST_READ).read_to_end(&mut bytes)).map_err(|error| {
            match error.kind() {
                std::io::ErrorKind::NotFound => format!("there is no file {}", path.display()),
                _ => format!("cannot read {}: {error}", path.display()),
            }
        })?;
        String::from_utf8(bytes).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
            format!("{}:{line}: this is not UTF-8 text, which TOML must be; save the file as UTF-8", path.display())
        })
    }

    /// The id of a flow that gives itself none.
    pub fn default_id(path: &Path) -> String {
        Self::real_path(path).to_string_lossy().into_owned()
    }

    /// The canonical path, also of a file that is yet to be saved.
    pub fn real_path(path: &Path) -> PathBuf {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        absolute.canonicalize().ok().or_else(in_real_folder).unwrap_or(absolute)
    }

    /// Whether every file still says the same. Where its nodes stand on the canvas changes nothing.
    pub(crate) fn is_current(&self) -> bool {
        let meaning = |text: &str| tadka_flow::Document::parse(text).ok().map(|document| document.without_layout());
        self.files
            .iter()
            .all(|(path, (_, text))| Self::read(path).is_ok_and(|now| now == *text || meaning(&now) == meaning(text)))
    }

    pub(super) fn get(&mut self, path: &Path) -> Result<(PathBuf, String), String> {
        if !self.files.contains_key(path) {
            self.files.insert(path.to_owned(), (Self::real_path(path), Self::read(path)?));
        }
        Ok(self.files[path].clone())
    }
}
