"""Sort a repository's paths into tests, documentation and code."""

import re
from typing import Literal

from harness.records.config import RepoConfig
from harness.records.globs import Globs

PathKind = Literal["test", "documentation", "code"]

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|testdata)/|^(testing|e2e)/"
)
_TEST_FILE = re.compile(
    r"""(^|/)(
        test_[^/]*\.(py|rb) | [^/]*_test\.(py|go|rb|rs) | tests?\.(py|rs|[cm]?[jt]sx?)
      | [^/]*_spec\.rb | [^/]*[._-](test|spec)\.[cm]?[jt]sx? | test-[^/]*\.[cm]?[jt]s
      | conftest\.py | (spec|test|rails)_helper\.rb
      | ((jest|vitest)\.setup | setupTests)\.[cm]?[jt]sx?
    )$""",
    re.X,
)
_DOCUMENTATION = re.compile(
    r"""\.(md|mdx|markdown|rst|adoc)$
      | (^|/)(README|CHANGE(S|LOG)|HISTORY|NEWS|AUTHORS|CONTRIBUT\w+|LICEN[CS]E|COPYING|NOTICE|TODO)
        (\.txt)?$
      | ^docs?/.*\.(txt|png|jpe?g|gif|svg|pdf)$""",
    re.X,
)


class PathKinds:
    def __init__(self, config: RepoConfig) -> None:
        self._declared = Globs([glob for check in config.checks for glob in check.tests])

    def of(self, path: str) -> PathKind:
        if _TEST_FOLDER.search(path) or _TEST_FILE.search(path) or path in self._declared:
            return "test"
        return "documentation" if _DOCUMENTATION.search(path) else "code"
