"""Merge two versions of a changelog, entry by entry. No line is written that neither side has."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

_MAX_COMPARED = 2000  # entries, from a side's first difference to its last
_MAX_EQUAL_PAIRS = 50_000  # among those, since the comparison tries each pair again and again
_BULLET = re.compile(r"\s{0,100}([-*+]|\d+[.)])\s")
_UNDERLINE = re.compile(r"([-=~^+*])\1{2,}\s*\Z")
_HEADING = re.compile(r"(#+|=+) |.*\n([-=~^+*])\2\2")
_PLACEHOLDER = re.compile(r"(?i)[\W_]*((none|nothing|n/a|no( \w+)? changes|tbd)( yet)?[\W_]*)?\Z")


class _Edit(NamedTuple):
    start: int
    end: int
    entries: list[str]  # in place of the ancestor's from `start` up to `end`


def merge_changelog(ancestor: str, base: str, change: str) -> str | None:
    """Keep what each side did. None if both rewrote one entry, which takes a judgement."""
    old = _split_entries(ancestor)
    ours, theirs = (_list_edits(old, _split_entries(side)) for side in (base, change))
    if ours is None or theirs is None:
        return None
    edits = {(edit.start, edit.end): edit.entries for edit in ours}
    for start, end, entries in theirs:
        if (other := edits.get((start, end), entries)) == entries:
            edits[start, end] = entries
        elif max(len(entries), len(other)) > _MAX_COMPARED:
            return None
        elif all(map(_PLACEHOLDER.match, old[start:end])):
            edits[start, end] = _join(entries, other)
        else:
            return None
    merged, done = [], 0
    for (start, end), entries in sorted(edits.items()):
        if start < done:
            return None
        merged += [*old[done:start], *entries]
        done = end
    return "".join([*merged, *old[done:]])


def _split_entries(text: str) -> list[str]:
    """Split into lines, but keep a bullet with the rest of its text, and a heading underlined."""
    entries: list[list[str]] = []
    for line in (f"{line}\n" for line in text.removesuffix("\n").split("\n") if text):
        first = entries[-1][0] if entries else ""
        goes_on = line[0] in " \t" and line.strip() and not _BULLET.match(line)
        if goes_on if _BULLET.match(first) else first.strip() and _UNDERLINE.match(line):
            entries[-1].append(line)
        else:
            entries.append([line])
    return ["".join(lines) for lines in entries]


def _count_common(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _list_edits(old: list[str], new: list[str]) -> list[_Edit] | None:
    start = _count_common(old, new)
    end = _count_common(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old and new and max(len(old), len(new)) > _MAX_COMPARED:
        return None
    counts = Counter(new)
    if sum(counts[entry] for entry in old if not entry.isspace()) > _MAX_EQUAL_PAIRS:
        return None
    # A blank line matches only beside an entry that does.
    steps = SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes()
    return [_Edit(start + a, start + b, new[c:d]) for tag, a, b, c, d in steps if tag != "equal"]


def _join(new: list[str], landed: list[str]) -> list[str]:
    """Join what both sides put in one place, so that each entry stays under its own heading.

    The change's entries go first. So they stay above the heading of a release that was just cut.
    """
    joined: list[str] = []
    while new and landed:
        if common := _count_common(new, landed):
            joined, new, landed = joined + new[:common], new[common:], landed[common:]
            continue
        own, others = _take_entries(new), _take_entries(landed)
        if not (own or others):  # two different headings
            if _comes_later(new[0], landed):
                others = landed[:1] + _take_entries(landed[1:])
            else:
                own = new[:1] + _take_entries(new[1:])
        new, landed = new[len(own) :], landed[len(others) :]
        joined += _join_entries(own, others, is_a_new_section=bool(joined))
        if (new or landed) and joined[-1].strip():
            joined.append("\r\n" if joined[-1].endswith("\r\n") else "\n")
    return joined + new + landed


def _join_entries(own: list[str], others: list[str], *, is_a_new_section: bool) -> list[str]:
    text = own[: len(own) - len(list(takewhile(str.isspace, reversed(own))))]
    if others and any(others[at : at + len(text)] == text for at in range(len(others))):
        return others  # they have landed already
    is_one_list = is_a_new_section and others and _BULLET.match(others[0])
    return (text if is_one_list else own) + others


def _comes_later(heading: str, entries: list[str]) -> bool:
    return heading in takewhile(lambda entry: _level(entry) in ("", _level(heading)), entries)


def _take_entries(entries: list[str]) -> list[str]:
    return list(takewhile(lambda entry: not _level(entry), entries))


def _level(entry: str) -> str:
    """The mark of a heading, which tells its level. Empty for anything else."""
    heading = _HEADING.match(entry)
    return heading[1] or heading[2] if heading else ""
