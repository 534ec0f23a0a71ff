-- A history at schema 1, with a step. Every later release must open it, so it never changes.
PRAGMA application_id = 1196447041;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE acknowledgements (
  id INTEGER PRIMARY KEY,
  device INTEGER NOT NULL REFERENCES devices,
  series TEXT NOT NULL, -- A name or a shell pattern.
  binding TEXT NOT NULL, -- Empty for all.
  through TEXT NOT NULL, -- It covers the steps whose first run started no later.
  note TEXT NOT NULL
);
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  host TEXT NOT NULL,
  model TEXT NOT NULL,
  address TEXT NOT NULL,
  api TEXT NOT NULL
);
INSERT INTO "devices" VALUES(1,'alpha','cuda/cuda/Card A','pci:0000:01:00','cuda');
CREATE TABLE facts (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (run, name)
) WITHOUT ROWID;
INSERT INTO "facts" VALUES(1,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(2,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(3,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(4,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(5,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(6,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(7,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(8,'gpuassay','0.1.0');
CREATE TABLE findings (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  cause TEXT NOT NULL,
  blame TEXT NOT NULL,
  advice TEXT NOT NULL,
  rerun TEXT NOT NULL,
  evidence TEXT NOT NULL, -- This and the next two have an entry on each line.
  cases TEXT NOT NULL,
  devices TEXT NOT NULL
);
CREATE TABLE items (
  id INTEGER PRIMARY KEY,
  binding TEXT NOT NULL,
  name TEXT NOT NULL,
  UNIQUE (binding, name)
);
INSERT INTO "items" VALUES(1,'cpp','scan/inclusive_sum/int32/1048576');
CREATE TABLE measurements (
  visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
  item INTEGER NOT NULL REFERENCES items,
  seconds REAL NOT NULL,
  seconds_low REAL NOT NULL,
  seconds_high REAL NOT NULL,
  bytes_per_second REAL NOT NULL,
  fraction_of_copy REAL NOT NULL,
  peak_bytes INTEGER NOT NULL,
  PRIMARY KEY (visit, item)
) WITHOUT ROWID;
INSERT INTO "measurements" VALUES(1,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0);
INSERT INTO "measurements" VALUES(2,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0);
INSERT INTO "measurements" VALUES(3,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0);
INSERT INTO "measurements" VALUES(4,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0);
INSERT INTO "measurements" VALUES(5,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0);
INSERT INTO "measurements" VALUES(6,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0);
INSERT INTO "measurements" VALUES(7,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0);
INSERT INTO "measurements" VALUES(8,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0);
CREATE TABLE results (
  visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
  item INTEGER NOT NULL REFERENCES items,
  status TEXT NOT NULL,
  peak_bytes INTEGER NOT NULL, -- 0 if it is not known.
  message TEXT NOT NULL, -- Kept for failures only.
  PRIMARY KEY (visit, item)
) WITHOUT ROWID;
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT, -- Never used again, since links to the dashboard hold it.
  digest TEXT NOT NULL UNIQUE,
  host TEXT NOT NULL,
  started TEXT NOT NULL, -- In UTC: 2026-03-01T02:00:00Z.
  night TEXT NOT NULL,
  seed TEXT NOT NULL,
  shard TEXT NOT NULL,
  complete INTEGER NOT NULL,
  missing TEXT NOT NULL, -- If not empty, the row stands for work that did not come back, and this says why.
  file TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,'d3b5299d7a60e974bc2ee274d55ac47f','alpha','2026-01-01T02:00:00Z','2026-01-01','0','',1,'','r0.json');
INSERT INTO "runs" VALUES(2,'10bd23a8d32aabaaccf0c7a4c1b29822','alpha','2026-01-02T02:00:00Z','2026-01-02','1','',1,'','r1.json');
INSERT INTO "runs" VALUES(3,'7e0d30ff7f32dc54ef26e5bef52df034','alpha','2026-01-03T02:00:00Z','2026-01-03','2','',1,'','r2.json');
INSERT INTO "runs" VALUES(4,'0dd03e1ba11f8b0d4c8b023e1eaf442d','alpha','2026-01-04T02:00:00Z','2026-01-04','3','',1,'','r3.json');
INSERT INTO "runs" VALUES(5,'6ec926c9f1f750ca2e5273364e870a6d','alpha','2026-01-05T02:00:00Z','2026-01-05','4','',1,'','r4.json');
INSERT INTO "runs" VALUES(6,'35483fc61998fe4e26e2cbf12f8cfd53','alpha','2026-01-06T02:00:00Z','2026-01-06','5','',1,'','r5.json');
INSERT INTO "runs" VALUES(7,'d170a045ec21f3a7ead0d827cd4d7ee8','alpha','2026-01-07T02:00:00Z','2026-01-07','6','',1,'','r6.json');
INSERT INTO "runs" VALUES(8,'5c09e94f5dff56bbc605eb4ab40022bf','alpha','2026-01-08T02:00:00Z','2026-01-08','7','',1,'','r7.json');
CREATE TABLE visits (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL REFERENCES devices,
  label TEXT NOT NULL, -- The device's id in that run, such as cuda:0.
  name TEXT NOT NULL,
  driver TEXT NOT NULL,
  UNIQUE (run, device)
);
INSERT INTO "visits" VALUES(1,1,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(2,2,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(3,3,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(4,4,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(5,5,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(6,6,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(7,7,1,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(8,8,1,'cuda:0','Card A','cuda 12.0');
CREATE INDEX runs_by_night ON runs (night);
CREATE INDEX visits_by_device ON visits (device);
CREATE INDEX findings_by_run ON findings (run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',8);
COMMIT;
