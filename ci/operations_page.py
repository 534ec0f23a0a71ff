#!/usr/bin/python3
"""Prints docs/operations.md, from the table of operations. It needs the package gpuassay on its path."""

import ast
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gpuassay.harness.inputs import Inputs
from gpuassay.operators import operands
from gpuassay.operators.entry import Entry
from gpuassay.operators.samples import LONG
from gpuassay.operators.table import TABLE
from gpuassay.operators.text import PLAIN_NAMES

OPENING = """\
# The operations of `operators`

`ci/operations_page.py` makes this page from [the table](../python/gpuassay/operators/table.py). It is for those who
write [an adapter](bindings.md#your-own-adapter) or [a program](binding-protocol.md).
"""
FUNCTIONS = """
## Functions

The rows ask the adapter's `function` for these names. A parameter with `=` is passed by that keyword, and one in
brackets is sometimes left out. Unless more is said, a function does what the Array API standard's of that name does, or
else NumPy's, or else OpenCL C's. `abs`, `divmod`, `len` and the like are Python's own. Array programs may pass
any axis, and also try `add`, `subtract` and `multiply` as `f(a, b, out=)`.

| Signature | Meaning |
|---|---|"""
LAYOUTS = """
## Layouts

Each operand is uploaded in C order, and may then be viewed. This is how the operands of `a + b` are made, or that of
`-a`; `upload` is shown with the shape of its array. `index` and `transpose` are the adapter's methods, and
`broadcast_to` comes from its `function`. An adapter that lacks one leaves the layouts that call it out of `layouts`.

| Layout | `a` | `b` |
|---|---|---|"""
ROWS = """
[Other layouts](array-programs.md#the-tables-harder-cases), such as `special`, only have other values or sizes.

## Rows

A row's name is what a pattern of `documented` matches, and its kinds of dtype are the letters of that key. A row
that is *optional* is declared only by its whole name, with no wildcard.

| In a row | Is |
|---|---|
| `a`, `b`, `c` | Arrays of the case's dtype, unless the operation needs another |
| `T` | That dtype, as `function("dtype")` gives it |
| `o`, `m`, `i` | An array of another dtype, of bools, and of indices |
| `s`, `t` | Each of some Python numbers, and the same as NumPy scalars of the case's dtype |
| `h` | A NumPy array that stays on the host |
| `at[...]` | The key between the brackets |

A row that ends in `; a` gives `a` after the statement. Commas part several results."""

# The parameters that a row may pass by position, where they are not just arrays.
POSITIONAL = {
    "arange": "start stop step dtype",
    "assigned": "a key value",
    "astype": "a dtype",
    "broadcast_to": "a shape",
    "clip": "a low high",
    "concat": "arrays",
    "dtype": "name",
    "empty": "shape",
    "eye": "rows columns",
    "filled": "a value",
    "full": "shape value",
    "full_like": "a value",
    "linspace": "start stop count",
    "loaded": "a host",
    "moveaxis": "a source destination",
    "ones": "shape",
    "permute_dims": "a axes",
    "repeat": "a count",
    "reshape": "a shape",
    "roll": "a shift",
    "stack": "arrays",
    "stored": "a host",
    "subset_dot": "i a b",
    "subset_max": "i a",
    "subset_min": "i a",
    "take": "a i",
    "take_along_axis": "a i",
    "tile": "a counts",
    "view": "a dtype",
    "weighted_sum": "a x b y",
    "where": "m a b",
    "zeros": "shape",
}
MEANINGS = {
    "arange": "With one number, that is `stop`.",
    "assigned": "Does `a[key] = value`, and gives `a`. For arrays that cannot be changed, it gives a changed copy.",
    "astype": "Always a new array.",
    "copy": "A new array with the same elements.",
    "dot": "Of two arrays with one axis, summed in `dtype` if that is given.",
    "dtype": 'The binding\'s dtype for a name of NumPy\'s, such as `"float32"`, or of a narrow float, as `"bfloat16"`.',
    "filled": "Sets every element, and gives `a`.",
    "if_positive": "`where(a > 0, b, c)`",
    "loaded": "Copies a NumPy array into `a`, and gives `a`.",
    "rint": "Takes a half to the even neighbour. The Array API standard calls this `round`.",
    "round": "Takes a half away from zero, as in C.",
    "size": "The number of elements, as a Python number.",
    "stored": "Copies `a` into a NumPy array, and gives that.",
    "subset_dot": "`dot(a[i], b[i])`",
    "subset_max": "`max(a[i])`",
    "subset_min": "`min(a[i])`",
    "view": "The same bytes as another dtype. The last axis changes its length.",
    "weighted_sum": "`x * a + y * b`",
}


