"""A worker with a device of its own, whose cases do what a file of JSON says. Its first argument is that file.

A case with "seconds" is a benchmark. With "wanders", each process is in turn that much slower or faster. All that
it does is noted in the file "notes" of the folder that GPUASSAY_TEST_NOTES names.
"""

import fcntl
import json
import os
import sys

with open(sys.argv[1]) as file:
    SCRIPT = json.load(file)
NOTES = os.path.join(os.environ["GPUASSAY_TEST_NOTES"], "notes")


def send(record, **fields):
    os.write(3, json.dumps({"record": record, **fields}).encode() + b"\n")


def note(*words):
    """Gives how often these words have been noted before."""
    line = " ".join([SCRIPT["name"], *words])
    with open(NOTES, "a+") as notes:
        notes.seek(0)
        count = notes.read().splitlines().count(line)
        print(line, file=notes)
    return count


def measure(name, case, request, earlier_runs):
    seconds = case["seconds"]
    if isinstance(seconds, list):
        seconds = seconds[min(earlier_runs, len(seconds) - 1)]
    seconds *= case.get("wanders", 1) ** (earlier_runs % 3 - 1)
    turns = []
    while request.get("turn_seconds") and SCRIPT.get("takes_turns", True):
        send("turn")
        if input() != "turn":
            break
        note("turn", name)
        turns.append(seconds)
    conditions = {"other_load": case.get("load", 0)}
    send("measurement", name=name, clock="host", seconds=seconds, turns=turns, conditions=conditions)


def run(name, request):
    case = SCRIPT["cases"][name]
    earlier_runs = note("run", name)
    statuses = case.get("statuses", ["pass"])
    status = statuses[earlier_runs % len(statuses)]
    if status == "crash":
        os.abort()
    if "seconds" in case:
        measure(name, case, request, earlier_runs)
    send("result", name=name, status=status, peak_bytes=case.get("peak", 0))


def has_device():
    """A device that admits one process stays locked until this one ends."""
    try:
        if SCRIPT.get("admits_one"):
            fcntl.flock(os.open(NOTES, os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def main():
    request = json.loads(input())
    send("hello", protocol=1, binding="scripted")
    if request["command"] == "list":
        send("device", id="paper:0", name="Paper", api="paper", driver="paper", kind="other", memory_bytes=1 << 30)
        for name, case in SCRIPT["cases"].items():
            send("case", name=name, measures=name if "seconds" in case else "", needs_bytes=case.get("needs", 0))
    is_admitted = request["command"] == "run" and has_device()
    for name in request["cases"]:
        if is_admitted:
            run(name, request)
        else:
            send("result", name=name, status="fail", obstacle="no-device")
        if not sys.stdin.readline():
            break
    send("end")


main()
