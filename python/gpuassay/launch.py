"""Starts the worker in any interpreter: `python launch.py ARGUMENTS` is `python -m gpuassay.worker ARGUMENTS`.

It uses the interpreter's own gpuassay if that has one, and else the package around this file. Nothing is added to
the path, so no package that lies beside gpuassay can hide the interpreter's own.
"""

import importlib.util
import os
import runpy
import sys

OLDEST_PYTHON = (3, 11)


def launch() -> None:
    """Never returns."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("gpuassay's twins need Python 3.11 or later, and this is " + sys.version.split()[0])
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = importlib.util.find_spec("gpuassay")
    if spec is None or spec.origin is None:
        spec = importlib.util.spec_from_file_location("gpuassay", os.path.join(folder, "__init__.py"))
        assert spec is not None and spec.loader is not None
        sys.modules["gpuassay"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["gpuassay"])
    runpy.run_module("gpuassay.worker", run_name="__main__")


if __name__ == "__main__":
    launch()
