"""Decide whether two versions of a source file are one program."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from harness.base.text import one_line
from harness.languages.catalog import detect_language, parse
from sentinel.routine.outcomes import FileChange, Outcome, RoutineEdit, UnexplainedEdit
from sentinel.routine.tokens import SourceTokens, Token, Tokeniser


def compare_sources(change: FileChange) -> Outcome:
    """Explain an edit by its comments, layout and annotations, or say where it does more."""
    path, language = change.path, detect_language(change.path)
    if language:
        modernise = language.layout.modernise
        change = change._replace(old=modernise(change.old), new=modernise(change.new))
    old, new = parse(path, change.old), parse(path, change.new)
    if not (language and old and new):
        return UnexplainedEdit(path, change.first_changed_line, "it is too large to parse")
    rules = language.layout
    stops_compiling = not rules.compiles(change.new) and rules.compiles(change.old)
    if old.has_error and new.has_error:  # more likely a gap in the grammar than the author's slip
        why = "OpenFlows cannot parse all of this file, with or without the change"
        return UnexplainedEdit(path, change.first_changed_line, why)
    if old.has_error or new.has_error or stops_compiling:
        return UnexplainedEdit(path, change.first_changed_line, "the file does not parse cleanly")

    sides = [(old, Tokeniser(old, change.old, rules)), (new, Tokeniser(new, change.new, rules))]
    before, after = (tokeniser.read(root) for root, tokeniser in sides)
    outcome: Outcome = RoutineEdit("comments", path)
    if _find_difference(before.code, after.code):
        before, after = (t.read(root, set(rules.find_annotations(root))) for root, t in sides)
        outcome = RoutineEdit("annotations", path)
    if line := _find_difference(before.code, after.code):
        outcome = UnexplainedEdit(path, line, "the code changes", may_be_refactor=True)
    # Where the code changes too, a comment's place can no longer be compared.
    return next(_check_comments(path, before, after, by_place=not line), outcome)


def _find_difference(old: Sequence[Token], new: Sequence[Token]) -> int | None:
    """Return the line of the first token that differs."""
    for before, after in zip_longest(old, new):
        if not (before and after and before.text == after.text):
            return (after or before).line
    return None


def _check_comments(
    path: str, old: SourceTokens, new: SourceTokens, *, by_place: bool
) -> Iterator[UnexplainedEdit]:
    rules = (
        (new.directives, old.directives, by_place, "the directive `{}` is new, edited or moved"),
        (old.directives, new.directives, by_place, "the directive `{}` is gone"),
        (new.suppressions, old.suppressions, by_place, "the comment `{}` newly silences a linter"),
        (old.examples, new.examples, False, "the doctest `{}` is edited or gone"),
    )
    for these, those, is_placed, why in rules:
        known = Counter((token.text, token.position if is_placed else 0) for token in those)
        for token in these:
            key = (token.text, token.position if is_placed else 0)
            known[key] -= 1
            if known[key] < 0:
                yield UnexplainedEdit(path, token.line, why.format(one_line(token.text, 80)))
