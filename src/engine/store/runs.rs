//! The records of runs: beginning, resuming and ending one.

use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};
use tadka_flow::{List, Remark, Status, Value};
use tadka_gate::Secrets;

use super::owner::Owner;
use super::{Store, Trouble, entries, prune};
use crate::prepared::Prepared;
use crate::run::LooseEnds;
use crate::{Resolution, Sources};

pub(crate) type RunId = i64;

/// What a run takes besides its input and steps, with its entries in the indexes.
pub(super) const RECORD_BYTES: i64 = 200;

pub(crate) struct Begun {
    pub id: RunId,
    pub started: DateTime<Utc>,
    pub is_resumed: bool,
}

pub(crate) struct Snapshot {
    pub hash: Vec<u8>,
    pub json: String,
}

/// A run as it began.
pub(crate) struct Kept {
    pub snapshot: Snapshot,
    pub trigger: Option<String>,
    pub started: DateTime<Utc>,
    pub sealed_input: Vec<u8>,
}

pub(crate) struct Ending {
    pub status: Status,
    pub error: Option<Remark>,
    pub loose_ends: Option<LooseEnds>,
    pub wakes: Option<DateTime<Utc>>,
    pub needs_approval: bool,
    /// It was a poll that gave no item, which is not worth a place in the history.
    pub found_nothing: bool,
    pub at: DateTime<Utc>,
}

pub(super) struct NewRun<'a> {
    pub prepared: &'a Prepared,
    pub trigger: Option<&'a str>,
    pub input_hash: Option<&'a [u8]>,
    pub status: Status,
    pub owner: &'a str,
    pub started: DateTime<Utc>,
    pub sealed_input: &'a [u8],
}

impl Snapshot {
    pub fn sources(&self) -> Result<Sources, String> {
        serde_json::from_str(&self.json).map_err(|error| format!("a stored flow is damaged: {error}"))
    }
}

impl Ending {
    /// The run could not be gone through, so none of its entries has got any further.
    pub fn not_started(why: String, at: DateTime<Utc>) -> Self {
        let error = Some(Remark::of_run(why));
        Self {
            status: Status::Failed,
            error,
            loose_ends: None,
            wakes: None,
            needs_approval: false,
            found_nothing: false,
            at,
        }
    }
}

impl Store {
    /// Takes up an interrupted run of the same flow and input, or else records a new one.
    pub async fn begin_by_hand(
        &self,
        prepared: Arc<Prepared>,
        secrets: Arc<Secrets>,
        input: List,
        started: DateTime<Utc>,
        is_fresh: bool,
    ) -> Result<Begun, String> {
        let (owner, home) = (self.owner()?, self.home.clone());
        self.call(move |database| {
            let input = Value::from(input).to_json();
            let (snapshot, input_hash) = (snapshot_of(database, &prepared)?, Sha256::digest(&input).to_vec());
            note_deaths(database, &home)?;
            let mut stopped = database.prepare(
                "SELECT id, snapshot, EXISTS (SELECT 1 FROM steps WHERE run = runs.id AND state = 'intended') FROM runs INDEXED BY runs_by_status
                 WHERE status IN ('interrupted', 'uncertain') AND flow = ? AND input_hash = ? AND NOT is_hosted ORDER BY id DESC",
            )?;
            let stopped: Vec<(RunId, i64, bool)> = stopped.query_map(params![prepared.plan.id, input_hash], |row| row.try_into())?.collect::<Result<_, _>>()?;
            for (id, its_snapshot, has_write_in_doubt) in stopped {
                if its_snapshot == snapshot && !is_fresh {
                    return Ok(Begun { id, started: take_up(database, id, &owner)?, is_resumed: true });
                }
                // This run replaces it, unless that would hide a write whose fate the user has yet to settle.
                if is_fresh || !has_write_in_doubt {
                    cancel(database, id, "a new run took its place")?;
                }
            }
            let sealed_input = &secrets.seal(input.as_bytes())?;
            let run = NewRun { prepared: &prepared, trigger: None, input_hash: Some(&input_hash), status: Status::Running, owner: &owner, started, sealed_input };
            Ok(Begun { id: insert(database, &run)?, started, is_resumed: false })
        })
        .await
    }

