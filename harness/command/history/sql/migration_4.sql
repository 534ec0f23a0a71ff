-- Methods and links.

-- Times are compared only with those of the same method.
ALTER TABLE measurements ADD COLUMN method INTEGER NOT NULL DEFAULT 0;
-- For a transfer, its rate over that of the link.
ALTER TABLE measurements ADD COLUMN fraction_of_link REAL NOT NULL DEFAULT 0;
