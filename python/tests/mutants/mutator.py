"""One-line bugs in the functions that PyOpenCL's page on arrays lists."""

import ast
import copy
import re
from dataclasses import dataclass

# Its methods are listed in the docstring of Array. The functions whose names start with _make define several each.
FUNCTIONS = {
    "array.py": """to_device zeros empty_like zeros_like arange take concatenate stack transpose reshape if_positive
        maximum minimum sum all any dot vdot subset_dot _make_minmax_kernel _make_subset_minmax_kernel""",
    "clmath.py": "_make_unary_array_func atan2 atan2pi fmod frexp ldexp modf",
}
OPPOSITES = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.FloorDiv),
    (ast.Div, ast.Mult),
    (ast.Eq, ast.NotEq),
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.And, ast.Or),
]
OTHER = {**{right: left for left, right in OPPOSITES}, **dict(OPPOSITES)}
TEXTS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "&": "|", "|": "^", "^": "&", "~": "-"}
TEXTS |= {"min": "max", "max": "min", "C": "F", "F": "C", "c": "f"}


@dataclass
class Mutant:
    file: str
    function: str
    line: int
    change: str
    text: str


def changed(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def replacements(node):
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in OTHER:
        yield changed(node, op=OTHER[type(node.op)]())
    if isinstance(node, ast.Compare) and type(node.ops[0]) in OTHER:
        yield changed(node, ops=[OTHER[type(node.ops[0])](), *node.ops[1:]])
    if isinstance(node, ast.UnaryOp):
        yield node.operand
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        yield ast.Constant(not node.value if isinstance(node.value, bool) else node.value + 1)
    if isinstance(node, ast.Constant) and node.value in TEXTS:
        yield ast.Constant(TEXTS[node.value])
    if isinstance(node, ast.Call) and len(node.args) >= 2 and ast.unparse(node.func) != "isinstance":
        yield changed(node, args=[*node.args[:-2], node.args[-1], node.args[-2]])
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        yield ast.Pass()


def places(node):
    """All but the code that only complains."""
    if not isinstance(node, ast.Raise | ast.Assert) and not ast.unparse(node).startswith("warn("):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from places(child)


def documented(tree, file):
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name in FUNCTIONS[file].split():
            yield node.name, node
        if isinstance(node, ast.ClassDef) and node.name == "Array":
            listed = re.findall(r"auto(?:method|attribute) ?:: (\w+)", ast.get_docstring(node))
            yield from ((f"Array.{one.name}", one) for one in node.body if getattr(one, "name", "") in listed)


def mutants(package):
    for file in FUNCTIONS:
        source = (package / file).read_text()
        lines = source.splitlines(keepends=True)
        for name, function in documented(ast.parse(source), file):
            for node in (one for statement in function.body for one in places(statement)):
                for other in replacements(node) if getattr(node, "lineno", 0) == getattr(node, "end_lineno", 1) else ():
                    old, new = lines[node.lineno - 1], ast.unparse(other)
                    new = old[: node.col_offset] + (f"({new})" if isinstance(node, ast.expr) else new)
                    new += old[node.end_col_offset :]
                    text = "".join([*lines[: node.lineno - 1], new, *lines[node.lineno :]])
                    yield Mutant(file, name, node.lineno, f"{old.strip()}  ->  {new.strip()}", text)
