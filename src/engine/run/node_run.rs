//! What is done around every node's own work: counting, `on_error`, ancestors, and stopping.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use tadka_flow::{NodeReport, NodeState as State, Object, OnError, Text, Value, count, shorten};
use tadka_gate::{Approval, Caller, Effect, EntryId, Halt, Mark, Mode, Pace, Place};

use super::frame::{Frame, Setting};
use super::gather::Groups;
use super::item::{Item, Items};
use super::progress::Tally;
use super::{Context, PATIENCE_OF_A_PERSON, Run, without_hogging};
use crate::node::Work;
use crate::plan::Step;
use crate::{Output, Pure};

/// How many items of a file read in batches are kept for the report.
pub(super) const MOST_KEPT: usize = 10_000;

/// One node in one frame. It lasts across batches.
pub(super) struct NodeState<'r> {
    pub caller: Caller,
    tallies: Arc<[Tally]>,
    index: usize,
    /// By port, the items that the report or the calling flow wants.
    pub kept: Mutex<Vec<Items>>,
    pub groups: Mutex<Groups<'r>>,
    /// How many items of each claimed entry have come.
    arrivals: Mutex<HashMap<EntryId, usize>>,
}

impl NodeState<'_> {
    pub fn new(run: &Run, step: &Step, setting: &Setting, tallies: Arc<[Tally]>, index: usize) -> Self {
        let after =
            |prefix: &str| if prefix.is_empty() { step.id.clone() } else { Text::from(format!("{prefix}{}", step.id)) };
        let label = after(&setting.label);
        let caller = Caller {
            path: after(&setting.path),
            flows: setting.flows.clone(),
            timeout: step.common.timeout.map(|timeout| timeout.0),
            retries: step.common.retries.unwrap_or(setting.retries),
            pace: step
                .common
                .rate
                .map(|rate| run.paces.lock().entry(label.clone()).or_insert_with(|| Pace::new(rate.0).into()).clone()),
            approval: setting.approval.max(match &step.work {
                _ if !step.common.approve => Approval::None,
                Work::Each(node) if node.effect() == Effect::Read => Approval::All,
                _ => Approval::Writes,
            }),
            // Going through the batches again after each wait would take longer and longer.
            patience: if step.is_in_batches { PATIENCE_OF_A_PERSON } else { run.options.patience },
            writes: setting.writes.as_ref().unwrap_or(&tallies[index].writes).clone(),
            stop: setting.stop.clone(),
            label,
        };
        Self { caller, tallies, index, kept: Mutex::default(), groups: Mutex::default(), arrivals: Mutex::default() }
    }

    pub fn tally(&self) -> parking_lot::MutexGuard<'_, NodeReport> {
        self.tallies[self.index].report.lock()
    }

    pub fn report(&self, mask: impl Fn(&Value) -> Value) -> NodeReport {
        let mut report = self.tallies[self.index].snapshot();
        for (port, kept) in report.ports.iter_mut().zip(self.kept.lock().iter()) {
            port.items = kept.list.iter().map(|item| mask(&item.value)).collect();
        }
        report
    }
}

#[derive(Clone, Copy)]
pub(super) struct NodeRun<'f, 'r> {
    pub frame: &'f Frame<'r>,
    pub index: usize,
    pub step: &'r Step,
    pub state: &'f NodeState<'r>,
}

/// Why an item did not get through a node. The cause may lie in a sub-flow.
pub(super) struct Setback {
    pub halt: Halt,
    pub inner_node: Option<Text>,
}

impl From<Halt> for Setback {
    fn from(halt: Halt) -> Self {
        Self { halt, inner_node: None }
    }
}

impl<'f, 'r> NodeRun<'f, 'r> {
    pub fn new(frame: &'f Frame<'r>, index: usize) -> Self {
        Self { frame, index, step: &frame.plan.steps[index], state: &frame.nodes[index] }
    }

    /// The items for each port, or `None` from a node that waits for more batches.
    pub async fn work(self, input: Items, is_last: bool) -> Option<Vec<Items>> {
        let mut ports = vec![input.emptied(); self.step.ports.len()];
        if input.is_unsettled {
            self.frame.leave_unfinished(&input.list, false);
            return Some(ports);
        }
        let (first, has_started) = {
            let mut tally = self.state.tally();
            let first = tally.received;
            tally.received += input.list.len();
            if tally.state == State::Pending && !input.list.is_empty() && !self.frame.is_stopping() {
                tally.state = State::Running;
            }
            (first, tally.state != State::Pending)
        };
        match &self.step.work {
            _ if self.frame.is_stopping() && !has_started && !input.list.is_empty() => {
                self.frame.leave_unfinished(&input.list, false);
                self.frame.stop(&self.state.caller.label, Halt::Stopped);
                return Some(vec![Items { is_unsettled: true, ..Items::default() }; ports.len()]);
            }
            Work::Pure(node) => self.apply(&**node, &input, first, &mut ports),
            Work::Gathering(node) => {
                self.gather(&**node, &input, first, &mut ports);
                if !is_last && self.step.work.spans_batches() {
                    self.state.groups.lock().hold_back(ports);
                    return None;
                }
                self.finish_groups(&**node, is_last, &mut ports).await;
            }
            _ => self.each_item(&input, first, &mut ports).await,
        }
        self.hand_on(&mut ports);
        if is_last {
            self.settle(input.lacks_from.as_ref(), &ports);
        }
        Some(ports)
    }

