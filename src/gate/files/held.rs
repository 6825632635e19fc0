//! The files that a dry run would have changed by now.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::located::through_links;
use super::{FileStart, Located};

#[derive(Default)]
pub struct HeldFiles {
    /// How each would start and end.
    written: HashMap<PathBuf, (FileStart, bytes::Bytes)>,
    /// Folders in which a file with an unknown name would be written.
    uncertain_folders: HashSet<PathBuf>,
    /// `Some` once a command is held, with the paths that its arguments could be.
    named_by_commands: Option<HashSet<PathBuf>>,
}

impl HeldFiles {
    pub(super) fn note_write(&mut self, path: &Path, start: (FileStart, bytes::Bytes)) {
        let known: PathBuf =
            path.components().take_while(|part| !part.as_os_str().to_string_lossy().contains("<unknown")).collect();
        if known == path {
            self.written.insert(through_links(path), start);
        } else {
            self.uncertain_folders.insert(through_links(&known));
        }
    }

    pub(crate) fn note_command(&mut self, arguments: impl Iterator<Item = PathBuf>) {
        self.named_by_commands.get_or_insert_default().extend(arguments.filter_map(|path| path.canonicalize().ok()));
    }

    pub(super) fn start_of(&self, path: &Path) -> Option<&(FileStart, bytes::Bytes)> {
        self.written.get(&through_links(path))
    }

    /// Why the file on disk is not what a real run would read.
    pub(super) fn why_stale(&self, file: &Located) -> Option<String> {
        let path = through_links(&file.path);
        if self.written.contains_key(&path) {
            Some(format!("it reads {file}, and the write to that file is held"))
        } else if path.ancestors().any(|folder| self.uncertain_folders.contains(folder)) {
            Some(format!("it reads {file}, which a held write with an unknown path may change"))
        } else {
            let by_command =
                self.named_by_commands.as_ref().is_some_and(|named| named.contains(&path) || !path.exists());
            by_command.then(|| format!("it reads {file}, which a held command may write"))
        }
    }
}
