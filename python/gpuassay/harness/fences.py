"""The outputs of a running twin: whether their guards hold, and whether anything looked at them."""

import weakref

from gpuassay.harness.expect import Mismatch, Output


class Fences:
    """Checks each output's guards when the twin lets go of it, so that its memory goes back as it otherwise would."""

    def __init__(self) -> None:
        self._live: weakref.WeakSet[Output] = weakref.WeakSet()
        self._kept: list[Output] = []
        self._unread: list[tuple[str, bool]] = []
        self._damage: Exception | None = None

    def add(self, output: Output) -> None:
        """Watches one."""
        output.on_drop = self._drop
        self._live.add(output)

    def release(self) -> None:
        """Checks and drops those whose arrays the twin has since let go of too."""
        for output in [one for one in self._kept if not one.is_array_held()]:
            self._kept.remove(output)
            self._check(output)

    def note_comparison(self, actual: object = None) -> None:
        """Says that something was compared: one output's array, or what may have come from any array or buffer."""
        outputs = (*self._live, *self._kept)
        for output in outputs:
            if output.as_argument() is actual:
                output.was_read = True
                return
        for output in outputs:
            output.was_read |= output.is_exposed
        self._unread = [(description, was_exposed) for description, was_exposed in self._unread if not was_exposed]

    def _drop(self, output: Output) -> None:
        if output.is_array_held():
            self._kept.append(output)
        else:
            self._check(output)

    def _check(self, output: Output) -> None:
        output.on_drop = None
        if not output.was_read:
            self._unread.append((output.description, output.is_exposed))
        try:
            output.expect_guards()
        except Exception as error:
            self._damage = self._damage or error.with_traceback(None)

    def _check_all(self) -> None:
        for output in dict.fromkeys((*self._live, *self._kept)):
            self._check(output)

    def is_any_overrun(self) -> bool:
        """Whether any guard was overwritten, for a twin that has failed."""
        self._check_all()
        return isinstance(self._damage, Mismatch)

    def finish(self) -> list[str]:
        """Raises Mismatch if any guard was overwritten. Gives the descriptions of the outputs that were never read."""
        self._check_all()
        if self._damage is not None:
            raise self._damage
        return [description for description, _ in self._unread]

    def close(self) -> None:
        """Checks no more. After an error the device may be in any state."""
        for output in self._live:
            output.on_drop = None
        self._kept.clear()
        self._damage = None
