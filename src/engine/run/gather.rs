//! Nodes that gather their items into groups and work on each group as one.

use std::collections::HashMap;

use indexmap::IndexMap;
use tadka_flow::{NodeState, Text, Value};
use tadka_gate::{Effect, Halt, Mark};

use super::item::{AllItems, Item, Items, Ports};
use super::node_run::{MOST_KEPT, NodeRun};
use super::{Context, without_hogging};
use crate::node::{AnyGathering, AnyGroup};
use crate::{Gathered, Reach};

#[derive(Default)]
pub(super) struct Groups<'r> {
    open: IndexMap<Text, Group<'r>>,
    /// What earlier batches sent to the ports, such as failed items.
    held_back: Ports,
    kept: usize,
}

struct Group<'r> {
    state: Box<dyn AnyGroup<'r> + 'r>,
    items: Vec<Item>,
    /// Each item's place in the node's input.
    numbers: Vec<usize>,
    /// Items that nothing needs any more, and so are only counted.
    let_go: usize,
    marks: Vec<Mark>,
    has_work: bool,
}

impl Groups<'_> {
    pub fn items(&self) -> impl Iterator<Item = &[Item]> {
        self.open.values().map(|group| &group.items[..])
    }

    pub fn hold_back(&mut self, ports: Ports) {
        self.held_back.resize(ports.len(), Items { is_dormant: true, ..Items::default() });
        for (held, port) in self.held_back.iter_mut().zip(ports) {
            held.join(port);
        }
    }
}

impl<'r> Group<'r> {
    fn new(node: &'r dyn AnyGathering) -> Self {
        Self {
            state: node.new_group(),
            items: Vec::new(),
            numbers: Vec::new(),
            let_go: 0,
            marks: Vec::new(),
            has_work: false,
        }
    }
}

impl<'r> NodeRun<'_, 'r> {
    pub(super) fn gather(self, node: &'r dyn AnyGathering, input: &mut Items, first: usize, ports: &mut [Items]) {
        // The items are moved into their groups, unless an expression may yet ask for them all.
        let list = if self.step.reads_items && node.looks_at_each() {
            input.list.clone()
        } else {
            std::mem::take(&mut input.list)
        };
        let items = AllItems::new(&input.list, input.lacks_from.as_ref());
        let can_let_go = node.reach() == Reach::Stream
            && self.step.is_in_batches
            && self.step.is_last()
            && !self.frame.setting.is_output_needed;
        let mut groups = self.state.groups.lock();
        let groups = &mut **groups.get_or_insert_default();
        let mut has_halted = false;
        without_hogging(list.into_iter().zip(first..), |(item, number)| {
            let cx = Context::new(self, &item, number, &items, Vec::new());
            let mut add = || {
                if has_halted || (number % 64 == 0 && self.frame.is_stopping()) {
                    return Err(Halt::Stopped);
                }
                // Most nodes have one group, and most items belong where the last one did.
                let key = node.group_of(&cx)?;
                let at = match groups.open.last() {
                    Some((last, _)) if *last == key => groups.open.len() - 1,
                    _ => groups
                        .open
                        .get_index_of(&key)
                        .unwrap_or_else(|| groups.open.insert_full(key, Group::new(node)).0),
                };
                let group = &mut groups.open[at];
                // Adding to a file is not repeated for an entry that an earlier run got this far with.
                let marks = if node.effect() == Effect::Write { self.marks_for(&item) } else { Vec::new() };
                if marks.is_empty() || self.frame.run.gate.finished_write(&marks).is_none() {
                    group.state.add(&cx)?;
                    group.marks.extend(marks);
                    group.has_work = true;
                }
                Ok(at)
            };
            let added = add();
            drop(cx);
            match added {
                Ok(at)
                    if can_let_go
                        && groups.kept >= MOST_KEPT
                        && !groups.open[at].items.is_empty()
                        && item.claims().is_empty() =>
                {
                    groups.open[at].let_go += 1
                }
                Ok(at) => {
                    groups.kept += 1;
                    groups.open[at].items.push(item);
                    groups.open[at].numbers.push(number);
                }
                Err(halt) => {
                    self.set_back(&[item], Some(number), halt.into(), ports);
                    has_halted = self.frame.is_stopping();
                }
            }
        });
    }

    pub(super) async fn finish_groups(self, node: &'r dyn AnyGathering, is_last: bool, ports: &mut Ports) {
        let mut groups = self.state.groups.lock().take().unwrap_or_default();
        groups.hold_back(std::mem::take(ports));
        *ports = groups.held_back;
        let Items { lacks_from, is_unsettled, is_dormant, .. } = ports[0].emptied();
        let mut open: Vec<Group> = groups.open.into_values().filter(|group| !group.items.is_empty()).collect();
        if open.is_empty()
            && is_last
            && node.runs_on_nothing()
            && lacks_from.is_none()
            && !is_dormant
            && !self.frame.is_stopping()
        {
            self.tally().state = NodeState::Running;
            open.push(Group { has_work: true, ..Group::new(node) });
        }

        let mut passed: Vec<(usize, Item)> = Vec::new();
        for group in open {
            let Group { state, mut items, numbers, let_go, marks, has_work } = group;
            let number = numbers.first().copied().unwrap_or(0);
            let (heir, all) = (
                Item::heir_of(if node.reach() == Reach::All { &items } else { &[] }),
                AllItems::new(&items, lacks_from.as_ref()),
            );
            let subject = if node.reach() == Reach::All { &heir } else { items.first().unwrap_or(&heir) };
            let cx = Context::new(self, subject, number, &all, marks);
            let result = match has_work {
                _ if is_unsettled || self.frame.is_stopping() => Err(Halt::Stopped),
                true => state.finish(&cx).await,
                false => Ok(Gathered::Same),
            };
            drop(cx);
            drop(all);
            self.tally().done += items.len() + let_go;
            match result {
                Ok(Gathered::Same) => {
                    self.tally().add_given(0, let_go);
                    passed.extend(numbers.into_iter().zip(items));
                }
                Ok(Gathered::Reordered(order)) => {
                    ports[0].list.extend(order.into_iter().map(|at| std::mem::take(&mut items[at])))
                }
                Ok(Gathered::New(values)) => ports[0].list.extend(descend(values, &items, &heir)),
                Err(halt) => {
                    self.heed(&halt, number);
                    self.set_back(&items, None, halt.into(), ports);
                }
            }
        }
        passed.sort_by_key(|(number, _)| *number);
        ports[0].list.extend(passed.into_iter().map(|(_, item)| item));
    }
}

/// A value that is one of the incoming items, untouched, keeps its own ancestors. Any other descends from them all.
fn descend(values: Vec<Value>, parents: &[Item], heir: &Item) -> Vec<Item> {
    let identity = |value: &Value| if let Value::Object(object) = value { Some(object.identity()) } else { None };
    let mut by_identity: HashMap<usize, &Item> = HashMap::new();
    for parent in parents.iter().filter(|_| heir.has_trace()) {
        if let Some(identity) = identity(&parent.value) {
            by_identity.entry(identity).and_modify(|twin| *twin = heir).or_insert(parent);
        }
    }
    values
        .into_iter()
        .map(|value| {
            identity(&value).and_then(|identity| by_identity.get(&identity)).unwrap_or(&heir).child(value, Vec::new())
        })
        .collect()
}
