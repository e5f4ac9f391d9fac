"""A package registry of a test's own, for real package managers to download from."""

import hashlib
import io
import json
import sys
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata


class Packages(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        super().do_GET()

    def log_message(self, *_):
        pass


class Registry:
    """A folder of packages, served. Sandboxes keep 127.0.0.1 to themselves, hence this address."""

    def __init__(self, folder):
        self.folder = folder
        self.server = ThreadingHTTPServer(("127.0.0.2", 0), partial(Packages, directory=folder))
        self.asked = self.server.asked = []
        self.host = f"127.0.0.2:{self.server.server_port}"
        self.url = f"http://{self.host}"

    @contextmanager
    def running(self):
        serving = threading.Thread(target=self.server.serve_forever, args=[0.01])
        serving.start()
        try:
            yield self
        finally:
            self.server.shutdown()
            serving.join()
            self.server.server_close()

    def put(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def add_wheels(self, *names, path=sys.path):
        """Zipped from what is installed."""
        for name in names:
            found = next(metadata.distributions(name=name, path=path))
            files = {
                str(file): file.read_binary()
                for file in found.files
                if ".." not in file.parts and file.suffix != ".pyc" and file.name != "RECORD"
            }
            stem = f"{name.replace('-', '_')}-{found.version}"
            record = f"{stem}.dist-info/RECORD"
            files[record] = "".join(f"{file},,\n" for file in [*files, record])
            self.put(f"simple/{name}/{stem}-py3-none-any.whl", zipped(files))

    def add_pytest(self):
        self.add_wheels("pytest", "pluggy", "iniconfig", "packaging", "pygments")

    def add_npm_package(self):
        about = {"name": "vat", "version": "1.0.0"}
        files = {"package/package.json": json.dumps(about), "package/index.js": "module.exports=20"}
        self._publish(about, tarred(files))

    def add_installed_npm_package(self, folder):
        """Return its package.json."""
        with tarfile.open(
            fileobj=(buffer := io.BytesIO()), mode="w:gz", compresslevel=1
        ) as archive:
            archive.add(folder, "package")
        about = json.loads((folder / "package.json").read_text())
        self._publish(about, buffer.getvalue())
        return about

    def _publish(self, about, archive):
        name, version = about["name"], about["version"]
        self.put(f"{name}.tgz", archive)
        dist = {"tarball": f"{self.url}/{name}.tgz", "shasum": hashlib.sha1(archive).hexdigest()}
        versions = {"dist-tags": {"latest": version}, "versions": {version: about | {"dist": dist}}}
        self.put(name, json.dumps({"name": name} | versions))


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
