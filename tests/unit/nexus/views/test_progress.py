"""What a progress log leaves out."""

from harness.tickets.events import JournalEntry
from nexus.views.progress import RepeatedHolds, count_repeats


def test_a_held_merge_is_shown_again_only_when_something_has_changed():
    start, waits = ("T-1", "claimed", "started merge"), ("T-1", "held", "held: CI runs")
    story = [
        (start, True),
        (waits, True),
        (start, False),
        (("T-2", "claimed", "started merge"), True),
        (waits, False),
        (start, False),
        (("T-1", "held", "held: a review is required"), True),
        (("T-1", "woken", "what held the merge has changed"), True),
        (start, True),
        (waits, True),
    ]
    holds, rest = RepeatedHolds(), {"at": 0, "tenant": "a", "actor": "nexus", "state": "merging"}

    for (ticket, kind, text), is_shown in story:
        entry = JournalEntry(ticket=ticket, kind=kind, text=text, data={}, **rest)
        assert holds.is_repeat(entry) != is_shown


def test_a_line_that_keeps_coming_is_counted():
    said = []
    say = count_repeats(said.append)

    for line in ["base", *["mutant"] * 25, "head"]:
        say(line)

    assert said == [
        "base",
        "mutant",
        "mutant (10 times so far)",
        "mutant (20 times so far)",
        "head",
    ]
