"""Every operation that `operators` checks. Entry says how to read a row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from gpuassay.operators.entry import USUAL_SHAPE, Domain, Entry

ALL, NUMBERS, REALS, INTEGERS, FLOATS = "biufc", "iufc", "iuf", "iu", "fc"

USUAL = Domain()
WIDE = Domain(width=1)
TIED = Domain(width=1, ties=True)
WHOLE = Domain(whole=True)
DIVISOR = Domain(nonzero=True)
POSITIVE = Domain(0.25, 8)
NEGATIVE = Domain(-8, -1)
UNIT = Domain(-0.95, 0.95)
NEAR = Domain(-3, 3)
ZEROS = Domain(0, 0)
LINE, MATRIX = (40,), (6, 8)
PLACES = {"i": Domain(0, 39, type="int64", shape=(9,))}

# Neither the Array API standard nor any binding promises a limit, and some build functions from others. This tells a
# wrong function, or one that was worked out in a narrower type, from rounding.
INEXACT = 256


def operator(kind: str, name: str, symbol: str, types: str, **more: Any) -> Iterator[Entry]:
    """A binary operator of Python's, in each way that it can be written."""
    plain = Entry(kind, name, "arrays", f"a {symbol} b", types, **more)
    yield replace(plain, every_family=True)
    plain = replace(plain, types=types.replace("b", ""))
    for form, text in {"scalar": "a X s", "reflected": "s X a", "numpy_scalar": "a X t"}.items():
        yield replace(plain, form=form, text=text.replace("X", symbol))
    tame = replace(plain, domain=replace(plain.domain, width=0), special="")
    yield replace(tame, form="promoted", text=f"a {symbol} o", ulps=max(plain.ulps, 1), floor=8)
    if "f" in types and symbol != "**":
        yield replace(tame, form="float_scalar", text=f"a {symbol} 2.5", types=INTEGERS)
    if kind != "comparison":
        kept = replace(plain, types=FLOATS) if symbol == "/" else plain
        yield replace(kept, form="in_place", text=f"a {symbol}= b; a")
        yield replace(kept, form="in_place_scalar", text=f"a {symbol}= s; a")


def row(kind: str, label: str, text: str, types: str = NUMBERS, domain: Domain = USUAL, **more: Any) -> Entry:
    """The label is the operation's name, and its form after a slash unless that is "plain"."""
    name, _, form = label.partition("/")
    return Entry(kind, name, form or "plain", text, types, domain, **more)


def function(name: str, types: str = "f", domain: Domain = NEAR, arguments: str = "a", **more: Any) -> Entry:
    """An elementwise function of floats, named as its `math` case is."""
    return row("math", name, f"{name}({arguments})", types, domain, **{"ulps": INEXACT, "special": "f", **more})


arithmetic, bitwise = partial(row, "arithmetic"), partial(row, "bitwise", domain=TIED)
selection, math = partial(row, "selection", types=REALS, domain=TIED), partial(row, "math")
reduction, scan, product = (partial(row, kind, domain=WHOLE) for kind in ("reduction", "scan", "product"))
constructor, conversion = (partial(row, kind, types=ALL, domain=WIDE) for kind in ("constructor", "conversion"))
indexing, shaping = (partial(row, kind, types=ALL, domain=WIDE, shape=USUAL_SHAPE) for kind in ("indexing", "shaping"))
joining = partial(row, "joining", types=ALL, domain=WIDE, shape=USUAL_SHAPE)

DIVIDES = {"b": DIVISOR}
# Whole numbers keep a quotient clear of the step that rounding could move it across.
REMAINDERS: dict[str, Any] = {
    "domain": Domain(-100, 100, whole=True),
    "domains": {"b": Domain(whole=True, nonzero=True)},
    "special": REALS,
}
# The Array API standard allows two quotients of an infinity.
FLOORS: dict[str, Any] = REMAINDERS | {
    "domain": replace(REMAINDERS["domain"], finite=True),
    "domains": {"b": replace(REMAINDERS["domains"]["b"], finite=True)},
}
SHIFTS = {"domain": Domain(0, 7), "domains": {"b": Domain(0, 4)}}
POWERS = {"domain": Domain(1, 3), "domains": {"b": Domain(0, 4)}, "ulps": INEXACT}
COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
APART = "steps reversed fortran mixed_orders broadcast"
OF_AN_AXIS: dict[str, Any] = {"shape": USUAL_SHAPE}
OF_A_LINE: dict[str, Any] = {"shape": LINE, "without": "empty"}
OF_ONE_ELEMENT: dict[str, Any] = {"shape": (1,), "without": APART + " offset empty"}

