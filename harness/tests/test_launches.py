"""Launches in files, as cases."""

import re
import struct
import subprocess

import pytest
from conftest import SOURCE
from test_compiler_defects import planted, reproduce

SCALE = re.search(r"```toml\n(.*?)```", (SOURCE / "docs/launches.md").read_text(), re.DOTALL)[1]
EVERY_ARGUMENT = """
kernel = "mix_all"
source = '''
__kernel void mix_all(int2 pair, __global const int* tail, __local int* shared, __read_only image2d_t picture,
                      sampler_t wrapping, __write_only image2d_t drawn, __global int* out) {
  const int x = get_global_id(0) - 10, y = get_global_id(1) - 20;
  shared[x + 2 * y] = tail[x + 2 * y] * pair.x + pair.y;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[x + 2 * y] = shared[3 - x - 2 * y];
  write_imagef(drawn, (int2)(x, y), read_imagef(picture, wrapping, (float2)(0.75f + x / 2.0f, 0.25f + y / 2.0f)));
}
'''
global = [2, 2]
local = [2, 2]
offset = [10, 20]
arguments = [
  { int32 = [10, 1] },
  { buffer = "whole", offset = 1024, bytes = 16 },
  { local = 16 },
  { image = "picture" },
  { sampler = { address = "wrap", normalized = true } },
  { image = "drawn" },
  { buffer = "out" },
]
[buffers]
whole = { type = "int32", count = 300, data = { start = 0 } }
out = { type = "int32", expect = [2591, 2581, 2571, 2561] }
[images.picture]
type = "float32"
extent = [2, 2]
data = { start = 0 }
[images.drawn]
type = "float32"
extent = [2, 2]
access = "write"
expect = [4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11]
"""


def save(gpuassay, text, name="scale.toml"):
    file = gpuassay.folder / name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def check(gpuassay, text, *arguments, **variables):
    return gpuassay.check("--suite", save(gpuassay, text), *arguments, **variables)


def test_a_folder_of_launches_passes_on_every_driver(gpuassay):
    gpuassay.use("pocl", "rusticl", "oclgrind")
    save(gpuassay, b"\xef\xbb\xbf" + SCALE.replace("\n", "\r\n").encode(), "suite/scale.toml")
    save(gpuassay, EVERY_ARGUMENT, "suite/more/every.TOML")
    save(gpuassay, "not a launch", "suite/._scale.toml")
    run = gpuassay.check("--suite=suite")
    assert sorted(run.results) == ["launch/more/every", "launch/scale"]
    assert [result["status"] for result in run.report["results"]] == 6 * ["pass"], run.out


def test_a_miscompiled_launch_gets_a_reproducer_with_every_kind_of_argument(gpuassay):
    layer = planted(gpuassay, r"\+ pair\.y", "- pair.y")
    run = check(gpuassay, 'rule = "Addition adds."\n' + EVERY_ARGUMENT, **layer)
    [finding] = run.findings
    assert finding["blame"] == "driver"
    assert "out[0] gives 2589, expected 2591; 4 of 20 results are wrong" in finding["cause"]
    assert "without optimisation (-cl-opt-disable) it is wrong too" in finding["evidence"]
    assert (reproduce(gpuassay, finding, **layer), reproduce(gpuassay, finding)) == (1, 0)
    assert subprocess.run(finding["rerun"], shell=True, env=gpuassay.environment | layer).returncode == 1


LAYERS = """
rule = "A layer's number chooses that layer."
source = '''
__kernel void layers(__read_only image2d_array_t given, __write_only image1d_array_t out) {
  const int x = get_global_id(0), layer = get_global_id(1);
  write_imagei(out, (int2)(x, layer), read_imagei(given, (int4)(x, 0, 1 - layer, 0)));
  if (x + layer == 0) printf("%d layers\\n", (int)get_image_array_size(given));
}'''
kernel = "layers"
global = [2, 2]
arguments = [{ image = "given" }, { image = "out" }]
prints_like = "@(2|two) layers\\n"
[images.given]
type = "int32"
extent = [2, 1, 2]
array = true
data = { start = 0, step = 1 }
[images.out]
type = "int32"
extent = [2, 2]
array = true
access = "write"
expect = [8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7]
"""


@pytest.mark.parametrize(
    ("right", "wrong", "words"), [("1 - layer", "layer", "out[0] gives 0"), ("%d layers", "%d0 layers", "20 layers")]
)
def test_arrays_of_images_and_patterns_of_text_reach_the_reproducer(gpuassay, right, wrong, words):
    layer = planted(gpuassay, right, wrong)
    [finding] = check(gpuassay, LAYERS, **layer).findings
    assert words in finding["cause"]
    assert (reproduce(gpuassay, finding, **layer), reproduce(gpuassay, finding)) == (1, 0)


