"""What a runner adds to its output when it believes that it writes to a terminal."""

import re

# Cargo's test programs take their codes from terminfo, which also resets the character set.
_ANSI_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B|\x0f")


def strip_colours(text: str) -> str:
    return _ANSI_CODES.sub("", text)
