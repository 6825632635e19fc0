//! The engine's front door: check a flow, run it, resume a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, Utc};
use tadka_flow::{Catalogue, List, Object, Problem, Remark, Report, Status, Value};
use tadka_gate::{Clock, Gate, Journal, KeyPlace, Mode, SecretStore, Secrets, World};
use tokio::sync::oneshot;

use crate::prepared::{InUse, Prepared};
use crate::run::{Detail, Options, PATIENCE_OF_A_PERSON, Run};
use crate::store::history::local_time;
use crate::store::runs::{Ending, Kept, RunId};
use crate::store::{self, Purpose, RunJournal, Steps, Store};
use crate::{Answer, Control, Registry, Sources, Trigger};

pub struct Engine {
    pub(crate) registry: Registry,
    pub(crate) world: Arc<World>,
    pub(crate) store: Arc<Store>,
    pub(crate) in_use: InUse,
    secrets: SecretStore,
}

#[derive(Clone, Debug)]
pub struct RunOptions {
    pub is_dry: bool,
    /// A list is several items, and nothing is one empty object.
    pub input: Option<Value>,
    /// Do not take up an interrupted run, and try entries that were set aside again.
    pub is_fresh: bool,
    /// Report the items of every node, not only of the last ones.
    pub with_all_items: bool,
}

/// The user's word to a run that has stopped for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Resend,
    Skip,
    Approve,
}

/// Why a flow was not started on.
#[derive(Debug)]
pub enum Refusal {
    Problems(Vec<Problem>),
    Other(String),
}

/// One going-through of a flow.
pub(crate) struct Job {
    pub prepared: Arc<Prepared>,
    pub secrets: Arc<Secrets>,
    pub input: List,
    pub now: DateTime<Utc>,
    pub purpose: Purpose,
    pub options: Options,
    pub responder: Option<oneshot::Sender<Answer>>,
}

pub(crate) struct Finished {
    pub report: Report,
    /// Still there if no node answered.
    pub responder: Option<oneshot::Sender<Answer>>,
    /// False if the run's end could not be written, so that it still counts as running.
    pub is_recorded: bool,
    /// Of a run that is to be recorded afterwards: its steps and its end.
    pub unrecorded: Option<(Steps, Ending)>,
}

impl RunOptions {
    pub fn dry() -> Self {
        Self { is_dry: true, input: None, is_fresh: false, with_all_items: false }
    }
}

impl Job {
    /// From the trigger that fired, or else from where a run by hand starts.
    pub fn new(
        prepared: Arc<Prepared>,
        secrets: Arc<Secrets>,
        trigger: Option<usize>,
        input: List,
        now: DateTime<Utc>,
        purpose: Purpose,
    ) -> Self {
        let is_poll =
            trigger.is_some_and(|node| prepared.plan.steps[node].trigger.as_ref().is_some_and(Trigger::is_poll));
        let options = Options {
            start: trigger.unwrap_or(prepared.plan.start),
            detail: Detail::LastItems,
            most_items: None,
            is_baseline: matches!(purpose, Purpose::Baseline),
            is_poll,
            patience: PATIENCE_OF_A_PERSON,
        };
        Self { prepared, secrets, input, now, purpose, options, responder: None }
    }

    /// A recorded run, under its own flow or another version of it.
    pub fn again(
        kept: &Kept,
        prepared: Arc<Prepared>,
        secrets: Arc<Secrets>,
        purpose: Purpose,
    ) -> Result<Self, String> {
        let input = serde_json::from_slice(&secrets.unseal(&kept.sealed_input)?)
            .map_err(|error| format!("the run's input is damaged: {error}"))?;
        let trigger = kept.trigger.as_ref().map(|id| {
            prepared
                .plan
                .node_called(id)
                .ok_or_else(|| format!("the run started at `{id}`, and the flow has no such node now"))
        });
        let trigger = trigger.transpose()?;
        Ok(Self::new(prepared, secrets, trigger, input, kept.started, purpose))
    }

    pub fn keeping_all_items(mut self, keeps_all_items: bool) -> Self {
        self.options.detail = if keeps_all_items { Detail::AllItems } else { Detail::LastItems };
        self
    }
}

pub(crate) fn items_of(input: Option<Value>) -> List {
    match input {
        Some(Value::List(items)) => items,
        one => vec![one.unwrap_or_else(|| Object::default().into())].into(),
    }
}

