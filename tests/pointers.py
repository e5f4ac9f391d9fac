"""Submodules and Git LFS files, made as a person makes them."""

import hashlib

from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from tests.programs import program

TRACKED = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
_FROM_FOLDERS = ("-c", "protocol.file.allow=always")


def pointer_to(content):
    oid = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


def use_lfs(repository, files):
    """Commit these through the real git-lfs."""
    program("git-lfs")
    repository.git("lfs", "install", "--local")
    return repository.commit({".gitattributes": TRACKED, **files})


def add_submodule(repository, path, other):
    repository.git(*_FROM_FOLDERS, "submodule", "add", "--quiet", str(other.path), path)
    update_submodules(repository)
    return repository.commit({}, f"Add {path}")


def update_submodules(repository):
    repository.git(*_FROM_FOLDERS, "submodule", "update", "--quiet", "--init", "--recursive")


def pin(repository, path, commit, url, more=""):
    """Commit a submodule without cloning it, in place of any other."""
    repository.write({".gitmodules": f'[submodule "{path}"]\npath = {path}\nurl = {url}\n{more}'})
    (repository.path / path).mkdir(parents=True, exist_ok=True)
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repository.git("add", ".gitmodules")
    repository.git("commit", "--quiet", "--message", f"Pin {path}")
    return repository.git("rev-parse", "HEAD")


def sh(clone, script):
    output = OutputBuffer()
    assert clone.run(SandboxCommand(["sh", "-ec", script], stdout=output)) == 0, output.text
    return output.text
