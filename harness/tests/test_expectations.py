"""Files of known defects."""

import subprocess
import sys

import pytest

LISTED = '[[defect]]\ndriver = "pocl"\ncases = ["crash/third/[34]"]\nreason = "café"\n'


def expect(gpuassay, content):
    file = gpuassay.folder / "known.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return ["--expect", file]


@pytest.mark.parametrize(
    "content", [LISTED, "\ufeff" + LISTED.replace("\n", "\r\n"), LISTED.replace('"pocl"', "' PoCL '").rstrip()]
)
def test_a_listed_case_runs_and_is_known_or_fixed(gpuassay, content):
    run = gpuassay.misbehave("crash/*", *expect(gpuassay, content))
    assert (run.status, list(run.statuses.values())) == (0, ["pass", "pass", "known", "fixed", "pass"])
    assert run.results["crash/third/3"]["message"].startswith("café\n")


def test_a_reason_stays_text(gpuassay):
    run = gpuassay.misbehave("crash/third/4", *expect(gpuassay, LISTED.replace("café", r"see C:\bugs")))
    assert r"see C:\x08ugs" in run.out


@pytest.mark.parametrize("line", ['versions = "<1"', 'architecture = "sm_*"', 'binding = "cupy"', 'device = "Voodoo*"'])
def test_a_defect_covers_only_what_it_names(gpuassay, line):
    assert gpuassay.misbehave("crash/third/3", *expect(gpuassay, LISTED + line)).status == 1


def test_a_failure_that_is_known_from_other_versions_says_so(gpuassay):
    [finding] = gpuassay.misbehave("crash/third/3", *expect(gpuassay, LISTED + 'versions = "<1"')).findings
    assert "it is a known defect of other versions (<1): café" in finding["evidence"]


@pytest.mark.parametrize(("symptom", "status"), [('"hang"', "crash"), ('["hang", "crash"]', "known")])
def test_a_defect_covers_only_its_symptoms(gpuassay, symptom, status):
    run = gpuassay.misbehave("crash/third/3", *expect(gpuassay, f"{LISTED}symptom = {symptom}"))
    assert list(run.statuses.values()) == [status]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (LISTED + 'drivre = "x"', 'known.toml:5: a defect has no "drivre"'),
        (LISTED + 'versions = "about 3"', "known.toml:5:"),
        (LISTED + 'symptom = "wrong"', 'known.toml:5: "wrong" is none of the symptoms'),
        (LISTED + "versions = 3.1", "known.toml:5: versions must be text"),
        (LISTED.replace('"pocl"', "pocl"), "known.toml:2:"),
        (LISTED.replace('reason = "café"', ""), "known.toml:1: this defect needs a reason"),
        (LISTED.replace("[[defect]]", "[defect]"), "[[defect]]"),
        ("format = 3\n" + LISTED, "reads format = 1 to 2"),
        (LISTED + 'signal = "SIGSEGV"', "known.toml:1: this defect has signal, so it needs its symptom"),
        (LISTED + 'wrong = { got = "nought" }', 'known.toml:5: "nought" is neither a bound'),
        (LISTED + 'wrong = { ulp = "<3" }', 'known.toml:5: a wrong element has no "ulp"'),
        (LISTED + 'wrong = { ulps = "few" }', "known.toml:5: ulps takes bounds"),
        (LISTED + "wrong = []", "known.toml:5: wrong must be a table"),
        (LISTED + 'fixed = ">=7"', "known.toml:5: fixed must be one version"),
        (LISTED + 'right_with = "luck"', '"luck" is none of the experiments'),
        (LISTED + 'stacks = [{ cases = "a" }]', 'known.toml:5: a stack has no "cases"'),
        (LISTED.encode("utf-16"), "UTF-16"),
        (LISTED.encode("latin-1"), "known.toml:"),
        ("a = " + "[" * 100000, "known.toml:1:"),
        ("a" + ".a" * 100000 + " = 1", "known.toml:1:"),
        (b"#" * (5 << 20), "over the limit"),
    ],
    ids=range(21),
)
def test_a_mistake_is_named_with_its_line(gpuassay, content, said):
    run = gpuassay("check", *expect(gpuassay, content))
    assert run.status == 2
    assert said in run.err


def test_a_written_file_accepts_the_same_failures(gpuassay):
    file = gpuassay.folder / "written.toml"
    more = ["--filter", "text/*", "--filter", "at_exit/*"]
    assert gpuassay.misbehave("crash/*", *more, "--write-expect", file).status == 1
    assert 'symptom = "crash-at-exit"' in file.read_text()
    run = gpuassay.misbehave("crash/*", *more, "--expect", file)
    assert run.status == 0
    assert [name for name, status in run.statuses.items() if status != "pass"] == [
        "crash/third/3",
        "at_exit/third/3",
        "text/hostile",
    ]


def test_a_listed_benchmark_is_fixed_only_above_its_floor(gpuassay):
    listed = expect(gpuassay, LISTED.replace("crash/third/[34]", "memory/*"))
    for floor, status in ((0.000001, "fixed"), (1000000, "known")):
        run = gpuassay.check(
            *listed, "--filter=memory/copy/*", "--size=8200", "--rounds=2", f"--floor=memory/*={floor:f}"
        )
        assert (run.status, list(run.statuses.values())) == (0, [status])
        assert run.report["measurements"][0]["conditions"]["rounds"] == 2


def test_a_listed_crash_at_exit_hides_no_other(gpuassay):
    run = gpuassay.misbehave("at_exits/*", *expect(gpuassay, LISTED.replace("crash/third/[34]", "at_exits/*/2")))
    assert list(run.statuses.values()) == ["pass", "known", "pass", "crash", "pass"]


def test_a_listed_crash_at_exit_hides_none_of_a_later_round(gpuassay):
    gpuassay.environment["GPUASSAY_TEST_MARK"] = str(gpuassay.folder / "mark")
    more = ["--suite", gpuassay.build / "tests/misbehaving-benchmarks", "--filter", "exits/*", "--rounds", 2]
    run = gpuassay.misbehave("at_exit/third/3", *more, *expect(gpuassay, LISTED.replace("crash/", "at_exit/")))
    assert (run.status, sorted(run.statuses.values())) == (1, ["crash", "known"])
    assert "--rounds 2" in run.findings[0]["rerun"]


def test_the_shipped_defects_can_be_ignored(gpuassay):
    arguments = ["--tier", "full", "--filter", "driver/bad_sub_buffer/overflow"]
    assert gpuassay.check(*arguments).statuses == {"driver/bad_sub_buffer/overflow": "known"}
    run = gpuassay.check(*arguments, "--no-default-expect")
    assert [finding["blame"] for finding in run.findings] == ["driver"]


def test_the_page_of_defects_is_up_to_date(gpuassay):
    page = subprocess.check_output([sys.executable, gpuassay.source / "ci/defects_page.py"], text=True)
    assert page == (gpuassay.source / "docs/defects.md").read_text(), "run ci/defects_page.py > docs/defects.md"


def test_the_manuals_figures_are_those_of_its_reports(gpuassay):
    assert subprocess.run([sys.executable, gpuassay.source / "ci/figures.py", "--check"]).returncode == 0
