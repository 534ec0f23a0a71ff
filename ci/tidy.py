#!/usr/bin/env python3
"""ci/tidy.py FILE... runs clang-tidy on those of the files that the build compiles.

A file that was clean is passed over until it, a header of ours that it includes, its options or the checks change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLEAN = ROOT / "build/tidy-clean"
TIDY = "clang-tidy-22"
# The precompiled header is GCC's. Without it, a missing #include is found here.
UNWANTED = re.compile(r" (-Winvalid-pch|-include \S*cmake_pch\S*|--param=\S*|-o \S*|-c)(?= )")


def fingerprint(rule: Path, setting: bytes) -> str:
    """Of all that clang-tidy's answer rests on. `rule` lists, as for make, the files that it read."""
    digest = hashlib.sha256(setting)
    for file in map(Path, shlex.split(rule.read_text().replace("\\\n", " "))[1:]):
        digest.update(file.read_bytes() if file.exists() else b"")
    return digest.hexdigest()


def is_clean(source: str, command: str, setting: bytes) -> bool:
    """Prints what clang-tidy finds."""
    rule = CLEAN / hashlib.sha256(command.encode()).hexdigest()
    if rule.exists() and rule.with_suffix("." + fingerprint(rule, setting)).exists():
        return True
    options = [*shlex.split(UNWANTED.sub("", command))[1:-1], f"-Wp,-MMD,{rule}"]
    done = subprocess.run([TIDY, "--quiet", source, "--", *options], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        rule.with_suffix("." + fingerprint(rule, setting)).touch()
    else:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> None:
    """The entry point."""
    wanted = {str(Path(file).resolve()) for file in sys.argv[1:]}
    entries = json.loads((ROOT / "build/compile_commands.json").read_bytes())
    commands = {entry["file"]: entry["command"] for entry in entries if str(Path(entry["file"]).resolve()) in wanted}
    setting = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    CLEAN.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda source: is_clean(source, commands[source], setting), commands))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
