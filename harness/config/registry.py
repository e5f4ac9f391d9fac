"""`registry.json`: the operator's choice of agents, sandboxes, limits and merge policy."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, StrictBool, StrictInt, model_validator

from harness import shipped
from harness.base.errors import InputError
from harness.base.record import Record
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.config.egress import parse_egress_rule
from harness.config.mirrors import MAX_MIRRORS, MirrorName, MirrorUrl
from harness.config.parsing import did_you_mean, parse_json, read_text, validate_model
from harness.config.tools import ToolName, ToolSpec


def _looks_like(pattern: str, example: str) -> AfterValidator:
    """Refuse with an example, where the pattern would tell its reader nothing."""

    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"it must look like `{example}`, not {one_line(repr(text), 60)}")
        return text

    return AfterValidator(validate)


VERSION = 1
DEFAULT_MODEL = "sonnet"  # under Codex: its own default
# Mounting the host's over these would undo the isolation or hide the workspace.
_SANDBOX_ROOTS = ("/dev", "/proc", "/sys", "/workspace", "/opt/openflows", "/run/openflows")
# Strict, or `true` would be a limit of 1.
_Count = Annotated[int, Field(strict=True, gt=0)]
_Dollars = Annotated[float, Field(strict=True, ge=0)]
_Name = Annotated[str, Field(min_length=1)]
_Effort = Annotated[str, Field(pattern=r"^[a-z]{1,20}$")]  # each provider has its own levels
_GitName = Annotated[str, Field(max_length=200), _looks_like(r"\w[^<>\x00-\x1f]*", "Ada Lovelace")]
_GitEmail = Annotated[
    str, Field(max_length=254), _looks_like(r"[^<>\s\x00]+@[^<>\s\x00]+", "ada@example.com")
]
_ContextTokens = Annotated[int, Field(strict=True, ge=1000, le=20_000_000)]
_HostPath = Annotated[str, _looks_like(r"(/|~/)[^\x00]+", "/an/absolute/path")]


def _validate_mount(text: str) -> str:
    if not text.startswith(("/", "~/")) or ".." in PurePosixPath(text).parts or "\0" in text:
        raise ValueError(f"`{text}` must be an absolute path without `..`")
    path = Path("/", str(Path(text).expanduser()).lstrip("/"))
    overlaps = (path.is_relative_to(r) or Path(r).is_relative_to(path) for r in _SANDBOX_ROOTS)
    if str(path) in ("/tmp", "/etc") or any(overlaps):
        raise ValueError(f"`{text}` would cover a folder of the sandbox's own; list a narrower one")
    return str(path)


def _validate_egress_rule(text: str) -> str:
    if not all(0 < port < 2**16 for port in parse_egress_rule(text).ports):
        raise ValueError(f"the port of `{text}` must be between 1 and 65535")
    return text


class CustomModelEndpoint(Record):
    """Another server that speaks the runtime's API, or another login for the default one."""

    url: _Name | None = None
    key_variable: _Name | None = None  # of the worker's environment
    key_command: str | tuple[str, ...] | None = None
    header: Literal["authorization", "x-api-key"] = "authorization"
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _validate_key(self) -> Self:
        if self.key_variable and self.key_command:
            raise ValueError("give `key_variable` or `key_command`, not both")
        words = "".join(self.key_command or ())
        if self.key_command is not None and (not words.strip() or "\0" in words):
            raise ValueError("`key_command` must be a shell command, or a list of arguments")
        return self


class ModelOverride(Record):
    """What differs from the role's own settings, for one step or during an outage."""

    model: Annotated[str, Field(min_length=1)] | None = None
    upstream: CustomModelEndpoint | None = None
    effort: _Effort | None = None
    context_tokens: _ContextTokens | None = None


class AgentConfig(Record):
    like: Literal["forge", "sentinel"] | None = None  # whose CLI and model it takes by default
    runtime: Literal["claude-code", "codex", "command", "none"] = "claude-code"
    command: tuple[str, ...] = ()
    model: Annotated[str, Field(min_length=1)] = DEFAULT_MODEL
    upstream: CustomModelEndpoint | None = None
    api: Literal["messages", "responses", "chat-completions"] = "messages"  # of a `command`
    effort: _Effort | None = None
    context_tokens: _ContextTokens | None = None
    steps: dict[str, ModelOverride] = Field(default_factory=dict)
    fallback: ModelOverride | None = None
    plan_mode: StrictBool = False
    max_instances: _Count = 1
    skills: tuple[str, ...] = ()
    mcp: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _validate_command(self) -> Self:
        if self.runtime == "command" and not any(self.command[:1]):
            raise ValueError('the `command` runtime needs `"command": ["program", "argument"]`')
        if self.api != "messages" and self.runtime != "command" and not self.like:
            raise ValueError("`api` is for the `command` runtime, since each CLI has its own")
        return self

    def inherit_from(self, other: "AgentConfig") -> Self:
        if "runtime" in self.model_fields_set:
            return self
        taken = {"runtime", "command", "api", "fallback", *ModelOverride.model_fields}
        taken -= self.model_fields_set
        return self.replace(**{field: getattr(other, field) for field in taken})

    def for_step(self, step: str) -> Self:
        return self.overridden_by(self.steps.get(step))

    def overridden_by(self, override: ModelOverride | None) -> Self:
        return self.replace(**{name: value for name, value in override or () if value})

    def list_variants(self) -> list[Self]:
        """The agent as it is at each step, and during an outage."""
        usual = [self, *map(self.for_step, self.steps)]
        in_an_outage = (agent.overridden_by(self.fallback) for agent in usual if self.fallback)
        return [*usual, *in_an_outage]


