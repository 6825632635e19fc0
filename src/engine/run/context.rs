//! All that a node has while it works on an item: the item's scope, and the gate.

use chrono::{DateTime, Utc};
use tadka_flow::{FilledPath, Limits, Text, Value};
use tadka_gate::{Call, Claim, Entry, Gate, Halt, Located, Mark, Reply, Request, Sent};

use super::frame::Frame;
use super::item::{Ancestor, Claimed, Item};
use super::node_run::{NodeRun, give};
use crate::node::Given;
use crate::{Output, Result};

/// Pass it to a template or an expression as its scope.
pub struct Context<'a> {
    frame: &'a dyn AnyFrame,
    index: usize,
    item: &'a Item,
    items: &'a Value,
    lacks_from: Option<&'a Text>,
    call: Call<'a>,
}

/// Hides the frame's own lifetime, which nodes have no use for.
trait AnyFrame: Sync {
    fn run(&self) -> &super::Run;
    fn plan(&self) -> &crate::Plan;
    fn only_trigger_item(&self) -> Option<&Value>;
    fn give_batch<'a>(&'a self, index: usize, parent: &'a Item, rows: Output) -> futures::future::BoxFuture<'a, ()>;
}

impl AnyFrame for Frame<'_> {
    fn run(&self) -> &super::Run {
        self.run
    }

    fn plan(&self) -> &crate::Plan {
        self.plan
    }

    fn only_trigger_item(&self) -> Option<&Value> {
        self.only_trigger_item.get()
    }

    fn give_batch<'a>(
        &'a self,
        index: usize,
        parent: &'a Item,
        mut rows: Output,
    ) -> futures::future::BoxFuture<'a, ()> {
        let node = NodeRun::new(self, index);
        let mut ports = node.empty_ports(None);
        give(parent, &mut rows, &mut ports);
        node.hand_on(&mut ports);
        Box::pin(self.run_batch(index, ports))
    }
}

impl<'a> Context<'a> {
    pub(super) fn new(
        node: NodeRun<'a, '_>,
        item: &'a Item,
        number: usize,
        items: &'a Value,
        marks: Vec<Mark>,
    ) -> Self {
        Self {
            frame: node.frame,
            index: node.index,
            item,
            items,
            lacks_from: None,
            call: Call::new(&node.state.caller, number, marks),
        }
    }

    pub(super) fn lacking(self, lacks_from: Option<&'a Text>) -> Self {
        Self { lacks_from, ..self }
    }

    pub fn item(&self) -> &Value {
        &self.item.value
    }

    /// The item's place in the node's input, from 0.
    pub fn item_number(&self) -> usize {
        self.call.item()
    }

    /// In a dry run: whether a setting has been filled with something unknown.
    pub fn has_met_unknown(&self) -> bool {
        self.call.unknown().is_some()
    }

    /// When the run began. A resumed run keeps it.
    pub fn now(&self) -> DateTime<Utc> {
        self.frame.run().now
    }

    /// In a dry run: the blocked node that a real run might have got more of this group's items from.
    pub fn lacks_from(&self) -> Option<&Text> {
        self.lacks_from
    }

    pub fn locate(&self, path: &FilledPath) -> Result<Located> {
        Ok(Located::new(&self.frame.plan().folder, path)?)
    }

    pub async fn send<R: Request>(&self, request: &R) -> Result<Sent<R::Head>> {
        self.gate().send(&self.call, request).await
    }

    pub async fn read<R: Request>(&self, request: &R) -> Result<Reply<R::Head>> {
        self.gate().read(&self.call, request).await
    }

    /// The item plus `field`: what `value` makes of the reply, or unknown if the write is held.
    pub fn item_with<Head>(
        &self,
        field: &str,
        sent: Sent<Head>,
        value: impl FnOnce(Reply<Head>) -> Result<Value>,
    ) -> Result<Output> {
        let value = match sent {
            Sent::Done(reply) => value(reply)?,
            Sent::Held => Value::unknown(format!("the {field} of {}", self.call.caller.label)),
        };
        Ok(self.item().with_field(field, value).into())
    }

