"""What the package says of itself: stubs, docstrings, metadata and the manual."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import gpuassay as ga
from gpuassay import _runtime

SOURCE = Path(__file__).parents[2]
STUBS = ast.parse(Path(ga.__file__).with_name("_runtime.pyi").read_text())


def declared(scope):
    return {node.name: node for node in scope.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_stubs_name_what_the_module_has_and_all_is_documented():
    assert declared(STUBS).keys() == public(vars(_runtime)) <= set(ga.__all__)
    for name, node in declared(STUBS).items():
        real = getattr(ga, name)
        assert real.__doc__.strip(), name
        if isinstance(node, ast.ClassDef):
            assert public(declared(node)) == public(vars(real)), name
            assert declared(node).keys() - {"__buffer__"} <= vars(real).keys(), name
            assert [member for member in public(vars(real)) if not getattr(real, member).__doc__] == [], name


def test_stubs_name_the_keywords_that_are_taken():
    """Boost.Python gives a signature only as it refuses a call."""
    functions = [(ga, node) for node in declared(STUBS).values() if isinstance(node, ast.FunctionDef)]
    for name, scope in declared(STUBS).items():
        methods = [node for node in declared(scope).values() if not node.decorator_list and node.name[0] != "_"]
        functions += [(getattr(ga, name), node) for node in methods if not node.args.vararg]
    assert len(functions) > 50
    for owner, node in functions:
        wanted = [one.arg for one in node.args.args + node.args.kwonlyargs if one.arg != "self"]
        try:
            getattr(owner, node.name)(*[None] * 20)
        except TypeError as error:
            taken = re.findall(r"object (\w+)", str(error).partition("C++ signature")[2])
        assert taken == wanted, node.name


def test_versions_and_entry_points_agree(command):
    assert command("--version").out.split()[-1] == ga.__version__ == importlib.metadata.version("gpuassay")
    installed = importlib.metadata.distribution("gpuassay").entry_points.select(group="pytest11")
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]
    assert {entry.name: entry.value for entry in installed} == project["entry-points"]["pytest11"]


def test_the_wheel_and_the_debian_packages_have_the_projects_version():
    source = tomllib.loads((SOURCE / "pyproject.toml").read_text())["tool"]["scikit-build"]["metadata"]["version"]
    assert re.search(source["regex"], (SOURCE / source["input"]).read_text(), re.MULTILINE)["value"] == ga.__version__
    assert (SOURCE / "ci/debian/changelog").read_text().startswith(f"gpuassay ({ga.__version__}) ")


def test_the_manuals_examples_run(command, install):
    """A block whose first line names a file is saved as that, and the others are run in order."""
    script = ""
    manual = "".join((SOURCE / "docs" / page).read_text() for page in ("python.md", "bindings.md"))
    for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        if named := re.match(r"# (\w+\.py)\n", block):
            (command.folder / named[1]).write_text(block)
        elif "import cupy" not in block:
            script += block
    in_folder = {"cwd": command.folder, "env": command.environment, "check": True}
    subprocess.run([sys.executable, "-c", script], **in_folder)
    subprocess.run([sys.executable, "-m", "pytest", "test_sums.py", "my_twins.py"], **in_folder)
    assert set(command.check("--suite=my_twins.py").statuses.values()) == {"pass"}
    install("my_adapter", (command.folder / "my_adapter.py").read_text(), mine="OnTheHost")
    run = command.check("--binding=mine", "--filter=memory/typed_round_trip/*", "--filter=kernel/atomics")
    assert (run.status, set(run.statuses.values())) == (0, {"pass", "unsupported"})
