"""The packages that `setup` downloaded, kept so that its next run need not fetch them again.

`setup` itself runs in every workspace: nothing can tell which files a shell command depends on. An
archive is made only from the base branch's own code, so no agent can poison it.
"""

from dataclasses import dataclass
from pathlib import Path

from harness.languages.catalog import LANGUAGES
from harness.sandbox.protocol import HOME
from harness.workspaces.archives import ARCHIVE, Archive, prune_archives

DOWNLOAD_CACHE = "setups-1"  # in the state folder, with a folder for each repository
KEPT_ARCHIVES = 4  # for each repository

# Where package managers keep what they fetched, by address or by hash. Never a whole cache folder:
# pip and uv also keep there what they built, and uv takes an old build of the project for current.
_FOLDERS = (
    ".cache/pip/http* .cache/uv/archive-v* .cache/uv/wheels-v* .cache/pypoetry/artifacts "
    ".npm/_cacache .local/share/pnpm/store go/pkg/mod/cache/download .cargo/registry/cache "
    ".cache/yarn/v*/npm-* .yarn/berry/cache"
)
_MORE = " ".join(folder for language in LANGUAGES for folder in language.downloads)
_SAVE = f"cd {HOME} && tar --create --ignore-failed-read {_FOLDERS} {_MORE}"
_RESTORE = f"tar --extract --directory {HOME} --file {ARCHIVE}"


@dataclass(frozen=True)
class DownloadCache:
    _archive: Archive

    def restore(self) -> bool:
        if not self._archive.path.exists():
            return False
        self._archive.unpack(_RESTORE, "downloads of `setup`")
        return True

    def save(self, max_bytes: int) -> None:
        self._archive.pack(_SAVE, max_bytes)
        prune_downloads(self._archive.path.parent.parent)


def prune_downloads(root: Path) -> None:
    prune_archives(root, KEPT_ARCHIVES)
