"""The file that --write-expect writes."""

import tomllib

import pytest
from test_compiler_defects import planted
from test_narrow_defects import HADD, WRONG_AT_ZERO

OURS = """\
# Ours, from the bug tracker.
format = 1

# Still open.
[[defect]]
driver = "*"
cases = ["crash/third/3"]
reason = "not run here"  # ask Monday
"""


@pytest.fixture
def file(gpuassay):
    gpuassay.use("oclgrind")
    return gpuassay.folder / "known.toml"


def entries(file):
    return tomllib.loads(file.read_text("utf-8-sig")).get("defect", [])


def test_a_written_entry_accepts_that_failure_and_no_other(gpuassay, file):
    layer = planted(gpuassay, *WRONG_AT_ZERO)
    run = gpuassay.check("--filter", HADD, "--write-expect", file, **layer)
    [entry] = entries(file)
    assert (entry["driver"], entry["rule"]) == ("oclgrind", run.findings[0]["rule"])
    assert run.report["devices"][0]["driver_version"].startswith(entry["versions"])
    assert gpuassay.check("--filter", HADD, "--expect", file, "--strict", **layer).statuses == {HADD: "known"}
    for other in ("(hadd(x, y) + (x == 0 || y == 1))", "(hadd(x, y) + 2 * (x == 0))"):
        assert (
            gpuassay.check("--filter", HADD, "--expect", file, **planted(gpuassay, WRONG_AT_ZERO[0], other)).status == 1
        )


def test_an_entry_for_random_inputs_holds_with_every_seed(gpuassay, file):
    cases = ("wrong/*", "--filter=memory/unwritten", "--filter=source/*")
    assert gpuassay.misbehave(*cases, "--seed=1", "--write-expect", file).status == 1
    for seed in (2, 3, 4):
        assert gpuassay.misbehave(*cases, f"--seed={seed}", "--expect", file, "--strict").status == 0
    assert [entry["wrong"][0]["got"] for entry in entries(file) if "wrong" in entry] == ["1", "unwritten"]


@pytest.mark.parametrize("saved", [OURS, "\ufeff" + OURS.replace("\n", "\r\n"), OURS.rstrip()], ids=range(3))
def test_what_the_run_did_not_contradict_stays(gpuassay, file, saved):
    file.write_bytes(saved.encode())
    for _ in range(2):
        gpuassay.check("--filter", HADD, "--write-expect", file, **planted(gpuassay, *WRONG_AT_ZERO))
        assert file.read_bytes().startswith(saved.replace("format = 1", "format = 2").encode())
        assert [entry["cases"] for entry in entries(file)] == [["crash/third/3"], HADD]
    gpuassay.check("--filter", HADD, "--expect", file, "--write-expect", file)
    assert file.read_bytes().startswith(saved.replace("format = 1", "format = 2").encode())
    assert (len(entries(file)), f'# passes: cases = "{HADD}"' in file.read_text()) == (1, True)


def test_a_pass_here_does_not_contradict_what_may_hold_elsewhere(gpuassay, file):
    text = f'[[defect]]\ndriver = "oclgrind"\nversions = "21"\ncases = "{HADD}"\nreason = "on ARM"\n'
    file.write_text(text)
    gpuassay.check("--filter", HADD, "--write-expect", file)
    assert file.read_text() == text


def test_plain_tests_stay_known_wherever_their_lines_move(gpuassay, file):
    plain = ("--suite", gpuassay.build / "tests/users-suite", "--filter=gtest/*")
    gpuassay.check(*plain, "--write-expect", file)
    assert [entry["wrong"][0]["message"].partition(" ")[0] for entry in entries(file)] == ["users_suite.cpp:*:"] * 2
    assert gpuassay.check(*plain, "--expect", file).status == 0


def test_the_entry_of_a_binding_that_does_not_start_is_copied(gpuassay, file):
    old = gpuassay.folder / "old.toml"
    old.write_text('[[defect]]\nbinding = "*"\ncases = "binding/start"\nreason = "not packaged yet"')
    (gpuassay.folder / "broken.py").write_text("raise ImportError('broken')")
    if not (gpuassay.build / "python").exists():
        pytest.skip("built without Python")
    gpuassay.check(
        "--binding=broken.py", "--binding=cpp", "--filter=memory/round_trip/7", "--expect", old, "--write-expect", file
    )
    assert entries(file) == entries(old)


def test_it_can_take_the_place_of_the_file_that_was_read(gpuassay, file):
    old = gpuassay.folder / "old.toml"
    used = 'cases = "memory/*"\nsymptom = "wrong-data"\nwrong = { got = "unwritten" }'
    old.write_text(f'{OURS}[[defect]]\ndriver = "*"\n{used}\nreason = "a"')
    gpuassay.misbehave("memory/unwritten", "--expect", old, "--write-expect", file)
    assert entries(file) == entries(old)[1:]


@pytest.mark.parametrize(
    ("content", "said"),
    [("my notes", "known.toml:1:"), ("defect = [{ driver = 'a', cases = 'a', reason = 'a' }]", "cannot be added to")],
)
def test_a_file_that_cannot_be_added_to_is_refused_before_the_run(gpuassay, file, content, said):
    file.write_text(content)
    run = gpuassay("check", "--write-expect", file)
    assert (run.status, run.out, file.read_text()) == (2, "", content)
    assert said in run.err
