//! The path that every request takes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tadka_flow::{EvalError, Held, Read, Text, shorten};
use tokio::sync::OwnedMutexGuard;

use crate::http::Clients;
use crate::{
    Approval, Call, Claim, Claimed, Clock, Effect, Failure, Fate, Foresight, Halt, HeldFiles, Intent, Journal, Record,
    Reply, Request, Secrets, Sent, Step, Surroundings,
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(15);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Reads are real, writes are held, waits are skipped and nothing is stored.
    Dry,
    Live,
    /// Goes through a past run again to see its items. Every answer comes from the journal.
    Recount,
    /// As `Dry`, but a request that a past run made gets the answer that it got then.
    Replay,
}

/// What a run's requests came to, for its report.
#[derive(Default)]
pub struct Log {
    pub reads: Vec<Read>,
    pub held: Vec<Held>,
    pub sent: Vec<Held>,
    /// The earliest time that a suspended wait ends.
    pub wakes: Option<DateTime<Utc>>,
    pub needs_approval: bool,
}

/// What runs share: the clock, connections, and turns at files.
#[derive(Default)]
pub struct World {
    pub clock: Clock,
    pub(crate) clients: Clients,
    file_turns: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
}

/// One run's gate.
pub struct Gate {
    mode: Mode,
    world: Arc<World>,
    secrets: Arc<Secrets>,
    journal: Arc<dyn Journal>,
    held_files: Mutex<HeldFiles>,
    log: Mutex<Log>,
    /// Each node with the files that it has replaced.
    replaced: Mutex<HashSet<(Text, PathBuf)>>,
}

