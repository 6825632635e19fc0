//! Runs that are recorded whole, just after they end. They changed nothing and promised nothing, so none has to wait for the disk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use tadka_flow::{List, Status, Value};
use tadka_gate::{Secrets, Step};
use tokio::sync::oneshot;

use super::runs::{self, Ending, RunId};
use super::{Steps, Store, Trouble, journal, prune};
use crate::prepared::Prepared;

/// Under load, runs gather for this long and share one commit. A lone one is written at once.
const GATHER_FOR: Duration = Duration::from_millis(20);
/// Past this, a run waits for its record, which holds the senders to the disk's pace.
const MOST_WAITING_BYTES: u64 = 8_000_000;
const RUN_BYTES: u64 = 1_000;

pub(crate) struct EndedRun {
    pub prepared: Arc<Prepared>,
    pub trigger: usize,
    pub secrets: Arc<Secrets>,
    pub input: List,
    pub started: DateTime<Utc>,
    pub steps: Steps,
    pub ending: Ending,
}

#[derive(Default)]
pub(super) struct Unwritten {
    runs: Vec<(EndedRun, Option<oneshot::Sender<RunId>>)>,
    bytes: u64,
    last_written: Option<Instant>,
}

impl Store {
    /// Gives a receiver where the caller must wait: for the id of a run that did not end well, or for the disk to catch up.
    pub fn record_afterwards(self: &Arc<Self>, run: EndedRun) -> Option<oneshot::Receiver<RunId>> {
        let mut unwritten = self.unwritten.lock();
        let must_wait = run.ending.status != Status::Ok || unwritten.bytes > MOST_WAITING_BYTES;
        let replies =
            run.steps.iter().map(|(.., step)| if let Step::Done(record) = step { record.body.len() as u64 } else { 0 });
        unwritten.bytes += RUN_BYTES + run.input.iter().map(Value::weight).chain(replies).sum::<u64>();
        let (sender, receiver) = must_wait.then(oneshot::channel).unzip();
        unwritten.runs.push((run, sender));
        if unwritten.runs.len() == 1 {
            let (store, due) = (self.clone(), unwritten.last_written.map(|last| last + GATHER_FOR));
            tokio::spawn(async move {
                // Even a lone run lets its answer leave first.
                tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()).await;
                store.write_unwritten().await;
            });
        }
        receiver
    }

    pub async fn write_unwritten(&self) {
        let unwritten = self.unwritten.clone();
        let write = move |database: &Connection| {
            let Unwritten { runs, .. } = std::mem::replace(
                &mut *unwritten.lock(),
                Unwritten { last_written: Some(Instant::now()), ..Unwritten::default() },
            );
            write_all(database, runs)
        };
        match self.record(write).await {
            Ok(waiting) => waiting.into_iter().for_each(|(sender, id)| _ = sender.send(id)),
            // They cannot be kept, and from now on runs are recorded first and so are refused.
            Err(_) => *self.unwritten.lock() = Unwritten::default(),
        }
    }
}

fn write_all(
    database: &Connection,
    all: Vec<(EndedRun, Option<oneshot::Sender<RunId>>)>,
) -> Result<Vec<(oneshot::Sender<RunId>, RunId)>, Trouble> {
    let mut insert_run = database.prepare_cached("INSERT INTO runs (flow, snapshot, trigger, status, is_hosted, started, ended, bytes) VALUES (?, ?, ?, 'ok', 1, ?, ?, ?)")?;
    let mut insert_input = database.prepare_cached("INSERT INTO inputs VALUES (?, ?)")?;
    let mut waiting = Vec::new();
    // Each version of a flow that is met, with its snapshot and what its runs add.
    let mut flows: Vec<(Arc<Prepared>, i64, i64)> = Vec::new();
    let mut latest = 0;
    for (EndedRun { prepared, trigger, secrets, input, started, steps, ending }, sender) in all {
        let (_, snapshot, growth) = match flows.iter().position(|(known, ..)| Arc::ptr_eq(known, &prepared)) {
            Some(known) => &mut flows[known],
            None => flows.push_mut((prepared.clone(), runs::snapshot_of(database, &prepared)?, 0)),
        };
        let sealed_input = secrets.seal_value(&input.into())?;
        let is_plain = steps.is_empty() && ending.status == Status::Ok;
        let bytes = if is_plain { runs::RECORD_BYTES + sealed_input.len() as i64 } else { 0 };
        let (flow, node) = (&prepared.plan.id, prepared.plan.steps[trigger].id.as_str());
        latest = insert_run.insert(params![
            flow,
            *snapshot,
            node,
            started.timestamp_millis(),
            ending.at.timestamp_millis(),
            bytes
        ])?;
        insert_input.execute(params![latest, sealed_input])?;
        *growth += bytes;
        if !is_plain {
            steps.iter().try_for_each(|(place, intent, step)| {
                journal::write_step(database, latest, place, intent, step, &[], &secrets)
            })?;
            runs::end(database, latest, ending)?;
        }
        waiting.extend(sender.map(|sender| (sender, latest)));
    }
    flows.iter().try_for_each(|(prepared, _, growth)| prune::note_growth(database, &prepared.plan.id, *growth))?;
    prune::prune(database, latest)?;
    Ok(waiting)
}
