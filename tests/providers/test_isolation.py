"""What a command in a clone can see and do."""

import os
from pathlib import Path

import pytest

from harness.base.errors import NeedsOperatorError
from harness.config.repo_config import RepoConfig
from harness.sandbox.protocol import REPO, OutputBuffer, SandboxCommand
from tests.programs import require
from tests.repository import Repository
from tests.sandboxes import on_this_host, only
from tests.unit.harness.gateway.servers import web_server

FILES = {"rates.py": "committed\n", "api/app.py": "committed\n"}
FETCH = "python3 -c 'import urllib.request as u; print(u.urlopen(\"{}\").read().decode())'"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "code/repo", FILES)


@pytest.fixture
def clone(repo, sandbox):
    with sandbox.clone(repo) as opened:
        yield opened


def run(clone, script, *words, status=0, **options):
    said = OutputBuffer()
    argv = ["sh", "-ec", script, "sh", *map(str, words)]
    assert clone.run(SandboxCommand(argv, stdout=said, timeout=60, **options)) == status, said.text
    return said.text


def visible(clone, *paths):
    return run(clone, 'for p; do [ ! -e "$p" ] || echo "$p"; done', *paths).splitlines()


def toolchain(folder):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/greet").write_text("#!/bin/sh\necho hello\n")
    (folder / "bin/greet").chmod(0o777)
    return folder


def test_there_is_no_network(clone):
    with web_server() as server:
        said = run(clone, FETCH.format(f"http://127.0.0.1:{server.port}/"), status=1)
    assert ("Connection refused" in said, server.seen) == (True, [])
    assert run(clone, "readlink /proc/self/ns/net") != f"{Path('/proc/self/ns/net').readlink()}\n"


def test_the_hosts_files_and_processes_are_out_of_sight(clone, home, tmp_path):
    (tmp_path / "diary").write_text("private")
    hidden = (tmp_path / "diary", home.home, __file__, "/var/run/docker.sock")

    assert visible(clone, *hidden, "rates.py") == ["rates.py"]
    assert run(clone, "set -- /proc/[0-9]*; echo $#") == "2\n"  # the sandbox's init, and this
    assert run(clone, "uname -n") == "openflows\n"


@only("bubblewrap", "coder")
def test_the_machines_own_software_and_settings_are_out_of_sight(clone):
    assert visible(clone, "/etc/shadow", "/etc/resolv.conf", "/sys") == []
    assert run(clone, "ls -A /usr/local") == ""


@only("bubblewrap")
def test_the_platforms_own_scripts_see_less_of_etc_than_other_commands(clone):
    listed = OutputBuffer()
    clone.run_script("ls /etc", stdout=listed)

    usual = set(run(clone, "ls /etc").split())
    assert {"ld.so.cache", "passwd"} <= set(listed.text.split()) < usual


def test_nothing_of_the_workers_environment_is_inherited(repo, sandbox, monkeypatch):
    monkeypatch.setenv("WORKERS_OWN", "private")
    with sandbox.replace(WORKERS_OWN="private").clone(repo) as clone:
        said = run(clone, "env", env={"ASKED": "a b=c"})
        assert run(clone, "grep -ls -e private -e CODER /proc/*/environ || true") == ""

    found = dict(line.split("=", 1) for line in said.splitlines())
    assert (found["ASKED"], found["HOME"]) == ("a b=c", "/workspace/home")
    assert found.keys() == {"ASKED", "PATH", "HOME", "USER", "SHELL", "LANG", "PWD", "DO_NOT_TRACK"}


def test_commits_have_the_roles_identity_and_stay_on_its_branch(clone, repo):
    said = run(clone, "git commit -q --allow-empty -m Mine; git log -1 --format='%an %ce %D'")

    assert said == "OpenFlows FORGE forge@openflows.invalid HEAD -> openflows/t-1\n"
    assert (repo.branches(), repo.subjects()) == (["trunk"], ["Start"])


def test_a_command_is_not_root_and_has_no_capabilities(clone):
    status = dict(line.split(":", 1) for line in run(clone, "cat /proc/self/status").splitlines())

    assert run(clone, "id -un") == "agent\n"
    assert "0" not in (status["Uid"] + status["Gid"] + status["Groups"]).split()
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert status["NoNewPrivs"].strip() == "1"


def test_only_the_workspaces_own_folders_keep_what_is_written(clone):
    folders = (REPO, "/workspace/home", "/workspace/out")
    fixed = ("/", "/usr", "/etc", "/workspace", "/workspace/objects", "/opt/openflows/bin")

    run(clone, 'for p; do touch "$p/new" 2>/dev/null || true; done', *folders, *fixed, "/tmp")

    written = visible(clone, *(f"{folder}/new" for folder in (*folders, *fixed, "/tmp")))
    assert written == [f"{folder}/new" for folder in folders]


def test_a_read_only_repository_cannot_be_changed_even_through_its_origin(clone, repo):
    for path in "rates.py", ".git/config", repo.path / "rates.py":
        assert "Read-only" in run(clone, 'touch "$1"', path, status=1, read_only=True)
    assert run(clone, "touch ~/notes; git status --short", read_only=True) == ""


def test_a_mount_is_read_only_and_on_the_path_even_under_a_private_parent(repo, sandbox, tmp_path):
    tools = toolchain(tmp_path / "private/tools")
    (tools.parent / "diary").write_text("private")
    tools.parent.chmod(0o700)
    with sandbox.clone(repo, [tools]) as clone:
        assert run(clone, 'greet; ls "$1"', tools.parent) == "hello\ntools\n"
        assert "Read-only" in run(clone, 'touch "$1"', tools / "bin/greet", status=1)


