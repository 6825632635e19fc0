//! Past runs, and what an edited flow would have done differently in them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Held, Read, Remark, Status, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunQuery {
    /// Only the runs of the flow in this file.
    pub flow: Option<PathBuf>,
    pub status: Option<Status>,
    /// Only those that are uncertain or waiting for approval.
    pub needs_user: bool,
    pub limit: usize,
}

/// Times are in RFC 3339, in the machine's zone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunInfo {
    pub id: String,
    /// The flow's id, which is its path unless it gives itself one.
    pub flow: String,
    pub status: Status,
    /// The node that started it; none if a person did.
    pub trigger: Option<String>,
    pub started: String,
    /// Until it ended or last stopped.
    pub seconds: Option<f64>,
    pub wakes: Option<String>,
    pub needs_approval: bool,
    /// Why it failed, is uncertain, or was cancelled.
    pub error: Option<Remark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub run: RunInfo,
    /// How many writes are just as they were.
    pub unchanged: usize,
    pub changes: Vec<Change>,
    /// Reads that the run has no record of, and so were made now.
    pub fresh_reads: Vec<Read>,
    pub blocked: Vec<Remark>,
    pub error: Option<Remark>,
}

/// One write that differs. With no `sent` it is new, and with no `now` it would be left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub node: String,
    pub sent: Option<Held>,
    pub now: Option<Held>,
}

/// One part of a request that differs, such as `body.text`. `None` where that side has no such part.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub part: String,
    pub sent: Option<Value>,
    pub now: Option<Value>,
}

impl Change {
    pub fn differences(&self) -> Vec<Difference> {
        let mut found = Vec::new();
        compare(
            String::new(),
            self.sent.as_ref().map(|sent| &sent.request),
            self.now.as_ref().map(|now| &now.request),
            &mut found,
        );
        found
    }
}

fn compare(part: String, sent: Option<&Value>, now: Option<&Value>, found: &mut Vec<Difference>) {
    let is_object = |side: Option<&Value>| matches!(side, Some(Value::Object(_)));
    if sent == now {
        return;
    }
    if !(part.is_empty() || (is_object(sent) && is_object(now))) {
        return found.push(Difference { part, sent: sent.cloned(), now: now.cloned() });
    }
    let objects = [sent, now]
        .into_iter()
        .filter_map(|side| if let Some(Value::Object(object)) = side { Some(object) } else { None });
    for key in objects.flat_map(|object| object.keys().iter()).collect::<indexmap::IndexSet<_>>() {
        let inner = if part.is_empty() { key.to_string() } else { format!("{part}.{key}") };
        compare(inner, sent.and_then(|sent| sent.get(key)), now.and_then(|now| now.get(key)), found);
    }
}
