//! What a run did, as every front end is told it. Secrets are masked in all of it.

use serde::{Deserialize, Serialize};

use crate::{List, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub id: String,
    /// The flow's id.
    pub flow: String,
    pub status: Status,
    pub is_dry: bool,
    pub seconds: f64,
    /// In the order of the file.
    pub nodes: Vec<NodeReport>,
    pub reads: Vec<Read>,
    /// What a dry run kept back; in any other run, what waits for approval or is uncertain.
    pub held: Vec<Held>,
    /// The writes that were made. Only a past run lists them.
    pub sent: Vec<Held>,
    /// When a waiting run goes on by itself, in RFC 3339.
    pub wakes: Option<String>,
    pub blocked: Vec<Remark>,
    /// What went wrong without stopping the run.
    pub warnings: Vec<Remark>,
    pub error: Option<Remark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Ok,
    Failed,
    Waiting,
    /// A write may or may not have arrived, and the user must say whether to send it again.
    Uncertain,
    Interrupted,
    Cancelled,
    /// A dry run that could not follow the flow to its end.
    Blocked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeReport {
    pub id: String,
    pub state: NodeState,
    pub received: usize,
    /// How many of the received items it has finished with.
    pub done: usize,
    /// Writes sent or, in a dry run, held. Those of its sub-flows count too.
    pub writes: usize,
    /// No wire leaves it, so its items are the run's output.
    pub is_last: bool,
    pub ports: Vec<PortReport>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeState {
    /// Its turn has not come, or the run stopped before it did.
    #[default]
    Pending,
    Running,
    Done,
    /// Done, with at least one write held.
    Held,
    Blocked,
    /// For its time to come, or for approval.
    Waiting,
    /// No item reached it.
    Skipped,
    Disabled,
    Failed,
    /// The run stopped while it was at work.
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PortReport {
    pub name: String,
    pub count: usize,
    /// Fewer than `count` while the run goes on, where they were not asked for, and past the first
    /// 10,000 of a file read in batches.
    pub items: List,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    pub node: String,
    pub summary: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    /// Inside a sub-flow, the ids that lead to it, joined by `/`.
    pub node: String,
    /// The sub-flow files that lead to the node, outermost first.
    pub flows: Vec<String>,
    pub summary: String,
    /// HTTP: `method`, `url`, `headers`, `body`. A file: `path`, `append`, `body`. A command: `run`, `dir`, `env`, `body`.
    pub request: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// Inside a sub-flow, the ids that lead to it, joined by `/`. Empty where no node is at fault.
    pub node: String,
    pub message: String,
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl std::fmt::Display for NodeState {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl NodeReport {
    /// The items given on all ports.
    pub fn given(&self) -> usize {
        self.ports.iter().map(|port| port.count).sum()
    }
}

impl Report {
    /// Of a run that never started.
    pub fn empty(status: Status, is_dry: bool) -> Self {
        Self {
            id: String::new(),
            flow: String::new(),
            status,
            is_dry,
            seconds: 0.0,
            nodes: Vec::new(),
            reads: Vec::new(),
            held: Vec::new(),
            sent: Vec::new(),
            wakes: None,
            blocked: Vec::new(),
            warnings: Vec::new(),
            error: None,
        }
    }
}

impl Remark {
    /// About the run as a whole.
    pub fn of_run(message: String) -> Self {
        Self { node: String::new(), message }
    }
}

impl std::fmt::Display for Remark {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { node, message } = self;
        if node.is_empty() { write!(out, "{message}") } else { write!(out, "node `{node}`: {message}") }
    }
}

impl std::str::FromStr for Status {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}
