"""Run the real `openflows` in a throwaway folder, against a scripted model."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list
from harness.git.command import Git
from harness.tools.installers import select_registry_env
from nexus.cli import env, terminal
from nexus.demo.scripted_model import ModelScript, ScriptedModel

DEMO_FOLDER = Path(__file__).parent
_OPENFLOWS = (sys.executable, "-P", "-m", "nexus.app")
# Each package, and the programs of which any one will do.
_PACKAGES = {
    "git": ["git"],
    "redis-server": ["redis-server", "valkey-server"],
    "bubblewrap": ["bwrap"],
}


@dataclass(frozen=True)
class DemoRunner:
    repository: Path  # with no commit yet
    environment: dict[str, str]
    as_json: bool

    @property
    def json_flag(self) -> list[str]:
        return ["--json"] if self.as_json else []

    def inbox(self) -> list[dict[str, Any]]:
        printed = subprocess.check_output([*_OPENFLOWS, "inbox", "--json"], env=self.environment)
        return list(json.loads(printed)["tickets"])

    def run(self, *words: str, aside: bool = False) -> int:
        """Run a command. With `aside`, its output stays out of the demo's JSON."""
        terminal.say(f"\n$ {shlex.join(['openflows', *words])}", stderr=self.as_json)
        argv, out = [*_OPENFLOWS, *words], sys.stderr if aside and self.as_json else None
        with subprocess.Popen(
            argv, stdout=out, cwd=self.repository, env=self.environment
        ) as process:
            try:
                return process.wait()
            except KeyboardInterrupt:
                process.wait()  # it heard the same Ctrl-C, and is stopping its Redis
                return 128 + signal.SIGINT


def load_replies(file: str) -> dict[str, list[str]]:
    return tomllib.loads((DEMO_FOLDER / file).read_text())


@contextmanager
def open_demo(
    name: str, script: ModelScript, as_json: bool, also: Sequence[str] = ()
) -> Iterator[DemoRunner]:
    """`also` names further programs that it needs, each from the package of that name."""
    env.load_settings()
    _require_packages(_PACKAGES | {program: [program] for program in also})
    model = ScriptedModel(script)
    with tempfile.TemporaryDirectory(prefix="openflows-demo-") as scratch, model.running():
        repository = Path(scratch, name)
        repository.mkdir()
        Git(repository, isolated=True)("init", "--quiet", "--initial-branch=trunk")
        yield DemoRunner(repository, _build_environment(Path(scratch), model.url), as_json)


def _require_packages(packages: dict[str, list[str]]) -> None:
    """Name all that are missing at once. The product would name one in each run."""
    if missing := [name for name, any_of in packages.items() if not any(map(shutil.which, any_of))]:
        command = f"sudo apt-get install {' '.join(missing)}"
        raise NeedsOperatorError(f"This demo needs {format_list(missing)}. Run `{command}`.")


def _build_environment(folder: Path, model_url: str) -> dict[str, str]:
    """Return an environment without the user's own state, registry or keys."""
    agent = Path(shutil.copy(DEMO_FOLDER / "agent.py", folder))
    agent.chmod(0o644)
    python = Path(sys.executable).resolve()
    role = {"runtime": "command", "command": [str(python), "-I", str(agent)], "model": "scripted"}
    registry = {
        "agents": {"forge": role, "sentinel": role},
        "workspace": {"mounts": [str(agent), str(python.parent.parent)]},
        "prices": {"scripted": {"input": 0, "output": 0}},
    }
    (folder / "registry.json").write_text(json.dumps(registry))
    kept = ("PATH", "HOME", "LANG", "TERM", "TZ", "NO_COLOR", "PYTHONPATH")
    own = {name: os.environ[name] for name in kept if name in os.environ}
    ours = {
        "OPENFLOWS_HOME": str(folder / "state"),
        "OPENFLOWS_REGISTRY": str(folder / "registry.json"),
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "scripted",
    }
    return own | select_registry_env(os.environ) | ours
