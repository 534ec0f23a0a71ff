"""The twins as a worker of `gpuassay check`: a request on standard input, and records on descriptor 3."""

import argparse
import contextlib
import dataclasses
import faulthandler
import json
import os
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from gpuassay.apis import APIS
from gpuassay.errors import BadAdapter, BadProgram

if TYPE_CHECKING:
    from gpuassay.bindings import Binding
    from gpuassay.harness.catalogue import Instance
    from gpuassay.watch import Ledger

PROTOCOL = 1
RECORD_DESCRIPTOR = 3


class Worker:
    """Answers one request. NumPy and the binding are imported late, so that their absence can be reported."""

    def __init__(self, binding: str, twins: str | None, records: TextIO, replies: TextIO = sys.stdin) -> None:
        self._binding = binding
        self._twins = twins
        self._records = records
        self._replies = replies

    def _send(self, record: str, **fields: Any) -> None:
        text = json.dumps({"record": record, **fields}, ensure_ascii=False, allow_nan=False)
        print(text, file=self._records, flush=True)

    def _greet(self, version: str = "") -> None:
        self._send("hello", protocol=PROTOCOL, binding=os.path.basename(self._binding), binding_version=version)

    def _load(self) -> "type[Binding]":
        from gpuassay import bindings

        return bindings.load(self._binding)

    def _explain(self, error: Exception) -> tuple[str, str, str]:
        """The kind, cause and advice for a binding that does not load."""
        python = sys.executable
        if type(error).__name__ == "UnknownBinding":
            from gpuassay import bindings

            advice = f"{python} has cpp, {', '.join(bindings.names())}, and takes the path of an adapter or a program"
            return "unknown-binding", str(error), advice
        if isinstance(error, BadAdapter):
            return "unknown-binding", str(error), "correct that, since what is not declared is not held to work"
        if isinstance(error, BadProgram):
            return "unknown-binding", str(error), "the manual's page binding-protocol.md says what a program must do"
        if type(error).__name__ == "MissingProgram":
            return "not-installed", str(error), "install Boost's headers, and build with GPUASSAY_BOOST_COMPUTE=ON"
        if type(error).__name__ == "ProgramError":
            return "broken", str(error), "run it in a debugger, with that request on its standard input"
        if isinstance(error, ModuleNotFoundError) and error.name == "gpuassay._runtime":
            return "not-installed", f"gpuassay's compiled module is not installed for {python}", str(error)
        if isinstance(error, ModuleNotFoundError) and "." not in (error.name or "."):
            advice = "install it, or name another Python with --python"
            return "not-installed", f"{error.name} is not installed for {python}", advice
        if "libcuda.so" in str(error):
            cause = f"{self._binding} needs NVIDIA's driver, which is not installed: {error}"
            return "not-installed", cause, "install the driver"
        cause = f"{self._binding} does not import: {type(error).__name__}: {error}\n{traceback.format_exc()}"
        # Bindings reword a missing package as an ImportError of their own.
        kind = "not-installed" if " is not installed" in str(error) else "broken"
        return kind, cause, f"rebuild or reinstall it for {python} and the NumPy that it has"

    def try_import(self) -> None:
        """Says why the binding does not load, if it does not."""
        self._greet()
        try:
            self._load().version()
        except Exception as error:
            kind, cause, advice = self._explain(error)
            self._send("problem", cause=cause, advice=advice, kind=kind)

    def list_cases(self, axes: dict[str, list[str]] | None = None) -> None:
        """Sends each twin's name, parameters, tier and needs."""
        from gpuassay.harness.catalogue import catalogue
        from gpuassay.reproducers.recording import can_record
        from gpuassay.twins.needs import find_lack

        adapter = self._load()
        self._greet(adapter.version())
        name, path = adapter.library()
        self._send("library", name=name, version=adapter.version(), description=path)
        apis = list(APIS)
        for device in adapter.own_devices():
            api = device.id.partition(":")[0]
            if api not in apis:
                apis.append(api)
            hardware = "host" if device.kind == "cpu" else device.id
            self._send("device", **dataclasses.asdict(device), api=api, driver=api, driver_name=api, hardware=hardware)
        for instance in catalogue(self._twins, axes).values():
            grid = instance.definition.grid
            optional = {
                "rule": grid.rule,
                "note_on": [api for api in apis if grid.is_note_on(api)],
                "layer": grid.layer,
                "has_fixed_inputs": grid.has_fixed_inputs,
                "chooses_code": grid.chooses_code,
                "is_reducible": grid.is_reducible or can_record(adapter, instance),
                "is_numbered": grid.is_numbered,
            }
            self._send(
                "case",
                name=instance.name,
                parameters=instance.parameters,
                tier=instance.tier,
                needs_bytes=grid.bytes_for(instance.parameters),
                exclusive=instance.is_exclusive,
                own_process=grid.own_process,
                api=grid.api or adapter.api,
                measures=instance.measures,
                **{field: value for field, value in optional.items() if value},
            )
            if reason := "" if self._twins else find_lack(adapter, instance):
                self._send("result", name=instance.name, status="unsupported", message=reason)

    def list_libraries(self, device: str) -> None:
        """Sends the CUDA toolkit's libraries that the binding loads, or why it does not work."""
        self._greet()
        try:
            from gpuassay import toolkit
            from gpuassay.harness.session import DeviceSession, Plan

            adapter = self._load()
            devices = [device] if device and adapter.api in ("", "cuda") else [one.id for one in adapter.own_devices()]
            if not devices:
                self._send("problem", cause="it has no CUDA device here", kind="broken")
                return
            session = DeviceSession(adapter, Plan(devices[0]))
            for name, version, file in toolkit.libraries(session.binding):
                self._send("library", description=file, name=name, version=version)
        except Exception as error:
            kind, cause, advice = self._explain(error)
            self._send("problem", cause=cause, advice=advice, kind=kind)

    def _start_ledger(self, instances: list["Instance"], device: str, budget: int | None) -> "Ledger | None":
        """Hooks slow a driver's calls, so benchmarks have them only to enforce a budget."""
        from gpuassay import watch

        if (
            self._binding != "python"
            and device.startswith(tuple(APIS))
            and (budget or not all(instance.measures for instance in instances))
        ):
            with contextlib.suppress(watch.Unavailable):
                return watch.start()
        return None

    def _leave_users_folder(self) -> None:
        """Drivers leave files in the current folder. A user's adapter may open any relative path, so it stays."""
        from gpuassay import bindings

        folder = os.environ.pop("GPUASSAY_WORK_FOLDER", None)
        if folder and bindings.is_shipped(self._binding):
            sys.path[:] = map(os.path.abspath, sys.path)
            # A wrapper may have started the interpreter where the folder cannot be seen.
            with contextlib.suppress(OSError):
                os.chdir(folder)

    def _await_turn(self) -> bool:
        self._send("turn")
        return self._replies.readline() == "turn\n"

    def run(self, request: dict[str, Any]) -> None:
        """Runs a plan's twins, each once the supervisor has answered the one before."""
        from gpuassay.harness.catalogue import catalogue, find_instance
        from gpuassay.harness.session import DeviceSession, Plan
        from gpuassay.harness.trial import run_trial

        self._leave_users_folder()
        plan = Plan(**{field.name: request[field.name] for field in dataclasses.fields(Plan) if field.name in request})
        known = catalogue(self._twins, request.get("axes"))
        instances = [find_instance(known, name) for name in request["cases"]]
        ledger = self._start_ledger(instances, plan.device, plan.memory_budget)
        session = DeviceSession(self._load(), plan, ledger)
        session.await_turn = self._await_turn
        self._greet(session.adapter.version())
        for instance in instances:
            self._send("begin", name=instance.name)
            outcome = run_trial(session, instance)
            sys.stdout.flush()
            print(outcome.traceback, end="", file=sys.stderr, flush=True)
            for figure in outcome.figures:
                self._send(**figure)
            self._send("result", **dataclasses.asdict(outcome.result))
            if not self._replies.readline():
                break

    def _ask(self, key: str) -> bool:
        self._send("candidate", key=key)
        return self._replies.readline() == "same\n"

    def reduce(self, request: dict[str, Any]) -> None:
        """Proposes smaller forms of a failure, which other workers try. It does not import the binding."""
        from gpuassay.reproducers import reduction

        self._greet()
        if smallest := reduction.reduce(Path(request["candidate"]), request.get("focus", ""), self._ask):
            self._send("reduction", **smallest)

    def answer(self, request: dict[str, Any]) -> None:
        """Does what the request says."""
        if request["command"] == "import":
            self.try_import()
        elif request["command"] == "list":
            self.list_cases(request.get("axes"))
        elif request["command"] == "libraries":
            self.list_libraries(request.get("device", ""))
        elif request["command"] == "run":
            self.run(request)
        elif request["command"] == "reduce":
            self.reduce(request)
        else:
            sys.exit(f'there is no command "{request["command"]}"')
        self._send("end")


def main() -> None:
    """The entry point."""
    parser = argparse.ArgumentParser("python -m gpuassay.worker", description=__doc__)
    parser.add_argument("--binding", default="python")
    parser.add_argument("--twins", help="a file of twins to use instead of gpuassay's own")
    parser.add_argument("--gpuassay-worker", action="store_true", required=True, help="given by gpuassay check")
    options = parser.parse_args()
    # Drivers start compilers and linkers, which must not hold the pipe open.
    os.set_inheritable(RECORD_DESCRIPTOR, False)
    faulthandler.enable()
    with (
        open(RECORD_DESCRIPTOR, "w", encoding="utf-8", errors="replace", closefd=False) as records,
        open(os.dup(0), encoding="utf-8") as replies,
    ):
        # A file of twins that reads its input would otherwise wait for ever.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        Worker(options.binding, options.twins, records, replies).answer(json.loads(replies.readline()))


if __name__ == "__main__":
    main()
