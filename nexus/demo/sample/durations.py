"""Parse durations such as "90s" and "2h"."""

import re

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse(text):
    """The number of seconds in `text`."""
    match = re.fullmatch(r"(\d+)([a-z])", text)
    if not match or match[2] not in SECONDS:
        raise ValueError(f"not a duration: {text!r}")
    return int(match[1]) * SECONDS[match[2]]
