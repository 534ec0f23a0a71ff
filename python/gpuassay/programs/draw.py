"""Drawing a program while it runs.

A step is drawn, allowed by the model, run and checked before the next is drawn. So a program has only what the library
takes, with the library's own dtypes. It is made of strands that share no value. Each strand has a few operations only,
since a compiler's bugs need the same ones to meet.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from gpuassay.bindings.protocol import Call, Dtype, Host, Shape
from gpuassay.errors import Unsupported
from gpuassay.harness.case import Case
from gpuassay.harness.expect import Mismatch
from gpuassay.harness.inputs import Inputs
from gpuassay.operators import operands
from gpuassay.operators.entry import USUAL_SHAPE, Entry
from gpuassay.programs import execution, moves
from gpuassay.programs.model import Effect, Rules, Step, Undefined, is_in_domain
from gpuassay.programs.moves import SHAPED_MOVES, Chance, Move
from gpuassay.programs.program import Mode, Program
from gpuassay.reproducers.reduction import Witness

FIRST_FULL, FIRST_HUNTED = 6, 10**9
"""The first numbers of the full tier and of --for."""


@dataclass(frozen=True)
class Policy:
    """Every figure that shapes a program. A name that is listed several times is so much likelier."""

    steps: int = 12
    """In a strand."""
    fused_strands: int = 9
    """Those of elementwise operations alone, for a library that has a compiler. One other has every kind."""
    keeps_to_layouts: bool = False
    """No step has a layout that the adapter does not declare."""
    fused_shape: Shape = (8, 32)
    dtypes: str = "int32 " * 6 + "float32 " * 3 + "int16 uint32 int64 " * 2 + "int8 uint8 uint16 uint64 float64"
    modifiers: str = "negate negate abs invert astype"
    has_modifier: float = 0.6
    """Compilers fold these operations of one operand into their neighbours, so many strands have one of them."""
    common: str = "add subtract multiply minimum maximum where"
    """These operations are `common_weight` times as likely as the rest. The functions that round count as one."""
    common_weight: int = 8
    shaped: str = "slice " * 4 + "transpose assign " * 3 + "index sum cumulative_sum " * 2 + " ".join(SHAPED_MOVES)
    operations: Sequence[int] = (1, 2, 2, 3, 5)
    """How many other elementwise ones a strand may have."""
    takes_latest: float = 0.8
    takes_unused: float = 0.3
    takes_again: float = 0.1
    """The chances that the first operand is the latest result, and that another is an unused or any earlier value."""
    broadcasts: float = 0.25
    writes: float = 0.4
    most_inputs: int = 5
    most_elements: int = 256


QUICK = Policy(steps=8, keeps_to_layouts=True)


class _Drawing:
    """One program."""

    def __init__(self, case: Case, witness: Witness, number: int) -> None:
        self.case, self._witness = case, witness
        self.policy = QUICK if number < FIRST_FULL else Policy()
        self.chance = Chance(Inputs(0, f"generated/array/{number}"))
        # The programs of the tiers must be the same whatever is listed.
        self._avoided = case.session.plan.avoid if number >= FIRST_HUNTED else ()
        self._rules = Rules.of(case.binding.promises)
        self.run = execution.Stepwise(case, self._rules)
        self._inputs: dict[str, Host] = {}
        self.steps: list[Step] = []

    def add_input(self, host: Host) -> str:
        """Gives its name."""
        name = f"x{len(self._inputs)}"
        self._inputs[name] = host
        self.run.model.add_input(name, host)
        return name

    def program(self, *more: Step) -> Program:
        """Its outputs are the results that no step uses, and the memory that is written."""
        steps = (*self.steps, *more)
        used = {name for step in steps for name in step.operands.values()}
        roots = self.run.model.roots
        written = [roots[step.target] for step in steps if step.effect is Effect.WRITE]
        outputs = dict.fromkeys([*(step.target for step in steps if step.target not in used), *written])
        return Program(
            self._rules, {name: one for name, one in self._inputs.items() if name in used}, steps, (*outputs,)
        )

    def _is_avoided(self, entry: Entry, call: Call) -> bool:
        # The table has each layout in only one dtype, and each dtype in only one layout.
        cases = [(call.dtype.name, call.layout), (call.dtype.name, "c_order"), (entry.dtypes[0], call.layout)]
        names = [
            f"operators/{call.name}/{call.form}/{dtype}/{layout}"
            for dtype, layout in cases[: 2 + (call.layout != "c_order")]
        ]
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._avoided)

    def take(self, step: Step) -> None:
        """Raises Undefined or Unsupported if the step is left out."""
        predicted = self.run.model.predict(step)
        calls = execution.calls_of(self.run.model, step)
        is_undeclared = any(call.layout not in self.case.binding.layouts for call in calls)
        if predicted.usual.size > self.policy.most_elements or (self.policy.keeps_to_layouts and is_undeclared):
            raise Undefined("the policy rules it out")
        if any(self._is_avoided(step.entry, call) for call in calls):
            raise Undefined("it would only show a listed defect again")
        with self._witness.watching(self.program(step) if self._witness.is_watching else None):
            self.steps.append(self.run.take(step, predicted))


class _Strand:
    """Steps on arrays of one dtype, and on what is made from those."""

    def __init__(self, drawing: _Drawing, is_fused: bool) -> None:
        self._drawing, self._is_fused = drawing, is_fused
        self._policy, self._chance, self._model = drawing.policy, drawing.chance, drawing.run.model
        self._dtype = np.dtype(self._chance.pick(self._policy.dtypes.split()))
        self._shape = self._policy.fused_shape if is_fused else USUAL_SHAPE
        self._bits = self._chance.pick([3, 6, 10, 4 * self._dtype.itemsize - 1, 8 * self._dtype.itemsize - 3])
        self._inputs: list[str] = []
        self._results: list[str] = []
        self._used: set[str] = set()
        self._names = [*dict.fromkeys(self._draw_name() for _ in range(9))][
            : self._chance.pick(self._policy.operations)
        ]
        self._names += [self._chance.pick(self._policy.modifiers.split())] * self._chance.hits(
            self._policy.has_modifier
        )
        self._names += [self._chance.pick(["less", "greater_equal", "equal"])] * ("where" in self._names)
        self._names += [self._chance.pick(self._policy.shaped.split()) for _ in range(0 if is_fused else 5)]

    def _draw_name(self) -> str:
        taken = {name: own for name, own in moves.elementwise_moves().items() if self._dtype.kind in own[0].entry.types}
        rounding = [name for name, own in taken.items() if own[0].entry.ulps]
        exact = [name for name in taken if name not in rounding]
        common = self._policy.common.split() * (self._policy.common_weight - 1)
        return self._chance.pick([*exact, *common, self._chance.pick(rounding)])

    def _draw_input(self, entry: Entry, letter: str, dtype: Dtype, shape: Shape) -> str:
        inputs = self._chance.inputs
        if dtype.kind == "f":
            most = 2 ** min(self._bits, 8)
            host = inputs.integers(dtype, shape, -most, most) / dtype.type(4)
        else:
            unused = max(8 * dtype.itemsize - self._bits - 1, 1)
            host = (
                inputs.values(dtype, shape) if dtype.kind == "b" else inputs.values(dtype, shape) >> dtype.type(unused)
            )
        if not is_in_domain(entry, letter, host):
            host = operands.draw_values(inputs, replace(entry.domain_of(letter), width=0), dtype, shape)
            host = np.trunc(host * 64) / dtype.type(64) if dtype.kind == "f" else host
        self._inputs.append(self._drawing.add_input(host))
        return self._inputs[-1]

    def _choose_operand(self, entry: Entry, letter: str, dtype: Dtype, shape: Shape, is_broadcast: bool) -> str:
        def fits(name: str) -> bool:
            value = self._model.values[name]
            pairs = zip(value.shape[::-1], shape[::-1], strict=False)
            is_stretched = is_broadcast and value.ndim <= len(shape) and all(own in (1, full) for own, full in pairs)
            return (
                value.dtype == dtype and (value.shape == shape or is_stretched) and is_in_domain(entry, letter, value)
            )

        results, inputs = [*filter(fits, self._results)], [*filter(fits, self._inputs)]
        unused = [name for name in results if name not in self._used]
        if unused and (dtype.kind == "b" or self._chance.hits(self._policy.takes_unused)):
            return self._chance.pick(unused)
        if results and self._chance.hits(self._policy.takes_again):
            return self._chance.pick(results)
        # One that was used just now would mostly be folded away.
        if len(inputs) >= self._policy.most_inputs or (inputs and self._chance.hits(self._policy.takes_again)):
            self._inputs.append(self._inputs.pop(self._inputs.index(inputs[0])))
            return inputs[0]
        if is_broadcast and self._chance.hits(self._policy.broadcasts):
            shape = tuple(self._chance.pick([1, extent]) for extent in shape[self._chance.below(len(shape)) :])
        return self._draw_input(entry, letter, dtype, shape)

    def _choose_first(self) -> str:
        results = [
            name for name in self._results if self._model.values[name].dtype.kind != "b" or self._chance.hits(0.2)
        ]
        if results and self._chance.hits(self._policy.takes_latest):
            return results[-1]
        if results and not self._is_fused:
            return self._chance.pick([*results, *self._inputs])
        return self._choose_operand(Entry("", "", "", "a"), "a", self._dtype, self._shape, is_broadcast=False)

    def _choose_move(self, name: str, first: Host) -> Move | None:
        if name in SHAPED_MOVES:
            choices = [SHAPED_MOVES[name](self._chance, first)]
        else:
            own = moves.elementwise_moves()[name]
            plain = [move for move in own if move.entry.form in ("arrays", "plain")]
            choices = [
                move for move in (*own, *plain * 2 * len(own)) if move.effect is Effect.NEW or not self._is_fused
            ]
            if not self._is_fused and self._chance.hits(self._policy.writes):
                choices = [move for move in own if move.effect is Effect.WRITE] or choices
        # NumPy's arithmetic on bools is its own.
        is_logic = first.dtype.kind != "b" or name not in ("add", "multiply", "sum", "cumulative_sum")
        choices = [move for move in choices if first.dtype.kind in move.entry.types and is_logic]
        if self._is_fused and (patterns := self._drawing.case.binding.compiles):
            choices = [move for move in choices if move.entry.is_among(patterns)]
        return moves.with_scalar(self._chance.pick(choices), self._chance, first) if choices else None

    def _draw_step(self, name: str) -> Step | None:
        first = self._choose_first()
        value = self._model.values[first]
        if (move := self._choose_move(name, value)) is None:
            return None
        entry, chosen = move.entry, {}
        alike = [letter for letter in entry.arrays if letter in "abc"]
        own = "a" if move.effect is Effect.WRITE or not entry.is_elementwise else self._chance.pick(alike)
        for letter in entry.arrays:
            dtype = (
                np.dtype(bool) if letter == "m" else operands.partner_of(value.dtype) if letter == "o" else value.dtype
            )
            is_broadcast = entry.is_elementwise and not self._is_fused and entry.form != "out"
            if letter == own and is_in_domain(entry, letter, value):
                chosen[letter] = first
            else:
                chosen[letter] = self._choose_operand(
                    entry, letter, dtype, move.other_shape or value.shape, is_broadcast
                )
        target = chosen["a"] if move.effect is Effect.WRITE else f"v{len(self._drawing.steps)}"
        return Step(entry, chosen, target, move.effect)

    def draw(self) -> None:
        """Takes its steps."""
        goal = len(self._drawing.steps) + self._policy.steps
        for _ in range(5 * self._policy.steps):
            name = self._chance.pick(self._names)
            if len(self._drawing.steps) == goal or (step := self._draw_step(name)) is None:
                continue
            try:
                self._drawing.take(step)
            except Undefined:
                continue
            except Unsupported:
                others = self._policy.shaped.split() if name in SHAPED_MOVES else [self._draw_name()]
                self._names[self._names.index(name)] = self._chance.pick(others)
                continue
            self._used |= {*step.operands.values()}
            if step.target in self._model.values and step.target not in self._results[-1:]:
                self._results.append(step.target)


def _compilable(case: Case, program: Program, only_declared: bool = False) -> Program:
    """The part of it that the library's compiler takes."""
    patterns = case.binding.compiles

    def is_taken(step: Step) -> bool:
        is_plain = step.is_dense and step.effect is Effect.NEW
        # Such a compiler makes one kernel, and so broadcasts all of its arguments together.
        is_plain &= all(
            program.inputs[name].shape == Policy.fused_shape
            for name in step.operands.values()
            if name in program.inputs
        )
        return (patterns in ("", "*") or (step.entry.is_among(patterns) and is_plain)) and (
            step.is_declared or not only_declared
        )

    taken = [name for name in program.outputs if all(map(is_taken, program.keeping([name]).steps))]
    return replace(program.keeping(taken), mode=Mode.COMPILED if patterns else Mode.AT_ONCE)


