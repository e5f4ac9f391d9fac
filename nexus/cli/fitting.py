"""A table that loses nothing on a narrow screen, where Rich would cut `$10.25` down to `$10`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

_COLUMN_GAP = 2
_MIN_LAST_COLUMN = 16  # below this, the last column would break most words


@dataclass(frozen=True)
class FittedTable:
    """The last column wraps first, then headings, then the rest. Then rows become blocks."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [[Text(heading, style="bold") for heading in self.headings], *self.rows]
        columns = [[cell.plain for cell in cells] for cells in zip(*lines, strict=True)]
        widths = _column_widths(columns, options.max_width - _COLUMN_GAP * (len(columns) - 1))
        if widths is None:
            return self._blocks()
        grid = Table(box=None, pad_edge=False, show_header=False)
        for line in lines:
            grid.add_row(*(_wrap_cell(console, *sized) for sized in zip(line, widths, strict=True)))
        return [grid]

    def _blocks(self) -> Iterator[Text]:
        for number, row in enumerate(self.rows):
            if number:
                yield Text()
            for heading, cell in zip(self.headings, row, strict=True):
                if cell.plain:
                    yield Text.assemble((f"{heading}: " if heading else "", "bold"), cell)


def _column_widths(columns: Sequence[Sequence[str]], room: int) -> list[int] | None:
    """Each column starts with its heading. Only the last may have a word broken."""
    *widths, last = map(_max_width, columns)
    last = min(last, max(_MIN_LAST_COLUMN, room - sum(widths)))
    whole_cells = [_max_width([*heading.split(), *cells]) for heading, *cells in columns[:-1]]
    whole_words = [_max_width(" ".join(column).split()) for column in columns[:-1]]
    for floors in whole_cells, whole_words:
        while sum(widths) + last > room and widths != floors:
            slack = [width - floor for width, floor in zip(widths, floors, strict=True)]
            widths[slack.index(max(slack))] -= 1
    return [*widths, last] if sum(widths) + last <= room else None


def _max_width(texts: Sequence[str]) -> int:
    return max(1, *map(cell_len, "\n".join(texts).split("\n")))


def _wrap_cell(console: Console, cell: Text, width: int) -> Text:
    return Text("\n").join(cell.wrap(console, width, overflow="fold"))
