"""Defects of the kernel compiler: those that a layer plants by rewriting source, and those that are listed."""

import fnmatch
import subprocess

import pytest

# Each has the quick cases that must catch it, what the compiler gets wrong, and what it makes of that.
PLANTED = {
    "inexact": ("math/exp/*", r"\bexp\(x\)", "(exp(x) + exp(x) / 1048576)"),
    # PoCL takes over a minute on the wide form with this in it.
    "no_range_reduction": ("math/sin/*/[sv]*", r"\bsin\(x\)", "sin(fmod(x, (__typeof__(x))6.283185307179586))"),
    "unfused": ("math/fma/*", r"\bfma\(x, y, z\)", "(fma(x, y, -(__typeof__(x))0) + z)"),
    "fused_when_forbidden": ("math/unfused/*", r"r = x \* y \+ z;", "r = fma(x, y, z);"),
    "ties_away": ("math/rint/*", r"\brint\(", "round("),
    "nan_is_kept": ("math/fmin/*", r"\bfmin\(x, y\)", "(x < y ? x : y)"),
    "zero_loses_its_sign": ("math/negate/*", "= -x", "= 0 - x"),
    "overflows_on_the_way": ("math/hypot/*", r"\bhypot\(x, y\)", "sqrt(x * x + y * y)"),
    "denormals_are_flushed": ("math/fabs/*", r"\bfabs\(x\)", "(fabs(x) < FLT_MIN ? 0 : fabs(x))"),
    "double_through_float": ("math/sqrt/float64/*", r"\bsqrt\(x\)", "sqrt((float)x)"),
    "third_lane": ("math/floor/*", r"(float3 r.*\s*r = floor\(x\);)", "$1 r.z = r.y;"),
    "cross_is_reversed": ("math/cross/*", r"\bcross\(x, y\)", "cross(y, x)"),
    "sum_wraps": ("language/integer/add_sat/*", r"\badd_sat\(x, y\)", "(x + y)"),
    "zero_has_no_zeros": ("language/integer/clz/*", r"\bclz\(x\)", "(clz(x) & (x != 0 ? ~x | x : x))"),
    "rounding_mode": ("language/conver*", "_rtn", "_rtz"),
    "no_saturation": ("language/conver*", r"convert_uchar_sat", "convert_uchar"),
    "half_store_truncates": ("language/*vstore_half*", r"\bvstore_half\(", "vstore_half_rtz("),
    "swizzle": ("language/vector/swizzle/*", r"v\.odd, v\.even", "v.even, v.odd"),
    "atomic_gives_new_value": ("language/atomic/atomic_inc/*", r"r = atomic_inc\(p\)", "r = atomic_inc(p) + 1"),
    "atomic_is_unsigned": ("language/atomic/atomic_min/global/*", r"atomic_min\(p,", "atomic_min((__global uint*)p,"),
    "barrier_is_dropped": ("language/barrier/tr*", r"barrier\(CLK_LOCAL_MEM_FENCE\);\s*(x = tile)", "$1"),
    "copy_is_short": ("language/async/*", r"(async_work_group_copy\(m, [^,]*), 21", "$1, 20"),
    "continue_breaks": ("language/control/*", "continue;", "break;"),
    "image_channels": ("language/image*", r"(write_imagef\([^;]*)\);", "$1.zyxw);"),
    "printf_drops_padding": ("language/printf/*", "%06d", "%6d"),
    "refusal": ("math/[a-e]*/float32/scalar", r"\bcbrt\(", "undeclared("),
    "crash": ("language/integer/[c-r]*/scalar", r"\bmul_hi\(", "CRASH("),
}
QUICKLY_SHOWN = ("inexact", "refusal", "crash")


def planted(gpuassay, pattern, replacement):
    return {
        "OPENCL_LAYERS": str(gpuassay.build / "tests/libdefect_layer.so"),
        "GPUASSAY_DEFECT": "source_is_rewritten",
        "GPUASSAY_MISCOMPILES": pattern,
        "GPUASSAY_MISCOMPILES_AS": replacement,
    }


def reproduce(gpuassay, finding, most_lines=150, **variables):
    source = gpuassay.out / finding["reproducer"]
    assert len(source.read_text().splitlines()) <= most_lines
    program = gpuassay.folder / "reproducer"
    subprocess.run(["cc", "-Werror", source, "-lOpenCL", "-lm", "-o", program], check=True)
    return subprocess.run(program, env=gpuassay.environment | variables, cwd=gpuassay.folder).returncode


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICKLY_SHOWN else pytest.mark.slow) for name in PLANTED]
)
def test_it_is_caught_blamed_on_the_driver_and_reproduced(gpuassay, name):
    cases, pattern, replacement = PLANTED[name]
    layer = planted(gpuassay, pattern, replacement)
    run = gpuassay.check("--filter", cases, **layer)
    assert run.status == 1
    for finding in run.findings:
        assert finding["blame"] == "driver"
        assert reproduce(gpuassay, finding, **layer) == (-11 if name == "crash" else 1)
        assert reproduce(gpuassay, finding) == 0
    if name == "inexact":
        [finding] = run.findings
        assert fnmatch.fnmatch(finding["cause"], "*`exp(x)` with float x = * ULP*")
        assert "without optimisation (-cl-opt-disable) it is wrong too" in finding["evidence"]
    if name in ("refusal", "crash"):
        [finding] = run.findings
        assert {case.split("/")[-3] for case in finding["cases"]} <= {"cbrt", "mul_hi"}
        assert list(run.statuses.values()).count("pass") > 10


def test_pocls_wrong_tree_is_right_without_optimisation(gpuassay):
    run = gpuassay.check("--filter=language/barrier/least_and_greatest/*", "--no-default-expect")
    if not run.report["devices"][0]["driver_version"].startswith("3.1"):
        pytest.skip("this needs PoCL 3.1")
    [finding] = run.findings
    assert "without optimisation (-cl-opt-disable) it is right" in finding["evidence"]
    assert reproduce(gpuassay, finding) == 1


@pytest.mark.slow
@pytest.mark.parametrize("driver", ["pocl", "rusticl", "oclgrind"])
def test_each_listed_defect_has_a_reproducer_that_shows_it(gpuassay, driver):
    gpuassay.use(driver)
    run = gpuassay.check("--filter=math/*", "--filter=language/*", "--no-default-expect")
    assert run.findings
    assert [finding["cause"] for finding in run.findings if reproduce(gpuassay, finding) in (0, 2)] == []


@pytest.mark.slow
def test_no_kernel_has_a_race(gpuassay):
    gpuassay.use("oclgrind")
    shared = [f"--filter=language/{topic}/*" for topic in ("barrier", "async", "atomic", "collective")]
    run = gpuassay.check("--tier=full", *shared, OCLGRIND_DATA_RACES=1)
    assert run.status == 0, run.out
    racy = planted(gpuassay, r"barrier\(CLK_LOCAL_MEM_FENCE\);\s*x = tile\[.*", "x = tile[0];")
    run = gpuassay.check("--filter=language/barrier/transpose/*", OCLGRIND_DATA_RACES=1, **racy)
    assert "data race" in run.findings[0]["cause"]
