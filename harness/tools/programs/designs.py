"""The palette and the fonts that a design's Markdown names."""

import re
from typing import NamedTuple

_HEX = re.compile(r"(?<![\w&/])#([0-9a-f]{8}|[0-9a-f]{6}|[0-9a-f]{3,4})(?![\w-])", re.IGNORECASE)
_FONTS = re.compile(r"(?:font-family|--font-[\w-]+)\s*:\s*((?:,\s*|[^;}`|\n])+)", re.IGNORECASE)


class DesignTokens(NamedTuple):
    palette: frozenset[str]  # as `#rrggbb`; any opacity of a colour counts as that colour
    fonts: frozenset[str]


def parse_design(text: str) -> DesignTokens:
    digits = (d if len(d) > 4 else "".join(c * 2 for c in d) for d in _HEX.findall(text))
    return DesignTokens(
        frozenset(f"#{colour[:6].lower()}" for colour in digits),
        frozenset(name for stack in _FONTS.findall(text) for name in parse_families(stack)),
    )


def parse_families(stack: str) -> list[str]:
    """List the fonts in a stack, without `var(--font-body)` or the value of `--font-size`."""
    names = (name.strip().strip("\"'").lower() for name in stack.split("!")[0].split(","))
    return [name for name in names if name and not re.search(r"^[\d.]|[()]", name)]
