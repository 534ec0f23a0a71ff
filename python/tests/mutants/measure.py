"""measure.py [SEED [COUNT]] plants bugs in a copy of PyOpenCL, one at a time, under the quick tier of `operators`.

Of those that change a result, 90% must be caught and blamed on the binding.
"""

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


def blames(folder):
    check = [BUILD / "bin/gpuassay", "check", "--binding=pyopencl", f"--python={sys.executable}", "--device=pocl"]
    check += ["--filter=operators/*", f"--expect={BUILD}/share/gpuassay/binding-defects.toml", "--timeout=30"]
    subprocess.run([*check, f"--out={folder}/out"], stdout=subprocess.DEVNULL, check=False)
    return {finding["blame"] for finding in json.loads((folder / "out/report.json").read_text())["findings"]}


def probe(function):
    try:
        said = subprocess.run([sys.executable, HERE / "probe.py", function], capture_output=True, timeout=300).stdout
    except subprocess.TimeoutExpired as stopped:
        said = stopped.stdout or b""
    return set(said.decode().splitlines())


def judge(mutant, folder):
    file = folder / "pyopencl" / mutant.file
    original = file.read_text()
    file.write_text(mutant.text)
    blamed = blames(folder)
    results = set() if blamed else probe(mutant.function)
    file.write_text(original)
    if blamed:
        return "caught" if blamed == {"binding"} else "blamed wrongly"
    # A call that raises, or gives memory that was never written, has no result to change.
    sound = {line for line in probe(mutant.function) & probe(mutant.function) if not line.endswith("raises")}
    assert sound, f"the probe makes no valid call of {mutant.function}"
    return "changes nothing" if sound <= results else "missed"


def main(seed=1, count=50):
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        package = shutil.copytree(Path(importlib.util.find_spec("pyopencl").origin).parent, folder / "pyopencl")
        os.environ |= {"PYTHONPATH": name, "PYTHONDONTWRITEBYTECODE": "1"}
        assert not blames(folder), "PyOpenCL fails as it is"
        for mutant in random.Random(seed).sample(list(mutants(package)), count):
            verdict = judge(mutant, folder)
            verdicts[verdict] += 1
            print(f"{verdict}: {mutant.function}, line {mutant.line}: {mutant.change}", flush=True)
    changing = count - verdicts["changes nothing"]
    print(f"Of {count} bugs, {changing} change a result, and {verdicts['caught']} are caught and blamed on the binding")
    return verdicts["caught"] < 0.9 * changing


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
