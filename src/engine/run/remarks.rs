//! Remarks about nodes, of which a million items must not make a million.

use indexmap::IndexMap;
use parking_lot::Mutex;
use tadka_flow::{Remark, Text};

pub(super) struct Remarks {
    most_per_node: usize,
    /// The messages kept, and how many more there were.
    by_node: Mutex<IndexMap<Text, (Vec<String>, usize)>>,
}

impl Remarks {
    pub fn keeping(most_per_node: usize) -> Self {
        Self { most_per_node, by_node: Mutex::default() }
    }

    pub fn add(&self, node: &Text, message: impl FnOnce() -> String) {
        let mut by_node = self.by_node.lock();
        let (kept, more) = by_node.entry(node.clone()).or_default();
        if kept.len() < self.most_per_node { kept.push(message()) } else { *more += 1 }
    }

    pub fn take(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for (node, (mut kept, more)) in self.by_node.lock().drain(..) {
            if let Some(last) = kept.last_mut().filter(|_| more > 0) {
                *last += &format!(" (and {more} more)");
            }
            remarks.extend(kept.into_iter().map(|message| Remark { node: node.to_string(), message }));
        }
        remarks
    }
}
