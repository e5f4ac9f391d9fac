"""A version that is written as one constant for each number, or in a gem's main file."""

import pytest

from sentinel.routine.outcomes import FileChange
from sentinel.routine.versions import apply_releases, find_releases, list_main_files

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
        ("lib/shop/wire/version.rb", "1.4.0", ()),
        ("lib/shop/version.rb", "1.4.0", ("7.0.0",)),
    ],
)
def test_a_lower_version_or_that_of_something_else_is_no_release(path, version, declared):
    assert find_releases([move(path, version)], declared) == {}


def test_three_constants_beside_another_version_are_that_of_something_else():
    path, *sides = move("shop/version.py", "14.3.9")

    change = FileChange(path, *(b'__version__ = "1.4.0"\n' + side for side in sides))

    assert find_releases([change], ()) == {}


def test_a_gem_with_a_file_for_its_version_has_none_in_its_main_file():
    assert list_main_files(["shop.gemspec", "lib/shop.rb", "lib/shop/version.rb"]) == set()


GEM = 'module Shop\n  VERSION = "1.3.9"\nend\n'


@pytest.mark.parametrize(
    ("path", "source", "declared", "is_release"),
    [
        ("lib/net-shop.rb", GEM, (), True),
        ("lib/net/shop.rb", GEM, (), True),
        ("lib/net/shop/wire.rb", GEM, (), False),
        ("lib/vendored.rb", GEM, (), False),
        ("lib/net/shop.rb", GEM, ("7.0.0",), False),
        ("lib/net/shop.rb", GEM + 'module Wire\n  VERSION = "2.0"\nend\n', (), False),
    ],
)
def test_the_only_version_in_a_gems_main_file_is_its_own(path, source, declared, is_release):
    change = FileChange(path, source.encode(), source.replace("1.3.9", "1.4.0").encode())
    main_files = list_main_files(["net-shop.gemspec", "vendor/vendored.gemspec"])

    found = find_releases([change], declared, main_files)

    assert found == ({"1.3.9": "1.4.0"} if is_release else {})
