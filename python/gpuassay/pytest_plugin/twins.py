"""Twins as pytest's tests. They run in pytest's own process, where a debugger reaches them."""

import contextlib
import fnmatch
import functools
import glob
import json
import random
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from gpuassay import bindings, watch
from gpuassay.__main__ import find_command
from gpuassay.harness.catalogue import Definition, Instance
from gpuassay.harness.rules import describe_note
from gpuassay.harness.session import DeviceSession, Plan
from gpuassay.harness.trial import run_trial
from gpuassay.pytest_plugin.options import choose, end_without_device, memory_budget

_SESSIONS = pytest.StashKey[list[tuple[str, DeviceSession | None]]]()


def _open_sessions(config: pytest.Config) -> list[tuple[str, DeviceSession | None]]:
    """Each binding's name with a session for each of its devices, or with None if it has none."""
    names = list(dict.fromkeys(config.getoption("gpuassay_binding"))) or ["python"]
    if unknown := sorted({name for name in names if not bindings.is_path(name)} - {*bindings.names()}):
        pytest.fail(f'there is no binding "{unknown[0]}"; there are {", ".join(bindings.names())}', pytrace=False)
    ledger = None
    with contextlib.suppress(watch.Unavailable):
        ledger = watch.start() if names != ["python"] else None
    adapters = {name: bindings.load(name) for name in names}
    offered = {name: adapter.devices() + adapter.own_devices() for name, adapter in adapters.items()}
    chosen = {device.id for device in choose(config, [device for found in offered.values() for device in found])}
    seed = config.getoption("gpuassay_seed")
    seed = random.SystemRandom().getrandbits(32) if seed is None else seed
    if not 0 <= seed < 1 << 64:
        pytest.fail(f"--gpuassay-seed: {seed} is not from 0 to 2^64 - 1", pytrace=False)
    sessions: list[tuple[str, DeviceSession | None]] = []
    for name, adapter in adapters.items():
        ids = [device.id for device in offered[name] if device.id in chosen]
        plans = [Plan(one, seed, config.getoption("gpuassay_tier"), memory_budget(config)) for one in ids]
        sessions += [(name, DeviceSession(adapter, plan, ledger)) for plan in plans]
        if not plans:
            sessions.append((name, None))
    return sessions


@functools.cache
def _listed_patterns() -> list[str]:
    """The cases that a known defect may cover. Whether one does is for the command to say."""
    command = find_command()
    file = command.parents[1] / "share/gpuassay/known-defects.toml" if command else None
    if file is None or not file.is_file():
        return []
    return [pattern for defect in tomllib.loads(file.read_text("utf-8"))["defect"] for pattern in defect["cases"]]


class Twin(pytest.Item):
    """One instance of a twin, through one binding on one device."""

    def __init__(self, *, instance: Instance, binding: str, device_session: DeviceSession | None, **node: Any) -> None:
        super().__init__(**node)
        self._instance = instance
        self._binding = binding
        self._device_session = device_session

    def _ask_command(self, plan: Plan) -> tuple[str, str]:
        """The status and message that `gpuassay check` gives it."""
        flags = [f"--binding={self._binding}", f"--python={sys.executable}", f"--suite={self.path}"]
        flags += [f"--device={plan.device}", f"--seed={plan.seed}", f"--tier={plan.tier}"]
        flags += [f"--filter={glob.escape(self._instance.name)}"]
        flags += [f"--memory-budget={plan.memory_budget}"] if plan.memory_budget else []
        with TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "gpuassay", "check", *flags, f"--out={folder}"]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            report = Path(folder, "report.json")
            results = json.loads(report.read_bytes())["results"] if report.exists() else []
        for result in results:
            if result["device"] == plan.device:
                return result["status"], run.stdout if run.returncode == 1 else result["message"]
        return "fail", run.stdout + run.stderr

    def _run(self, session: DeviceSession) -> tuple[str, str, Exception | None]:
        grid = self._instance.definition.grid
        if grid.own_process:
            status, message = self._ask_command(session.plan)
            if status == "pass" and message.startswith(describe_note("")):
                self.warn(pytest.PytestWarning(message))
            return status, message, None
        outcome = run_trial(session, self._instance, keeps_error=True)
        result = outcome.result
        self.user_properties.append(("peak_bytes", result.peak_bytes))
        self.user_properties += [(one["name"], one["seconds"]) for one in outcome.figures if "seconds" in one]
        if result.note:
            self.warn(pytest.PytestWarning(result.note.removeprefix("warning: ")))
        if result.status == "fail" and any(fnmatch.fnmatchcase(result.name, one) for one in _listed_patterns()):
            status, message = self._ask_command(session.plan)
            if status == "known":
                return status, message, None
        if result.status == "fail" and result.obstacle == "none" and grid.is_note_on(session.api):
            self.warn(pytest.PytestWarning(describe_note(result.message)))
            return "pass", result.message, None
        return result.status, result.message, outcome.error

    def runtest(self) -> None:
        if self._device_session is None:
            end_without_device(self.config)
        status, message, error = self._run(self._device_session)
        if status == "known":
            pytest.xfail(message.partition("\n")[0])
        if status in ("unsupported", "no-room"):
            pytest.skip(f"{status}: {message}")
        if status not in ("pass", "fixed"):
            error = error or AssertionError(message)
            if rule := self._instance.definition.grid.rule:
                error.add_note(f"The rule: {rule}")
            error.add_note(f"The same inputs come with --gpuassay-seed {self._device_session.plan.seed}")
            raise error

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        excinfo.traceback = excinfo.traceback.cut(path=self.path)
        return super().repr_failure(excinfo, style or "short")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._instance.definition.place[1] - 1, self.name


def collect(module: pytest.Collector, definition: Any) -> list[pytest.Item]:
    """The tests of one `twin` or `benchmark`."""
    assert isinstance(definition, Definition)
    config = module.config
    if _SESSIONS not in config.stash:
        config.stash[_SESSIONS] = _open_sessions(config)
    tests: list[pytest.Item] = []
    for instance in definition.instances():
        for binding, session in config.stash[_SESSIONS]:
            device = session.plan.device if session else "no-device"
            in_tier = instance.tier in ("quick", config.getoption("gpuassay_tier"))
            if in_tier and (session is None or device.startswith(definition.grid.api)):
                name = f"{instance.name}[{binding}-{device}]"
                twin = Twin.from_parent(module, name=name, instance=instance, binding=binding, device_session=session)
                tests.append(twin)
    return tests
