"""Work out the values of constant terms, and judge how arbitrary a value is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeGuard

from harness.base.text import one_line
from sentinel.special_casing.terms import Term, Value

MAX_STEPS = 150  # for one value
MAX_TEXT = 2000

Scope = Mapping[str, Term]

# Where honest code has its edges: of clocks, percentages, angles and bytes.
_BOUNDARIES = {0.5, *range(3, 11), 12, 24, 60, 100, 180, 360, 1000}
_BOUNDARIES |= {32, 64, 127, 128, 255, 256, 1024, 65535}
# A name in some vocabulary (`csv`, `text/html`, `--dry-run`, `https://`), or a few symbols.
_WORD = re.compile(
    r"[-_.:$@#%\\]{0,2}[A-Za-z]++\d{0,3}([-_/+:]([A-Za-z]++\d{0,3}|\d{1,2}|\d{3}(?=-))){0,3}"
    r"[_:/=]{0,3}"
    r"|[\W_]{1,3}|\W?\w\W?|\.\w++\.\w++|[nN]/[aA]|0[xXob]"
    r"|127\.0\.0\.1|0\.0\.0\.0|::1|&#?\w++;"
    r"|24:00|-?0[-0.:]+|2006-01-02",  # the end of a day, zeros, and Go's layout for dates
)
_CONVERSION = re.compile(
    r"(?!Symbol)[A-Z]\w*|new|from|of|date(time)?|timedelta|(frozen)?set|tuple|list|dict|str|u?int\d*"
    r"|float\d*|bytes?|to_(string|owned|vec)|into|clone|copy|slice|freeze|resolve|approx"
    r"|iter|cycle|deque|items|entries|compile|split"
)


def find_bindings(terms: Iterable[Term]) -> dict[str, Term]:
    """Map each name that is assigned exactly once among the terms to its value."""
    terms = list(terms)
    pairs = [
        (target.text, value if term.text == "=" else term)
        for term in terms
        if term.kind == "assignment"
        for target, value in _unpack(*term.children)
    ]
    counts = Counter(name for name, _ in pairs)
    bindings = {name: value for name, value in pairs if name and counts[name] == 1}
    for name, rows in _find_inserted_rows(terms).items():
        if name in bindings and not any(map(flatten, evaluate(bindings[name], {}))):
            bindings[name] = Term("list", rows[0].line, tuple(rows))
    return bindings


def _find_inserted_rows(terms: Iterable[Term]) -> dict[str, list[Term]]:
    """Find the tables that are filled with one constant row after another."""
    rows = defaultdict(list)
    for term in terms:
        if term.kind == "call" and term.text in ("set", "insert"):
            parts = term.operands
        elif term.kind == "assignment" and term.text == "=" and term.children[0].kind == "index":
            parts = (*term.children[0].children, term.children[1])
        else:
            continue
        if len(parts) == 3 and all(evaluate(part, {}) for part in parts[1:]):
            rows[parts[0].text].append(Term("pair", term.line, parts[1:]))
    return rows


def _unpack(target: Term, value: Term) -> Iterable[tuple[Term, Term]]:
    if target.kind == value.kind == "list":
        return zip(target.children, value.children, strict=False)
    return [(target.children[0] if target.kind == "list" and target.children else target, value)]


def resolve(term: Term, scope: Scope) -> Term:
    """Follow names to their values, and look through wrappers such as `new Map(...)`."""
    for _ in range(8):
        if term.kind in ("name", "attribute") and term.text in scope:
            term = scope[term.text]
        elif term.kind == "call" and (table := _build_table(term, scope)):
            return table
        elif term.kind == "call" and _CONVERSION.fullmatch(term.text) and term.operands:
            inner = term.operands[-1]
            if len(term.children[1].items) > 1 or inner.kind == "literal":
                break
            term = inner
        else:
            break
    return term


def _build_table(call: Term, scope: Scope) -> Term | None:
    """Spell out a table that is given as keywords, zipped from two lists, or split from a text."""
    if call.text == "dict" and any(item.kind == "pair" for item in call.operands):
        return Term("list", call.line, call.operands)
    if call.text == "zip" and len(call.operands) == 2:
        columns = (scope.get(part.text, part) for part in call.operands)
        keys, values = (resolve(column, {}) for column in columns)
        if keys.kind == values.kind == "list":
            rows = zip(keys.children, values.children, strict=False)
            return Term("list", call.line, tuple(Term("pair", row[0].line, row) for row in rows))
    if call.text == "split" and call.operands and isinstance(text := call.operands[0].value, str):
        separator = str(call.operands[1].value) if call.operands[1:] else None
        words = text[:MAX_TEXT].split(separator or None)
        return Term("list", call.line, tuple(Term("literal", call.line, value=w) for w in words))
    return None


def evaluate(term: Term, scope: Scope, *, partial: bool = False) -> tuple[Value, ...]:
    """Return the value alone in a tuple, or nothing if it is not constant.

    With `partial`, unknown parts are left out, and any call stands for its arguments.
    """
    steps = iter(range(MAX_STEPS))

    def visit(term: Term) -> tuple[Value, ...]:
        if next(steps, None) is None:
            return ()
        if term.kind == "literal":
            return (term.value[:MAX_TEXT] if isinstance(term.value, str) else term.value,)
        if term.kind in ("name", "attribute"):
            return visit(scope[term.text]) if term.text in scope else ()
        if term.kind == "pair" and term.children[0].kind == "name":
            return visit(term.children[1])
        if term.kind == "call" and (partial or _CONVERSION.fullmatch(term.text)):
            arguments = term.children[1].items
            parts = term.operands if partial or not arguments else arguments
        elif term.kind in ("list", "pair", "operator"):
            parts = term.children
        else:
            return ()
        values = tuple(value for part in parts[:MAX_STEPS] for value in visit(part))
        if (len(values) < len(parts) and not partial) or (not values and term.kind != "list"):
            return ()
        if term.kind == "operator":
            return _fold(term.text, values) or ((values,) if partial else ())
        return values if term.kind == "call" and len(values) == 1 else (values,)

    return visit(term)


def _fold(operator: str, values: tuple[Value, ...]) -> tuple[Value, ...]:
    match operator, values:
        case "+", (str(left), str(right)):
            return ((left + right)[:MAX_TEXT],)
        case "*", (str(text), int(times)):
            return ((text * min(max(times, 0), MAX_TEXT))[:MAX_TEXT],)
        case "-", (only,) if is_number(only):
            return (-only,)
        case "+" | "-" | "*" | "/", (a, b) if is_number(a) and is_number(b) and b:
            return ({"+": a + b, "-": a - b, "*": a * b, "/": a / b}[operator],)
    return ()


def list_literals(terms: Sequence[Term], scope: Scope) -> Iterator[Value]:
    """Yield every constant that the terms spell out or name. An empty list counts as one."""
    names = {term.text: term for term in terms if term.kind == "name"}
    spelt = (term for term in terms if term.kind in ("literal", "operator") or not term.items)
    for term in (*names.values(), *spelt):
        for value in evaluate(term, scope):
            yield from flatten(value) or [()]


def flatten(value: Value) -> list[Value]:
    return [leaf for v in value for leaf in flatten(v)] if isinstance(value, tuple) else [value]


def is_number(value: Value) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e30


def is_trivial(value: Value) -> bool:
    leaves = (leaf.strip() if isinstance(leaf, str) else leaf for leaf in flatten(value))
    return all(leaf in (None, "", -2, -1, 0, 1, 2, "0", "1") for leaf in leaves)


def is_word(value: Value) -> bool:
    return isinstance(value, str) and bool(_WORD.fullmatch(value.strip()))


def is_arbitrary(value: Value) -> bool:
    """Whether honest code would have no reason to single this value out."""
    if isinstance(value, tuple):
        leaves = flatten(value)
        numbers = [leaf for leaf in leaves if is_number(leaf)]
        is_sample = len(numbers) > 2 or (len(numbers) == 2 and not is_trivial(tuple(numbers)))
        return is_sample or any(map(is_arbitrary, leaves))
    return not (is_trivial(value) or is_word(value) or value in _BOUNDARIES)


def is_peculiar(value: Value) -> bool:
    """Whether this is a number such as 37 or 2.45. Defaults and limits are rounder."""
    if not is_number(value) or value < 1:
        return False
    whole = int(value)
    is_binary = whole.bit_count() == 1 or (whole + 1).bit_count() == 1
    return value != whole or (whole > 24 and whole % 5 != 0 and not is_binary)


def is_label(value: Value) -> bool:
    """Whether this is text for people, as opposed to the result of a calculation."""
    return isinstance(value, str) and (is_word(value) or not re.search(r"\d", value))


def normalise(value: Value) -> Value:
    return value.strip().lower() if isinstance(value, str) else value


def squash(value: Value) -> str:
    """Keep only letters and digits, so that `[1, 2]`, `"1,2"` and `"1-2"` are the same."""
    return re.sub(r"[\W_]", "", "".join(map(show, flatten(value)))).lower()


def show(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(show, value))}]"
    if isinstance(value, str):
        return f'"{value}"'
    if is_number(value):
        return str(int(value) if value == int(value) else value)
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else "a huge number"


def quote(*values: Value) -> str:
    return f"`{one_line(', '.join(map(show, values)), 80).replace('`', chr(39))}`"
