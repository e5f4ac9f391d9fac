"""Find the data files outside the test folders that only tests read."""

import posixpath
import re
from collections.abc import Collection

from harness.languages.project import FileReader

MAX_SOURCES = 500  # that are read for this

_NAME = re.compile(
    r"([\w-]+/)*tests?[-_]?(data|cases|vectors|fixtures)\.(json|ya?ml|toml|xml|csv|txt)"
)
_OF_TESTS = re.compile(r"(^|[/_.-])(tests?|specs?|testdata)[/_.-]")


def list_test_data(paths: Collection[str], sources: Collection[str], read: FileReader) -> list[str]:
    """A name is not enough: a product may ship a `testcases.json`."""
    if len(sources) > MAX_SOURCES:
        return []

    def is_read_by_tests_alone(path: str) -> bool:
        stem = posixpath.splitext(posixpath.basename(path))[0]
        readers = [source for source in sources if stem in read(source)]
        return bool(readers) and all(map(_OF_TESTS.search, readers))

    named = filter(_NAME.fullmatch, paths)
    outside = (path for path in named if not _OF_TESTS.search(f"{posixpath.dirname(path)}/"))
    return sorted(filter(is_read_by_tests_alone, outside))
