import pytest

from harness.base.errors import NeedsOperatorError
from nexus.demo import scenarios
from nexus.features.goals.demo import run_goal_demo


@pytest.mark.parametrize(
    ("demo", "present", "missing"),
    [
        (scenarios.run_ticket_demo, [], "git redis-server bubblewrap"),
        (scenarios.run_ticket_demo, ["git", "valkey-server"], "bubblewrap"),
        (run_goal_demo, ["git", "bwrap"], "redis-server chromium"),
    ],
)
def test_a_demo_names_all_that_it_lacks_before_it_starts(
    tmp_path, monkeypatch, capsys, demo, present, missing
):
    for name in present:
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(NeedsOperatorError) as refusal:
        demo(as_json=False)

    assert str(refusal.value).endswith(f". Run `sudo apt-get install {missing}`.")
    assert capsys.readouterr().out == ""
