"""The list of languages, and the functions that choose among them by a file's path."""

import posixpath
import re
from collections.abc import Collection
from functools import cache

from tree_sitter import Node

from harness.languages.c import C
from harness.languages.data_files import list_test_data
from harness.languages.definitions import DefinedTest
from harness.languages.folders import detect_with_folders
from harness.languages.go import GO
from harness.languages.inline_tests import CodeAndTests, MixedFormat
from harness.languages.java import JAVA
from harness.languages.javascript import JAVASCRIPT
from harness.languages.language import Language
from harness.languages.php import PHP
from harness.languages.project import DetectedProject, FileReader
from harness.languages.python import PYTHON
from harness.languages.reporters import REPORTERS, read_folder
from harness.languages.ruby import RUBY
from harness.languages.rust import RUST
from harness.languages.syntax import is_comment, is_docstring

LANGUAGES = (PYTHON, JAVASCRIPT, GO, RUST, RUBY, PHP, JAVA, C)
RUNNERS = tuple(runner for language in LANGUAGES for runner in language.runners)
TOOLCHAINS = {each.program: each for language in LANGUAGES for each in language.toolchains}
DETECTED_KINDS = tuple(kind for language in LANGUAGES for kind in language.detects)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.grammars}
SOURCE_SUFFIXES = (*_BY_SUFFIX, *(s for each in LANGUAGES for s in each.unparsed_suffixes))
_PROJECT_NAMES = (name for x in LANGUAGES for name in (x.files.manifest, x.files.lock_file))
_PROJECT_FILE = re.compile("|".join(filter(None, _PROJECT_NAMES)), re.X)
_MIXED_FORMATS = tuple(each for language in LANGUAGES for each in language.mixed_formats)


def detect_language(path: str) -> Language | None:
    """Return the file's language, if it is one that can be parsed."""
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])


def is_source_file(path: str) -> bool:
    return posixpath.splitext(path)[1] in SOURCE_SUFFIXES


def has_separable_tests(path: str) -> bool:
    """Whether the file's tests can be listed, run and reported apart from those of other files."""
    return bool((language := detect_language(path)) and not language.links_tests)


def shows_build_failure(output: str) -> bool:
    """Whether a command's output holds a compiler's or a linker's error."""
    return any(re.search(each.build_failure, output) for each in LANGUAGES if each.build_failure)


def parse(path: str, source: bytes) -> Node | None:
    """Return the root node, or None if the language is unknown or the file is too large."""
    language = detect_language(path)
    return language.grammars[posixpath.splitext(path)[1]].parse(source) if language else None


def find_tests(path: str, source: bytes) -> list[DefinedTest]:
    language, root = detect_language(path), parse(path, source)
    return list(language.find_tests(path, root)) if language and root else []


def blank_comments(path: str, source: bytes, *, docstrings: bool = False) -> bytes:
    """Blank out comments, keeping line numbers. In an unknown language, `#` starts a comment."""
    root = parse(path, source)
    if root is None:
        return re.sub(rb"(?m)^[ \t]*#.*", b"", source)
    text, pending = bytearray(source), [root]
    while pending:
        node = pending.pop()
        if is_comment(node) or (docstrings and is_docstring(node)):
            span = slice(node.start_byte, node.end_byte)
            text[span] = re.sub(rb"[^\n]", b" ", source[span])
        else:
            pending += node.named_children
    return bytes(text)


def detect_projects(paths: Collection[str], read: FileReader) -> list[DetectedProject]:
    read = cache(read)
    projects = detect_with_folders(paths, read, _detect_at_root, _PROJECT_FILE)
    data = list_test_data(paths, list(filter(detect_language, paths)), read)
    return [project.with_tests(data) for project in projects[:1]] + projects[1:]


def _detect_at_root(paths: Collection[str], read: FileReader) -> list[DetectedProject]:
    detectors = (language.detect_project for language in LANGUAGES)
    return [project for detect in detectors if detect and (project := detect(paths, read))]


def read_reporters(*commands: str) -> dict[str, bytes]:
    """Read the reporters that these commands name, by their paths in a sandbox."""
    files: dict[str, bytes] = {}
    for language in LANGUAGES:
        if language.reporters and any(f"{REPORTERS}/{language.name}" in each for each in commands):
            files |= read_folder(language.name, language.reporters)
    return files


def _find_mixed_format(path: str) -> MixedFormat | None:
    return next((each for each in _MIXED_FORMATS if each.path.search(path)), None)


def may_hold_tests(path: str) -> bool:
    """Whether a file of code may have tests, or a test runner's settings, inside it."""
    return _find_mixed_format(path) is not None


def split_code_and_tests(path: str, source: bytes) -> CodeAndTests:
    mixed = _find_mixed_format(path)
    return mixed.split(path, source) if mixed else CodeAndTests(source, b"")


def splice_tests(path: str, code_from: bytes, tests_from: bytes) -> bytes:
    """Combine one version's code with another's tests, keeping the exact bytes where possible."""
    ours, theirs = split_code_and_tests(path, code_from), split_code_and_tests(path, tests_from)
    if ours.tests == theirs.tests or not (mixed := _find_mixed_format(path)):
        return code_from
    return tests_from if ours.has_same_code(theirs) else mixed.splice(path, code_from, tests_from)
