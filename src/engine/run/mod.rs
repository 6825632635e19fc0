//! One run of a plan: items flow along the wires, and each node works once its inputs have settled.

mod context;
mod each;
mod frame;
mod gather;
mod item;
mod node_run;
mod progress;
mod pure;
mod remarks;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tadka_flow::{NodeReport, Remark, Status, Value};
use tadka_gate::{EntryId, Gate, Halt, Pace, Place};
use tokio::sync::oneshot;

pub use context::Context;
pub(crate) use item::Claimed;
pub use progress::Control;

use crate::{Answer, Plan};
use frame::{Frame, Setting};
use item::Item;
use node_run::NodeRun;
use remarks::Remarks;

/// The longest wait that a run started by hand sits out.
pub(crate) const PATIENCE_OF_A_PERSON: Duration = Duration::from_hours(1);

/// How much a run's report says of its nodes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Nothing: nobody reads it, and the journal can tell later.
    Outcome,
    LastItems,
    AllItems,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub start: usize,
    pub detail: Detail,
    /// In a preview, each port gives no more than this.
    pub most_items: Option<usize>,
    /// The trigger is only looking, and if it finds nothing, nothing else runs.
    pub is_poll: bool,
    /// The flow is being enabled, and this only notes what its sources have.
    pub is_baseline: bool,
    /// The longest wait that is sat out in memory.
    pub patience: Duration,
}

/// What all the nodes of a run share, those of its sub-flows too.
pub(crate) struct Run {
    pub gate: Gate,
    now: DateTime<Utc>,
    now_text: OnceLock<Value>,
    options: Options,
    pub responder: Mutex<Option<oneshot::Sender<Answer>>>,
    blocked: Remarks,
    warnings: Remarks,
    /// By label, so that a sub-flow's `rate` holds across all the times it runs.
    paces: Mutex<HashMap<tadka_flow::Text, Arc<Pace>>>,
    loose_ends: Mutex<LooseEnds>,
}

/// What a run that stopped early leaves for a later one.
#[derive(Default)]
pub(crate) struct LooseEnds {
    /// Claimed entries that did not get to the end, and whether each was the one that failed.
    pub entries: HashMap<EntryId, bool>,
    /// Items whose failure stopped the run. Resuming makes their requests afresh.
    pub failed: Vec<Place>,
}

/// Why a flow stopped early, and at which node.
#[derive(Clone)]
struct Stop {
    node: String,
    halt: Halt,
}

pub(crate) struct Outcome {
    pub status: Status,
    pub error: Option<Remark>,
    pub nodes: Vec<NodeReport>,
    pub blocked: Vec<Remark>,
    pub warnings: Vec<Remark>,
    pub loose_ends: LooseEnds,
}

impl Run {
    pub fn new(gate: Gate, now: DateTime<Utc>, options: Options) -> Self {
        Self {
            gate,
            now,
            now_text: OnceLock::new(),
            options,
            responder: Mutex::default(),
            blocked: Remarks::keeping(1),
            warnings: Remarks::keeping(20),
            paces: Mutex::default(),
            loose_ends: Mutex::default(),
        }
    }

    pub async fn execute(&self, plan: &Arc<Plan>, input: &[Value], control: &Control) -> Outcome {
        let frame = Frame::new(self, plan, Setting::outermost(self.options.start, control), control.watch(plan));
        frame.run(input.iter().cloned().map(Item::new).collect()).await;

        let secrets = self.gate.secrets();
        let masked = |remark: Remark| Remark { message: secrets.mask(&remark.message).into_owned(), ..remark };
        let blocked: Vec<Remark> = self.blocked.take().into_iter().map(masked).collect();
        let (status, error) = match frame.take_stop() {
            Some(Stop { node, halt: Halt::Failed(failure) }) => {
                (Status::Failed, Some(Remark { node, message: failure.message }))
            }
            Some(Stop { node, halt: Halt::Uncertain(message) }) => (Status::Uncertain, Some(Remark { node, message })),
            Some(Stop { node, halt: Halt::Unrecorded(message) }) => (Status::Failed, Some(Remark { node, message })),
            Some(Stop { halt: Halt::Suspended, .. }) => (Status::Waiting, None),
            Some(_) => (Status::Interrupted, None),
            None if blocked.is_empty() => (Status::Ok, None),
            None => (Status::Blocked, None),
        };
        Outcome {
            status,
            error: error.map(masked),
            nodes: (0..plan.steps.len())
                .take_while(|_| self.options.detail != Detail::Outcome)
                .map(|node| NodeRun::new(&frame, node).report())
                .collect(),
            blocked,
            warnings: self.warnings.take().into_iter().map(masked).collect(),
            loose_ends: std::mem::take(&mut self.loose_ends.lock()),
        }
    }
}

/// Calls `work` on each element, moving out of other tasks' way once it has taken a while.
fn without_hogging<T>(elements: impl IntoIterator<Item = T>, mut work: impl FnMut(T)) {
    const FAIR_SHARE: Duration = Duration::from_millis(2);
    let mut elements = elements.into_iter();
    let mut started = None;
    // Reading the clock costs more than most items do.
    while elements.by_ref().take(8).fold(0, |done, element| {
        work(element);
        done + 1
    }) == 8
    {
        if started.get_or_insert_with(std::time::Instant::now).elapsed() > FAIR_SHARE {
            return tadka_gate::blocking(|| elements.for_each(work));
        }
    }
}
