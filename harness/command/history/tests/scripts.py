"""Suites for the scripted worker, and git repositories that build them."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

WORKER = Path(__file__).with_name("scripted_worker.py")


def write_suite(file, cases, **settings):
    """A program with these cases. Its script lies beside it."""
    file.with_suffix(".json").write_text(json.dumps({"name": file.name, "cases": cases, **settings}))
    file.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-ISB", str(WORKER)])} "$0.json" "$@"\n')
    file.chmod(0o755)
    return file


def notes(gpuassay):
    return (gpuassay.folder / "notes").read_text().splitlines()


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        settings = ["-c", "user.name=gpuassay", "-c", "user.email=gpuassay@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *settings, *arguments], cwd=self.folder, text=True).strip()

    def commit(self, subject, *files):
        self.git("add", "--", *files)
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")
