"""`bench` and its subcommands."""

import shlex
import signal
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

import tomli_w
import typer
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
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import clean_up, run_tickets
from nexus.cli.main import INTERRUPTED
from nexus.cli.options import Base, Config, Json, Repo
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.learning.benchmark import commit_cases, comparison, suite_loader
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
from nexus.features.learning.benchmark.suite_loader import STANDARD_SUITE, SUITE_FILE
from nexus.features.learning.library.active_version import bind_library

_BAR_WIDTH = 20


Folder = Annotated[Path, typer.Argument(metavar="FOLDER")]

bench_app = typer.Typer()


@bench_app.callback(invoke_without_command=True)
def bench(
    context: typer.Context,
    suite: Annotated[str, typer.Option(metavar="NAME", help="Default: `learning.suite`.")] = "",
    runs: Annotated[int, typer.Option(metavar="N", min=1, max=30, help="How many times.")] = 1,
    json: Json = False,
) -> int:
    if not context.invoked_subcommand:
        return _run_benchmark(suite, runs, json)
    if suite or runs != 1 or json:
        raise typer.BadParameter(f"Put options after `{context.invoked_subcommand}`.")
    return 0


def _run_benchmark(name: str, times: int, json: bool) -> int:
    """Runs that were cut short are finished first, and count towards `times`."""
    with open_engine(env.load_settings()) as engine:
        store, registry = engine.store, engine.registry
        suite = suite_loader.find_suite(store, engine.settings, name or registry.learning.suite)
        if not (cases := select_cases(suite, registry)):
            raise InputError("The suite has only goals, and `agents.sentinel.runtime` is `none`.")
        check_ready(engine)
        tenant, user = bind_library(engine).name, env.current_user()
        unfinished = (t for t in store.tickets.open(tenant) if t.flow == BENCH and not t.lineage)
        runs = [ticket for ticket in unfinished if BenchmarkRun.of(ticket).suite == suite.name]
        size = f"{pluralise(max(times, len(runs)), 'run')} of {pluralise(len(cases), 'case')}"
        note = " A goal needs judges, so it is left out." if len(cases) < len(suite.cases) else ""
        terminal.warn(f"{size}, with a budget of ${sum(c.usd for c in cases):.2f} a run.{note}")
        while len(runs) < times:
            new = draft_run(store, tenant, suite, store.tickets.next_id())
            runs.append(engine.apply(new, Submitted(), user))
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


@bench_app.command()
def history(
    suite: Annotated[str, typer.Option(metavar="NAME", help="Default: all.")] = "",
    json: Json = False,
) -> None:
    """Chart the runs."""
    with open_store(env.load_settings()) as store:
        runs = [run for run in list_scored_runs(store) if suite in ("", run.suite)]
    if json:
        return terminal.print_json({"runs": [run.model_dump() for run in runs]})
    for number, trend in enumerate(group_into_trends(runs)):
        kind = "scripted agents: no measure of any model" if trend[0].scripted else "real models"
        title = f"The {trend[0].suite} suite ({trend[0].setting.suite[:6]}), {kind}"
        terminal.console().print(Text(f"\n{title}" if number else title, style="bold"))
        headings = ["Run", "Day", "Library", "Solved", "", "False", "Cost", "Time", "Models"]
        terminal.print_table(headings, map(_format_history_row, trend))
    return None if runs else terminal.say("No run has been scored yet. Try `openflows bench`.")


def _format_history_row(run: BenchmarkReport) -> Sequence[str]:
    filled = round(run.score * _BAR_WIDTH)
    return (
        run.id,
        time.strftime("%Y-%m-%d", time.localtime(run.at)),
        f"{run.library[:7] or 'shipped'}{f' ({run.proposal})' if run.proposal else ''}",
        "█" * filled + "░" * (_BAR_WIDTH - filled),
        f"{run.solved}/{len(run.cases)}",
        str(run.false_approvals),
        f"${run.cost_usd:.2f}",
        f"{run.seconds:.0f} s",
        format_models(run.models),
    )


