"""The twins beside the C++ cases, and the harness that runs them."""

import json
import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from gpuassay.bindings import Binding, DeviceInfo
from gpuassay.harness import Grid, Inputs, Mismatch, twin
from gpuassay.harness.expect import compare_exactly, compare_within
from gpuassay.harness.sampling import StoppingRule, estimate, sample
from gpuassay.harness.session import DeviceSession, Plan
from gpuassay.harness.trial import run_trial
from gpuassay.sizes import parse_size
from gpuassay.watch import Figures

TWINS = """
import numpy as np
from gpuassay.harness import Grid, benchmark, twin

kept = []
OVERRUN = "GA_KERNEL void f(GA_GLOBAL int* out) { out[ga_global_id(0)] = 0; }"

@twin("own", Grid().quick(n=[100]))
def wrong_from_nine(case):
    host = case.inputs.values("int32", case.size)
    case.expect_equal(case.upload(host), np.where(np.arange(case.size) == 8, ~host, host))

@twin("own")
def overruns(case):
    out = case.output("int32", 4)
    case.launch(OVERRUN, "f", 5, out)
    case.expect_equal(out, np.zeros(4, "int32"))

@twin("own")
def leaks(case):
    case.forgo_checks()
    kept.append(case.upload(np.zeros(25, "int32")))

@twin("own", Grid().needs(1000))
def exceeds_its_need(case):
    case.upload(np.zeros(1001, "uint8"))

@twin("own", Grid().needs(1 << 50))
def too_large(case):
    raise SystemError

@benchmark("own")
def wrong_result(case):
    case.measure(0, case.binding.finish, lambda: case.expect_equal(np.int8(1), np.int8(2)))

@twin("own")
def passes_afterwards(case):
    case.expect_equal(case.upload(np.ones(2, "int8")), np.ones(2, "int8"))
"""

WISHES = """
import numpy as np
from gpuassay.harness import Grid, twin

@twin("own", Grid().promised("Halves are exact (the manual)."))
def promised(case):
    case.expect_equal(np.float32(0.25), np.float32(0.5))

@twin("own", Grid().asks_more())
def wished(case):
    case.expect_equal(np.int8(1), np.int8(2))

@twin("own", Grid().asks_more("cuda"))
def wished_of_cuda(case):
    raise RuntimeError("refused")
"""


class OnTheHost(Binding):
    @classmethod
    def devices(cls):
        return [DeviceInfo("host:0", "host", 1 << 30, 1 << 30)]

    def finish(self, queue=None):
        pass

    def read(self, buffer, host, offset=0):
        host[:] = memoryview(buffer)[offset : offset + host.size]


def result_of(session, body, grid=None):
    (instance,) = twin("own", grid)(body).instances()
    return run_trial(session, instance).result


def listing(*worker):
    """A worker's cases by name, as the protocol gives them."""
    script = 'exec "$@" --gpuassay-worker 3>&1'
    request = json.dumps({"protocol": 1, "command": "list"}) + "\n"
    said = subprocess.run(
        ["sh", "-c", script, "sh", *worker], input=request, capture_output=True, text=True, check=True
    )
    return {
        record["name"]: record for record in map(json.loads, said.stdout.splitlines()) if record["record"] == "case"
    }


def test_each_case_has_a_twin_and_each_twin_a_case(command):
    twins = listing(sys.executable, "-m", "gpuassay.worker")
    cases = listing(command.build / "libexec/gpuassay/gpuassay-cases")
    raw = ("driver/", "math/", "language/", "generated/", "health/")
    own = ("operators/", "interop/", "generated/array/")
    assert [name for name, case in cases.items() if name.startswith(raw) and "rank" not in case] == []
    cases = {name: case for name, case in cases.items() if not name.startswith(raw)}
    assert len(cases) > 1000
    assert (
        sorted({name for name, one in twins.items() if not one["measures"] and not name.startswith(own)} ^ cases.keys())
        == []
    )
    for name, case in cases.items():
        for field in ("parameters", "tier", "needs_bytes", "exclusive"):
            assert twins[name][field] == case[field], (name, field)
    timed = listing(command.build / "libexec/gpuassay/gpuassay-benchmarks")
    assert [name for name in timed if "_by_" not in name and name not in twins] == []


