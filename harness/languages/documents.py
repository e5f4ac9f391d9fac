"""Parse JSON, TOML, YAML and INI files, so that two versions can be compared by value."""

import configparser
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from harness.base.errors import InputError
from harness.config.parsing import parse_json, parse_toml

MAX_DEPTH = 100

KeyPath = tuple[str, ...]

_YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_YAML_LITERAL = re.compile(r"(?i)|~|<<|null|true|false|y|n|yes|no|on|off|[-+]?[\d.].*")


class YamlLiteral(str):
    """What may be a number or a boolean. It stays as written, since YAML's versions differ."""

    def __repr__(self) -> str:
        return str(self)


def read_json(text: str) -> Any:
    return parse_json(f'{{"value": {text}}}', "It")["value"]  # which may be a list


def read_toml(text: str) -> dict[str, Any]:
    return parse_toml(text, "It")


def read_ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise InputError("It is not a valid INI file.") from error
    return {name: dict(parser[name]) for name in parser.sections()}


def read_yaml(text: str) -> Any:
    """Build the value from the parser's events, so that no alias is ever expanded."""
    stack: list[list[Any]] = [[]]
    for event in _parse_yaml(text):
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append([])
        elif isinstance(event, yaml.ScalarEvent):
            is_literal = not event.style and _YAML_LITERAL.fullmatch(event.value)
            stack[-1].append(YamlLiteral(event.value) if is_literal else event.value)
        elif isinstance(event, yaml.CollectionEndEvent):
            items = stack.pop()
            is_mapping = isinstance(event, yaml.MappingEndEvent)
            pairs = zip(map(str, items[::2]), items[1::2], strict=False)
            stack[-1].append(dict(pairs) if is_mapping else items)
        if len(stack) > MAX_DEPTH or getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise InputError("It has anchors, tags or deep nesting, which are not compared.")
    return stack[0][0] if len(stack[0]) == 1 else {"---": stack[0]}


def _parse_yaml(text: str) -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(text, _YAML_LOADER)
    except yaml.YAMLError as error:
        raise InputError("It is not valid YAML.") from error


_READERS: dict[str, Callable[[str], Any]] = {
    ".json": read_json,
    ".toml": read_toml,
    **dict.fromkeys((".yaml", ".yml"), read_yaml),
    **dict.fromkeys((".cfg", ".ini"), read_ini),
}


def find_reader(path: str) -> Callable[[str], Any] | None:
    """Return the parser for a file of data, which raises `InputError` on what it cannot read."""
    return _READERS.get(posixpath.splitext(path)[1])


def flatten(value: object) -> dict[KeyPath, str]:
    """Map the path of each leaf to its `repr`, by which `1`, `1.0` and `true` all differ."""
    leaves: dict[KeyPath, str] = {}
    pending: list[tuple[KeyPath, object]] = [((), value)]
    for path, item in pending:
        if len(path) > MAX_DEPTH:
            raise InputError("It is nested too deeply.")
        if item and isinstance(item, dict):
            pending += [((*path, str(key)), child) for key, child in item.items()]
        elif item and isinstance(item, list):
            pending += [((*path, f"[{at}]"), child) for at, child in enumerate(item)]
        else:
            leaves[path] = repr(item)
    return leaves
