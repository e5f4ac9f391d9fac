"""Parse `CONTRACT.md`. People and models write it, so the parser is lenient about layout."""

import re
import textwrap
from itertools import count
from typing import Literal, cast, get_args

from harness.base.errors import InputError
from harness.base.record import Record
from harness.base.text import one_line, printable
from harness.config.parsing import decode_text
from harness.contracts import names
from harness.contracts.outline import mark_code_lines, parse_entries, split_sections, strip_bold

MAX_CONTRACT_BYTES = 64 * 1024
_MAX_LINES = 4000  # reading takes its time by the line

ContractKind = Literal["feature", "fix", "refactor", "test", "docs", "chore"]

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
_KINDS = "|".join(get_args(ContractKind))
# Where it opens a sentence, or has its capital: "a new kind: test data" states no kind.
_KIND_IN_PROSE = re.compile(
    r"(?:(?:^|(?<=[.(|>*+-] )|(?<=\())`?(?i:kind)|(?<![\w`])K(?:ind|IND))"
    rf"(?:[_*]*\s?[:|][_*]*\s*(?=\S)| (?=(?i:{_KINDS})\W?$))(`?\w*`?(?:[/|]\w+)?)\.?"
)
_TWO_KINDS = re.compile(rf"[\W_]*\w+`? ?(?:[,/|+&]|and|or) ?`?(?:{_KINDS})\b", re.I)
_LABEL = re.compile(
    r"[_*`\[(]{0,3}AC[ -]?0*(\d{1,4}(?:\.\d{1,3}|[a-z])?)(?![^\W_])[_*`\])]{0,3}"
    r"(?:\s*[:.\u2013\u2014]|\s+-(?=\s))?(?:[_*]+(?=\s|$))?\s*",
    re.I,
)
_PATH = re.compile(r"`[^`]+`(?!:)|[\w-]+[./]\S")


class ContractCriterion(Record):
    id: str
    text: str
    tests: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


class Contract(Record):
    text: str  # as stored and hashed
    goal: str
    kind: ContractKind
    criteria: tuple[ContractCriterion, ...]
    security: str
    files: tuple[str, ...]
    test_changes: tuple[str, ...]
    risks: str

    @property
    def needs_red_proof(self) -> bool:
        """Whether only a failing test can prove it. If not, the review must find it routine."""
        return self.kind in ("feature", "fix")

    @property
    def is_untested(self) -> bool:
        """Whether it changes behaviour and names no test, so that a person must approve it."""
        return self.needs_red_proof and not self.named_tests

    @property
    def starts_red(self) -> bool:
        """Whether FORGE must show a failing test before it edits code or hands over."""
        return self.needs_red_proof and not self.is_untested

    @property
    def named_tests(self) -> tuple[str, ...]:
        return tuple(name for criterion in self.criteria for name in criterion.tests)


def parse_contract(data: bytes, place: str = "CONTRACT.md") -> Contract:
    text = _normalise(data, place)
    lines = text.splitlines()
    try:
        spaced = [_ODD_SPACE.sub(lambda match: match[1] or " ", line) for line in lines]
        parts = split_sections(spaced, _TITLES, one_line=_ONE_LINE)
        stated = _extract_kinds(parts)
        _require_sections(parts)
        return Contract(
            text=text,
            goal=_join_lines(parts["Goal"]),
            kind=_parse_kind(stated),
            criteria=_parse_criteria(parts),
            security=_join_lines(parts["Security requirements"]),
            files=names.parse_files(parts["Files"]),
            test_changes=names.parse_test_changes(parts.get("Test changes", [])),
            risks=_join_lines(parts["Risks"]),
        )
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from error


def _normalise(data: bytes, place: str) -> str:
    """Return the text as it will be stored, so that later steps parse exactly the same."""
    written = decode_text(data, place, MAX_CONTRACT_BYTES).splitlines()
    if len(written) > _MAX_LINES:
        raise InputError(f"{place} is longer than the limit of {_MAX_LINES} lines.")
    text = textwrap.dedent("\n".join(printable(line).rstrip() for line in written))
    # It may have grown, by its last newline and by what stands for control characters.
    return decode_text(text.strip("\n").encode() + b"\n", place, MAX_CONTRACT_BYTES)


