"""Timing work through a binding, on the host's clock, by the rules of the C++ benchmarks."""

import contextlib
import math
import os
import statistics
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any, Literal

import numpy as np

from gpuassay.bindings.protocol import Host
from gpuassay.bindings.source import shipped
from gpuassay.errors import ArgumentError, Unsupported
from gpuassay.harness.case import Case
from gpuassay.harness.catalogue import Instance
from gpuassay.harness.expect import Output
from gpuassay.harness.grid import Parameters
from gpuassay.harness.inputs import Inputs
from gpuassay.harness.sampling import estimate, rule_for, sample, turn_rule
from gpuassay.harness.session import DeviceSession

_BATCH_SECONDS = 1e-3
_LONGEST_BATCH = 1000
_LINE_BYTES = 64
_STREAMS = 4
_ITEMS_PER_CORE = 4
_MOST_LINES = 1024


class Benchmark(Case):
    """A case that can time work. With a size, its need must cover two arrays, whose fastest copy is timed first."""

    def __init__(self, session: DeviceSession, instance: Instance, parameters: Parameters) -> None:
        super().__init__(session, instance, parameters)
        self._is_hot = parameters.get("mode") == "hot"
        self._copy_speed = 0.0
        # Work that is timed in turns is rated by the other side.
        is_rated = "n" in parameters and not session.plan.turn_seconds
        # A binding whose arrays are immutable has no such copy.
        with contextlib.suppress(Unsupported):
            self._copy_speed = self._measure_copy() if is_rated else 0

    def copying(self, host: Host, to: Output) -> Callable[[], None]:
        """Uploads `host`, and gives the binding's most direct way to copy that to `to` on the device."""
        binding = self.binding
        if to.buffer is None:
            array = self.upload(host)
            return lambda: binding.assign(to.array, array)
        source = binding.buffer_from(host.view(np.uint8))
        return lambda: binding.copy_bytes(to.buffer, 0, source, 0, host.nbytes)

    def _copying_in_parts(self, host: Host, to: Output, bypasses: int) -> Callable[[], None]:
        """The same by the kernel that the C++ benchmarks have for a CPU, shared out as they do."""
        self.require(self.device.kind == "cpu" and self.device.id.startswith("opencl:"), "a processor's threads")
        kernel = self.binding.kernel(self.session.program(shipped("copy.cl")), "copy_parts")
        most = host.nbytes // (_LINE_BYTES * _STREAMS * _ITEMS_PER_CORE * (os.cpu_count() or 1))
        lines = min(1 << max(most.bit_length() - 1, 0), _MOST_LINES)
        items = math.ceil(host.nbytes / (_LINE_BYTES * _STREAMS * lines))
        arguments = (to.as_argument(), self.upload(host), np.int64(host.size), np.int64(lines), np.int32(bypasses))
        return lambda: self.binding.launch(kernel, (items,), *arguments, local=(1,))

    def _measure_copy(self) -> float:
        words = max(self.parameters.array_bytes() // 8, 1)
        key = (words, self._is_hot)
        if key not in self.session.copy_speeds:
            host = Inputs(self.session.plan.seed, "copy").words(words)
            to = self.output(np.uint64, words)

            def speed_of(copy: Callable[[], None]) -> float:
                samples, _ = self._sample(copy, to.spoil)
                self.expect_equal(to, host)
                return 2 * host.nbytes / statistics.median(samples)

            speeds = [speed_of(self.copying(host, to))]
            with contextlib.suppress(Unsupported):
                speeds += [speed_of(self._copying_in_parts(host, to, bypasses)) for bypasses in (0, 1)]
            self.session.copy_speeds[key] = max(speeds)
        return self.session.copy_speeds[key]

    def _sample_in_turns(self, take: Callable[[], float]) -> tuple[list[float], dict[str, Any]]:
        rule = turn_rule(self.session.plan.turn_seconds)
        samples: list[float] = []
        turns = []
        while self.session.await_turn():
            # The load is left out, since it would be that of the other side.
            turn, _ = sample(rule, take)
            samples += turn
            turns.append(statistics.median(turn))
        return samples, {"conditions": {}, "turns": turns}

    def _sample(
        self, run: Callable[[], object], spoil: Callable[[], object] | None
    ) -> tuple[list[float], dict[str, Any]]:
        """The samples, and the fields of a measurement that say how they were taken."""
        finish = self.binding.finish

        def take(batch: int = 1) -> float:
            start = perf_counter()
            for _ in range(batch):
                run()
            finish()
            return (perf_counter() - start) / batch

        # The first run builds kernels and fills the pool.
        take()
        batch = 1
        # A single run's time is mostly the wait at its end, so the length of a batch is found in steps.
        for _ in range(3 * self._is_hot):
            batch = min(max(int(_BATCH_SECONDS / take(batch)), 2), _LONGEST_BATCH)
        if spoil is not None:
            spoil()
            finish()
        if self.session.plan.turn_seconds:
            return self._sample_in_turns(lambda: take(batch))
        tier = "quick" if self.session.plan.is_pooled else self.session.plan.tier
        rule = rule_for("simulator" if self.device.kind == "simulator" else tier)
        samples, conditions = sample(rule, lambda: take(batch))
        return samples, {"conditions": conditions}

    def measure(
        self,
        nbytes: int,
        run: Callable[[], object],
        verify: Callable[[], object] | None = None,
        spoil: Callable[[], object] | None = None,
        *,
        items: float = 0,
        flops: float = 0,
        counts: Mapping[str, float] | None = None,
        traffic: Literal["none", "read", "write", "copy", "upload", "download"] = "none",
    ) -> None:
        """Samples the time of `run`, which reads and writes `nbytes`, and records it once `verify` has passed.

        `spoil` poisons the warm-up's result, so that `verify` sees a timed run's. One run deals with so many `items`,
        makes `flops` floating-point operations, and does so many of whatever else `counts` has a unit for. Work that
        only moves bytes says how in `traffic`, and is then held beside the limit for that.
        """
        if verify is None:
            raise ArgumentError("measure() was given no verify, and a time counts only with a checked result")
        self.is_timing = True
        with self.checks.timing():
            samples, circumstances = self._sample(run, spoil)
        self.is_timing = False
        amounts = {"item": items, "FLOP": flops, **(counts or {})}
        peak_bytes = self.session.usage()[0]
        verify()
        median, low, high = estimate(samples)
        definition = self.instance.definition
        fraction = nbytes / median / self._copy_speed if self._copy_speed else 0
        measurement: dict[str, Any] = {
            "record": "measurement",
            # The name gives the size that was really run.
            "name": "/".join([definition.group, definition.name, *self.parameters.values()]),
            "clock": "host",
            "mode": "hot" if self._is_hot else "warm",
            "bytes": nbytes,
            "seconds": median,
            "seconds_low": low,
            "seconds_high": high,
            "bytes_per_second": nbytes / median,
            # If a copy is faster than the one that was measured before, then it is the fastest.
            "fraction_of_copy": min(fraction, 1) if traffic == "copy" else fraction,
            "traffic": traffic,
            "samples": samples,
            "peak_bytes": peak_bytes,
            **circumstances,
            "counts": {unit: float(amount) for unit, amount in amounts.items() if amount > 0},
            "axes": list(self.parameters),
            "choices": list(self.parameters.values()),
        }
        self.figures.append(measurement)

    def measure_into(self, out: Output, expected: Host, nbytes: int, run: Callable[[], object], **counted: Any) -> None:
        """The same for work that must leave `expected` in `out`."""
        self.measure(nbytes, run, lambda: self.expect_equal(out, expected), out.spoil, **counted)
