"""Whose failure a red CI check is, by the same check's runs on the base's latest commits."""

from types import SimpleNamespace

import pytest

from harness.hosts.api import CiRun
from harness.hosts.local import LocalCodeHost
from harness.tickets.ticket import SavedCommits
from nexus.host_sync.ci_triage import classify_failures
from tests.repository import Repository

OUTCOMES = {"+": "passed", "-": "failed", "?": "pending"}


@pytest.mark.parametrize(
    ("on_the_base", "kind"),
    [
        ("...", "new"),
        ("--+", "own"),
        ("-+?", "own"),
        ("-+.", "own"),
        ("+-?", "undecided"),
        ("..?", "undecided"),
        ("-....?", "undecided"),
        ("-.....", "doubtful"),
        ("..-", "doubtful"),
        ("-+-", "doubtful"),
        ("--.", "doubtful"),
        ("+--", "excused"),
        ("-.-", "excused"),
    ],
)
def test_only_two_failures_up_to_the_tip_are_an_excuse(tmp_path, home, on_the_base, kind):
    """The ticket began at the first commit, and a dot is one with no run."""
    repository = Repository(tmp_path / "repo")
    signs = {repository.commit({}, str(number)): sign for number, sign in enumerate(on_the_base)}
    host = LocalCodeHost(home, str(repository.path))

    def runs(sign):
        return [CiRun("1", "docs", OUTCOMES[sign], "", "")] if sign in OUTCOMES else []

    ticket = SimpleNamespace(commits=SavedCommits(base=next(iter(signs))))
    base = SimpleNamespace(mirror=host.mirror, tip=host.fetch("trunk"), ticket=ticket)
    api = SimpleNamespace(list_ci_runs=lambda commit: runs(signs[commit]))

    failures = classify_failures(base, api, runs("-"))

    assert [name for name, found in failures._asdict().items() if found] == [kind]
