"""Options, exit statuses and memory budgets."""

import json
import os
import pty
import statistics
import subprocess

import pytest

SMALL = "memory/round_trip/1000"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--filter", "scna/*"], "matches no case"),
        (["--filter", "scan/huge/*"], "add --tier full"),
        (["--device", "voodoo"], "opencl:pocl:0"),
        (["--memory-budget", "lots"], "--memory-budget"),
        (["--seed", "-1"], "--seed"),
        (["--jobs", "0"], "--jobs"),
        (["--timeout", "nan"], "--timeout"),
        (["--shard", "3/2"], "--shard"),
        (["--tier", "fast"], "neither quick nor full"),
        (["--floor", "scan/*"], "is not of the form"),
        (["--floor", "scna/*=0.5"], "matches none"),
        (["--suite", "/bin/true"], "without speaking"),
        (["--suite", "missing"], "cannot run missing"),
        (["--expect", "missing.toml"], "cannot read missing.toml"),
        (["--write-expect", "missing/file.toml"], "cannot write missing/file.toml"),
        (["--out", "/dev/null/out"], "cannot write"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_usage_gives_2_and_says_why(gpuassay, arguments, said):
    run = gpuassay("check", *arguments)
    assert run.status == 2
    assert said in run.err


@pytest.mark.parametrize("arguments", [["--version"], ["check", "--list"], ["check", "--filter", SMALL]])
def test_output_that_cannot_be_written_is_a_failure(gpuassay, arguments):
    with open("/dev/full", "w") as full:
        assert subprocess.run([gpuassay.program, *arguments], env=gpuassay.environment, stdout=full).returncode == 1


def test_a_fixed_need_grows_with_the_size(gpuassay):
    assert gpuassay.check("--size=1000000", "--filter=scan/rounded_sum/float32/*").status == 0


def test_a_device_is_chosen_in_any_letter_case(gpuassay):
    gpuassay.use("pocl", "oclgrind")
    run = gpuassay.check("--device", "PoCL", "--filter", SMALL)
    assert (run.status, [result["device"] for result in run.report["results"]]) == (0, ["opencl:pocl:0"])


def test_a_run_that_exercised_nothing_is_no_success(gpuassay):
    assert gpuassay.misbehave("skipped/*").status == 77
    run = gpuassay.misbehave("skipped/*", "--require-device")
    assert run.status == 1
    assert "warp drive" in run.results["skipped/unsupported"]["message"]


def test_the_sweep_of_scans_fits_256_mib(gpuassay):
    run = gpuassay.check("--filter", "scan/sweep*", "--memory-budget", "256MiB")
    assert run.status == 0
    assert 128 << 20 <= max(result["peak_bytes"] for result in run.report["results"]) < 130 << 20


def test_under_32_mib_only_the_largest_scan_has_no_room(gpuassay):
    run = gpuassay.check("--filter", "scan/inclusive_sum/int32/1*", "--memory-budget", "32MiB")
    assert run.status == 0
    largest = run.results["scan/inclusive_sum/int32/16777216"]
    assert largest["status"] == "no-room"
    assert f"({largest['needs_bytes']} bytes)" in largest["message"]
    assert "32 MiB (33554432 bytes)" in largest["message"]
    assert run.statuses["scan/inclusive_sum/int32/1048581"] == "pass"


def test_shards_leave_no_gap_and_no_overlap(gpuassay):
    whole = gpuassay("check", "--list").out.split()
    parts = [gpuassay("check", "--list", "--shard", f"{index}/3").out.split() for index in (1, 2, 3)]
    assert sorted(sum(parts, [])) == sorted(whole)
    assert min(map(len, parts)) > len(whole) / 4
    scans = gpuassay("check", "--list", "--shard=1/3", "--filter=scan/*").out.split()
    assert scans == [name for name in parts[0] if name.startswith("scan/")]
    groups = "driver math language generated health memory buffer kernel program array texture scan reduce lifetime"
    groups += " headroom"
    assert {name.split("/")[0] for name in whole} == set(groups.split())


def test_speed_fails_a_run_only_under_a_floor(gpuassay):
    arguments = ["--filter", "memory/copy/*", "--size", 65536]
    run = gpuassay.check(*arguments, "--floor", "memory/*=0.000001")
    assert run.status == 0
    assert 0 < run.report["measurements"][0]["fraction_of_copy"] <= 1
    run = gpuassay.check(*arguments, "--floor", "memory/*=1000000")
    assert run.status == 1
    assert "under the floor" in run.findings[0]["cause"]


def test_a_floor_that_applies_to_nothing_fails(gpuassay):
    run = gpuassay.check("--tier=full", "--filter=kernel/launch/hot", "--floor=kernel/*=0.5")
    assert (run.status, "applied to nothing" in run.findings[0]["cause"]) == (1, True)
    assert gpuassay("bench", "--filter=*_by_opencl*", "--floor=*=0.5").status == 2


def test_bench_times_every_kind_of_work(gpuassay):
    kinds = [
        "memory/fill/67108864",
        "memory/allocate/*",
        "memory/upload/pageable/67108864",
        "array/*24",
        "array/fused/*16",
        "scan/repeated_sum/*/65536",
        "scan/[ps]*_sum/*16",
        "scan/inclusive_xor/*16",
        "reduce/*16",
        "texture/*",
        "kernel/*",
        "program/build/cached",
    ]
    filters = [word for kind in kinds for word in ("--filter", kind)]
    run = gpuassay("bench", "--rounds", 1, "--size", 8200, "--out", gpuassay.out, *filters)
    report = gpuassay.read_report()
    assert run.status == 0
    assert {result["status"] for result in report["results"]} == {"pass"}
    assert len(report["measurements"]) == len(report["results"])
    for measured in report["measurements"]:
        assert measured["seconds_low"] <= measured["seconds"] <= measured["seconds_high"]
        assert measured["bytes_per_second"] == pytest.approx(measured["bytes"] / measured["seconds"])
        assert (measured["mode"] == "hot") == ("/hot" in measured["name"])
    rows = json.loads((gpuassay.out / "benchmarks.json").read_text())["benchmarks"]
    assert [row["real_time"] for row in rows] == pytest.approx([one["seconds"] * 1e6 for one in report["measurements"]])


