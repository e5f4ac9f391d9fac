"""A base and a head: what differs, and the four trees that their code and their tests make."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from harness.base.globs import GlobSet
from harness.checks.sources.definitions import DefinedTest, find_tests
from harness.checks.sources.inline_tests import may_hold_tests, splice_tests, split_code_and_tests
from harness.checks.sources.syntax import MAX_SOURCE_BYTES, detect_language
from harness.checks.symlinks import SymlinkIndex
from harness.config.path_kinds import RUNNER_HOOK, PathClassifier, PathKind, affects_everything
from harness.config.repo_config import RepoConfig
from harness.git.mirror import GitMirror, TreeEdit, TreeEntry


class SourceLine(NamedTuple):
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
    changes_data: bool = False  # or tests in a language that is not read
    only_moves_data: bool = True  # the head still has each such file's content, somewhere
    shadowed: tuple[DefinedTest, ...] = ()  # those that a later namesake now keeps from running

    @cached_property
    def changed(self) -> list[DefinedTest]:
        """Added or edited. A test that only moved is neither."""
        return _subtract_tests(self.new, self.old)

    @cached_property
    def gone(self) -> list[DefinedTest]:
        """The old versions of those that were edited or removed."""
        return _subtract_tests(self.old, self.new)


def _subtract_tests(
    these: tuple[DefinedTest, ...], those: tuple[DefinedTest, ...]
) -> list[DefinedTest]:
    texts = {(other.name, other.text) for other in those}
    by_name: dict[str, list[DefinedTest]] = defaultdict(list)
    own_texts = {(one.name, one.text) for one in these}
    for other in (other for other in those if (other.name, other.text) not in own_texts):
        by_name[other.name].append(other)
    return [
        one
        for one in these
        if (one.name, one.text) not in texts and not any(map(one.is_same_as, by_name[one.name]))
    ]


def _take(stock: dict[Any, int], item: object) -> bool:
    in_stock = stock[item] > 0
    stock[item] -= in_stock
    return in_stock


class ChangeTrees:
    def __init__(self, mirror: GitMirror, config: RepoConfig, base: str, head: str) -> None:
        self.mirror, self.config, self.base, self.head = mirror, config, base, head

    @cached_property
    def kinds(self) -> PathClassifier:
        return PathClassifier(
            self.config, self.find_aliases, chain(self.base_files, self.head_files)
        )

    @cached_property
    def _links(self) -> list[SymlinkIndex]:
        return [
            SymlinkIndex.from_files(self.mirror, files)
            for files in (self.base_files, self.head_files)
        ]

    def find_aliases(self, path: str) -> set[str]:
        """With those that symbolic links give it, on either side."""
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
        """The head's files that can define tests, in the languages that are read."""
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
        """Of either side of an edit. Empty for what is absent, not a file, or too large."""
        return self._contents.get(entry.oid, b"") if entry else b""

    def is_readable(self, entry: TreeEntry) -> bool:
        return entry.oid in self._contents and b"\0" not in self._contents[entry.oid][:8000]

    @cached_property
    def _mixed_files(self) -> dict[str, bool]:
        """Source files whose own tests changed, and whether their code did too."""
        found = {}
        for edit in self.edits:
            if may_hold_tests(edit.path) and self.kinds.classify(edit.path) == "code":
                old, new = (
                    split_code_and_tests(edit.path, self.read(side))
                    for side in (edit.old, edit.new)
                )
                if old.tests != new.tests:
                    found[edit.path] = not old.has_same_code(new)
        return found

    @cached_property
    def code_edits(self) -> list[TreeEdit]:
        edits = (edit for edit in self.edits if self.kinds.classify(edit.path) == "code")
        return [edit for edit in edits if self._mixed_files.get(edit.path, True)]

    @cached_property
    def test_edits(self) -> list[TreeEdit]:
        return [
            e
            for e in self.edits
            if e.path in self._mixed_files or self.kinds.classify(e.path) == "test"
        ]

    @cached_property
    def adds_first_tests(self) -> bool:
        """Their runner may come with them, and then nothing runs on the base's code."""
        return bool(self.test_edits) and "test" not in map(self.kinds.classify, self.base_files)

    @cached_property
    def tests(self) -> TestEdits:
        def defined(side: int) -> tuple[tuple[DefinedTest, ...], tuple[DefinedTest, ...]]:
            """In Python a later definition replaces an earlier one, which then never runs."""
            files = ((edit.path, (edit.old, edit.new)[side]) for edit in self.test_edits)
            found = [d for path, entry in files for d in find_tests(path, self.read(entry))]
            last = {definition.key: definition for definition in found}
            replaced = tuple(d for d in found if d.family == "python" and last[d.key] is not d)
            return tuple(d for d in found if d not in replaced), replaced

        (old, replaced_before), (new, replaced) = defined(0), defined(1)
        known = {(d.key, d.text) for d in (*replaced_before, *new)}
        blocks = {(d.key, d.nodes[0].parent) for d in new}  # and not the two arms of an `if`
        shadowed = tuple(
            d
            for d in replaced
            if (d.key, d.text) not in known and (d.key, d.nodes[0].parent) in blocks
        )
        data = [
            edit
            for edit in self.test_edits
            if detect_language(edit.path) is None and not RUNNER_HOOK.search(edit.path)
        ]
        only_moves = {edit.old for edit in data if edit.old} <= {edit.new for edit in data}
        return TestEdits(old, new, bool(data), only_moves, shadowed)

    @cached_property
    def added_lines(self) -> list[SourceLine]:
        """Lines that the head has more of than the base. One that only moved is not among them."""
        unmatched: dict[tuple[str, str, str], int] = Counter(
            (line.path, line.kind, line.text.strip()) for line in self._read_lines(0)
        )
        strangers = [
            line
            for line in self._read_lines(1)
            if not _take(unmatched, (line.path, line.kind, line.text.strip()))
        ]
        elsewhere: dict[tuple[str, str], int] = Counter()
        for (_, kind, text), left in unmatched.items():
            elsewhere[kind, text] += left
        return [line for line in strangers if not _take(elsewhere, (line.kind, line.text.strip()))]

    def _read_lines(self, side: int) -> Iterator[SourceLine]:
        for edit in self.edits:
            entry, kind = (edit.old, edit.new)[side], self.kinds.classify(edit.path)
            if entry and self.is_readable(entry):
                source = self.read(entry)
                inline = split_code_and_tests(edit.path, source).test_lines
                for number, text in enumerate(source.decode(errors="replace").split("\n"), 1):
                    if text.strip():
                        yield SourceLine(
                            edit.path, number, text, "test" if number in inline else kind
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
        return self.mirror.write_blob(
            splice_tests(path, self.read(code), self.read(tests)), code.mode
        )


# FOLDED: Whether something learnt about one tree still holds for the next.
MAX_CHANGED_FRACTION = 0.4  # of the repository's files


def can_reuse_result(mirror: GitMirror, learnt_on: str, tree: str, files: Iterable[str]) -> bool:
    if learnt_on == tree:
        return True
    if mirror.git.try_run("cat-file", "-e", learnt_on) is None:  # it was on another host
        return False
    touched, own = [edit.path for edit in mirror.list_edits(learnt_on, tree)], GlobSet(files)
    if any(path in own or affects_everything(path) for path in touched):
        return False
    return len(touched) <= MAX_CHANGED_FRACTION * len(mirror.list_files(tree))
