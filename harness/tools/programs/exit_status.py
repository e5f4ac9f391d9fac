"""How each program ends: status 0 only if all is well, and otherwise a plain sentence."""

import sys
from collections.abc import Callable, Sequence

MAX_PROBLEMS = 40


class CheckFailedError(Exception):
    """A check failed, or could not be run."""


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except (CheckFailedError, OSError) as failure:
        sys.stdout.flush()
        sys.exit(f"FAILED: {failure}")


def report_problems(problems: Sequence[str], where: str) -> None:
    distinct = list(dict.fromkeys(problems))
    for problem in distinct[:MAX_PROBLEMS]:
        print(f"- {problem}")
    if distinct:
        noun = "problems" if len(distinct) > 1 else "problem"
        raise CheckFailedError(f"{len(distinct)} {noun} {where}.")
    print(f"No problems {where}.")