impl Engine {
    /// `home` is the folder for runs, state and secrets. Nothing is put there until it has to be.
    pub fn new(registry: Registry, home: PathBuf, key_place: KeyPlace) -> Self {
        Self {
            registry,
            world: Arc::default(),
            store: Store::new(home.clone()),
            in_use: InUse::default(),
            secrets: SecretStore::new(home, key_place),
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.registry.catalogue()
    }

    pub fn secrets(&self) -> &SecretStore {
        &self.secrets
    }

    pub fn clock(&self) -> &Clock {
        &self.world.clock
    }

    /// Differs after any process has changed a run or an enabled flow.
    pub fn stamp(&self) -> impl PartialEq + use<> {
        self.store.stamp()
    }

    pub fn check(&self, mut sources: Sources) -> Vec<Problem> {
        crate::Plan::load(&self.registry, &mut sources).err().unwrap_or_default()
    }

    pub async fn run(&self, sources: Sources, options: RunOptions, control: &Control) -> Result<Report, Refusal> {
        let RunOptions { is_dry, input, is_fresh, with_all_items } = options;
        let (prepared, input) = (self.prepare(sources)?, items_of(input));
        let not_started = |error| Report { error: Some(error), ..Report::empty(Status::Failed, is_dry) };
        let secrets = match prepared.secrets(&self.secrets) {
            Ok(secrets) => secrets,
            Err(missing) => return Ok(not_started(missing)),
        };
        let attempt = async {
            let (mut now, mut purpose, mut resumed) = (self.clock().now(), Purpose::Dry { is_fresh }, None);
            if !is_dry {
                let begun =
                    self.store.begin_by_hand(prepared.clone(), secrets.clone(), input.clone(), now, is_fresh).await?;
                (now, resumed) = (begun.started, begun.is_resumed.then_some(begun.id));
                purpose = Purpose::Live { run: begun.id, is_resumed: begun.is_resumed, is_fresh, is_triggered: false };
            }
            let job = Job::new(prepared, secrets, None, input, now, purpose).keeping_all_items(with_all_items);
            let mut report = self.execute(job, control).await?.report;
            report.warnings.extend(resumed.map(|id| {
                Remark::of_run(format!("this went on with run {id}, and repeated none of its finished writes"))
            }));
            Ok(report)
        };
        Ok(attempt.await.unwrap_or_else(|why: String| not_started(Remark::of_run(why))))
    }

    /// Goes on with a run that stopped, under the flow as it was then.
    pub async fn resume(&self, run: &str, resolution: Option<Resolution>, control: &Control) -> Result<Report, String> {
        let id = run_id(run)?;
        let job = self.job_to_resume(id).await?.keeping_all_items(true);
        self.store.resume(id, resolution).await?;
        Ok(self.execute(job, control).await?.report)
    }

    pub(crate) async fn job_to_resume(&self, run: RunId) -> Result<Job, String> {
        let kept = self.store.kept(run).await?;
        let prepared = self.restore(&kept.snapshot)?;
        let secrets = prepared.secrets(&self.secrets).map_err(|missing| missing.message)?;
        Job::again(
            &kept,
            prepared,
            secrets,
            Purpose::Live { run, is_resumed: true, is_fresh: false, is_triggered: kept.trigger.is_some() },
        )
    }

    /// Gives up a run that is not at work, and the entries that it had claimed.
    pub async fn cancel(&self, run: &str) -> Result<(), String> {
        self.store.cancel(run_id(run)?, false).await
    }

    /// As `cancel`, for a run that waits for approval.
    pub async fn deny(&self, run: &str) -> Result<(), String> {
        self.store.cancel(run_id(run)?, true).await
    }

    /// Makes stored state follow a flow to a new id, and its nodes to theirs.
    pub async fn carry_state(&self, from: String, to: String, renamed: Vec<(String, String)>) -> Result<(), String> {
        store::carry_state(&self.store, from, to, renamed).await
    }

    pub(crate) async fn execute(&self, job: Job, control: &Control) -> Result<Finished, String> {
        let Job { prepared, secrets, input, now, purpose, options, responder } = job;
        let (stopwatch, mode) = (Instant::now(), purpose.mode());
        let journal = Arc::new(RunJournal::open(self.store.clone(), secrets.clone(), purpose).await?);
        let run = Run::new(Gate::new(mode, self.world.clone(), secrets, journal.clone()), now, options);
        *run.responder.lock() = responder;
        let mut outcome = run.execute(&prepared.plan, &input, control).await;
        let log = run.gate.take_log();
        let is_waiting = outcome.status == Status::Waiting;
        let wakes = log.wakes.filter(|_| is_waiting);
        let (mut is_recorded, mut unrecorded) = (true, None);
        let (error, loose_ends, needs_approval) =
            (outcome.error.clone(), Some(outcome.loose_ends), is_waiting && log.needs_approval);
        let mut ending = Ending {
            status: outcome.status,
            error,
            loose_ends,
            wakes,
            needs_approval,
            found_nothing: false,
            at: self.clock().now(),
        };
        if matches!(purpose, Purpose::Afterwards) {
            unrecorded = Some((std::mem::take(&mut *journal.unrecorded.lock()), ending));
        } else if let Some(id) = purpose.run() {
            // Entries count as seen only if every record of the run was kept.
            let steps_kept = journal.sync().await;
            if steps_kept.is_err() {
                ending.status = Status::Interrupted;
            }
            ending.found_nothing = options.is_poll
                && outcome.nodes[options.start].given() == 0
                && matches!(ending.status, Status::Ok | Status::Failed);
            let ended = self.store.end(id, ending).await;
            is_recorded = ended.is_ok();
            if let Err(why) = steps_kept.and(ended) {
                outcome.status = Status::Failed;
                outcome.error.get_or_insert(Remark::of_run(why));
            }
        }
        let report = Report {
            id: purpose.run().map_or_else(|| "dry".into(), |id| id.to_string()),
            flow: prepared.plan.id.clone(),
            status: outcome.status,
            is_dry: matches!(mode, Mode::Dry | Mode::Replay),
            seconds: stopwatch.elapsed().as_secs_f64(),
            nodes: outcome.nodes,
            reads: log.reads,
            held: log.held,
            sent: log.sent,
            wakes: wakes.map(local_time),
            blocked: outcome.blocked,
            warnings: outcome.warnings,
            error: outcome.error,
        };
        Ok(Finished { report, responder: run.responder.into_inner(), is_recorded, unrecorded })
    }
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Other(why)
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Problems(problems) => {
                out.write_str(&problems.iter().map(|problem| problem.render(false)).collect::<Vec<_>>().join("\n"))
            }
            Self::Other(why) => out.write_str(why),
        }
    }
}

impl std::error::Error for Refusal {}

pub(crate) fn run_id(text: &str) -> Result<RunId, String> {
    text.parse().map_err(|_| format!("there is no run {text}"))
}
