"""Which edits of manifests and lock files only move versions."""

import json

import pytest

from sentinel.routine.manifests import compare_manifests, read_manifest
from sentinel.routine.outcomes import FileChange, UnexplainedEdit

NPM = "https://registry.npmjs.org"
PYPI = "https://files.pythonhosted.org/p"


def npm_lock(**packages):
    entries = {}
    for name, entry in packages.items():
        url = f"{NPM}/{name}/-/{name}-{entry['version']}.tgz"
        entries[f"node_modules/{name}"] = {"resolved": url} | entry
    return json.dumps({"version": "2.0.0", "packages": entries})


FILES = {
    "package.json": '{"version": "2.0.0", "description": "Hi", "dependencies": {"a": "^1.0.0"},'
    ' "exports": {"import": "x", "default": "x"}}',
    "package-lock.json": npm_lock(a={"version": "1.0.0", "integrity": "sha512-A"}),
    "pnpm-lock.yaml": "packages:\n  a@1.0.0:\n    resolution: {integrity: sha512-A}\n",
    "yarn.lock": f'a@^1.0.0:\n  version "1.0.0"\n  resolved "{NPM}/a/-/a-1.0.0.tgz"\n',
    "berry/yarn.lock": '__metadata:\n  version: 8\n"a@npm:^1.0.0":\n  version: 1.0.0\n'
    '  resolution: "a@npm:1.0.0"\n',
    "pyproject.toml": '[project]\nversion = "2.0.0"\ndependencies = ["a>=1.0.0"]\n',
    "poetry/pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\na = "^1.0.0"\n',
    "setup.py": 'setup(version="2.0.0", install_requires=["a>=1.0.0"])\n',
    "setup.cfg": "[options]\ninstall_requires =\n  a>=1.0.0\n",
    "requirements.txt": "a==1.0.0 \\\n  --hash=sha256:A\n  # via -r requirements.in\n",
    "uv.lock": '[[package]]\nname = "a"\nversion = "1.0.0"\nsource = { registry = "pypi" }\n'
    f'sdist = {{ url = "{PYPI}/a-1.0.0.tar.gz", hash = "A" }}\n',
    "poetry.lock": '[[package]]\nname = "a"\nversion = "1.0.0"\nfiles = [{hash = "A"}]\n',
    "go.mod": "module m\n\ngo 1.21\n\nrequire (\n\ta v1.0.0\n)\n",
    "Gemfile": 'gem "a", "~> 1.0.0"\nsource "x" do\n  gem "c"\nend\n',
    "a.gemspec": 'new do |s|\n  s.version = "2.0.0"\n  s.add_dependency "a", ">= 1.0.0"\nend\n',
    "Gemfile.lock": "GEM\n  remote: https://gems/\n  specs:\n    a (1.0.0)\n\n"
    "PLATFORMS\n  ruby\n\nDEPENDENCIES\n  a (~> 1.0.0)\n\nCHECKSUMS\n  a (1.0.0) sha256=A\n",
    "composer.json": '{"version": "2.0.0", "require": {"php": "^8.1", "a/a": "^1.0.0"}}',
    "composer.lock": '{"packages": [{"name": "a/a", "version": "1.0.0",'
    ' "dist": {"url": "https://host/a/a/c1.0.0", "reference": "c1.0.0"}}]}',
    "go.sum": "a v1.0.0 h1:A\n",
    "Cargo.toml": '[package]\nversion = "2.0.0"\n[dependencies]\na = { version = "1.0.0" }\n',
    "Cargo.lock": '[[package]]\nname = "a"\nversion = "1.0.0"\nsource = "registry+crates"\n',
}


def judge(path, new):
    """The kinds of the edit, or else why it is not routine."""
    change = FileChange(path, FILES[path].encode(), new.encode())
    sides = (read_manifest(path, side) for side in (change.old, change.new))
    outcomes = list(compare_manifests(change, *sides, {}, has_linter=False))
    whys = [outcome.why for outcome in outcomes if isinstance(outcome, UnexplainedEdit)]
    return "; ".join(whys) or {outcome.kind for outcome in outcomes}


@pytest.mark.parametrize("path", FILES)
def test_a_dependency_may_move_to_another_version(path):
    assert judge(path, FILES[path].replace("1.0.0", "1.1.0")) == {"dependencies"}


@pytest.mark.parametrize("path", [path for path in FILES if "2.0.0" in FILES[path]])
def test_the_own_version_may_go_forward_and_not_back(path):
    assert judge(path, FILES[path].replace("2.0.0", "2.0.1")) == {"version"}
    assert "no step forward" in judge(path, FILES[path].replace("2.0.0", "1.9.0"))


def test_a_version_that_is_computed_now_is_not_said_to_go_back():
    why = judge("a.gemspec", FILES["a.gemspec"].replace('"2.0.0"', "A::VERSION"))

    assert why.endswith("; the version is no longer written out here")


