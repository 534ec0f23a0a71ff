-- Peaks, sweeps, peers and warnings.

-- For the measurements of `health`. It is 0 where the hardware's peak is not known.
ALTER TABLE measurements ADD COLUMN fraction_of_peak REAL NOT NULL DEFAULT 0;
-- For a user's benchmark, a JSON object with its axes, counts and limits, as in report.json.
ALTER TABLE measurements ADD COLUMN details TEXT NOT NULL DEFAULT '';

ALTER TABLE findings ADD COLUMN is_warning INTEGER NOT NULL DEFAULT 0;

-- A peer stands where a binding would, and the case that timed it has its name.
ALTER TABLE items ADD COLUMN is_peer INTEGER NOT NULL DEFAULT 0;
UPDATE items SET is_peer = 1 WHERE binding IN (
  SELECT peer FROM (SELECT DISTINCT binding AS peer FROM items)
  WHERE EXISTS (SELECT * FROM items WHERE instr(name || '/', '_by_' || peer || '/') > instr(name, '/timed_')
                                      AND instr(name, '/timed_') > 0));
