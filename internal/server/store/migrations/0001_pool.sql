-- Both databases run this file. Every column is text or a whole number, so that a backup of
-- one restores into the other. Times are milliseconds since 1970, and booleans are 0 or 1.

-- +goose Up
CREATE TABLE settings (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
);

CREATE TABLE tenants (
  uid         TEXT PRIMARY KEY,
  name        TEXT NOT NULL UNIQUE,
  description TEXT NOT NULL
);

CREATE TABLE tenancies (
  uid         TEXT PRIMARY KEY,
  name        TEXT NOT NULL UNIQUE,
  tenant      TEXT NOT NULL REFERENCES tenants,
  network     BIGINT NOT NULL UNIQUE,
  login_user  TEXT NOT NULL,
  pub_key     TEXT NOT NULL,
  vms         TEXT NOT NULL,
  created     BIGINT NOT NULL,
  description TEXT NOT NULL,
  protected   BIGINT NOT NULL,
  status      TEXT NOT NULL,
  reason      TEXT NOT NULL,
  step        TEXT NOT NULL,
  login       TEXT NOT NULL,
  revision    BIGINT NOT NULL,
  generation  BIGINT NOT NULL,
  unbuilt     BIGINT NOT NULL,
  job         TEXT NOT NULL
);
CREATE INDEX tenancies_by_tenant ON tenancies (tenant);

CREATE TABLE nodes (
  mac             TEXT PRIMARY KEY,
  uid             TEXT NOT NULL UNIQUE,
  shape           TEXT NOT NULL,
  state           TEXT NOT NULL,
  reason          TEXT NOT NULL,
  enrolled        BIGINT NOT NULL,
  tenancy         TEXT REFERENCES tenancies,
  place           BIGINT NOT NULL,
  job             TEXT NOT NULL,
  last_tenant_uid TEXT NOT NULL,
  last_tenant     TEXT NOT NULL,
  last_tenancy    TEXT NOT NULL,
  CHECK ((tenancy IS NOT NULL) = (state IN ('leased', 'leaving')))
);
CREATE INDEX nodes_by_state ON nodes (state, shape, mac);
CREATE UNIQUE INDEX nodes_by_tenancy ON nodes (tenancy, place) WHERE tenancy IS NOT NULL;

CREATE TABLE free_networks (network BIGINT PRIMARY KEY);

CREATE TABLE hypervisors (
  name       TEXT PRIMARY KEY,
  vcpus      BIGINT NOT NULL,
  ram_gb     BIGINT NOT NULL,
  storage_gb BIGINT NOT NULL
);

CREATE TABLE requests (
  uid     TEXT PRIMARY KEY,
  tenancy TEXT NOT NULL REFERENCES tenancies,
  shape   TEXT NOT NULL,
  wanted  BIGINT NOT NULL,
  created BIGINT NOT NULL,
  UNIQUE (tenancy, shape)
);

CREATE TABLE tokens (
  id       TEXT PRIMARY KEY,
  hash     TEXT NOT NULL UNIQUE,
  kind     TEXT NOT NULL,
  owner    TEXT NOT NULL,
  at_start BIGINT NOT NULL,
  created  BIGINT NOT NULL,
  revoked  BIGINT NOT NULL
);
CREATE INDEX tokens_by_owner ON tokens (owner);

CREATE TABLE wipes (
  id         BIGINT PRIMARY KEY,
  mac        TEXT NOT NULL,
  tenant_uid TEXT NOT NULL,
  tenancy    TEXT NOT NULL,
  record     TEXT NOT NULL
);
CREATE INDEX wipes_by_node ON wipes (mac, id);
CREATE INDEX wipes_by_tenant ON wipes (tenant_uid, id);
CREATE INDEX wipes_by_tenancy ON wipes (tenancy, id);

CREATE TABLE audit (
  id      BIGINT PRIMARY KEY,
  created BIGINT NOT NULL,
  actor   TEXT NOT NULL,
  action  TEXT NOT NULL,
  subject TEXT NOT NULL,
  detail  TEXT NOT NULL
);
CREATE INDEX audit_by_subject ON audit (subject, id);
