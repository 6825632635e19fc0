//! What a request is, and the ways it can end.

use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tadka_flow::{EvalError, Value};

use crate::{HeldFiles, Secrets, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Read,
    /// Doing it twice is the same as doing it once.
    IdempotentWrite,
    Write,
}

impl Effect {
    pub fn of_write(is_idempotent: bool) -> Self {
        if is_idempotent { Self::IdempotentWrite } else { Self::Write }
    }
}

pub trait Request: Send + Sync {
    /// What the reply has besides its bytes.
    type Head: Serialize + DeserializeOwned + Send;

    /// The time allowed unless the node says otherwise. `None` is for work that cannot be abandoned halfway.
    const TIMEOUT: Option<Duration>;

    fn effect(&self) -> Effect;

    /// One line, such as `POST https://example.com/rows`.
    fn summary(&self) -> String;

    /// The request in full, as a dry run shows it and the journal keeps it.
    fn show(&self) -> Value;

    /// Refuses what must never be done. A dry run asks too, so it foretells the refusal.
    fn vet(&self, _: &Surroundings) -> Result<(), String> {
        Ok(())
    }

    /// The file whose content this replaces.
    fn replaces(&self) -> Option<&std::path::Path> {
        None
    }

    /// In a dry run: notes what this write would change, or says how the held writes bear on this read.
    fn foresee(&self, _: &mut HeldFiles) -> Foresight<Self::Head> {
        Foresight::Unaffected
    }

    fn perform(&self, around: &Surroundings) -> impl Future<Output = Result<Reply<Self::Head>, Failure>> + Send;
}

pub enum Foresight<Head> {
    Unaffected,
    Blocked(String),
    Answered(Reply<Head>),
}

pub struct Surroundings<'a> {
    pub world: &'a World,
    pub secrets: &'a Secrets,
}

#[derive(Debug)]
pub struct Reply<Head> {
    pub head: Head,
    pub body: Bytes,
}

#[derive(Debug)]
pub enum Sent<Head> {
    Done(Reply<Head>),
    /// A dry run kept the write back, so there is no reply.
    Held,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// An HTTP status or an exit code.
    pub status: Option<i64>,
    pub fate: Fate,
    /// Trying again might work, after at least this long.
    pub retry_after: Option<Duration>,
}

/// What became of a request that failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    /// It never left, or the other side said that it did nothing.
    #[default]
    NotDone,
    /// The other side answered with an error, having done who knows how much.
    Answered,
    /// It left and no answer came.
    InDoubt,
}

impl Failure {
    pub fn new(fate: Fate, message: impl Into<String>) -> Self {
        Self { message: message.into(), fate, ..Self::default() }
    }

    pub fn passing(self) -> Self {
        Self { retry_after: Some(Duration::ZERO), ..self }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::new(Fate::NotDone, message)
    }
}

/// Why work on an item did not finish.
#[derive(Clone, Debug)]
pub enum Halt {
    Failed(Failure),
    /// A dry run cannot know something that it needs.
    Blocked(String),
    /// A write may or may not have arrived.
    Uncertain(String),
    /// The user chose to skip this item's uncertain write.
    Skipped,
    /// It waits for a far time or for approval. The run leaves memory, and is gone through again then.
    Suspended,
    /// The run is stopping for another reason.
    Stopped,
    /// The journal cannot be written, so nothing more may be sent, whatever the node's `on_error` says.
    Unrecorded(String),
}

impl From<String> for Halt {
    fn from(message: String) -> Self {
        Self::Failed(message.into())
    }
}

impl From<EvalError> for Halt {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::Failed(message) => message.into(),
            EvalError::Stopped => Self::Stopped,
            unknown @ EvalError::Unknown(_) => Self::Blocked(unknown.to_string()),
        }
    }
}

/// The start of some bytes on one line, for an error message.
pub(crate) fn excerpt(bytes: &[u8], secrets: &Secrets) -> String {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(16_000)]);
    tadka_flow::shorten(&secrets.mask(&start).split_whitespace().collect::<Vec<_>>().join(" "), 300)
}
