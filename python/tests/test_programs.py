"""`generated/array`: what its programs have, what they keep to, and what becomes of one that fails."""

import subprocess
from dataclasses import replace

import faulty_library
import numpy as np
import pytest
from faulty_adapter import Faulty
from test_operators import Plain

from gpuassay.harness.catalogue import catalogue, find_instance
from gpuassay.harness.session import DeviceSession, Plan
from gpuassay.harness.trial import run_trial
from gpuassay.operators.table import TABLE
from gpuassay.programs import draw
from gpuassay.programs.model import Effect, Model, Rules, Step, Undefined
from gpuassay.twins import needs

KNOWN = catalogue()


class Aliasing(Plain):
    promises = frozenset({"in place", "overlap"})


def programs_of(monkeypatch, adapter, numbers, **plan):
    drawn = []
    check_whole = draw._check_whole
    monkeypatch.setattr(draw, "_check_whole", lambda *given: drawn.append(given[2]) or check_whole(*given))
    session = DeviceSession(adapter, Plan("host:0", **plan))
    for number in numbers:
        result = run_trial(session, find_instance(KNOWN, f"generated/array/{number}")).result
        assert result.status == "pass", result.message
    return drawn


def test_numpy_passes_programs_that_have_every_kind_of_step(monkeypatch):
    programs = programs_of(monkeypatch, Aliasing, range(60))
    steps = [step for program in programs for step in program.steps]
    kinds = {step.entry.kind for step in steps}
    assert kinds >= {"arithmetic", "comparison", "bitwise", "math", "selection", "reduction", "scan", "shaping"}
    assert {"promoted", "out", "in_place", "reflected"} <= {step.entry.form for step in steps}
    for wanted in (Effect.VIEW, Effect.WRITE):
        assert any(
            step.effect is wanted
            and step.operands["a"] in {one.target for one in program.steps if one.effect is Effect.VIEW}
            for program in programs
            for step in program.steps
        ), f"no step of a view has the effect {wanted}"


def test_a_program_depends_on_its_number_alone(monkeypatch):
    first, second = (programs_of(monkeypatch, Plain, [7], seed=seed)[0].lines(None) for seed in (1, 2))
    assert first == second


def test_only_a_hunt_goes_around_listed_defects(monkeypatch):
    def has_add(first):
        programs = programs_of(monkeypatch, Plain, range(first, first + 8), avoid=["operators/add/*"])
        return any(step.entry.name == "add" for program in programs for step in program.steps)

    assert has_add(draw.FIRST_FULL) and not has_add(draw.FIRST_HUNTED)


def predict(text, label, promises=(), effect=Effect.NEW, **hosts):
    (entry,) = (one for one in TABLE if f"{one.name}/{one.form}" == label)
    model = Model(Rules.of(frozenset(promises)))
    for name, host in hosts.items():
        model.add_input(name, host)
    return model.predict(Step(replace(entry, text=text, ulps=0), {name: name for name in hosts}, "a", effect)).usual


@pytest.mark.parametrize(
    ("text", "label", "dtype", "values", "wrapped"),
    [
        ("a + a", "add/arrays", "int32", [2**30], -(2**31)),
        ("-a", "negate/plain", "int8", [-128], -128),
        ("a * a", "multiply/arrays", "uint16", [65535], 1),
        ("sum(a)", "sum/plain", "int64", [2**62, 2**62, -(2**62)], 2**62),
    ],
)
def test_what_overflows_in_c_needs_a_promise(text, label, dtype, values, wrapped):
    with pytest.raises(Undefined):
        predict(text, label, a=np.array(values, dtype))
    assert predict(text, label, ["wrapping"], a=np.array(values, dtype)) == wrapped


@pytest.mark.parametrize(
    ("text", "label", "a"),
    [
        ("a * a", "multiply/arrays", np.float32([1 / 64])),
        ("astype(a, uint8)", "astype/uint8", np.float32([-1])),
        ("a << 4", "left_shift/scalar", np.int8([9])),
        ("a // (-1)", "floor_divide/scalar", np.int8([-128])),
    ],
)
def test_what_rounds_or_is_left_open_is_never_drawn(text, label, a):
    with pytest.raises(Undefined):
        predict(text, label, a=a)


