"""Sizes in bytes as people write them."""

import re
from decimal import Decimal

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_SIZE = re.compile(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(?:([kmgt])(i?b?)|b?)\s*", re.IGNORECASE)


def format_bytes(count: int) -> str:
    """Such as "512 B" or "1.5 GiB"."""
    power = min(max(count.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{count / 1024**power:.4g} {_UNITS[power]}"


def parse_size(size: int | str) -> int:
    """Bytes, from a number or from text such as "256MiB", "1.5 GB" or "512m". Only kB, MB, GB and TB are decimal."""
    match = _SIZE.fullmatch(str(size))
    if match is None:
        raise ValueError(f"{size!r} is not a size such as 256MiB, 1.5GB or 512m")
    number, prefix, suffix = (part.lower() for part in match.groups(""))
    return int(Decimal(number) * (1000 if suffix == "b" else 1024) ** ("kmgt".index(prefix) + 1 if prefix else 0))
