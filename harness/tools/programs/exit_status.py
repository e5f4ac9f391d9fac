"""How each program ends: status 0 only if all is well, and otherwise a plain sentence."""

import sys
from collections.abc import Callable, Sequence

MAX_PROBLEMS = 40


class ToolCheckError(Exception):
    """What was looked for does not hold, or could not be looked at."""


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except (ToolCheckError, OSError) as failure:
        sys.stdout.flush()
        sys.exit(f"FAILED: {failure}")


def report_problems(problems: Sequence[str], where: str) -> None:
    distinct = list(dict.fromkeys(problems))
    for problem in distinct[:MAX_PROBLEMS]:
        print(f"- {problem}")
    if distinct:
        raise ToolCheckError(f"{len(distinct)} problem{'s' * (len(distinct) > 1)} {where}.")
    print(f"No problems {where}.")