def _require_sections(parts: dict[str, list[str]]) -> None:
    required = [title for title in _TITLES if title not in _OPTIONAL]
    if missing := [f"`{title}`" for title in required if title not in parts]:
        raise ValueError(f"no section {', '.join(missing)}")
    if title := next((title for title in required if not _join_lines(parts[title])), None):
        may_be_none = title in ("Security requirements", "Risks")
        hint = "; write `None.` if that is so" if may_be_none else ""
        raise ValueError(f"the section `{title}` is empty{hint}")


def _join_lines(lines: list[str]) -> str:
    return "\n".join(lines).strip()


def _extract_kinds(parts: dict[str, list[str]]) -> list[str]:
    """Find every statement of the kind, and remove those that are inside the goal."""
    stated = [_join_lines(parts.get("Kind", []))]
    for lines in (parts.get("Goal", []), parts[""]):
        for at, (line, in_code) in enumerate(mark_code_lines(lines)):
            plain = strip_bold(line).strip()
            if not in_code and (said := _KIND_IN_PROSE.findall(plain)):
                stated += said
                lines[at] = _KIND_IN_PROSE.sub("", plain).replace("()", "").rstrip(" >-")
    return [text for text in stated if text]


def _parse_kind(stated: list[str]) -> ContractKind:
    kinds = set()
    for text in stated:
        word = re.search(r"[^\W\d_]{2,}", text.lower())
        if not word or word[0] not in get_args(ContractKind) or _TWO_KINDS.match(text[:80]):
            known = ", ".join(get_args(ContractKind))
            raise ValueError(f"`Kind` is `{one_line(text, 40)}`; it must be one of {known}")
        kinds.add(word[0])
    if len(kinds) > 1:
        raise ValueError(f"`Kind` is given as both {' and '.join(sorted(kinds))}; keep one")
    return cast(ContractKind, kinds.pop() if kinds else "feature")


def _parse_criteria(parts: dict[str, list[str]]) -> tuple[ContractCriterion, ...]:
    section = parts["Acceptance criteria"]
    found = parse_entries(section, also_starts=_LABEL, continues=names.EVIDENCE_LABEL)
    has_a_list = any(entry.listed for entry in found)
    taken = {_read_id(entry.lines[0]) for entry in found}
    unused = (name for number in count(1) if (name := f"AC{number}") not in taken)
    criteria: dict[str, ContractCriterion] = {}
    for entry in found:
        name = _read_id(entry.lines[0])
        lines = [strip_bold(line) for line in entry.lines]
        if label := _LABEL.match(lines[0]):
            lines[0] = lines[0][label.end() :]
        text = " ".join(lines).strip()
        tests, checks = names.parse_test_names(lines), names.parse_check_names(lines)
        is_prose = text.endswith(":") or (has_a_list and not entry.listed)
        if not (name or tests or checks) and (is_prose or text.lower().strip(".") == "none"):
            continue
        name = name or next(unused)
        if name in criteria:
            raise ValueError(f"two acceptance criteria are called {name}")
        if not text:
            raise ValueError(f"the acceptance criterion {name} is empty")
        criteria[name] = ContractCriterion(id=name, text=text, tests=tests, checks=checks)
    if not criteria:
        raise ValueError("the section `Acceptance criteria` lists none")
    for title in (title for title in parts if title != "Acceptance criteria"):
        for entry in parse_entries(parts[title], also_starts=_LABEL):
            is_a_path = title == "Files" and _PATH.match(entry.lines[0])  # such as ac97.c
            if (name := _read_id(entry.lines[0])) and name not in criteria and not is_a_path:
                raise ValueError(f"{name} stands outside the section `Acceptance criteria`")
    return tuple(criteria.values())


def _read_id(line: str) -> str:
    label = _LABEL.match(strip_bold(line))
    return f"AC{label[1].lower()}" if label else ""
