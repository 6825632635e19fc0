//! The records of runs: beginning, resuming and ending one.

use std::path::Path;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};
use tadka_flow::{Remark, Status};

use super::owner::Owner;
use super::{Store, Trouble, entries, prune};
use crate::Resolution;
use crate::run::LooseEnds;

pub(crate) type RunId = i64;

pub(crate) struct Begin {
    pub flow: String,
    pub sources: String,
    pub input: String,
    pub sealed_input: Vec<u8>,
    pub is_fresh: bool,
}

pub(crate) struct Begun {
    pub id: RunId,
    pub started: DateTime<Utc>,
    pub is_resumed: bool,
}

/// A run as it began.
pub(crate) struct Kept {
    pub sources: String,
    pub sealed_input: Vec<u8>,
}

impl Store {
    /// Takes up an interrupted run of the same flow and input, or else records a new one.
    pub async fn begin(&self, begin: Begin) -> Result<Begun, String> {
        let (owner, home) = (self.owner()?, self.home.clone());
        self.call(move |database| {
            let (hash, input_hash) = (Sha256::digest(&begin.sources).to_vec(), Sha256::digest(&begin.input).to_vec());
            database.execute("INSERT OR IGNORE INTO snapshots (hash, sources) VALUES (?, ?)", params![hash, begin.sources])?;
            let snapshot: i64 = database.query_one("SELECT id FROM snapshots WHERE hash = ?", [hash], |row| row.get(0))?;
            note_deaths(database, &home, &begin.flow)?;
            let mut stopped = database.prepare(
                "SELECT id, snapshot, EXISTS (SELECT 1 FROM steps WHERE run = runs.id AND state = 'intended') FROM runs
                 WHERE flow = ? AND input_hash = ? AND status NOT IN ('ok', 'failed', 'cancelled') AND status != 'running' ORDER BY id DESC",
            )?;
            let stopped: Vec<(RunId, i64, bool)> = stopped.query_map(params![begin.flow, input_hash], |row| row.try_into())?.collect::<Result<_, _>>()?;
            for (id, its_snapshot, has_write_in_doubt) in stopped {
                if its_snapshot == snapshot && !begin.is_fresh {
                    return take_up(database, id, &owner);
                }
                // This run replaces it, unless that would hide a write whose fate the user has yet to settle.
                if begin.is_fresh || !has_write_in_doubt {
                    cancel(database, id)?;
                }
            }
            let started = Utc::now();
            database.execute(
                "INSERT INTO runs (flow, snapshot, input_hash, status, owner, started, bytes, input) VALUES (?1, ?2, ?3, 'running', ?4, ?5, 200 + length(?6), ?6)",
                params![begin.flow, snapshot, input_hash, owner, started.timestamp_millis(), begin.sealed_input],
            )?;
            Ok(Begun { id: database.last_insert_rowid(), started, is_resumed: false })
        })
        .await
    }

    pub async fn kept(&self, id: RunId) -> Result<Kept, String> {
        self.call(move |database| {
            let query = "SELECT sources, input FROM runs JOIN snapshots ON snapshots.id = snapshot WHERE runs.id = ?";
            let kept = database
                .query_one(query, [id], |row| Ok(Kept { sources: row.get(0)?, sealed_input: row.get(1)? }))
                .optional()?;
            kept.ok_or_else(|| no_such_run(id))
        })
        .await
    }

    pub async fn resume(&self, id: RunId, resolution: Option<Resolution>) -> Result<Begun, String> {
        let (owner, home) = (self.owner()?, self.home.clone());
        self.call(move |database| {
            if status_if_stopped(database, &home, id)? == "failed" && entries::were_claimed_in(database, id)? {
                return Err(format!("run {id} took new entries, and those that it did not finish come again with the next run; run the flow again").into());
            }
            if let Some(resolution) = resolution {
                let state = if resolution == Resolution::Resend { "postponed" } else { "skipped" };
                database.execute("UPDATE steps SET state = ? WHERE run = ? AND state = 'intended'", params![state, id])?;
            }
            take_up(database, id, &owner)
        })
        .await
    }

