import pytest

from harness.base.errors import PlatformError
from nexus.cli import client


def test_a_pause_is_waited_for_only_while_its_step_is_saving(capsys):
    client.wait_while_saving("T-1", lambda: False)
    assert capsys.readouterr().err == ""

    answers = iter([True, True, False])
    client.wait_while_saving("T-1", lambda: next(answers))
    assert capsys.readouterr().err == "Waiting for T-1 to save its work.\n"
    assert not list(answers)


def test_a_step_that_never_ends_is_not_waited_for_forever(monkeypatch):
    monkeypatch.setattr(client, "_SAVING_SECONDS", -1)
    with pytest.raises(PlatformError, match="T-1 is paused, but its step has not ended"):
        client.wait_while_saving("T-1", lambda: True)
