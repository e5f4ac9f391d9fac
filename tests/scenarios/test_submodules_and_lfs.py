"""Tickets in a repository with a submodule and LFS files."""

import shutil

from tests.hosting.listener import listener
from tests.pointers import TRACKED, add_submodule, pin, pointer_to, update_submodules, use_lfs
from tests.repository import Repository
from tests.scenarios.hosted.project import Project, on_gitea, on_github
from tests.world import Feature, contract, propose, put

WEEKS = Feature("weeks")
OLD_TEST = {
    "tests/test_whole.py": "def test_whole():\n"
    "    assert open('vendor/rate').read() + open('logo.bin').read() == 'ratelogo'\n"
}
PLAN = propose(
    contract(["weeks.py", WEEKS.test_file, "*.bin", "*.dat"], f"{WEEKS.test_file}::test_it")
)
SEES_ALL = "[ $(cat vendor/rate logo.bin) = ratelogo ]\n"
READS_LFS = "def answer():\n    return len(open('one.bin').read())\n"
BUILD = SEES_ALL + WEEKS.red + put({"one.bin": "1", "weeks.py": READS_LFS}) + "save Answer\n"
CRITIC = SEES_ALL + "[ $(cat one.bin) = 1 ]\n" + WEEKS.play["review"]


def prepare(world):
    use_lfs(world.repo, {"logo.bin": "logo", **OLD_TEST})
    add_submodule(world.repo, "vendor", Repository(world.root / "library", {"rate": "rate"}))


def refused(change, phrase):
    return f"""{change}
git commit --quiet --message Wrong
if h pr opened 2> ~/said; then exit 1; fi
grep '{phrase}' ~/said
git reset --quiet --hard HEAD^
"""


def test_an_lfs_file_arrives_as_an_object_or_is_refused(world):
    prepare(world)
    plain = (
        "git update-index --add --cacheinfo 100644,$(echo raw | git hash-object -w --stdin),a.bin"
    )
    build = (
        BUILD
        + refused(put({"a.bin": pointer_to(b"nowhere")}) + "git add a.bin", "does not exist: a.bin")
        + refused(plain, "committed as plain files: a.bin")
        + refused("git mv logo.bin logo.dat", "does not put them in LFS: logo.dat")
        + refused("truncate -s 65M a.bin; git add a.bin", "limit of 64 MiB: a.bin")
    )
    world.play("weeks", plan=PLAN, build=build + WEEKS.hand_over)

    assert world.run("weeks").states == ["merged"], world.log()
    assert world.repo.git("show", "trunk:one.bin") == pointer_to(b"1").strip()
    assert (world.repo.path / "one.bin").read_text() == "1"
    assert world.repo.git("status", "--porcelain") == ""


def test_unfinished_lfs_files_come_back_after_the_base_has_moved_its_submodule(world):
    prepare(world)
    first = BUILD + "echo side > side.bin; git add side.bin; git stash -q; echo edit > draft.bin\n"
    first += "h status set blocked --reason 'Go on?'"
    second = f"{SEES_ALL}git stash pop -q\n"
    second += "[ \"$(cat one.bin side.bin draft.bin | xargs)\" = '1side edit' ]\n"
    second += f"save Rest\n{WEEKS.hand_over}"
    world.play("weeks", plan=PLAN, build=f"if [ -e draft.bin ]; then\n{second}else\n{first}\nfi")
    assert world.run("weeks").states == ["blocked"]
    Repository.at(world.repo.path / "vendor").commit({"more": "more"})
    world.repo.commit({})
    shutil.rmtree(world.home / "mirrors")  # as on another host

    world.openflows("answer", "T-1", "Yes.")

    assert world.run().states == ["merged"], world.log()
    assert (world.repo.path / "draft.bin").read_text() == "edit\n"


def test_a_conflict_is_resolved_with_the_bases_newer_submodule_and_lfs_files(world):
    prepare(world)
    revise = "[ $(cat vendor/more more.bin) = moremore ]\n" + WEEKS.code() + WEEKS.hand_over
    world.play("weeks", revise=revise)
    world.run("weeks", merge=False)
    Repository.at(world.repo.path / "vendor").commit({"more": "more"})
    world.repo.commit({"more.bin": "more", "weeks.py": "OTHER = 2\n"})
    update_submodules(world.repo)
    pinned = world.repo.git("rev-parse", "trunk:vendor")

    world.openflows("approve", "T-1")
    world.run(merge=False)

    ticket = world.show()
    assert "revise" in world.steps()
    assert ticket["state"] == "approved", world.log()
    assert world.repo.git("rev-parse", f"{ticket['branch']}:vendor") == pinned


@on_gitea
def test_a_person_takes_over_unfinished_lfs_files_and_must_push_their_own(world, site):
    use_lfs(world.repo, {"logo.bin": "logo"})
    build = WEEKS.red + put({"one.bin": "1"}) + "h status set blocked --reason 'I cannot.'"
    world.play("weeks", plan=PLAN, build=build)
    project = Project(world, site)
    branch, clone = project.run("weeks").ticket["branch"], project.clone()
    clone.git("lfs", "install", "--local")
    here = f"--repo={clone.path}"

    assert project.openflows("checkout", "T-1", here).status == 0
    assert (clone.path / "one.bin").read_text() == "1"

    clone.commit({"weeks.py": READS_LFS, "mine.bin": "mine"})
    assert project.openflows("handback", "T-1", here).complains(2, "of mine.bin", "git lfs push")
    clone.git("lfs", "push", "origin", branch)
    assert project.openflows("handback", "T-1", here).status == 0
    assert project.run().states == ["merged"], world.log()


@on_gitea
def test_on_a_server_everyone_sees_the_whole_tree_and_the_object_is_uploaded(world, site, gitea):
    library, sibling = Repository(world.root / "library", {"rate": "rate"}), gitea.site()
    sibling.fill(library)
    use_lfs(world.repo, {"logo.bin": "logo", **OLD_TEST})
    pin(world.repo, "vendor", library.git("rev-parse", "HEAD"), f"../../{sibling.name}.git")
    world.configure(sentinel=world.actor)
    world.play("weeks", plan=PLAN, build=BUILD + WEEKS.hand_over, review=CRITIC)
    project = Project(world, site)

    assert project.run("weeks").states == ["merged"], world.log()

    clone = project.clone()
    clone.git("lfs", "install", "--local")
    clone.git("lfs", "pull")
    assert clone.git("show", "HEAD:one.bin") == pointer_to(b"1").strip()
    assert (clone.path / "one.bin").read_text() == "1"


@on_github
def test_no_branch_is_pushed_while_the_server_takes_no_lfs_objects(world, site):
    world.play("weeks", plan=PLAN, build=BUILD.removeprefix(SEES_ALL) + WEEKS.hand_over)
    with listener(507) as full:
        world.repo.commit({".gitattributes": TRACKED, ".lfsconfig": f"[lfs]\nurl = {full.url}/lfs"})
        world.configure(workspace={"fetch_hosts": [full.url.removeprefix("http://")]})

        ticket = Project(world, site).run("weeks").ticket

    assert (ticket["state"], list(site.branches())) == ("blocked", ["trunk"])
    assert "Git LFS files cannot be uploaded" in ticket["reason"]
    assert "status 507" in ticket["reason"]
