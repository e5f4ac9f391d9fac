"""Parse the names of files, tests and checks out of a contract's text."""

import re
from collections.abc import Iterator

from harness.base.globs import validate_glob
from harness.base.text import one_line
from harness.contracts.outline import parse_entries, strip_bold

_NOTHING = re.compile(
    r"[_*(`]*(?:none|n/a|nothing|no|not applicable)[_*)`]*(?=[.,:;!]?(?:\s|$))"
    r"(?!.{0,200}\b(?:except|other than|apart from|besides)\b)|[-\u2013\u2014]$",
    re.I,
)
EVIDENCE_LABEL = re.compile(
    r"[_*]{0,2}(test|check)(?:s|\(s\)|ed by| names?)?[_*]{0,2}"
    r"(?:\s?:(?!:)[_*]{0,2}(?<![_*](?=\w))\s*|$| (?=`[^`]{0,200}(?:::|test_)))",
    re.I,
)
_EVIDENCE_OUTSIDE_CODE = re.compile(rf"`[^`]*`|(?<![\w/.:`-]){EVIDENCE_LABEL.pattern}", re.I)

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


def parse_test_names(lines: list[str]) -> tuple[str, ...]:
    return _parse_evidence(lines, "test", _BARE_TEST)


def parse_check_names(lines: list[str]) -> tuple[str, ...]:
    return _parse_evidence(lines, "check", _BARE_CHECK)


def _parse_evidence(lines: list[str], sort: str, bare: re.Pattern[str]) -> tuple[str, ...]:
    """The names after each `Test:` or `Check:`, or on the lines below one that has none."""
    names: list[str] = []
    below = False
    for line in lines:
        listed = _parse_names(line, bare)[0] if below and not EVIDENCE_LABEL.match(line) else []
        names += listed
        below, end = bool(listed), 0
        while label := _EVIDENCE_OUTSIDE_CODE.search(line, end):
            end = label.end()
            if (label[1] or "").lower() == sort:
                below = end == len(line)
                named, end = _parse_names(line, bare, end)
                names += named
    return tuple(name for name in dict.fromkeys(names) if name.lower() not in ("none", "n/a"))


def _parse_names(text: str, bare: re.Pattern[str], start: int = 0) -> tuple[list[str], int]:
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
    found = parse_entries(lines)
    has_a_list = any(entry.listed for entry in found)
    caption = ""
    for entry in found:
        head, *nested = map(strip_bold, entry.lines)
        groups = [(head, nested)]
        if head.endswith(":") and not any(map(_is_name_like, _split_names(head, bare)[0])):
            caption, groups = head, [(line, []) for line in nested]
        for line, below in groups:
            names, remark = _split_names(line, bare)
            if has_a_list and not entry.listed and not _is_entry(names, remark):
                caption = line if _EXCLUDING.search(line) else caption
            elif _NOTHING.match(line) or not (entry.listed or names or _is_name_like(line)):
                continue
            elif not names or (not _is_name_like(line[: -len(remark) or None]) and ": `" in remark):
                shown = one_line(line, 60)
                raise ValueError(f'in `{title}`, "{shown}" must begin with its name in backquotes')
            elif _EXCLUDING.search(caption):
                shown = one_line(caption, 60)
                raise ValueError(f'`{title}` lists only what may change; move "{shown}" out of it')
            else:
                yield names, "\n".join([remark, *below])


def _split_names(line: str, bare: re.Pattern[str]) -> tuple[list[str], str]:
    verb = _VERB.match(line)
    names, end = _parse_names(line, bare, verb.end() if verb else 0)
    return names, line[end:]


def _is_name_like(text: str) -> bool:
    return bool(re.search(r"[`/_*]|::|\.\w\w|Test[A-Z]", text))


def _is_entry(names: list[str], remark: str) -> bool:
    """Away from the list itself, "`a.py`: why" is an entry and "`a.py` is the model" is not."""
    return bool(names and _PATH_LIKE.match(names[0]) and re.match(_REMARK, remark))


def parse_files(lines: list[str]) -> tuple[str, ...]:
    paths: list[str] = []
    for names, remark in _named_entries("Files", lines, _BARE_PATH):
        paths += names
        for nested, why in (_split_names(line, _BARE_PATH) for line in remark.split("\n")[1:]):
            paths += nested if _is_entry(nested, why) else []
    if not paths:
        raise ValueError("the section `Files` lists no file")
    try:
        return tuple(map(validate_glob, dict.fromkeys(map(_normalise_slashes, paths))))
    except ValueError as error:
        raise ValueError(f"in `Files`, {error}") from error


def _normalise_slashes(path: str) -> str:
    """A backslash is Markdown's escape in a path that has slashes, and Windows' slash otherwise."""
    unescaped = re.sub(r"\\(?=[_*\[\]])", "", path) if "/" in path else path
    return unescaped.replace("\\", "/")


def parse_test_changes(lines: list[str]) -> tuple[str, ...]:
    """Each name exempts a test from passing unchanged, so ambiguous ones are refused."""
    if any(_NOTHING.match(strip_bold(first.lines[0])) for first in parse_entries(lines)[:1]):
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
