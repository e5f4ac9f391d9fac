"""What `discover` does next, and what stops it."""

import pytest

from nexus.features.discovery.demo import IDEA
from tests.discovery import WITH_EVIDENCE, documents, having


def test_a_verdict_other_than_build_ends_it_and_more_evidence_takes_it_up_again(shed, tmp_path):
    doubtful = documents()["verdict"] | {"verdict": "research more", "next_step": "Ask ten more."}
    shed.hands_in("verdict", doubtful)
    stopped = shed.discover(*WITH_EVIDENCE, "--mode=lightweight")  # which has no evidence gate
    assert (stopped.status, stopped.json["state"]) == (3, "proposed")
    assert (
        "The verdict is: research more. Next: Ask ten more." in stopped.json["discovery"]["reason"]
    )
    ended = shed.decide("approve")
    assert (ended.status, ended.json["state"]) == (0, "concluded")
    assert "Ask ten more." in (shed.repo.path / "discovery/verdict.yaml").read_text()
    assert "six years" not in shed.repo.git("log", "--patch")  # the interviews stay out of it

    # Retention drops all that the first ticket stored, and spares the latest.
    shed.world.configure(retention={"days": 0})
    assert shed.discover().json["state"] == "concluded"
    (more := tmp_path / "more.txt").write_text("Ten more said the same.")
    evidence = documents()["evidence"]
    new = {"id": "E8", "source": "SRC3", "claim": "It is common.", "quote": "Ten more said"}
    shed.hands_in("evidence", evidence | {"claims": [*evidence["claims"], new]})
    shed.hands_in("verdict", documents()["verdict"])
    again = shed.discover(f"--evidence={more}")
    assert again.json["discovery"]["reason"].startswith("Which opportunity")
    assert again.json["discovery"]["next"] == [
        f"openflows answer {again.json['discovery']['id']} TEXT"
    ]
    assert having(again, "confirmed") == {"rules", "idea"}
    assert "cannot be checked" not in str(again.json["artifacts"])

    shed.discover("Sell cheese by post")
    assert 'The product is "Sell cheese by post"' in shed.prompts("")[-1]


def test_errors_go_back_to_the_model_only_so_often(shed):
    shed.world.configure(limits={"attempts": 1})
    shed.hands_in("evidence", *[documents()["evidence"] | {"history": []}] * 8)
    stopped = shed.discover(*WITH_EVIDENCE)
    assert (stopped.status, stopped.json["state"]) == (1, "blocked")
    assert "`history`" in stopped.json["discovery"]["reason"]
    assert "No more results are taken" in shed.replies()


def test_a_reviewers_objection_and_a_persons_notes_each_reach_the_product_owner(shed, worker):
    shed.skip_iteration_zero(worker, "pipeline")
    story, plan = documents()["S1"], documents()["S1-test-plan"]
    shed.hands_in("S1-test-plan", plan | {"objections": ["AC1 has no empty state."]})
    better = story | {"so_that": "nobody has to buy one"}
    shed.answers(
        "PRODUCT OWNER: write the story / these:\\n\\n- qa objects: AC1 has no empty state.", better
    )
    shed.answers(
        "QA: write the test plan / so_that: nobody has to buy one\\npains:\\n- P1\\ncriteria", plan
    )
    assert "The iteration gate" in shed.discover().json["discovery"]["reason"]
    assert len(shed.prompts("UX: write the ux notes")) == 2

    refused = shed.world.openflows("reject", "T-1", "--notes=Make it better")
    assert refused.complains(2, "Begin the notes with what they are about")
    stricter = better | {
        "criteria": [story["criteria"][0], story["criteria"][1] | {"then": "No bold"}]
    }
    key = "PRODUCT OWNER: write the story / each of these:\\n\\n- AC2: say that nothing is bold"
    shed.answers(key, stricter | {"title": "Another"}, stricter)
    shed.decide("reject", "--notes=AC2: say that nothing is bold")
    assert "`title` must stay as it is: the notes do not name it." in shed.replies()
    assert "then: No bold" in shed.world.openflows("show", "T-1").out


def test_a_change_to_the_rules_waits_for_a_person(shed):
    shed.skip_to("verdict", rules={"level": "beta", "mode": "strict"})
    waiting = shed.discover("--mode=lightweight")
    assert (waiting.json["mode"], waiting.status) == ("strict", 3)
    assert waiting.json["discovery"]["reason"].startswith("The rules gate")
    assert shed.decide("approve").json["mode"] == "lightweight"
    assert "mode: lightweight" in (shed.repo.path / "discovery/rules.yaml").read_text()


def test_a_spent_budget_stops_it_until_it_is_raised(shed):
    shed.model.usage["output_tokens"] = 4000  # 30 cents a call
    stopped = shed.discover(*WITH_EVIDENCE, "--budget=1")
    assert stopped.status == 1
    assert stopped.json["discovery"]["reason"].endswith("openflows discover --budget USD")
    assert shed.discover("--budget=9").json["discovery"]["reason"].startswith("The evidence gate")


def test_a_cancelled_ticket_is_not_filed_again_unasked_and_cancelling_it_all_ends_them(shed):
    world = shed.world
    shed.script["FORGE: plan / Set up iteration zero"] = [
        "openflows-harness status set blocked --reason x"
    ]
    shed.skip_to("pipeline")
    shed.discover()
    stopped = shed.decide("cancel", ticket="T-2")
    assert stopped.json["discovery"]["reason"].startswith(
        "T-2, Set up iteration zero, came to nothing."
    )
    assert shed.decide("retry").states == ["cancelled", "failed", "blocked", "queued"]
    world.openflows("cancel", "T-1")
    assert world.states() == ["cancelled", "cancelled", "failed", "cancelled", "cancelled"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("caf\xe9".encode("cp1252"), "not UTF-8 text"),
        ("a b c".encode("utf-16-le"), "is not plain text"),
        (b"\n", "is empty"),
        (b"x" * (1024 * 1024 + 1), "larger than the limit"),
    ],
    ids=["cp1252", "utf-16", "empty", "large"],
)
def test_evidence_that_cannot_be_read_is_refused_before_anything_starts(shed, content, words):
    (path := shed.world.root / "notes.txt").write_bytes(content)
    assert shed.discover(IDEA, f"--evidence={path}").complains(2, str(path), words)


def test_what_cannot_be_done_is_refused(shed):
    assert shed.discover().complains(2, "has no discovery yet")
    assert shed.discover(IDEA, "--revisit=scope").complains(2, "not got as far as scope")
    assert shed.discover(IDEA, "--revisit=scop").complains(2, "did you mean `scope`")
    assert shed.discover(IDEA, "--budget=0").complains(2, "--budget")
    assert (shed.world.states(), shed.repo.branches()) == ([], [])


def test_files_that_fail_the_repositorys_checks_go_to_a_person_and_never_to_forge(shed):
    shed.repo.commit({"openflows.toml": "[[checks]]\nname = 'tidy'\nrun = '! ls discovery'"})
    shed.discover(*WITH_EVIDENCE)
    stopped = shed.decide("approve")
    assert (stopped.status, stopped.states) == (1, ["failed"])
    assert "The check `tidy` fails" in stopped.json["discovery"]["reason"]
    assert not shed.prompts("FORGE")
    shed.repo.commit({"openflows.toml": ""})
    assert shed.discover().states == ["failed", "merged"]
