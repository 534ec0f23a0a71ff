"""Source text that adapters put before the portable subset."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gpuassay.apis import APIS
from gpuassay.bindings.protocol import Dtype, Local, Operator, Shape
from gpuassay.errors import Unsupported
from gpuassay.structs import fields_of, name_of

_NUMBER_TYPES = {
    "bool": "unsigned char",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long",
    "float32": "float",
    "float64": "double",
}
STATIC_SHARED_LIMIT = 48 * 1024
_USUAL_GROUP_SIZE = 256
_SHARED_ALIGNMENT = 16


@cache
def shipped(name: str) -> str:
    """The text of one of gpuassay's own kernel files."""
    return (Path(__file__).parents[1] / "kernels" / name).read_text(encoding="utf-8")


def prelude(api: str) -> str:
    """What defines the portable subset on "opencl" or "cuda"."""
    return shipped(APIS[api].prelude)


def type_name(dtype: Dtype) -> str:
    """A dtype's name in a kernel."""
    return _NUMBER_TYPES[dtype.name] if dtype.names is None else name_of(dtype)


def declarations(dtypes: Iterable[Dtype]) -> str:
    """Declares the structs among some dtypes, as the runtime does."""
    text = ""
    for dtype in dtypes:
        if dtype.names is None:
            continue
        fields = fields_of(dtype)
        members = "".join(f" {type_name(kind)} {name}{f'[{count}]' * (count > 1)};" for name, kind, count in fields)
        guard = f"GA_DECLARED_{name_of(dtype)}"
        text += declarations(kind for _, kind, _ in fields)
        text += f"#ifndef {guard}\n#define {guard}\ntypedef struct {{{members} }} {name_of(dtype)};\n#endif\n"
    return text


def for_templates(api: str, op: Operator, dtype: Dtype) -> Operator:
    """The operator for a binding's own scan templates, which take expressions and know nothing of its structs."""
    if dtype.names is None and not op.preamble:
        return op
    name = type_name(dtype)
    identity = f"GA_FUNCTION {name} ga_identity() {{ const {name} value = {op.identity}; return value; }}\n"
    return Operator(op.expression, "ga_identity()", prelude(api) + declarations([dtype]) + op.preamble + identity)


def cuda_grid(size: Shape, local: Shape | None) -> tuple[Shape, Shape]:
    """The grid and block, of three axes each, that run exactly `size` work-items."""
    if 0 in size:
        raise Unsupported("CUDA has no empty launches")
    block = (*(local or [math.gcd(size[0], _USUAL_GROUP_SIZE)]), 1, 1)[:3]
    return tuple(items // extent for items, extent in zip((*size, 1, 1), block, strict=False)), block


def cuda_shared_memory(arguments: Sequence[Any]) -> tuple[list[Any], int]:
    """The arguments with each Local as its offset in the launch's shared memory, and that memory's size."""
    placed = []
    total = 0
    for argument in arguments:
        if isinstance(argument, Local):
            total = -(-total // _SHARED_ALIGNMENT) * _SHARED_ALIGNMENT
            placed.append(np.uint32(total))
            total += argument.nbytes
        else:
            placed.append(argument)
    return placed, total


def elementwise_parts(
    expression: str, operands: Mapping[str, Any], out: Any, name_of_type: Callable[[Dtype], str]
) -> tuple[str, str]:
    """The parameters and the statement of an ElementwiseKernel of PyOpenCL or PyCUDA, with `out` first."""
    parameters = [f"{name_of_type(out.dtype)} *ga_out"]
    loads = ""
    for name, operand in operands.items():
        kind = name_of_type(operand.dtype)
        if isinstance(operand, np.generic):
            parameters.append(f"{kind} {name}")
        else:
            parameters.append(f"{kind} *{name}_items")
            loads += f"const {kind} {name} = {name}_items[i]; "
    return ", ".join(parameters), f"{loads}ga_out[i] = {expression}"
