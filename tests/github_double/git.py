"""A bare repository on the server, and the commits that GitHub makes in it."""

import re
import subprocess
import tempfile

ENVIRON = {
    "PATH": "/usr/bin:/bin",
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "GitHub"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "noreply@example.com"),
}
UPDATE_HOOK = """#!/bin/sh
case " $PROTECTED " in *" $1 "*)
    echo "error: GH006: Protected branch update failed for $1." >&2; exit 1
esac
[ -n "$NO_WORKFLOWS" ] || exit 0
# Without the permission, each workflow must be on some branch already, with the same content.
known=$(git for-each-ref --format='%(objectname)' refs/heads |
    xargs -I{} git ls-tree -r {} .github/workflows/)
new=$(git ls-tree -r "$3" .github/workflows/ 2>/dev/null | grep -vxF "$known" |
    head -n 1 | cut -f 2)
if [ -n "$new" ]; then
    echo "refusing to allow an OAuth App to create or update workflow \\`$new\\`" \\
        "without \\`workflow\\` scope" >&2
    exit 1
fi
"""


class Bare:
    def __init__(self, path, writers=()):
        self.path, self.writers = path, set(writers)
        (path / "hooks").mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--template=", "--initial-branch=trunk")
        with (path / "config").open("a") as config:
            config.write("[receive]\nhideRefs = refs/pull\nautogc = false\n[gc]\nauto = 0\n")
            config.write("[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n")
        (path / "hooks/update").write_text(UPDATE_HOOK)
        (path / "hooks/update").chmod(0o755)

    def attempt(self, *words, within=None):
        """Its output, or None if it failed."""
        done = self._run(words, within)
        return None if done.returncode else done.stdout.strip()

    def git(self, *words):
        done = self._run(words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def branches(self):
        listed = self.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    def take_branches(self, path, default):
        self.git("fetch", "--quiet", path, "+refs/heads/*:refs/heads/*")
        self.git("symbolic-ref", "HEAD", f"refs/heads/{default}")

    def has(self, commit):
        return self.attempt("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def contains(self, tip, commit):
        return self.attempt("merge-base", "--is-ancestor", commit, tip) is not None

    def merged_tree(self, base, head):
        return self.attempt("merge-tree", "--write-tree", base, head)

    def merged(self, base, head, method, message):
        """What the base would become, or None for a conflict."""
        if method == "rebase":
            return self._rebased(base, head)
        parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
        tree = self.merged_tree(base, head)
        return tree and self.git("commit-tree", tree, *parents, "-m", message)

    def diff(self, base, head):
        return self.git("diff", f"{base}...{head}")

    def lines_in_diff(self, base, head, path):
        """The new version's lines that a pull request shows."""
        diff = self.git("diff", "--unified=3", f"{base}...{head}", "--", f":(literal){path}")
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff)
        return {int(start) + n for start, size in hunks for n in range(int(size or 1))}

    def line(self, commit, path, number):
        text = self._run(["show", f"{commit}:{path}"]).stdout
        return text.splitlines()[number - 1 : number]

    def serve(self, variables, body):
        """Git's own server, as CGI: a status, headers and a body."""
        environ = ENVIRON | variables | {"GIT_HTTP_EXPORT_ALL": "1"}
        environ |= {"GIT_PROJECT_ROOT": str(self.path), "CONTENT_LENGTH": str(len(body))}
        done = subprocess.run(["git", "http-backend"], env=environ, input=body, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, content

    def _rebased(self, base, head):
        with tempfile.TemporaryDirectory(dir=self.path.parent) as tree:
            self.git("worktree", "add", "--quiet", "--detach", tree, head)
            worked = self.attempt("rebase", "--force-rebase", base, within=tree) is not None
            tip = self.attempt("rev-parse", "HEAD", within=tree)
        self.git("worktree", "prune")
        return tip if worked else None

    def _run(self, words, within=None):
        command = ["git", "-C", within or self.path, *words]
        return subprocess.run(
            command, env=ENVIRON, capture_output=True, text=True, errors="replace"
        )
