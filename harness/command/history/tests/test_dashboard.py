import functools
import http.server
import random
import shlex
import shutil
import threading

import pytest
from made_up import SCAN, date, device, grid, measurement, report, result, site_data

MARKUP = "</script><img src=x onerror=\"document.title='run'\">&amp;'\\\u2028"
VIEWS = ["", "status", "trends", "changes", "side-by-side", "throughput", "sweeps", "peaks", "memory", "flaky", "runs"]
LAST = 59


def night_of_alpha(night):
    noise = random.Random(night)
    slower = 1.3 if night >= LAST - 2 else 1
    measurements = [measurement(1e-3, MARKUP, binding=MARKUP)] + [
        measurement(
            (5e-6 + size * 4e-12) * factor * noise.gauss(1, 0.005) * (slower if (size, factor) == (1 << 20, 1) else 1),
            f"scan/inclusive_sum/int32/{size}",
            binding=binding,
            size=8 * size,
            fraction_of_copy=0.9 / factor,
        )
        for size in (1 << 16, 1 << 20, 1 << 24)
        for binding, factor in (("cpp", 1), ("cub", 1.5))
    ]
    results = [
        result("texture/breaks", "fail" if night == LAST else "pass", message=MARKUP),
        result("kernel/comes_and_goes", "crash" if night in (40, 50, LAST) else "pass"),
        result("reduce/grows", peak=(12 if night >= 30 else 8) << 20),
    ]
    finding = {"cause": MARKUP, "blame": "driver", "evidence": [MARKUP], "advice": "Go back", "rerun": MARKUP}
    findings = [finding | {"cases": ["texture/breaks"], "devices": ["cuda:0"]}] if night == LAST else []
    card = device(name=MARKUP, version="13.0" if night >= LAST - 2 else "12.0")
    return report(night, measurements, results, [card], findings, commit=f"c{night}")


@pytest.fixture(scope="module")
def site(module_history):
    beta = [report(night, [measurement(2e-5)], host="beta", complete=night != 55) for night in range(LAST)]
    module_history.add(*map(night_of_alpha, range(LAST + 1)), *beta)
    return module_history.publish()


@pytest.fixture(scope="module")
def chromium():
    pytest.importorskip("selenium")
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    from browser import Browser

    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium, site):
    chromium.emulate()
    chromium.show = lambda view="": chromium.visit(f"{site.as_uri()}/index.html#/{view}")
    yield chromium
    assert chromium.get_log("browser") == []


def choose(page, name, text):
    from selenium.webdriver.support.ui import Select

    menu = Select(page.one(f"select[name={name}]"))
    menu.select_by_index([text in option.text for option in menu.options].index(True))
    page.settle()


def test_the_grid(site):
    assert grid(site) == {
        "alpha cuda:0": "p" * 30 + "s" + "p" * 9 + "f" + "p" * 9 + "f" + "p" * 6 + "spf",
        "beta cuda:0": "p" * 55 + "ippp.",
    }


def test_the_first_screen_answers(page):
    page.show()
    assert page.texts("h1") == ["Last night broke something"]
    assert page.texts(".news") == ["1 new failure, 1 new regression, 1 missing result"]
    failure, regression, missing = page.texts(".card")[:3]
    assert all(text in failure for text in ["Blame: driver · alpha cuda:0", "Go back", "c58 → c59"])
    assert page.texts(".finding > pre") == [MARKUP]
    assert "comes_and_goes" not in failure
    assert all(text in regression for text in [SCAN, date(LAST - 2), "cuda 12.0 → cuda 13.0", "c56 → c57"])
    assert "beta" in missing


@pytest.mark.parametrize(
    ("results", "answer"),
    [
        (["pass", "pass"], "Nothing broke last night"),
        (["fail", "fail"], "Nothing new broke last night"),
        (["fixed", "known"], "Last night broke something"),
        (["known", "known"], "Nothing broke last night"),
        (["pass", "unsupported"], "Nothing was checked last night"),
        (["pass", "not-run"], "Last night is incomplete"),
    ],
)
def test_other_answers(page, history, results, answer):
    history.add(
        *[
            report(night, results=[result("a/b", status)], complete=status != "not-run")
            for night, status in enumerate(results)
        ]
    )
    address = history.publish().as_uri() + "/index.html"
    page.visit(address)
    assert page.texts("h1") == [answer]
    for view in VIEWS:
        page.execute_script("location.hash = arguments[0]", f"#/{view}")
        page.settle()
        assert page.texts("[role=alert]") == []


def test_one_slow_night_is_no_all_clear(page, history):
    history.add(*[report(night, [measurement(1e-3 if night < 10 else 2e-3)]) for night in range(11)])
    page.visit(history.publish().as_uri() + "/index.html")
    assert page.texts("h1, .news") == ["Last night may have broken something", "1 unconfirmed rise"]


