"""Write `openflows.toml`, and add to one that a person has edited."""

import difflib
import re
from collections.abc import Iterable
from contextlib import suppress

import tomli_w

from harness.base.errors import InputError
from harness.config.repo_config import CONFIG_FILE, Check, RepoConfig, parse_config
from nexus.onboarding.gates.installing import extend_setup
from nexus.onboarding.gates.records import Gate

_HEADER = "# How OpenFlows sets up and checks this repository. It is read from the base branch.\n"
_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_SETUP = re.compile(rf"^[ \t]*setup[ \t]*=[ \t]*({_STRING})", re.M | re.S)
_COMMENTED_NAME = re.compile(r"""(?m)^[ \t]*#+[ \t]*name[ \t]*=[ \t]*["'](.*?)["']""")
EXAMPLE = """\
# Runs first in every sandbox, and alone may download. Leave it out if nothing is needed.
setup = "make deps"
# A change to one of these needs a person.
protected = [".github/**"]

[[checks]]
name = "tests"
# It must write a JUnit report to {report}. For a runner that prints TAP, leave {report} out
# and set `report = "tap"`. With no `report`, only the exit status counts.
run = "make test JUNIT={report}"
report = "junit"
# The files that hold tests, if they are not in a folder such as `tests` or `spec`.
tests = ["checks/**"]

[[checks]]
name = "lint"
run = "make lint"
lint = true
"""


def render_config(config: RepoConfig) -> str:
    data = config.model_dump(exclude_defaults=True, exclude={"checks"})
    return "".join([_HEADER, tomli_w.dumps(data), *map(_render_check, config.checks)])


def _render_check(check: Check) -> str:
    # A report's format is kept even where it is the default, since that too is a choice.
    given = {"report": check.report} if "report" in check.model_fields_set else {}
    return f"\n[[checks]]\n{tomli_w.dumps(check.model_dump(exclude_defaults=True) | given)}"


def add_gates(config: RepoConfig, gates: Iterable[Gate]) -> RepoConfig:
    gates = list(gates)
    setup = extend_setup(config.setup, (step for gate in gates for step in gate.install))
    return config.replace(setup=setup, checks=(*config.checks, *(gate.check for gate in gates)))


def update_versions(config: RepoConfig, gates: Iterable[Gate]) -> RepoConfig:
    """Where `setup` pins a gate's package, follow the version that the repository pins now."""
    setup, packages = config.setup, (p for g in gates for s in g.install for p in s.packages)
    for found in filter(None, map(re.compile(r"(.+(?:==|@))([\w.-]+)").fullmatch, packages)):
        setup = re.sub(rf"(?<!\S){re.escape(found[1])}[\w.-]+", found[0], setup)
    return config.replace(setup=setup)


def list_declined(text: str) -> list[str]:
    """A check that a person has commented out is one that they do not want."""
    return _COMMENTED_NAME.findall(text)


def amend_text(text: str, old: RepoConfig, new: RepoConfig) -> str | None:
    """Give the file a new `setup` and further checks, and leave every other byte as it is.

    Return None if the file is written in a way that rules this out, as with `checks = [...]`.
    """
    if new == old:
        return text
    if new.setup != old.setup:
        line = tomli_w.dumps({"setup": new.setup})
        if found := _SETUP.search(text):
            value = line.partition("=")[2].strip()
            text = text[: found.start(1)] + value + text[found.end(1) :]
        else:
            header = _HEADER if text.startswith(_HEADER) else ""
            text = header + line + text.removeprefix(header)
    text += "" if text.endswith("\n") else "\n"
    text += "".join(map(_render_check, new.checks[len(old.checks) :]))
    with suppress(InputError):
        return text if parse_config(text, CONFIG_FILE) == new else None
    return None


def render_diff(old: str, new: str) -> str:
    names = (CONFIG_FILE, f"{CONFIG_FILE}, updated")
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), *names, lineterm=""))