    pub async fn cancel(&self, id: RunId) -> Result<(), String> {
        let home = self.home.clone();
        self.call(move |database| status_if_stopped(database, &home, id).and_then(|_| cancel(database, id))).await
    }

    pub async fn end(
        &self,
        id: RunId,
        status: Status,
        error: Option<Remark>,
        loose_ends: LooseEnds,
    ) -> Result<(), String> {
        self.call(move |database| {
            let (node, message) = error.map(|error| (error.node, error.message)).unzip();
            database.execute(
                "UPDATE runs SET status = ?2, owner = NULL, ended = ?3, error_node = ?4, error = ?5, bytes = 200 + length(input) +
                    (SELECT coalesce(sum(100 + octet_length(shown) + coalesce(length(head) + length(body), 0)), 0) FROM steps WHERE run = ?1)
                 WHERE id = ?1",
                params![id, status.to_string(), Utc::now().timestamp_millis(), node, message],
            )?;
            for place in loose_ends.failed {
                let make_stale = "UPDATE steps SET is_stale = 1 WHERE run = ? AND node = ? AND item = ? AND (state = 'failed' OR NOT is_write)";
                database.prepare_cached(make_stale)?.execute(params![id, place.node.as_str(), place.item as i64])?;
            }
            // A run that can still go on keeps its entries.
            if matches!(status, Status::Ok | Status::Failed) {
                entries::settle(database, id, &loose_ends.entries)?;
            }
            Ok(prune::prune(database)?)
        })
        .await
    }
}

fn no_such_run(id: RunId) -> Trouble {
    format!("there is no run {id}").into()
}

/// Marks the flow's runs whose process has died.
fn note_deaths(database: &Connection, home: &Path, flow: &str) -> Result<(), Trouble> {
    let mut running = database.prepare_cached("SELECT id, owner FROM runs WHERE flow = ? AND status NOT IN ('ok', 'failed', 'cancelled') AND status = 'running'")?;
    let running: Vec<(RunId, String)> = running.query_map([flow], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (id, _) in running.into_iter().filter(|(_, owner)| !Owner::is_alive(home, owner)) {
        database.execute("UPDATE runs SET status = 'interrupted', owner = NULL WHERE id = ?", [id])?;
    }
    Ok(())
}

fn status_if_stopped(database: &Connection, home: &Path, id: RunId) -> Result<String, Trouble> {
    let flow: String = database
        .query_one("SELECT flow FROM runs WHERE id = ?", [id], |row| row.get(0))
        .optional()?
        .ok_or_else(|| no_such_run(id))?;
    note_deaths(database, home, &flow)?;
    let status: String = database.query_one("SELECT status FROM runs WHERE id = ?", [id], |row| row.get(0))?;
    match status.as_str() {
        "running" => Err(format!("run {id} is still running").into()),
        "ok" => Err(format!("run {id} has finished").into()),
        "cancelled" => Err(format!("run {id} was cancelled").into()),
        _ => Ok(status),
    }
}

fn take_up(database: &Connection, id: RunId, owner: &str) -> Result<Begun, Trouble> {
    let update = "UPDATE runs SET status = 'running', owner = ?, ended = NULL, error_node = NULL, error = NULL WHERE id = ? RETURNING started";
    let started = database.query_one(update, params![owner, id], |row| row.get(0))?;
    Ok(Begun { id, started: DateTime::from_timestamp_millis(started).unwrap_or_default(), is_resumed: true })
}

fn cancel(database: &Connection, id: RunId) -> Result<(), Trouble> {
    database
        .execute("UPDATE runs SET status = 'cancelled', ended = ? WHERE id = ?", [Utc::now().timestamp_millis(), id])?;
    Ok(entries::release(database, id)?)
}
