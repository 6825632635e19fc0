//! From a trigger's firing to a finished run. Each flow has a lane of its own, so none holds up another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tadka_flow::{List, Report, Status, Text};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::JoinHandle;

use super::{Live, Server};
use crate::run::Detail;
use crate::runner::{Finished, Job};
use crate::store::Purpose;
use crate::store::hosted::{Cause, Due, Firing, Recorded};
use crate::store::runs::{Ending, RunId};
use crate::{Answer, Control};

const RUNS_AT_ONCE: usize = 128;
const MOST_QUEUED: usize = 10_000;
/// A longer wait leaves memory, and gives its turn to another run.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY_RECORDING: Duration = Duration::from_secs(5);

pub(super) struct Lane {
    pub turns: Arc<Semaphore>,
    /// How many runs are queued or at work, by trigger.
    open: Mutex<HashMap<Text, usize>>,
}

/// One run's place in its lane.
pub(super) struct Ticket(Arc<Lane>, Text);

impl Lane {
    pub fn is_busy(&self, trigger: &str) -> bool {
        self.open.lock().get(trigger).is_some_and(|runs| *runs > 0)
    }

    pub fn open_runs(&self) -> usize {
        self.open.lock().values().sum()
    }

    pub fn is_full(&self) -> bool {
        self.open_runs() >= RUNS_AT_ONCE + MOST_QUEUED
    }

    fn enter(self: &Arc<Self>, trigger: Text) -> Ticket {
        *self.open.lock().entry(trigger.clone()).or_default() += 1;
        Ticket(self.clone(), trigger)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.open.lock().entry(self.1.clone()).and_modify(|runs| *runs -= 1);
    }
}

/// Who waits to hear of a run.
pub(super) enum Listener {
    Nobody,
    /// Is told as soon as the run is on disk.
    Receipt(oneshot::Sender<Answer>),
    /// Is told what a `respond` node says.
    Response(oneshot::Sender<Answer>),
}

impl Server {
    pub(super) fn lane(&self, flow: &str) -> Arc<Lane> {
        let new = || Arc::new(Lane { turns: Semaphore::new(RUNS_AT_ONCE).into(), open: Mutex::default() });
        self.lanes.lock().entry(flow.to_owned()).or_insert_with(new).clone()
    }

    /// Records a run and sees it through, whatever becomes of the caller. It gives the report if there is one yet.
    pub(super) fn fire(
        self: &Arc<Self>,
        live: Arc<Live>,
        trigger: usize,
        input: List,
        cause: Cause,
        listener: Listener,
    ) -> JoinHandle<Result<Option<Report>, String>> {
        let (server, ticket) = (self.clone(), live.lane.enter(live.prepared.plan.steps[trigger].id.clone()));
        self.tasks.spawn(async move {
            let turn = live.lane.turns.clone().try_acquire_owned().ok();
            let status = if turn.is_some() { Status::Running } else { Status::Queued };
            let (sender, is_receipt) = match listener {
                Listener::Nobody => (None, true),
                Listener::Receipt(sender) => (Some(sender), true),
                Listener::Response(sender) => (Some(sender), false),
            };
            let answer = |sender: Option<oneshot::Sender<Answer>>, answer| _ = sender.map(|sender| sender.send(answer));
            let (run, job) = match server.record(&live, trigger, input, cause, status).await {
                Ok((Recorded::New(run), job)) => (run, job),
                Ok((Recorded::Retry(run), _)) => {
                    drop(turn);
                    return Ok(server.see_through(run, ticket, None, sender).await);
                }
                Ok((Recorded::Repeat(run), _)) => {
                    answer(sender, Answer::json(202, json!({ "id": run.to_string(), "repeat": true })));
                    return Ok(None);
                }
                Err(why) => {
                    answer(sender, super::hooks::busy("the request could not be stored; the host's log says why"));
                    server.note_failing(&live, trigger, Some(why.clone()));
                    return Err(why);
                }
            };
            if !live.prepared.plan.steps[trigger].trigger.as_ref().is_some_and(crate::Trigger::is_poll) {
                server.note_failing(&live, trigger, None);
            }
            let (receipt, responder) = if is_receipt { (sender, None) } else { (None, sender) };
            answer(receipt, answer_for(None, Some(run)));
            // A run that must wait its turn keeps nothing in memory.
            Ok(server.see_through(run, ticket, turn.map(|turn| (turn, job)), responder).await)
        })
    }

