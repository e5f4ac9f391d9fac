"""Read pyproject.toml, setuptools' files, requirements files, and uv's and Poetry's locks."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import Any
from urllib.parse import urlsplit

from harness.languages.documents import flatten, read_ini, read_toml
from harness.languages.manifests import (
    SHIPPED_NOTES,
    Dependency,
    DependencyRole,
    Manifest,
    ManifestFormat,
    pop_keys,
    split_version,
)

_DESCRIPTIVE = (
    *("description", "long_description", "long_description_content_type", "readme"),
    *("keywords", "classifiers", "urls", "url", "project_urls", "download_url"),
    *("authors", "author", "author_email", "maintainers", "maintainer", "maintainer_email"),
    *("homepage", "repository", "documentation"),
)
_LINTERS = (
    *("ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright", "ty", "codespell"),
    *("pycodestyle", "pydocstyle", "typos"),
)
_CLAUSE = r"(?:[<>]=?|[=!~]=|===)\s*\d[\w.*+!]*"
_REQUIREMENT = re.compile(
    rf"([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*\(?((?:{_CLAUSE}[\s,]*)*)\)?\s*(;.*)?"
)


def _normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read_requirement(text: object, role: DependencyRole, group: str = "") -> Dependency:
    """One with a URL or a path is known by its whole text, so that any edit makes it new."""
    found = _REQUIREMENT.fullmatch(" ".join(str(text).split()))
    if not found or found[1].endswith((".whl", ".zip", ".gz")):
        return Dependency(str(text).strip(), "", role, "", group)
    name, extras, version, marker = found.groups("")
    marker = "" if role == "locked" else marker.replace("'", '"')
    source = "".join(f"{extras}{marker}".split())
    return Dependency(_normalise(name), "".join(version.split()), role, source, group)


def _read_lists(lists: dict[str, Iterable[object]], role: DependencyRole) -> list[Dependency]:
    return [_read_requirement(r, role, group) for group, each in lists.items() for r in each]


def read_pyproject(text: str) -> Manifest:
    document = read_toml(text)
    project, tools = document.setdefault("project", {}), document.setdefault("tool", {})
    poetry = tools.get("poetry", {})
    runtime = pop_keys(project, ["dependencies"])
    runtime |= pop_keys(document.get("build-system", {}), ["requires"])
    runtime |= {f"extra {k}": v for k, v in project.pop("optional-dependencies", {}).items()}
    development = document.pop("dependency-groups", {})
    development |= pop_keys(tools.get("uv", {}), ["dev-dependencies"])
    dependencies = [*_read_lists(runtime, "runtime"), *_read_lists(development, "development")]
    dependencies += _pop_poetry_dependencies(poetry)
    version = str(project.pop("version", "") or poetry.pop("version", ""))
    description = [pop_keys(table, _DESCRIPTIVE) for table in (project, poetry)]
    linting = pop_keys(tools, _LINTERS)
    settings = {key: value for key, value in flatten(document).items() if key != ("tool",)}
    return Manifest(version, dependencies, (), description, linting, settings)


def _pop_poetry_dependencies(poetry: dict[str, Any]) -> Iterator[Dependency]:
    groups = pop_keys(poetry, ["dependencies", "dev-dependencies"])
    groups |= {f"group {k}": v.pop("dependencies", {}) for k, v in poetry.get("group", {}).items()}
    for group, table in groups.items():
        role: DependencyRole = "runtime" if group == "dependencies" else "development"
        poetry |= pop_keys(table, ["python"])  # which is no package, so it stays a setting
        for name, entry in table.items():
            for each in entry if isinstance(entry, list) else [entry]:
                version, source = split_version(each)
                yield Dependency(_normalise(name), version, role, source, group)


def read_setup_cfg(text: str) -> Manifest:
    document = read_ini(text)
    metadata = document.get("metadata", {})
    lists = pop_keys(document.get("options", {}), ["install_requires", "setup_requires"])
    lists |= {f"extra {k}": v for k, v in document.pop("options.extras_require", {}).items()}
    dependencies = _read_lists({k: v.strip().splitlines() for k, v in lists.items()}, "runtime")
    version = metadata.pop("version") if metadata.get("version", "")[:1].isdigit() else ""
    # A linter may have further sections, such as `mypy-tests.*` or `pylint.format`.
    sections = [name for name in document if re.split("[-.:]", name)[0] in _LINTERS]
    description, linting = pop_keys(metadata, _DESCRIPTIVE), pop_keys(document, sections)
    return Manifest(version, dependencies, (), description, linting, flatten(document))


def read_setup_py(text: str) -> Manifest:
    """Take the literal arguments of `setup`. The rest of the script is one setting."""
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text.encode())
    literals: dict[str, Any] = {}
    known = (*_DESCRIPTIVE, "version", "install_requires", "tests_require", "extras_require")
    for call in (node for node in ast.walk(module) if isinstance(node, ast.Call)):
        if getattr(call.func, "id", getattr(call.func, "attr", "")) == "setup":
            taken = {
                k.arg: k.value for k in call.keywords if k.arg in known and _is_literal(k.value)
            }
            literals |= {str(name): ast.literal_eval(value) for name, value in taken.items()}
            call.keywords = [keyword for keyword in call.keywords if keyword.arg not in taken]
    lists = pop_keys(literals, ["install_requires", "tests_require"])
    lists |= {f"extra {k}": v for k, v in literals.pop("extras_require", {}).items()}
    lists = {k: v.splitlines() if isinstance(v, str) else v for k, v in lists.items()}
    version, script = str(literals.pop("version", "")), flatten({"the script": ast.dump(module)})
    return Manifest(version, _read_lists(lists, "runtime"), (), literals, None, script)


def _is_literal(value: ast.expr) -> bool:
    plain = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load)
    return all(isinstance(node, plain) for node in ast.walk(value))


def read_manifest_in(text: str) -> Manifest:
    """The order of the commands counts, since a later one can undo an earlier one."""
    notes: list[str] = []
    commands = []
    for line in text.splitlines():
        words = line.partition("#")[0].split()
        if words[:1] == ["include"]:
            notes += filter(SHIPPED_NOTES.fullmatch, words)
            commands += [
                f"include {name}" for name in filterfalse(SHIPPED_NOTES.fullmatch, words[1:])
            ]
        elif words:
            commands.append(" ".join(words))
    return Manifest(description=notes, settings=flatten({"the list of files": commands}))


def read_requirements(text: str) -> Manifest:
    """In a file that pip-compile wrote, `# via` comments say which package needs each."""
    role: DependencyRole = "locked" if re.search(r"# via\b", text) else "runtime"
    dependencies: list[Dependency] = []
    needs, options = [], []
    for line in re.sub(r"(?m)^([^#\n]*)\\\r?\n", r"\1 ", text).splitlines():
        code, *comments = re.split(r"(?:^|\s)#", line, maxsplit=1)
        if code.strip().startswith("-"):
            options.append(code.strip())
        elif code.strip():
            requirement, *hashes = code.split("--hash=")
            found = _read_requirement(requirement, role)
            dependencies.append(found._replace(checksums=frozenset(map(str.strip, hashes))))
        via = re.fullmatch(r"(?: via|  ) ([\w.-]+)\s*", "".join(comments))
        if via and dependencies:
            needs.append((_normalise(via[1]), dependencies[-1].name))
    return Manifest("", dependencies, needs, settings=flatten({"options": options}))


def read_lock(text: str) -> Manifest:
    dependencies, needs = [], []
    for package in read_toml(text).get("package", ()):
        name, source = _normalise(package["name"]), package.get("source", {})
        is_own = "editable" in source or "virtual" in source
        files = [*package.get("files", ()), *package.get("wheels", ()), package.get("sdist", {})]
        places = {_find_host(name, file["url"]) for file in files if "url" in file}
        origin = " ".join([*map(str, source.values()), *sorted(places)])
        sums = frozenset(file["hash"] for file in files if "hash" in file)
        version = "" if is_own else package["version"]
        dependencies.append(Dependency(name, version, "locked", origin, "", sums))
        extras = package.get("optional-dependencies", {}).values()
        for need in (n for each in (package.get("dependencies", ()), *extras) for n in each):
            needs.append((name, _normalise(need if isinstance(need, str) else need["name"])))
    return Manifest("", dependencies, needs)


def _find_host(name: str, url: str) -> str:
    """Return the whole URL, unless it is that of a file of this very package."""
    parts = urlsplit(url)
    is_own = re.match(rf"{re.escape(name)}-\d", _normalise(parts.path.rpartition("/")[2]))
    return f"{parts.scheme}://{parts.netloc}" if is_own else url


MANIFESTS = (
    ManifestFormat(r"pyproject\.toml", read_pyproject),
    ManifestFormat(r"setup\.cfg", read_setup_cfg),
    ManifestFormat(r"setup\.py", read_setup_py),
    ManifestFormat(r"MANIFEST\.in", read_manifest_in),
    ManifestFormat(r"(uv|poetry|pdm)\.lock", read_lock),
    ManifestFormat(
        r"[^/]*(requirements|constraints)([^/]*|/[^/]+)\.(txt|in|lock)", read_requirements
    ),
)
