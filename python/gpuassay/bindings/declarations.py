"""Finds the mistakes in what an adapter declares.

What is not declared may be refused, so a mistyped declaration would turn failures into `unsupported`.
"""

import difflib
import inspect
from collections.abc import Collection, Iterator, Mapping
from fnmatch import filter as matching
from typing import Any

from gpuassay.apis import APIS
from gpuassay.bindings.protocol import EVERY_EXPORT, EVERY_LAYOUT, EVERY_PROMISE, Binding
from gpuassay.errors import BadAdapter
from gpuassay.operators.table import TABLE

_KINDS = "biufc"
_VOCABULARIES = {"promises": EVERY_PROMISE, "layouts": EVERY_LAYOUT, "exports": EVERY_EXPORT}
_FLAGS = ("is_mutable", "can_trim", "has_scripts")
_DECLARATIONS = ("api", "documented", "compiles", *_VOCABULARIES, *_FLAGS)
_LEAST_LIKENESS = 0.8


def _nearest(word: str, known: Collection[str]) -> str:
    return "".join(f'; did you mean "{one}"?' for one in difflib.get_close_matches(word, known, n=1))


def _in_patterns(patterns: str, declaration: str = "documented") -> Iterator[str]:
    names = {entry.name for entry in TABLE}
    calls = {f"{entry.name}/{entry.form}" for entry in TABLE}
    for pattern in patterns.split():
        known = calls if "/" in pattern else names
        if not matching(known, pattern.lstrip("!")):
            yield f'`{declaration}` has "{pattern}", which matches no operation{_nearest(pattern, known)}'


def _in_documented(documented: Any) -> Iterator[str]:
    if not isinstance(documented, Mapping):
        yield f"`documented` must map kinds of dtype to patterns, and is a {type(documented).__name__}"
        return
    for kinds, patterns in documented.items():
        if not isinstance(kinds, str) or not kinds or kinds.strip(_KINDS):
            yield f'`documented` has the key {kinds!r}, and kinds of dtype are letters of "{_KINDS}"'
        if isinstance(patterns, str):
            yield from _in_patterns(patterns)
        else:
            yield f"`documented[{kinds!r}]` must be one string of patterns, and is a {type(patterns).__name__}"


def _in_words(name: str, words: Any) -> Iterator[str]:
    known = _VOCABULARIES[name]
    if isinstance(words, str) or not isinstance(words, Collection):
        yield f"`{name}` must be a set of strings, and is a {type(words).__name__}"
        return
    for word in sorted({*map(str, words)} - known):
        yield f'`{name}` has "{word}", which is none of: {", ".join(sorted(known))}'


def _in_api(adapter: type[Binding], api: Any) -> Iterator[str]:
    if api not in ("", "host", *APIS) and api not in [device.id.partition(":")[0] for device in adapter.own_devices()]:
        yield f"`api` is {api!r}, which is neither {' nor '.join(APIS)}, and starts the id of none of its own devices"


def _in_declaration(adapter: type[Binding], name: str, value: Any) -> Iterator[str]:
    if name == "api":
        yield from _in_api(adapter, value)
    elif name == "documented":
        yield from _in_documented(value)
    elif name == "compiles":
        yield from _in_patterns(value, name) if isinstance(value, str) else ["`compiles` must be a string of patterns"]
    elif name in _VOCABULARIES:
        yield from _in_words(name, value)
    elif not isinstance(value, bool):
        yield f"`{name}` must be True or False, and is {value!r}"


def _in_names(adapter: type[Binding]) -> Iterator[str]:
    """An attribute whose name is nearly that of a declaration which the adapter leaves out was meant to be that."""
    theirs = [kind for kind in adapter.__mro__ if not kind.__module__.startswith("gpuassay.")]
    own = {name for kind in theirs for name in vars(kind) if not name.startswith("_")}
    # Adapters have attributes such as `compiler` and `scripts`.
    left_out = [name for name in _DECLARATIONS if name not in {*own, "compiles", "has_scripts"}]
    for name in sorted(own - {*_DECLARATIONS}):
        meant = difflib.get_close_matches(name, left_out, 1, _LEAST_LIKENESS)
        if meant and not callable(getattr(adapter, name, None)):
            yield f"`{name}` looks like a mistake for `{meant[0]}`; if it is none, start it with an underscore"


def _refuse(adapter: type[Binding], mistakes: list[str]) -> None:
    if mistakes:
        raise BadAdapter(f"in the adapter {adapter.__name__}, " + ". ".join(mistakes))


def require_sound_class(adapter: type[Binding]) -> None:
    """Raises BadAdapter with every mistake. What only an open adapter knows is left to `require_sound_instance`."""
    mistakes = [*_in_names(adapter)]
    for name in _DECLARATIONS:
        value = getattr(adapter, name)
        if inspect.isfunction(value) or not hasattr(value, "__get__"):
            mistakes += _in_declaration(adapter, name, value)
    _refuse(adapter, mistakes)


def require_sound_instance(binding: Binding) -> None:
    """The same for the declarations that are properties, or that the adapter sets as it opens."""
    adapter = type(binding)
    mistakes: list[str] = []
    for name in _DECLARATIONS:
        value = getattr(binding, name)
        if value is not getattr(adapter, name):
            mistakes += _in_declaration(adapter, name, value)
    _refuse(adapter, mistakes)
