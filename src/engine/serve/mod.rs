//! Serving: the enabled flows' triggers are watched, and the runs that they start are seen through.

mod at_once;
mod dispatch;
mod hooks;
mod sweep;
mod watchers;

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::{Mutex, RwLock};
use tadka_flow::LiveFlow;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::enabling::{describe, describe_broken, refuse_clashes};
use crate::prepared::Prepared;
use crate::runner::run_id;
use crate::store::history::local_time;
use crate::store::runs::RunId;
use crate::{Control, Engine, Refusal, Sources, Trigger};

/// Something that the user should hear of.
#[derive(Clone, Debug)]
pub struct Notice {
    /// The flow's name, or else its id.
    pub flow: String,
    pub message: String,
    /// False for good news.
    pub is_urgent: bool,
}

/// Only one may serve a data folder at a time, which is for its caller to see to.
pub struct Server {
    engine: Arc<Engine>,
    tell: Box<dyn Fn(Notice) + Send + Sync>,
    wanted_address: SocketAddr,
    /// Nothing listens until a flow has a webhook.
    address: Mutex<Option<SocketAddr>>,
    /// One flow is enabled or disabled at a time.
    changing: tokio::sync::Mutex<()>,
    flows: RwLock<BTreeMap<String, Arc<Live>>>,
    /// Enabled flows that could not be started.
    broken: Mutex<BTreeMap<String, LiveFlow>>,
    routes: RwLock<hooks::Routes>,
    lanes: Mutex<HashMap<String, Arc<dispatch::Lane>>>,
    at_work: Mutex<HashMap<RunId, Control>>,
    /// Some run may be due, or have something to announce.
    look_again: Notify,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

/// A flow that is being served.
struct Live {
    prepared: Arc<Prepared>,
    lane: Arc<dispatch::Lane>,
    health: Mutex<HashMap<usize, Health>>,
    retired: CancellationToken,
}

#[derive(Default)]
struct Health {
    next: Option<DateTime<Utc>>,
    failing: Option<String>,
}

impl Server {
    /// Serves the enabled flows, and those `named` for as long as it runs.
    pub async fn start(
        engine: Arc<Engine>,
        address: SocketAddr,
        named: Vec<Sources>,
        tell: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Arc<Self>, Refusal> {
        let (bound, changing, flows, broken, routes, lanes, at_work, look_again, tasks, stopping) = Default::default();
        let server = Arc::new(Self {
            engine,
            tell: Box::new(tell),
            wanted_address: address,
            address: bound,
            changing,
            flows,
            broken,
            routes,
            lanes,
            at_work,
            look_again,
            tasks,
            stopping,
        });
        let engine = &server.engine;
        let mut all: Vec<Arc<Prepared>> = Vec::new();
        for sources in named {
            let prepared = engine.prepare_to_serve(sources)?;
            refuse_clashes(&prepared, &all)?;
            all.push(prepared);
        }
        let named = all.clone();
        for (id, snapshot) in engine.store.enabled().await? {
            match engine.restore(&snapshot) {
                Ok(enabled)
                    if named.iter().any(|named| named.plan.id == id || named.sources.root == enabled.sources.root) => {}
                Ok(enabled) => all.push(refuse_clashes(&enabled, &named).map(|()| enabled)?),
                Err(why) => {
                    (server.tell)(Notice {
                        flow: id.clone(),
                        message: format!("it is enabled, but cannot be started: {why}"),
                        is_urgent: true,
                    });
                    server.broken.lock().insert(id.clone(), describe_broken(id, &snapshot.sources()?, why));
                }
            }
        }
        // Whatever can fail comes before anything is started.
        let listener =
            all.iter().find(|prepared| has_hook(prepared)).map(|prepared| server.bind(prepared)).transpose()?.flatten();
        futures::future::join_all(named.iter().map(|prepared| engine.note_baseline(prepared))).await;
        // Runs that a crash cut short come first, so that a schedule sees that its last run is still at work.
        server.resume_due_runs().await?;
        all.into_iter().for_each(|prepared| server.activate(prepared));
        server.listen(listener);
        let (sweeper, clock) = (server.clone(), engine.clock().clone());
        server.tasks.spawn(
            server
                .stopping
                .clone()
                .run_until_cancelled_owned(async move { tokio::join!(sweeper.sweep(), clock.watch_for_jumps()) }),
        );
        Ok(server)
    }

    pub async fn enable(self: &Arc<Self>, sources: Sources, version: &str) -> Result<(), Refusal> {
        let prepared = self.engine.prepare_to_enable(sources, version)?;
        let refuse_clashes = || refuse_clashes(&prepared, self.flows.read().values().map(|live| &live.prepared));
        refuse_clashes()?;
        self.engine.note_baseline(&prepared).await;
        let _changing = self.changing.lock().await;
        refuse_clashes()?;
        self.listen(if has_hook(&prepared) { self.bind(&prepared)? } else { None });
        let replaced = self.engine.store.enable(prepared.clone(), self.engine.clock().now()).await?;
        replaced.iter().filter(|id| **id != prepared.plan.id).for_each(|id| self.retire(id));
        self.activate(prepared);
        Ok(())
    }

    /// Its triggers stop. Runs that have begun go on to their end.
    pub async fn disable(&self, path: &Path) -> Result<Vec<String>, String> {
        let _changing = self.changing.lock().await;
        let mut ids = self.engine.disable(path).await?;
        ids.extend(Some(self.engine.id_at(path)).filter(|named| self.flows.read().contains_key(named)));
        ids.iter().for_each(|id| self.retire(id));
        Ok(ids)
    }

    pub async fn flows(&self) -> Result<Vec<LiveFlow>, String> {
        let (address, all): (_, Vec<Arc<Live>>) = (*self.address.lock(), self.flows.read().values().cloned().collect());
        let with_health = |live: &Arc<Live>| {
            let (mut flow, health) = (describe(&live.prepared, address), live.health.lock());
            for (state, (node, _)) in flow.triggers.iter_mut().zip(live.prepared.plan.triggers()) {
                state.next = health.get(&node).and_then(|health| health.next).map(local_time);
                state.failing = health.get(&node).and_then(|health| health.failing.clone());
            }
            flow
        };
        let flows = all.iter().map(with_health).chain(self.broken.lock().values().cloned()).collect();
        self.engine.store.with_last_runs(flows).await
    }

    /// Stops the run if it is at work here, once its writes in flight have finished, and gives it up.
    pub async fn cancel(&self, run: &str) -> Result<(), String> {
        let id = run_id(run)?;
        let Some(control) = self.at_work.lock().get(&id).cloned() else { return self.engine.cancel(run).await };
        // The sweep would take a stopped run up again.
        let _no_sweep = self.changing.lock().await;
        control.stop();
        while self.at_work.lock().contains_key(&id) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        self.engine.cancel(run).await
    }

    /// Whether any run is queued or running.
    pub fn is_at_work(&self) -> bool {
        self.lanes.lock().values().any(|lane| lane.open_runs() > 0)
    }

    /// Another process has changed some run.
    pub fn wake(&self) {
        self.look_again.notify_one();
    }

    /// Takes no new work, and returns once the writes in flight have finished. What is left goes on at the next start.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.engine.store.write_unwritten().await;
    }

