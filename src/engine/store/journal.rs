//! One run's journal, as the gate sees it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use tadka_flow::{List, Value};
use tadka_gate::{Claim, Claimed, EntryId, Intent, Journal, Mark, Mode, Place, Record, Secrets, Step};

use super::entries::{self, CLAIM_STEP, Claimant};
use super::history::label_of;
use super::runs::RunId;
use super::{Store, Trouble};

pub(crate) type Steps = Vec<(Place, Intent, Step)>;

/// Why a flow is being gone through.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Dry {
        is_fresh: bool,
    },
    /// A dry run that notes what each source has, as a flow is enabled.
    Baseline,
    Live {
        run: RunId,
        is_resumed: bool,
        is_fresh: bool,
        is_triggered: bool,
    },
    /// A live run that is recorded whole once it has ended.
    Afterwards,
    Recount(RunId),
    Replay(RunId),
}

impl Purpose {
    pub fn mode(self) -> Mode {
        match self {
            Self::Dry { .. } | Self::Baseline => Mode::Dry,
            Self::Live { .. } | Self::Afterwards => Mode::Live,
            Self::Recount(_) => Mode::Recount,
            Self::Replay(_) => Mode::Replay,
        }
    }

    /// The run that is being recorded.
    pub fn run(self) -> Option<RunId> {
        if let Self::Live { run, .. } = self { Some(run) } else { None }
    }
}

pub(crate) struct RunJournal {
    store: Arc<Store>,
    secrets: Arc<Secrets>,
    purpose: Purpose,
    /// What the run did before: each request as it was shown, and what came of it.
    earlier: Mutex<HashMap<Place, (String, Step)>>,
    /// In a replay: the past run's replies by node and request. Claims are under `CLAIM_STEP`.
    by_request: Mutex<HashMap<(String, String), VecDeque<Record>>>,
    entry_writes: Mutex<HashMap<Mark, Record>>,
    /// What this run has been offered and has taken, so that a dry run, which stores nothing, takes nothing twice.
    met: Mutex<(HashSet<String>, HashSet<EntryId>)>,
    /// Once a record is lost, no later write may leave.
    failure: Arc<OnceLock<String>>,
    has_recorded: AtomicBool,
    pub unrecorded: Mutex<Steps>,
}

impl RunJournal {
    pub async fn open(store: Arc<Store>, secrets: Arc<Secrets>, purpose: Purpose) -> Result<Self, String> {
        let mut steps = Vec::new();
        if let Purpose::Live { run, is_resumed: true, .. } | Purpose::Recount(run) | Purpose::Replay(run) = purpose {
            let secrets = secrets.clone();
            steps = store.call(move |database| earlier_steps(database, run, purpose.run().is_none(), &secrets)).await?;
        }
        let (mut earlier, mut by_request) = (HashMap::new(), HashMap::<_, VecDeque<_>>::new());
        for (place, Intent { summary, shown, .. }, step) in steps {
            match (purpose, step) {
                (Purpose::Replay(_), Step::Done(record)) => {
                    by_request
                        .entry((label_of(&place.node), if summary == CLAIM_STEP { summary } else { shown }))
                        .or_default()
                        .push_back(record);
                }
                (_, step) => _ = earlier.insert(place, (shown, step)),
            }
        }
        let (entry_writes, met, failure, has_recorded, unrecorded) = Default::default();
        Ok(Self {
            store,
            secrets,
            purpose,
            earlier: earlier.into(),
            by_request: by_request.into(),
            entry_writes,
            met,
            failure,
            has_recorded,
            unrecorded,
        })
    }

    /// Work whose failure means that the run cannot be recorded.
    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, String> {
        self.store.call(work).await.inspect_err(|why| _ = self.failure.set(why.clone()))
    }

    /// The entries that a past run took here.
    fn past_claim(&self, place: &Place) -> Option<Record> {
        match (self.purpose, self.earlier.lock().get(place)) {
            (Purpose::Recount(_), Some((_, Step::Done(record)))) => Some(record.clone()),
            (Purpose::Recount(_), _) => Some(Record { head: String::new(), body: "[]".into() }),
            _ => self.by_request.lock().get_mut(&(label_of(&place.node), CLAIM_STEP.into()))?.pop_front(),
        }
    }
}

impl Journal for RunJournal {
    fn recall(&self, place: &Place, intent: &Intent) -> Result<Option<Step>, String> {
        match self.earlier.lock().remove(place) {
            Some((shown, step)) if shown == intent.shown || matches!(self.purpose, Purpose::Recount(_)) => {
                Ok(Some(step))
            }
            Some((_, Step::Done(_) | Step::Intended)) if intent.is_write => Err(format!(
                "the run cannot go on: its data has changed, so {} is not the write that it made here before; start over with `--fresh`",
                intent.summary
            )),
            _ => Ok(None),
        }
    }

    fn recall_same(&self, label: &str, intent: &Intent) -> Option<Record> {
        let mut by_request = self.by_request.lock();
        let replies = by_request.get_mut(&(label.to_owned(), intent.shown.clone()))?;
        // A read that is made more often than it was gets its last answer again.
        if replies.len() > 1 || intent.is_write { replies.pop_front() } else { replies.front().cloned() }
    }

