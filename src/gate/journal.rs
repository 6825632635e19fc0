//! What the gate asks of the storage behind a run.

use bytes::Bytes;
use futures::future::BoxFuture;
use tadka_flow::{Text, Value};

use crate::Failure;

/// Where in a run a request is made. It is the same each time the run is gone through.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The node, after each sub-flow node and item that leads to it: `each[2]/post`.
    pub node: Text,
    pub item: usize,
    pub request: u32,
}

/// A request as the journal keeps it, with secrets as references.
#[derive(Clone, Debug)]
pub struct Intent {
    pub is_write: bool,
    pub summary: String,
    pub shown: String,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// It waits for approval.
    Asked,
    /// It was about to leave, and nothing more is known.
    Intended,
    /// It may be sent: it is approved, or failed in a way that is safe to repeat.
    Cleared,
    Done(Record),
    Failed(Failure),
    /// The user chose not to send it again.
    Skipped,
}

#[derive(Clone, Debug)]
pub struct Record {
    /// JSON.
    pub head: String,
    pub body: Bytes,
}

pub type EntryId = i64;

/// Names one write made for a claimed entry, the same in every run that the entry comes to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mark {
    pub entry: EntryId,
    pub slot: Text,
}

/// Something that a source offers, which must be handled once.
#[derive(Clone, Debug)]
pub struct Entry {
    pub source: String,
    /// Tells it from the others of its source.
    pub key: String,
    pub value: Value,
}

pub struct Claim {
    pub flow: String,
    pub node: String,
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub sources: Vec<Offer>,
}

/// A source that was read, whether or not it had entries.
pub struct Offer {
    pub source: String,
    /// What the node wants to know the next time, such as an ETag. It is stored together with the claim.
    pub memo: Option<String>,
}

impl Offer {
    pub fn noting(source: String, memo: &impl serde::Serialize) -> Self {
        Self { source, memo: serde_json::to_string(memo).ok() }
    }
}

#[derive(Debug, Default)]
pub struct Claimed {
    /// Those that an earlier run left unfinished, then the new ones.
    pub taken: Vec<(EntryId, Value)>,
    /// Entries that are set aside or belong to a stopped run.
    pub remarks: Vec<String>,
}

pub trait Journal: Send + Sync {
    /// What happened at this place before the run was resumed. An error if a different request was made there.
    fn recall(&self, place: &Place, intent: &Intent) -> Result<Option<Step>, String>;

    /// In a replay: the reply that the past run got to this very request at this node.
    fn recall_same(&self, label: &str, intent: &Intent) -> Option<Record>;

    /// What the node noted of this source when it last claimed from it.
    fn memo(&self, flow: String, node: String, source: String) -> BoxFuture<'_, Result<Option<String>, String>>;

    /// The reply to this write, if an earlier run finished it for the entry.
    fn recall_for_entry(&self, mark: &Mark) -> Option<Record>;

    /// Queues a step. Steps reach the disk in order.
    fn record(&self, place: &Place, intent: &Intent, step: Step, marks: &[Mark]);

    /// Resolves once everything queued is on disk.
    fn sync(&self) -> BoxFuture<'_, Result<(), String>>;

    /// Takes the entries that no run has finished or is working on. In a dry run it changes nothing.
    fn claim(&self, place: Place, claim: Claim) -> BoxFuture<'_, Result<Claimed, String>>;
}
