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
    -- The node that started it; null if a person did.
    trigger TEXT,
    -- Of a run started by hand, so that the same command resumes it.
    input_hash BLOB,
    status TEXT NOT NULL,
    -- The process that has it queued or running.
    owner TEXT,
    -- The serving host sees it through, also after a crash.
    is_hosted INTEGER NOT NULL,
    -- Milliseconds since 1970.
    started INTEGER NOT NULL,
    ended INTEGER,
    wakes INTEGER,
    needs_approval INTEGER NOT NULL DEFAULT 0,
    -- It has failed or needs the user, and the host has yet to say so.
    is_unannounced INTEGER NOT NULL DEFAULT 0,
    error_node TEXT,
    error TEXT,
    -- Roughly what it and its steps took up when it last stopped.
    bytes INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_by_flow ON runs (flow);
CREATE INDEX runs_by_status ON runs (status, wakes);
CREATE INDEX unannounced_runs ON runs (id) WHERE is_unannounced;

-- Apart from the run, so that a change of status does not write a large input again.
CREATE TABLE inputs (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    -- Sealed JSON.
    items BLOB NOT NULL
) STRICT;

-- The sum of `bytes` over each flow's runs.
CREATE TABLE flow_sizes (
    flow TEXT PRIMARY KEY,
    bytes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE enabled (
    flow TEXT PRIMARY KEY,
    snapshot INTEGER NOT NULL
) STRICT;

-- The last tick of each schedule that was run or skipped.
CREATE TABLE ticks (
    flow TEXT NOT NULL,
    node TEXT NOT NULL,
    last INTEGER NOT NULL,
    UNIQUE (flow, node)
) STRICT;

-- What a sender has delivered already. It outlasts the run, which a busy flow may prune within the hour.
CREATE TABLE deliveries (
    flow TEXT NOT NULL,
    node TEXT NOT NULL,
    id TEXT NOT NULL,
    run INTEGER NOT NULL,
    received INTEGER NOT NULL,
    UNIQUE (flow, node, id)
) STRICT;

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) STRICT;

-- Each request of a run, with what came of it.
CREATE TABLE steps (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    node TEXT NOT NULL,
    item INTEGER NOT NULL,
    request INTEGER NOT NULL,
    is_write INTEGER NOT NULL,
    -- asked, cleared, intended, done, failed or skipped.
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

-- The feeds, pages and folders that `only_new` has read.
CREATE TABLE sources (
    flow TEXT NOT NULL,
    node TEXT NOT NULL,
    source TEXT NOT NULL,
    -- What was there when its flow was first enabled has been noted.
    has_baseline INTEGER NOT NULL,
    -- Sealed.
    memo BLOB,
    UNIQUE (flow, node, source)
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