    pub async fn kept(&self, id: RunId) -> Result<Kept, String> {
        self.call(move |database| {
            let query = "SELECT hash, sources, trigger, started, items FROM runs JOIN snapshots ON snapshots.id = snapshot JOIN inputs ON run = runs.id WHERE runs.id = ?";
            let read = |row: &rusqlite::Row| {
                let snapshot = Snapshot { hash: row.get(0)?, json: row.get(1)? };
                Ok(Kept { snapshot, trigger: row.get(2)?, started: time(row.get(3)?), sealed_input: row.get(4)? })
            };
            database.prepare_cached(query)?.query_one([id], read).optional()?.ok_or_else(|| no_such_run(id))
        })
        .await
    }

    pub async fn resume(&self, id: RunId, resolution: Option<Resolution>) -> Result<(), String> {
        let (owner, home) = (self.owner()?, self.home.clone());
        self.call(move |database| {
            let (status, needs_approval) = state_if_stopped(database, &home, id)?;
            if status == "queued" {
                return Err(format!("run {id} is queued, and goes on by itself").into());
            }
            if status == "failed" && entries::were_claimed_in(database, id)? {
                return Err(format!("run {id} took new entries, and those that it did not finish come again with the next run; run the flow again").into());
            }
            let change = match resolution {
                Some(Resolution::Approve) if !needs_approval => return Err(awaits_no_approval(id)),
                Some(Resolution::Approve) => Some(("asked", "cleared")),
                Some(Resolution::Resend) => Some(("intended", "cleared")),
                Some(Resolution::Skip) => Some(("intended", "skipped")),
                None => None,
            };
            if let Some((from, to)) = change {
                database.execute("UPDATE steps SET state = ? WHERE run = ? AND state = ?", params![to, id, from])?;
            }
            take_up(database, id, &owner).map(drop)
        })
        .await
    }

    pub async fn cancel(&self, id: RunId, is_denial: bool) -> Result<(), String> {
        let home = self.home.clone();
        self.call(move |database| match state_if_stopped(database, &home, id)? {
            (_, false) if is_denial => Err(awaits_no_approval(id)),
            _ => {
                // The user has given its entries up too; they would otherwise start the same run again.
                entries::settle(database, id, &Default::default())?;
                cancel(database, id, if is_denial { "it was denied" } else { "it was cancelled" })
            }
        })
        .await
    }

    pub async fn end(&self, id: RunId, ending: Ending) -> Result<(), String> {
        self.call(move |database| Ok(prune::after_run(database, id, end(database, id, ending)?)?)).await
    }
}

/// Gives the bytes that the run takes.
pub(super) fn end(database: &Connection, id: RunId, ending: Ending) -> Result<i64, Trouble> {
    let Ending { status, error, loose_ends, wakes, needs_approval, found_nothing, at } = ending;
    let sizes = "SELECT flow, bytes, ?2 + (SELECT length(items) FROM inputs WHERE run = ?1) +
            (SELECT coalesce(sum(100 + octet_length(shown) + coalesce(length(head) + length(body), 0)), 0) FROM steps WHERE run = ?1),
            EXISTS (SELECT 1 FROM entries WHERE run = ?1)
        FROM runs WHERE id = ?1";
    let (flow, before, bytes, has_entries): (String, i64, i64, bool) =
        database.prepare_cached(sizes)?.query_one([id, RECORD_BYTES], |row| row.try_into())?;
    // A run that can still go on keeps its entries.
    match (&loose_ends, status) {
        _ if !has_entries => {}
        (Some(loose_ends), Status::Ok | Status::Failed) => entries::settle(database, id, &loose_ends.entries)?,
        (None, _) => entries::release(database, id)?,
        _ => {}
    }
    if found_nothing {
        database.prepare_cached("DELETE FROM runs WHERE id = ?")?.execute([id])?;
        return Ok(0);
    }
    let (node, message) = error.map(|error| (error.node, error.message)).unzip();
    let update = "UPDATE runs SET status = ?2, owner = NULL, ended = ?3, error_node = ?4, error = ?5, wakes = ?6, needs_approval = ?7,
        is_unannounced = is_hosted AND (?7 OR ?2 IN ('failed', 'uncertain')), bytes = ?8 WHERE id = ?1";
    let wakes = wakes.map(|time| time.timestamp_millis());
    database.prepare_cached(update)?.execute(params![
        id,
        status.to_string(),
        at.timestamp_millis(),
        node,
        message,
        wakes,
        needs_approval,
        bytes
    ])?;
    prune::note_growth(database, &flow, bytes - before)?;
    for place in loose_ends.unwrap_or_default().failed {
        let make_stale = "UPDATE steps SET is_stale = 1 WHERE run = ? AND node = ? AND item = ? AND (state = 'failed' OR NOT is_write)";
        database.prepare_cached(make_stale)?.execute(params![id, place.node.as_str(), place.item as i64])?;
    }
    Ok(bytes)
}

