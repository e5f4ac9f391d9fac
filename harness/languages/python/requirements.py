"""Choose what to install for a Python project's tests, from all that the project declares."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from harness.languages.python.declarations import Declarations
from harness.languages.python.suite import Suite

MAX_PACKAGES = 100  # that are named in `setup` itself

_FOR_TESTS = re.compile(r"(unit[-_]?|py|hatch-)?test(s|ing)?(_require)?")
_FOR_DEVELOPMENT = re.compile(r"dev(el|elop|elopment)?|local")
_FOR_RUNNING = re.compile(r"|base|common|main")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?[\s\w.*+!<>=~,()]*(;[^{}\0]*)?")
# A package, and what in pytest's settings fails or means nothing without it.
_PLUGINS_BY_SETTING = {
    "pytest-cov": r"--(no-)?cov\b",
    "pytest-xdist": r"\s-n ?(\d|auto|logical)|--(numprocesses|dist)\b",
    "pytest-timeout": r"--timeout\b|^timeout=",
    "pytest-asyncio": r"asyncio[-_]mode",
    "pytest-benchmark": r"--benchmark-",
    "pytest-django": r"--ds\b|--reuse-db|^DJANGO_SETTINGS_MODULE=",
    "pytest-doctestplus": r"--doctest-(plus|rst)",
    "pytest-env": r"^env=",
    "pytest-html": r"--html\b",
    "pytest-mypy": r"--mypy(?!\S)",
    "pytest-flake8": r"--flake8\b",
    "pytest-randomly": r"--randomly-",
    "pytest-rerunfailures": r"--reruns\b",
    "pytest-socket": r"--disable-socket",
}
_PLUGINS_BY_USE = {
    "pytest-asyncio": r"\bmark\.asyncio\b|\bimport pytest_asyncio",
    "pytest-mock": r"def test\w*\([^)]*\bmocker\b",
    "pytest-django": r"\bmark\.django_db\b",
}
# Often installed by a CI job alone. Any other package is taken only if the project names it.
_TEST_HELPERS = ("mock", "hypothesis", "freezegun", "parameterized", "responses", "testfixtures")
_MODULES = {
    "pillow": "pil",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "attrs": "attr",
    "scikit-learn": "sklearn",
    "factory-boy": "factory",
}
# Too large or too hard to build to install on a guess.
_NEVER_GUESSED = re.compile(r"psycopg2|mysqlclient|torch.*|tensorflow.*|jax.*|pywin32|gdal|pyspark")


class ChosenRequirements(NamedTuple):
    extras: list[str]
    groups: list[str]
    files: list[str]
    packages: list[str]
    names: set[str]  # of all the packages that these are known to bring


def get_package_name(requirement: str) -> str:
    found = re.match(r"[A-Za-z0-9][\w.-]*", requirement)
    return re.sub(r"[-_.]+", "-", found[0]).lower() if found else ""


def pick_test_lists(lists: Mapping[str, object]) -> list[str]:
    """Pick the extras or groups for tests: one that holds pytest, then those with usual names."""
    patterns = (_FOR_TESTS, _FOR_DEVELOPMENT)
    usual = [name for pattern in patterns for name in lists if pattern.fullmatch(name)]
    others = [name for name in lists if re.fullmatch(r"\w[\w.-]*", name)]
    with_pytest = [name for name in (*usual, *others) if "pytest" in str(lists[name])]
    return list(dict.fromkeys(with_pytest[:1] + usual))


def choose_requirements(declared: Declarations, suite: Suite) -> ChosenRequirements:
    """Prefer the lists that are meant for tests. Those for development are large, and often old."""
    tox, purposes = declared.tox, {path: _find_purpose(path) for path in declared.files}
    tox_files = [f[1] for line in tox.requirements if (f := re.fullmatch(r"-r\s*(\S+)", line))]
    extras = [name for name in declared.extras if _FOR_TESTS.fullmatch(name) or name in tox.extras]
    groups = [name for name in declared.groups if _FOR_TESTS.fullmatch(name) or name in tox.groups]
    files = [path for path, purpose in purposes.items() if _FOR_TESTS.fullmatch(purpose)]
    files += [path for path in tox_files if path in declared.paths]
    lists = declared.tool_lists
    packages = [line for name in filter(_FOR_TESTS.fullmatch, lists) for line in lists[name]]
    packages = list(filter(_is_plain, [*packages, *tox.requirements]))
    if not (extras or groups or files or packages):
        extras, groups = pick_test_lists(declared.extras)[:1], pick_test_lists(declared.groups)[:1]
        files = [path for path, purpose in purposes.items() if _FOR_DEVELOPMENT.fullmatch(purpose)]
        packages = [line for name in pick_test_lists(lists)[:1] for line in lists[name]]
    files += [path for path, purpose in purposes.items() if _FOR_RUNNING.fullmatch(purpose)]
    packages += [] if declared.is_package else declared.pipfile_packages
    extras = extras if declared.is_package else []
    brought = [
        *declared.runtime,
        *packages,
        *(line for name in extras for line in declared.extras[name]),
        *(line for name in groups for line in declared.groups[name]),
        *(line for path in files for line in declared.files.get(path, ())),
    ]
    names = set(map(get_package_name, brought))
    packages += _find_imported(declared, suite, names)
    packages = list(dict.fromkeys(filter(_is_plain, packages)))[:MAX_PACKAGES]
    names.update(map(get_package_name, packages))
    return ChosenRequirements(extras, groups, sorted(set(files)), packages, names)


def choose_least(declared: Declarations, suite: Suite) -> ChosenRequirements:
    """Choose only the package's own needs and what its tests import, for lists that have aged."""
    names = set(map(get_package_name, declared.runtime))
    packages = _find_imported(declared, suite, names)[:MAX_PACKAGES]
    return ChosenRequirements([], [], [], packages, names | set(map(get_package_name, packages)))


