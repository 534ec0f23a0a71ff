"""The twins of misbehaving_cases.cpp and misbehaving_benchmarks.cpp."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import gpuassay
from gpuassay.harness import Grid, KiB, benchmark, expect_error, twin

ONES = np.ones(4, "float32")
SOURCE = """GA_KERNEL void fill(GA_GLOBAL float* out, float value, int shift) {
  out[ga_global_id(0) + shift] = value;
}
GA_KERNEL void smooth(GA_GLOBAL float* out) {
  GA_SHARED float tile[4];
  const int own = ga_local_id(0);
  tile[own] = 1;
  out[own] = tile[(own + 1) % 4];
}"""
kept = []


def filled(case, shift=0):
    out = case.output("float32", 4)
    case.launch(SOURCE, "fill", 4, out, np.float32(1), np.int32(shift))
    return out


@twin("idle")
def empty(case):
    pass


@twin("idle")
def only_downloads(case):
    case.download(filled(case))


@twin("idle")
def second_output(case):
    first, _second = filled(case).array, filled(case).array
    case.expect_equal(first, ONES)


@twin("idle")
def asserts_something_else(case):
    assert filled(case).description


@twin("idle", Grid().quick(rounds=[0]))
def loop_of_no_rounds(case):
    for turn in range(case.number("rounds")):
        assert turn == 0


@twin("sound")
def says_so(case):
    case.forgo_checks()
    filled(case)


@twin("sound")
def has_scratch(case):
    case.forgo_comparison(filled(case))
    case.expect_equal(filled(case), ONES)


@twin("sound")
def asserts(case):
    assert case.binding.download(filled(case).array)[3] == 1


@twin("sound")
def near(case):
    case.expect_near(ONES, "float32", ONES, ulps=1)


@twin("sound")
def expects_error(case):
    expect_error(gpuassay.ArgumentError, lambda: case.launch(SOURCE, "fill", 4))


@twin("sound")
def fails_by_hand(case):
    if case.download(filled(case))[3] != 1:
        raise ValueError("not one")


@twin("sound")
def asserts_in_thread(case):
    host = case.download(filled(case))

    def compare():
        np.testing.assert_array_equal(host, ONES)

    with ThreadPoolExecutor() as pool:
        pool.submit(compare).result()


@twin("faulty")
def overruns(case):
    case.expect_equal(filled(case, 1), ONES)


@twin("faulty")
def passes_float64(case):
    out = case.output("float64", 4)
    case.launch(SOURCE, "fill", 4, out, np.float32(1), np.int32(0))
    case.expect_near(out, "float64", ONES, ulps=1)


@twin("faulty")
def misnames_axis(case):
    assert case.number("absent") == 1


@twin("faulty")
def misspells(case):
    case.expect_equal(filled(case), OENS)  # noqa: F821


@twin("faulty", Grid().needs(KiB))
def exceeds_need(case):
    case.expect_equal(case.upload(np.zeros(512, "float32")), np.zeros(512, "float32"))


@twin("faulty")
def leaks(case):
    kept.append(case.upload(ONES))
    case.expect_equal(kept[-1], ONES)


@twin("race", Grid().quick(turn=[1, 2]))
def without_barrier(case):
    out = case.output("float32", 4)
    case.launch(SOURCE, "smooth", 4, out, local=(4,))
    case.expect_equal(out, ONES)


@twin("stray")
def write(case):
    items = case.upload(ONES)
    case.launch(SOURCE, "fill", 4, items, np.float32(1), np.int32(1))
    case.expect_equal(items, ONES)


@benchmark("idle")
def nothing(case):
    pass


@benchmark("idle")
def no_verify(case):
    case.measure(0, case.binding.finish)


@benchmark("idle")
def empty_verify(case):
    assert case.download(case.upload(ONES))[0] == 1
    case.measure(0, case.binding.finish, lambda: None)


@benchmark("sound")
def asserts_in_verify(case):
    assert ONES.size == 4
    items = case.upload(ONES)

    def verify():
        assert case.download(items)[0] == 1

    case.measure(0, case.binding.finish, verify)


@benchmark("sound")
def says_so_(case):
    case.forgo_checks()
