"""Lay out a goal's tickets: one drawing for each filing, and what waits to the right."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from nexus.flows.goal.account import Member

BOX_WIDTH, BOX_HEIGHT = 236, 84
_ACROSS, _DOWN = BOX_WIDTH + 44, BOX_HEIGHT + 10


class Box(NamedTuple):
    member: Member
    x: int
    y: int


class Drawing(NamedTuple):
    cause: str
    boxes: list[Box]
    edges: list[str]  # SVG paths
    width: int
    height: int
    box: tuple[int, int] = (BOX_WIDTH, BOX_HEIGHT)


def drawings(graph: Sequence[Member]) -> list[Drawing]:
    filings = groupby(graph, lambda member: member.caused_by)
    return [_draw(cause, list(members)) for cause, members in filings]


def _draw(cause: str, members: Sequence[Member]) -> Drawing:
    """`members` come after all that they wait for."""
    boxes, edges, filled = dict[str, Box](), [], Counter[int]()
    for member in members:
        before = [boxes[name] for name in member.waits_for or [member.parent] if name in boxes]
        x = max((box.x + _ACROSS for box in before), default=0)
        y = max(filled[x], min((box.y for box in before), default=0))
        boxes[member.id], filled[x] = Box(member, x, y), y + _DOWN
        edges += [_edge(box, boxes[member.id]) for box in before]
    width, height = max(filled) + BOX_WIDTH, max(filled.values()) - _DOWN + BOX_HEIGHT
    return Drawing(cause, list(boxes.values()), edges, width, height)


def _edge(start: Box, end: Box) -> str:
    left, bend = start.x + BOX_WIDTH, (_ACROSS - BOX_WIDTH) // 2
    high, low = start.y + BOX_HEIGHT // 2, end.y + BOX_HEIGHT // 2
    curve, arrow = f"c{bend} 0 {bend} {low - high} {2 * bend} {low - high}", "m-6 -4l6 4l-6 4"
    return f"M{left} {high}H{end.x - 2 * bend}{curve}{arrow}"
