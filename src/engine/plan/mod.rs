//! A checked flow with its nodes built and its sub-flows loaded: everything that is done once per flow.

mod load;
mod sources;

use std::collections::BTreeMap;
use std::path::PathBuf;

use tadka_flow::{Common, Text, Wire};

pub use sources::Sources;

use crate::node::Work;
use crate::{Effect, Reach};

pub struct Plan {
    /// What its stored state and runs are kept under.
    pub id: String,
    pub(crate) file: String,
    pub(crate) folder: PathBuf,
    pub(crate) steps: Vec<Step>,
    /// The node that a run gives its input to.
    pub(crate) start: usize,
    /// Each secret that it or its sub-flows use, with the first node that does.
    pub(crate) secrets: BTreeMap<Text, String>,
}

pub(crate) struct Step {
    pub id: Text,
    pub common: Common,
    pub ports: Vec<String>,
    pub wires: Vec<Wire>,
    /// For each port, the nodes that it feeds and which of their wires it is.
    pub consumers: Vec<Vec<(usize, usize)>>,
    pub work: Work,
    /// Its items are remembered as ancestors, because an expression looks back to them.
    pub is_looked_back_to: bool,
    pub reads_items: bool,
    /// It gets its items batch by batch.
    pub is_in_batches: bool,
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
