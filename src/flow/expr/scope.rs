//! What an expression can see, and what it may spend.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::{Text, Value};

/// The values behind an expression's names. Each is fetched only if the expression uses it.
pub trait Context: Sync {
    fn item(&self) -> &Value;
    fn items(&self) -> Value;
    /// The item that `node` gave on the way to this one: null if it came another way.
    fn ancestor(&self, node: &str) -> Result<Value, String>;
    fn trigger(&self) -> Result<Value, String>;
    fn now(&self) -> Value;
    fn secret(&self, name: &str) -> Value;
    fn limits(&self) -> Limits;
    /// Called when a setting is filled with something unknown, so that the request made of it is not sent.
    fn note_unknown(&self, origin: &Text);
    fn is_stopping(&self) -> bool;
    /// Runs work that may take seconds without holding up other flows.
    fn run_slow(&self, work: &mut dyn FnMut());
}

pub type Scope<'a> = dyn Context + 'a;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory: usize,
}

impl Limits {
    /// What one evaluation may take. One that reads the whole list gets more for each of its items.
    pub fn for_items(items: usize) -> Self {
        Self {
            time: Duration::from_secs(5) + Duration::from_micros(100) * items.try_into().unwrap_or(u32::MAX),
            memory: 256_000_000 + 4_000 * items,
        }
    }
}

/// The names that some expressions read, known before they run.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub item: bool,
    pub items: bool,
    pub trigger: bool,
    pub now: bool,
    pub nodes: BTreeSet<Text>,
    pub secrets: BTreeSet<Text>,
}

impl Uses {
    /// Whether anything but the flow's author decides the value.
    pub fn data(&self) -> bool {
        self.item || self.items || self.trigger || !self.nodes.is_empty()
    }

    pub fn include(&mut self, other: &Self) {
        self.item |= other.item;
        self.items |= other.items;
        self.trigger |= other.trigger;
        self.now |= other.now;
        self.nodes.extend(other.nodes.iter().cloned());
        self.secrets.extend(other.secrets.iter().cloned());
    }
}
