"""Explain each edit of a change by the cheapest rule that can. Nothing is run here."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from harness.base.errors import InputError
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import list_test_checks
from harness.git.mirror import TreeEdit
from harness.languages.catalog import detect_language, split_code_and_tests
from harness.languages.documents import find_reader, flatten
from harness.languages.manifests import Manifest
from harness.languages.path_kinds import BUILD_CONFIGURATION, LOCK_FILE, MANIFEST, RUNNER_HOOK
from sentinel.evidence import CheckRunSet
from sentinel.routine import suite
from sentinel.routine.housekeeping import explain_housekeeping, is_for_people
from sentinel.routine.manifests import (
    compare_manifests,
    compare_settings,
    find_format,
    read_manifest,
)
from sentinel.routine.outcomes import FileChange, Outcome, Releases, RoutineEdit, UnexplainedEdit
from sentinel.routine.source import compare_sources
from sentinel.routine.versions import apply_releases, find_releases, is_later, list_main_files

MAX_FILE_BYTES = 16 * 1024 * 1024  # which a lock file can come near

_CRATE_NAME = re.compile(rb'(?ms)^\[package\].*?^name *= *"([\w-]+)"')
_FIXTURES = re.compile(r"(^|/)(testdata|_*fixtures?_*)/")
_USES_FOLDER = (
    r"(?m)^[ \t]*(from|import) [\w.]*\bFOLDER\b|^//go:embed .*\bFOLDER\b"
    r"""|["'](?!https?:)([\w.@-]*/)*FOLDER(/[\w./-]*)?["']"""
)


