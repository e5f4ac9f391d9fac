"""Detect a C or C++ project that is tested with CTest or Make."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from harness.config.repo_config import Check
from harness.languages.c.builds import USE_CCACHE
from harness.languages.c.cmake import ADDS_TESTS, Command, list_commands, list_test_programs
from harness.languages.c.grammar import GRAMMARS, SOURCE, TEST_FILE
from harness.languages.project import NOT_THE_PRODUCT, DetectedProject, FileReader, list_hosts

MAX_CMAKE_FILES = 200  # that are read, from the root down

_OTHER_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|rb|php)$")
# Outside the repository, where it cannot be committed by mistake.
_BUILD = "~/build"
# Many projects default to a release build, which leaves out every `assert`.
_CONFIGURE = f"cmake -S {{}} -B {_BUILD} -DCMAKE_BUILD_TYPE=Debug"
_COMPILE = f'cmake --build {_BUILD} --parallel "$(nproc)"'
# A library of headers alone may have a build only for its tests.
_ROOTS = ("CMakeLists.txt", "test/CMakeLists.txt", "tests/CMakeLists.txt")
# The names of a program's cases are in its output, of which CTest would keep only the start.
_RUN = (
    f"{_COMPILE} && ctest --test-dir {_BUILD} "
    "--output-junit {report} --test-output-size-passed 9999999 --test-output-size-failed 9999999"
)
_TEST_OPTION = re.compile(r"(?i)(\w*?_)?((build|enable|with)_?)?(unit_?)?test(s|ing)?")
_OTHER_TESTS = re.compile(
    r"(?i)(^|_)(no|disable|skip|without|install|fuzz\w*|perf\w*|bench\w*|slow|long|stress|cuda"
    r"|gpu|network|online|integration|extra|manual|system|valgrind|coverage)_"
)
_DEFINES = re.compile(r"set|\w*option")
_DOWNLOADS = ("fetchcontent_declare", "cpmaddpackage")


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    own = [path for path in paths if not NOT_THE_PRODUCT.search(path)]
    sources = sum(posixpath.splitext(path)[1] in GRAMMARS for path in own)
    # A Makefile or an extension module does not make a project of another language one of C.
    if sources <= sum(bool(_OTHER_SOURCE.search(path)) for path in own):
        return None
    cmake = _detect_cmake(own, read)
    return cmake if cmake and cmake.check.report != "none" else _detect_make(paths, read) or cmake


def _detect_cmake(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if not (root := next((path for path in _ROOTS if path in paths), "")):
        return None
    names = (path for path in paths if re.search(r"(^|/)CMakeLists\.txt$|\.cmake$", path))
    nearest = sorted(names, key=lambda path: (path.count("/"), path))[:MAX_CMAKE_FILES]
    files = {path: list(list_commands(read(path))) for path in nearest}
    commands = [command for listed in files.values() for command in listed]
    uses_ctest = any(ADDS_TESTS.fullmatch(command.name) for command in commands)
    if not (tail := _RUN if uses_ctest else _render_programs(files.get(root, ()), commands)):
        return None
    source = _CONFIGURE.format(posixpath.dirname(root) or ".")
    configure = " ".join([source, *_list_test_options(files.get(root, ()))])
    downloads = [" ".join(each.arguments) for each in commands if each.name in _DOWNLOADS]
    if downloads:  # `setup` fetches them, and a check has no network to ask for newer ones
        configure += " -DFETCHCONTENT_UPDATES_DISCONNECTED=ON"
    setup = f"{USE_CCACHE} && {configure}" if downloads else ""
    tests = sorted({path for each in files.items() for path in _list_test_sources(*each, paths)})
    run = f"{USE_CCACHE} && {configure} && {tail}"
    name = "CTest" if uses_ctest else "CMake"
    check = Check(
        name=name.lower(), run=run, report="ctest" if uses_ctest else "none", tests=tuple(tests)
    )
    hosts = list_hosts(" ".join(downloads))
    return DetectedProject(name, setup, check, ("cmake", "make", "cc"), hosts)


def _render_programs(at_the_root: Sequence[Command], everywhere: Sequence[Command]) -> str:
    """Build and run the test programs, if all of them can be named and found."""
    names, every = (
        list(dict.fromkeys(each.arguments[0] for each in list_test_programs(commands)))
        for commands in (at_the_root, everywhere)
    )
    if not names or {*names} != {*every} or not all(re.fullmatch(r"\w[\w.-]*", n) for n in names):
        return ""
    # Only these, or a new program that is never run would be red for failing to link.
    build = f"{_COMPILE} --target {' '.join(names)}"
    return " && ".join([build, *(f"{_BUILD}/{name}" for name in names)])


def _list_test_options(commands: Sequence[Command]) -> list[str]:
    """Switch on the options without which the project builds no tests."""
    options = (c.arguments for c in commands if c.name.endswith("option") and c.arguments)
    names = [words[0] for words in options if words[2:] != ("ON",)]
    # A switch need not be declared: `if` may ask for a variable that only the command line sets.
    given = {c.arguments[0] for c in commands if _DEFINES.fullmatch(c.name) and c.arguments}
    asked = (word for c in commands if c.name in ("if", "elseif") for word in c.arguments)
    names += [word for word in asked if word.isupper() and "_" in word and word not in given]
    wanted = (name for name in names if _TEST_OPTION.fullmatch(name))
    return [f"-D{name}=ON" for name in dict.fromkeys(wanted) if not _OTHER_TESTS.search(name)]


def _list_test_sources(
    file: str, commands: Sequence[Command], paths: Collection[str]
) -> Iterator[str]:
    """Yield the sources of test programs that only a name such as `xmltest.cpp` gives away."""
    for word in (word for each in list_test_programs(commands) for word in each.arguments[1:]):
        path = posixpath.join(posixpath.dirname(file), word)
        is_known = re.search(rf"(^|/)(tests?/|{TEST_FILE}$)", path)
        if path in paths and re.fullmatch(rf"[\w/-]*test[\w-]*{SOURCE}", word) and not is_known:
            yield path


def _detect_make(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    makefile = next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in paths), "")
    rules = re.findall(r"(?m)^([\w ]+):(?!=)(.*(?:\n\t.*)*)", read(makefile) if makefile else "")
    recipes = {target: rule for targets, rule in rules for target in targets.split()}
    targets = [name for name in ("test", "check", "tests") if name in recipes]
    # A `test` that only links a program of that name is one that another target needs.
    needed = {word for name in targets for word in recipes[name].partition("\n")[0].split()}
    for target in sorted(targets, key=needed.__contains__)[:1]:
        run = f"{USE_CCACHE} && make {target}"
        if _only_links(recipes[target], target):
            run += f" && ./{target}"
        return DetectedProject("Make", "", Check(name="make", run=run), ("make", "cc"), ())
    return None


def _only_links(rule: str, target: str) -> bool:
    program = rf"(\$@|{target})(\s|$)"
    return bool(re.search(rf"-o\s*{program}", rule)) and not re.search(rf"\./{program}", rule)
