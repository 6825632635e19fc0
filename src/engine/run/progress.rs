//! Watching and stopping a run from outside.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tadka_flow::{List, NodeReport, NodeState, PortReport};
use tokio_util::sync::CancellationToken;

use crate::Plan;

/// Made before a run, and given to one run only.
#[derive(Clone, Default)]
pub struct Control {
    pub(super) stop: CancellationToken,
    tallies: Arc<OnceLock<Arc<[Tally]>>>,
}

/// How far one node has got.
pub(super) struct Tally {
    pub report: Mutex<NodeReport>,
    pub writes: Arc<AtomicUsize>,
}

impl Control {
    /// One that also stops when `parent` does.
    pub(crate) fn under(parent: &CancellationToken) -> Self {
        Self { stop: parent.child_token(), tallies: Arc::default() }
    }

    /// No new work starts. Writes in flight finish, and the run ends as interrupted.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Each node's state and counts so far.
    pub fn progress(&self) -> Vec<NodeReport> {
        self.tallies.get().into_iter().flat_map(|tallies| tallies.iter()).map(Tally::snapshot).collect()
    }

    pub(super) fn watch(&self, plan: &Plan) -> Arc<[Tally]> {
        let tallies = Tally::for_plan(plan);
        _ = self.tallies.set(tallies.clone());
        tallies
    }
}

impl Tally {
    pub fn for_plan(plan: &Plan) -> Arc<[Self]> {
        let no_items = List::default();
        let report = |step: &crate::plan::Step| NodeReport {
            id: step.id.to_string(),
            state: NodeState::Pending,
            received: 0,
            done: 0,
            writes: 0,
            is_last: step.is_last(),
            ports: step
                .ports
                .iter()
                .map(|name| PortReport { name: name.clone(), count: 0, items: no_items.clone() })
                .collect(),
        };
        plan.steps.iter().map(|step| Self { report: report(step).into(), writes: Arc::default() }).collect()
    }

    pub fn snapshot(&self) -> NodeReport {
        NodeReport { writes: self.writes.load(Ordering::Relaxed), ..self.report.lock().clone() }
    }
}
