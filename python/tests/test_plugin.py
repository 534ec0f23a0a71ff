"""The pytest plugin, in suites of other people's."""

import pytest


@pytest.fixture
def suite(pytester, monkeypatch, command):
    """Runs a file of tests in another process, on a machine that has just PoCL."""
    for name in ("OCL_ICD_VENDORS", "CUDA_VISIBLE_DEVICES", "RUSTICL_ENABLE"):
        monkeypatch.setenv(name, command.environment[name])

    def run(text, *arguments):
        if text:
            pytester.makepyfile(test_theirs=text)
        return pytester.runpytest_subprocess("-v", "-rsx", "--strict-markers", *arguments)

    return run


def test_a_suite_that_does_not_use_it_loads_nothing(suite):
    result = suite("""
        import sys
        import pytest

        @pytest.fixture
        def context():
            return "theirs"

        @pytest.mark.parametrize("device", ["cpu"])
        def test_theirs(device, context):
            assert (device, context) == ("cpu", "theirs")
            assert not {"numpy", "gpuassay._runtime", "gpuassay.pytest_plugin.fixtures"} & sys.modules.keys()
            assert "OpenCL" not in open("/proc/self/maps").read()
    """)
    result.assert_outcomes(passed=1)


def test_leaks_needs_and_missing_features(suite):
    text = """
        import pytest
        import gpuassay as ga

        kept = []

        @pytest.fixture
        def filled(context):
            return context.buffer(b"abc")

        def test_fixture(filled, context, device):
            assert context.device == device

        def test_cycle(context):
            cycle = [context.buffer(10)]
            cycle.append(cycle)

        def test_leak(context):
            kept.append(context.buffer(10))

        @pytest.mark.keeps_memory
        def test_meant(context):
            kept.append(context.buffer(10))

        def test_failure(context):
            held = context.buffer(10)
            assert not held

        @pytest.mark.needs_memory("1KiB")
        def test_held_to_its_need(context):
            context.buffer(1025)

        @pytest.mark.needs_memory(2 << 20)
        def test_large(device):
            raise SystemError

        def test_three_channels(context):
            context.texture([[[0, 0, 0]]], channels=3)
    """
    result = suite(text, "--gpuassay-memory-budget=1MiB")
    result.assert_outcomes(passed=4, errors=1, failed=2, skipped=2)
    said = ["*test_leak?opencl:pocl:0? ERROR*", "10 bytes were still live on opencl:pocl:0*", "*OutOfMemory*"]
    result.stdout.fnmatch_lines_random([*said, "*needs 2 MiB, and the budget allows 1 MiB", "*unsupported: *"])


def test_choosing_devices(suite, command, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    text = "def test_one(device): pass"
    command.use("pocl", "oclgrind")
    suite(text).assert_outcomes(passed=2)
    suite(text, "--gpuassay-device=OCLGRIND").stdout.fnmatch_lines(["*oclgrind:0? PASSED*", "*1 passed*"])
    mistyped = suite(text, "--gpuassay-device=pcol")
    assert mistyped.ret != 0
    mistyped.stdout.fnmatch_lines(["*matches none of*opencl:pocl:0*"])
    command.use()
    suite(text).assert_outcomes(skipped=1)
    suite(text, "--gpuassay-require-device").assert_outcomes(errors=1)


@pytest.mark.parametrize(("budget", "said"), [("0", "less than a byte"), ("lots", "not a size")])
def test_a_bad_budget_is_no_success(suite, budget, said):
    result = suite("def test_one(device): pass", f"--gpuassay-memory-budget={budget}")
    assert result.ret != 0
    result.stdout.fnmatch_lines([f"*--gpuassay-memory-budget: *{said}*"])


def test_a_users_twins_are_tests(suite):
    text = """
        from gpuassay.harness import Grid, twin

        @twin("own", Grid().quick(n=[1, 2]).full(n=[3]))
        def one_item(case):
            host = case.inputs.bytes(case.size)
            case.expect_equal(case.upload(host), host[:1])

        @twin("own")
        def asserts(case):
            assert case.download(case.upload(case.inputs.bytes(2))).size == 2

        @twin("own")
        def checks_nothing(case):
            case.upload(case.inputs.bytes(2))
    """
    result = suite(text, "--gpuassay-seed=5")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*Omission: it checked nothing*"])
    result.stdout.fnmatch_lines(["*own/one_item/2?python-opencl:pocl:0? FAILED*", "*Mismatch*", "*--gpuassay-seed 5"])


def test_a_failure_quotes_its_promise_and_a_wish_only_warns(suite):
    text = """
        from gpuassay.harness import Grid, expect, twin

        @twin("own", Grid().promised("One is two (the manual)."))
        def promised(case):
            expect(1, 2)

        @twin("own", Grid().asks_more())
        def wished(case):
            expect(1, 3)

        @twin("own", Grid().asks_more("opencl"))
        def wished_here(case):
            expect(1, 4)

        @twin("own", Grid().asks_more("cuda"))
        def wished_elsewhere(case):
            expect(1, 5)
    """
    result = suite(text)
    result.assert_outcomes(passed=2, failed=2)
    notes = [f"*only a note: got 1, expected {number}" for number in (3, 4)]
    result.stdout.fnmatch_lines_random(["*The rule: One is two (the manual).", "*wished_elsewhere* FAILED*", *notes])


@pytest.mark.parametrize("seed", [-1, 2**64])
def test_a_seed_out_of_range_is_refused(suite, seed):
    result = suite("from gpuassay.twins.memory import *", f"--gpuassay-seed={seed}")
    assert result.ret != 0
    result.stdout.fnmatch_lines([f"*--gpuassay-seed: {seed} is not from 0 to 2^64 - 1*"])


def test_our_twins_are_tests_with_known_defects_and_isolation(suite, command):
    chosen = "typed_round_trip or exit_with_static or single_pass_basic/int32/70001 or format/2d/float16/1"
    result = suite("", "--pyargs", "gpuassay.twins", "-k", chosen)
    outcomes = result.parseoutcomes()
    assert (result.ret, outcomes["skipped"]) == (0, 2)
    assert outcomes["passed"] + outcomes.get("xfailed", 0) == 14
