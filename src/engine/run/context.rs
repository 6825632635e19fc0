//! All that a node has while it works on an item: the item's scope, and the gate.

use std::sync::OnceLock;

use chrono::{DateTime, SecondsFormat, Utc};
use tadka_flow::{FilledPath, Limits, Text, Value};
use tadka_gate::{Call, Caller, Claim, Entry, Gate, Halt, Located, Mark, Mode, Offer, Reply, Request, Sent};

use super::frame::Frame;
use super::item::{AllItems, Ancestor, Claimed, Item, Items, Ports};
use super::node_run::{NodeRun, give};
use crate::node::Given;
use crate::{Answer, Output, Result};

/// Pass it to a template or an expression as its scope.
pub struct Context<'a> {
    frame: &'a dyn AnyFrame,
    index: usize,
    item: &'a Item,
    items: &'a AllItems<'a>,
    number: usize,
    /// Made when it is first needed, which for most items is never.
    call: OnceLock<Call<'a>>,
}

/// Hides the frame's own lifetime, which nodes have no use for.
trait AnyFrame: Sync {
    fn run(&self) -> &super::Run;
    fn plan(&self) -> &crate::Plan;
    fn start(&self) -> usize;
    fn caller(&self, index: usize) -> &Caller;
    fn only_trigger_item(&self) -> Option<&Value>;
    fn give_batch<'a>(&'a self, index: usize, parent: &'a Item, rows: Output) -> futures::future::BoxFuture<'a, bool>;
}

