"""Tell whether a name that someone wrote means a test that a runner reported.

`tests/test_a.py::Case::test_b` is `tests.test_a.Case::test_b[1]` to pytest, and every runner has
its own spelling, so names are compared as sequences of words.
"""

import re
from collections.abc import Sequence

from harness.records.evidence import TestResult

_FILE = re.compile(
    r"(?P<path>\S+?)\.(?P<suffix>py|[cm]?[jt]sx?|go|rs|rb)(?:$|\s*(?:::?|>|#)\s*|\s)"
)
_PARAMETERS = re.compile(r"\[.*\]( #\d+)?$")


def means(name: str, test: TestResult) -> bool:
    """True for the test itself, and for a file, class or table of cases that holds it."""
    located = _FILE.match(name)
    wanted = _words(name[located.end() :] if located else name)
    if located and not _is_in(located["path"], located["suffix"], test):
        return False
    if not wanted:
        return located is not None and bool(test.suite or test.file)
    own = test.name if "[" in name else _PARAMETERS.sub("", test.name)
    whole = _words(test.suite) + _words(own)
    # The name may stop at any level of nesting, but not in the middle of a test's title.
    ends = {len(_words(test.suite)), len(whole)} | {
        len(_words(test.suite)) + len(_words(own[: cut.start()]))
        for cut in re.finditer(r"/| > |::", own)
    }
    return any(whole[max(0, end - len(wanted)) : end] == wanted for end in ends)


def _is_in(path: str, suffix: str, test: TestResult) -> bool:
    if suffix in ("go", "rs") or not (test.suite or test.file):
        return True  # these runners report packages and modules, or nothing
    return _holds(_words(f"{test.suite} {test.file}"), _words(path)[-1:])


def _holds(words: Sequence[str], part: Sequence[str]) -> bool:
    return any(words[at : at + len(part)] == part for at in range(len(words)))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
