"""Find where a change moves the project's own version, outside its manifests."""

import re
from collections.abc import Collection, Iterable

from sentinel.routine.outcomes import FileChange, Releases

_NUMBER = r"\d{1,9}(?:\.\d{1,9}){1,3}(?:[-+.]?[A-Za-z0-9][\w.+-]{0,40})?"
# A whole statement or entry, such as `const Version = "1.2.0"` or `current_version = 1.2.0`.
_CONSTANT = re.compile(
    rf"""(?mx)^(?P<indent>[ \t]*)
    (?:(?:export|pub|public|final|const|let|var|static)[ ]){{0,3}} (?:\w+\.){{0,2}} ["']?
    (?P<name>__version__|(?i:(?:current_|package_|lib_|app_|sdk_)?version))["']?
    (?::?[ ][&\w' ]{{1,20}})? [ ]*[=:][ ]*
    (?P<quote>["']?) v?(?P<number>{_NUMBER}) (?P=quote) (?:\.freeze)? [,;]?
    [ \t]*(?:(?:\#|//).*)?\r?$""".encode()
)
_PARTS = re.compile(rb"(?m)^(?:__version_info__|version_info|VERSION) = \((\d+(?:, \d+){1,3})\)")
# One constant for each number, on three lines in a row.
_FIELDS = re.compile(
    rb"""(?mx)^[ \t]*(?:VERSION_)?MAJOR[ ]*=[ ]*(\d{1,9})
    \r?\n[ \t]*(?:VERSION_)?MINOR[ ]*=[ ]*(\d{1,9})
    \r?\n[ \t]*(?:VERSION_)?(?:PATCH|TINY|MICRO)[ ]*=[ ]*(\d{1,9})(?=\r?$)"""
)
# A line that only displays the version: a comment, a manual's title, or a string named so.
_BANNER = re.compile(
    rb"""(?im)^(?=[ \t]*(/?\*|<!--|\.TH )|.*(banner|user.?agent|\.version\(["'])).*"""
)
_VERSION_FILE = re.compile(r"(?i)(^|/)\.?version(\.txt)?$")
# Where a constant called `VERSION` is the project's, and not that of a protocol or a schema.
_HOME = re.compile(r"(^|/)(_*(version|about|init|meta)_*|index|main|lib|root)\.\w+$")
_TOP_PACKAGE = re.compile(r"((lib|src)/)?([^/]+/)?[^/]+")


def is_later(old: str, new: str) -> bool:
    """Whether both are versions, and the new one is not the earlier, leaving suffixes aside."""
    if not all(re.fullmatch(_NUMBER, version) for version in (old, new)):
        return False
    before, after = ([int(n) for n in re.findall(r"(?<![^.])\d{1,9}", v)[:3]] for v in (old, new))
    return after >= before


def list_main_files(paths: Collection[str]) -> set[str]:
    """List where a gem at the root may have its main file, unless its version has a file."""
    if any(re.fullmatch(r"lib/.*version\.rb", path) for path in paths):
        return set()
    names = [p.removesuffix(".gemspec") for p in paths if re.fullmatch(r"[^/]+\.gemspec", p)]
    return {f"lib/{each}.rb" for name in names for each in (name, name.replace("-", "/"))}


def find_releases(
    changes: Iterable[FileChange], declared: Collection[str], main_files: Collection[str] = ()
) -> dict[str, str]:
    """Find the versions that move in constants. `declared` are those in the head's manifests."""
    releases = {}
    for path, *sides in changes:
        if _VERSION_FILE.search(path):
            old, new = (side.decode(errors="replace").strip().removeprefix("v") for side in sides)
            releases[old] = new
            continue
        is_main = path in main_files and len(_CONSTANT.findall(sides[1])) == 1
        for before, after in zip(*map(_CONSTANT.finditer, sides), strict=False):
            old, new = before["number"].decode(), after["number"].decode()
            is_at_home = _HOME.search(path) and (not after["indent"] or "version" in path)
            is_at_home = is_at_home or (is_main and after["name"] == b"VERSION")
            is_own = after["name"] == b"__version__" or (is_at_home and not declared)
            if after["quote"] and old != new and (is_own or new in declared):
                releases[old] = new
        if _HOME.search(path) and "version" in path.rpartition("/")[2]:
            stated = len(_FIELDS.findall(sides[1])) + len(_CONSTANT.findall(sides[1]))
            is_own = not declared and stated == 1 and bool(_TOP_PACKAGE.fullmatch(path))
            for before, after in zip(*map(_FIELDS.finditer, sides), strict=False):
                if is_own or _join_fields(after) in declared:
                    releases[_join_fields(before)] = _join_fields(after)
    return {old: new for old, new in releases.items() if old != new and is_later(old, new)}


def _join_fields(found: re.Match[bytes]) -> str:
    return b".".join(found.groups()).decode()


def apply_releases(change: FileChange, releases: Releases) -> tuple[FileChange, str]:
    """Move the version on the old side too, so that only other edits remain. Say what moved."""
    if not releases:
        return change, ""
    moved = []
    if _VERSION_FILE.search(change.path):
        number = change.old.decode(errors="replace").strip().removeprefix("v")
        if number in releases:
            source = change.old.replace(number.encode(), releases[number].encode())
            return change._replace(old=source), describe_move(number, releases[number])
    remaining = {found[0] for found in _CONSTANT.finditer(change.new)}
    remaining |= {found[0] for found in _PARTS.finditer(change.new)}
    banners = {found[0] for found in _BANNER.finditer(change.new)}

    def move(found: re.Match[bytes]) -> bytes:
        written = found["number"] if found.re is _CONSTANT else found[1]
        old = written.decode().replace(", ", ".")
        if old not in releases or found[0] in remaining:
            return found[0]
        moved.append(describe_move(old, releases[old]))
        new = releases[old] if found.re is _CONSTANT else releases[old].replace(".", ", ")
        return found[0].replace(written, new.encode(), 1)

    def move_banner(found: re.Match[bytes]) -> bytes:
        for old, new in releases.items():
            line = found[0].replace(old.encode(), new.encode())
            if line != found[0] and line in banners:
                moved.append(describe_move(old, new))
                return line
        return found[0]

    fields = {_join_fields(found): found.groups() for found in _FIELDS.finditer(change.new)}

    def move_fields(found: re.Match[bytes]) -> bytes:
        old = _join_fields(found)
        if old in fields or (new := releases.get(old, "")) not in fields:
            return found[0]
        moved.append(describe_move(old, new))
        numbers = iter(fields[new])
        return re.sub(rb"\d+", lambda _: next(numbers), found[0])

    source = _BANNER.sub(move_banner, _PARTS.sub(move, _CONSTANT.sub(move, change.old)))
    source = _FIELDS.sub(move_fields, source)
    return change._replace(old=source), moved[0] if moved else ""


def describe_move(old: str, new: str) -> str:
    return f"from {old or 'any version'} to {new or 'any version'}"
