"""`bisect`, on repositories whose builds give scripted suites."""

import os
import signal
import time
from pathlib import Path

import pytest
from scripts import Repository, write_suite

BUILD = "test ! -e broken && mkdir build && cp source build/suite && cp source.json build/suite.json"


class Project(Repository):
    def __init__(self, gpuassay):
        super().__init__(gpuassay.folder)
        self.gpuassay = gpuassay
        self.temporary = gpuassay.folder / "tmp"
        self.temporary.mkdir()
        gpuassay.use()
        gpuassay.environment["TMPDIR"] = self.temporary
        self.commits = []

    def add(self, cases, is_broken=False):
        number = len(self.commits)
        write_suite(self.folder / "source", cases, name=f"commit-{number}")
        broken = self.folder / "broken"
        if is_broken:
            broken.touch()
        elif broken.exists():
            self.git("rm", "--quiet", "broken")
        self.commits.append(self.commit(f"Change {number}", "source", "source.json", *["broken"] * is_broken))

    def grow(self, count, cases_at, broken=()):
        for number in range(count):
            self.add(cases_at(number), number in broken)

    def arguments(self, build=BUILD):
        return ["bisect", "--good", self.commits[0], "--bad", "HEAD", "--build", build, "--suite", "build/suite"]

    def bisect(self, *options, **variables):
        run = self.gpuassay(*self.arguments(), *options, **variables)
        assert list(self.temporary.iterdir()) == []
        run.last = run.out.splitlines()[-1] if run.out else ""
        return run

    def names(self, run):
        """The numbers of the commits whose full hashes the last line has."""
        return [number for number, commit in enumerate(self.commits) if commit in run.last]

    def state(self):
        files = [*(self.folder / ".git").rglob("*"), *self.folder.glob("source*")]
        return {file: file.is_file() and file.read_bytes() for file in files}


@pytest.fixture
def project(gpuassay):
    return Project(gpuassay)


def slower_from(first, factor=1.1):
    return lambda number: {"a/time": {"seconds": factor if number >= first else 1}, "a/other": {"seconds": 1}}


@pytest.mark.parametrize("culprit", [1, 7])
def test_a_slowdown(project, culprit):
    project.grow(8, slower_from(culprit))
    run = project.bisect()
    assert (run.status, project.names(run)) == (0, [culprit])
    assert "against its parent: 1.100 times as long" in run.out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a/b": {"peak": 1 << 20}}, {"a/b": {"peak": 2 << 20}}),
        ({"a/b": {}}, {"a/b": {"statuses": ["fail"]}}),
        ({"a/b": {"seconds": 1}}, {"a/b": {"seconds": 1, "statuses": ["crash"]}}),
    ],
)
def test_a_peak_or_a_failure(project, before, after):
    project.grow(5, lambda number: after if number >= 3 else before)
    run = project.bisect()
    assert (run.status, project.names(run)) == (0, [3])


def test_a_failing_case_that_the_good_end_lacks(project):
    project.grow(
        5,
        lambda number: (
            {"a/old": {}} | ({"a/new": {"statuses": ["fail" if number >= 3 else "pass"]}} if number >= 2 else {})
        ),
    )
    assert project.names(project.bisect("--filter", "a/new")) == [3]


def test_the_users_checkout_is_not_touched_even_from_a_hook(project):
    project.grow(4, slower_from(2))
    project.git("bisect", "start", "--no-checkout", "HEAD", project.commits[0])
    (project.folder / "source.json").write_text("work in progress")
    before = project.state()
    variables = {"GIT_DIR": project.folder / ".git", "GIT_INDEX_FILE": project.folder / ".git/index"}
    run = project.bisect("--build", BUILD + " && git add build", **variables)
    assert project.names(run) == [2]
    assert project.state() == before


def test_commits_that_do_not_build_are_skipped(project):
    project.grow(8, slower_from(6), broken=(3, 4))
    run = project.bisect()
    assert project.names(run) == [6]
    assert "it does not build: --build exited with status 1" in run.out


