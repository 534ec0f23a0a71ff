"""Runs the command `gpuassay` that came with this package, with this interpreter for its Python bindings."""

import os
import signal
import sys
from pathlib import Path


def find_command() -> Path | None:
    """The command is inside a wheel's package, and otherwise in the prefix that holds the package."""
    package = Path(__file__).resolve().parent
    commands = ((folder / "bin/gpuassay") for folder in (package, *package.parents))
    return next((command for command in commands if command.is_file()), None)


def main() -> None:
    """Becomes the command."""
    command = find_command()
    if command is None:
        sys.exit(f"no bin/gpuassay was installed with {Path(__file__).parent}")
    os.environ.setdefault("GPUASSAY_PYTHON", sys.executable)
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # The command quotes its own name in the commands that it suggests.
    name = str(command) if Path(sys.argv[0]).name == "__main__.py" else sys.argv[0]
    os.execv(command, [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()
