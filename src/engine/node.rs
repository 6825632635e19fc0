//! What a node type implements. The engine and the gate apply the common settings, so a node has only its own job.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tadka_flow::{Family, JsonTemplate, MAIN_PORT, Role, Text, Uses, Value};

use crate::run::Claimed;
use crate::{Context, Effect, Result, Trigger};

/// A node type: its settings struct, whose doc comments are what users read.
pub trait Declaration: DeserializeOwned + JsonSchema + Sized + 'static {
    const NAME: &str;
    const FAMILY: Family;
    const ROLE: Role = Role::Step;
    const PORTS: &[&str] = &[MAIN_PORT];
    /// Settings that work, as TOML.
    const EXAMPLE: &str;

    /// Reports what the kinds of the settings cannot, such as two that exclude each other.
    fn check(&self, _: &mut Faults) {}

    fn behaviour(self) -> Behaviour;
}

pub struct Faults<'a> {
    /// What the node's expressions read.
    pub uses: &'a Uses,
    pub has_input: bool,
    pub(crate) found: Vec<(&'static str, String)>,
}

impl Faults<'_> {
    pub fn report(&mut self, setting: &'static str, message: impl Into<String>) {
        self.found.push((setting, message.into()));
    }

    /// Reports all but the first of the settings that are given, and says whether any is.
    pub fn at_most_one(&mut self, settings: &[(&'static str, bool)]) -> bool {
        let mut given = settings.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| *name);
        let Some(first) = given.next() else { return false };
        given.for_each(|other| self.report(other, format!("give `{first}` or `{other}`, not both")));
        true
    }

    /// For a setting where plain text can only be a forgotten `{{ }}`.
    pub fn needs_hole(&mut self, setting: &'static str, value: &JsonTemplate) {
        if let Some(text) = value.literal() {
            let path = if text.contains('.') || text == "item" { text.to_owned() } else { format!("item.{text}") };
            self.report(setting, format!("this is plain text; write `{{{{ {path} }}}}` to mean the value"));
        }
    }

    /// For a node that works on the whole list at once.
    pub fn refuse_item(&mut self, setting: &'static str) {
        if self.uses.item {
            self.report(setting, "there is no single `item` here; use `items`, as in `items[0]`");
        }
    }

    pub fn exactly_one(&mut self, settings: &[(&'static str, bool); 2]) {
        if !self.at_most_one(settings) {
            self.report(settings[0].0, format!("this node needs `{}` or `{}`", settings[0].0, settings[1].0));
        }
    }
}

/// The items that one incoming item gives.
#[derive(Default)]
pub struct Output(pub(crate) smallvec::SmallVec<Given, 1>);

pub(crate) struct Given {
    pub port: usize,
    pub value: Value,
    /// Entries claimed on the way, beyond those that the incoming item has.
    pub claims: Vec<Claimed>,
}

impl Output {
    #[inline]
    pub fn push(&mut self, value: Value) {
        self.push_to(0, value);
    }

    /// `port` counts along `Declaration::PORTS`.
    #[inline]
    pub fn push_to(&mut self, port: usize, value: Value) {
        self.0.push(Given { port, value, claims: Vec::new() });
    }
}

impl FromIterator<Value> for Output {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Self(values.into_iter().map(|value| Given { port: 0, value, claims: Vec::new() }).collect())
    }
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::from_iter([value])
    }
}

/// Works on each item alone and touches nothing outside.
pub trait Pure: Send + Sync + 'static {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()>;
}

/// Works on each item through the gate.
pub trait EachItem: Send + Sync + 'static {
    /// Reads overlap; writes go one at a time.
    fn effect(&self) -> Effect;

    /// Whether it gives its items through `Context::give_batch`.
    fn gives_batches(&self) -> bool {
        false
    }

    fn run(&self, cx: &Context) -> impl Future<Output = Result<Output>> + Send;
}

/// Gathers the items into groups, then works on each group as one.
pub trait Gathering: Send + Sync + 'static {
    type Group: Default + Send + Sync;
    const REACH: Reach;
    /// False if it has neither `group_of` nor `add`.
    const LOOKS_AT_EACH: bool = true;

    fn effect(&self) -> Effect {
        Effect::Read
    }

    /// Whether it works once even when no item reaches it.
    fn runs_on_nothing(&self) -> bool {
        false
    }

    fn group_of(&self, _: &Context) -> Result<Text> {
        Ok(Text::default())
    }

    /// An item that fails here is not part of the group.
    fn add(&self, _: &mut Self::Group, _: &Context) -> Result<()> {
        Ok(())
    }

    /// `cx` has the group as `items`, and the first of them as `item`.
    fn finish(&self, group: Self::Group, cx: &Context) -> impl Future<Output = Result<Gathered>> + Send;
}

/// How far a gathering node reaches when a file is read in batches.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It works on each batch.
    Batch,
    /// It spans the batches and needs none of their items once they are added.
    Stream,
    /// It spans the batches and needs every item.
    All,
}

