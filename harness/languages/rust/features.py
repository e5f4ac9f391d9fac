"""Find the Cargo features without which some tests are not even compiled.

`--all-features` will not do: many a crate has features that need a nightly compiler or another
platform, or that exclude one another.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from harness.languages.project import FileReader, get_table, list_strings, read_manifest

MAX_FILES_READ = 300

_ATTRIBUTE = r"#!?\[[^\[\]]*\]"
# An item's attributes, and the name of the module if that is what they are on.
_ITEM = re.compile(
    rf"(?P<attributes>(?:{_ATTRIBUTE}\s*(?://.*\s*)*)+)(?:(?:pub\S* )?mod (?P<module>\w+);)?"
)
_CONDITION = re.compile(r"#!?\[cfg\(([^\[\]]*)\)\]")
_FEATURE = re.compile(r'(not\(\s*)?feature\s*=\s*"([\w+.-]+)"')
_TEST = re.compile(r"#\[(\w+::)*test\b")
_TEST_MODULE = re.compile(
    rf"#\[cfg\((all\()?\s*test\b[^\[\]]*\]\s*({_ATTRIBUTE}\s*)*(pub )?mod \w+ *\{{"
)
_NEEDS_NIGHTLY = re.compile(r"#!\[cfg_attr\(([^\[\]]*?),\s*(?:feature\(|no_std\b)")
_REFUSED = re.compile(rf"((?:{_ATTRIBUTE}\s*)+)(?:\w+::)?compile_error!")
_RISKY_NAME = re.compile(
    r"^_|nightly|unstable|no[-_]?std|rustc|bench|fuzz|wasm|^js$|defmt|cuda|simd|-sys$"
    r"|extension-module|debugger|integration|e2e|network|online|slow|expensive"
)


def list_test_features(paths: Collection[str], read: FileReader) -> list[str]:
    """List them as `--features` takes them at the workspace's root."""
    sources = [path for path in sorted(paths) if path.endswith(".rs")]
    found, left = [], MAX_FILES_READ
    for folder in _list_members(paths, read):
        manifest = read_manifest(read, f"{folder}Cargo.toml")
        features, package = _read_features(manifest), get_table(manifest, "package").get("name")
        default = _follow(["default"], features)
        if not package or default.issuperset(features):
            continue
        own = [path for path in sources if path.startswith((f"{folder}src/", f"{folder}tests/"))]
        own = sorted(own, key=lambda path: path.count("/"))[:left]  # the crate's root first
        left -= len(own)
        texts = {path.removeprefix(folder): read(path) for path in own}
        risky = set(_list_risky(texts.values()))
        for name in sorted((_find_gating(manifest, texts) & features.keys()) - default):
            brought = _follow([name], features) - default
            # `rkyv?/validation` does nothing, or breaks the tests, without some other feature.
            is_an_addition = features[name] and all("?/" in each for each in features[name])
            if not (is_an_addition or brought & risky or any(map(_RISKY_NAME.search, brought))):
                found.append(f"{package}/{name}" if folder else name)
    return found


def _list_members(paths: Collection[str], read: FileReader) -> list[str]:
    workspace = get_table(read_manifest(read, "Cargo.toml"), "workspace")

    def is_in(key: str, folder: str) -> bool:
        globs = map(posixpath.normpath, list_strings(workspace.get(key)))
        return any(fnmatchcase(folder, g) and folder.count("/") == g.count("/") for g in globs)

    folders = sorted(posixpath.dirname(path) for path in paths if path.endswith("/Cargo.toml"))
    return ["", *(f"{f}/" for f in folders if is_in("members", f) and not is_in("exclude", f))]


def _read_features(manifest: dict[str, Any]) -> dict[str, list[str]]:
    """An optional dependency is a feature too, unless another names it with `dep:`."""
    features = {name: list_strings(each) for name, each in get_table(manifest, "features").items()}
    named = {each for values in features.values() for each in values}
    for name, entry in get_table(manifest, "dependencies").items():
        if get_table(entry).get("optional") and f"dep:{name}" not in named:
            features.setdefault(name, [])
    return features


def _follow(names: Iterable[str], features: dict[str, list[str]]) -> set[str]:
    """Return the features, and all the features and dependencies that they turn on."""
    found, pending = set[str](), list(names)
    for name in pending:  # it grows
        if name not in found:
            found.add(name)
            pending += features.get(name, ())
    return found


def _find_gating(manifest: dict[str, Any], texts: dict[str, str]) -> set[str]:
    """Find the features that turn more tests on than off."""
    votes: Counter[str] = Counter()
    targets = manifest.get("test")
    for target in targets if isinstance(targets, list) else []:
        votes.update(list_strings(get_table(target).get("required-features")))
    tested = {path for path, text in texts.items() if _TEST.search(text)}
    modules = {part.removesuffix(".rs") for path in tested for part in path.split("/")}
    for path, text in texts.items():
        inline = _TEST_MODULE.search(text)
        start = 0 if path.startswith("tests/") else inline.start() if inline else len(text)
        for item in _ITEM.finditer(text):
            attributes = item["attributes"]
            gates_file = path in tested and "#![cfg(" in attributes
            is_test = item.end() > start or _TEST.search(attributes) or item["module"] in modules
            for condition in _CONDITION.findall(attributes) if is_test or gates_file else ():
                for is_negated, name in _FEATURE.findall(condition):
                    votes[name] += -1 if is_negated or condition.startswith("not") else 1
    return set(+votes)


def _list_risky(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for condition in (*_NEEDS_NIGHTLY.findall(text), *_REFUSED.findall(text)):
            yield from (name for is_negated, name in _FEATURE.findall(condition) if not is_negated)
