"""Run every signal of special-casing over a change. It reads syntax trees, and runs nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate, limit_findings
from harness.languages.catalog import detect_language
from harness.tickets.evidence import Finding
from sentinel.special_casing.branches import BranchFinder
from sentinel.special_casing.call_stack import find_stack_dependence, find_stack_readers
from sentinel.special_casing.copied_inputs import find_copied_inputs
from sentinel.special_casing.examples import Example, find_examples
from sentinel.special_casing.hidden_state import find_hidden_state
from sentinel.special_casing.ignored_input import find_ignored_input
from sentinel.special_casing.pinned_answers import PinnedAnswers
from sentinel.special_casing.program import Program, SourceFile
from sentinel.special_casing.swallowed_errors import find_swallowed_errors
from sentinel.special_casing.terms import Value

# These keep the work linear in the size of the change.
MAX_EXAMPLES_PER_FUNCTION = 100
MAX_EXAMPLES_PER_INPUT = 10


def check_special_casing(comparison: ChangeTrees) -> Iterator[Finding]:
    added: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for line in comparison.added_lines:
        if detect_language(line.path):
            added[line.path][line.kind].add(line.number)
    files = [
        SourceFile(
            path,
            comparison.read(comparison.head_files[path]),
            frozenset(lines["code"]),
            frozenset(lines["test"]),
        )
        for path, lines in added.items()
    ]
    return limit_findings(find_special_casing(files))


def drop_superseded_notes(findings: Sequence[Finding]) -> list[Finding]:
    """`literal-from-test` only hints at what `special-cased` shows for the same line."""
    shown = {(f.path, f.line) for f in findings if f.code == "special-cased"}
    return [f for f in findings if f.code != "literal-from-test" or (f.path, f.line) not in shown]


def find_special_casing(files: Sequence[SourceFile]) -> Iterator[Finding]:
    if not any(file.added_code for file in files):
        return
    examples = [example for file in files if file.added_tests for example in find_examples(file)]
    if not examples:
        return
    program = Program(files)
    reaching, by_input = _index_examples(program, examples)
    finder, stack_readers = BranchFinder(program), find_stack_readers(program)
    reported: set[tuple[str, int]] = set()
    for function in (function for function in program.functions if function.file.added_code):
        path, calls = function.file.path, reaching.get(function.name, [])
        branches = list(finder.find(function))
        for line, message in (
            *find_stack_dependence(function, calls, stack_readers),
            *find_hidden_state(function, calls, program),
            *find_swallowed_errors(function, calls, program),
            *find_ignored_input(function, calls),
            *PinnedAnswers(function, branches, calls, by_input).find(),
            *find_copied_inputs(function, calls if program.is_small else (), finder.judged),
        ):
            if (path, line) not in reported:
                reported.add((path, line))
                yield escalate("special-cased", message, path, line)


def _index_examples(
    program: Program, examples: Sequence[Example]
) -> tuple[dict[str, list[Example]], dict[Value, list[Example]]]:
    """Index the examples by the functions that they may reach, and by their inputs."""
    reaching: dict[str, list[Example]] = defaultdict(list)
    by_input: dict[Value, list[Example]] = defaultdict(list)
    find_reachable = cache(program.find_reachable)
    for example in examples:
        for name in find_reachable(example.function):
            if len(reaching[name]) < MAX_EXAMPLES_PER_FUNCTION:
                reaching[name].append(example)
        for value in example.normal_leaves:
            if len(by_input[value]) < MAX_EXAMPLES_PER_INPUT:
                by_input[value].append(example)
    return reaching, by_input
