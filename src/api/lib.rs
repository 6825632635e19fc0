//! Commands and events: all that a front end can ask of the host, and all that it is told.

mod client;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tadka_flow::{Catalogue, NodeReport, Overview, Preview, Problem, Replay, Report, RunInfo, RunQuery, Value};

pub use client::{Client, Submission, Ticket};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// Answered by `Catalogue`.
    Catalogue,
    /// Answered by `Opened`.
    Open { path: PathBuf },
    /// Answered by `Saved`.
    Save(Save),
    /// Answered by `Checked`.
    Check(FlowFile),
    /// Answered by any number of `Progress`, then `Finished`; or by `Checked` if the flow has problems.
    Run(Run),
    /// Goes on with a run that stopped. Answered as `Run` is.
    Resume { run: String, uncertain: Option<Uncertain> },
    /// Sends what a run is waiting to have approved, and goes on with it. Answered as `Run` is.
    Approve { run: String },
    /// Ends a run that is waiting for approval; its entries do not come again. Answered by `Done`.
    Deny { run: String },
    /// Newest first. Answered by `Runs`.
    Runs(RunQuery),
    /// A run with each node's items, made again from the journal. Answered by `Finished`.
    PastRun { run: String },
    /// Feeds the flow's last runs to it as it is now, with every write held. Answered by `Replayed` or `Checked`.
    Replay { flow: FlowFile, last: usize },
    /// The size of the history, after setting its limit if one is given. Answered by `History`.
    History { limit: Option<u64> },
    /// When the flow's schedules fire. Answered by `Times` or `Checked`.
    Next { flow: FlowFile, after: Option<String>, count: usize },
    /// What enabling the saved flow would lead to. Answered by `Previewed` or `Checked`.
    Preview { path: PathBuf, sample: Option<Value> },
    /// Makes the flow live, if it is still as `Preview::version` saw it. Answered by `Flows`.
    Enable { path: PathBuf, version: String },
    /// Answered by `Flows`.
    Disable { path: PathBuf },
    /// Answered by `Flows`.
    Flows,
    /// Answered by `Changed` whenever `Flows` or `Runs` may have a new answer, for as long as the ticket is kept.
    Watch,
    /// Tells the serving host that runs have changed under it. Answered by `Done`.
    Wake,
    /// Stops a run if need be, and gives it up. Answered by `Done`.
    Cancel { run: String },
    /// Answered by `Done`.
    SetSecret { name: String, value: String, hosts: Vec<String> },
    /// Lets a secret go to these hosts and no others. Answered by `Done`.
    BindSecret { name: String, hosts: Vec<String> },
    /// Answered by `Done`.
    RemoveSecret { name: String },
    /// Answered by `Secrets`.
    Secrets,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlowFile {
    /// Relative paths in the flow start beside this, whether or not the file exists yet.
    pub path: PathBuf,
    /// Unsaved text to use in place of the file's.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Save {
    pub path: PathBuf,
    pub text: String,
    /// The text that the file must still have, so that a change made elsewhere is not overwritten.
    /// `None` asks for a new file.
    pub replaces: Option<String>,
    /// Write even if `replaces` does not hold.
    pub overwrite: bool,
    /// Where the flow was before, if it had another path. Its stored state is copied from there.
    pub previous_path: Option<PathBuf>,
    /// Each node's id as last saved and its id now, where they differ. Stored state follows.
    pub renamed: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub flow: FlowFile,
    pub is_dry: bool,
    /// A list is several items.
    pub input: Option<Value>,
    /// Start over, even if an interrupted run of the same flow and input could go on.
    pub fresh: bool,
    /// Report the items of every node, not only of the last ones.
    pub with_all_items: bool,
}

/// What to do about a write that may or may not have arrived.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Uncertain {
    Resend,
    Skip,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Catalogue(Catalogue),
    Opened {
        path: PathBuf,
        text: String,
    },
    Saved {
        path: PathBuf,
    },
    /// The file is not what `Save::replaces` expects, and nothing was written.
    SaveConflict {
        path: PathBuf,
    },
    Checked(Vec<Problem>),
    /// The state of every node so far. A slow reader gets fewer of these, never a backlog.
    Progress(Vec<NodeReport>),
    Finished(Box<Report>),
    Runs(Vec<RunInfo>),
    Replayed(Vec<Replay>),
    History {
        bytes: u64,
        limit: u64,
    },
    /// In RFC 3339, each in its schedule's zone.
    Times(Vec<String>),
    Previewed(Box<Preview>),
    Flows(Overview),
    Changed,
    Secrets(Vec<SecretInfo>),
    Done,
    /// The command could not be carried out. Any command can end so.
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretInfo {
    pub name: String,
    /// The hosts that it is bound to. With none, it goes to any host that a flow spells out.
    pub hosts: Vec<String>,
}
