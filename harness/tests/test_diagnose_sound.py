"""`diagnose` accuses no sound program, leaves it as it would be alone, and takes care of its data."""

import subprocess

import pytest
from applications import alone, application, diagnose, files_in, open_to_others

# The functions of sound.py. Several share a run, since each run takes seconds.
USES = {
    "arithmetic": "contraction built_ins native_built_ins mandelbrot",
    "device_chooses": "float_atomics tickets group_size device_macros",
    "order": "queues_with_events disjoint_halves disjoint_offsets user_event callback",
    "memory": "sub_buffers images image_arrays maps host_pointer no_host_access svm",
    "building": "includes linking handled_failure",
    "concurrency": "threads contexts parent",
}
# These may be left unjudged, since their results may differ between runs or drivers, or their inputs come late.
MAY_BE_UNJUDGED = {*USES["arithmetic"].split(), *USES["device_chooses"].split(), "user_event"}


def assert_sound(run):
    assert (run.status, run.findings) == (0, []), run.err
    assert run.statuses["command/run"] == "pass"


@pytest.mark.parametrize("options", [[], pytest.param(["--no-simulator"], marks=pytest.mark.slow)], ids=str)
@pytest.mark.parametrize("topic", USES)
def test_a_sound_program_has_no_finding_and_the_same_output(gpuassay, topic, options):
    gpuassay.use("pocl", "rusticl")
    uses = USES[topic].split()
    command = application("sound.py", *uses)
    expected = alone(gpuassay, command)
    assert expected.returncode == 0, expected.stderr
    # The timeout turns a deadlock into a finding.
    run = diagnose(gpuassay, command, "--timeout", 120, *options)
    assert_sound(run)
    assert run.out == expected.stdout
    notes = " ".join(run.report["run"]["notes"])
    for kernel in [line.split()[0] for line in run.out.splitlines()]:
        statuses = {status for name, status in run.statuses.items() if name.startswith(f"launch/{kernel}/")}
        if kernel in MAY_BE_UNJUDGED:
            assert statuses or kernel in notes, f"{kernel} is passed over"
        else:
            assert "pass" in statuses, f"{kernel} is not judged: {notes}"


def test_later_launches_are_sampled_and_their_data_stay_private(gpuassay):
    secret = "kept-from-every-file"
    run = diagnose(gpuassay, application("steps.py", "--steps", 20), PAYROLL_TOKEN=secret)
    assert_sound(run)
    launches = {f"launch/{kernel}/{number}" for kernel in ("scramble", "relax") for number in (1, 2, 16)}
    assert run.statuses == dict.fromkeys([*launches, "command/run"], "pass")
    assert open_to_others(gpuassay.out) == []
    assert [file for file in files_in(gpuassay.out) if secret.encode() in file.read_bytes()] == []


@pytest.mark.slow
def test_all_launches_can_be_asked_for(gpuassay):
    run = diagnose(gpuassay, application("steps.py", "--steps", 5), "--all-launches")
    assert_sound(run)
    assert {f"launch/relax/{number}" for number in range(1, 6)} <= set(run.statuses)


def test_what_does_not_fit_the_disk_limit_is_left_out_and_named(gpuassay):
    run = diagnose(gpuassay, application("steps.py", "--cells", 4096, 1 << 20), "--max-disk", "1MiB")
    assert_sound(run)
    assert run.statuses["launch/scramble/1"] == "pass"
    assert any("--max-disk" in note for note in run.report["run"]["notes"])
    assert sum(file.stat().st_size for file in files_in(gpuassay.out)) <= 1 << 20


def test_without_out_nothing_is_left_behind(gpuassay):
    temporary = gpuassay.folder / "tmp"
    temporary.mkdir()
    before = set(gpuassay.folder.rglob("*"))
    run = gpuassay("diagnose", "--", *application("steps.py"), TMPDIR=temporary)
    assert run.status == 0, run.err
    assert set(gpuassay.folder.rglob("*")) == before


def test_a_program_that_calls_no_driver_keeps_its_streams_and_gives_77(gpuassay):
    command = [gpuassay.program, "diagnose", "--", "sh", "-c", "cat; echo complaint >&2"]
    run = subprocess.run(
        command, input="given\n", env=gpuassay.environment, cwd=gpuassay.folder, capture_output=True, text=True
    )
    assert (run.returncode, run.stdout) == (77, "given\n")
    assert "complaint\n" in run.stderr


@pytest.mark.parametrize("words", [[], ["--max-disk", "plenty", "--", "true"], ["--max-time", "soon", "--", "true"]])
def test_bad_usage_is_refused(gpuassay, words):
    assert gpuassay("diagnose", *words).status == 2
