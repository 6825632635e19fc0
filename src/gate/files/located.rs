//! A path made absolute, and kept inside its folder where data has a part in it.

use std::path::{Component, Path, PathBuf};

use tadka_flow::FilledPath;

#[derive(Clone, Debug)]
pub struct Located {
    pub path: PathBuf,
    inside: Option<PathBuf>,
    /// The flow's folder, which messages leave out.
    base: PathBuf,
}

impl Located {
    /// Looks at no file; links are checked when a request is vetted.
    pub fn new(base: &Path, written: &FilledPath) -> Result<Self, String> {
        let absolute = |path: &Path| match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((rest, home)) => without_dots(&home.join(rest)),
            None => without_dots(&base.join(path)),
        };
        let located = Self {
            path: absolute(&written.path),
            inside: written.inside.as_deref().map(absolute),
            base: base.to_owned(),
        };
        match &located.inside {
            Some(folder) if !located.path.starts_with(folder) => Err(located.escapes(&written.path, folder)),
            _ => Ok(located),
        }
    }

    pub(crate) fn vet(&self) -> Result<(), String> {
        match &self.inside {
            Some(folder) if !through_links(&self.path).starts_with(through_links(folder)) => {
                Err(self.escapes(self.relative(&self.path), folder))
            }
            _ => Ok(()),
        }
    }

    fn escapes(&self, path: &Path, folder: &Path) -> String {
        let folder = if folder == self.base {
            "the flow's folder".into()
        } else {
            format!("the folder {:?}", self.relative(folder))
        };
        format!("the path {path:?} comes from data and leads outside {folder}")
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.base).ok().map_or(path, |rest| if rest.is_empty() { Path::new(".") } else { rest })
    }
}

impl std::fmt::Display for Located {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.relative(&self.path).display().fmt(out)
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            name => plain.push(name),
        }
    }
    plain
}

/// Where the path really leads, though its last parts may not exist yet.
pub(super) fn through_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Some(existing) = path.ancestors().find(|part| part.symlink_metadata().is_ok()) else { break };
        let rest = path.strip_prefix(existing).unwrap_or(Path::new("")).to_owned();
        match (existing.canonicalize(), existing.read_link()) {
            (Ok(real), _) => return without_dots(&real.join(rest)),
            // A link to a file that does not exist yet.
            (_, Ok(target)) => path = without_dots(&existing.with_file_name("").join(target).join(rest)),
            _ => break,
        }
    }
    path
}
