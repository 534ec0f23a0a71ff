-- The load from other programs.

-- The share of the cores that other work had, or 0 where that has no bearing on the time. It is NULL in rows of
-- earlier schemas, whose runs have only the fact "other work".
ALTER TABLE measurements ADD COLUMN other_load REAL;
