"""`review`: SENTINEL alone, on any two revisions of a repository or on a pull request."""

import os
import secrets
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from harness.base.errors import InputError, NeedsOperatorError, PlatformError
from harness.base.settings import Settings
from harness.changes.renames import find_current_url
from harness.checks.base_rules import load_repo_config
from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.config.parsing import read_text, validate_model
from harness.config.registry import Registry, WorkspacePolicy, load_registry
from harness.config.repo_config import CONFIG_FILE, read_fallback_config
from harness.contracts.contract import MAX_CONTRACT_BYTES, Contract, ContractKind, parse_contract
from harness.hosts.address import parse_pull
from harness.hosts.api import NotFoundOnHostError
from harness.hosts.factory import open_remote_host
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.hosts.protocol import CodeHost
from harness.hosts.work_tree import commit_work_tree
from harness.runtimes.catalog import check_agent
from harness.sandbox.providers.factory import create_provider
from harness.tickets.tenant import Tenant
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.cli import env, terminal
from nexus.cli.options import Config, Json, Repo
from nexus.cli.review_critic import run_critic
from nexus.feature import installed
from nexus.host_sync.posts import STATUS_BY_VERDICT, make_marker, post_review
from nexus.host_sync.redaction import redact_review
from nexus.views.progress import count_repeats
from sentinel.reports.markdown import render_markdown
from sentinel.reports.sarif import render_sarif
from sentinel.reports.terminal import render_blocks
from sentinel.review import Review
from sentinel.verification import verify_change

_EXIT_STATUS = {"approve": 0, "reject": 1, "needs_human": 3}


class ReviewTarget(NamedTuple):
    path: str
    host: CodeHost
    base: str  # the branch's name
    tip: str
    head: str
    name: str  # as the user gave it
    post: Callable[[Review], str] | None = None  # for --post; returns what it did


