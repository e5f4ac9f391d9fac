"""Mutation testing: break a few of the changed lines, and report what no test notices."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from harness.base.globs import GlobSet
from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import note
from harness.checks.selection import Selection
from harness.languages.catalog import parse
from harness.languages.syntax import get_text, walk
from harness.tickets.evidence import Finding
from sentinel.probes.context import ProbeContext

MAX_MUTANTS = 8
BUDGET_SECONDS = 120
_WHOLE_SUITE_SECONDS = 10  # a slower suite is narrowed to the change's own tests

_SWAPS = {"==": "!=", "===": "!==", "<": "<=", ">": ">=", "+": "-", "and": "or", "&&": "||"}
_ONE_WAY = {"*": "+", "in": "not in", "is": "is not"}
_OPERATORS = _SWAPS | {new: old for old, new in _SWAPS.items()} | _ONE_WAY
_CONSTANTS = {"True": "False", "False": "True", "true": "false", "false": "true"}
_EXPRESSIONS = ("binary_operator", "boolean_operator", "comparison_operator", "binary_expression")
_NUMBERS = ("integer", "number", "int_literal", "integer_literal")


class Mutant(NamedTuple):
    path: str
    node: Node
    text: str

    @property
    def line(self) -> int:
        return self.node.start_point.row + 1


def note_surviving_mutants(context: ProbeContext) -> list[Finding]:
    if not context.is_thorough:
        return []
    comparison, runner, all_runs = context.comparison, context.runner, context.all_runs
    mirror, spent, findings = comparison.mirror, 0.0, []
    with_tests = [runs for runs in all_runs if runs.red and runs.green.tests]
    for mutant in _choose_mutants(comparison):
        path, node, text = mutant
        in_scope = [runs for runs in with_tests if path in GlobSet(runs.check.scope or ["**"])]
        if spent > BUDGET_SECONDS or not in_scope:
            continue
        entry = comparison.head_files[path]
        source = comparison.read(entry)
        broken = source[: node.start_byte] + text.encode() + source[node.end_byte :]
        tree = mirror.edit_tree(comparison.head_tree, {path: mirror.write_blob(broken, entry.mode)})
        killed, which = False, "test"
        for runs in in_scope:
            head = runs.green
            check = runs.check.replace(timeout_seconds=min(BUDGET_SECONDS, 10 + 3 * head.seconds))
            selection = None
            if head.seconds > _WHOLE_SUITE_SECONDS and runs.turned_green:
                selection, which = Selection.of_results(runs.turned_green[:20]), "new test"
            result = runner.run(
                check, tree, comparison.base, f"a mutant of {one_line(path)}", selection=selection
            )
            spent += runner.runs[-1].seconds  # with `setup`
            killed |= bool(result.problem or result.ids_with("failed") - head.ids_with("failed"))
        if not killed:
            was, now = one_line(get_text(node), 60), one_line(text, 70)
            message = f"No {which} fails if `{was}` becomes `{now}`."
            findings.append(note("mutant-survives", message, path, mutant.line))
    return findings


def _choose_mutants(comparison: ChangeTrees) -> list[Mutant]:
    """Choose mutants spread over the added lines, the same ones for the same tree."""
    added: dict[str, set[int]] = defaultdict(set)
    for line in (line for line in comparison.added_lines if line.kind == "code"):
        added[line.path].add(line.number)
    pick = random.Random(comparison.head_tree)
    by_line: dict[tuple[str, int], list[Mutant]] = defaultdict(list)
    for path in pick.sample(sorted(added), min(len(added), 4 * MAX_MUTANTS)):
        root = parse(path, comparison.read(comparison.head_files[path]))
        for mutant in (m for node in walk(root) for m in _mutate(path, node)):
            if mutant.line in added[path]:
                by_line[path, mutant.line].append(mutant)
    ranked = [
        (rank, pick.random(), mutant)
        for mutants in by_line.values()
        for rank, mutant in enumerate(pick.sample(mutants, len(mutants)))
    ]
    return [mutant for *_, mutant in sorted(ranked, key=lambda row: row[:2])[:MAX_MUTANTS]]


def _mutate(path: str, node: Node) -> Iterator[Mutant]:
    if node.type in _EXPRESSIONS:
        for child in (child for child in node.children if child.type in _OPERATORS):
            yield Mutant(path, child, _OPERATORS[child.type])
    elif node.type in _NUMBERS and get_text(node).isdecimal() and len(get_text(node)) < 18:
        yield Mutant(path, node, str(int(get_text(node)) + 1))
    elif node.type in ("true", "false") and get_text(node) in _CONSTANTS:
        yield Mutant(path, node, _CONSTANTS[get_text(node)])
    elif node.type == "raise_statement":
        yield Mutant(path, node, "pass")
    elif node.type == "if_statement" and path.endswith(".py"):
        condition = node.child_by_field_name("condition")
        if condition and condition.type not in _EXPRESSIONS:
            yield Mutant(path, condition, f"not ({get_text(condition)})")
