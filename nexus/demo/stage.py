"""Where a demo plays: the real `openflows`, in a throwaway folder, with a scripted model."""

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

from harness.errors import Obstacle
from harness.git import Git
from harness.text import listing
from harness.tools.installers import way_to_registries
from nexus.cli import opening, terminal
from nexus.demo.scripted_model import Script, ScriptedModel

HERE = Path(__file__).parent
_OPENFLOWS = (sys.executable, "-P", "-m", "nexus.cli.main")
# Each package, and the programs of which any one will do.
_PACKAGES = {
    "git": ["git"],
    "redis-server": ["redis-server", "valkey-server"],
    "bubblewrap": ["bwrap"],
}


@dataclass(frozen=True)
class Stage:
    repository: Path  # with no commit yet
    environment: dict[str, str]
    as_json: bool

    def inbox(self) -> list[dict[str, Any]]:
        printed = subprocess.check_output([*_OPENFLOWS, "inbox", "--json"], env=self.environment)
        return list(json.loads(printed)["tickets"])

    def openflows(self, *words: str, aside: bool = False) -> int:
        """What is said `aside` is no part of the demo's JSON."""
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


def replies_in(file: str) -> dict[str, list[str]]:
    return tomllib.loads((HERE / file).read_text())


@contextmanager
def staged(name: str, script: Script, as_json: bool, also: Sequence[str] = ()) -> Iterator[Stage]:
    """It may `also` need programs, each from the package of its name."""
    opening.settings()
    _require(_PACKAGES | {program: [program] for program in also})
    model = ScriptedModel(script)
    with tempfile.TemporaryDirectory(prefix="openflows-demo-") as scratch, model.running():
        repository = Path(scratch, name)
        repository.mkdir()
        Git(repository, isolated=True)("init", "--quiet", "--initial-branch=trunk")
        yield Stage(repository, _environment(Path(scratch), model.url), as_json)


def _require(packages: dict[str, list[str]]) -> None:
    """All at once. The product would name one in each run, and a Redis URL that no demo uses."""
    if missing := [name for name, any_of in packages.items() if not any(map(shutil.which, any_of))]:
        raise Obstacle(
            f"This demo needs {listing(missing)}. Run `sudo apt-get install {' '.join(missing)}`."
        )


def _environment(folder: Path, model_url: str) -> dict[str, str]:
    """None of the person's own state, registry or keys."""
    agent = Path(shutil.copy(HERE / "agent.py", folder))
    agent.chmod(0o644)
    python = Path(sys.executable).resolve()
    role = {"runtime": "command", "command": [str(python), "-I", str(agent)], "model": "scripted"}
    registry = {
        "agents": {"forge": role, "sentinel": role},
        "workspace": {"mounts": [str(agent), str(python.parent.parent)]},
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
    return own | way_to_registries(os.environ) | ours