class WorkspacePolicy(Record):
    provider: Literal["bubblewrap", "docker", "coder"]
    mounts: tuple[Annotated[str, AfterValidator(_validate_mount)], ...]
    egress: tuple[Annotated[str, AfterValidator(_validate_egress_rule)], ...]
    # The worker may fetch submodules and LFS objects from these too. No sandbox reaches them.
    fetch_hosts: tuple[Annotated[str, AfterValidator(_validate_egress_rule)], ...] = ()
    mirrors: Annotated[dict[MirrorName, MirrorUrl], Field(max_length=MAX_MIRRORS)]
    certificates: Annotated[tuple[_HostPath, ...], Field(max_length=20)]
    image: Annotated[str, Field(pattern=r"^\w[\w./:@-]*$")]
    memory_mb: Annotated[int, Field(strict=True, ge=64, le=1 << 24)]
    disk_mb: Annotated[int, Field(strict=True, ge=16, le=1 << 30)]
    cpus: Annotated[float, Field(strict=True, ge=0.1, le=4096)]
    processes: Annotated[int, Field(strict=True, ge=16, le=1 << 22)]


class WorkLimits(Record):
    review_rounds: _Count
    plan_rounds: _Count
    stage_rounds: _Count
    attempts: _Count
    faults: _Count
    ticket_usd: _Dollars
    goal_usd: _Dollars
    goal_hours: Annotated[float, Field(strict=True, gt=0, le=30 * 24)]
    tenant_usd: _Dollars | None
    day_usd: _Dollars
    wait_minutes: Annotated[float, Field(strict=True, ge=0, le=7 * 24 * 60)]
    step_minutes: Annotated[float, Field(strict=True, gt=0, le=7 * 24 * 60)]
    lease_seconds: Annotated[float, Field(strict=True, ge=1, le=3600)]
    poll_seconds: Annotated[float, Field(strict=True, ge=0.1, le=3600)]


class RetentionPolicy(Record):
    """For the blobs and logs of finished tickets."""

    days: Annotated[float, Field(strict=True, ge=0, le=36_500)]
    tenant_mb: Annotated[int, Field(strict=True, ge=0, le=1 << 24)]


class LearningConfig(Record):
    retrospective_tickets: _Count | None  # None: no retrospective starts by itself
    settle_minutes: Annotated[float, Field(strict=True, ge=0, le=7 * 24 * 60)]
    lesson_characters: Annotated[int, Field(strict=True, ge=0, le=100_000)]
    script_uses: Annotated[int, Field(strict=True, ge=1, le=100)]
    suite: Annotated[str, Field(min_length=1)]
    bench_runs: Annotated[int, Field(strict=True, ge=3, le=30)]


class PlanPolicy(Record):
    approval: Literal["auto", "sentinel", "human"]


class MergePolicy(Record):
    approval: Literal["human", "auto"]
    method: Literal["squash", "merge", "rebase"]


class SigningConfig(Record):
    """A code host shows a commit as verified if the key and the address are one account's."""

    key: _HostPath  # an SSH private key's path
    name: _GitName
    email: _GitEmail


class CommitAuthor(Record):
    name: _GitName
    email: _GitEmail


class CommitPolicy(Record):
    author: CommitAuthor | None  # by default the signer, and with none each role's own name
    sign_off: StrictBool


class UiDesignConfig(Record):
    """What `build --ui` starts from."""

    system: _HostPath | None  # a Markdown file's path
    skills: tuple[str, ...]


class DeployPermissions(Record):
    """What a tenant's deploy command gets, and nothing else does."""

    secrets: tuple[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], ...] = ()
    egress: tuple[Annotated[str, AfterValidator(_validate_egress_rule)], ...] = ()


_EmailAddress = Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+$", max_length=254)]


class LinearConfig(Record):
    """Where a tenant's stories are shown in Linear."""

    team: Annotated[str, Field(pattern=r"^[A-Za-z0-9]{1,20}$")]  # its key, such as ENG
    ready: str = ""  # the state that starts work. Default: the team's first unstarted one
    # The email addresses of those who may start a story, beside the owner of the API key.
    approvers: Annotated[tuple[_EmailAddress, ...], Field(max_length=100)] = ()


