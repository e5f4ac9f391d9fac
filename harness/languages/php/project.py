"""Detect a PHP project, and whether Composer installs its PHPUnit."""

import json
import posixpath
import re
import shlex
from collections.abc import Collection
from dataclasses import replace

from harness.config.repo_config import Check
from harness.languages.project import (
    VENDORED,
    DetectedProject,
    FileReader,
    get_table,
    list_hosts,
    read_manifest,
)
from harness.languages.reporters import REPORTERS

# Outside such a folder, a class whose name ends in `Test` is often part of the product.
TEST_FILE = r"(tests?|Tests)/(.*/)?[^/]*Test\.php|[^/]+\.phpt"

_SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")  # as PHPUnit looks for them
_PACKAGIST = ("repo.packagist.org", "packagist.org")
_GITHUB = ("api.github.com", "codeload.github.com")  # where nearly all of Packagist's archives are
_BRINGS_PHPUNIT = re.compile(r"^phpunit/phpunit$|/phpunit-polyfills$|/testbench")
_COMPOSER_OPTIONS = "--no-interaction"


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    tests = [path for path in paths if path.endswith("Test.php") and not VENDORED.search(path)]
    usual = [found for path in tests if (found := re.search(f"(^|/)({TEST_FILE})$", path))]
    settings = [
        p for name in _SETTINGS for p in (name, f"tests/{name}", f"test/{name}") if p in paths
    ]
    manifest, lock = read_manifest(read, "composer.json"), _read_lock(read)
    required = get_table(manifest, "require") | get_table(manifest, "require-dev")
    at_the_root = sorted({found[3] for found in usual if not found[1]})
    if not (settings or at_the_root) or "pestphp/pest" in required:  # PHPUnit cannot run Pest's
        return None
    arguments = ["--do-not-cache-result", "--log-junit", "{report}"]
    arguments += _point_at_tests(paths, settings, at_the_root)
    beside_code = ("**/*Test.php",) if tests and not usual else ()

    def project(name: str, setup: str, runner: str) -> DetectedProject:
        run = " ".join([runner, *arguments])
        check = Check(name="phpunit", run=run, report="junit", tests=beside_code)
        composer = ["composer"] if setup else []
        programs = ("php", *composer, *(["phpunit"] if runner.split()[-1] == "phpunit" else []))
        return DetectedProject(name, setup, check, programs, ())

    if "composer.json" not in paths:
        return project("PHPUnit", "", "phpunit")
    autoload = f"composer dump-autoload --dev {_COMPOSER_OPTIONS}"
    own = "phpunit"
    if not _loads_classes(arguments, "".join(map(read, settings[:1])), read):
        own = f"PHP_INI_SCAN_DIR=:{REPORTERS}/php {own}"
    installed = project("PHPUnit (installed packages)", autoload, own)
    packages = [each for key in ("packages", "packages-dev") for each in _get_list(lock, key)]
    names = {*required, *(str(get_table(each).get("name")) for each in packages)}
    if not any("/" in name for name in names):  # it needs only PHP and its extensions
        return installed
    folders = get_table(manifest, "config")
    binaries = str(folders.get("bin-dir", f"{folders.get('vendor-dir', 'vendor')}/bin")).rstrip("/")
    setup, runner = f"composer install --no-progress {_COMPOSER_OPTIONS}", own
    if "phpunit/phpunit" not in names and "symfony/phpunit-bridge" in names:
        runner = shlex.quote(f"{binaries}/simple-phpunit")
        setup += f" && {runner} install"  # it downloads PHPUnit, and a check has no network
    elif any(_BRINGS_PHPUNIT.search(name) for name in names):
        runner = shlex.quote(f"{binaries}/phpunit")
    hosts = _list_hosts(manifest, packages, needs_index=not packages or "simple" in runner)
    fallback = replace(installed, has_other_versions=True)
    return replace(project("PHPUnit (Composer)", setup, runner), hosts=hosts, fallback=fallback)


def _point_at_tests(paths: Collection[str], settings: list[str], folders: list[str]) -> list[str]:
    """PHPUnit finds only settings at the root by itself."""
    if settings:
        return [] if set(settings) & set(_SETTINGS) else ["--configuration", settings[0]]
    starts = [path for path in [f"{folders[0]}/bootstrap.php"] if path in paths]
    starts += ["vendor/autoload.php"] if "composer.json" in paths else []
    return ["--bootstrap", starts[0], folders[0]] if starts else folders[:1]


def _loads_classes(arguments: list[str], settings: str, read: FileReader) -> bool:
    """Whether the bootstrap script loads Composer's autoloader, or leaves that to its PHPUnit."""
    named = re.findall(r"""\bbootstrap(?:=["']| )([^"' ]+)""", " ".join([*arguments, settings]))
    return any("autoload" in path + read(posixpath.normpath(path)) for path in named)


def _read_lock(read: FileReader) -> dict[str, object]:
    try:
        return get_table(json.loads(read("composer.lock")))
    except (ValueError, RecursionError):
        return {}


def _get_list(document: dict[str, object], key: str) -> list[object]:
    value = document.get(key)
    return value if isinstance(value, list) else list(get_table(value).values())


def _list_hosts(
    manifest: dict[str, object], locked: list[object], *, needs_index: bool
) -> tuple[str, ...]:
    places = [get_table(each, "dist") or get_table(each, "source") for each in locked]
    hosts = []
    if needs_index:
        places += map(get_table, _get_list(manifest, "repositories"))
        is_off = re.search(r"'packagist(\.org)?': False", str(manifest.get("repositories")))
        hosts += [] if is_off else [*_PACKAGIST, *_GITHUB]
    hosts += list_hosts(" ".join(str(place.get("url")) for place in places))
    hosts += _GITHUB if any(host in ("github.com", *_GITHUB) for host in hosts) else ()
    return tuple(dict.fromkeys(hosts))
