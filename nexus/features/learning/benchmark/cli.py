"""`bench`, `bench history` and `bench compare`."""

import shlex
import signal
import time
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import tomli_w
from rich.text import Text

from harness.base.errors import InputError
from harness.base.text import pluralise, slugify
from harness.config.parsing import decode_text
from harness.config.registry import load_registry
from harness.config.repo_config import CONFIG_FILE, read_fallback_config
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.sandbox.providers.factory import create_provider
from harness.store.shared import SharedStore, open_store
from harness.tickets.events import Submitted
from harness.workspaces.clones import CloneFactory
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import INTERRUPTED, clean_up, run_tickets
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.learning.benchmark import commit_cases, comparison
from nexus.features.learning.benchmark.cases import draft_run, select_cases
from nexus.features.learning.benchmark.run_printer import format_models, print_report
from nexus.features.learning.benchmark.runs import (
    BENCH,
    SCORED,
    BenchmarkReport,
    BenchmarkRun,
    build_run_report,
    group_into_trends,
    list_scored_runs,
)
from nexus.features.learning.benchmark.suite_loader import (
    STANDARD_SUITE,
    SUITE_FILE,
    find_suite,
    read_suite,
)
from nexus.features.learning.library.active_version import bind_library

_BAR_WIDTH = 20


def run_benchmark(name: str, times: int, json: bool) -> int:
    """Runs that were cut short are finished first, and count towards `times`."""
    with open_engine(env.load_settings()) as engine:
        store, registry = engine.store, engine.registry
        suite = find_suite(store, engine.settings, name or registry.learning.suite)
        if not (cases := select_cases(suite, registry)):
            raise InputError("The suite has only goals, and `agents.sentinel.runtime` is `none`.")
        check_ready(engine)
        tenant, person = bind_library(engine).name, env.current_user()
        unfinished = (t for t in store.tickets.open(tenant) if t.flow == BENCH and not t.lineage)
        runs = [ticket for ticket in unfinished if BenchmarkRun.of(ticket).suite == suite.name]
        left_out = " A goal needs judges, so it is left out." * (len(cases) < len(suite.cases))
        terminal.say(
            f"{pluralise(max(times, len(runs)), 'run')} of {pluralise(len(cases), 'case')}, with a budget "
            f"of ${sum(case.usd for case in cases):.2f} a run.{left_out}",
            stderr=True,
        )
        while len(runs) < times:
            new = draft_run(store, tenant, suite, store.tickets.next_id())
            runs.append(engine.apply(new, Submitted(), person))
        _, status = run_tickets(engine, runs, json)
        runs = [store.tickets.get(ticket.id) for ticket in runs]
        reports = [report for t in runs if t.state == SCORED and (report := build_run_report(t))]
        others = [ticket for ticket in runs if ticket.state != SCORED]
        if json:
            unscored = [{"id": t.id, "state": t.state, "reason": t.reason} for t in others]
            terminal.print_json({"runs": [r.model_dump() for r in reports], "unscored": unscored})
        else:
            for report in reports:
                print_report(report)
            summaries.print_tickets(store, others, json=False)
        clean_up(engine, status)
        return status if status in (3, INTERRUPTED) else int(bool(others))


def print_history(suite: str, json: bool) -> None:
    with open_store(env.load_settings()) as store:
        runs = [run for run in list_scored_runs(store) if suite in ("", run.suite)]
    if json:
        return terminal.print_json({"runs": [run.model_dump() for run in runs]})
    for number, trend in enumerate(group_into_trends(runs)):
        kind = "scripted agents: no measure of any model" if trend[0].scripted else "real models"
        title = f"The {trend[0].suite} suite ({trend[0].setting.suite[:6]}), {kind}"
        terminal.console().print(Text("\n" * bool(number) + title, style="bold"))
        headings = ["Run", "Day", "Library", "Solved", "", "False", "Cost", "Time", "Models"]
        terminal.print_table(headings, map(_history_row, trend))
    return None if runs else terminal.say("No run has been scored yet. Try `openflows bench`.")


