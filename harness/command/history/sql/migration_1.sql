-- Runs and what they found. A released migration never changes: a later one amends it.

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
CREATE INDEX runs_by_night ON runs (night);

-- The commit, libraries, versions of bindings and so on.
CREATE TABLE facts (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (run, name)
) WITHOUT ROWID;

-- One row for each device of each host, whatever its driver's version and its index.
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  host TEXT NOT NULL,
  model TEXT NOT NULL,
  address TEXT NOT NULL,
  api TEXT NOT NULL
);

-- A run's use of a device.
CREATE TABLE visits (
  id INTEGER PRIMARY KEY,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  device INTEGER NOT NULL REFERENCES devices,
  label TEXT NOT NULL, -- The device's id in that run, such as cuda:0.
  name TEXT NOT NULL,
  driver TEXT NOT NULL,
  UNIQUE (run, device)
);
CREATE INDEX visits_by_device ON visits (device);

-- The names of cases and measurements.
CREATE TABLE items (
  id INTEGER PRIMARY KEY,
  binding TEXT NOT NULL,
  name TEXT NOT NULL,
  UNIQUE (binding, name)
);

CREATE TABLE results (
  visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
  item INTEGER NOT NULL REFERENCES items,
  status TEXT NOT NULL,
  peak_bytes INTEGER NOT NULL, -- 0 if it is not known.
  message TEXT NOT NULL, -- Kept for failures only.
  PRIMARY KEY (visit, item)
) WITHOUT ROWID;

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
CREATE INDEX findings_by_run ON findings (run);

-- Changes that someone has accepted.
CREATE TABLE acknowledgements (
  id INTEGER PRIMARY KEY,
  device INTEGER NOT NULL REFERENCES devices,
  series TEXT NOT NULL, -- A name or a shell pattern.
  binding TEXT NOT NULL, -- Empty for all.
  through TEXT NOT NULL, -- It covers the steps whose first run started no later.
  note TEXT NOT NULL
);
