"""The `openflows` command's surface. Each command loads its code only when it is called."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.errors import OpenFlowsError
from nexus.cli import learning
from nexus.cli.options import (
    Anywhere,
    Base,
    Budget,
    Config,
    GateTicket,
    Id,
    Json,
    MergeItsPr,
    Notes,
    Phase,
    Repo,
    Tasks,
    Tenant,
    Workers,
)

app = typer.Typer(
    help="Coding agents that turn tickets into merged changes, on evidence that they cannot fake.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
tenant_app = typer.Typer(help="Bind repositories.", no_args_is_help=True)
token_app = typer.Typer(help="Say who may use the board and its API.", no_args_is_help=True)
gate_app = typer.Typer(help="Decide one gate by name.", no_args_is_help=True)

WORK, INSPECT, DECIDE, LEARN, OPERATE = "Work", "Inspect", "Decide", "Improve", "Set up and operate"


@app.command(rich_help_panel=WORK)
def run(
    repo: Anywhere = ".",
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
    from nexus.cli import working

    return working.run(working.Request(repo, task or [], issue or [], merge, base, config), json)


@app.command(rich_help_panel=WORK)
def build(
    goal: Annotated[str, typer.Argument(help="The product, titled by its first line.")],
    repo: Anywhere = ".",
    auto: Annotated[bool, typer.Option("--auto", help="Do not ask about the plan.")] = False,
    ui: Annotated[bool, typer.Option("--ui", help="Start from the design system.")] = False,
    budget: Budget = None,
    merge: MergeItsPr = False,
    base: Base = "",
    json: Json = False,
) -> int:
    """Have a whole product planned, built, run and judged."""
    from nexus.cli import building

    return building.build(building.Request(goal, repo, budget, merge, json), base, auto, ui)


@app.command(rich_help_panel=WORK)
def tweak(
    change: Annotated[str, typer.Argument(help="What should be different.")],
    repo: Anywhere = ".",
    goal: Annotated[str, typer.Option(metavar="ID", help="Default: the latest delivered.")] = "",
    budget: Budget = None,
    merge: MergeItsPr = False,
    json: Json = False,
) -> int:
    """Change a delivered product, within 45 minutes."""
    from nexus.cli import building

    return building.tweak(building.Request(change, repo, budget, merge, json), goal)


@app.command(rich_help_panel=WORK)
def discover(
    idea: Annotated[str, typer.Argument(help="Without one, it goes on where it was.")] = "",
    repo: Anywhere = ".",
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
    from nexus.cli import discovering, opening
    from nexus.engine import discoveries, intake

    task = intake.parse_task(idea, "The idea") if idea else None
    sources = discoveries.read_sources(evidence or [])
    brought = discoveries.Brought(
        opening.person(), task, sources, level, mode, revisit, budget, merge
    )
    return discovering.discover(repo, base, brought, json)


@app.command(rich_help_panel=WORK)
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
    from nexus.cli import reviewing

    request = reviewing.Request(
        repo, base, head, pr, post, contract, config, mount or [], not no_model, full
    )
    return reviewing.review(request, "json" if json else format)


@app.command(rich_help_panel=WORK)
def submit(
    task: Tasks = None,
    repo: Anywhere = "",
    tenant: Tenant = "",
    base: Base = "",
    json: Json = False,
) -> None:
    """Queue tickets for `serve`, or for a later `run`."""
    from nexus.cli import working

    working.submit(repo, tenant, task or [], base, json)


@app.command(rich_help_panel=WORK)
def demo(
    what: Annotated[Literal["ticket", "goal", "discovery"], typer.Argument()] = "ticket",
    json: Json = False,
) -> int:
    """Watch the whole job on a bundled sample. Needs no key."""
    from nexus.demo import discovery, goal, ticket

    demos = {
        "ticket": ticket.demonstrate,
        "goal": goal.demonstrate,
        "discovery": discovery.demonstrate,
    }
    return demos[what](json)


@app.command(rich_help_panel=INSPECT)
def status(tenant: Tenant = "", json: Json = False) -> None:
    """List the open tickets and the latest finished ones."""
    from nexus.cli import inspecting

    inspecting.status(tenant, json)


@app.command(rich_help_panel=INSPECT)
def inbox(json: Json = False) -> None:
    """List all that waits for a person."""
    from nexus.cli import inspecting

    inspecting.inbox(json)


@app.command(rich_help_panel=INSPECT)
def show(
    ticket: Id,
    prompts: Annotated[bool, typer.Option("--prompts", help="Add the exact prompts.")] = False,
    json: Json = False,
) -> None:
    """Show a ticket's contract, review and decisions."""
    from nexus.cli import showing

    showing.show(ticket, prompts, json)


