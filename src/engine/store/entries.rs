//! The state behind `only_new`.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, params};
use tadka_flow::{Value, count};
use tadka_gate::{Claim, Claimed, EntryId, Mark, Record, Secrets};

use super::runs::RunId;
use super::{Store, Trouble, journal};

const TRIES: i64 = 3;
/// The summary of the step that records a claim.
pub(super) const CLAIM_STEP: &str = "claim new entries";

/// Who is claiming.
pub(super) struct Claimant {
    /// `None` in a dry run, which only looks.
    pub run: Option<RunId>,
    pub place: String,
    /// The run has claimed here before, and was interrupted since.
    pub is_repeat: bool,
    /// Entries that were set aside get another try.
    pub is_fresh: bool,
    /// The flow is enabled, so what a source has when it is first read is noted and not taken.
    pub notes_baseline: bool,
}

pub(super) fn claim(
    database: &Connection,
    claimant: &Claimant,
    claim: Claim,
    secrets: &Secrets,
) -> Result<(Claimed, Vec<(Mark, Record)>), Trouble> {
    let mut claimed = Claimed::default();
    let mut writes = Vec::new();
    let mut aside = Vec::new();
    let mut in_stopped_runs = BTreeMap::<RunId, usize>::new();

    let mut open = database.prepare_cached(
        "SELECT entries.id, state, run, place, value, status FROM entries LEFT JOIN runs ON runs.id = run
         WHERE entries.flow = ? AND node = ? AND state != 'seen' ORDER BY entries.id",
    )?;
    type Row = (EntryId, String, Option<RunId>, Option<String>, Vec<u8>, Option<String>);
    for row in open.query_map([&claim.flow, &claim.node], |row| Row::try_from(row))?.collect::<Result<Vec<_>, _>>()? {
        let (id, state, run, place, sealed, status) = row;
        let value = || -> Result<Value, Trouble> {
            Ok(serde_json::from_slice(&secrets.unseal(&sealed)?)
                .map_err(|error| format!("a stored entry is damaged: {error}"))?)
        };
        let is_taken = match (state.as_str(), run) {
            _ if claimant.is_repeat => run == claimant.run && place.as_ref() == Some(&claimant.place),
            ("aside", _) if !claimant.is_fresh => {
                aside.push(value()?);
                false
            }
            ("claimed", Some(run)) => {
                *in_stopped_runs.entry(run).or_default() +=
                    usize::from(matches!(status.as_deref(), Some("interrupted" | "uncertain")));
                false
            }
            _ => true,
        };
        if is_taken {
            claimed.taken.push((id, value()?));
            writes.extend(finished_writes(database, id, secrets)?);
            if let Some(run) = claimant.run {
                database
                    .prepare_cached("UPDATE entries SET state = 'claimed', run = ?, place = ? WHERE id = ?")?
                    .execute(params![run, claimant.place, id])?;
            }
        }
    }

    let mut only_noted = HashSet::new();
    for offer in claim.sources.iter().filter(|_| !claimant.is_repeat) {
        let key = params![claim.flow, claim.node, offer.source];
        let query = "SELECT has_baseline FROM sources WHERE flow = ? AND node = ? AND source = ?";
        let has_baseline =
            database.prepare_cached(query)?.query_one(key, |row| row.get(0)).optional()?.unwrap_or(false);
        let is_noted_now = claimant.notes_baseline && !has_baseline;
        if is_noted_now || claimant.run.is_some() {
            let memo = offer.memo.as_ref().map(|memo| secrets.seal(memo.as_bytes())).transpose()?;
            let values = params![claim.flow, claim.node, offer.source, has_baseline || is_noted_now, memo];
            database.prepare_cached("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)")?.execute(values)?;
        }
        only_noted.extend(is_noted_now.then_some(&offer.source));
    }

    let mut known = database.prepare_cached("SELECT 1 FROM entries WHERE flow = ? AND node = ? AND key = ?")?;
    let mut insert = database.prepare_cached(
        "INSERT INTO entries (flow, node, key, state, run, place, value) VALUES (?, ?, ?, 'claimed', ?, ?, ?)",
    )?;
    for entry in claim.entries.into_iter().filter(|_| !claimant.is_repeat) {
        let key = format!("{} {}", entry.source, secrets.mask(&entry.key));
        if only_noted.contains(&entry.source) {
            let note = "INSERT OR IGNORE INTO entries (flow, node, key, state) VALUES (?, ?, ?, 'seen')";
            database.prepare_cached(note)?.execute([&claim.flow, &claim.node, &key])?;
        } else if known.query_one([&claim.flow, &claim.node, &key], |_| Ok(())).optional()?.is_none() {
            let id = match claimant.run {
                Some(run) => insert.insert(params![
                    claim.flow,
                    claim.node,
                    key,
                    run,
                    claimant.place,
                    secrets.seal(entry.value.to_json().as_bytes())?
                ])?,
                None => 0,
            };
            claimed.taken.push((id, entry.value));
        }
    }

    claimed.remarks.extend(aside.iter().map(|entry| {
        let name = ["title", "name", "link", "url", "id"]
            .into_iter()
            .find_map(|field| entry.get(field)?.as_str())
            .unwrap_or_default();
        format!("the entry {name:?} failed {TRIES} times and is set aside; `tadka run --fresh` tries it again")
    }));
    claimed.remarks.extend(in_stopped_runs.into_iter().filter(|(_, entries)| *entries > 0).map(|(run, entries)| {
        format!("run {run} stopped while it had {}; `tadka resume {run}` finishes it, and `tadka cancel {run}` gives them up", count(entries, "entry"))
    }));
    Ok((claimed, writes))
}

