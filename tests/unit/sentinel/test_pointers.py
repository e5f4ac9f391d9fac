"""Reviews in a repository with a submodule and LFS files."""

import pytest

from harness.base.errors import NeedsOperatorError
from harness.checks.formatting import format_changed_files
from harness.workspaces import tree_contents
from sentinel.recheck import recheck
from tests.bench import ReviewBench, notes, outcome
from tests.pointers import TRACKED, add_submodule, pin, pointer_to, sh, use_lfs
from tests.repository import Repository

CONFIG = "[[checks]]\nname = 'whole'\nrun = 'grep -q good vendor/rate && grep -q good logo.bin'\n"


@pytest.fixture
def shop(tmp_path):
    bench = ReviewBench(tmp_path, {"openflows.toml": CONFIG}, [])
    use_lfs(bench.repository, {"logo.bin": "good"})
    add_submodule(bench.repository, "vendor", Repository(tmp_path / "library", {"rate": "good"}))
    return bench


def test_checks_see_the_content_of_a_changed_lfs_file(shop):
    review = shop.review({"logo.bin": "good again"})

    assert [check.passes for check in review.checks] == [True]
    assert "unread-file" in notes(review)
    assert shop.review({"logo.bin": "bad"}).verdict == "reject"


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ../x\n'}, "submodule-change"),
        ({".lfsconfig": "[lfs]\nfetchexclude = logo.bin\n"}, "lfs-change"),
        ({".gitattributes": TRACKED + "*.py filter=lfs\n"}, "lfs-change"),
        ({"logo.bin": pointer_to(b"never stored")}, "lfs-change"),
    ],
)
def test_a_person_judges_addresses_new_lfs_rules_and_missing_objects(shop, files, code):
    verdict, codes = outcome(shop.review(files))

    assert (verdict, code in codes) == ("needs_human", True)


def test_a_workspace_fills_no_file_that_a_review_takes_for_text(shop):
    lookalike = pointer_to(b"good").replace("git-lfs.github.com", "example.com")
    shop.repository.write({"copy.txt": lookalike})
    blob = shop.repository.git("hash-object", "-w", "copy.txt")
    shop.repository.git("update-index", "--add", "--cacheinfo", f"100644,{blob},copy.bin")
    shop.repository.git("commit", "--quiet", "--message", "Add a lookalike")
    comparison = shop.compare({})

    with shop.runner(comparison).prepare(comparison.base_tree, comparison.base) as workspace:
        assert sh(workspace.clone, "cat logo.bin copy.bin") == "good" + lookalike


def test_a_formatter_leaves_an_lfs_file_alone_since_its_object_would_be_lost(shop):
    formats = "format = 'echo tidy | tee -a logo.bin >> notes'\n"
    shop.repository.commit({"openflows.toml": CONFIG + formats})
    comparison = shop.compare({"logo.bin": "good again", "notes": "Hi"})

    assert list(format_changed_files(comparison, shop.runner(comparison))) == ["notes"]


def test_a_moved_submodule_is_checked_only_once_a_person_has_approved_it(shop):
    Repository.at(shop.repository.path / "vendor").commit({"rate": "bad"})

    assert outcome(shop.review({})) == ("needs_human", {"submodule-change"})
    assert shop.labels == []
    comparison = shop.compare({})
    assert [f.severity for f in recheck(comparison, shop.runner(comparison), []).findings] == [
        "reject"
    ]


def test_a_submodule_that_no_clone_updates_stays_empty(tmp_path):
    bench = ReviewBench(tmp_path, {"openflows.toml": "[[checks]]\nname='a'\nrun='rmdir theme'"}, [])
    pin(bench.repository, "theme", "1" * 40, "../theme", "update = none\n")

    assert [check.passes for check in bench.review({"README.md": "Hi"}).checks] == [True]


@pytest.mark.parametrize(
    "limit",
    ["MAX_SUBMODULES", "MAX_NESTING", "MAX_SUBMODULE_BYTES", "MAX_LFS_FILES", "MAX_LFS_BYTES"],
)
def test_each_limit_says_how_to_leave_something_out(shop, monkeypatch, limit):
    monkeypatch.setattr(tree_contents, limit, 0)

    with pytest.raises(NeedsOperatorError, match=r"The limit is 0 .* leaves "):
        shop.review({"README.md": "Hi"})
