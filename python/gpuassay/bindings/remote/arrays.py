"""A program's arrays as Python objects, so that the table's rows run on them unchanged."""

import math
import weakref
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Dtype, Host, Shape
from gpuassay.bindings.remote.connection import Connection, Message
from gpuassay.errors import Unsupported
from gpuassay.operators.narrow import FORMATS

BINARY_OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "modulo",
    "divmod": "divmod",
    "pow": "pow",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "left_shift",
    "rshift": "right_shift",
}
"""The function for each of Python's operators that can also be reflected, or work in place."""
OTHER_OPERATORS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "neg": "negate",
    "pos": "positive",
    "abs": "abs",
    "invert": "invert",
}
VIEWS: dict[str, Callable[..., Any]] = {
    # With an ellipsis, NumPy gives a view even of a single element.
    "index": lambda places, key: places[key if ... in key else (*key, ...)],
    "permute_dims": np.transpose,
    "broadcast_to": np.broadcast_to,
    "reshape": np.reshape,
    "ravel": np.ravel,
    "squeeze": np.squeeze,
    "expand_dims": np.expand_dims,
    "moveaxis": np.moveaxis,
    "flip": np.flip,
}
"""The functions that become the request `view`, unless the program has them."""


def _as_key(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _has_array(key: tuple[Any, ...]) -> bool:
    return any(isinstance(part, Array | np.ndarray | list) for part in key)


def _address(places: Host) -> int:
    return int(places.__array_interface__["data"][0])


class Array:
    """An array that the program holds, and frees once this has gone."""

    # NumPy's scalars then leave an operator to the reflected method.
    __array_ufunc__ = None

    def __init__(self, library: "Library", number: int, dtype: Dtype, shape: Shape) -> None:
        self.library = library
        self.number = number
        self.dtype = dtype
        self.shape = shape
        self.ndim = len(shape)
        self.size = math.prod(shape)
        self.base: Array | None = None
        """If the request `view` made it, the array that it shows."""
        self._places: Host | None = None

    @property
    def places(self) -> Host:
        """One byte for each element, laid out as the elements are in the base. NumPy works out views on these."""
        if self._places is None:
            self._places = np.empty(self.shape, np.uint8)
        return self._places

    def shows(self, base: "Array", places: Host) -> "Array":
        """Marks it as a view."""
        self.base, self._places = base, places
        return self

    @property
    def T(self) -> Any:
        """The view with its axes reversed."""
        return self.library.call("permute_dims", self, tuple(range(self.ndim))[::-1])

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Array) and key.dtype.kind in "iu" and "index" not in self.library.functions:
            return self.library.call("take", self, key, axis=0)
        return self.library.call("index", self, _as_key(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self.library.assigned(self, key, value)

    def __len__(self) -> int:
        return len(self.places)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Host:
        return np.asarray(self.library.download(self), dtype)

    def __bool__(self) -> bool:
        return bool(self.library.download(self))

    def __int__(self) -> int:
        return int(self.library.download(self))

    def __float__(self) -> float:
        return float(self.library.download(self))

    def __repr__(self) -> str:
        return f"<array {self.number} of {self.library.name}: {self.dtype} of shape {self.shape}>"


def _add_operators() -> None:
    for method, name in (BINARY_OPERATORS | OTHER_OPERATORS).items():
        setattr(Array, f"__{method}__", lambda a, *others, name=name: a.library.call(name, a, *others))
    for method, name in BINARY_OPERATORS.items():
        setattr(Array, f"__r{method}__", lambda a, other, name=name: a.library.call(name, other, a))
        setattr(Array, f"__i{method}__", lambda a, other, name=name: a.library.call(name, a, other, out=a))


_add_operators()


class Library:
    """The library behind a running program, with these `functions`."""

    def __init__(self, program: Path, name: str, functions: Collection[str]) -> None:
        self.name = name
        self.functions = functions
        self._connection = Connection(program)
        self._arrays: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self._unfreed: list[int] = []

    def ask(self, request: str, data: Any = None, into: Any = None, **fields: Any) -> Message:
        """An array may go in the middle of another request, so `free` waits until now."""
        gone = [self._unfreed.pop(0) for _ in range(len(self._unfreed))]
        if gone:
            self._connection.ask({"request": "free", "arrays": gone})
        return self._connection.ask({"request": request, **fields}, data, into)

    def upload(self, host: Host) -> Array:
        """An array with a copy of `host`."""
        if host.dtype.names is not None or not host.dtype.isnative:
            raise Unsupported("structs and other byte orders cannot be sent to a program")
        data = np.ascontiguousarray(host).reshape(-1).view(np.uint8).data
        return self._array_of(self.ask("upload", data, dtype=host.dtype.name, shape=host.shape))

    def download(self, array: Array) -> Host:
        """An array's elements."""
        host = np.empty(array.size, array.dtype)
        self.ask("download", into=host.view(np.uint8).data, array=array.number)
        return host.reshape(array.shape)

    def has(self, function: str) -> bool:
        """Whether `call` can try it."""
        return function in self.functions or function in VIEWS

    def call(self, function: str, /, *arguments: Any, **keywords: Any) -> Any:
        """The program's function, or else a view that does the same."""
        if function not in self.functions:
            if function not in VIEWS or (function == "index" and _has_array(arguments[1])):
                raise Unsupported(f"{self.name} does not offer {function}")
            return self._view(function, *arguments, **keywords)
        uploaded: list[Array] = []
        positional = self._encode(arguments, uploaded)
        named = {keyword: self._encode(value, uploaded) for keyword, value in keywords.items()}
        answer = self.ask("call", function=function, arguments=positional, keywords=named)
        if "results" not in answer:
            return self._array_of(answer)
        if not isinstance(answer["results"], list):
            self._connection.give_up(f"sent {answer['results']!r} as its list of results")
        return tuple(map(self._array_of, answer["results"]))

    def assigned(self, array: Array, key: Any, value: Any) -> Any:
        """The array, after `array[key] = value`."""
        key = _as_key(key)
        if "index" in self.functions or key == () or _has_array(key) or key == (...,):
            return self.call("assigned", array, key, value)
        self.call("assigned", array[key], (...,), value)
        return array

    def _view(self, function: str, array: Array, *arguments: Any, **keywords: Any) -> Any:
        base = array if array.base is None else array.base
        places = np.asarray(VIEWS[function](array.places, *arguments, **keywords))
        if places.size and not np.may_share_memory(places, base.places):
            # Only a reshape has to copy, and in C order a dense array needs none.
            if array.places.flags.c_contiguous:
                raise Unsupported(f"{self.name} does not offer {function}, and no view gives this result")
            return self._view(function, self.call("copy", array), *arguments, **keywords)
        offset = _address(places) - _address(base.places) if places.size else 0
        answer = self.ask("view", array=base.number, shape=places.shape, strides=places.strides, offset=offset)
        view = self._array_of(answer)
        # A program may answer with the array itself for a view of all of it.
        return view if view is base else view.shows(base, places)

    def _encode(self, value: Any, uploaded: list[Array]) -> Any:
        """`uploaded` keeps the arrays that it makes until the call is over."""
        if isinstance(value, np.generic):
            uploaded.append(self.upload(np.asarray(value)))
            value = uploaded[-1]
        match value:
            case Array():
                return {"array": value.number}
            case None | bool() | int() | str():
                return value
            case float():
                return {"float": repr(value)}
            case complex():
                return {"complex": [repr(value.real), repr(value.imag)]}
            case np.dtype():
                return value.name
            case slice():
                return {"slice": [value.start, value.stop, value.step]}
            case tuple() | list():
                return [self._encode(one, uploaded) for one in value]
        if value is ...:
            return "..."
        raise Unsupported(f"a {type(value).__name__} cannot be sent to a program")

    def _array_of(self, answer: Any) -> Array:
        match answer:
            case {"array": int(number), "dtype": str(name), "shape": list(extents)} if all(
                isinstance(extent, int) and extent >= 0 for extent in extents
            ):
                dtype, shape = self._dtype_named(name), tuple(extents)
            case _:
                self._connection.give_up(f"sent {answer!r:.200}, which lacks an array's number, dtype or shape")
        array = self._arrays.get(number)
        if array is None:
            array = self._arrays[number] = Array(self, number, dtype, shape)
            weakref.finalize(array, self._unfreed.append, number).atexit = False
        elif (array.dtype, array.shape) != (dtype, shape):
            self._connection.give_up(f"gave the number {number} to a second array")
        return array

    def _dtype_named(self, name: str) -> Dtype:
        if name in FORMATS:
            # NumPy lacks these, and their arrays are converted before they are downloaded.
            return np.dtype([(name, np.uint8)])
        dtype = np.dtype(np.sctypeDict.get(name, object))
        if dtype.name != name or dtype.hasobject or dtype.itemsize == 0:
            self._connection.give_up(f"sent the dtype {name!r:.200}, where a name such as float32 belongs")
        return dtype
