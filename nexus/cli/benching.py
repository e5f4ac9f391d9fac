"""`bench`, `bench history` and `bench compare`."""

import time
from collections.abc import Sequence

from rich.text import Text

from harness.errors import InputError
from harness.records.events import Submitted
from harness.store.connection import open_store
from harness.store.shared import SharedStore
from harness.text import pluralise
from nexus.bench import comparing
from nexus.bench.cases import draft_run, select_cases
from nexus.bench.facts import BENCH, SCORED, BenchmarkRun
from nexus.bench.history import (
    BenchmarkReport,
    build_run_report,
    group_into_trends,
    list_scored_runs,
)
from nexus.bench.suites import find_suite
from nexus.cli import opening, summaries, terminal
from nexus.cli.foreground import INTERRUPTED, clean_up, run_tickets
from nexus.cli.runs import format_models, print_report
from nexus.engine.crews import check_ready
from nexus.engine.start import open_engine
from nexus.library.adoption import bind_library

_BAR_WIDTH = 20


def run_benchmark(name: str, times: int, json: bool) -> int:
    """Runs that were cut short are finished first, and count towards `times`."""
    with open_engine(opening.load_settings()) as platform:
        store, registry = platform.store, platform.registry
        suite = find_suite(store, platform.settings, name or registry.learning.suite)
        if not (cases := select_cases(suite, registry)):
            raise InputError("The suite has only goals, and `agents.sentinel.runtime` is `none`.")
        check_ready(platform)
        tenant, person = bind_library(platform).name, opening.current_user()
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
            runs.append(platform.apply(new, Submitted(), person))
        _, status = run_tickets(platform, runs, json)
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
        clean_up(platform, status)
        return status if status in (3, INTERRUPTED) else int(bool(others))


def print_history(suite: str, json: bool) -> None:
    with open_store(opening.load_settings()) as store:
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
    with open_store(opening.load_settings()) as store:
        runs = list_scored_runs(store)
        if not runs:
            raise InputError("No run has been scored yet. Try `openflows bench --runs 3`.")
        new = _find_run(store, runs, after) if after else runs[-1]
        old = _find_run(store, runs, before) if before else _previous_run(runs, new)
    if old.series == new.series:
        raise InputError(f"{old.id} and {new.id} are repeats: nothing differs between them.")
    found = comparing.compare(*([r for r in runs if r.series == one.series] for one in (old, new)))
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