    fn memo(&self, flow: String, node: String, source: String) -> BoxFuture<'_, Result<Option<String>, String>> {
        async move {
            if matches!(self.purpose, Purpose::Recount(_) | Purpose::Replay(_) | Purpose::Baseline)
                || !self.store.exists()
            {
                return Ok(None);
            }
            let secrets = self.secrets.clone();
            self.store.call(move |database| entries::memo(database, [flow, node, source], &secrets)).await
        }
        .boxed()
    }

    fn recall_for_entry(&self, mark: &Mark) -> Option<Record> {
        self.entry_writes.lock().get(mark).cloned()
    }

    fn record(&self, place: &Place, intent: &Intent, step: Step, marks: &[Mark]) {
        if matches!(self.purpose, Purpose::Afterwards) {
            return self.unrecorded.lock().push((place.clone(), intent.clone(), step));
        }
        let Some(run) = self.purpose.run() else { return };
        self.has_recorded.store(true, Ordering::Relaxed);
        let (place, intent, marks, secrets, failure) =
            (place.clone(), intent.clone(), marks.to_vec(), self.secrets.clone(), self.failure.clone());
        self.store.submit(
            move |database| write_step(database, run, &place, &intent, &step, &marks, &secrets),
            move |result| _ = result.map_err(|why| failure.set(why)),
        );
    }

    fn sync(&self) -> BoxFuture<'_, Result<(), String>> {
        async {
            if self.has_recorded.load(Ordering::Relaxed) {
                self.call(|_| Ok(())).await?;
            }
            self.failure.get().cloned().map_or(Ok(()), Err)
        }
        .boxed()
    }

    fn claim(&self, place: Place, mut claim: Claim) -> BoxFuture<'_, Result<Claimed, String>> {
        async move {
            let unclaimed = |values: Vec<Value>| Claimed {
                taken: values.into_iter().map(|value| (0, value)).collect(),
                remarks: Vec::new(),
            };
            if let Some(past) = self.past_claim(&place) {
                return serde_json::from_slice(&past.body)
                    .map(unclaimed)
                    .map_err(|error| format!("a record of the run is damaged: {error}"));
            }
            claim.entries.retain(|entry| {
                self.met.lock().0.insert(format!("{}\n{}\n{}\n{}", claim.flow, claim.node, entry.source, entry.key))
            });
            let (is_fresh, notes_baseline) = match self.purpose {
                Purpose::Live { is_fresh, is_triggered, .. } => (is_fresh, is_triggered),
                Purpose::Baseline => (false, true),
                Purpose::Dry { is_fresh } if self.store.exists() => (is_fresh, false),
                _ => return Ok(unclaimed(claim.entries.into_iter().map(|entry| entry.value).collect())),
            };
            let is_repeat = self.earlier.lock().remove(&place).is_some();
            let claimant = Claimant {
                run: self.purpose.run(),
                place: format!("{}:{}", place.node, place.item),
                is_repeat,
                is_fresh,
                notes_baseline,
            };
            let secrets = self.secrets.clone();
            let work = move |database: &Connection| {
                let (claimed, writes) = entries::claim(database, &claimant, claim, &secrets)?;
                if let Some(run) = claimant.run {
                    let intent =
                        Intent { is_write: true, summary: CLAIM_STEP.into(), shown: claimed.taken.len().to_string() };
                    let taken = Value::from(claimed.taken.iter().map(|(_, value)| value.clone()).collect::<List>());
                    write_step(
                        database,
                        run,
                        &place,
                        &intent,
                        &Step::Done(Record { head: "null".into(), body: taken.to_json().into() }),
                        &[],
                        &secrets,
                    )?;
                }
                Ok((claimed, writes))
            };
            let (mut claimed, writes) = self.call(work).await?;
            claimed.taken.retain(|(id, _)| *id == 0 || self.met.lock().1.insert(*id));
            self.entry_writes.lock().extend(writes);
            Ok(claimed)
        }
        .boxed()
    }
}

pub(super) fn write_step(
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
        Step::Asked => ("asked", None),
        Step::Cleared => ("cleared", None),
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

fn earlier_steps(database: &Connection, run: RunId, with_stale: bool, secrets: &Secrets) -> Result<Steps, Trouble> {
    let columns = "node, item, request, shown, state, head, body, summary, is_write";
    let mut query =
        database.prepare_cached(&format!("SELECT {columns} FROM steps WHERE run = ? AND (? OR NOT is_stale)"))?;
    let mut rows = query.query(params![run, with_stale])?;
    let mut steps = Vec::new();
    while let Some(row) = rows.next()? {
        let record = || unseal(&row.get::<_, Vec<u8>>(5)?, &row.get::<_, Vec<u8>>(6)?, secrets);
        let step = match row.get::<_, String>(4)?.as_str() {
            "done" => Step::Done(record()?),
            "failed" => Step::Failed(
                serde_json::from_str(&record()?.head)
                    .map_err(|error| format!("a record of run {run} is damaged: {error}"))?,
            ),
            "asked" => Step::Asked,
            "cleared" => Step::Cleared,
            "skipped" => Step::Skipped,
            _ => Step::Intended,
        };
        let place =
            Place { node: row.get::<_, String>(0)?.into(), item: row.get::<_, i64>(1)? as usize, request: row.get(2)? };
        steps.push((place, Intent { shown: row.get(3)?, summary: row.get(7)?, is_write: row.get(8)? }, step));
    }
    Ok(steps)
}

pub(super) fn unseal(head: &[u8], body: &[u8], secrets: &Secrets) -> Result<Record, Trouble> {
    Ok(Record { head: String::from_utf8_lossy_owned(secrets.unseal(head)?), body: secrets.unseal(body)?.into() })
}