class ModelPrice(Record):
    """Dollars for a million tokens. Cache prices default to Anthropic's multiples of `input`."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


class Registry(Record):
    version: StrictInt
    agents: dict[str, AgentConfig]
    workspace: WorkspacePolicy
    limits: WorkLimits
    retention: RetentionPolicy
    learning: LearningConfig
    plan: PlanPolicy
    merge: MergePolicy
    signing: SigningConfig | None
    commits: CommitPolicy
    design: UiDesignConfig
    deploy: dict[str, DeployPermissions]  # by tenant
    linear: dict[str, LinearConfig]  # by tenant
    tools: dict[ToolName, ToolSpec]
    prices: dict[str, ModelPrice]

    @model_validator(mode="after")
    def _validate_agents(self) -> Self:
        if self.agents["forge"].runtime == "none":
            raise ValueError("`agents.forge.runtime` cannot be `none`, since FORGE writes the code")
        if self.agents["forge"].like or self.agents["sentinel"].like:
            raise ValueError("`like` is for the roles other than forge and sentinel")
        if self.agents["forge"].plan_mode:
            raise ValueError("`agents.forge.plan_mode` must be false, since FORGE writes the code")
        return self

    @model_validator(mode="after")
    def _validate_sign_off(self) -> Self:
        if self.commits.sign_off and not (self.commits.author or self.signing):
            raise ValueError("`commits.sign_off` needs `commits.author`, in whose name it is made")
        return self


def load_registry(settings: Settings, roles: Collection[str] = ("forge", "sentinel")) -> Registry:
    """The shipped registry with the operator's laid over it. `roles` are those that steps use."""
    place = str(settings.registry)
    own = read_operator_registry(settings)
    if "team" in own:
        own = _translate_team(own, roles, place)
        place += " (with `team` read as `agents`)"
    if (version := own.get("version", VERSION)) != VERSION:
        shown = one_line(json.dumps(version), 40)
        raise InputError(f"{place}: `version` is {shown}; this OpenFlows reads version {VERSION}.")
    registry = build_registry(own, place)
    if unknown := sorted(own.get("agents", {}).keys() - {*roles, *_read_defaults()["agents"]}):
        hint = did_you_mean(unknown[0][:80].lower(), roles)
        raise InputError(f"{place}: unknown key `agents.{one_line(unknown[0])}`{hint}.")
    for role, agent in own.get("agents", {}).items():
        # The shipped runtime would spend money on a model and never start the command.
        if agent.get("command") and "runtime" not in agent:
            raise InputError(f'{place}: `agents.{role}.command` needs `"runtime": "command"`.')
    if missing := set(roles) - registry.agents.keys():
        raise InputError(f"{place}: `agents.{min(missing)}` is missing.")
    return registry


def read_operator_registry(settings: Settings) -> dict[str, Any]:
    """The operator's file as it was written. Only the default one may be absent."""
    if not settings.named_registry and not os.path.lexists(settings.registry):
        return {}
    return parse_json(read_text(settings.registry), str(settings.registry))


def build_registry(own: dict[str, Any], place: str = "registry.json") -> Registry:
    registry = validate_model(Registry, _overlay(_read_defaults(), own), place)
    agents = registry.agents
    heirs = {role: a.inherit_from(agents[a.like]) for role, a in agents.items() if a.like}
    return registry.replace(agents=agents | heirs)


def _read_defaults() -> dict[str, Any]:
    return parse_json(read_text(shipped.REGISTRY), str(shipped.REGISTRY))


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = under | over
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            merged[key] = _overlay(under[key], over[key])
    return merged


def _translate_team(own: dict[str, Any], roles: Collection[str], place: str) -> dict[str, Any]:
    """Translate the original OpenFlows' format, leaving out roles and keys with no meaning here."""
    team = own["team"]
    if not isinstance(team, list) or not all(
        isinstance(member, dict) and isinstance(member.get("id"), str) for member in team
    ):
        raise InputError(f'{place}: `team` must be a list of objects that each have an "id".')
    renamed = {"cli": "runtime", "instances": "max_instances", "model_backend": "model"}
    agents: dict[str, Any] = {}
    for member in (member for member in team if member["id"] in roles):
        if member["id"] in agents:
            raise InputError(f"{place}: `team` lists `{member['id']}` twice.")
        enabled = member.get("enabled", member.get("active", True))
        if not isinstance(enabled, bool):
            raise InputError(f"{place}: in `team`, `{member['id']}` is enabled by true or false.")
        entry = {"runtime": own.get("default_cli", "claude")}
        entry |= {renamed.get(k, k): v for k, v in member.items() if v not in (None, "")}
        if entry["runtime"] == "claude":
            entry["runtime"] = "claude-code"
        if not enabled:
            entry = {"runtime": "none"}
        entry.pop("plan_mode", None)  # there it means "plan first", and here "read only"
        agents[member["id"]] = {k: v for k, v in entry.items() if k in AgentConfig.model_fields}
    translated: dict[str, Any] = {"agents": agents}
    if "allowed_domains" in own:
        translated["workspace"] = {"egress": own["allowed_domains"]}
    old_keys = ("team", "default_cli", "allowed_domains")
    return _overlay(translated, {key: own[key] for key in own if key not in old_keys})
