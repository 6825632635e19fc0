//! The engine's front door: check a flow, run it, resume a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use chrono::Utc;
use tadka_flow::{Catalogue, Object, Problem, Remark, Report, Status, Value};
use tadka_gate::{Gate, Journal, KeyPlace, Mode, SecretStore, Secrets, World};

use crate::run::Run;
use crate::store::runs::{Begin, Begun, RunId};
use crate::store::{self, RunJournal, Store};
use crate::{Control, Plan, Registry, Sources};

pub struct Engine {
    registry: Registry,
    world: Arc<World>,
    store: Arc<Store>,
    secrets: SecretStore,
}

#[derive(Clone, Debug)]
pub struct RunOptions {
    pub mode: Mode,
    /// A list is several items, and nothing is one empty object.
    pub input: Option<Value>,
    /// Do not take up an interrupted run, and try entries that were set aside again.
    pub is_fresh: bool,
    /// Report the items of every node, not only of the last ones.
    pub with_all_items: bool,
}

/// What to do about a write that may or may not have arrived.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolution {
    Resend,
    Skip,
}

impl RunOptions {
    pub fn new(mode: Mode) -> Self {
        Self { mode, input: None, is_fresh: false, with_all_items: false }
    }
}

impl Engine {
    /// `home` is the folder for runs, state and secrets. Nothing is put there until it has to be.
    pub fn new(registry: Registry, home: PathBuf, key_place: KeyPlace) -> Self {
        Self {
            registry,
            world: Arc::default(),
            store: Store::new(home.clone()),
            secrets: SecretStore::new(home, key_place),
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.registry.catalogue()
    }

    pub fn secrets(&self) -> &SecretStore {
        &self.secrets
    }

    pub fn check(&self, mut sources: Sources) -> Vec<Problem> {
        Plan::load(&self.registry, &mut sources).err().unwrap_or_default()
    }

    pub async fn run(
        &self,
        mut sources: Sources,
        options: RunOptions,
        control: &Control,
    ) -> Result<Report, Vec<Problem>> {
        let plan = Plan::load(&self.registry, &mut sources)?;
        let input = match options.input.clone() {
            Some(Value::List(items)) => items,
            one => vec![one.unwrap_or_else(|| Object::default().into())].into(),
        };
        let attempt = async {
            let secrets = self.secrets_of(&plan)?;
            let mut begun = None;
            if options.mode == Mode::Live {
                let (sources, input) = (
                    serde_json::to_string(&sources).map_err(|error| format!("the flow cannot be recorded: {error}"))?,
                    Value::from(input.clone()).to_json(),
                );
                let sealed_input = secrets.seal(input.as_bytes())?;
                begun = Some(
                    self.store
                        .begin(Begin {
                            flow: plan.id.clone(),
                            sources,
                            input,
                            sealed_input,
                            is_fresh: options.is_fresh,
                        })
                        .await?,
                );
            }
            Ok(self.execute(&plan, secrets, &input, begun, &options, control).await?)
        };
        Ok(attempt.await.unwrap_or_else(|NotStarted(error)| Report {
            error: Some(error),
            ..Report::empty(Status::Failed, options.mode == Mode::Dry)
        }))
    }

    /// Goes on with a run that stopped, under the flow as it was then.
    pub async fn resume(
        &self,
        run: &str,
        resolution: Option<Resolution>,
        with_all_items: bool,
        control: &Control,
    ) -> Result<Report, String> {
        let id = run_id(run)?;
        let kept = self.store.kept(id).await?;
        let damaged = |error: serde_json::Error| format!("the record of run {id} is damaged: {error}");
        let mut sources: Sources = serde_json::from_str(&kept.sources).map_err(damaged)?;
        let plan = Plan::load(&self.registry, &mut sources)
            .map_err(|problems| problems.iter().map(|problem| problem.render(false)).collect::<Vec<_>>().join("\n"))?;
        let secrets = self.secrets_of(&plan).map_err(|NotStarted(error)| error.message)?;
        let input: Vec<Value> = serde_json::from_slice(&secrets.unseal(&kept.sealed_input)?).map_err(damaged)?;
        let begun = self.store.resume(id, resolution).await?;
        self.execute(
            &plan,
            secrets,
            &input,
            Some(begun),
            &RunOptions { with_all_items, ..RunOptions::new(Mode::Live) },
            control,
        )
        .await
    }

    /// Gives up a run that stopped. Entries that it had claimed come again.
    pub async fn cancel(&self, run: &str) -> Result<(), String> {
        self.store.cancel(run_id(run)?).await
    }

    /// Makes stored state follow a flow to a new id, and its nodes to theirs.
    pub async fn carry_state(&self, from: String, to: String, renamed: Vec<(String, String)>) -> Result<(), String> {
        store::carry_state(&self.store, from, to, renamed).await
    }

    /// A missing secret stops a run before it starts, not halfway.
    fn secrets_of(&self, plan: &Plan) -> Result<Arc<Secrets>, NotStarted> {
        let secrets = if plan.secrets.is_empty() {
            Ok(Secrets::default())
        } else {
            tadka_gate::blocking(|| self.secrets.load(plan.secrets.keys()))
        };
        secrets
            .map(Arc::new)
            .map_err(|(name, message)| NotStarted(Remark { node: plan.secrets[&name].clone(), message }))
    }

    async fn execute(
        &self,
        plan: &Plan,
        secrets: Arc<Secrets>,
        input: &[Value],
        begun: Option<Begun>,
        options: &RunOptions,
        control: &Control,
    ) -> Result<Report, String> {
        let clock = Instant::now();
        let journal =
            Arc::new(RunJournal::open(self.store.clone(), secrets.clone(), begun.as_ref(), options.is_fresh).await?);
        let gate = Gate::new(options.mode, self.world.clone(), secrets, journal.clone());
        let run = Run::new(gate, begun.as_ref().map_or_else(Utc::now, |begun| begun.started), options.with_all_items);
        let mut outcome = run.execute(plan, input, control).await;
        if let Some(Begun { id, is_resumed, .. }) = begun {
            // Entries count as seen only if every record of the run was kept.
            let recorded = journal.sync().await;
            let status = if recorded.is_ok() { outcome.status } else { Status::Interrupted };
            if let Err(message) =
                recorded.and(self.store.end(id, status, outcome.error.clone(), outcome.loose_ends).await)
            {
                outcome.status = Status::Failed;
                outcome.error.get_or_insert(Remark { node: String::new(), message });
            }
            outcome.warnings.extend(is_resumed.then(|| Remark {
                node: String::new(),
                message: format!("this went on with run {id}, and repeated none of its finished writes"),
            }));
        }
        let (reads, held) = run.gate.take_plan();
        Ok(Report {
            id: begun.map_or_else(|| "dry".into(), |begun| begun.id.to_string()),
            status: outcome.status,
            is_dry: options.mode == Mode::Dry,
            seconds: clock.elapsed().as_secs_f64(),
            nodes: outcome.nodes,
            reads,
            held,
            blocked: outcome.blocked,
            warnings: outcome.warnings,
            error: outcome.error,
        })
    }
}

struct NotStarted(Remark);

impl From<String> for NotStarted {
    fn from(message: String) -> Self {
        Self(Remark { node: String::new(), message })
    }
}

fn run_id(text: &str) -> Result<RunId, String> {
    text.parse().map_err(|_| format!("there is no run {text}"))
}