impl Gate {
    pub fn new(mode: Mode, world: Arc<World>, secrets: Arc<Secrets>, journal: Arc<dyn Journal>) -> Self {
        Self {
            mode,
            world,
            secrets,
            journal,
            held_files: Mutex::default(),
            log: Mutex::default(),
            replaced: Mutex::default(),
        }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn take_log(&self) -> Log {
        std::mem::take(&mut self.log.lock())
    }

    pub async fn send<R: Request>(&self, call: &Call<'_>, request: &R) -> Result<Sent<R::Head>, Halt> {
        let is_write = request.effect() != Effect::Read;
        let place = call.next_place();
        // Only a node in a sub-flow can come to the same file twice.
        if let Some(file) = request.replaces().filter(|_| !call.caller.flows.is_empty() && call.unknown().is_none())
            && !self.replaced.lock().insert((call.caller.label.clone(), file.to_owned()))
        {
            let advice = "set `append = true`, or write the file after the sub-flow";
            return Err(format!(
                "{} would replace what this node wrote there for an earlier item; {advice}",
                self.summary_of(request)
            )
            .into());
        }
        if self.mode == Mode::Recount {
            return self.recount(call, &place, request);
        }
        let marks = if is_write { call.marks_of_next_write() } else { Vec::new() };
        if let Some(earlier) = self.finished_write(&marks) {
            self.journal.record(&place, &self.intent_of(request), Step::Done(earlier.clone()), &[]);
            return from_record(earlier);
        }
        match call.unknown() {
            None => request.vet(&self.surroundings())?,
            Some(origin) if !is_write => return Err(EvalError::Unknown(origin.clone()).into()),
            Some(_) => {}
        }
        if self.mode != Mode::Live {
            return self.rehearse(call, request).await;
        }

        let intent = self.intent_of(request);
        let needs_approval = call.caller.approval >= if is_write { Approval::Writes } else { Approval::All };
        match self.journal.recall(&place, &intent).map_err(Halt::Unrecorded)? {
            Some(Step::Done(record)) => return from_record(record),
            Some(Step::Failed(failure)) => return Err(Halt::Failed(failure)),
            Some(Step::Skipped) => return Err(Halt::Skipped),
            Some(Step::Intended) if request.effect() == Effect::Write => {
                return Err(self.uncertain(call, request, "was on its way when the run stopped"));
            }
            Some(Step::Asked) | None if needs_approval => {
                self.journal.record(&place, &intent, Step::Asked, &[]);
                return Err(self.ask(call, request));
            }
            _ => {}
        }
        let record = |step| self.journal.record(&place, &intent, step, &marks);
        match self.perform(call, request, Some(&record)).await? {
            Ok(reply) => {
                let head = serde_json::to_string(&reply.head).map_err(|error| Halt::Unrecorded(error.to_string()))?;
                record(Step::Done(Record { head, body: reply.body.clone() }));
                call.caller.writes.fetch_add(is_write.into(), Ordering::Relaxed);
                Ok(Sent::Done(reply))
            }
            Err(failure) if failure.fate == Fate::InDoubt && request.effect() == Effect::Write => {
                Err(self.uncertain(call, request, &failure.message))
            }
            Err(failure) => {
                let failure = Failure { message: format!("{} {}", intent.summary, failure.message), ..failure };
                record(Step::Failed(failure.clone()));
                Err(Halt::Failed(failure))
            }
        }
    }

    /// For a request that is never a write.
    pub async fn read<R: Request>(&self, call: &Call<'_>, request: &R) -> Result<Reply<R::Head>, Halt> {
        match self.send(call, request).await? {
            Sent::Done(reply) => Ok(reply),
            Sent::Held => Err(Halt::Blocked("it needs the reply to a write that is held".into())),
        }
    }

    async fn rehearse<R: Request>(&self, call: &Call<'_>, request: &R) -> Result<Sent<R::Head>, Halt> {
        let is_read = request.effect() == Effect::Read;
        let past = (self.mode == Mode::Replay)
            .then(|| self.journal.recall_same(&call.caller.label, &self.intent_of(request)))
            .flatten();
        if is_read && let Some(past) = past {
            return from_record(past);
        }
        let foresight = request.foresee(&mut self.held_files.lock());
        match foresight {
            Foresight::Blocked(why) => Err(Halt::Blocked(why)),
            Foresight::Answered(reply) => Ok(Sent::Done(reply)),
            Foresight::Unaffected if is_read => {
                let summary = self.summary_of(request);
                let outcome = self.perform(call, request, None).await?;
                let reply = outcome.map_err(|failure| {
                    Halt::Failed(Failure { message: format!("{summary} {}", failure.message), ..failure })
                })?;
                self.log.lock().reads.push(Read { node: call.caller.label.to_string(), summary });
                Ok(Sent::Done(reply))
            }
            Foresight::Unaffected => {
                self.hold(call, request);
                call.caller.writes.fetch_add(1, Ordering::Relaxed);
                past.map_or(Ok(Sent::Held), from_record)
            }
        }
    }

    fn recount<R: Request>(&self, call: &Call, place: &crate::Place, request: &R) -> Result<Sent<R::Head>, Halt> {
        let intent = self.intent_of(request);
        match self.journal.recall(place, &intent).map_err(Halt::Unrecorded)? {
            Some(Step::Done(record)) if intent.is_write => {
                call.caller.writes.fetch_add(1, Ordering::Relaxed);
                self.log.lock().sent.push(self.shown(call, request));
                from_record(record)
            }
            Some(Step::Done(record)) => {
                self.log.lock().reads.push(Read { node: call.caller.label.to_string(), summary: intent.summary });
                from_record(record)
            }
            Some(Step::Failed(failure)) => Err(Halt::Failed(failure)),
            Some(Step::Skipped) => Err(Halt::Skipped),
            Some(Step::Asked) => Err(self.ask(call, request)),
            Some(Step::Intended) => Err(self.uncertain(call, request, "got no answer")),
            Some(Step::Cleared) | None => Err(Halt::Stopped),
        }
    }

    fn shown(&self, call: &Call, request: &impl Request) -> Held {
        let (node, flows) = (call.caller.label.to_string(), call.caller.flows.to_vec());
        Held { node, flows, summary: self.summary_of(request), request: self.secrets.mask_value(&request.show()) }
    }

    fn hold(&self, call: &Call, request: &impl Request) {
        let held = self.shown(call, request);
        self.log.lock().held.push(held);
    }

    fn ask(&self, call: &Call, request: &impl Request) -> Halt {
        self.hold(call, request);
        self.log.lock().needs_approval = true;
        Halt::Suspended
    }

    fn uncertain(&self, call: &Call, request: &impl Request, what_happened: &str) -> Halt {
        self.hold(call, request);
        Halt::Uncertain(format!("{} {what_happened}, so it may or may not have been done", self.summary_of(request)))
    }

    fn intent_of(&self, request: &impl Request) -> Intent {
        let shown = self.secrets.mask_value(&request.show()).to_json();
        Intent { is_write: request.effect() != Effect::Read, summary: self.summary_of(request), shown }
    }

    /// Makes the request at the node's rate, again while that is allowed and safe.
    async fn perform<R: Request>(
        &self,
        call: &Call<'_>,
        request: &R,
        record: Option<&(dyn Fn(Step) + Sync)>,
    ) -> Result<Result<Reply<R::Head>, Failure>, Halt> {
        let (caller, effect, around) = (call.caller, request.effect(), self.surroundings());
        let record = record.filter(|_| effect != Effect::Read);
        let attempt = || async {
            let Some(limit) = R::TIMEOUT.map(|usual| caller.timeout.unwrap_or(usual)) else {
                return request.perform(&around).await;
            };
            let late = || Failure::new(Fate::InDoubt, format!("timed out after {limit:?}")).passing();
            tokio::time::timeout(limit, request.perform(&around)).await.unwrap_or_else(|_| Err(late()))
        };
        let mut retries = 0;
        loop {
            caller.take_turn().await?;
            let outcome = match record {
                // A write that has left is never abandoned, or nobody would know what became of it.
                Some(record) => {
                    record(Step::Intended);
                    self.journal.sync().await.map_err(Halt::Unrecorded)?;
                    attempt().await
                }
                None => caller.unless_stopped(attempt()).await?,
            };
            let Err(mut failure) = outcome else { return Ok(outcome) };
            let Some(asked) = failure.retry_after.filter(|_| retries < caller.retries) else {
                if retries > 0 {
                    failure.message += &format!(" (tried {} times)", retries + 1);
                }
                return Ok(Err(failure));
            };
            if effect == Effect::Write && failure.fate != Fate::NotDone {
                failure.message +=
                    " (not tried again, since that might do it twice; set `idempotent = true` if it cannot)";
                return Ok(Err(failure));
            }
            if asked > LONGEST_RETRY_AFTER {
                failure.message += &format!(" (not tried again: it asks for a wait of {asked:?})");
                return Ok(Err(failure));
            }
            let backoff = FIRST_RETRY.saturating_mul(1 << retries.min(16)).min(LONGEST_BACKOFF);
            if let Some(record) = record {
                record(Step::Cleared);
            }
            caller.unless_stopped(tokio::time::sleep(asked.max(backoff))).await?;
            retries += 1;
        }
    }

    /// Waits until the time that `deadline` gives for the present. A resumed run keeps the time it had.
    pub async fn wait(
        &self,
        call: &Call<'_>,
        deadline: impl FnOnce(DateTime<Utc>) -> DateTime<Utc>,
    ) -> Result<(), Halt> {
        if matches!(self.mode, Mode::Dry | Mode::Replay) {
            return Ok(());
        }
        let clock = &self.world.clock;
        let (place, intent) =
            (call.next_place(), Intent { is_write: false, summary: "wait".into(), shown: "{}".into() });
        let until = match self.journal.recall(&place, &intent).map_err(Halt::Unrecorded)? {
            Some(Step::Done(record)) => serde_json::from_str(&record.head).map_err(damaged)?,
            _ if self.mode == Mode::Recount => return Err(Halt::Stopped),
            _ => {
                let until = deadline(clock.now());
                let head = serde_json::to_string(&until).map_err(damaged)?;
                self.journal.record(&place, &intent, Step::Done(Record { head, body: Default::default() }), &[]);
                until
            }
        };
        if (until - clock.now()).to_std().is_ok_and(|left| left > call.caller.patience || self.mode == Mode::Recount) {
            let mut log = self.log.lock();
            log.wakes = Some(log.wakes.map_or(until, |other| other.min(until)));
            return Err(Halt::Suspended);
        }
        call.caller.unless_stopped(clock.sleep_until(until)).await
    }

    pub async fn memo(&self, flow: String, node: String, source: String) -> Result<Option<String>, Halt> {
        self.journal.memo(flow, node, source).await.map_err(Halt::Unrecorded)
    }

    pub async fn claim(&self, call: &Call<'_>, claim: Claim) -> Result<Claimed, Halt> {
        self.journal.claim(call.next_place(), claim).await.map_err(Halt::Unrecorded)
    }

    /// The reply, if earlier runs finished this write for every entry that it is made for.
    pub fn finished_write(&self, marks: &[crate::Mark]) -> Option<Record> {
        marks.iter().map(|mark| self.journal.recall_for_entry(mark)).collect::<Option<Vec<_>>>()?.pop()
    }

    /// Keeps other nodes from the file between a look at it and a write that depends on the look.
    pub async fn take_turn_at(&self, path: &Path) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.world.file_turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(path).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(path.to_owned(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    fn surroundings(&self) -> Surroundings<'_> {
        Surroundings { world: &self.world, secrets: &self.secrets }
    }

    fn summary_of(&self, request: &impl Request) -> String {
        shorten(&self.secrets.mask(&request.summary()), 200)
    }
}

fn from_record<Head: serde::de::DeserializeOwned>(record: Record) -> Result<Sent<Head>, Halt> {
    Ok(Sent::Done(Reply { head: serde_json::from_str(&record.head).map_err(damaged)?, body: record.body }))
}

fn damaged(error: serde_json::Error) -> Halt {
    Halt::Unrecorded(format!("a record in the journal is damaged: {error}"))
}