def _check_whole(case: Case, witness: Witness, program: Program) -> None:
    """If it is refused, what is declared of it is tried alone."""
    for only_declared in (False, True):
        whole = _compilable(case, program, only_declared)
        try:
            with witness.watching(whole):
                if whole.steps:
                    whole.check(case)
        except Mismatch:
            raise
        except Exception as error:
            if case.binding.compiles:
                execution.require_compiler(case.binding)
            if not isinstance(error, Unsupported) or only_declared:
                raise
        else:
            case.remarks.append(f"{len(program.steps)} steps, {len(whole.steps)} of them {whole.mode.value}")
            return


def check_drawn(case: Case, number: int) -> None:
    """Draws the program with this number, and checks it step by step and then as a whole."""
    witness = Witness(case)
    if witness.tries_candidate():
        return
    drawing = _Drawing(case, witness, number)
    strands = [False, *[True] * drawing.policy.fused_strands] if case.binding.compiles else [False, False, True]
    for is_fused in [number % 3 == 1] if number < FIRST_FULL else strands:
        # A library may lack a strand's dtype.
        count = len(drawing.steps)
        for _ in range(3):
            if len(drawing.steps) == count:
                _Strand(drawing, is_fused).draw()
    if not drawing.steps:
        raise Unsupported(f"{type(case.binding).__name__} takes none of the steps that were drawn")
    program = drawing.program()
    with witness.watching(program):
        drawing.run.check_values([*drawing.run.model.values], "at the end")
    _check_whole(case, witness, program)
