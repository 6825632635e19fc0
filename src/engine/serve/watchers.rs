//! The loops behind schedules and polls. None of them ends while its flow is live.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use tadka_flow::{Object, Status};
use tadka_gate::{ListFiles, Located};
use tokio::sync::oneshot;

use super::dispatch::Listener;
use super::{Live, Server};
use crate::runner::items_of;
use crate::store::hosted::Cause;
use crate::{Times, Trigger};

const RETRY_TICK: Duration = Duration::from_secs(5);
const LOOK_AT_FILES: Duration = Duration::from_secs(1);
/// A last tick further ahead than this was recorded under a wrong clock, and must not silence the schedule.
const FURTHEST_SET_BACK: TimeDelta = TimeDelta::hours(26);

/// How a poll went.
#[derive(PartialEq)]
enum Look {
    Finished,
    /// The source was read, but the run failed later on.
    Unfinished,
    Unreachable,
}

impl Server {
    pub(super) async fn watch(self: Arc<Self>, live: Arc<Live>, node: usize) {
        match live.prepared.plan.steps[node].trigger.clone() {
            Some(Trigger::Schedule(times)) => self.keep_schedule(&live, node, &*times).await,
            Some(Trigger::Poll { every }) => self.keep_polling(&live, node, every).await,
            Some(Trigger::Files { path, is_recursive, settle }) => {
                match Located::new(&live.prepared.plan.folder, &path) {
                    Ok(place) => self.watch_files(&live, node, ListFiles { place, is_recursive, settle }).await,
                    Err(why) => self.note_failing(&live, node, Some(why)),
                }
            }
            _ => {}
        }
    }

    async fn keep_schedule(self: &Arc<Self>, live: &Arc<Live>, node: usize, times: &dyn Times) {
        let (clock, plan) = (self.engine.clock(), &live.prepared.plan);
        let id = &plan.steps[node].id;
        let mut last = self
            .engine
            .store
            .last_tick(plan.id.clone(), id.to_string(), clock.now())
            .await
            .unwrap_or_else(|_| clock.now());
        // The last run may have been cut short by the same crash, and the catch-up follows it.
        while live.lane.is_busy(id) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        loop {
            if last - clock.now() > FURTHEST_SET_BACK {
                last = clock.now();
            }
            let Some(tick) = times.next_after(last) else { return };
            live.health.lock().entry(node).or_default().next = Some(tick.to_utc());
            clock.sleep_until(tick.to_utc().min(clock.now() + TimeDelta::hours(1))).await;
            // However many ticks have passed, this one run stands for them all.
            let now = clock.now();
            if now < tick {
                continue;
            }
            let is_catch_up = times.next_after(tick.to_utc()).is_some_and(|later| later <= now);
            let time = if is_catch_up { now.with_timezone(tick.offset()) } else { tick };
            let input = items_of(Some(
                Object::from_iter([("time", time.to_rfc3339_opts(SecondsFormat::Secs, true).into())]).into(),
            ));
            let is_recorded = if live.lane.is_busy(id) {
                Box::pin(self.record(live, node, input, Cause::Tick(now), Status::Cancelled)).await.is_ok()
            } else {
                let (receipt, stored) = oneshot::channel();
                self.fire(live.clone(), node, input, Cause::Tick(now), Listener::Receipt(receipt));
                stored.await.is_ok_and(|answer| answer.status == 202)
            };
            if is_recorded { last = now } else { tokio::time::sleep(RETRY_TICK).await }
        }
    }

    async fn keep_polling(self: &Arc<Self>, live: &Arc<Live>, node: usize, every: Duration) {
        let mut failures = 0;
        loop {
            failures = if self.look(live, node).await == Look::Unreachable { failures + 1 } else { 0 };
            let next: DateTime<Utc> =
                self.engine.clock().now() + if failures == 0 { every } else { backoff(every, failures) };
            live.health.lock().entry(node).or_default().next = Some(next);
            // A clock that is set back does not put the poll off.
            _ = tokio::time::timeout(every.max(backoff(every, failures)), self.engine.clock().sleep_until(next)).await;
        }
    }

    /// Looking is cheap and touches no database, so a run starts only once the listing has changed.
    async fn watch_files(self: &Arc<Self>, live: &Arc<Live>, node: usize, files: ListFiles) {
        let files = Arc::new(files);
        let (mut handled, mut failures) = (None, 0);
        loop {
            let (started, to_list) = (Instant::now(), files.clone());
            let listing =
                tokio::task::spawn_blocking(move || to_list.list()).await.ok().and_then(Result::ok).map(|listed| {
                    let mut hasher = DefaultHasher::new();
                    listed.hash(&mut hasher);
                    hasher.finish()
                });
            // A large folder is looked at less often, so that it never takes more than a hundredth of a core.
            let pause = LOOK_AT_FILES.max(started.elapsed() * 100).min(Duration::from_mins(1));
            if listing.is_none() || listing != handled {
                let is_finished = self.look(live, node).await == Look::Finished;
                (handled, failures) = if is_finished { (listing, 0) } else { (None, failures + 1) };
            }
            tokio::time::sleep(if failures == 0 { pause } else { backoff(pause * 5, failures) }).await;
        }
    }

    async fn look(self: &Arc<Self>, live: &Arc<Live>, node: usize) -> Look {
        let id = live.prepared.plan.steps[node].id.as_str();
        let Ok(Ok(Some(report))) = self.fire(live.clone(), node, items_of(None), Cause::Look, Listener::Nobody).await
        else {
            return Look::Unreachable;
        };
        let own_error = report.error.as_ref().filter(|error| error.node == id);
        let own_warning = report.warnings.iter().find(|warning| warning.node == id);
        self.note_failing(
            live,
            node,
            own_error.or(own_warning).map(|remark| remark.message.trim_end_matches("; at item 1").to_owned()),
        );
        match report.status {
            _ if own_error.is_some() => Look::Unreachable,
            Status::Failed => Look::Unfinished,
            _ => Look::Finished,
        }
    }

    /// Says so once when a trigger starts to fail, and once when it recovers.
    pub(super) fn note_failing(&self, live: &Live, node: usize, why: Option<String>) {
        let before = std::mem::replace(&mut live.health.lock().entry(node).or_default().failing, why.clone());
        let (flow, id) = (&live.prepared.plan.id, &live.prepared.plan.steps[node].id);
        match (before, why) {
            (None, Some(why)) => self.announce(flow, format!("`{id}` is failing, and keeps trying: {why}"), true),
            (Some(_), None) => self.announce(flow, format!("`{id}` has recovered"), false),
            _ => {}
        }
    }
}

/// Doubles from the interval, or from a minute if that is shorter, up to eight intervals or half an hour.
fn backoff(every: Duration, failures: u32) -> Duration {
    let first = every.min(Duration::from_mins(1));
    (first * (1 << failures.saturating_sub(1).min(10))).min(every.saturating_mul(8)).min(Duration::from_mins(30))
}
