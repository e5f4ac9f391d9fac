"""Lay out a goal's tickets: one graph for each batch, with dependents to the right."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from nexus.features.goals.report import GoalTicketRow

BOX_WIDTH, BOX_HEIGHT = 236, 84
_COLUMN_STEP, _ROW_STEP = BOX_WIDTH + 44, BOX_HEIGHT + 10


class TicketGraphNode(NamedTuple):
    member: GoalTicketRow
    x: int
    y: int


class TicketGraphLayout(NamedTuple):
    cause: str
    boxes: list[TicketGraphNode]
    edges: list[str]  # SVG paths
    width: int
    height: int
    box: tuple[int, int] = (BOX_WIDTH, BOX_HEIGHT)


def lay_out_graphs(graph: Sequence[GoalTicketRow]) -> list[TicketGraphLayout]:
    filings = groupby(graph, lambda member: member.caused_by)
    return [_lay_out(cause, list(members)) for cause, members in filings]


def _lay_out(cause: str, members: Sequence[GoalTicketRow]) -> TicketGraphLayout:
    """`members` come after all that they wait for."""
    boxes, edges, filled = dict[str, TicketGraphNode](), [], Counter[int]()
    for member in members:
        before = [boxes[name] for name in member.waits_for or [member.parent] if name in boxes]
        x = max((box.x + _COLUMN_STEP for box in before), default=0)
        y = max(filled[x], min((box.y for box in before), default=0))
        boxes[member.id], filled[x] = TicketGraphNode(member, x, y), y + _ROW_STEP
        edges += [_draw_edge(box, boxes[member.id]) for box in before]
    width, height = max(filled) + BOX_WIDTH, max(filled.values()) - _ROW_STEP + BOX_HEIGHT
    return TicketGraphLayout(cause, list(boxes.values()), edges, width, height)


def _draw_edge(start: TicketGraphNode, end: TicketGraphNode) -> str:
    left, bend = start.x + BOX_WIDTH, (_COLUMN_STEP - BOX_WIDTH) // 2
    high, low = start.y + BOX_HEIGHT // 2, end.y + BOX_HEIGHT // 2
    curve, arrow = f"c{bend} 0 {bend} {low - high} {2 * bend} {low - high}", "m-6 -4l6 4l-6 4"
    return f"M{left} {high}H{end.x - 2 * bend}{curve}{arrow}"
