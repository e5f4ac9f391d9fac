"""What code can tell is wrong with a contract. The rest takes a reader."""

import re
from collections.abc import Collection, Iterator

from harness.checks.paths import PathClassifier
from harness.checks.sources.inline import may_hold_tests
from harness.checks.sources.syntax import detect_language
from harness.records.config import RepoConfig
from harness.records.contract import Contract
from harness.records.globs import GlobSet
from harness.records.story import StoryProgress
from harness.text import format_list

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
    claimed, kinds = GlobSet(contract.files), PathClassifier(config)
    named = set(contract.files)
    by_glob = [path for path in paths if path in claimed and path not in named]
    most = len(paths) > _SMALL_TREE and len(by_glob) > 0.8 * len(paths)
    if "some/folder/that-nobody.named" in claimed or (most and contract.needs_red_proof):
        yield "`Files` claims the whole tree. List the files, or the narrowest folders."

    source = [
        path
        for path in dict.fromkeys([*contract.files, *by_glob])
        if detect_language(path)
        and kinds.classify(path) == "code"
        and not path.startswith(("doc/", "docs/"))
    ]
    if contract.kind == "test" and (code := [path for path in source if not may_hold_tests(path)]):
        yield f"The kind is `test`, but `Files` claims code: {format_list(code)}."
    if (
        contract.kind == "docs"
        and source
        and not re.search(r"docstring|comment", contract.text, re.I)
    ):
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

    need = _SENSITIVE.search(ticket_text)
    if (
        need
        and contract.needs_red_proof
        and re.fullmatch(r"\W*(none|n/a)\W*", contract.security, re.I)
    ):
        yield (
            f'The ticket mentions "{need[0]}", and `Security requirements` says only none. '
            "Say what must hold, or why nothing need."
        )


def find_story_objections(contract: Contract, story: StoryProgress) -> Iterator[str]:
    if not contract.needs_red_proof:
        yield f"A story changes behaviour, so its kind is `feature`, not `{contract.kind}`."
    tests = {criterion.id: criterion.tests[0] for criterion in contract.criteria if criterion.tests}
    own = [tests.get(criterion) for criterion in story.criteria]
    for criterion, test in zip(story.criteria, own, strict=True):
        if test is None or own.count(test) > 1:
            yield (
                f"The story's {criterion} must be in the contract under that id, and name an "
                "acceptance test of its own as its first test."
            )
