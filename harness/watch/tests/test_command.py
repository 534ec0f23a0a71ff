"""The command line, and what passes through it."""

import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

COUNT_SIGNALS = """
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    print(os.getpid(), flush=True)
    seen = [signal.sigwaitinfo({%d}).si_pid]
    while more := signal.sigtimedwait({%d}, 0.3):
        seen.append(more.si_pid)
    print(seen)
"""


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run(watch, *words):
    return subprocess.run([watch.program, "watch", *words], capture_output=True, text=True, env=watch.environment)


def test_arguments_input_output_and_status_pass_through(watch):
    words = ["[1,2]", "--", "", "--help", "check", "++", "a b", "--report", "é\n"]
    text = "print(sys.argv[1:], sys.stdin.read()), print('own', file=sys.stderr), sys.exit(42)"
    process = watch.start([*watch.script("raw_opencl", text), *words], stdin=subprocess.PIPE)
    report = watch.finish(process, 42, given="fed")
    assert report["out"] == f"{words} fed\n"
    assert report["err"].startswith("own\ngpuassay watch: ")
    assert report["run"]["command"][-len(words) :] == words


def test_the_dashes_are_optional(watch):
    ran = run(watch, "--lazy", "--max-peak", "1", "--memory-budget=1k", "echo", "--lazy", "--", "[a,b]")
    assert ran.stdout == "--lazy -- [a,b]\n"


def test_the_command_inherits_descriptors_and_signal_settings_and_no_others(watch):
    def set_up():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        os.close(0)

    for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        alone = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_up).stdout
        assert watch(command, status=1, preexec_fn=set_up)["out"] == alone != ""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGRTMIN])
def test_a_signal_reaches_the_command_once(watch, send, number):
    # PoCL's threads must start with the signals blocked too.
    text = COUNT_SIGNALS.replace("print(os", "import raw_opencl; print(os") % (number, number)
    process = watch.start(watch.script("os.path", text), start_new_session=True)
    process.stdout.readline()
    send(process.pid, number)
    assert json.loads(watch.finish(process)["out"]) == [process.pid if send is os.kill else os.getpid()]


def test_a_signal_that_ends_the_command_ends_watch_after_its_report(watch):
    process = watch.start(watch.script("raw_opencl", "buffer(9), print(flush=True), signal.pause()"))
    process.stdout.readline()
    process.terminate()
    assert watch.finish(process, -signal.SIGTERM)["peak_bytes"] == 9


def test_stopping_continuing_and_killing_pass_through(watch):
    process = watch.start(["sh", "-c", "echo $$; exec sleep 60"], process_group=0)
    both = [process.pid, int(process.stdout.readline())]
    for number, state in [(signal.SIGTSTP, "T"), (signal.SIGCONT, "S"), (signal.SIGKILL, "Z")]:
        process.send_signal(number)
        wait_until(lambda state=state: all(state_of(pid) == state for pid in both))
    process.communicate()


@pytest.mark.parametrize(
    ("options", "broken"),
    [
        (["--max-peak", "7024096", "--no-failed-allocations"], []),
        (["--max-peak", "7024095"], ["--max-peak"]),
        (["--no-leaks"], ["--no-leaks"]),
        (["--no-leaks", "--fail-allocation", "1", "--no-failed-allocations"], ["--no-failed-allocations"]),
    ],
)
def test_limits_give_the_exit_status(watch, options, broken):
    report = watch([watch.build / "tests/known-allocations"], *options, status=1 if broken else 0)
    assert [limit.split(":")[0] for limit in report["broken_limits"]] == broken
    assert all(limit in report["err"] for limit in report["broken_limits"])


def test_a_command_that_uses_no_device_is_no_success(watch):
    report = watch(["true"], "--no-leaks", status=1)
    assert watch.figures(report) == (None, None, None, None)
    assert "the hook never loaded" in report["err"]
    assert "made no OpenCL or CUDA call" in report["problems"][-1]


@pytest.mark.parametrize("lingers", [False, True])
def test_a_loader_without_layers_is_named(watch, lingers):
    folder = watch.build / "tests/layerless"
    command = ["true"]
    if lingers:
        command = ["sh", "-c", f"LD_PRELOAD={folder}/libOpenCL.so.1 sleep 0.7; true"]
    else:
        watch.prepend("LD_LIBRARY_PATH", folder)
    report = watch(command, status=1)
    assert re.search(f"{folder}/libOpenCL.so.1 has no support for layers.*LD_PRELOAD=/", report["err"])


