"""`review`: SENTINEL alone, on any two revisions of a repository or on a pull request."""

import os
import secrets
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError, PlatformError
from harness.base.settings import Settings
from harness.changes.renames import current_url
from harness.checks.base_rules import load_repo_config
from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.config.parsing import read_text, validate_model
from harness.config.registry import Registry, WorkspacePolicy, load_registry
from harness.config.repo_config import read_fallback_config
from harness.contracts.contract import MAX_CONTRACT_BYTES, Contract, parse_contract
from harness.hosts.address import parse_pull
from harness.hosts.api import HostNotFoundError
from harness.hosts.factory import open_remote_host
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.hosts.protocol import CodeHost
from harness.runtimes.catalog import check_agent
from harness.sandbox.providers.factory import create_provider
from harness.tickets.tenant import Tenant
from harness.workspaces.clones import CloneFactory
from nexus.cli import env, terminal
from nexus.feature import installed
from nexus.host_sync.posts import STATUS_BY_VERDICT, make_marker, post_review
from nexus.host_sync.redaction import redact_review
from sentinel.reports.markdown import render_markdown
from sentinel.reports.sarif import render_sarif
from sentinel.reports.terminal import render_blocks
from sentinel.review import Review
from sentinel.verification import verify_change


# FOLDED: What `review` is asked about: two revisions in a folder, or a pull request on a server.
class ReviewTarget(NamedTuple):
    path: str
    host: CodeHost
    base: str  # its name
    tip: str
    head: str
    post: Callable[[Review], str] | None = None  # returns what it did


def _revisions_target(settings: Settings, repo: str, base: str, head: str) -> ReviewTarget:
    root = find_repo_root(repo)
    host, base = LocalCodeHost(settings, str(root)), base or find_default_branch(root)
    tip, commit = host.fetch_revisions(base, head)
    return ReviewTarget(str(root), host, base, tip, commit)


def _pull_target(settings: Settings, given: str, *, will_post: bool) -> ReviewTarget:
    address, number = parse_pull(given, settings.environ)
    host = open_remote_host(settings, current_url(settings, address.url))
    address, api = host.address, host.api
    if will_post and not api.get_git_login()[1]:
        variable = "GITEA_TOKEN" if address.kind == "gitea" else "GITHUB_TOKEN"
        raise NeedsOperatorError(f"--post needs a login. Set {variable}.")
    try:
        pull = api.get_pull(number)
    except HostNotFoundError as error:
        raise InputError(f"{address.url} has no pull request {number}. {error}") from error
    if pull.merged_as:
        raise InputError(
            f"{pull.url} is merged already. Review its commits with --base and --head."
        )

    def post(review: Review) -> str:
        """No store knows of an earlier run, so its mark counts only from a trusted account."""
        review = redact_review(settings, review, f"openflows review {pull.url}")
        own = make_marker(address.name.lower(), review.head, review.verdict)
        marked = (other for other in api.list_reviews(number) if other.body.startswith(own))
        is_there = any(other.by_a_bot or api.can_write(other.author) for other in marked)
        if not is_there:
            post_review(api, host.mirror, number, review, own)
        api.set_status(review.head, STATUS_BY_VERDICT[review.verdict], review.reason)
        return f"{'This review was already on' if is_there else 'Posted to'} {pull.url}"

    tip, head = host.fetch(pull.base), host.fetch_commit(pull.head)
    return ReviewTarget(address.url, host, pull.base, tip, head, post)


_EXIT_STATUS = {"approve": 0, "reject": 1, "needs_human": 3}
_say_on_stderr = partial(terminal.say, stderr=True)


@dataclass(frozen=True)
class ReviewRequest:
    repo: str
    base: str
    head: str
    pr: str
    post: bool
    contract: Path | None
    config: Path | None
    mounts: list[Path]
    model: bool
    full: bool


