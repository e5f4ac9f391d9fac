"""Lint templates by following them as Jinja would, with types in place of values."""

import re
import types
import typing
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from inspect import getattr_static

import jinja2
from jinja2 import nodes
from pydantic import BaseModel

from harness.base.text import one_line
from harness.config.parsing import did_you_mean
from harness.prompts.snapshot import PromptLibrarySnapshot, is_template, shipped_prompts
from harness.prompts.templates import PromptEnvironment, PromptTemplate
from nexus.features.learning.library.lint_problems import KnownPromptNames, LintProblem

Scope = dict[str, object]  # a variable's type, or `object` if that is not known
_MAX_INCLUDES = 5000  # for one directive
_GUARDS = ("defined", "undefined", "default", "d")


class TemplateLinter:
    def __init__(self, library: PromptLibrarySnapshot, vocabulary: KnownPromptNames) -> None:
        self._library, self._jinja = library, PromptEnvironment()
        self._known_values = {
            ("ticket", "state"): ("unknown-state", vocabulary.states),
            ("step", "role"): ("unknown-role", vocabulary.roles),
            ("step", "name"): ("unknown-step", vocabulary.steps),
        }
        self._trees: dict[str, nodes.Template] = {}
        self._stack: list[str] = []  # the file being read, after those that include it
        self._includes, self._knows_its_variables = 0, True
        self.problems: list[LintProblem] = []

    def lint_all(self, templates: typing.Iterable[PromptTemplate]) -> list[LintProblem]:
        for template in templates:
            if template.path in self._library.files:
                self._includes = 0
                self._lint_file(template.path, dict(template.variables))
            elif not template.is_optional:
                self._report_missing(template.path)
        self._knows_its_variables = False  # nothing includes the rest yet
        for path in filter(is_template, self._library.files):
            if path not in self._trees:
                self._includes = 0
                self._lint_file(path, {})
        return self.problems

    def _report_missing(self, path: str) -> None:
        message = "a step needs this file. Restore it, or run `openflows library update`."
        self.problems.append(LintProblem(code="missing-directive", message=message, path=path))

    def _report(self, code: str, line: int, message: str) -> None:
        path = self._stack[-1]
        self.problems.append(LintProblem(code=code, message=message, path=path, line=line))

    def _lint_file(self, path: str, scope: Scope) -> None:
        self._stack.append(path)
        try:
            if path not in self._trees:
                self._trees[path] = nodes.Template([])
                self._trees[path] = self._jinja.parse(self._library.text(path))
                self._compile(path)
            self._visit(self._trees[path], scope)
        except jinja2.TemplateSyntaxError as error:
            self._report("syntax", error.lineno, f"{(error.message or '').rstrip('.')}.")
        except Exception as error:  # such as for nesting that is too deep, or a vast number
            self._report("syntax", 1, f"Jinja cannot read it: {one_line(str(error), 100)}")
        self._stack.pop()

    def _compile(self, path: str) -> None:
        try:
            self._jinja.compile(self._library.text(path))
        except jinja2.TemplateAssertionError as error:
            if not str(error).startswith(("No filter", "No test")):  # those get a suggestion
                raise

    def _visit_all(self, children: typing.Iterable[nodes.Node | None], scope: Scope) -> None:
        for node in filter(None, children):
            self._visit(node, scope)

    def _visit(self, node: nodes.Node, scope: Scope) -> object:
        """Lint a node, and return its type if it is an expression."""
        match node:
            case nodes.Name():
                return self._visit_name(node, scope)
            case nodes.Getattr():
                return self._visit_attribute(node, node.attr, scope)
            case nodes.Getitem(arg=nodes.Const(value=str(name))):
                return self._visit_attribute(node, name, scope)
            case nodes.Getitem() if not isinstance(node.arg, nodes.Slice):
                self._visit(node.arg, scope)
                return _get_item_type(self._visit(node.node, scope))
            case nodes.For():
                inner = scope | _bind(node.target, _get_item_type(self._visit(node.iter, scope)))
                self._visit_all([node.test, *node.body], inner | {"loop": object})
                self._visit_all(node.else_, dict(scope))
            case nodes.Assign():
                scope |= _bind(node.target, self._visit(node.node, scope))
            case nodes.AssignBlock():
                self._visit_all(node.body, dict(scope))
                scope |= _bind(node.target, object)
            case nodes.With():
                self._visit_all(node.values, scope)
                inner = scope | _bind(nodes.Tuple(node.targets, "store"), object)
                self._visit_all(node.body, inner)
            case nodes.Macro():
                scope[node.name] = object
                self._visit_all(node.body, scope | {name.name: object for name in node.args})
            case nodes.If() | nodes.CondExpr():
                guarded = {name: object for name in _list_guarded(node.test) if name not in scope}
                inner = scope | guarded
                self._visit_all(node.iter_child_nodes(), inner)
                scope |= {name: kind for name, kind in inner.items() if name not in guarded}
            case nodes.Filter() | nodes.Test():
                self._visit_filter(node, scope)
            case nodes.Include():
                self._visit_include(node, scope)
            case nodes.Extends() | nodes.Import() | nodes.FromImport():
                self._report("syntax", node.lineno, "a template can only `include` another.")
            case _:
                self._check_literals(node)
                self._visit_all(node.iter_child_nodes(), scope)
        return object

    def _visit_name(self, node: nodes.Name, scope: Scope) -> object:
        if node.name not in scope and self._knows_its_variables:
            where = f" in {self._stack[0]}, which includes this" if len(self._stack) > 1 else ""
            message = f"`{node.name}` is not defined{where}{did_you_mean(node.name, scope)}."
            self._report("undefined-variable", node.lineno, message)
        return scope.get(node.name, object)

    def _visit_attribute(
        self, node: nodes.Getattr | nodes.Getitem, name: str, scope: Scope
    ) -> object:
        owner = self._visit(node.node, scope)
        known = _attributes(owner) if isinstance(owner, type) else None
        if known is not None and name not in known:
            owner_name = _get_dotted_name(node.node) or "that"
            message = f"`{owner_name}` has no `{name}`{did_you_mean(name, known)}."
            self._report("undefined-variable", node.lineno, message)
        return _strip_optional((known or {}).get(name, object))

    def _visit_filter(self, node: nodes.Filter | nodes.Test, scope: Scope) -> None:
        is_a_test = isinstance(node, nodes.Test)
        known = self._jinja.tests if is_a_test else self._jinja.filters
        if node.name not in known:
            what = f"{'test' if is_a_test else 'filter'} `{node.name}`"
            hint = did_you_mean(node.name, known)
            self._report("syntax", node.lineno, f"there is no {what}{hint}.")
        exclude = ["node"] if node.name in _GUARDS else []  # a guard's operand may be undefined
        self._visit_all(node.iter_child_nodes(exclude=exclude), scope)

    def _check_literals(self, node: nodes.Node) -> None:
        if isinstance(node, nodes.Compare) and isinstance(node.expr, nodes.Getattr):
            code, known = self._known_values.get(
                (_get_dotted_name(node.expr.node), node.expr.attr), ("", ())
            )
            for given in (c.value for op in node.ops for c in op.find_all(nodes.Const) if code):
                if given not in known:
                    what = f"{code.removeprefix('unknown-')} `{given}`"
                    hint = did_you_mean(str(given), known)
                    self._report(code, node.lineno, f"there is no {what}{hint}.")

    def _visit_include(self, node: nodes.Include, scope: Scope) -> None:
        """Lint each file that it may include. A computed name may be any that fits its literals."""
        self._visit(node.template, scope)
        parts = node.template.nodes if isinstance(node.template, nodes.Concat) else [node.template]
        fixed = [str(part.value) if isinstance(part, nodes.Const) else None for part in parts]
        fits = re.compile("".join("[^/]+" if p is None else re.escape(p) for p in fixed)).fullmatch
        paths = [path for path in self._templates if fits(path)]
        if None in fixed:
            for path in filter(fits, sorted(shipped_prompts().files.keys() - set(paths))):
                self._report_missing(path)
        if not paths and not node.ignore_missing:
            name = "".join(part or "*" for part in fixed)
            message = f"there is no template `{name}`{did_you_mean(name, self._templates)}."
            self._report("missing-include", node.lineno, message)
        for path in paths:
            self._includes += 1
            if path in self._stack:
                circle = " > ".join([*self._stack[self._stack.index(path) :], path])
                self._report("cycle", node.lineno, f"the includes go round: {circle}.")
            elif self._includes < _MAX_INCLUDES:
                self._lint_file(path, dict(scope) if node.with_context else {})
            elif self._includes == _MAX_INCLUDES:
                message = f"{self._stack[0]} comes to more than {_MAX_INCLUDES:,} includes."
                self._report("too-large", node.lineno, message)

    @cached_property
    def _templates(self) -> list[str]:
        return sorted(filter(is_template, self._library.files))


