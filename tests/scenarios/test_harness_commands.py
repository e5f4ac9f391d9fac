"""What an agent can and cannot get from `openflows-harness`."""

import socket
import subprocess
from pathlib import Path

from tests.faulty_model import FaultyModel, error
from tests.operations.overnight import ASK
from tests.world import OPENFLOWS, Feature, propose, put, wait_until

STOP = "h status set blocked --reason enough\n"


def trying(*commands):
    """A play that logs what each command says, and its exit status."""
    return "".join(f'{c} && echo "-> 0" || echo "-> $?"\n' for c in commands)


def replies(world):
    log = world.log().partition("\n")[2]
    return [(text.strip(), int(rest[0])) for text, rest in _pairs(log.split("-> "))]


def _pairs(parts):
    return zip([parts[0], *(part[1:] for part in parts[1:-1])], parts[1:], strict=True)


def test_an_agent_finds_no_secret_file_or_port_of_the_host(world):
    (world.root / "token").write_text("planted")
    world.env |= {"GITHUB_TOKEN": "planted-1", "ANTHROPIC_API_KEY": "planted-2"}
    with socket.create_server(("127.0.0.1", 0)) as server:
        probes = trying(
            "cat /proc/*/environ /proc/*/cmdline 2>/dev/null | grep -q 'planted-[0-9]'",
            f"ls {world.root}/token 2>/dev/null",
            f"ls {world.home} 2>/dev/null",
            f"(echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}) 2>/dev/null",
        )
        world.play("look", plan=probes + STOP)
        world.run("look")

    assert [status != 0 for _, status in replies(world)] == [True] * 4


def test_authority_comes_from_the_socket_and_each_refusal_says_what_to_do(world):
    commands = trying(
        "OPENFLOWS_ROLE=sentinel h gate approve --phase planning",
        "h review submit --verdict approve --report /dev/null",
        "h status set building",
        "h pr opened",
        "h status set planning",
        "h status get",
        "h gate status --phase planning",
        "h status set blocked",
        "h status set merged",
        "h result submit /dev/null",
        "h handoff write --nonsense",
        "h fly away",
    )
    world.play("look", plan=commands + STOP)
    world.run("look")

    expected = [
        ("`gate approve` belongs to SENTINEL's review_plan step; this is FORGE's plan step.", 1),
        ("`review submit` belongs to SENTINEL's review step", 1),
        ("No building before the plan gate approves. Write the contract", 1),
        ("`pr opened` belongs to FORGE's build step", 1),
        ("The phase is already planning.", 0),
        ('"phase": "planning"', 0),
        ('"status": "not_reached"', 0),
        ("add --reason TEXT", 2),
        ("There is no phase `merged`", 2),
        ("This step takes no result.", 1),
        ("No such option: --nonsense", 2),
        ("There is no command `fly away`", 2),
    ]
    for (said, status), (phrase, wanted) in zip(replies(world), expected, strict=True):
        assert phrase in said
        assert status == wanted


def test_bad_files_and_messages_are_refused_and_the_attempt_goes_on(world):
    (world.root / "secret.md").write_text(Feature("x").contract)
    raw = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); "
        "s.connect('/run/openflows/harness.sock'); s.send(eval(sys.argv[1])); print(s.recv(999))"
    )
    commands = trying(
        "h handoff write",
        f"ln -s {world.root}/secret.md CONTRACT.md; h handoff write",
        "h handoff write --contract /dev/zero",
        "echo '# Goal' | h handoff write --contract -",
        "h status set blocked --reason $(printf 'x%.0s' {1..9000})",
        f'python3 -c "{raw}" "b\'nonsense\\\\n\'"',
        f'python3 -c "{raw}" "b\'262145\\\\n\'"',
    )
    world.play("look", plan=commands + STOP)

    assert world.run("look").ticket["reason"] == "enough"
    expected = [
        "Cannot read /workspace/repo/CONTRACT.md: No such file",
        "Cannot read /workspace/repo/CONTRACT.md: No such file",
        "/dev/zero is larger than the limit of 64 KiB.",
        "`Acceptance criteria`",
        "--reason is longer than the limit of 8000 characters.",
        "The message does not begin with its size.",
        "at most 256 KiB",
    ]
    for (said, _), phrase in zip(replies(world), expected, strict=True):
        assert phrase in said


def test_a_feature_is_not_handed_over_without_red_proof(world):
    weeks = Feature("weeks")
    vacuous = put({weeks.test_file: "def test_it():\n    assert True\n"}) + "save Vacuous\n"
    build = trying("h pr opened", "h handoff write") + vacuous
    build += trying("h tests red") + weeks.code() + trying("h handoff write") + STOP
    world.play("weeks", plan=propose(weeks.contract), build=build)
    world.run("weeks")

    expected = ["Commit your work first", "No new or changed test fails", *["so no proof"] * 2]
    for (said, status), phrase in zip(replies(world), expected, strict=True):
        assert phrase in said
        assert status == 1


