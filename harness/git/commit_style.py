"""Find out how a repository writes its commit subjects, and put a subject into that form."""

import json
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from harness.git.mirror import GitMirror

_OWN_TYPES = ("feat", "fix", "docs", "refactor", "test", "chore")  # one for each kind of contract
_TYPES = (*_OWN_TYPES, "perf", "build", "ci", "style", "revert")
_SYNONYMS = {"feature": "feat", "bugfix": "fix", "doc": "docs", "tests": "test"}
_HEADER = re.compile(r"(?P<type>[A-Za-z]+)(?:\((?P<scope>[^()]*)\))?(?P<mark>!?): +(?P<text>\S.*)")
_WRITTEN_BY_GIT = re.compile(r'Merge (branch|remote-tracking|tag|commit|pull request) |Revert "')
_SETTINGS = re.compile(r"\.commitlintrc(\.\w+)?|commitlint\.config\.[cm]?[jt]s")
_MAX_SETTINGS_BYTES = 256 * 1024
_HISTORY = 50  # commits
# As a script writes it: `'type-enum': [2, 'always', ['feat', 'fix']]`.
_RULE = re.compile(
    r"""['"]([a-z-]+)['"]\s*:\s*\[\s*([\w.]+)\s*
    (?:,\s*['"](\w+)['"]\s*(?:,\s*(\[[^\[\]]*\]|[\w'".-]+))?)?""",
    re.X,
)
_PRESET: dict[str, Any] = {
    "type-enum": [2, "always", list(_TYPES)],
    "header-max-length": [2, "always", 100],
    "body-max-line-length": [2, "always", 100],
    "subject-case": [2, "never", ["sentence-case"]],
}


@dataclass(frozen=True)
class CommitStyle:
    """The default changes nothing."""

    types: tuple[str, ...] = ()  # of Conventional Commits; none if those are not used
    scopes: tuple[str, ...] = ()  # none: any
    needs_scope: bool = False
    capitalised: bool | None = None
    header_width: int = 0  # 0: any
    body_width: int = 0

    def format_subject(self, text: str, kind: str, paths: Sequence[str], reserve: int = 0) -> str:
        """`kind` and `paths` supply a missing type and scope. A host adds `reserve` characters."""
        if _WRITTEN_BY_GIT.match(text):
            return text
        header, prefix = _HEADER.fullmatch(text), ""
        if header and not self._is_a_type(header["type"]):
            header = None
        if self.types:
            given = header.groupdict("") if header else dict.fromkeys(("type", "scope", "mark"), "")
            scope = self._choose_scope(given["scope"], paths)
            prefix = self._choose_type(given["type"], kind) + (f"({scope})" if scope else "")
            prefix += f"{given['mark']}: "
        if self.types or self.capitalised:
            text = self._set_case(re.sub(r"(?<=[^.])\.+\Z", "", header["text"] if header else text))
        room = max(self.header_width - reserve - len(prefix), 10)
        if self.header_width and len(text) > room:
            text = textwrap.wrap(text, room, break_on_hyphens=False)[0].rstrip(",.;:")
        return prefix + text

    def lacks_scope(self, subject: str) -> bool:
        header = _HEADER.fullmatch(subject)
        return self.needs_scope and header is not None and not header["scope"]

    def wrap_body(self, body: str) -> str:
        if not (width := self.body_width):
            return body
        return "\n".join(
            textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
            if len(line) > width
            else line
            for line in body.split("\n")
        )

    def _is_a_type(self, word: str) -> bool:
        return word.lower() in (*map(str.lower, self.types), *_TYPES, *_SYNONYMS)

    def _choose_type(self, given: str, kind: str) -> str:
        allowed = {_SYNONYMS.get(name.lower(), name.lower()): name for name in self.types}
        wanted = (_SYNONYMS.get(name, name) for name in (given.lower(), kind, "chore"))
        chosen = next((allowed[name] for name in wanted if name in allowed), self.types[0])
        return given if given in self.types else chosen

    def _choose_scope(self, given: str, paths: Sequence[str]) -> str:
        if given and (given in self.scopes or not self.scopes):
            return given
        if not (self.needs_scope and paths):
            return ""
        names = [name for path in paths for name in re.split(r"[/.]", path.lower()) if name]
        if self.scopes:
            return max((s for s in self.scopes if s in names), key=names.count, default="")
        return next((n for n in names if n not in ("src", "lib", "packages", "tests")), "")

    def _set_case(self, text: str) -> str:
        """Change only an ordinary word. A name is quoted, which commitlint passes over."""
        word, space, rest = text.partition(" ")
        is_ordinary = bool(re.fullmatch(r"[^\W\d_][a-z'-]*[,:]?", word))
        if self.capitalised and is_ordinary:
            word = word.capitalize()
        elif self.capitalised is False and word[:1].isupper():
            word = word.lower() if is_ordinary else f"`{word}`"
        return word + space + rest


