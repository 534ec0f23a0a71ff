"""A generated program as a value."""

import ast
import enum
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from gpuassay.bindings.protocol import Host
from gpuassay.harness.case import Case
from gpuassay.operators.judgement import calling
from gpuassay.programs import execution
from gpuassay.programs.model import Effect, Model, Rules, Step, Undefined
from gpuassay.reproducers import literals, syntax
from gpuassay.reproducers.specimen import Broken, Claim, Failure

_MOST_SHOWN = 12
_LONGEST_NESTING = 100


class Mode(enum.Enum):
    """How it is run. The values are words of its shape."""

    STEPWISE = ""
    AT_ONCE = "at-once"
    """Nothing is read until the end, so a lazy library has all of it to fuse."""
    COMPILED = "compiled"


@dataclass(frozen=True)
class Program:
    """It is a reproducers.specimen.Specimen."""

    rules: Rules
    inputs: Mapping[str, Host]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    mode: Mode = Mode.STEPWISE

    def model(self, count: int | None = None) -> Model:
        """After so many steps, or all. Raises Undefined."""
        model = Model(self.rules)
        for name, host in self.inputs.items():
            model.add_input(name, host)
        for step in self.steps[:count]:
            model.commit(step, model.predict(step))
        return model

    def keeping(self, outputs: Collection[str]) -> "Program":
        """With only what these values depend on, and the writes to any memory that those use."""
        roots = {name: name for name in self.inputs}
        for step in self.steps:
            roots.setdefault(step.target, roots[step.operands["a"]] if step.effect is Effect.VIEW else step.target)
        needed, kept = set(outputs), list[Step]()
        for step in reversed(self.steps):
            is_written = step.effect is Effect.WRITE and roots[step.target] in {roots[name] for name in needed}
            if is_written or step.target in needed:
                kept.insert(0, step)
                needed |= {*step.operands.values()}
        inputs = {name: host for name, host in self.inputs.items() if name in needed}
        return replace(self, inputs=inputs, steps=tuple(kept), outputs=tuple(outputs))

    def _statements(self) -> list[str]:
        """Without writes, a value that is used once is written where it is used."""
        if any(step.effect is Effect.WRITE for step in self.steps):
            return [step.statement() for step in self.steps]
        uses = Counter(
            [*self.outputs, *self.outputs, *(name for step in self.steps for name in step.operands.values())]
        )
        nested: dict[str, ast.expr] = {}
        statements = []
        for step in self.steps:
            value = syntax.substituted(syntax.expression(step.statement().partition(" = ")[2]), nested)
            if uses[step.target] == 1 and len(ast.unparse(value)) < _LONGEST_NESTING:
                nested[step.target] = value
            else:
                statements.append(f"{step.target} = {ast.unparse(value)}")
        return statements

    def _definition(self) -> list[str]:
        body = [*self._statements(), f"return ({', '.join(self.outputs)},)"]
        return [f"def program({', '.join(self.inputs)}):", *(f"    {line}" for line in body)]

    def _check_stepwise(self, case: Case) -> None:
        run = execution.Stepwise(case, self.rules)
        for name, host in self.inputs.items():
            run.model.add_input(name, host)
        for step in self.steps:
            run.take(step, run.model.predict(step))
        run.check_values([*run.model.values], "at the end")

    def _check_whole(self, case: Case) -> None:
        binding, model, is_compiled = case.binding, self.model(), self.mode is Mode.COMPILED
        how = "compiled" if is_compiled else "all at once"
        # A compiler that takes only some operations is not held to take them in every combination.
        is_declared = all(step.is_declared for step in self.steps) and (not is_compiled or binding.compiles == "*")
        with calling(binding, f"the program, {how},", is_declared):
            results, arguments = execution.run_whole(binding, "\n".join(self._definition()), self.inputs, is_compiled)
            for name, value in (*zip(self.outputs, results, strict=True), *zip(self.inputs, arguments, strict=True)):
                statements = self.keeping([name])._statements() if len(self.outputs) == 1 else []
                subject = statements[0].partition(" = ")[2] if len(statements) == 1 else ""
                execution.compare(binding, model.expectation(name), value, name, f"{how}, `{subject or name}`")

    def check(self, case: Case) -> None:
        """Every value must be the model's."""
        try:
            self._check_stepwise(case) if self.mode is Mode.STEPWISE else self._check_whole(case)
        except Broken as error:
            if ", from " not in str(error) and sum(host.size for host in self.inputs.values()) <= _MOST_SHOWN:
                inputs = ", ".join(f"{name} = {host.tolist()}" for name, host in self.inputs.items())
                error.args = (f"{error}, from {inputs}",)
            raise

    def _without(self, place: int, **changes: object) -> "Program":
        return replace(self, steps=(*self.steps[:place], *self.steps[place + 1 :]), **changes)  # type: ignore[arg-type]

    def _renamed(self, names: Mapping[str, str]) -> "Program":
        def rename(name: str) -> str:
            return names.get(name, name)

        steps = []
        for step in self.steps:
            operands = {letter: rename(name) for letter, name in step.operands.items()}
            steps.append(replace(step, operands=operands, target=rename(step.target)))
        inputs = {rename(name): host for name, host in self.inputs.items()}
        return replace(self, inputs=inputs, steps=(*steps,), outputs=(*dict.fromkeys(map(rename, self.outputs)),))

    def _plainly_named(self) -> "Program":
        results = [step.target for step in self.steps if step.effect is not Effect.WRITE]
        names = {name: f"v{number}" for number, name in enumerate(results)}
        letters = "abcdefgh" if len(self.inputs) <= 8 else [f"x{number}" for number in range(len(self.inputs))]
        return self._renamed(names | dict(zip(self.inputs, letters, strict=False)))

    def _fewer_steps(self) -> Iterator["Program"]:
        for place, step in reversed([*enumerate(self.steps)]):
            values = self.model(place + 1).values
            if step.effect is Effect.WRITE:
                yield self._without(place)
            elif step.target in values and place + 1 < len(self.steps):
                yield self._without(place, inputs={**self.inputs, step.target: values[step.target].copy("C")})
            for operand in dict.fromkeys(step.operands.values()) if step.effect is not Effect.WRITE else ():
                own, other = values.get(step.target, values[operand]), values[operand]
                if (own.dtype, own.shape) == (other.dtype, other.shape) or step.target in self.outputs:
                    yield self._without(place)._renamed({step.target: operand})

    def _forms(self, claim: Claim | None) -> Iterator["Program"]:
        if claim is not None:
            yield self.keeping([claim.subject])
        elif self.mode is Mode.STEPWISE:
            yield self.keeping([self.steps[-1].target])
        half = len(self.outputs) // 2
        for outputs in (self.outputs[:half], self.outputs[half:]) if half else (self.outputs,):
            yield self.keeping(outputs)
        yield from (form.keeping(form.outputs) for form in self._fewer_steps())
        is_one_to_one = all(step.entry.is_elementwise or step.entry.name in ("astype", "copy") for step in self.steps)
        if is_one_to_one and len(self.outputs) == 1:
            yield replace(self, inputs=literals.single_elements(self.inputs, claim and claim.place or 0))
        yield self._plainly_named()
        yield from (replace(self, inputs=cut) for cut in literals.cuts(self.inputs))
        for name, host in self.inputs.items():
            for plainer in literals.plainer(host, lambda _: True):
                yield replace(self, inputs={**self.inputs, name: plainer})

    def smaller(self, failure: Failure) -> Iterator["Program"]:
        """Those that the model allows."""
        own = self.lines(None)
        for form in self._forms(failure.claim):
            try:
                form.model()
            except Undefined:
                continue
            if form.steps and form.lines(None) != own:
                yield form

    def lines(self, claim: Claim | None) -> list[str]:
        """With no claim, it ends by reading its results."""
        lines = []
        for name, host in self.inputs.items():
            lines += [f"{name} = {literals.array_text(host)}", f"{name} = upload({name})"]
        if self.mode is Mode.COMPILED:
            lines += [*self._definition(), f"{', '.join(self.outputs)}, = compiled(program)({', '.join(self.inputs)})"]
        else:
            lines += replace(self, outputs=(*self.outputs, claim.subject) if claim else self.outputs)._statements()
        return lines + [f"print(download({name}))" for name in self.outputs if claim is None]

    def shape(self) -> str:
        """Its operations, and how it is run."""
        words = {self.mode.value, *(step.entry.name for step in self.steps)}
        words |= {"write" for step in self.steps if step.effect is Effect.WRITE}
        return " ".join(sorted(words - {""}))

    def evidence(self) -> list[str]:
        """A program is run as a whole only once it has been right step by step."""
        how = {Mode.COMPILED: "through the library's compiler", Mode.AT_ONCE: "when nothing is read between them"}
        return [f"its steps are right one by one, and it fails {how[self.mode]}"] if self.mode in how else []
