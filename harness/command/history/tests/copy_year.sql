-- Adds the attached history "year" again, for the host :host and moved in time by :shift.

INSERT OR IGNORE INTO devices SELECT id + :device, :host, model, address, api FROM year.devices;

INSERT INTO runs
SELECT id + :id, digest || :id, :host, strftime('%Y-%m-%dT%H:%M:%SZ', started, :shift), date(night, :shift), seed,
       shard, complete, missing, file
FROM year.runs;

INSERT INTO facts SELECT run + :id, name, value FROM year.facts;

INSERT INTO visits SELECT id + :id, run + :id, device + :device, label, name, driver FROM year.visits;

INSERT INTO results SELECT visit + :id, item, status, peak_bytes, message FROM year.results;

INSERT INTO measurements
SELECT visit + :id, item, seconds, seconds_low, seconds_high, bytes_per_second, fraction_of_copy, peak_bytes,
       fraction_of_peak, details, other_load
FROM year.measurements