    fn apply(self, node: &dyn Pure, input: &Items, first: usize, ports: &mut [Items]) {
        let items = self.items_value(&input.list, input.lacks_from.as_ref());
        let mut output = Output::default();
        without_hogging(input.list.iter().zip(first..), |(item, number)| {
            let result = if self.frame.is_stopping() {
                Err(Halt::Stopped)
            } else {
                node.apply(&Context::new(self, item, number, &items, Vec::new()), &mut output)
            };
            match result {
                Ok(()) => give(item, &mut output, ports),
                Err(halt) => {
                    output.0.clear();
                    self.set_back(std::slice::from_ref(item), Some(number), halt.into(), ports);
                }
            }
        });
        self.state.tally().done += input.list.len();
    }

    /// What expressions see as `items`. With some missing, anything said of all of them would be invented.
    pub fn items_value(self, items: &[Item], lacks_from: Option<&Text>) -> Value {
        match lacks_from {
            _ if !self.step.reads_items => Value::Null,
            Some(node) => Value::unknown(format!("the items of {node}")),
            None => Value::List(items.iter().map(|item| item.value.clone()).collect()),
        }
    }

    /// Call it once for each item, in order: that is what makes a mark the same in every run.
    pub fn marks_for(self, item: &Item) -> Vec<Mark> {
        let mark = |claim: &super::Claimed| {
            let mut arrivals = self.state.arrivals.lock();
            let arrival = arrivals.entry(claim.entry).or_default();
            *arrival += 1;
            Mark { entry: claim.entry, slot: format!("{}{}#{arrival}", claim.entered_by, self.step.id).into() }
        };
        item.claims().iter().map(mark).collect()
    }

    /// Applies `on_error` to one item, numbered, or to a group.
    pub fn set_back(self, items: &[Item], number: Option<usize>, setback: Setback, ports: &mut [Items]) {
        let Setback { halt, inner_node } = setback;
        let (run, label) = (self.frame.run, &self.state.caller.label);
        let node = inner_node.as_ref().unwrap_or(label);
        let located = |cause: &str, what_happened: &str| match (number, items) {
            (Some(number), [item]) if inner_node.is_none() => {
                format!(
                    "{cause}; {what_happened} item {}{}",
                    number + 1,
                    preview(&run.gate.secrets().mask_value(&item.value))
                )
            }
            (Some(number), _) => format!("{cause}; {what_happened} item {} of `{label}`", number + 1),
            (None, _) => format!("{cause}; {what_happened} {}", count(items.len(), "item")),
        };
        let (state, halt) = match (halt, self.step.common.on_error) {
            (Halt::Blocked(why), _) => {
                run.blocked.add(label, || why);
                ports.iter_mut().for_each(|port| _ = port.lacks_from.get_or_insert_with(|| label.clone()));
                self.state.tally().state = State::Blocked;
                return;
            }
            (Halt::Skipped, _) => return run.warnings.add(label, || located("its write was uncertain", "skipped")),
            (Halt::Failed(failure), OnError::Skip) => {
                return run.warnings.add(label, || located(&failure.message, "skipped"));
            }
            (Halt::Failed(failure), OnError::Route) => {
                if !self.step.is_last() && self.step.consumers.last().is_some_and(Vec::is_empty) {
                    run.warnings
                        .add(label, || located(&failure.message, "nothing is wired to the port `error`, which got"));
                }
                let message = run.gate.secrets().mask(&failure.message).into_owned();
                let error = Value::from(Object::from_iter([
                    ("node", node.clone().into()),
                    ("message", message.into()),
                    ("status", failure.status.into()),
                ]));
                let failed =
                    items.iter().map(|item| item.child(item.value.with_field("error", error.clone()), Vec::new()));
                return ports[self.step.ports.len() - 1].list.extend(failed);
            }
            (Halt::Failed(failure), OnError::Stop) => (
                State::Failed,
                Halt::Failed(tadka_gate::Failure { message: located(&failure.message, "at"), ..failure }),
            ),
            (Halt::Uncertain(why), _) => (State::Failed, Halt::Uncertain(located(&why, "at"))),
            (halt @ Halt::Unrecorded(_), _) => (State::Failed, halt),
            (Halt::Stopped, _) => (State::Stopped, Halt::Stopped),
            (Halt::Suspended, _) => (State::Waiting, Halt::Suspended),
        };
        ports.iter_mut().for_each(|port| port.is_unsettled = true);
        self.frame.leave_unfinished(items, matches!(halt, Halt::Failed(_)));
        self.frame.stop(node, halt);
        let mut tally = self.state.tally();
        tally.state = if tally.state == State::Failed || (tally.state == State::Waiting && state == State::Stopped) {
            tally.state
        } else {
            state
        };
    }

