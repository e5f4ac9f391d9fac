"""PHP."""

from pathlib import Path

from harness.languages.language import FileNames, Language
from harness.languages.php.assertions import DIALECT
from harness.languages.php.definitions import find_tests, get_declared_name
from harness.languages.php.grammar import GRAMMAR
from harness.languages.php.layout import LAYOUT
from harness.languages.php.manifests import MANIFESTS
from harness.languages.php.mutations import MUTATIONS
from harness.languages.php.phpunit import PHPUNIT
from harness.languages.php.project import TEST_FILE, detect_project
from harness.languages.php.suspicious import SUSPICIOUS
from harness.languages.php.vocabulary import VOCABULARY
from harness.languages.toolchain import Toolchain

PHP = Language(
    "php",
    FileNames(
        test=TEST_FILE,
        runner_hook=r"phpunit(\.dist)?\.xml(\.dist)? | (tests?|Tests)/(bootstrap|autoload)\.php",
        manifest=r"composer\.json",
        lock_file=r"composer\.lock",
        test_support=r"Tests/.*\.php",
    ),
    grammars={".php": GRAMMAR},
    find_tests=find_tests,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(PHPUNIT,),
    reporters=Path(__file__).with_name("reporters"),
    detect_project=detect_project,
    detects=("PHPUnit",),
    toolchains=(
        Toolchain(
            "php",
            ("php", "-r", "echo dirname(PHP_BINARY, 2);"),
            dependents=("composer", "phpunit"),
            # These name its extensions: on Debian, Fedora and Alpine.
            system_paths=("/etc/php", "/etc/php.ini", "/etc/php.d", "/etc/php[0-9]*"),
        ),
    ),
    mutations=MUTATIONS,
    get_declared_name=get_declared_name,
    implicit_hooks=(
        # A function in a namespace replaces the built-in of its name there, for the code too.
        r"\Afunction\b|\bfunction (setUp|tearDown|run|__|assert(P|That|True))|#\[(Before|After)"
    ),
    downloads=(".cache/composer/files", ".composer/cache/files"),
)
