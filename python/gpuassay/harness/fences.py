"""The outputs of a running twin: whether their guards hold, and whether anything looked at them."""

import weakref

from gpuassay.harness.expect import Output

_MOST_KEPT = 4


class Fences:
    """Checks each output's guards when the twin lets go of it, so that its memory goes back as it otherwise would."""

    def __init__(self) -> None:
        self._live: weakref.WeakSet[Output] = weakref.WeakSet()
        self._kept: list[Output] = []
        self._unread: list[str] = []
        self._damage: Exception | None = None

    def add(self, output: Output) -> None:
        """Watches one."""
        output.on_drop = self._drop
        self._live.add(output)

    def note_comparison(self) -> None:
        """Says that something was compared that may have come from an output's array or buffer."""
        for output in (*self._live, *self._kept):
            output.was_read |= output.is_exposed

    def _drop(self, output: Output) -> None:
        # The twin may have kept only the array, and be yet to use it.
        if output.is_exposed and not output.was_read:
            self._kept.append(output)
            if len(self._kept) <= _MOST_KEPT:
                return
            output = self._kept.pop(0)
            output.was_read = True
        self._check(output)

    def _check(self, output: Output) -> None:
        output.on_drop = None
        if not output.was_read:
            self._unread.append(output.description)
        try:
            output.expect_guards()
        except Exception as error:
            self._damage = self._damage or error.with_traceback(None)

    def finish(self) -> list[str]:
        """Raises Mismatch if any guard was overwritten. Gives the descriptions of the outputs that were never read."""
        for output in dict.fromkeys((*self._live, *self._kept)):
            self._check(output)
        if self._damage is not None:
            raise self._damage
        return self._unread

    def close(self) -> None:
        """Checks no more. After an error the device may be in any state."""
        for output in self._live:
            output.on_drop = None
        self._kept.clear()
        self._damage = None
