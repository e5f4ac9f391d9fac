"""`bench add` and `bench derive`."""

import shlex
import signal
from functools import partial
from itertools import islice
from pathlib import Path

import tomli_w

from harness.errors import InputError
from harness.hosts.local import LocalCodeHost
from harness.hosts.locate import find_default_branch, find_repo_root
from harness.records.config import CONFIG_FILE, read_fallback_config
from harness.records.documents import decode_text
from harness.records.registry import load_registry
from harness.text import pluralise, slugify
from harness.workspaces.clones import CloneFactory
from harness.workspaces.providers.catalog import create_provider
from nexus.bench import deriving
from nexus.bench.suites import STANDARD_SUITE, SUITE_FILE, read_suite
from nexus.cli import opening, terminal
from nexus.engine.start import open_engine
from nexus.library.adoption import bind_library


def add_suite(folder: Path) -> None:
    settings = opening.load_settings()
    suite = read_suite(folder, settings)
    if suite.name == STANDARD_SUITE:
        raise InputError(f"{folder / SUITE_FILE}: `{STANDARD_SUITE}` is the shipped suite's name.")
    with open_engine(settings) as platform:
        platform.store.suites(bind_library(platform).name).put(suite.name, suite)
    budget = sum(case.usd for case in suite.cases)
    terminal.say(
        f"`{suite.name}` has {pluralise(len(suite.cases), 'case')}, and a budget of ${budget:.2f} a "
        f"run. Next: openflows bench --suite {suite.name}"
    )


def derive_suite(folder: Path, repo: str, most: int, base: str, config: Path | None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings, root, stand_in = (
        opening.load_settings(),
        find_repo_root(repo),
        read_fallback_config(config),
    )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new folder.")
    if folder.resolve().is_relative_to(root):
        raise InputError(f"{folder} is inside the repository, where agents could come to read it.")
    registry, host = load_registry(settings), LocalCodeHost(settings, str(root))
    tip = host.fetch(base or find_default_branch(root))
    stand_in = stand_in or decode_text(host.mirror.read(tip, CONFIG_FILE) or b"", CONFIG_FILE)
    create_provider(settings, registry.workspace).check(registry.workspace.mounts)
    clones = CloneFactory(settings, registry.workspace, host.mirror, tools=registry.tools)
    tell = partial(terminal.say, stderr=True)
    cases = list(islice(deriving.derive_cases(clones, tip, stand_in, tell), most))
    if not cases:
        raise InputError(
            f"None of the latest {deriving.MAX_COMMITS} commits changes code and a test that "
            f"needs it, within {deriving.MAX_LINES} lines."
        )
    listed = {
        "version": 1,
        "name": slugify(folder.resolve().name, 60) or "derived",
        "tickets": cases,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SUITE_FILE).write_bytes(tomli_w.dumps(listed, multiline_strings=True).encode())
    if stand_in:
        (folder / CONFIG_FILE).write_bytes(stand_in.encode())
    terminal.say(
        f"{folder / SUITE_FILE} has {pluralise(len(cases), 'case')}. Each task is a commit's message: "
        "make it name what the hidden tests call, and give no answer away.\n"
        f"Next: openflows bench add {shlex.quote(str(folder))}"
    )