    fn activate(self: &Arc<Self>, prepared: Arc<Prepared>) {
        let id = prepared.plan.id.clone();
        let live = Arc::new(Live {
            lane: self.lane(&id),
            prepared,
            health: Mutex::default(),
            retired: self.stopping.child_token(),
        });
        self.broken.lock().remove(&id);
        let before = self.flows.write().insert(id, live.clone());
        // In one step, so that no delivery finds neither version.
        self.routes.write().replace(before.as_ref(), Some(&live));
        before.inspect(|before| before.retired.cancel());
        for (node, _) in live.prepared.plan.triggers() {
            self.tasks.spawn(live.retired.clone().run_until_cancelled_owned(self.clone().watch(live.clone(), node)));
        }
    }

    fn retire(&self, id: &str) {
        self.broken.lock().remove(id);
        if let Some(live) = self.flows.write().remove(id) {
            self.routes.write().replace(Some(&live), None);
            live.retired.cancel();
        }
    }

    /// The flow's name, or else its id.
    fn name_of(&self, flow: &str) -> String {
        self.flows.read().get(flow).and_then(|live| live.prepared.plan.name.clone()).unwrap_or_else(|| flow.to_owned())
    }

    fn announce(&self, flow: &str, message: String, is_urgent: bool) {
        (self.tell)(Notice { flow: self.name_of(flow), message, is_urgent });
    }
}

fn has_hook(prepared: &Prepared) -> bool {
    prepared.plan.triggers().any(|(_, trigger)| matches!(trigger, Trigger::Hook(_)))
}
