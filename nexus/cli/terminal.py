"""Terminal output. Text from people and agents is never treated as markup or escapes."""

import io
import json
import os
import re
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NoReturn, TextIO

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from harness.base.text import printable, reveal_invisible
from harness.tickets.activity import Activity
from harness.tickets.events import JournalEntry

_BROKEN_PIPE = 141  # 128 and SIGPIPE, which Windows lacks
_STYLE = re.compile("(\x1b\\[[0-9;]*m)")
_COLUMN_GAP = 2
_MIN_LAST_COLUMN = 16  # below this, the last column would break most words


_STYLES = {
    **dict.fromkeys(("merged", "delivered", "completed", "released", "launched"), "green"),
    **dict.fromkeys(("accepted", "reflected", "scored", "solved"), "green"),
    **dict.fromkeys(("false_approval", "unsolved"), "red"),
    **dict.fromkeys(("declined", "retired"), "dim"),
    **dict.fromkeys(("approved", "planned", "judged", "proposed", "asking", "staged"), "yellow"),
    **dict.fromkeys(("blocked", "failed", "incomplete"), "red"),
    "answered": "cyan",
    "cancelled": "dim",
}


class _PipeSafeConsole(Console):
    def on_broken_pipe(self) -> None:
        _exit_on_broken_pipe()