def calls_by_function() -> dict[str, list[ast.Call]]:
    """Every call in the table of a function that an adapter gives."""
    calls = defaultdict(list)
    for entry in TABLE:
        for node in ast.walk(ast.parse(entry.text)):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id not in PLAIN_NAMES:
                calls[node.func.id].append(node)
    return dict(sorted(calls.items()))


def parameters_of(name: str, calls: list[ast.Call]) -> str:
    """What all those calls pass."""
    names = POSITIONAL.get(name, "a b c").split()
    counts = [len(call.args) for call in calls]
    parameters = [names[place] if place < min(counts) else f"[{names[place]}]" for place in range(max(counts))]
    passed = [{keyword.arg for keyword in call.keywords} for call in calls]
    for keyword in sorted(set.union(*passed)):
        parameters.append(f"{keyword}=" if all(keyword in one for one in passed) else f"[{keyword}=]")
    return ", ".join(parameters)


def function_rows() -> Iterator[str]:
    """Functions that differ only in their names share a row."""
    alike = defaultdict(list)
    for name, calls in calls_by_function().items():
        alike[parameters_of(name, calls), MEANINGS.get(name, "")].append(name)
    for (parameters, meaning), names in alike.items():
        yield f"| {', '.join(f'`{name}({parameters})`' for name in names)} | {meaning} |"


def layout_rows() -> Iterator[str]:
    """A layout has a second row if a lone operand needs a method that two do not."""
    examples = [next(entry for entry in TABLE if entry.text == text) for text in ("a + b", "-a")]
    layouts = dict.fromkeys(["c_order", *(layout for entry in TABLE for layout in entry.layouts)])
    for layout in layouts:
        shown: set[str] = set()
        taking = [entry for entry in [*examples, *TABLE] if layout in ("c_order", *entry.layouts)]
        for entry in [entry for entry in taking if entry in examples] or taking[:1]:
            values = operands.draw(Inputs(0, ""), entry, np.dtype(entry.dtypes[0]), layout, LONG)
            laid_out = operands.lay_out(entry, values, layout)
            made = [one.view_text(f"upload({one.base.shape})") for one in laid_out.values()]
            methods = {text.partition("(")[0] for text in made}
            if not methods <= shown:
                yield f"| `{layout}` | " + " | ".join([*(f"`{text}`" for text in made), ""][:2]) + " |"
            shown |= methods


def row_of(entry: Entry) -> str:
    """One row of the table."""
    text = entry.text.replace("|", r"\|")
    return f"| `{entry.name}/{entry.form}` | `{text}` | {entry.types}{', optional' * entry.is_optional} |"


def main() -> None:
    """The entry point."""
    print(OPENING + FUNCTIONS, *function_rows(), LAYOUTS, *layout_rows(), sep="\n")
    print(ROWS)
    for kind in dict.fromkeys(entry.kind for entry in TABLE):
        print(f"\n### {kind.capitalize()}\n\n| Name | Row | Kinds |\n|---|---|---|")
        print(*(row_of(entry) for entry in TABLE if entry.kind == kind), sep="\n")


if __name__ == "__main__":
    main()