def test_an_array_of_images_is_refused_for_cuda(gpuassay):
    run = gpuassay("check", "--suite", save(gpuassay, 'language = "cuda"' + LAYERS))
    assert run.status == 2
    assert "array is only for OpenCL" in run.err


def test_large_contents_lie_beside_the_launch_and_its_reproducer(gpuassay):
    save(gpuassay, struct.pack("100000f", *range(0, 200000, 2)), "x.bin")
    text = SCALE.replace("1000", "100000").replace("{ start = 0, step = 2 }", '{ file = "x.bin" }')
    layer = planted(gpuassay, r"factor \* x\[i\]", "(i == 99999 ? 0 : factor * x[i])")
    [finding] = check(gpuassay, text, **layer).findings
    assert "y[99999] gives 0" in finding["cause"]
    [data] = (gpuassay.out / finding["reproducer"]).parent.glob("*.bin")
    assert data.read_bytes() == (gpuassay.folder / "x.bin").read_bytes()
    assert (reproduce(gpuassay, finding, **layer), reproduce(gpuassay, finding)) == (1, 0)


@pytest.mark.parametrize(("tolerance", "status"), [("", "fail"), (", ulps = 0.5", "fail"), (", ulps = 2", "pass")])
def test_a_tolerance_is_held_to(gpuassay, tolerance, status):
    gpuassay.use("oclgrind")
    text = SCALE.replace("factor * x[i]", "nextafter(factor * x[i], 2000)").replace("1 } }", "1 }" + tolerance + " }")
    assert check(gpuassay, text).statuses == {"launch/scale": status}


@pytest.mark.parametrize(
    ("stray", "words"), [("y[-1]", "before the buffer y"), ("((__global float*)x)[1000]", "after the buffer x")]
)
def test_a_write_on_either_side_of_any_buffer_is_the_programs_fault(gpuassay, stray, words):
    text = SCALE.replace("x[i];", f"x[i];\n  if (i == 0) {stray} = 0;")
    [finding] = check(gpuassay, text).findings
    assert (finding["blame"], reproduce(gpuassay, finding)) == ("program", 1)
    assert f"4 guard bytes {words}" in finding["cause"]
    gpuassay.use("oclgrind")
    [finding] = check(gpuassay, text).findings
    assert finding["blame"] == "program"
    assert any(f"line 4 (`if (i == 0) {stray} = 0;`)" in line for line in finding["evidence"])


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (
            "float32 = 0.5",
            "int32 = 1",
            "parameter 1 of the kernel scale is float factor, and the launch gives it 1 number",
        ),
        ('{ buffer = "x" }', '{ int64 = 1 }, { buffer = "x" }', "has 3 parameters, and the launch gives it 4"),
        ('{ float32 = 0.5 }, { buffer = "x" }', '{ buffer = "x" }, { int64 = 1 }', "gives it the buffer x"),
        ('"scale"', '"scales"', "has no kernel scales; it has scale"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(gpuassay, right, wrong, words):
    [finding] = check(gpuassay, SCALE.replace(right, wrong)).findings
    assert finding["blame"] == "program"
    assert words in finding["cause"]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("int32 = [10, 1]", "int32 = [10, 1, 0]", "is int2 pair, and the launch gives it 3 numbers of int32"),
        ("extent = [2, 2]\ndata", "extent = [2, 2, 2]\ndata", "gives it the image3d_t picture"),
        ('access = "write"\nexpect', "data", "is write_only image2d_t drawn"),
    ],
)
def test_vectors_and_images_that_do_not_fit_are_refused(gpuassay, right, wrong, words):
    [finding] = check(gpuassay, EVERY_ARGUMENT.replace(right, wrong)).findings
    assert finding["blame"] == "program"
    assert words in finding["cause"]


def test_an_element_that_is_never_written_is_not_near_zero(gpuassay):
    text = SCALE.replace("y[i] = factor * x[i]", "if (i != 7) y[i] = 0")
    [finding] = check(gpuassay, text.replace("{ start = 0, step = 1 }", "0, absolute = 1e-6")).findings
    assert "y[7] was never written, and should be 0" in finding["cause"]
    assert reproduce(gpuassay, finding) == 1


def test_each_launch_is_a_finding_of_its_own(gpuassay):
    gpuassay.use("oclgrind")
    for number in range(4):
        save(gpuassay, SCALE.replace("0.5", str(number)), f"suite/wrong{number}.toml")
    save(gpuassay, SCALE.replace("factor *", "typo *"), "suite/typo.toml")
    save(gpuassay, 'rule = "It builds."\n' + SCALE.replace("factor *", "other *"), "suite/ruled.toml")
    blames = {tuple(finding["cases"]): finding["blame"] for finding in gpuassay.check("--suite=suite").findings}
    assert sorted(map(len, blames)) == 6 * [1]
    assert [cases for cases, blame in blames.items() if blame == "driver"] == [("launch/ruled",)]


