#!/usr/bin/python3
"""ci/command_line_page.py PROGRAM prints docs/command-line.md, from the help of a built gpuassay and its commands."""

import argparse
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

OPENING = """\
# The command line

`ci/command_line_page.py` makes this page from `gpuassay --help` and the help of each command. Defaults are in
parentheses. [Checking a machine](checking.md#what-the-results-mean) explains the statuses of cases and of the command.
"""
HEADING = re.compile(r"(Options|Positionals|Subcommands):", re.IGNORECASE)
# What CLI11 adds to an option's name.
CONSTRAINT = re.compile(r" (REQUIRED|(?:Needs|Excludes): .*)$")


@dataclass
class Entry:
    """An option, a positional argument or a command."""

    name: str
    meaning: str


@dataclass
class Help:
    """What one command says of itself."""

    usage: str = ""
    paragraphs: list[str] = field(default_factory=list)
    arguments: list[Entry] = field(default_factory=list)
    commands: list[Entry] = field(default_factory=list)


def parse(text: str) -> Help:
    """An entry's meaning follows its name after a gap, or on lines of its own if the name is long."""
    found = Help()
    entries = found.arguments
    for line in filter(str.strip, text.splitlines()):
        if line.startswith("Usage: "):
            found.usage = line.removeprefix("Usage: ").strip()
        elif heading := HEADING.fullmatch(line):
            entries = found.commands if heading[1].lower() == "subcommands" else found.arguments
        elif line.startswith("   "):
            entries[-1].meaning = f"{entries[-1].meaning} {line.strip()}".strip()
        elif line.startswith("  "):
            # A name that just fills its column has a gap of one space.
            name, _, meaning = re.sub(r"(?<=: )(--\S+) (?=[A-Z][a-z]+ )", r"\1  ", line.strip()).partition("  ")
            entries.append(Entry(name, meaning.strip()))
        else:
            found.paragraphs.append(line)
    return found


def as_code(text: str) -> str:
    """Marks up the flags and quoted patterns in a sentence, whose stars and dashes Markdown might change."""
    return re.sub(r"(?<![\w-])--[\w=-]+|(?<!\w)'[^' ]+'", r"`\g<0>`", text)


def row(entry: Entry) -> str:
    name, meaning = entry.name, entry.meaning
    if constraint := CONSTRAINT.search(name):
        name = name[: constraint.start()]
        meaning += ". " + constraint[1].replace(":", "").capitalize()
    cells = (f"`{name}`", as_code(meaning))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def table(title: str, entries: list[Entry]) -> str:
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *map(row, entries)])


def describe(program: Path, words: list[str], parents_footer: list[str]) -> Iterator[str]:
    """The paragraphs for the command that the words name, and for those under it."""
    found = parse(subprocess.check_output([program, *words, "--help"], text=True))
    summary, *footer = found.paragraphs
    yield f"## {' '.join(words) or 'gpuassay'}"
    yield as_code(summary).removesuffix(".") + "."
    yield f"```text\n{found.usage}\n```"
    # Every command has --help, so only the first table lists it.
    arguments = [entry for entry in found.arguments if not words or "--help" not in entry.name]
    if arguments:
        yield table("Argument", arguments)
    if found.commands:
        yield table("Command", found.commands)
    # A command that has no footer of its own inherits one.
    if footer != parents_footer:
        yield from map(as_code, footer)
    for command in found.commands:
        yield from describe(program, [*words, command.name], footer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="such as build/bin/gpuassay")
    paragraphs = describe(parser.parse_args().program, words=[], parents_footer=[])
    print(OPENING)
    print("\n\n".join(paragraphs))


if __name__ == "__main__":
    main()
