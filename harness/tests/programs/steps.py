"""A sound simulation, in which each step launches two kernels on new data."""

import argparse
import os
import signal

import numpy as np
from host import build, download, integers, queue, show, uniform, upload

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=2)
parser.add_argument("--cells", type=int, nargs="+", default=[4096])
parser.add_argument("--kill", action="store_true", help="die by SIGKILL after the last step")
options = parser.parse_args()

program = build("steps.cl")
scramble, relax = program.scramble, program.relax
for cells in options.cells:
    states, levels = upload(integers(0, 2**32, cells, np.uint32)), upload(uniform(1, 2, cells))
    for _ in range(options.steps):
        scramble(queue, (cells,), (64,), states)
        relax(queue, (cells,), (64,), np.float32(0.9), states, levels)
    show("levels", download(levels, np.float32))
if options.kill:
    os.kill(os.getpid(), signal.SIGKILL)