def review(
    repo: Repo = ".",
    base: Annotated[str, typer.Option(metavar="REV", help="Default: the default branch.")] = "",
    head: Annotated[str, typer.Option(metavar="REV", help="The change. Default: HEAD.")] = "",
    uncommitted: Annotated[
        bool, typer.Option("--uncommitted", help="Judge the work tree, with its untracked files.")
    ] = False,
    pr: Annotated[
        str, typer.Option(metavar="OWNER/REPO#N", help="A pull request, in place of revisions.")
    ] = "",
    post: Annotated[
        bool, typer.Option("--post", help="Put the review and a status on the pull request.")
    ] = False,
    contract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hold the change to this contract.")
    ] = None,
    kind: Annotated[
        ContractKind | None,
        typer.Option(metavar="KIND", help="The change's kind, as in a contract."),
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
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings = env.load_settings()
    registry = _with_mounts(load_registry(settings), mount or [])
    parsed, fallback = _read_contract(contract), read_fallback_config(config)
    if post and not pr:
        raise InputError("--post needs --pr OWNER/REPO#N.")
    if uncommitted and (pr or head):
        other = "--pr" if pr else "--head"
        raise InputError(f"--uncommitted judges the work tree, so it cannot go with {other}.")
    if kind and parsed and kind != parsed.kind:
        raise InputError(
            f"--kind is {kind}, but {contract} is a contract for the kind {parsed.kind}."
        )
    head = head or "HEAD"
    if pr and (repo, base, head) != (".", "", "HEAD"):
        raise InputError("Give --pr, or else --repo, --base and --head.")
    target = _open_pull(settings, pr, post) if pr else _open_local(settings, repo, base, head)
    critic = not no_model and registry.agents["sentinel"].runtime != "none"
    with _add_uncommitted(target) if uncommitted else nullcontext(target) as target:
        result = _review(
            settings, registry, target, parsed, fallback, kind, critic=critic, full=full
        )
    if json or format == "sarif":
        terminal.print_json(result.as_json() if json else render_sarif(result))
    elif format == "markdown":
        terminal.say(render_markdown(result).rstrip())
    else:
        terminal.print_blocks(render_blocks(result))
    if target.post:  # last, so that the review is not lost if the code host is down
        terminal.warn(target.post(result))
    return _EXIT_STATUS[result.verdict]


def _review(
    settings: Settings,
    registry: Registry,
    target: ReviewTarget,
    contract: Contract | None,
    fallback: str,
    kind: ContractKind | None,
    *,
    critic: bool,
    full: bool,
) -> Review:
    mirror, policy, tip = target.host.mirror, registry.workspace, target.tip
    if (base := mirror.merge_base(tip, target.head)) is None:
        message = f"{target.base} and {target.name} have no history in common."
        if mirror.read_shallow_roots():
            message += " This clone is shallow: run `git fetch --unshallow`."
        raise InputError(message)
    rules = load_repo_config(mirror, tip, target.base, fallback, policy)
    if critic:
        try:
            check_agent(registry.agents["sentinel"], settings.environ)
        except PlatformError as error:
            hint = "Or pass --no-model for the mechanical checks alone."
            raise PlatformError(f"{error} {hint}") from error
    provider = create_provider(settings, policy)
    provider.check(policy.mounts)
    provider.sweep()
    if rules.notice:
        terminal.warn(rules.notice)
    if rules.notice and not fallback and (own := Path(target.path, CONFIG_FILE)).is_file():
        terminal.warn(f"{own} is not used until the base has it, or you pass it as --config.")
    if base == target.head:
        terminal.warn(
            f"{target.base} already has every commit of {target.name}. Name a branch with --head, "
            "or an older commit with --base, or pass --uncommitted."
        )

    epoch = secrets.token_hex() if full else ""
    clones = WorkspaceCloneFactory(
        settings, policy, mirror, epoch=epoch, tools=registry.tools, get_tip=lambda: tip
    )
    runner = CheckRunner(clones, rules.config, count_repeats(terminal.warn))
    trees, mutate = ChangeTrees(mirror, rules.config, base, target.head), critic or full
    result = verify_change(
        trees, runner, contract, kind=kind, mutate=mutate, tip=tip, extensions=installed()
    )
    if not critic or result.verdict == "reject":
        return result
    tenant = Tenant(name="review", path=target.path, base="base", host=settings.host)
    return run_critic(settings, registry, tenant.replace(config=fallback), tip, contract, result)


def _open_local(settings: Settings, repo: str, base: str, head: str) -> ReviewTarget:
    root = find_repo_root(repo)
    host, base = LocalCodeHost(settings, str(root)), base or find_default_branch(root)
    tip, commit = host.fetch_revisions(base, head)
    return ReviewTarget(str(root), host, base, tip, commit, head)


@contextmanager
def _add_uncommitted(target: ReviewTarget) -> Iterator[ReviewTarget]:
    mirror = target.host.mirror
    with commit_work_tree(Path(target.path), mirror, target.head) as commit:
        if commit == target.head and mirror.contains(target.tip, commit):
            raise InputError(
                f"There is nothing to review: nothing is uncommitted, and {target.base} has "
                "every commit of HEAD."
            )
        if commit == target.head:
            terminal.warn("Nothing is uncommitted, so only the commits are reviewed.")
        yield target._replace(head=commit)


def _open_pull(settings: Settings, given: str, will_post: bool) -> ReviewTarget:
    address, number = parse_pull(given, settings.environ)
    host = open_remote_host(settings, find_current_url(settings, address.url))
    address, api = host.address, host.api
    if will_post and not api.get_git_login()[1]:
        variable = "GITEA_TOKEN" if address.kind == "gitea" else "GITHUB_TOKEN"
        raise NeedsOperatorError(f"--post needs a login. Set {variable}.")
    try:
        pull = api.get_pull(number)
    except NotFoundOnHostError as error:
        raise InputError(f"{address.url} has no pull request {number}. {error}") from error
    if pull.merged_as:
        raise InputError(
            f"{pull.url} is merged already. Review its commits with --base and --head."
        )

    def post(review: Review) -> str:
        """No store records an earlier run, so a marker counts only from a trusted account."""
        review = redact_review(settings, review, f"openflows review {pull.url}")
        marker = make_marker(address.name.lower(), review.head, review.verdict)
        marked = (other for other in api.list_reviews(number) if other.body.startswith(marker))
        is_posted = any(other.by_a_bot or api.can_write(other.author) for other in marked)
        if not is_posted:
            post_review(api, host.mirror, number, review, marker)
        api.set_status(review.head, STATUS_BY_VERDICT[review.verdict], review.reason)
        return f"{'This review was already on' if is_posted else 'Posted to'} {pull.url}"

    tip, head = host.fetch(pull.base), host.fetch_commit(pull.head)
    return ReviewTarget(address.url, host, pull.base, tip, head, given, post if will_post else None)


def _read_contract(path: Path | None) -> Contract | None:
    return parse_contract(read_text(path, MAX_CONTRACT_BYTES).encode(), str(path)) if path else None


def _with_mounts(registry: Registry, mounts: list[Path]) -> Registry:
    if missing := [path for path in mounts if not path.expanduser().exists()]:
        raise InputError(f"--mount {missing[0]}: there is no such file or folder.")
    added = [os.path.normpath(path.expanduser().absolute()) for path in mounts]
    policy = registry.workspace.model_dump() | {"mounts": [*registry.workspace.mounts, *added]}
    return registry.replace(workspace=validate_model(WorkspacePolicy, policy, "--mount"))
