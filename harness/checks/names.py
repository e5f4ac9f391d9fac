"""Match the three names of a test: in a contract, in its source, and in a report.

`tests/test_a.py::Case::test_b` is `tests.test_a.Case::test_b[1]` to pytest, and every runner has
its own spelling, so names are compared as sequences of words.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import PurePosixPath

from harness.languages.catalog import SOURCE_SUFFIXES
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import TestResult

_SUFFIX = "|".join(map(re.escape, SOURCE_SUFFIXES))
_FILE = re.compile(rf"(?P<path>.+?(?:{_SUFFIX}))(?:$|\s*(?:::?|>|#)\s*|(?<=[a-z])\s+(?=\S))")
_CASE = re.compile(r"(?<=\w)\[.*\]$|(?<=\w) \(\w+=.*\)$")  # pytest's, and unittest's subtests
_REPEAT = re.compile(r" #\d+$")
_LEVEL = re.compile(r"/| > |::")
_TEST_WORDS = {"test", "tests", "unit", "unittest", "check"}
_BEFORE_TITLE = re.compile(r"[ .]|::")

_Describe = Callable[[TestResult], str]


def strip_repeat_number(test: TestResult) -> str:
    """Return the name without the ` #2` that we add to tell duplicate names apart."""
    return _REPEAT.sub("", test.name)


def strip_parameters(test: TestResult) -> str:
    """Return the name that all cases of one parametrised test share.

    A trailing number stays: "fixes #1" and "fixes #2" are different tests, and so are duplicates.
    """
    name = _CASE.sub("", test.name)
    return name.partition("/")[0] if re.match(r"(Test|Fuzz)\w*/", name) else name


def get_case_group(test: TestResult) -> tuple[str, str]:
    """Return a key that all cases of one parametrised test share."""
    return test.suite, strip_parameters(test)


def get_runner_name(test: TestResult) -> str:
    """Return the name with which a runner selects all of the test's cases and duplicates."""
    if _REPEAT.search(test.name):
        test = test.replace(name=strip_repeat_number(test))
    return strip_parameters(test)


def matches_test(name: str, test: TestResult) -> bool:
    """Whether `name` means this test, or a file, class or table of cases that holds it."""
    located = _FILE.match(name)
    if located and " " in located["path"] and "/" not in located["path"]:
        located = None  # a title such as "reads index.js"
    wanted = _split_words(name[located.end() :] if located else name)
    if located and not _may_be_in(located["path"], test):
        return False
    if not wanted:
        return located is not None and _is_reported_in(located["path"], test)
    suite = _split_words(test.suite)
    # The name may stop at any level of nesting, but not in the middle of a test's title.
    levels = (test.name[: found.start()] for found in _LEVEL.finditer(test.name))
    spellings = (suite + _split_words(prefix) for prefix in ("", *_list_spellings(test), *levels))
    if any(words[-len(wanted) :] == wanted for words in spellings) or _is_qualified(name, test):
        return True
    # Mocha reports a title, and its groups as the class; Node's JUnit may drop the groups.
    title = _split_words(test.name)
    return not test.suite and len(wanted) > 1 and wanted[-len(title) :] == title


def _is_qualified(name: str, test: TestResult) -> bool:
    """Whether `name` is the test's name with an outer package that its runner leaves out."""
    suite = test.suite.rpartition(" > ")[2]  # without the suites and reports around it
    if test.file.endswith(".rs"):  # `crate::tests::adds`, where the suite names the crate
        crate, _, rest = name.partition("::")
        return rest == test.name and crate in ("crate", suite.partition(" ")[0])
    return "." in suite and name.endswith(f".{suite}.{get_runner_name(test)}")


def is_program_of(definition: DefinedTest, test: TestResult) -> bool:
    """Whether a result is named for the definition's file, as `cart` is for `test_cart.c`."""

    def list_words(name: str) -> set[str]:
        return {word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z\d]+", name)}

    wanted, found = list_words(PurePosixPath(definition.path).stem), list_words(test.name)
    own = wanted - _TEST_WORDS
    return own <= found if own else not found.isdisjoint(_TEST_WORDS)


def matches_definition(name: str, definition: DefinedTest) -> bool:
    title = " > ".join([*definition.scope, definition.name])
    result = TestResult(suite=definition.path, name=title, outcome="passed")
    return matches_test(name, result) or matches_test(_CASE.sub("", name), result)


