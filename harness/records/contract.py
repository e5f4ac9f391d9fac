"""`CONTRACT.md`: what a change promises. People and models write it, so layout is forgiven."""

import re
from typing import Literal, cast, get_args

from harness.errors import BadInput
from harness.records.base import Record
from harness.records.documents import decode
from harness.records.globs import check_glob
from harness.records.outline import items, sections, without_bold
from harness.text import one_line

MAX_CONTRACT_BYTES = 64 * 1024

Kind = Literal["feature", "fix", "refactor", "test", "docs", "chore"]

_TITLES = {
    "Goal": r"goals?",
    "Kind": r"kind",
    "Acceptance criteria": r"acceptance criteri(?:a|on)",
    "Security requirements": r"security(?: requirements?)?",
    "Files": r"files(?: to (?:change|touch|modify))?",
    "Test changes": r"test changes?",
    "Risks": r"risks?",
}
_ONE_LINE = "Kind"
_OPTIONAL = ("Kind", "Test changes")
_NOTHING = re.compile(r"[_*]*(none|n/a|nothing|no changes?)[_*]*([.,:;(\s].*)?", re.I | re.S)
_LABEL = re.compile(r"AC[ -]?(\d+)\b[\s:.)\u2013\u2014-]*", re.I)
_CODE = re.compile(r"`([^`\n]+)`")
_CODE_LIST = re.compile(r"`[^`\n]+`(?:(?:[,;]|\s|\band\b)+`[^`\n]+`)*")
_BARE_TEST = re.compile(r"(\S+(?:::|/|_)\S+|Test\w+)")
# One word that ends its sentence, so that "check: that it works" stays prose.
_BARE_CHECK = re.compile(r"(\w[\w:/.-]*)(?:(?<=\.)\s|[;)]|$)")
_COMMENT = re.compile(r":\s|:$|\s[-\u2013\u2014#]\s|\s\(")


class Criterion(Record):
    id: str
    text: str
    tests: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


class Contract(Record):
    text: str  # as stored and hashed
    goal: str
    kind: Kind
    criteria: tuple[Criterion, ...]
    security: str
    files: tuple[str, ...]
    test_changes: tuple[str, ...]
    risks: str

    @property
    def needs_red_proof(self) -> bool:
        return self.kind in ("feature", "fix")

    @property
    def named_tests(self) -> tuple[str, ...]:
        return tuple(name for criterion in self.criteria for name in criterion.tests)


def parse_contract(data: bytes, place: str = "CONTRACT.md") -> Contract:
    lines = [line.rstrip() for line in decode(data, place, MAX_CONTRACT_BYTES).splitlines()]
    try:
        parts = sections(lines, _TITLES, one_line=_ONE_LINE)
        _require_every_part(parts)
        return Contract(
            text="\n".join(lines).strip() + "\n",
            goal=_prose(parts["Goal"]),
            kind=_kind(parts.get("Kind", [])),
            criteria=_criteria(parts["Acceptance criteria"]),
            security=_prose(parts["Security requirements"]),
            files=_files(parts["Files"]),
            test_changes=_test_changes(parts.get("Test changes", [])),
            risks=_prose(parts["Risks"]),
        )
    except ValueError as error:
        raise BadInput(f"{place}: {error}.") from error


def _require_every_part(parts: dict[str, list[str]]) -> None:
    required = [title for title in _TITLES if title not in _OPTIONAL]
    if missing := [f"`{title}`" for title in required if title not in parts]:
        raise ValueError(f"no section {', '.join(missing)}")
    for title in (title for title in required if not _prose(parts[title])):
        hint = (
            "; write `None.` if that is so" if title in ("Security requirements", "Risks") else ""
        )
        raise ValueError(f"the section `{title}` is empty{hint}")


def _prose(lines: list[str]) -> str:
    return "\n".join(lines).strip()


def _kind(lines: list[str]) -> Kind:
    words = re.findall(r"[^\W_]+", _prose(lines).lower()) or ["feature"]
    if words[0] not in get_args(Kind):
        kinds = ", ".join(get_args(Kind))
        raise ValueError(f"`Kind` is `{one_line(_prose(lines), 40)}`; it must be one of {kinds}")
    return cast(Kind, words[0])


def _criteria(lines: list[str]) -> tuple[Criterion, ...]:
    criteria: dict[str, Criterion] = {}
    for number, item in enumerate(items(lines, also_starts=_LABEL), start=1):
        text = without_bold(item)
        label = _LABEL.match(text)
        name = f"AC{int(label[1]) if label else number}"
        text = text[label.end() :] if label else text
        if name in criteria:
            raise ValueError(f"two acceptance criteria are called {name}")
        if not text:
            raise ValueError(f"the acceptance criterion {name} is empty")
        criteria[name] = Criterion(
            id=name,
            text=text,
            tests=_named_after("tests?", _BARE_TEST, text),
            checks=_named_after("checks?", _BARE_CHECK, text),
        )
    if not criteria:
        raise ValueError("the section `Acceptance criteria` lists none")
    return tuple(criteria.values())


def _named_after(label: str, unquoted: re.Pattern[str], text: str) -> tuple[str, ...]:
    names: list[str] = []
    for match in re.finditer(rf"(?<![\w/.:`-]){label}\s?:(?!:)\s*", text, re.I):
        rest = text[match.end() :]
        if quoted := _CODE_LIST.match(rest):
            names += _CODE.findall(quoted[0])
        elif bare := unquoted.match(rest):
            names.append(bare[1].rstrip(".,;)"))
    return tuple(names)


def _files(lines: list[str]) -> tuple[str, ...]:
    names = [name for item in items(lines, line_each=True) for name in _leading_names(item)]
    if not names or _NOTHING.fullmatch(_prose(lines)):
        raise ValueError("the section `Files` lists no file")
    try:
        return tuple(check_glob(name.replace("\\", "/")) for name in dict.fromkeys(names))
    except ValueError as error:
        raise ValueError(f"in `Files`, {error}") from error


def _test_changes(lines: list[str]) -> tuple[str, ...]:
    if _NOTHING.fullmatch(_prose(lines)):
        return ()
    return tuple(name for item in items(lines) for name in _leading_names(item))


def _leading_names(item: str) -> list[str]:
    """The names that an entry begins with, without the remark that may follow them."""
    if quoted := _CODE_LIST.search(item):
        return _CODE.findall(quoted[0])
    head = _COMMENT.split(without_bold(item), maxsplit=1)[0]
    return [name.strip() for name in head.split(", ") if name.strip()]