# fmt: off
TABLE: list[Entry] = [
    *operator("arithmetic", "add", "+", ALL, domain=WIDE, special="f"),
    *operator("arithmetic", "subtract", "-", NUMBERS, domain=WIDE, special="f"),
    *operator("arithmetic", "multiply", "*", ALL, domain=Domain(width=0.5), ulps=0.5, special="f"),
    *operator("arithmetic", "divide", "/", NUMBERS, domains=DIVIDES, ulps=4, special="f"),
    *operator("arithmetic", "floor_divide", "//", REALS, **FLOORS),
    *operator("arithmetic", "modulo", "%", REALS, **REMAINDERS),
    *operator("arithmetic", "pow", "**", NUMBERS, **POWERS, special="f"),
    arithmetic("add/host_operand", "a += h; a", REALS, WHOLE),
    arithmetic("add/itself", "a += a; a", NUMBERS, WIDE),
    arithmetic("add/floats_to_integers", "a + b", INTEGERS, domains={"b": Domain(whole=True, type="float32")}),
    arithmetic("multiply/complex_scalar", "a * 2j", FLOATS, ulps=0.5),
    arithmetic("divmod", "divmod(a, b)", REALS, **FLOORS),
    arithmetic("negate", "-a", NUMBERS, WIDE, special="f", every_family=True),
    arithmetic("positive", "+a", NUMBERS, WIDE, special="iuf"),
    arithmetic("abs", "abs(a)", REALS, WIDE, special="uf", every_family=True),
    arithmetic("abs/complex", "abs(a)", "c", ulps=4),
    arithmetic("weighted_sum/arrays", "weighted_sum(a, 2, b, 3)", NUMBERS, WHOLE),
    arithmetic("weighted_sum/scalar", "weighted_sum(a, 2, s, 3)", NUMBERS, WHOLE),

    *(entry for name, symbol in COMPARISONS.items()
      for entry in operator("comparison", name, symbol, ALL if symbol in ("==", "!=") else REALS,
                            domain=TIED, special="iuf")),
    *(row("comparison", name, f"{name}(a)", "f", special="f") for name in ("isnan", "isinf", "isfinite", "signbit")),

    *operator("bitwise", "bitwise_and", "&", "biu", domain=WIDE, special="iu"),
    *operator("bitwise", "bitwise_or", "|", "biu", domain=WIDE, special="iu"),
    *operator("bitwise", "bitwise_xor", "^", "biu", domain=WIDE, special="iu"),
    *operator("bitwise", "left_shift", "<<", INTEGERS, **SHIFTS),
    *operator("bitwise", "right_shift", ">>", INTEGERS, **{**SHIFTS, "domain": WIDE}),
    bitwise("invert", "~a", "biu", special="iu", every_family=True),
    *(bitwise(name, f"{name}(a, b)", "biuf", domain=Domain(-1, 1, whole=True), special="iuf")
      for name in ("logical_and", "logical_or", "logical_xor")),
    bitwise("logical_and/scalar", "logical_and(a, s), logical_and(s, a)", REALS),
    bitwise("logical_or/scalar", "logical_or(a, s), logical_or(s, a)", REALS),
    bitwise("logical_not", "logical_not(a)", "biuf", special="iuf"),

    *(function(name, FLOATS, every_family=name == "exp") for name in ("exp", "sin", "cos", "sinh", "cosh", "tanh")),
    *(function(name, FLOATS, POSITIVE) for name in ("sqrt", "log")),
    function("tan", FLOATS, Domain(-1.25, 1.25)),
    *(function(name) for name in ("exp2", "exp10", "expm1", "cbrt", "atan", "atanpi", "asinh", "erf", "erfc")),
    *(function(name, domain=POSITIVE) for name in ("log2", "log10", "log1p")),
    *(function(name, domain=UNIT) for name in ("asin", "acos", "atanh", "asinpi", "acospi")),
    function("acosh", domain=Domain(1.25, 8)),
    *(function(name, floor=1) for name in ("sinpi", "cospi")),
    function("tanpi", domain=Domain(-0.4, 0.4), special=""),
    function("tgamma", domain=POSITIVE, special=""),
    function("lgamma", domain=POSITIVE, floor=1, special=""),
    *(function(name, arguments="a, b") for name in ("atan2", "atan2pi", "hypot")),
    function("logaddexp", arguments="a, b", floor=1),
    function("reciprocal", FLOATS, DIVISOR, ulps=4),
    *(function(name, ulps=0) for name in ("floor", "ceil", "trunc", "rint", "round", "fabs", "modf")),
    function("copysign", arguments="a, b", ulps=0),
    function("nextafter", domain=DIVISOR, arguments="a, b", ulps=0, special=""),
    function("fmod", arguments="a, b", domains=DIVIDES, ulps=0),
    *(function(name, domain=DIVISOR, ulps=0, special="") for name in ("frexp", "logb", "ilogb")),
    function("ldexp", arguments="a, b", domains={"b": Domain(type="int32")}, ulps=0),
    math("atan2/promoted", "atan2(a, o)", "f", ulps=INEXACT),
    math("sign", "sign(a)", REALS, TIED, special="iuf"),
    math("square", "square(a)", ulps=0.5, special="f"),
    *(math(name, f"{name}(a)", FLOATS, special="f", every_family=True) for name in ("real", "imag", "conj")),

    selection("where", "where(m, a, b)", types=ALL, special="iuf"),
    selection("where/scalars", "where(m, a, s), where(m, s, a)"),
    selection("if_positive", "if_positive(a, b, c)", special="iuf"),
    selection("if_positive/scalars", "if_positive(a, b, t), if_positive(a, t, b), if_positive(a, t, t + t)"),
    *(entry for name in ("maximum", "minimum") for entry in (
        selection(name, f"{name}(a, b)", special="iuf", every_family=True),
        selection(f"{name}/scalar", f"{name}(a, s), {name}(s, a)"),
        selection(f"{name}/numpy_scalar", f"{name}(a, t), {name}(t, a)", types="f", is_optional=True),
        selection(f"{name}/no_array", f"{name}(t, t + t)", types="f", is_optional=True),
        selection(f"{name}/promoted", f"{name}(a, o)", domain=USUAL),
        selection(f"{name}/out", f"{name}(b, c, out=a); a"),
    )),
    selection("clip", "clip(a, 1, 3)", domain=USUAL, special="iuf"),

    reduction("sum", "sum(a)", ALL, special="f", edge=(0, 3)),
    reduction("sum/axis", "sum(a, axis=0), sum(a, axis=-1)", ALL, special="f", edge=(0, 3), **OF_AN_AXIS),
    reduction("sum/axes", "sum(a, axis=(0, 2), keepdims=True)", **OF_AN_AXIS),
    reduction("sum/widened", "sum(a, dtype=dtype('int64'))", "i", domain=Domain(100, 127)),
    reduction("sum/initial", "sum(a, initial=5)"),
    reduction("prod", "prod(a), prod(a, axis=1)", domain=Domain(-2, 2, whole=True, nonzero=True), shape=(2, 3, 2),
              special="f", edge=(1, 3)),
    *(entry for name, far, edge in (("max", NEGATIVE, (1, 3)), ("min", POSITIVE, (3, 1))) for entry in (
        reduction(name, f"{name}(a)", REALS, domain=WIDE, special="iuf", without="empty", edge=edge),
        reduction(f"{name}/one_sign", f"{name}(a)", "if", domain=far, without="empty"),
        reduction(f"{name}/axis", f"{name}(a, axis=1)", REALS, domain=WIDE, special="iuf", edge=edge, **OF_AN_AXIS),
        reduction(f"{name}/initial", f"{name}(a, initial=s)", REALS, domain=Domain(1, 2)),
        reduction(f"{name}/of_nothing", f"{name}(a[:0], initial=s)", REALS, is_optional=True, **OF_A_LINE),
        reduction(f"{name}/subset", f"subset_{name}(i, a)", REALS, domain=WIDE, domains=PLACES, **OF_A_LINE),
        reduction(f"arg{name}", f"arg{name}(a), arg{name}(a, axis=1)", REALS, without="empty", special="iuf",
                  edge=edge, **OF_AN_AXIS),
    )),
    reduction("any/none", "any(a)", "biuf", domain=ZEROS, special="f"),
    reduction("any/one", "any(a)", "biuf", domain=Domain(0, 0, outlier=2), edge=(0, 2)),
    reduction("all/every", "all(a)", "biuf", domain=DIVISOR, special="f"),
    reduction("all/but_one", "all(a)", "biuf", domain=Domain(nonzero=True, outlier=0), edge=(2, 0)),
    reduction("any/lone", "any(a)", "biuf", domain=DIVISOR, **OF_ONE_ELEMENT),
    reduction("all/lone", "all(a)", "biuf", domain=ZEROS, **OF_ONE_ELEMENT),
    reduction("any/axis", "any(a, axis=1)", "biuf", domain=Domain(0, 1, whole=True), edge=(0, 2), **OF_AN_AXIS),
    reduction("all/axis", "all(a, axis=1)", "biuf", domain=Domain(0, 1, whole=True), edge=(2, 0), **OF_AN_AXIS),
    reduction("count_nonzero", "count_nonzero(a)", ALL, special="iuf", edge=(0, 2)),
    reduction("mean", "mean(a), mean(a, axis=1)", FLOATS, ulps=4, floor=8, without="empty", special="f", **OF_AN_AXIS),
    *(reduction(name, f"{name}(a, axis=2)", "f", ulps=INEXACT, floor=8, without="empty", special="f", **OF_AN_AXIS)
      for name in ("var", "std")),
    reduction("sort", "sort(a, axis=-1)", REALS, domain=WIDE, special="iuf", **OF_AN_AXIS),
    reduction("sort/line", "sort(a, axis=0)", REALS, domain=WIDE, special="iuf", shape=(5003,), without="empty"),
    reduction("argsort", "argsort(a, axis=0)", REALS, domain=Domain(distinct=True), **OF_AN_AXIS),
    reduction("argsort/ties", "take_along_axis(a, argsort(a, axis=0), axis=0)", REALS, special="iuf",
              is_optional=True, **OF_AN_AXIS),

    scan("cumulative_sum", "cumulative_sum(a)", shape=LINE, special="f"),
    scan("cumulative_sum/axis", "cumulative_sum(a, axis=0), cumulative_sum(a, axis=2)", ALL, special="f",
         edge=(0, 3), **OF_AN_AXIS),
    scan("cumulative_sum/flattened", "cumulative_sum(reshape(a, (-1,)))", special="f", edge=(0, 3)),
    scan("cumulative_prod", "cumulative_prod(a, axis=1)", domain=Domain(-3, 3, whole=True), special="f",
         **OF_AN_AXIS),
    scan("diff", "diff(a)", special="f", **OF_A_LINE),
    scan("diff/axis", "diff(a, axis=1)", **OF_AN_AXIS),

    product("dot", "dot(a, b)", shape=LINE, special="f"),
    product("dot/promoted", "dot(a, o)", shape=LINE),
    product("dot/widened", "dot(a, b, dtype=dtype('int64'))", "i", domain=Domain(100, 127), shape=LINE),
    product("dot/subset", "subset_dot(i, a, b)", domains=PLACES, **OF_A_LINE),
    product("vdot", "vdot(a, b)", special="f", edge=(0, 3)),
    product("vdot/complex", "vdot(a, b)", "c", shape=LINE),
    product("vecdot", "vecdot(a, b)", special="f", **OF_AN_AXIS),
    product("matmul", "a @ b", shape=(5, 7), domains={"b": replace(WHOLE, shape=(7, 3))}, special="f"),
    product("matmul/batched", "a @ b", shape=(2, 5, 5)),
    product("matmul/vector", "a @ b, b @ a", shape=(5, 5), domains={"b": replace(WHOLE, shape=(5,))}, without="empty"),
    product("tensordot", "tensordot(a, b, axes=2)", shape=(3, 3, 3), without="empty"),
    product("outer", "outer(a, b)", shape=(5,), special="f"),

    constructor("upload", "a", special="iuf"),
    constructor("zeros", "zeros((4, 3, 6), dtype=T), zeros(7, dtype=T), zeros((0, 3), dtype=T), zeros((), dtype=T)"),
    constructor("ones", "ones((4, 3, 6), dtype=T)"),
    constructor("full", "full((4, 3, 6), s, dtype=T)", types=NUMBERS),
    constructor("zeros_like", "zeros_like(a)"),
    constructor("ones_like", "ones_like(a)"),
    constructor("full_like", "full_like(a, s)", types=NUMBERS),
    constructor("empty_like", "filled(empty_like(a), s), a", types=NUMBERS),
    constructor("empty", "filled(empty((4, 3), dtype=T), s)", types=NUMBERS),
    constructor("arange", "arange(9, dtype=T), arange(3, 9, dtype=T), arange(2, 100, 7, dtype=T)", types=REALS),
    constructor("arange/down", "arange(9, -4, -3, dtype=T)", types="if"),
    constructor("arange/fractions", "arange(0.5, 3.1, 0.25, dtype=T), arange(1, 4, step=0.5, dtype=T)", types="f"),
    constructor("arange/by_position", "arange(2, 20, 3, T)", types=REALS),
    constructor("linspace", "linspace(-1, 3, 9, dtype=T)", types="f", ulps=2, floor=3),
    constructor("eye", "eye(3, 5, dtype=T)"),
    constructor("triangles", "tril(a), triu(a)", **OF_AN_AXIS),

    conversion("copy", "copy(a)", special="iuf"),
    conversion("copy/is_new", "filled(copy(a), s)", types=NUMBERS),
    conversion("astype/same", "filled(astype(a, T), s), astype(a, T)", types=NUMBERS),
    conversion("astype/bool", "astype(a, dtype('bool'))", types=REALS, domain=TIED, special="iuf"),
    *(conversion(f"astype/{to}", f"astype(a, dtype('{to}'))", types="biuf", domain=Domain(low, 100))
      for to, low in (("int8", -100), ("uint8", 0), ("int32", -100), ("uint64", 0))),
    conversion("astype/narrowed", "astype(a, dtype('uint16'))", types=INTEGERS, special="iu"),
    conversion("astype/int64", "astype(a, dtype('int64'))", types="if", special="i"),
    *(conversion(f"astype/{to}", f"astype(a, dtype('{to}'))", types="biuf", special="iuf")
      for to in ("float32", "float64")),
    conversion("astype/complex64", "astype(a, dtype('complex64'))", types=FLOATS),
    conversion("view", "view(a, dtype('uint8'))", types=NUMBERS, shape=LINE, without=APART),
    conversion("view/wider", "view(a, dtype('int64'))", types="i", shape=MATRIX, without=APART),
    conversion("view/transposed", "view(a.T, T).T", types=NUMBERS, shape=MATRIX, without=APART + " empty"),
    conversion("truth", "bool(a[0]), bool(a[3])", domain=TIED, **OF_A_LINE),
    conversion("number", "int(a[1]), float(a[2])", types=REALS, domain=USUAL, **OF_A_LINE),
    conversion("attributes", "tuple(a.shape), a.ndim, size(a)"),
    conversion("text", "bool(repr(a)), bool(str(a))", **OF_A_LINE),
    conversion("text/values", "'77' in repr(filled(copy(a), 77)), '77' in str(filled(copy(a), 77))", types=REALS,
               is_optional=True, is_customary=False, **OF_A_LINE),
    conversion("length", "len(a)", **OF_AN_AXIS),
    conversion("load", "loaded(a, h)"),
    conversion("store", "stored(a, h)"),

    indexing("index", "a[1, ...], a[-1, :, :], a[-2, -3, -4], a[3, 2, 5], a[0, 0, 0]", without="empty"),
    indexing("index/leading", "a[1], a[-1], a[2, 1], a[None]", without="empty"),
    indexing("slice", "a[1:3], a[:-1], a[-3:], a[2:99], a[1, 1:], a[2, 1, 2:-1]", without="empty"),
    indexing("slice/crossed", "a[3:1].shape, a[1:3:-1].shape", without="empty"),
    indexing("slice/inner", "a[:, 1, :], a[:, 1:, 2:5], a[..., 2]"),
    indexing("slice/steps", "a[::2, ...], a[1::3, :, ::2]", without="empty"),
    indexing("slice/backwards", "a[::-1, ...], a[:, ::-2, 4:1:-1]"),
    indexing("slice/nested", "a[::2][1], a[::-1][1], a[:, 1][2], a[..., 1:6:2][3, 1, 2], a[1, ..., 3][2]",
             without="empty"),
    indexing("slice/shapes", "a[::3].shape, a[:, :, 1::2].shape, a[:, ::-2].shape, a[..., 1, :].shape, a[5:].shape"),
    indexing("new_axis", "a[None, ...], a[:, None, ...], a[...]"),
    indexing("new_axis/last", "a[..., None]"),
    indexing("new_axis/0d", "a[None, ...], a[...]", shape=None),
    indexing("take", "take(a, i)", domains=PLACES, **OF_A_LINE),
    indexing("take/axis", "take(a, i, axis=1)", domains={"i": Domain(0, 2, type="int64", shape=(5,))}),
    indexing("take/along_axis", "take_along_axis(a, i, axis=2)", domains={"i": Domain(0, 5, type="int64")}),
    indexing("gather", "a[i]", domains=PLACES, **OF_A_LINE),
    indexing("gather/negative", "a[i]", domains={"i": replace(PLACES["i"], low=-40)}, **OF_A_LINE),
    indexing("mask", "a[m]"),
    indexing("nonzero", "nonzero(a)", domain=TIED, special="iuf"),
    indexing("assign/scalar", "assigned(a, at[1:3, ...], s)", types=NUMBERS, without="empty"),
    indexing("assign/element", "assigned(a, at[2, 1, 4], s)", types=NUMBERS, without="empty"),
    indexing("assign/array", "assigned(a, at[1:3, ...], b[2:, ...])", without="empty"),
    indexing("assign/host", "assigned(a, at[1:3], h[2:])"),
    indexing("assign/steps", "assigned(a, at[::2, :, 1::2], b[1::2, :, :3])", without="empty"),
    indexing("assign/overlap", "assigned(a, at[1:], a[:-1])", types="i", shape=(1 << 20,), without=APART + " empty",
             is_optional=True, is_customary=False),
    indexing("assign/mask", "assigned(a, m, s)", types=NUMBERS),
    indexing("assign/scatter", "assigned(a, i, b)", domains={"i": Domain(distinct=True, type="int64")}, **OF_A_LINE),
    indexing("fill", "filled(a, s)", types=NUMBERS, shape=None),

    joining("concat", "concat([a, b, c])"),
    joining("concat/lines", "concat([a[:5], b, c[:1]])", **OF_A_LINE),
    joining("concat/axis", "concat([a, b], axis=1), concat([a, b], axis=-1)"),
    joining("concat/promoted", "concat([a, o])", types=NUMBERS, domain=USUAL, shape=LINE),
    joining("stack", "stack([a, b, c])", shape=None),
    joining("stack/axis", "stack([a, b], axis=1)"),
    joining("stack/fortran", "stack([a.T, b.T], axis=-1)", shape=MATRIX, is_optional=True),
    joining("stack/last", "stack([a, b], axis=-1)", shape=LINE),
    joining("tile", "tile(a, (2, 1, 2))"),
    joining("repeat", "repeat(a, 2, axis=1)"),

    shaping("reshape", "reshape(a, (-1, 9)), reshape(a, (2, -1, 3, 1))"),
    shaping("reshape/split", "reshape(a, (2, 2, 3, 6)), reshape(a, (4, 1, 3, 2, 3, 1))", without="empty"),
    shaping("reshape/flat", "reshape(a, (-1,))", shape=None),
    shaping("reshape/nothing", "reshape(a[:0], (-1, 9))", shape=LINE, without="empty"),
    shaping("reshape/fortran", "reshape(permute_dims(a, (2, 1, 0)), (9, 2, 4, 1), order='F')", without="empty"),
    shaping("reshape/fortran_split", "reshape(a, (2, 4, 5), order='F').T, reshape(a, (5, 2, 2, 2), order='F').T",
            shape=LINE, without="empty", is_optional=True),
    shaping("ravel", "ravel(a)", shape=None),
    shaping("transpose", "permute_dims(a, (2, 1, 0))"),
    shaping("transpose/axes", "permute_dims(a, (1, 0, 2))[2, 1, :], permute_dims(a, (2, 0, 1))[4, 3, 1]",
            without="empty"),
    shaping("transpose/matrix", "a.T", shape=MATRIX),
    shaping("squeeze", "squeeze(reshape(a, (1, -1, 1, 2)), axis=(0, 2))", shape=LINE),
    shaping("expand_dims", "expand_dims(a, axis=1)"),
    shaping("broadcast_to", "broadcast_to(a, (2, *a.shape))", shape=None),
    shaping("flip", "flip(a, axis=1)"),
    shaping("roll", "roll(a, 2, axis=2)"),
    shaping("moveaxis", "moveaxis(a, 0, 2)"),
]
# fmt: on
