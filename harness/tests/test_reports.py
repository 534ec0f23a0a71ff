"""Text from drivers and users stays text in every report."""

import json
from html.parser import HTMLParser
from xml.etree import ElementTree

MARKUP = "</script><img src=x onerror=alert(1)>]]>&\"'"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.data = ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.tags and self.tags[-1][1].get("id") == "data":
            self.data += data


def test_hostile_text_stays_text(gpuassay):
    run = gpuassay.misbehave("text/*")
    message = run.results["text/hostile"]["message"]
    assert message.startswith(MARKUP)
    assert message.endswith("café")
    assert not set(run.out + message) & set("\x1b\x01\uffff")
    assert ElementTree.parse(gpuassay.out / "junit.xml").find(".//failure").text == message
    page = Page((gpuassay.out / "report.html").read_text(encoding="utf-8"))
    assert not [tag for tag, attributes in page.tags if "src" in attributes or tag == "img"]
    assert json.loads(page.data)["results"][0]["message"] == message


def test_junit_counts_each_kind_of_result(gpuassay):
    gpuassay.misbehave("crash/*", "--filter", "skipped/*", "--filter", "memory/leaked")
    [suite] = ElementTree.parse(gpuassay.out / "junit.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["7", "1", "1", "1"]
    assert len(suite.findall("testcase")) == 7


def test_a_report_says_what_ran(gpuassay):
    arguments = ["--filter", "memory/round_trip/1000", "--seed", 2**64 - 1]
    run = gpuassay.check(*arguments, GPUASSAY_COMMIT="abc123").report["run"]
    assert (run["seed"], run["commit"], run["complete"], run["shard"]) == (2**64 - 1, "abc123", True, "1/1")
    assert list(run["bindings"]) == ["cpp"]
    assert any("libOpenCL" in library for library in run["libraries"])
