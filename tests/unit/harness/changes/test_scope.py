"""When a lock file is within a contract that does not list it."""

import pytest

from harness.changes.scope import check_scope
from harness.contracts.contract import parse_contract
from harness.git.mirror import TreeEdit, TreeEntry
from tests.world import contract

OLD, NEW = TreeEntry("100644", "1"), TreeEntry("100644", "2")


def outside(listed, *edits):
    edits = [edit if isinstance(edit, TreeEdit) else TreeEdit(edit, OLD, NEW) for edit in edits]
    found = check_scope(edits, parse_contract(contract(listed).encode()))
    return [finding.path for finding in found]


@pytest.mark.parametrize(
    ("manifest", "lock"),
    [
        ("pyproject.toml", "uv.lock"),
        ("web/package.json", "web/package-lock.json"),
        ("crates/core/Cargo.toml", "Cargo.lock"),
    ],
)
def test_a_lock_file_is_renewed_with_its_manifest(manifest, lock):
    assert outside([manifest], manifest, lock) == []
    assert outside([manifest], lock) == [lock]
    assert outside(["other"], manifest, lock) == [manifest, lock]


@pytest.mark.parametrize("lock", ["web/uv.lock", "we/yarn.lock", "web/app/yarn.lock", "web/a.lock"])
def test_another_projects_lock_file_is_not(lock):
    assert outside(["web/package.json"], "web/package.json", lock) == [lock]


@pytest.mark.parametrize("sides", [(None, NEW), (OLD, None)])
def test_adding_or_deleting_a_lock_file_must_be_in_the_contract(sides):
    edits = ["package.json", TreeEdit("yarn.lock", *sides)]

    assert outside(["package.json"], *edits) == ["yarn.lock"]
    assert outside(["package.json", "yarn.lock"], *edits) == []
