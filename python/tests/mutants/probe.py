"""probe.py FUNCTION calls one of PyOpenCL's functions with random arguments, and prints what each call leaves.

It knows nothing of gpuassay's table, so it can tell whether a bug that got past that table changes any result.
"""

import inspect
import random
import sys
import warnings

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.clmath

TRIALS = 3000
MADE = {"_make_unary_array_func": "floor", "_make_minmax_kernel": "max", "_make_subset_minmax_kernel": "subset_min"}
SHAPES = [(), (0,), (6,), (6,), (2, 3), (2, 3), (2, 3, 4), (1, 6, 1)]
DTYPES = [np.dtype(name) for name in ("float32", "int32", "complex64")]
PLAIN = [0, 1, 2, -1, 5, 2.5, np.float32(2), "C", "F", (3, 2), (-1,), (6, -1), (1, 0), (2, 0, 1), *DTYPES]
PLAIN += [np.s_[1:], np.s_[::2], np.s_[..., 1], np.s_[None, 1], np.s_[1, 1:2], np.s_[-1, ::-1]]


def draw(choices, queue, shape, dtype, order):
    dtype = dtype if choices.random() < 0.8 else choices.choice(DTYPES)
    shape = shape if choices.random() < 0.9 else ()
    host = np.array([choices.randrange(4) for _ in range(int(np.prod(shape)))]).reshape(shape).astype(dtype, order)
    kind = choices.random()
    if kind < 0.55:
        return cl.array.to_device(queue, host)
    if kind < 0.62:
        return [cl.array.to_device(queue, host) for _ in range(2)]
    return host if kind < 0.7 else choices.choice(PLAIN)


def show(value):
    if isinstance(value, tuple | list):
        return [show(one) for one in value]
    if isinstance(value, cl.array.Array):
        value = value.get() if value.flags.forc else (value.shape, value.strides, value.offset)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.name, value.shape, value.tolist()
    return value if isinstance(value, int | float | str | tuple) else type(value).__name__


def main(name):
    warnings.simplefilter("ignore")
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
    name = MADE.get(name, name)
    owner = cl.array.Array if "." in name else cl.array if hasattr(cl.array, name) else cl.clmath
    function = getattr(owner, name.rpartition(".")[2])
    function = getattr(function, "fget", function)
    for trial in range(TRIALS):
        choices = random.Random(trial)
        form = choices.choice(SHAPES), choices.choice(DTYPES), choices.choice("CCF")
        arguments, keywords = [], {}
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name == "queue" and parameter.default is parameter.empty:
                arguments.append(queue)
            elif parameter.kind == parameter.VAR_POSITIONAL:
                arguments += choices.choices(PLAIN, k=choices.randint(1, 4))
            elif parameter.kind == parameter.VAR_KEYWORD:
                keywords |= choices.choice([{}, {}, {"order": "F"}, {"dtype": form[1]}])
            elif parameter.default is parameter.empty:
                arguments.append(draw(choices, queue, *form))
            elif parameter.name not in ("queue", "allocator", "wait_for") and choices.random() < 0.3:
                keywords[parameter.name] = draw(choices, queue, *form)
        try:
            if "." in name and not isinstance(arguments[0], cl.array.Array):
                raise TypeError
            result = function(*arguments, **keywords)
            queue.finish()
            print(trial, repr(show([result, arguments, list(keywords.values())])), flush=True)
        except Exception:
            print(trial, "raises", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