@bench_app.command()
def compare(
    before: Annotated[str, typer.Argument(help="A run. It stands for all that are like it.")] = "",
    after: Annotated[str, typer.Argument(help="Default: the latest.")] = "",
    json: Json = False,
) -> None:
    """Give the difference between two libraries or models, with its uncertainty."""
    with open_store(env.load_settings()) as store:
        runs = list_scored_runs(store)
        if not runs:
            raise InputError("No run has been scored yet. Try `openflows bench --runs 3`.")
        new = _find_run(store, runs, after) if after else runs[-1]
        old = _find_run(store, runs, before) if before else _find_previous_run(runs, new)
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
    if run := next((run for run in runs if run.id == ticket.id), None):
        return run
    raise InputError(f"{ticket.id} is no run that was scored. See `openflows bench history`.")


def _find_previous_run(runs: Sequence[BenchmarkReport], new: BenchmarkReport) -> BenchmarkReport:
    [trend] = (trend for trend in group_into_trends(runs) if new in trend)
    if run := next((run for run in reversed(trend) if run.series != new.series), None):
        return run
    raise InputError(
        f"Every run that {new.id} could be compared with has the same library and models. "
        "Change one of them, and run `openflows bench --runs 3`."
    )


@bench_app.command()
def add(folder: Folder) -> None:
    """Store the suite in this folder, in place of any of that name."""
    settings = env.load_settings()
    suite = suite_loader.read_suite(folder, settings)
    if suite.name == STANDARD_SUITE:
        raise InputError(f"{folder / SUITE_FILE}: `{STANDARD_SUITE}` is the shipped suite's name.")
    with open_engine(settings) as engine:
        engine.store.suites(bind_library(engine).name).put(suite.name, suite)
    budget = sum(case.usd for case in suite.cases)
    size = f"{pluralise(len(suite.cases), 'case')}, and a budget of ${budget:.2f} a run"
    terminal.say(f"`{suite.name}` has {size}. Next: openflows bench --suite {suite.name}")


@bench_app.command()
def derive(
    folder: Folder,
    repo: Repo = ".",
    cases: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="At most.")] = 10,
    base: Base = "",
    config: Config = None,
) -> None:
    """Write a suite into a new folder, from a repository's past commits."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings, root = env.load_settings(), find_repo_root(repo)
    fallback = read_fallback_config(config)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new folder.")
    if folder.resolve().is_relative_to(root):
        raise InputError(f"{folder} is inside the repository, where agents could come to read it.")
    registry, host = load_registry(settings), LocalCodeHost(settings, str(root))
    tip = host.fetch(base or find_default_branch(root))
    fallback = fallback or decode_text(host.mirror.read(tip, CONFIG_FILE) or b"", CONFIG_FILE)
    create_provider(settings, registry.workspace).check(registry.workspace.mounts)
    clones = WorkspaceCloneFactory(settings, registry.workspace, host.mirror, tools=registry.tools)
    found = list(islice(commit_cases.derive_cases(clones, tip, fallback, terminal.warn), cases))
    if not found:
        raise InputError(
            f"None of the latest {commit_cases.MAX_COMMITS} commits changes code and a test that "
            f"needs it, within {commit_cases.MAX_LINES} lines."
        )
    name = slugify(folder.resolve().name, 60) or "derived"
    listed = {"version": 1, "name": name, "tickets": found}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SUITE_FILE).write_bytes(tomli_w.dumps(listed, multiline_strings=True).encode())
    if fallback:
        (folder / CONFIG_FILE).write_bytes(fallback.encode())
    terminal.say(
        f"{folder / SUITE_FILE} has {pluralise(len(found), 'case')}. Each task is a commit's "
        "message: make it name what the hidden tests call, and give no answer away.\n"
        f"Next: openflows bench add {shlex.quote(str(folder))}"
    )