impl AnyFrame for Frame<'_> {
    fn run(&self) -> &super::Run {
        self.run
    }

    fn plan(&self) -> &crate::Plan {
        self.plan
    }

    fn caller(&self, index: usize) -> &Caller {
        NodeRun::new(self, index).caller()
    }

    fn start(&self) -> usize {
        self.setting.start
    }

    fn only_trigger_item(&self) -> Option<&Value> {
        self.only_trigger_item.get()
    }

    fn give_batch<'a>(
        &'a self,
        index: usize,
        parent: &'a Item,
        mut rows: Output,
    ) -> futures::future::BoxFuture<'a, bool> {
        let node = NodeRun::new(self, index);
        let mut ports = node.step.ports.iter().map(|_| Items::default()).collect::<Ports>();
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
        items: &'a AllItems<'a>,
        marks: Vec<Mark>,
    ) -> Self {
        Self {
            frame: node.frame,
            index: node.index,
            item,
            items,

            number,
            call: if marks.is_empty() { OnceLock::new() } else { Call::new(node.caller(), number, marks).into() },
        }
    }

    #[inline]
    pub fn item(&self) -> &Value {
        &self.item.value
    }

    /// The item's place in the node's input, from 0.
    pub fn item_number(&self) -> usize {
        self.number
    }

    /// In a dry run: whether a setting has been filled with something unknown.
    pub fn has_met_unknown(&self) -> bool {
        self.call.get().is_some_and(|call| call.unknown().is_some())
    }

    /// When the run began. A resumed run keeps it.
    pub fn now(&self) -> DateTime<Utc> {
        self.frame.run().now
    }

    /// In a dry run: the blocked node that a real run might have got more of this group's items from.
    pub fn lacks_from(&self) -> Option<&Text> {
        self.items.lacks_from
    }

    pub fn locate(&self, path: &FilledPath) -> Result<Located> {
        Ok(Located::new(&self.frame.plan().folder, path)?)
    }

    pub async fn send<R: Request>(&self, request: &R) -> Result<Sent<R::Head>> {
        self.gate().send(self.call(), request).await
    }

    pub async fn read<R: Request>(&self, request: &R) -> Result<Reply<R::Head>> {
        self.gate().read(self.call(), request).await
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
            Sent::Held => Value::unknown(format!("the {field} of {}", self.call().caller.label)),
        };
        Ok(self.item().with_field(field, value).into())
    }

    /// Waits until the time that `deadline` gives for the present.
    pub async fn wait(&self, deadline: impl FnOnce(DateTime<Utc>) -> DateTime<Utc>) -> Result<()> {
        self.gate().wait(self.call(), deadline).await
    }

    /// Holds other nodes back from the file until it is dropped.
    pub async fn take_turn_at(&self, file: &Located) -> impl Drop + use<> {
        self.gate().take_turn_at(&file.path).await
    }

    /// The entries that this node has not handled in any run. Each is seen once all that comes of it has finished.
    pub async fn only_new(&self, sources: Vec<Offer>, oldest_first: Vec<Entry>) -> Result<Output> {
        let plan = self.frame.plan();
        let claim = Claim {
            flow: plan.id.clone(),
            node: plan.steps[self.index].id.to_string(),
            entries: oldest_first,
            sources,
        };
        let claimed = self.gate().claim(self.call(), claim).await?;
        claimed.remarks.into_iter().for_each(|remark| self.warn(remark));
        let given =
            |(entry, value)| Given { port: 0, value, claims: vec![Claimed { entry, entered_by: Text::default() }] };
        Ok(Output(claimed.taken.into_iter().map(given).collect()))
    }

    /// Runs what follows this node on these rows, for a node that `gives_batches`.
    pub async fn give_batch(&self, rows: Vec<Value>) -> Result<()> {
        let is_settled = self.frame.give_batch(self.index, self.item, Output::from_iter(rows)).await;
        tokio::task::yield_now().await;
        match is_settled {
            _ if self.call().caller.stop.is_cancelled() => Err(Halt::Stopped),
            true => Ok(()),
            false => Err(Halt::Suspended),
        }
    }

    /// A preview looks at the first items alone, so a node can stop once it has given some.
    pub fn is_preview(&self) -> bool {
        self.frame.run().options.most_items.is_some()
    }

    /// The flow is being enabled, and whatever this node offers is noted and not sent.
    pub fn is_baseline(&self) -> bool {
        self.frame.run().options.is_baseline
    }

    /// What this node noted of the source, in `Offer::memo`, when it last claimed from it.
    pub async fn memo<T: Default + serde::de::DeserializeOwned>(&self, source: &str) -> Result<T> {
        let plan = self.frame.plan();
        let memo = self.gate().memo(plan.id.clone(), plan.steps[self.index].id.to_string(), source.to_owned()).await?;
        Ok(memo.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    /// Answers the webhook that started the run, if it is still waiting. The first answer counts.
    pub fn respond(&self, mut answer: Answer) {
        for text in answer.headers.iter_mut().map(|(_, value)| value).chain([&mut answer.body]) {
            if let std::borrow::Cow::Owned(masked) = self.gate().secrets().mask(text) {
                *text = masked;
            }
        }
        if let Some(sender) = self.frame.run().responder.lock().take() {
            _ = sender.send(answer);
        } else if self.gate().mode() == Mode::Dry && self.item_number() == 0 {
            self.warn(format!(
                "a sender would be answered {} {}",
                answer.status,
                tadka_flow::shorten(&answer.body, 2_000)
            ));
        }
    }

    /// Tells the user of something that went wrong without failing the item.
    pub fn warn(&self, message: String) {
        self.frame.run().warnings.add(&self.call().caller.label, || message);
    }

    /// The text with each secret replaced by its name, for anything that is kept or cut short.
    pub fn mask(&self, text: &str) -> String {
        self.gate().secrets().mask(text).into_owned()
    }

    fn call(&self) -> &Call<'a> {
        self.call.get_or_init(|| Call::new(self.frame.caller(self.index), self.number, Vec::new()))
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
    #[inline]
    fn item(&self) -> &Value {
        &self.item.value
    }

    fn items(&self) -> Value {
        self.items.value().clone()
    }

    fn ancestor(&self, node: &str) -> Result<Value, String> {
        self.look_back(node, &format!("nodes.{node}"))
    }

    fn trigger(&self) -> Result<Value, String> {
        let plan = self.frame.plan();
        self.frame
            .only_trigger_item()
            .cloned()
            .map_or_else(|| self.look_back(&plan.steps[self.frame.start()].id, "trigger"), Ok)
    }

    fn now(&self) -> Value {
        self.frame
            .run()
            .now_text
            .get_or_init(|| Context::now(self).to_rfc3339_opts(SecondsFormat::Secs, true).into())
            .clone()
    }

    fn secret(&self, name: &str) -> Value {
        // Only a past run can meet one that is not set.
        self.gate().secrets().value(name).map_or_else(|| format!("<secret {name}>").into(), Value::from)
    }

    fn limits(&self) -> Limits {
        let usual =
            Limits::for_items(if self.frame.plan().steps[self.index].reads_items { self.items.list.len() } else { 0 });
        Limits {
            time: self.frame.plan().steps[self.index].common.timeout.map_or(usual.time, |timeout| timeout.0),
            ..usual
        }
    }

    fn note_unknown(&self, origin: &Text) {
        self.call().note_unknown(origin);
    }

    fn is_stopping(&self) -> bool {
        self.call().caller.stop.is_cancelled()
    }

    fn run_slow(&self, work: &mut dyn FnMut()) {
        tadka_gate::blocking(|| self.frame.plan().slow_scripts.take_turn(work));
    }
}
