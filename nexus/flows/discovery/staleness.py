"""An artifact is current while the hashes of its inputs are unchanged. Nothing else is stored."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Literal

from nexus.flows.discovery.facts import Artifact, Project

Status = Literal["generated", "confirmed", "stale"]


def rests_on(artifact: Artifact) -> list[str]:
    return list(dict.fromkeys(what.partition("#")[0] for what in artifact.inputs))


def changed_inputs(project: Project, artifact: Artifact) -> list[str]:
    return [what for what, was in artifact.inputs.items() if project.hash_of(what) != was]


def statuses(project: Project) -> dict[str, Status]:
    graph = {name: rests_on(artifact) for name, artifact in project.artifacts.items()}
    found: dict[str, Status] = {}
    for name in TopologicalSorter(graph).static_order():
        if artifact := project.artifacts.get(name):
            is_shaken = any(found.get(other) == "stale" for other in graph[name])
            if artifact.redo or is_shaken or changed_inputs(project, artifact):
                found[name] = "stale"
            else:
                found[name] = "confirmed" if artifact.confirmed == artifact.content else "generated"
    return found


def foundations(project: Project, names: Iterable[str]) -> set[str]:
    """These, and all that they rest on."""
    found, line = set[str](), list(names)
    while line:
        if (name := line.pop()) not in found and name in project.artifacts:
            found.add(name)
            line += rests_on(project.artifacts[name])
    return found
