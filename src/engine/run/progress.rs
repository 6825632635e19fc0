//! Watching and stopping a run from outside.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;
use tadka_flow::{List, NodeReport, NodeState, PortReport};
use tokio_util::sync::CancellationToken;

use crate::Plan;
use crate::plan::Step;

/// Made before a run, and given to one run only.
#[derive(Clone, Default)]
pub struct Control {
    pub(super) stop: CancellationToken,
    watched: Arc<OnceLock<(Arc<Plan>, Tallies)>>,
}

pub(super) type Tallies = Arc<[Tally]>;

/// How far one node has got. Making one allocates nothing, since every run makes one for every node.
#[derive(Default)]
pub(super) struct Tally {
    pub counts: Mutex<Counts>,
    /// Shared with the gate and with the node's sub-flows.
    pub writes: OnceLock<Arc<AtomicUsize>>,
}

#[derive(Default)]
pub(super) struct Counts {
    pub state: NodeState,
    pub received: usize,
    pub done: usize,
    given: SmallVec<usize, 3>,
}

impl Control {
    /// One that also stops when `parent` does.
    pub(crate) fn under(parent: &CancellationToken) -> Self {
        Self { stop: parent.child_token(), watched: Arc::default() }
    }

    /// No new work starts. Writes in flight finish, and the run ends as interrupted.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Each node's state and counts so far.
    pub fn progress(&self) -> Vec<NodeReport> {
        let nodes = self.watched.get().into_iter().flat_map(|(plan, tallies)| plan.steps.iter().zip(tallies.iter()));
        nodes.map(|(step, tally)| tally.report(step)).collect()
    }

    pub(super) fn watch(&self, plan: &Arc<Plan>) -> Tallies {
        let tallies = Tally::for_plan(plan);
        _ = self.watched.set((plan.clone(), tallies.clone()));
        tallies
    }
}

impl Counts {
    pub fn add_given(&mut self, port: usize, items: usize) {
        if self.given.len() <= port {
            self.given.resize(port + 1, 0);
        }
        self.given[port] += items;
    }
}

impl Tally {
    pub fn for_plan(plan: &Plan) -> Tallies {
        plan.steps.iter().map(|_| Self::default()).collect()
    }

    pub fn report(&self, step: &Step) -> NodeReport {
        let counts = self.counts.lock();
        let Counts { state, received, done, ref given } = *counts;
        let port = |(index, name): (usize, &String)| PortReport {
            name: name.clone(),
            count: given.get(index).copied().unwrap_or(0),
            items: List::default(),
        };
        let writes = self.writes.get().map_or(0, |writes| writes.load(Ordering::Relaxed));
        NodeReport {
            id: step.id.to_string(),
            state,
            received,
            done,
            writes,
            is_last: step.is_last(),
            ports: step.ports.iter().enumerate().map(port).collect(),
        }
    }
}
