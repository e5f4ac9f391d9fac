"""A Python project's test files, and what they show about how to run them."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from harness.languages.project import NOT_THE_PRODUCT, VENDORED, FileReader

MAX_FILES_READ = 60

_USUAL_NAME = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
# The names that unittest, nose and Django find and pytest does not, with a pattern for each.
_OTHER_NAMES = {
    "tests.py": re.compile(r"(^|/)tests\.py$"),
    "test.py": re.compile(r"(^|/)test\.py$"),
    "*_tests.py": re.compile(r"_tests\.py$"),
    "test*.py": re.compile(r"(^|/)tests?/(.*/)?test(?!_|s?\.py)[^/]*\.py$"),
}
_HAS_TESTS = re.compile(r"(?m)^[ \t]*(async )?def test\w*\(")
_IMPORT = re.compile(r"""(?m)^[ \t]*(?:from|import) (\w+)|\bimportorskip\(\s*["'](\w+)""")


@dataclass(frozen=True)
class Suite:
    paths: Collection[str]
    read: FileReader

    @cached_property
    def _sources(self) -> list[str]:
        return sorted(p for p in self.paths if p.endswith(".py") and not VENDORED.search(p))

    @cached_property
    def _usual_files(self) -> list[str]:
        return list(filter(_USUAL_NAME.search, self._sources))

    @cached_property
    def _other_files(self) -> dict[str, list[str]]:
        """The files with tests that pytest would pass over, by the pattern that finds them."""
        own = [p for p in self._sources if not (NOT_THE_PRODUCT.search(p) or _USUAL_NAME.search(p))]
        named = {glob: list(filter(name.search, own)) for glob, name in _OTHER_NAMES.items()}
        return {
            glob: paths
            for glob, paths in named.items()
            if any(map(self._has_tests, paths[:MAX_FILES_READ]))
        }

    def _has_tests(self, path: str) -> bool:
        return bool(_HAS_TESTS.search(text := self.read(path))) and "assert" in text

    @cached_property
    def files(self) -> list[str]:
        others = (path for paths in self._other_files.values() for path in paths)
        return sorted({*self._usual_files, *others})

    @cached_property
    def text(self) -> str:
        """The source of the hooks, and of an even sample of the tests."""
        own = [path for path in self.files if not NOT_THE_PRODUCT.search(path)]
        hooks = (p for p in self._sources if re.fullmatch(r"(\w+/)?conftest\.py|tests?/\w+\.py", p))
        helpers = [path for path in hooks if path not in own][:10]
        return "\n".join(map(self.read, [*helpers, *own[:: len(own) // MAX_FILES_READ + 1]]))

    @cached_property
    def imports(self) -> set[str]:
        """The modules that the tests import from outside the repository, in lower case."""
        names = {"".join(found) for found in _IMPORT.findall(self.text)}
        own = {part.removesuffix(".py") for path in self._sources for part in path.split("/")[:2]}
        return {name.lower() for name in names - own}

    def list_pytest_options(self, settings: Mapping[str, str]) -> list[str]:
        """List what pytest needs, beyond the project's own settings, to run all of its tests."""
        options = []
        if self._other_files and "python_files" not in settings:
            globs = " ".join(["test_*.py", "*_test.py", *self._other_files])
            options += ["-o", f"python_files={globs}"]
        if "testpaths" not in settings:
            # Examples need packages of their own, and their files often clash with the tests'.
            apart = {found[0] for path in self.files if (found := NOT_THE_PRODUCT.match(path))}
            if not all(map(NOT_THE_PRODUCT.search, self.files)):
                options += [f"--ignore={folder.rstrip('/')}" for folder in sorted(apart)]
        if re.search(r"(^|\s)(-[qvs]*x|--exitfirst|--maxfail)", settings.get("addopts", "")):
            options.append("--maxfail=0")  # an old failure would hide the tests after it
        return list(map(shlex.quote, options))
