"""Bindings that are programs, Boost.Compute among them, and the manual's examples of a program and an adapter."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from gpuassay.bindings import opencl_driver

SOURCE = Path(__file__).parents[2]
ADD, NEGATE, SUM = (f"operators/{call}/float32/c_order" for call in ("add/arrays", "negate/plain", "sum/plain"))
HOARDING = """
from gpuassay.harness import twin

kept = []

@twin("own")
def leaks(case):
    case.forgo_checks()
    kept.append(case.binding.buffer(5000))

@twin("own")
def gives_back(case):
    case.forgo_checks()
    case.binding.buffer(3000)

@twin("own")
def takes_much(case):
    case.binding.buffer(32 << 20)
"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def example(page, start):
    blocks = re.findall(r"^```python\n(.*?)^```", (SOURCE / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    return next(block for block in blocks if block.startswith(start))


def filters(*patterns):
    return [f"--filter={pattern}" for pattern in patterns]


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return f"--binding=./{path.name}"


@pytest.fixture
def server(command):
    """Writes the manual's program, with a change, and gives the option that names it."""
    command.use()

    def write(old="", new="", name="my server"):
        text = example("binding-protocol.md", "#!").replace("/usr/bin/env python3", sys.executable)
        assert old in text
        return write_program(command.folder / name, text.replace(old, new, 1))

    return write


@pytest.fixture
def boost_compute(command):
    if not (command.build / "libexec/gpuassay/gpuassay-boost-compute").exists():
        pytest.skip("this build has no Boost.Compute")
    return "--binding=boost-compute"


@pytest.mark.parametrize("name", [slow("my server"), "server.py"])
def test_the_manuals_program_passes(command, server, name):
    run = command.check(server(name=name), *filters("operators/add/*", "operators/s[ui][mn]/*", "memory/*round_trip/*"))
    assert run.status == 0, run.out
    assert {(one["binding"], one["device"]) for one in run.report["results"]} == {(name, "host:0")}
    assert {run.statuses[case] for case in (ADD, SUM, "memory/round_trip/1048577")} == {"pass"}
    assert run.statuses["operators/sin/plain/float32/c_order"] == "unsupported"


def test_a_program_in_perl_works_on_every_view(command):
    chosen = filters("operators/subtract/arrays/float32/*", "operators/add/in_place/float32/*", "operators/slice/*")
    run = command.check(f"--binding={Path(__file__).with_name('lists.pl')}", "--device=host", "--tier=full", *chosen)
    assert run.status == 0, run.out
    passed = {case.split("/")[-1] for case, status in run.statuses.items() if status == "pass" and "in_place" in case}
    assert passed >= {"offset", "steps", "reversed", "fortran", "mixed_orders", "empty", "0d", "long"}


def test_wrong_data_is_the_programs_fault_and_its_rerun_works_anywhere(command, server):
    run = command.check(server("np.negative", "np.abs"), *filters(ADD, NEGATE))
    (finding,) = run.findings
    assert (run.statuses, finding["blame"]) == ({ADD: "pass", NEGATE: "fail"}, "binding")
    assert re.search(r"from a = \S+", finding["cause"]) and not finding.get("reproducer")
    assert subprocess.run(finding["rerun"], shell=True, cwd="/", capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        ("os.kill(os.getpid(), 11)", "crash", "asked for `call negate`, my server was killed by SIGSEGV"),
        slow("os._exit(0)", "crash", "my server exited with status 0"),
        ("os.fork() and os.abort() or __import__('time').sleep(60)", "crash", "killed by SIGABRT"),
        ("os.write(3, b'oops\\n') and a", "crash", "which is not a JSON object"),
        slow("os.write(3, b'{}\\n') and a", "crash", "lacks an array's number, dtype or shape"),
        slow("os.write(3, b' ' * 2**21) and a", "crash", "more than 1 MiB"),
        slow("1 / 0", "fail", "ZeroDivisionError"),
    ],
)
def test_what_befalls_a_program_is_one_cases_failure(command, server, fault, status, said):
    run = command.check(server("np.negative", f"lambda a: {fault}"), *filters(ADD, NEGATE, SUM))
    assert run.statuses == {ADD: "pass", NEGATE: status, SUM: "pass"}
    assert said in run.results[NEGATE]["message"]
    assert [finding["blame"] for finding in run.findings] == ["binding"]


@pytest.mark.slow
def test_a_program_that_hangs_times_out(command, server):
    hanging = server("np.negative", "lambda a: __import__('time').sleep(600)")
    assert command.check(hanging, "--timeout=8", *filters(NEGATE, SUM)).statuses == {NEGATE: "timeout", SUM: "pass"}


def test_array_programs_run_through_a_program(command, boost_compute):
    (result,) = command.check(boost_compute, "--filter=generated/array/0").report["results"]
    assert (result["status"], int(result["message"].split()[0]) > 4) == ("pass", True)


def test_death_is_a_crash_even_where_an_error_would_be_a_refusal(command, server):
    undeclared = "operators/add/scalar/float32/c_order"
    run = command.check(server("np.add", "lambda *operands: os.abort()"), *filters(undeclared))
    assert (run.statuses, "SIGABRT" in run.findings[0]["cause"]) == ({undeclared: "crash"}, True)


@pytest.mark.slow
def test_a_download_of_another_size_is_not_believed(command, server):
    run = command.check(server(".tobytes()", ".tobytes()[1:]"), *filters(ADD))
    assert "announced 287 bytes for an array of 288" in run.results[ADD]["message"]


def test_a_program_that_dies_at_its_end_fails(command, server):
    run = command.check(server("answers.flush()\n", "answers.flush()\nos.abort()\n"), *filters(ADD))
    assert (run.status, run.results[ADD]["symptom"]) == (1, "crash-at-exit")


def test_every_array_is_freed(command, server):
    run = command.check(
        server('"free":', '"finish":\n            assert not arrays\n        case "free":'), *filters(SUM)
    )
    assert run.statuses == {SUM: "pass"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("os.fdopen(3,", "os.fdopen(1,", "did not answer `hello` on descriptor 3, and exited with status 0"),
        ("import numpy", "import nunpy", "No module named 'nunpy'"),
        slow('"protocol": 1', '"protocol": 2', "gpuassay speaks 1"),
        slow('"host"', '"OpenCL"', "has the `api` 'OpenCL'"),
        ('["documented"]', '["documneted"]', "has `documneted`"),
        ("negate sum", "negative sum", 'did you mean "negate"'),
        slow("list(FUNCTIONS)", '"add"', "a list of names"),
    ],
)
def test_a_program_with_a_mistake_is_bad_usage(command, server, old, new, said):
    run = command("check", server(old, new))
    assert (run.status, said in run.err) == (2, True), run.err