def detect_commit_style(mirror: GitMirror, tip: str) -> CommitStyle:
    """Go by commitlint's settings, which are read and never run, or else by the history."""
    options = ("--no-merges", "--no-commit-header", "--format=%an%x00%s", f"-{_HISTORY}")
    rows = (row.partition("\0") for row in mirror.git("rev-list", *options, tip, "--").split("\n"))
    style = infer_style([subject for author, _, subject in rows if not author.endswith("[bot]")])
    for name in mirror.list_files(tip, recursive=False):
        if name == "package.json" or _SETTINGS.fullmatch(name):
            content = (mirror.read(tip, name) or b"")[:_MAX_SETTINGS_BYTES]
            style = apply_commitlint(style, name, content.decode("utf-8-sig", errors="replace"))
    return style


def infer_style(subjects: Sequence[str]) -> CommitStyle:
    subjects = [subject for subject in subjects if subject and not _WRITTEN_BY_GIT.match(subject)]
    headers = [header for header in map(_HEADER.fullmatch, subjects) if header]
    usual = [header for header in headers if header["type"] in _TYPES]
    if len(usual) >= max(3, len(subjects) * 0.6):
        own = (header["type"] for header in headers if header["type"].islower())
        types = tuple(dict.fromkeys([*_TYPES, *own]))
        upper = sum(header["text"][0].isupper() for header in usual) / len(usual)
        return CommitStyle(types, capitalised=None if 0.2 < upper < 0.8 else upper >= 0.8)
    sentences = sum(s[0].isupper() and not _HEADER.fullmatch(s) for s in subjects)
    return CommitStyle(capitalised=True if sentences >= max(10, len(subjects) * 0.9) else None)


def apply_commitlint(style: CommitStyle, name: str, text: str) -> CommitStyle:
    """Lay the rules of the file `name` over `style`. Only those that are errors count."""
    extends, own = _read_settings(name, text)
    has_preset = re.search("conventional|angular", extends)
    rules = {
        rule: [*terms[1:], None, None][:2]
        for rule, terms in ((_PRESET if has_preset else {}) | own).items()
        if isinstance(terms, list) and terms[:1] == [2]
    }

    def list_values(rule: str, when: str = "always") -> tuple[str, ...]:
        stated, value = rules.get(rule, (None, None))
        values = value if isinstance(value, list) else [value]
        return tuple(v for v in values if isinstance(v, str) and v) if stated == when else ()

    def get_width(rule: str) -> int:
        width = rules.get(rule, (None, None))[1]
        return max(width, 0) if isinstance(width, int) else 0

    if not rules:
        return style
    needs_type = has_preset or rules.get("type-empty", [None])[0] == "never"
    types = list_values("type-enum") or style.types or (_TYPES if needs_type else ())
    if types and not style.types:
        style = replace(style, capitalised=None)  # that was of whole subjects
    if cases := list_values("subject-case"):
        style = replace(style, capitalised="lower-case" not in cases)
    elif "sentence-case" in list_values("subject-case", "never"):
        style = replace(style, capitalised=False)
    return replace(
        style,
        types=types,
        scopes=list_values("scope-enum"),
        needs_scope=rules.get("scope-empty", [None])[0] == "never",
        header_width=get_width("header-max-length"),
        body_width=get_width("body-max-line-length"),
    )


def _read_settings(name: str, text: str) -> tuple[str, dict[str, Any]]:
    """Return what the settings extend, and their rules. Unreadable ones have neither."""
    if name.endswith(("js", "ts")):
        code = re.sub(r"(?m)(^|\s)//.*", "", text)
        extends = re.search(r"""extends['"]?\s*:\s*(\[[^\]]*|\S+)""", code)
        rules = {
            rule: [2 if level in ("2", "RuleConfigSeverity.Error") else 0, when, _parse(value)]
            for rule, level, when, value in _RULE.findall(code)
        }
        return extends[1] if extends else "", rules
    settings = _parse(text)
    if name == "package.json" and isinstance(settings, dict):
        settings = settings.get("commitlint")
    if not isinstance(settings, dict):
        return "", {}
    names, own = settings.get("extends"), settings.get("rules")
    names = names if isinstance(names, list) else [names]
    return " ".join(n for n in names if isinstance(n, str)), own if isinstance(own, dict) else {}


def _parse(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)  # first, since YAML allows no tabs
    import yaml  # slow to import, and seldom needed

    # A value that does not fit its tag, as in `!!bool x`, raises one of Python's own errors.
    mistyped = ValueError, LookupError, AttributeError, OverflowError
    with suppress(yaml.YAMLError, RecursionError, *mistyped):
        return yaml.safe_load(text.replace("\t", " "))
    return None
