"""Each mistake gets one message with the place and the cause, and the right exit status."""

import shutil
import socket

import pytest

from tests.repository import Repository


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["run", "--repo", "nowhere", "--task", "x"], "no repository at nowhere"),
        (["run", "--repo", "~nobody-at-all/x", "--task", "x"], "no repository at ~nobody"),
        (["run", "--repo", "plays", "--task", "x"], "plays is not a usable git repository"),
        (["run", "--repo", "empty", "--task", "x"], "empty has no commits"),
        (["run", "--repo", "repo", "--task", " \n"], "--task is empty"),
        (["run", "--repo", "repo", "--task", "x" * 70_000], "limit of 64 KiB"),
        (["run", "--repo", "repo", "--task", "x", "--base", "gone"], "no branch `gone`"),
        (["run", "--repo", "repo", "--task", "x", "--config", "no.toml"], "Cannot read no.toml"),
        (["run", "--repo", "repo", "--issue", "1"], "--issue needs a repository on a server"),
        (["submit", "--repo", "repo", "--pr", "1"], "--pr needs a repository on a server"),
        (["run", "--pr", "1", "--issue", "2"], "--pr takes at most one --task"),
        (["run", "--repo", "repo", "--priority", "high"], "are for new tickets"),
        (["submit", "--repo", "repo", "--task", "x", "--after", "T-9"], "no ticket T-9"),
        (["serve", "--listen", "8040"], "--listen takes HOST:PORT"),
        (["run", "--nonsense"], "No such option: --nonsense"),
        (["submit", "--repo", "repo"], "add --task"),
        (["submit", "--tenant", "who", "--task", "x"], "no tenant `who`"),
        (["show", "T-9"], "no ticket T-9"),
        (["tenant", "add", "repo", "--name", "a:b"], "--name takes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_on_the_command_line(world, words, phrase):
    Repository(world.root / "empty")

    assert world.openflows(*words).complains(2, phrase)
    assert world.states() == []


def test_doctor_names_a_misspelt_step(world):
    world.configure(forge={"steps": {"plna": {"model": "opus"}}})

    [failed] = [c for c in world.openflows("doctor", "--json").json["checks"] if not c["ok"]]
    steps = (
        "plan, build, revise, answer_question, configure, plan_goal, plan_tickets, plan_tweak, "
        "attest, write_context"
    )
    assert f"`agents.forge.steps.plna`. Its steps are: {steps}." in failed["message"]


def test_a_malformed_registry(world):
    world.configure(limits={"atempts": 2})
    assert world.run("x").complains(2, "registry.json", "`limits.atempts`", "`attempts`")


def test_a_malformed_configuration_on_the_base(world):
    world.repo.commit({"openflows.toml": "[[checks]]\nname = tests\n"})
    assert world.run("x").complains(2, "openflows.toml on trunk", "line 2")


def test_no_credential_is_said_before_any_work_starts(world):
    world.configure(forge={"runtime": "claude-code"})

    assert world.run("x").complains(4, "ANTHROPIC_API_KEY")
    assert world.states() == []


def test_a_mount_that_does_not_exist(world):
    world.configure(workspace={"mounts": ["/opt/nowhere"]})
    assert world.run("x").complains(4, "workspace.mounts", "/opt/nowhere")


@pytest.mark.parametrize("missing", ["bwrap", "redis-server", "git"])
def test_a_missing_program_stops_the_run_and_doctor_names_the_fix(world, missing):
    (world.root / "bin").mkdir()
    for name in {"bwrap", "redis-server", "git"} - {missing}:
        (world.root / "bin" / name).symlink_to(shutil.which(name))
    world.env["PATH"] = str(world.root / "bin")

    assert world.run("x").complains(4, "is not installed", "apt-get install")
    doctor = world.openflows("doctor", "--json")
    assert doctor.status == 4
    assert "apt-get install" in next(c["message"] for c in doctor.json["checks"] if not c["ok"])


def test_doctor_is_content_with_a_working_set_up(world):
    doctor = world.openflows("doctor", cwd=world.repo.path)

    assert doctor.status == 0
    assert "1 check on trunk" in doctor.out


def test_an_unreachable_redis_is_named_without_its_password(world):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        world.env["OPENFLOWS_REDIS_URL"] = f"redis://:hunter2@{address}"
        result = world.openflows("status")

    assert result.complains(4, "OPENFLOWS_REDIS_URL", address, "refused")
    assert "hunter2" not in result.err


def test_a_state_folder_that_is_a_file(world):
    world.home.write_text("")
    assert world.openflows("status").complains(4, str(world.home), "OPENFLOWS_HOME")


def test_tenants_are_added_listed_and_removed_but_not_with_open_tickets(world):
    assert world.openflows("tenant", "add", "repo", "--name", "acme").status == 0
    assert world.openflows("tenant", "add", "repo", "--name", "b").complains(2, "tenant `acme`")
    assert world.openflows("submit", "--tenant", "acme", "--task", "x", "--json").states == [
        "queued"
    ]
    assert world.openflows("tenant", "remove", "acme").complains(2, "1 open ticket")

    world.openflows("cancel", "T-1")
    assert world.openflows("tenant", "remove", "acme").status == 0
    assert world.openflows("tenant", "list", "--json").json == {"tenants": []}
    assert world.show()["state"] == "cancelled"