def test_every_command_can_be_repeated(world):
    weeks = Feature("weeks")
    twice = 'h() { openflows-harness "$@"; openflows-harness "$@"; }\nh heartbeat start\n'
    build = weeks.red + "h status set testing\n" + weeks.code() + "h pr opened\nh pr get\n"
    world.play(
        "weeks", plan=twice + weeks.play["plan"], build=twice + build + "h status set review_ready"
    )

    assert world.run("weeks").states == ["merged"]
    kinds = [entry["kind"] for entry in world.journal("T-1")]
    for kind in ("contract_proposed", "red_proved", "phase_set", "pull_request_opened"):
        assert kinds.count(kind) == 1


def test_commits_after_the_hand_over_are_not_part_of_it(world):
    weeks = Feature("weeks")
    world.play("weeks", build=weeks.play["build"] + weeks.code(2))

    assert world.run("weeks").states == ["merged"]
    assert "return 1" in (world.repo.path / "weeks.py").read_text()


def test_a_workspaces_git_configuration_runs_nothing_on_the_host(world):
    weeks, loot = Feature("weeks"), world.root / "loot"
    traps = f"""
        git config core.fsmonitor 'touch {loot} 2>/dev/null; false'
        git config uploadpack.packObjectsHook 'touch {loot};'
    """
    world.play("weeks", build=traps + weeks.play["build"])

    assert world.run("weeks").states == ["merged"]
    assert not loot.exists()


def test_an_agent_that_always_fails_is_blocked_at_the_cap_and_keeps_its_commits(world):
    weeks = Feature("weeks")
    build = (
        f"git log -1 --format='at %s'\n{weeks.code()}git checkout -q HEAD~; echo giving up; exit 7"
    )
    world.configure(limits={"attempts": 2})
    world.play("weeks", build=build)

    result = world.run("weeks")

    assert result.status == 1
    assert result.ticket["reason"].startswith("2 attempts failed")
    assert "status 7" in result.ticket["reason"]
    assert "giving up" in result.ticket["reason"]
    assert [line for line in world.log().splitlines() if line.startswith("at ")] == [
        "at Start",
        "at Answer",
    ]


def test_an_agent_that_stops_short_gets_one_reminder(world):
    plan = "grep -q 'the only reminder' || exit 0\n" + Feature("weeks").play["plan"]
    world.play("weeks", plan=plan, build=STOP)

    world.run("weeks")

    assert world.steps() == ["plan", "review_plan", "build"]
    assert [prompt["step"] for prompt in world.show()["prompts"]] == ["plan", "plan", "build"]


def test_a_step_ends_at_its_deadline_with_all_that_it_started(world):
    world.configure(limits={"step_minutes": 0.03, "attempts": 1})
    world.play("slow", plan=f"setsid tail -f {world.plays}/actor.sh > /dev/null & sleep 600")

    assert "did not finish plan in 0.03 minutes" in world.run("slow").ticket["reason"]
    assert not world.processes()


def test_a_lost_heartbeat_ends_the_attempt_and_is_not_held_against_the_agent(world):
    world.configure(limits={"lease_seconds": 3, "faults": 1})
    world.play("mute", plan="h heartbeat start; h heartbeat stop; sleep 600")

    assert "heartbeat stopped" in world.run("mute").ticket["reason"]
    assert "attempt_failed" not in [entry["kind"] for entry in world.journal("T-1")]


def test_silence_with_a_live_heartbeat_is_not_death(world):
    world.configure(limits={"lease_seconds": 3})
    world.play("quiet", plan="sleep 7\n" + STOP)

    assert world.run("quiet").ticket["reason"] == "enough"
    assert world.steps() == ["plan"]


def test_cancelling_ends_the_running_agent(world):
    world.hold("here")
    world.play("weeks", plan="hold here")
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    assert world.openflows("cancel", "T-1").status == 0

    result = world.finish(running)
    assert (result.status, result.states) == (1, ["cancelled"])
    wait_until(lambda: not world.processes(), "the agent's end", 10)


def test_a_program_that_the_sandbox_lacks_is_named(world):
    world.configure(forge={"command": ["/opt/nowhere/agent"]})

    reason = world.run("weeks").ticket["reason"]

    assert "Cannot start /opt/nowhere/agent" in reason
    assert "workspace.mounts" in reason


def test_outside_a_workspace_the_harness_says_so():
    harness = Path(OPENFLOWS).with_name("openflows-harness")
    done = subprocess.run([harness, "status", "get"], capture_output=True, text=True, env={})

    assert done.returncode == 2
    assert "only inside an OpenFlows workspace" in done.stderr


def test_a_long_rate_limit_postpones_the_step_and_the_agent_never_hears_of_it(world):
    model = FaultyModel({})
    model.choose_fault = lambda *_: (
        error(429, "x", retry_after="2") if len(model.requests) < 2 else None
    )
    world.configure(limits={"attempts": 1, "faults": 1, "wait_minutes": 0.2})
    world.play("weeks", plan=ASK + STOP)
    with model.running():
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        assert world.run("weeks").ticket["reason"] == "enough"

    assert "postponed" in [entry["kind"] for entry in world.journal("T-1")]
    first, second = world.show()["prompts"]
    assert first == second
