"""`CONTRACT.md`: what a change promises. People and models write it, so layout is forgiven."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Literal, cast, get_args

from harness.errors import BadInput
from harness.records.base import Record
from harness.records.documents import decode
from harness.records.globs import check_glob
from harness.records.outline import entries, marking_code, sections, without_bold
from harness.text import one_line, printable

MAX_CONTRACT_BYTES = 64 * 1024
_MAX_LINES = 4000  # reading takes its time by the line

Kind = Literal["feature", "fix", "refactor", "test", "docs", "chore"]

_TITLES = {
    "Goal": r"goals?",
    "Kind": r"kind",
    "Acceptance criteria": r"acceptance criteri(?:a|on)",
    "Security requirements": r"security(?: requirements?| considerations)?",
    "Files": r"(?:new |changed |modified |affected )?files(?: to \w+| \w+ed)?",
    "Test changes": r"(?:existing )?tests?[ -]changes?",
    "Risks": r"risks?(?: (?:and|&) \w+)?",
}
_ONE_LINE = "Kind"
_OPTIONAL = ("Kind", "Test changes")
_ODD_SPACE = re.compile(r"(`[^`]*`)|[^\S \t]")  # as pasted from a web page
_KINDS = "|".join(get_args(Kind))
# Where it opens a sentence, or has its capital: "a new kind: test data" states no kind.
_KIND_IN_PROSE = re.compile(
    r"(?:(?:^|(?<=[.(|>*+-] )|(?<=\())`?(?i:kind)|(?<![\w`])K(?:ind|IND))"
    rf"(?:[_*]*\s?[:|][_*]*\s*(?=\S)| (?=(?i:{_KINDS})\W?$))(`?\w*`?(?:[/|]\w+)?)\.?"
)
_TWO_KINDS = re.compile(rf"[\W_]*\w+`? ?(?:[,/|+&]|and|or) ?`?(?:{_KINDS})\b", re.I)
_NOTHING = re.compile(
    r"[_*(`]*(?:none|n/a|nothing|no|not applicable)[_*)`]*(?=[.,:;!]?(?:\s|$))"
    r"(?!.{0,200}\b(?:except|other than|apart from|besides)\b)|[-\u2013\u2014]$",
    re.I,
)
_LABEL = re.compile(
    r"[_*`\[(]{0,3}AC[ -]?0*(\d{1,4}(?:\.\d{1,3}|[a-z])?)(?![^\W_])[_*`\])]{0,3}"
    r"(?:\s*[:.\u2013\u2014]|\s+-(?=\s))?(?:[_*]+(?=\s|$))?\s*",
    re.I,
)
_EVIDENCE = re.compile(
    r"[_*]{0,2}(test|check)(?:s|\(s\)|ed by| names?)?[_*]{0,2}"
    r"(?:\s?:(?!:)[_*]{0,2}(?<![_*](?=\w))\s*|$| (?=`[^`]{0,200}(?:::|test_)))",
    re.I,
)
_EVIDENCE_OUTSIDE_CODE = re.compile(rf"`[^`]*`|(?<![\w/.:`-]){_EVIDENCE.pattern}", re.I)

# Names. Every repeat is bounded or stops at a delimiter, so that reading takes linear time.
_QUOTED = re.compile(r"[_*]{0,2}(?:``\s?(.{1,999}?)\s?``|`([^`]+)`)[_*]{0,2}")
_REMARK = r":?$|:\s|\s+[-#(<\u2013\u2014]"
_BARE_TEST = re.compile(
    r"(?!(?i:n/a)\b)(?=Test\w|[^\s`(]{1,200}?(?:::|/|_|\.\w\w))"
    r"((?:[^\s\[`,;()]|\[[^\[\]]{0,200}\]){1,300}(?<![.:])"
    rf"(?: [>\u203a] (?:(?!{_REMARK}|\.\s|\.$|[;`)]|, \S+ >).){{1,300}})?)"
)
# One word that ends its sentence, so that "check: that it works" stays prose.
_BARE_CHECK = re.compile(r"(\w[\w:/.-]{0,99}?)(?=\)?(?:\.?$|\.\s|;))")
_BARE_PATH = re.compile(
    r"\"([^\"]+)\"|\[`?([^\[\]`]+)`?\]\([^\s()]*\)"
    r"|([^\s`,]{0,300}(?:\.\w+|[/*]))(?=[.,:;]?(?:\s|$))"  # its ending shows that it is a path
    rf"|([^\s`,:]{{1,300}}(?<!\.))(?=,|{_REMARK})"  # `Makefile`
    rf"|((?:[^\s`,:]{{1,99}} ){{1,3}}[^\s`,:]{{1,99}}\.\w+)(?=,|{_REMARK})"  # `User guide.md`
)
_AND = r"(?: \([^()]{0,200}\))?(?:,? (?:and|&|->|\u2192) |,\s*|\s*<br ?/?>\s*)"
_NEXT_BARE = re.compile(rf"{_AND}|(?<![/*])\s(?=[\w.-]{{1,99}}/)")
_NEXT_QUOTED = re.compile(rf"{_AND}| (?:renamed )?to |;?\s*(?=`[^`]+`(?! (?!and )\w))")
_VERB = re.compile(
    r"[\[(]?(?:add(?:ed)?|new|edit(?:ed)?|modif(?:y|ied)|(?:creat|updat|chang|delet|remov|renam|mov)ed?"
    r"|source|code|tests?|docs)(?: files?)?[\])]?:?\s+(?=`|[^\s`]{0,200}[./]\w)",
    re.I,
)
_PATH_LIKE = re.compile(r"[^()=]*(?:/|\.\w|\*)")
_EXCLUDING = re.compile(
    r"\b(?:not|never|un(?:changed|touched|affected)|keep|stay|remain|still|notes?|out of)\b", re.I
)
_NO_CHANGE = re.compile(
    r"\W*(?:(?:is|are|stays?|remains?|must|will|should|does|do) ){0,2}"
    r"(?:un(?:changed|touched|affected)|no changes?|not (?:be )?(?:chang|modif|touch|affect)"
    r"|(?:keeps?|still) pass)",
    re.I,
)
_WHOLE_FILE = re.compile(r"[^:>\u203a]*(?:\.(?:py|[cm]?[jt]sx?|go|rs|rb)|/)")
_ABOUT_A_PART = re.compile(
    r"^\W*(?:only )?(?:add|new\b|gains?\b)|\n`|(?<![\w/])(?-i:test_|Test[A-Z])\w+\b(?!\.\w)", re.I
)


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
    written = decode(data, place, MAX_CONTRACT_BYTES).splitlines()
    if len(written) > _MAX_LINES:
        raise BadInput(f"{place} is longer than the limit of {_MAX_LINES} lines.")
    lines = [printable(line).rstrip() for line in written]
    try:
        spaced = [_ODD_SPACE.sub(lambda match: match[1] or " ", line) for line in lines]
        parts = sections(spaced, _TITLES, one_line=_ONE_LINE)
        stated = _take_kinds(parts)
        _require_every_part(parts)
        return Contract(
            text="\n".join(lines).strip() + "\n",
            goal=_prose(parts["Goal"]),
            kind=_kind(stated),
            criteria=_criteria(parts),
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


def _take_kinds(parts: dict[str, list[str]]) -> list[str]:
    """Every statement of the kind. One that stands in the goal is taken out of it."""
    stated = [_prose(parts.get("Kind", []))]
    for lines in (parts.get("Goal", []), parts[""]):
        for at, (line, in_code) in enumerate(marking_code(lines)):
            plain = without_bold(line).strip()
            if not in_code and (said := _KIND_IN_PROSE.findall(plain)):
                stated += said
                lines[at] = _KIND_IN_PROSE.sub("", plain).replace("()", "").rstrip(" >-")
    return [text for text in stated if text]


def _kind(stated: list[str]) -> Kind:
    kinds = set()
    for text in stated:
        word = re.search(r"[^\W\d_]{2,}", text.lower())
        if not word or word[0] not in get_args(Kind) or _TWO_KINDS.match(text[:80]):
            known = ", ".join(get_args(Kind))
            raise ValueError(f"`Kind` is `{one_line(text, 40)}`; it must be one of {known}")
        kinds.add(word[0])
    if len(kinds) > 1:
        raise ValueError(f"`Kind` is given as both {' and '.join(sorted(kinds))}; keep one")
    return cast(Kind, kinds.pop() if kinds else "feature")


def _criteria(parts: dict[str, list[str]]) -> tuple[Criterion, ...]:
    found = entries(parts["Acceptance criteria"], also_starts=_LABEL, continues=_EVIDENCE)
    has_a_list = any(entry.listed for entry in found)
    taken = {_id(entry.lines[0]) for entry in found}
    unused = (name for number in count(1) if (name := f"AC{number}") not in taken)
    criteria: dict[str, Criterion] = {}
    for entry in found:
        name = _id(entry.lines[0])
        lines = [without_bold(line) for line in entry.lines]
        if label := _LABEL.match(lines[0]):
            lines[0] = lines[0][label.end() :]
        text = " ".join(lines).strip()
        tests, checks = _evidence(lines, "test", _BARE_TEST), _evidence(lines, "check", _BARE_CHECK)
        is_prose = text.endswith(":") or (has_a_list and not entry.listed)
        if not (name or tests or checks) and (is_prose or text.lower().strip(".") == "none"):
            continue
        name = name or next(unused)
        if name in criteria:
            raise ValueError(f"two acceptance criteria are called {name}")
        if not text:
            raise ValueError(f"the acceptance criterion {name} is empty")
        criteria[name] = Criterion(id=name, text=text, tests=tests, checks=checks)
    if not criteria:
        raise ValueError("the section `Acceptance criteria` lists none")
    for title in (title for title in parts if title != "Acceptance criteria"):
        for entry in entries(parts[title], also_starts=_LABEL):
            if (name := _id(entry.lines[0])) and name not in criteria:
                raise ValueError(f"{name} stands outside the section `Acceptance criteria`")
    return tuple(criteria.values())


def _id(line: str) -> str:
    label = _LABEL.match(without_bold(line))
    return f"AC{label[1].lower()}" if label else ""


def _evidence(lines: list[str], sort: str, bare: re.Pattern[str]) -> tuple[str, ...]:
    """The names after each `Test:` or `Check:`, or on the lines below one that has none."""
    names: list[str] = []
    below = False
    for line in lines:
        listed = _names(line, bare)[0] if below and not _EVIDENCE.match(line) else []
        names += listed
        below, end = bool(listed), 0
        while label := _EVIDENCE_OUTSIDE_CODE.search(line, end):
            end = label.end()
            if (label[1] or "").lower() == sort:
                below = end == len(line)
                named, end = _names(line, bare, end)
                names += named
    return tuple(name for name in dict.fromkeys(names) if name.lower() not in ("none", "n/a"))


def _names(text: str, bare: re.Pattern[str], start: int = 0) -> tuple[list[str], int]:
    """The names that stand at `start`, and where the remark after them begins."""
    name, joint = (_QUOTED, _NEXT_QUOTED) if _QUOTED.match(text, start) else (bare, _NEXT_BARE)
    names, end = [], start
    while match := name.match(text, start):
        names.append(match[match.lastindex or 0].strip())
        end = match.end()
        if not (more := joint.match(text, end)):
            break
        start = more.end()
    return names, end


def _named_entries(
    title: str, lines: list[str], bare: re.Pattern[str]
) -> Iterator[tuple[list[str], str]]:
    """The names that each entry begins with, and its remark. What is unclear is refused."""
    found = entries(lines)
    has_a_list = any(entry.listed for entry in found)
    caption = ""
    for entry in found:
        head, *nested = map(without_bold, entry.lines)
        groups = [(head, nested)]
        if head.endswith(":") and not any(map(_looks_named, _leading(head, bare)[0])):
            caption, groups = head, [(line, []) for line in nested]
        for line, below in groups:
            names, remark = _leading(line, bare)
            if has_a_list and not entry.listed and not _is_an_entry(names, remark):
                caption = line if _EXCLUDING.search(line) else caption
            elif _NOTHING.match(line) or not (entry.listed or names or _looks_named(line)):
                continue
            elif not names or (not _looks_named(line[: -len(remark) or None]) and ": `" in remark):
                said = one_line(line, 60)
                raise ValueError(f'in `{title}`, "{said}" must begin with its name in backquotes')
            elif _EXCLUDING.search(caption):
                said = one_line(caption, 60)
                raise ValueError(f'`{title}` lists only what may change; move "{said}" out of it')
            else:
                yield names, "\n".join([remark, *below])


def _leading(line: str, bare: re.Pattern[str]) -> tuple[list[str], str]:
    verb = _VERB.match(line)
    names, end = _names(line, bare, verb.end() if verb else 0)
    return names, line[end:]


def _looks_named(text: str) -> bool:
    return bool(re.search(r"[`/_*]|::|\.\w\w|Test[A-Z]", text))


def _is_an_entry(names: list[str], remark: str) -> bool:
    """Away from the list itself, "`a.py`: why" is an entry and "`a.py` is the model" is not."""
    return bool(names and _PATH_LIKE.match(names[0]) and re.match(_REMARK, remark))


def _files(lines: list[str]) -> tuple[str, ...]:
    paths: list[str] = []
    for names, remark in _named_entries("Files", lines, _BARE_PATH):
        paths += names
        for nested, why in (_leading(line, _BARE_PATH) for line in remark.split("\n")[1:]):
            paths += nested if _is_an_entry(nested, why) else []
    if not paths:
        raise ValueError("the section `Files` lists no file")
    try:
        return tuple(map(check_glob, dict.fromkeys(map(_with_slashes, paths))))
    except ValueError as error:
        raise ValueError(f"in `Files`, {error}") from error


def _with_slashes(path: str) -> str:
    """A backslash is Markdown's escape in a path that has slashes, and Windows' slash otherwise."""
    unescaped = re.sub(r"\\(?=[_*\[\]])", "", path) if "/" in path else path
    return unescaped.replace("\\", "/")


def _test_changes(lines: list[str]) -> tuple[str, ...]:
    """Each name excuses a test from passing as it is, so none is taken on a guess."""
    if any(_NOTHING.match(without_bold(first.lines[0])) for first in entries(lines)[:1]):
        return ()
    excused: list[str] = []
    for names, remark in _named_entries("Test changes", lines, _BARE_TEST):
        whole = any(map(_WHOLE_FILE.fullmatch, names))
        if _NO_CHANGE.match(remark) or (whole and _ABOUT_A_PART.search(remark)):
            raise ValueError(
                f"`Test changes` would excuse all of `{one_line(names[0], 80)}`; list only "
                "existing tests whose expectations change, each as `file::name`, or write `None.`"
            )
        excused += names
    return tuple(dict.fromkeys(excused))