pub(super) fn time(milliseconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(milliseconds).unwrap_or_default()
}

pub(super) fn snapshot_of(database: &Connection, prepared: &Prepared) -> Result<i64, Trouble> {
    if let Some(id) = database
        .prepare_cached("SELECT id FROM snapshots WHERE hash = ?")?
        .query_one([&prepared.hash], |row| row.get(0))
        .optional()?
    {
        return Ok(id);
    }
    let json = serde_json::to_string(&prepared.sources).map_err(|error| error.to_string())?;
    Ok(database
        .prepare_cached("INSERT INTO snapshots (hash, sources) VALUES (?, ?)")?
        .insert(params![prepared.hash, json])?)
}

pub(super) fn insert(database: &Connection, run: &NewRun) -> Result<RunId, Trouble> {
    let NewRun { prepared, trigger, input_hash, status, owner, started, sealed_input } = *run;
    let insert = "INSERT INTO runs (flow, snapshot, trigger, input_hash, status, owner, is_hosted, started, bytes) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?3 IS NOT NULL, ?7, 0)";
    let snapshot = snapshot_of(database, prepared)?;
    let id = database.prepare_cached(insert)?.insert(params![
        prepared.plan.id,
        snapshot,
        trigger,
        input_hash,
        status.to_string(),
        owner,
        started.timestamp_millis()
    ])?;
    database.prepare_cached("INSERT INTO inputs VALUES (?, ?)")?.execute(params![id, sealed_input])?;
    Ok(id)
}

fn no_such_run(id: RunId) -> Trouble {
    format!("there is no run {id}").into()
}

fn awaits_no_approval(id: RunId) -> Trouble {
    format!("run {id} is not waiting for approval").into()
}

/// Marks the runs whose process has died.
pub(super) fn note_deaths(database: &Connection, home: &Path) -> Result<(), Trouble> {
    let mut owners =
        database.prepare_cached("SELECT DISTINCT owner FROM runs WHERE status IN ('queued', 'running')")?;
    let owners: Vec<String> = owners.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for owner in owners.into_iter().filter(|owner| !Owner::is_alive(home, owner)) {
        database.execute(
            "UPDATE runs SET status = 'interrupted', owner = NULL WHERE status IN ('queued', 'running') AND owner = ?",
            [owner],
        )?;
    }
    Ok(())
}

/// Its status, and whether it needs approval.
fn state_if_stopped(database: &Connection, home: &Path, id: RunId) -> Result<(String, bool), Trouble> {
    note_deaths(database, home)?;
    let state = database
        .query_one("SELECT status, needs_approval FROM runs WHERE id = ?", [id], |row| row.try_into())
        .optional()?;
    let state: (String, bool) = state.ok_or_else(|| no_such_run(id))?;
    match state.0.as_str() {
        "running" => Err(format!("run {id} is still running").into()),
        "ok" => Err(format!("run {id} has finished").into()),
        "cancelled" => Err(format!("run {id} was cancelled").into()),
        _ => Ok(state),
    }
}

/// Gives the time that the run began.
fn take_up(database: &Connection, id: RunId, owner: &str) -> Result<DateTime<Utc>, Trouble> {
    let update = "UPDATE runs SET status = 'running', owner = ?, ended = NULL, wakes = NULL, needs_approval = 0, is_unannounced = 0, error_node = NULL, error = NULL
        WHERE id = ? RETURNING started";
    Ok(time(database.query_one(update, params![owner, id], |row| row.get(0))?))
}

fn cancel(database: &Connection, id: RunId, why: &str) -> Result<(), Trouble> {
    let update = "UPDATE runs SET status = 'cancelled', owner = NULL, wakes = NULL, needs_approval = 0, is_unannounced = 0, error_node = coalesce(error_node, ''), error = coalesce(error || '; then ', '') || ? WHERE id = ?";
    database.execute(update, params![why, id])?;
    Ok(entries::release(database, id)?)
}
