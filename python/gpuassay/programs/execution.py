"""Running steps through a binding: one by one, with each result checked, or all at once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Call, Dtype, Host
from gpuassay.errors import Unsupported
from gpuassay.harness.case import Case
from gpuassay.operators import text
from gpuassay.operators.judgement import Expectation, calling
from gpuassay.programs.model import Effect, Model, Rules, Step
from gpuassay.reproducers.specimen import Broken


def compare(binding: Binding, expectation: Expectation, value: Any, name: str, subject: str) -> Dtype | None:
    """Gives the value's dtype, or nothing if it is a view that the binding cannot download."""
    is_on_host = isinstance(value, np.ndarray | np.generic | int | float)
    try:
        actual = np.asarray(value if is_on_host else binding.download(value))
    except Unsupported:
        return None
    try:
        expectation.compare(actual, f"np.asarray({name})" if is_on_host else f"download({name})")
    except Broken as error:
        raise Broken(replace(error.claim, subject=name), error, f"{subject}: ") from None
    return actual.dtype


def calls_of(model: Model, step: Step) -> list[Call]:
    """The cases of the table that a step is like, one for each of its layouts."""
    leader = next(letter for letter in "abm" if letter in step.operands)
    dtype = model.values[step.operands[leader]].dtype
    return [Call(step.entry.name, step.entry.form, dtype, layout) for layout in model.layouts(step)]


class Stepwise:
    """A program that runs as it is given."""

    def __init__(self, case: Case, rules: Rules) -> None:
        self._case = case
        self._binding = case.binding
        self.model = Model(rules)
        self._arrays: dict[str, Any] = {}

    def _array(self, name: str) -> Any:
        """An input is uploaded when it is first used."""
        if name not in self._arrays:
            self._arrays[name] = self._binding.upload(self.model.values[name].copy())
        return self._arrays[name]

    def take(self, step: Step, predicted: Expectation) -> Step:
        """Gives the step with what running it has shown. One that is not declared may raise Unsupported."""
        binding, entry, calls = self._binding, step.entry, calls_of(self.model, step)
        dtypes = [predicted.usual.dtype, *(self.model.values[name].dtype for name in step.operands.values())]
        self._case.require(self._case.device.float64 or np.dtype(np.float64) not in dtypes, "float64")
        is_declared = all(entry.is_declared(binding, call) for call in calls)
        with calling(binding, entry.text, is_declared):
            operands = {letter: self._array(name) for letter, name in step.operands.items()}
            result = text.execute(
                step.statement(), binding.function, {step.operands[one]: operands[one] for one in operands}
            )
            value = result[step.target]
            # Without the binding's operator, Python compares identities.
            is_by_python = isinstance(value, bool) and predicted.usual.ndim > 0
            # Nor does it write in place.
            is_by_python |= step.effect is Effect.WRITE and self.model.rules.has_aliases and value is not operands["a"]
            if is_by_python and not is_declared:
                raise Unsupported(f"`{entry.text}` does not reach {type(binding).__name__}")
            is_typed = is_declared and not isinstance(value, int | float)
            promised = binding.result_type(calls[0], predicted.usual.dtype) if is_typed else None
            # A lazy library raises its errors only now.
            dtype = compare(binding, replace(predicted, promised=promised), value, step.target, f"`{entry.text}`")
        is_dense = calls[0].layout == "c_order"
        step = replace(step, dtype=dtype or predicted.usual.dtype, is_declared=is_declared, is_dense=is_dense)
        self.model.commit(step, predicted)
        self._arrays[step.target] = value
        if step.effect is Effect.WRITE:
            self.check_values(self.model.aliases(step.target), f"after `{step.statement()}`")
        return step

    def check_values(self, names: Sequence[str], when: str) -> None:
        """Those that are on the device must be as the model has them."""
        for name in filter(self._arrays.__contains__, names):
            compare(self._binding, self.model.expectation(name), self._arrays[name], name, f"`{name}` {when}")


def run_whole(
    binding: Binding, definition: str, inputs: Mapping[str, Host], is_compiled: bool
) -> tuple[Any, list[Any]]:
    """The results of the function `program`, and its arguments afterwards."""
    function = text.execute(definition, binding.function, {})["program"]
    arguments = [binding.upload(host.copy()) for host in inputs.values()]
    return (binding.compiled(function) if is_compiled else function)(*arguments), arguments


def require_compiler(binding: Binding) -> None:
    """A compiler that fails on any function lacks something of this machine's, such as a compiler of C++."""
    with calling(binding, "compiling a + a", is_declared=False):
        run_whole(binding, "def program(a):\n    return (a + a,)", {"a": np.ones(4, np.float32)}, is_compiled=True)
