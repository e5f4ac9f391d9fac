"""Other processes say what a running step is doing."""

import threading

from tests.faulty_model import FaultyModel, error
from tests.operations.board import serving
from tests.operations.overnight import ASK
from tests.repository import CONFIG
from tests.world import Feature, wait_until

NAME = "<b>slow</b>"


def test_show_logs_the_api_and_the_board_follow_a_step(world):
    def wait_while(held):
        return f"while test -e {held}; do sleep 0.1; done"

    setup, agent, check = map(world.hold, ("setup", "agent", "check"))
    slow = f'[[checks]]\nname = "{NAME}"\nrun = "{wait_while(check)}"\n'
    world.repo.commit({"openflows.toml": f'setup = "{wait_while(setup)}"\n{CONFIG}\n{slow}'})
    world.play("weeks", plan=f"hold agent\n{ASK}{Feature('weeks').play['plan']}")
    model, may_answer = FaultyModel({}), threading.Event()
    world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}

    def overloaded(reply):
        may_answer.wait(90)
        return error(529, "overloaded_error", retry_after="2")(reply)

    def reaches(kind, subject=""):
        def find():
            now = board.get("/tickets/T-1")["activity"]
            return now if now and (now["kind"], now["subject"]) == (kind, subject) else None

        return wait_until(find, kind)

    model.always(overloaded)
    with model.running(), serving(world) as board:
        board.submit("weeks")
        reaches("setup")
        setup.unlink()
        reaches("agent")
        agent.unlink()
        reaches("model")
        may_answer.set()
        reaches("outage")
        model.always(None)
        now = reaches("check", NAME)

        assert world.show()["activity"] == now
        assert world.show()["created"] < now["since"]
        assert f"running the check: {NAME}\n" in world.openflows("show", "T-1").out
        assert f"running the check: {NAME}\n" in world.openflows("logs", "T-1").err
        for page in "/", "/tickets/T-1":
            assert "the check: <code><bdi>&lt;b&gt;slow" in board.ask("GET", page).text
        follower = world.start("logs", "T-1", "--follow")
        assert f"running the check: {NAME}\n" in follower.stderr.readline()

        board.decide("T-1", "cancel")
        assert world.finish(follower).status == 0
        assert world.show()["activity"] is None
