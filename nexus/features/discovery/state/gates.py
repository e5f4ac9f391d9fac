"""The gates of a discovery, and the modes and release levels at which each is enabled."""

from typing import Literal, NamedTuple, get_args

from nexus.features.discovery.documents.base import Level, Mode

GateOutcome = Literal["approve", "approve with conditions", "revise", "send back", "reject"]

RULES, ITERATION, RELEASE, LAUNCH = "rules", "iteration", "release", "launch"
_ALWAYS: tuple[Level, ...] = ("prototype",) * 4


class DiscoveryGateSpec(NamedTuple):
    asks: str
    adviser: str  # a role, if a model is to give its opinion first
    applies_from: tuple[Level | None, ...]  # the lowest level, for each mode in order


GATES = {
    RULES: DiscoveryGateSpec("Should the rules change so?", "", _ALWAYS),
    "evidence": DiscoveryGateSpec(
        "Does the evidence bear out the verdict?",
        "qa",
        ("production", "prototype", "prototype", "prototype"),
    ),
    "strategy": DiscoveryGateSpec(
        "Is this the concept to bet on?",
        "product_owner",
        ("production", "beta", "prototype", "prototype"),
    ),
    "scope": DiscoveryGateSpec(
        "Are these the customer, the limits and the priorities?",
        "architect",
        ("production", "prototype", "prototype", "prototype"),
    ),
    "domain": DiscoveryGateSpec(
        "Are these the domain's rules and words?",
        "architect",
        (None, "production", "prototype", "production"),
    ),
    "ux": DiscoveryGateSpec(
        "Would the customer want these stories, looking like this?",
        "ux",
        (None, "beta", "prototype", "beta"),
    ),
    "architecture": DiscoveryGateSpec(
        "Is this how to build it, and in this order?",
        "devops",
        ("production", "beta", "prototype", "beta"),
    ),
    "security": DiscoveryGateSpec("Are these the threats, and the defences?", "security", _ALWAYS),
    ITERATION: DiscoveryGateSpec("Should this iteration start?", "", _ALWAYS),
    RELEASE: DiscoveryGateSpec("Should its flag be turned on?", "", _ALWAYS),
    LAUNCH: DiscoveryGateSpec("Are these the numbers to watch?", "", _ALWAYS),
}


def is_gate_enabled(gate: str, level: Level, mode: Mode) -> bool:
    lowest, levels = GATES[gate].applies_from[get_args(Mode).index(mode)], get_args(Level)
    return lowest is not None and levels.index(level) >= levels.index(lowest)


def find_deciding_gate(phase: str, level: Level, mode: Mode) -> str:
    """Return the first enabled gate from `phase` on, so that no artifact skips approval."""
    order = list(GATES)
    return next(gate for gate in order[order.index(phase) :] if is_gate_enabled(gate, level, mode))
