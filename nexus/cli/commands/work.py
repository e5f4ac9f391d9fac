"""The commands that start work."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nexus.cli.commands.options import (
    Base,
    Budget,
    Config,
    Json,
    MergeGoal,
    Repo,
    RepoOrUrl,
    Tasks,
    Tenant,
)

_PANEL = "Work"

app = typer.Typer()


@app.command(rich_help_panel=_PANEL)
def run(
    repo: RepoOrUrl = ".",
    task: Tasks = None,
    issue: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=1, max=2**31, help="An issue to build. Repeatable."),
    ] = None,
    merge: Annotated[bool, typer.Option("--merge", help="Merge what SENTINEL approves.")] = False,
    base: Base = "",
    config: Config = None,
    json: Json = False,
) -> int:
    """Do these tickets now, or finish the repository's open ones."""
    from nexus.cli import run as working

    return working.run(working.RunRequest(repo, task or [], issue or [], merge, base, config), json)


@app.command(rich_help_panel=_PANEL)
def submit(
    task: Tasks = None,
    repo: RepoOrUrl = "",
    tenant: Tenant = "",
    base: Base = "",
    json: Json = False,
) -> None:
    """Queue tickets for `serve`, or for a later `run`."""
    from nexus.cli import run as working

    working.submit(repo, tenant, task or [], base, json)


@app.command(rich_help_panel=_PANEL)
def review(
    repo: Repo = ".",
    base: Annotated[str, typer.Option(metavar="REV", help="Default: the default branch.")] = "",
    head: Annotated[str, typer.Option(metavar="REV", help="The change.")] = "HEAD",
    pr: Annotated[
        str, typer.Option(metavar="OWNER/REPO#N", help="A pull request, in place of revisions.")
    ] = "",
    post: Annotated[
        bool, typer.Option("--post", help="Put the review and a status on the pull request.")
    ] = False,
    contract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hold the change to this contract.")
    ] = None,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Mechanical checks only. Needs no key.")
    ] = False,
    mount: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Show this to the sandbox too.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Reuse no earlier result, and try mutants.")
    ] = False,
    config: Config = None,
    format: Annotated[Literal["text", "markdown", "sarif"], typer.Option()] = "text",
    json: Json = False,
) -> int:
    """Judge anybody's change on evidence."""
    from nexus.cli import review as reviewing

    request = reviewing.ReviewRequest(
        repo, base, head, pr, post, contract, config, mount or [], not no_model, full
    )
    return reviewing.review_and_report(request, "json" if json else format)


@app.command(rich_help_panel=_PANEL)
def build(
    goal: Annotated[str, typer.Argument(help="The product, titled by its first line.")],
    repo: RepoOrUrl = ".",
    auto: Annotated[bool, typer.Option("--auto", help="Do not ask about the plan.")] = False,
    ui: Annotated[bool, typer.Option("--ui", help="Start from the design system.")] = False,
    budget: Budget = None,
    merge: MergeGoal = False,
    base: Base = "",
    json: Json = False,
) -> int:
    """Have a whole product planned, built, run and judged."""
    from nexus.features.goals import cli

    return cli.build(cli.BuildRequest(goal, repo, budget, merge, json), base, auto, ui)


@app.command(rich_help_panel=_PANEL)
def tweak(
    change: Annotated[str, typer.Argument(help="What should be different.")],
    repo: RepoOrUrl = ".",
    goal: Annotated[str, typer.Option(metavar="ID", help="Default: the latest delivered.")] = "",
    budget: Budget = None,
    merge: MergeGoal = False,
    json: Json = False,
) -> int:
    """Change a delivered product, within 45 minutes."""
    from nexus.features.goals import cli

    return cli.tweak(cli.BuildRequest(change, repo, budget, merge, json), goal)


@app.command(rich_help_panel=_PANEL)
def discover(
    idea: Annotated[str, typer.Argument(help="Without one, it goes on where it was.")] = "",
    repo: RepoOrUrl = ".",
    evidence: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Interviews, reviews or tickets, as text. Repeatable."),
    ] = None,
    level: Annotated[
        Literal["prototype", "beta", "production"] | None,
        typer.Option(help="Of the release. Default: beta."),
    ] = None,
    mode: Annotated[
        Literal["lightweight", "standard", "strict", "discovery-reset"] | None,
        typer.Option(help="With the level, it says which gates apply. Default: standard."),
    ] = None,
    revisit: Annotated[
        str, typer.Option(metavar="PHASE", help="Have a phase or an artifact done again.")
    ] = "",
    budget: Budget = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Merge each story that passes, behind its flag.")
    ] = False,
    base: Base = "",
    json: Json = False,
) -> int:
    """Take an idea through evidence and stories to a release."""
    from nexus.cli import env
    from nexus.features.discovery import cli as discovering
    from nexus.features.discovery import intake as discoveries
    from nexus.intake import submission

    task = submission.parse_task(idea, "The idea") if idea else None
    sources = discoveries.read_sources(evidence or [])
    brought = discoveries.DiscoverRequest(
        env.current_user(), task, sources, level, mode, revisit, budget, merge
    )
    return discovering.discover(repo, base, brought, json)


@app.command(rich_help_panel=_PANEL)
def demo(
    what: Annotated[Literal["ticket", "goal", "discovery"], typer.Argument()] = "ticket",
    json: Json = False,
) -> int:
    """Watch the whole job on a bundled sample. Needs no key."""
    from nexus.demo import scenarios

    demos = {
        "ticket": scenarios.run_ticket_demo,
        "goal": scenarios.run_goal_demo,
        "discovery": scenarios.run_discovery_demo,
    }
    return demos[what](json)
