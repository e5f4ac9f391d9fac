"""Find the Python packages that a repository declares, and the versions that it locks."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.languages.project import VENDORED, get_table, list_strings, read_manifest
from harness.languages.python.declarations import Declarations
from nexus.onboarding.documents import get_list, get_string
from nexus.onboarding.gates.records import RepositoryFiles
from nexus.onboarding.gates.shell import split_commands, unquote

_NAME = re.compile(r"@?[A-Za-z0-9][\w./-]*")
# A name, extras and versions. Anything else is an option, a path or an address.
_PLAIN_REQUIREMENT = re.compile(
    r"[A-Za-z0-9][\w.-]*(\[[\w, .-]*\])?( *[<>=!~][\w<>=!~*+., ]*)?(;.*)?"
)
_REQUIREMENTS_FILE = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|lock)$")
_INSTALLS = re.compile(r"(\S*python\S* -I?m )?(uv )?(pip3?|pipx|tool) install ")


class PackageList(NamedTuple):
    requirements: list[str]
    option: str = ""  # that makes uv install it, such as `--group lint`


def get_name(requirement: str) -> str:
    found = _NAME.match(requirement)
    return re.sub(r"[-_.]+", "-", found[0]).lower() if found else ""


def is_pinned(requirement: str) -> bool:
    return bool(re.search(r"[<>=~@]", requirement[1:].partition(";")[0]))


def list_installed(shell: str) -> tuple[str, ...]:
    """List what the script gives to `pip install`. A file of requirements is `-r PATH`."""
    found: list[str] = []
    for command in split_commands(shell) if "install" in shell else ():
        if installs := _INSTALLS.match(" ".join(command.words)):
            found += join_options(map(unquote, command.words[len(installs[0].split()) :]))
    return tuple(found)


def join_options(words: Iterable[str]) -> list[str]:
    """Make one item of `-r PATH`, and leave out the other options with their values."""
    found, option = [], ""
    for word in words:
        if option in ("-r", "--requirement"):
            found.append(f"-r {word}")
        elif option not in ("-c", "-e", "-i", "--group", "--python") and not word.startswith("-"):
            found.append(word)
        option = word
    return found


def expand_files(requirements: Iterable[str], files: RepositoryFiles) -> list[str]:
    """Replace each `-r PATH` by what that file lists, and keep only plain requirements."""
    found, seen = [], set[str]()
    pending = [(".", line) for line in requirements]
    for folder, line in pending:  # it grows
        line = re.split(r"(^|\s)#|\s\\$|\s--hash", line)[0].strip()
        if line.startswith("-r"):
            path = posixpath.normpath(posixpath.join(folder, line[2:].strip()))
            if path not in seen:
                seen.add(path)
                pending += [(posixpath.dirname(path), x) for x in files.read(path).splitlines()]
        elif _PLAIN_REQUIREMENT.fullmatch(line):
            found.append(line)
    return found


def list_declared(files: RepositoryFiles) -> Iterator[PackageList]:
    manifest = read_manifest(files.read, "pyproject.toml")
    for option, table in (
        ("--group", get_table(manifest, "dependency-groups")),
        ("--extra", get_table(manifest, "project", "optional-dependencies")),
    ):
        for name in filter(re.compile(r"\w[\w.-]*").fullmatch, table):
            yield PackageList(expand_files(list_strings(table[name]), files), f"{option} {name}")
    for path in sorted(filter(_REQUIREMENTS_FILE.search, files.paths)):
        if not (VENDORED.search(path) or path.startswith(("doc", "example"))):
            yield PackageList(expand_files([f"-r {path}"], files))


def list_members(declared: Declarations, groups: list[str], extras: list[str]) -> list[str]:
    """List the requirements of these dependency groups, of those they include, and of extras."""
    names = list(groups)
    for name in names:  # it grows
        entries = get_list(get_table(declared.manifest, "dependency-groups").get(name))
        included = {get_string(get_table(entry), "include-group") for entry in entries}
        names += sorted(included - {*names})
    lists = [*map(declared.groups.get, names), *map(declared.extras.get, extras)]
    return [requirement for each in lists for requirement in each or ()]


def read_locked_versions(files: RepositoryFiles) -> dict[str, str]:
    lock = read_manifest(files.read, files.find("uv.lock", "poetry.lock", "pdm.lock"))
    packages = map(get_table, get_list(lock.get("package")))
    return {get_name(get_string(p, "name")): get_string(p, "version") for p in packages}
