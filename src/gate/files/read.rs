//! Requests that read a file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tadka_flow::{Object, Value};

use super::{HeldFiles, Located, failed, refuse_special};
use crate::{Effect, Failure, Foresight, Reply, Request, Surroundings, blocking};

/// A file up to this size is kept in the journal. A larger one is read in place, and must not change under a resumed run.
const LARGEST_KEPT: u64 = 16_000_000;
pub(super) const START_BYTES: u64 = 256_000;

pub struct OpenFile(pub Located);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub bytes: u64,
    modified: Option<SystemTime>,
}

impl OpenFile {
    /// The bytes that `reply` stands for.
    pub fn reader(&self, reply: Reply<Version>) -> Result<Box<dyn BufRead + Send>, String> {
        if reply.head.bytes <= LARGEST_KEPT {
            return Ok(Box::new(std::io::Cursor::new(reply.body)));
        }
        match open(&self.0.path).map_err(|error| format!("{} {}", self.summary(), failed(error)))? {
            (file, version) if version == reply.head => {
                Ok(Box::new(BufReader::with_capacity(1 << 16, file.take(version.bytes))))
            }
            _ => Err(format!("{} has changed since this run first read it; start over with `--fresh`", self.0)),
        }
    }
}

fn open(path: &Path) -> std::io::Result<(File, Version)> {
    let metadata = path.metadata()?;
    refuse_special(&metadata)?;
    Ok((File::open(path)?, Version { bytes: metadata.len(), modified: metadata.modified().ok() }))
}

fn read_up_to(source: impl Read, most: u64) -> std::io::Result<Bytes> {
    let mut bytes = Vec::new();
    source.take(most).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

pub(super) fn show(file: &Located) -> Value {
    Object::from_iter([("path", file.path.display().to_string().into())]).into()
}

impl Request for OpenFile {
    type Head = Version;
    const TIMEOUT: Option<Duration> = None;

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn summary(&self) -> String {
        format!("read {}", self.0)
    }

    fn show(&self) -> Value {
        show(&self.0)
    }

    fn vet(&self, _: &Surroundings) -> Result<(), String> {
        self.0.vet()
    }

    fn foresee(&self, held: &mut HeldFiles) -> Foresight<Version> {
        held.why_stale(&self.0).map_or(Foresight::Unaffected, Foresight::Blocked)
    }

    async fn perform(&self, _: &Surroundings<'_>) -> Result<Reply<Version>, Failure> {
        let read = || {
            let (file, head) = open(&self.0.path)?;
            Ok(Reply {
                body: if head.bytes <= LARGEST_KEPT { read_up_to(file, LARGEST_KEPT)? } else { Bytes::new() },
                head,
            })
        };
        Ok(blocking(read).map_err(failed)?)
    }
}

/// A look at a file before adding to it. The reply's body is its first bytes; a missing file has none.
pub struct ReadStart(pub Located);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileStart {
    pub ends_in_mid_line: bool,
}

pub(super) fn start_of(source: &mut (impl Read + Seek)) -> std::io::Result<(FileStart, Bytes)> {
    source.rewind()?;
    let start = read_up_to(&mut *source, START_BYTES)?;
    let ends_in_mid_line =
        !start.is_empty() && source.seek(SeekFrom::End(-1)).and_then(|_| read_up_to(source, 1))? != "\n";
    Ok((FileStart { ends_in_mid_line }, start))
}

pub(super) fn start_on_disk(path: &Path) -> std::io::Result<(FileStart, Bytes)> {
    match open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Default::default()),
        opened => start_of(&mut opened?.0),
    }
}

impl Request for ReadStart {
    type Head = FileStart;
    const TIMEOUT: Option<Duration> = None;

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn summary(&self) -> String {
        format!("look at {}", self.0)
    }

    fn show(&self) -> Value {
        show(&self.0)
    }

    fn vet(&self, _: &Surroundings) -> Result<(), String> {
        self.0.vet()
    }

    fn foresee(&self, held: &mut HeldFiles) -> Foresight<FileStart> {
        held.start_of(&self.0.path)
            .cloned()
            .map_or(Foresight::Unaffected, |(head, body)| Foresight::Answered(Reply { head, body }))
    }

    async fn perform(&self, _: &Surroundings<'_>) -> Result<Reply<FileStart>, Failure> {
        let (head, mut body) = blocking(|| start_on_disk(&self.0.path)).map_err(failed)?;
        // The journal keeps this at every append, and the first lines are all that is wanted.
        if let Some((end, _)) = body.iter().enumerate().filter(|(_, byte)| **byte == b'\n').nth(30) {
            body.truncate(end + 1);
        }
        Ok(Reply { head, body })
    }
}
