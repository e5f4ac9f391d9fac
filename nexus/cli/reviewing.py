"""`review`: SENTINEL alone, on any two revisions of a repository or on a pull request."""

import os
import secrets
import signal
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.checks.comparison import ChangeTrees
from harness.checks.rules import load_repo_config
from harness.checks.runner import CheckRunner
from harness.errors import InputError, PlatformError
from harness.records.config import read_fallback_config
from harness.records.contract import MAX_CONTRACT_BYTES, Contract, parse_contract
from harness.records.documents import read_text, validate_model
from harness.records.registry import Registry, WorkspacePolicy, load_registry
from harness.records.tenant import Tenant
from harness.runtimes.catalog import check_agent
from harness.settings import Settings
from harness.workspaces.clones import CloneFactory
from harness.workspaces.providers.catalog import create_provider
from nexus.cli import opening, terminal
from nexus.cli.subjects import ReviewTarget, _pull_target, _revisions_target
from sentinel.examination import verify_change
from sentinel.reports.markdown import render_markdown
from sentinel.reports.sarif import render_sarif
from sentinel.reports.terminal import render_blocks
from sentinel.review import Review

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
    settings = opening.load_settings()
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
    result = verify_change(comparison, runner, contract, mutate=critic or request.full, tip=tip)
    if not critic or result.verdict == "reject":
        return result

    # Only now, since Redis and RQ are slow to import.
    from nexus.cli.progress import show_progress
    from nexus.engine.opinion import run_critic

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