@pytest.mark.parametrize(
    ("binding", "said"),
    [
        slow("./missing", "there is no file"),
        ("./notes", "is not executable"),
        ("notes", "write ./notes"),
        ("/bin/cat", "did not answer `hello`"),
        ("./cpp", "another binding has the same"),
    ],
)
def test_a_path_that_is_no_binding_is_bad_usage(command, binding, said):
    (command.folder / "notes").write_text("")
    run = command("check", f"--binding={binding}")
    assert (run.status, said in run.err) == (2, True), run.err


def test_a_program_that_crashes_as_it_starts_is_one_finding(command):
    run = command.check(write_program(command.folder / "server", "#!/bin/sh\nkill -SEGV $$\n"))
    (finding,) = run.findings
    assert (finding["blame"], "SIGSEGV" in finding["cause"]) == ("binding", True)


def test_the_ledger_counts_a_programs_memory(command, boost_compute):
    (command.folder / "hoarding.py").write_text(HOARDING)
    run = command.check(boost_compute, "--suite=hoarding.py", "--memory-budget=16MiB")
    assert run.statuses == {"own/leaks": "fail", "own/gives_back": "pass", "own/takes_much": "no-room"}
    assert run.results["own/leaks"]["leaked_bytes"] == 5000
    assert run.results["own/gives_back"]["peak_bytes"] >= 3000


def test_a_program_that_escapes_the_ledger_is_said_to(command, boost_compute):
    program = command.build / "libexec/gpuassay/gpuassay-boost-compute"
    binding = write_program(command.folder / "hidden", f"#!/bin/sh\nunset OPENCL_LAYERS\nexec '{program}'\n")
    run = command.check(binding, boost_compute, "--filter=memory/round_trip/1000")
    notes = {one["binding"]: "neither counted" in one["message"] for one in run.report["results"]}
    assert notes == {"hidden": True, "boost-compute": False}


def test_boost_compute_passes_and_fails_as_listed(command, boost_compute):
    passing = [f"operators/add/in_place/float32/{layout}" for layout in ("offset", "steps", "reversed")]
    passing += ["operators/sort/plain/float32/c_order", "scan/exclusive_sum/int32/786437", "reduce/view"]
    known = "operators/assign/scatter/float32/offset"
    listed = command.source / "python/binding-defects.toml"
    run = command.check(boost_compute, "--tier=full", "--expect", listed, *filters(known, *passing))
    assert run.statuses == {**dict.fromkeys(passing, "pass"), known: "known"}


def test_boost_compute_exits_cleanly_on_oclgrind(command, boost_compute):
    command.use("oclgrind")
    assert command.check(boost_compute, *filters(ADD)).statuses == {ADD: "pass"}


def test_the_manuals_adapter_passes(command):
    command.use()
    (command.folder / "my_adapter.py").write_text(example("bindings.md", "# my_adapter.py"))
    chosen = filters(*(f"operators/{name}/*" for name in ("add", "subtract", "sum", "sqrt", "concat")))
    run = command.check("--binding=my_adapter.py", *chosen)
    assert run.status == 0, run.out
    assert {run.statuses[case] for case in (ADD, SUM, "operators/sqrt/plain/float32/c_order")} == {"pass"}


@pytest.mark.parametrize(
    "devices", ["", "    devices = classmethod(lambda cls: [DeviceInfo('opencl:pocl:0', 'NumPy', 1 << 30, 1 << 30)])\n"]
)
def test_an_adapter_may_name_its_devices_or_only_their_api(command, devices):
    text = example("bindings.md", "# my_adapter.py").replace('"host"', '"opencl"').replace("import Binding", "import *")
    (command.folder / "mine.py").write_text(text + devices)
    (result,) = command.check("--binding=mine.py", *filters(ADD)).report["results"]
    assert (result["device"], result["status"]) == ("opencl:pocl:0", "pass")


def test_adapters_see_opencls_devices_as_the_runtime_does():
    import gpuassay

    fields = "id name kind max_allocation_bytes local_memory_bytes float64 max_group_size shares_host_memory"
    ours = [device for device in gpuassay.devices() if device.id.startswith("opencl")]
    theirs = opencl_driver.devices()
    assert len(theirs) == len(ours) > 0
    for field in fields.split():
        assert [getattr(one, field) for one in theirs] == [getattr(one, field) for one in ours], field


def test_the_page_of_operations_is_up_to_date():
    page = subprocess.check_output([sys.executable, SOURCE / "ci/operations_page.py"], text=True)
    remedy = "run PYTHONPATH=build/python ci/operations_page.py > docs/operations.md"
    assert page == (SOURCE / "docs/operations.md").read_text(), remedy
