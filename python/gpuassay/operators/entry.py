"""What an entry of the table of operations says, and the cases that follow from it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpuassay.bindings.protocol import Binding, Call, Shape

SIGNED = ["int8", "int16", "int32", "int64"]
TYPES = ["bool", *SIGNED, *("u" + name for name in SIGNED), "float16", "float32", "float64", "complex64", "complex128"]

USUAL_SHAPE = (4, 3, 6)

DECLARED_AS = {"fractions": "special", "near_zero": "special", "edges": "long"}
"""The layouts that only choose other values, each with the one that an adapter declares for it."""


@dataclass(frozen=True)
class Domain:
    """The values of one operand. An unsigned type leaves out the negative ones."""

    low: float = -8
    high: float = 8
    width: float = 0
    """If set, integers instead use this part of their type's bits, less two for signed ones so that sums fit."""
    whole: bool = False
    """Floats are whole numbers, so that sums are exact in any order."""
    nonzero: bool = False
    ties: bool = False
    """Some elements equal those of the other operands, and the scalars."""
    distinct: bool = False
    """No two elements are equal. They count up from 0, in a random order."""
    outlier: float | None = None
    """The last element has this value. A binding that ignores an offset or a step, or drops a tail, never reads it."""
    finite: bool = False
    """Its special values have no infinity, for which libraries may differ."""
    shape: Shape | None = None
    """If set, the operand has this shape whatever the others have."""
    type: str = ""
    """If set, the operand has this dtype whatever the case has."""


@dataclass(frozen=True)
class Entry:
    """One way to call an operation. NumPy's result for the same text is the reference.

    The text is Python that ends in an expression. Its functions have the names of the Array API standard, or else
    NumPy's or C's. These letters are its operands:

    a, b, c  arrays of the case's dtype, which is T     o  an array of another dtype of the same kind
    m        an array of bools                          i  an array of indices
    s        each of some Python numbers                t  the same as NumPy scalars of the case's dtype
    h        a NumPy array that stays on the host
    """

    kind: str
    name: str
    form: str
    text: str
    types: str = "iufc"
    """The kinds of dtype that it takes, in NumPy's letters."""
    domain: Domain = Domain()
    domains: Mapping[str, Domain] = field(default_factory=dict)
    """For the operands whose domain is another."""
    ulps: float = 0
    """The error that a float result may have. The `math` cases hold the driver to closer limits."""
    floor: float = 0
    """The error of a result that is smaller than this is measured as if it were this large."""
    special: str = ""
    """The kinds of dtype for whose special values the result is defined."""
    shape: Shape | None = None
    """If it is not set, the operands may have any shape."""
    without: str = ""
    """The layouts for which its result is not defined."""
    edge: tuple[float, float] | None = None
    """For a reduction: a value, and another that decides the result from wherever it stands alone among those."""
    is_optional: bool = False
    """It asks for more than its operation's other rows, so only a pattern that is its whole label declares it."""
    is_customary: bool = True
    """If not, a library may give another result, so the row is tried only if it is declared."""
    every_family: bool = False
    """Whether the quick tier has it for each family of dtypes, since bindings tend to have code for each."""

    @cached_property
    def arrays(self) -> list[str]:
        """The operands that are arrays on the device."""
        return [letter for letter in "miabco" if self.uses(letter)]

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def uses(self, letter: str) -> bool:
        """Whether the text has this operand."""
        return letter in self._words

    @property
    def is_elementwise(self) -> bool:
        """Whether its operands are broadcast against each other."""
        return self.kind in ("arithmetic", "comparison", "bitwise", "math", "selection")

    @property
    def changes_a(self) -> bool:
        """Whether it writes to `a`, and gives that."""
        return self.text.endswith("; a") or self.text.startswith(("assigned(a,", "filled(a,", "loaded(a,"))

    def is_among(self, patterns: str) -> bool:
        """As Call.is_among."""
        return Call(self.name, self.form, np.dtype(np.float32), "c_order").is_among(patterns)

    def is_declared(self, binding: Binding, call: Call) -> bool:
        """Whether an error in this call of it is a failure."""
        is_named = not self.is_optional or f"{self.name}/{self.form}" in " ".join(binding.documented.values()).split()
        return is_named and binding.declares(call)

    def domain_of(self, letter: str) -> Domain:
        """An operand's domain. A scalar has that of the operand whose place it takes."""
        if letter in "st":
            letter = "b" if self.form != "reflected" else "a"
        elif self.form == "reflected":
            letter = "b"
        domain = self.domains.get("b" if letter in "oh" else letter, self.domain)
        return replace(domain, type="bool") if letter == "m" else domain

    @cached_property
    def dtypes(self) -> list[str]:
        """Its dtypes, with the most usual one first."""
        taken = [name for name in TYPES if np.dtype(name).kind in self.types]
        return sorted(taken, key=lambda name: (name != "float32", name != "int32", name != "complex64"))

    @cached_property
    def layouts(self) -> list[str]:
        """The ways in which its operands can be laid out, beside C order and special values."""
        if not self.arrays:
            return []
        names = ["offset", "steps", "reversed", "empty"]
        axes = len(self.shape or USUAL_SHAPE)
        names += ["fortran"] * (axes > 1) + ["mixed_orders"] * (axes > 1 and len(self.arrays) > 1)
        names += ["permuted"] * (axes > 2 and len(self.arrays) == 1)
        last = self.arrays[-1]
        names += ["broadcast"] * (not self.domain_of(last).distinct and not (last == "a" and self.changes_a))
        if self.shape is None:
            names += ["0d", "long"]
            if self.is_elementwise and len(self.arrays) > 1:
                names += ["0d_last"] + ["0d_first"] * (not self.changes_a)
        return [name for name in names if name not in self.without.split()]

    def value_layouts(self, dtype: str) -> list[str]:
        """The sets of values that it is tried with in a dtype, beside its usual ones."""
        kind = np.dtype(dtype).kind
        domains = [self.domain_of(letter) for letter in self.arrays]
        is_whole = any(domain.whole or domain.outlier for domain in domains)
        is_plain = self.is_elementwise and self.form in ("arrays", "plain")
        applies = {
            "special": kind in self.special,
            "fractions": dtype in ("float32", "float64") and is_whole,
            "near_zero": kind == "f" and is_plain and not is_whole and self.domain.low <= 1,
            "edges": self.edge is not None,
        }
        return [name for name, holds in applies.items() if holds]
