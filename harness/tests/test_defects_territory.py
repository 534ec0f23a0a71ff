"""Another bug, planted where a listed defect gives wrong data, must not come out `known`."""

import fnmatch
import tomllib

import pytest
from test_compiler_defects import planted as rewritten
from test_defects import BESIDE_LISTED, planted

pytestmark = pytest.mark.slow
REST = "not as listed"
PROGRAMS = [f"--filter=generated/program/{number}" for number in range(48)]


def listed(gpuassay, driver):
    defects = tomllib.loads((gpuassay.source / "cases/known-defects.toml").read_text())["defect"]
    return [defect for defect in defects if defect.get("driver") == driver and "wrong-data" in defect["symptom"]]


def reasons(gpuassay, patterns, **layer):
    """For each case with wrong data, the reasons of its entries. A last entry takes what the others leave."""
    rest = gpuassay.folder / "rest.toml"
    rest.write_text(f'[[defect]]\ndriver = "*"\ncases = "*"\nreason = "{REST}"')
    files = ["--no-default-expect", "--expect", gpuassay.source / "cases/known-defects.toml", "--expect", rest]
    run = gpuassay.check("--tier=full", "--seed=1", *files, *(f"--filter={pattern}" for pattern in patterns), **layer)
    return {
        name: result["message"].partition("\n")[0]
        for name, result in run.results.items()
        if (result["status"], result["symptom"]) == ("known", "wrong-data")
    }


@pytest.mark.parametrize("driver", ["pocl", "rusticl", "oclgrind"])
def test_no_entry_takes_another_bug_in_its_cases(gpuassay, driver):
    gpuassay.use(driver)
    defects = listed(gpuassay, driver)
    shown = reasons(gpuassay, [pattern for defect in defects for pattern in defect["cases"]])
    assert REST not in "".join(shown.values())
    cases = {
        defect["reason"]: [name for name, reason in shown.items() if defect["reason"] in reason][:2]
        for defect in defects
    }
    hidden = {name for names in cases.values() for name in names}
    assert len(hidden) > len(defects) / 2
    # A bug may change nothing that a case looks at, or only elements that are wrong already. Then the next is tried.
    misprints = [rewritten(gpuassay, *change) for change in (('"plain"', '"plane"'), ("%hhu", "%hhx"))]
    for layer in (*(planted(gpuassay, bug) for bug in BESIDE_LISTED), *misprints):
        taken = reasons(gpuassay, hidden, **layer) if hidden else {}
        hidden = {name for name, reason in taken.items() if REST not in reason}
    assert {name: shown[name] for name in hidden} == {}


@pytest.mark.parametrize(
    ("case", "pattern", "replacement"),
    [
        ("math/sinpi/float32/scalar", r"\bsinpi\(x\)", "(isnormal(x) && fabs(x) > 0.25f ? 0.5f : sinpi(x))"),
        ("math/remquo/float32/scalar", "r %= 128;", "r = 0;"),
    ],
)
def test_no_entry_takes_a_wrong_value_that_looks_right(gpuassay, case, pattern, replacement):
    gpuassay.use("oclgrind")
    assert gpuassay.check("--filter", case, **rewritten(gpuassay, pattern, replacement)).statuses == {case: "fail"}


@pytest.mark.parametrize(
    ("driver", "shape", "pattern", "replacement"),
    [
        ("pocl", "array*", r"int array\d+\[\d\] = \{", "$& 1 + "),
        ("pocl", "barrier barrier-in-*", r"\n {4,}barrier\(CLK_LOCAL_MEM_FENCE\);", "$& out[get_global_id(0)] = 42;"),
        ("rusticl", "*struct*", r"s\d+\.m\d+ = \(u?int\)", "$& ~"),
    ],
)
def test_no_entry_takes_another_bug_in_generated_programs(gpuassay, driver, shape, pattern, replacement):
    gpuassay.use(driver)
    before = gpuassay.check(*PROGRAMS).statuses
    run = gpuassay.check(*PROGRAMS, **rewritten(gpuassay, pattern, replacement))
    broken = [result for name, result in run.results.items() if result["status"] != before[name]]
    assert any(fnmatch.fnmatch(result.get("shape", ""), shape) for result in broken)
    assert {result["status"] for result in broken} == {"fail"}
