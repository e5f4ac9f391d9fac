"""An artifact is current while the hashes of its inputs are unchanged. Nothing else is stored."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Literal

from nexus.flows.discovery.facts import DiscoveryArtifact, DiscoveryState

ArtifactStatus = Literal["generated", "confirmed", "stale"]


def list_inputs(artifact: DiscoveryArtifact) -> list[str]:
    return list(dict.fromkeys(what.partition("#")[0] for what in artifact.inputs))


def find_changed_inputs(project: DiscoveryState, artifact: DiscoveryArtifact) -> list[str]:
    return [what for what, was in artifact.inputs.items() if project.hash_of(what) != was]


def compute_statuses(project: DiscoveryState) -> dict[str, ArtifactStatus]:
    graph = {name: list_inputs(artifact) for name, artifact in project.artifacts.items()}
    found: dict[str, ArtifactStatus] = {}
    for name in TopologicalSorter(graph).static_order():
        if artifact := project.artifacts.get(name):
            is_shaken = any(found.get(other) == "stale" for other in graph[name])
            if artifact.redo or is_shaken or find_changed_inputs(project, artifact):
                found[name] = "stale"
            else:
                found[name] = "confirmed" if artifact.confirmed == artifact.content else "generated"
    return found


def collect_dependencies(project: DiscoveryState, names: Iterable[str]) -> set[str]:
    """These, and all that they rest on."""
    found, line = set[str](), list(names)
    while line:
        if (name := line.pop()) not in found and name in project.artifacts:
            found.add(name)
            line += list_inputs(project.artifacts[name])
    return found