    pub(super) async fn record(
        &self,
        live: &Live,
        trigger: usize,
        input: List,
        cause: Cause,
        status: Status,
    ) -> Result<(Recorded, Job), String> {
        let (prepared, at) = (live.prepared.clone(), self.engine.clock().now());
        let secrets = prepared.secrets(self.engine.secrets()).map_err(|missing| missing.to_string())?;
        let sealed_input = secrets.seal_value(&input.clone().into())?;
        let recorded = self
            .engine
            .store
            .record_firing(Firing { prepared: prepared.clone(), trigger, cause, sealed_input, status, at })
            .await?;
        let (Recorded::New(run) | Recorded::Repeat(run) | Recorded::Retry(run)) = recorded;
        let purpose = Purpose::Live { run, is_resumed: false, is_fresh: false, is_triggered: true };
        Ok((recorded, Job::new(prepared, secrets, Some(trigger), input, at, purpose)))
    }

    pub(super) fn take_up(self: &Arc<Self>, due: Due) {
        let (server, ticket) = (self.clone(), self.lane(&due.flow).enter(due.trigger.unwrap_or_default().into()));
        self.tasks.spawn(async move { server.see_through(due.run, ticket, None, None).await });
    }

    async fn see_through(
        &self,
        run: RunId,
        ticket: Ticket,
        ready: Option<(OwnedSemaphorePermit, Job)>,
        mut responder: Option<oneshot::Sender<Answer>>,
    ) -> Option<Report> {
        let (turn, mut job) = ready.unzip();
        let mut report = None;
        let turn = match turn {
            Some(turn) => Some(turn),
            None => {
                self.stopping.run_until_cancelled(ticket.0.turns.clone().acquire_owned()).await.and_then(Result::ok)
            }
        };
        while turn.is_some() && !self.stopping.is_cancelled() {
            let control = Control::under(&self.stopping);
            self.at_work.lock().insert(run, control.clone());
            let attempt = Box::pin(self.attempt(run, job.take(), &mut responder, &control)).await;
            self.at_work.lock().remove(&run);
            match attempt {
                Ok(finished) => {
                    report = finished;
                    break;
                }
                // The disk may be full. The run is on it as far as it got, and goes on once there is room.
                Err(()) => _ = self.stopping.run_until_cancelled(tokio::time::sleep(RETRY_RECORDING)).await,
            }
        }
        let status = report.as_ref().map(|report| report.status);
        if !matches!(status, Some(Status::Ok) | None) {
            self.wake();
        }
        _ = responder.map(|sender| sender.send(answer_for(status, Some(run))));
        report
    }

    /// An error means that nothing could be recorded. No report means that the run did not get to work.
    async fn attempt(
        &self,
        run: RunId,
        job: Option<Job>,
        responder: &mut Option<oneshot::Sender<Answer>>,
        control: &Control,
    ) -> Result<Option<Report>, ()> {
        let store = &self.engine.store;
        if job.is_none() && !store.start_queued(run).await.map_err(drop)? {
            return Ok(None);
        }
        let work = async {
            let mut job = match job {
                Some(job) => job,
                None => self.engine.job_to_resume(run).await?,
            };
            job.options.patience = PATIENCE;
            job.options.detail = if job.options.is_poll { Detail::LastItems } else { Detail::Outcome };
            job.responder = responder.take();
            self.engine.execute(job, control).await
        };
        match work.await {
            Ok(Finished { report, responder: unanswered, is_recorded, .. }) => {
                *responder = unanswered;
                is_recorded.then_some(Some(report)).ok_or(())
            }
            Err(why) => {
                store.end(run, Ending::not_started(why, self.engine.clock().now())).await.map_err(drop)?;
                Ok(Some(Report::empty(Status::Failed, false)))
            }
        }
    }
}

/// What a sender is told where no `respond` has spoken.
pub(super) fn answer_for(status: Option<Status>, run: Option<RunId>) -> Answer {
    match (status, run.map(|run| run.to_string())) {
        (Some(Status::Ok), _) => Answer { status: 204, headers: Vec::new(), body: String::new() },
        (Some(Status::Failed | Status::Uncertain), id) | (_, id @ None) => {
            Answer::json(500, json!({ "id": id, "error": "the run failed" }))
        }
        (_, id) => Answer::json(202, json!({ "id": id })),
    }
}