def test_our_twins_declare_their_facts():
    cases = listing(sys.executable, "-m", "gpuassay.worker")
    # One grid's rows share their facts.
    automatic = [name.split("/")[:2] for name, case in cases.items() if case["parameters"].get("path") == "automatic"]
    for name, case in cases.items():
        group = name.partition("/")[0]
        leaves_path = "path" not in case["parameters"] or name.split("/")[:2] in automatic
        facts = {
            "layer": "binding" if group in ("operators", "interop", "generated") else None,
            "has_fixed_inputs": group == "operators" or None,
            "chooses_code": (group in ("scan", "reduce") and leaves_path) or None,
        }
        assert {fact: case.get(fact) for fact in facts} == facts, name


def test_the_name_of_a_users_group_declares_nothing(tmp_path):
    (tmp_path / "twins.py").write_text(
        "from gpuassay.harness import twin\n"
        "def body(case): pass\n"
        "a, b, c, d = (twin(group)(body) for group in ('operators', 'interop', 'scan', 'reduce'))\n"
    )
    cases = listing(sys.executable, "-m", "gpuassay.worker", f"--twins={tmp_path / 'twins.py'}")
    assert [case.keys() & {"layer", "has_fixed_inputs", "chooses_code"} for case in cases.values()] == [set()] * 4


@pytest.mark.parametrize("keeps_context", [False, True])
def test_a_wrong_result_costs_the_context_unless_the_grid_keeps_it(keeps_context):
    def body(case):
        raise Mismatch("wrong")

    session = DeviceSession(OnTheHost, Plan("host:0"))
    (instance,) = twin("operators", Grid(keeps_context=keeps_context))(body).instances()
    assert run_trial(session, instance).result.symptom == "wrong-data"
    assert (session.open_binding is not None) == keeps_context


def test_twins_have_the_digests_of_their_cases(command):
    groups = ("memory", "buffer", "kernel", "program", "array", "texture", "scan", "reduce")
    run = command.check("--binding=cpp", "--binding=python", "--size=9001", *(f"--filter={one}/*" for one in groups))
    assert run.status == 0, run.out
    digests = {"cpp": {}, "python": {}}
    for result in run.report["results"]:
        if result["status"] == "pass" and result.get("digest"):
            digests[result["binding"]][result["case"]] = result["digest"]
    assert len(digests["python"]) > 200
    assert digests["python"] == digests["cpp"]


@pytest.mark.slow
def test_a_twin_that_draws_other_data_fails_by_its_digest(command):
    (command.folder / "same_name.py").write_text(
        "from gpuassay.harness import Grid, twin\n"
        "@twin('memory', Grid().quick(n=[7]))\n"
        "def round_trip(case):\n"
        "    host = case.inputs.bytes(8)[1:]\n"
        "    case.expect_equal(case.upload(host), host)\n"
    )
    cases = command.build / "libexec/gpuassay/gpuassay-cases"
    run = command.check("--suite", cases, "--suite", "same_name.py", "--filter", "memory/round_trip/7")
    assert run.status == 1
    assert "digest" in run.findings[0]["cause"]


