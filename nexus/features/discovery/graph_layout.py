"""Lay out a discovery's artifacts as `git log --graph` would: a row each, beside lanes."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from nexus.features.discovery.state.artifact_specs import get_spec
from nexus.features.discovery.state.report import ArtifactView

_LANE_GAP, _DOT_Y = 14, 16  # between two lanes, and from a row's top down to its dot
_BOTTOM = 999  # a row is as high as its text, and clips what is drawn below


class ArtifactGraphRow(NamedTuple):
    artifact: ArtifactView
    after: list[str]  # what it is joined to
    dot: tuple[int, int]
    above: str  # SVG paths: the lanes that come down to its row, and all that is in the row
    beside: str


class ArtifactGraphLanes(NamedTuple):
    rows: list[ArtifactGraphRow]
    width: int


def lay_out_by_story(artifacts: Sequence[ArtifactView]) -> dict[str, ArtifactGraphLanes]:
    """Each story is drawn apart, or every lane would run past hundreds. The rest is under ""."""
    groups: dict[str, list[ArtifactView]] = {}
    for artifact in artifacts:
        groups.setdefault(get_spec(artifact.name).story, []).append(artifact)
    return {story: _lay_out(group) for story, group in groups.items()}


def _find_direct_inputs(artifacts: Sequence[ArtifactView]) -> dict[str, list[str]]:
    """Return each artifact's inputs, without those that it also has through another."""
    beneath, nearest = dict[str, set[str]](), {}
    for artifact in artifacts:
        inputs = [name for name in artifact.rests_on if name in beneath]
        further = {name for each in inputs for name in beneath[each]}
        nearest[artifact.name] = [name for name in inputs if name not in further]
        beneath[artifact.name] = further.union(inputs)
    return nearest


def _lay_out(artifacts: Sequence[ArtifactView]) -> ArtifactGraphLanes:
    """An artifact keeps its lane down to the last one that is joined to it."""
    nearest, running, rows = _find_direct_inputs(artifacts), dict[str, int](), []
    last = {name: user for user, inputs in nearest.items() for name in inputs}
    for artifact in artifacts:
        above, after = running, nearest[artifact.name]
        running = {name: x for name, x in above.items() if last[name] != artifact.name}
        own = next(x for x in count(_LANE_GAP // 2, _LANE_GAP) if x not in running.values())
        joins = "".join(f"M{above[name]} 0Q{above[name]} {_DOT_Y} {own} {_DOT_Y}" for name in after)
        beside = joins + _draw_vertical_paths(running)
        if artifact.name in last:
            running[artifact.name] = own
            beside += f"M{own} {_DOT_Y}V{_BOTTOM}"
        rows.append(
            ArtifactGraphRow(artifact, after, (own, _DOT_Y), _draw_vertical_paths(above), beside)
        )
    return ArtifactGraphLanes(rows, max(row.dot[0] for row in rows) + _LANE_GAP // 2)


def _draw_vertical_paths(lanes: dict[str, int]) -> str:
    return "".join(f"M{x} 0V{_BOTTOM}" for x in lanes.values())