pub enum Gathered {
    /// The items as they came.
    Same,
    /// The items at these positions.
    Reordered(Vec<usize>),
    New(Vec<Value>),
}

pub struct Behaviour {
    pub(crate) work: Work,
    pub(crate) trigger: Option<Trigger>,
    pub(crate) answers_webhook: bool,
    pub(crate) claims_entries: bool,
    pub(crate) waits: bool,
}

pub(crate) enum Work {
    Pure(Box<dyn Pure>),
    Each(Box<dyn AnyEachItem>),
    Gathering(Box<dyn AnyGathering>),
    /// The path as written, until the plan loads it.
    SubFlowAt(String),
    SubFlow(Arc<crate::Plan>),
}

impl Behaviour {
    fn of(work: Work) -> Self {
        Self { work, trigger: None, answers_webhook: false, claims_entries: false, waits: false }
    }

    /// Once its flow is enabled, runs start at this node when the trigger fires.
    pub fn fired_by(self, trigger: Option<Trigger>) -> Self {
        Self { trigger, ..self }
    }

    /// It calls `Context::respond`, so a webhook before it keeps its sender waiting.
    pub fn answering_webhook(self) -> Self {
        Self { answers_webhook: true, ..self }
    }

    /// It calls `Context::wait`, so a run through it must be on disk first.
    pub fn waiting(self) -> Self {
        Self { waits: true, ..self }
    }

    /// It calls `Context::only_new`, so enabling first notes what is there already.
    pub fn claiming_entries(self, claims_entries: bool) -> Self {
        Self { claims_entries, ..self }
    }

    pub fn pure(node: impl Pure) -> Self {
        Self::of(Work::Pure(Box::new(node)))
    }

    pub fn each_item(node: impl EachItem) -> Self {
        Self::of(Work::Each(Box::new(node)))
    }

    pub fn gathering(node: impl Gathering) -> Self {
        Self::of(Work::Gathering(Box::new(node)))
    }

    /// Runs the flow in that file once for each item.
    pub fn sub_flow(path: String) -> Self {
        Self::of(Work::SubFlowAt(path))
    }

    /// Gives each item as it came.
    pub fn pass_through() -> Self {
        struct PassThrough;
        impl Pure for PassThrough {
            fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
                output.push(cx.item().clone());
                Ok(())
            }
        }
        Self::pure(PassThrough)
    }
}

pub(crate) trait AnyEachItem: Send + Sync {
    fn effect(&self) -> Effect;
    fn gives_batches(&self) -> bool;
    fn run<'a>(&'a self, cx: &'a Context) -> BoxFuture<'a, Result<Output>>;
}

impl<T: EachItem> AnyEachItem for T {
    fn effect(&self) -> Effect {
        EachItem::effect(self)
    }

    fn gives_batches(&self) -> bool {
        EachItem::gives_batches(self)
    }

    fn run<'a>(&'a self, cx: &'a Context) -> BoxFuture<'a, Result<Output>> {
        EachItem::run(self, cx).boxed()
    }
}

pub(crate) trait AnyGathering: Send + Sync {
    fn reach(&self) -> Reach;
    fn looks_at_each(&self) -> bool;
    fn effect(&self) -> Effect;
    fn runs_on_nothing(&self) -> bool;
    fn group_of(&self, cx: &Context) -> Result<Text>;
    fn new_group(&self) -> Box<dyn AnyGroup<'_> + '_>;
}

pub(crate) trait AnyGroup<'node>: Send + Sync {
    fn add(&mut self, cx: &Context) -> Result<()>;
    fn finish<'a>(self: Box<Self>, cx: &'a Context) -> BoxFuture<'a, Result<Gathered>>
    where
        'node: 'a;
}

impl<T: Gathering> AnyGathering for T {
    fn looks_at_each(&self) -> bool {
        T::LOOKS_AT_EACH
    }

    fn reach(&self) -> Reach {
        T::REACH
    }

    fn effect(&self) -> Effect {
        Gathering::effect(self)
    }

    fn runs_on_nothing(&self) -> bool {
        Gathering::runs_on_nothing(self)
    }

    fn group_of(&self, cx: &Context) -> Result<Text> {
        Gathering::group_of(self, cx)
    }

    fn new_group(&self) -> Box<dyn AnyGroup<'_> + '_> {
        Box::new((self, T::Group::default()))
    }
}

impl<'node, T: Gathering> AnyGroup<'node> for (&'node T, T::Group) {
    fn add(&mut self, cx: &Context) -> Result<()> {
        self.0.add(&mut self.1, cx)
    }

    fn finish<'a>(self: Box<Self>, cx: &'a Context) -> BoxFuture<'a, Result<Gathered>>
    where
        'node: 'a,
    {
        self.0.finish(self.1, cx).boxed()
    }
}
