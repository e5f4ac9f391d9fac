"""Changelogs and lock files merge by themselves, from the lines of the two sides alone."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.base.shared_files import drop_shared_files
from harness.git.changelog_merge import merge_changelog
from harness.git.lock_merge import merge_lock_file
from harness.hosts.local import LocalCodeHost
from tests.repository import Repository

LOG = "# Changes\n\n{}## 1.0\n\n- Start.\n"


@pytest.mark.parametrize(
    ("ancestor", "base", "change", "merged"),
    [
        ("- old\n", "- a\n- old\n", "- b\n- old\n", "- b\n- a\n- old\n"),
        ("- old", "- old\n- a", "- old\n- b", "- old\n- b\n- a\n"),
        ("", "# Log\r\n\r\n- a\r\n", "# Log\r\n\r\n- b\r\n", "# Log\r\n\r\n- b\r\n- a\r\n"),
        ("- olf\n", "- old\n", "- olf\n- b\n", "- old\n- b\n"),
        ("Nothing yet.\n", "- a\n", "- b\n", "- b\n- a\n"),
        (
            "",
            "- a\n  (major)\n",
            "- b\n  (major)\n",
            "- b\n  (major)\n- a\n  (major)\n",
        ),
        ("- old\n", "- c\n- b\n- old\n", "- b\n- old\n", "- c\n- b\n- old\n"),
        ("- old\n", "- one\n", "- other\n", None),
        ("- old\n- older\n", "", "- reworded\n- older\n", None),
    ],
)
def test_both_sides_entries_are_kept_unless_both_rewrote_one(ancestor, base, change, merged):
    assert merge_changelog(ancestor, base, change) == merged


@pytest.mark.parametrize(
    ("base", "change", "merged"),
    [
        ("## Next\n\n- a\n\n", "## Next\n\n- b\n\n", "## Next\n\n- b\n- a\n\n"),
        ("Next\n----\n\n- a\n\n", "Next\n----\n\n- b\n\n", "Next\n----\n\n- b\n- a\n\n"),
        (
            "## Next\n\n### Added\n\n- a\n\n### Fixed\n\n- c\n\n",
            "## Next\n\n### Fixed\n\n- b\n\n",
            "## Next\n\n### Added\n\n- a\n\n### Fixed\n\n- b\n- c\n\n",
        ),
        (
            "## Next\n\n- a\n\n",
            "## Next\n\n- b\n\n### Fixed\n\n- c\n\n",
            "## Next\n\n- b\n- a\n\n### Fixed\n\n- c\n\n",
        ),
        (
            "## 1.1\n\n### Fixed\n\n- a\n\n",
            "## Next\n\n### Fixed\n\n- b\n\n",
            "## Next\n\n### Fixed\n\n- b\n\n## 1.1\n\n### Fixed\n\n- a\n\n",
        ),
    ],
)
def test_each_entry_stays_under_its_own_heading(base, change, merged):
    assert merge_changelog(*map(LOG.format, ("", base, change))) == LOG.format(merged)
    assert merge_changelog(*map(LOG.format, ("", merged, change))) == LOG.format(merged)


def test_an_entry_stays_out_of_a_release_that_was_cut_meanwhile():
    texts = map("## Next\n\n{}- old\n".format, ("", "## 1.1\n\n", "- b\n"))

    assert merge_changelog(*texts) == "## Next\n\n- b\n\n## 1.1\n\n- old\n"


LINES = ["- a\n", "- b\n", "- c\n", "\n", "## x\n", "## y\n", "### z\n", "  more\n", "---\n"]
logs = st.lists(st.sampled_from(LINES), max_size=7).map("".join)


@given(logs, logs, logs)
def test_no_line_of_a_changelog_is_invented_and_no_new_one_is_lost(ancestor, base, change):
    if (merged := merge_changelog(ancestor, base, change)) is not None:
        old, new, kept = (
            set(text.split("\n")) - {""} for text in (ancestor, base + change, merged)
        )
        assert new - old <= kept <= new


def npm(packages):
    own = {"name": "shop", "dependencies": {name: f"^{v}" for name, v in packages}}
    locked = {f"node_modules/{name}": {"version": v, "integrity": name + v} for name, v in packages}
    return json.dumps({"lockfileVersion": 3, "packages": {"": own, **locked}}, indent=2) + "\n"


def cargo(packages):
    needs = "".join(f' "{name}",\n' for name, _ in packages)
    own = f'version = 3\n\n[[package]]\nname = "0shop"\ndependencies = [\n{needs}]\n'
    return own + "".join(f'\n[[package]]\nname = "{n}"\nversion = "{v}"\n' for n, v in packages)


def uv(packages):
    needs = "".join(f'    {{ name = "{n}", specifier = ">={v}" }},\n' for n, v in packages)
    own = f'[[package]]\nname = "0shop"\n\n[package.metadata]\nrequires-dist = [\n{needs}]\n'
    return own + "".join(f'\n[[package]]\nname = "{n}"\nversion = "{v}"\n' for n, v in packages)


def yarn(packages):
    return "# yarn lockfile v1\n" + "".join(
        f'\n"{n}@^{v}":\n  version "{v}"\n' for n, v in packages
    )


def pnpm(packages):
    return "packages:\n" + "".join(f"\n  '{n}@{v}':\n    resolution: {n}{v}\n" for n, v in packages)


def bundler(packages):
    specs = "".join(f"    {name} ({version})\n" for name, version in packages)
    return f"GEM\n  specs:\n{specs}\nBUNDLED WITH\n   2.4.1\n"


def pip(packages):
    return "".join(f"{name}=={version}\n    # via shop\n" for name, version in packages)


FORMATS = pytest.mark.parametrize("write", [npm, cargo, uv, yarn, pnpm, bundler, pip])


def merge_locks(write, *sides):
    return merge_lock_file(*(write(sorted(side.items())) for side in sides))


@FORMATS
def test_a_lock_file_comes_out_as_its_tool_would_write_it(write):
    old = {"@types/node": "1", "m": "1", "n": "1", "gone": "1"}
    base = old | {"@types/jest": "1", "c": "1", "m": "2", "z": "1"}
    change = {"@types/node": "1", "m": "1", "n": "3", "b": "1", "d": "1", "y": "1", "z": "1"}

    both = base | change | {"m": "2"}
    del both["gone"]
    assert merge_locks(write, old, base, change) == write(sorted(both.items()))


@FORMATS
@pytest.mark.parametrize(
    ("base", "change"),
    [({"m": "2"}, {"m": "3"}), ({"m": "1", "x": "1"}, {"m": "1", "x": "2"}), ({}, {"m": "2"})],
)
def test_two_opinions_on_one_package_are_a_conflict(write, base, change):
    assert merge_locks(write, *({"a": "1"} | side for side in ({"m": "1"}, base, change))) is None


def test_a_hash_of_the_whole_manifest_is_right_on_neither_side():
    texts = [f'[metadata]\ncontent-hash = "{name}"\n' for name in "abc"]

    assert tomllib.loads(merge_lock_file(texts[0], texts[0], texts[2])) == tomllib.loads(texts[2])
    assert merge_lock_file(*texts) is None


def test_go_keeps_the_checksums_of_several_versions_but_not_two_for_one():
    one, two = "x.org/a v1.0.0 h1:one=\n", "x.org/a v1.1.0 h1:two=\n"

    assert merge_lock_file("", two, one) == one + two
    assert merge_lock_file("", one, one.replace("one", "forged")) is None


def test_only_claims_on_shared_files_are_dropped():
    shared = ("CHANGELOG.md", "docs/release-notes.rst", "web/yarn.lock", "changelog.d/*.md")
    others = ("history.py", "bin/news", "package.json", "docs/", "*.md")

    assert drop_shared_files((*shared, *others)) == others


@pytest.fixture
def merge(home, tmp_path):
    def merge_sides(ancestor, base, change):
        repository = Repository(tmp_path / "repo", ancestor)
        repository.git("switch", "--quiet", "--create", "change")
        repository.commit(change)
        repository.git("switch", "--quiet", "trunk")
        repository.commit(base)
        host = LocalCodeHost(home, str(repository.path))
        tip, head = host.fetch_revisions("trunk", "change")
        return host.mirror, tip, head, host.mirror.merge_into(tip, head)

    return merge_sides


def sides(path, *, base=None, change=None):
    ours, theirs = {path: "- old\n- a\n"}, {path: "- old\n- b\n"}
    return {path: "- old\n"}, ours | (base or {}), theirs | (change or {})


@pytest.mark.parametrize(
    ("path", "base", "change", "is_resolved"),
    [
        ("NEWS.md", {}, {}, True),
        ("list.txt", {}, {}, False),
        ("a/list.txt", {"a/.gitattributes": "*.txt merge=union\n"}, {}, True),
        ("list.txt", {}, {".gitattributes": "*.txt merge=union\n"}, False),
        ("NEWS.md", {".gitattributes": "NEWS.md -merge\n"}, {}, False),
        ("NEWS.md", {".gitattributes": "*.md binary\n"}, {}, False),
        ("NEWS.md", {}, {"NEWS.md": None}, False),
    ],
)
def test_the_bases_attributes_decide(merge, path, base, change, is_resolved):
    mirror, tip, head, merged = merge(*sides(path, base=base, change=change))

    assert merged.conflicts == (() if is_resolved else (path,))
    assert mirror.merge(tip, head).conflicts == (path,)
    if is_resolved:
        assert sorted(mirror.read(merged.tree, path).splitlines()) == [b"- a", b"- b", b"- old"]
        assert not mirror.is_merged(tip, head)
        assert mirror.is_merged(mirror.commit(merged.tree, [tip], "Squash"), head)


def test_a_repositorys_merge_driver_is_never_run(merge, tmp_path):
    attributes = {".gitattributes": "* merge=own\n"}
    mirror, tip, head, _ = merge(*sides("list.txt", base=attributes))
    Repository.at(tmp_path / "repo").git("config", "merge.own.driver", f"touch {tmp_path}/ran")

    assert mirror.merge_into(tip, head).conflicts == ("list.txt",)
    assert not (tmp_path / "ran").exists()


def test_changelogs_that_would_take_long_to_compare_are_left_as_a_conflict():
    def entries(word, count):
        return "".join(f"- {word} {number}\n" for number in range(count))

    ours, theirs = entries("a", 2000), entries("b", 2)
    assert merge_changelog("", ours, theirs) == theirs + ours
    assert merge_changelog("", entries("a", 2001), theirs) is None
    same = "a\n" + "- x\n" * 1990 + "b\n"
    assert merge_changelog(same, "c\n" + "- x\n- y\n" * 990, same + "d\n") is None


def test_a_very_long_line_in_a_lock_file_is_merged_like_any_other():
    long = "[" + "a" * 500_000 + "\n"
    assert merge_lock_file("", long, "b\n") == long + "b\n"
