"""A small tree that is the same for every language, so that assertions can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

MAX_WALKED = 400


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """An expression or a statement. Its kind says what its parts are.

    name, string, number, constant: none     call: the callee, then the arguments
    member: the object (`text` is the name)  index: the object and the index
    operator: the operands                   list: the items, which may be pairs
    pair: a key and a value                  function: parameters and a body (`text` is its name)
    bind: a target and a value               loop: a target, what it runs over, and a body
    if: a condition and two branches         with: a manager, a name for it, and a body
    assert: a condition                      try: a body, then each `except` or `catch`
    block, exit, break, raise, spread, and any other: whatever is inside
    """

    kind: str
    text: str = ""
    parts: tuple["Term", ...] = ()
    node: Node | None = None
    key: int = field(init=False)  # the same for terms that are spelt alike
    is_literal: bool = field(init=False)

    def __post_init__(self) -> None:
        is_literal = self.kind in ("string", "number", "constant") or (
            self.kind in ("list", "pair") and all(part.is_literal for part in self.parts)
        )
        object.__setattr__(self, "is_literal", is_literal)
        object.__setattr__(self, "key", hash((self.kind, self.text, *(p.key for p in self.parts))))

    def walk(self) -> Iterator["Term"]:
        """Yield this term and the nearest of those inside it."""
        pending = [self]
        for term in pending:
            yield term
            pending += term.parts[: MAX_WALKED - len(pending)]

    @property
    def callee(self) -> str:
        """The last name in what it calls, as `c` in `a.b.c()`. Empty if it is no call."""
        return self.parts[0].text if self.kind == "call" else ""

    @property
    def dotted_name(self) -> str:
        """As `a.b.c`. Whatever is not a name is left out, as in `.c` for `a().c`."""
        names, term = [], self
        while term.kind == "member":
            names.append(term.text)
            term = term.parts[0]
        return ".".join([term.text if term.kind == "name" else "", *reversed(names)])

    @property
    def number(self) -> float | None:
        return float(self.text) if self.kind == "number" else None

    def get_item(self, name: str) -> "Term | None":
        """Return the value of a keyword argument, or of a field."""
        pairs = (part.parts for part in self.parts if part.kind == "pair")
        return next((value for key, value in pairs if key.text == name), None)


NOTHING = Term("nothing")
TRUE, FALSE, NULL = (Term("constant", text) for text in ("true", "false", "null"))


def make_list(*items: Term) -> Term:
    return Term("list", "", items)


def make_number(value: float) -> Term:
    return Term("number", repr(float(value)))


def make_call(name: str, *arguments: Term, node: Node | None = None) -> Term:
    return Term("call", "", (Term("name", name), *arguments), node)
