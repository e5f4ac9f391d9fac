"""What is particular to Coder, against the double."""

import pytest

from harness.base.errors import LeaseLost, NeedsOperatorError, PlatformError, UnavailableError
from harness.sandbox.protocol import SandboxCommand, WorkspaceLayout
from harness.sandbox.providers import coder_api
from tests.sandboxes import only
from tests.world import wait_until

pytestmark = only("coder")


@pytest.mark.parametrize(
    ("failure", "error", "phrase"),
    [
        ({"start_error": "insufficient quota"}, PlatformError, "did not start.*insufficient quota"),
        ({"agent_ends_as": ("connected", "start_error")}, PlatformError, "start_error"),
        ({"loses_replies": True}, PlatformError, "Cannot reach Coder"),
        ({"privileges": {}}, NeedsOperatorError, "bwrap.*allow namespaces"),
    ],
    ids=["build", "start-up script", "lost reply", "no namespaces"],
)
def test_a_workspace_that_does_not_start_says_why_and_is_deleted(sandbox, failure, error, phrase):
    vars(sandbox.server).update(failure)

    with pytest.raises(error, match=phrase), sandbox.open():
        pass

    assert (len(sandbox.server.workspaces), sandbox.running()) == (1, set())


def test_an_agent_that_is_slow_to_connect_gets_the_whole_wait(sandbox, monkeypatch):
    monkeypatch.setattr(coder_api, "START_SECONDS", 3)
    sandbox.server.agent_ends_as = ("timeout", "created")

    with pytest.raises(PlatformError, match=r"not ready in .* never connected"), sandbox.open():
        pass

    assert (len(sandbox.server.workspaces), sandbox.running()) == (1, set())


def test_cancelling_ends_a_build_that_is_still_waiting(sandbox):
    def watch():
        raise LeaseLost("Cancelled.")

    sandbox.server.stuck = True
    layout = WorkspaceLayout(sandbox.settings.folder("empty"))

    with pytest.raises(LeaseLost), sandbox.provider().open(layout, watch):
        pass

    assert (len(sandbox.server.workspaces), sandbox.running()) == (1, set())


def test_a_lost_machine_is_a_fault_and_not_the_commands_status(sandbox):
    with sandbox.open() as workspace:
        [name] = sandbox.running()
        command = SandboxCommand(
            ["sh", "-c", "echo; sleep 60"], stdout=lambda _: sandbox.server.unplug(name)
        )
        with pytest.raises(PlatformError, match="no connection"):
            workspace.run(command)


@pytest.mark.parametrize("failure", [{"status": 503}, {"delete_error": "busy"}], ids=str)
def test_a_sweep_goes_on_deleting_until_coder_says_that_it_is_gone(sandbox, failure):
    coder = sandbox.server
    with sandbox.open():
        vars(coder).update(failure)
    assert sandbox.swept()

    coder.status, coder.delete_error = None, ""

    wait_until(lambda: not sandbox.swept(), "the deletion")
    assert [w["latest_build"]["status"] for w in coder.workspaces] == ["deleted"]


def test_a_refusal_names_the_field_that_coder_objects_to(sandbox):
    sandbox.server.required_parameter = "region"
    with pytest.raises(NeedsOperatorError, match="region: Required parameter"), sandbox.open():
        pass


def test_an_overloaded_server_is_waited_for(sandbox):
    sandbox.server.status = 429
    with pytest.raises(UnavailableError), sandbox.open():
        pass


@pytest.mark.parametrize(
    ("variables", "phrase"),
    [
        ({"CODER_SESSION_TOKEN": "expired"}, "refuses CODER_SESSION_TOKEN: You are .* --lifetime"),
        ({"CODER_SESSION_TOKEN": "two\nlines"}, "no header can carry"),
        ({"CODER_URL": "coder.example.com"}, "needs CODER_URL"),
        ({"PATH": "/nowhere"}, "`coder` is not on PATH"),
    ],
)
def test_a_wrong_setting_is_named(sandbox, variables, phrase):
    with pytest.raises(NeedsOperatorError, match=phrase):
        sandbox.replace(**variables).provider().check([])


def test_a_missing_template_is_named_with_the_command_that_pushes_it(sandbox):
    sandbox.server.templates.popitem()
    with pytest.raises(
        NeedsOperatorError, match="coder templates push openflows-sentinel --directory /"
    ):
        sandbox.provider().check([])


def test_a_mount_that_the_machine_lacks_is_named(sandbox):
    layout = WorkspaceLayout(sandbox.settings.folder("empty"), ["/opt/absent"])
    with pytest.raises(
        NeedsOperatorError, match=r"In the workspace: .*/opt/absent, which does not exist"
    ):
        sandbox.provider().open(layout).__enter__()
