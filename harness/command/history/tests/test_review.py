"""What a history concludes from its series."""

import pytest
from made_up import grid, measurement, report, result, site_data


def add_nights(history, *stretches, clock="host"):
    """Each stretch is a count of nights, a time and a load."""
    nights = [(seconds, load) for count, seconds, load in stretches for _ in range(count)]
    times = [measurement(seconds, clock=clock, conditions={"other_load": load}) for seconds, load in nights]
    history.add(*[report(night, [time]) for night, time in enumerate(times)])


@pytest.mark.parametrize("good_nights", [1, 2])
def test_a_step_after_the_first_nights(history, good_nights):
    add_nights(history, (good_nights, 1, 0), (20, 3, 0))
    run = history("steps")
    assert (run.status, "+200.0%  open" in run.out) == (1, True)
    assert grid(history.publish()) == {"alpha cuda:0": "p" * good_nights + "s" + "p" * 19}


@pytest.mark.parametrize(
    ("stretches", "state", "status"),
    [
        ([(10, 1, 0), (5, 2, 0.6)], "inconclusive", 3),
        ([(10, 1, 0), (5, 2, 0.6), (2, 2, 0)], "inconclusive", 3),
        ([(10, 1, 0), (9, 2, 0.6), (3, 2, 0)], "open", 1),
        ([(10, 1, 0), (9, 2, 0.6), (3, 1.3, 0)], "open", 1),
        ([(10, 1, 0), (5, 2, 0.6), (1, 1, 0)], "recovered", 0),
        ([(10, 1, 0), (5, 4, 0.6)], "open", 1),
        ([(10, 1, 0.6), (5, 2, 0.6)], "open", 1),
        ([(10, 1, 0), (5, 1.1, 0.05)], "open", 1),
    ],
)
def test_other_work_explains_only_what_came_with_it(history, stretches, state, status):
    add_nights(history, *stretches)
    run = history("steps", "--all")
    assert (run.status, f"%  {state}" in run.out) == (status, True)
    last_line = run.out.splitlines()[-1]
    assert (last_line == "Inconclusive: 1 time may be slower, but other work loaded the machine") == (status == 3)
    assert site_data(history.publish(), "summary")["doubts"]["count"] == (status == 3)


def test_other_work_does_not_explain_a_gpus_own_timer(history):
    add_nights(history, (10, 1, 0), (5, 2, 0.6), clock="device")
    assert history("steps").status == 1


def test_an_inconclusive_rise_can_be_acknowledged(history):
    add_nights(history, (10, 1, 0), (5, 2, 0.6))
    assert history("acknowledge", "--series", "*").status == 0
    assert history("steps").status == 0


@pytest.mark.parametrize(
    ("results", "new_on"),
    [
        ("f.f.f.f.", [0, 2]),
        (".f.f.ff.fffff", [1, 3, 10]),
        ("kk+kkk", [3]),
        ("+k+k+k+kkkk", [1, 3, 9]),
        (".k.kkkk.", []),
        ("+kf", [1, 2]),
        (".fkk", [1]),
        ("+uk", [1, 2]),
    ],
)
def test_the_nights_on_which_a_case_is_news(history, results, new_on):
    statuses = {".": "pass", "f": "fail", "k": "known", "+": "fixed", "u": "unsupported"}
    nights = []
    for night, sign in enumerate(results):
        history.add(report(night, results=[result("a/b", statuses[sign])]))
        summary = site_data(history.publish(), "summary")
        if summary["newFailures"]["count"] + summary["losses"]["count"] > 0:
            nights.append(night)
    assert nights == new_on
