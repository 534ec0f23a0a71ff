"""Driver defects, planted one at a time by an OpenCL layer."""

import re
import subprocess
from pathlib import Path

import pytest

FOR_OTHER_TESTS = ("first_fill_is_lost", "listing_crashes", "source_is_rewritten", "unfinished_task_crashes_at_exit")
# In the order in which they are planted beside listed defects. The later ones are for fewer cases.
BESIDE_LISTED = ("results_are_spoilt", "results_are_42", "events_answer_wrongly", "partial_image_read_overruns")
LAYERS = {
    defect: layer
    for layer in ("defect_layer", "api_defect_layer")
    for defect in re.findall(r"DEFECT\((\w+)\)[,}]", Path(__file__).with_name(f"{layer}.cpp").read_text())
}
DEFECTS = [name for name in LAYERS if name not in FOR_OTHER_TESTS + BESIDE_LISTED]


def planted(gpuassay, defect):
    layer = LAYERS.get(defect, "defect_layer")
    return {"OPENCL_LAYERS": gpuassay.build / f"tests/lib{layer}.so", "GPUASSAY_DEFECT": defect}


def test_raw_cases_outside_the_filter_are_run_as_controls(gpuassay):
    layer = planted(gpuassay, "mirror_repeats")
    [finding] = gpuassay.check("--filter", "texture/sampler/*mirror*", **layer).findings
    assert finding["blame"] == "driver"
    assert "Image Addressing and Filtering" in finding["rule"]
    assert "READERS" in finding["source"]
    environment = gpuassay.environment | {"GPUASSAY_DEFECT": "mirror_repeats"}
    assert subprocess.run(finding["rerun"], shell=True, env=environment, capture_output=True).returncode == 1


def test_refused_images_are_one_finding(gpuassay):
    layer = planted(gpuassay, "some_programs_are_invalid_images")
    run = gpuassay.check("--filter", "array/arith*", "--filter", "texture/*", "--filter", "kernel/in_and*", **layer)
    [finding] = run.findings
    assert "CL_INVALID_BINARY" in finding["cause"]
    lead = run.report["results"][finding["results"][0]]
    assert (lead["call"], lead["driver_status"]) == ("clBuildProgram", "CL_INVALID_BINARY")
    assert lead["exception"] == "gpuassay::BuildError"
    assert finding["blame"] == "driver"
    assert {name.split("/")[0] for name in finding["cases"]} == {"array", "texture"}


def test_a_crash_in_the_compiler_is_the_drivers_and_comes_with_its_source(gpuassay):
    [finding] = gpuassay.check("--filter=scan/maximum/*", **planted(gpuassay, "compiler_crashes_on_maximum")).findings
    assert (finding["blame"], finding["call"]) == ("driver", "clBuildProgram")
    assert "a > b ? a : b" in finding["source"]


def test_a_listed_wrong_result_is_named_and_may_not_become_a_crash(gpuassay):
    half = "--filter=texture/format/2d/float16/1"
    run = gpuassay.check(half)
    assert run.status == 0
    assert "opencl:pocl:0: a one-channel half image reads as 234 throughout" in run.out
    assert "and at the border" not in run.out
    [finding] = gpuassay.check(half, **planted(gpuassay, "half_images_crash")).findings
    assert any("listed with the symptom wrong-data, and this is crash" in line for line in finding["evidence"])


def test_a_driver_that_pleads_no_memory_with_plenty_is_not_excused(gpuassay):
    gpuassay.use("rusticl")
    arguments = ["--filter=driver/image_on_sub_buffer/*", "--no-default-expect"]
    small = {"OPENCL_LAYERS": gpuassay.build / "tests/libdevice_layer.so", "GPUASSAY_DEVICE": "integrated_gpu"}
    [finding] = gpuassay.check(*arguments, **small).findings
    assert ("CL_OUT_OF_HOST_MEMORY" in finding["cause"], finding["blame"]) == (True, "driver")


