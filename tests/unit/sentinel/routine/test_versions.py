"""A version that is written as one constant for each number."""

import pytest

from sentinel.routine.outcomes import FileChange
from sentinel.routine.versions import apply_releases, find_releases

SOURCE = "module VERSION\n  MAJOR = {}\n  MINOR = {}\n  TINY  = {}\nend\n"


def move(path, version):
    old, new = (SOURCE.format(*each.split(".")).encode() for each in ("1.3.9", version))
    return FileChange(path, old, new)


@pytest.mark.parametrize("declared", [(), ("1.4.0",)])
def test_a_release_explains_the_whole_edit(declared):
    change = move("lib/shop/version.rb", "1.4.0")

    moved, how = apply_releases(change, find_releases([change], declared))

    assert (moved.old, how) == (change.new, "from 1.3.9 to 1.4.0")


@pytest.mark.parametrize(
    ("path", "version", "declared"),
    [
        ("lib/shop/version.rb", "1.3.8", ()),
        ("lib/shop/protocol.rb", "1.4.0", ()),
        ("lib/shop/version.rb", "1.4.0", ("7.0.0",)),
    ],
)
def test_a_lower_version_or_that_of_something_else_is_no_release(path, version, declared):
    assert find_releases([move(path, version)], declared) == {}