class ChangeClassifier:
    def __init__(self, comparison: ChangeTrees, all_runs: Sequence[CheckRunSet]) -> None:
        self._comparison, self._all_runs = comparison, all_runs
        self._edits = {edit.path: edit for edit in (*comparison.code_edits, *comparison.test_edits)}
        self._is_used = cache(self._search_for_folder)

    def classify(self) -> Iterator[Outcome]:
        """Yield what each file of code or tests is shown to be, or why it is not routine."""
        tests: list[FileChange] = []
        # Lock files come last, so that the packages which the project names are listed first.
        for path in sorted(self._edits, key=lambda path: bool(LOCK_FILE.search(path))):
            edit = self._edits[path]
            if problem := self._check_entries(edit):
                yield UnexplainedEdit(path, None, problem)
                continue
            change = self._changes[path]
            if path in self._manifests:
                yield from self._explain_manifest(change)
            elif is_for_people(path) and not _FIXTURES.search(path):
                yield from self._explain_code(change)
            elif self._comparison.kinds.classify(path) == "test":
                outcomes = self._compare_values(change)
                if all(isinstance(outcome, RoutineEdit) for outcome in outcomes):
                    yield from outcomes
                else:
                    tests.append(change)
            else:
                old, new = (split_code_and_tests(path, side) for side in (change.old, change.new))
                if old.tests == new.tests or BUILD_CONFIGURATION.search(path):
                    yield from self._explain_code(change)
                    continue
                tests.append(change)
                if old.code.strip() != new.code.strip():
                    yield from self._explain_code(FileChange(path, old.code, new.code))
        yield from self._explain_tests(tests)

    def _check_entries(self, edit: TreeEdit) -> str:
        entries = [entry for entry in (edit.old, edit.new) if entry]
        if not all(entry.is_file for entry in entries):
            return "it is a link or a submodule"
        if len({entry.mode for entry in entries}) > 1:
            return "its mode changes"
        return "" if all(e.oid in self._contents for e in entries) else "it is too large to read"

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        entries = (entry for edit in self._edits.values() for entry in (edit.old, edit.new))
        oids = [entry.oid for entry in entries if entry and entry.is_file]
        return self._comparison.mirror.read_blobs(oids, MAX_FILE_BYTES)

    @cached_property
    def _changes(self) -> dict[str, FileChange]:
        return {
            path: FileChange(path, *(self._contents.get(e.oid, b"") if e else b"" for e in sides))
            for path, *sides in self._edits.values()
        }

    @cached_property
    def _manifests(self) -> dict[str, tuple[Manifest | None, Manifest | None]]:
        return {
            path: (read_manifest(path, old), read_manifest(path, new))
            for path, old, new in self._changes.values()
            if find_format(path) and not _FIXTURES.search(path)
        }

    @cached_property
    def _releases(self) -> Releases:
        comparison = self._comparison
        pairs = [(old.version, new.version) for old, new in self._manifests.values() if old and new]
        at_the_root = (p for p in comparison.head_files if "/" not in p and MANIFEST.search(p))
        found = (
            read_manifest(p, comparison.mirror.read(comparison.head, p) or b"") for p in at_the_root
        )
        declared = {manifest.version for manifest in found if manifest and manifest.version}
        code = (c for c in self._changes.values() if comparison.kinds.classify(c.path) == "code")
        sources = (c for c in code if not find_reader(c.path) and c.old and c.new)
        moved = {old: new for old, new in pairs if old != new and is_later(old, new)}
        return find_releases(sources, declared, list_main_files(comparison.base_files)) | moved

    @cached_property
    def _has_linter(self) -> bool:
        """Whether a check may do more than run tests."""
        tests = list_test_checks(self._comparison)
        checks = self._comparison.config.checks
        return any(c not in tests or c.report == "none" or "lint" in c.run for c in checks)

    def _search_for_folder(self, folder: str) -> bool:
        """Whether any of the product's source imports from the folder, or has a path through it."""
        comparison = self._comparison
        if f"{folder}/__init__.py" in comparison.head_files:
            return True
        pattern = _USES_FOLDER.replace("FOLDER", folder)
        words = ("grep", "-zlIwF", folder, comparison.head)
        listed = comparison.mirror.git.try_run(*words) or ""
        paths = (line.partition(":")[2] for line in listed.split("\0"))
        sources = (p for p in paths if detect_language(p) and not p.startswith(f"{folder}/"))
        code = [p for p in sources if comparison.kinds.classify(p) == "code"]
        oids = [comparison.head_files[p].oid for p in code]
        contents = comparison.mirror.read_blobs(oids, MAX_FILE_BYTES).values()
        return any(re.search(pattern.encode(), content) for content in contents)

    def _explain_manifest(self, change: FileChange) -> list[Outcome]:
        old, new = self._manifests[change.path]
        if not (old and new):
            why = "it is new, deleted or not in a form that can be compared"
            return [UnexplainedEdit(change.path, change.first_changed_line, why)]
        found = list(
            compare_manifests(change, old, new, self._releases, has_linter=self._has_linter)
        )
        if detect_language(change.path) and any(isinstance(o, UnexplainedEdit) for o in found):
            as_source = self._compare_values(change)  # a script, which may have a version constant
            if all(isinstance(outcome, RoutineEdit) for outcome in as_source):
                return as_source
        if found or (LOCK_FILE.search(change.path) and len(self._manifests) > 1):
            return found  # a lock file may differ only in what repeats its manifest
        return [RoutineEdit("comments", change.path)]

    def _explain_code(self, change: FileChange) -> list[Outcome]:
        outcomes = self._compare_values(change)
        if all(isinstance(outcome, RoutineEdit) for outcome in outcomes):
            return outcomes
        # A link can give a harmless name to a file of the product.
        if self._comparison.find_aliases(change.path) == {change.path}:
            aside = explain_housekeeping(change, self._is_used, has_linter=self._has_linter)
            if aside:
                return [aside]
        return outcomes

    def _compare_values(self, change: FileChange) -> list[Outcome]:
        """Compare the two sides as programs or as data, allowing for the project's version."""
        path, edit, line = change.path, self._edits[change.path], change.first_changed_line
        if not (edit.old and edit.new):
            why = "the file is new" if edit.new else "the file is deleted"
            return [UnexplainedEdit(path, line, why, bool(detect_language(path)))]
        change, move = apply_releases(change, self._releases)
        released: list[Outcome] = [RoutineEdit("version", path, move)] if move else []
        if released and change.old == change.new:
            return released
        if detect_language(path):
            return [*released, compare_sources(change)]
        if read := find_reader(path):
            try:
                old, new = (flatten(read(side.decode())) for side in (change.old, change.new))
            except (InputError, UnicodeDecodeError):
                return [UnexplainedEdit(path, line, "its two versions cannot be compared by value")]
            found = [*released, *compare_settings(change, old, new, self._releases)]
            return found or [RoutineEdit("comments", path)]
        return [UnexplainedEdit(path, line, "nothing can show what an edit of such a file does")]

    def _explain_tests(self, changes: Sequence[FileChange]) -> Iterator[Outcome]:
        edits = self._comparison.tests
        tested = {test.path for test in (*edits.old, *edits.new)}
        has_gained = any(
            r.green.ids_with("passed") - r.base.ids_with("passed") for r in self._all_runs
        )
        sources = []
        for change in changes:
            path, line = change.path, change.first_changed_line
            if RUNNER_HOOK.search(path):
                yield UnexplainedEdit(path, line, "it decides which tests run, and which pass")
            elif path not in tested and not (has_gained or edits.changed or self._has_inline(path)):
                yield UnexplainedEdit(path, line, "no new or edited test passes with it")
            elif detect_language(path):
                sources.append(self._keep_tests(change))
                if self._has_inline(path):
                    yield from suite.check_doc_examples(sources[-1])
            elif not edits.only_moves_data:
                yield from suite.check_data(change)
            yield RoutineEdit("tests", path)
        yield from suite.check_tests_ran(edits, self._all_runs)
        yield from suite.check_support_code(sources, self._list_crates())

    def _list_crates(self) -> set[str]:
        """The names by which Rust's tests import the base's own packages."""
        trees = self._comparison
        paths = (path for path in trees.base_files if path.endswith("Cargo.toml"))
        manifests = (trees.mirror.read(trees.base, path) or b"" for path in paths)
        found = filter(None, map(_CRATE_NAME.search, manifests))
        return {name[1].decode().replace("-", "_") for name in found}

    def _has_inline(self, path: str) -> bool:
        return self._comparison.kinds.classify(path) == "code"

    def _keep_tests(self, change: FileChange) -> FileChange:
        """Blank out the lines of a file that are the product's code."""
        if not self._has_inline(change.path):
            return change

        def blank(source: bytes) -> bytes:
            kept = split_code_and_tests(change.path, source).test_lines
            lines = enumerate(source.split(b"\n"), 1)
            return b"\n".join(line if number in kept else b"" for number, line in lines)

        return FileChange(change.path, blank(change.old), blank(change.new))