def review_and_report(request: ReviewRequest, form: str) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings = env.load_settings()
    registry = _with_mounts(load_registry(settings), request.mounts)
    contract, stand_in = _read_contract(request.contract), read_fallback_config(request.config)
    subject = _resolve_target(settings, request)
    result = _run_review(settings, registry, request, subject, contract, stand_in)
    if form == "text":
        terminal.print_blocks(render_blocks(result))
    elif form == "markdown":
        terminal.say(render_markdown(result).rstrip())
    else:
        terminal.print_json(render_sarif(result) if form == "sarif" else result.as_json())
    if request.post:  # last, so that the review is not lost if the code host is away
        assert subject.post is not None
        _say_on_stderr(subject.post(result))
    return _EXIT_STATUS[result.verdict]


def _resolve_target(settings: Settings, request: ReviewRequest) -> ReviewTarget:
    if not request.pr:
        if request.post:
            raise InputError("--post needs --pr OWNER/REPO#N.")
        return _revisions_target(settings, request.repo, request.base, request.head)
    if (request.repo, request.base, request.head) != (".", "", "HEAD"):
        raise InputError("Give --pr, or else --repo, --base and --head.")
    return _pull_target(settings, request.pr, will_post=request.post)


def _run_review(
    settings: Settings,
    registry: Registry,
    request: ReviewRequest,
    subject: ReviewTarget,
    contract: Contract | None,
    stand_in: str,
) -> Review:
    host, base_name, tip, head = subject.host, subject.base, subject.tip, subject.head
    base = host.mirror.merge_base(tip, head)
    if base is None:
        more = " This clone is shallow: run `git fetch --unshallow`." * bool(
            host.mirror.read_shallow_roots()
        )
        raise InputError(
            f"{base_name} and {request.pr or request.head} have no history in common.{more}"
        )
    rules = load_repo_config(host.mirror, tip, base_name, stand_in)
    critic = request.model and registry.agents["sentinel"].runtime != "none"
    if critic:
        try:
            check_agent(registry.agents["sentinel"], settings.environ)
        except PlatformError as fault:
            raise PlatformError(
                f"{fault} Or pass --no-model for the mechanical checks alone."
            ) from fault
    provider = create_provider(settings, registry.workspace)
    provider.check(registry.workspace.mounts)
    provider.sweep()
    if rules.notice:
        _say_on_stderr(rules.notice)

    epoch = secrets.token_hex() if request.full else ""
    clones = CloneFactory(
        settings, registry.workspace, host.mirror, epoch=epoch, tools=registry.tools
    )
    runner = CheckRunner(clones, rules.config, _say_on_stderr)
    comparison = ChangeTrees(host.mirror, rules.config, base, head)
    result = verify_change(
        comparison, runner, contract, mutate=critic or request.full, tip=tip, extensions=installed()
    )
    if not critic or result.verdict == "reject":
        return result

    # Only now, since Redis and RQ are slow to import.
    from nexus.cli.foreground import show_progress
    from nexus.cli.review_critic import run_critic

    tenant = Tenant(
        name="review", path=subject.path, base="base", host=settings.host, config=stand_in
    )
    with show_progress(stderr=True) as observe:
        return run_critic(settings, registry, tenant, tip, contract, result, observe)


def _read_contract(path: Path | None) -> Contract | None:
    return parse_contract(read_text(path, MAX_CONTRACT_BYTES).encode(), str(path)) if path else None


def _with_mounts(registry: Registry, mounts: list[Path]) -> Registry:
    for path in (path for path in mounts if not path.expanduser().exists()):
        raise InputError(f"--mount {path}: there is no such file or folder.")
    added = [os.path.normpath(path.expanduser().absolute()) for path in mounts]
    policy = registry.workspace.model_dump() | {"mounts": [*registry.workspace.mounts, *added]}
    return registry.replace(workspace=validate_model(WorkspacePolicy, policy, "--mount"))
