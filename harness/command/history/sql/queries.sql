-- Each statement follows a line that names it.

-- name: header
SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
FROM pragma_application_id, pragma_user_version;

-- name: add_run
INSERT INTO runs (digest, host, started, night, seed, shard, complete, missing, file)
SELECT ?1, ?, ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT * FROM runs WHERE digest = ?1);

-- name: add_fact
INSERT INTO facts VALUES (?, ?, ?);

-- name: devices_of_host
SELECT id, model, address, (SELECT label FROM visits WHERE device = devices.id ORDER BY id DESC LIMIT 1)
FROM devices WHERE host = ? ORDER BY id;

-- name: devices_of_other_apis
SELECT id FROM devices WHERE host = ? AND api != ?;

-- name: add_device
INSERT INTO devices (host, model, address, api) VALUES (?, ?, ?, ?);

-- name: set_address
UPDATE devices SET address = ?1 WHERE id = ?2 AND length(address) < length(?1);

-- name: add_visit
INSERT INTO visits (run, device, label, name, driver) VALUES (?, ?, ?, ?, ?);

-- name: find_item
SELECT id FROM items WHERE binding = ? AND name = ?;

-- name: add_item
INSERT INTO items (binding, name, is_peer) VALUES (?, ?, ?);

-- name: add_result
INSERT INTO results VALUES (?, ?, ?, ?, ?);

-- name: add_measurement
INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: add_finding
INSERT INTO findings (run, cause, blame, advice, rerun, evidence, cases, devices, is_warning)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?);

-- name: add_acknowledgement
INSERT INTO acknowledgements (device, series, binding, through, note) VALUES (?, ?, ?, ?, ?);

-- name: revoke_acknowledgements
DELETE FROM acknowledgements WHERE device = ? AND series = ? AND binding = ?;

-- name: runs
SELECT id, host, started, night, shard, complete, missing FROM runs ORDER BY started, id;

-- name: facts
SELECT run, name, value FROM facts;

-- name: items
SELECT id, binding, name, is_peer FROM items;

-- name: devices
SELECT id, host, api FROM devices ORDER BY host, id;

-- name: visits_of_device
SELECT visits.id, run, label, name, driver FROM visits JOIN runs ON runs.id = run
WHERE device = ? ORDER BY started, run;

-- name: acknowledgements_of_device
SELECT series, binding, through, note FROM acknowledgements WHERE device = ? ORDER BY id;

-- name: measurements_of_visit
SELECT item, seconds, seconds_low, seconds_high, bytes_per_second, fraction_of_copy, peak_bytes, fraction_of_peak,
  details, other_load, other_load IS NULL, method, fraction_of_link
FROM measurements WHERE visit = ?;

-- name: results_of_visit
SELECT item, status, peak_bytes FROM results WHERE visit = ?;

-- name: message
SELECT message FROM results WHERE visit = ? AND item = ?;

-- name: findings_of_run
SELECT cause, blame, advice, rerun, evidence, cases, devices, is_warning FROM findings WHERE run = ? ORDER BY id;

-- name: failures_of_run
SELECT label, binding, items.name, status, message
FROM visits JOIN results ON visit = visits.id JOIN items ON items.id = item
WHERE run = ? AND status IN ('fail', 'crash', 'timeout', 'flaky') LIMIT ?;

-- name: seed_of_run
SELECT seed FROM runs WHERE id = ?;
