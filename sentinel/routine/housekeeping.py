"""Know the files that are no part of the product, and that its tests do not read."""

import re
from collections.abc import Callable

from harness.base.text import one_line
from harness.languages.catalog import detect_language, parse
from harness.languages.syntax import get_field_text, get_line, get_text, walk
from sentinel.routine.outcomes import FileChange, Outcome, RoutineEdit, UnexplainedEdit

_FOR_PEOPLE = re.compile(
    r"""(^|/)(\.gitignore | \.editorconfig | \.gitkeep | README(\.(md|rst|txt))?)$
      | ^(\.mailmap | \.git-blame-ignore-revs | \.all-contributorsrc
          | CITATION(\.cff|\.bib)? | \.zenodo\.json | codemeta\.json
          | (?i:readme|changes|changelog|history|news|authors|contributors|maintainers|thanks
              |credits|release[-_]?notes)(\.txt)?)$
      | ^(\.github/|\.gitea/|\.gitlab/)?((?i:(issue|pull_request|discussion)_templates?)/[^/]+
          | FUNDING\.(ya?ml|json) | \.?codecov\.ya?ml)$
      | ^(\.changeset|changelog\.d|changes|news|newsfragments)/[^/]+\.(\w+\.)?
          (txt|feature|bugfix|doc|removal|misc)$
      | ^((\.github|assets|media|art|artwork|img|images|logos?|screenshots)/.*|[^/]+)
          \.(png|jpe?g|gif|svg|webp|ico)$""",
    re.X,
)
_LICENCE = re.compile(r"(?i)(^|/)(licen[cs]e|copying|copyright|notice)([-_.][\w.-]+)?$")
_YEARS = re.compile(rb"\b(19|20)\d\d(\s?[-,]\s?((19|20)\d\d|present))*\b")
_HOOKS = re.compile(r"(^|/)\.pre-commit-config\.ya?ml$")
_HOOK_REVISION = re.compile(rb"""(?m)^[ \t]*(rev: +["']?[\w.+-]+["']?[ \t]*)?(#.*)?$""")
_LINTER_SETTINGS = re.compile(
    r"""(^|/)(\.?ruff\.toml | \.flake8 | \.?pylintrc | \.?mypy\.ini | pyrightconfig\.json
      | \.isort\.cfg | \.(eslint|prettier|stylelint|oxlint|oxfmt|codespell)(rc|ignore)[^/]*
      | (eslint|prettier)\.config\.\w+ | biome\.jsonc? | \.golangci\.\w+ | staticcheck\.conf
      | \.?(clippy|rustfmt) \.toml | [._]?typos\.toml | \.markdownlint[^/]* | \.yamllint[^/]*
      | \.rubocop[^/]*\.yml | \.clangd | \.clang-tidy | [._]clang-format)$""",
    re.X,
)
_SITE_SETTINGS = re.compile(r"^(mkdocs\.ya?ml|\.readthedocs\.ya?ml|typedoc\.json|CNAME)$")
# The keys and tags by which a site's settings can run a command or a script.
_SITE_COMMAND = re.compile(rb"\b(jobs|commands|hooks|plugin)\b|!!python/(object|module)")
_SIDE_FOLDER = re.compile(r"(docs?|_?examples?|bench(es|marks?)?)/")
# A tool runs these by itself, whereas a person chooses to run an example.
_SETTINGS_SCRIPT = re.compile(r"(^|/)(conf|[^/]*config|\.\w+rc)\.\w+$")
_SIDE_SUFFIX = re.compile(
    r"\.(txt|html|css|s[ac]ss|json|ya?ml|toml|csv|ipynb|png|jpe?g|gif|svg|webp|ico|woff2?|\d)$"
)


def is_for_people(path: str) -> bool:
    return bool(_FOR_PEOPLE.search(path))


def explain_housekeeping(
    change: FileChange, is_used: Callable[[str], bool], *, has_linter: bool
) -> Outcome | None:
    """Return None for any other kind of file. `is_used` says if a folder is the product's."""
    path, line = change.path, change.first_changed_line
    routine = RoutineEdit("housekeeping", path)
    if is_for_people(path):
        return routine
    if _SITE_SETTINGS.search(path):
        old, new = map(_list_site_commands, (change.old, change.new))
        why = "what the site's build runs changes"
        return routine if new <= old else UnexplainedEdit(path, line, why)
    if _LICENCE.search(path) and not detect_language(path):
        old_words, new_words = (_YEARS.sub(b"~", side).split() for side in change[1:])
        why = "more of the licence changes than its years"
        return routine if old_words == new_words else UnexplainedEdit(path, line, why)
    if _HOOKS.search(path):
        old, new = (
            {x.strip() for x in _HOOK_REVISION.sub(b"", side).split(b"\n")} for side in change[1:]
        )
        why = "the hooks gain more than new revisions"
        return routine if new <= old else UnexplainedEdit(path, line, why)
    if _is_aside(path, is_used) or (_LINTER_SETTINGS.search(path) and not has_linter):
        return (_check_new_calls(change) if _SETTINGS_SCRIPT.search(path) else None) or routine
    return None


def _is_aside(path: str, is_used: Callable[[str], bool]) -> bool:
    """Whether it is part of the examples, the benchmarks or the documentation's site."""
    if not (folder := _SIDE_FOLDER.match(path)):
        return False
    # A package called `doc` may well be published, so other source there counts as code.
    is_sample = not path.startswith("doc") or "/example" in path or _SETTINGS_SCRIPT.search(path)
    is_known = is_sample if detect_language(path) else _SIDE_SUFFIX.search(path)
    return bool(is_known) and not is_used(folder[1])


def _list_site_commands(source: bytes) -> set[bytes]:
    """List each line that can run something, and the lines that are nested under it."""
    found, depth = set(), None
    for line in filter(bytes.strip, source.split(b"\n")):
        indent = len(line) - len(line.lstrip(b" -"))
        if depth is None or indent <= depth:
            depth = indent if _SITE_COMMAND.search(line) else None
        if depth is not None:
            found.add(line.strip())
    return found


def _check_new_calls(change: FileChange) -> UnexplainedEdit | None:
    """Settings that are written as a script may change their values, but run nothing new."""
    old, new = (_list_calls(change.path, side) for side in (change.old, change.new))
    for call in (call for call in new if call not in old):
        why = f"these settings newly run `{one_line(call, 80)}`"
        return UnexplainedEdit(change.path, new[call], why)
    return None


def _list_calls(path: str, source: bytes) -> dict[str, int]:
    calls = {}
    for node in walk(parse(path, source)):
        if node.type.startswith("import") and node.type.endswith("statement"):
            calls[get_text(node)] = get_line(node)
        elif callee := get_field_text(node, "function")[:200]:
            # What a command or a loader is given is as much a part of what runs.
            runs_argument = re.search(r"(?i)require|import|exec|eval|system|run|open|spawn", callee)
            calls[get_text(node) if runs_argument else callee] = get_line(node)
    return calls
