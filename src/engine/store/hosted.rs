//! The runs that the serving host sees through.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use rusqlite::{OptionalExtension, params};
use tadka_flow::{Remark, RunInfo, Status};

use super::history::{self, Filter};
use super::runs::{self, Ending, NewRun, RunId};
use super::{Store, entries};
use crate::prepared::Prepared;

/// What made a trigger fire. It is recorded together with the run, so that it never starts another.
pub(crate) enum Cause {
    Look,
    Tick(DateTime<Utc>),
    Delivery(Option<String>),
    /// A delivery whose sender is told if the run fails, and so is trying again if it comes again after that.
    Request(Option<String>),
}

pub(crate) struct Firing {
    pub prepared: Arc<Prepared>,
    pub trigger: usize,
    pub cause: Cause,
    pub sealed_input: Vec<u8>,
    /// `Cancelled` for a tick that is skipped.
    pub status: Status,
    pub at: DateTime<Utc>,
}

pub(crate) enum Recorded {
    New(RunId),
    /// The delivery came before, and started this run.
    Repeat(RunId),
    /// As `Repeat`, but that run failed, and is now queued to go on.
    Retry(RunId),
}

pub(crate) struct Due {
    pub run: RunId,
    pub flow: String,
    pub trigger: Option<String>,
}

impl Store {
    pub async fn record_firing(&self, firing: Firing) -> Result<Recorded, String> {
        let owner = self.owner()?;
        self.record(move |database| {
            let Firing { prepared, trigger, cause, sealed_input, status, at } = firing;
            let (flow, node) = (&prepared.plan.id, prepared.plan.steps[trigger].id.as_str());
            if let Cause::Delivery(Some(delivery)) | Cause::Request(Some(delivery)) = &cause {
                let mut earlier =
                    database.prepare_cached("SELECT run FROM deliveries WHERE flow = ? AND node = ? AND id = ?")?;
                if let Some(run) = earlier.query_one(params![flow, node, delivery], |row| row.get(0)).optional()? {
                    let go_on =
                        "UPDATE runs SET status = 'queued', owner = ?, ended = NULL WHERE id = ? AND status = 'failed'";
                    let is_retry = matches!(cause, Cause::Request(_))
                        && !entries::were_claimed_in(database, run)?
                        && database.execute(go_on, params![owner, run])? > 0;
                    return Ok(if is_retry { Recorded::Retry(run) } else { Recorded::Repeat(run) });
                }
            }
            let run = runs::insert(
                database,
                &NewRun {
                    prepared: &prepared,
                    trigger: Some(node),
                    input_hash: None,
                    status,
                    owner: &owner,
                    started: at,
                    sealed_input: &sealed_input,
                },
            )?;
            match cause {
                Cause::Delivery(Some(delivery)) | Cause::Request(Some(delivery)) => {
                    database.prepare_cached("INSERT INTO deliveries VALUES (?, ?, ?, ?, ?)")?.execute(params![
                        flow,
                        node,
                        delivery,
                        run,
                        at.timestamp_millis()
                    ])?;
                }
                Cause::Tick(tick) => {
                    _ = database.prepare_cached("INSERT OR REPLACE INTO ticks VALUES (?, ?, ?)")?.execute(params![
                        flow,
                        node,
                        tick.timestamp_millis()
                    ])?
                }
                _ => {}
            }
            if status == Status::Cancelled {
                let why = "this tick was skipped, because the last run was still at work";
                let error = Some(Remark { node: node.to_owned(), message: why.into() });
                runs::end(database, run, Ending { status, error, ..Ending::not_started(String::new(), at) })?;
            }
            Ok(Recorded::New(run))
        })
        .await
    }

    /// Queues for this process the runs that a crash cut short and those whose wait is over, oldest first.
    /// Also gives the time at which the next one wakes.
    pub async fn queue_due_runs(&self, now: DateTime<Utc>) -> Result<(Vec<Due>, Option<DateTime<Utc>>), String> {
        let (owner, home) = (self.owner()?, self.home.clone());
        self.call(move |database| {
            runs::note_deaths(database, &home)?;
            let mut queue = database.prepare_cached(
                "UPDATE runs SET status = 'queued', owner = ?1, is_hosted = 1, wakes = NULL, ended = NULL WHERE id IN (
                    SELECT id FROM runs WHERE status = 'interrupted' AND is_hosted UNION ALL SELECT id FROM runs WHERE status = 'waiting' AND wakes <= ?2)
                 RETURNING id, flow, trigger",
            )?;
            let due = queue.query_map(params![owner, now.timestamp_millis()], |row| Ok(Due { run: row.get(0)?, flow: row.get(1)?, trigger: row.get(2)? }))?;
            let mut due = due.collect::<Result<Vec<_>, _>>()?;
            due.sort_by_key(|due| due.run);
            let next: Option<i64> = database.prepare_cached("SELECT min(wakes) FROM runs WHERE status = 'waiting'")?.query_one([], |row| row.get(0))?;
            Ok((due, next.map(runs::time)))
        })
        .await
    }

    /// False if the run is no longer this process's to start, having been cancelled meanwhile.
    pub async fn start_queued(&self, run: RunId) -> Result<bool, String> {
        let owner = self.owner()?;
        let start = "UPDATE runs SET status = 'running', needs_approval = 0 WHERE id = ? AND owner = ?";
        self.call(move |database| Ok(database.prepare_cached(start)?.execute(params![run, owner])? > 0)).await
    }

    pub async fn unannounced_runs(&self) -> Result<Vec<RunInfo>, String> {
        let home = self.home.clone();
        self.call(move |database| {
            history::list(database, &home, &Filter { is_unannounced: true, ..Filter::default() }, 1_000)
        })
        .await
    }

    pub fn note_announced(&self, run: String) {
        self.submit(
            move |database| {
                Ok(database.prepare_cached("UPDATE runs SET is_unannounced = 0 WHERE id = ?")?.execute([run])?)
            },
            drop,
        );
    }

    /// The last tick that was run or skipped. A schedule that has had none counts from `now`.
    pub async fn last_tick(&self, flow: String, node: String, now: DateTime<Utc>) -> Result<DateTime<Utc>, String> {
        self.call(move |database| {
            database.prepare_cached("INSERT OR IGNORE INTO ticks VALUES (?, ?, ?)")?.execute(params![
                flow,
                node,
                now.timestamp_millis()
            ])?;
            Ok(runs::time(
                database
                    .prepare_cached("SELECT last FROM ticks WHERE flow = ? AND node = ?")?
                    .query_one([flow, node], |row| row.get(0))?,
            ))
        })
        .await
    }
}
