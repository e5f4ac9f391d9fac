"""Compare a base and a head, and build the four trees that combine their code and their tests."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import Any, NamedTuple

from harness.base.globs import GlobSet
from harness.checks.symlinks import SymlinkIndex
from harness.config.repo_config import RepoConfig
from harness.git.mirror import GitMirror, TreeEdit, TreeEntry
from harness.languages.catalog import (
    detect_language,
    find_tests,
    has_separable_tests,
    may_hold_tests,
    splice_tests,
    split_code_and_tests,
)
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.languages.path_kinds import RUNNER_HOOK, PathClassifier, PathKind, affects_everything

MAX_CHANGED_FRACTION = 0.4  # of the repository's files, for a result to be reused

_Files = dict[str, TreeEntry | None]


class DiffSourceLine(NamedTuple):
    path: str
    number: int
    text: str
    kind: PathKind


@dataclass(frozen=True)
class TestEdits:
    """The tests that are defined in the changed files, before and after."""

    __test__ = False

    old: tuple[DefinedTest, ...] = ()
    new: tuple[DefinedTest, ...] = ()
    changes_data: bool = False  # or tests that cannot be parsed, or told apart in a report
    only_moves_data: bool = True  # the head still has each such file's content, somewhere
    shadowed: tuple[DefinedTest, ...] = ()  # hidden by a later test of the same name

    @cached_property
    def changed(self) -> list[DefinedTest]:
        """The tests that were added or edited. A test that only moved is neither."""
        return _subtract_tests(self.new, self.old)

    @cached_property
    def gone(self) -> list[DefinedTest]:
        """The old versions of the tests that were edited or removed."""
        return _subtract_tests(self.old, self.new)


def _subtract_tests(
    these: Sequence[DefinedTest], those: Sequence[DefinedTest]
) -> list[DefinedTest]:
    # Fingerprints are costly, so tests with the same text are matched first.
    same = {(t.name, t.text) for t in these} & {(t.name, t.text) for t in those}
    these, those = ([t for t in side if (t.name, t.text) not in same] for side in (these, those))
    matches = {(t.name, t.fingerprint) for t in those}
    return [t for t in these if (t.name, t.fingerprint) not in matches]


def _take(counts: Counter[Any], key: object) -> bool:
    """Decrement the key's count, unless it is zero. Return whether it was decremented."""
    if is_left := counts[key] > 0:
        counts[key] -= 1
    return is_left


