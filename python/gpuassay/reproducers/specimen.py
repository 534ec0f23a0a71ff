"""What a reduction works on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from gpuassay.harness.case import Case
from gpuassay.harness.expect import Mismatch


@dataclass(frozen=True)
class Claim:
    """What should hold once a specimen's lines have run, and did not."""

    aspect: str
    """What is wrong, such as "shape". A smaller form counts only if the same is wrong with it."""
    expression: str
    """In the table's words. Its value is on the host."""
    expected: Any
    bound: Any = 0
    place: int | None = None
    """The flat index of a wrong element."""
    subject: str = ""
    """The value that is wrong, by its specimen's name for it."""


class Broken(Mismatch):
    """A mismatch that says which claim it breaks."""

    def __init__(self, claim: Claim, said: Mismatch | str, prefix: str = "") -> None:
        super().__init__(f"{prefix}{said}")
        if isinstance(said, Mismatch):
            self.misses, self.largest_error, self.places = said.misses, said.largest_error, said.places
        self.claim = claim


class Specimen(Protocol):
    """Operations with their operands. It is a plain value, which passes between processes by pickle."""

    def check(self, case: Case) -> None:
        """Runs it through the case's binding. Raises Broken, or what the binding raised."""

    def smaller(self, failure: "Failure") -> Iterator["Specimen"]:
        """Forms whose results are as well defined, with the boldest first. It has no binding."""

    def lines(self, claim: Claim | None) -> list[str]:
        """Its statements in the table's words, with `upload`, `download`, `index`, `transpose` and `compiled`."""

    def shape(self) -> str:
        """For a generated program, the words for what it is made of."""

    def evidence(self) -> list[str]:
        """What its failure shows, in sentences for the finding."""


@dataclass(frozen=True)
class Failure:
    """How a specimen failed. With neither a claim nor an error, its worker died or hung."""

    specimen: Specimen
    claim: Claim | None = None
    error: str = ""
    """The type of what the library raised."""
    message: str = ""
    is_focused: bool = False
    """Listed defects account for other wrong elements of its case, so its values must keep their kind."""