def test_a_word_in_the_drivers_version_is_not_taken_for_its_status(gpuassay):
    [finding] = gpuassay.check("--filter", "*/binary_round_trip", **planted(gpuassay, "binaries_are_refused")).findings
    assert (finding["blame"], len(finding["cases"])) == ("driver", 2)


@pytest.mark.parametrize(
    ("defect", "failing"),
    [
        ("times_are_in_ticks", {"driver/event_times", "driver/marker_times"}),
        ("clock_runs_fast", {"driver/event_times", "driver/marker_times"}),
        ("commands_start_late", {"driver/event_times"}),
        ("markers_have_no_time", {"driver/marker_times"}),
    ],
)
def test_times_that_cannot_be_true_are_the_drivers_fault(gpuassay, defect, failing):
    run = gpuassay.check("--filter=driver/*_times", **planted(gpuassay, defect))
    [finding] = run.findings
    assert (run.status, finding["blame"], set(finding["cases"])) == (1, "driver", failing)


@pytest.mark.parametrize("measurement", ["health/read", "memory/copy/*"])
def test_a_false_timer_gives_no_rate(gpuassay, measurement):
    run = gpuassay.check(f"--filter={measurement}", **planted(gpuassay, "times_are_in_ticks"))
    [finding] = run.findings
    assert (run.status, run.report["measurements"]) == (1, [])
    assert "the device's timer gave" in finding["cause"]


@pytest.mark.parametrize(
    ("defect", "case", "words"),
    [
        ("has_no_compiler", "driver/required_compiler", "says that it has no compiler"),
        ("has_no_compiler", "driver/atomics", "CL_COMPILER_NOT_AVAILABLE"),
        ("has_no_compiler", "math/add/float32/scalar", "CL_COMPILER_NOT_AVAILABLE"),
        ("has_no_compiler", "health/memory", "CL_COMPILER_NOT_AVAILABLE"),
        ("has_no_linker", "driver/required_limits/linker", "CL_DEVICE_LINKER_AVAILABLE is 0"),
        ("has_no_infinities", "driver/required_limits/floats", "without the bits 0x2"),
        ("images_have_no_width", "driver/required_limits/images", "MAX_WIDTH is 0, under the 8192"),
        ("lists_no_formats", "driver/required_formats/2d", "it lists 0 formats"),
        ("lacks_bgra", "driver/required_formats/3d", "not the required CL_BGRA CL_UNORM_INT8"),
        ("lacks_bgra", "driver/image_fill/2d/bgra_unorm8", "CL_IMAGE_FORMAT_NOT_SUPPORTED"),
    ],
)
def test_a_device_may_not_lack_what_is_required(gpuassay, defect, case, words):
    run = gpuassay.check(f"--filter={case}", **planted(gpuassay, defect))
    [finding] = run.findings
    assert (run.status, finding["blame"]) == (1, "driver")
    assert words in finding["cause"]


def test_missing_formats_are_one_finding(gpuassay):
    chosen = ["--filter=driver/required_formats/*", "--filter=texture/refusals"]
    [finding] = gpuassay.check(*chosen, **planted(gpuassay, "lists_no_formats")).findings
    assert finding["blame"] == "driver"


@pytest.mark.slow
@pytest.mark.parametrize("defect", DEFECTS)
def test_the_quick_tier_catches_it_and_blames_the_driver(gpuassay, defect):
    run = gpuassay.check("--timeout", 30, **planted(gpuassay, defect))
    assert run.status == 1
    assert {finding["blame"] for finding in run.findings} == {"driver"}, run.out
    assert len(run.findings) <= (1 if defect == "some_programs_are_invalid_images" else 3), run.out


@pytest.mark.slow
@pytest.mark.parametrize("repetition", range(20))
def test_a_sound_driver_gives_no_failure(gpuassay, repetition):
    run = gpuassay.check(**planted(gpuassay, None))
    assert run.status == 0, run.out
