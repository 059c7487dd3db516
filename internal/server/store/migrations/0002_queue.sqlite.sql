-- The table that the goqite library reads and writes.

-- +goose Up
CREATE TABLE goqite (
  id       TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))),
  created  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  queue    TEXT NOT NULL,
  body     BLOB NOT NULL,
  timeout  TEXT NOT NULL,
  received INTEGER NOT NULL DEFAULT 0,
  priority INTEGER NOT NULL
);
CREATE INDEX goqite_in_order ON goqite (queue, priority DESC, created);
