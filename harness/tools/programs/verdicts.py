"""How each program ends: status 0 only if all is well, and otherwise a plain sentence."""

import sys
from collections.abc import Callable, Sequence

MOST_PROBLEMS = 40


class Failed(Exception):
    """What was looked for does not hold, or could not be looked at."""


def conclude(main: Callable[[], None]) -> None:
    try:
        main()
    except (Failed, OSError) as failure:
        sys.stdout.flush()
        sys.exit(f"FAILED: {failure}")


def require_none(problems: Sequence[str], where: str) -> None:
    distinct = list(dict.fromkeys(problems))
    for problem in distinct[:MOST_PROBLEMS]:
        print(f"- {problem}")
    if distinct:
        raise Failed(f"{len(distinct)} problem{'s' * (len(distinct) > 1)} {where}.")
    print(f"No problems {where}.")
