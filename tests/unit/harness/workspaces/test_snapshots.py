"""The snapshot programs, on real repositories. Scenarios run them in a sandbox."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness.workspaces
from harness.base.errors import InputError
from harness.base.record import digest
from harness.workspaces.snapshot import client, restore, save
from tests.repository import Repository

FILES = {"a.txt": "a\n" * 20, "b.txt": "b\n", "src/c.txt": "c\n", ".gitignore": "build/\n"}
EXTRAS = ["home/conversation", "out/set-aside.patch"]
LIMIT = 4 << 20


class Workspace:
    def __init__(self, root, origin):
        self.root, self.repo = root, root / "repo"
        self.packs, self.header = [], {}
        for name in "repo", "home", "out":
            (root / name).mkdir(parents=True)
        self.sh(f"git clone -q --no-local {origin.path} .; git checkout -qb work")
        self.start = self.sh("git rev-parse HEAD").strip()

    def _run(self, argv, stdin=b""):
        who = {f"GIT_{part}_NAME": "Agent" for part in ("AUTHOR", "COMMITTER")}
        env = {"PATH": os.environ["PATH"], "HOME": str(self.root), "EMAIL": "a@example.com", **who}
        return subprocess.run(argv, cwd=self.repo, env=env, input=stdin, capture_output=True)

    def sh(self, script):
        done = self._run(["bash", "-ec", script])
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout)

    def _program(self, name, stdin):
        folder = Path(harness.workspaces.__file__).parent
        code = f"import sys; sys.path.append('{folder}'); from snapshot.{name} import main; main()"
        return self._run([sys.executable, "-I", "-S", "-c", code], stdin)

    def save(self, keeps_commits=True):
        """The size of the new pack, or None if there is none."""
        earlier = (self.header.get(key, "") for key in ("snapshot", "fingerprint"))
        request = save.SaveSnapshotRequest(
            self.start,
            "",
            [self.start],
            keeps_commits,
            EXTRAS,
            [digest("given\n")],
            LIMIT,
            *earlier,
        )
        done = self._program("save", json.dumps(request._asdict()).encode())
        assert done.returncode == 0, done.stderr
        if not done.stdout:
            return None
        line, _, pack = done.stdout.partition(b"\n")
        self.header = json.loads(line)
        self.packs = [*self.packs, pack] if self.header["is_increment"] else [pack]
        return len(pack)

    def restore(self, other, history="same"):
        sizes, patch = list(map(len, other.packs)), str(self.root / EXTRAS[1])
        request = restore.RestoreSnapshotRequest(
            other.header["snapshot"], sizes, "work", history, other.start, "", EXTRAS, patch
        )
        stdin = b"".join([json.dumps(request._asdict()).encode(), b"\n", *other.packs])
        done = self._program("restore", stdin)
        return json.loads(done.stdout) if done.returncode == 0 else done.returncode

    def files(self):
        listed = self.sh("git ls-files -z --cached --others --exclude-standard").split("\0")[:-1]
        paths = {name: self.repo / name for name in listed}
        return {
            name: path.readlink() if path.is_symlink() else (path.read_bytes(), os.access(path, 1))
            for name, path in paths.items()
            if path.is_symlink() or path.is_file()
        }

    def state(self):
        refs = "git rev-parse --symbolic-full-name HEAD; git show-ref --heads"
        return self.files(), self.sh(f"{refs}; git stash list --format=%H")


@pytest.fixture
def origin(tmp_path):
    return Repository(tmp_path / "origin", FILES)


@pytest.fixture
def first(tmp_path, origin):
    return Workspace(tmp_path / "first", origin)


@pytest.fixture
def next_one(tmp_path, origin, first):
    def make(**how):
        workspace = Workspace(tmp_path / "next", origin)
        workspace.told = workspace.restore(first, **how)
        return workspace

    return make


def big(name, size):
    return f"mkdir -p $(dirname {name}); head -c {size} /dev/urandom > {name}\n"


HABITS = [
    "echo $N >> a.txt",
    "rm -f b.txt",
    "rm -rf src; echo $N > src",
    "rm -rf src; ln -s . src",
    "rm -f b.txt; mkdir -p b.txt.d/deep; echo $N > b.txt.d/deep/new",
    "printf $N > $'odd \\n\"name\\xff*'",
    "chmod +x a.txt",
    "ln -sfn /etc/passwd link",
    "mkdir -p build; echo $N > build/ignored",
    "git add -A",
    "git add -A; git commit -q --allow-empty -m $N",
    "git add -A; git commit -q --allow-empty --amend -m $N",
    "git stash -q --include-untracked || true",
    "git checkout -qb side$N",
    "git rm -qf --cached a.txt || true",
    "rm -rf ../out/.checkpoint",
    "git branch -m work/$N 2>/dev/null || true",
    "git config core.safecrlf true; git config core.autocrlf input",
]


@pytest.mark.parametrize("seed", range(8))
def test_whatever_an_agent_does_is_there_in_the_next_workspace(first, next_one, seed):
    pick = random.Random(seed)
    for _ in range(3):
        first.sh("\n".join(f"N={pick.randrange(10**6)}; {h}" for h in pick.sample(HABITS, 5)))
        first.save()

    restored = next_one()

    assert restored.state() == first.state()
    assert not (restored.repo / "build").exists()


def test_saving_leaves_the_agents_repository_as_it_was(first):
    first.sh("echo more >> a.txt; echo new > new.txt; touch .git/index.lock")
    listing = "find .git -type f -exec md5sum {} + | sort"
    before = first.sh(listing)

    assert first.save()
    assert first.sh(listing) == before


@pytest.mark.parametrize(
    "work", ["rm b.txt", "echo > ../home/conversation", "git commit -q --allow-empty -m One"]
)
def test_a_snapshot_is_empty_until_there_is_work_in_it(first, work):
    first.sh("echo given > ../home/conversation; mkdir build; touch build/ignored")
    first.save()
    assert first.header["is_empty"]

    first.sh(work)
    first.save()
    assert not first.header["is_empty"]


def test_what_was_staged_is_staged_even_if_git_ignores_it(first, next_one):
    first.sh(
        "mkdir build; echo x > build/kept; git add -f build; git mv b.txt d.txt; echo >> a.txt"
    )
    first.save()

    assert next_one().sh("git status --porcelain") == first.sh("git status --porcelain")


def test_a_merge_goes_on_with_its_conflicts(first, next_one):
    first.sh("""
        git checkout -qb theirs; echo theirs | tee b.txt src/c.txt new.txt; git add -A
        git commit -qm Theirs; git checkout -q work; echo ours | tee b.txt src/c.txt
        git commit -qam Ours; git merge theirs || git checkout --ours b.txt; git add b.txt
    """)
    first.save()

    restored = next_one()

    assert restored.state() == first.state()
    assert restored.sh("git status --porcelain") == "A  new.txt\nUU src/c.txt\n"
    restored.sh("echo both > src/c.txt; git commit -qa --no-edit")
    assert restored.sh("git rev-parse HEAD^2") == first.sh("git rev-parse theirs")


def test_after_a_bisection_the_branch_is_checked_out_with_the_edits(first, next_one):
    first.sh("echo 2 > b.txt; git commit -qam Two; git checkout -q HEAD^; echo x > notes.txt")
    first.save()

    restored = next_one()

    assert restored.sh("git branch --show-current; cat b.txt notes.txt") == "work\n2\nx\n"


def test_each_pack_holds_only_what_has_changed_since_the_last(first, next_one):
    first.sh(big("picture", 500_000) + big("../home/conversation/log", 500_000))
    assert first.save() > 1_000_000
    assert first.save() is None

    for change in (
        "echo line >> ../home/conversation/log",
        "git add -A; git commit -qm P",
        "echo >> picture",
    ):
        first.sh(change)
        assert first.save() < 2000

    restored = next_one()
    assert restored.state() == first.state()
    assert restored.told["extras"] == ["home/conversation"]
    assert restored.sh("md5sum ../home/conversation/log") == first.sh(
        "md5sum ../home/conversation/log"
    )


def test_what_is_too_large_is_named_and_the_rest_is_kept(first, next_one):
    junk = "mkdir -p web/modules/{1..40}; touch web/modules/{1..40}/{1..40}\n"
    first.sh(
        big("src/data/model.bin", LIMIT + 1) + junk + "echo x | tee src/data/load.py web/app.js"
    )
    first.sh("git init -q vendored; touch vendored/file")
    first.save()

    assert sorted(first.header["left_out"]) == ["src/data/model.bin", "vendored/", "web/modules/"]
    assert set(next_one().files()) == {*FILES, "src/data/load.py", "web/app.js"}


def test_commits_after_one_that_is_too_large_are_kept_as_edits(first, next_one):
    first.sh("echo 1 > b.txt; git commit -qam Small")
    first.sh(big("model.bin", LIMIT + 1) + "git add -A; git commit -qm Large")
    first.sh("echo 2 > src/c.txt; git commit -qam Later")
    first.save()

    restored = next_one()

    commits, file = first.header["left_out"]
    assert (commits.startswith("the commits "), file) == (True, "model.bin")
    assert restored.sh("git log -1 --format=%s; git status --porcelain") == "Small\n M src/c.txt\n"


def test_a_readers_commits_are_kept_as_edits(first, next_one):
    first.sh("echo 1 > b.txt; git commit -qam Scratch")
    first.save(keeps_commits=False)

    restored = next_one(history="moved")

    assert (restored.files(), restored.sh("git rev-parse HEAD")) == (
        first.files(),
        f"{first.start}\n",
    )


def test_edits_are_carried_over_to_a_base_that_has_moved(origin, first, next_one):
    first.sh("echo last >> a.txt; echo new > new.txt")
    first.save()
    origin.commit({"a.txt": "first\n" + FILES["a.txt"], "b.txt": "theirs\n"})

    restored = next_one(history="moved")

    assert restored.sh("git status --porcelain") == " M a.txt\n?? new.txt\n"
    assert restored.sh("uniq a.txt; cat b.txt") == "first\na\nlast\ntheirs\n"
    assert not restored.told["has_a_patch"]


def test_edits_that_no_longer_apply_are_set_aside(origin, first, next_one):
    first.sh("echo ours > b.txt; echo new > new.txt")
    first.save()
    origin.commit({"b.txt": "theirs\n"})

    restored = next_one(history="moved")

    assert restored.told["has_a_patch"]
    assert restored.sh("git status --porcelain") == "?? new.txt\n"
    assert "+ours" in (restored.root / EXTRAS[1]).read_text()


def test_edits_that_were_committed_after_the_snapshot_are_not_applied_again(
    origin, first, next_one
):
    first.sh("echo a >> a.txt; echo code > code.py; rm b.txt; echo draft > draft")
    first.save()
    (origin.path / "b.txt").unlink()
    origin.commit({"a.txt": FILES["a.txt"] + "a\n", "code.py": "code\n"})

    restored = next_one(history="moved")

    assert (restored.files(), restored.told["has_a_patch"]) == (first.files(), False)


def test_stashes_and_other_branches_outlast_a_move_of_the_base(origin, first, next_one):
    first.sh("git switch -qc side; git commit -q --allow-empty -m Side; git switch -q work")
    first.sh("echo stashed > new.txt; git stash -qu")
    first.save()
    origin.commit({"b.txt": "theirs\n"})

    restored = next_one(history="moved")

    looking = "git stash pop >&2; cat new.txt b.txt; git log -1 --format=%s side"
    assert restored.sh(looking) == "stashed\ntheirs\nSide\n"


def test_after_a_purge_the_other_files_come_back_and_the_secret_does_not(tmp_path, origin):
    origin.commit({"settings": "setting\n" * 50 + "hunter2\n", "open": "hunter2\n"})
    first = Workspace(tmp_path / "first", origin)
    first.sh("echo 1 >> a.txt; git rm -q src/c.txt; git commit -qam Unsaved")
    first.sh("echo mine | tee -a settings open > new.txt; rm b.txt")
    first.save()
    origin.write({"settings": "setting\n" * 50, "open": ""})
    origin.git("commit", "--quiet", "--all", "--amend", "--no-edit")

    restored = Workspace(tmp_path / "next", origin)
    told = restored.restore(first, history="rewritten")

    assert sorted(told["lost"]) == ["open", "settings"]
    kept = {name: file for name, file in first.files().items() if name not in told["lost"]}
    assert {
        name: file for name, file in restored.files().items() if name not in told["lost"]
    } == kept
    everything = "git cat-file --batch-all-objects --batch; find .. -type f -exec cat {} +"
    assert "hunter2" not in restored.sh(everything)


def test_a_file_that_git_refuses_is_named_and_the_rest_is_kept(first, next_one):
    first.sh(
        "echo '*.ps1 working-tree-encoding=UTF-16' > .gitattributes; echo hi | tee x.ps1 b.txt"
    )
    first.sh("git init -q lib; git -C lib commit -q --allow-empty -m One; git add lib 2>/dev/null")
    first.save()

    assert sorted(first.header["left_out"]) == ["lib", "x.ps1"]
    assert next_one().sh("cat b.txt") == "hi\n"


def test_generated_files_do_not_push_out_the_agents_own(first, next_one):
    first.sh("mkdir src/g{a,b,c}; touch src/g{a,b,c}/{1..700}; echo x | tee src/c.txt src/new.py")
    first.save()

    assert len(first.header["left_out"]) == 2
    assert next_one().sh("cat src/c.txt src/new.py") == "x\nx\n"


def test_a_folder_that_was_moved_and_left_a_link_stays_staged(first, next_one):
    first.sh("git mv src lib; ln -s lib src; git add -A")
    first.save()

    assert next_one().sh("git status --porcelain") == first.sh("git status --porcelain")


def test_a_damaged_pack_changes_nothing(first, next_one):
    first.sh("echo ours > b.txt")
    first.save()
    first.packs[0] = first.packs[0][:-30]

    restored = next_one()

    assert (restored.told, restored.sh("git status --porcelain")) == (restore.DAMAGED, "")


@pytest.mark.parametrize("content", ["", "junk"])
def test_a_merge_head_that_names_no_commit_loses_no_work(first, next_one, content):
    first.sh(f"printf '{content}' > .git/MERGE_HEAD; echo new >> a.txt")
    first.save()

    assert next_one().files() == first.files()


def test_a_file_whose_name_git_will_not_take_is_named_as_left_out(first, next_one):
    first.sh("mkdir .GIT; echo new | tee .GIT/a >> a.txt")
    first.save()

    assert first.header["left_out"] == [".GIT/a"]
    assert next_one().files()["a.txt"] == first.files()["a.txt"]


def test_a_large_file_in_a_very_deep_folder_is_left_out_like_any_other():
    sizes = {"d/" * 1500 + "big": LIMIT + 1, "a.txt": 1}

    assert save.select_within_limit(sizes, set(), LIMIT) == (["a.txt"], ["d/" * 101])


@pytest.mark.parametrize(
    ("status", "why"), [(None, "in 120 seconds"), (0, "larger than the limit")]
)
def test_a_save_that_is_too_slow_or_too_large_says_so(monkeypatch, status, why):
    def run(command):
        command.stdout(b"x" * 11)
        return status

    monkeypatch.setattr(client, "MAX_PACK_BYTES", 10)
    request = save.SaveSnapshotRequest("", "", [], True, [], [], LIMIT, "", "")
    with pytest.raises(InputError, match=why):
        client.save_snapshot(SimpleNamespace(run=run), request, lambda: None)