def list_plugins(declared: Declarations, suite: Suite) -> list[str]:
    """List the plugins without which pytest would refuse the project's settings or its tests."""
    settings = declared.pytest_settings
    text = "\n".join(f"{key}= {value}" for key, value in settings.items())
    return sorted(
        {name for name, setting in _PLUGINS_BY_SETTING.items() if re.search(setting, text, re.M)}
        | {name for name, use in _PLUGINS_BY_USE.items() if re.search(use, suite.text)}
        | set(map(get_package_name, settings.get("required_plugins", "").split())) - {""}
    )


def _find_purpose(path: str) -> str:
    """`tests/requirements.txt` and `requirements/requirements-tests.txt` are both for `tests`."""
    words = re.split(r"[-_./]", path.removesuffix(".txt"))
    return "-".join(dict.fromkeys(word for word in words if word not in ("requirements", "reqs")))


def _is_plain(requirement: str) -> bool:
    """Whether it names a package of the index, and no option, file, address or placeholder."""
    return bool(_REQUIREMENT.fullmatch(requirement))


def _find_imported(declared: Declarations, suite: Suite, installed: set[str]) -> list[str]:
    """Find the packages that the tests import, and that only some other list of the project has."""
    lists = (declared.extras, declared.groups, declared.tool_lists, declared.files)
    listed = [line for each in lists for lines in each.values() for line in lines]
    wanted, tox = suite.imports - sys.stdlib_module_names, declared.tox
    found: dict[str, str] = {}
    for line in filter(_is_plain, [*listed, *tox.requirements, *tox.conditional, *_TEST_HELPERS]):
        name = get_package_name(line)
        if wanted.intersection(_list_modules(name)) and not _NEVER_GUESSED.fullmatch(name):
            # Without its version, which was chosen to go with another list.
            found.setdefault(name, name + "".join(line.partition(";")[1:]))
    return [line for name, line in found.items() if name not in {*installed, "pytest"}]


def _list_modules(package: str) -> Iterable[str]:
    module = package.replace("-", "_")
    return module, _MODULES.get(package, ""), re.sub(r"^py(thon_)?", "", module)
