"""Lay out a discovery's artifacts as `git log --graph` would: a row each, with rails beside."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from nexus.features.discovery.state.artifact_specs import get_spec
from nexus.features.discovery.state.report import ArtifactView

_LANE_GAP, _DOT_Y = 14, 16  # between two rails, and from a row's top down to its dot
_BOTTOM = 999  # a row is as high as its text, and clips what is drawn below


class GraphRow(NamedTuple):
    paper: ArtifactView
    after: list[str]  # what it is joined to
    dot: tuple[int, int]
    above: str  # SVG paths: the rails that come down to its row, and all that is in the row
    beside: str


class GraphLanes(NamedTuple):
    stops: list[GraphRow]
    width: int


def lay_out_by_story(papers: Sequence[ArtifactView]) -> dict[str, GraphLanes]:
    """Each story is drawn apart, or every rail would run past hundreds. The rest is under ""."""
    groups: dict[str, list[ArtifactView]] = {}
    for paper in papers:
        groups.setdefault(get_spec(paper.name).story, []).append(paper)
    return {story: _lay_out(group) for story, group in groups.items()}


def _direct_inputs(papers: Sequence[ArtifactView]) -> dict[str, list[str]]:
    """What each rests on, less what it also rests on by way of another."""
    beneath, nearest = dict[str, set[str]](), {}
    for paper in papers:
        inputs = [name for name in paper.rests_on if name in beneath]
        further = {name for each in inputs for name in beneath[each]}
        nearest[paper.name] = [name for name in inputs if name not in further]
        beneath[paper.name] = further.union(inputs)
    return nearest


def _lay_out(papers: Sequence[ArtifactView]) -> GraphLanes:
    """An artifact keeps its rail down to the last one that is joined to it."""
    nearest, running, stops = _direct_inputs(papers), dict[str, int](), []
    last = {name: user for user, inputs in nearest.items() for name in inputs}
    for paper in papers:
        above, after = running, nearest[paper.name]
        running = {name: x for name, x in above.items() if last[name] != paper.name}
        own = next(x for x in count(_LANE_GAP // 2, _LANE_GAP) if x not in running.values())
        joins = "".join(f"M{above[name]} 0Q{above[name]} {_DOT_Y} {own} {_DOT_Y}" for name in after)
        beside = joins + _vertical_paths(running)
        if paper.name in last:
            running[paper.name] = own
            beside += f"M{own} {_DOT_Y}V{_BOTTOM}"
        stops.append(GraphRow(paper, after, (own, _DOT_Y), _vertical_paths(above), beside))
    return GraphLanes(stops, max(stop.dot[0] for stop in stops) + _LANE_GAP // 2)


def _vertical_paths(rails: dict[str, int]) -> str:
    return "".join(f"M{x} 0V{_BOTTOM}" for x in rails.values())