def test_a_description_is_housekeeping():
    assert judge("package.json", FILES["package.json"].replace("Hi", "Ho")) == {"housekeeping"}


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("package.json", '"a":', '"b": "1", "a":', "`b` is new"),
        ("package.json", '"a": "^1.0.0"', "", "no longer required"),
        ("package.json", "^1.0.0", "npm:b@1.0.0", "new source"),
        ("package.json", "^1.0.0", "1x/a", "new source"),
        ("package.json", "^1.0.0", "1.tgz", "new source"),
        ("package.json", '"desc', '"scripts": {"postinstall": "x"}, "desc', "scripts.postinstall"),
        ("package.json", '"import": "x", "default"', '"default": "x", "import"', "`exports`"),
        ("package-lock.json", "npmjs.org", "npmjs.example", "new source"),
        ("package-lock.json", "/a/-/a-", "/b/-/b-", "new source"),
        ("package-lock.json", "sha512-A", "sha512-B", "checksum"),
        ("package-lock.json", '"integrity"', '"hasInstallScript": true, "integrity"', "script"),
        ("pnpm-lock.yaml", "{integ", "{tarball: x, integ", "new source"),
        ("yarn.lock", "npmjs.org", "npmjs.example", "new source"),
        ("berry/yarn.lock", '"a@npm:1', '"b@npm:1', "new source"),
        ("pyproject.toml", ">=1.0.0", " @ git+https://example.com/a", "is new"),
        ("pyproject.toml", "a>=", "a[more]>=", "options"),
        ("poetry/pyproject.toml", '"^1.0.0"', '{ path = "a" }', "new source"),
        ("poetry/pyproject.toml", "3.9", "3.12", "python` changes"),
        ("setup.py", "setup(", "run()\nsetup(", "the script changes"),
        ("requirements.txt", "a==", "--extra-index-url x\na==", "options"),
        ("requirements.txt", "a==", "b==1\n  # via a\na==", "`b` is new"),
        ("uv.lock", "p/a-1", "p/b-1", "new source"),
        ("go.mod", "go 1.21", "go 1.21\nreplace a => ../a", "replace a"),
        ("go.mod", "a v1.0.0", "a v1.1.0\n\tb v1.0.0", "`b` is new"),
        ("Gemfile", '1.0.0"', '1.0.0", github: "b/a"', "new source"),
        ("Gemfile", 'gem "c"\nend', 'end\ngem "c"', "`c` is new"),
        ("Gemfile", '"x"', '"y"', "the script"),
        ("a.gemspec", "end", "system 'x'\nend", "the script"),
        ("Gemfile.lock", "//gems", "//other", "new source"),
        ("Gemfile.lock", "sha256=A", "sha256=B", "checksum"),
        ("composer.json", "^1.0.0", "dev-main#abc", "new source"),
        ("composer.json", "^8.1", "^8.3", "php` changes"),
        ("composer.lock", "host/a/", "host/b/", "new source"),
        ("composer.lock", "c1.0.0", "other", "checksum"),
        ("go.sum", "h1:A", "h1:B", "checksum"),
        ("Cargo.toml", "{ version", '{ package = "b", version', "new source"),
        ("Cargo.lock", "registry+crates", "git+elsewhere", "new source"),
    ],
)
def test_anything_else_needs_a_person(path, old, new, why):
    assert why in judge(path, FILES[path].replace(old, new))


def test_a_lock_file_may_gain_only_what_an_updated_package_needs():
    a, b = {"version": "1.1.0", "dependencies": {"b": "1"}}, {"version": "1.0.0"}
    path = "package-lock.json"

    assert judge(path, npm_lock(a=a, b=b)) == {"dependencies"}
    assert "`c` is new" in judge(path, npm_lock(a=a, b=b, c=b))
    assert "`b` is new" in judge(path, npm_lock(a=a | b | {"integrity": "sha512-A"}, b=b))
    assert "install script" in judge(path, npm_lock(a=a, b=b | {"hasInstallScript": True}))


@pytest.mark.parametrize("content", [b"[]", b"{", b'{"dependencies": 1}', b"\xff"])
def test_a_malformed_manifest_is_not_read(content):
    assert read_manifest("package.json", content) is None


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("uv.lock", b'[[package]]\nname = "a"\nversion = [1]\n'),
        ("Cargo.lock", b'[[package]]\nname = 1\nversion = "1"\nsource = "s"\n'),
        ("package-lock.json", b'{"packages": {"node_modules/a": {"dependencies": [[1]]}}}'),
        ("composer.lock", b'{"packages": [{"name": "a/b", "version": null}]}'),
    ],
)
def test_a_lock_file_whose_names_or_versions_are_not_text_is_not_read(path, content):
    assert read_manifest(path, content) is None