@pytest.mark.parametrize(
    ("words", "rounds"), [(["bench"], 4), (["bench", "--rounds", 2], 2), (["bench", "--rounds", 1], 1), (["check"], 1)]
)
def test_bench_pools_rounds_on_a_processor(gpuassay, words, rounds):
    run = gpuassay(*words, "--tier=quick", "--filter=memory/copy/*", "--size=8200", "--out", gpuassay.out)
    (measured,) = gpuassay.read_report()["measurements"]
    assert run.status == 0
    assert measured["conditions"].get("rounds", 1) == rounds
    assert len(measured["samples"]) % rounds == 0
    assert measured["seconds"] == pytest.approx(statistics.median(measured["samples"]))


def test_a_fake_timer_is_replaced_by_the_hosts_clock(gpuassay):
    gpuassay.use("rusticl")
    run = gpuassay.check("--filter", "memory/copy/*", "--size", 65536)
    assert [measured["clock"] for measured in run.report["measurements"]] == ["host"]


def test_work_that_only_warms_up_gets_no_time(gpuassay):
    run = gpuassay.check("--suite", gpuassay.build / "tests/misbehaving-benchmarks", "--filter", "*_run_only/*")
    assert "never written" in run.results["lazy/timed_first_run_only/int32/1000"]["message"]
    assert run.report["measurements"] == []


def test_work_that_waits_without_saying_so_is_timed_on_the_host(gpuassay, tmp_path):
    gpuassay.environment["GPUASSAY_TEST_MARK"] = str(tmp_path / "mark")
    run = gpuassay.check("--suite", gpuassay.build / "tests/misbehaving-benchmarks", "--filter", "*_process_only/*")
    assert (run.status, [measured["clock"] for measured in run.report["measurements"]]) == (0, ["host"])


def test_a_wrong_result_in_a_later_round_voids_the_time(gpuassay, tmp_path):
    gpuassay.environment["GPUASSAY_TEST_MARK"] = str(tmp_path / "mark")
    suite = gpuassay.build / "tests/misbehaving-benchmarks"
    run = gpuassay.check("--suite", suite, "--filter", "*_process_only/*", "--rounds", 2)
    assert (run.status, [result["status"] for result in run.report["results"]]) == (1, ["fail"])
    assert run.report["measurements"] == []


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_progress_and_colour_unless_told_not_to(gpuassay, no_colour, coloured):
    ours, theirs = pty.openpty()
    environment = gpuassay.environment | {"TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run([gpuassay.program, "check", "--filter", SMALL], env=environment, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 65536)
    assert b"[1/1" in shown
    assert (b"\x1b[32m" in shown) == coloured


def test_the_progress_of_bench_says_how_long_is_left(gpuassay):
    ours, theirs = pty.openpty()
    command = [gpuassay.program, "bench", "--filter=kernel/launch/*", "--rounds=2"]
    subprocess.run(command, env=gpuassay.environment | {"TERM": "xterm"}, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 65536)
    assert b"[1/2, 0 failed, about " in shown
    assert b"[timing again, about 0 s left]" in shown


def test_it_runs_without_a_home_and_writes_nothing(gpuassay):
    (gpuassay.folder / "tmp").mkdir()
    before = set(gpuassay.folder.rglob("*"))
    variables = {"HOME": None, "XDG_CACHE_HOME": None, "POCL_CACHE_DIR": None, "TMPDIR": gpuassay.folder / "tmp"}
    assert gpuassay("check", "--filter", "kernel/in_and_out/1000", **variables).status == 0
    assert set(gpuassay.folder.rglob("*")) == before
