"""`bench add` and `bench derive`."""

import shlex
import signal
from functools import partial
from itertools import islice
from pathlib import Path

import tomli_w

from harness.errors import BadInput
from harness.hosts.local import LocalHost
from harness.hosts.locate import default_branch, locate
from harness.records.config import CONFIG_FILE, read_stand_in
from harness.records.documents import decode
from harness.records.registry import load_registry
from harness.text import count, slug
from harness.workspaces.clones import Clones
from harness.workspaces.providers.catalog import provider_for
from nexus.bench import deriving
from nexus.bench.suites import STANDARD, SUITE_FILE, read_suite
from nexus.cli import opening, terminal
from nexus.engine.start import open_platform
from nexus.library.adoption import bind_library


def add(folder: Path) -> None:
    settings = opening.settings()
    suite = read_suite(folder, settings)
    if suite.name == STANDARD:
        raise BadInput(f"{folder / SUITE_FILE}: `{STANDARD}` is the shipped suite's name.")
    with open_platform(settings) as platform:
        platform.store.suites(bind_library(platform).name).put(suite.name, suite)
    budget = sum(case.usd for case in suite.cases)
    terminal.say(
        f"`{suite.name}` has {count(len(suite.cases), 'case')}, and a budget of ${budget:.2f} a "
        f"run. Next: openflows bench --suite {suite.name}"
    )


def derive(folder: Path, repo: str, most: int, base: str, config: Path | None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings, root, stand_in = opening.settings(), locate(repo), read_stand_in(config)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use. Name a new folder.")
    if folder.resolve().is_relative_to(root):
        raise BadInput(f"{folder} is inside the repository, where agents could come to read it.")
    registry, host = load_registry(settings), LocalHost(settings, str(root))
    tip = host.fetch(base or default_branch(root))
    stand_in = stand_in or decode(host.mirror.read(tip, CONFIG_FILE) or b"", CONFIG_FILE)
    provider_for(settings, registry.workspace).check(registry.workspace.mounts)
    clones = Clones(settings, registry.workspace, host.mirror, tools=registry.tools)
    tell = partial(terminal.say, stderr=True)
    cases = list(islice(deriving.derive(clones, tip, stand_in, tell), most))
    if not cases:
        raise BadInput(
            f"None of the latest {deriving.MOST_COMMITS} commits changes code and a test that "
            f"needs it, within {deriving.MOST_LINES} lines."
        )
    listed = {"version": 1, "name": slug(folder.resolve().name, 60) or "derived", "tickets": cases}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SUITE_FILE).write_bytes(tomli_w.dumps(listed, multiline_strings=True).encode())
    if stand_in:
        (folder / CONFIG_FILE).write_bytes(stand_in.encode())
    terminal.say(
        f"{folder / SUITE_FILE} has {count(len(cases), 'case')}. Each task is a commit's message: "
        "make it name what the hidden tests call, and give no answer away.\n"
        f"Next: openflows bench add {shlex.quote(str(folder))}"
    )
