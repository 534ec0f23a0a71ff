"""What the body of a twin has at hand."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpuassay.bindings.protocol import Dtype, Host, Order, Shape
from gpuassay.bindings.refusals import may_refuse
from gpuassay.errors import ArgumentError, Unsupported
from gpuassay.harness import rules
from gpuassay.harness.catalogue import Instance
from gpuassay.harness.checks import Checks
from gpuassay.harness.digest import Digest, bytes_of
from gpuassay.harness.expect import POISON, Mismatch, Output, compare_exactly, compare_within
from gpuassay.harness.fences import Fences
from gpuassay.harness.grid import Parameters
from gpuassay.harness.inputs import Inputs
from gpuassay.harness.session import DeviceSession

if TYPE_CHECKING:
    import gpuassay


class Case:
    """One run of a twin. The harness has checked that its declared memory is there, and looks for leaks afterwards.

    An Unsupported error makes it `unsupported`.
    """

    def __init__(self, session: DeviceSession, instance: Instance, parameters: Parameters) -> None:
        self.session = session
        self.instance = instance
        self.parameters = parameters
        self.binding = session.binding
        self.device = session.device
        self.is_own = session.is_own
        self.inputs = Inputs(session.plan.seed, instance.measures or instance.name)
        self.fences = Fences()
        self.checks = Checks(instance.definition.place[0], session.adapter)
        self.forgoes_checks = False
        self.has_kernel = False
        self.is_timing = False
        self.remarks: list[str] = []
        """For the message of a pass."""
        self.shortfall = ""
        """How it fell short of something that its binding does not promise."""
        self.figures: list[dict[str, Any]] = []
        # What the others check depends on the memory that is free, or on what was timed before.
        self.digest = None if instance.is_exclusive else Digest()

    def number(self, axis: str) -> int:
        """A parameter that is a whole number."""
        return int(self.parameters[axis])

    def real_number(self, axis: str) -> float:
        """A parameter that is any number."""
        return float(self.parameters[axis])

    @property
    def size(self) -> int:
        """The parameter `n`."""
        return self.number("n")

    @property
    def dtype(self) -> Dtype:
        """The parameter `type`."""
        return np.dtype(self.parameters["type"])

    @property
    def context(self) -> "gpuassay.Context":
        """gpuassay's own context. Through any other binding, asking for it ends the case as unsupported."""
        return self.session.native.context

    def require(self, has: bool, feature: str) -> None:
        """Ends the case as unsupported unless the device `has` a feature."""
        if not has:
            raise Unsupported(f"{self.device.id} lacks {feature}")

    def require_promise(self, promise: str) -> None:
        """Ends the case as unsupported unless the binding's documentation makes this promise."""
        if promise not in self.binding.promises:
            raise Unsupported(f"{type(self.binding).__name__} makes no promise about {promise}")

    @contextlib.contextmanager
    def trying(self, promise: str) -> Iterator[None]:
        """Without this promise, an error inside makes the case unsupported, and wrong data gives a note."""
        if promise in self.binding.promises:
            yield
            return
        with may_refuse(self.binding, f"{promise}, of which {type(self.binding).__name__} makes no promise,"):
            try:
                yield
            except Mismatch as error:
                self.shortfall = f"with {promise}, {error}"
                self.forgo_digest()

    def forgo_digest(self) -> None:
        """Says that this run checks other data than the C++ case does."""
        self.digest = None

    def forgo_checks(self) -> None:
        """Says that the case means to check or measure nothing, or checks in a way that the harness cannot see."""
        self.forgoes_checks = True

    def forgo_comparison(self, output: Output) -> None:
        """Says that the case means not to compare this output. Its guards are still checked."""
        if not isinstance(output, Output):
            raise ArgumentError(f"forgo_comparison() takes what output() gave, not a {type(output).__name__}")
        output.was_read = True

    def upload(self, host: Host) -> Any:
        """The binding's array with a copy of `host`."""
        self.fences.release()
        return self.binding.upload(host)

    def output(self, dtype: DTypeLike, shape: int | Shape, order: Order = "C") -> Output:
        """A poisoned and fenced array. Its guards are always checked, and if nothing compares it the case fails."""
        self.fences.release()
        made = Output(self.binding, np.dtype(dtype), shape if isinstance(shape, tuple) else (shape,), order)
        if not self.is_timing and np.prod(shape) > 0:
            self.fences.add(made)
        return made

    def kernel(self, source: str, name: str) -> Any:
        """A kernel of `source`, which is built only once for all of a worker's twins."""
        self.has_kernel = True
        return self.binding.kernel(self.session.program(source), name)

    def launch(self, source: str, name: str, size: int | Shape, *arguments: Any, local: Shape | None = None) -> None:
        """Enqueues that kernel. Give each number as a NumPy scalar of its parameter's type."""
        plain = (argument.as_argument() if isinstance(argument, Output) else argument for argument in arguments)
        self.binding.launch(
            self.kernel(source, name), size if isinstance(size, tuple) else (size,), *plain, local=local
        )

    def download(self, actual: Any) -> Host:
        """The elements of an array or an Output, whose guards are checked. Host data is given as it is."""
        if isinstance(actual, Output):
            actual.was_read = True
            actual.expect_guards()
            return np.asarray(self.binding.download(actual.array))
        self.fences.note_comparison(actual)
        return np.asarray(actual if isinstance(actual, np.ndarray | np.generic) else self.binding.download(actual))

    def expect_equal(self, actual: Any, expected: Host | np.generic) -> None:
        """The dtype, the shape and every bit must be equal."""
        self.checks.has_compared = True
        compare_exactly(self.download(actual), np.asarray(expected))
        if self.digest is not None:
            self.digest.add(np.asarray(expected))

    def expect_bytes(self, buffer: Any, expected: Host, offset: int = 0) -> None:
        """A buffer must hold the bytes of `expected`, in C order, from `offset` on."""
        actual = np.full(expected.nbytes, POISON, np.uint8)
        self.binding.read(buffer, actual, offset)
        self.expect_equal(actual, bytes_of(expected))

    def expect_near(
        self, actual: Any, dtype: DTypeLike, exact: Host, bound: ArrayLike = 0, *, ulps: float = 0, relative: float = 0
    ) -> None:
        """The result must be of `dtype`, with every element near the exact value.

        It may be off by the largest of its bound, so many units in its last place, and that share of the exact value.
        An infinity matches only itself or a value that overflows to it, and a NaN only a NaN.
        """
        self.checks.has_compared = True
        compare_within(self.download(actual), np.dtype(dtype), exact, bound, ulps, relative)

    def probe_limit(self) -> int:
        """The most memory that a case may probe: within the budget, and harmless to a host that the device shares."""
        return rules.probe_limit(self.session.limits)

    def report_headroom(self, reported_bytes: int, tried_bytes: int, usable_bytes: int) -> None:
        """Reports how much memory could really be used of what was tried, beside what the device says that it has."""
        limited_by = rules.limited_by(self.session.limits, reported_bytes, tried_bytes, usable_bytes)
        figures = {"reported_bytes": reported_bytes, "usable_bytes": usable_bytes, "limited_by": limited_by}
        self.figures.append({"record": "headroom", "name": self.instance.name, **figures})
