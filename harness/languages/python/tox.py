"""Read what tox installs and runs in its default environment."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from harness.base.errors import InputError
from harness.languages.documents import read_ini
from harness.languages.project import FileReader, get_table, list_strings, read_manifest

_FACTORS = re.compile(r"([\w!{},. -]+?):\s+(.*)")
_REFERENCE = re.compile(r"\{\[([^\]]+)\](\w+)\}")


class ToxEnvironment(NamedTuple):
    requirements: list[str]  # perhaps with `-r FILE`
    conditional: list[str]  # requirements of only some environments
    extras: list[str]
    groups: list[str]
    commands: list[str]
    variables: str  # as the file spells them


def read_tox(read: FileReader) -> ToxEnvironment:
    own = get_table(read_manifest(read, "pyproject.toml"), "tool", "tox")
    if base := get_table(read_manifest(read, "tox.toml") or own, "env_run_base"):
        commands = base.get("commands")
        words = map(list_strings, commands if isinstance(commands, list) else [])
        return ToxEnvironment(
            [_expand(line) for line in list_strings(base.get("deps"))],
            [],
            list_strings(base.get("extras")),
            list_strings(base.get("dependency_groups")),
            [" ".join(each) for each in words],
            str(base.get("set_env", "")),
        )
    texts = (read("tox.ini"), str(own.get("legacy_tox_ini", "")), read("setup.cfg"))
    sections = next((each for each in map(read_sections, texts) if "testenv" in each), {})

    def split_names(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(_read_lines(sections, key)[0]))

    return ToxEnvironment(
        *_read_lines(sections, "deps"),
        split_names("extras"),
        split_names("dependency_groups"),
        [line for lines in _read_lines(sections, "commands") for line in lines],
        "\n".join(line for key in ("setenv", "set_env") for line in _read_lines(sections, key)[0]),
    )


def read_sections(text: str) -> dict[str, Any]:
    """Treat an invalid INI file as empty: its own tool will explain what is wrong."""
    with suppress(InputError):
        return read_ini(text)
    return {}


def _read_lines(sections: dict[str, Any], key: str) -> tuple[list[str], list[str]]:
    """Return the lines for most environments, and those for only some."""
    text = get_table(sections, "testenv").get(key, "")
    text = _REFERENCE.sub(lambda found: get_table(sections, found[1]).get(found[2], ""), text)
    always, sometimes = list[str](), list[str]()
    for line in filter(None, map(str.strip, text.replace("\\\n", " ").splitlines())):
        found = _FACTORS.fullmatch(line)
        is_usual = not found or all(f.startswith("!") for f in re.split(r"[-,]\s*", found[1]))
        (always if is_usual else sometimes).append(_expand(found[2] if found else line))
    return always, sometimes


def _expand(line: str) -> str:
    line = re.sub(r"\{(toxinidir|tox_root)\}(/|\{/\})", "", re.sub(r"\s+#.*", "", line))
    return re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line).strip()
