"""`review`: SENTINEL alone, on any two revisions of a repository or on a pull request."""

import os
import secrets
import signal
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.checks.comparison import Comparison
from harness.checks.rules import rules_at
from harness.checks.runner import CheckRunner
from harness.errors import BadInput, Fault
from harness.records.config import read_stand_in
from harness.records.contract import MAX_CONTRACT_BYTES, Contract, parse_contract
from harness.records.documents import read_text, validate
from harness.records.registry import Registry, WorkspacePolicy, load_registry
from harness.records.tenant import Tenant
from harness.runtimes.catalog import check_agent
from harness.settings import Settings
from harness.workspaces.clones import Clones
from harness.workspaces.providers.catalog import provider_for
from nexus.cli import opening, terminal
from nexus.cli.subjects import Subject, pull_request, revisions
from sentinel.examination import examine
from sentinel.reports.markdown import as_markdown
from sentinel.reports.sarif import as_sarif
from sentinel.reports.terminal import as_blocks
from sentinel.review import Review

_EXIT_STATUS = {"approve": 0, "reject": 1, "needs_human": 3}
_tell = partial(terminal.say, stderr=True)


@dataclass(frozen=True)
class Request:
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


def review(request: Request, form: str) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings = opening.settings()
    registry = _with_mounts(load_registry(settings), request.mounts)
    contract, stand_in = _read_contract(request.contract), read_stand_in(request.config)
    subject = _subject(settings, request)
    result = _review(settings, registry, request, subject, contract, stand_in)
    if form == "text":
        terminal.print_blocks(as_blocks(result))
    elif form == "markdown":
        terminal.say(as_markdown(result).rstrip())
    else:
        terminal.print_json(as_sarif(result) if form == "sarif" else result.as_json())
    if request.post:  # last, so that the review is not lost if the code host is away
        assert subject.post is not None
        _tell(subject.post(result))
    return _EXIT_STATUS[result.verdict]


def _subject(settings: Settings, request: Request) -> Subject:
    if not request.pr:
        if request.post:
            raise BadInput("--post needs --pr OWNER/REPO#N.")
        return revisions(settings, request.repo, request.base, request.head)
    if (request.repo, request.base, request.head) != (".", "", "HEAD"):
        raise BadInput("Give --pr, or else --repo, --base and --head.")
    return pull_request(settings, request.pr, will_post=request.post)


def _review(
    settings: Settings,
    registry: Registry,
    request: Request,
    subject: Subject,
    contract: Contract | None,
    stand_in: str,
) -> Review:
    host, base_name, tip, head = subject.host, subject.base, subject.tip, subject.head
    base = host.mirror.merge_base(tip, head)
    if base is None:
        more = " This clone is shallow: run `git fetch --unshallow`." * bool(
            host.mirror.shallow_roots()
        )
        raise BadInput(
            f"{base_name} and {request.pr or request.head} have no history in common.{more}"
        )
    rules = rules_at(host.mirror, tip, base_name, stand_in)
    critic = request.model and registry.agents["sentinel"].runtime != "none"
    if critic:
        try:
            check_agent(registry.agents["sentinel"], settings.environ)
        except Fault as fault:
            raise Fault(f"{fault} Or pass --no-model for the mechanical checks alone.") from fault
    provider = provider_for(settings, registry.workspace)
    provider.check(registry.workspace.mounts)
    provider.sweep()
    if rules.notice:
        _tell(rules.notice)

    epoch = secrets.token_hex() if request.full else ""
    clones = Clones(settings, registry.workspace, host.mirror, epoch=epoch, tools=registry.tools)
    runner = CheckRunner(clones, rules.config, _tell)
    comparison = Comparison(host.mirror, rules.config, base, head)
    result = examine(comparison, runner, contract, mutate=critic or request.full, tip=tip)
    if not critic or result.verdict == "reject":
        return result

    # Only now, since Redis and RQ are slow to import.
    from nexus.cli.progress import progress
    from nexus.engine.opinion import with_the_critic

    tenant = Tenant(
        name="review", path=subject.path, base="base", host=settings.host, config=stand_in
    )
    with progress(stderr=True) as observe:
        return with_the_critic(settings, registry, tenant, tip, contract, result, observe)


def _read_contract(path: Path | None) -> Contract | None:
    return parse_contract(read_text(path, MAX_CONTRACT_BYTES).encode(), str(path)) if path else None


def _with_mounts(registry: Registry, mounts: list[Path]) -> Registry:
    for path in (path for path in mounts if not path.expanduser().exists()):
        raise BadInput(f"--mount {path}: there is no such file or folder.")
    added = [os.path.normpath(path.expanduser().absolute()) for path in mounts]
    policy = registry.workspace.model_dump() | {"mounts": [*registry.workspace.mounts, *added]}
    return registry.but(workspace=validate(WorkspacePolicy, policy, "--mount"))
