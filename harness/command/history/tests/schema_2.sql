-- A history at schema 2, with an acknowledged step on one host and a step under load on another. Every later release
-- must open it, so it never changes.
PRAGMA application_id = 1196447041;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE acknowledgements (
  id INTEGER PRIMARY KEY,
  device INTEGER NOT NULL REFERENCES devices,
  series TEXT NOT NULL, -- A name or a shell pattern.
  binding TEXT NOT NULL, -- Empty for all.
  through TEXT NOT NULL, -- It covers the steps whose first run started no later.
  note TEXT NOT NULL
);
INSERT INTO "acknowledgements" VALUES(1,1,'scan/*','','2026-01-06T02:00:00Z','checks bounds');
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  host TEXT NOT NULL,
  model TEXT NOT NULL,
  address TEXT NOT NULL,
  api TEXT NOT NULL
);
INSERT INTO "devices" VALUES(1,'calm','cuda/cuda/Card A','pci:0000:01:00','cuda');
INSERT INTO "devices" VALUES(2,'busy','cuda/cuda/Card A','pci:0000:01:00','cuda');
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
INSERT INTO "facts" VALUES(9,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(10,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(10,'other work','during most timings');
INSERT INTO "facts" VALUES(11,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(11,'other work','during most timings');
INSERT INTO "facts" VALUES(12,'gpuassay','0.1.0');
INSERT INTO "facts" VALUES(12,'other work','during most timings');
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
, is_warning INTEGER NOT NULL DEFAULT 0);
INSERT INTO "findings" VALUES(1,6,'a/c is slow','hardware','Cool it','gpuassay check','it is hot','a/c','cuda:0',1);
CREATE TABLE items (
  id INTEGER PRIMARY KEY,
  binding TEXT NOT NULL,
  name TEXT NOT NULL, is_peer INTEGER NOT NULL DEFAULT 0,
  UNIQUE (binding, name)
);
INSERT INTO "items" VALUES(1,'cpp','scan/inclusive_sum/int32/1048576',0);
INSERT INTO "items" VALUES(2,'cpp','a/b',0);
INSERT INTO "items" VALUES(3,'cpp','a/c',0);
INSERT INTO "items" VALUES(4,'cub','scan/inclusive_sum/int32/1048576',1);
INSERT INTO "items" VALUES(5,'cpp','health/read',0);
INSERT INTO "items" VALUES(6,'cpp','a/sweep/32',0);
CREATE TABLE measurements (
  visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
  item INTEGER NOT NULL REFERENCES items,
  seconds REAL NOT NULL,
  seconds_low REAL NOT NULL,
  seconds_high REAL NOT NULL,
  bytes_per_second REAL NOT NULL,
  fraction_of_copy REAL NOT NULL,
  peak_bytes INTEGER NOT NULL, fraction_of_peak REAL NOT NULL DEFAULT 0, details TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (visit, item)
) WITHOUT ROWID;
INSERT INTO "measurements" VALUES(1,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(2,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(3,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(4,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(5,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(6,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(6,4,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(6,5,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.9,'');
INSERT INTO "measurements" VALUES(6,6,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'{"axes":["group"],"choices":["32"],"counts":{"FLOP":1000000.0},"limits":{"memory":10000000000.0}}');
INSERT INTO "measurements" VALUES(7,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(8,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(9,1,0.001,0.000995,1.00499999999999981709e-03,8388608000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(10,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(11,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0,0.0,'');
INSERT INTO "measurements" VALUES(12,1,0.002,0.00199,2.00999999999999963418e-03,4194304000.0,0.8,0,0.0,'');
CREATE TABLE results (
  visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
  item INTEGER NOT NULL REFERENCES items,
  status TEXT NOT NULL,
  peak_bytes INTEGER NOT NULL, -- 0 if it is not known.
  message TEXT NOT NULL, -- Kept for failures only.
  PRIMARY KEY (visit, item)
) WITHOUT ROWID;
INSERT INTO "results" VALUES(6,2,'fail',1048576,'wrong');
INSERT INTO "results" VALUES(6,3,'fixed',1048576,'');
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
INSERT INTO "runs" VALUES(1,'80880cdd3fbc70db0b0d68b5f09e1f5b','calm','2026-01-01T02:00:00Z','2026-01-01','0','',1,'','calm-0.json');
INSERT INTO "runs" VALUES(2,'f6295c9fd24b0749b97cd82e00d8b52f','calm','2026-01-02T02:00:00Z','2026-01-02','1','',1,'','calm-1.json');
INSERT INTO "runs" VALUES(3,'1a30621d214a9b72e4caeb080538995c','calm','2026-01-03T02:00:00Z','2026-01-03','2','',1,'','calm-2.json');
INSERT INTO "runs" VALUES(4,'22f81a664f2f51472894cdc678b30c97','calm','2026-01-04T02:00:00Z','2026-01-04','3','',1,'','calm-3.json');
INSERT INTO "runs" VALUES(5,'70ce12f864253db15a69b15197beba0b','calm','2026-01-05T02:00:00Z','2026-01-05','4','',1,'','calm-4.json');
INSERT INTO "runs" VALUES(6,'21be01613cc6752dce01bc71342613f3','calm','2026-01-06T02:00:00Z','2026-01-06','5','',1,'','calm-5.json');
INSERT INTO "runs" VALUES(7,'75c8e700e0cbda35f7c97b1c91032ead','busy','2026-01-01T02:00:00Z','2026-01-01','0','',1,'','busy-0.json');
INSERT INTO "runs" VALUES(8,'6321b16a65e24536d1763b217b389175','busy','2026-01-02T02:00:00Z','2026-01-02','1','',1,'','busy-1.json');
INSERT INTO "runs" VALUES(9,'fcc9aac79c0e16c0993ca3ea495e510d','busy','2026-01-03T02:00:00Z','2026-01-03','2','',1,'','busy-2.json');
INSERT INTO "runs" VALUES(10,'7951dadb5ca813970638868ba9e1aafa','busy','2026-01-04T02:00:00Z','2026-01-04','3','',1,'','busy-3.json');
INSERT INTO "runs" VALUES(11,'1302c0b5386c3c560e7bebb6c146d1bf','busy','2026-01-05T02:00:00Z','2026-01-05','4','',1,'','busy-4.json');
INSERT INTO "runs" VALUES(12,'ae020074e4fa74237cad50162ce5a211','busy','2026-01-06T02:00:00Z','2026-01-06','5','',1,'','busy-5.json');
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
INSERT INTO "visits" VALUES(7,7,2,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(8,8,2,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(9,9,2,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(10,10,2,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(11,11,2,'cuda:0','Card A','cuda 12.0');
INSERT INTO "visits" VALUES(12,12,2,'cuda:0','Card A','cuda 12.0');
CREATE INDEX runs_by_night ON runs (night);
CREATE INDEX visits_by_device ON visits (device);
CREATE INDEX findings_by_run ON findings (run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',12);
COMMIT;
