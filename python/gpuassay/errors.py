"""The errors of the runtime. They need no compiled code, so any adapter can raise them."""


class Error(Exception):
    """The base of every error that gpuassay raises."""

    call = ""
    """The driver call that failed, if one did."""
    status = ""
    """What it gave, such as "CL_OUT_OF_RESOURCES"."""


class ArgumentError(Error, TypeError):
    """The call was wrong. Nothing was changed, and the context is still usable."""


class OutOfRange(ArgumentError, IndexError):
    """An index is outside its axis, or there are more indices than axes."""


class Unsupported(Error):
    """The device or the binding lacks a feature."""


class NoRoom(Unsupported):
    """A case needs more memory through this binding than there is."""


class CannotShare(Unsupported, BufferError):
    """An array cannot pass to another library without a copy."""


class BadAdapter(Error):
    """An adapter has a mistake in what it declares."""


class BadProgram(Error):
    """A program that is named as a binding does not answer as the protocol says."""


class BuildError(Error):
    """A program did not compile or load. The message carries the compiler's log."""


class DriverError(Error):
    """A driver call failed. The message names the call and its status."""


class DeviceLost(DriverError):
    """The device failed for good. Every later call on its context raises this again."""


class OutOfMemory(Error, MemoryError):
    """An allocation did not fit. The figures are all zero if the driver ran out in a call that allocates nothing."""

    asked_bytes = 0
    live_bytes = 0
    allowed_bytes = 0
