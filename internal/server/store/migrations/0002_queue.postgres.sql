-- The table that the goqite library reads and writes.

-- +goose Up
CREATE TABLE goqite (
  id       TEXT PRIMARY KEY DEFAULT gen_random_uuid()::text,
  created  TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp(),
  queue    TEXT NOT NULL,
  body     BYTEA NOT NULL,
  timeout  TIMESTAMPTZ NOT NULL,
  received INTEGER NOT NULL DEFAULT 0,
  priority INTEGER NOT NULL
);
CREATE INDEX goqite_in_order ON goqite (queue, priority DESC, created);
