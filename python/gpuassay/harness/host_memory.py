"""How much memory the host can give, which bounds a case on a device that shares it."""

import os
import resource
from collections.abc import Iterator
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")


def _number(file: Path, label: str = "") -> int | None:
    """The number after `label` in a file of words, or with no label its first word."""
    try:
        words = file.read_text().split()
        return int(words[words.index(label) + 1 if label else 0])
    except (OSError, ValueError, IndexError):
        return None


def _limits_and_uses() -> Iterator[tuple[int | None, int | None]]:
    kibibytes = _number(Path("/proc/meminfo"), "MemAvailable:")
    yield os.sysconf("SC_AVPHYS_PAGES") * resource.getpagesize() if kibibytes is None else kibibytes * 1024, 0
    yield _number(_GROUPS / "memory/memory.limit_in_bytes"), _number(_GROUPS / "memory/memory.stat", "total_rss")
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        own = Path(line.removeprefix("0::/"))
        for group in (own, *own.parents) if line.startswith("0::/") else ():
            yield _number(_GROUPS / group / "memory.max"), _number(_GROUPS / group / "memory.stat", "anon")
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        yield address_space, (_number(Path("/proc/self/statm")) or 0) * resource.getpagesize()


def available_host_bytes() -> int:
    """The least that the kernel, the process's control groups and its address-space limit allow."""
    return min(max(limit - (used or 0), 0) for limit, used in _limits_and_uses() if limit is not None)
