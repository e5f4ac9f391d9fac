"""What a workspace and a harness call cost beside their baselines.

Usage: python -m benchmarks.workspaces
"""

import json
import re
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.git.mirror import GitIdentity, GitMirror
from harness.sandbox.protocol import SandboxCommand, WorkspaceLayout
from harness.sandbox.providers.factory import create_provider
from harness.workspaces.clones import WorkspaceCloneFactory
from tests.repository import Repository
from tests.world import World

# Runs in FORGE's sandbox. They take turns, so that a busy machine slows them alike.
TIMER = """
import json, statistics, subprocess, time
guard = ["sh", "-c", "timeout 50 /etc/openflows/hooks/pre_bash_guard.sh || exit 2"]
commands = {
    "bare": (["/usr/bin/python3", "-I", "-S", "-c", "pass"], ""),
    "status get": (["openflows-harness", "status", "get"], ""),
    "the shell guard": (guard, "git status && pytest -q | tail -n 5"),
    "the guard, with an expansion": (guard, 'pytest -q "$PWD/tests"; echo $?'),
}
times = {name: [] for name in commands}
for _ in range(100):
    for name, (argv, command) in commands.items():
        event = {"tool_name": "Bash", "tool_input": {"command": command}}
        started = time.perf_counter()
        subprocess.run(argv, input=json.dumps(event).encode(), capture_output=True, check=True)
        times[name].append(time.perf_counter() - started)
print("medians", json.dumps({name: statistics.median(all) for name, all in times.items()}))
"""


def harness_calls(scratch: Path) -> None:
    world = World(scratch / "world")
    (world.plays / "timer.py").write_text(TIMER)
    world.play("calls", build='python3 "$PLAYS/timer.py"; h status set blocked --reason done')
    world.run("calls")
    medians = json.loads(re.findall(r"medians (.*)", world.log())[0])
    bare = medians.pop("bare")
    print(f"python3 -I -S -c pass: {bare * 1000:.1f} ms")
    for name, seconds in medians.items():
        print(f"  {name}: {seconds / bare:.1f} times (at most 4)")


def warm_workspace(scratch: Path) -> None:
    files = {f"src/{n // 50}/m{n}.py": f"VALUE = {n}\n" * 200 for n in range(2000)}
    repository = Repository(scratch / "large", files)
    repository.git("gc", "--quiet")
    settings = Settings({"OPENFLOWS_HOME": str(scratch / "state")})
    mirror, commit = GitMirror(settings, str(repository.path)), repository.git("rev-parse", "HEAD")
    mirror.fetch(commit)
    clones = WorkspaceCloneFactory(settings, build_registry({}).workspace, mirror)
    plain, ours = [], []
    for number in range(9):
        started = time.perf_counter()
        subprocess.run(["git", "clone", "-q", repository.path, scratch / str(number)], check=True)
        plain.append(time.perf_counter() - started)
        started = time.perf_counter()
        with clones.open(commit, "work", GitIdentity.for_role("forge")):
            ours.append(time.perf_counter() - started)
    clone, ready = statistics.median(plain), statistics.median(ours)
    print(f"2,000 files: git clone {clone:.2f} s, workspace {ready:.2f} s")
    print(f"  {ready / (clone + 0.2):.2f} of the allowance (the clone, plus 0.2 s)")


def disk_limit(scratch: Path) -> None:
    """In a tree of 200,000 files, which is a large `node_modules`."""

    def processor_seconds() -> float:
        own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime

    def seconds(script: str, *, is_plumbing: bool) -> float:
        started = time.perf_counter()
        assert workspace.run(SandboxCommand(["sh", "-ec", script], is_plumbing=is_plumbing)) == 0
        return time.perf_counter() - started

    settings = Settings({"OPENFLOWS_HOME": str(scratch / "state")})
    provider = create_provider(settings, build_registry({}).workspace)
    with provider.open(WorkspaceLayout(settings.folder("empty"))) as workspace:
        make = "for n in $(seq 4000); do mkdir $n; for m in $(seq 50); do echo > $n/$m; done; done"
        making = seconds(make, is_plumbing=True)
        bare, measured = (
            statistics.median(seconds("true", is_plumbing=is_plumbing) for _ in range(9))
            for is_plumbing in (True, False)
        )
        before = processor_seconds()
        waited = seconds("sleep 120", is_plumbing=False)
        share = (processor_seconds() - before) / waited
    print(f"200,000 files: writing them {making:.1f} s, measuring them {measured - bare:.2f} s")
    print(f"  {(measured - bare) / making:.3f} times; {share:.1%} of a core while a command runs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        harness_calls(Path(temporary))
        warm_workspace(Path(temporary))
        disk_limit(Path(temporary))
