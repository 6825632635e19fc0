//! One run of a plan: items flow along the wires, and each node works once its inputs have settled.

mod context;
mod each;
mod frame;
mod gather;
mod item;
mod node_run;
mod progress;
mod remarks;

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use parking_lot::Mutex;
use tadka_flow::{NodeReport, Remark, Status, Value};
use tadka_gate::{EntryId, Gate, Halt, Pace, Place};

pub use context::Context;
pub(crate) use item::Claimed;
pub use progress::Control;

use crate::Plan;
use frame::{Frame, Setting};
use item::Item;
use remarks::Remarks;

/// What all the nodes of a run share, those of its sub-flows too.
pub(crate) struct Run {
    pub gate: Gate,
    now: DateTime<Utc>,
    now_text: Value,
    keeps_all_items: bool,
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
    pub fn new(gate: Gate, now: DateTime<Utc>, keeps_all_items: bool) -> Self {
        Self {
            gate,
            now,
            now_text: now.to_rfc3339_opts(SecondsFormat::Secs, true).into(),
            keeps_all_items,
            blocked: Remarks::keeping(1),
            warnings: Remarks::keeping(20),
            paces: Mutex::default(),
            loose_ends: Mutex::default(),
        }
    }

    pub async fn execute(&self, plan: &Plan, input: &[Value], control: &Control) -> Outcome {
        let frame = Frame::new(self, plan, Setting::outermost(control), control.watch(plan));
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
            Some(_) => (Status::Interrupted, None),
            None if blocked.is_empty() => (Status::Ok, None),
            None => (Status::Blocked, None),
        };
        Outcome {
            status,
            error: error.map(masked),
            nodes: frame.nodes.iter().map(|node| node.report(|value| secrets.mask_value(value))).collect(),
            blocked,
            warnings: self.warnings.take().into_iter().map(masked).collect(),
            loose_ends: std::mem::take(&mut self.loose_ends.lock()),
        }
    }
}

/// Calls `work` on each element, moving out of other tasks' way once it has taken a while.
fn without_hogging<T>(elements: impl IntoIterator<Item = T>, mut work: impl FnMut(T)) {
    const FAIR_SHARE: std::time::Duration = std::time::Duration::from_millis(2);
    let mut elements = elements.into_iter();
    elements.by_ref().take(4).for_each(&mut work);
    let mut started = None;
    while let Some(element) = elements.next() {
        work(element);
        if started.get_or_insert_with(std::time::Instant::now).elapsed() > FAIR_SHARE {
            return tadka_gate::blocking(|| elements.for_each(work));
        }
    }
}
