"""An agent for the `command` runtime: runs the shell script that a test wrote for its step."""

import json
import os
import sys

# It starts thousands of times, and `subprocess` and `pathlib` would double what that costs.
plays, (answer, into) = os.path.dirname(__file__), os.pipe()
asking = ["openflows-harness", "dispatch", "read"]
child = os.posix_spawnp(
    asking[0], asking, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, into, 1)]
)
os.close(into)
with open(answer) as told, open(f"{plays}/plays.json") as written:
    task = json.load(told)
    play = json.load(written)[task["title"]]
os.waitpid(child, 0)
prelude = """
h() { openflows-harness "$@"; }
put() { mkdir -p "$(dirname "$1")"; printf %s "$2" > "$1"; }
save() { git add --all; git diff --cached --quiet || git commit --quiet --message "$1"; }
hold() { echo "holding $1"; while [ -e "$PLAYS/$1" ]; do sleep 0.2; done; }
"""
script = play.get(f"{task['step']}.{task['round']}") or play[task["step"]]
environment = {**os.environ, "PLAYS": plays, "CONTRACT": task["contract_path"]}
sys.stdout.flush()
os.execve("/bin/bash", ["bash", "-ec", prelude + script], environment)
