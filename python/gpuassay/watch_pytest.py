"""Under `gpuassay watch`, measures each test's device memory. Elsewhere it does nothing."""

import gc
import json
import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

from gpuassay import watch


class _Meter:
    """Writes a JSON line for each mark, at once, so that it outlives a crash, and one for each test that ends."""

    def __init__(self, ledger: watch.Ledger, records: str) -> None:
        self._ledger = ledger
        self._records = records
        self._collects = os.environ.get("GPUASSAY_WATCH_COLLECT") != "0"
        self._test = ""
        self._outcome = ""
        self._stretches: list[watch.Figures] = []

    def _write(self, name: str, **fields: object) -> None:
        line = json.dumps({"name": name.encode(errors="replace").decode(), **fields}) + "\n"
        # One write, since the workers of pytest-xdist share the file.
        with open(self._records, "ab", buffering=0) as file:
            file.write(line.encode())

    def _mark(self, name: str) -> None:
        self._stretches.append(self._ledger.figures())
        self._write(name, mark=self._ledger.mark())

    def _collect(self, leftover: int) -> int | None:
        if leftover == 0 or not self._collects:
            return None
        gc.collect()
        return max(leftover - self._ledger.figures().leftover_bytes, 0)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._test, self._outcome = item.nodeid, "passed"
        self._mark(self._test)
        self._stretches.clear()
        yield
        last = self._ledger.figures()
        stretches = [*self._stretches, last]
        # For a debugger's sake pytest keeps a failed test's frames, until the next test is called.
        is_kept = getattr(sys, "last_traceback", None) is not None
        self._write(
            self._test,
            outcome=self._outcome,
            peak_bytes=max(figures.peak_bytes for figures in stretches),
            leftover_bytes=last.leftover_bytes,
            collected_bytes=None if is_kept else self._collect(last.leftover_bytes),
            allocations=sum(figures.allocations for figures in stretches),
            failed_allocations=sum(figures.failed_allocations for figures in stretches),
        )
        self._ledger.mark()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """What a fixture holds for many tests is not a leftover of the first to use it."""
        is_shared = fixturedef.scope != "function"
        if is_shared:
            self._mark(f"fixture {fixturedef.argname}")
        yield
        if is_shared:
            self._mark(self._test)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and self._outcome != "failed":
            self._outcome = report.outcome


def pytest_configure(config: pytest.Config) -> None:
    records = os.environ.get("GPUASSAY_WATCH_TESTS")
    if not records:
        return
    try:
        config.pluginmanager.register(_Meter(watch.start(), records), "gpuassay-watch-meter")
    except watch.Unavailable as error:
        config.issue_config_time_warning(pytest.PytestWarning(f"tests are not measured: {error}"), stacklevel=2)
