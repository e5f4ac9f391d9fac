import pytest

from harness.checks.symlinks import SymlinkIndex


@pytest.mark.parametrize(
    ("links", "path", "others"),
    [
        ({}, "a", set()),
        ({"rules": "ci/rules"}, "ci/rules", {"rules"}),
        ({"rules": "ci/rules"}, "ci/other", set()),
        ({"a/rules": "../ci/./rules"}, "ci/rules", {"a/rules"}),
        ({"bin": "tools/bin"}, "tools/bin/lint", {"bin/lint"}),
        ({"rules": "hop", "hop": "real"}, "real", {"rules", "hop"}),
        ({"rules": "hop", "hop": "real"}, "hop", {"rules"}),
        ({"rules": "ci/rules", "ci": "other"}, "ci", {"rules"}),
        ({"bin": "tools", "tools/lint": "../real"}, "real", {"tools/lint", "bin/lint"}),
        ({"up": "deep/../x", "deep": "a/b"}, "a/x", {"up"}),
        ({"out": "../x", "root": "/x"}, "x", set()),
        ({"a": "b", "b": "a"}, "a", {"b"}),
    ],
)
def test_a_path_is_known_by_every_link_that_leads_to_it_or_through_it(links, path, others):
    assert SymlinkIndex(links).find_aliases(path) == {path, *others}


def test_a_link_to_its_own_folder_gives_a_bounded_number_of_names():
    names = SymlinkIndex({"self": ".", "rules": "real"}).find_aliases("real")

    assert {"rules", "self/real"} <= names
    assert len(names) < 300
