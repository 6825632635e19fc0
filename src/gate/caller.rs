//! Who is asking: the node, its limits, and the item that it is working on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tadka_flow::Text;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{Halt, Mark, Place};

/// One node in one run.
pub struct Caller {
    /// The node as reports name it: `each/post`.
    pub label: Text,
    /// The node as the journal names it: `each[2]/post`.
    pub path: Text,
    /// The sub-flow files that lead to it.
    pub flows: Arc<[String]>,
    pub timeout: Option<Duration>,
    pub retries: u32,
    pub pace: Option<Arc<Pace>>,
    pub approval: Approval,
    /// The longest wait that is sat out in memory.
    pub patience: Duration,
    /// Counts its writes, sent or held.
    pub writes: Arc<AtomicUsize>,
    pub stop: CancellationToken,
}

/// Which of a node's requests wait for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Approval {
    None,
    Writes,
    All,
}

/// One node's work on one item.
pub struct Call<'a> {
    pub caller: &'a Caller,
    item: usize,
    /// One for each claimed entry that the item comes from.
    marks: Vec<Mark>,
    requests: AtomicU32,
    writes: AtomicU32,
    unknown: std::sync::OnceLock<Text>,
}

impl<'a> Call<'a> {
    pub fn new(caller: &'a Caller, item: usize, marks: Vec<Mark>) -> Self {
        Self {
            caller,
            item,
            marks,
            requests: AtomicU32::new(0),
            writes: AtomicU32::new(0),
            unknown: Default::default(),
        }
    }

    /// From now on this call's requests are taken to be built on something unknown.
    pub fn note_unknown(&self, origin: &Text) {
        _ = self.unknown.set(origin.clone());
    }

    pub fn unknown(&self) -> Option<&Text> {
        self.unknown.get()
    }

    pub(crate) fn next_place(&self) -> Place {
        Place {
            node: self.caller.path.clone(),
            item: self.item,
            request: self.requests.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// The first write has the marks as they are.
    pub(crate) fn marks_of_next_write(&self) -> Vec<Mark> {
        match self.writes.fetch_add(1, Ordering::Relaxed) {
            0 => self.marks.clone(),
            later => self
                .marks
                .iter()
                .map(|mark| Mark { entry: mark.entry, slot: format!("{}+{later}", mark.slot).into() })
                .collect(),
        }
    }
}

impl Caller {
    /// Gives up on `work` as soon as the run is stopping.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.stop.run_until_cancelled(work).await.ok_or(Halt::Stopped)
    }

    /// Waits until the node's `rate` allows another request.
    pub async fn take_turn(&self) -> Result<(), Halt> {
        match &self.pace {
            Some(pace) => self.unless_stopped(tokio::time::sleep_until(pace.next_turn())).await,
            None if self.stop.is_cancelled() => Err(Halt::Stopped),
            None => Ok(()),
        }
    }
}

/// Spaces requests evenly.
#[derive(Debug)]
pub struct Pace {
    gap: Duration,
    next: Mutex<Instant>,
}

impl Pace {
    pub fn new(gap: Duration) -> Self {
        Self { gap, next: Mutex::new(Instant::now()) }
    }

    fn next_turn(&self) -> Instant {
        let mut next = self.next.lock();
        let turn = Instant::now().max(*next);
        *next = turn + self.gap;
        turn
    }
}