def test_a_strict_umask_changes_nothing(repo, sandbox, tmp_path):
    tools = toolchain(tmp_path / "tools")
    os.umask(0o077)
    with sandbox.clone(repo, [tools]) as clone:
        assert run(clone, "greet; cat rates.py; umask") == "hello\ncommitted\n0022\n"
        assert (
            clone.set_up(RepoConfig(setup="test -x /opt/openflows/bin/openflows-harness")) is None
        )


@pytest.mark.parametrize("mounts", [["real"], ["link"], ["outer", "outer/link"]], ids=str)
@on_this_host
def test_a_mount_that_covers_the_state_folder_does_not_expose_it(repo, sandbox, tmp_path, mounts):
    real = toolchain(tmp_path / "real")
    (real / "state").mkdir()  # open to all, so that only the sandbox can be hiding it
    (tmp_path / "outer").mkdir()
    for link in "link", "outer/link":
        (tmp_path / link).symlink_to(real)
    sandbox = sandbox.replace(OPENFLOWS_HOME=str(real / "state"))

    with sandbox.clone(repo, [tmp_path / mount for mount in mounts]) as clone:
        assert run(clone, 'greet; ls -A "$1/state"', tmp_path / mounts[-1]) == "hello\n"
        assert visible(clone, real / "state/mirrors") == []


@only("bubblewrap")
def test_a_link_among_the_systems_files_can_be_mounted(repo, sandbox):
    require(Path("/usr/bin/sh").is_symlink(), "/usr/bin/sh to be a link")
    with sandbox.clone(repo, ["/usr/bin/sh", "/bin/ls"]) as clone:
        assert run(clone, "ls api") == "app.py\n"


@pytest.mark.parametrize(
    ("mount", "reason"), [("absent", "does not exist"), ("state/mirrors", "in the state folder")]
)
@on_this_host
def test_a_mount_that_cannot_be_shown_is_named(repo, sandbox, tmp_path, mount, reason):
    with pytest.raises(NeedsOperatorError, match=f"{mount}, which .*{reason}"):
        sandbox.clone(repo, [tmp_path / mount]).__enter__()


@pytest.mark.parametrize(
    "mounts",
    [
        [],
        ["code"],
        ["code/repo"],
        ["code/repo/.venv"],
        ["code", "code/repo/.venv"],
        ["code/repo/api/.venv"],
    ],
    ids=str,
)
@on_this_host
def test_the_origin_leads_into_the_workspace_and_hides_the_checkout(
    repo, sandbox, tmp_path, mounts
):
    repo.write(dict.fromkeys([*FILES, ".env", "api/.env"], "the person's own\n"))
    for folder in ".venv", "api/.venv":
        toolchain(repo.path / folder)

    with sandbox.clone(repo, [tmp_path / mount for mount in mounts]) as clone:
        run(clone, "echo edited > rates.py")
        assert run(clone, 'cd "$1"; cat rates.py api/app.py', repo.path) == "edited\ncommitted\n"
        assert visible(clone, *(repo.path / name for name in (".env", "api/.env", ".git"))) == []
        if any(mount.endswith(".venv") for mount in mounts):
            assert run(clone, "greet") == "hello\n"


@on_this_host
def test_the_checkout_is_hidden_under_a_mount_that_is_a_link_too(repo, sandbox, tmp_path):
    repo.write(dict.fromkeys(["rates.py", ".env"], "the person's own\n"))
    link = tmp_path / "link"
    link.symlink_to(repo.path.parent)

    with sandbox.clone(repo, [link]) as clone:
        assert run(clone, 'cat "$1"', link / "repo/rates.py") == "committed\n"
        assert visible(clone, link / "repo/.env") == []


@pytest.fixture
def index():
    # Not 127.0.0.1: in a sandbox, that is the sandbox itself.
    with web_server("127.0.0.2") as server:
        server.name = f"127.0.0.2:{server.port}"
        server.setup = RepoConfig(setup=FETCH.format(f"http://{server.name}/") + " > fetched")
        yield server


@pytest.mark.parametrize("place", ["plain", "Zoë's côté = 1", "/".join(["long" * 50] * 5)], ids=len)
def test_setup_reaches_a_listed_host_wherever_things_are(sandbox, tmp_path, index, place):
    repo = Repository(tmp_path / place / "repo", {"dé jà.txt": "vu\n"})
    sandbox = sandbox.replace(OPENFLOWS_HOME=str(tmp_path / place / "state"))
    tools = toolchain(tmp_path / place / "tools")

    with sandbox.clone(repo, [tools], [index.name]) as clone:
        assert clone.set_up(index.setup) is None
        assert run(clone, 'cat fetched "$1"', repo.path / "dé jà.txt") == "hello\nvu\n"
        assert "Connection refused" in run(clone, index.setup.setup, status=1)
        said = OutputBuffer()
        assert (clone.run(SandboxCommand([f"{tools}/bin/greet"], stdout=said)), said.text) == (
            0,
            "hello\n",
        )


def test_setup_names_the_host_that_was_refused(clone, index):
    failure = clone.set_up(index.setup)

    assert (failure.refused, index.seen) == ((index.name,), [])
    assert f"It asked for {index.name}, which `workspace.egress` does not list." in str(failure)
    assert type(failure.to_error()) is NeedsOperatorError


def test_what_an_editable_install_leaves_is_not_committed(clone):
    assert not clone.set_up(RepoConfig(setup="mkdir -p a/a.egg-info && touch a/a.egg-info/x"))

    assert run(clone, "touch new.py; git add --all; git status --porcelain") == "A  new.py\n"
