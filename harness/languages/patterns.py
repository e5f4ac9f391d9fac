"""Helpers for the regular expressions with which the languages describe themselves."""

import re
from collections.abc import Mapping

NEVER_MATCHES = r"(?!)"


def look_up_by_pattern(table: Mapping[str, str], text: str) -> str | None:
    """Return the value of the first key that matches the whole text."""
    return next((value for key, value in table.items() if re.fullmatch(key, text, re.S)), None)
