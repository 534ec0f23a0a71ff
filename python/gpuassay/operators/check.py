"""One case of `operators`: the same text through a binding and through NumPy."""

import ast
import contextlib
import functools
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Call, Dtype, Host, Shape
from gpuassay.bindings.refusals import may_refuse
from gpuassay.errors import Unsupported
from gpuassay.harness.case import Case
from gpuassay.harness.expect import Mismatch, compare_exactly, compare_numbers, poisoned
from gpuassay.harness.inputs import Inputs
from gpuassay.harness.misses import miss_of
from gpuassay.operators import operands, reference
from gpuassay.operators.entry import Entry

_PLAIN_NAMES = {"at": np.s_, **{one.__name__: one for one in (abs, bool, divmod, float, int, len, repr, str, tuple)}}


class Refused(RuntimeError):
    """A binding raised an error for something that its documentation offers."""


@functools.cache
def _parse(text: str) -> tuple[Any, list[str]]:
    statements, _, last = text.rpartition("; ")
    tree = ast.parse(f"{statements}\nresult = {last}")
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and len(node.id) > 1}
    return compile(tree, text, "exec"), sorted(names - {"result", *_PLAIN_NAMES})


def _evaluate(text: str, function: Callable[[str], Any], values: Mapping[str, Any], dtype: Dtype) -> tuple[Any, ...]:
    code, names = _parse(text)
    scope = {**_PLAIN_NAMES, **{name: function(name) for name in names}, **values, "T": function("dtype")(dtype.name)}
    exec(code, {}, scope)
    result = scope["result"]
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _refer(entry: Entry, dtype: Dtype, values: Mapping[str, Any], widen: bool = False) -> tuple[Any, ...]:
    def prepare(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        is_widened = widen and (value.dtype.kind in "fc" or entry.name == "divide")
        return value.astype(np.result_type(value.dtype, np.longdouble) if is_widened else value.dtype)

    prepared = {letter: prepare(value) for letter, value in values.items()}
    arrays = [letter for letter, value in prepared.items() if isinstance(value, np.ndarray)]
    # NumPy 1 promotes arrays without axes by their values, so they get an axis for the while.
    is_lifted = entry.is_elementwise and any(prepared[letter].ndim == 0 for letter in arrays)
    prepared |= {letter: prepared[letter][None] for letter in arrays if is_lifted}
    with np.errstate(all="ignore"):
        results = _evaluate(entry.text, reference.function, prepared, dtype)
    return tuple(result[0] for result in results) if is_lifted else results


def _call_binding(binding: Binding, call: Call, text: str, values: Mapping[str, Any]) -> tuple[Any, ...]:
    try:
        with may_refuse(binding, f"`{text}`", binding.declares(call)), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _evaluate(text, binding.function, values, call.dtype)
    except Exception as error:
        if not binding.declares(call) or binding.is_out_of_memory(error):
            raise
        said = str(error) if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
        if binding.declines(error) or isinstance(error, Unsupported | AssertionError):
            raise Refused(said) from error
        raise


def _download(binding: Binding, result: Any, must_be_dense: bool) -> Host:
    try:
        return np.asarray(binding.download(result))
    except Unsupported as error:
        if must_be_dense:
            raise Mismatch(f"NumPy's result is contiguous, and this one cannot be downloaded: {error}") from None
        raise


def _name_operands(entry: Entry, values: Mapping[str, Any], shape: Shape) -> dict[str, Host]:
    """They have the letters that the cases of `math` give theirs, in the text's order. Indices keep theirs."""
    if entry.uses("i") and np.shape(values["i"]) == shape:
        return {"i": values["i"]}
    letters = dict.fromkeys(letter for letter in re.findall(r"\b[a-z]\b", entry.text) if letter in values)
    arrays = [np.asarray(values[letter]) for letter in letters]
    is_paired = entry.is_elementwise and np.broadcast_shapes(*(one.shape for one in arrays)) == shape
    return dict(zip("xyz", arrays, strict=False)) if is_paired else {}


def _compare(
    entry: Entry, actual: Host, usual: Host, exact: Host, promised: Dtype | None, values: Mapping[str, Any]
) -> None:
    dtype = actual.dtype if promised is None else promised
    if (actual.dtype, actual.shape) != (dtype, usual.shape):
        raise Mismatch(f"got {actual.dtype} of shape {actual.shape}, expected {dtype} of shape {usual.shape}")
    inexact = [one for one in (dtype, usual.dtype) if one.kind in "fc"]
    compare = functools.partial(compare_numbers, operands=_name_operands(entry, values, usual.shape))
    if dtype.kind in "iu" and usual.dtype.kind in "iu":
        # Libraries sum in types of different widths, and each wraps in its own.
        narrower = min(dtype, usual.dtype, key=lambda one: one.itemsize) if promised is None else dtype
        compare(actual.astype(narrower), usual.astype(narrower), 0)
    elif not inexact or not entry.ulps:
        compare(actual, usual.astype(dtype) if np.can_cast(usual.dtype, dtype, "same_kind") else usual, 0)
    else:
        # The parts of a complex result are sums of products, which may cancel.
        ulps, floor = (4 * max(entry.ulps, 1), 1) if usual.dtype.kind == "c" else (entry.ulps, entry.floor)
        coarsest = max(map(np.finfo, inexact), key=lambda one: float(one.eps))
        bound = ulps * coarsest.eps * np.maximum(np.abs(exact), floor) + coarsest.tiny
        compare(actual, exact, bound)


def _check_once(case: Case, entry: Entry, call: Call, drawn: Mapping[str, operands.Operand], scalar: Any) -> None:
    binding = case.binding
    numbers = {"s": scalar, "t": call.dtype.type(scalar)}
    hosts = {letter: operand.on_host(operand.base) for letter, operand in drawn.items()}
    usual = _refer(entry, call.dtype, hosts | numbers)
    exact = _refer(entry, call.dtype, hosts | numbers, widen=True) if entry.ulps else usual
    for array in (*hosts.values(), *usual):
        is_double = getattr(array, "dtype", None) in (np.dtype(np.float64), np.dtype(np.complex128))
        case.require(case.device.float64 or not is_double, "float64")

    is_declared = binding.declares(call)
    with may_refuse(binding, f"an operand of {call.dtype} in the layout {call.layout}", is_declared):
        bases = {letter: binding.upload(drawn[letter].base.copy()) for letter in entry.arrays}
        values = {letter: drawn[letter].on_device(binding, base) for letter, base in bases.items()}
    values |= {"h": hosts["h"].copy("K")} if "h" in hosts else {}
    # What is freed here is likely to be the result's memory, which must not start out right by chance.
    with contextlib.suppress(Unsupported), may_refuse(binding, "an array of bytes"):
        spoilt = [
            binding.upload(poisoned((max(array.nbytes, 1),), np.dtype(np.uint8)))
            for array in usual
            if isinstance(array, np.ndarray)
        ]
        del spoilt
    results = _call_binding(binding, call, entry.text, values | numbers)

    if len(results) != len(usual):
        raise Mismatch(f"got {len(results)} results, expected {len(usual)}")
    # Without the binding's operator, Python compares identities, and a NumPy scalar takes the array for a sequence.
    by_python = entry.kind == "comparison" and isinstance(results[0], bool)
    if not is_declared and (by_python or (entry.form == "numpy_scalar" and isinstance(results[0], np.ndarray))):
        raise Unsupported(f"`{entry.text}` does not reach {type(binding).__name__}")
    after = {letter: drawn[letter].base.copy() for letter in bases}
    for result, expected, precise in zip(results, usual, exact, strict=True):
        if isinstance(result, int | float | complex | tuple) or not isinstance(expected, np.ndarray | np.generic):
            if not np.array_equal(result, expected, equal_nan=True):
                raise Mismatch(f"got {result!r}, expected {expected!r}")
            continue
        # A binding may be unable to download a view, but it must know its shape.
        if (shape := tuple(getattr(result, "shape", expected.shape))) != expected.shape:
            raise Mismatch(f"got the shape {shape}, expected {expected.shape}")
        is_on_host = isinstance(result, np.ndarray | np.generic)
        if is_on_host and entry.changes_a and type(result) is not type(values["a"]):
            # Python has fallen back on the host array's own operator.
            if not is_declared and entry.uses("h"):
                raise Unsupported(f"`{entry.text}` does not reach {type(binding).__name__}")
            raise Mismatch(f"got a host array of {result.dtype}, expected an array on the device")
        is_dense = is_declared and call.layout == "c_order" and expected.flags.c_contiguous
        actual = np.asarray(result) if is_on_host else _download(binding, result, is_dense)
        promised = binding.result_type(call, expected.dtype) if is_declared else None
        with np.errstate(all="ignore"):
            _compare(entry, actual, np.asarray(expected), np.asarray(precise), promised, hosts | numbers)
        if not entry.changes_a:
            continue
        # Python lets `a += b` make a new array.
        is_in_place = result is values["a"] or (is_declared and "in place" in binding.promises)
        if is_in_place or binding.download(bases["a"]).tobytes() != after["a"].tobytes():
            drawn["a"].on_host(after["a"])[...] = actual
    for letter, base in bases.items():
        try:
            compare_exactly(np.asarray(binding.download(base)), after[letter])
        except Mismatch as error:
            raise Mismatch(f"the memory of `{letter}` is not as it should be afterwards: {error}") from None


def check(entry: Entry, case: Case) -> None:
    """The results must be NumPy's, and nothing else may change. What the adapter does not declare may be refused."""
    case.forgo_digest()
    call = Call(entry.name, entry.form, case.dtype, case.parameters["operands"])
    # Otherwise an error that needs a rare input would fail one run and not the next.
    inputs = case.inputs if case.session.plan.varies else Inputs(0, case.instance.name)
    drawn = operands.draw(inputs, entry, call.dtype, call.layout, case.session.scaled(operands.LONG))
    failure = None
    only_elements_differ = True
    # Every scalar is tried, so that a listed defect with one hides nothing with the next.
    for scalar in operands.scalars(entry, call.dtype):
        try:
            _check_once(case, entry, call, drawn, scalar)
        except Mismatch as error:
            subject = f"`{entry.text}`" + f" with the scalar {scalar}" * (entry.uses("s") or entry.uses("t"))
            failure = failure or Mismatch(f"{subject}: {error}")
            failure.misses += [miss | {"example": f"{subject} {miss['example']}"} for miss in error.misses] or [
                miss_of(f"{subject}: {error}")
            ]
            failure.largest_error = max(failure.largest_error, error.largest_error)
            only_elements_differ &= bool(error.misses)
        except Exception as error:
            if failure is None:
                raise
            failure.misses.append(miss_of(f"{type(error).__name__}: {error}"))
            only_elements_differ = False
    if failure:
        # A small error with one scalar must not excuse another kind of failure with the next.
        if not only_elements_differ:
            failure.largest_error = 0
        raise failure
