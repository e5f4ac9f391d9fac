"""Printing. Whatever people and agents wrote is shown as text: never as markup or escapes."""

import io
import json
import os
import signal
import sys
import textwrap
import time
from collections.abc import Iterable, Sequence
from typing import NoReturn, TextIO

from rich.console import Console, Group, RenderableType
from rich.text import Text

from harness.records.events import JournalEntry
from harness.text import printable, reveal_invisible
from nexus.cli.fitting import FittedTable

_STYLES = {
    **dict.fromkeys(("merged", "delivered", "completed", "released", "launched"), "green"),
    **dict.fromkeys(("accepted", "reflected", "scored", "solved"), "green"),
    **dict.fromkeys(("false_approval", "unsolved"), "red"),
    **dict.fromkeys(("declined", "retired"), "dim"),
    **dict.fromkeys(("approved", "planned", "judged", "proposed", "asking", "staged"), "yellow"),
    **dict.fromkeys(("blocked", "failed", "incomplete"), "red"),
    "cancelled": "dim",
}


class _PipeSafeConsole(Console):
    def on_broken_pipe(self) -> None:
        _exit_on_broken_pipe()


def _exit_on_broken_pipe() -> NoReturn:
    """As after `| head`. Rich and Typer would exit 1, which here means "rejected"."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(128 + signal.SIGPIPE)


def _stream(stderr: bool) -> TextIO:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")  # the locale may lack a title's letters
    return stream


def console(*, stderr: bool = False) -> Console:
    stream = _stream(stderr)
    # In a pipe nothing is wrapped or cut, so that grep finds whole lines.
    width = None if stream.isatty() else 100_000
    return _PipeSafeConsole(file=stream, width=width, markup=False, highlight=False, emoji=False)


def say(text: str = "", *, stderr: bool = False) -> None:
    try:
        # In one write, so that the lines of several processes do not mix.
        print(f"{printable(text)}\n", end="", file=_stream(stderr), flush=True)
    except BrokenPipeError:
        _exit_on_broken_pipe()


def print_json(document: object) -> None:
    say(json.dumps(document, indent=2))


def state_label(name: str, width: int = 0) -> Text:
    return Text(name.ljust(width), style=_STYLES.get(name, "cyan"))


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> FittedTable:
    cells = [[Text(printable(c)) if isinstance(c, str) else c for c in row] for row in rows]
    return FittedTable(headings, cells)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    print_blocks([table(headings, rows)])


def print_blocks(blocks: Iterable[RenderableType], indent: int = 0) -> None:
    """Without the spaces that Rich pads lines with."""
    screen = console()
    options = screen.options.update_width(screen.width - indent)
    for line in screen.render_lines(Group(*blocks), options, pad=False):
        text = Text.assemble(" " * indent, *((part.text, part.style or "") for part in line))
        text.rstrip()
        screen.print(text)


def print_section(title: str, text: str | None) -> None:
    if text and text.strip():
        console().print(Text(f"\n{title}", style="bold"))
        say(textwrap.indent(reveal_invisible(text).strip(), "  "))


def journal_line(entry: JournalEntry, clock: str = "%H:%M:%S") -> Text:
    return Text.assemble(
        (time.strftime(clock, time.localtime(entry.at)), "dim"),
        (f" {entry.ticket} ", "bold"),
        state_label(entry.state, width=12),
        (f" {entry.actor:<8} ", "dim"),
        printable(entry.text),
    )
