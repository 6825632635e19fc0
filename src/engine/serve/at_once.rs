//! Webhook runs that only read and answer. They make no promise that a crash could break, so they are recorded just afterwards.

use std::sync::Arc;

use futures::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::Server;
use super::dispatch::answer_for;
use crate::plan::Step;
use crate::run::Detail;
use crate::runner::Job;
use crate::store::afterwards::EndedRun;
use crate::{Answer, Control, Effect, Plan};

/// Whether every way from this trigger ends in its answer, and nothing on the way lasts.
pub(super) fn only_answers(plan: &Plan, trigger: usize) -> bool {
    let leaves_no_trace =
        |step: &Step| step.work.effect() == Effect::Read && !(step.claims_entries || step.waits || step.common.approve);
    let ends_in_the_answer = |node: usize| plan.steps[node].is_last() == plan.steps[node].answers_webhook;
    plan.reached_from(trigger)
        .iter()
        .all(|(name, step)| leaves_no_trace(step) && !(step.answers_webhook && name.contains('/')))
        && plan
            .nodes_after(trigger)
            .into_iter()
            .all(|node| ends_in_the_answer(node) && !plan.steps[node].common.approve)
}

impl Server {
    /// Most such runs never wait, and end before a task for them could have started.
    pub(super) async fn answer_at_once(self: &Arc<Self>, job: Job, turn: OwnedSemaphorePermit) -> Option<Answer> {
        let (server, control) = (self.clone(), Control::default());
        let stopper = control.clone();
        let mut run = Box::pin(async move {
            let answer = server.run_and_record(job, &control).await;
            drop(turn);
            answer
        });
        if let Some(answer) = (&mut run).now_or_never() {
            return answer;
        }
        // In a task of its own, it ends and is recorded even if the sender hangs up.
        let stopping = self.stopping.clone();
        let to_the_end = async move {
            match stopping.run_until_cancelled(&mut run).await {
                Some(answer) => answer,
                None => {
                    stopper.stop();
                    run.await
                }
            }
        };
        self.tasks.spawn(to_the_end).await.ok()?
    }

    async fn run_and_record(&self, mut job: Job, control: &Control) -> Option<Answer> {
        let (responder, mut answer) = oneshot::channel();
        (job.responder, job.options.detail) = (Some(responder), Detail::Outcome);
        let (prepared, secrets, input, started, trigger) =
            (job.prepared.clone(), job.secrets.clone(), job.input.clone(), job.now, job.options.start);
        let finished = self.engine.execute(job, control).await.ok()?;
        let (steps, ending) = finished.unrecorded?;
        let status = ending.status;
        let mut id = None;
        if let Some(recorded) =
            self.engine.store.record_afterwards(EndedRun { prepared, trigger, secrets, input, started, steps, ending })
        {
            id = recorded.await.ok();
            self.wake();
        }
        Some(answer.try_recv().unwrap_or_else(|_| answer_for(Some(status), id)))
    }
}
