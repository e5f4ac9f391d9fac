"""`registry.json`: the operator's choice of agents, sandboxes, limits and merge policy."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from harness import shipped
from harness.errors import BadInput
from harness.records.base import Record
from harness.records.documents import parse_json, read_text, suggestion, validate
from harness.records.egress import parse_rule
from harness.settings import Settings

VERSION = 1
# The sandbox has its own; the host's would undo the isolation or hide the workspace.
_SANDBOX_ROOTS = ("/dev", "/proc", "/sys", "/workspace", "/opt/openflows", "/run/openflows")


def _mountable(text: str) -> str:
    if not text.startswith(("/", "~/")) or ".." in PurePosixPath(text).parts or "\0" in text:
        raise ValueError(f"`{text}` must be an absolute path without `..`")
    path = Path("/", str(Path(text).expanduser()).lstrip("/"))
    if str(path) in ("/tmp", "/etc") or any(
        path.is_relative_to(root) or Path(root).is_relative_to(path) for root in _SANDBOX_ROOTS
    ):
        raise ValueError(f"`{text}` would cover a folder of the sandbox's own; list a narrower one")
    return str(path)


def _egress_rule(text: str) -> str:
    parse_rule(text)
    return text


class Agent(Record):
    runtime: Literal["claude-code", "command", "none"] = "claude-code"
    command: tuple[str, ...] = ()
    model: Annotated[str, Field(min_length=1)] = "sonnet"
    plan_mode: bool = False
    max_instances: PositiveInt = 1
    skills: tuple[str, ...] = ()
    mcp: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_its_command(self) -> Self:
        if self.runtime == "command" and not self.command:
            raise ValueError('the `command` runtime needs `"command": ["program", "argument"]`')
        return self


class WorkspacePolicy(Record):
    provider: Literal["bubblewrap"]
    mounts: tuple[Annotated[str, AfterValidator(_mountable)], ...]
    egress: tuple[Annotated[str, AfterValidator(_egress_rule)], ...]


class Limits(Record):
    review_rounds: PositiveInt
    plan_rounds: PositiveInt
    attempts: PositiveInt
    faults: PositiveInt
    ticket_usd: NonNegativeFloat
    day_usd: NonNegativeFloat
    step_minutes: PositiveFloat
    lease_seconds: Annotated[float, Field(ge=1, le=3600)]


class MergePolicy(Record):
    approval: Literal["human", "auto"]
    method: Literal["squash", "merge", "rebase"]


class Price(Record):
    """Dollars for a million tokens. Cache prices default to Anthropic's multiples of `input`."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Registry(Record):
    version: int
    agents: dict[str, Agent]
    workspace: WorkspacePolicy
    limits: Limits
    merge: MergePolicy
    prices: dict[str, Price]

    @model_validator(mode="after")
    def _forge_can_build(self) -> Self:
        if self.agents["forge"].runtime == "none":
            raise ValueError("`agents.forge.runtime` cannot be `none`, since FORGE writes the code")
        if self.agents["forge"].plan_mode:
            raise ValueError("`agents.forge.plan_mode` must be false, since FORGE writes the code")
        return self

    def price(self, model: str) -> Price:
        """The longest matching pattern wins. `*` always matches, so no model is free."""
        return self.prices[max((p for p in self.prices if fnmatchcase(model, p)), key=len)]


def load_registry(settings: Settings, roles: Collection[str] = ("forge", "sentinel")) -> Registry:
    """The shipped registry with the operator's laid over it. `roles` are those that steps use."""
    place = str(settings.registry)
    own = read_own_registry(settings)
    if "team" in own:
        own = _from_team(own, roles, place)
    version = own.get("version", VERSION)
    if version != VERSION:
        raise BadInput(
            f"{place}: `version` is {version!r}; this OpenFlows reads version {VERSION}."
        )
    registry = build_registry(own, place)
    for role in registry.agents.keys() - set(roles):
        raise BadInput(f"{place}: unknown key `agents.{role}`{suggestion(role, roles)}.")
    for role in set(roles) - registry.agents.keys():
        raise BadInput(f"{place}: `agents.{role}` is missing.")
    return registry


def read_own_registry(settings: Settings) -> dict[str, Any]:
    """The operator's file as it was written. Only the default one may be absent."""
    if not settings.named_registry and not settings.registry.exists():
        return {}
    return parse_json(read_text(settings.registry), str(settings.registry))


def build_registry(own: dict[str, Any], place: str = "registry.json") -> Registry:
    defaults = parse_json(read_text(shipped.REGISTRY), str(shipped.REGISTRY))
    return validate(Registry, _overlay(defaults, own), place)


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = under | over
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            merged[key] = _overlay(under[key], over[key])
    return merged


def _from_team(own: dict[str, Any], roles: Collection[str], place: str) -> dict[str, Any]:
    """Translate the original OpenFlows' format, leaving out roles and keys with no meaning here."""
    team = own["team"]
    if not isinstance(team, list) or not all(
        isinstance(member, dict) and isinstance(member.get("id"), str) for member in team
    ):
        raise BadInput(f'{place}: `team` must be a list of objects that each have an "id".')
    renamed = {"cli": "runtime", "instances": "max_instances", "model_backend": "model"}
    agents = {}
    for member in (member for member in team if member["id"] in roles):
        entry = {"runtime": own.get("default_cli", "claude")}
        entry |= {renamed.get(key, key): value for key, value in member.items() if value}
        if entry["runtime"] == "claude":
            entry["runtime"] = "claude-code"
        if not member.get("enabled", member.get("active", True)):
            entry["runtime"] = "none"
        if member["id"] == "forge":
            entry.pop("plan_mode", None)  # there it means "plan first", which FORGE always does
        agents[member["id"]] = {key: entry[key] for key in entry.keys() & Agent.model_fields.keys()}
    translated: dict[str, Any] = {"agents": agents}
    if "allowed_domains" in own:
        translated["workspace"] = {"egress": own["allowed_domains"]}
    theirs = ("team", "default_cli", "allowed_domains")
    return _overlay(translated, {key: own[key] for key in own if key not in theirs})