def _history_row(run: BenchmarkReport) -> Sequence[str]:
    filled = round(run.score * _BAR_WIDTH)
    return (
        run.id,
        time.strftime("%Y-%m-%d", time.localtime(run.at)),
        f"{run.library[:7] or 'shipped'}{f' ({run.proposal})' * bool(run.proposal)}",
        "█" * filled + "░" * (_BAR_WIDTH - filled),
        f"{run.solved}/{len(run.cases)}",
        str(run.false_approvals),
        f"${run.cost_usd:.2f}",
        f"{run.seconds:.0f} s",
        format_models(run.models),
    )


def print_comparison(before: str, after: str, json: bool) -> None:
    with open_store(env.load_settings()) as store:
        runs = list_scored_runs(store)
        if not runs:
            raise InputError("No run has been scored yet. Try `openflows bench --runs 3`.")
        new = _find_run(store, runs, after) if after else runs[-1]
        old = _find_run(store, runs, before) if before else _previous_run(runs, new)
    if old.series == new.series:
        raise InputError(f"{old.id} and {new.id} are repeats: nothing differs between them.")
    found = comparison.compare(*([r for r in runs if r.series == one.series] for one in (old, new)))
    if json:
        return terminal.print_json(found.model_dump())
    rows = (
        (
            *(name, side.library[:10] or "shipped", str(len(side.runs))),
            *(f"${side.cost_usd:.2f}", f"{side.seconds:.0f} s", format_models(side.models)),
        )
        for name, side in (("Before", found.before), ("After", found.after))
    )
    terminal.print_table(["", "Library", "Runs", "Cost a run", "Time a run", "Models"], rows)
    if (old.setting.content, old.models) == (new.setting.content, new.models):
        terminal.say("They differ in the release, or in the agents' other settings or limits.")
    return terminal.say("\n" + str(found).replace(". ", ".\n"))


def _find_run(store: SharedStore, runs: Sequence[BenchmarkReport], name: str) -> BenchmarkReport:
    ticket = store.tickets.get(name)
    for run in (run for run in runs if run.id == ticket.id):
        return run
    raise InputError(f"{ticket.id} is no run that was scored. See `openflows bench history`.")


def _previous_run(runs: Sequence[BenchmarkReport], new: BenchmarkReport) -> BenchmarkReport:
    [trend] = (trend for trend in group_into_trends(runs) if new in trend)
    for run in (run for run in reversed(trend) if run.series != new.series):
        return run
    raise InputError(
        f"Every run that {new.id} could be compared with has the same library and models. "
        "Change one of them, and run `openflows bench --runs 3`."
    )


# FOLDED: `bench add` and `bench derive`.
def add_suite(folder: Path) -> None:
    settings = env.load_settings()
    suite = read_suite(folder, settings)
    if suite.name == STANDARD_SUITE:
        raise InputError(f"{folder / SUITE_FILE}: `{STANDARD_SUITE}` is the shipped suite's name.")
    with open_engine(settings) as engine:
        engine.store.suites(bind_library(engine).name).put(suite.name, suite)
    budget = sum(case.usd for case in suite.cases)
    terminal.say(
        f"`{suite.name}` has {pluralise(len(suite.cases), 'case')}, and a budget of ${budget:.2f} a "
        f"run. Next: openflows bench --suite {suite.name}"
    )


def derive_suite(folder: Path, repo: str, most: int, base: str, config: Path | None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings, root, stand_in = (
        env.load_settings(),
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
    cases = list(islice(commit_cases.derive_cases(clones, tip, stand_in, tell), most))
    if not cases:
        raise InputError(
            f"None of the latest {commit_cases.MAX_COMMITS} commits changes code and a test that "
            f"needs it, within {commit_cases.MAX_LINES} lines."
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