@app.command(rich_help_panel=INSPECT)
def logs(
    ticket: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it stops.")] = False,
) -> None:
    """Print what a ticket's agents and checks did."""
    from nexus.cli import inspecting

    inspecting.logs(ticket, follow)


@app.command(rich_help_panel=INSPECT)
def journal(ticket: Id = "", json: Json = False) -> None:
    """Print a ticket's events, or the latest of all tickets."""
    from nexus.cli import inspecting

    inspecting.journal(ticket, json)


@app.command(rich_help_panel=DECIDE)
def approve(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    """Approve what a ticket is waiting on. An approved change is merged."""
    from nexus.cli import deciding

    return deciding.decide(ticket, "approve", notes, json)


@app.command(rich_help_panel=DECIDE)
def reject(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    """Send it back to FORGE, with notes on what to change."""
    from nexus.cli import deciding

    return deciding.decide(ticket, "reject", notes, json)


@app.command(rich_help_panel=DECIDE)
def answer(ticket: Id, text: Annotated[str, typer.Argument()], json: Json = False) -> int:
    """Answer a blocked ticket, and let it go on."""
    from nexus.cli import deciding

    return deciding.answer(ticket, text, json)


@app.command(rich_help_panel=DECIDE)
def retry(
    ticket: Id,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ignore cached results.")] = False,
    json: Json = False,
) -> int:
    """Let a blocked ticket go on, with new attempts and rounds."""
    from nexus.cli import deciding

    return deciding.retry(ticket, fresh, json)


@app.command(rich_help_panel=DECIDE)
def cancel(ticket: Id, json: Json = False) -> int:
    """End a ticket. Its branch stays."""
    from nexus.cli import deciding

    return deciding.cancel(ticket, json)


app.add_typer(gate_app, name="gate", rich_help_panel=DECIDE)


@gate_app.command("approve")
def gate_approve(ticket: GateTicket, phase: Phase, tenant: Tenant = "", notes: Notes = "") -> int:
    """Approve at this gate, if it is open."""
    from nexus.cli import deciding

    return deciding.decide(ticket, "approve", notes, False, tenant, phase)


@gate_app.command("reject")
def gate_reject(ticket: GateTicket, phase: Phase, tenant: Tenant = "", notes: Notes = "") -> int:
    """Reject at this gate, if it is open."""
    from nexus.cli import deciding

    return deciding.decide(ticket, "reject", notes, False, tenant, phase)


@gate_app.command("status")
def gate_status(ticket: GateTicket, phase: Phase, tenant: Tenant = "", json: Json = False) -> None:
    """Print where this gate stands."""
    from nexus.cli import deciding

    deciding.gate_status(ticket, tenant, phase, json)


for group in learning.GROUPS:
    app.add_typer(group, rich_help_panel=LEARN)
app.command(rich_help_panel=LEARN)(learning.stats)


@app.command(rich_help_panel=OPERATE)
def init(
    repo: Repo = ".",
    yes: Annotated[bool, typer.Option("--yes", help="Accept the mounts and hosts.")] = False,
) -> int:
    """Write openflows.toml, and try it in a sandbox."""
    from nexus.cli import initialising

    return initialising.init(repo, yes)


@app.command(rich_help_panel=OPERATE)
def doctor(json: Json = False) -> int:
    """Check the set-up, and name each fix."""
    from nexus.cli import doctor

    return doctor.examine(json)


@app.command(rich_help_panel=OPERATE, context_settings={"ignore_unknown_options": True})
def guard(command: Annotated[str, typer.Argument()]) -> int:
    """Ask whether FORGE's shell guard would allow a command. Runs nothing."""
    from forge_agent.guard.rules import broken_rule

    rule = broken_rule(command)
    print(rule or "Allowed.")
    return 1 if rule else 0


@app.command(rich_help_panel=OPERATE)
def serve(
    workers: Workers = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For the board. Default: 127.0.0.1:8040.")
    ] = "",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Answer to this name too. Repeatable.")
    ] = None,
    no_link: Annotated[
        bool, typer.Option("--no-link", help="Print no link that logs in, as for a service.")
    ] = False,
) -> None:
    """Keep NEXUS, its workers and the board up."""
    from nexus.cli import serving

    serving.serve(workers, listen, allow_host or [], not no_link)