pub(super) fn memo(
    database: &Connection,
    [flow, node, source]: [String; 3],
    secrets: &Secrets,
) -> Result<Option<String>, Trouble> {
    let mut query = database.prepare_cached("SELECT memo FROM sources WHERE flow = ? AND node = ? AND source = ?")?;
    let sealed: Option<Vec<u8>> = query.query_one([flow, node, source], |row| row.get(0)).optional()?.flatten();
    Ok(sealed.map(|sealed| secrets.unseal(&sealed)).transpose()?.map(String::from_utf8_lossy_owned))
}

fn finished_writes(database: &Connection, entry: EntryId, secrets: &Secrets) -> Result<Vec<(Mark, Record)>, Trouble> {
    let mut writes = database.prepare_cached("SELECT slot, head, body FROM entry_writes WHERE entry = ?")?;
    let writes = writes.query_map([entry], |row| <(String, Vec<u8>, Vec<u8>)>::try_from(row))?;
    writes
        .map(|write| {
            write.map_err(Trouble::from).and_then(|(slot, head, body)| {
                Ok((Mark { entry, slot: slot.into() }, journal::unseal(&head, &body, secrets)?))
            })
        })
        .collect()
}

pub(super) fn were_claimed_in(database: &Connection, run: RunId) -> rusqlite::Result<bool> {
    database.query_one(
        "SELECT EXISTS (SELECT 1 FROM steps WHERE run = ? AND summary = ? AND shown != '0')",
        params![run, CLAIM_STEP],
        |row| row.get(0),
    )
}

/// The run's entries are seen, but for those left `unfinished`, each with whether it was the one that failed.
pub(super) fn settle(database: &Connection, run: RunId, unfinished: &HashMap<EntryId, bool>) -> rusqlite::Result<()> {
    for (entry, has_failed) in unfinished {
        let leave = "UPDATE entries SET failures = failures + ?1, state = iif(failures + ?1 >= ?2, 'aside', 'unfinished'), run = NULL WHERE id = ?3";
        database.prepare_cached(leave)?.execute(params![has_failed, TRIES, entry])?;
    }
    database
        .prepare_cached("DELETE FROM entry_writes WHERE entry IN (SELECT id FROM entries WHERE run = ?)")?
        .execute([run])?;
    database
        .prepare_cached("UPDATE entries SET state = 'seen', run = NULL, place = NULL, value = NULL WHERE run = ?")?
        .execute([run])
        .map(drop)
}

/// The run's entries come again, without the writes that it finished for them.
pub(super) fn release(database: &Connection, run: RunId) -> rusqlite::Result<()> {
    database.execute("UPDATE entries SET state = 'unfinished', run = NULL WHERE run = ?", [run]).map(drop)
}

/// Makes stored state follow a flow to its new id, by copy, and its nodes to their new ids.
pub(crate) async fn carry_state(
    store: &Store,
    from: String,
    to: String,
    renamed: Vec<(String, String)>,
) -> Result<(), String> {
    if !store.exists() || (from == to && renamed.is_empty()) {
        return Ok(());
    }
    store
        .call(move |database| {
            database.execute(
                "INSERT OR IGNORE INTO entries (flow, node, key, state, failures, value)
                 SELECT ?2, node, key, iif(state = 'claimed', 'unfinished', state), failures, value FROM entries WHERE flow = ?1 ORDER BY id",
                [&from, &to],
            )?;
            database.execute(
                "INSERT OR IGNORE INTO entry_writes SELECT new.id, slot, head, body FROM entry_writes JOIN entries old ON old.id = entry
                 JOIN entries new ON (new.flow, new.node, new.key) = (?2, old.node, old.key) WHERE old.flow = ?1",
                [&from, &to],
            )?;
            database.execute("INSERT OR IGNORE INTO sources SELECT ?2, node, source, has_baseline, memo FROM sources WHERE flow = ?1", [&from, &to])?;
            // In two rounds, through names that no node can have, so that two nodes can swap names.
            let away = renamed.iter().map(|(old, new)| (old.clone(), format!(" {new}")));
            for (old, new) in away.chain(renamed.iter().map(|(_, new)| (format!(" {new}"), new.clone()))) {
                database.execute("UPDATE OR REPLACE entries SET node = ?3 WHERE flow = ?1 AND node = ?2", [&to, &old, &new])?;
                database.execute("UPDATE OR REPLACE sources SET node = ?3 WHERE flow = ?1 AND node = ?2", [&to, &old, &new])?;
                database.execute(
                    "UPDATE OR REPLACE entry_writes SET slot = ?3 || substr(slot, length(?2) + 1)
                     WHERE instr(slot, ?2 || '#') = 1 AND entry IN (SELECT id FROM entries WHERE flow = ?1 AND state != 'seen')",
                    [&to, &old, &new],
                )?;
            }
            Ok(())
        })
        .await
}
