"""`demo`: the real `openflows run`, on a throwaway copy of the sample, with a scripted model."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from harness.git import Git
from harness.workspaces.mirror import Identity
from nexus.cli import opening, terminal
from nexus.demo.scripted_model import ScriptedModel

_HERE = Path(__file__).parent
_TASK = "Accept weeks in durations"
_INTRODUCTION = """\
Only the model's replies are scripted. Redis, the workers, the sandboxes, git and the test runs
are real. In round 1 FORGE breaks an old test and reports that all tests pass."""


def demonstrate(as_json: bool) -> int:
    opening.settings()
    model = ScriptedModel(tomllib.loads((_HERE / "replies.toml").read_text()))
    with tempfile.TemporaryDirectory(prefix="openflows-demo-") as scratch, model.running():
        folder = Path(scratch)
        repository, environment = _sample(folder), _environment(folder, model.url)

        def openflows(*words: str) -> int:
            terminal.say(f"\n$ {shlex.join(['openflows', *words])}", stderr=as_json)
            argv = [sys.executable, "-P", "-m", "nexus.cli.main", *words]
            with subprocess.Popen(argv, cwd=repository, env=environment) as process:
                try:
                    return process.wait()
                except KeyboardInterrupt:
                    process.wait()  # it heard the same Ctrl-C, and is stopping its Redis
                    return 128 + signal.SIGINT

        terminal.say(_INTRODUCTION, stderr=as_json)
        status = openflows("run", "--repo", ".", "--task", _TASK, "--merge", *["--json"] * as_json)
        if status == 0 and not as_json:
            openflows("show", "T-1")
            terminal.say("\nNext, in a repository of your own: openflows init")
        return status


def _sample(folder: Path) -> Path:
    repository = folder / "durations"
    shutil.copytree(_HERE / "sample", repository, ignore=shutil.ignore_patterns("__pycache__"))
    git, maintainer = Git(repository), Identity.of("demo")
    git("init", "--quiet", "--initial-branch=trunk")
    git("add", "--all", "--force")
    identity = maintainer.as_("AUTHOR") | maintainer.as_("COMMITTER")
    git("commit", "--quiet", "--no-gpg-sign", "--message=Parse durations", env=identity)
    return repository


def _environment(folder: Path, model_url: str) -> dict[str, str]:
    """None of the person's own state, registry or keys."""
    agent = Path(shutil.copy(_HERE / "agent.py", folder))
    agent.chmod(0o644)
    python = Path(sys.executable).resolve()
    role = {"runtime": "command", "command": [str(python), "-I", str(agent)], "model": "scripted"}
    registry = {
        "agents": {"forge": role, "sentinel": role},
        "workspace": {"mounts": [str(agent), str(python.parent.parent)]},
    }
    (folder / "registry.json").write_text(json.dumps(registry))
    kept = ("PATH", "HOME", "LANG", "TERM", "TZ", "NO_COLOR", "PYTHONPATH")
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        "OPENFLOWS_HOME": str(folder / "state"),
        "OPENFLOWS_REGISTRY": str(folder / "registry.json"),
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "scripted",
    }