def test_a_users_twins_get_every_check(command):
    (command.folder / "my twins.py").write_text("\ufeff" + TWINS, newline="\r\n")
    run = command.check("--suite", "my twins.py")
    messages = {name.removeprefix("own/"): result["message"] for name, result in run.results.items()}
    assert "the first is at 8" in messages["wrong_from_nine/100"]
    assert "4 guard bytes after the output" in messages["overruns"]
    assert "OutOfMemory" in messages["exceeds_its_need"]
    assert run.results["own/exceeds_its_need"]["exception"] == "OutOfMemory"
    assert run.results["own/leaks"]["leaked_bytes"] == 100
    assert list(run.statuses.values()) == ["fail"] * 4 + ["no-room", "fail", "pass"]
    assert run.report["measurements"] == []
    (shrunk,) = (finding for finding in run.findings if "--size 9 " in finding["rerun"] + " ")
    assert subprocess.run(shrunk["rerun"], shell=True, cwd=os.sep, capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "No such file"),
        ("def broken(:", "SyntaxError"),
        ("import numpy", "twins.py has no twins"),
        ("import absent", "absent"),
    ],
)
def test_a_bad_file_of_twins_is_bad_usage(command, text, said):
    if text is not None:
        (command.folder / "twins.py").write_text(text)
    run = command("check", "--suite", "twins.py")
    assert run.status == 2
    assert said in run.err


def test_a_twin_without_room_has_no_peak_of_the_one_before():
    ledger = Mock(figures=lambda: Figures(0, 5000, 0, 1, 0))
    session = DeviceSession(OnTheHost, Plan("host:0"), ledger)
    results = [result_of(session, lambda case: case.forgo_checks(), Grid().needs(need)) for need in (5000, 1 << 50)]
    assert [(result.status, result.peak_bytes) for result in results] == [("pass", 5000), ("no-room", 0)]


def test_expected_bytes_may_have_any_shape_and_strides():
    grid = np.arange(12, dtype=np.int32).reshape(3, 4)

    def body(case):
        for expected in (grid, grid.T, grid[0, ::2]):
            case.expect_bytes(expected.tobytes(), expected)

    session = DeviceSession(OnTheHost, Plan("host:0"))
    assert result_of(session, body).status == "pass"
    assert result_of(session, lambda case: case.expect_bytes(grid.tobytes(), grid.T)).symptom == "wrong-data"


def test_the_wrong_elements_of_a_mismatch_are_in_its_result():
    def body(case):
        error = Mismatch("wrong")
        error.misses = [{"traits": {"expected": "-zero"}, "count": 2}]
        raise error

    assert result_of(DeviceSession(OnTheHost, Plan("host:0")), body).misses == [
        {"traits": {"expected": "-zero"}, "count": 2}
    ]


@pytest.mark.parametrize(
    ("dtype", "got", "expected", "largest"),
    [
        ("float32", [1, 0.25, 9], [1, 0.5, 8], 0.25),
        ("float64", [0.125, 12], [0, 8], 0.5),
        ("complex64", [8 + 1j], [8], 0.125),
        ("float32", [100], [1], 1),
        ("float32", [np.nan, 8], [1, 8], 1),
        ("float32", [1], [np.inf], 1),
        ("int32", [1001], [1000], 1),
    ],
)
def test_a_result_has_its_largest_error(dtype, got, expected, largest):
    got, expected = np.array(got, dtype), np.array(expected, dtype)
    session = DeviceSession(OnTheHost, Plan("host:0"))
    assert result_of(session, lambda case: case.expect_equal(got, expected)).largest_error == largest
    if got.dtype.kind != "c":
        assert result_of(session, lambda case: case.expect_near(got, dtype, expected)).largest_error == largest
    assert result_of(session, lambda case: case.expect_equal(got, got)).largest_error == 0


def test_the_largest_error_may_be_the_last_of_many():
    expected = np.zeros((1 << 20) + 1, np.float32)
    with pytest.raises(Mismatch) as raised:
        compare_exactly(np.append(expected[1:] + 0.25, np.float32(0.5)), expected)
    assert raised.value.largest_error == 0.5


