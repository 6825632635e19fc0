//! Enabled flows, as every front end is told of them. Times are in RFC 3339.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Report, RunInfo};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overview {
    /// Whether a host is serving. Without one, enabled flows do not fire.
    pub is_serving: bool,
    pub flows: Vec<LiveFlow>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveFlow {
    pub id: String,
    /// Canonical.
    pub path: PathBuf,
    pub name: Option<String>,
    /// The file, or a sub-flow's, is no longer what is live.
    pub differs: bool,
    /// Why none of it is running, though it is enabled.
    pub problem: Option<String>,
    pub triggers: Vec<TriggerState>,
    pub last_run: Option<RunInfo>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TriggerState {
    pub node: String,
    /// What it waits for, such as `POST http://127.0.0.1:4747/hooks/order`.
    pub summary: String,
    /// When it next fires or looks.
    pub next: Option<String>,
    /// Why it cannot reach its source. It keeps trying.
    pub failing: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preview {
    /// Names the flow and its sub-flows exactly as they were previewed.
    pub version: String,
    pub triggers: Vec<TriggerPreview>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TriggerPreview {
    pub node: String,
    pub summary: String,
    /// Says which input was used, and how a real run differs.
    pub note: String,
    /// A dry run from this trigger. There is none where there is no input to try.
    pub report: Option<Report>,
    /// The nodes after it that write, sub-flows' too.
    pub writers: Vec<String>,
}
