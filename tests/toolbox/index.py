"""A Python index and an npm registry on loopback, whose packages have the ages that a test says."""

import hashlib
import json
import os
from datetime import UTC, datetime, timedelta

from harness.base.settings import Settings
from tests.packages import Registry, tarred, zipped


def _ago(days):
    return f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"


class Index(Registry):
    def __init__(self, folder):
        super().__init__(folder)
        self._links, self._packuments = {}, {}

    def environ(self, home):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "PIP_INDEX_URL": f"{self.url}/simple",
            "npm_config_registry": f"{self.url}/npm",
            "UV_HTTP_RETRIES": "0",
            "npm_config_fetch_retries": "0",
        }

    def settings(self, folder, **more):
        return Settings(self.environ(folder) | {"OPENFLOWS_HOME": str(folder / "state")} | more)

    def wheel(self, name, version, days=15, needs=(), code=""):
        """`days=None` gives it no date."""
        about = f"{name}-{version}.dist-info"
        requires = "".join(f"Requires-Dist: {need}\n" for need in needs)
        files = {
            f"{name}.py": f"VERSION = {version!r}\n{code}",
            f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + requires,
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{about}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{about}/RECORD"])
        self._list(name, f"{name}-{version}-py3-none-any.whl", zipped(files), days)

    def sdist(self, name, version, setup):
        files = {f"{name}-{version}/setup.py": setup}
        self._list(name, f"{name}-{version}.tar.gz", tarred(files), 15)

    def _list(self, name, file, content, days):
        self.put(f"simple/{name}/{file}", content)
        dated = "" if days is None else f' data-upload-time="{_ago(days)}"'
        self._links.setdefault(name, []).append(f'<a href="{file}"{dated}>{file}</a>')
        self.put(f"simple/{name}/index.html", "\n".join(self._links[name]))

    def npm(self, name, version, days=15, code="", **manifest):
        """As some mirrors do, it leaves a package's scripts out of its listing."""
        about = {"name": name, "version": version, **manifest}
        files = {"package/package.json": json.dumps(about), "package/index.js": code}
        self.put(f"{name}-{version}.tgz", archive := tarred(files))
        about.pop("scripts", None)
        about["dist"] = {
            "tarball": f"{self.url}/{name}-{version}.tgz",
            "shasum": hashlib.sha1(archive).hexdigest(),
        }
        listed = self._packuments.setdefault(name, {"name": name, "versions": {}})
        listed["versions"][version] = about
        listed["dist-tags"] = {"latest": version}
        if days is not None:
            listed.setdefault("time", {})[version] = _ago(days)
        self.put(f"npm/{name}", json.dumps(listed))
