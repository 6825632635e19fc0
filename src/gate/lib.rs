//! The gate: a node touches the world only by handing it a request.
//!
//! Dry runs, the journal, retries, rate limits and the hiding of secrets are written here once, so no node can forget them.

mod caller;
mod clock;
mod command;
mod files;
mod gate;
mod http;
mod journal;
mod request;
mod secrets;

pub use caller::{Approval, Call, Caller, Pace};
pub use clock::Clock;
pub use command::{Command, Exit};
pub use files::{
    Content, FileStart, HeldFiles, ListFiles, Listed, Located, OpenFile, ReadStart, WriteFile, create_private_folder,
    refuse_folder_name, write_atomically,
};
pub use gate::{Gate, Log, Mode, World};
pub use http::{Body, HttpHead, HttpRequest, charset_of, header_texts};
pub use journal::{Claim, Claimed, Entry, EntryId, Intent, Journal, Mark, Offer, Place, Record, Step};
pub use request::{Effect, Failure, Fate, Foresight, Halt, Reply, Request, Sent, Surroundings};
pub use secrets::{KeyPlace, SecretStore, Secrets, Stamp};

/// Runs work that blocks, letting other tasks move to another thread meanwhile.
pub fn blocking<R>(work: impl FnOnce() -> R) -> R {
    match tokio::runtime::Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(tokio::runtime::RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