    /// Stops the flow at once for a setback that will stop it, without waiting for earlier items to finish.
    pub fn heed(self, halt: &Halt, number: usize) {
        match halt {
            Halt::Failed(_) if self.step.common.on_error == OnError::Stop => {
                self.frame.run.loose_ends.lock().failed.push(Place {
                    node: self.state.caller.path.clone(),
                    item: number,
                    request: 0,
                });
            }
            Halt::Uncertain(_) | Halt::Unrecorded(_) => {}
            _ => return,
        }
        self.frame.stop_the_rest();
    }

    /// Counts the items, marks them as coming from here, and keeps those that are wanted later.
    pub fn hand_on(self, ports: &mut [Items]) {
        let (step, frame) = (self.step, self.frame);
        if let Some(most) = frame.run.options.most_items {
            ports.iter_mut().for_each(|port| port.list.truncate(most));
        }
        if self.index == frame.setting.start
            && frame.setting.flows.is_empty()
            && frame.run.options.is_poll
            && ports[0].list.is_empty()
        {
            ports.iter_mut().for_each(|port| port.is_dormant = true);
        }
        if step.is_looked_back_to {
            ports.iter_mut().flat_map(|port| &mut port.list).for_each(|item| item.remember_as(&step.id));
        }
        if self.index == frame.setting.start
            && let [only] = &ports[0].list[..]
        {
            _ = frame.only_trigger_item.set(only.value.clone());
        }
        for (counted, port) in self.state.tally().ports.iter_mut().zip(&*ports) {
            counted.count += port.list.len();
        }
        if step.is_last() || (frame.run.options.keeps_all_items && frame.setting.flows.is_empty()) {
            let is_streamed = (step.is_in_batches || step.work.gives_batches()) && !frame.setting.is_output_needed;
            let mut kept = self.state.kept.lock();
            kept.resize_with(ports.len(), Items::default);
            for (kept, port) in kept.iter_mut().zip(&*ports) {
                let room = if is_streamed { MOST_KEPT.saturating_sub(kept.list.len()) } else { usize::MAX };
                kept.list.extend(port.list.iter().take(room).cloned());
                kept.lacks_from = kept.lacks_from.take().or_else(|| port.lacks_from.clone());
            }
        }
    }

    fn settle(self, lacks_from: Option<&Text>, ports: &[Items]) {
        let (run, caller) = (self.frame.run, &self.state.caller);
        let mut tally = self.state.tally();
        let has_held = matches!(run.gate.mode(), Mode::Dry | Mode::Replay) && caller.writes.load(Ordering::Relaxed) > 0;
        tally.state = match (tally.state, lacks_from) {
            (State::Pending, _) if self.frame.is_stopping() => State::Pending,
            (State::Pending, Some(blocked)) => {
                run.blocked
                    .add(&caller.label, || format!("its items would come through `{blocked}`, which is blocked"));
                State::Blocked
            }
            (State::Pending, None) => State::Skipped,
            (State::Running, _) if self.step.common.disabled => State::Disabled,
            (State::Running, None) if ports.iter().any(|port| port.lacks_from.is_some()) => State::Blocked,
            (State::Running, _) if has_held => State::Held,
            (State::Running, _) => State::Done,
            (settled, _) => settled,
        };
    }
}

pub(super) fn give(parent: &Item, output: &mut Output, ports: &mut [Items]) {
    for given in output.0.drain(..) {
        ports[given.port].list.push(parent.child(given.value, given.claims));
    }
}

/// Enough of an item to find it by.
fn preview(item: &Value) -> String {
    const LARGEST: u64 = 1_000_000;
    match item {
        Value::Object(fields) if fields.is_empty() => String::new(),
        _ if item.weight() > LARGEST => String::new(),
        _ => format!(" {}", shorten(&item.to_json(), 80)),
    }
}
