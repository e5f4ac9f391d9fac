"""`library`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.base.text import format_list, one_line, pluralise, reveal_invisible
from harness.prompts.snapshot import PromptLibrarySnapshot, list_files, shipped_prompts
from harness.runner.engine import Engine
from nexus.cli import env, terminal
from nexus.cli.options import Json, Name, OneTenant
from nexus.daemon.startup import open_engine
from nexus.feature import get_catalog
from nexus.features.learning.library import active_version
from nexus.features.learning.library.lint import lint_library
from nexus.features.learning.library.lint_problems import LintProblem
from nexus.features.learning.library.promotions import find_proven
from nexus.features.learning.library.repository import LibraryRepository
from nexus.intake.tenants import resolve_tenant

library_app = typer.Typer(no_args_is_help=True)


@library_app.command()
def init() -> None:
    """Begin your own, from the shipped one."""
    with open_engine(env.load_settings()) as engine:
        tenant, library = active_version.bind_library(engine), LibraryRepository(engine.settings)
        if not (existed := library.exists):
            library.create()
        _ = library.tip  # raises if it has no main branch
        terminal.say(f"Your library is {'already ' if existed else ''}in {library.folder}.")
        _activate_and_report(engine)
    terminal.say(
        "Commit to it, and new tickets get that commit once it passes lint. Or have it changed "
        f"for you: openflows submit --tenant {tenant.name} --task TEXT"
    )


@library_app.command()
def status(json: Json = False) -> int:
    """Say which commit is in force, and what is not."""
    with open_engine(env.load_settings()) as engine:
        store, library = engine.store, LibraryRepository(engine.settings)
        tenant = active_version.find_library_tenant(store)
        is_here = bool(tenant and tenant.host == engine.settings.host and library.exists)
        if is_here:
            active_version.bind_library(engine)
            active_version.activate_latest(engine)
        commit, refused, problems = store.library.status()
        found = {
            "path": tenant.path if tenant and (is_here or commit) else None,
            "commit": commit or None,
            "refused": refused or None,
            "problems": problems.splitlines(),
            "edited": (edited := library.list_edited() if is_here else []),
            "uncommitted": (uncommitted := library.list_uncommitted() if is_here else []),
            "update_available": (is_behind := is_here and library.is_behind()),
        }
    if json:
        terminal.print_json(found)
        return int(bool(refused))
    if not commit:
        terminal.say("The shipped library is in force.")
    else:
        subject = library.read_subject(commit) if is_here else ""
        terminal.say(f"In force: {commit[:10]} {subject}".strip())
    if tenant and found["path"]:
        terminal.say(f"Yours is in {tenant.path}{f', on {tenant.host}' if tenant.host else ''}.")
    else:
        terminal.say(
            "Run `openflows library init` to have one of your own, or to take one up here."
        )
    if is_here:
        terminal.say(f"It differs from the shipped one in: {format_list(edited, 20) or 'nothing'}.")
    if uncommitted:
        terminal.say(f"Not committed, and so not in force: {format_list(uncommitted, 20)}.")
    if is_behind:
        terminal.say("This OpenFlows ships another version. Next: openflows library update")
    terminal.print_section(f"{refused[:10]} is refused", problems)
    return int(bool(refused))


@library_app.command()
def diff(
    old: Annotated[str, typer.Argument(help="Default: the shipped version last merged.")] = "",
    new: Annotated[str, typer.Argument(help="Default: the files as they are.")] = "",
) -> None:
    """Print your edits."""
    if patch := LibraryRepository(env.load_settings()).diff(old, new):
        terminal.say(reveal_invisible(patch).removesuffix("\n"))
    else:
        terminal.warn("There is no difference.")


@library_app.command()
def update() -> int:
    """Merge in the version that this OpenFlows ships."""
    with open_engine(env.load_settings()) as engine:
        library = LibraryRepository(engine.settings)
        _ = library.tip
        active_version.bind_library(engine)
        was_behind = library.update(engine.catalog)
        terminal.say("The shipped version is merged in." if was_behind else "It is up to date.")
        return _activate_and_report(engine)


@library_app.command()
def revert(commit: Annotated[str, typer.Argument(help="Default: the latest.")] = "") -> int:
    """Undo one commit, with a new one."""
    with open_engine(env.load_settings()) as engine:
        library = LibraryRepository(engine.settings)
        _ = library.tip
        active_version.bind_library(engine)
        undone = library.revert(commit, env.current_user())
        terminal.say(f"Reverted {undone[:10]} {library.read_subject(undone)}")
        return _activate_and_report(engine)


def _activate_and_report(engine: Engine) -> int:
    active_version.activate_latest(engine)
    error, commit = (
        active_version.describe_rejection(engine.store),
        engine.store.library.status().commit,
    )
    terminal.say(error or f"{commit[:10]} is in force for new tickets.", stderr=bool(error))
    return int(bool(error))


@library_app.command()
def lint(
    folder: Annotated[
        Path | None, typer.Argument(help="Default: yours, or the shipped one.")
    ] = None,
    json: Json = False,
) -> int:
    """Check the files as they are."""
    library = LibraryRepository(env.load_settings())
    if folder and not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    what = str(folder or library.folder) if folder or library.exists else "The shipped library"
    try:
        if folder:
            snapshot = PromptLibrarySnapshot.from_folder(folder, list_files(folder))
        else:
            snapshot = library.read_working_files() if library.exists else shipped_prompts()
        problems = lint_library(snapshot, get_catalog())
    except InputError as error:
        problems = [LintProblem(code="unreadable", message=str(error), path=".")]
    if json:
        terminal.print_json({"findings": [problem.model_dump() for problem in problems]})
    else:
        for problem in problems:
            terminal.say(f"{problem} ({problem.code})")
        count = pluralise(len(problems), "problem") if problems else "no problem"
        terminal.say(f"{what} has {count}.")
    return int(bool(problems))


@library_app.command()
def shelf(tenant: OneTenant = "", json: Json = False) -> None:
    """List the unreviewed scripts that a tenant's agents have saved."""
    with open_engine(env.load_settings()) as engine:
        tenant = resolve_tenant(engine.store, engine.settings, tenant).name
        table, uses = engine.store.scripts(tenant), engine.registry.learning.script_uses
        scripts, has_a_library = table.all(), bool(engine.store.library.status().commit)
    if json:
        return terminal.print_json({"scripts": [script.model_dump() for script in scripts]})
    if not scripts:
        return terminal.say(f"{tenant}'s shelf is empty.")
    rows = (
        (s.name, s.saved_by.partition(":")[0], str(len(s.used_by)), s.promotion, s.description)
        for s in scripts
    )
    terminal.print_table(["Script", "Saved by", "Uses", "Promotion", "Description"], rows)
    if not has_a_library and find_proven(scripts, uses):
        terminal.say("\nWith a library, the most used would be promoted: openflows library init")
    return None


@library_app.command()
def unshelve(script: Name, tenant: OneTenant = "") -> None:
    """Delete one of those scripts."""
    with open_engine(env.load_settings()) as engine:
        tenant = resolve_tenant(engine.store, engine.settings, tenant).name
        table, script = engine.store.scripts(tenant), one_line(script, 100)
        if not (named := [each for each in table.all() if each.name == script]):
            raise InputError(f"{tenant}'s shelf has no script `{script}`.")
        for each in named:
            table.put(each.key, None)
    terminal.say(f"`{script}` is off {tenant}'s shelf.")
