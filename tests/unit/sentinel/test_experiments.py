import pytest

from sentinel.critic_records import CommandRun, CriticProbe, StoredFinding
from sentinel.experiments.refusals import explain_refusal
from sentinel.reports import content
from sentinel.reports.markdown import render_evidence, render_markdown
from sentinel.review import Review
from sentinel.vetoes import parse_must_fix

FAILS = CommandRun(status=1, output="8 days")
EMPTY = Review(base="b", head="h", tree="t", found=(), critic="Fine.")
CODE = "```go\nif a {\n\t# b\n\n\t- c\n}\n```"


@pytest.mark.parametrize(
    ("command", "status", "output", "why"),
    [
        ("sleep 999", None, "", "no result"),
        ("./check", 126, "", "could not start"),
        ("pytest /tmp/t.py", 4, "ERROR: file or directory not found: /tmp/t.py", "needs /tmp/t.py"),
        ("python repro.py", 2, "can't open file '/workspace/repo/repro.py'", "needs repro.py"),
        ("tool -o /tmp/out; cat /tmp/out", 1, "cat: /tmp/out: No such file", ""),
        ("tool /tmp/absent", 1, "ZeroDivisionError", ""),
    ],
)
def test_a_command_that_fails_for_a_reason_of_its_own_is_refused(command, status, output, why):
    run = CommandRun(status=status, output=output)
    refusal = explain_refusal(command, run, ["repro.py"], lambda path: False)
    assert why in refusal
    assert bool(refusal) == bool(why)


@pytest.mark.parametrize("indent", ["", "   "])
def test_an_item_to_mend_keeps_its_code_block(indent):
    block = "\n".join(indent + line if line else "" for line in CODE.splitlines())
    report = f"## Must fix\n1. See:\n\n{block}\n\n{indent}It hangs.\n2. Two.\n## Notes\n- No."
    assert parse_must_fix(report) == [f"See:\n{CODE}\nIt hangs.", "Two."]


def test_a_review_shows_what_the_critic_ran_or_that_it_ran_nothing():
    probe = CriticProbe(text="Weeks", command="parse 1w", base=CommandRun(status=2), head=FAILS)
    shown = render_markdown(EMPTY.replace(probes=(probe,)))

    assert all(part in shown for part in ("parse 1w", "Base: exit status 2", "8 days"))
    assert content.RAN_NOTHING not in shown
    assert content.RAN_NOTHING in render_markdown(EMPTY)
    assert content.RAN_NOTHING not in render_markdown(EMPTY.replace(critic=""))
    assert render_evidence(EMPTY) == ""


def test_only_a_rejection_with_no_command_is_marked_as_opinion():
    stored = StoredFinding(id="F1", text="Wrong.", command="parse 1w", head=FAILS)
    shown = EMPTY.replace(stored_findings=(stored,))
    veto = shown.findings[0].replace(code="critic-veto", command="")
    opinion = EMPTY.replace(found=(veto,))

    assert (shown.verdict, opinion.verdict) == ("reject", "reject")
    assert "opinion" not in render_markdown(shown).lower()
    assert content.OPINION in render_markdown(opinion)
    assert opinion.reason == "In the critic's opinion: Wrong."
