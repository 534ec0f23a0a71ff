"""The group `health`, on a layer that plays a card with one fault at a time."""

import pytest
from test_compiler_defects import planted

MEMORY = ["--filter=health/memory", "--filter=health/timed_read", "--filter=health/timed_write"]


@pytest.fixture
def card(gpuassay, cuda):
    gpuassay.use("pocl")

    def check(faults, *arguments, **variables):
        layer = {"OPENCL_LAYERS": gpuassay.build / "tests/libcard_layer.so", "GPUASSAY_CARD": faults}
        return gpuassay.check("--device=pocl", *arguments, **cuda, **layer, **variables)

    return check


def only_finding(run, status):
    [finding] = run.findings
    assert run.status == status
    return finding["blame"], " ".join([finding["cause"], *finding["evidence"], finding["advice"]])


def test_a_sound_card_gets_its_share_of_the_peak_and_no_finding(card):
    run = card("", *MEMORY, "--for=4s")
    assert (run.status, run.findings) == (0, [])
    assert "115 GB/s, 90% of peak" in run.out
    assert {reading["state"]["celsius"] for reading in run.report["readings"]} == {55}


def test_a_peak_that_cannot_be_known_is_not_guessed(gpuassay):
    run = gpuassay.check("--filter=health/timed_read", "--filter=health/timed_arithmetic/int32")
    assert run.out.count("peak unknown") == 2
    assert ["peak" in measured for measured in run.report["measurements"]] == [False, False]
    [finding] = gpuassay.check("--filter=health/timed_read", "--floor=health/*=50%").findings
    assert "has no known peak" in finding["cause"]


def test_a_stuck_bit_is_one_finding_with_its_address(card):
    run = card("stuck_bit", *MEMORY)
    blame, text = only_finding(run, 1)
    assert blame == "hardware"
    assert "0x1238 (bits 0x200000)" in text
    assert "newer driver" not in text


def test_one_flipped_bit_in_a_burn_in_fails_it_and_is_not_flaky(card):
    run = card("rare_flip", "--filter=health/timed_read", "--for=8s")
    assert only_finding(run, 1)[0] == "hardware"
    assert "flaky" not in {result["status"] for result in run.report["results"]}


@pytest.mark.parametrize(
    ("faults", "variables", "arguments", "blame", "words"),
    [
        ("half_speed", {}, MEMORY, "unknown", "only 45% of its peak (256 bits at 2000 MHz)"),
        ("half_speed shared", {}, MEMORY, "environment", "another program"),
        ("narrow_link", {}, ["--filter=health/timed_transfer/*"], "environment", "PCIe 1 x4 under load"),
        ("", {"GPUASSAY_STAND_IN_THROTTLED": 1}, MEMORY, "environment", "heat held its clock at 1000 MHz"),
        ("ecc_corrects", {}, [*MEMORY, "--for=3s"], "hardware", "ECC corrected"),
    ],
)
def test_a_slow_or_ailing_card_gets_one_warning_with_the_cause(card, faults, variables, arguments, blame, words):
    found, text = only_finding(card(faults, *arguments, **variables), 0)
    assert found == blame
    assert words in text


def test_errors_that_ecc_cannot_correct_fail_the_run(card):
    blame, text = only_finding(card("ecc_gives_up", *MEMORY), 1)
    assert blame == "hardware"
    assert "uncorrected" in text


def test_a_floor_takes_a_percentage_of_the_peak(card):
    arguments = ["--filter=health/timed_read", "--floor=health/read=80%"]
    assert card("", *arguments).status == 0
    run = card("half_speed", *arguments)
    assert "45%" in only_finding(run, 1)[1]
    assert "health/read=80%" in run.findings[0]["rerun"]


def test_a_peak_that_is_beaten_is_kept_and_meets_no_floor(card):
    run = card("overclocked", "--filter=health/timed_read")
    assert "clocks have been raised" in only_finding(run, 0)[1]
    assert run.report["measurements"][0]["fraction_of_peak"] == pytest.approx(1.125, rel=1e-3)
    run = card("overclocked", "--filter=health/timed_read", "--floor=health/read=80%")
    assert "beats its peak" in only_finding(run, 1)[1]


