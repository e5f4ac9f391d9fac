"""All that the platform knows about one language."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.builds import ReusableBuild
from harness.languages.definitions import DefinedTest
from harness.languages.dialect import AssertionDialect
from harness.languages.grammar import Grammar
from harness.languages.inline_tests import MixedFormat
from harness.languages.layout import LayoutRules
from harness.languages.manifests import ManifestFormat
from harness.languages.mutations import MutationRules
from harness.languages.project import DetectedProject, FileReader
from harness.languages.runners import TestRunner
from harness.languages.suspicious import SuspiciousCode
from harness.languages.toolchain import Toolchain
from harness.languages.vocabulary import Vocabulary


class FileNames(NamedTuple):
    """Regular expressions, in verbose syntax, for the ends of paths."""

    test: str = ""
    runner_hook: str = ""  # decides what runs and what passes
    manifest: str = ""
    lock_file: str = ""
    build_configuration: str = ""  # shared by the build and the test runner
    shipped: str = ""  # is code whatever it is called, unless it lies inside a folder of tests
    test_support: str = ""  # goes with the tests, in a folder that other languages do not use so


@dataclass(frozen=True, eq=False)
class Language:
    """With only its file names, a language gets the four runs. The rest needs a grammar."""

    name: str
    files: FileNames
    grammars: Mapping[str, Grammar] = field(default_factory=dict)  # by a file's suffix
    unparsed_suffixes: tuple[str, ...] = ()  # of its source files that have no grammar
    suspicious: SuspiciousCode = field(default_factory=SuspiciousCode)
    find_tests: Callable[[str, Node], Iterable[DefinedTest]] = lambda path, root: ()
    # The name that a statement declares, where that is not the first name in it.
    get_declared_name: Callable[[Node], str] = lambda statement: ""
    assertions: AssertionDialect | None = None
    mixed_formats: Sequence[MixedFormat] = ()
    layout: LayoutRules = field(default_factory=LayoutRules)
    manifests: Sequence[ManifestFormat] = ()
    runners: Sequence[TestRunner] = ()
    reporters: Path | None = None  # a folder of files for its runners; see reporters.py
    detect_project: Callable[[Collection[str], FileReader], DetectedProject | None] | None = None
    detects: tuple[str, ...] = ()  # what `detect_project` looks for, in words for a person
    toolchains: Sequence[Toolchain] = ()
    # A regular expression for a declaration that acts on tests which never name it.
    implicit_hooks: str = ""
    mutations: MutationRules | None = None
    shares_folder: bool = False  # whether the files of one folder are compiled together
    # Whether the build lists its test files, and links them into programs. No file can then be
    # left out of a run, and an edit of one may change any result.
    links_tests: bool = False
    build_failure: str = ""  # a regular expression for its compiler's errors
    downloads: tuple[str, ...] = ()  # folders in HOME with what its package manager fetched
    build: ReusableBuild | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