@app.command(rich_help_panel=OPERATE)
def worker(
    workers: Workers = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this role; nexus merges. Repeatable."),
    ] = None,
    tenant: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this tenant. Repeatable.")
    ] = None,
) -> None:
    """Add workers to a running NEXUS, from any host."""
    from nexus.cli import serving

    serving.work(workers, role or None, tenant or [])


@app.command(rich_help_panel=OPERATE)
def pause() -> None:
    """Start no more steps. Running ones finish."""
    from nexus.cli import serving

    serving.set_paused(True)


@app.command(rich_help_panel=OPERATE)
def resume() -> None:
    """Start steps again."""
    from nexus.cli import serving

    serving.set_paused(False)


@app.command(rich_help_panel=OPERATE)
def export(
    tenant: Annotated[str, typer.Argument()],
    file: Annotated[Path, typer.Argument()],
    remove: Annotated[
        bool, typer.Option("--remove", help="Then delete it from this store, to move it.")
    ] = False,
) -> None:
    """Write a tenant and all its tickets to a file."""
    from nexus.cli import tenants

    tenants.export(tenant, file, remove)


@app.command("import", rich_help_panel=OPERATE)
def import_(file: Annotated[Path, typer.Argument()]) -> None:
    """Add the tenant that is in such a file."""
    from nexus.cli import tenants

    tenants.import_(file)


app.add_typer(tenant_app, name="tenant", rich_help_panel=OPERATE)


@tenant_app.command("add")
def tenant_add(
    repo: Annotated[str, typer.Argument(metavar="OWNER/REPO_OR_PATH")],
    name: Tenant = "",
    base: Base = "",
    config: Config = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Starts work. Default: openflows.")
    ] = None,
    fork: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO", help="Push agents' branches here.")
    ] = None,
    review_prs: Annotated[
        bool | None, typer.Option(help="Review other people's pull requests.", show_default=False)
    ] = None,
) -> None:
    """Bind a repository under a name, or change its settings."""
    from nexus.cli import tenants
    from nexus.engine.binding import Hosting

    tenants.add(repo, name, base, config, Hosting(label, fork, review_prs))


@tenant_app.command("list")
def tenant_list(json: Json = False) -> None:
    """List the bound repositories."""
    from nexus.cli import tenants

    tenants.list_all(json)


@tenant_app.command("remove")
def tenant_remove(name: Annotated[str, typer.Argument()]) -> None:
    """Unbind a repository that has no open ticket."""
    from nexus.cli import tenants

    tenants.remove(name)


app.add_typer(token_app, name="token", rich_help_panel=OPERATE)


@token_app.command("add")
def token_add(
    name: Annotated[str, typer.Argument(help="Recorded with its decisions. Default: you.")] = "",
    days: Annotated[
        int, typer.Option(metavar="N", min=1, max=3650, help="How long it lasts.")
    ] = 90,
    json: Json = False,
) -> None:
    """Make a token, and print a link that logs in with it."""
    from nexus.cli import tokens

    tokens.add(name, days, json)


@token_app.command("list")
def token_list(json: Json = False) -> None:
    """List who has one, and until when."""
    from nexus.cli import tokens

    tokens.list_all(json)


@token_app.command("remove")
def token_remove(name: Annotated[str, typer.Argument()]) -> None:
    """Take back all of this name's, which logs it out everywhere."""
    from nexus.cli import tokens

    tokens.remove(name)


def main() -> None:
    try:
        sys.exit(app(prog_name="openflows", standalone_mode=False))
    except typer.TyperException as error:
        if error.format_message():
            _complain(f"{error.format_message()} See `openflows --help`.")
        sys.exit(2)
    except OpenFlowsError as error:
        _complain(str(error))
        sys.exit(error.exit_status)
    except typer.Abort:
        sys.exit(130)
    except OSError as error:
        _complain(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(4)


def _complain(message: str) -> None:
    from harness.text import printable

    print(f"openflows: {printable(message)}", file=sys.stderr)


if __name__ == "__main__":
    main()
