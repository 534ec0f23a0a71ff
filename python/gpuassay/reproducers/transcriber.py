"""Writes the table's words as a library's own calls, by reading the adapter's source.

What the adapter or gpuassay defines is copied, without the checks that end a case. What the library defines is
imported. An attribute that has no plain value is made again by the statements of __init__ that it needs.
"""

import ast
import builtins
import functools
import inspect
import os
import sys
import textwrap
from collections.abc import Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gpuassay.bindings.origins import adapter_modules, home_of, is_harness
from gpuassay.bindings.protocol import Binding
from gpuassay.operators.text import DTYPE_NAMES, PLAIN_NAMES
from gpuassay.reproducers import syntax
from gpuassay.reproducers.rewriter import Rewriter, Scope, Unspellable, is_literal
from gpuassay.reproducers.syntax import expression

_METHODS = ("upload", "download", "index", "transpose", "compiled", "finish")
_MODULES = {"np": "import numpy as np", **{name: f"import {name}" for name in ("sys", "zlib", "base64")}}
_BUILT_IN = {*PLAIN_NAMES, "print", "range", "type", "complex", "isinstance"} - {"at"}


class Transcriber:
    """For one script."""

    def __init__(self, binding: Binding) -> None:
        self.binding = binding
        self._adapter = type(binding)
        self._imports: set[str] = set()
        self._names: dict[Any, ast.expr] = {}
        self._taken: set[str] = set(_MODULES)
        self._definitions: list[ast.stmt] = []
        self._attributes: dict[str, str] = {}

    def transcribe(self, body: ast.Module) -> list[list[str]]:
        """The lines of the imports, of the definitions and the setting up, and of the body."""
        self._taken |= syntax.bound_names([body])
        statements = Rewriter(
            self, Scope(syntax.bound_names([body]), self._word, {"binding": self.binding}, is_table=True)
        ).block(body.body)
        setup = self._set_up()
        surroundings = self._surroundings()
        imports = sorted(self._imports, key=lambda line: (line.split()[1] not in sys.stdlib_module_names, line))
        parts = [[*self._definitions, *setup], statements]
        texts = [[ast.unparse(ast.fix_missing_locations(one)) for one in part] for part in parts]
        return [[*surroundings, *imports], *texts]

    def _surroundings(self) -> list[str]:
        """The variables that a user's adapter sets, and its folder if the library lies there."""
        files = [one for one in adapter_modules(self._adapter) if not one.__name__.startswith("gpuassay.")]
        words = [one.value for file in files for one in ast.walk(syntax.tree_of(file)) if isinstance(one, ast.Constant)]
        words += [one.arg for file in files for one in ast.walk(syntax.tree_of(file)) if isinstance(one, ast.keyword)]
        with open("/proc/self/environ", "rb") as first:
            given = first.read().split(b"\0")
        changed = {
            name: value
            for name, value in os.environ.items()
            if name in words and os.fsencode(f"{name}={value}") not in given
        }
        lines = ["import os", f"os.environ.update({changed})"] * bool(changed)
        folder = os.path.dirname(self.binding.library()[1])
        if any(
            file.__name__.startswith("gpuassay_") and os.path.dirname(str(file.__file__)) == folder for file in files
        ):
            self._imports.discard("import sys")
            lines += ["import sys", f"sys.path.append({folder!r})"]
        return lines

    def _word(self, name: str) -> ast.expr:
        if name in _MODULES:
            self._imports.add(_MODULES[name])
        if name in _MODULES or name in _BUILT_IN:
            return syntax.variable(name)
        if name == "at":
            return ast.Attribute(self._word("np"), "s_")
        if name in DTYPE_NAMES:
            return self.dtype(name)
        return self.member(name) if name in _METHODS else self.value(self.binding.function(name), name)

    def _claim(self, wanted: str) -> str:
        name = wanted.strip("_<>") or "it"
        while name in self._taken or hasattr(builtins, name) or name in self._imported_names():
            name += "_"
        self._taken.add(name)
        return name

    def _imported_names(self) -> set[str]:
        files = adapter_modules(self._adapter)
        return {name for file in files for name, value in vars(file).items() if not self._is_copied(value)}

    def _is_copied(self, value: object) -> bool:
        return is_harness(home_of(value), self._adapter)

    def dtype(self, name: str) -> ast.expr:
        """The binding's dtype of a name."""
        return self.value(self.binding.function("dtype")(name), name)

    def value(self, value: Any, hint: str = "") -> ast.expr:
        """An expression for it. `hint` is the name that it has, if it has several."""
        if is_literal(value):
            return expression(repr(value))
        if isinstance(value, np.dtype):
            if not value.isbuiltin or value.type.__module__ != "numpy":
                return ast.Call(ast.Attribute(self._word("np"), "dtype"), [self.value(value.type, value.name)], [])
            return ast.Call(ast.Attribute(self._word("np"), "dtype"), [ast.Constant(value.name)], [])
        if isinstance(value, functools.partial):
            keywords = [ast.keyword(name, self.value(one)) for name, one in value.keywords.items()]
            outer: Any = expression("lambda *given, **named: f(*given, **named)")
            outer.body.func = self.value(value.func, hint)
            outer.body.args[:0] = map(self.value, value.args)
            outer.body.keywords += keywords
            return syntax.tidied(outer)
        if isinstance(value, MethodType) and value.__self__ is self.binding:
            return self._function(value.__func__, is_method=True)
        if isinstance(value, FunctionType) and self._is_copied(value):
            return self._function(value)
        if isinstance(value, type) and self._is_copied(value):
            return self._class(value)
        for name, own in vars(self.binding).items():
            if own is value and not isinstance(value, ModuleType):
                return self._attribute(name)
        return self._imported(value, hint)

    def _module(self, module: ModuleType) -> ast.expr:
        if module is np:
            return self._word("np")
        for file in adapter_modules(self._adapter):
            for name, value in vars(file).items():
                if value is module and isinstance(syntax.binder_of(name, file), ast.Import | ast.ImportFrom):
                    return self.global_name(name, file)
        self._imports.add(f"import {module.__name__}")
        return expression(module.__name__)

    def _holders(self, value: object) -> list[Any]:
        """The modules that may have it, with those that the adapter imports first."""
        named = [one for file in adapter_modules(self._adapter) for one in vars(file).values()]
        homes = (home_of(value), home_of(type(value)), self.binding.library()[0], "numpy", "operator", "math")
        packages = {home.partition(".")[0] for home in homes}
        loaded = sorted((name for name in sys.modules if name.partition(".")[0] in packages), key=len)
        modules = [*named, *(sys.modules[name] for name in sorted(loaded, key=lambda name: "._" in f".{name}"))]
        return [one for one in modules if isinstance(one, ModuleType) and not self._is_copied(one)]

    def _imported(self, value: Any, hint: str) -> ast.expr:
        if isinstance(value, ModuleType) and not self._is_copied(value):
            return self._module(value)
        own_name = getattr(value, "__name__", hint)
        if getattr(builtins, own_name, None) is value:
            return syntax.variable(own_name)
        holders = self._holders(value)
        for holder in holders:
            names = [name for name, one in list(vars(holder).items()) if one is value]
            if names:
                return ast.Attribute(
                    self._module(holder), next((one for one in (hint, own_name) if one in names), names[0])
                )
        owner = getattr(value, "__self__", None)
        if owner is not None and not inspect.ismodule(owner) and getattr(owner, own_name, None) == value:
            return ast.Attribute(self.value(owner), own_name)
        for holder in holders:
            for name, kind in list(vars(holder).items()):
                members = (
                    {key: one for base in kind.__mro__[::-1] for key, one in vars(base).items()}
                    if isinstance(kind, type)
                    else {}
                )
                for key in (
                    key
                    for key, one in members.items()
                    if value is one or (type(one) is staticmethod and value is one.__func__)
                ):
                    return ast.Attribute(
                        ast.Attribute(self._module(holder), name), hint if members.get(hint) is value else key
                    )
        raise Unspellable(f"{hint or own_name or 'a value'}, a {type(value).__name__}, cannot be imported")

    def global_name(self, name: str, file: ModuleType) -> ast.expr:
        """An expression for what a file calls so."""
        if name not in vars(file):
            return syntax.variable(name)
        value, binder = vars(file)[name], syntax.binder_of(name, file)
        if is_literal(value) or self._is_copied(value) or binder is None:
            return self.value(value, name)
        if isinstance(binder, ast.Import | ast.ImportFrom):
            source = getattr(binder, "module", None) or ""
            if is_harness(source, self._adapter):
                return self.global_name(binder.names[0].name, sys.modules[source])
            is_dotted = isinstance(binder, ast.Import) and not binder.names[0].asname
            self._imports.add(f"import {name}" if is_dotted else ast.unparse(binder))
        elif (file, name) not in self._names:
            self._names[file, name] = syntax.variable(name)
            self._taken.add(name)
            self._definitions += Rewriter(self, self._scope(file, set())).block([binder])
        return syntax.variable(name)

    def note_module(self, module: ModuleType) -> None:
        """A module that the source reaches through its package must be imported if the adapter imports it."""
        imports = [one for file in adapter_modules(self._adapter) for one in ast.walk(syntax.tree_of(file))]
        if any(isinstance(one, ast.alias) and (one.name, one.asname) == (module.__name__, None) for one in imports):
            self._imports.add(f"import {module.__name__}")

    def _scope(self, file: ModuleType, local: set[str], known: Mapping[str, Any] = {}, owner: Any = None) -> Scope:
        def spell(name: str) -> ast.expr:
            return self.value(known[name], name) if name in known else self.global_name(name, file)

        return Scope(local - known.keys(), spell, {**vars(file), **known}, owner)

    def _owner(self, function: Any) -> type | None:
        return next((kind for kind in self._adapter.__mro__ if function in vars(kind).values()), None)

    def _source(self, function: Any) -> Any:
        source = syntax.source_of(function.__code__, sys.modules[function.__module__])
        if source is None:
            raise Unspellable(f"the source of {function.__qualname__} is not to be found")
        return source

    def _function(self, function: Any, is_method: bool = False) -> ast.expr:
        """A lambda if its body is one expression, and otherwise the name of a definition."""
        if function in self._names:
            return self._names[function]
        file = sys.modules[function.__module__]
        known = dict(inspect.getclosurevars(function).nonlocals)
        if spelling := getattr(function, "spelling", ""):
            tree = expression(spelling)
            return Rewriter(self, self._scope(file, syntax.bound_names([tree]), {"self": self.binding})).expression(
                tree
            )
        source = self._source(function)
        if is_method:
            known[source.args.args.pop(0).arg] = self.binding
        local = syntax.bound_names([source]) - {function.__name__}
        rewriter = Rewriter(self, self._scope(file, local, known, self._owner(function)))
        arguments = rewriter.visit(source.args)
        if isinstance(source, ast.Lambda):
            return ast.Lambda(arguments, rewriter.expression(source.body))
        name = self._names[function] = syntax.variable(self._claim(source.name))
        body = rewriter.block(source.body)
        if (result := syntax.as_expression(body)) is not None:
            self._names[function] = ast.Lambda(arguments, result)
        else:
            source.name, source.body, source.decorator_list, source.returns = name.id, body, [], None
            self._definitions.append(source)
        return self._names[function]

    def _class(self, kind: type) -> ast.expr:
        file = sys.modules[kind.__module__]
        sources = [
            one for one in syntax.tree_of(file).body if isinstance(one, ast.ClassDef) and one.name == kind.__name__
        ]
        if not sources or kind.__module__.startswith("gpuassay.") or issubclass(kind, Binding):
            raise Unspellable(f"it uses the class {kind.__name__}")
        if kind not in self._names:
            self._names[kind] = syntax.variable(kind.__name__)
            source = ast.parse(ast.unparse(sources[-1])).body
            self._definitions += Rewriter(self, self._scope(file, syntax.bound_names(source))).block(source)
        return self._names[kind]

    def member(self, name: str, after: type | None = None) -> ast.expr:
        """An attribute of the binding, or of `super()` in a class."""
        if after is not None:
            return self.value(getattr(super(after, self.binding), name), name)
        found = inspect.getattr_static(self._adapter, name, None)
        getter = getattr(found, "fget", None) or isinstance(found, functools.cached_property) and found.func
        value = getattr(self.binding, name, self)
        if is_literal(value):
            return self.value(value)
        if getter:
            return syntax.inlined(ast.Call(self._function(getter, is_method=True), [], []))
        return self._attribute(name) if name in vars(self.binding) or value is self else self.value(value, name)

    def _attribute(self, name: str) -> ast.expr:
        if name not in self._attributes:
            self._attributes[name] = self._claim(name)
        return syntax.variable(self._attributes[name])

    def _opening(self, after: type | None = None) -> list[tuple[ast.stmt, Any]]:
        """The statements of __init__ and of those that it calls, each with its scope."""
        function: Any = (super(after, self._adapter) if after else self._adapter).__init__  # type: ignore[misc]
        if not isinstance(function, FunctionType):
            return []
        spelling = getattr(function, "spelling", "")
        body = ast.parse(textwrap.dedent(spelling)).body if spelling else self._source(function).body
        known = dict(zip(function.__code__.co_varnames, (self.binding, self.binding.device), strict=False))
        scope = self._scope(sys.modules[function.__module__], syntax.bound_names(body), known, self._owner(function))
        statements: list[tuple[ast.stmt, Any]] = []
        for statement in body:
            is_super = ast.unparse(statement).startswith("super().__init__(")
            statements += self._opening(scope.owner) if is_super else [(statement, scope)]
        return statements

    def _set_up(self) -> list[ast.stmt]:
        """The statements of __init__ that act, or make something that is used."""
        kept: list[ast.stmt] = []
        used: set[str] = set()
        assigned: set[str] = set()
        for statement, scope in reversed(self._opening()):
            stores = [one for one in ast.walk(statement) if isinstance(getattr(one, "ctx", None), ast.Store)]
            attributes = {
                one.attr for one in stores if isinstance(one, ast.Attribute) and scope.is_self(one.value, self.binding)
            }
            names = syntax.bound_names([statement])
            is_store = isinstance(statement, ast.Assign | ast.AnnAssign) and (attributes or names)
            if (is_store and not (attributes & self._attributes.keys() or names & used)) or "os.environ" in ast.unparse(
                statement
            ):
                continue
            kept[:0] = Rewriter(self, scope).block([statement])
            used |= {name for one in kept for name in syntax.used_names(one)}
            assigned |= attributes
        for name in self._attributes.keys() - assigned:
            raise Unspellable(f"its attribute `{name}` is not set by __init__ itself")
        return kept

    def stored_attribute(self, name: str) -> ast.expr:
        """The variable that stands for it where __init__ sets it."""
        return self._attribute(name)
