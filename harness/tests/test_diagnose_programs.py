"""`diagnose` blames a program for its own mistakes, and says where they are."""

import pytest
from applications import PROGRAMS, application, assert_mentions, diagnose, only_finding


def line_of(text, file="mistakes.cl"):
    lines = (PROGRAMS / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return f"line {number}"


def figure(number):
    return f"{number}|{number:,}"


# Each function of mistakes.py, and what its finding must mention.
MISTAKES = {
    "read_past_the_end": ("differences", "samples", line_of("samples[i + 1]")),
    "write_past_the_end": ("number", "labels", line_of("i <= n")),
    "write_into_the_parent": ("number", "labels", line_of("i <= n")),
    "write_far_away": ("scatter", line_of("table[i * stride]")),
    "missing_barrier": ("smooth", f"{line_of('tile[i] = rough')}|{line_of('tile[max(i - 1, 0)]')}"),
    "divergent_barrier": ("mirror", "barriers?"),
    "two_queues": ("stir", "states", "queues?", "events?"),
    "out_of_order_queue": ("stir", "states", "out.of.order", "events?"),
    "int_for_float": ("scale", "factor", "float", "3"),
    "bins_never_cleared": ("histogram", "bins"),
    "one_buffer_for_two_restricts": ("stagger", "restrict"),
    "float_through_an_int": ("pun", "float"),
    "misspelt_name": ("amuont",),
    "inherited_flag": ("clCreateSubBuffer", "CL_MEM_COPY_HOST_PTR"),
    "end_for_size": ("clCreateSubBuffer", figure(36_864_000), figure(55_296_000), figure(18_432_000)),
    "garbage_binary": ("binary", "source"),
    "truncated_binary": ("binary", "source"),
    "values_for_pointers": ("crop", "pixels", "300", "buffer"),
    "group_does_not_divide": ("scale", figure(1000), "64"),
}


def diagnose_mistake(gpuassay, name, *options):
    # A truncated binary spoils PoCL's cache for whatever runs next.
    cache = {"POCL_CACHE_DIR": gpuassay.folder / "pocl"} if name == "truncated_binary" else {}
    # PyOpenCL leaves the source of a failed build in TMPDIR.
    return diagnose(gpuassay, application("mistakes.py", name), *options, TMPDIR=gpuassay.folder, **cache)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_one_finding_that_blames_the_program(gpuassay, name):
    finding = only_finding(diagnose_mistake(gpuassay, name), "program")
    assert_mentions(finding, *MISTAKES[name])
    assert finding["advice"]


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("missing_barrier", ["smooth"]),
        ("write_past_the_end", ["number", "labels"]),
        pytest.param("read_past_the_end", ["differences"], marks=pytest.mark.slow),
        pytest.param("bins_never_cleared", ["histogram", "bins"], marks=pytest.mark.slow),
    ],
)
def test_a_mistake_is_found_without_a_simulator(gpuassay, name, facts):
    run = diagnose_mistake(gpuassay, name, "--no-simulator")
    assert_mentions(only_finding(run, "program"), *facts)
    assert run.statuses[f"launch/{facts[0]}/1"] == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["missing_barrier", "two_queues", "bins_never_cleared", "misspelt_name"])
def test_other_drivers_do_not_move_the_blame(gpuassay, name):
    gpuassay.use("pocl", "rusticl", "oclgrind")
    assert_mentions(only_finding(diagnose_mistake(gpuassay, name), "program"), *MISTAKES[name])


def test_arrays_that_wait_for_the_collector_exhaust_the_memory(gpuassay):
    sweep = application(gpuassay.source / "harness/watch/tests/programs/scan_sweep.py")
    run = diagnose(gpuassay, sweep, "--memory-budget", "256MiB", "--lazy")
    assert "MEM_OBJECT_ALLOCATION_FAILURE" in run.err
    assert_mentions(only_finding(run, "program"), "64 MiB", "256 MiB")


@pytest.mark.slow
def test_an_endless_loop_is_stopped(gpuassay):
    run = diagnose_mistake(gpuassay, "endless_loop", "--timeout", 5)
    assert_mentions(only_finding(run, "program"), "count_down")
    assert run.statuses["command/run"] != "pass"


def test_a_failure_with_no_cause_in_sight_is_unknown(gpuassay):
    run = diagnose_mistake(gpuassay, "wrong_expectation")
    assert only_finding(run, "unknown")["evidence"]
    assert run.statuses == {"launch/scale/1": "pass", "command/run": "fail"}


def test_a_program_with_no_device_gets_doctors_answer(gpuassay):
    gpuassay.use()
    assert_mentions(only_finding(diagnose(gpuassay, application("rows.py")), "environment"), "OpenCL")
