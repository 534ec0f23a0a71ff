"""The twins of users_suite.cpp, and a user's benchmarks."""

import numpy as np

from gpuassay.harness import Grid, benchmark, twin

FILL = "GA_KERNEL void fill(GA_GLOBAL float* out) { out[ga_global_id(0)] = 1; }"
WRITTEN = Grid().quick(written=[8, 12])


@twin("near", Grid().quick(type=["float16", "float32", "float64", "int8", "uint64", "bool"]))
def specials(case):
    host = case.inputs.with_specials(case.dtype, 4096)
    case.expect_near(host, case.dtype, host.astype(np.longdouble))
    case.expect_equal(host, host)


@twin("near", Grid().quick(allowed=[2.5, 3.0]))
def ulps(case):
    case.expect_near(np.float32([1.5 + 3 * 2**-23]), "float32", np.array([1.5]), ulps=case.real_number("allowed"))


@twin("near", Grid().quick(allowed=[1e-6, 0.1]))
def relative(case):
    case.expect_near(np.float32([1001]), "float32", np.array([1000.0]), relative=case.real_number("allowed"))


@twin("near", Grid().quick(exact=["-inf", "nan", "1", "1e39"]))
def infinity(case):
    case.expect_near(np.float32([np.inf]), "float32", np.array([case.real_number("exact")]), ulps=4, relative=0.5)


@twin("near", Grid().quick(byte=[1, 4]))
def padded(case):
    actual, expected = (np.zeros(2, np.dtype("i1, f4", align=True)) for _ in range(2))
    actual.view(np.uint8)[8 + case.number("byte")] = 7
    case.expect_equal(actual, expected)


@twin("guards", WRITTEN)
def unread(case):
    case.forgo_checks()
    case.launch(FILL, "fill", case.number("written"), case.output("float32", 8))


@twin("guards", WRITTEN)
def as_array(case):
    out = case.output("float32", 8).array
    case.launch(FILL, "fill", case.number("written"), out)
    case.expect_equal(out, np.ones(8, "float32"))


@twin("guards")
def in_turn(case):
    for _ in range(4):
        out = case.output("float32", 150000)
        case.launch(FILL, "fill", 8, out.array)
        host = case.binding.download(out.array)
        del out
        case.expect_equal(host[:8], np.ones(8, "float32"))


@twin("guards", WRITTEN)
def after_reading(case):
    out = case.output("float32", 8)
    case.launch(FILL, "fill", 8, out)
    assert case.download(out)[7] == 1
    case.launch(FILL, "fill", case.number("written"), out)


@benchmark("timed", Grid().quick(group=[2, 4]))
def fill(case):
    out = case.output("float32", 64)

    def run():
        case.launch(FILL, "fill", 64, out, local=(case.number("group"),))

    case.measure_into(out, np.ones(64, "float32"), 256, run, items=64, flops=1e6, counts={"ray": 5})
