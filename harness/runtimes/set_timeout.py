"""Runs inside a sandbox, as Claude Code's hook before a shell command: sets its time limit.

Usage: set_timeout.py LIMITS, a JSON file with `seconds` and the `slow` commands.
It is copied there as one file, and may use only the standard library of any Python 3.8 or later.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

MAX_TIMEOUT_MS = 2**31 - 1  # a longer timer would fire at once


def main() -> None:
    limits = json.loads(Path(sys.argv[1]).read_bytes())
    given = json.load(sys.stdin.buffer)["tool_input"]
    # With no `permissionDecision`, another hook may still refuse the command.
    updated = {**given, "timeout": choose_timeout_ms(given, limits["seconds"], limits["slow"])}
    output = {"hookEventName": "PreToolUse", "updatedInput": updated}
    json.dump({"hookSpecificOutput": output}, sys.stdout)


def choose_timeout_ms(given: dict[str, Any], seconds: float, slow: list[tuple[str, float]]) -> int:
    """The model may shorten an ordinary command's limit. A slow one's is not its to guess."""
    if needed := [limit for pattern, limit in slow if re.search(pattern, given["command"])]:
        return min(int(1000 * (seconds + sum(needed))), MAX_TIMEOUT_MS)
    asked = given.get("timeout")
    is_shorter = isinstance(asked, (int, float)) and 0 < asked < 1000 * seconds
    return int(given["timeout"] if is_shorter else 1000 * seconds)


if __name__ == "__main__":
    main()
