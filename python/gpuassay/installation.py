"""Where the programs and libraries that come with the package are installed."""

import shutil
from collections.abc import Iterator
from pathlib import Path


def libexec_folders() -> Iterator[Path]:
    """The folders to look in, the nearest to the package first."""
    package = Path(__file__).absolute().parent
    prefixes = [package, *package.parents]
    if command := shutil.which("gpuassay"):
        prefixes.append(Path(command).resolve().parent.parent)
    for prefix in prefixes:
        yield from (prefix / "libexec/gpuassay", prefix / "lib/gpuassay")
