"""The scripts that check a tree out inside a workspace, with its submodules and LFS files.

They need no network and no git-lfs. The host's part comes as a read-only folder that holds only
what this tree names, and which every provider can carry.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.git.lfs import LfsStore, get_object_path
from harness.sandbox.protocol import OBJECTS, OUT, PYTHON, REPO
from harness.tickets.change import CONTRACT_FILE
from harness.workspaces.tree_contents import TreeContents

DELIVERY = "/opt/openflows-contents"
LFS_STORAGE = f"{OUT}/lfs"  # outside `.git`, so that a checkpoint can hold some of it
LFS_FILTER_SOURCE = Path(__file__).with_name("lfs_filter.py").read_text()
_LFS_FILTER = f"{REPO}/.git/lfs-filter.py"

# Every workspace has the filter, since a change may be the first to use LFS.
_FUNCTIONS = f"""
export LFS_FIRST_CHECKOUT=1
configure() {{
    >> "$1/config" printf '%s\\n' '[gc]' 'auto = 0' '[lfs]' 'storage = {LFS_STORAGE}' \\
        '[filter "lfs"]' 'required = true' \\
        'process = {PYTHON} -IS {_LFS_FILTER} {LFS_STORAGE}/objects'
}}
take_lfs_objects() {{
    [ ! -d {DELIVERY}/lfs ] || {{
        mkdir -p {LFS_STORAGE}
        tar -cC {DELIVERY}/lfs . | tar -xC {LFS_STORAGE} --skip-old-files --no-same-owner
    }}
}}
"""
# `setup` may install the project as editable, and few projects ignore what that leaves.
# It may also copy a hook into place, and expects the folder that every clone has.
CHECK_OUT = f"""{_FUNCTIONS}
git init --quiet --template= --initial-branch="$1" --object-format="$2" .
mkdir .git/info .git/hooks
echo {OBJECTS} > .git/objects/info/alternates
printf '%s\\n' /{CONTRACT_FILE} '*.egg-info/' > .git/info/exclude
printf '[user]\\nname = %s\\nemail = %s\\n' "$3" "$4" >> .git/config
configure .git
[ -z "$5" ] || printf %s "$5" > .git/shallow
printf %s "$6" > {_LFS_FILTER}
cat > .git/packed-refs
take_lfs_objects
git reset --quiet --hard
"""
# Each submodule is four arguments. Only the commit that its parent's index names is checked out,
# or `git add --all` would stage another.
FILL = f"""{_FUNCTIONS}
take_lfs_objects
export GIT_LITERAL_PATHSPECS=1
git() {{ command git -c core.hooksPath=/dev/null "$@"; }}
place() (
    [ -e "./$1.git" ] || exit 0
    cd "./$1"
    [ "$(git rev-parse --quiet --verify ":0:./$2")" = "$4" ] || exit 0
    folder=$(git rev-parse --absolute-git-dir)/modules/$3
    format=$(git rev-parse --show-object-format)
    mkdir -p "$folder" "./$2"
    if [ ! -e "./$2/.git" ]; then
        git init --quiet --template= --object-format="$format" --separate-git-dir="$folder" "./$2"
        git -C "./$2" config core.worktree "$PWD/$2"
        configure "$folder"
        git submodule --quiet init -- "$2" 2>/dev/null || true
        rm -f "$folder/index"
    elif [ "$(git -C "./$2" rev-parse HEAD)" = "$4" ]; then
        exit 0
    fi
    cp -f {DELIVERY}/"$4"/* "$folder/objects/pack"
    echo "$4" >> "$folder/shallow"
    git -C "./$2" checkout --quiet --force --detach "$4"
)
while [ $# -gt 0 ]; do
    place "$1" "$2" "$3" "$4"
    shift 4
done
"""
# git leaves a submodule's files behind when HEAD moves, and `git add --all` would stage them.
EMPTY_SUBMODULES = """
for path do
    [ ! -f "./$path/.git" ] || { rm -rf "./$path"; mkdir "./$path"; }
done
"""
REMOVE_DROPPED_SUBMODULES = """
for path do
    if [ -f "./$path/.git" ] && ! git rev-parse --quiet --verify ":0:./$path"; then
        rm -rf "./$path"
        git --literal-pathspecs ls-files -z -- "$path" | git checkout-index -qz --stdin || true
    fi
done
"""


def list_fill_arguments(contents: Sequence[TreeContents]) -> list[str]:
    submodules = (each for one in contents for each in one.submodules)
    return [word for s in submodules for word in (s.parent, s.path, s.name, s.commit)]


@contextmanager
def deliver(contents: Sequence[TreeContents], store: LfsStore) -> Iterator[dict[str, Path]]:
    """Yield the `tools` of a command that runs these scripts."""
    mirrors = {each.commit: each.mirror for one in contents for each in one.submodules}
    oids = {pointer.oid for one in contents for pointer in one.lfs_objects}
    if not (mirrors or oids):
        yield {}
        return
    store.folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        for commit, mirror in mirrors.items():
            Path(scratch, commit).mkdir()
            wanted = f"--shallow {commit}\n{commit}\n".encode()
            mirror.git("pack-objects", "-q", "--revs", f"{scratch}/{commit}/pack", stdin=wanted)
        for oid in oids:
            path = get_object_path(Path(scratch, "lfs"), oid)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(store.get_path(oid))
        for folder, _, _ in os.walk(scratch):
            Path(folder).chmod(0o755)  # a sandbox may run as another user
        yield {DELIVERY: Path(scratch)}