def test_a_rate_far_beyond_the_peak_is_the_drivers_fault(card):
    blame, text = only_finding(card("too_fast", *MEMORY), 1)
    assert blame == "driver"
    assert "900% of its peak" in text


def test_a_card_at_its_normal_cap_of_power_gets_no_warning(card):
    arguments = ["--filter=health/timed_arithmetic/float32"]
    run = card("power_cap", *arguments)
    assert (run.findings, "45% of peak" in run.out) == ([], True)
    assert "a limit of power held" in only_finding(card("lowered_power_cap", *arguments), 0)[1]


def test_the_load_of_the_host_is_recorded(gpuassay):
    run = gpuassay.check("--filter=health/timed_read", "--filter=health/timed_launch")
    assert [0 <= measured["conditions"]["other_load"] <= 1 for measured in run.report["measurements"]] == [True, True]


def test_transfers_are_shown_against_their_link(gpuassay):
    run = gpuassay.check("--filter=memory/upload/*", "--filter=memory/download/pageable/*")
    for one in run.report["measurements"]:
        link = {"upload": "link to device", "download": "link to host"}[one["traffic"]]
        assert one["bound_by"] == link
        assert one["fraction_of_limit"] == pytest.approx(one["bytes_per_second"] / one["limits"][link])
        assert one["fraction_of_limit"] <= 1
    assert (run.out.count("of link"), run.out.count("of copy")) == (3, 0)


def test_a_limit_is_not_below_what_the_same_work_reached(gpuassay):
    slowed = planted(gpuassay, r"uint16 sum = 0;", "uint16 sum = 0; for (volatile int k = 0; k < 300000; ++k);")
    run = gpuassay.check("--tier=full", "--filter=health/read", "--filter=reduce/timed_sum/int32/16777216", **slowed)
    rates = {one["name"]: one for one in run.report["measurements"]}
    limit, total = rates["health/read"], rates["reduce/sum/int32/16777216"]
    reads_of_copy = total["bytes_per_second"] / total["fraction_of_copy"] / 2
    assert limit["reached"] == pytest.approx(max(total["bytes_per_second"], reads_of_copy))
    assert f"GB/s by {limit['reached_by']}" in run.out


def on_multiprocessors(gpuassay, unit, fault):
    """PoCL's work-groups play multiprocessors."""
    played = planted(gpuassay, r"uint unit = UNITS;", f"uint unit = {unit}; differs |= {fault};")
    return gpuassay.check("--filter=health/arithmetic/float32", POCL_MAX_PTHREAD_COUNT=2, **played)


def test_a_multiprocessor_that_fails_alone_is_named_and_is_the_hardwares_fault(gpuassay):
    blame, text = only_finding(on_multiprocessors(gpuassay, "ga_group_id(0) % 4", "unit == 3"), 1)
    assert blame == "hardware"
    assert "on multiprocessor 3" in text
    assert "right on 3 of the 4 multiprocessors" in text


def test_a_result_that_is_wrong_on_every_multiprocessor_is_not(gpuassay):
    blame, text = only_finding(on_multiprocessors(gpuassay, "ga_group_id(0) % 4", "1"), 1)
    assert blame == "driver"
    assert "on multiprocessors 0, 1, 2, 3" in text


def test_every_multiprocessor_must_have_run(gpuassay):
    [measured] = on_multiprocessors(gpuassay, "ga_group_id(0) % 2", "0").report["measurements"]
    assert measured["conditions"]["multiprocessors"] == 2
    assert "only 1 of the 2 multiprocessors ran" in only_finding(on_multiprocessors(gpuassay, "0", "0"), 1)[1]


def test_a_device_without_matrix_units_says_so(gpuassay):
    run = gpuassay.check("--filter=health/matrix/*")
    assert {(one["status"], "matrix units" in one["message"]) for one in run.report["results"]} == {
        ("unsupported", True)
    }
