"""No secret reaches the code host until a person has agreed."""

from tests.operations.board import serving
from tests.scanning import private_key, token
from tests.scenarios.hosted.project import on_github
from tests.world import Feature, contract, propose, put, wait_until

WEEKS, WORKFLOW = Feature("weeks"), ".github/workflows/ci.yml"


def plan_with(path):
    return propose(contract(["weeks.py", WEEKS.test_file, path], f"{WEEKS.test_file}::test_it"))


def test_a_secret_waits_for_a_person_and_is_not_shown_with_the_workflow(project):
    build = WEEKS.red + put({WORKFLOW: f"key: {token()}\n"}) + WEEKS.code() + WEEKS.hand_over
    project.serve()
    issue = project.label(plan=plan_with(WORKFLOW), build=build)

    assert project.reaches("blocked").gate.name == "push"
    assert (list(project.site.branches()), project.site.pulls()) == (["trunk"], [])
    assert f"In {WORKFLOW}:1 (commit" in project.status(issue)
    assert token()[3:] not in project.status(issue) + project.openflows("show", "T-1").out

    project.site.comment(issue, "/openflows approve")
    project.says(issue, "runs its own CI")
    assert list(project.site.branches()) == ["trunk"]

    assert project.openflows("approve", "T-1").status in (0, 3)
    project.until(project.site.pulls, "the PR")


@on_github
def test_forge_is_told_and_its_rewritten_commits_are_pushed_with_no_question(project):
    added = put({"key.pem": private_key()}) + WEEKS.code()
    deleted = "git rm --quiet key.pem\nsave 'Delete the key'\n"
    rewritten = (
        "h pr opened | tee /tmp/reply\n"
        "$(grep --only-matching 'git reset --soft [0-9a-f]*' /tmp/reply)\nsave Answer\n"
    )
    retitled = f"h pr opened\nh pr opened --title 'Use {token()}'\nhold titled.hold\n"
    build = WEEKS.red + added + deleted + rewritten + retitled + "h pr opened --title Weeks\n"
    hold = project.world.hold("titled.hold")
    project.serve()
    project.label(build=build + "h handoff write\n")

    project.world.wait_for_hold("titled.hold")
    assert project.pull["title"] == "weeks"
    hold.unlink()

    clone = project.clone(project.reaches("approved").branch)
    assert clone.git("log", "--all", "--format=%h", "--", "key.pem") == ""
    assert project.pull["title"] == "Weeks"
    assert "In key.pem:1 (commit" in project.world.log()
    assert "In the PR's title" in project.world.log()


@on_github
def test_an_agents_question_that_quotes_a_secret_is_not_posted(project):
    project.serve()
    issue = project.label(plan=f"h status set blocked --reason 'Is {token()} real?'")

    project.reaches("blocked")

    assert "may hold a secret" in project.status(issue)
    assert token()[3:] not in project.status(issue)
    assert token() in project.openflows("show", "T-1").out


@on_github
def test_a_critics_report_that_quotes_a_secret_is_not_posted(project):
    project.world.configure(sentinel=project.world.actor)
    project.serve()
    project.label(review=f"echo 'I tried {token()}' | h review submit --verdict approve --report -")

    project.reaches("approved")

    [review] = project.sentinel_reviews()
    assert "may hold a secret" in review["body"]
    assert token()[3:] not in review["body"]


@on_github
def test_the_board_lists_the_places_of_withheld_secrets(project):
    project.world.env |= project.site.environ
    project.add()
    build = WEEKS.red + put({"key.pem": private_key()}) + WEEKS.code() + WEEKS.hand_over
    with serving(project.world) as board:
        project.label(plan=plan_with("key.pem"), build=build)
        wait_until(lambda: board.get("/tickets")["tickets"], "the ticket")
        board.reaches("blocked")

        page = board.ask("GET", "/tickets/T-1").text

    assert "<li>In key.pem:1 (commit" in page
    assert "Approve the push" in page
