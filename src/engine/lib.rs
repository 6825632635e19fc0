//! The engine: what a node is, how a flow runs, and the journal that keeps its runs.

mod node;
mod plan;
mod registry;
mod run;
mod runner;
mod store;

pub use node::{Behaviour, Declaration, EachItem, Faults, Gathered, Gathering, Output, Pure, Reach};
pub use plan::{Plan, Sources};
pub use registry::Registry;
pub use run::{Context, Control};
pub use runner::{Engine, Resolution, RunOptions};
pub use tadka_gate::{Effect, Halt, Mode};

/// What a node's work gives, or why it did not finish.
pub type Result<T, E = Halt> = std::result::Result<T, E>;
