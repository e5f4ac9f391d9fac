"""Merge two versions of a lock file, package by package, without running a package manager.

Every common format is an outline: one line for each name, with its details indented beneath it or
in a TOML table. So one merge of outlines serves them all, and each line comes from one side.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

_MAX_DEPTH = 32
_TABLE = re.compile(r"\[\[?[\w-]++(\.)?.*\]\s*\Z")
# What a line is about, without its version: `"left-pad@^1":`, `{ name = "rich" },`, `rack (2.2)`.
_NAME = re.compile(r"""[\s"'{/-]*(?:name = ")?(@?(?:/@|[^\s"'@=:<>~!(\[,;#])+)""")
_CHECKSUM = re.compile(r"\S+ v\S+(?= h1:)")  # go.sum lists several versions of a module


class _ConflictError(Exception):
    pass


@dataclass
class _Node:
    line: str
    above: str = field(default="", compare=False)  # blank lines
    children: list["_Node"] = field(default_factory=list)
    closer: str = ""  # the line with its closing bracket

    @property
    def name(self) -> str:
        if _TABLE.match(self.line):
            names = (child.line for child in self.children if child.line.startswith("name = "))
            return self.line.strip() + next(names, "").removeprefix("name = ").strip('"\r\n')
        if checksum := _CHECKSUM.match(self.line):
            return checksum[0]
        named = _NAME.match(self.line)
        return named[1].lower().replace("_", "-") if named else self.line.strip()

    def render(self) -> str:
        inside = "".join(child.render() for child in self.children)
        return f"{self.above}{self.line}{inside}{self.closer}"


_Key = tuple[str, int]  # a name, and how often it has come before
_Groups = dict[_Key, list[_Node]]


def merge_lock_file(ancestor: str, base: str, change: str) -> str | None:
    """Keep what each side did. None if they disagree on a package, or on a hash of the whole."""
    is_json, texts = _is_json(base), [ancestor, base, change]
    if is_json:  # a comma depends on the next line, so all are set afresh
        texts = [re.sub(r",(?=\r?\n)", "", text) for text in texts]
    try:
        merged = "".join(node.render() for node in _merge(*map(_parse, texts)))
    except _ConflictError:
        return None
    merged = merged.rstrip("\r\n") + base[len(base.rstrip("\r\n")) :]
    if not is_json:
        return merged
    merged = re.sub(r"(?<![{\[\s])(?=\r?\n\s*[^\s}\]])", ",", merged)
    return merged if _is_json(merged) else None


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _parse(text: str) -> list[_Node]:
    root, above = _Node(""), ""
    parents = [(-3, root)]
    for line in (f"{line}\n" for line in text.split("\n")):
        if line.isspace():
            above += line
            continue
        table = _TABLE.match(line)
        depth = (-1 if table[1] else -2) if table else len(line) - len(line.lstrip())
        while parents[-1][0] >= depth:
            parents.pop()
        siblings = parents[-1][1].children
        if line.lstrip()[0] in "]}" and siblings and not siblings[-1].closer:
            siblings[-1].closer = above + line
        else:
            siblings.append(_Node(line, above))
            parents.append((depth, siblings[-1]))
        if len(parents) > _MAX_DEPTH:
            raise _ConflictError
        above = ""
    return root.children


def _group(nodes: list[_Node]) -> _Groups:
    """Keep the versions of one package together, so that two sides cannot each add their own."""
    groups, seen = {}, Counter[str]()
    for name, same in groupby(nodes, lambda node: node.name):
        groups[name, seen[name]] = list(same)
        seen[name] += 1
    return groups


def _merge(ancestor: list[_Node], base: list[_Node], change: list[_Node]) -> list[_Node]:
    old, ours, theirs = map(_group, (ancestor, base, change))
    sides = ([side.get(key, []) for side in (old, ours, theirs)] for key in _order(ours, theirs))
    return [node for groups in sides for node in _merge_group(*groups)]


def _merge_group(old: list[_Node], ours: list[_Node], theirs: list[_Node]) -> list[_Node]:
    if theirs in (old, ours):
        return ours
    if ours == old:
        return theirs
    if len(old) > 1 or len(ours) != 1 or len(theirs) != 1:
        raise _ConflictError
    [one], [other] = ours, theirs
    if (one.line, one.closer) != (other.line, other.closer):
        raise _ConflictError
    children = _merge(old[0].children if old else [], one.children, other.children)
    return [_Node(one.line, one.above, children, one.closer)]


def _order(ours: _Groups, theirs: _Groups) -> list[_Key]:
    """Keep each side's order. Names that both put in one place are sorted, as the tools do."""
    added: dict[_Key | None, list[_Key]] = {}  # by the shared name that they follow
    last = None
    for key in theirs:
        if key in ours:
            last = key
        else:
            added.setdefault(last, []).append(key)
    order, waiting = [], added.get(None, [])[::-1]
    for key in ours:
        while waiting and (key in theirs or waiting[-1] < key):
            order.append(waiting.pop())
        order.append(key)
        if key in theirs:
            waiting = added.get(key, [])[::-1]
    return order + waiting[::-1]
