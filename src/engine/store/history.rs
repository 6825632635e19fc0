//! Looking up past runs.

use std::collections::HashMap;
use std::path::Path;

use chrono::{DateTime, Local, SecondsFormat, Utc};
use rusqlite::Connection;
use rusqlite::types::Value as Sql;
use tadka_flow::{Held, LiveFlow, Remark, RunInfo, Status, Value};

use super::entries::CLAIM_STEP;
use super::owner::Owner;
use super::runs::{RunId, time};
use super::{Store, Trouble};

#[derive(Default)]
pub(crate) struct Filter {
    pub id: Option<RunId>,
    pub flow: Option<String>,
    pub trigger: Option<String>,
    pub status: Option<Status>,
    pub needs_user: bool,
    /// It is `ok` or `failed`.
    pub has_ended: bool,
    pub is_unannounced: bool,
}

pub(crate) fn local_time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// A node's place in the journal as reports name it: `each[2]/post` is `each/post`.
pub(super) fn label_of(path: &str) -> String {
    path.split('/').map(|part| part.split('[').next().unwrap_or(part)).collect::<Vec<_>>().join("/")
}

impl Store {
    pub async fn runs(&self, filter: Filter, limit: usize) -> Result<Vec<RunInfo>, String> {
        self.read(move |database, home| list(database, home, &filter, limit)).await
    }

    pub async fn with_last_runs(&self, mut flows: Vec<LiveFlow>) -> Result<Vec<LiveFlow>, String> {
        self.read(move |database, home| {
            for flow in &mut flows {
                flow.last_run =
                    list(database, home, &Filter { flow: Some(flow.id.clone()), ..Filter::default() }, 1)?.pop();
            }
            Ok(flows)
        })
        .await
    }

    /// What the run really sent.
    pub async fn writes_of(&self, run: RunId) -> Result<Vec<Held>, String> {
        self.read(move |database, _| {
            let mut writes = database.prepare("SELECT node, summary, shown FROM steps WHERE run = ? AND is_write AND state IN ('done', 'failed') AND summary != ? ORDER BY rowid")?;
            let write = |row: &rusqlite::Row| {
                let request = Value::from_json(&row.get::<_, String>(2)?).unwrap_or_default();
                Ok(Held { node: label_of(&row.get::<_, String>(0)?), flows: Vec::new(), summary: row.get(1)?, request })
            };
            Ok(writes.query_map(rusqlite::params![run, CLAIM_STEP], write)?.collect::<Result<_, _>>()?)
        })
        .await
    }
}

/// Newest first.
pub(super) fn list(database: &Connection, home: &Path, filter: &Filter, limit: usize) -> Result<Vec<RunInfo>, Trouble> {
    let compared = [
        ("id = ?", filter.id.map(Sql::from)),
        ("flow = ?", filter.flow.clone().map(Sql::from)),
        ("trigger = ?", filter.trigger.clone().map(Sql::from)),
        // Most runs are `ok`, so the newest are found sooner without the index than by sorting it.
        (
            if filter.status == Some(Status::Ok) { "+status = ?" } else { "status = ?" },
            filter.status.map(|status| status.to_string().into()),
        ),
    ];
    let (mut conditions, mut values): (Vec<&str>, Vec<Sql>) =
        compared.into_iter().filter_map(|(condition, value)| Some((condition, value?))).unzip();
    conditions.extend(
        filter.needs_user.then_some("status IN ('waiting', 'uncertain') AND (needs_approval OR status = 'uncertain')"),
    );
    conditions.extend(filter.has_ended.then_some("+status IN ('ok', 'failed')"));
    conditions.extend(filter.is_unannounced.then_some("is_unannounced"));
    conditions.push("true");
    values.push(i64::try_from(limit).unwrap_or(i64::MAX).into());
    let columns = "id, flow, status, owner, trigger, started, ended, wakes, needs_approval, error_node, error";
    let mut query = database.prepare_cached(&format!(
        "SELECT {columns} FROM runs WHERE {} ORDER BY id DESC LIMIT ?",
        conditions.join(" AND ")
    ))?;

    let mut is_alive = HashMap::new();
    let run = |row: &rusqlite::Row| {
        let is_orphan = row
            .get::<_, Option<String>>(3)?
            .is_some_and(|owner| !*is_alive.entry(owner).or_insert_with_key(|owner| Owner::is_alive(home, owner)));
        let (started, ended): (i64, Option<i64>) = (row.get(5)?, row.get(6)?);
        Ok(RunInfo {
            id: row.get::<_, RunId>(0)?.to_string(),
            flow: row.get(1)?,
            status: row.get::<_, String>(2)?.parse().ok().filter(|_| !is_orphan).unwrap_or(Status::Interrupted),
            trigger: row.get(4)?,
            started: local_time(time(started)),
            seconds: ended.map(|ended| (ended - started).max(0) as f64 / 1000.0),
            wakes: row.get::<_, Option<i64>>(7)?.map(time).map(local_time),
            needs_approval: row.get(8)?,
            error: row.get::<_, Option<String>>(9)?.zip(row.get(10)?).map(|(node, message)| Remark { node, message }),
        })
    };
    Ok(query.query_map(rusqlite::params_from_iter(values), run)?.collect::<Result<_, _>>()?)
}
