//! Writing a file so that nobody ever sees half of it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use tadka_flow::{Object, Value};
use tempfile::SpooledTempFile;

use super::located::through_links;
use super::read::{start_of, start_on_disk};
use super::{HeldFiles, Located, failed, refuse_special};
use crate::{Effect, Failure, Foresight, Reply, Request, Surroundings, blocking};

/// Content past this waits in a nameless temporary file, and is shown only up to here.
const IN_MEMORY: usize = 8_000_000;
/// An append up to this size is one system call, which a crash does not cut short. A larger one replaces the file.
const ONE_CALL: u64 = 1_000_000;

/// Bytes on their way to a file, in constant memory however many there are.
pub struct Content(io::BufWriter<SpooledTempFile>);

impl Default for Content {
    fn default() -> Self {
        Self(io::BufWriter::with_capacity(512, SpooledTempFile::new(IN_MEMORY)))
    }
}

impl Write for Content {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Content {
    /// Reads back what was written.
    pub fn into_reader(self) -> io::Result<impl io::BufRead> {
        self.into_spool().map(|(spool, _)| io::BufReader::new(spool))
    }

    fn into_spool(self) -> io::Result<(SpooledTempFile, u64)> {
        let mut spool = self.0.into_inner()?;
        let bytes = spool.stream_position()?;
        spool.rewind()?;
        Ok((spool, bytes))
    }
}

pub struct WriteFile {
    file: Located,
    append: bool,
    content: Mutex<SpooledTempFile>,
    bytes: u64,
}

impl WriteFile {
    pub fn new(file: Located, content: Content, append: bool) -> io::Result<Self> {
        content.into_spool().map(|(spool, bytes)| Self { file, append, content: spool.into(), bytes })
    }

    fn write(&self) -> io::Result<()> {
        let path = through_links(&self.file.path);
        let content = &mut *self.content.lock();
        content.rewind()?;
        if !self.append {
            return write_atomically(&path, |file| io::copy(content, file).map(drop));
        }
        let mut file = lock_for_append(&path)?;
        if self.bytes > ONE_CALL {
            return write_atomically(&path, |copy| io::copy(&mut (&file).chain(content), copy).map(drop));
        }
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        let length_before = file.metadata()?.len();
        file.write_all(&bytes).and_then(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(length_before))
    }
}

fn lock_for_append(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    loop {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        file.lock()?;
        // Whoever held the lock before may have replaced the file, with a longer one.
        if file.metadata()?.len() >= path.metadata()?.len() {
            return Ok(file);
        }
    }
}

/// Replaces the file in one step, through any link and keeping its permissions. Makes its folder if need be.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    refuse_folder_name(path)?;
    let path = through_links(&std::path::absolute(path)?);
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".tadka-").make_in(folder, |draft| File::create_new(draft))?;
    if let Ok(old) = path.metadata() {
        can_replace(&old)?;
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    // The new name is durable only once its folder is. Not every system can open a folder.
    _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// `out/` and `out/..` name folders, though they need not exist.
pub fn refuse_folder_name(path: &Path) -> io::Result<()> {
    let last = path.to_string_lossy().rsplit(std::path::is_separator).next().map(String::from);
    if matches!(last.as_deref(), Some("" | "." | "..")) {
        Err(io::Error::other("that names a folder, not a file"))
    } else {
        Ok(())
    }
}

fn can_replace(old: &std::fs::Metadata) -> io::Result<()> {
    refuse_special(old)?;
    if old.permissions().readonly() { Err(io::Error::other("it is read-only")) } else { Ok(()) }
}

impl Request for WriteFile {
    type Head = ();
    const TIMEOUT: Option<Duration> = None;

    fn effect(&self) -> Effect {
        Effect::of_write(!self.append)
    }

    fn summary(&self) -> String {
        format!("{} {} ({})", if self.append { "append to" } else { "write" }, self.file, tadka_flow::size(self.bytes))
    }

    fn show(&self) -> Value {
        let content = &mut *self.content.lock();
        let mut start = Vec::new();
        let body = match content.rewind().and_then(|()| content.take(IN_MEMORY as u64).read_to_end(&mut start)) {
            Ok(shown) if (shown as u64) < self.bytes => {
                format!("{}… and {} more", String::from_utf8_lossy(&start), tadka_flow::size(self.bytes - shown as u64))
            }
            Ok(_) => String::from_utf8_lossy_owned(start),
            Err(error) => format!("(the content cannot be shown: {error})"),
        };
        Object::from_iter([
            ("path", self.file.to_string().into()),
            ("append", self.append.into()),
            ("body", body.into()),
        ])
        .into()
    }

    fn vet(&self, _: &Surroundings) -> Result<(), String> {
        self.file.vet()?;
        self.file
            .path
            .metadata()
            .map_or(Ok(()), |old| can_replace(&old))
            .map_err(|why| format!("cannot write {}: {why}", self.file))
    }

    fn replaces(&self) -> Option<&Path> {
        (!self.append).then_some(&self.file.path)
    }

    fn foresee(&self, held: &mut HeldFiles) -> Foresight<()> {
        let path = &self.file.path;
        let (end, start) = start_of(&mut *self.content.lock()).unwrap_or_default();
        let before = self.append.then(|| held.start_of(path).cloned().or_else(|| start_on_disk(path).ok())).flatten();
        held.note_write(path, (end, before.map(|(_, start)| start).filter(|start| !start.is_empty()).unwrap_or(start)));
        Foresight::Unaffected
    }

    async fn perform(&self, _: &Surroundings<'_>) -> Result<Reply<()>, Failure> {
        blocking(|| self.write()).map_err(failed)?;
        Ok(Reply { head: (), body: Default::default() })
    }
}
