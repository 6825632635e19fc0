//! Takes up the runs that are due, and announces those that have failed or need the user.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use tadka_flow::{Object, RunInfo, Status, Value};
use tokio::sync::oneshot;

use super::dispatch::Listener;
use super::{Live, Server};
use crate::store::hosted::Cause;
use crate::{Sources, Trigger};

/// In case another process died before it could say that it had changed something.
const LONGEST_REST: Duration = Duration::from_secs(30);
/// Under load, one look serves many runs.
const SHORTEST_REST: Duration = Duration::from_millis(20);

impl Server {
    pub(super) async fn sweep(self: Arc<Self>) {
        loop {
            let next = self.resume_due_runs().await.ok().flatten();
            for run in self.engine.store.unannounced_runs().await.unwrap_or_default().into_iter().rev() {
                self.announce_run(run).await;
            }
            tokio::time::sleep(SHORTEST_REST).await;
            tokio::select! {
                () = self.look_again.notified() => {}
                () = self.engine.clock().sleep_until(next.unwrap_or(DateTime::<Utc>::MAX_UTC)) => {}
                () = tokio::time::sleep(LONGEST_REST) => {}
            }
        }
    }

    /// Gives the time at which the next waiting run wakes.
    pub(super) async fn resume_due_runs(self: &Arc<Self>) -> Result<Option<DateTime<Utc>>, String> {
        let _no_cancel = self.changing.lock().await;
        let (due, next) = self.engine.store.queue_due_runs(self.engine.clock().now()).await?;
        due.into_iter().for_each(|due| self.take_up(due));
        Ok(next)
    }

    async fn announce_run(self: &Arc<Self>, run: RunInfo) {
        let id = &run.id;
        let cause = run.error.as_ref().map(ToString::to_string).unwrap_or_default();
        let message = match run.status {
            Status::Failed => format!("run {id} failed: {cause}"),
            Status::Uncertain => format!("run {id} needs you: {cause}; see `tadka runs {id}`"),
            _ => format!("run {id} is waiting for your approval; see `tadka runs {id}`"),
        };
        if !run.needs_approval {
            for (live, trigger) in self.watchers_of(&run) {
                // The delivery id makes this safe to do again after a crash.
                let (receipt, stored) = oneshot::channel();
                let cause = Cause::Delivery(Some(id.clone()));
                self.fire(live, trigger, vec![self.failure_item(&run)].into(), cause, Listener::Receipt(receipt));
                if !stored.await.is_ok_and(|answer| answer.status == 202) {
                    return;
                }
            }
        }
        self.announce(&run.flow, message, true);
        self.engine.store.note_announced(run.id);
    }

    /// The `on_failure` nodes that this run's failure starts. A run that one of them started starts none.
    fn watchers_of(&self, run: &RunInfo) -> Vec<(Arc<Live>, usize)> {
        let flows = self.flows.read();
        let failed = flows.get(&run.flow).map(|live| &live.prepared);
        let started_by = failed
            .and_then(|failed| failed.plan.steps[failed.plan.node_called(run.trigger.as_ref()?)?].trigger.as_ref());
        if matches!(started_by, Some(Trigger::Failure { .. })) {
            return Vec::new();
        }
        let mut watchers = Vec::new();
        for live in flows.values().filter(|live| !live.lane.is_full()) {
            let plan = &live.prepared.plan;
            let is_meant = |written: &String| {
                let path = Sources::default_id(&plan.folder.join(written));
                *written == run.flow || path == run.flow || failed.is_some_and(|failed| failed.sources.root == *path)
            };
            let is_watching = |trigger: &Trigger| matches!(trigger, Trigger::Failure { flows } if flows.is_empty() || flows.iter().any(is_meant));
            watchers.extend(
                plan.triggers().filter(|(_, trigger)| is_watching(trigger)).map(|(node, _)| (live.clone(), node)),
            );
        }
        watchers
    }

    fn failure_item(&self, run: &RunInfo) -> Value {
        let (node, message) = run.error.clone().map(|error| (error.node, error.message)).unzip();
        let fields = [
            ("flow", run.flow.as_str().into()),
            ("name", self.name_of(&run.flow).into()),
            ("run", run.id.as_str().into()),
            ("status", run.status.to_string().into()),
            ("node", node.into()),
            ("message", message.into()),
        ];
        Object::from_iter(fields).into()
    }
}
