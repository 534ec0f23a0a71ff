"""Finding devices, and what doctor says when there is none."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest


def test_devices_are_listed_as_json(gpuassay):
    gpuassay.use("pocl", "rusticl", "oclgrind")
    devices = json.loads(gpuassay("devices", "--json").out)
    assert {device["id"]: device["kind"] for device in devices} == {
        "opencl:pocl:0": "cpu",
        "opencl:rusticl:0": "cpu",
        "opencl:oclgrind:0": "simulator",
    }


def test_a_driver_that_is_registered_twice_is_one_device(gpuassay):
    (gpuassay.vendors / "again.icd").write_text((gpuassay.vendors / "pocl.icd").read_text())
    assert [device["id"] for device in json.loads(gpuassay("devices", "--json").out)] == ["opencl:pocl:0"]


def test_without_a_driver_check_skips_and_gives_doctors_advice(gpuassay):
    gpuassay.use()
    run = gpuassay.check()
    doctor = gpuassay("doctor")
    assert (run.status, doctor.status, gpuassay("check", "--require-device").status) == (77, 77, 1)
    for said in ("no device", "libOpenCL", str(gpuassay.vendors), "libpocl.so.2 is installed, but"):
        assert said in run.out
        assert said in doctor.out


@pytest.mark.parametrize(("library", "said"), [("libgone.so", "cannot open shared object"), ("libm.so.6", "libm.so.6")])
def test_doctor_names_a_registered_library_that_is_no_driver(gpuassay, library, said):
    (gpuassay.vendors / "broken.icd").write_text(library + "\n")
    out = gpuassay("doctor").out
    assert "works" in out
    assert any("broken.icd" in line and said in line for line in out.splitlines())


def test_doctor_explains_a_platform_without_devices(gpuassay):
    gpuassay.use("rusticl", "pocl")
    run = gpuassay("doctor", RUSTICL_ENABLE=None, POCL_CACHE_DIR="/dev/null/cache")
    assert run.status == 77
    assert "set RUSTICL_ENABLE" in run.out
    assert "POCL_CACHE_DIR=/dev/null/cache" in run.out


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"GPUASSAY_STAND_IN_VERSION": 10020}, "the driver runs CUDA 10.2"),
        ({"GPUASSAY_NVRTC": "/missing/libnvrtc.so"}, "/missing/libnvrtc.so"),
        ({"PATH": "/missing"}, "PyCUDA needs it"),
    ],
)
def test_doctor_explains_a_cuda_setup(gpuassay, cuda, variables, said):
    assert said in gpuassay("doctor", **cuda, **variables).out


@pytest.fixture
def no_card(gpuassay, cuda):
    """The variables that load NVIDIA's two drivers as they are when they have no device."""
    folder = gpuassay.folder
    exported = subprocess.check_output(["nm", "-Dj", gpuassay.build / "tests/stand-in/libcuda.so.1"], text=True)
    calls = {name: 100 for name in exported.split() if name.startswith("cu")} | {"cuDriverGetVersion": 0}
    for library, results in (("libcuda.so.1", calls), ("libnvidia-opencl.so.1", {"clGetExtensionFunctionAddress": 0})):
        source = "".join(f"long {name}() {{ return {result}; }}\n" for name, result in results.items())
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", folder / library], input=source, text=True, check=True)
    return {"LD_LIBRARY_PATH": folder}


def problems(run):
    return run.out.partition("What may hide a device\n")[2]


@pytest.mark.parametrize("value", ["", "-1", "none,0"])
@pytest.mark.parametrize("is_registered", [False, True])
def test_doctor_names_the_variable_that_hides_the_cards(gpuassay, no_card, value, is_registered):
    if is_registered:
        (gpuassay.vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    said = problems(gpuassay("doctor", **no_card, CUDA_VISIBLE_DEVICES=value))
    assert said.startswith(f'- CUDA: CUDA_VISIBLE_DEVICES="{value}" hides every NVIDIA GPU')
    assert "advice: unset CUDA_VISIBLE_DEVICES" in said
    for guess in ("check that", "install ", "no platform", "nvidia-smi"):
        assert guess not in said


@pytest.mark.parametrize("value", [None, "0"])
def test_doctor_does_not_blame_a_variable_that_hides_nothing(gpuassay, no_card, value):
    said = problems(gpuassay("doctor", **no_card, CUDA_VISIBLE_DEVICES=value))
    assert said.startswith("- CUDA: ")
    assert "CUDA_VISIBLE_DEVICES" not in said


def test_doctor_names_a_stub_that_is_first_on_the_path(gpuassay, cuda):
    stubs = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1] / "lib64/stubs"
    if not stubs.exists():
        pytest.skip("the toolkit has no stub")
    link = gpuassay.folder / "libcuda.so.1"
    link.symlink_to(stubs / "libcuda.so")
    driver = cuda["LD_LIBRARY_PATH"]
    cause, advice, *_ = problems(gpuassay("doctor", LD_LIBRARY_PATH=f"{link.parent}:{driver}")).splitlines()
    assert f"{link}, is the CUDA toolkit's stub" in cause
    assert advice == f"  advice: take {link.parent} off LD_LIBRARY_PATH"
    assert f"gets the stub {stubs}/libcuda.so" in gpuassay("doctor", LD_LIBRARY_PATH=f"{stubs}:{driver}").out
    assert "the stub" not in gpuassay("doctor", LD_LIBRARY_PATH=f"{driver}:{stubs}").out


def test_a_driver_that_breaks_while_listed_hides_no_other(gpuassay):
    gpuassay.use("pocl", "rusticl", "oclgrind")
    layer = {"OPENCL_LAYERS": gpuassay.build / "tests/libdefect_layer.so", "GPUASSAY_DEFECT": "listing_crashes"}
    run = gpuassay.check("--filter", "memory/round_trip/1000", "--timeout", 10, **layer)
    assert {result["device"]: result["status"] for result in run.report["results"]} == {
        "opencl:pocl:0": "pass",
        "opencl:oclgrind.icd": "crash",
        "opencl:rusticl.icd": "timeout",
    }
    assert (run.status, [finding["blame"] for finding in run.findings]) == (1, ["driver", "driver"])
    faults = [(result.get("call"), result.get("signal")) for result in run.report["results"]]
    assert faults == [(None, None), ("clGetDeviceIDs", "SIGABRT"), ("clGetDeviceIDs", None)]

    gpuassay.use("pocl", "oclgrind")
    known = gpuassay.folder / "known.toml"
    gpuassay.check("--filter", "memory/round_trip/1000", "--write-expect", known, **layer)
    assert gpuassay.check("--filter", "memory/round_trip/1000", "--expect", known, **layer).status == 0


def test_a_listed_breakdown_of_the_only_driver_is_no_success(gpuassay):
    gpuassay.use("oclgrind")
    layer = {"OPENCL_LAYERS": gpuassay.build / "tests/libdefect_layer.so", "GPUASSAY_DEFECT": "listing_crashes"}
    known = gpuassay.folder / "known.toml"
    assert gpuassay.check("--write-expect", known, **layer).status == 1
    run = gpuassay.check("--expect", known, **layer)
    assert (run.status, run.statuses) == (77, {"driver/list_devices": "known"})
    assert gpuassay.check("--expect", known, "--require-device", **layer).status == 1