def test_a_rise_under_load_is_inconclusive(page, history):
    busy = measurement(2e-3, clock="host", conditions={"other_load": 0.6})
    history.add(*[report(night, [measurement(1e-3) if night < 10 else busy]) for night in range(13)])
    page.visit(history.publish().as_uri() + "/index.html")
    assert page.texts("h1, .news") == ["Last night is inconclusive", "1 inconclusive rise"]
    assert SCAN in page.texts(".card")[0]
    page.follow("Changes")
    choose(page, "state", "inconclusive")
    assert len(page.texts(".card")) == 1


@pytest.mark.parametrize(
    ("nights", "answer"),
    [([10, 11, 12], f"A regression from {date(10)} is now confirmed"), ([10, 10, 10], "Last night broke something")],
)
def test_a_step_is_dated_and_has_its_command(page, history, nights, answer):
    before = [report(night, [measurement(1e-3)], commit=f"c{night}") for night in range(10)]
    after = [report(night, [measurement(2e-3)], commit=MARKUP, seed=seed) for seed, night in enumerate(nights)]
    history.add(*before, *after)
    page.visit(history.publish().as_uri() + "/index.html")
    assert page.texts("h1") == [answer]
    words = shlex.split(page.one(".bisect pre").get_property("textContent"))
    assert words[:6] == ["gpuassay", "bisect", "--good", "c9", "--bad", MARKUP]
    assert words[6:] == ["--build", "$BUILD", "--device", "cuda:0", "--filter", SCAN]


def test_a_busy_night_is_no_all_clear(page, history):
    history.add(report(0, [measurement(1e-3, clock="host", conditions={"other_load": 0.5})]))
    page.visit(history.publish().as_uri() + "/index.html")
    assert page.texts("h1") == ["Last night was too busy for reliable times"]
    assert "50% of the cores during 1 of 1 timing on alpha cuda:0" in page.one(".verdict").text


def test_a_trend_starts_at_zero_at_least_and_has_its_dates_under_its_points(page, history):
    timed = [report(night, [measurement(1e-3 if night < 5 else 22e-3)]) for night in range(8)]
    checked = [report(night, results=[result("a/b")], started=f"{date(night)}T01:00:00Z") for night in range(8)]
    history.add(*timed, *checked)
    page.visit(history.publish().as_uri() + "/index.html#/trends")
    assert page.chart("chart.scales.y.min") == 0
    points = page.chart("chart.data.datasets[0].data.map((point) => point.x)")
    ticks = page.chart("chart.scales.x.ticks.map((tick) => [tick.value, tick.label])")
    assert ticks == [[point, date(night)] for night, point in enumerate(points)]


def test_from_a_regression_to_its_trend_and_its_run(page):
    page.show()
    page.follow(SCAN)
    assert page.texts("figure h2") == [f"{SCAN} cpp"]
    assert len(page.chart("chart.data.datasets[0].data")) == LAST + 1
    upper, lower = (page.chart(f"chart.data.datasets[{index}].data[0].y") for index in (2, 3))
    assert 1.01 < upper / lower < 1.04
    marks = page.chart("chart.config.plugins[0].marks")
    assert [(mark["x"], mark["text"][:2]) for mark in marks] == [(LAST - 2.5, "+3"), (LAST - 2.5, "cu")]
    choose(page, "range", "30 nights")
    assert page.chart("chart.scales.x.min") == 29.5
    page.follow(date(LAST - 2))
    assert "commit c57" in page.texts(".changed li")
    page.back()
    page.settle()
    assert page.texts("figure h2") == [f"{SCAN} cpp"]


def test_a_filter_is_part_of_the_link(page):
    page.show("trends")
    assert len(page.texts(".results tbody tr")) == 7
    page.one("input").send_keys("CUB 16777216")
    assert len(page.texts(".results tbody tr")) == 1
    page.visit(page.current_url)
    assert len(page.texts(".results tbody tr")) == 1
    choose(page, "device", "beta")
    assert page.texts(".results") == ["Nothing matches."]


def test_from_the_grid_to_the_findings(page):
    page.show("status")
    page.follow("Earlier")
    assert page.texts(".state-f[href]") == []
    page.follow("Later")
    page.one(f"a.state-f[title*='{date(LAST)}']").click()
    page.settle()
    assert page.one(".finding h3").get_property("textContent") == MARKUP
    assert "Blame: driver" in page.texts(".finding")[0]


