//! Keeps the history within its size.

use rusqlite::{Connection, OptionalExtension};

use super::Store;
use super::runs::RunId;

const USUAL_LIMIT: i64 = 1_000_000_000;
const LEAST_LIMIT: u64 = 1_000_000;
/// Senders stop redelivering after three days or so.
const DELIVERIES_KEPT_FOR: chrono::TimeDelta = chrono::TimeDelta::days(7);

impl Store {
    pub async fn history_size(&self, new_limit: Option<u64>) -> Result<(u64, u64), String> {
        if new_limit.is_some_and(|limit| limit < LEAST_LIMIT) {
            return Err(format!("the history's limit is at least {}", tadka_flow::size(LEAST_LIMIT)));
        }
        self.call(move |database| {
            if let Some(limit) = new_limit {
                database.execute(
                    "INSERT OR REPLACE INTO settings VALUES ('history_limit', ?)",
                    [i64::try_from(limit).unwrap_or(i64::MAX)],
                )?;
                prune(database, RunId::MAX)?;
                let mut give_space_back = database.prepare("PRAGMA incremental_vacuum")?;
                give_space_back.query_map([], |_| Ok(()))?.try_for_each(|page| page)?;
            }
            Ok((used(database)?.unsigned_abs(), limit(database)?.unsigned_abs()))
        })
        .await
    }
}

/// Small runs are many, so the size is looked at only now and then.
pub(super) fn after_run(database: &Connection, run: RunId, bytes: i64) -> rusqlite::Result<()> {
    if run % 32 == 0 || bytes > 4_000 { prune(database, run) } else { Ok(()) }
}

fn used(database: &Connection) -> rusqlite::Result<i64> {
    let query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    database.prepare_cached(query)?.query_one([], |row| row.get(0))
}

fn limit(database: &Connection) -> rusqlite::Result<i64> {
    let set = database
        .prepare_cached("SELECT value FROM settings WHERE name = 'history_limit'")?
        .query_one([], |row| row.get(0));
    Ok(set.optional()?.unwrap_or(USUAL_LIMIT))
}

/// Removes finished runs other than `latest`: the largest flow's oldest first, failed runs last.
fn prune(database: &Connection, latest: RunId) -> rusqlite::Result<()> {
    let limit = limit(database)?;
    if used(database)? <= limit {
        return Ok(());
    }
    // Going well below the limit means that this is seldom needed.
    let (target, slice) = (limit / 10 * 9, limit / 50);
    database.execute(
        "DELETE FROM deliveries WHERE received < ?",
        [(chrono::Utc::now() - DELIVERIES_KEPT_FOR).timestamp_millis()],
    )?;
    for statuses in ["'ok', 'cancelled'", "'failed'"] {
        let is_finished = format!("+status IN ({statuses}) AND id != {latest} AND NOT is_unannounced");
        let mut sizes =
            database.prepare(&format!("SELECT sum(bytes), flow FROM runs WHERE {is_finished} GROUP BY flow"))?;
        let mut largest: std::collections::BinaryHeap<(i64, String)> =
            sizes.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let mut remove_oldest = database.prepare(&format!(
            "DELETE FROM runs WHERE id = (SELECT min(id) FROM runs WHERE flow = ? AND {is_finished}) RETURNING bytes"
        ))?;
        while used(database)? > target
            && let Some((bytes, flow)) = largest.pop()
        {
            let mut freed = 0;
            while freed < slice
                && let Some(more) = remove_oldest.query_one([&flow], |row| row.get::<_, i64>(0)).optional()?
            {
                freed += more;
            }
            largest.extend((freed >= slice).then_some((bytes - freed, flow)));
        }
    }
    database
        .execute(
            "DELETE FROM snapshots WHERE id NOT IN (SELECT snapshot FROM runs UNION SELECT snapshot FROM enabled)",
            [],
        )
        .map(drop)
}
