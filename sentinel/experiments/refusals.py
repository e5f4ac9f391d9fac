"""Tell a command that fails because of the change from one that fails for a reason of its own."""

import re
from collections.abc import Callable, Collection

from harness.sandbox.protocol import HOME, OUT
from sentinel.critic_records import CommandRun

_CANNOT_START = (126, 127)
_MAX_PATHS = 20
_SHELL_SYNTAX = re.compile(r"^/bin/bash: -c: line \d+: (syntax error|unexpected EOF)", re.M)
_SCRATCH = re.compile(rf"(?<![\w./-])(?:/tmp|/var/tmp|/dev/shm|{OUT}|{HOME})/[\w./-]*\w")
_MISSING = re.compile(r"(?i)no such file|not found|can(no|')t (find|open)|could not find")


def explain_refusal(
    command: str, run: CommandRun, edited: Collection[str], critic_has: Callable[[str], bool]
) -> str:
    """Say why this run shows no defect, or nothing if it may.

    `edited` are the paths that differ in the critic's own checkout.
    """
    if run.status == 0:
        return "It passes on the head, and a finding's command must fail because of the defect."
    if run.status is None:
        return f"It gave no result: {run.problem}. To show a hang, use `timeout`."
    if run.status in _CANNOT_START or _SHELL_SYNTAX.search(run.output):
        return f"It could not start ({run.summary})."
    missing = "\n".join(line for line in run.output.splitlines() if _MISSING.search(line))
    scratch = list(dict.fromkeys(_SCRATCH.findall(command)))[:_MAX_PATHS]
    for path in (*scratch, *(path for path in edited if path in command)):
        if _writes(command, path):
            continue
        if path in missing or (path in scratch and critic_has(path)):
            return f"It needs {path}, and gets none of your files. Have the command write it."
    return ""


def _writes(command: str, path: str) -> bool:
    writer = r"(>|\b(tee|touch|mkdir)( -\w+)*|\s-o)"
    return bool(re.search(rf"""{writer}\s*["']?{re.escape(path)}""", command))
