import hashlib
import textwrap

import pytest

from harness.config.repo_config import RepoConfig
from harness.git.lfs import LfsPointer, LfsStore
from harness.hosts.local import LocalCodeHost
from harness.languages.path_kinds import PathClassifier
from harness.secrets import leaks, scanner
from harness.secrets.leaks import LeakFinder, SecretScanInput, find_secret_texts
from tests.repository import Repository
from tests.scanning import database_url, private_key, token

pytestmark = pytest.mark.integration  # the real scanner


class Branch(Repository):
    def __init__(self, path, settings, base):
        super().__init__(path, {"README.md": "Shop\n", **base})
        self.host, self.settings = LocalCodeHost(settings, str(path)), settings
        self.git("checkout", "--quiet", "-b", "work")

    def leaks(self, *texts, published=("trunk",)):
        head, *known = self.host.fetch_revisions("work", *published)
        finder = LeakFinder(self.settings, self.host.mirror, known)
        return finder.scan_commits(head, PathClassifier(RepoConfig()), texts)

    def places(self, *texts, **options):
        return sorted(leak.source.name for leak in self.leaks(*texts, **options))


@pytest.fixture
def branch_from(tmp_path, settings):
    return lambda base: Branch(tmp_path / "repo", settings, base)


def test_all_that_a_push_would_publish_is_scanned_and_no_secret_is_shown(branch_from):
    branch = branch_from({})
    added = branch.commit({"gone.txt": f"\n{token(1)}\n"})
    branch.commit({"gone.txt": None, token(2): ""}, f"Log in with {token(3)}")
    (branch.path / "link").symlink_to(token(4))
    branch.commit({})
    branch.git("checkout", "--quiet", "trunk")
    branch.commit({"theirs.txt": token(5)}, f"Theirs: {token(6)}")
    branch.git("checkout", "--quiet", "work")
    branch.git("merge", "--no-commit", "trunk")
    branch.commit({"in-the-merge.txt": token(7)})
    branch.commit({"in-the-merge.txt": None})

    found = branch.leaks(SecretScanInput.from_text("the title", f"Use {token(8)}"))

    said = {leak.source.name: str(leak) for leak in found if leak.needs_a_person}
    assert sorted(said) == [
        *("a file's name", "gone.txt", "in-the-merge.txt", "link"),
        *("the commit message", "the title"),
    ]
    assert said["gone.txt"].startswith(f"In gone.txt:2 (commit {added[:10]}): ")
    assert "hf_" not in "".join(said.values())


def test_a_repositorys_first_commit_is_scanned(branch_from):
    assert branch_from({"a.txt": token()}).places(published=()) == ["a.txt"]


def test_a_key_is_new_when_only_some_of_its_lines_are(branch_from):
    lines, others = private_key(1).splitlines(True), private_key(2).splitlines(True)
    branch = branch_from({"key.pem": "".join(lines)})
    branch.commit({"key.pem": "".join([*lines[:20], *others[20:22], *lines[22:]])})
    assert branch.places() == ["key.pem"]


def test_what_the_base_has_is_not_new_where_it_is_edited_moved_or_copied(branch_from):
    base = {"edited.py": f"A = '{token(1)}'\n", "old.pem": private_key(), "kept.txt": token(2)}
    branch = branch_from(base)
    branch.commit(
        {
            "edited.py": f"B = 2\nA = '{token(1)}'\n",
            "old.pem": None,
            "moved.yaml": "key: |\n" + textwrap.indent(private_key(), "  "),
            "copied.py": f"A = '{token(2)}'\n",
            "new.py": f"A = '{token(3)}'\n",
        }
    )
    assert branch.places() == ["new.py"]


def test_what_was_pushed_before_is_not_new(branch_from):
    branch = branch_from({})
    pushed = branch.commit({"a.txt": token(1)}, f"With {token(2)}")
    branch.commit({"a.txt": f"{token(1)}\n{token(3)}\n"})
    assert [leak.line for leak in branch.leaks(published=("trunk", pushed))] == [2]


def test_only_a_generic_secret_in_tests_or_docs_needs_nobody(branch_from):
    branch = branch_from({})
    inline = f'#[cfg(test)]\nmod tests {{\n    const URL: &str = "{database_url(1)}";\n}}\n'
    curl = f'curl -H "Authorization: Bearer {token(1)}" https://shop.io\n'
    examples = {"tests/a.py": database_url(2), "docs/a.md": database_url(3), "src/lib.rs": inline}
    real = {"a.py": database_url(4), "tests/key.pem": private_key(), "docs/curl.md": curl}
    branch.commit(examples | real)

    found = {leak.source.name: leak.needs_a_person for leak in branch.leaks()}

    assert found == dict.fromkeys(examples, False) | dict.fromkeys(real, True)


def test_a_file_past_the_limit_needs_a_person_unless_the_base_has_it(branch_from, monkeypatch):
    monkeypatch.setattr(leaks, "MAX_FILE_BYTES", 100)
    branch = branch_from({"old.bin": "a " * 100})
    branch.commit({"old.bin": None, "moved.bin": "a " * 100, "tests/new.bin": "b " * 100})

    [leak] = branch.leaks()

    assert (leak.source.name, leak.needs_a_person) == ("tests/new.bin", True)
    assert "not scanned" in str(leak)


def test_a_failed_scan_needs_a_person_afresh_for_each_content(branch_from, monkeypatch):
    monkeypatch.setattr(scanner, "find_kingfisher", lambda: "/bin/false")
    branch = branch_from({})
    branch.commit({"docs/a.md": token(1)})
    [first], [again] = branch.leaks(), branch.leaks()
    branch.commit({"docs/a.md": token(2)})
    [later] = branch.leaks()

    assert first.needs_a_person
    assert "not scanned" in str(first)
    assert first.fingerprint == again.fingerprint != later.fingerprint
    assert find_secret_texts(branch.settings, [token(), "Plain words"]) == {token()}


def test_a_file_in_git_lfs_is_scanned_by_its_content(branch_from):
    content = f"name,key\nshop,{token()}\n".encode()
    pointer = LfsPointer(hashlib.sha256(content).hexdigest(), len(content))
    branch = branch_from({})
    text = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n".format(*pointer)
    branch.commit({"accounts.csv": text})
    assert branch.places() == []

    LfsStore(branch.host.mirror).add(pointer, [content])

    assert [(leak.source.name, leak.line) for leak in branch.leaks()] == [("accounts.csv", 2)]
