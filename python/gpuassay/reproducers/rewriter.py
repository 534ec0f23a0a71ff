"""Rewrites a piece of an adapter's source so that it stands alone."""

import ast
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Protocol

from gpuassay.bindings.origins import is_harness
from gpuassay.bindings.protocol import Binding, DeviceInfo
from gpuassay.reproducers import syntax

_LONGEST_LITERAL = 200
_UNKNOWN = object()


class Unspellable(Exception):
    """Something has no expression outside the adapter."""


def is_literal(value: object) -> bool:
    """Whether its repr is a short expression for it."""
    if type(value) not in (type(None), type(...), bool, int, float, str, bytes, tuple, list, dict, set):
        return False
    with contextlib.suppress(ValueError, SyntaxError):
        return value is ... or (len(repr(value)) <= _LONGEST_LITERAL and bool(ast.literal_eval(repr(value)) == value))
    return False


class Speller(Protocol):
    """What a Transcriber does for a Rewriter."""

    binding: Binding

    def value(self, value: Any, hint: str = "") -> ast.expr: ...
    def member(self, name: str, after: type | None = None) -> ast.expr: ...
    def stored_attribute(self, name: str) -> ast.expr: ...
    def global_name(self, name: str, file: ModuleType) -> ast.expr: ...
    def dtype(self, name: str) -> ast.expr: ...
    def note_module(self, module: ModuleType) -> None: ...


@dataclass
class Scope:
    """The names of a piece of source: its own, and how to spell the others and what they are."""

    local: set[str]
    spell: Callable[[str], ast.expr]
    known: Mapping[str, Any] = field(default_factory=dict)
    owner: type | None = None
    """The class whose method it is."""
    is_table: bool = False
    """It is in the table's words, and not the adapter's."""

    def look_up(self, node: ast.expr) -> Any:
        """The value of a name, or of an attribute of a module or of the device, where that is known."""
        if isinstance(node, ast.Name):
            return _UNKNOWN if node.id in self.local else self.known.get(node.id, _UNKNOWN)
        if not isinstance(node, ast.Attribute):
            return _UNKNOWN
        holder = self.look_up(node.value)
        is_plain = isinstance(holder, ModuleType | DeviceInfo) or (
            isinstance(holder, Binding) and node.attr == "device"
        )
        return getattr(holder, node.attr, _UNKNOWN) if is_plain else _UNKNOWN

    def is_self(self, node: ast.expr, binding: Binding) -> bool:
        """Whether the expression is the binding."""
        return self.look_up(node) is binding


def _is_refusal(node: ast.AST) -> bool:
    match node:
        case ast.Raise() | ast.Expr(ast.Call(ast.Attribute(attr="lacks"))) | ast.Call(ast.Attribute(attr="lacks")):
            return True
        case ast.Return(ast.expr() as value):
            return _is_refusal(value)
    return False


def _folded(node: ast.expr) -> ast.expr:
    """Its value, if it has only constants."""
    if not any(isinstance(one, ast.Name | ast.Lambda) and getattr(one, "id", "") != "int" for one in ast.walk(node)):
        with contextlib.suppress(Exception):
            if is_literal(value := eval(ast.unparse(node), {})):
                return syntax.expression(repr(value))
    return node


class Rewriter(ast.NodeTransformer):
    """Spells the names that are not the source's own, and drops its refusals, annotations and docstrings."""

    def __init__(self, speller: Speller, scope: Scope) -> None:
        self._speller = speller
        self._scope = scope

    def expression(self, node: ast.expr) -> ast.expr:
        """One expression, rewritten."""
        result: ast.expr = self.visit(node)
        return result

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """Statements, rewritten. None may be left."""
        kept: list[ast.stmt] = []
        for statement in body:
            result = [] if _is_refusal(statement) or isinstance(statement, ast.Assert) else self.visit(statement)
            kept += result if isinstance(result, list) else [result]
            if kept and isinstance(kept[-1], ast.Return):
                break
        return kept

    def _is_only_check(self, function: Any) -> bool:
        """Whether it is a method of the binding's whose name says that it only refuses."""
        is_own = isinstance(function, ast.Attribute) and self._scope.is_self(function.value, self._speller.binding)
        return is_own and function.attr.lstrip("_").startswith("require")

    def visit_Expr(self, node: ast.Expr) -> Any:
        if isinstance(node.value, ast.Call) and self._is_only_check(node.value.func):
            return []
        node.value = self.expression(node.value)
        return [] if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> Any:
        if all(map(_is_refusal, node.body)):
            return self.block(node.orelse)
        if node.orelse and all(map(_is_refusal, node.orelse)):
            return self.block(node.body)
        test = _folded(self.expression(node.test))
        if isinstance(test, ast.Constant):
            return self.block(node.body if test.value else node.orelse)
        body, orelse = self.block(node.body), self.block(node.orelse)
        return ast.If(test, body or [ast.Pass()], orelse) if body or orelse else []

    def visit_Try(self, node: ast.Try) -> Any:
        if all(_is_refusal(one) for handler in node.handlers for one in handler.body) and not node.finalbody:
            return self.block([*node.body, *node.orelse])
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        if _is_refusal(node.body) or _is_refusal(node.orelse):
            return self.expression(node.orelse if _is_refusal(node.body) else node.body)
        test = _folded(self.expression(node.test))
        if isinstance(test, ast.Constant):
            return self.expression(node.body if test.value else node.orelse)
        return ast.IfExp(test, self.expression(node.body), self.expression(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        node.values = [self.expression(one) for one in node.values if not _is_refusal(one)]
        return node if len(node.values) > 1 else node.values[0]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return [] if node.value is None else self.visit(ast.Assign([node.target], node.value))

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        node.args, node.returns = self.visit(node.args), None
        node.decorator_list = [self.expression(one) for one in node.decorator_list]
        node.body = self.block(node.body) or [ast.Pass()]
        return node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.stmt:
        modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
        if any(is_harness(one, type(self._speller.binding)) for one in modules):
            raise Unspellable(f"it has `{ast.unparse(node)}`")
        return node

    visit_ImportFrom = visit_Import

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_own = node.id in self._scope.local or not isinstance(node.ctx, ast.Load)
        return node if is_own else self._scope.spell(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        holder, value = self._scope.look_up(node.value), self._scope.look_up(node)
        if holder is self._speller.binding:
            is_stored = isinstance(node.ctx, ast.Store)
            return self._speller.stored_attribute(node.attr) if is_stored else self._speller.member(node.attr)
        if self._scope.owner is not None and ast.unparse(node.value) == "super()":
            return self._speller.member(node.attr, after=self._scope.owner)
        if isinstance(holder, DeviceInfo):
            return self._speller.value(value)
        if isinstance(holder, ModuleType) and is_harness(holder.__name__, type(self._speller.binding)):
            return self._speller.global_name(node.attr, holder)
        if isinstance(value, ModuleType):
            self._speller.note_module(value)
        node.value = self.expression(node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("dtype"), [ast.Constant(str() as name)]) if self._scope.is_table:
                return self._speller.dtype(name)
            case ast.Call(ast.Attribute(holder, "function"), [ast.Constant(str() as name)]):
                if self._scope.is_self(holder, self._speller.binding):
                    return self._speller.value(self._speller.binding.function(name), name)
        self.generic_visit(node)
        return _folded(syntax.tidied(node))