def test_a_cleared_environment_is_named(watch):
    script = watch.script("raw_opencl", "import time; buffer(8), time.sleep(0.7)")
    report = watch(["env", "-u", "OPENCL_LAYERS", "-u", "GPUASSAY_WATCH_LEDGER", *script], status=1)
    assert "started without the variables that load the hooks" in report["err"]


def with_child(watch, child, environment="os.environ"):
    """A program that is watched, and that starts this Python text as a child with this environment."""
    text = f"""
        import subprocess
        release(buffer(8))
        def without(*starts):
            return {{name: value for name, value in os.environ.items() if not name.startswith(starts)}}
        subprocess.run([sys.executable, "-Sc", {child!r}], env={environment}, check=True)
    """
    return watch.script("raw_opencl", text)


USE_DEVICE = "from raw_opencl import *; release(buffer(MiB))"
CLEARED = "without('GPUASSAY', 'OPENCL_LAYERS', 'CUDA_INJECTION')"


@pytest.mark.parametrize(
    "limit", ["--max-peak=64", "--no-leaks", "--no-failed-allocations", "--memory-budget=64", "--find-minimum"]
)
def test_no_limit_passes_if_a_childs_environment_is_cleared(watch, limit):
    report = watch(with_child(watch, USE_DEVICE, CLEARED), limit, status=1)
    assert (report["peak_bytes"], report["run"]["exit_status"]) == (8, 0)
    (broken,) = report["broken_limits"]
    assert re.match(f"{limit.partition('=')[0]}: not shown to hold, since .* without the variables", broken)


def test_without_a_limit_an_unwatched_child_is_a_warning(watch):
    assert "without the variables" in watch(with_child(watch, USE_DEVICE, CLEARED))["warnings"][0]


@pytest.mark.parametrize(
    ("child", "environment", "reason"),
    [
        (USE_DEVICE, "without('OPENCL_LAYERS')", "without the variables"),
        (USE_DEVICE, "os.environ | {'GPUASSAY_WATCH_LEDGER': '/dev/null'}", "without the hook"),
        (f"import os; del os.environ['OPENCL_LAYERS']; {USE_DEVICE}", "os.environ", "without the hook"),
        (f"import time; time.sleep(1.5); {USE_DEVICE}", CLEARED, "without the variables"),
        (f"import os\nif os.fork() == 0: os.setsid(); {USE_DEVICE}", CLEARED, "without the variables"),
        ("import os; os.execve('%s/tests/known-allocations', ['known'], {})", "os.environ", "without the variables"),
    ],
    ids=["no layer", "no ledger", "dropped later", "late and brief", "orphan", "empty"],
)
def test_each_way_past_the_hook_is_noticed(watch, child, environment, reason):
    command = with_child(watch, child.replace("%s", str(watch.build)), environment)
    assert reason in watch(command, "--max-peak=64", status=1)["broken_limits"][0]


def test_a_limit_does_not_pass_if_a_child_cannot_be_looked_at(watch):
    def drop_privileges():
        drop_capability = 24
        for capability in range(64):
            ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)

    hide = "import ctypes; set_dumpable = 4; ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0)"
    command = with_child(watch, f"{hide}; {USE_DEVICE}", CLEARED)
    report = watch(command, "--max-peak=64", status=1, preexec_fn=drop_privileges)
    assert "could not be looked at" in report["broken_limits"][0]


def test_a_child_that_uses_no_device_may_have_any_environment(watch):
    assert watch(with_child(watch, "import time; time.sleep(0.2)", "{}"), "--max-peak=8")["warnings"] == []


def test_a_limit_covers_a_helper_that_ends_just_after_the_command(watch):
    report = watch(with_child(watch, f"import os\nif os.fork() == 0: {USE_DEVICE}"), "--max-peak=64", status=1)
    assert report["broken_limits"] == ["--max-peak: the peak of 1 MiB is over 64 B"]


def test_a_limit_does_not_pass_while_a_process_of_the_command_lives_on(watch):
    command = with_child(watch, "import os; os.fork() or os.execvp('cat', ['cat'])")
    process = watch.start(command, "--max-peak=64", stdin=subprocess.PIPE)
    process.wait()
    assert "since cat outlived the command" in watch.finish(process, 1)["broken_limits"][0]


