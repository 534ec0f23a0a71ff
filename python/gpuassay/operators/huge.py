"""Operations on more than 2^32 elements, and through strides of more than 2^31 bytes.

The device makes its operand from two short lines, and the host knows each element by its place. Only bands of a result
are read: at its ends, where offsets pass 2^31 and 2^32, and a comb across all of it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Host, Shape
from gpuassay.errors import NoRoom, Unsupported
from gpuassay.harness.case import Case
from gpuassay.operators import reference, text
from gpuassay.operators.entry import Entry
from gpuassay.operators.judgement import Expectation, calling
from gpuassay.reproducers.reduction import Witness
from gpuassay.reproducers.specimen import Broken, Claim, Failure

DTYPE = "uint8"
# So many elements are read at a time, unless one row has more.
_BAND, _COMB = 1 << 12, 1 << 20


@dataclass(frozen=True)
class Extents:
    """Those of the square from which each operand is made, and the offsets at which integers overflow."""

    rows: int = 65602
    columns: int = 65540
    limits: tuple[int, ...] = (1 << 31, 1 << 32)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.rows * self.columns

    def making(self) -> list[str]:
        """The statements that make the square as `a`."""
        return [
            f"a = (np.arange({self.rows}) % 11).astype('uint8').reshape(-1, 1)",
            f"b = (np.arange({self.columns}) % 13).astype('uint8').reshape(1, -1)",
            "a = upload(a) + upload(b)",
        ]

    def at(self, places: Host) -> Host:
        """The square's elements at these flat places."""
        return np.asarray(places // self.columns % 11 + places % self.columns % 13, np.uint8)

    def sums(self, places: Host) -> Host:
        """The sum of all elements up to each of these places, modulo 256."""
        rows, columns = np.divmod(places, self.columns)
        down, across = (
            np.cumsum([0, *np.arange(count) % period]) for count, period in ((self.rows, 11), (self.columns, 13))
        )
        before = down[rows] * self.columns + rows * across[-1]
        return np.asarray((before + rows % 11 * (columns + 1) + across[columns + 1]) % 256, np.uint8)

    def views(self) -> dict[str, tuple[str, Shape, Shape]]:
        """For each layout, the operand's text, its shape, and its strides in the square."""
        size, rows, columns, step = self.size, self.rows, self.columns, (self.rows - 1) // 2
        return {
            "huge_line": ("reshape(a, (-1,))", (size,), (1,)),
            "huge_square": ("a", (rows, columns), (columns, 1)),
            "huge_tall": ("reshape(a, (-1, 4))", (size // 4, 4), (4, 1)),
            "huge_wide": ("reshape(a, (4, -1))", (4, size // 4), (size // 4, 1)),
            "huge_transposed": ("permute_dims(a, (1, 0))", (columns, rows), (1, columns)),
            "huge_stride": (f"a[::{step}, :]", (3, columns), (step * columns, 1)),
        }


@dataclass(frozen=True)
class Row:
    """In its text `a` is the operand, and N the number of its elements."""

    kind: str
    label: str
    text: str
    layouts: str
    along: int | None = 0
    """The operand's axis, 0 or -1, whose parts give the same parts of the result. With None there is a formula."""
    formula: Callable[[Extents, Host], Any] | None = None
    """The result's elements at these places."""
    room: int = 3
    """How many times the operand's bytes it needs."""
    length: Callable[[int], int] = lambda size: size
    """With a formula, the result's length for the operand's."""
    ulps: float = 0

    @property
    def entry(self) -> Entry:
        """It as a row of the table."""
        name, _, form = self.label.partition("/")
        return Entry(self.kind, name, form or "plain", self.text, ulps=self.ulps)


def _whole(kind: str, label: str, code: str, value: Callable[[Extents], Any], **more: Any) -> Row:
    """A row with one element as its result."""
    *statements, last = code.split("; ")
    code = "; ".join([*statements, f"reshape({last}, (1,))"])
    return Row(kind, label, code, "line", None, lambda extents, _: [value(extents)], length=lambda _: 1, **more)


ANY, ROWS, COLUMNS = "line transposed stride", "square tall stride", "square wide stride"
_MARKED = "a = assigned(a, -3, 99); "

# fmt: off
ROWS_BY_LABEL = {row.label: row for row in [
    Row("arithmetic", "add/arrays", "a + a", ANY),
    Row("arithmetic", "add/in_place_scalar", "a += 3; a", ANY),
    Row("comparison", "less/scalar", "a < 9", ANY),
    Row("bitwise", "bitwise_xor/scalar", "a ^ 5", ANY),
    Row("math", "sqrt", "sqrt(astype(a, float16))", "line", room=6, ulps=4),
    Row("selection", "where", "where(a < 9, a + a, a)", ANY, room=5),
    Row("selection", "maximum", "maximum(a, a ^ 5)", "line", room=4),
    Row("reduction", "sum/axis", "sum(a, axis=1, dtype=T)", ROWS + " transposed"),
    Row("reduction", "sum/first_axis", "sum(a, axis=0, dtype=T)", COLUMNS, -1),
    Row("reduction", "max/axis", "max(a, axis=1)", ROWS),
    Row("reduction", "min/first_axis", "min(a, axis=0)", COLUMNS, -1),
    Row("reduction", "argmax/axis", "argmax(a, axis=1)", "square stride"),
    Row("reduction", "sort", "sort(a, axis=0)", "stride", -1),
    _whole("reduction", "sum", "sum(a, dtype=T)", lambda extents: extents.sums(np.array([extents.size - 1]))[0]),
    _whole("reduction", "max", _MARKED + "max(a)", lambda _: np.uint8(99)),
    _whole("reduction", "argmax", _MARKED + "argmax(a)", lambda extents: extents.size - 3),
    _whole("reduction", "any/one", _MARKED + "any(a > 50)", lambda _: True),
    Row("scan", "cumulative_sum", "cumulative_sum(a, dtype=T)", "line", None, Extents.sums, room=4),
    Row("scan", "cumulative_sum/axis", "cumulative_sum(a, axis=1, dtype=T)", ROWS, room=4),
    Row("scan", "cumulative_sum/first_axis", "cumulative_sum(a, axis=0, dtype=T)", COLUMNS, -1, room=4),
    Row("scan", "diff/axis", "diff(a, axis=1)", "square"),
    Row("product", "matmul", "astype(a, float16) @ tril(ones((4, 4), dtype=float16))", "tall", room=6),
    Row("constructor", "full", "full((N,), 7, dtype=T)", "line", None, lambda _, places: np.full(places.shape, 7)),
    Row("constructor", "arange", "arange(N, dtype=float32)", "line", None, lambda _, places: places.astype(np.float32),
        room=5, ulps=4),
    Row("conversion", "copy", "copy(a)", ANY),
    Row("conversion", "astype/int16", "astype(a, int16)", ANY, room=4),
    Row("indexing", "slice/steps", "copy(a[:, 1::2])", ROWS),
    Row("indexing", "assign/scalar", "assigned(a, at[:, 1:3], 99)", ROWS),
    Row("indexing", "take", "take(a, arange(4, dtype=int64) * (N // 3 - 1))", "line", None,
        lambda extents, places: extents.at(places * (extents.size // 3 - 1)), length=lambda _: 4),
    _whole("indexing", "nonzero", _MARKED + "nonzero(a > 50)[0]", lambda extents: extents.size - 3, room=4),
    Row("joining", "concat/axis", "concat([a[:, :1], a], axis=1)", ROWS),
    Row("joining", "concat/first_axis", "concat([a[:1, :], a], axis=0)", COLUMNS, -1),
    Row("shaping", "flip", "copy(flip(a, axis=1))", ROWS, room=4),
    Row("shaping", "roll", "roll(a, 1, axis=0)", COLUMNS, -1, room=4),
    Row("shaping", "reshape/flat", "reshape(permute_dims(reshape(a, (-1, 4)), (1, 0)), (-1,))", "line", None,
        lambda extents, places: extents.at(places % (extents.size // 4) * 4 + places // (extents.size // 4))),
]}
# fmt: on


def _bands(length: int, stride: int, each: int, limits: tuple[int, ...]) -> list[slice]:
    """Along an axis with this stride, each of whose places stands for so many elements."""
    width = max(_BAND // each, 2)
    starts = [0, length - width, *(limit // stride - width // 2 for limit in limits)]
    bands = [slice(start, start + width) for start in dict.fromkeys(starts) if 0 <= start <= length - width]
    step = max(length * each // _COMB, 1) | 1
    return [*bands, slice((length - 1) % step, length, step)]


@dataclass(frozen=True)
class HugeSample:
    """It is a reproducers.specimen.Specimen, which is as small as it can be."""

    label: str
    layout: str
    extents: Extents = Extents()

    def lines(self, claim: Claim | None) -> list[str]:
        """Its result stays on the device."""
        row, view = ROWS_BY_LABEL[self.label], self.extents.views()[self.layout][0]
        making = [*self.extents.making(), *[f"a = {view}"] * (view != "a")] * row.entry.uses("a")
        *statements, last = row.text.replace("=T", f"={DTYPE}").split("; ")
        numbers = [f"N = {self.extents.size}"] * row.entry.uses("N")
        return [*making, *numbers, *statements, f"result = {last}", *["finish()"] * (claim is None)]

    def _expected(self) -> Iterator[tuple[Any, Host]]:
        """Each key of the result that is read, with what NumPy gives there."""
        row, extents = ROWS_BY_LABEL[self.label], self.extents
        _, shape, strides = extents.views()[self.layout]
        if row.formula is not None:
            for band in _bands(row.length(extents.size), 1, 1, extents.limits):
                yield band, np.asarray(row.formula(extents, np.arange(band.start, band.stop, band.step)))
            return
        axis = row.along or 0
        for band in _bands(shape[axis], strides[axis], math.prod(shape) // shape[axis], extents.limits):
            indices = [range(extent) for extent in shape]
            indices[axis] = indices[axis][band]
            offsets = [one * stride for one, stride in zip(np.ix_(*map(np.array, indices)), strides, strict=True)]
            part = extents.at(np.asarray(sum(offsets)))
            yield (
                (band, ...) if axis == 0 else (..., band),
                text.evaluate(row.text, reference.function, {"a": part}, DTYPE),
            )

    def check(self, case: Case) -> None:
        """No library's documentation is taken to offer these sizes, so it may refuse them."""
        binding, row = case.binding, ROWS_BY_LABEL[self.label]
        if row.room * self.extents.size > 2 * case.device.max_allocation_bytes:
            raise NoRoom(f"{case.device.id} allows at most {case.device.max_allocation_bytes} bytes in one allocation")
        try:
            with calling(binding, row.text, is_declared=False):
                given = {"np": np, "upload": binding.upload, "finish": binding.finish}
                result = text.execute("\n".join(self.lines(None)), binding.function, given)["result"]
            for key, expected in self._expected():
                with calling(binding, "a band of the result", is_declared=False):
                    actual = np.asarray(binding.download(binding.index(result, key)))
                on_host = f"download(index(result, at[{text.key_text(key)}]))"
                try:
                    Expectation(row.entry, expected, expected).compare(actual, on_host)
                except Broken as error:
                    shape = self.extents.views()[self.layout][1]
                    subject = f"`{row.text}` with " + (
                        f"N = {shape[0]}" if row.entry.uses("N") else f"`a` of shape {shape}"
                    )
                    raise Broken(error.claim, error, f"{subject}: in [{text.key_text(key)}], ") from None
        except Exception as error:
            if not isinstance(error, Unsupported) and binding.is_out_of_memory(error):
                raise NoRoom(f"through this binding it needs more memory than is free: {error}") from None
            raise

    def smaller(self, failure: Failure) -> Iterator["HugeSample"]:
        """Its size is what it is about."""
        return iter(())

    def shape(self) -> str:
        """A row has none."""
        return ""

    def evidence(self) -> list[str]:
        """Its message says all."""
        return []


def check(label: str, case: Case) -> None:
    """One case."""
    case.forgo_digest()
    case.require(case.device.kind != "simulator", "the speed for so many elements")
    witness = Witness(case)
    if not witness.tries_candidate():
        sample = HugeSample(label, case.parameters["operands"])
        with witness.watching(sample):
            sample.check(case)
