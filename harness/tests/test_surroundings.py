"""The folder that workers run in, and what they leave in the user's."""

import subprocess

import pytest

SMALL = "--filter=memory/round_trip/1000"
POCLS_GRAPH = 'digraph mine {\nBB0x1[shape=rect,style=solid,label="entry"];\n}\n'
LITTER = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void litter(void) {
  fclose(fopen("driver.log", "w"));
  fclose(fopen("broken.dot", "w"));
  FILE* note = fopen(getenv("LITTER_FILE"), "a");
  fputs("loaded\\n", note);
  fclose(note);
}"""


@pytest.mark.parametrize("binding", ["cpp", "python"])
def test_a_driver_leaves_nothing_though_relative_paths_reach_it(gpuassay, binding):
    if binding == "python" and not list(gpuassay.build.glob("python/gpuassay/_runtime*.so")):
        pytest.skip("built without the Python module")
    subprocess.run(
        ["cc", "-shared", "-xc", "-", "-o", gpuassay.folder / "litter.so"], input=LITTER, text=True, check=True
    )
    variables = {"OPENCL_LAYERS": "./litter.so", "LITTER_FILE": "note", "OCL_ICD_VENDORS": "vendors"}
    run = gpuassay("check", SMALL, "--binding", binding, **variables)
    assert run.status == 0, run.out
    assert {file.name for file in gpuassay.folder.iterdir()} == {"litter.so", "note", "vendors"}
    # One worker lists the devices, and one runs the case.
    assert len((gpuassay.folder / "note").read_text().split()) >= 2


def test_a_users_suite_keeps_its_folder_and_its_files_but_no_dump(gpuassay):
    (gpuassay.folder / "graph").write_text(POCLS_GRAPH)
    (gpuassay.folder / "broken.dot").write_text("from before")
    suite = gpuassay.folder / "suite"
    suite.write_text(f"""#!/bin/sh
        set -e
        read -r request
        case $request in *'"command":"run"'*)
          cp graph broken.dot.0
          cp graph mine.dot
          echo 'digraph {{ a -> b }}' > users.dot
        esac
        {{ echo "$request"; echo next; }} | {gpuassay.build}/tests/misbehaving-suite "$@"
    """)
    suite.chmod(0o755)
    assert gpuassay.check("--suite=./suite", "--filter=crash/third/1").statuses == {"crash/third/1": "pass"}
    assert {file.name for file in gpuassay.folder.glob("*.dot*")} == {"broken.dot", "users.dot"}
    assert (gpuassay.folder / "broken.dot").read_text() == "from before"


def test_a_users_own_graph_stays_though_it_has_a_dumps_name(gpuassay):
    suite = gpuassay.folder / "suite"
    suite.write_text(f"""#!/bin/sh
        set -e
        read -r request
        case $request in *'"command":"run"'*)
          echo 'digraph {{ a -> b }}' > broken.dot
        esac
        {{ echo "$request"; echo next; }} | {gpuassay.build}/tests/misbehaving-suite "$@"
    """)
    suite.chmod(0o755)
    assert gpuassay.check("--suite=./suite", "--filter=crash/third/1").statuses == {"crash/third/1": "pass"}
    assert (gpuassay.folder / "broken.dot").read_text() == "digraph { a -> b }\n"
