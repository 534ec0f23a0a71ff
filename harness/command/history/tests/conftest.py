"""The fixture of the harness's own tests, and a history to go with it."""

import importlib.util
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from made_up import save

specification = importlib.util.spec_from_file_location("harness_tests", Path(__file__).parents[3] / "tests/conftest.py")
harness_tests = importlib.util.module_from_spec(specification)
specification.loader.exec_module(harness_tests)
gpuassay = harness_tests.gpuassay


class History:
    def __init__(self, command):
        self.command = command
        self.file = command.folder / "history.db"
        self.site = command.folder / "site"
        self.saved = 0

    def save(self, report):
        self.saved += 1
        return save(self.command.folder / f"report-{self.saved}.json", report)

    def add(self, *reports):
        run = self.command("history", "add", "--db", self.file, *map(self.save, reports))
        assert run.status == 0, run.err
        return run

    def __call__(self, subcommand, *arguments):
        return self.command("history", subcommand, "--db", self.file, *arguments)

    def nightly(self, *arguments, **variables):
        return self.command("nightly", "--db", self.file, *arguments, **variables)

    def publish(self, *arguments):
        run = self.command("dashboard", "--db", self.file, "--out", self.site, *arguments)
        assert run.status == 0, run.err
        return self.site

    def query(self, statement, *values):
        with closing(sqlite3.connect(self.file)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def count(self, table):
        return self.query(f"SELECT count(*) FROM {table}")[0][0]


@pytest.fixture
def history(gpuassay):
    return History(gpuassay)


@pytest.fixture(scope="module")
def module_history(tmp_path_factory):
    return History(harness_tests.Command(tmp_path_factory.mktemp("history")))
