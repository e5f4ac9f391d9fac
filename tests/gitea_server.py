"""A real Gitea of the tests' own, on loopback, and what its people do there."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx

from tests.hosts import MAINTAINER, OWNER, STRANGER
from tests.programs import program, require
from tests.repository import Repository
from tests.server_process import free_port
from tests.world import wait_until

GITEA = Path(__file__).parent.parent / ".tools/conda/bin/gitea"
SCOPES = ("write:repository", "write:issue", "read:organization", "read:user")
PAGE = 5  # the most that one reply lists, so that every test of a list is one of paging
_PASSWORD = "only-for-tests"
_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = {page}
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
BATCH_LENGTH = 1
[repository]
DISABLE_MIGRATIONS = true
[git.config]
core.fsync = none
gc.auto = 0
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
"""
_REVIEWS = {"approved": "APPROVED", "changes_requested": "REQUEST_CHANGES", "commented": "COMMENT"}
_STATUSES = {"pending": "pending", "passed": "success", "failed": "failure"}
_EVENTS = (
    *("create", "delete", "fork", "push", "issues", "pull_request", "wiki", "repository"),
    *("release", "package", "status", "workflow_run", "workflow_job"),
)


@contextmanager
def gitea_server():
    require(GITEA.exists(), "Gitea, from `make tools` with micromamba")
    program("git")
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    # In /tmp, since that user may be unable to enter the checkout, or TMPDIR.
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp") as made:
        folder, port = Path(made), free_port()
        shutil.copy(GITEA, folder)
        settings = _SETTINGS.format(user=user.pw_name, folder=folder, port=port, page=PAGE)
        (folder / "app.ini").write_text(settings)
        argv = [program("setpriv"), "--pdeathsig=KILL"]
        if os.geteuid() == 0:  # which Gitea refuses to be
            argv += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
            for path in (folder, *folder.iterdir()):
                os.chown(path, user.pw_uid, user.pw_gid)
        argv += [folder / "gitea", f"--config={folder}/app.ini"]
        environ = {"PATH": "/usr/bin:/bin", "HOME": made, "TMPDIR": made, "USER": user.pw_name}
        environ["GOGC"] = "400"  # each push starts Gitea three more times, as git's hooks
        url = f"http://127.0.0.1:{port}"
        with (
            (folder / "log").open("wb") as log,
            httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60) as client,
        ):
            how = {"env": environ, "cwd": folder, "stdout": log, "stderr": log}
            root = ["--username=root", f"--password={_PASSWORD}", "--email=root@example.com"]
            for words in (["migrate"], ["admin", "user", "create", "--admin", *root]):
                done = subprocess.run([*argv, *words], **how)
                assert done.returncode == 0, (folder / "log").read_text()
            with subprocess.Popen([*argv, "web"], start_new_session=True, **how) as web:
                try:
                    wait_until(lambda: web.poll() is not None or _answers(client), "Gitea")
                    assert web.poll() is None, (folder / "log").read_text()
                    yield Gitea(url, client)
                finally:
                    wait_until(lambda: not _kill_session(web.pid), "the end of Gitea")


def _kill_session(leader):
    """Was any alive? Each git has a process group of its own, and may be writing in the folder."""
    found = False
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            state, _, _, session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if int(session) == leader and state != b"Z":
                os.kill(int(path.parent.name), signal.SIGKILL)
                found = True
    return found


def _answers(client):
    with suppress(httpx.TransportError):
        return client.get("version").is_success


class Gitea:
    def __init__(self, url, client):
        self.url, self._client, self._numbers = url, client, itertools.count(1)
        self._tokens = {}
        for user in (OWNER, MAINTAINER, STRANGER):
            self.add_user(user)

    def add_user(self, user):
        person = {"username": user, "email": f"{user}@example.com", "password": _PASSWORD}
        self.call("root", "POST", "admin/users", **person, must_change_password=False)

    def send(self, user, method, path, /, **body):
        return self._client.request(method, path, json=body or None, auth=(user, _PASSWORD))

    def call(self, user, method, path, /, **body):
        reply = self.send(user, method, path, **body)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def upload(self, user, path, content):
        files = {"attachment": ("shot.png", content)}
        self._client.post(path, files=files, auth=(user, _PASSWORD)).raise_for_status()

    def token(self, user, scopes=SCOPES):
        name = f"token{next(self._numbers)}"
        made = self.call(user, "POST", f"users/{user}/tokens", name=name, scopes=scopes)
        self._tokens[made["sha1"]] = (user, made["id"])
        return made["sha1"]

    def revoke(self, token):
        user, id = self._tokens.pop(token)
        self.call(user, "DELETE", f"users/{user}/tokens/{id}")

    def site(self, *, in_organisation=False):
        path = "user/repos"
        if in_organisation:
            name = f"firm{next(self._numbers)}"
            self.call(OWNER, "POST", "orgs", username=name)
            path = f"orgs/{name}/repos"
        made = self.call(OWNER, "POST", path, name=f"shop{next(self._numbers)}")
        site = GiteaSite(self, made["full_name"], self.token(OWNER))
        site.set_access(MAINTAINER, True)
        return site


