"""`record` keeps a program's launches as a suite, which `check` and `bench` take."""

import json

import pytest
from applications import alone, application, files_in, open_to_others
from test_compiler_defects import PLANTED, planted

KERNELS = ("scramble", "relax")


def record(gpuassay, command, name="recording"):
    folder = gpuassay.folder / name
    return folder, gpuassay("record", "--out", folder, "--", *command)


def launches_in(folder):
    return {str(file.relative_to(folder).with_suffix("")) for file in folder.rglob("*.toml")}


def launches(*numbers):
    return {f"{kernel}/{number}" for kernel in KERNELS for number in numbers}


def assert_all_pass(run, expected):
    assert run.status == 0, run.out
    assert run.statuses == {f"launch/{launch}": "pass" for launch in expected}


@pytest.fixture
def recording(gpuassay):
    folder, run = record(gpuassay, application("steps.py"))
    assert run.status == 0, run.err
    return folder


def test_a_recording_is_private_and_leaves_the_output_alone(gpuassay):
    (gpuassay.folder / "recording").mkdir()
    command = application("steps.py")
    folder, run = record(gpuassay, command)
    assert (run.status, run.out) == (0, alone(gpuassay, command).stdout)
    assert json.loads((folder / "recording.json").read_text())["format"] == 1
    assert launches_in(folder) == launches(1, 2)
    assert open_to_others(folder) == []


@pytest.mark.parametrize("driver", ["pocl", "rusticl", "oclgrind"])
def test_a_sound_driver_passes_a_recording(gpuassay, recording, driver):
    gpuassay.use(driver)
    assert_all_pass(gpuassay.check("--suite", recording), launches(1, 2))


def test_two_recordings_are_timed_side_by_side(gpuassay, recording):
    run = gpuassay(
        "bench", "--suite", recording, "--against", recording, "--time-limit", "0.001s", "--out", gpuassay.out
    )
    assert run.status == 3
    assert {"ratio" in measured["conditions"] for measured in gpuassay.read_report()["measurements"]} == {True}


def test_bench_times_each_recorded_kernel(gpuassay, recording):
    run = gpuassay("bench", "--suite", recording, "--rounds", 1, "--out", gpuassay.out)
    assert run.status == 0, run.out + run.err
    measurements = gpuassay.read_report()["measurements"]
    for kernel in KERNELS:
        assert any(kernel in measured["name"] and measured["seconds"] > 0 for measured in measurements)


@pytest.mark.parametrize("name", ["sum_wraps", "no_range_reduction"])
def test_a_recording_catches_a_planted_defect(gpuassay, name):
    folder, _ = record(gpuassay, application("miscompiled.py", name))
    _, pattern, replacement = PLANTED[name]
    run = gpuassay.check("--suite", folder, **planted(gpuassay, pattern, replacement))
    assert (run.status, run.statuses) == (1, {"launch/transform/1": "fail"})


def test_ten_times_the_launches_take_at_most_twice_the_disk(gpuassay):
    few, _ = record(gpuassay, application("steps.py", "--steps", 100), "few")
    many, _ = record(gpuassay, application("steps.py", "--steps", 1000), "many")
    assert launches_in(few) == launches(1, 2, 16)
    assert launches_in(many) == launches(1, 2, 16, 128)
    few_bytes, many_bytes = (sum(file.stat().st_size for file in files_in(folder)) for folder in (few, many))
    assert many_bytes <= 2 * few_bytes


def test_a_killed_program_keeps_its_launches(gpuassay):
    folder, run = record(gpuassay, application("steps.py", "--kill"))
    assert run.status != 0
    assert_all_pass(gpuassay.check("--suite", folder), launches(1, 2))


def test_a_folder_that_holds_something_is_refused_untouched(gpuassay):
    notes = gpuassay.folder / "recording/notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    mode = notes.parent.stat().st_mode
    folder, run = record(gpuassay, ["echo", "it ran"])
    assert (run.status, run.out) == (2, "")
    assert str(folder) in run.err
    assert (list(folder.iterdir()), notes.read_text(), folder.stat().st_mode) == ([notes], "mine", mode)


def test_a_recording_of_a_later_format_is_refused(gpuassay, recording):
    index = recording / "recording.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format": 2}))
    for command in ("check", "bench"):
        run = gpuassay(command, "--suite", recording)
        assert run.status == 2
        assert "format" in run.err
