-- The percentage of the hardware's peak, for the measurements of `health`. It is 0 where the peak is not known.

ALTER TABLE measurements ADD COLUMN fraction_of_peak REAL NOT NULL DEFAULT 0;
