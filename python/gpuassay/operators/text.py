"""Python in the table's words: the same text runs through a binding and through NumPy."""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpuassay.operators.entry import TYPES
from gpuassay.operators.narrow import FORMATS

Lookup = Callable[[str], Any]
"""Gives the function of a name, as Binding.function does."""

PLAIN_NAMES = {
    "at": np.s_,
    **{one.__name__: one for one in (abs, bool, divmod, float, int, len, repr, slice, str, tuple)},
}
DTYPE_NAMES = frozenset({*TYPES, *FORMATS}) - {"bool"}


def split(text: str) -> tuple[list[str], list[str]]:
    """Its statements, and the expression of each of its results."""
    *statements, last = text.split("; ")
    tree = ast.parse(last, mode="eval").body
    return statements, [ast.unparse(part) for part in (tree.elts if isinstance(tree, ast.Tuple) else [tree])]


@functools.lru_cache(4096)
def _parse(source: str) -> tuple[Any, frozenset[str]]:
    tree = ast.parse(source)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return compile(tree, "<operators>", "exec"), frozenset({node.id for node in names} - bound - PLAIN_NAMES.keys())


def execute(source: str, function: Lookup, values: Mapping[str, Any]) -> dict[str, Any]:
    """Runs statements, and gives the names that there are afterwards. The name of a dtype stands for that dtype."""
    code, names = _parse(source)
    scope = {**PLAIN_NAMES, **values}
    for name in sorted(names - values.keys()):
        scope[name] = function("dtype")(name) if name in DTYPE_NAMES else function(name)
    exec(code, scope)
    return scope


def evaluate(text: str, function: Lookup, values: Mapping[str, Any], dtype: str) -> Any:
    """The value of a row's last expression."""
    statements, _, last = text.rpartition("; ")
    return execute(f"{statements}\nresult = {last}", function, {**values, "T": function("dtype")(dtype)})["result"]


def as_results(value: Any) -> tuple[Any, ...]:
    """A row gives one result, or several."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def key_text(key: Any) -> str:
    """What stands between the brackets of an index."""
    if isinstance(key, tuple):
        return ", ".join(map(key_text, key))
    if isinstance(key, slice):
        ends = ["" if one is None else str(one) for one in (key.start, key.stop)]
        return ":".join(ends if key.step is None else [*ends, str(key.step)])
    return "..." if key is Ellipsis else str(key)
