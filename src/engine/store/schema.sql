-- Columns marked "sealed" are encrypted where a secret is in them.

-- The text of a flow and its sub-flows, as JSON.
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    sources TEXT NOT NULL
) STRICT;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    flow TEXT NOT NULL,
    snapshot INTEGER NOT NULL,
    input_hash BLOB NOT NULL,
    status TEXT NOT NULL,
    -- The process at work on it, while it is running.
    owner TEXT,
    -- Milliseconds since 1970.
    started INTEGER NOT NULL,
    ended INTEGER,
    error_node TEXT,
    error TEXT,
    -- Roughly what it and its steps take up.
    bytes INTEGER NOT NULL,
    -- Sealed JSON.
    input BLOB NOT NULL
) STRICT;
CREATE INDEX unfinished_runs ON runs (flow) WHERE status NOT IN ('ok', 'failed', 'cancelled');

-- Each request of a run, with what came of it.
CREATE TABLE steps (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    node TEXT NOT NULL,
    item INTEGER NOT NULL,
    request INTEGER NOT NULL,
    is_write INTEGER NOT NULL,
    -- intended, postponed, done, failed or skipped.
    state TEXT NOT NULL,
    -- Resuming makes the request afresh, because its item is what failed the run.
    is_stale INTEGER NOT NULL DEFAULT 0,
    summary TEXT NOT NULL,
    shown TEXT NOT NULL,
    -- Sealed: the reply, or the failure as JSON.
    head BLOB,
    body BLOB,
    UNIQUE (run, node, item, request)
) STRICT;

-- What `only_new` has met.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    flow TEXT NOT NULL,
    node TEXT NOT NULL,
    key TEXT NOT NULL,
    -- claimed, unfinished, aside or seen.
    state TEXT NOT NULL,
    -- The run that has claimed it, and where in that run.
    run INTEGER,
    place TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    -- Sealed JSON, until it is seen: an entry comes again even if its source has dropped it.
    value BLOB,
    UNIQUE (flow, node, key)
) STRICT;
CREATE INDEX open_entries ON entries (flow, node) WHERE state != 'seen';
CREATE INDEX claimed_entries ON entries (run) WHERE run IS NOT NULL;

-- The finished writes of entries that are not seen yet. Both parts of the reply are sealed.
CREATE TABLE entry_writes (
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    slot TEXT NOT NULL,
    head BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (entry, slot)
) STRICT;
