PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2027-01-05 17:52:03');
INSERT INTO goose_db_version VALUES(2,1,1,'2027-01-05 17:52:03');
INSERT INTO goose_db_version VALUES(3,2,1,'2027-01-05 17:52:03');
CREATE TABLE settings (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
INSERT INTO settings VALUES('hardware','real');
INSERT INTO settings VALUES('key_check','db334d0be634ced8');
CREATE TABLE tenants (
  uid         TEXT PRIMARY KEY,
  name        TEXT NOT NULL UNIQUE,
  description TEXT NOT NULL
);
INSERT INTO tenants VALUES('2d81d392b6d8d032df8c7a0847a9dc13','acme','0123');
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
INSERT INTO tenancies VALUES('8349e2d7e0ea546bca7c742f7c46b448','lab','2d81d392b6d8d032df8c7a0847a9dc13',1,'root','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H test','[{"Role":"head","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"gateway","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"slurm","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"sensu","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"login","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"}]',1799171523592,'it''s é',1,'ready','','','{"user":"root","host":"gateway","port":2201,"host_key":""}',3,1,0,'');
INSERT INTO tenancies VALUES('9df8450053632e515e570d1b19f2590f','broken','2d81d392b6d8d032df8c7a0847a9dc13',3,'root','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H test','[{"Role":"head","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"gateway","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"slurm","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"sensu","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"login","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"}]',1799171523618,'',0,'failed','no DHCP lease','','null',1,1,1,'');
INSERT INTO tenancies VALUES('2b809da3b658b555a528419817c887a9','building','2d81d392b6d8d032df8c7a0847a9dc13',4,'root','ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H test','[{"Role":"head","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"gateway","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"slurm","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"sensu","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"},{"Role":"login","VCPUs":1,"RAMGB":2,"StorageGB":4,"Hypervisor":"one"}]',1799171523629,'',0,'provisioning','','booting','null',1,1,1,'0c1978d163830312ef80ca953c5e3607');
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
INSERT INTO nodes VALUES('02:00:00:00:00:00','064dc681311302a7ebc0173ea5bd72bc','BareMetal','leased','',1,'8349e2d7e0ea546bca7c742f7c46b448',1,'','','','');
INSERT INTO nodes VALUES('02:00:00:00:00:01','44ec9c7413bbd5baddc8eab81ed08a5f','BareMetal','available','',1,NULL,0,'','','','');
INSERT INTO nodes VALUES('02:00:00:00:00:02','1af556dd0f91a4fe06964998e6b532f6','BareMetal','leased','',1,'9df8450053632e515e570d1b19f2590f',1,'','','','');
INSERT INTO nodes VALUES('02:00:00:00:00:03','ebb5b15678d54575f0bab259d3cc507c','BareMetal','leased','',1,'2b809da3b658b555a528419817c887a9',1,'','','','');
INSERT INTO nodes VALUES('02:00:00:00:00:04','e18aab0e65c0a22f2993ee423a81f599','BareMetal','new','not enrolled; enrolling it erases its disks',0,NULL,0,'','','','');
INSERT INTO nodes VALUES('02:00:00:00:00:05','12ba10a30bbd0fcd04d8955f1ca12eaa','BareMetal','failed','no answer',1,NULL,0,'','','','');
INSERT INTO nodes VALUES('02:00:00:00:00:06','5a9775b78f5559f7589cc41d6a76ccfb','GPU','leased','',1,'8349e2d7e0ea546bca7c742f7c46b448',2,'','','','');
CREATE TABLE free_networks (network BIGINT PRIMARY KEY);
INSERT INTO free_networks VALUES(2);
CREATE TABLE hypervisors (
  name       TEXT PRIMARY KEY,
  vcpus      BIGINT NOT NULL,
  ram_gb     BIGINT NOT NULL,
  storage_gb BIGINT NOT NULL
);
INSERT INTO hypervisors VALUES('one',15,30,60);
CREATE TABLE requests (
  uid     TEXT PRIMARY KEY,
  tenancy TEXT NOT NULL REFERENCES tenancies,
  shape   TEXT NOT NULL,
  wanted  BIGINT NOT NULL,
  created BIGINT NOT NULL,
  UNIQUE (tenancy, shape)
);
INSERT INTO requests VALUES('d0747e8f5695e3332cb8ac3800fe2106','8349e2d7e0ea546bca7c742f7c46b448','BareMetal',2,1799171523609);
CREATE TABLE tokens (
  id       TEXT PRIMARY KEY,
  hash     TEXT NOT NULL UNIQUE,
  kind     TEXT NOT NULL,
  owner    TEXT NOT NULL,
  at_start BIGINT NOT NULL,
  created  BIGINT NOT NULL,
  revoked  BIGINT NOT NULL
);
INSERT INTO tokens VALUES('2b2846aef6ec','9581d92931249bdda7615f123ad82f8d8762ffd869f9fccb9c2d476880eb7fdd','superadministrator','',1,1799171523559,0);
INSERT INTO tokens VALUES('1f6ab3c19711','c564388241ca609b54e003a20263f2d835340955a2e9ad858d040e01c4b1e665','tenancy','8349e2d7e0ea546bca7c742f7c46b448',0,1799171523592,0);
INSERT INTO tokens VALUES('3be8c533c601','f440d10de6109dc814bbc359c9d22b95b00b859ea5d4e735262f9fc37ee95fbc','tenant','2d81d392b6d8d032df8c7a0847a9dc13',0,1799171523612,1);
INSERT INTO tokens VALUES('4e36d61d44b2','8500e9b8e7e90b4b1eafe31844021cf8051b6f66342359500cbe4c3bc23d0b98','tenancy','9df8450053632e515e570d1b19f2590f',0,1799171523618,0);
INSERT INTO tokens VALUES('867e26c482f8','0436ec9773d2625bb216163c4681a9a727a11f074a5534e2593d0954345919ff','tenancy','2b809da3b658b555a528419817c887a9',0,1799171523630,0);
CREATE TABLE wipes (
  id         BIGINT PRIMARY KEY,
  mac        TEXT NOT NULL,
  tenant_uid TEXT NOT NULL,
  tenancy    TEXT NOT NULL,
  record     TEXT NOT NULL
);
INSERT INTO wipes VALUES(1,'02:00:00:00:00:01','','','{"id":0,"mac":"02:00:00:00:00:01","tenant":"","tenancy":"","ok":true,"started":"2027-01-05T17:52:03.580821687Z","finished":"2027-01-05T17:52:03.580823942Z","disks":[{"name":"sda","serial":"","bytes":0,"method":"","verified":true}],"checks":[{"name":"memory","ok":true}]}');
INSERT INTO wipes VALUES(2,'02:00:00:00:00:06','','','{"id":0,"mac":"02:00:00:00:00:06","tenant":"","tenancy":"","ok":true,"started":"2027-01-05T17:52:03.584789958Z","finished":"2027-01-05T17:52:03.584791271Z","disks":[{"name":"sda","serial":"","bytes":0,"method":"","verified":true}],"checks":[{"name":"memory","ok":true}]}');
INSERT INTO wipes VALUES(3,'02:00:00:00:00:02','','','{"id":0,"mac":"02:00:00:00:00:02","tenant":"","tenancy":"","ok":true,"started":"2027-01-05T17:52:03.584845222Z","finished":"2027-01-05T17:52:03.584845833Z","disks":[{"name":"sda","serial":"","bytes":0,"method":"","verified":true}],"checks":[{"name":"memory","ok":true}]}');
INSERT INTO wipes VALUES(4,'02:00:00:00:00:03','','','{"id":0,"mac":"02:00:00:00:00:03","tenant":"","tenancy":"","ok":true,"started":"2027-01-05T17:52:03.584893202Z","finished":"2027-01-05T17:52:03.584893713Z","disks":[{"name":"sda","serial":"","bytes":0,"method":"","verified":true}],"checks":[{"name":"memory","ok":true}]}');
INSERT INTO wipes VALUES(5,'02:00:00:00:00:05','','','{"id":0,"mac":"02:00:00:00:00:05","tenant":"","tenancy":"","ok":false,"reason":"no answer","started":"2027-01-05T17:52:03.584938747Z","finished":"2027-01-05T17:52:03.584939379Z","disks":[],"checks":[]}');
INSERT INTO wipes VALUES(6,'02:00:00:00:00:00','','','{"id":0,"mac":"02:00:00:00:00:00","tenant":"","tenancy":"","ok":true,"started":"2027-01-05T17:52:03.584976548Z","finished":"2027-01-05T17:52:03.584977029Z","disks":[{"name":"sda","serial":"","bytes":0,"method":"","verified":true}],"checks":[{"name":"memory","ok":true}]}');
INSERT INTO wipes VALUES(7,'02:00:00:00:00:01','2d81d392b6d8d032df8c7a0847a9dc13','ended','{"id":0,"mac":"02:00:00:00:00:01","tenant":"acme","tenancy":"ended","ok":true,"started":"2027-01-05T17:52:04.202442899Z","finished":"2027-01-05T17:52:04.202444883Z","disks":[{"name":"sda","serial":"","bytes":0,"method":"","verified":true}],"checks":[{"name":"memory","ok":true}]}');
CREATE TABLE audit (
  id      BIGINT PRIMARY KEY,
  created BIGINT NOT NULL,
  actor   TEXT NOT NULL,
  action  TEXT NOT NULL,
  subject TEXT NOT NULL,
  detail  TEXT NOT NULL
);
INSERT INTO audit VALUES(1,1799171523556,'server','nodes.add','node-mtshapes.json','7 newly listed');
INSERT INTO audit VALUES(2,1799171523559,'server','token.create','2b2846aef6ec','superadministrator');
INSERT INTO audit VALUES(3,1799171523573,'superadministrator 2b2846aef6ec','node.enrol','02:00:00:00:00:00','');
INSERT INTO audit VALUES(4,1799171523573,'superadministrator 2b2846aef6ec','node.enrol','02:00:00:00:00:01','');
INSERT INTO audit VALUES(5,1799171523573,'superadministrator 2b2846aef6ec','node.enrol','02:00:00:00:00:02','');
INSERT INTO audit VALUES(6,1799171523573,'superadministrator 2b2846aef6ec','node.enrol','02:00:00:00:00:03','');
INSERT INTO audit VALUES(7,1799171523573,'superadministrator 2b2846aef6ec','node.enrol','02:00:00:00:00:05','');
INSERT INTO audit VALUES(8,1799171523573,'superadministrator 2b2846aef6ec','node.enrol','02:00:00:00:00:06','');
INSERT INTO audit VALUES(9,1799171523581,'superadministrator 2b2846aef6ec','tenant.create','acme','');
INSERT INTO audit VALUES(10,1799171523581,'server','node.available','02:00:00:00:00:01','');
INSERT INTO audit VALUES(11,1799171523587,'server','node.available','02:00:00:00:00:06','');
INSERT INTO audit VALUES(12,1799171523587,'server','node.available','02:00:00:00:00:02','');
INSERT INTO audit VALUES(13,1799171523587,'server','node.available','02:00:00:00:00:03','');
INSERT INTO audit VALUES(14,1799171523587,'server','node.failed','02:00:00:00:00:05','no answer');
INSERT INTO audit VALUES(15,1799171523587,'server','node.available','02:00:00:00:00:00','');
INSERT INTO audit VALUES(16,1799171523592,'superadministrator 2b2846aef6ec','tenancy.create','lab','for acme; joining: 02:00:00:00:00:00 02:00:00:00:00:06');
INSERT INTO audit VALUES(17,1799171523592,'server','token.create','1f6ab3c19711','tenancy lab');
INSERT INTO audit VALUES(18,1799171523595,'server','tenancy.ready','lab','');
INSERT INTO audit VALUES(19,1799171523601,'superadministrator 2b2846aef6ec','tenancy.create','ended','for acme; joining: 02:00:00:00:00:01');
INSERT INTO audit VALUES(20,1799171523601,'server','token.create','88021b2c9969','tenancy ended');
INSERT INTO audit VALUES(21,1799171523604,'server','tenancy.ready','ended','');
INSERT INTO audit VALUES(22,1799171523607,'superadministrator 2b2846aef6ec','tenancy.describe','lab','');
INSERT INTO audit VALUES(23,1799171523607,'superadministrator 2b2846aef6ec','tenancy.protect','lab','');
INSERT INTO audit VALUES(24,1799171523610,'tenancy 1f6ab3c19711','request.create','lab','2 of shape "BareMetal"');
INSERT INTO audit VALUES(25,1799171523612,'superadministrator 2b2846aef6ec','token.create','3be8c533c601','tenant acme');
INSERT INTO audit VALUES(26,1799171523614,'superadministrator 2b2846aef6ec','token.revoke','3be8c533c601','tenant');
INSERT INTO audit VALUES(27,1799171523618,'superadministrator 2b2846aef6ec','tenancy.create','broken','for acme; joining: 02:00:00:00:00:02');
INSERT INTO audit VALUES(28,1799171523618,'server','token.create','4e36d61d44b2','tenancy broken');
INSERT INTO audit VALUES(29,1799171523626,'server','tenancy.fail','broken','no DHCP lease');
INSERT INTO audit VALUES(30,1799171523630,'superadministrator 2b2846aef6ec','tenancy.create','building','for acme; joining: 02:00:00:00:00:03');
INSERT INTO audit VALUES(31,1799171523630,'server','token.create','867e26c482f8','tenancy building');
INSERT INTO audit VALUES(32,1799171524186,'superadministrator 2b2846aef6ec','tenancy.delete','ended','');
INSERT INTO audit VALUES(33,1799171524195,'server','tenancy.release','ended','02:00:00:00:00:01');
INSERT INTO audit VALUES(34,1799171524195,'server','tenancy.gone','ended','');
INSERT INTO audit VALUES(35,1799171524202,'server','node.available','02:00:00:00:00:01','');
CREATE TABLE goqite (
  id       TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))),
  created  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  queue    TEXT NOT NULL,
  body     BLOB NOT NULL,
  timeout  TEXT NOT NULL,
  received INTEGER NOT NULL DEFAULT 0,
  priority INTEGER NOT NULL
);
INSERT INTO goqite VALUES('0c1978d163830312ef80ca953c5e3607','2027-01-05T17:52:03.630Z','tenancies',X'3262383039646133623635386235353561353238343139383137633838376139','2020-01-01T00:00:00.000Z',1,0);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',3);
CREATE INDEX tenancies_by_tenant ON tenancies (tenant);
CREATE INDEX nodes_by_state ON nodes (state, shape, mac);
CREATE UNIQUE INDEX nodes_by_tenancy ON nodes (tenancy, place) WHERE tenancy IS NOT NULL;
CREATE INDEX tokens_by_owner ON tokens (owner);
CREATE INDEX wipes_by_node ON wipes (mac, id);
CREATE INDEX wipes_by_tenant ON wipes (tenant_uid, id);
CREATE INDEX wipes_by_tenancy ON wipes (tenancy, id);
CREATE INDEX audit_by_subject ON audit (subject, id);
CREATE INDEX goqite_in_order ON goqite (queue, priority DESC, created);
COMMIT;
