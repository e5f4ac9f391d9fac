import io
import sys
from collections import Counter

from rich.console import Console

from nexus.cli import terminal

HEADINGS = ["Ticket", "Tenant", "State", "Cost", "Title"]
ROWS = [
    [
        "T-1234",
        "customer-portal",
        terminal.state_label("review_ready"),
        "$10.25",
        "Accept weeks as well",
    ],
    ["T-7", "shop", terminal.state_label("merged"), "", "週間 für Größe"],
]


def shown(width, headings=HEADINGS, rows=ROWS):
    screen = Console(file=io.StringIO(), width=width, color_system=None)
    screen.print(terminal.table(headings, rows))
    return [line.rstrip() for line in screen.file.getvalue().splitlines()]


def test_the_last_column_gives_way_first():
    assert shown(64) == [
        "Ticket  Tenant           State         Cost    Title",
        "T-1234  customer-portal  review_ready  $10.25  Accept weeks as",
        "                                               well",
        "T-7     shop             merged                週間 für Größe",
    ]


def test_then_the_headings_wrap_and_then_the_other_cells():
    headings = ["By", "First round approved", "Per merge", "Overturned"]
    rows = [["role forge", "0% of 1", "$0.05", "0% of 1"]]

    assert shown(46, headings, rows) == [
        "By          First round  Per merge  Overturned",
        "            approved",
        "role forge  0% of 1      $0.05      0% of 1",
    ]
    assert shown(34, headings, rows)[3:] == ["role   0% of 1   $0.05  0% of 1", "forge"]


def test_with_no_room_for_columns_each_row_is_a_block():
    assert shown(40) == [
        *("Ticket: T-1234", "Tenant: customer-portal", "State: review_ready", "Cost: $10.25"),
        *("Title: Accept weeks as well", ""),
        *("Ticket: T-7", "Tenant: shop", "State: merged", "Title: 週間 für Größe"),
    ]


def test_no_width_loses_a_word():
    words = Counter(word for row in ROWS for cell in row for word in str(cell).split())

    for width in range(16, 80):
        assert words <= Counter(" ".join(shown(width)).split()), width


def test_a_table_without_rows_is_its_headings():
    assert shown(80, rows=[]) == ["Ticket  Tenant  State  Cost  Title"]


def test_what_the_locale_cannot_write_is_escaped(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, encoding="latin-1"))

    terminal.print_table(["Title"], [["Größe…"]])
    terminal.say("für 週")

    assert written.getvalue().decode("latin-1") == "Title\nGröße\\u2026\nfür \\u9031\n"
