-- The load from other programs, methods and links.

-- The share of the cores that other work had, or 0 where that has no bearing on the time. It is NULL in rows of
-- earlier schemas, whose runs have only the fact "other work".
ALTER TABLE measurements ADD COLUMN other_load REAL;

-- Times are compared only with those of the same method.
ALTER TABLE measurements ADD COLUMN method INTEGER NOT NULL DEFAULT 0;

-- For a transfer, its rate over that of the link.
ALTER TABLE measurements ADD COLUMN fraction_of_link REAL NOT NULL DEFAULT 0;
