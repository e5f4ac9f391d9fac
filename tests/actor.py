"""An agent for the `command` runtime: runs the shell script that a test wrote for its step."""

import json
import os
import subprocess
import sys
from pathlib import Path

plays = Path(__file__).parent
task = json.loads(subprocess.check_output(["openflows-harness", "dispatch", "read"]))
play = json.loads((plays / "plays.json").read_text())[task["title"]]
prelude = """
h() { openflows-harness "$@"; }
put() { mkdir -p "$(dirname "$1")"; printf %s "$2" > "$1"; }
save() { git add --all; git diff --cached --quiet || git commit --quiet --message "$1"; }
hold() { echo "holding $1"; while [ -e "$PLAYS/$1" ]; do sleep 0.05; done; }
"""
script = play.get(f"{task['step']}.{task['round']}") or play[task["step"]]
environment = {**os.environ, "PLAYS": str(plays), "CONTRACT": task["contract_path"]}
sys.stdout.flush()
os.execve("/bin/bash", ["bash", "-ec", prelude + script], environment)
