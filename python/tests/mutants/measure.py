"""measure.py [SEED [COUNT]] plants bugs in a copy of PyOpenCL, one at a time, under the quick tier of `operators`.

Of those that change a result, 95% must be caught and blamed on the binding. To save time, `check` is given only the
first case that fails among those that run the changed line. A bug that seems to be missed gets the whole tier.
"""

import contextlib
import functools
import importlib.util
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from mutator import mutants

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("GPUASSAY_BUILD", HERE.parents[2] / "build"))


def blames(folder, cases="operators/*"):
    check = [BUILD / "bin/gpuassay", "check", "--binding=pyopencl", f"--python={sys.executable}", "--device=pocl"]
    check += [f"--filter={cases}", f"--expect={BUILD}/share/gpuassay/binding-defects.toml", "--timeout=60"]
    subprocess.run([*check, f"--out={folder}/out"], stdout=subprocess.DEVNULL, check=False)
    return {finding["blame"] for finding in json.loads((folder / "out/report.json").read_text())["findings"]}


def reach(*arguments):
    try:
        run = subprocess.run([sys.executable, HERE / "reach.py", *arguments], capture_output=True, timeout=600)
    except subprocess.TimeoutExpired as stopped:
        return False, (stopped.stdout or b"").decode()
    return run.returncode == 0, run.stdout.decode()


def probe(function):
    try:
        said = subprocess.run([sys.executable, HERE / "probe.py", function], capture_output=True, timeout=300).stdout
    except subprocess.TimeoutExpired as stopped:
        said = stopped.stdout or b""
    return set(said.decode().splitlines())


@functools.cache
def sound_results(function):
    """A call that raises, or gives memory that was never written, has no result to change."""
    sound = {line for line in probe(function) & probe(function) if not line.endswith("raises")}
    assert sound, f"the probe makes no valid call of {function}"
    return sound


@contextlib.contextmanager
def planted(mutant, folder):
    file = folder / "pyopencl" / mutant.file
    original = file.read_text()
    file.write_text(mutant.text)
    yield
    file.write_text(original)


def judge(mutant, folder, reached):
    with planted(mutant, folder):
        has_passed, tried = reach("first", *reached.get(f"{mutant.file}:{mutant.line}", []))
        blamed = set() if has_passed else blames(folder, tried.split()[-1] if tried else "operators/upload/*")
        results = set() if blamed else probe(mutant.function)
    if not blamed and sound_results(mutant.function) <= results:
        return "changes nothing"
    with planted(mutant, folder):
        blamed = blamed or blames(folder)
    return "missed" if not blamed else "caught" if blamed == {"binding"} else "blamed wrongly"


def copy_pyopencl(folder):
    """The copy keeps the path of the installed headers, which is part of the key of every cached kernel."""
    installed = Path(importlib.util.find_spec("pyopencl").origin)
    package = shutil.copytree(installed.parent, folder / "pyopencl")
    (package / installed.name).write_text(
        installed.read_text().replace("dirname(__file__)", repr(str(installed.parent)))
    )
    return package


def main(seed=1, count=50):
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        package = copy_pyopencl(folder)
        os.environ |= {"PYTHONPATH": f"{name}:{BUILD}/python", "PYTHONDONTWRITEBYTECODE": "1"}
        assert not blames(folder), "PyOpenCL fails as it is"
        reached = json.loads(reach("lines")[1])
        for mutant in random.Random(seed).sample(list(mutants(package)), count):
            verdict = judge(mutant, folder, reached)
            verdicts[verdict] += 1
            print(f"{verdict}: {mutant.function}, line {mutant.line}: {mutant.change}", flush=True)
    changing = count - verdicts["changes nothing"]
    print(f"Of {count} bugs, {changing} change a result, and {verdicts['caught']} are caught and blamed on the binding")
    return verdicts["caught"] < 0.95 * changing


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
