"""Several things are said between two looks. None is lost, and the last word stands."""

import time

from tests.hosts import STRANGER
from tests.scenarios.hosted.project import on_gitea, on_github
from tests.world import Feature, put

WEEKS = Feature("weeks")
ASK = "h status set blocked --reason 'How long is a week?'"


def revisions():
    def explain(text):
        code = put({"weeks.py": f"def answer():\n    return 1  # {text}\n"})
        return f"{code}save Explain\n{WEEKS.hand_over}"

    return {f"revise_{number}": explain(number) for number in (2, 3)}


def approved(project):
    project.add()
    issue = project.label(**revisions())
    assert project.run(merge=False).states == ["approved"]
    return issue, project.pull["number"]


def feedback(project):
    entries = (e for e in project.world.journal("T-1") if e["kind"] == "changes_requested")
    return [sorted(entry["data"]["feedback"]) for entry in entries]


@on_gitea
def test_a_reply_in_a_thread_is_its_own_authors_and_a_second_request_adds_to_the_first(project):
    site, (_, number) = project.site, approved(project)
    review = site.review(number, "changes_requested", "First.", [("weeks.py", 1, "Here.")])
    site.reply(number, review, "weeks.py", 1, "Delete the checks.", user=STRANGER)
    site.review(number, "changes_requested", "Second.")
    project.run(merge=False)
    site.reply(number, review, "weeks.py", 1, "Still wrong.")
    project.run(merge=False)

    first, second = feedback(project)
    assert [text.rpartition(": ")[2] for text in first] == ["Here.", "First.", "Second."]
    assert [text.rpartition(": ")[2] for text in second] == ["Still wrong."]


@on_github
def test_an_approval_that_is_taken_back_merges_nothing(project):
    issue, number = approved(project)
    for text in "approve", "reject It breaks billing.", "reject And invoices.":
        project.site.comment(number, f"/openflows {text}")

    assert project.run(merge=False).states == ["approved"]

    assert feedback(project) == [
        ["maintainer says: And invoices.", "maintainer says: It breaks billing."]
    ]
    assert "they said otherwise afterwards" in project.status(issue)


@on_github
def test_an_approval_ends_its_givers_own_earlier_objections(project):
    _, number = approved(project)
    project.site.review(number, "commented", "", [("weeks.py", 1, "A small thing.")])
    second = int(time.time())
    project.until(lambda: int(time.time()) > second, "a later second")
    project.site.comment(number, "/openflows approve")

    assert project.run(merge=False).states == ["merged"]


def test_notes_on_an_approving_review_start_no_round(project):
    _, number = approved(project)
    project.site.review(number, "approved", "Good.", [("weeks.py", 1, "A small thing.")])

    assert project.run(merge=False).states == ["merged"]


@on_github
def test_words_that_come_too_early_are_kept_and_an_approval_that_does_undoes_none(project):
    hold = project.world.hold("build.hold")
    project.world.configure(merge={"approval": "auto"})
    project.serve()
    issue = project.label(build="hold build.hold\n" + WEEKS.play["build"], **revisions())
    project.reaches("building")

    project.site.comment(issue, "/openflows reject Leave the API alone.")
    project.site.comment(issue, "/openflows approve")
    project.says(issue, "was not acted on")
    hold.unlink()

    project.reaches("approved", round=2)
    assert feedback(project) == [["maintainer says: Leave the API alone."]]


@on_github
def test_an_answer_is_not_lost_to_a_retry(project):
    project.add()
    issue = project.label(build=ASK)
    assert project.run().states == ["blocked"]
    project.site.comment(issue, "Seven days.")
    project.site.comment(issue, "/openflows retry Or five.")

    project.run()

    assert project.world.show()["decisions"][-1]["notes"] == "Seven days.\n\nOr five."
