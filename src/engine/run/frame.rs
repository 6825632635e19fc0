//! One flow at work: the outermost, or a sub-flow for one item.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tadka_flow::{Text, Value};
use tadka_gate::{Approval, Halt, Mode};
use tokio_util::sync::CancellationToken;

use super::item::{Item, Items, Ports};
use super::node_run::{NodeRun, NodeState};
use super::progress::Tallies;
use super::{Control, Run, Stop};
use crate::Plan;
use crate::node::Work;

/// How many ready nodes are looked over at each step, which must not grow with the flow.
const FEW: usize = 4;

/// Where a flow stands within the run, and what it inherits.
pub(super) struct Setting {
    /// Put before its nodes' ids in reports.
    pub label: String,
    /// Put before them in the journal.
    pub path: String,
    pub flows: Arc<[String]>,
    pub stop: CancellationToken,
    /// The node that gets the input.
    pub start: usize,
    pub retries: u32,
    pub approval: Approval,
    /// The count of the outermost flow's node that this flow works for.
    pub writes: Option<Arc<AtomicUsize>>,
    /// Another node needs all of this flow's output.
    pub is_output_needed: bool,
}

impl Setting {
    pub fn outermost(start: usize, control: &Control) -> Self {
        Self {
            label: String::new(),
            path: String::new(),
            flows: Arc::default(),
            stop: control.stop.child_token(),
            start,
            retries: 0,
            approval: Approval::None,
            writes: None,
            is_output_needed: false,
        }
    }
}

pub(super) struct Frame<'r> {
    pub run: &'r Run,
    pub plan: &'r Plan,
    pub setting: Setting,
    pub nodes: Vec<NodeState<'r>>,
    pub tallies: Tallies,
    /// The trigger's item, where it gave exactly one.
    pub only_trigger_item: OnceLock<Value>,
    stopped_by: Mutex<Option<Stop>>,
}

/// What a node has got so far, wire by wire.
struct Inbox {
    wires: Vec<Items>,
    awaited: usize,
}

impl<'r> Frame<'r> {
    pub fn new(run: &'r Run, plan: &'r Plan, setting: Setting, tallies: Tallies) -> Self {
        let nodes = plan.steps.iter().map(|_| NodeState::default()).collect();
        Self { run, plan, setting, nodes, tallies, only_trigger_item: OnceLock::new(), stopped_by: Mutex::default() }
    }

    pub async fn run(&self, input: Vec<Item>) {
        let mut input = Some(input);
        let unwired = (0..self.nodes.len()).filter(|&node| self.plan.steps[node].wires.is_empty());
        let ready = unwired.map(|node| {
            let list = input.take_if(|_| node == self.setting.start);
            (node, Items { is_dormant: list.is_none(), list: list.unwrap_or_default(), ..Items::default() })
        });
        self.pass(ready.collect(), HashMap::new(), true).await;
    }

    /// Runs what follows `reader` on one batch of its items, and says whether all of it settled.
    pub async fn run_batch(&self, reader: usize, ports: Ports) -> bool {
        let (mut ready, mut inboxes) = (Vec::new(), HashMap::new());
        self.deliver(reader, ports, &mut inboxes, &mut ready);
        self.pass(ready, inboxes, false).await
    }

    /// In the last pass every node settles. In an earlier one, a node that spans the batches only takes its items in.
    fn pass(
        &self,
        mut ready: Vec<(usize, Items)>,
        mut inboxes: HashMap<usize, Inbox>,
        is_last: bool,
    ) -> BoxFuture<'_, bool> {
        async move {
            let mut working = FuturesUnordered::new();
            let mut is_settled = true;
            loop {
                // While no other branch is under way, nodes that only compute need no future.
                while working.is_empty()
                    && ready.len() <= FEW
                    && ready.iter().all(|(node, _)| matches!(self.plan.steps[*node].work, Work::Pure(_)))
                    && let Some((node, input)) = ready.pop()
                    && let Work::Pure(pure) = &self.plan.steps[node].work
                {
                    let ports = NodeRun::new(self, node).work_at_once(&**pure, input, is_last);
                    is_settled &= !ports[0].is_unsettled;
                    self.deliver(node, ports, &mut inboxes, &mut ready);
                }
                if ready.is_empty() && working.is_empty() {
                    return is_settled;
                }
                working.extend(
                    ready.drain(..).map(|(node, input)| async move {
                        (node, NodeRun::new(self, node).work(input, is_last).await)
                    }),
                );
                match working.next().await {
                    Some((node, Some(ports))) => {
                        is_settled &= !ports[0].is_unsettled;
                        self.deliver(node, ports, &mut inboxes, &mut ready);
                    }
                    Some((_, None)) => {}
                    None => return is_settled,
                }
            }
        }
        .boxed()
    }

    fn deliver(&self, node: usize, ports: Ports, inboxes: &mut HashMap<usize, Inbox>, ready: &mut Vec<(usize, Items)>) {
        for (items, consumers) in ports.into_iter().zip(&self.plan.steps[node].consumers) {
            for (&(consumer, wire), items) in consumers.iter().zip(std::iter::repeat_n(items, consumers.len())) {
                let wires = self.plan.steps[consumer].wires.len();
                if wires == 1 {
                    ready.push((consumer, items));
                    continue;
                }
                let inbox = inboxes
                    .entry(consumer)
                    .or_insert_with(|| Inbox { wires: vec![Items::default(); wires], awaited: wires });
                inbox.wires[wire] = items;
                inbox.awaited -= 1;
                if inbox.awaited == 0 {
                    let mut joined = Items { is_dormant: true, ..Items::default() };
                    inbox.wires.drain(..).for_each(|items| joined.join(items));
                    ready.push((consumer, joined));
                }
            }
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.setting.stop.is_cancelled()
    }

    /// Keeps the gravest reason: the user must hear of an uncertain write even if something else failed first.
    pub fn stop(&self, node: &Text, halt: Halt) {
        let gravity = |halt: &Halt| match halt {
            Halt::Uncertain(_) => 4,
            Halt::Unrecorded(_) => 3,
            Halt::Failed(_) => 2,
            Halt::Suspended => 0,
            _ => 1,
        };
        if !matches!(halt, Halt::Suspended) {
            self.stop_the_rest();
        }
        let mut stopped_by = self.stopped_by.lock();
        if stopped_by.as_ref().is_none_or(|earlier| gravity(&halt) > gravity(&earlier.halt)) {
            *stopped_by = Some(Stop { node: node.to_string(), halt });
        }
    }

    /// A recount follows each branch as far as its records go, since they end in another order than they did.
    pub fn stop_the_rest(&self) {
        if self.run.gate.mode() != Mode::Recount {
            self.setting.stop.cancel();
        }
    }

    pub fn take_stop(&self) -> Option<Stop> {
        self.stopped_by.lock().take()
    }

    /// Notes that the entries behind these items did not get to the end, so that they come again.
    pub fn leave_unfinished(&self, items: &[Item], has_failed: bool) {
        // The items split from one digest all share its list of entries.
        let claims =
            || items.chunk_by(|a, b| std::ptr::eq(a.claims(), b.claims())).flat_map(|alike| alike[0].own_claims());
        // When a digest of several entries fails, none of them is to blame.
        let has_failed =
            has_failed && claims().next().is_some_and(|first| claims().all(|claim| claim.entry == first.entry));
        for claim in claims() {
            *self.run.loose_ends.lock().entries.entry(claim.entry).or_default() |= has_failed;
        }
    }
}