def _exit_on_broken_pipe() -> NoReturn:
    """Exit as after `| head`. Rich and Typer would exit 1, which here means "rejected"."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(_BROKEN_PIPE)


@dataclass(frozen=True)
class Screen:
    """A terminal that may be on another machine, and all that was printed for it."""

    width: int
    has_color: bool
    utc_offset: int  # in seconds
    printed: io.StringIO = field(default_factory=io.StringIO)

    @classmethod
    def measure(cls) -> "Screen":
        own = console()
        return cls(own.width, bool(own.color_system), time.localtime().tm_gmtoff)

    @contextmanager
    def capture(self) -> Iterator[None]:
        """Meanwhile, what this thread prints on standard output is for this screen."""
        earlier = _SCREEN.set(self)
        try:
            yield
        finally:
            _SCREEN.reset(earlier)


_SCREEN: ContextVar[Screen | None] = ContextVar("screen", default=None)


def _stream(stderr: bool) -> TextIO:
    if not stderr and (screen := _SCREEN.get()):
        return screen.printed
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")  # the locale may lack a title's letters
    return stream


def console(*, stderr: bool = False) -> Console:
    stream = _stream(stderr)
    make = partial(_PipeSafeConsole, file=stream, markup=False, highlight=False, emoji=False)
    if not stderr and (screen := _SCREEN.get()):
        colors: Literal["standard"] | None = "standard" if screen.has_color else None
        return make(width=screen.width, color_system=colors, _environ={})
    # In a pipe nothing is wrapped or cut, so that grep finds whole lines.
    return make(width=None if stream.isatty() else 100_000)


def print_captured(text: str) -> None:
    """Print what was captured for this screen. Of its escapes, only styles take effect."""
    screen = console()
    for line in text.split("\n")[:-1]:
        if screen.color_system:
            styled = Text.from_ansi("".join(map(_keep_style, _STYLE.split(line))))
            screen.print(styled, soft_wrap=True)
        else:
            say(line)


def _keep_style(part: str) -> str:
    return part if _STYLE.fullmatch(part) else printable(part)


def format_time(at: float, form: str) -> str:
    screen = _SCREEN.get()
    return time.strftime(
        form, time.gmtime(at + screen.utc_offset) if screen else time.localtime(at)
    )


def describe_activity(activity: Activity, now: float) -> str:
    """The subject comes last, where nothing in it can pass for our own words."""
    at = format_time(activity.since, "%H:%M:%S")
    minutes, seconds = divmod(max(0, int(now - activity.since)), 60)
    subject = f": {activity.subject}" if activity.subject else "."
    return f"Since {at} ({minutes} min {seconds} s), {activity.words}{subject}"


def say(text: str = "", *, stderr: bool = False) -> None:
    try:
        # In one write, so that the lines of several processes do not mix.
        print(f"{printable(text)}\n", end="", file=_stream(stderr), flush=True)
    except BrokenPipeError:
        _exit_on_broken_pipe()


def warn(text: str) -> None:
    say(text, stderr=True)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def ask(prompt: str) -> str:
    """Read one line. Ctrl-C and Ctrl-D give an empty one."""
    try:
        return input(f"\n{prompt}: ").strip()
    except (EOFError, KeyboardInterrupt):
        return ""


def print_heading(title: str) -> None:
    console().print(Text(f"\n{title}", style="bold"))


def print_json(document: object) -> None:
    say(json.dumps(document, indent=2))


def state_label(name: str, width: int = 0) -> Text:
    return Text(name.ljust(width), style=_STYLES.get(name, "cyan"))


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> "TerminalWidthTable":
    cells = [[Text(printable(c)) if isinstance(c, str) else c for c in row] for row in rows]
    return TerminalWidthTable(headings, cells)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    print_blocks([table(headings, rows)])


def print_blocks(blocks: Iterable[RenderableType], indent: int = 0) -> None:
    """Print without the trailing spaces that Rich pads lines with."""
    screen = console()
    options = screen.options.update_width(screen.width - indent)
    for line in screen.render_lines(Group(*blocks), options, pad=False):
        text = Text.assemble(" " * indent, *((part.text, part.style or "") for part in line))
        text.rstrip()
        screen.print(text)


def print_section(title: str, text: str | None) -> None:
    if text and text.strip():
        print_heading(title)
        say(textwrap.indent(reveal_invisible(text).strip(), "  "))


def journal_line(entry: JournalEntry, clock: str = "%H:%M:%S") -> Text:
    return Text.assemble(
        (format_time(entry.at, clock), "dim"),
        (f" {entry.ticket} ", "bold"),
        state_label(entry.state, width=12),
        (f" {entry.actor:<8} ", "dim"),
        printable(entry.text),
    )


@dataclass(frozen=True)
class TerminalWidthTable:
    """A table that loses nothing on a narrow screen, where Rich would cut `$10.25` to `$10`.

    The last column wraps first, then the headings, then the rest. After that, rows become blocks.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [[Text(heading, style="bold") for heading in self.headings], *self.rows]
        columns = [[cell.plain for cell in cells] for cells in zip(*lines, strict=True)]
        widths = _fit_columns(columns, options.max_width - _COLUMN_GAP * (len(columns) - 1))
        if widths is None:
            return self._blocks()
        grid = Table(box=None, pad_edge=False, show_header=False)
        for line in lines:
            sized = zip(line, widths, strict=True)
            grid.add_row(*(Text("\n").join(c.wrap(console, w, overflow="fold")) for c, w in sized))
        return [grid]

    def _blocks(self) -> Iterator[Text]:
        for number, row in enumerate(self.rows):
            if number:
                yield Text()
            for heading, cell in zip(self.headings, row, strict=True):
                if cell.plain:
                    yield Text.assemble((f"{heading}: " if heading else "", "bold"), cell)


def _fit_columns(columns: Sequence[Sequence[str]], room: int) -> list[int] | None:
    """Each column starts with its heading. Only the last may have a word broken."""
    *widths, last = map(_measure_width, columns)
    last = min(last, max(_MIN_LAST_COLUMN, room - sum(widths)))
    whole_cells = [_measure_width([*heading.split(), *cells]) for heading, *cells in columns[:-1]]
    whole_words = [_measure_width(" ".join(column).split()) for column in columns[:-1]]
    for floors in whole_cells, whole_words:
        while sum(widths) + last > room and widths != floors:
            slack = [width - floor for width, floor in zip(widths, floors, strict=True)]
            widths[slack.index(max(slack))] -= 1
    return [*widths, last] if sum(widths) + last <= room else None


def _measure_width(texts: Sequence[str]) -> int:
    return max(1, *map(cell_len, "\n".join(texts).split("\n")))
