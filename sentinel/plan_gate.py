"""The plan gate: mechanical checks of a contract first, and then an agent's decision."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Literal

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.base.globs import GlobSet
from harness.base.text import format_list, one_line
from harness.config.repo_config import RepoConfig
from harness.contracts.contract import Contract
from harness.languages.catalog import detect_language, may_hold_tests
from harness.languages.path_kinds import PathClassifier
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.tickets.events import Decided
from harness.tickets.ticket import Decision

GATE = "planning"

_Outcome = Literal["approve", "reject"]
_SMALL_TREE = 20  # files; in fewer, an honest change may well touch most
_VAGUE = re.compile(
    r"\b(works?|behaves?|handled?s?)( \w+)? (correctly|properly|well|fine|as (expected|intended))"
    r"|\b(is|are|be|feels?) (more )?"
    r"(robust|clean|better|fast|intuitive|user-friendly|maintainable)\b",
    re.I,
)
_SENSITIVE = re.compile(
    r"\b(passwords?|credentials?|log ?in|authenticat\w+|authori[sz]\w+|api keys?|access tokens?"
    r"|sql injection|xss|csrf|path traversal|uploads?|encrypt\w*|session cookies?)\b",
    re.I,
)


def find_objections(
    contract: Contract, ticket_text: str, config: RepoConfig, paths: Collection[str]
) -> Iterator[str]:
    """Yield what code can tell is wrong with a contract. The rest is for the agent."""
    claimed, kinds = GlobSet(contract.files), PathClassifier(config)
    named = set(contract.files)
    by_glob = [path for path in paths if path in claimed and path not in named]
    most = len(paths) > _SMALL_TREE and len(by_glob) > 0.8 * len(paths)
    if "some/folder/that-nobody.named" in claimed or (most and contract.needs_red_proof):
        yield "`Files` claims the whole tree. List the files, or the narrowest folders."

    files = (p for p in dict.fromkeys([*contract.files, *by_glob]) if kinds.classify(p) == "code")
    source = [p for p in files if detect_language(p) and not p.startswith(("doc/", "docs/"))]
    if contract.kind == "test" and (code := [path for path in source if not may_hold_tests(path)]):
        yield f"The kind is `test`, but `Files` claims code: {format_list(code)}."
    mentions_comments = re.search(r"docstring|comment", contract.text, re.I)
    if contract.kind == "docs" and source and not mentions_comments:
        yield (
            f"The kind is `docs`, but `Files` claims code: {format_list(source)}. Use `feature` or "
            "`fix`, or say in the goal that only comments change there."
        )

    checks = [check.name for check in config.checks]
    for criterion in contract.criteria:
        if unknown := [name for name in criterion.checks if name not in checks]:
            known = format_list(checks) or "none"
            yield f"{criterion.id} names the check {format_list(unknown)}; there are: {known}."
        concrete = criterion.tests or criterion.checks or re.search(r"[`\d]", criterion.text)
        if not concrete and _VAGUE.search(criterion.text):
            yield f"{criterion.id} cannot fail. Give it concrete values, and name its test."

    says_none = re.fullmatch(r"\W*(none|n/a)\W*", contract.security, re.I)
    if says_none and contract.needs_red_proof and (need := _SENSITIVE.search(ticket_text)):
        yield (
            f'The ticket mentions "{need[0]}", and `Security requirements` says only none. '
            "Say what must hold, or why nothing need."
        )


def decide_without_model(attempt: Attempt) -> Decided | None:
    ticket, paths = attempt.ticket, attempt.mirror.list_files(attempt.tip)
    text = f"{ticket.title}\n{ticket.body}"
    found = find_objections(attempt.contract, text, attempt.config, paths)
    found = chain(found, *(extension.check_contract(attempt) for extension in attempt.extensions))
    if notes := "\n".join(found):
        return _build_decision(attempt, "reject", notes)
    if attempt.registry.agents["sentinel"].runtime == "none":
        return _build_decision(attempt, "approve", "Mechanical checks only; no model read it.")
    return None


def approve(context: typer.Context, phase: str = GATE, notes: str = "") -> str:
    """Approve the contract, so that FORGE may build it."""
    return _decide(context, phase, "approve", notes)


def reject(context: typer.Context, phase: str = GATE, notes: str = "") -> str:
    """Send the contract back to FORGE, with --notes that say what to change."""
    if not notes.strip():
        raise InputError("Say what FORGE must change: add --notes TEXT.")
    return _decide(context, phase, "reject", notes)


def _decide(context: typer.Context, phase: str, outcome: _Outcome, notes: str) -> str:
    session = HarnessCall.of(context).session
    if phase != GATE:
        given = one_line(phase, 40)
        raise NotAllowedError(f"An agent decides only `--phase {GATE}`, not `{given}`.")
    attempt = session.attempt
    session.set_outcome(_build_decision(attempt, outcome, clean_note(notes, "--notes")))
    return f"The contract {attempt.change.contract[:12]} is decided once you exit. Exit now."


def _build_decision(attempt: Attempt, outcome: _Outcome, notes: str) -> Decided:
    subject = attempt.change.contract
    decision = Decision(gate=GATE, subject=subject, actor="sentinel", outcome=outcome, notes=notes)
    return Decided(decision=decision)


COMMANDS = (HarnessCommand("gate approve", approve), HarnessCommand("gate reject", reject))
