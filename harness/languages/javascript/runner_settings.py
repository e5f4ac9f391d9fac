"""Find a test runner's settings in `package.json` and in Vite's configuration.

They count as tests, just as a `jest.config.js` does.
"""

import json
import re
from pathlib import PurePosixPath
from typing import Any

from tree_sitter import Node

from harness.languages.inline_tests import (
    CodeAndTests,
    InlineTestLayout,
    InlineTests,
    InlineTestSpan,
)
from harness.languages.javascript.grammar import GRAMMARS
from harness.languages.syntax import get_text, walk

_RUNNER_SETTINGS = ("jest", "mocha", "ava", "tap")


class PackageSettings:
    path = re.compile(r"(^|/)package\.json$")

    def split(self, path: str, source: bytes) -> CodeAndTests:
        rest, settings = _split_manifest(source)
        return CodeAndTests(_dump(rest) if rest else source, _dump(settings) if settings else b"")

    def splice(self, path: str, code_from: bytes, tests_from: bytes) -> bytes:
        return _dump(_split_manifest(code_from)[0] | _split_manifest(tests_from)[1])


def _split_manifest(source: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split package.json into its other keys and the runner's. An invalid one has neither."""
    try:
        whole = json.loads(source)
    except (ValueError, RecursionError):
        whole = None
    rest = whole if isinstance(whole, dict) else {}
    return rest, {name: rest.pop(name) for name in _RUNNER_SETTINGS if name in rest}


def _dump(manifest: dict[str, Any]) -> bytes:
    return json.dumps(manifest, indent=2).encode()


def _find_vite_layout(path: str, source: bytes) -> InlineTestLayout:
    """Find the settings, which are the outermost object with a `test` key, or else the last."""
    objects: list[Node] = []
    for node in walk(GRAMMARS[PurePosixPath(path).suffix].parse(source)):
        if node.type == "object" and (not objects or node.start_byte >= objects[-1].end_byte):
            objects.append(node)
    place = ("settings",)
    for pair in (pair for settings in reversed(objects) for pair in settings.named_children):
        if get_text(pair.child_by_field_name("key") or pair).strip("\"'") == "test":
            comma = pair.next_sibling
            end = comma.end_byte if comma and comma.type == "," else pair.end_byte
            span = InlineTestSpan(pair.start_byte, end, (place,), "")
            return InlineTestLayout([span], {place: span.start})
    return InlineTestLayout([], {place: objects[-1].start_byte + 1} if objects else {})


VITE_SETTINGS = InlineTests(re.compile(r"(^|/)vite\.config\.[cm]?[jt]s$"), _find_vite_layout, b",")
