"""What holds while a story is built."""

import json

from tests.discovery import ALONE, BUILD, skip_the_regression_run, stages


def test_what_forge_and_the_architect_may_not_do(shed, worker):
    shed.skip_iteration_zero(worker, **ALONE)
    shed.forge_remembers_the_flag()
    skip_the_regression_run(worker)
    first, second, *rest = shed.script[BUILD]
    write_test, _, red = first.rpartition("\n")
    undo = "git reset --quiet --hard HEAD~"
    shed.script[BUILD] = [
        f"echo Django >> docs/decisions/platform.md; git commit -qam Decide; {red}; {undo}",
        f"{write_test}\necho 'def test_as_typed(): assert 0' >> tests/test_offers.py\n"
        f"git commit -qa --amend -m Both; {red}; {undo}",
        first,
        "openflows-harness pr opened; openflows-harness handoff write",
        "openflows-harness architect ask 'Where are offers kept?'",
    ]
    shed.script["FORGE: build / the architect decided: In memory."] = [second, *rest]
    record = "# In memory\n## Context\nx\n## Options\n- a\n- b\n## Decision\nx\n## Consequences\nx"
    submit = """echo '{"answer": "In memory."}' | openflows-harness result submit -"""
    shed.script["ARCHITECT: decide"] = [
        f"echo '{record}' > docs/decisions/S1-D1.md; git add -A; git commit -qm Decide",
        f"echo 'tools = []' >> shed/pages.py; git commit -qam Help; {submit}; {undo}",
        submit,
    ]
    done = shed.discover()

    for refusal in (
        "The product's discovery keeps docs/decisions/platform.md",
        "have the acceptance tests of AC1, AC2",
        "has not seen the acceptance test of AC2 fail",
        "This step may change only docs/decisions/**. Undo: shed/pages.py.",
    ):
        assert refusal in shed.replies()
    assert stages(done)["S1"] == "merged"
    assert "Django" not in (shed.repo.path / "docs/decisions/platform.md").read_text().splitlines()
    # The record merged with the story, and a person has the last word on it.
    assert (shed.repo.path / "docs/decisions/S1-D1.md").read_text().startswith("# In memory")
    assert [g["covers"] for g in done.json["gates"] if g["name"] == "security"] == [["S1-D1"]]


def test_a_bug_goes_straight_back_to_forge_and_earlier_stories_are_tried_again(shed, worker):
    shed.skip_iteration_zero(worker, "S2-test-plan")
    shed.forge_remembers_the_flag()
    skip_the_regression_run(worker)
    tests = "".join(
        f"echo 'def test_{name}():\n    from shed.loans import {name}' >> tests/test_loans.py\n"
        f"git add -A; git commit -qm Test; openflows-harness tests red\n"
        f"echo '{name} = 1' >> shed/loans.py\ngit add -A; git commit -qm Pass\n"
        for name in ("lent", "taken")
    )
    plan = shed.script["FORGE: plan / S1: Offer a tool"][0].replace("test_offers", "test_loans")
    plan = plan.replace("listed`", "lent`").replace("as_typed", "taken").replace("pages.py", "**")
    breaks_offers = "sed -i 's/parse_qsl(request/parse_qsl(0 * request/' shed/__main__.py"
    hand_over = "git commit -qam Lend; openflows-harness pr opened; openflows-harness handoff write"
    probes = {"AC1": {"run": "true"}, "AC2": {"run": "true"}}
    desk_check = "echo '%s' | openflows-harness result submit -"
    shed.script |= {
        "FORGE: plan / S2: Borrow a tool": [plan],
        "FORGE: build / S2: Borrow a tool": [f"{tests}{breaks_offers}; {hand_over}"],
        "QA: desk check / S2: Borrow a tool": [
            desk_check % json.dumps({"commands": probes, "bugs": []})
        ],
        "FORGE: revise / S2: Borrow a tool": ["openflows-harness status set blocked --reason Help"],
    }
    done = shed.discover()
    assert stages(done) == {"S0": "released", "S1": "merged", "S2": "blocked"}
    [revising] = shed.prompts("FORGE: revise")
    assert "on, S1.AC1 fails." in revising
