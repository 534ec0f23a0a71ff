"""An installed tree that has been moved, as packagers and other projects use it."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, SOURCE


def output_of(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", BUILD, env=os.environ | {"DESTDIR": str(folder / "stage")})
    (program,) = (folder / "stage").glob("**/bin/gpuassay")
    return shutil.move(program.parents[1], folder / "moved here")


def test_it_checks_a_device_with_its_own_files_alone(gpuassay, prefix):
    gpuassay.program = prefix / "bin/gpuassay"
    run = gpuassay.check("--filter", "memory/round_trip/*", "--filter", "driver/texture*", LD_DEBUG="files")
    assert run.status == 0
    assert {"pass", "known"} <= set(run.statuses.values())
    loaded = "".join(log.read_text() for log in (gpuassay.out / "logs").rglob("*") if log.is_file())
    assert str(prefix) in loaded
    assert str(BUILD) not in loaded + run.err


def test_the_library_exports_only_its_public_api(prefix):
    (library,) = prefix.glob("lib*/**/libgpuassay.so.0")
    assert "[libgpuassay.so.0]" in output_of("readelf", "--dynamic", library)
    listed = output_of("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library).splitlines()
    public = re.compile(r"((typeinfo|typeinfo name|vtable) for )?gpuassay::(?!detail|backend)")
    assert len(listed) > 100
    assert [symbol for symbol in listed if not public.match(symbol)] == []


def test_the_man_page_has_each_command_and_its_options(prefix):
    page = (prefix / "share/man/man1/gpuassay.1").read_text().replace("\\-", "-")
    for words in ["gpuassay check", "gpuassay doctor", "--memory-budget", "--require-device"]:
        assert words in page


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("doc", "doctor"), ("check --mem", "--memory-budget"), ("bench --tier f", "full")],
)
def test_bash_completes(prefix, typed, offered):
    script = """. "$1/share/bash-completion/completions/gpuassay"
        COMP_WORDS=(gpuassay $2) && COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _gpuassay "$1/bin/gpuassay" && echo "${COMPREPLY[*]}"
    """
    assert output_of("bash", "-c", script, "bash", prefix, typed).split() == [offered]


def test_the_tutorial_works_as_it_stands(gpuassay, prefix):
    if not list(prefix.glob("**/gpuassay/_runtime*.so")) or "dashboard" not in gpuassay("--help").out:
        pytest.skip("the tutorial needs the Python module and the history")
    page = (SOURCE / "docs/writing-cases.md").read_text()
    for name, text in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (gpuassay.folder / name).write_text(text)
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    environment = gpuassay.environment | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    said = output_of("bash", "-ec", commands, cwd=gpuassay.folder, env=environment)

    assert "blur-cases/opencl:pocl:0/blur" in said
    results = json.loads((gpuassay.folder / "both/report.json").read_text())["results"]
    outcomes = sorted((result["binding"], result["status"]) for result in results)
    assert outcomes == [("cpp", "pass")] * 4 + [("python", "pass")] * 4
    results = json.loads((gpuassay.folder / "numerics/report.json").read_text())["results"]
    assert {one["case"]: (one["status"], one["message"]) for one in results} == dict.fromkeys(
        ["series/accuracy/1/4096", "series/accuracy/16/4096", "host/sets_ones", "gtest/Plain.RunsToo"], ("pass", "")
    )
    rows = re.findall(r"^opencl:pocl:0 +(\d+) .*FLOP/s .*% of (?:memory|float32)( +best)?$", said, re.MULTILINE)
    assert [int(group) for group, _ in rows] == [32, 64, 128, 256, 8, 512]
    assert sum(bool(best) for _, best in rows) == 2
    assert "blur/speed/float32/65536" in "".join(path.read_text() for path in gpuassay.folder.glob("site/**/*.js"))


@pytest.mark.parametrize(("targets", "installs"), [([], True), (["python-package"], True), (["gpuassay"], False)])
def test_ci_build_installs_what_the_python_module_needs_before_it_configures(tmp_path, targets, installs):
    log = tmp_path / "log"
    for tool in ("apt-get", "cmake", "dpkg-query", "sudo"):
        (tmp_path / tool).write_text(f'#!/bin/sh\necho {tool} "$@" >> "{log}"\n')
        (tmp_path / tool).chmod(0o755)
    output_of(SOURCE / "ci/build", "default", *targets, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    before, configured, _ = log.read_text().partition("cmake --preset")
    installed = before.partition(" install ")[2].split()
    assert configured
    assert ({"libboost-python-dev", "libdlpack-dev", "python3-dev", "python3-numpy"} <= {*installed}) == installs
