"""Findings of bindings as their makers get them: apart from each other, small, and with a script."""

import contextlib
import importlib.util
import io
import subprocess
import sys

import numpy as np
import pytest
from test_operators import Plain

from gpuassay.bindings import Binding, spelled
from gpuassay.bindings.array_api import host_device
from gpuassay.harness import Inputs
from gpuassay.operators.samples import draw_samples
from gpuassay.operators.table import TABLE
from gpuassay.reproducers import literals, script
from gpuassay.reproducers.specimen import Failure


def sample_of(entry, layout="c_order"):
    return next(draw_samples(Inputs(0, ""), entry, entry.dtypes[0], layout, lambda size: size))


def test_two_bugs_of_one_operation_are_two_findings_that_can_be_filed(faulty, reproduce, command):
    run = faulty("power nan", "--filter=operators/pow/arrays/*")
    assert len(run.findings) == 2, run.out
    power, nan = sorted(run.findings, key=lambda finding: "nan" in finding["cause"])
    assert "got 80, expected 81, from a = 3, b = 4" in power["cause"]
    for finding in run.findings:
        assert finding["blame"] == "binding"
        assert "`pow` gives NumPy's result" in finding["rule"]
        assert f"the library is faulty_library 1.2.3, in {command.folder}/faulty_library.py" in finding["evidence"]
    text = reproduce(power, "power")
    assert "a = np.array([3], " in text and "b = np.array([4], " in text
    assert "queue = fl.Queue('host:0')" in text and "unused" not in text
    assert "np.inf" in reproduce(nan, "nan")
    assert f"script:   {power['reproducer']}" in run.out


@pytest.mark.parametrize(
    ("bug", "case", "smallest"),
    [
        ("crash", "floor/plain/float32/c_order", "a = np.array([-2."),
        ("error", "ceil/plain/float32/c_order", "1.0, 1.0"),
        ("tail", "sum/plain/float32/long", "np.full((10"),
        ("alias", "add/in_place/float32/steps", "a = a_memory[..., 1::2]"),
    ],
)
def test_each_symptom_is_made_small_and_has_a_script(faulty, reproduce, bug, case, smallest):
    (finding,) = faulty(bug, "--tier=full", f"--filter=operators/{case}").findings
    text = reproduce(finding, bug)
    assert smallest in text and len(text) < 1500, text


def test_another_twin_has_a_script_of_the_calls_that_led_to_its_failure(faulty, reproduce):
    (finding,) = faulty("fill", "--filter=array/fill/int8").findings
    assert "np.dtype('int8').type(1)" in reproduce(finding, "fill")


def test_the_script_shows_the_bug_that_is_not_listed(faulty, command):
    (command.folder / "known.toml").write_text(
        'format = 2\n[[defect]]\nbinding = "faulty_adapter.py"\ncases = "operators/pow/*"\nreason = "listed"\n'
        'symptom = "wrong-data"\nwrong = { y = "inf positive" }\n'
    )
    (finding,) = faulty("nan", "--filter=operators/pow/arrays/float32/special", "--expect=known.toml").findings
    assert "b = np.array([-np.inf]" in finding["source"]


def test_every_row_has_a_script_that_runs():
    binding = Plain(host_device())
    for number, entry in enumerate(TABLE):
        layouts = ["c_order", *(one for one in entry.layouts if one != "long")]
        text = script.compose(binding, Failure(sample_of(entry, layouts[number % len(layouts)])))
        with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            exec(text, {})


class Opaque(Binding):
    def open(self):
        self.handle = object()

    def upload(self, host):
        return (self.handle, host)[1]

    def download(self, array):
        return array


class Spelled(Opaque):
    @spelled("np.copy")
    def upload(self, host):
        return super().upload(host)


def test_what_the_source_does_not_tell_can_be_spelled():
    failure = Failure(sample_of(next(entry for entry in TABLE if entry.name == "negate")))
    with pytest.raises(script.NoScript, match="`handle` is not set by __init__"):
        script.compose(Opaque(host_device()), failure)
    assert "a = np.copy(a)" in script.compose(Spelled(host_device()), failure)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (4, 50), (3000,)])
def test_an_array_is_written_down_to_its_last_bit(dtype, shape):
    part = np.zeros((), dtype).real.dtype
    drawn = Inputs(0, dtype).with_specials(part, shape).astype(dtype)
    sparse = np.where(np.arange(drawn.size).reshape(shape) % 997 == 7, drawn, np.ones((), dtype))
    for values in (drawn, sparse, np.ones(shape, dtype)):
        text = literals.array_text(values)
        read = eval(text, {name: importlib.import_module(name) for name in ("zlib", "base64")} | {"np": np})
        assert (read.dtype, read.shape, read.tobytes()) == (values.dtype, values.shape, values.tobytes())
        assert "\n" not in text


@pytest.mark.skipif(not importlib.util.find_spec("pyopencl"), reason="PyOpenCL is not installed")
def test_a_defect_of_pyopencl_has_a_script_of_its_own_calls(command):
    (finding,) = command.check("--binding=pyopencl", "--filter=operators/add/arrays/float32/mixed_orders").findings
    file = command.out / finding["reproducer"]
    assert "cl_array.to_device(queue, a)" in file.read_text()
    run = subprocess.run([sys.executable, file], env=command.environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout.split()[0]) == (1, "wrong")