def _get_dotted_name(node: nodes.Node) -> str:
    if isinstance(node, nodes.Getattr) and (owner := _get_dotted_name(node.node)):
        return f"{owner}.{node.attr}"
    return node.name if isinstance(node, nodes.Name) else ""


def _list_guarded(test: nodes.Node) -> Iterator[str]:
    for node in (test, *test.find_all(nodes.Test)):
        if isinstance(node, nodes.Test) and node.name in _GUARDS:
            yield _get_dotted_name(node.node)


def _bind(target: nodes.Node, kind: object) -> Scope:
    if isinstance(target, nodes.Name):
        return {target.name: kind}
    return {name.name: object for name in target.find_all(nodes.Name)}


def _strip_optional(kind: object) -> object:
    """`X`, for `X | None`."""
    if typing.get_origin(kind) not in (types.UnionType, typing.Union):
        return kind
    options = [option for option in typing.get_args(kind) if option is not types.NoneType]
    return options[0] if len(options) == 1 else object


def _get_item_type(kind: object) -> object:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    return arguments[0] if origin is list or (origin is tuple and ... in arguments) else object


@cache
def _attributes(kind: type) -> Mapping[str, object] | None:
    """The attributes that a template may read, with their types. None if they are not known."""
    if kind is str:
        return dict.fromkeys(dir(str), object)
    if issubclass(kind, BaseModel):
        found = {name: field.annotation or object for name, field in kind.model_fields.items()}
        found.pop("trial", None)  # a template must not know that it is being benchmarked
    elif not (found := typing.get_type_hints(kind)):
        return None
    members = (name for name in dir(kind) if not name.startswith(("_", "model_")))
    is_read = (property, cached_property)
    return found | {n: object for n in members if isinstance(getattr_static(kind, n), is_read)}
