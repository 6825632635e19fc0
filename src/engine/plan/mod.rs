//! A checked flow with its nodes built and its sub-flows loaded: everything that is done once per flow.

mod load;
mod sources;

use std::collections::BTreeMap;
use std::path::PathBuf;

use tadka_flow::{Common, Text, Wire};

pub use sources::Sources;

use crate::node::Work;
use crate::{Effect, Reach, Trigger};

pub struct Plan {
    /// What its stored state and runs are kept under.
    pub id: String,
    pub name: Option<String>,
    pub(crate) file: String,
    pub(crate) folder: PathBuf,
    pub(crate) steps: Vec<Step>,
    /// The node that a run gives its input to.
    pub(crate) start: usize,
    /// Each secret that it or its sub-flows use, with the first node that does.
    pub(crate) secrets: BTreeMap<Text, String>,
    pub(crate) slow_scripts: SlowScripts,
}

/// Lets only two of a flow's long scripts run at once, so that a flood of endless ones leaves the machine to other flows.
#[derive(Default)]
pub(crate) struct SlowScripts([parking_lot::Mutex<()>; 2], std::sync::atomic::AtomicUsize);

impl SlowScripts {
    pub fn take_turn(&self, work: &mut dyn FnMut()) {
        let Self(turns, waiters) = self;
        let wait = || turns[waiters.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % turns.len()].lock();
        let _turn = turns.iter().find_map(parking_lot::Mutex::try_lock).unwrap_or_else(wait);
        work();
    }
}

pub(crate) struct Step {
    pub id: Text,
    pub common: Common,
    pub ports: Vec<String>,
    pub wires: Vec<Wire>,
    /// For each port, the nodes that it feeds and which of their wires it is.
    pub consumers: Vec<Vec<(usize, usize)>>,
    pub work: Work,
    pub trigger: Option<Trigger>,
    pub answers_webhook: bool,
    pub claims_entries: bool,
    pub waits: bool,
    /// Its items are remembered as ancestors, because an expression looks back to them.
    pub is_looked_back_to: bool,
    pub reads_items: bool,
    /// It gets its items batch by batch.
    pub is_in_batches: bool,
}

impl Plan {
    pub(crate) fn triggers(&self) -> impl Iterator<Item = (usize, &Trigger)> {
        self.steps.iter().enumerate().filter_map(|(node, step)| Some((node, step.trigger.as_ref()?)))
    }

    pub(crate) fn node_called(&self, id: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.id == id)
    }

    /// `start` and every node that wires lead to from it.
    pub(crate) fn nodes_after(&self, start: usize) -> indexmap::IndexSet<usize> {
        let mut nodes = indexmap::IndexSet::from([start]);
        for next in 0.. {
            let Some(&node) = nodes.get_index(next) else { break };
            nodes.extend(self.steps[node].consumers.iter().flatten().map(|(consumer, _)| *consumer));
        }
        nodes
    }

    /// The nodes that a run from `start` can reach, those of sub-flows too, each with its name in reports.
    pub(crate) fn reached_from(&self, start: usize) -> Vec<(String, &Step)> {
        let mut reached = Vec::new();
        for step in self.nodes_after(start).into_iter().map(|node| &self.steps[node]) {
            match &step.work {
                Work::SubFlow(plan) => reached.extend(
                    plan.reached_from(plan.start).into_iter().map(|(id, inner)| (format!("{}/{id}", step.id), inner)),
                ),
                _ => reached.push((step.id.to_string(), step)),
            }
        }
        reached
    }
}

impl Step {
    pub fn is_last(&self) -> bool {
        self.consumers.iter().all(Vec::is_empty)
    }
}

impl Work {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Pure(_) | Self::SubFlowAt(_) => Effect::Read,
            Self::Each(node) => node.effect(),
            Self::Gathering(node) => node.effect(),
            Self::SubFlow(plan) => plan.steps.iter().map(|step| step.work.effect()).max().unwrap_or(Effect::Read),
        }
    }

    pub fn gives_batches(&self) -> bool {
        matches!(self, Self::Each(node) if node.gives_batches())
    }

    pub fn spans_batches(&self) -> bool {
        matches!(self, Self::Gathering(node) if node.reach() != Reach::Batch)
    }
}