def test_a_header_is_found_beside_it_and_a_missing_feature_is_named(gpuassay):
    save(gpuassay, '#include "more/factor.h"\n# include "more/factor.h"\n#define HALF factor_of()', "my suite/half.h")
    save(
        gpuassay, '#pragma once\n#include "../half.h"\nfloat factor_of(void) { return 0.5f; }', "my suite/more/factor.h"
    )
    text = SCALE.replace("__kernel", '#include "half.h"\n__kernel').replace("factor *", "HALF *")
    save(gpuassay, text, "my suite/scale.toml")
    save(gpuassay, 'needs = "cl_khr_fp46"\n' + text, "my suite/misspelt.toml")
    run = gpuassay.check("--suite=my suite")
    assert run.statuses == {"launch/scale": "pass", "launch/misspelt": "unsupported"}
    assert "lacks cl_khr_fp46" in run.out
    assert "are both launch/scale" in gpuassay("check", "--suite=my suite", "--suite", save(gpuassay, SCALE)).err


def test_a_binary_runs(gpuassay):
    pyopencl = pytest.importorskip("pyopencl")
    source = SCALE.split("'''")[1]
    [device] = [
        one for platform in pyopencl.get_platforms() if "Portable" in platform.name for one in platform.get_devices()
    ]
    save(gpuassay, pyopencl.Program(pyopencl.Context([device]), source).build().binaries[0], "scale.bin")
    text = 'language = "opencl-binary"\n' + SCALE.replace(f"'''{source}'''", '{ file = "scale.bin" }')
    assert check(gpuassay, text).statuses == {"launch/scale": "pass"}


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("global = 1000", "globl = 1000", ":8: globl is none of the keys"),
        ("global = 1000", "global = 0", ":8: global must be a whole number from 1"),
        ("global = 1000", "global = 1000\nformat = 2", ":9: format is newer than 1"),
        ("global = 1000", "global = 1000\nlocal = [8, 8]", ":9: local must have as many numbers as global"),
        ("global = 1000", "global = 1000\nlocal = 64", ":9: local must divide global"),
        ("__kernel", "__attribute__((reqd_work_group_size(8, 1, 1))) __kernel", "local is missing"),
        ("1 } }", "1 }, allow = { at = 0, bits = [[1.0, 2.0]] } }", ":13: buffers.y.allow.bits[0] must be a list"),
        ("global = 1000", "global = [", "scale.toml:9: "),
        ('buffer = "y"', 'buffer = "z"', ":9: arguments[2].buffer needs a table [buffers.z]"),
        (
            'buffer = "y"',
            'buffer = "y", offset = 4000',
            ":9: arguments[2].offset must be a whole number from 0 to 3999",
        ),
        ("float32 = 0.5", "int8 = 128", ":9: arguments[0].int8 is 128, which int8 cannot hold"),
        ("{ float32 = 0.5 }", "0.5", ":9: arguments[0] must be like { int32 = 7 }"),
        ("{ start = 0, step = 2 }", "[1, 2]", ":12: buffers.x.data has 2 elements, and there must be 1000"),
        ("{ start = 0, step = 2 }", '{ file = "absent" }', ":12: buffers.x.data.file names"),
        ("{ start = 0, step = 2 }", '{ file = "/dev/zero" }', ":12: buffers.x.data.file names /dev/zero"),
        ("1000, data", "9000000000000000000, data", ":12: buffers.x takes the launch's memory over the limit of 4 GiB"),
        (", expect = { start = 0, step = 1 }", "", ":13: buffers.y has no data and expects nothing"),
        ("expect =", "data =", "the launch checks nothing"),
        ("[buffers]", "[" + "a." * 300 + "a]", ":11: a line may have at most 256 dots"),
        ("[buffers]", "a = " + "[" * 100000, "scale.toml:11: "),
        ("[buffers]", "#" * (16 << 20), "is over the limit of 16 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused_with_its_place(gpuassay, right, wrong, words):
    run = gpuassay("check", "--suite", save(gpuassay, SCALE.replace(right, wrong)))
    assert run.status == 2
    assert words in run.err


def test_a_huge_header_is_refused_and_not_taken_for_empty(gpuassay):
    with save(gpuassay, "", "huge.h").open("wb") as header:
        header.truncate(1 << 30)
    run = gpuassay("check", "--suite", save(gpuassay, SCALE.replace("__kernel", '#include "huge.h"\n__kernel')))
    assert run.status == 2
    assert "source is over the limit of 16 MiB, with its headers" in run.err


def test_an_empty_folder_and_a_missing_file_are_refused(gpuassay):
    assert "holds no launch" in gpuassay("check", "--suite", gpuassay.vendors).err
    assert "cannot read absent.toml" in gpuassay("check", "--suite=absent.toml").err
