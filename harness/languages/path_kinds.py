"""Classify a path by its name: test, documentation or code, and some special kinds."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from harness.base.globs import GlobSet
from harness.config.repo_config import RepoConfig
from harness.languages.catalog import LANGUAGES

PathKind = Literal["test", "documentation", "code"]

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|goldens?)/"
    r"|^(specs?|testing|e2e)/"
)
# A Python package called `test`, which lies in no other test folder.
_TEST_PACKAGE = re.compile(r"((?!tests?/|testdata/|testing/)[^/]+/)+test/(?=.*\.py$)")


def _match_names(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"(^|/)({'|'.join(filter(None, patterns))})$", re.X)


_NAMES = [language.files for language in LANGUAGES]
_TEST_FILE = _match_names(
    *(names.test for names in _NAMES), r"[^/]+\.(golden|expected|snap|out|stdout|stderr)"
)
_SHIPPED = _match_names(*(names.shipped for names in _NAMES))
_TEST_SUPPORT = _match_names(*(names.test_support for names in _NAMES))
# They decide what runs and what passes, so they go with the tests: the base's own judge the
# head's code, and the head's must let the new tests fail on the base's code.
RUNNER_HOOK = _match_names(*(names.runner_hook for names in _NAMES))
LOCK_FILE = _match_names(*(names.lock_file for names in _NAMES), r"[^/]+\.lock")
MANIFEST = _match_names(*(names.manifest for names in _NAMES))
# Shared by the build and the test runner, so a change to one can change any result.
BUILD_CONFIGURATION = _match_names(
    *(names.build_configuration for names in _NAMES), r"(GNU)?[Mm]akefile | [Jj]ustfile"
)
_DOCUMENTATION = re.compile(
    r"""\.(md|mdx|markdown|rst|adoc)$
      | (^|/)(README|CHANGE(S|LOG)|HISTORY|NEWS|AUTHORS|CONTRIBUT\w+|LICEN[CS]E|COPYING|NOTICE|TODO)
        (\.txt)?$
      | ^docs?/.*\.(txt|png|jpe?g|gif|svg|pdf)$""",
    re.X,
)
AGENT_INSTRUCTIONS = re.compile(
    r"(^|/)((AGENTS|CLAUDE|GEMINI|CONTRIBUTING|CONTEXT|SKILL|copilot-instructions)\.(md|rst)|\.mcp\.json)$"
    r"|(^|/)\.(claude|codex|cursor)/"
)
# A code host's CI reads these from the pushed branch itself.
CI_FILE = re.compile(
    r"^\.(github|gitea|forgejo)/(workflows|actions)/|^\.(circleci|buildkite|woodpecker|semaphore)/"
    r"|^\.?(gitlab-ci|travis|drone|woodpecker|cirrus|appveyor|azure-pipelines[^/]*)\.ya?ml$"
    r"|(^|/)Jenkinsfile[^/]*$|^\.(github|gitea|forgejo)(/(workflows|actions))?$"
)


def has_test_name(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def affects_everything(path: str) -> bool:
    patterns = (LOCK_FILE, MANIFEST, BUILD_CONFIGURATION)
    at_the_root = "/" not in path and RUNNER_HOOK.search(path)
    return bool(at_the_root) or any(pattern.search(path) for pattern in patterns)


class PathClassifier:
    def __init__(
        self,
        config: RepoConfig,
        names_of: Callable[[str], Iterable[str]] = lambda _: (),
        files: Iterable[str] = (),
    ) -> None:
        """`names_of` gives a path's other names, by symbolic links. `files` are the tree's."""
        self._declared = GlobSet([glob for check in config.checks for glob in check.tests])
        self._names_of = names_of
        inside = [(found[0], path) for path in files if (found := _TEST_PACKAGE.match(path))]
        with_tests = {folder for folder, path in inside if _TEST_FILE.search(path)}
        # Such as django/test/, which has no test and is shipped.
        self._shipped = tuple({folder for folder, _ in inside} - with_tests)

    def classify(self, path: str) -> PathKind:
        if (shipped := _SHIPPED.search(path)) and path not in self._declared:
            return "test" if _TEST_FOLDER.search(path[: shipped.end(1)]) else "code"
        if _TEST_FILE.search(path) or RUNNER_HOOK.search(path) or path in self._declared:
            return "test"
        is_shipped = path.endswith(".py") and path.startswith(self._shipped)
        if (_TEST_FOLDER.search(path) or _TEST_SUPPORT.search(path)) and not is_shipped:
            return "test"
        # Not by its folder: tests often link to the code that they test.
        if any(_TEST_FILE.search(n) or RUNNER_HOOK.search(n) for n in self._names_of(path)):
            return "test"
        return "documentation" if _DOCUMENTATION.search(path) else "code"
