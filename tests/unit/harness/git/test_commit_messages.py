"""A subject takes the repository's style, and a trailer is nobody's to forge."""

import json

import pytest

from harness.base.errors import InputError
from harness.config.registry import build_registry
from harness.git.commit_style import CommitStyle, apply_commitlint, infer_style
from harness.git.trailers import defuse_subject, drop_claims, join_message, split_trailers

CONVENTIONAL = infer_style(["feat: a", "fix(ui): b", "deps: c", "docs: d", "Start", "Merge tag v"])
SENTENCES = infer_style(["Add a thing"] * 10)
PRESET = apply_commitlint(CommitStyle(), ".commitlintrc", "extends: '@commitlint/config-angular'")


@pytest.mark.parametrize(
    ("style", "written", "mended"),
    [
        (CONVENTIONAL, "Accept weeks.", "feat: accept weeks"),
        (CONVENTIONAL, "fix(parser)!: accept weeks", "fix(parser)!: accept weeks"),
        (CONVENTIONAL, "Feature: Accept weeks", "feat: accept weeks"),
        (CONVENTIONAL, "deps: a newer one", "deps: a newer one"),
        (CONVENTIONAL, "Merge branch 'trunk' into x", "Merge branch 'trunk' into x"),
        (PRESET, "API accepts weeks", "feat: `API` accepts weeks"),
        (PRESET, "Merge two lists", "feat: merge two lists"),
        (PRESET, "word " * 30, "feat:" + " word" * 19),
        (SENTENCES, "feat: accept weeks", "Accept weeks"),
        (SENTENCES, "parse_args accepts weeks", "parse_args accepts weeks"),
        (infer_style(["net: a", "mm: b", "fs: c", "docs: d"]), "Accept weeks.", "Accept weeks."),
        (infer_style(["feat: a", "Start"]), "weeks", "weeks"),
    ],
)
def test_a_subject_is_put_into_the_style(style, written, mended):
    assert style.format_subject(written, "feature", []) == mended
    assert style.format_subject(mended, "feature", []) == mended


RULES = {
    "type-enum": [2, "always", ["feature", "bug"]],
    "scope-enum": [2, "always", ["api", "ui"]],
    "scope-empty": [2, "never"],
    "header-max-length": [2, "always", 32],
    "subject-case": [0],
}
SETTINGS = {"extends": ["@commitlint/config-conventional"], "rules": RULES}
SCRIPT = """
export default {
  extends: ['@commitlint/config-conventional'],
  rules: {
    // 'header-max-length': [2, 'always', 10],
    'type-enum': [RuleConfigSeverity.Error, 'always', [
      'feature', // new things
      'bug',
    ]],
    'scope-enum': [2, 'always', ['api', 'ui']],
    "scope-empty": [2, "never"],
    'header-max-length': [2, 'always', 32],
    'subject-case': [0],
  },
};
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".commitlintrc.json", json.dumps(SETTINGS, indent="\t")),
        ("package.json", json.dumps({"commitlint": SETTINGS})),
        ("commitlint.config.ts", SCRIPT),
    ],
)
def test_commitlints_settings_are_read_in_each_form(name, text):
    style = apply_commitlint(SENTENCES, name, text)

    subject = style.format_subject("feat(x): Accept weeks and days", "fix", ["src/ui/a.js"], 2)
    assert subject == "feature(ui): Accept weeks and"
    assert style.lacks_scope(style.format_subject("Accept weeks", "fix", ["a.js"]))
    assert max(map(len, style.wrap_body("word " * 50).split("\n"))) == 99


@pytest.mark.parametrize(
    "text",
    ["{", "[]", "rules: 3", "rules: {type-enum: 2}", "[" * 600, "a: !!bool x", "a: !!timestamp x"],
)
def test_settings_that_cannot_be_read_leave_it_to_the_history(text):
    assert apply_commitlint(CONVENTIONAL, ".commitlintrc", text) == CONVENTIONAL


def test_a_claim_is_dropped_wherever_it_stands_unless_a_person_asked_for_it():
    asked = "Co-authored-by: Ada <ada@example.com>"
    body = f"Why.\n ticket-filed : x\nMore.\n\nSigned-off-by: B <b@x>\nApproved-by: b\n{asked}"

    assert drop_claims(body) == "Why.\nMore."
    assert drop_claims(body, [asked]) == f"Why.\nMore.\n\n{asked}"
    assert defuse_subject("Ticket: T-2") == "Ticket T-2"
    assert defuse_subject("group-by: keep nulls") == "group-by: keep nulls"


def test_trailers_end_in_one_block_and_an_explanation_is_none():
    assert split_trailers("Why.\n\nCause: a typo.") == ("Why.\n\nCause: a typo.", [])
    assert split_trailers("Root-cause: a typo.") == ("Root-cause: a typo.", [])
    assert split_trailers("Why.\nTested-by: A") == ("Why.", ["Tested-by: A"])
    joined = join_message("Title", "Why.\n\nRefs: x\nAcked-by: A", ["Acked-by: A", "Ticket: T-1"])
    assert joined == "Title\n\nWhy.\n\nRefs: x\nAcked-by: A\nTicket: T-1\n"


def test_a_sign_off_needs_somebody_to_make_it():
    with pytest.raises(InputError, match=r"needs `commits\.author`"):
        build_registry({"commits": {"sign_off": True}})
