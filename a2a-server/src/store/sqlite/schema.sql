CREATE TABLE tasks (
    number  INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    owner   TEXT NOT NULL,    -- [tenant, caller] in JSON
    context TEXT NOT NULL,
    state   INTEGER NOT NULL, -- the protocol's number for it
    micros  INTEGER NOT NULL, -- the time of the status
    version INTEGER NOT NULL,
    writer  INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_by_owner ON tasks (owner, state, micros, id);
CREATE INDEX tasks_by_context ON tasks (owner, context, micros, id);
CREATE INDEX tasks_by_state ON tasks (state, micros);

-- So that a listing need not count.
CREATE TABLE totals (
    owner TEXT NOT NULL,
    state INTEGER NOT NULL,
    tasks INTEGER NOT NULL,
    PRIMARY KEY (owner, state)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    INSERT INTO totals VALUES (new.owner, new.state, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
CREATE TRIGGER task_moved AFTER UPDATE OF state ON tasks WHEN new.state != old.state BEGIN
    INSERT INTO totals VALUES (new.owner, new.state, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
    UPDATE totals SET tasks = tasks - 1 WHERE owner = old.owner AND state = old.state;
END;
CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
    UPDATE totals SET tasks = tasks - 1 WHERE owner = old.owner AND state = old.state;
END;

-- Artifacts are kept apart from the rest, so that a task can be read without them.
CREATE TABLE events (
    task      INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    artifacts INTEGER NOT NULL,
    version   INTEGER NOT NULL, -- of the task after the write
    lines     TEXT NOT NULL,    -- one StreamResponse on each
    PRIMARY KEY (task, artifacts, version)
) STRICT;

CREATE TABLE webhooks (
    task   INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    id     TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (task, id)
) STRICT;

CREATE TABLE errands (
    task   INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    errand INTEGER NOT NULL, -- 0 for a clean-up, or the version that webhooks are owed
    PRIMARY KEY (task, errand)
) STRICT, WITHOUT ROWID;

CREATE TABLE shared_values (
    key     TEXT PRIMARY KEY,
    value   TEXT NOT NULL,
    expires INTEGER NOT NULL -- in microseconds since the Unix epoch
) STRICT;
CREATE INDEX shared_values_by_expiry ON shared_values (expires);