def test_a_twins_promise_and_wishes_are_listed(tmp_path):
    (tmp_path / "twins.py").write_text(WISHES)
    worker = [sys.executable, "-m", "gpuassay.worker", f"--twins={tmp_path / 'twins.py'}"]
    said = {name: (case.get("rule"), case.get("note_on")) for name, case in listing(*worker).items()}
    assert said == {
        "own/promised": ("Halves are exact (the manual).", None),
        "own/wished": (None, ["opencl", "cuda"]),
        "own/wished_of_cuda": (None, ["cuda"]),
    }
    (tmp_path / "adapter.py").write_text(
        "import numpy\nfrom gpuassay.bindings.array_api import ArrayAPI\nclass Own(ArrayAPI): xp = numpy\n"
    )
    on_the_host = listing(*worker, f"--binding={tmp_path / 'adapter.py'}")
    assert on_the_host["own/wished"]["note_on"] == ["opencl", "cuda", "host"]


def test_a_finding_quotes_a_twins_promise_and_a_wish_is_a_note(command):
    (command.folder / "twins.py").write_text(WISHES)
    run = command.check("--suite=twins.py")
    assert run.statuses == {"own/promised": "fail", "own/wished": "pass", "own/wished_of_cuda": "fail"}
    assert "1 of 1 elements differ" in run.results["own/wished"]["note"]
    assert run.results["own/promised"]["largest_error"] == 0.25
    assert "Halves are exact (the manual)." in [finding.get("rule") for finding in run.findings]


def test_a_debugger_keeps_its_trace_function_and_assertions_still_count():
    def body(case):
        assert sys.gettrace() is debugger

    def debugger(*_):
        return None

    before = sys.gettrace()
    sys.settrace(debugger)
    try:
        assert result_of(DeviceSession(OnTheHost, Plan("host:0")), body).status == "pass"
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(before)


def test_a_mistyped_api_is_refused():
    assert Grid().only_on("cuda").api == "cuda"
    with pytest.raises(ValueError, match="not 'CUDA'"):
        Grid().only_on("CUDA")
    with pytest.raises(ValueError, match="not 'CUDA'"):
        Grid().asks_more("CUDA")


def test_threads_draw_what_one_would():
    count = (1 << 25) + 3
    inputs, replay = Inputs(1, "name"), Inputs(1, "name")
    drawn = inputs.bytes(count)
    assert np.array_equal(drawn, np.concatenate([replay.bytes(count - 10), replay.bytes(10)]))
    assert inputs.word() == replay.word()


def test_comparisons_notice_types_shapes_signs_and_nans():
    zeros = np.zeros(3, np.float32)
    compare_exactly(zeros + np.nan, -(zeros + np.nan))
    for actual in (zeros.astype(np.float64), zeros[:2], -zeros):
        with pytest.raises(Mismatch):
            compare_exactly(actual, zeros)
    for actual in (zeros + np.nan, zeros + 0.75):
        with pytest.raises(Mismatch, match="3 of 3"):
            compare_within(actual, zeros.dtype, zeros, 0.5)


def test_sampling_stops_when_it_is_quiet_or_out_of_time():
    def count(times):
        taken = []

        def take():
            taken.append(times[len(taken) % 2])
            return taken[-1]

        samples, _ = sample(StoppingRule(20, 300), take, lambda: len(taken))
        return len(samples)

    assert (count([1, 1]), count([1, 2])) == (20, 300)
    assert estimate(range(101)) == (50, 40, 60)


def test_a_benchmark_records_the_load_of_others(command):
    [measured] = command.check("--binding=python", "--filter=memory/timed_copy/*", "--size=4096").report["measurements"]
    assert 0 <= measured["conditions"]["other_load"] <= 1


def test_sizes_are_read_as_the_command_reads_them():
    assert [parse_size(text) for text in ("256MiB", "1.5 GB", "512m", 7)] == [256 << 20, 1500000000, 512 << 20, 7]
    with pytest.raises(ValueError, match="such as 256MiB"):
        parse_size("-1")
