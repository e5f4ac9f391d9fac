"""Every provider's workspace has the submodules and LFS files, with no network and no git-lfs."""

from tests.pointers import add_submodule, pointer_to, sh, use_lfs
from tests.repository import Repository

LARGE = b"0123456789" * 20_000  # several of the filter's packets


def test_nested_submodules_and_their_lfs_files_are_checked_out(sandbox, tmp_path):
    inner = Repository(tmp_path / "inner", {"old": "not pinned"})
    inner.commit({"old": None, "inner.txt": "inner\n"})
    library = Repository(tmp_path / "library")
    use_lfs(library, {"font.bin": "font\n"})
    add_submodule(library, "deps/in ner", inner)
    shop = Repository(tmp_path / "shop", {"plain.bin": "from before LFS"})
    use_lfs(shop, {"logo.bin": LARGE})
    add_submodule(shop, "vendor", library)
    shop.git("reset", "--quiet", "HEAD~2", "--", "plain.bin")
    shop.git("commit", "--quiet", "--allow-empty", "--message=Leave one as it was")
    Repository.at(shop.path / "vendor").git("lfs", "fetch")

    with sandbox.clone(shop) as clone:
        assert sh(clone, "cat vendor/font.bin vendor/deps/*/inner.txt") == "font\ninner\n"
        assert sh(clone, "wc -c < logo.bin; git status --porcelain") == f"{len(LARGE)}\n"
        assert sh(clone, "git submodule update --init --recursive") == ""
        assert sh(clone, "git -C vendor/deps/in* rev-list --count HEAD") == "1\n"
        assert sh(clone, "touch -d tomorrow plain.bin; git add --all; git status --short") == ""
        staged = sh(clone, "echo new > logo.bin; git add --all; git show :logo.bin")
        assert staged == pointer_to(b"new\n")
