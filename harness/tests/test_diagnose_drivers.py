"""`diagnose` blames the driver when it gets a sound program wrong, and hands over a reproducer."""

import re

import pytest
from applications import alone, application, assert_mentions, diagnose, files_in, only_finding
from test_compiler_defects import PLANTED, QUICKLY_SHOWN, planted, reproduce


def diagnose_planted(gpuassay, name):
    gpuassay.use("pocl", "rusticl")
    _, pattern, replacement = PLANTED[name]
    layer = planted(gpuassay, pattern, replacement)
    return diagnose(gpuassay, application("miscompiled.py", name), **layer), layer


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_pocls_wrong_tree_is_blamed_named_and_reproduced(gpuassay, cache):
    rows, folder = application("rows.py"), gpuassay.folder / "cache"
    if cache == "warm":
        alone(gpuassay, rows, KERNEL_CACHE=folder)
        assert "binary" in [file.name for file in files_in(folder)]
    run = diagnose(gpuassay, rows, KERNEL_CACHE=folder)
    if not any(device["driver_version"].startswith("3.1") for device in run.report["devices"]):
        pytest.skip("this needs PoCL 3.1")
    finding = only_finding(run, "driver")
    assert_mentions(finding, "minmax", "out", "-cl-opt-disable")
    assert "tree reduction" in str(finding["like"])
    assert run.statuses["launch/minmax/1"] == "fail"
    assert finding["reproducer"] in run.err
    assert reproduce(gpuassay, finding) == 1


@pytest.mark.slow
def test_the_tree_is_sound_without_optimisation(gpuassay):
    run = diagnose(gpuassay, application("rows.py", "-cl-opt-disable"))
    assert (run.status, run.findings) == (0, []), run.err


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICKLY_SHOWN else pytest.mark.slow) for name in PLANTED]
)
def test_a_planted_defect_is_blamed_on_the_driver_and_reproduced(gpuassay, name):
    run, layer = diagnose_planted(gpuassay, name)
    finding = only_finding(run, "driver")
    gpuassay.use("pocl")
    assert reproduce(gpuassay, finding, **layer) == (-11 if name == "crash" else 1)
    assert reproduce(gpuassay, finding) == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
def test_without_the_plant_its_program_is_sound(gpuassay, name):
    gpuassay.use("pocl", "rusticl")
    run = diagnose(gpuassay, application("miscompiled.py", name))
    assert (run.status, run.findings) == (0, []), run.err


def test_a_reproducer_has_made_up_inputs_where_those_fail_too(gpuassay):
    run, layer = diagnose_planted(gpuassay, "swizzle")
    finding = only_finding(run, "driver")
    text = (gpuassay.out / finding["reproducer"]).read_text()
    # The program's inputs are 0x5ec12e00 and the 255 numbers after it.
    in_decimal = "|".join(str(0x5EC12E00 + step) for step in range(256))
    as_bytes = r"2e(\W+0?x)?c1(\W+0?x)?5e|\b46,\s*193,\s*94\b"
    assert not re.search(f"5ec12e|{in_decimal}|{as_bytes}", text, re.IGNORECASE)
    gpuassay.use("pocl")
    assert reproduce(gpuassay, finding, **layer) == 1


@pytest.mark.slow
def test_a_rare_wrong_result_is_the_hardwares_fault(gpuassay):
    gpuassay.use("pocl")
    card = {"OPENCL_LAYERS": gpuassay.build / "tests/libcard_layer.so", "GPUASSAY_CARD": "rare_result"}
    run = diagnose(gpuassay, application("steps.py", "--steps", 1), "--for=15s", "--no-simulator", **card)
    assert {finding["blame"] for finding in run.findings} == {"hardware"}, run.err
    assert_mentions(run.findings[0], "now and then", "runs on the same input")