class GiteaSite:
    """A `tests.hosts.Site`."""

    kind = "gitea"

    def __init__(self, server, name, token):
        self.server, self.name, self.url = server, name, f"{server.url}/{name}"
        self.environ = {"GITEA_URL": server.url, "GITEA_TOKEN": token}

    def call(self, user, method, path="", /, **body):
        return self.server.call(user, method, f"repos/{self.name}/{path}".rstrip("/"), **body)

    def _all(self, path, name=None):
        rows, start = [], f"repos/{name or self.name}/{path}{'&' if '?' in path else '?'}"
        for page in itertools.count(1):
            found = self.server.call(OWNER, "GET", f"{start}limit={PAGE}&page={page}") or []
            rows += found
            if len(found) < PAGE:
                break
        return rows

    def _remote(self, user, name=None):
        return f"{self.server.url}/{name or self.name}.git".replace("//", f"//{user}:{_PASSWORD}@")

    def fill(self, repository, default="trunk"):
        # The first branch to arrive becomes the default, some time after its push.
        repository.git("push", "--quiet", self._remote(OWNER), default)
        wait_until(lambda: not self.call(OWNER, "GET")["empty"], "the first push")
        if repository.branches() != [default]:
            repository.git("push", "--quiet", "--all", self._remote(OWNER))
        if self.call(OWNER, "GET")["default_branch"] != default:
            self.call(OWNER, "PATCH", default_branch=default)

    def clone(self, folder, user=MAINTAINER, name=None):
        default = self.call(OWNER, "GET")["default_branch"]
        made = Repository(folder, branch=default)
        made.git("remote", "add", "--fetch", "origin", self._remote(user, name))
        made.git("checkout", "--quiet", default)
        return made

    def fork(self, user, shared=True):
        name = self.server.call(user, "POST", f"repos/{self.name}/forks", organization=None)
        path = f"repos/{name['full_name']}/collaborators/{OWNER}"
        if shared:
            self.server.call(user, "PUT", path, permission="write")
        return name["full_name"]

    def branches(self, name=None):
        return {row["name"]: row["commit"]["id"] for row in self._all("branches", name)}

    def rename(self):
        self.name = self.call(OWNER, "PATCH", name=f"{self.name.split('/')[1]}-new")["full_name"]
        self.url = f"{self.server.url}/{self.name}"

    def rename_branch(self, old, new):
        self.call(OWNER, "PATCH", f"branches/{old}", name=new)

    def open_issue(self, title, body="", user=STRANGER):
        return self.call(user, "POST", "issues", title=title, body=body)["number"]

    def edit_issue(self, number, body, user=STRANGER):
        self.call(user, "PATCH", f"issues/{number}", body=body)

    def label(self, number, label="openflows", user=MAINTAINER):
        if label not in [row["name"] for row in self._all("labels")]:
            self.call(OWNER, "POST", "labels", name=label, color="#cccccc")
        self.call(user, "POST", f"issues/{number}/labels", labels=[label])

    def unlabel(self, number, label="openflows"):
        for row in self.call(OWNER, "GET", f"issues/{number}/labels"):
            if row["name"] == label:
                self.call(OWNER, "DELETE", f"issues/{number}/labels/{row['id']}")

    def set_access(self, user, write):
        if write:
            self.call(OWNER, "PUT", f"collaborators/{user}", permission="write")
        else:
            self.call(OWNER, "DELETE", f"collaborators/{user}")

    def close(self, number):
        self.call(OWNER, "PATCH", f"issues/{number}", state="closed")

    def is_open(self, number):
        return self.call(OWNER, "GET", f"issues/{number}")["state"] == "open"

    def comment(self, number, body, user=MAINTAINER):
        return self.call(user, "POST", f"issues/{number}/comments", body=body)["id"]

    def attach(self, number, content, comment=0, user=STRANGER):
        holder = f"comments/{comment}" if comment else number
        self.server.upload(user, f"repos/{self.name}/issues/{holder}/assets", content)

    def block(self, number, by):
        owner, repo = self.name.split("/")
        self.call(OWNER, "POST", f"issues/{number}/dependencies", owner=owner, repo=repo, index=by)

    def delete_comment(self, id):
        self.call(OWNER, "DELETE", f"issues/comments/{id}")

    def comments(self, number):
        return [
            {"id": row["id"], "author": row["user"]["login"], "body": row["body"]}
            for row in self.call(OWNER, "GET", f"issues/{number}/comments")
        ]

    def open_pull(self, branch, title, user=STRANGER, branch_in=None, base="trunk"):
        head = branch if branch_in in (None, self.name) else f"{branch_in.split('/')[0]}:{branch}"
        return self.call(user, "POST", "pulls", head=head, base=base, title=title)["number"]

    def allow_edits(self, number, user=STRANGER):
        self.call(user, "PATCH", f"pulls/{number}", allow_maintainer_edit=True)

    def pulls_in_fork(self, name):
        return [
            {"base": row["base"]["ref"], "branch": row["head"]["label"]}
            | {"editable": row["allow_maintainer_edit"]}
            for row in self._all("pulls?state=all", name)
        ]

    def pulls(self):
        return [
            {key: row[key] for key in ("number", "title", "body", "merged")}
            | {"open": row["state"] == "open", "head": row["head"]["sha"]}
            for row in sorted(self._all("pulls?state=all"), key=lambda row: row["number"])
        ]

    def review(self, number, state, body="", notes=(), user=MAINTAINER):
        made = self.call(
            user,
            "POST",
            f"pulls/{number}/reviews",
            event=_REVIEWS.get(state, "REQUEST_CHANGES"),
            body=body or ("" if state == "approved" or notes else "."),  # it insists on words
            commit_id=self.call(OWNER, "GET", f"pulls/{number}")["head"]["sha"],
            comments=[{"path": path, "new_position": n, "body": text} for path, n, text in notes],
        )
        if state == "dismissed":
            self.dismiss(number, made["id"])
        return made["id"]

    def dismiss(self, number, review):
        self.call(OWNER, "POST", f"pulls/{number}/reviews/{review}/dismissals", message=".")

    def reply(self, number, review, path, line, body, user=MAINTAINER):
        """Under an inline comment. Only the web page can do that."""
        page = f"/{self.name}/pulls/{number}"
        with httpx.Client(base_url=self.server.url, trust_env=False, follow_redirects=True) as web:

            def post(url, **fields):
                web.post(
                    url, data=fields | {"_csrf": web.cookies.get("_csrf", "")}
                ).raise_for_status()

            web.get("/user/login")
            post("/user/login", user_name=user, password=_PASSWORD)
            web.get(page)
            where = {"origin": "timeline", "side": "proposed", "line": line, "path": path}
            post(
                f"{page}/files/reviews/comments",
                content=body,
                reply=review,
                single_review="true",
                **where,
            )

    def reviews(self, number):
        states = {theirs: ours for ours, theirs in _REVIEWS.items()}
        path = f"pulls/{number}/reviews"
        return [
            {
                "author": row["user"]["login"],
                "state": "dismissed" if row["dismissed"] else states[row["state"]],
                "body": row["body"],
                "commit": row["commit_id"],
                "notes": sorted(
                    (note["path"], note["position"], note["body"])
                    for note in self.call(OWNER, "GET", f"{path}/{row['id']}/comments")
                ),
            }
            for row in self._all(path)
            if row["state"] in states
        ]

    def report(self, commit, name, outcome, log=""):
        status = {"context": name, "state": _STATUSES[outcome], "description": log}
        self.call(OWNER, "POST", f"statuses/{commit}", **status)

    def fail_once(self, commit, name, log="The connection was reset."):
        self.report(commit, name, "failed", log)

    def rerun(self, commit, name):
        self.report(commit, name, "passed")

    def statuses(self, commit):
        outcomes = {theirs: ours for ours, theirs in _STATUSES.items()}
        rows = sorted(self._all(f"statuses/{commit}?sort=leastindex"), key=lambda row: row["id"])
        return {row["context"]: outcomes[row["status"]] for row in rows}

    def protect(
        self, branch="trunk", *, checks=(), approvals=0, up_to_date=False, dismiss_stale=False
    ):
        earlier = f"repos/{self.name}/branch_protections/{quote(branch, '')}"
        self.server.send(OWNER, "DELETE", earlier)
        self.call(
            OWNER,
            "POST",
            "branch_protections",
            rule_name=branch,
            enable_status_check=bool(checks),
            status_check_contexts=list(checks),
            required_approvals=approvals,
            block_on_outdated_branch=up_to_date,
            dismiss_stale_approvals=dismiss_stale,
        )

    def merge(self, number, method="squash"):
        def answered():
            path = f"repos/{self.name}/pulls/{number}/merge"
            reply = self.server.send(MAINTAINER, "POST", path, Do=method)
            assert reply.is_success or "try again later" in reply.text, reply.text
            return reply.is_success

        wait_until(answered, "the merge")

    def revoke(self):
        """The product's token, which is this site's alone."""
        self.server.revoke(self.environ["GITEA_TOKEN"])

    def add_webhook(self, url, secret):
        config = {"url": url, "secret": secret, "content_type": "json"}
        self.call(OWNER, "POST", "hooks", type="gitea", active=True, config=config, events=_EVENTS)
