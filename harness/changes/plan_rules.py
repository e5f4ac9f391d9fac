"""What code can tell about a contract: what is wrong with it, and whether anybody need read it."""

import re
from collections.abc import Collection, Iterator

from harness.base.globs import GlobSet
from harness.base.text import format_list
from harness.config.repo_config import CONFIG_FILE, RepoConfig
from harness.contracts.contract import Contract
from harness.languages.catalog import detect_language, may_hold_tests
from harness.languages.path_kinds import (
    AGENT_INSTRUCTIONS,
    CI_FILE,
    RUNNER_HOOK,
    PathClassifier,
    affects_everything,
)
from harness.runner.attempt import Attempt

MAX_SOURCE_FILES, MAX_FILES = 3, 8  # in a small contract
MAX_SOURCE_LINES = 150  # above this, the contract goes to the plan gate after the build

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
_SENSITIVE_PATH = re.compile(
    r"(?<![a-z])(auth|authn|authz|authenticat\w+|oauth2?|login|passwords?|secrets?|crypto\w*"
    r"|permissions?|security|csrf|jwt)(?![a-z])",
    re.I,
)
_SAYS_NONE = re.compile(r"\W*(none|n/a)\s*([^\w\s,]|$)", re.I)


def list_objections(attempt: Attempt, contract: Contract) -> list[str]:
    """List the objections of these rules, and of the features."""
    paths, text = attempt.mirror.list_files(attempt.tip), get_ticket_text(attempt)
    features = (each.check_contract(attempt, contract) for each in attempt.extensions)
    own = find_objections(contract, text, attempt.config, paths)
    return [objection for found in (own, *features) for objection in found]


def get_ticket_text(attempt: Attempt) -> str:
    instructions = (each.text for each in attempt.discussion.comments if each.is_instruction)
    return "\n".join([attempt.ticket.title, attempt.ticket.body, *instructions])


def find_objections(
    contract: Contract, ticket_text: str, config: RepoConfig, paths: Collection[str]
) -> Iterator[str]:
    """Yield the faults of a contract that can be found without a model."""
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


def is_small(
    contract: Contract, ticket_text: str, config: RepoConfig, paths: Collection[str]
) -> bool:
    """Whether the contract risks so little that the critic can judge it with the change."""
    kinds = PathClassifier(config)
    source = [path for path in contract.files if kinds.classify(path) == "code"]
    concerns_security = (
        not _SAYS_NONE.match(contract.security)
        or (source and _SENSITIVE.search(f"{ticket_text}\n{contract.goal}"))
        or any(map(_SENSITIVE_PATH.search, source))
    )
    return (
        len(source) <= MAX_SOURCE_FILES
        and len(contract.files) <= MAX_FILES
        and all(_is_ordinary_file(path, config, paths) for path in contract.files)
        and not (contract.test_changes or concerns_security)
        and (bool(contract.named_tests) or not contract.needs_red_proof)
    )


def asks_less(old: Contract, new: Contract) -> bool:
    """Whether an amendment changes the goal or the kind, or drops or rewords a criterion."""
    keeps_criteria = all(criterion in new.criteria for criterion in old.criteria)
    return not keeps_criteria or (old.goal, old.kind) != (new.goal, new.kind)


def only_adds_docs_or_tests(
    approved: Contract, amended: Contract, config: RepoConfig, paths: Collection[str]
) -> bool:
    """Whether an amendment keeps every promise, and adds only such files."""
    promises = {"goal", "kind", "criteria", "security", "test_changes"}
    if approved.model_dump(include=promises) != amended.model_dump(include=promises):
        return False
    kinds, added = PathClassifier(config), set(amended.files) - set(approved.files)
    return all(kinds.classify(p) != "code" and _is_ordinary_file(p, config, paths) for p in added)


def _is_ordinary_file(path: str, config: RepoConfig, paths: Collection[str]) -> bool:
    """Whether it names a single file that does not affect how changes are built or reviewed."""
    is_a_folder = path.endswith("/") or any(other.startswith(f"{path}/") for other in paths)
    is_special = any(pattern.search(path) for pattern in (RUNNER_HOOK, AGENT_INSTRUCTIONS, CI_FILE))
    is_protected = path == CONFIG_FILE or path in GlobSet(config.protected)
    has_wildcard = path not in paths and re.search(r"[*?\[{]", path)
    return not (
        is_a_folder or has_wildcard or is_special or is_protected or affects_everything(path)
    )
