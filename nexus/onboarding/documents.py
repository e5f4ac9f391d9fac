"""Read other tools' settings, of which any part may be missing or of the wrong type."""

import configparser
from contextlib import suppress
from typing import Any

import yaml

from harness.config.parsing import MAX_DOCUMENT_BYTES
from harness.languages.project import get_table


def parse_yaml(text: str) -> dict[str, Any]:
    """Every scalar stays text, so that `on` is no boolean and the version `1.10` is not 1.1."""
    if len(text) <= MAX_DOCUMENT_BYTES:
        # An escape that names no character raises one of Python's own errors.
        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            document = yaml.load(text, yaml.BaseLoader)
            return get_table(document) if _is_small(document) else {}
    return {}


def _is_small(document: object) -> bool:
    """With aliases, a short text can stand for billions of values, or hold itself."""
    values, size = [document], 0
    for value in values:  # it grows
        size += len(value) if isinstance(value, str | list | dict) else 0
        if size > MAX_DOCUMENT_BYTES:
            return False
        if isinstance(value, list | dict):
            values += value.values() if isinstance(value, dict) else value
    return True


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def get_list(value: object) -> list[Any]:
    """A single value stands for a list of one."""
    return value if isinstance(value, list) else [value] if value else []


def get_string(table: dict[str, Any], key: str) -> str:
    value = table.get(key)
    return value.strip() if isinstance(value, str) else ""
