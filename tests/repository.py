"""A git repository of a test's own."""

import subprocess
import sys
from pathlib import Path

# The test run's own Python has pytest, so sandboxes borrow it. Each has a `/usr` already.
PYTHON_MOUNTS = [folder for folder in (sys.prefix, sys.base_prefix) if folder != "/usr"]
PYTEST = (
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q -p no:cacheprovider "
    "-p no:unraisableexception --junitxml={report}"
)
CONFIG = f"[[checks]]\nname = 'tests'\nrun = '{PYTEST}'\nreport = 'junit'\n"
RATES = {
    "rates.py": "VAT = 20\n",
    "tests/test_rates.py": "import rates\n\n\ndef test_vat():\n    assert rates.VAT == 20\n",
    "openflows.toml": CONFIG,
}
# For where the runner is beside the point, and pytest's start would be most of the time.
QUICK_CONFIG = CONFIG.replace(PYTEST, "python3 -BS run_tests.py {report}")
QUICK = {
    "openflows.toml": QUICK_CONFIG,
    "run_tests.py": """\
import os, sys

cases = []
for file in sorted(os.listdir("tests")):
    module = __import__("tests." + file[:-3], fromlist=["*"])
    for name in [name for name in vars(module) if name.startswith("test")]:
        try:
            failure = getattr(module, name)() or ""
        except Exception as error:
            failure = f'<failure message="{type(error).__name__}"/>'
        cases.append(f'<testcase classname="{module.__name__}" name="{name}">{failure}</testcase>')
with open(sys.argv[1], "w") as report:
    report.write(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit(any("<failure" in case for case in cases))
""",
}


class Repository:
    def __init__(self, path, files=None, branch="trunk"):
        self.path = Path(path)
        self.path.mkdir(parents=True)
        self.git("init", "--quiet", f"--initial-branch={branch}")
        if files:
            self.commit(files, "Start")

    @classmethod
    def at(cls, path):
        """One that exists."""
        found = cls.__new__(cls)
        found.path = Path(path)
        return found

    def git(self, *words):
        identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com"]
        done = subprocess.run(
            ["git", *identity, "-C", self.path, *words],
            env={"PATH": "/usr/bin:/bin"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """A content of None deletes the file."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def subjects(self, branch="trunk"):
        return self.git("log", "--format=%s", branch, "--").splitlines()

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").splitlines()
