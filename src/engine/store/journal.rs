//! One run's journal, as the gate sees it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use tadka_gate::{Claim, Claimed, EntryId, Intent, Journal, Mark, Place, Record, Secrets, Step};

use super::entries::{self, CLAIM_STEP, Claimant};
use super::runs::{Begun, RunId};
use super::{Store, Trouble};

pub(crate) struct RunJournal {
    store: Arc<Store>,
    secrets: Arc<Secrets>,
    /// `None` in a dry run.
    run: Option<RunId>,
    is_fresh: bool,
    /// From before the run was resumed: each request as it was shown, and what came of it.
    earlier: Mutex<HashMap<Place, (String, Step)>>,
    entry_writes: Mutex<HashMap<Mark, Record>>,
    /// What this run has been offered and has taken, so that a dry run, which stores nothing, takes nothing twice.
    met: Mutex<(HashSet<String>, HashSet<EntryId>)>,
    /// Once a record is lost, no later write may leave.
    failure: Arc<OnceLock<String>>,
}

impl RunJournal {
    pub async fn open(
        store: Arc<Store>,
        secrets: Arc<Secrets>,
        run: Option<&Begun>,
        is_fresh: bool,
    ) -> Result<Self, String> {
        let earlier = match run {
            Some(&Begun { id, is_resumed: true, .. }) => {
                let secrets = secrets.clone();
                store.call(move |database| earlier_steps(database, id, &secrets)).await?
            }
            _ => HashMap::new(),
        };
        Ok(Self {
            store,
            secrets,
            run: run.map(|run| run.id),
            is_fresh,
            earlier: earlier.into(),
            entry_writes: Mutex::default(),
            met: Mutex::default(),
            failure: Arc::default(),
        })
    }
}

impl Journal for RunJournal {
    fn recall(&self, place: &Place, intent: &Intent) -> Result<Option<Step>, String> {
        match self.earlier.lock().remove(place) {
            Some((shown, step)) if shown == intent.shown => Ok(Some(step)),
            Some((_, Step::Done(_) | Step::Intended)) if intent.is_write => Err(format!(
                "the run cannot go on: its data has changed, so {} is not the write that it made here before; start over with `--fresh`",
                intent.summary
            )),
            _ => Ok(None),
        }
    }

    fn recall_for_entry(&self, mark: &Mark) -> Option<Record> {
        self.entry_writes.lock().get(mark).cloned()
    }

    fn record(&self, place: &Place, intent: &Intent, step: Step, marks: &[Mark]) {
        let Some(run) = self.run else { return };
        let (place, intent, marks, secrets, failure) =
            (place.clone(), intent.clone(), marks.to_vec(), self.secrets.clone(), self.failure.clone());
        self.store.submit(
            move |database| write_step(database, run, &place, &intent, &step, &marks, &secrets),
            move |result| _ = result.map_err(|why| failure.set(why)),
        );
    }

    fn sync(&self) -> BoxFuture<'_, Result<(), String>> {
        async {
            self.store.call(|_| Ok(())).await?;
            self.failure.get().cloned().map_or(Ok(()), Err)
        }
        .boxed()
    }

    fn claim(&self, place: Place, mut claim: Claim) -> BoxFuture<'_, Result<Claimed, String>> {
        async move {
            claim
                .offered
                .retain(|entry| self.met.lock().0.insert(format!("{}\n{}\n{}", claim.flow, claim.node, entry.key)));
            if self.run.is_none() && !self.store.exists() {
                return Ok(Claimed {
                    taken: claim.offered.into_iter().map(|entry| (0, entry.value)).collect(),
                    remarks: Vec::new(),
                });
            }
            let is_repeat = self.earlier.lock().remove(&place).is_some();
            let claimant = Claimant {
                run: self.run,
                place: format!("{}:{}", place.node, place.item),
                is_repeat,
                is_fresh: self.is_fresh,
            };
            let secrets = self.secrets.clone();
            let work = move |database: &Connection| {
                let (claimed, writes) = entries::claim(database, &claimant, claim, &secrets)?;
                if let Some(run) = claimant.run {
                    let intent =
                        Intent { is_write: true, summary: CLAIM_STEP.into(), shown: claimed.taken.len().to_string() };
                    write_step(
                        database,
                        run,
                        &place,
                        &intent,
                        &Step::Done(Record { head: "null".into(), body: Default::default() }),
                        &[],
                        &secrets,
                    )?;
                }
                Ok((claimed, writes))
            };
            let (mut claimed, writes) = self.store.call(work).await?;
            claimed.taken.retain(|(id, _)| *id == 0 || self.met.lock().1.insert(*id));
            self.entry_writes.lock().extend(writes);
            Ok(claimed)
        }
        .boxed()
    }
}

fn write_step(
    database: &Connection,
    run: RunId,
    place: &Place,
    intent: &Intent,
    step: &Step,
    marks: &[Mark],
    secrets: &Secrets,
) -> Result<(), Trouble> {
    let seal = |head: &str, body: &[u8]| Ok::<_, String>(Some((secrets.seal(head.as_bytes())?, secrets.seal(body)?)));
    let (state, sealed) = match step {
        Step::Intended => ("intended", None),
        Step::Postponed => ("postponed", None),
        Step::Skipped => ("skipped", None),
        Step::Done(record) => ("done", seal(&record.head, &record.body)?),
        Step::Failed(failure) => {
            ("failed", seal(&serde_json::to_string(failure).map_err(|error| error.to_string())?, b"")?)
        }
    };
    let (head, body) = sealed.unzip();
    let mut insert = database.prepare_cached("INSERT OR REPLACE INTO steps (run, node, item, request, is_write, state, summary, shown, head, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    insert.execute(params![
        run,
        place.node.as_str(),
        place.item as i64,
        place.request,
        intent.is_write,
        state,
        intent.summary,
        intent.shown,
        head,
        body
    ])?;
    for mark in marks.iter().filter(|_| matches!(step, Step::Done(_))) {
        database.prepare_cached("INSERT OR REPLACE INTO entry_writes VALUES (?, ?, ?, ?)")?.execute(params![
            mark.entry,
            mark.slot.as_str(),
            head,
            body
        ])?;
    }
    Ok(())
}

fn earlier_steps(
    database: &Connection,
    run: RunId,
    secrets: &Secrets,
) -> Result<HashMap<Place, (String, Step)>, Trouble> {
    let mut query = database
        .prepare("SELECT node, item, request, shown, state, head, body FROM steps WHERE run = ? AND NOT is_stale")?;
    let mut rows = query.query([run])?;
    let mut steps = HashMap::new();
    while let Some(row) = rows.next()? {
        let record = || unseal(&row.get::<_, Vec<u8>>(5)?, &row.get::<_, Vec<u8>>(6)?, secrets);
        let step = match row.get::<_, String>(4)?.as_str() {
            "done" => Step::Done(record()?),
            "failed" => Step::Failed(
                serde_json::from_str(&record()?.head)
                    .map_err(|error| format!("a record of run {run} is damaged: {error}"))?,
            ),
            "postponed" => Step::Postponed,
            "skipped" => Step::Skipped,
            _ => Step::Intended,
        };
        steps.insert(
            Place { node: row.get::<_, String>(0)?.into(), item: row.get::<_, i64>(1)? as usize, request: row.get(2)? },
            (row.get(3)?, step),
        );
    }
    Ok(steps)
}

pub(super) fn unseal(head: &[u8], body: &[u8], secrets: &Secrets) -> Result<Record, Trouble> {
    Ok(Record { head: String::from_utf8_lossy_owned(secrets.unseal(head)?), body: secrets.unseal(body)?.into() })
}