class ResultsByTest:
    """One run's results, to be looked up by the definitions that they came from."""

    def __init__(self, tests: Iterable[TestResult]) -> None:
        self._by_ending: dict[str, list[TestResult]] = defaultdict(list)
        for test in tests:
            for ending in {_get_last_word(name) for name in _list_spellings(test)}:
                self._by_ending[ending].append(test)
        self._by_title = cache(self._index_titles)

    def find(self, definition: DefinedTest) -> list[TestResult]:
        return self._find(definition).tests

    def trace(self, definitions: Iterable[DefinedTest]) -> dict[str, DefinedTest]:
        """Map the id of each of their results to its definition. If names clash, the last wins."""
        last: dict[_Namesakes, DefinedTest] = {}
        for definition in definitions:
            last.pop(group := self._find(definition), None)
            last[group] = definition
        return {test.id: definition for group, definition in last.items() for test in group.tests}

    def _find(self, definition: DefinedTest) -> "_Namesakes":
        title, file = definition.name.strip(), PurePosixPath(definition.path)
        found = self._by_title(_get_last_word(title)).get(title) or _Namesakes()
        # Narrow down by file, its folders, and then by scope, if the runner reports them. A test
        # that is inherited from another file is reported under its subclass.
        place = _list_place_parts(file)
        for size in range(1, len(place) + 1):
            found = found.narrow(" ".join(place[-size:]), _choose_place(file))
        return found.narrow(" ".join(definition.scope), _describe_scope)

    def _index_titles(self, last_word: str) -> dict[str, "_Namesakes"]:
        """Index the results that end in this word by each title that they may have come from."""
        index: dict[str, _Namesakes] = defaultdict(_Namesakes)
        for test in self._by_ending.get(last_word, ()):
            names = _list_spellings(test)
            endings = {name[at.end() :] for name in names for at in _BEFORE_TITLE.finditer(name)}
            for title in names | endings:
                index[title].tests.append(test)
        return index


class _Namesakes:
    """Results of one title. Each way to narrow them is worked out once, from an index of words."""

    def __init__(self, tests: Iterable[TestResult] = ()) -> None:
        self.tests = list(tests)
        self._narrowed: dict[tuple[str, _Describe], _Namesakes] = {}
        self._by_word: dict[_Describe, dict[str, list[TestResult]]] = {}

    def narrow(self, phrase: str, describe: _Describe) -> "_Namesakes":
        """Keep those whose description has the phrase. If none has, keep them all."""
        if len(self.tests) < 2 or not (words := _split_words(phrase)):
            return self
        if (phrase, describe) not in self._narrowed:
            index = self._index_words(describe)
            candidates = min((index.get(word, []) for word in words), key=len)
            found = [test for test in candidates if _has_words(describe(test), phrase)]
            is_fewer = 0 < len(found) < len(self.tests)
            self._narrowed[phrase, describe] = _Namesakes(found) if is_fewer else self
        return self._narrowed[phrase, describe]

    def _index_words(self, describe: _Describe) -> dict[str, list[TestResult]]:
        if describe not in self._by_word:
            index = self._by_word[describe] = defaultdict(list)
            for test in self.tests:
                for word in set(_split_words(describe(test))):
                    index[word].append(test)
        return self._by_word[describe]


def _list_spellings(test: TestResult) -> set[str]:
    """Include the raw name, since a title such as "reads a[0]" only looks parametrised."""
    return {test.name, strip_repeat_number(test), get_runner_name(test)}


def _get_last_word(name: str) -> str:
    return " ".join(_split_words(name)[-1:])


def _may_be_in(path: str, test: TestResult) -> bool:
    # Each file in Cargo's `tests/` is a program of its own, which the report names.
    if re.search(r"(^|/)tests/[^/]+\.rs$", path) and re.fullmatch(r"tests/[^/]+\.rs", test.file):
        return _is_reported_in(path, test)
    names_its_file = path.endswith((".py", ".java")) or any(
        map(_FILE.match, (test.suite, test.file))
    )
    return path.endswith((".go", ".rs")) or not names_its_file or _is_reported_in(path, test)


def _is_reported_in(path: str, test: TestResult) -> bool:
    file = PurePosixPath(path)
    return _has_words(_choose_place(file)(test), "".join(_list_place_parts(file)[-1:]))


def _list_place_parts(file: PurePosixPath) -> tuple[str, ...]:
    """List the parts of a path that a report may name. Go reports a package, and no file."""
    return file.parent.parts if file.suffix == ".go" else (*file.parent.parts, file.stem)


def _choose_place(file: PurePosixPath) -> _Describe:
    """Choose where in a result to look for its file. Rust's modules are part of a test's name."""
    return _describe_whole if file.suffix == ".rs" else _describe_place


def _describe_place(test: TestResult) -> str:
    return f"{test.suite} {test.file}" if test.suite else _describe_whole(test)


def _describe_whole(test: TestResult) -> str:
    return f"{test.suite} {test.file} {test.name}"


def _describe_scope(test: TestResult) -> str:
    return f"{test.suite} {test.name}"


def _has_words(text: str, phrase: str) -> bool:
    wanted = " ".join(_split_words(phrase))
    return not wanted or f" {wanted} " in f" {' '.join(_split_words(text))} "


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
