//! Which flows are enabled, each with the snapshot that is live.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};

use super::runs::{self, Snapshot};
use super::{Store, Trouble};
use crate::Trigger;
use crate::prepared::Prepared;

impl Store {
    pub async fn enabled(&self) -> Result<Vec<(String, Snapshot)>, String> {
        self.read(|database, _| {
            let mut all = database
                .prepare("SELECT flow, hash, sources FROM enabled JOIN snapshots ON id = snapshot ORDER BY flow")?;
            Ok(all
                .query_map([], |row| Ok((row.get(0)?, Snapshot { hash: row.get(1)?, json: row.get(2)? })))?
                .collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Gives the ids of the flows that this replaces.
    pub async fn enable(&self, prepared: Arc<Prepared>, now: DateTime<Utc>) -> Result<Vec<String>, String> {
        self.call(move |database| {
            let flow = &prepared.plan.id;
            let replaced = remove(database, flow, &prepared.sources.root.to_string_lossy())?;
            database
                .execute("INSERT INTO enabled VALUES (?, ?)", params![flow, runs::snapshot_of(database, &prepared)?])?;
            // Ticks count from now: none was missed while the flow was off, or had another schedule.
            for (node, _) in prepared.plan.triggers().filter(|(_, trigger)| matches!(trigger, Trigger::Schedule(_))) {
                let count_from_now =
                    "INSERT INTO ticks VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last = max(last, excluded.last)";
                database.execute(
                    count_from_now,
                    params![flow, prepared.plan.steps[node].id.as_str(), now.timestamp_millis()],
                )?;
            }
            Ok(replaced)
        })
        .await
    }

    pub async fn disable(&self, flow: String, path: String) -> Result<Vec<String>, String> {
        self.call(move |database| remove(database, &flow, &path)).await
    }

    pub async fn has_work_to_serve(&self) -> Result<bool, String> {
        let query = "SELECT EXISTS (SELECT 1 FROM enabled) OR EXISTS (SELECT 1 FROM runs WHERE status = 'waiting' AND wakes IS NOT NULL)
            OR EXISTS (SELECT 1 FROM runs WHERE status IN ('queued', 'running', 'interrupted') AND is_hosted)";
        self.read(move |database, _| Ok(database.query_one(query, [], |row| row.get(0))?)).await
    }
}

/// Removes the flow with this id, and any that was enabled from this file under another.
fn remove(database: &Connection, flow: &str, path: &str) -> Result<Vec<String>, Trouble> {
    let mut remove = database.prepare("DELETE FROM enabled WHERE flow = ? OR (SELECT sources ->> 'root' FROM snapshots WHERE id = snapshot) = ? RETURNING flow")?;
    Ok(remove.query_map([flow, path], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
