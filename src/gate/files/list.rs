//! Which files are in a folder and have stopped changing.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tadka_flow::Value;

use super::Located;
use crate::{Effect, Failure, Reply, Request, Surroundings, blocking};

const MOST_FILES: usize = 200_000;
/// What browsers and editors call a file until it is complete.
const UNFINISHED: [&str; 6] = [".part", ".partial", ".crdownload", ".download", ".tmp", "~"];

/// The path may also be one file, which need not exist yet.
pub struct ListFiles {
    pub place: Located,
    pub is_recursive: bool,
    /// A file is left out until it has been unchanged for this long.
    pub settle: Duration,
}

#[derive(Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listed {
    pub modified: DateTime<Utc>,
    /// From the folder.
    pub name: String,
    /// From the flow's folder, if it is inside that.
    pub path: String,
    pub bytes: u64,
}

impl ListFiles {
    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Listed>, String> {
        let path = &self.place.path;
        let mut found = Vec::new();
        let listed = match (path.metadata(), path.parent()) {
            (Ok(folder), _) if folder.is_dir() => self.walk(path, path, &mut found),
            (Ok(file), Some(parent)) => self.add(parent, path, &file, &mut found),
            (Err(_), Some(parent)) if parent.is_dir() && path.extension().is_some() => Ok(()),
            (metadata, _) => metadata.map(drop),
        };
        found.sort();
        listed.map(|()| found).map_err(|error| super::failed(error).replace("such file", "such folder"))
    }

    fn walk(&self, root: &Path, folder: &Path, found: &mut Vec<Listed>) -> io::Result<()> {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(['.', '~']) || UNFINISHED.iter().any(|ending| name.ends_with(ending)) {
                continue;
            }
            // A file may be gone by the time that it is looked at.
            match entry.metadata() {
                Ok(inner) if inner.is_dir() && self.is_recursive => self.walk(root, &entry.path(), found)?,
                Ok(file) => self.add(root, &entry.path(), &file, found)?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn add(&self, root: &Path, path: &Path, file: &Metadata, found: &mut Vec<Listed>) -> io::Result<()> {
        if found.len() >= MOST_FILES {
            return Err(io::Error::other(format!("it has more than the limit of {MOST_FILES} files")));
        }
        if file.is_file() && last_touched(file)?.elapsed().map_or(true, |age| age >= self.settle) {
            let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
            found.push(Listed {
                modified: file.modified()?.into(),
                name,
                path: self.place.relative(path).display().to_string(),
                bytes: file.len(),
            });
        }
        Ok(())
    }
}

/// A copy may keep its source's modification time, but not the time of its own last change.
fn last_touched(file: &Metadata) -> io::Result<SystemTime> {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            Ok(SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32))
        }
        _ => Ok(file.modified()?.max(file.created()?)),
    }
}

impl Request for ListFiles {
    type Head = Vec<Listed>;
    const TIMEOUT: Option<Duration> = None;

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn summary(&self) -> String {
        format!("list {}", self.place)
    }

    fn show(&self) -> Value {
        super::read::show(&self.place)
    }

    async fn perform(&self, _: &Surroundings<'_>) -> Result<Reply<Vec<Listed>>, Failure> {
        Ok(Reply { head: blocking(|| self.list())?, body: Default::default() })
    }
}