def test_a_missing_hook_is_named(watch):
    (watch.folder / "bin").mkdir()
    watch.program = shutil.copy(watch.program, watch.folder / "bin")
    report = watch([watch.build / "tests/known-allocations"], status=1)
    assert "libgpuassay-watch-opencl.so is missing" in report["err"]


def test_other_layers_stay_and_a_nested_watch_takes_over(watch):
    watch.environment["OPENCL_LAYERS"] = "/another/layer.so"
    script = watch.script("raw_opencl", "buffer(8), print(os.environ['OPENCL_LAYERS'])")
    report = watch([watch.program, "watch", "--", *script], status=1)
    assert re.fullmatch(r"/another/layer.so:[^:]*opencl.so\n", report["out"])
    assert "peak 8 B" in report["err"]


def test_children_keep_the_hook_beside_another_layer(watch):
    watch.environment["OPENCL_LAYERS"] = "/another/layer.so"
    assert watch.opencl(f"os.system('{watch.build}/tests/known-allocations')")["allocations"] == 5


def test_a_loader_can_start_the_layer_again_but_not_two_at_once(watch):
    text = """
        import ctypes, os
        layer = ctypes.CDLL(os.environ["OPENCL_LAYERS"])
        below, count, own = map(ctypes.create_string_buffer, (2048, 4, 8))
        start = lambda: layer.clInitLayerWithProperties(256, below, count, own, None)
        print(start(), layer.clDeinitLayer(), start(), start(), flush=True)
        os.fork() or os._exit(0)
    """
    report = watch([sys.executable, "-Sc", textwrap.dedent(text)], status=1)
    assert report["out"] == "0 0 0 -59\n"
    assert "two OpenCL loaders" in report["err"]


def test_a_loader_that_never_starts_the_layer_is_named(watch):
    report = watch(["env", "LD_PRELOAD=libOpenCL.so.1", "sleep", "0.7"], status=1)
    assert re.search("libOpenCL.* was loaded, but did not start the layer", report["err"])


def test_a_process_that_outlives_the_command_is_reported(watch):
    text = """
        lifeline = os.dup(0)
        ready, tell = os.pipe()
        if os.fork() == 0:
            buffer(11), os.write(tell, b"x"), os.read(lifeline, 1), os._exit(0)
        os.read(ready, 1)
    """
    process = watch.start(watch.script("raw_opencl", text), stdin=subprocess.PIPE)
    process.wait()
    report = watch.finish(process)
    assert report["leaked_bytes"] == 11
    assert "outlived" in report["warnings"][0]


def test_watch_itself_loads_no_driver(watch):
    maps = watch.opencl("print(open(f'/proc/{os.getppid()}/maps').read())")["out"]
    assert "bin/gpuassay" in maps
    assert not re.search("libOpenCL|libcuda|libpocl|libcupti", maps)


def test_the_page_holds_the_report_as_text(watch):
    nasty = "</script><b>\x1b[31m/* report.css */"
    report = watch([sys.executable, "-Sc", "", nasty, os.fsdecode(b"\xff")], status=1)
    page = watch.report_file.with_suffix(".html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])
    assert data["run"] == report["run"]
    assert data["run"]["command"][-2:] == [nasty, "\ufffd"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "needs a command"),
        (["--"], 2, "needs a command"),
        (["--memory-budget", "lots", "--", "true"], 2, "not a size"),
        (["--fail-allocation", "0", "--", "true"], 2, "not a whole number"),
        (["--find-minimum", "--fail-allocation", "1", "--", "true"], 2, "excludes"),
        (["--budget", "1m", "--", "echo", "ran"], 2, "--budget"),
        (["--report", "/", "--", "echo", "ran"], 2, "it is a folder"),
        (["--report", "/dev/null/x.json", "--", "echo", "ran"], 2, "cannot write"),
        (["--report", "x.html", "--", "echo", "ran"], 2, "names the JSON file"),
        (["--", "no-such-program"], 127, "cannot run no-such-program"),
        (["--", "/dev/null"], 126, "Permission denied"),
    ],
)
def test_bad_usage_is_explained_before_anything_runs(watch, words, status, message):
    ran = run(watch, *words)
    assert (ran.returncode, ran.stdout) == (status, "")
    assert message in ran.stderr