    /// Waits until the time that `deadline` gives for the present.
    pub async fn wait(&self, deadline: impl FnOnce(DateTime<Utc>) -> DateTime<Utc>) -> Result<()> {
        self.gate().wait(&self.call, deadline).await
    }

    /// Holds other nodes back from the file until it is dropped.
    pub async fn take_turn_at(&self, file: &Located) -> impl Drop + use<> {
        self.gate().take_turn_at(&file.path).await
    }

    /// The entries that this node has not handled in any run. Each is seen once all that comes of it has finished.
    pub async fn only_new(&self, oldest_first: Vec<Entry>) -> Result<Output> {
        let plan = self.frame.plan();
        let claim = Claim { flow: plan.id.clone(), node: plan.steps[self.index].id.to_string(), offered: oldest_first };
        let claimed = self.gate().claim(&self.call, claim).await?;
        claimed.remarks.into_iter().for_each(|remark| self.warn(remark));
        let given =
            |(entry, value)| Given { port: 0, value, claims: vec![Claimed { entry, entered_by: Text::default() }] };
        Ok(Output(claimed.taken.into_iter().map(given).collect()))
    }

    /// Runs what follows this node on these rows, for a node that `gives_batches`.
    pub async fn give_batch(&self, rows: Vec<Value>) -> Result<()> {
        self.frame.give_batch(self.index, self.item, Output::from_iter(rows)).await;
        tokio::task::yield_now().await;
        if self.call.caller.stop.is_cancelled() { Err(Halt::Stopped) } else { Ok(()) }
    }

    /// Tells the user of something that went wrong without failing the item.
    pub fn warn(&self, message: String) {
        self.frame.run().warnings.add(&self.call.caller.label, || message);
    }

    /// The text with each secret replaced by its name, for anything that is kept or cut short.
    pub fn mask(&self, text: &str) -> String {
        self.gate().secrets().mask(text).into_owned()
    }

    /// For long work with no waiting in it, such as parsing.
    pub fn compute<R>(&self, bytes: u64, work: impl FnOnce() -> R) -> R {
        const QUICK_BYTES: u64 = 200_000;
        if bytes < QUICK_BYTES { work() } else { tadka_gate::blocking(work) }
    }

    fn gate(&self) -> &Gate {
        &self.frame.run().gate
    }

    fn look_back(&self, node: &str, written: &str) -> Result<Value, String> {
        match self.item.ancestor(node) {
            None => Ok(Value::Null),
            Some(Ancestor::One(value)) => Ok(Value::clone(value)),
            Some(Ancestor::Several) => Err(format!(
                "`{written}` could be any of several items, since this one was made from many; copy what you need into them earlier, with `set`"
            )),
        }
    }
}

impl tadka_flow::Context for Context<'_> {
    fn item(&self) -> &Value {
        &self.item.value
    }

    fn items(&self) -> Value {
        self.items.clone()
    }

    fn ancestor(&self, node: &str) -> Result<Value, String> {
        self.look_back(node, &format!("nodes.{node}"))
    }

    fn trigger(&self) -> Result<Value, String> {
        let plan = self.frame.plan();
        self.frame
            .only_trigger_item()
            .cloned()
            .map_or_else(|| self.look_back(&plan.steps[plan.start].id, "trigger"), Ok)
    }

    fn now(&self) -> Value {
        self.frame.run().now_text.clone()
    }

    fn secret(&self, name: &str) -> Value {
        self.gate().secrets().value(name).into()
    }

    fn limits(&self) -> Limits {
        let usual = Limits::for_items(if let Value::List(items) = self.items { items.len() } else { 0 });
        Limits { time: self.call.caller.timeout.unwrap_or(usual.time), ..usual }
    }

    fn note_unknown(&self, origin: &Text) {
        self.call.note_unknown(origin);
    }

    fn run_slow(&self, work: &mut dyn FnMut()) {
        tadka_gate::blocking(work);
    }
}
