"""An edit outside the contract is named at once, and only once."""

from types import SimpleNamespace

from forge_agent.hooks import edits
from harness.runner.command import HookInput
from harness.tickets.ticket import SavedCommits

BASH = HookInput(tool_name="Bash", tool_input={"command": "sed -i s/a/b/ *"})


def building(modified, merge_in=""):
    contract = SimpleNamespace(files=("a.py", "pyproject.toml"))
    ticket = SimpleNamespace(commits=SavedCommits(merge_in=merge_in))
    return SimpleNamespace(
        attempt=SimpleNamespace(contract=contract, ticket=ticket),
        step=SimpleNamespace(writable=("**",)),
        clone=SimpleNamespace(list_modified=lambda: modified),
        is_over=False,
        memory={},
    )


def test_a_command_that_changes_another_file_is_told_once():
    session = building(["a.py", "b.py", "pyproject.toml", "uv.lock"])

    assert "contract's files: b.py. " in edits.check_edits(session, BASH)
    assert edits.check_edits(session, BASH) == ""


def test_so_is_a_tool_that_writes_one(monkeypatch):
    monkeypatch.setattr(edits, "format_written_files", lambda *_: "")

    def write(path):
        event = HookInput(tool_name="Write", tool_input={"file_path": path})
        return edits.check_edits(building([]), event)

    assert "new/c.py" in write("new/c.py")
    assert [write(path) for path in ("a.py", "CONTRACT.md", "/tmp/scratch.py")] == ["", "", ""]


def test_the_files_of_a_merge_in_progress_are_not_its_doing():
    assert edits.check_edits(building(["b.py"], merge_in="tip"), BASH) == ""
