//! Tells a running run from one whose process died: a process holds a lock on a file of its own for as long as it lives.

use std::fs::File;
use std::path::Path;

use tempfile::NamedTempFile;

const FOLDER: &str = "running";

pub(super) struct Owner(NamedTempFile);

impl Owner {
    pub fn register(home: &Path) -> std::io::Result<Self> {
        tadka_gate::create_private_folder(&home.join(FOLDER))?;
        let file = tempfile::Builder::new().prefix("").rand_bytes(16).tempfile_in(home.join(FOLDER))?;
        file.as_file().lock()?;
        Ok(Self(file))
    }

    pub fn name(&self) -> String {
        self.0.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Clears away the file of one that is not.
    pub fn is_alive(home: &Path, name: &str) -> bool {
        let path = home.join(FOLDER).join(name);
        let is_alive = File::open(&path).is_ok_and(|file| file.try_lock().is_err());
        if !is_alive {
            _ = std::fs::remove_file(path);
        }
        is_alive
    }
}