def failing_programs(monkeypatch, bug, count):
    """The options that choose the first programs which show a bug of the faulty library."""
    monkeypatch.setattr(faulty_library, "BUGS", [bug])
    session = DeviceSession(Faulty, Plan("host:0"))
    names = (f"generated/array/{number}" for number in range(100, 400))
    failing = (name for name in names if run_trial(session, find_instance(KNOWN, name)).result.status == "fail")
    return [f"--filter={next(failing)}" for _ in range(count)]


def test_a_bug_of_a_compiler_is_reduced_to_one_finding(faulty, reproduce, monkeypatch):
    run = faulty("fusion", "--filter=operators/m??imum/plain/*", *failing_programs(monkeypatch, "fusion", 2))
    (finding,) = run.findings
    assert [name.rpartition("/")[0] for name in finding["cases"]] == ["generated/array"] * 2
    assert "its steps are right one by one, and it fails through the library's compiler" in finding["evidence"]
    assert run.report["results"][finding["results"][0]]["shape"] == "compiled maximum minimum"
    text = reproduce(finding, "fusion")
    assert "fl.jit(program)" in text and len(text) < 1200, text


@pytest.mark.parametrize("blame", ["binding", pytest.param("driver", marks=pytest.mark.slow)])
def test_diagnose_tells_the_librarys_compiler_from_the_drivers(faulty, command, monkeypatch, blame):
    command.use("pocl")
    if blame == "driver":
        if "pocl 3.1" not in command("devices").out:
            pytest.skip("the kernel is miscompiled by PoCL 3.1")
        command.environment["DRIVER_PROGRAM"] = command.source / "harness/tests/programs/rows.py"
    run = faulty("fusion" * (blame == "binding"), "--device=pocl", *failing_programs(monkeypatch, "fusion", 1))
    (finding,) = run.findings
    assert finding["blame"] == blame
    assert any(line.startswith("`diagnose` on the script") for line in finding["evidence"])
    assert bool([*command.out.glob("reproducers/*/*/*.c")]) == (blame == "driver")


def test_a_write_that_misses_its_alias_is_found(faulty, reproduce, monkeypatch):
    run = faulty("alias", *failing_programs(monkeypatch, "alias", 1))
    (finding,) = run.findings
    assert "write" in run.report["results"][0]["shape"]
    assert "+=" in reproduce(finding, "alias")
    assert subprocess.run(f"BUGS=alias {finding['rerun']}", shell=True, capture_output=True).returncode == 1


def test_a_compiler_that_does_not_work_here_is_no_pass_and_no_finding():
    class Uncompiled(Plain):
        compiles = "*"

        def compiled(self, function):
            raise RuntimeError("there is no C++ compiler")

    result = run_trial(DeviceSession(Uncompiled, Plan("host:0")), KNOWN["generated/array/1"]).result
    assert (result.status, "there is no C++ compiler" in result.message) == ("unsupported", True)


def test_what_needs_no_worker_is_what_a_worker_would_call_unsupported():
    session = DeviceSession(Plain, Plan("host:0"))
    lacking = [one for one in KNOWN.values() if one.tier == "quick" and needs.find_lack(Plain, one)]
    assert {one.definition.group for one in lacking} >= {"kernel", "program", "lifetime", "texture", "scan", "reduce"}
    for instance in {one.definition.group + one.definition.name: one for one in lacking}.values():
        assert run_trial(session, instance).result.status == "unsupported", instance.name


def test_no_worker_is_started_for_that(faulty, command):
    with (command.folder / "faulty_library.py").open("a") as library:
        library.write(f"open({str(command.folder / 'imports')!r}, 'a').write('x')\n")
    run = faulty("", "--filter=texture/*", "--filter=lifetime/*")
    assert set(run.statuses.values()) == {"unsupported"}
    assert (command.folder / "imports").read_text() == "x"


@pytest.mark.parametrize(("promises", "status"), [((), "pass"), (("overlap",), "fail")])
def test_wrong_data_from_an_overlap_is_never_unsupported(promises, status):
    def forwards(self, to, source):
        for place in range(len(to)):
            to[place] = source[place]

    adapter = type("Careless", (Plain,), {"assign": forwards, "promises": frozenset(promises)})
    result = run_trial(DeviceSession(adapter, Plan("host:0")), KNOWN["array/overlapping_assignment/1/1"]).result
    assert (result.status, "elements differ" in result.message, bool(result.note)) == (status, True, not promises)
