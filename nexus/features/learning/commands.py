"""The commands by which the team improves."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nexus.cli.commands.options import Base, Config, Id, Json, Repo, Tenant

_PANEL = "Improve"

app = typer.Typer()
library_app = typer.Typer(
    name="library",
    help="Keep the agents' prompts, skills and scripts in git.",
    no_args_is_help=True,
)
lessons_app = typer.Typer(
    name="lessons", help="Learn from what happened on a repository.", no_args_is_help=True
)
bench_app = typer.Typer(name="bench")
schedule_app = typer.Typer(name="schedule", help="Start work by the clock.", no_args_is_help=True)
for _group in library_app, lessons_app, bench_app, schedule_app:
    app.add_typer(_group, rich_help_panel=_PANEL)

Name = Annotated[str, typer.Argument()]
OneTenant = Annotated[
    str, typer.Option("--tenant", metavar="NAME", help="Default: the only one, or this folder's.")
]
Suite = Annotated[str, typer.Option(metavar="NAME", help="Default: `learning.suite`.")]
Folder = Annotated[Path, typer.Argument(metavar="FOLDER")]


@library_app.command("init")
def library_init() -> None:
    """Begin your own, from the shipped one."""
    from nexus.features.learning.library import cli

    cli.init()


@library_app.command("status")
def library_status(json: Json = False) -> int:
    """Say which commit is in force, and what is not."""
    from nexus.features.learning.library import cli

    return cli.print_status(json)


@library_app.command("diff")
def library_diff(
    old: Annotated[str, typer.Argument(help="Default: the shipped version last merged.")] = "",
    new: Annotated[str, typer.Argument(help="Default: the files as they are.")] = "",
) -> None:
    """Print your edits."""
    from nexus.features.learning.library import cli

    cli.print_diff(old, new)


@library_app.command("update")
def library_update() -> int:
    """Merge in the version that this OpenFlows ships."""
    from nexus.features.learning.library import cli

    return cli.update()


@library_app.command("revert")
def library_revert(commit: Annotated[str, typer.Argument(help="Default: the latest.")] = "") -> int:
    """Undo one commit, with a new one."""
    from nexus.features.learning.library import cli

    return cli.revert(commit)


@library_app.command("lint")
def library_lint(
    folder: Annotated[
        Path | None, typer.Argument(help="Default: yours, or the shipped one.")
    ] = None,
    json: Json = False,
) -> int:
    """Check the files as they are."""
    from nexus.features.learning.library import cli

    return cli.lint_files(folder, json)


@library_app.command("shelf")
def library_shelf(tenant: OneTenant = "", json: Json = False) -> None:
    """List the unreviewed scripts that a tenant's agents have saved."""
    from nexus.features.learning.library import cli

    cli.list_scripts(tenant, json)


@library_app.command("unshelve")
def library_unshelve(script: Name, tenant: OneTenant = "") -> None:
    """Delete one of those scripts."""
    from nexus.features.learning.library import cli

    cli.delete_script(tenant, script)


@lessons_app.command("list")
def lessons_list(tenant: Tenant = "", json: Json = False) -> None:
    """List them, and say which reach the prompts."""
    from nexus.features.learning.lessons import cli as lessons

    lessons.list_all(tenant, json)


@lessons_app.command("propose")
def lessons_propose(
    tickets: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Default: all since the last one.")
    ] = None,
    tenant: OneTenant = "",
    json: Json = False,
) -> int:
    """Hold a retrospective now."""
    from nexus.features.learning.lessons import cli as lessons

    return lessons.propose(tickets or [], tenant, json)


@lessons_app.command("retire")
def lessons_retire(lesson: Id) -> None:
    """Keep an accepted one out of all later prompts."""
    from nexus.features.learning.lessons import cli as lessons

    lessons.retire(lesson)


@bench_app.callback(invoke_without_command=True)
def bench(
    context: typer.Context,
    suite: Suite = "",
    runs: Annotated[int, typer.Option(metavar="N", min=1, max=30, help="How many times.")] = 1,
    json: Json = False,
) -> int:
    """Run a standing suite, and grade it by hidden tests."""
    if context.invoked_subcommand:
        if suite or runs != 1 or json:
            raise typer.BadParameter(f"Put options after `{context.invoked_subcommand}`.")
        return 0
    from nexus.features.learning.benchmark import cli as benching

    return benching.run_benchmark(suite, runs, json)


@bench_app.command("history")
def bench_history(
    suite: Annotated[str, typer.Option(metavar="NAME", help="Default: all.")] = "",
    json: Json = False,
) -> None:
    """Chart the runs."""
    from nexus.features.learning.benchmark import cli as benching

    benching.print_history(suite, json)


@bench_app.command("compare")
def bench_compare(
    before: Annotated[str, typer.Argument(help="A run. It stands for all that are like it.")] = "",
    after: Annotated[str, typer.Argument(help="Default: the latest.")] = "",
    json: Json = False,
) -> None:
    """Give the difference between two libraries or models, with its uncertainty."""
    from nexus.features.learning.benchmark import cli as benching

    benching.print_comparison(before, after, json)


@bench_app.command("add")
def bench_add(folder: Folder) -> None:
    """Store the suite in this folder, in place of any of that name."""
    from nexus.features.learning.benchmark import cli as suites

    suites.add_suite(folder)


@bench_app.command("derive")
def bench_derive(
    folder: Folder,
    repo: Repo = ".",
    cases: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="At most.")] = 10,
    base: Base = "",
    config: Config = None,
) -> None:
    """Write a suite into a new folder, from a repository's past commits."""
    from nexus.features.learning.benchmark import cli as suites

    suites.derive_suite(folder, repo, cases, base, config)


@schedule_app.command("add")
def schedule_add(
    name: Name,
    cron: Annotated[str, typer.Option(metavar="EXPRESSION", help="Such as '0 3 * * MON'.")],
    zone: Annotated[str, typer.Option(metavar="NAME", help="Such as Europe/Berlin.")] = "UTC",
    task: Annotated[str, typer.Option(metavar="TEXT", help="Start this ticket.")] = "",
    retrospective: Annotated[bool, typer.Option("--retrospective", help="Or look back.")] = False,
    bench: Annotated[str, typer.Option(metavar="SUITE", help="Or run this suite.")] = "",
    tenant: OneTenant = "",
) -> None:
    """Add one for `serve` to keep, in place of any of that name."""
    from nexus.features.learning import schedules_cli

    schedules_cli.add(
        name, cron, zone, schedules_cli.ScheduledAction(task, retrospective, bench), tenant
    )


@schedule_app.command("list")
def schedule_list(json: Json = False) -> None:
    """List them, each with its next time."""
    from nexus.features.learning import schedules_cli

    schedules_cli.list_all(json)


@schedule_app.command("remove")
def schedule_remove(name: Name, tenant: Tenant = "") -> None:
    """Remove one. What it has started goes on."""
    from nexus.features.learning import schedules_cli

    schedules_cli.remove(name, tenant)


class StatsDimension(StrEnum):
    role = "role"
    model = "model"
    tenant = "tenant"
    size = "size"


@app.command(rich_help_panel=_PANEL)
def stats(
    by: Annotated[
        list[StatsDimension] | None,
        typer.Option(help="Repeat it to cross them. Default: each by itself."),
    ] = None,
    tenant: Tenant = "",
    days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=36_500, help="Only the latest.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
) -> None:
    """Count first-round approvals, cost, and what people overturned."""
    from nexus.features.learning import stats_cli

    stats_cli.print_stats([each.value for each in by or []], tenant, days, csv, json)
