"""The least and the greatest of each row, by a tree. It is sound, and PoCL 3.1 compiles it wrongly.

The arguments are options for the compiler.
"""

import sys

import numpy as np
from host import allocate, build, download, integers, queue, upload

rows = integers(10, 100_000, (8, 1000), np.uint32)
out = allocate(8 * len(rows))
build("rows.cl", options=sys.argv[1:]).minmax(queue, (256 * len(rows),), (256,), upload(rows), out, np.uint32(1000))
expected = np.stack([rows.min(axis=1), rows.max(axis=1)], axis=1)
wrong = np.count_nonzero(download(out, np.uint32) != expected.ravel())
print("wrong:", wrong)
sys.exit(1 if wrong else 0)
