//! Keeps the history within its size, a little at a time so that nothing waits long for it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, params};

use super::Store;
use super::runs::RunId;

const USUAL_LIMIT: i64 = 1_000_000_000;
const LEAST_LIMIT: u64 = 1_000_000;
/// Senders stop redelivering after three days or so.
const DELIVERIES_KEPT_FOR: chrono::TimeDelta = chrono::TimeDelta::days(7);
const LONGEST_TURN: Duration = Duration::from_millis(25);
const RUNS_AT_ONCE: i64 = 1_000;

impl Store {
    pub async fn history_size(&self, new_limit: Option<u64>) -> Result<(u64, u64), String> {
        if let Some(limit) = new_limit {
            if limit < LEAST_LIMIT {
                return Err(format!("the history's limit is at least {}", tadka_flow::size(LEAST_LIMIT)));
            }
            let set = "INSERT OR REPLACE INTO settings VALUES ('history_limit', ?)";
            self.call(move |database| Ok(database.execute(set, [i64::try_from(limit).unwrap_or(i64::MAX)])?)).await?;
            while self.call(|database| Ok(prune(database, RunId::MAX)?)).await? {}
            let give_space_back = |database: &Connection| {
                Ok(database.prepare("PRAGMA incremental_vacuum(4000)")?.query_map([], |_| Ok(()))?.count())
            };
            while self.call(give_space_back).await? > 0 {}
        }
        self.call(|database| Ok(sizes(database).map(|(used, limit)| (used.unsigned_abs(), limit.unsigned_abs()))?))
            .await
    }
}

pub(super) fn note_growth(database: &Connection, flow: &str, bytes: i64) -> rusqlite::Result<()> {
    let add = "INSERT INTO flow_sizes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = bytes + ?2";
    database.prepare_cached(add)?.execute(params![flow, bytes]).map(drop)
}

/// Small runs are many, so the size is looked at only now and then.
pub(super) fn after_run(database: &Connection, run: RunId, bytes: i64) -> rusqlite::Result<()> {
    if run % 32 == 0 || bytes > 4_000 { prune(database, run).map(drop) } else { Ok(()) }
}

/// The bytes in use, and the limit.
fn sizes(database: &Connection) -> rusqlite::Result<(i64, i64)> {
    let query = "SELECT (page_count - freelist_count) * page_size, coalesce((SELECT value FROM settings WHERE name = 'history_limit'), ?)
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    database.prepare_cached(query)?.query_one([USUAL_LIMIT], |row| row.try_into())
}

/// Removes finished runs from before `latest`: the largest flow's oldest first, failed runs last. True if its turn ran out.
pub(super) fn prune(database: &Connection, latest: RunId) -> rusqlite::Result<bool> {
    let started = Instant::now();
    // A little under the limit, so that the file itself stays within it.
    let excess = || sizes(database).map(|(used, limit)| used - limit / 50 * 49);
    while let excess @ 1.. = excess()? {
        if started.elapsed() > LONGEST_TURN {
            return Ok(true);
        }
        let old = "DELETE FROM deliveries WHERE rowid IN (SELECT rowid FROM deliveries ORDER BY rowid LIMIT ?) AND received < ?";
        database
            .prepare_cached(old)?
            .execute([RUNS_AT_ONCE, (chrono::Utc::now() - DELIVERIES_KEPT_FOR).timestamp_millis()])?;
        let mut largest_first =
            database.prepare_cached("SELECT flow FROM flow_sizes WHERE bytes > 0 ORDER BY bytes DESC")?;
        let flows: Vec<String> = largest_first.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let mut tries = ["'ok', 'cancelled'", "'failed'"]
            .into_iter()
            .flat_map(|statuses| flows.iter().map(move |flow| (flow, statuses)));
        if tries
            .find_map(|(flow, statuses)| remove_oldest(database, flow, statuses, latest, excess).transpose())
            .transpose()?
            .is_none()
        {
            break;
        }
    }
    Ok(false)
}

/// `None` if the flow has no such run.
fn remove_oldest(
    database: &Connection,
    flow: &str,
    statuses: &str,
    before: RunId,
    wanted_bytes: i64,
) -> rusqlite::Result<Option<()>> {
    let is_finished = format!("flow = ?1 AND id < ?2 AND +status IN ({statuses}) AND NOT is_unannounced");
    let mut oldest = database.prepare_cached(&format!(
        "SELECT id, bytes, snapshot FROM runs WHERE {is_finished} ORDER BY id LIMIT {RUNS_AT_ONCE}"
    ))?;
    let mut rows = oldest.query(params![flow, before])?;
    let (mut last, mut freed, mut snapshots) = (None, 0, BTreeSet::<i64>::new());
    while freed < wanted_bytes
        && let Some(row) = rows.next()?
    {
        last = Some(row.get::<_, RunId>(0)?);
        freed += row.get::<_, i64>(1)?;
        snapshots.insert(row.get(2)?);
    }
    drop(rows);
    let Some(last) = last else { return Ok(None) };
    database.prepare_cached(&format!("DELETE FROM runs WHERE {is_finished}"))?.execute(params![flow, last + 1])?;
    note_growth(database, flow, -freed)?;
    for snapshot in snapshots {
        let in_use = "SELECT 1 FROM enabled WHERE flow = ?1 AND snapshot = ?2 UNION ALL SELECT 1 FROM runs WHERE flow = ?1 AND snapshot = ?2 LIMIT 1";
        if database.prepare_cached(in_use)?.query_one(params![flow, snapshot], |_| Ok(())).optional()?.is_none() {
            database.execute("DELETE FROM snapshots WHERE id = ?", [snapshot])?;
        }
    }
    Ok(Some(()))
}
