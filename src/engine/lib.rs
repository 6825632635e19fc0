//! The engine: what a node is, how a flow runs, what starts it, and the journal that keeps its runs.

mod enabling;
mod history;
mod node;
mod plan;
mod prepared;
mod registry;
mod run;
mod runner;
mod serve;
mod store;
mod trigger;

pub use node::{Behaviour, Declaration, EachItem, Faults, Gathered, Gathering, Output, Pure, Reach};
pub use plan::{Plan, Sources};
pub use registry::Registry;
pub use run::{Context, Control};
pub use runner::{Engine, Refusal, Resolution, RunOptions};
pub use serve::{Notice, Server};
pub use tadka_gate::{Effect, Halt, Mode};
pub use trigger::{Admitted, Answer, Delivery, Hook, Times, Trigger};

/// What a node's work gives, or why it did not finish.
pub type Result<T, E = Halt> = std::result::Result<T, E>;

/// For work on so many bytes with no waiting in it, such as parsing. If it may be long, other runs move out of its way.
pub fn compute<R>(bytes: u64, work: impl FnOnce() -> R) -> R {
    const QUICK_BYTES: u64 = 200_000;
    if bytes < QUICK_BYTES { work() } else { tadka_gate::blocking(work) }
}
