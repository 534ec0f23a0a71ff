"""Reading an adapter's source, and tidying what is made of it."""

import ast
import copy
import functools
import inspect
from collections.abc import Iterable, Mapping
from types import CodeType, ModuleType
from typing import Any

Function = ast.Lambda | ast.FunctionDef


def expression(text: str) -> ast.expr:
    """The tree of one."""
    return ast.parse(text, mode="eval").body


def variable(name: str) -> ast.Name:
    """The tree that reads one."""
    return ast.Name(name, ast.Load())


@functools.cache
def tree_of(module: ModuleType) -> ast.Module:
    """It is empty if there is no source."""
    try:
        return ast.parse(inspect.getsource(module).removeprefix("\ufeff"))
    except (OSError, TypeError):
        return ast.Module([], [])


def source_of(code: CodeType, module: ModuleType) -> Function | None:
    """A copy of the innermost lambda or definition that holds all of the code."""
    spans = [
        ((line, column), (last, end))
        for line, last, column, end in code.co_positions()
        if None not in (line, column) and (column, end) != (0, 0)
    ]

    def is_it(node: ast.AST) -> bool:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(one.lineno for one in node.decorator_list)])
            return (node.name, first) == (code.co_name, code.co_firstlineno)
        if not isinstance(node, ast.Lambda) or (code.co_name, code.co_firstlineno) != ("<lambda>", node.lineno):
            return False
        body: Any = node.body
        return any(span == ((body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)) for span in spans)

    found: list[Any] = [node for node in ast.walk(tree_of(module)) if is_it(node)]
    if not found:
        # A lambda's last instruction need not span its body.
        lambdas = [node for node in ast.walk(tree_of(module)) if isinstance(node, ast.Lambda)]
        found = [node for node in lambdas if node.lineno == code.co_firstlineno and code.co_name == "<lambda>"]
        found = found if len(found) == 1 else []
    return copy.deepcopy(found[-1]) if found else None


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that the code binds, in any of its scopes."""
    names = set()
    for node in (one for top in nodes for one in ast.walk(top)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            names.add(node.name)
    return names


def used_names(node: ast.AST) -> set[str]:
    """The names that the code reads."""
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Load)}


def binder_of(name: str, module: ModuleType) -> ast.stmt | None:
    """A copy of the last import or assignment at the top of a file that binds the name, and no other."""
    for statement in reversed(tree_of(module).body):
        imports = [one for one in ast.walk(statement) if isinstance(one, ast.Import | ast.ImportFrom)]
        for found in [] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else imports:
            if aliases := [alias for alias in found.names if name in bound_names([alias])]:
                narrowed = copy.deepcopy(found)
                narrowed.names = aliases[:1]
                return narrowed
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if name in bound_names(targets):
                return copy.deepcopy(statement)
    return None


def as_expression(body: list[ast.stmt]) -> ast.expr | None:
    """What a function's body gives, if it does nothing else."""
    match body:
        case []:
            return ast.Constant(None)
        case [ast.Return(value=ast.expr() as value)]:
            return value
        case [ast.Assign([ast.Name(name)], value), ast.Return(ast.Name(returned))] if name == returned:
            return value
    return None


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr], rest: Mapping[str, list[Any]]) -> None:
        self._values, self._rest = values, rest

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._values.get(node.id, node))

    def _spliced(self, part: Any) -> list[Any]:
        is_spread = isinstance(part, ast.Starred) or (isinstance(part, ast.keyword) and part.arg is None)
        if is_spread and getattr(part.value, "id", "") in self._rest:
            return self._rest[part.value.id]
        return [self.visit(part)]

    def visit_Call(self, node: ast.Call) -> ast.expr:
        parts = ([one for part in own for one in self._spliced(part)] for own in (node.args, node.keywords))
        return ast.Call(self.visit(node.func), *parts)


def substituted(node: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    """With these expressions for names."""
    result: ast.expr = _Substitution(values, {}).visit(node)
    return result


def inlined(call: ast.Call) -> ast.expr:
    """The call of a lambda as its body, where that means the same."""
    function = call.func
    is_spread = any(isinstance(one, ast.Starred) for one in call.args) or any(not one.arg for one in call.keywords)
    if not isinstance(function, ast.Lambda) or is_spread or function.args.kwonlyargs:
        return call
    parameters = [one.arg for one in (*function.args.posonlyargs, *function.args.args)]
    values = dict(zip(parameters[::-1], function.args.defaults[::-1], strict=False))
    values |= dict(zip(parameters, call.args, strict=False))
    values |= {str(one.arg): one.value for one in call.keywords if one.arg in parameters}
    left: list[tuple[ast.arg | None, list[Any]]] = [
        (function.args.vararg, call.args[len(parameters) :]),
        (function.args.kwarg, [one for one in call.keywords if one.arg not in parameters]),
    ]
    rest = {taker.arg: given for taker, given in left if taker is not None}
    uses = [one.id for one in ast.walk(function.body) if isinstance(one, ast.Name)]
    is_repeated = any(uses.count(name) > 1 and isinstance(value, ast.Call) for name, value in values.items())
    is_captured = bound_names([function.body]) & {*parameters, *used_names(ast.Tuple([*values.values()]))}
    if len(values) < len(parameters) or any(given and not taker for taker, given in left) or is_repeated or is_captured:
        return call
    body: ast.expr = _Substitution(values, rest).visit(copy.deepcopy(function.body))
    return call if used_names(body) & rest.keys() else tidied(body)


class _Tidier(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        match node.slice:
            case ast.Subscript(ast.Attribute(attr="s_"), key):
                node.slice = key
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("getattr"), [holder, ast.Constant(str() as name)]) if name.isidentifier():
                return ast.Attribute(holder, name, ast.Load())
        node.keywords = [one for one in node.keywords if ast.unparse(one) != "device=None"]
        return inlined(node)


def tidied(node: ast.expr) -> ast.expr:
    """With lambdas inlined, and `x[np.s_[1:]]` as `x[1:]`."""
    result: ast.expr = _Tidier().visit(node)
    return result