def test_the_other_views(page):
    page.show()
    page.follow("Side by side")
    assert page.texts("figure td a") == ["alpha cuda:0", "alpha cuda:0", "beta cuda:0"]
    assert page.texts("figure td:nth-child(2)") == ["cpp", "cub", "cpp"]
    assert page.texts("figure small:not(.wide-only)") == [f"as of {date(LAST - 1)}"]
    page.follow("Throughput")
    lines = page.chart("Object.fromEntries(chart.data.datasets.map((set) => [set.label, set.data]))")
    assert [point["x"] for point in lines["cub"]] == [1 << 16, 1 << 20, 1 << 24]
    assert lines["cpp"][-1]["y"] / lines["copy limit"][-1]["y"] == pytest.approx(0.9, 0.03)
    page.follow("Memory")
    assert "8 MiB → 12 MiB" in page.texts(".steps")[0]
    assert page.chart("chart.scales.y.ticks.map((tick) => tick.label)") == ["0 B", "4 MiB", "8 MiB", "12 MiB", "16 MiB"]
    page.follow("Flaky")
    assert [row.split()[0] for row in page.texts("tbody tr")] == ["kernel/comes_and_goes"]
    page.follow("Changes")
    assert len(page.texts(".card")) == 2
    choose(page, "state", "acknowledged")
    assert page.texts(".card") == []


@pytest.mark.parametrize(("width", "scheme", "paper"), [(1280, "light", "255, 255, 255"), (360, "dark", "21, 25, 29")])
def test_each_view_fits_and_keeps_text_as_text(page, width, scheme, paper):
    page.emulate(width=width, scheme=scheme)
    for view in VIEWS:
        page.show(view)
        assert page.texts("[role=alert], img") == []
        assert page.execute_script("return document.documentElement.scrollWidth") <= width, view
        assert paper in page.one("body").value_of_css_property("background-color")


@pytest.mark.parametrize("view", ["nowhere", "trends?device=99", "runs?night=../x", "__proto__"])
def test_a_link_that_leads_nowhere(page, view):
    page.show(view)
    assert "no " in page.texts("[role=alert]")[0]


def test_from_a_web_server(page, site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.visit(f"http://127.0.0.1:{server.server_port}/site/")
        page.follow("Trends")
        server.shutdown()
    assert page.chart("chart.data.datasets.length") == 4


def test_writing_again_replaces_only_what_is_ours(history, gpuassay):
    history.add(report(0))
    (history.publish() / "notes.js").write_text("mine")
    history.file.unlink()
    history.add(report(1))
    assert site_data(history.publish(), "summary")["nights"] == [date(1)]
    assert [file.name for file in history.site.glob("gpuassay/data/night-*")] == [f"night-{date(1)}.js"]
    assert (history.site / "notes.js").exists()
    (history.site / "index.html").write_text("mine")
    run = gpuassay("dashboard", "--db", history.file, "--out", history.site)
    assert (run.status, (history.site / "index.html").read_text()) == (2, "mine")


def test_the_slow_card_among_like_ones_leads_the_first_screen(page, history):
    def of(host):
        share = 0.7 if host == "gamma" else 0.95
        return report(0, [measurement(1e-3 / share, "health/read", fraction_of_peak=share)], host=host)

    history.add(*map(of, ["alpha", "beta", "gamma"]))
    page.visit(f"{history.publish().as_uri()}/index.html#/")
    assert "1 slow device" in page.one(".verdict").text
    assert [row.split()[0] for row in page.texts("#peaks tbody tr")] == ["gamma", "alpha", "beta"]
    assert page.texts("#peaks .bad") == ["▼ 70%"]


def test_a_sweep_is_drawn_over_either_axis_and_on_a_roofline(page, history):
    from selenium.webdriver.support.ui import Select

    def setting(group, terms):
        details = {"axes": ["group", MARKUP], "choices": [str(group), str(terms)], "counts": {"FLOP": terms * 1e6}}
        limits = {"memory": 1e10, "float32": 1e11}
        return measurement(
            1e-3 + abs(group - 64) * 1e-5, f"a/b/{group}/{terms}", is_users=True, limits=limits, **details
        )

    history.add(report(0, [setting(group, terms) for group in (32, 64, 128) for terms in (1, 90)]))
    page.visit(f"{history.publish().as_uri()}/index.html#/sweeps")
    assert len(page.texts(".sweep polyline")) == 2
    Select(page.one(".sweep select")).select_by_index(1)
    assert page.texts(".sweep .legend span") == ["● group 32", "● group 64", "● group 128"]
    [best] = [row.split("\t") for row in page.texts(".sweep tbody tr") if "best" in row]
    assert best[1:7] == ["64", "90", "1 ms", "90 GFLOP/s", "8.39 GB/s", "90% of float32"]
    assert len(page.texts(".roofline circle")) == 6
