"""What a ticket is told when its workspace goes over `workspace.disk_mb`, and what then helps."""

from tests.world import Feature

WEEKS = Feature("weeks")
FILL = "head -c 40M /dev/zero > big\n"


def test_the_next_attempt_is_told_why_and_gets_the_work_without_the_bulk(world):
    world.configure(workspace={"disk_mb": 32}, limits={"faults": 1})
    first = f"[ -e {WEEKS.test_file} ] || {{\n{WEEKS.red}touch notes; {FILL}sleep 600\n}}\n"
    world.play(
        "weeks",
        build=first + "rm notes && [ ! -e big ] || exit 1\n" + WEEKS.code() + WEEKS.hand_over,
    )

    assert world.run("weeks").states == ["merged"]

    assert world.steps().count("build") == 2
    assert "held more than its 32 MB of disk" in str(world.show()["prompts"])


def test_raising_the_limit_moves_a_blocked_ticket_on(world):
    world.configure(workspace={"disk_mb": 32}, limits={"attempts": 1})
    world.play("weeks", plan=FILL + WEEKS.play["plan"])

    blocked = world.run("weeks").ticket
    assert blocked["state"] == "blocked"
    assert "raise `workspace.disk_mb`" in blocked["reason"]

    world.configure(workspace={"disk_mb": 64})
    assert world.openflows("retry", "T-1").status == 0
    assert world.run().states == ["merged"]