class ChangeTrees:
    def __init__(self, mirror: GitMirror, config: RepoConfig, base: str, head: str) -> None:
        self.mirror, self.config, self.base, self.head = mirror, config, base, head

    @cached_property
    def kinds(self) -> PathClassifier:
        return PathClassifier(self.config, self.find_aliases, [*self.base_files, *self.head_files])

    @cached_property
    def _links(self) -> list[SymlinkIndex]:
        return [SymlinkIndex.from_files(self.mirror, f) for f in (self.base_files, self.head_files)]

    def find_aliases(self, path: str) -> set[str]:
        """Return the path, and the names that symbolic links give it on the base or the head."""
        return {name for links in self._links for name in links.find_aliases(path)}

    @cached_property
    def edits(self) -> list[TreeEdit]:
        return self.mirror.list_edits(self.base, self.head)

    @cached_property
    def base_files(self) -> dict[str, TreeEntry]:
        return self.mirror.list_files(self.base)

    @cached_property
    def head_files(self) -> dict[str, TreeEntry]:
        return self.mirror.list_files(self.head)

    @cached_property
    def test_sources(self) -> dict[str, TreeEntry]:
        """The head's files that can define tests, in the languages that we can parse."""
        return {
            path: entry
            for path, entry in self.head_files.items()
            if entry.is_file and detect_language(path)
            if self.kinds.classify(path) == "test" or may_hold_tests(path)
        }

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        entries = (entry for edit in self.edits for entry in (edit.old, edit.new))
        return self.mirror.read_blobs([e.oid for e in entries if e and e.is_file], MAX_SOURCE_BYTES)

    def read(self, entry: TreeEntry | None) -> bytes:
        """Read one side of an edit. Empty if it is absent, not a file, or too large."""
        return self._contents.get(entry.oid, b"") if entry else b""

    def is_readable(self, entry: TreeEntry) -> bool:
        return entry.oid in self._contents and b"\0" not in self._contents[entry.oid][:8000]

    @cached_property
    def _mixed_files(self) -> dict[str, bool]:
        """Each source file whose inline tests changed, and whether its code changed too."""
        found = {}
        for path, *sides in self.edits:
            if may_hold_tests(path) and self.kinds.classify(path) == "code":
                old, new = (split_code_and_tests(path, self.read(side)) for side in sides)
                if old.tests != new.tests:
                    found[path] = not old.has_same_code(new)
        return found

    @cached_property
    def code_edits(self) -> list[TreeEdit]:
        edits = (edit for edit in self.edits if self.kinds.classify(edit.path) == "code")
        return [edit for edit in edits if self._mixed_files.get(edit.path, True)]

    @cached_property
    def test_edits(self) -> list[TreeEdit]:
        classify, mixed = self.kinds.classify, self._mixed_files
        return [edit for edit in self.edits if edit.path in mixed or classify(edit.path) == "test"]

    @cached_property
    def adds_first_tests(self) -> bool:
        """Whether the base has no tests. It may then have no test runner either."""
        return bool(self.test_edits) and "test" not in map(self.kinds.classify, self.base_files)

    @cached_property
    def tests(self) -> TestEdits:
        edits = self.test_edits
        old, hidden_before = self._find_tests({edit.path: edit.old for edit in edits})
        new, hidden = self._find_tests({edit.path: edit.new for edit in edits})
        known = {(d.key, d.text) for d in (*hidden_before, *new)}
        keys = {d.key for d in hidden}
        blocks = {(d.key, d.nodes[0].parent) for d in new if d.key in keys}  # an `if` has two
        newly_hidden = (d for d in hidden if (d.key, d.text) not in known)
        shadowed = tuple(d for d in newly_hidden if (d.key, d.nodes[0].parent) in blocks)
        data = [e for e in edits if not (has_separable_tests(e.path) or RUNNER_HOOK.search(e.path))]
        only_moves = {edit.old for edit in data if edit.old} <= {edit.new for edit in data}
        return TestEdits(old, new, bool(data), only_moves, shadowed)

    def _find_tests(self, files: _Files) -> tuple[tuple[DefinedTest, ...], list[DefinedTest]]:
        """Return the tests that run, and the Python tests that a later definition replaces."""
        found = [d for path, entry in files.items() for d in find_tests(path, self.read(entry))]
        last = {definition.key: definition for definition in found}
        replaced = [d for d in found if d.HAS_QUALIFIED_NAME and last[d.key] is not d]
        return tuple(filterfalse(set(replaced).__contains__, found)), replaced

    @cached_property
    def added_lines(self) -> list[DiffSourceLine]:
        """The lines that the change adds, without those that only moved."""
        old = self._read_lines({edit.path: edit.old for edit in self.edits})
        new = self._read_lines({edit.path: edit.new for edit in self.edits})
        # Match each line within its own file first, and then in any file.
        in_file = Counter((line.path, line.kind, line.text.strip()) for line in old)
        rest = [x for x in new if not _take(in_file, (x.path, x.kind, x.text.strip()))]
        anywhere = Counter((kind, text) for _, kind, text in in_file.elements())
        return [line for line in rest if not _take(anywhere, (line.kind, line.text.strip()))]

    def _read_lines(self, files: _Files) -> Iterator[DiffSourceLine]:
        for path, entry in files.items():
            if entry and self.is_readable(entry):
                source, kind = self.read(entry), self.kinds.classify(path)
                inline = split_code_and_tests(path, source).test_lines
                for number, text in enumerate(source.decode(errors="replace").split("\n"), 1):
                    if text.strip():
                        yield DiffSourceLine(
                            path, number, text, "test" if number in inline else kind
                        )

    @cached_property
    def base_tree(self) -> str:
        return self.mirror.get_tree(self.base)

    @cached_property
    def head_tree(self) -> str:
        return self.mirror.get_tree(self.head)

    @cached_property
    def red_tree(self) -> str:
        """The head's tests on the base's code."""
        entries = {e.path: self._combine(e.path, e.old, e.new) for e in self.test_edits}
        return self.mirror.edit_tree(self.base_tree, entries)

    @cached_property
    def kept_tree(self) -> str:
        """The base's tests on the head's code."""
        entries = {e.path: self._combine(e.path, e.new, e.old) for e in self.test_edits}
        return self.mirror.edit_tree(self.head_tree, entries)

    def _combine(
        self, path: str, code: TreeEntry | None, tests: TreeEntry | None
    ) -> TreeEntry | None:
        if path not in self._mixed_files:
            return tests
        if code is None:
            return None
        source = splice_tests(path, self.read(code), self.read(tests))
        return self.mirror.write_blob(source, code.mode)


def can_reuse_result(mirror: GitMirror, old_tree: str, tree: str, files: Iterable[str]) -> bool:
    """Whether a result for `old_tree`, which depends on the globs `files`, holds for `tree`."""
    if old_tree == tree:
        return True
    if mirror.git.try_run("cat-file", "-e", old_tree) is None:  # it was on another host
        return False
    edits, own = mirror.list_edits(old_tree, tree), GlobSet(files)
    if any(entry and entry.is_submodule for edit in edits for entry in (edit.old, edit.new)):
        return False
    touched = [edit.path for edit in edits]
    if any(path in own or affects_everything(path) for path in touched):
        return False
    return len(touched) <= MAX_CHANGED_FRACTION * len(mirror.list_files(tree))
