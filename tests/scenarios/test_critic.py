"""The critic's probes and findings: what is stored, what is replayed, and who can overrule it."""

import shlex

import pytest

from tests.world import Feature

WEEKS = Feature("weeks")
APPROVE = "echo Fine. | h review submit --verdict approve --report -\n"
REJECT = APPROVE.replace("approve", "reject")
DOCUMENTED = "if true; then\n\tgrep Why weeks.py\nfi"
TEXT = "It says nothing of why:\n```python\ndef answer():\n    return 1\n```"


def finding(command, text="It is wrong."):
    return f"h review finding --run {shlex.quote(command)} --text {shlex.quote(text)}"


def comment(text):
    return f"echo '# {text}' >> weeks.py; save Comment; h handoff write --notes 'Trust me'"


def prompts(world, step):
    return [each["text"] for each in world.show()["prompts"] if each["step"] == step]


@pytest.fixture(autouse=True)
def with_a_critic(world):
    world.configure(sentinel=world.actor)


def test_evidence_that_awaits_the_critic_is_not_shown_as_the_verdict(world):
    hold = world.hold("review.hold")
    world.play("weeks", review=f"hold review.hold\n{APPROVE}")
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("review.hold")

    assert "so far: the critic has yet to judge it" in world.openflows("show", "T-1").out
    hold.unlink()
    assert world.finish(running).status == 0
    assert "so far" not in world.openflows("show", "T-1").out


def test_a_finding_reaches_forge_as_written_and_rejects_with_no_critic_until_it_passes(world):
    world.play(
        "weeks",
        review_1=f"{finding(DOCUMENTED, TEXT)}\n"
        "printf '## Must fix\\n- The name is odd.' | h review submit --verdict reject --report -",
        revise=f"if grep -q Not weeks.py; then {comment('Why')}; else {comment('Not yet')}; fi",
    )

    assert world.run("weeks").states == ["merged"]

    first, second = prompts(world, "revise")
    assert all(TEXT in prompt and DOCUMENTED in prompt for prompt in (first, second))
    assert "F1 still fails" in second
    before, after = prompts(world, "review")
    assert "Approved" not in before
    assert "ready-made" not in before
    assert "F1 was replayed, and passes now." in after
    assert "The name is odd." in after
    since = after.partition("since the last review")[2]
    assert "+# Not yet\n+# Why" in since
    assert "+def answer" not in since
    assert "Trust me" not in after
    assert "What the critic ran" in world.openflows("show", "T-1").out
    assert "It passes now." in world.openflows("show", "T-1").out


@pytest.mark.parametrize("withdraws", [True, False])
def test_a_finding_that_can_never_pass_reaches_a_person_who_overrules_it(world, withdraws):
    withdraw = "h review withdraw F1 --text Overruled\n" if withdraws else ""
    world.configure(limits={"review_rounds": 2})
    world.play(
        "weeks",
        review_1=f"{finding('false')}\n{REJECT}",
        review=withdraw + APPROVE,
        revise=comment("Again"),
    )
    assert "F1 still fails (a person's answer can" in world.run("weeks").ticket["reason"]

    world.openflows("answer", "T-1", "That finding is mistaken.")
    ticket = world.run().ticket

    if not withdraws:
        assert "approving overrules it" in ticket["reason"]
        world.openflows("approve", "T-1")
    assert world.show()["state"] == "merged"


def test_review_shows_what_was_run_and_stores_only_what_fails_on_a_clean_head(world):
    world.repo.git("switch", "--create", "feature")
    world.repo.commit({WEEKS.test_file: WEEKS.test, "weeks.py": "def answer():\n    return 1\n"})
    script = f"""
        refused() {{ if "$@"; then exit 9; fi; }}
        h review probe --text Edit --run 'sed -i s/1/2/ weeks.py; touch new ~/mark; cat weeks.py'
        h review probe --text Again --run 'test ! -e new -a -e ~/mark && cat weeks.py'
        echo 'exit 1' > /tmp/mine.sh
        refused {finding("test ! -e ~/mark")}
        refused {finding("no-such-program")}
        refused {finding("if then")}
        refused {finding("grep -qs exit /tmp/mine.sh")}
        {finding("false")}
        echo Fine. | refused h review submit --verdict approve --report -
        h review withdraw f1 --text 'It shows nothing.'
        h review tools | grep browser
        {finding("echo 'exit 3' > /tmp/mine.sh; sh /tmp/mine.sh")}
        {REJECT}
    """
    world.configure(limits={"attempts": 1})
    world.play("Review this change", review=script)

    review = world.openflows("review", "--repo", world.repo.path, "--json").json

    assert [f["code"] for f in review["findings"] if f["severity"] != "note"] == ["critic-finding"]
    edited, again = review["probes"]
    assert (edited["base"]["status"], edited["head"]["status"]) == (1, 0)
    assert "return 2" in edited["head"]["output"]
    assert "return 1" in again["head"]["output"]
    stored = [(f["id"], f["head"]["status"], f["withdrawn"]) for f in review["stored_findings"]]
    assert stored == [("F1", 1, "It shows nothing."), ("F2", 3, "")]