def test_a_culprit_among_skipped_commits_is_not_guessed(project):
    project.grow(8, slower_from(4), broken=(3, 4))
    run = project.bisect()
    assert (run.status, project.names(run), run.last.startswith("Cannot tell")) == (3, [], True)
    listed = run.out.partition("is one of these")[2]
    assert [number for number, commit in enumerate(project.commits) if commit[:12] in listed] == [3, 4, 5]


def test_a_gradual_change_has_no_culprit(project):
    project.grow(16, lambda number: {"a/time": {"seconds": 1.02**number}})
    run = project.bisect()
    assert (run.status, project.names(run), run.last.startswith("The change is gradual")) == (3, [], True)


def test_a_larger_step_does_not_hide_an_earlier_one(project):
    project.grow(7, lambda number: {"a/time": {"seconds": 1 + 0.2 * (number >= 3) + 2 * (number >= 5)}})
    run = project.bisect()
    assert project.names(run) == [3]
    assert "The change came in 2 steps" in run.out


def test_a_commit_on_a_merged_branch(project):
    project.grow(2, slower_from(2))
    project.git("checkout", "--quiet", "-b", "side")
    project.grow(3, slower_from(1))
    project.git("checkout", "--quiet", "main")
    project.commit("Nothing")
    project.commit("Nothing more")
    project.git("-c", "merge.ff=false", "merge", "--quiet", "--no-edit", "side")
    assert project.names(project.bisect()) == [3]


def test_a_failure_that_comes_and_goes_is_not_blamed_on_a_commit(project):
    project.grow(4, lambda number: {"a/b": {"statuses": ["fail", "pass"] if number >= 2 else ["pass"]}})
    run = project.bisect()
    assert (run.status, run.last.startswith("Cannot tell: the ends do not differ in every run")) == (3, True)


def test_a_wrong_step_is_caught_by_the_parent(project):
    # The middle commit is slow in the processes that judge it first, and in no others.
    project.grow(3, lambda number: {"a/time": {"seconds": [1, [2, 2, 2, 1], 2][number]}})
    run = project.bisect("--time-limit", "1h")
    assert (run.status, project.names(run), "does not differ from its parent" in run.last) == (3, [], True)


@pytest.mark.parametrize(
    ("options", "words"), [([], "The ends do not differ"), (["--time-limit", "0.001s"], "Cannot tell whether the ends")]
)
def test_the_ends_must_differ(project, options, words):
    project.grow(4, slower_from(9))
    run = project.bisect(*options)
    assert (run.status, run.last.startswith(words)) == (3, True)


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_nothing(project, gpuassay, ending):
    project.grow(8, slower_from(3))
    before = project.state()
    mark = gpuassay.folder / "compiler"
    hang = f"mktemp; sleep 600 & echo $! > {mark}.new; mv {mark}.new {mark}; wait"
    process = gpuassay.start(*project.arguments(f"{BUILD} && if grep -q 'commit-[34]' source.json; then {hang}; fi"))
    while not mark.exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(ending)
    _, err = process.communicate(timeout=60)
    assert ending == signal.SIGKILL or (process.returncode, "interrupted" in err) == (1, True)
    deadline = time.monotonic() + 60
    while (os.listdir(project.temporary) or is_alive(int(mark.read_text()))) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (os.listdir(project.temporary), is_alive(int(mark.read_text()))) == ([], False)
    assert project.state() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--good", "nowhere"], '--good: "nowhere" names no commit'),
        (["--good=--all"], "names no commit"),
        (["--good", "main"], "are both"),
        (["--good", "HEAD", "--bad", "HEAD~"], "swap them"),
        (["--build", ""], "give the command that builds a tree"),
        (["--build", "echo no compiler; false"], "--build exited with status 1; it printed: no compiler"),
        (["--suite", "build/other"], "cannot run build/other"),
        (["--filter", "b/*"], "matches no case"),
    ],
)
def test_mistakes(project, options, message):
    project.grow(2, slower_from(1))
    run = project.bisect(*options)
    assert (run.status, message in run.err) == (2, True), run


def test_outside_a_checkout(gpuassay):
    run = gpuassay(
        "bisect", "--good", "a", "--bad", "b", "--build", "true", GIT_CEILING_DIRECTORIES=gpuassay.folder.parent
    )
    assert (run.status, "must be run in a git checkout" in run.err) == (2, True)
