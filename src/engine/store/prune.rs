//! Keeps the history within its size.

use rusqlite::{Connection, OptionalExtension};

const LIMIT: i64 = 1_000_000_000;

/// Removes finished runs: the largest flow's oldest first, failed runs last.
pub(super) fn prune(database: &Connection) -> rusqlite::Result<()> {
    let used = || -> rusqlite::Result<i64> {
        database.prepare_cached("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")?.query_one([], |row| row.get(0))
    };
    if used()? <= LIMIT {
        return Ok(());
    }
    // Going well below the limit means that this is seldom needed.
    const TARGET: i64 = LIMIT / 10 * 9;
    const SLICE: i64 = LIMIT / 50;
    for statuses in ["'ok', 'cancelled'", "'failed'"] {
        let largest = format!(
            "SELECT flow FROM runs WHERE status IN ({statuses}) GROUP BY flow ORDER BY sum(bytes) DESC LIMIT 1"
        );
        let remove_oldest = format!(
            "DELETE FROM runs WHERE id IN (
                SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM runs WHERE flow = ?1 AND status IN ({statuses}))
                WHERE before < {SLICE})"
        );
        while used()? > TARGET
            && let Some(flow) = database.query_one(&largest, [], |row| row.get::<_, String>(0)).optional()?
        {
            database.execute(&remove_oldest, [flow])?;
        }
    }
    database.execute("DELETE FROM snapshots WHERE id NOT IN (SELECT snapshot FROM runs)", []).map(drop)
}
