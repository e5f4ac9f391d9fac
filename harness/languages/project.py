"""A project as its files show it: how to set it up and check it."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from harness.base.errors import InputError
from harness.base.text import numbered_names, slugify
from harness.config.egress import parse_egress_rule
from harness.config.parsing import parse_toml
from harness.config.repo_config import Check, RepoConfig

FileReader = Callable[[str], str]  # returns "" for a missing file

MAX_HOSTS = 20  # that one project may name

_HOST = re.compile(
    r"\bhttps?://(?:[^/@\s]*@)?([a-z0-9][a-z0-9.-]*\.[a-z0-9]+(?::\d+)?)(?![\w.:@$-])"
)
VENDORED = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata)/")
# Tests in these folders are samples or data, or belong to somebody else.
NOT_THE_PRODUCT = re.compile(
    rf"{VENDORED.pattern}|(^|/)(_?examples?|samples?|demos?|docs?|website|templates?|bench\w*"
    r"|_*fixtures?_*|_vendor|\.\w+)/"
)


@dataclass(frozen=True)
class DetectedProject:
    name: str
    setup: str
    check: Check
    programs: tuple[str, ...]  # that a sandbox must be able to run
    hosts: tuple[str, ...]  # that its package manager downloads from
    # The same tests set up in another way, for `init` to try if this way fails.
    fallback: "DetectedProject | None" = None
    fallback_way: str = "with this machine's own packages, in its versions"
    has_other_versions: bool = False  # of its packages than the repository asks for
    other_checks: tuple[Check, ...] = ()  # if one command does not run all of its tests
    installs: tuple[str, ...] = ()  # programs that `setup` brings, so the host need not have them

    def with_tests(self, paths: Collection[str]) -> "DetectedProject":
        """Declare that these files are tests too."""
        if not paths:
            return self
        check = self.check.replace(tests=(*self.check.tests, *paths))
        return replace(
            self, check=check, fallback=self.fallback and self.fallback.with_tests(paths)
        )


def propose_config(projects: list[DetectedProject]) -> RepoConfig:
    checks = [check for project in projects for check in (project.check, *project.other_checks)]
    if len(checks) == 1:
        checks = [checks[0].replace(name="tests")]
    setup = " && ".join(project.setup for project in projects if project.setup)
    return RepoConfig(setup=setup, protected=(".github/**",), checks=tuple(checks))


def list_worth_retrying(
    projects: list[DetectedProject], broken: Collection[str]
) -> list[DetectedProject]:
    """List those whose fallback may mend the `broken` checks, or with none a failed `setup`."""

    def may_be_mended(project: DetectedProject, fallback: DetectedProject) -> bool:
        if not broken:
            return fallback.setup != project.setup
        checks = project.check, *project.other_checks
        return len(projects) == 1 or any(check.name in broken for check in checks)

    return [each for each in projects if each.fallback and may_be_mended(each, each.fallback)]


def name_apart(checks: Iterable[Check], existing: Collection[Check] = ()) -> list[Check]:
    """Give each check a name that no earlier one has."""
    named: list[Check] = []
    for check in checks:
        named.append(_rename_if_taken(check, [*existing, *named]))
    return named


def _rename_if_taken(check: Check, others: Collection[Check]) -> Check:
    """If one of `others` has its name, add the first word by which its command differs."""
    if not (twin := next((other for other in others if other.name == check.name), None)):
        return check
    own, theirs = (re.findall(r"[^\s=]+", f"{each.cwd} {each.run}") for each in (check, twin))
    words = (slugify(PurePosixPath(word).stem, 20) for word in own if word not in theirs)
    stem = "-".join([check.name, *islice((word for word in words if word not in check.name), 1)])
    taken = {other.name for other in others}
    return check.replace(name=next(name for name in numbered_names(stem) if name not in taken))


def read_manifest(read: FileReader, path: str) -> dict[str, Any]:
    """Treat an invalid manifest as empty: its own tool will explain what is wrong."""
    text = read(path).removeprefix("\ufeff")
    try:
        return get_table(json.loads(text) if path.endswith(".json") else parse_toml(text, path))
    except (InputError, ValueError, RecursionError):
        return {}


def list_hosts(text: str) -> tuple[str, ...]:
    """List the hosts of the addresses in a project's own file, as `workspace.egress` has them."""
    hosts: dict[str, None] = {}
    for host in _HOST.findall(text):
        with suppress(ValueError):
            parse_egress_rule(host)
            hosts[host] = None
    return tuple(hosts)[:MAX_HOSTS]


def get_table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def list_strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
