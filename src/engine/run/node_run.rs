//! What is done around every node's own work: counting, `on_error`, ancestors, and stopping.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tadka_flow::{NodeReport, NodeState as State, Object, OnError, Rate, Text, Value, count, shorten};
use tadka_gate::{Approval, Caller, Effect, EntryId, Halt, Mark, Mode, Pace, Place};

use super::frame::Frame;
use super::gather::Groups;
use super::item::{Item, Items, Ports};
use super::progress::Counts;
use super::{Detail, PATIENCE_OF_A_PERSON};
use crate::node::Work;
use crate::plan::Step;
use crate::{Output, Pure};

/// How many items of a file read in batches are kept for the report.
pub(super) const MOST_KEPT: usize = 10_000;

/// One node in one frame. It lasts across batches, and most nodes never need any of it.
#[derive(Default)]
pub(super) struct NodeState<'r> {
    caller: OnceLock<Box<Caller>>,
    /// By port, the items that the report or the calling flow wants.
    pub kept: Mutex<Vec<Items>>,
    pub groups: Mutex<Option<Box<Groups<'r>>>>,
    /// How many items of each claimed entry have come.
    arrivals: Mutex<BTreeMap<EntryId, usize>>,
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

    pub fn tally(self) -> parking_lot::MutexGuard<'f, Counts> {
        self.frame.tallies[self.index].counts.lock()
    }

    /// The node as the gate knows it.
    pub fn caller(self) -> &'f Caller {
        let (step, setting, run) = (self.step, &self.frame.setting, self.frame.run);
        self.state.caller.get_or_init(|| {
            let after = |prefix: &str| {
                if prefix.is_empty() { step.id.clone() } else { Text::from(format!("{prefix}{}", step.id)) }
            };
            let label = after(&setting.label);
            let pace =
                |rate: Rate| run.paces.lock().entry(label.clone()).or_insert_with(|| Pace::new(rate.0).into()).clone();
            Box::new(Caller {
                path: after(&setting.path),
                flows: setting.flows.clone(),
                timeout: step.common.timeout.map(|timeout| timeout.0),
                retries: step.common.retries.unwrap_or(setting.retries),
                pace: step.common.rate.map(pace),
                approval: setting.approval.max(match &step.work {
                    _ if !step.common.approve => Approval::None,
                    Work::Each(node) if node.effect() == Effect::Read => Approval::All,
                    _ => Approval::Writes,
                }),
                // Going through the batches again after each wait would take longer and longer.
                patience: if step.is_in_batches { PATIENCE_OF_A_PERSON } else { run.options.patience },
                writes: setting
                    .writes
                    .as_ref()
                    .unwrap_or_else(|| self.frame.tallies[self.index].writes.get_or_init(Arc::default))
                    .clone(),
                stop: setting.stop.clone(),
                label,
            })
        })
    }

    pub fn report(self) -> NodeReport {
        let mut report = self.frame.tallies[self.index].report(self.step);
        for (port, kept) in report.ports.iter_mut().zip(self.state.kept.lock().iter()) {
            port.items = kept.list.iter().map(|item| self.frame.run.gate.secrets().mask_value(&item.value)).collect();
        }
        report
    }

    /// The items for each port, or `None` from a node that waits for more batches.
    pub async fn work(self, mut input: Items, is_last: bool) -> Option<Ports> {
        let (first, mut ports) = match self.begin(&input) {
            ControlFlow::Continue(begun) => begun,
            ControlFlow::Break(unsettled) => return Some(unsettled),
        };
        match &self.step.work {
            Work::Pure(node) => self.apply(&**node, &input, first, &mut ports),
            Work::Gathering(node) => {
                self.gather(&**node, &mut input, first, &mut ports);
                if !is_last && self.step.work.spans_batches() {
                    self.state.groups.lock().get_or_insert_default().hold_back(ports);
                    return None;
                }
                self.finish_groups(&**node, is_last, &mut ports).await;
            }
            _ => self.each_item(&input, first, &mut ports).await,
        }
        Some(self.end(&input, ports, is_last))
    }

    /// As `work`, without the cost of a future, for a node that never waits.
    pub fn work_at_once(self, node: &dyn Pure, input: Items, is_last: bool) -> Ports {
        match self.begin(&input) {
            ControlFlow::Continue((first, mut ports)) => {
                self.apply(node, &input, first, &mut ports);
                self.end(&input, ports, is_last)
            }
            ControlFlow::Break(unsettled) => unsettled,
        }
    }

    /// The number of the first item and the empty ports; or, if the node must not start, what it gives instead.
    fn begin(self, input: &Items) -> ControlFlow<Ports, (usize, Ports)> {
        let mut ports: Ports = self.step.ports.iter().map(|_| input.emptied()).collect();
        let is_stopped = !input.list.is_empty() && self.frame.is_stopping();
        if input.is_unsettled || is_stopped {
            self.frame.leave_unfinished(&input.list, false);
            if !input.is_unsettled {
                self.frame.stop(&self.caller().label, Halt::Stopped);
            }
            ports.iter_mut().for_each(|port| port.is_unsettled = true);
            let mut tally = self.tally();
            if tally.state == State::Running {
                tally.state = State::Stopped;
            }
            // What earlier batches brought will not be finished either.
            self.state
                .groups
                .lock()
                .iter()
                .flat_map(|groups| groups.items())
                .for_each(|items| self.frame.leave_unfinished(items, false));
            return ControlFlow::Break(ports);
        }
        let mut tally = self.tally();
        let first = tally.received;
        tally.received += input.list.len();
        if tally.state == State::Pending && !input.list.is_empty() {
            tally.state = State::Running;
        }
        ControlFlow::Continue((first, ports))
    }

    fn end(self, input: &Items, mut ports: Ports, is_last: bool) -> Ports {
        self.hand_on(&mut ports);
        if is_last {
            self.settle(input.lacks_from.as_ref(), &ports);
        }
        ports
    }

    /// Call it once for each item, in order: that is what makes a mark the same in every run.
    pub fn marks_for(self, item: &Item) -> Vec<Mark> {
        let mark = |claim: &super::Claimed| {
            let mut arrivals = self.state.arrivals.lock();
            let arrival = arrivals.entry(claim.entry).or_default();
            *arrival += 1;
            Mark { entry: claim.entry, slot: format!("{}{}#{arrival}", claim.entered_by, self.step.id).into() }
        };
        item.markers().iter().map(mark).collect()
    }

    /// Applies `on_error` to one item, numbered, or to a group.
    pub fn set_back(self, items: &[Item], number: Option<usize>, setback: Setback, ports: &mut [Items]) {
        let Setback { halt, inner_node } = setback;
        let (run, label) = (self.frame.run, &self.caller().label);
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
                self.tally().state = State::Blocked;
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
        let mut tally = self.tally();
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
                    node: self.caller().path.clone(),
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
        let is_outermost = frame.setting.flows.is_empty();
        if is_outermost && frame.run.options.detail == Detail::Outcome {
            return;
        }
        ports.iter().enumerate().for_each(|(index, port)| self.tally().add_given(index, port.list.len()));
        if step.is_last() || (is_outermost && frame.run.options.detail == Detail::AllItems) {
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
        let run = self.frame.run;
        if run.options.detail == Detail::Outcome {
            return;
        }
        let has_written = self.state.caller.get().is_some_and(|caller| caller.writes.load(Ordering::Relaxed) > 0);
        let has_held = has_written && matches!(run.gate.mode(), Mode::Dry | Mode::Replay);
        let mut tally = self.tally();
        tally.state = match (tally.state, lacks_from) {
            (State::Pending, _) if self.frame.is_stopping() => State::Pending,
            (State::Pending, Some(blocked)) => {
                run.blocked.add(&self.caller().label, || {
                    format!("its items would come through `{blocked}`, which is blocked")
                });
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
