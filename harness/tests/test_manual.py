"""The manual's links lead somewhere, and its page on the command line is what the command says."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from conftest import SOURCE

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def without_code_blocks(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """As GitHub makes them. A heading that comes again gets a number."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links_of(page):
    prose = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    return re.findall(r"\]\(([^)\s]+)\)", prose)


def broken_links(page):
    for link in links_of(page):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The blame `program`\n```sh\n# comment\n```\n"
        "[good](#the-blame-program), `f[0](x)`, [no file](gone.md) and [no\nheading](page.md#comment)\n"
    )
    assert list(broken_links(page)) == ["gone.md", "page.md#comment"]


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    listed = {SOURCE / link for link in links_of(readme)}
    assert [page.name for page in others if page not in listed] == []


def test_the_page_on_the_command_line_is_up_to_date(gpuassay):
    if "Not in this build" in gpuassay("--help").out:
        pytest.skip("this build lacks some commands")
    page = subprocess.check_output([sys.executable, SOURCE / "ci/command_line_page.py", gpuassay.program], text=True)
    remedy = "run ci/command_line_page.py build/bin/gpuassay > docs/command-line.md"
    assert page == (SOURCE / "docs/command-line.md").read_text(), remedy
